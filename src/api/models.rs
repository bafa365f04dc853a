//! The soldiers that can be chosen, and how each has fared in this repository.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;

use super::Commander;
use crate::{
    config::{Profile, Profiles},
    task::{Harness, record::Record},
};

#[derive(Serialize)]
pub struct Models {
    pub profiles: BTreeMap<String, ListedProfile>,
    pub default: ListedProfile,
    pub harnesses: Vec<ListedHarness>,
}

#[derive(Serialize)]
pub struct ListedProfile {
    /// Its `harness` and `args` are filled in, even where they are the defaults.
    #[serde(flatten)]
    pub profile: Profile,
    pub record: Record,
}

#[derive(Serialize)]
pub struct ListedHarness {
    pub name: Harness,
    pub installed: bool,
    /// With any profile, or none.
    pub record: Record,
}

impl Commander {
    pub fn models(&self) -> Result<Models> {
        let project = &self.project;
        let branch = project.current_branch()?;
        let Profiles { profiles, default } = project.profiles_on(branch.as_ref())?;

        let mut by_profile: BTreeMap<String, Record> = BTreeMap::new();
        let mut by_harness: BTreeMap<Harness, Record> = BTreeMap::new();
        for stint in project.ledger.read()?.stints()? {
            if let Some(name) = stint.soldier.profile {
                by_profile.entry(name).or_default().add(stint.record);
            }
            by_harness
                .entry(stint.soldier.harness)
                .or_default()
                .add(stint.record);
        }

        let listed = |name: &str, mut profile: Profile| {
            profile.harness = Some(profile.harness());
            profile.args.get_or_insert_default();
            let record = by_profile.get(name).copied().unwrap_or_default();
            ListedProfile { profile, record }
        };
        let harnesses = Harness::agents().map(|name| ListedHarness {
            installed: project.environment().is_installed(name.name()),
            record: by_harness.get(&name).copied().unwrap_or_default(),
            name,
        });
        Ok(Models {
            profiles: profiles
                .into_iter()
                .map(|(name, it)| (name.clone(), listed(&name, it)))
                .collect(),
            default: listed(Profiles::DEFAULT, default),
            harnesses: harnesses.collect(),
        })
    }
}
