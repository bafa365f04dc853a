//! The path patterns of `--scope` and `policy.protected`.

use std::fmt;

use globset::{Glob, GlobBuilder, GlobSet};

/// In bytes. The time that a pattern takes to compile grows with the square of its length.
const LONGEST_PATTERN: usize = 4096;

/// Patterns start at the top of the repository, and one that names a folder covers everything in
/// it. A wildcard with no slash, such as `*.md`, applies at any depth.
pub struct Globs {
    set: GlobSet,
    /// The folders on the way to what the patterns name, as `a` and `a/b` are for `a/b/*`.
    folders_above: GlobSet,
    case: Case,
}

#[derive(Clone, Copy)]
enum Case {
    Exact,
    Any,
}

impl Case {
    /// The form in which patterns and paths are compared. A caseless glob would need a regex.
    fn normalize(self, text: &str) -> String {
        match self {
            Self::Exact => text.to_owned(),
            Self::Any => text.to_lowercase(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct BadGlob(String);

impl fmt::Display for BadGlob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for BadGlob {}

impl From<globset::Error> for BadGlob {
    fn from(error: globset::Error) -> Self {
        Self(error.to_string())
    }
}

impl Globs {
    pub fn new(patterns: &[String]) -> Result<Self, BadGlob> {
        Self::build(patterns, Case::Exact)
    }

    /// For patterns that forbid: another letter case is the same file on many disks.
    pub fn any_case(patterns: &[String]) -> Result<Self, BadGlob> {
        Self::build(patterns, Case::Any)
    }

    fn build(patterns: &[String], case: Case) -> Result<Self, BadGlob> {
        let mut set = GlobSet::builder();
        let mut folders_above = GlobSet::builder();
        for pattern in patterns {
            if pattern.len() > LONGEST_PATTERN {
                let message = format!("a glob is over the limit of {LONGEST_PATTERN} bytes");
                return Err(BadGlob(message));
            }
            let pattern = case.normalize(pattern);
            set.add(compile(&pattern)?);
            for (end, _) in pattern.match_indices('/') {
                // With its slash it stays a path from the top. One that is cut inside braces is no
                // glob, and one that ends in a wildcard names no folder in particular.
                let folder = &pattern[..=end];
                if let Ok(glob) = compile(folder)
                    && !glob.glob().ends_with('*')
                {
                    folders_above.add(glob);
                }
            }
        }
        Ok(Self {
            set: set.build()?,
            folders_above: folders_above.build()?,
            case,
        })
    }

    /// Whether a pattern matches `path`, or any folder that it is in.
    pub fn covers(&self, path: &str) -> bool {
        let path = self.case.normalize(path);
        let mut folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        self.set.is_match(&path) || folders.any(|folder| self.set.is_match(folder))
    }

    /// Whether a pattern names something inside `path`, if that were a folder.
    pub fn reaches_into(&self, path: &str) -> bool {
        self.folders_above.is_match(self.case.normalize(path))
    }
}

fn compile(pattern: &str) -> Result<Glob, BadGlob> {
    let path = pattern.trim_start_matches("./").trim_matches('/');
    if path.starts_with('!') {
        return Err(BadGlob(format!("`{path}`: a glob cannot be negated")));
    }
    let is_the_top = path.is_empty() || path == ".";
    let applies_at_any_depth = pattern.contains('*') && !pattern.contains('/');
    let glob = if is_the_top {
        "**".to_owned()
    } else if applies_at_any_depth {
        format!("**/{path}")
    } else {
        path.to_owned()
    };
    // With this, `*` does not reach past a slash.
    Ok(GlobBuilder::new(&glob).literal_separator(true).build()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_cover_what_people_expect() {
        for (pattern, path, is_covered) in [
            (".", "src/a.rs", true),
            ("/", "a.rs", true),
            ("src", "src/a/b.rs", true),
            ("./src/", "src/a.rs", true),
            ("/src", "src/a.rs", true),
            ("src", "src2/a.rs", false),
            ("src", "lib/src/a.rs", false),
            ("src/*.rs", "src/a.rs", true),
            ("src/*.rs", "src/a/b.rs", false),
            ("src/**", "src/a/b.rs", true),
            ("src/{a,b}.rs", "src/b.rs", true),
            ("*.md", "docs/a.md", true),
            ("./*.md", "a.md", true),
            ("./*.md", "docs/a.md", false),
            ("test*", "lib/tests/a.rs", true),
            ("README.md", "docs/README.md", false),
        ] {
            let globs = Globs::new(&[pattern.to_owned()]).unwrap();
            assert_eq!(globs.covers(path), is_covered, "{pattern} {path}");
        }
    }

    #[test]
    fn a_pattern_reaches_into_the_folders_that_it_names_on_its_way() {
        for (pattern, path, is_reached) in [
            (".github/**", ".github", true),
            ("/a/b/*.yml", "a", true),
            ("./a/b/*.yml", "a/b", true),
            ("**/keys/*", "x/keys", true),
            ("**/keys/*", "x", false),
            ("./a/b", "b", false),
            ("{a/b,c}/d", "c", true),
            ("*.md", "docs", false),
        ] {
            let globs = Globs::new(&[pattern.to_owned()]).unwrap();
            assert_eq!(globs.reaches_into(path), is_reached, "{pattern} {path}");
        }
    }

    #[test]
    fn one_pattern_of_several_is_enough_and_none_covers_nothing() {
        let both = Globs::new(&["src".to_owned(), "docs".to_owned()]).unwrap();
        assert!(both.covers("docs/a.md"));
        assert!(!Globs::new(&[]).unwrap().covers("docs/a.md"));
    }

    #[test]
    fn letter_case_counts_unless_the_patterns_forbid() {
        let patterns = [".GitHub".to_owned()];
        let path = ".githUB/ci.yml";
        assert!(!Globs::new(&patterns).unwrap().covers(path));
        assert!(Globs::any_case(&patterns).unwrap().covers(path));
    }

    #[test]
    fn a_negated_or_broken_pattern_is_refused_by_name() {
        for pattern in ["!src", "src/[a", "src/{a"] {
            let error = Globs::new(&[pattern.to_owned()]).err().expect(pattern);
            assert!(error.to_string().contains(pattern), "{error}");
        }
    }
}
