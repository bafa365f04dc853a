//! What a confined job may do, in terms that both enforcers understand.

use std::path::{Path, PathBuf};

/// What a job may do with a path, and with all that lies below it.
#[derive(Clone, Debug, PartialEq)]
pub enum Access {
    Write,
    Read,
    /// Neither its content nor, for a socket, its server can be reached.
    Hidden,
    /// For a folder: what is in it can be read, and whatever is added goes when the job ends.
    /// Seatbelt cannot do that, and lets only lock files be added.
    Scratch,
    /// For a folder: it holds nothing but links to these paths, each under its own name, and what
    /// the rules for deeper paths bring back. Seatbelt cannot do that, and reads it as `Read`.
    Links(Vec<(PathBuf, PathBuf)>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Network {
    #[default]
    All,
    Loopback,
}

/// With no rule, it allows everything.
#[derive(Clone, Default)]
pub struct Policy {
    /// Real paths, the shallowest first. The deepest rule above a path decides.
    rules: Vec<(PathBuf, Access)>,
    pub network: Network,
    /// The job can neither see nor signal any process but its own.
    pub hides_processes: bool,
}

impl Policy {
    /// Replaces an earlier rule for the same path. A path that does not exist gets no rule, since
    /// bubblewrap could not apply one.
    pub fn set(&mut self, path: impl AsRef<Path>, access: Access) {
        let Ok(path) = path.as_ref().canonicalize() else {
            return;
        };
        self.rules.retain(|(other, _)| *other != path);
        let depth = |path: &Path| path.components().count();
        let place = self
            .rules
            .partition_point(|(other, _)| depth(other) <= depth(&path));
        self.rules.insert(place, (path, access));
    }

    pub(super) fn rules(&self) -> &[(PathBuf, Access)] {
        &self.rules
    }

    pub fn has_rule_within(&self, folder: &Path) -> bool {
        self.rules.iter().any(|(path, _)| path.starts_with(folder))
    }

    /// `path` must be a real one.
    pub fn access(&self, path: &Path) -> &Access {
        let mut deepest_first = self.rules.iter().rev();
        match deepest_first.find(|(top, _)| path.starts_with(top)) {
            Some((_, access)) => access,
            None => &Access::Write,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_deepest_rule_decides_and_a_later_one_replaces_its_equal() {
        let top = tempfile::tempdir().unwrap();
        let top = top.path().canonicalize().unwrap();
        std::fs::create_dir_all(top.join("home/camp")).unwrap();
        std::os::unix::fs::symlink("home", top.join("link")).unwrap();
        let mut policy = Policy::default();
        policy.set(top.join("link/camp"), Access::Write);
        policy.set(top.join("home"), Access::Hidden);
        policy.set(top.join("link"), Access::Read);

        assert_eq!(policy.access(&top.join("home/camp/new")), &Access::Write);
        assert_eq!(policy.access(&top.join("home/camp-2")), &Access::Read);
        assert_eq!(policy.access(&top.join("other")), &Access::Write);
    }
}
