//! `models.json`: named choices of harness, model and effort.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Layer;
use crate::{
    refusal::{Code, Hint, Refusal},
    task::{Harness, Soldier, Step},
};

const BUILT_IN: &str = include_str!("models.json");

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    #[serde(default, deserialize_with = "super::harness::deserialize")]
    pub harness: Option<Harness>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub when: Option<String>,
    pub args: Option<Vec<String>>,
    pub run: Option<String>,
    pub acp: Option<String>,
    pub fallback: Option<String>,
}

/// A soldier as the command line or a plan names it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, clap::Args)]
#[command(next_help_heading = "Soldier")]
pub struct Choice {
    /// A named choice of harness, model and effort (see `git vx models`)
    #[arg(long, value_name = "NAME")]
    pub profile: Option<String>,
    /// The program that does the work [default: claude]
    #[arg(long, value_name = "NAME", value_parser = super::harness::parser())]
    pub harness: Option<Harness>,
    /// The model, as that harness names it
    #[arg(long)]
    pub model: Option<String>,
    /// How hard the model thinks, as that harness names it
    #[arg(long)]
    pub effort: Option<String>,
    /// Make a shell command the soldier. It gets the brief on stdin
    #[arg(long, value_name = "CMD")]
    pub run: Option<String>,
    /// Make the soldier the agent that this command starts, which speaks the Agent Client Protocol
    #[arg(long, value_name = "CMD", conflicts_with = "run")]
    pub acp: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Profiles {
    pub profiles: BTreeMap<String, Profile>,
    pub default: Profile,
}

impl Profile {
    /// A profile with a command and no harness means the harness that takes such a command.
    fn named_harness(&self) -> Option<Harness> {
        match (&self.harness, &self.run, &self.acp) {
            (None, _, Some(_)) => Some(Harness::ACP),
            (None, Some(_), None) => Some(Harness::SHELL),
            (harness, _, _) => harness.clone(),
        }
    }

    pub fn harness(&self) -> Harness {
        self.named_harness().unwrap_or(Harness::CLAUDE)
    }

    /// Fills what this profile leaves open from `below`. What was meant for one harness is not
    /// passed to another.
    fn over(self, mut below: Self) -> Self {
        if let Some(own) = self.named_harness()
            && let Some(other) = below.named_harness()
            && own != other
        {
            below = Self {
                when: below.when,
                ..Self::default()
            };
        }
        Self {
            harness: self.harness.or(below.harness),
            model: self.model.or(below.model),
            effort: self.effort.or(below.effort),
            when: self.when.or(below.when),
            args: self.args.or(below.args),
            run: self.run.or(below.run),
            acp: self.acp.or(below.acp),
            fallback: self.fallback.or(below.fallback),
        }
    }
}

impl Profiles {
    pub const FILE: &str = "models.json";
    /// Stands for the unnamed profile, unless there is one of this name.
    pub const DEFAULT: &str = "default";

    /// Later layers win over earlier ones, and all over the built-in profiles.
    pub fn layered(layers: &[Layer]) -> Result<Self, Refusal> {
        let built_in = Layer {
            name: "the built-in profiles".into(),
            text: BUILT_IN.into(),
        };
        let mut merged: Self = built_in.json()?;
        for layer in layers {
            if !layer.text.trim().is_empty() {
                merged = layer.json::<Self>()?.over(merged);
            }
        }
        Ok(merged)
    }

    fn over(self, below: Self) -> Self {
        let mut profiles = below.profiles;
        for (name, profile) in self.profiles {
            let earlier = profiles.remove(&name).unwrap_or_default();
            profiles.insert(name, profile.over(earlier));
        }
        Self {
            profiles,
            default: self.default.over(below.default),
        }
    }

    /// The named profile, or the default one. A flag beats either.
    pub fn choose(&self, choice: &Choice) -> Result<Soldier, Refusal> {
        let mut profile = match &choice.profile {
            Some(name) => self.find(name)?.clone(),
            None => self.default.clone(),
        };
        // A profile that names no harness was written for the default one, and not for any other.
        profile.harness = Some(profile.harness());
        let chosen = choice.flags().over(profile);
        if let Some(name) = &chosen.fallback {
            self.find(name).map_err(|mut refusal| {
                refusal.message += ", which is given as a fallback";
                refusal
            })?;
        }
        let harness = chosen.harness();
        if chosen.run.is_some() && (chosen.acp.is_some() || harness == Harness::ACP)
            || chosen.acp.is_some() && harness == Harness::SHELL
        {
            return Err(Code::Usage
                .because("`run` is for the shell harness, and `acp` for the acp harness"));
        }
        Ok(Soldier {
            harness,
            model: chosen.model,
            effort: chosen.effort,
            args: chosen.args.unwrap_or_default(),
            run: chosen.run.or(chosen.acp).map(Into::into),
            fallback: chosen.fallback,
            profile: choice.unchanged_profile(),
        })
    }

    /// The profile of that name, or else the harness.
    pub fn choice_named(&self, name: &str) -> Result<Choice, Refusal> {
        match (self.find(name), Harness::known(name)) {
            (Ok(_), _) => Ok(Choice::of_profile(name)),
            (Err(_), Some(harness)) => Ok(Choice {
                harness: Some(harness),
                ..Choice::default()
            }),
            (Err(mut refusal), None) => {
                refusal.message = format!("there is no profile or harness named `{name}`");
                Err(refusal)
            }
        }
    }

    fn find(&self, name: &str) -> Result<&Profile, Refusal> {
        let unnamed = (name == Self::DEFAULT).then_some(&self.default);
        self.profiles.get(name).or(unnamed).ok_or_else(|| {
            Code::NotFound
                .because(format!("there is no profile named `{name}`"))
                .hint(Hint::new("list them", Step::Models))
                .suggest(name, self.profiles.keys().map(String::as_str))
        })
    }
}

impl Choice {
    pub fn of_profile(name: &str) -> Self {
        Self {
            profile: Some(name.to_owned()),
            ..Self::default()
        }
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    fn unchanged_profile(&self) -> Option<String> {
        let only_the_name = Self {
            profile: self.profile.clone(),
            ..Self::default()
        };
        let name = self.profile.as_deref().unwrap_or(Profiles::DEFAULT);
        (*self == only_the_name).then(|| name.to_owned())
    }

    /// What was given beside the profile's name.
    fn flags(&self) -> Profile {
        Profile {
            harness: self.harness.clone(),
            model: self.model.clone(),
            effort: self.effort.clone(),
            run: self.run.clone(),
            acp: self.acp.clone(),
            ..Profile::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn choose(file: &str, choice: &Choice) -> Result<Soldier, Refusal> {
        Profiles::layered(&[Layer::of_text(file)])?.choose(choice)
    }

    fn profile(name: &str) -> Choice {
        Choice {
            profile: Some(name.into()),
            ..Choice::default()
        }
    }

    #[test]
    fn fields_merge_and_a_flag_wins() {
        let file = r#"{"profiles": {"large": {"model": "sonnet"}}}"#;
        let mut choice = profile("large");
        let soldier = choose(file, &choice).unwrap();
        assert_eq!(soldier.harness, Harness::CLAUDE);
        assert_eq!(soldier.model.as_deref(), Some("sonnet"));
        assert_eq!(soldier.effort.as_deref(), Some("high"));

        choice.effort = Some("low".into());
        let soldier = choose(file, &choice).unwrap();
        assert_eq!(soldier.effort.as_deref(), Some("low"));
    }

    #[test]
    fn what_was_meant_for_one_harness_is_not_carried_over_to_another() {
        let file = r#"{"default": {"model": "opus", "args": ["--x"]}}"#;
        let mut choice = Choice::default();
        assert_eq!(choose(file, &choice).unwrap().args, ["--x"]);

        choice.harness = Harness::known("pi");
        let soldier = choose(file, &choice).unwrap();
        assert_eq!(Some(soldier.harness), choice.harness);
        assert_eq!(soldier.model, None);
        assert!(soldier.args.is_empty());
    }

    #[test]
    fn a_command_makes_a_profile_the_shells() {
        let file = r#"{"profiles": {"large": {"run": "x"}}}"#;
        let soldier = choose(file, &profile("large")).unwrap();
        assert_eq!(soldier.harness, Harness::SHELL);
        assert_eq!(soldier.model, None);
    }

    #[test]
    fn a_mistyped_profile_gets_a_suggestion() {
        let refusal = choose("", &profile("larg")).unwrap_err();
        let hint = refusal.hint.unwrap().words.unwrap();
        assert_eq!(hint, "did you mean `large`?");
    }
}
