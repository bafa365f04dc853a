//! Reads from a failed job's output what its sandbox kept it from doing.
//!
//! The system tells nobody but the job, and it gets an ordinary error. So a denial is an error of
//! the right kind that names a path which the policy does forbid.

use std::{
    fmt,
    path::{Component, Path, PathBuf},
};

use super::{Access, Network, Policy};

/// In lower case. The last two are what Seatbelt gives.
const CANNOT_WRITE: [&str; 5] = [
    "read-only file system",
    "erofs",
    "resource busy",
    "operation not permitted",
    "eperm",
];
const CANNOT_READ: [&str; 5] = [
    "permission denied",
    "eacces",
    "no such file",
    "enoent",
    "operation not permitted",
];
const CANNOT_CONNECT: [&str; 6] = [
    "network is unreachable",
    "enetunreach",
    "could not resolve host",
    "couldn't resolve host",
    "failure in name resolution",
    "eai_again",
];

/// Cargo names the path, and gives the cause a few lines further down.
const LINES_BEFORE: usize = 4;

#[derive(Debug, PartialEq)]
pub enum Denial {
    Write(PathBuf),
    Read(PathBuf),
    Network,
}

impl Policy {
    /// The last denial in `output`. `folder` is where the job ran.
    pub fn denial_in(&self, output: &str, folder: &Path) -> Option<Denial> {
        // An agent's output is JSON, in which that of its commands has escapes.
        let output = output.replace("\\n", "\n").replace("\\\"", "\"");
        let lines: Vec<&str> = output.lines().collect();
        (0..lines.len()).rev().find_map(|last| {
            let first = last.saturating_sub(LINES_BEFORE);
            self.denial_at_end_of(&lines[first..=last], folder)
        })
    }

    fn denial_at_end_of(&self, lines: &[&str], folder: &Path) -> Option<Denial> {
        let error = lines.last()?.to_lowercase();
        let says = |signs: &[&str]| signs.iter().any(|sign| error.contains(sign));
        if self.network == Network::Loopback && says(&CANNOT_CONNECT) {
            return Some(Denial::Network);
        }
        let (cannot_write, cannot_read) = (says(&CANNOT_WRITE), says(&CANNOT_READ));
        if !cannot_write && !cannot_read {
            return None;
        }
        // A program often names itself first, and what it could not open last.
        let last_first = lines.iter().rev().flat_map(|line| paths_in(line).rev());
        for path in last_first {
            let path = real_path(&folder.join(path));
            match self.access(&path) {
                Access::Write => {}
                Access::Hidden => return Some(Denial::Read(path)),
                _ if cannot_write => return Some(Denial::Write(path)),
                _ => {}
            }
        }
        None
    }
}

fn paths_in(line: &str) -> impl DoubleEndedIterator<Item = &str> {
    let is_path = |text: &str| text.starts_with('/') || text.starts_with("../");
    let mut paths = Vec::new();
    for piece in line.split(['\'', '"', '`', '‘', '’']) {
        // A path in quotes may hold spaces.
        if is_path(piece) && !piece.contains(": ") {
            paths.push(piece.trim_end());
            continue;
        }
        let words = piece.split_whitespace().filter(|word| is_path(word));
        paths.extend(words.map(|word| word.trim_end_matches([':', ',', ')'])));
    }
    paths.into_iter()
}

/// Like `canonicalize`, for a path whose end need not exist.
fn real_path(path: &Path) -> PathBuf {
    let mut real = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            real.pop();
        } else {
            real.push(part);
        }
        if let Ok(resolved) = real.canonicalize() {
            real = resolved;
        }
    }
    real
}

impl fmt::Display for Denial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (act, path) = match self {
            Self::Write(path) => ("write", path),
            Self::Read(path) => ("read", path),
            Self::Network => {
                return f.write_str(
                    "the sandbox let it reach no network; download in camp.setup, \
                     or set sandbox.level = \"repo\"",
                );
            }
        };
        // A file that does not exist yet can be allowed only through its folder.
        let to_allow = match path.parent() {
            Some(folder) if !path.exists() => folder,
            _ => path,
        };
        write!(
            f,
            "the sandbox did not let it {act} {}; sandbox.write = [{}] would allow that",
            path.display(),
            toml::Value::from(to_allow.to_string_lossy().as_ref())
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_denial_is_an_error_that_names_a_forbidden_path() {
        let top = tempfile::tempdir().unwrap();
        let home = top.path().canonicalize().unwrap();
        let mut policy = Policy::default();
        policy.set("/", Access::Read);
        for (name, access) in [("camp", Access::Write), (".ssh", Access::Hidden)] {
            std::fs::create_dir(home.join(name)).unwrap();
            policy.set(home.join(name), access);
        }
        let denial = |output: &str| {
            let output = output.replace('~', &home.to_string_lossy());
            policy.denial_in(&output, &home.join("camp"))
        };

        for output in [
            "/bin/sh: 1: cannot create ~/a: Read-only file system",
            "touch: cannot touch '../a': Read-only file system\nmake: *** Error 1",
            "error: failed to open `~/a`\n\nCaused by:\n  Read-only file system (os error 30)",
            r#"{"output":"Error: EROFS: read-only file system, mkdir \"~/a\"\nat /usr/lib/x.js"}"#,
        ] {
            assert_eq!(
                denial(output),
                Some(Denial::Write(home.join("a"))),
                "{output}"
            );
        }
        let spaced = denial("OSError: [Errno 30] Read-only file system: '~/a b'");
        assert_eq!(spaced, Some(Denial::Write(home.join("a b"))));
        let key = denial("cat: ~/.ssh/id: No such file or directory");
        assert_eq!(key, Some(Denial::Read(home.join(".ssh/id"))));
        for output in [
            "cat: ~/a: No such file or directory",
            "chmod: ~/camp/a: Operation not permitted",
            "curl: (6) Could not resolve host: example.invalid",
        ] {
            assert_eq!(denial(output), None, "{output}");
        }
    }
}
