//! The configuration that each worktree has for itself, which `extensions.worktreeConfig` turns on.
//!
//! These files are read afresh, and without a git process, since every dispatch looks at them.

use std::{
    fs::File,
    io::ErrorKind,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, bail};

use super::{Git, Repo, Worktree, worktree::read_pointer};
use crate::process;

/// Both lie in a worktree's git directory.
pub const WORKTREE_CONFIG: &str = "config.worktree";
pub const SPARSE_PATTERNS: &str = "info/sparse-checkout";

const EXTENSION: &str = "extensions.worktreeConfig";

/// Exists in the state folder if it was git vx that turned the extension on.
const TURNED_ON_BY_US: &str = "enabled-worktree-config";

/// Another git that is writing the configuration is waited for in these steps.
const TRIES_TO_WRITE: u32 = 20;
const BETWEEN_TRIES: Duration = Duration::from_millis(100);

/// One file of git's configuration, without those that it includes.
pub struct ConfigFile(pub(super) gix::config::File);

impl ConfigFile {
    /// A missing file reads as an empty one.
    pub fn read(path: &Path) -> Result<Self> {
        if !path.exists() {
            return Ok(Self(Default::default()));
        }
        gix::config::File::from_path_no_includes(path.to_owned(), gix::config::Source::Local)
            .map(Self)
            .with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.string(key).is_some()
    }

    pub fn text(&self, key: &str) -> Option<String> {
        self.0.string(key).map(|value| value.to_string())
    }

    /// A value that is neither true nor false counts as none. Git itself reports it.
    fn switch(&self, key: &str) -> Option<bool> {
        self.0.boolean(key).ok().flatten()
    }

    /// Whether it is the shared file of a repository in which each worktree can have its own.
    pub fn allows_worktree_config(&self) -> bool {
        self.switch(EXTENSION) == Some(true) && self.primarys_settings().is_empty()
    }

    /// The settings that are true of the primary checkout alone. Once the extension is on, git
    /// applies them to every worktree if it finds them in the shared file.
    fn primarys_settings(&self) -> Vec<(&'static str, String)> {
        let mut settings = Vec::new();
        if self.switch("core.bare") == Some(true) {
            settings.push(("core.bare", "true".to_owned()));
        }
        if let Some(folder) = self.0.string("core.worktree") {
            settings.push(("core.worktree", folder.to_string()));
        }
        settings
    }

    pub fn text_without(mut self, keys: &[&str]) -> String {
        for key in keys {
            // It fails where there is no such key.
            if let Ok(mut values) = self.0.raw_values_mut(*key) {
                values.delete_all();
            }
        }
        if self.0.num_values() == 0 {
            return String::new();
        }
        format!("{}\n", self.0.to_bstring().to_string().trim_end())
    }
}

impl Repo {
    /// The file that all worktrees share, as it is now.
    pub fn shared_config(&self) -> Result<ConfigFile> {
        ConfigFile::read(&self.common.join("config"))
    }

    /// The git directory of `checkout`, or with none that of the repository.
    pub fn git_dir_of(&self, checkout: Option<&Path>) -> PathBuf {
        if let Some(top) = checkout
            && let Some(pointer) = read_pointer(&top.join(".git"), "gitdir: ")
        {
            return top.join(pointer);
        }
        self.common.clone()
    }

    /// Whether the worktree that has `git_dir` is a sparse checkout.
    pub fn is_sparse(&self, git_dir: &Path) -> Result<bool> {
        const KEY: &str = "core.sparseCheckout";
        if !git_dir.join(SPARSE_PATTERNS).exists() {
            return Ok(false);
        }
        let own = ConfigFile::read(&git_dir.join(WORKTREE_CONFIG))?.switch(KEY);
        Ok(own.or(self.switch(KEY)) == Some(true))
    }

    /// Gives `worktree` those two switches of `config`, the text of a file of configuration, that make
    /// a checkout sparse. Nothing else in it is trusted.
    pub fn copy_sparse_settings(&self, config: &[u8], worktree: &Worktree) -> Result<()> {
        let Ok(config) = gix::config::File::try_from(gix::bstr::BStr::new(config)) else {
            return Ok(());
        };
        let file = worktree.git_dir.join(WORKTREE_CONFIG);
        let present = ConfigFile::read(&file)?;
        for key in ["core.sparseCheckout", "core.sparseCheckoutCone"] {
            if let Ok(Some(value)) = config.boolean(key)
                && present.switch(key) != Some(value)
            {
                self.config_in(&file, [key, &value.to_string()]).run()?;
            }
        }
        Ok(())
    }

    /// Lines for a linked worktree's own file that say where its files are. They outweigh the shared
    /// file, into which `git submodule update` writes `core.worktree` every time.
    pub fn config_of_place(&self, worktree: &Worktree) -> String {
        let mut lines = "[core]\n\tbare = false\n".to_owned();
        if self.setting("core.worktree").is_some()
            && let Some(path) = &worktree.path
        {
            lines += &format!("\tworktree = {}\n", config_value(path));
        }
        lines
    }

    /// Turns the extension on, in the way that `git sparse-checkout` does. Call it under a lock.
    pub fn enable_worktree_config(&self) -> Result<()> {
        let shared = self.shared_config()?;
        if shared.allows_worktree_config() {
            return Ok(());
        }
        if shared.switch(EXTENSION) != Some(true) {
            process::write_atomically(&self.state_folder().join(TURNED_ON_BY_US), "", 0o666)?;
        }
        let moving = shared.primarys_settings();
        for (key, value) in &moving {
            self.config_in(&self.common.join(WORKTREE_CONFIG), [key, value])
                .run()?;
        }
        self.edit_shared_config(|file| {
            for (key, _) in &moving {
                self.config_in(file, ["--unset-all", key]).run()?;
            }
            self.config_in(file, [EXTENSION, "true"]).run()
        })
    }

    /// Undoes `enable_worktree_config`, unless the user has since come to rely on it. `is_ours` tells
    /// the git directories whose settings are not the user's. Call it under a lock.
    pub fn disable_worktree_config(&self, is_ours: impl Fn(&Path) -> bool) -> Result<()> {
        let marker = self.state_folder().join(TURNED_ON_BY_US);
        if marker.exists() && !self.has_users_worktree_config(is_ours)? {
            let primarys_file = self.common.join(WORKTREE_CONFIG);
            let moving = ConfigFile::read(&primarys_file)?.primarys_settings();
            self.edit_shared_config(|file| {
                for (key, value) in &moving {
                    self.config_in(file, [key, value]).run()?;
                }
                // The exit code is ignored, because git fails if the user has unset it already.
                self.config_in(file, ["--unset-all", EXTENSION]).output()?;
                Ok(())
            })?;
            process::remove(&primarys_file)?;
        }
        process::remove(&marker)
    }

    fn has_users_worktree_config(&self, is_ours: impl Fn(&Path) -> bool) -> Result<bool> {
        let linked = self.linked_git_dirs().filter(|git_dir| !is_ours(git_dir));
        for git_dir in linked.chain([self.common.clone()]) {
            let file = ConfigFile::read(&git_dir.join(WORKTREE_CONFIG))?;
            let settings = file.text_without(&["core.bare", "core.worktree"]);
            if !settings.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn config_in(&self, file: &Path, arguments: [&str; 2]) -> Git {
        self.git(["config", "--file"]).args([file]).args(arguments)
    }

    /// Makes several changes in one step, so that no git and no crash sees half of them. `edit` works
    /// on a copy, which replaces the file under git's own lock.
    fn edit_shared_config(&self, edit: impl Fn(&Path) -> Result<()>) -> Result<()> {
        let path = self.common.join("config").canonicalize()?;
        let lock = path.with_added_extension("lock");
        let copy = self.state_folder().join("next-config");
        // Only a git that was killed can have left this.
        process::remove(&copy.with_extension("lock"))?;
        for _ in 0..TRIES_TO_WRITE {
            let before = std::fs::read(&path)?;
            process::write_atomically(&copy, &before, 0o600)?;
            edit(&copy)?;
            let after = std::fs::read(&copy)?;
            process::remove(&copy)?;
            if replace_under_lock(&path, &lock, &before, &after)? {
                return Ok(());
            }
            std::thread::sleep(BETWEEN_TRIES);
        }
        bail!(
            "cannot change git's configuration: {} exists, so a git holds it, or was killed",
            lock.display()
        )
    }
}

/// False if another git has the lock, or has changed the file since it held `before`.
fn replace_under_lock(path: &Path, lock: &Path, before: &[u8], after: &[u8]) -> Result<bool> {
    let permissions = path.metadata()?.permissions();
    match File::create_new(lock) {
        Ok(_) => {}
        Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(false),
        Err(error) => return Err(error).context("cannot lock git's configuration"),
    }
    let replace = || {
        if std::fs::read(path)? != before {
            return Ok(false);
        }
        process::write_atomically(path, after, permissions.mode())?;
        // The umask may have narrowed those of a repository that a group shares.
        std::fs::set_permissions(path, permissions.clone())?;
        Ok(true)
    };
    let replaced = replace();
    process::remove(lock)?;
    replaced
}

/// A path, quoted as in a file of git's configuration.
pub fn config_value(path: &Path) -> String {
    let escaped = path
        .to_string_lossy()
        .replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace('\n', "\\n");
    format!("\"{escaped}\"")
}
