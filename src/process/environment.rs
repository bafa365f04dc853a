//! What a front end was started with: its variables, and through them the clock and the random
//! source.
//!
//! `main` captures it once and hands it down. Nothing below the front ends reads the process's own
//! variables.

use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    path::PathBuf,
    sync::{Arc, OnceLock},
    time::Duration,
};

use anyhow::{Result, anyhow};
use jiff::Timestamp;

use crate::task::{Limit, Sha};

pub(super) const PROGRAM: &str = "git-vx";

/// These two make every id and time repeatable, so that tests can compare whole outputs.
const FIXED_TIME: &str = "VEXILLUM_TEST_TIME";
const FIXED_SEED: &str = "VEXILLUM_TEST_SEED";
/// Stands for the fixed limits on waiting, which are too long for a test to reach.
const SHORT_LIMIT: &str = "VEXILLUM_TEST_LIMIT";
/// Stands for the time that is let pass before something is tried again.
const SHORT_DELAY: &str = "VEXILLUM_TEST_DELAY";

#[derive(Clone, Default)]
pub struct Environment {
    variables: Arc<BTreeMap<OsString, OsString>>,
}

impl<N: Into<OsString>, V: Into<OsString>> FromIterator<(N, V)> for Environment {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(variables: I) -> Self {
        let variables = variables
            .into_iter()
            .map(|(name, value)| (name.into(), value.into()));
        Self {
            variables: Arc::new(variables.collect()),
        }
    }
}

impl Environment {
    pub fn of_this_process() -> Self {
        std::env::vars_os().collect()
    }

    /// The same, with one more variable.
    pub fn with(&self, name: &str, value: impl Into<OsString>) -> Self {
        let mut changed = self.clone();
        Arc::make_mut(&mut changed.variables).insert(name.into(), value.into());
        changed
    }

    pub fn variables(&self) -> impl Iterator<Item = (&OsString, &OsString)> {
        self.variables.iter()
    }

    pub fn get(&self, name: &str) -> Option<&OsStr> {
        self.variables
            .get(OsStr::new(name))
            .map(OsString::as_os_str)
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    /// The variable that gives git the setting `key`, among those that `GIT_CONFIG_COUNT` numbers.
    pub fn variable_of_git_setting(&self, key: &str) -> Option<String> {
        let count: usize = self.text("GIT_CONFIG_COUNT")?.parse().ok()?;
        for number in 0..count {
            let variable = format!("GIT_CONFIG_KEY_{number}");
            if self.text(&variable)?.eq_ignore_ascii_case(key) {
                return Some(variable);
            }
        }
        None
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.get(name)?.to_str()
    }

    /// None where the variable is unset or empty.
    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.get(name)
            .filter(|path| !path.is_empty())
            .map(PathBuf::from)
    }

    pub fn home_folder(&self) -> Option<PathBuf> {
        self.path("HOME").or_else(std::env::home_dir)
    }

    pub fn temp_folder(&self) -> PathBuf {
        self.path("TMPDIR").unwrap_or_else(|| "/tmp".into())
    }

    pub fn is_installed(&self, program: &str) -> bool {
        self.find_program(program).is_some()
    }

    pub fn find_program(&self, program: impl AsRef<OsStr>) -> Option<PathBuf> {
        which::which_in(program, self.get("PATH"), ".").ok()
    }

    pub fn now(&self) -> Timestamp {
        let fixed = self.text(FIXED_TIME).and_then(|time| time.parse().ok());
        fixed.unwrap_or_else(Timestamp::now)
    }

    /// `usual`, except in a test.
    pub fn time_limit(&self, usual: Limit) -> Duration {
        let short = self.text(SHORT_LIMIT).and_then(|time| time.parse().ok());
        short.unwrap_or(usual).0
    }

    /// `usual`, except in a test.
    pub fn delay(&self, usual: Duration) -> Duration {
        let short = self.text(SHORT_DELAY).and_then(|time| time.parse().ok());
        short.unwrap_or(Limit(usual)).0
    }

    /// `bytes` random bytes, at most 32, in hex.
    ///
    /// With a fixed seed they follow from `purpose` alone, so that they do not depend on which
    /// process asks first. It must therefore differ between any two values that have to differ.
    pub fn random_hex(&self, bytes: usize, purpose: &[&str]) -> Result<String> {
        let Some(seed) = self.text(FIXED_SEED) else {
            return unrepeatable_hex(bytes);
        };
        let mut hex = Sha::digest(&[&[seed], purpose].concat()).to_string();
        hex.truncate(bytes * 2);
        Ok(hex)
    }
}

/// `bytes` random bytes in hex, even where a seed is fixed.
pub(super) fn unrepeatable_hex(bytes: usize) -> Result<String> {
    let mut random = vec![0; bytes];
    getrandom::fill(&mut random).map_err(|error| anyhow!("no source of randomness: {error}"))?;
    Ok(random.iter().map(|byte| format!("{byte:02x}")).collect())
}

/// The path of this program, or after an upgrade that of the new release.
pub fn own_binary() -> PathBuf {
    static STARTED_FROM: OnceLock<PathBuf> = OnceLock::new();
    let path = STARTED_FROM.get_or_init(|| {
        let path = std::env::current_exe().unwrap_or_else(|_| PROGRAM.into());
        // Once an upgrade has replaced the file, Linux reports a name that no longer exists.
        let replaced = path
            .to_str()
            .and_then(|path| path.strip_suffix(" (deleted)"));
        match replaced {
            Some(replaced) => replaced.into(),
            None => path,
        }
    });
    if path.exists() {
        return path.clone();
    }
    // Homebrew and Nix point a link on PATH at a new folder, and remove the old one.
    which::which(PROGRAM).unwrap_or_else(|_| path.clone())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seed_makes_random_values_follow_from_their_purpose() {
        let seeded = Environment::from_iter([(FIXED_SEED, "1")]);
        let value =
            |environment: &Environment, purpose| environment.random_hex(8, &[purpose]).unwrap();
        assert_eq!(value(&seeded, "a"), value(&seeded, "a"));
        assert_ne!(value(&seeded, "a"), value(&seeded, "b"));
        assert_eq!(value(&seeded, "a").len(), 16);

        let plain = Environment::default();
        assert_ne!(value(&plain, "a"), value(&plain, "a"));
    }
}
