//! What the level `strict` adds: only temporary files, caches and the harness's state can be written,
//! and keys and sockets are out of reach.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Confinement;
use crate::{
    process::{
        self, Environment, Job, Role,
        sandbox::{Access, Network, Policy},
    },
    task::{Harness, State},
};

const TEMPORARY_FOLDERS: [&str; 2] = ["/tmp", "/var/tmp"];

/// Each variable, with the cache that it is pointed at. A cache holds code, so sharing the user's would
/// let a soldier change what their other projects build.
const CACHES: [(&str, &str); 9] = [
    ("XDG_CACHE_HOME", "xdg"),
    ("CARGO_HOME", "cargo"),
    ("npm_config_cache", "npm"),
    ("npm_config_store_dir", "pnpm"),
    ("YARN_GLOBAL_FOLDER", "yarn"),
    ("PIP_CACHE_DIR", "pip"),
    ("UV_CACHE_DIR", "uv"),
    ("GOCACHE", "go-build"),
    ("GOMODCACHE", "go-mod"),
];

/// Keys, logins and the sockets that stand for them, from the home folder.
const SECRETS: [&str; 15] = [
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".kube",
    ".docker",
    ".netrc",
    ".pypirc",
    ".password-store",
    ".git-credentials",
    ".git-credential-cache",
    ".cache/git/credential",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".local/share/keyrings",
];

/// The same, from the folder of `XDG_CONFIG_HOME`.
const SECRETS_IN_CONFIG: [&str; 7] = [
    "gh",
    "glab-cli",
    "tea",
    "hub",
    "gcloud",
    "git/credentials",
    "herdr",
];

/// Each names such a place, or a socket through which a command could be run outside.
const VARIABLES_OF_SECRETS: [&str; 7] = [
    "GH_CONFIG_DIR",
    "GLAB_CONFIG_DIR",
    "GNUPGHOME",
    "KUBECONFIG",
    "SSH_AUTH_SOCK",
    "HERDR_SOCKET_PATH",
    "XDG_RUNTIME_DIR",
];

const SOCKETS: [&str; 6] = [
    "/run/user",
    "/run/dbus",
    "/run/screen",
    "/run/podman",
    "/var/run/docker.sock",
    "/tmp/.X11-unix",
];

pub(super) fn policy(
    environment: &Environment,
    confinement: &Confinement,
    role: Role,
) -> Result<Policy> {
    let mut policy = Policy::default();
    policy.hides_processes = true;
    if role == Role::Check {
        policy.network = Network::Loopback;
    }
    policy.set("/", Access::Read);
    for folder in TEMPORARY_FOLDERS {
        policy.set(folder, Access::Write);
    }
    policy.set(environment.temp_folder(), Access::Write);
    for (_, folder) in caches(confinement) {
        // Each has a rule of its own, so that none can be replaced by a link.
        allow_folder(&mut policy, &folder)?;
    }
    for socket in sockets(environment) {
        policy.set(socket, Access::Hidden);
    }

    let Some(home) = environment.home_folder() else {
        return Ok(policy);
    };
    policy.set(&home, Access::Read);
    for secret in secrets(environment, &home) {
        policy.set(secret, Access::Hidden);
    }
    if matches!(role, Role::Soldier | Role::Reviewer)
        && let Some(agent) = confinement.harness.agent()
    {
        for state in agent.state {
            allow_state(&mut policy, state, &folder_of(state, environment, &home))?;
        }
    }
    Ok(policy)
}

pub(super) fn point_at_caches(job: &mut Job, confinement: &Confinement) -> Result<()> {
    let inherited = job.environment();
    for (variable, folder) in caches(confinement) {
        std::fs::create_dir_all(&folder)?;
        if variable == "CARGO_HOME" {
            link_cargos_settings(&inherited, &folder)?;
        }
        job.env(variable, folder);
    }
    Ok(())
}

fn caches(confinement: &Confinement) -> Vec<(&'static str, PathBuf)> {
    let databases = confinement
        .harness
        .agent()
        .and_then(|agent| agent.databases_variable);
    let all = CACHES
        .into_iter()
        .chain(databases.map(|variable| (variable, "databases")));
    all.map(|(variable, name)| (variable, confinement.caches.join(name)))
        .collect()
}

/// Cargo keeps its settings, such as a registry's mirror, beside its cache.
fn link_cargos_settings(inherited: &Environment, cache: &Path) -> Result<()> {
    let usual = inherited.home_folder().map(|home| home.join(".cargo"));
    let Some(users) = inherited.path("CARGO_HOME").or(usual) else {
        return Ok(());
    };
    for name in ["config.toml", "config"] {
        let (link, original) = (cache.join(name), users.join(name));
        if original.exists() && link.symlink_metadata().is_err() {
            // It fails only if another camp has just made it.
            _ = std::os::unix::fs::symlink(original, link);
        }
    }
    Ok(())
}

fn secrets(environment: &Environment, home: &Path) -> Vec<PathBuf> {
    let config = environment
        .path("XDG_CONFIG_HOME")
        .unwrap_or(home.join(".config"));
    let mut secrets = Vec::from(SECRETS.map(|name| home.join(name)));
    secrets.extend(SECRETS_IN_CONFIG.map(|name| config.join(name)));
    secrets.extend(
        VARIABLES_OF_SECRETS
            .iter()
            .filter_map(|name| environment.path(name)),
    );
    // An agent gets its own login back afterwards.
    for agent in Harness::agents().filter_map(|harness| harness.agent()) {
        for state in agent.state {
            secrets.extend(
                state
                    .login
                    .map(|login| folder_of(state, environment, home).join(login)),
            );
        }
    }
    secrets
}

fn sockets(environment: &Environment) -> Vec<PathBuf> {
    let mut sockets = Vec::from(SOCKETS.map(PathBuf::from));
    // The variable goes on with the server's process id and a session.
    sockets.extend(
        environment
            .text("TMUX")
            .and_then(|it| it.split(',').next())
            .map(PathBuf::from),
    );
    let mut folders = vec![PathBuf::from("/tmp"), environment.temp_folder()];
    folders.extend(environment.path("TMUX_TMPDIR"));
    folders.dedup();
    for entry in folders.iter().flat_map(|folder| process::entries(folder)) {
        let name = entry.file_name().unwrap_or_default().to_string_lossy();
        if name.starts_with("tmux-") || name.starts_with("ssh-") {
            sockets.push(entry);
        }
    }
    sockets
}

fn folder_of(state: &State, environment: &Environment, home: &Path) -> PathBuf {
    let place = environment.path(state.variable);
    place.unwrap_or(home.join(state.default)).join(state.folder)
}

fn allow_state(policy: &mut Policy, state: &State, folder: &Path) -> Result<()> {
    if let Some(entries) = state.only {
        std::fs::create_dir_all(folder)?;
        for name in entries {
            match name.strip_suffix('/') {
                Some(subfolder) => allow_folder(policy, &folder.join(subfolder))?,
                None => policy.set(folder.join(name), Access::Write),
            }
        }
        // An agent also makes locks and scraps beside its settings, and fails if it cannot.
        policy.set(folder, Access::Scratch);
    } else {
        allow_folder(policy, folder)?;
    }
    if let Some(login) = state.login {
        policy.set(folder.join(login), Access::Write);
    }
    Ok(())
}

fn allow_folder(policy: &mut Policy, folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder)?;
    policy.set(folder, Access::Write);
    Ok(())
}
