//! Names that are checked once, where they enter, and are safe in a path, a ref or an argument afterwards.

use std::{borrow::Cow, fmt, str::FromStr};

use compact_str::{CompactString, format_compact};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::text::headline;

/// Stores a type as what it displays, and reads it back through its `FromStr`, which checks it.
macro_rules! stored_as_text {
    ($name:ident) => {
        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                to.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                // A bare `Cow` would be copied even where it could point into the input.
                #[derive(Deserialize)]
                struct Borrowed<'a>(#[serde(borrow)] Cow<'a, str>);

                let Borrowed(text) = Borrowed::deserialize(from)?;
                text.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}

/// Declares a string for which `$is_valid` holds. `$what` names it in the error for one that is not.
/// A short one needs no allocation, which counts where every event of a ledger is read.
macro_rules! checked_name {
    ($(#[$meta:meta])* $name:ident, $what:literal, $is_valid:path) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(CompactString);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $name {
            type Err = Malformed;
            fn from_str(text: &str) -> Result<Self, Malformed> {
                if !$is_valid(text) {
                    return Err(Malformed::new(text, $what));
                }
                Ok(Self(text.into()))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.as_str())
            }
        }

        stored_as_text!($name);
    };
}

/// Text that is not the kind of name that was asked for.
#[derive(Debug)]
pub struct Malformed(String);

impl Malformed {
    fn new(text: &str, what: &str) -> Self {
        Self(format!("`{}` is not {what}", headline(text, 80)))
    }
}

impl fmt::Display for Malformed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Malformed {}

/// The hash of a git object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Sha(pub gix::ObjectId);

impl Sha {
    pub fn short(self) -> String {
        self.0.to_hex_with_len(8).to_string()
    }

    /// A fingerprint of several values that no other list of values shares.
    pub fn digest(parts: &[&str]) -> Self {
        let kind = gix::hash::Kind::Sha256;
        let mut hasher = gix::hash::hasher(kind);
        for part in parts {
            // Without the lengths, `["ab", "c"]` and `["a", "bc"]` would be the same bytes.
            hasher.update(&(part.len() as u64).to_be_bytes());
            hasher.update(part.as_bytes());
        }
        // Only SHA-1's collision detection can fail here.
        Self(hasher.try_finalize().unwrap_or_else(|_| kind.null()))
    }
}

impl FromStr for Sha {
    type Err = Malformed;
    fn from_str(text: &str) -> Result<Self, Malformed> {
        gix::ObjectId::from_hex(text.as_bytes())
            .map(Self)
            .map_err(|_| Malformed::new(text, "an object id"))
    }
}

impl fmt::Display for Sha {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.to_hex().fmt(f)
    }
}

stored_as_text!(Sha);

/// The first 12 hex digits of a task's anchor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TaskId(u64);

impl TaskId {
    /// The mission whose branch that is.
    pub fn of_branch(branch: &Branch) -> Option<Self> {
        branch.as_str().strip_prefix(Branch::MISSIONS)?.parse().ok()
    }

    const DIGITS: usize = 12;

    pub fn of(anchor: Sha) -> Self {
        let mut id = 0;
        for byte in anchor.0.as_bytes().iter().take(Self::DIGITS / 2) {
            id = (id << 8) | u64::from(*byte);
        }
        Self(id)
    }

    /// The start of it that people are shown.
    pub fn short(self) -> String {
        self.first_digits(8)
    }

    fn first_digits(self, count: usize) -> String {
        let mut digits = self.to_string();
        digits.truncate(count);
        digits
    }
}

impl FromStr for TaskId {
    type Err = Malformed;
    fn from_str(text: &str) -> Result<Self, Malformed> {
        let malformed = || Malformed::new(text, "a task id");
        // `from_str_radix` alone would also take a sign.
        if text.len() != Self::DIGITS || !is_hex(text) {
            return Err(malformed());
        }
        u64::from_str_radix(text, 16)
            .map(Self)
            .map_err(|_| malformed())
    }
}

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:0width$x}", self.0, width = Self::DIGITS)
    }
}

stored_as_text!(TaskId);

fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Whether it is safe as a file's name and as an argument.
fn is_token(text: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
    (1..=128).contains(&text.len()) && !text.starts_with('-') && text.bytes().all(is_allowed)
}

/// Like `git branch`, this also refuses what would be taken for an option or for `HEAD`.
fn is_branch_name(text: &str) -> bool {
    let full_name = format!("refs/heads/{text}");
    let is_valid_ref = gix::validate::reference::name(full_name.as_str().into()).is_ok();
    is_valid_ref && !text.starts_with('-') && text != "HEAD"
}

fn is_path_below_top(text: &str) -> bool {
    let is_name = |part: &str| !["", ".", "..", ".git"].contains(&part);
    text.split('/').all(is_name) && !text.contains(char::is_control)
}

checked_name!(EventId, "an event id", is_token);
checked_name!(
    /// Tells one copy of a repository from another.
    CloneId, "a clone id", is_token
);
checked_name!(
    /// A harness's own name for a conversation.
    ConversationId, "a conversation id", is_token
);
checked_name!(
    /// A slug of a task's title. No two open tasks made in one clone share it.
    AgentName, "an agent name", is_token
);
checked_name!(
    /// A local branch, without `refs/heads/`.
    Branch, "a branch name", is_branch_name
);

checked_name!(
    /// A folder of the repository, by its path from the top.
    Subfolder, "a folder of the repository", is_path_below_top
);

impl CloneId {
    /// Tells it to a git vx in a sandbox, which cannot read the file that has it.
    pub const VARIABLE: &str = "VEXILLUM_CLONE";

    pub fn nobody() -> Self {
        Self("nobody".into())
    }
}

impl AgentName {
    /// A suffix from `candidates` comes on top of this.
    const LONGEST_SLUG: usize = 32;
    /// Fewer hex digits than this are never read as the start of an id.
    const SHORTEST_ID: usize = 4;

    pub fn from_title(title: &str) -> Self {
        let slug = Self::slug(title);
        if slug.is_empty() {
            return Self("task".into());
        }
        // A name must never be mistaken for the start of an id.
        if slug.len() >= Self::SHORTEST_ID && is_hex(&slug) {
            return Self(format_compact!("task-{slug}"));
        }
        Self(slug.into())
    }

    /// As many whole words as fit, in lower case and joined by dashes. Only the first is ever cut.
    fn slug(title: &str) -> String {
        let mut words = title
            .split(|character: char| !character.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty());
        let mut slug = words.next().unwrap_or_default().to_owned();
        slug.truncate(Self::LONGEST_SLUG);
        for word in words {
            let longer = format!("{slug}-{word}");
            if longer.len() > Self::LONGEST_SLUG {
                break;
            }
            slug = longer;
        }
        slug.to_ascii_lowercase()
    }

    /// This name, then ever longer ones that end in part of `id`, for when it is taken.
    pub fn candidates(&self, id: TaskId) -> impl Iterator<Item = Self> {
        let mut names = vec![self.clone()];
        for digits in [4, 8, TaskId::DIGITS] {
            names.push(Self(format_compact!("{self}-{}", id.first_digits(digits))));
        }
        names.into_iter()
    }
}

impl Branch {
    /// How the name of every mission's branch begins.
    pub const MISSIONS: &str = "vexillum/";

    pub fn of_mission(id: TaskId) -> Self {
        Self(format_compact!("{}{id}", Self::MISSIONS))
    }

    /// None for a ref that is not a local branch.
    pub fn from_ref(name: &str) -> Option<Self> {
        name.strip_prefix("refs/heads/")?.parse().ok()
    }

    /// With `refs/heads/`, so that git cannot take it for a tag or a file.
    pub fn full(&self) -> String {
        format!("refs/heads/{self}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ANCHOR: &str = "00a1b2c3d4e5f60718293a4b5c6d7e8f90a1b2c3";

    fn id() -> TaskId {
        TaskId::of(ANCHOR.parse().unwrap())
    }

    #[test]
    fn a_task_id_is_the_start_of_its_anchor_with_its_zeros() {
        assert_eq!(id().to_string(), "00a1b2c3d4e5");
        assert_eq!(id().short(), "00a1b2c3");
        assert_eq!("00A1b2c3d4e5".parse::<TaskId>().unwrap(), id());
        assert_eq!(Branch::of_mission(id()).as_str(), "vexillum/00a1b2c3d4e5");
    }

    #[test]
    fn only_twelve_hex_digits_are_a_task_id() {
        for bad in [
            "",
            "00a1b2c3",
            "00a1b2c3d4e5f",
            "+0a1b2c3d4e5",
            "00a1b2c3d4eg",
            "éééééé",
        ] {
            let error = bad.parse::<TaskId>().unwrap_err();
            assert_eq!(error.to_string(), format!("`{bad}` is not a task id"));
        }
    }

    #[test]
    fn an_object_id_is_a_whole_hash_of_either_kind() {
        assert_eq!(ANCHOR.parse::<Sha>().unwrap().short(), "00a1b2c3");
        assert!("ab".repeat(32).parse::<Sha>().is_ok());
        for bad in ["", "00a1b2c3", "HEAD", &"g".repeat(40)] {
            assert!(bad.parse::<Sha>().is_err(), "{bad:?}");
        }
    }

    /// Digests are stored in seals and as the names of files, so their form must never change.
    #[test]
    fn a_digest_is_the_sha256_of_each_part_after_its_length() {
        // printf '\0\0\0\0\0\0\0\2ab\0\0\0\0\0\0\0\1c' | sha256sum
        assert_eq!(
            Sha::digest(&["ab", "c"]).to_string(),
            "601d5476e2ccfe2c87a2bba7a322659734a05749d5b5aa781f513e4912db0d5f"
        );
        assert_ne!(Sha::digest(&["ab", "c"]), Sha::digest(&["a", "bc"]));
    }

    #[test]
    fn titles_become_short_slugs_that_are_never_ids() {
        for (title, slug) in [
            ("Fix token refresh!", "fix-token-refresh"),
            ("../../etc/passwd", "etc-passwd"),
            ("--force", "force"),
            ("修复登录", "task"),
            ("Add", "add"),
            ("Face", "task-face"),
            ("Add a face", "add-a-face"),
            (
                "one two three four five six seven a",
                "one-two-three-four-five-six",
            ),
            (
                "one two three four five six nine a",
                "one-two-three-four-five-six-nine",
            ),
            (&"x".repeat(40), &"x".repeat(32)),
        ] {
            assert_eq!(AgentName::from_title(title).as_str(), slug);
        }
    }

    #[test]
    fn a_name_that_is_taken_gets_more_and_more_of_the_id() {
        let name = AgentName::from_title("Fix");
        let candidates: Vec<String> = name.candidates(id()).map(|it| it.to_string()).collect();
        assert_eq!(
            candidates,
            ["fix", "fix-00a1", "fix-00a1b2c3", "fix-00a1b2c3d4e5"]
        );
    }

    #[test]
    fn names_that_could_act_as_options_or_paths_are_refused() {
        for bad in ["", "-f", "a..b", "a b", "HEAD", "a@{1}", "x.lock", "a\nb"] {
            assert!(bad.parse::<Branch>().is_err(), "{bad:?}");
        }
        for bad in ["", "--resume", "../x", "a/b", "é", &"x".repeat(129)] {
            assert!(bad.parse::<AgentName>().is_err(), "{bad:?}");
            assert!(bad.parse::<ConversationId>().is_err(), "{bad:?}");
        }
    }

    #[test]
    fn a_branch_comes_only_from_the_ref_of_a_local_branch() {
        let branch = Branch::from_ref("refs/heads/topic/é").unwrap();
        assert_eq!(branch.as_str(), "topic/é");
        assert_eq!(branch.full(), "refs/heads/topic/é");
        for other in [
            "main",
            "refs/tags/main",
            "refs/remotes/origin/main",
            "refs/heads/-f",
        ] {
            assert_eq!(Branch::from_ref(other), None, "{other}");
        }
    }

    #[test]
    fn a_name_is_checked_when_it_is_read_from_json_too() {
        let read = |json| serde_json::from_str::<Branch>(json);
        assert_eq!(read(r#""a\/b""#).unwrap().as_str(), "a/b");
        assert!(read(r#""--force""#).is_err());
        assert_eq!(serde_json::to_value(id()).unwrap(), "00a1b2c3d4e5");
    }
}
