//! `config.toml`, with a struct for each of its tables. `docs/settings.md` explains the keys.

use serde::Deserialize;

use super::{Keep, Layer, keep};
use crate::{
    refusal::{Code, Refusal},
    task::{Age, Limit, SandboxLevel},
    text::{Globs, Size, words},
};

/// Given enough tries, a check that nearly always fails would pass.
const MOST_RETRIES: usize = 10;

/// Less would not hold a line of the start and a line of the end.
const LEAST_TRANSCRIPT: Size = Size(1000);

words!(Strategy {
    /// Fast-forward if the base has not moved, else make a merge commit
    Merge = "merge",
    /// One new commit with the whole change
    Squash = "squash",
    /// Copies of the task's commits on top of the base
    Rebase = "rebase",
});
words!(Via { Local = "local", Pr = "pr" });
words!(OnLimit { Fail = "fail", Wait = "wait" });
words!(ForgeKind { Github = "github", Gitlab = "gitlab", Gitea = "gitea" });

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub soldiers: Soldiers,
    pub budget: Budget,
    pub camp: Camp,
    pub sandbox: Sandbox,
    pub policy: Policy,
    #[serde(rename = "check")]
    pub checks: Vec<Check>,
    pub land: Land,
    pub ship: Ship,
    pub notify: Notify,
    pub transcripts: Transcripts,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Soldiers {
    pub max_parallel: usize,
    pub turn_timeout: Limit,
    pub silence: Limit,
    pub verify_rounds: usize,
    /// None where it depends on the task.
    pub on_limit: Option<OnLimit>,
}

impl Default for Soldiers {
    fn default() -> Self {
        Self {
            max_parallel: 4,
            turn_timeout: Limit::minutes(120),
            silence: Limit::minutes(20),
            verify_rounds: 2,
            on_limit: None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Budget {
    pub usd_per_day: Option<f64>,
    pub tokens_per_day: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Camp {
    pub setup: Option<String>,
    pub teardown: Option<String>,
    /// None for the default.
    pub keep: Option<Vec<String>>,
    pub sparse: bool,
}

impl Camp {
    /// The patterns are compiled only here, since most commands have no use for them.
    pub fn keep(&self) -> anyhow::Result<Keep> {
        match &self.keep {
            Some(patterns) => Keep::new(patterns),
            None => Keep::new(&keep::DEFAULT),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sandbox {
    /// With none, agents are confined at `repo`, and the user's own commands are not confined.
    pub level: Option<SandboxLevel>,
    pub required: bool,
    pub write: Vec<String>,
    pub hide: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    pub protected: Vec<String>,
    pub invariants: Vec<String>,
    pub require_invariants: bool,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Land {
    pub strategy: Strategy,
    pub via: Via,
}

impl Default for Land {
    fn default() -> Self {
        Self {
            strategy: Strategy::Merge,
            via: Via::Local,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Ship {
    /// `Project::remote` chooses one where this is not set.
    pub remote: Option<String>,
    pub push_remote: Option<String>,
    pub forge: Option<ForgeKind>,
    pub reviewer: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Notify {
    pub run: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Transcripts {
    pub keep: Age,
    pub max_size: Size,
}

impl Default for Transcripts {
    fn default() -> Self {
        Self {
            keep: Age::days(30),
            max_size: Size::mebibytes(256),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Check {
    pub name: Option<String>,
    pub run: String,
    pub timeout: Option<Limit>,
    /// How often it is tried again after a failure.
    #[serde(default)]
    pub retries: usize,
}

impl Check {
    pub fn unnamed(run: &str) -> Self {
        Self {
            name: None,
            run: run.to_owned(),
            timeout: None,
            retries: 0,
        }
    }

    /// The checks without any that repeats an earlier one's command.
    pub fn each_once(mut checks: Vec<Self>) -> Vec<Self> {
        let mut commands = std::collections::HashSet::new();
        checks.retain(|check| commands.insert(check.run.clone()));
        checks
    }

    pub fn name(&self) -> String {
        self.name
            .clone()
            .unwrap_or_else(|| crate::text::headline(&self.run, 40))
    }
}

impl Settings {
    pub const FILE: &str = "config.toml";

    /// Later layers win, key by key. A list replaces the one below it.
    pub fn layered(layers: &[Layer]) -> Result<Self, Refusal> {
        let mut merged = toml::Table::new();
        for layer in layers {
            // Each file is checked alone, while an error can still name its file and line.
            let alone: Self = layer.toml()?;
            if let Err(why) = alone.validate() {
                return Err(Code::Settings.because(format!("{}: {why}", layer.name)));
            }
            overlay(&mut merged, layer.toml()?);
        }
        merged
            .try_into()
            .map_err(|error| Code::Settings.because(error.to_string()))
    }

    fn validate(&self) -> Result<(), String> {
        if self.soldiers.max_parallel == 0 {
            return Err("soldiers.max_parallel must be at least 1".into());
        }
        if self
            .budget
            .usd_per_day
            .is_some_and(|usd| !usd.is_finite() || usd < 0.0)
        {
            return Err("budget.usd_per_day must be a number, and not below 0".into());
        }
        if self.checks.iter().any(|check| check.run.trim().is_empty()) {
            return Err("a [[check]] has an empty `run`, which would always pass".into());
        }
        if let Some(patterns) = &self.camp.keep
            && let Err(error) = Keep::new(patterns)
        {
            return Err(format!("camp.keep: {error}"));
        }
        if self.checks.iter().any(|check| check.retries > MOST_RETRIES) {
            return Err(format!("check.retries is over the limit of {MOST_RETRIES}"));
        }
        for (key, paths) in [("write", &self.sandbox.write), ("hide", &self.sandbox.hide)] {
            if paths
                .iter()
                .any(|path| path.trim().is_empty() || path.contains('\0'))
            {
                return Err(format!("sandbox.{key} has an entry that is no path"));
            }
        }
        if self.transcripts.max_size < LEAST_TRANSCRIPT {
            return Err("transcripts.max_size must be at least 1kB".into());
        }
        if let Err(error) = Globs::new(&self.policy.protected) {
            return Err(format!("policy.protected: {error}"));
        }
        Ok(())
    }
}

fn overlay(merged: &mut toml::Table, layer: toml::Table) {
    for (name, value) in layer {
        match (merged.get_mut(&name), value) {
            (Some(toml::Value::Table(below)), toml::Value::Table(above)) => below.extend(above),
            (_, value) => {
                merged.insert(name, value);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn layered(texts: &[&str]) -> Result<Settings, Refusal> {
        let layers: Vec<_> = texts.iter().map(|text| Layer::of_text(text)).collect();
        Settings::layered(&layers)
    }

    #[test]
    fn the_later_file_wins_key_by_key() {
        let user = "[soldiers]\nmax_parallel = 9\nsilence = '1m'";
        let soldiers = layered(&[user, "soldiers.silence = '2H'"])
            .unwrap()
            .soldiers;
        assert_eq!(soldiers.max_parallel, 9);
        assert_eq!(soldiers.silence, Limit::minutes(120));
        assert_eq!(soldiers.verify_rounds, 2);
    }

    #[test]
    fn a_list_replaces_the_one_below_it() {
        let settings = layered(&[
            "policy.protected = ['a']\n[[check]]\nrun = 'first'",
            "policy.protected = ['b']\n[[check]]\nrun = 'second'",
        ])
        .unwrap();
        assert_eq!(settings.policy.protected, ["b"]);
        let checks: Vec<_> = settings.checks.iter().map(Check::name).collect();
        assert_eq!(checks, ["second"]);
    }

    #[test]
    fn a_value_that_could_not_work_is_refused_even_if_a_later_file_replaces_it() {
        let sound = "soldiers.max_parallel = 1\npolicy.protected = []\ncheck = []";
        for (text, expected) in [
            ("soldiers.max_parallel = 0", "f: soldiers.max_parallel must"),
            ("[[check]]\nrun = ' '", "f: a [[check]] has an empty `run`"),
            ("camp.keep = ['../a']", "f: camp.keep: `../a`"),
            (
                "[[check]]\nrun = 'a'\nretries = 11",
                "f: check.retries is over",
            ),
            ("transcripts.max_size = 256", "f: transcripts.max_size must"),
            ("policy.protected = ['!a']", "f: policy.protected: `!a`"),
        ] {
            let refusal = layered(&[text, sound]).unwrap_err();
            assert!(refusal.message.starts_with(expected), "{refusal}");
        }
    }

    #[test]
    fn a_mistyped_key_is_named_with_its_line_and_a_suggestion() {
        for (text, meant) in [
            ("\n[soldiers]\nmax_paralel = 1", "max_parallel"),
            ("\n\n[Camp]", "camp"),
        ] {
            let refusal = layered(&[text]).unwrap_err();
            assert!(
                refusal.message.starts_with("f, line 3: unknown field"),
                "{refusal}"
            );
            assert_eq!(
                refusal.hint.unwrap().words.unwrap(),
                format!("did you mean `{meant}`?")
            );
        }
    }
}
