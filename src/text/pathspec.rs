//! Paths after `--`, which mean what they do to `git diff`, but for its magic prefixes.

use std::path::{Component, Path, PathBuf};

use anyhow::{Result, ensure};
use globset::{Glob, GlobMatcher};

#[derive(Default)]
pub struct Pathspec {
    /// Each from the top of the repository, and as a glob too if it is one.
    wanted: Vec<(PathBuf, Option<GlobMatcher>)>,
}

impl Pathspec {
    /// `folder` is where they were given, from the top of the repository.
    pub fn new(folder: &Path, given: &[String]) -> Result<Self> {
        let mut wanted = Vec::new();
        for word in given {
            let mut path = PathBuf::new();
            for part in folder.join(word).components() {
                match part {
                    Component::Normal(name) => path.push(name),
                    Component::CurDir => {}
                    Component::ParentDir => {
                        ensure!(path.pop(), "`{word}` is outside the repository")
                    }
                    _ => anyhow::bail!("`{word}` must be a relative path"),
                }
            }
            let glob = Glob::new(&path.to_string_lossy()).ok();
            wanted.push((path, glob.map(|glob| glob.compile_matcher())));
        }
        Ok(Self { wanted })
    }

    pub fn is_everything(&self) -> bool {
        self.wanted.is_empty()
    }

    pub fn matches(&self, path: &str) -> bool {
        let fits = |(wanted, glob): &(PathBuf, Option<GlobMatcher>)| {
            Path::new(path).starts_with(wanted)
                || glob.as_ref().is_some_and(|glob| glob.is_match(path))
        };
        self.is_everything() || self.wanted.iter().any(fits)
    }
}
