//! Proves that a sandbox works here: a forbidden write fails, and a commit does not.

use std::{os::unix::fs::MetadataExt, path::Path};

use anyhow::{Result, ensure};
use gix::bstr::ByteSlice;

use super::{Access, Enforcer, Network, Policy, Sandbox};
use crate::{
    process::{self, Environment, Job, OrTrace, system},
    refusal::{Code, Refusal},
    task::{SandboxLevel, Sha},
    text::headline,
};

/// It runs in the folder `allowed`. What it achieved is looked at from outside.
const SCRIPT: &str = "(: >../forbidden/file) 2>/dev/null
    cat ../hidden/file >seen 2>/dev/null
    git init -q --template= . &&
    git -c user.name=vx -c user.email=vx@localhost commit -q --allow-empty -m probe &&
    git rev-parse HEAD >commit";

const HOW_TO_ALLOW_NAMESPACES: &str = "let bubblewrap make user namespaces: Ubuntu needs an \
    AppArmor profile for it, and a container needs a seccomp profile that permits them";

/// Each package manager, with its command that installs bubblewrap.
const INSTALLERS: [(&str, &str); 5] = [
    ("apt-get", "sudo apt-get install bubblewrap"),
    ("dnf", "sudo dnf install bubblewrap"),
    ("pacman", "sudo pacman -S bubblewrap"),
    ("zypper", "sudo zypper install bubblewrap"),
    ("apk", "sudo apk add bubblewrap"),
];

/// Why nothing can be confined here, and what would change that.
#[derive(Clone, Debug)]
pub struct Unavailable {
    pub why: String,
    pub remedy: String,
}

impl Unavailable {
    /// For where the sandbox is required.
    pub fn refusal(self) -> Refusal {
        let message = format!("a sandbox is required, but {}", self.why);
        Code::NotInstalled.because(message).hint(self.remedy)
    }
}

/// The enforcer that holds `level` on this machine. A proof is remembered in `folder`, until the
/// machine restarts or the enforcer changes. A failure is not, so a remedy takes effect at once.
pub fn prove(
    environment: &Environment,
    level: SandboxLevel,
    folder: &Path,
) -> Result<Enforcer, Unavailable> {
    let Some(enforcer) = Enforcer::find(environment) else {
        return Err(not_installed(environment));
    };
    if is_root_in_anothers_repository(folder) {
        return Err(Unavailable {
            why: "in a sandbox, root could not write a repository that another user owns"
                .to_owned(),
            remedy: "run git vx as that user".to_owned(),
        });
    }
    let proof = folder.join(format!("sandbox-{level}"));
    let conditions = conditions(&enforcer).to_string();
    if std::fs::read_to_string(&proof).is_ok_and(|proven| proven == conditions) {
        return Ok(enforcer);
    }
    if let Err(error) = try_out(environment, &enforcer, level, folder) {
        return Err(does_not_work(&enforcer, &error));
    }
    process::write_atomically(&proof, conditions, 0o666).or_trace("remember the probe");
    Ok(enforcer)
}

/// `folder` lies in the git directory.
fn is_root_in_anothers_repository(folder: &Path) -> bool {
    let git_dir = folder.parent().and_then(|git_dir| git_dir.metadata().ok());
    system::is_linux()
        && rustix::process::geteuid().is_root()
        && git_dir.is_some_and(|it| it.uid() != 0)
}

/// Stands for all that decides whether the enforcer works. One repository may be used both inside
/// and outside a container, and by several users.
fn conditions(enforcer: &Enforcer) -> Sha {
    let program = enforcer.program();
    let changed = program.metadata().and_then(|found| found.modified()).ok();
    let user = rustix::process::geteuid();
    // Other systems have none of these.
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok();
    let namespaces = ["user", "mnt"].map(|it| Path::new("/proc/self/ns").join(it).read_link().ok());
    let all = (program, changed, user, boot, namespaces);
    Sha::digest(&[&format!("{all:?}")])
}

fn try_out(
    environment: &Environment,
    enforcer: &Enforcer,
    level: SandboxLevel,
    folder: &Path,
) -> Result<()> {
    std::fs::create_dir_all(folder)?;
    let top = tempfile::tempdir_in(folder)?;
    let [allowed, forbidden, hidden] =
        ["allowed", "forbidden", "hidden"].map(|it| top.path().join(it));
    std::fs::create_dir(&allowed)?;
    std::fs::create_dir(&forbidden)?;
    process::write_atomically(&hidden.join("file"), "secret", 0o666)?;

    let mut policy = Policy::default();
    if level == SandboxLevel::Strict {
        policy.set("/", Access::Read);
        policy.network = Network::Loopback;
        policy.hides_processes = true;
    }
    policy.set(top.path(), Access::Read);
    policy.set(&allowed, Access::Write);
    policy.set(&hidden, Access::Hidden);

    // The user's own configuration of git, such as signing, is not what is being tried.
    let mut job = Job::question(environment, "sh");
    job.args(["-c", SCRIPT])
        .in_folder(&allowed)
        .env("GIT_CONFIG_GLOBAL", "/dev/null")
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .env_remove("GIT_CONFIG_COUNT")
        .confine(Sandbox {
            enforcer: enforcer.clone(),
            policy,
        });
    let output = job.output(b"")?;

    let has_committed = output.status.success() && allowed.join("commit").exists();
    let said = output.stderr.to_str_lossy();
    ensure!(
        has_committed,
        "no commit can be made in it: {}",
        headline(&said, 200)
    );
    ensure!(
        !forbidden.join("file").exists(),
        "it allows a forbidden write"
    );
    let seen = process::text_if_present(&allowed.join("seen"))?;
    ensure!(seen.is_empty(), "it allows a hidden file to be read");
    Ok(())
}

fn not_installed(environment: &Environment) -> Unavailable {
    if !system::is_linux() {
        return Unavailable {
            why: "sandbox-exec is not on PATH".to_owned(),
            remedy: "add /usr/bin to PATH".to_owned(),
        };
    }
    let mut installers = INSTALLERS.iter();
    let command = installers.find(|(manager, _)| environment.is_installed(manager));
    let (_, command) = command.unwrap_or(&INSTALLERS[0]);
    Unavailable {
        why: "bubblewrap is not installed".to_owned(),
        remedy: format!("install it: {command}"),
    }
}

fn does_not_work(enforcer: &Enforcer, error: &anyhow::Error) -> Unavailable {
    let remedy = match enforcer {
        Enforcer::Bubblewrap(_) => HOW_TO_ALLOW_NAMESPACES,
        Enforcer::Seatbelt(_) => "start git vx outside any other sandbox",
    };
    Unavailable {
        why: format!("{} does not work here: {error:#}", enforcer.name()),
        remedy: remedy.to_owned(),
    }
}
