//! Git's configuration, as the primary checkout saw it when the repository was opened.

use std::path::{Path, PathBuf};

use super::Repo;

/// Who git vx's own commits and events are by.
#[derive(Clone, Debug, PartialEq)]
pub struct User {
    pub name: String,
    pub email: String,
}

impl Repo {
    pub fn setting(&self, key: &str) -> Option<String> {
        let value = self.gix.config_snapshot().string(key)?;
        Some(value.to_string())
    }

    /// A setting that is true or false.
    pub fn switch(&self, key: &str) -> Option<bool> {
        self.gix.config_snapshot().boolean(key)
    }

    /// A setting that is a path, with `~` expanded.
    pub fn path_setting(&self, key: &str) -> Option<PathBuf> {
        self.gix.config_snapshot().trusted_path(key).ok().flatten()
    }

    /// The folder of the user's hooks. A relative one is relative to the top of each worktree.
    pub fn hooks_folder(&self) -> PathBuf {
        self.path_setting("core.hooksPath")
            .unwrap_or_else(|| self.common.join("hooks"))
    }

    /// Whether the user may have one of these hooks for the worktree in `folder`. It starts no git.
    pub fn has_hook(&self, folder: &Path, names: &[&str]) -> bool {
        let hooks = self.hooks_folder();
        // A camp also runs those of a relative folder that only the checkout has.
        let is_there = |name| {
            let mut tops = [folder, self.root()].into_iter();
            tops.any(|top| top.join(&hooks).join(name).exists())
        };
        names.iter().any(is_there) || self.has_configured_hooks()
    }

    /// A newer git also takes hooks from its configuration.
    pub fn has_configured_hooks(&self) -> bool {
        self.has_section("hook")
    }

    /// The names of the hooks that are defined in the configuration, as a newer git allows.
    pub fn configured_hooks(&self) -> Vec<String> {
        let config = self.gix.config_snapshot();
        let sections = config.plumbing().sections_by_name("hook");
        sections
            .into_iter()
            .flatten()
            .filter_map(|section| Some(section.header().subsection_name()?.to_string()))
            .collect()
    }

    /// Whether a filter is configured, as that of Git LFS is.
    pub fn has_filter(&self) -> bool {
        self.has_section("filter")
    }

    fn has_section(&self, name: &str) -> bool {
        has_section(self.gix.config_snapshot().plumbing(), name)
    }

    /// The user's name and address, as far as they are configured.
    pub fn user(&self) -> User {
        let name = self.part_of_identity("GIT_COMMITTER_NAME", "user.name");
        let email = self.part_of_identity("GIT_COMMITTER_EMAIL", "user.email");
        User {
            name: name.unwrap_or_else(|| "git vx".into()),
            email: email.unwrap_or_else(|| "git-vx@localhost".into()),
        }
    }

    /// Whether `git commit` would find an author and a committer.
    pub fn has_identity(&self) -> anyhow::Result<bool> {
        for variable in ["GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"] {
            if !self.git(["var", variable]).output()?.status.success() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The address that a commit of the user's would have as its author's.
    pub fn author_email(&self) -> String {
        self.part_of_identity("GIT_AUTHOR_EMAIL", "author.email")
            .or_else(|| self.setting("user.email"))
            .unwrap_or_else(|| self.user().email)
    }

    fn part_of_identity(&self, variable: &str, key: &str) -> Option<String> {
        let given = match self.environment.text(variable) {
            Some(text) => text.to_owned(),
            None => self.setting(key)?,
        };
        // These characters would end the field in a commit's header.
        let plain = given.replace(['<', '>', '\n'], "").trim().to_owned();
        if plain.is_empty() { None } else { Some(plain) }
    }
}

pub(super) fn has_section(config: &gix::config::File, name: &str) -> bool {
    let sections = config.sections_by_name(name);
    sections.is_some_and(|mut sections| sections.next().is_some())
}

#[cfg(test)]
mod tests {
    use super::super::scratch::Scratch;

    #[test]
    fn the_user_is_always_fit_for_a_commit_header() {
        let scratch = Scratch::new()
            .with_variable("GIT_COMMITTER_NAME", " Ann <Lee>\n")
            .with_variable("GIT_COMMITTER_EMAIL", "<>");
        let user = scratch.repo().user();
        assert_eq!(user.name, "Ann Lee");
        assert_eq!(user.email, "git-vx@localhost");
    }
}
