//! Where the user's own hooks are.

use std::path::Path;

use crate::git::Repo;

/// The hooks folder, relative to the checkout, if it lies among the project's files. A change that
/// landed there would run on the user's machine.
pub fn tracked_folder(repo: &Repo) -> Option<String> {
    let folder = repo.root().join(repo.hooks_folder());
    // A folder that does not exist yet has no real path, and a landing could still create it.
    let folder = folder.canonicalize().unwrap_or(folder);
    if folder.starts_with(&repo.common) {
        return None;
    }
    let Ok(inside) = folder.strip_prefix(repo.primary.as_ref()?) else {
        return None;
    };
    // Husky's `_` folder only forwards to the scripts above it.
    let inside = inside.to_str()?.trim_end_matches("/_");
    if inside.is_empty() {
        return None;
    }
    Some(inside.to_owned())
}

pub fn is_executable(path: &Path) -> bool {
    path.is_file() && rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::scratch::Scratch;

    #[test]
    fn only_a_hooks_folder_among_the_projects_files_is_tracked() {
        let scratch = Scratch::new();
        assert_eq!(tracked_folder(&scratch.repo()), None);
        for (setting, tracked) in [
            ("tools/hooks", Some("tools/hooks")),
            ("$PWD/tools/hooks", Some("tools/hooks")),
            (".husky/_", Some(".husky")),
            (".git/other-hooks", None),
            ("$HOME/hooks", None),
            ("$PWD", None),
        ] {
            scratch.sh(&format!("git config core.hooksPath \"{setting}\""));
            let found = tracked_folder(&scratch.repo());
            assert_eq!(found.as_deref(), tracked, "{setting}");
        }
    }
}
