//! Folders of installed packages, and the changes that make them out of date.
//!
//! An installer adds what is missing, but may leave what is no longer asked for. `pip install`
//! never removes a package, and `npm install` never takes a patch back.

use std::path::Path;

use gix::bstr::ByteSlice;

use super::Camp;
use crate::{config, git::Change, process};

const PYTHON_MANIFESTS: [&str; 6] = [
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "Pipfile",
    ".python-version",
    "environment.yml",
];
const NODE_MANIFESTS: [&str; 11] = [
    "package.json",
    "package-lock.json",
    "npm-shrinkwrap.json",
    "pnpm-lock.yaml",
    "pnpm-workspace.yaml",
    "yarn.lock",
    "bun.lock",
    "bun.lockb",
    ".npmrc",
    ".yarnrc.yml",
    ".nvmrc",
];
/// Those whose names do not end in `.lock`.
const OTHER_LOCK_FILES: [&str; 5] = [
    "go.sum",
    "gradle.lockfile",
    "packages.lock.json",
    "Package.resolved",
    ".terraform.lock.hcl",
];
const INSTALL_HOOKS: [&str; 4] = ["preinstall", "install", "postinstall", "prepare"];
/// A setup such as `make install` has its steps in one of these.
const RECIPES: [&str; 4] = ["Makefile", "justfile", "Justfile", "Taskfile.yml"];

/// npm and pnpm write these again at every install, even one that changes nothing.
const BOOKKEEPING: [&str; 4] = [
    "node_modules/.package-lock.json",
    "node_modules/.modules.yaml",
    "node_modules/.pnpm-workspace-state-v1.json",
    "node_modules/.pnpm/lock.yaml",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Installed {
    NodeModules,
    Virtualenv,
}

impl Installed {
    pub const ALL: [Self; 2] = [Self::NodeModules, Self::Virtualenv];

    /// None for any other kept path.
    pub fn at(camp: &Camp, path: &Path) -> Option<Self> {
        if path.ends_with("node_modules") {
            Some(Self::NodeModules)
        } else if camp.path.join(path).join("pyvenv.cfg").exists() {
            Some(Self::Virtualenv)
        } else {
            None
        }
    }

    /// Whether `setup` might install something else once `change` is made.
    pub fn is_outdated_by(self, change: &Change, setup: Option<&str>) -> bool {
        let path = change.path.to_str_lossy();
        let name = path.rsplit('/').next().unwrap_or_default();
        let is_part_of_setup = setup.is_some_and(|setup| {
            RECIPES.contains(&name) || names_in(setup).any(|word| word == name)
        });
        is_part_of_setup || self.is_manifest(&path, name)
    }

    fn is_manifest(self, path: &str, name: &str) -> bool {
        let extension = name.rsplit('.').next().unwrap_or_default();
        match self {
            Self::NodeModules => {
                NODE_MANIFESTS.contains(&name) || ["patch", "prisma"].contains(&extension)
            }
            Self::Virtualenv => {
                let lists_packages = ["txt", "in"].contains(&extension)
                    && (path.contains("requirements") || path.contains("constraints"));
                PYTHON_MANIFESTS.contains(&name) || lists_packages || extension == "lock"
            }
        }
    }
}

/// Whether `setup` might do something else once `change` is made, in any ecosystem.
pub fn outdates_setup(change: &Change, setup: &str) -> bool {
    let path = change.path.to_str_lossy();
    let name = path.rsplit('/').next().unwrap_or_default();
    let outdates = |installed: &Installed| installed.is_outdated_by(change, Some(setup));
    OTHER_LOCK_FILES.contains(&name) || Installed::ALL.iter().any(outdates)
}

/// The names of files that the install hooks of the package in `folder` may run. What they generate
/// into `node_modules` stays there when they no longer would.
pub(super) fn named_by_install_hooks(folder: &Path) -> Vec<String> {
    // A manifest that cannot be read has no hooks that could have run.
    let text =
        process::read_text(&folder.join("package.json"), config::FILE_LIMIT).unwrap_or_default();
    let manifest: serde_json::Value = serde_json::from_str(&text).unwrap_or_default();
    let scripts = INSTALL_HOOKS
        .iter()
        .filter_map(|hook| manifest["scripts"][hook].as_str());
    scripts.flat_map(names_in).map(str::to_owned).collect()
}

pub(super) fn is_bookkeeping(path: &Path) -> bool {
    BOOKKEEPING.iter().any(|file| path.ends_with(file))
}

/// The words of a shell command that could each be a file's name.
fn names_in(command: &str) -> impl Iterator<Item = &str> {
    command.split(|c: char| c.is_whitespace() || "/;&|<>()'\"`=".contains(c))
}

#[cfg(test)]
mod tests {
    use super::{Installed::*, *};

    #[test]
    fn only_what_an_installer_reads_makes_its_folder_out_of_date() {
        let script = Some("./tools/install.sh && true");
        for (installed, path, setup, is_outdated) in [
            (NodeModules, "packages/a/package.json", None, true),
            (NodeModules, "patches/left-pad.patch", None, true),
            (NodeModules, "src/index.js", script, false),
            (NodeModules, "pyproject.toml", None, false),
            (NodeModules, "tools/install.sh", script, true),
            (NodeModules, "Makefile", Some("make install"), true),
            (NodeModules, "Makefile", None, false),
            (Virtualenv, "requirements/dev.txt", None, true),
            (Virtualenv, "test-requirements.txt", None, true),
            (Virtualenv, "uv.lock", None, true),
            (Virtualenv, "src/requirements.py", None, false),
            (Virtualenv, "notes.txt", None, false),
        ] {
            let change = Change {
                path: path.into(),
                old: None,
                new: None,
            };
            let found = installed.is_outdated_by(&change, setup);
            assert_eq!(found, is_outdated, "{installed:?} {path}");
        }
    }
}
