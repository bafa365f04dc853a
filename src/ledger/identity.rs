//! Which clone this is.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use crate::{
    process::{self, Environment, Lock, family},
    task::{CloneId, Sha, Task},
};

const FILE: &str = "clone";

#[derive(Serialize, Deserialize)]
pub struct Identity {
    pub clone: CloneId,
    /// What seals are made with. It never leaves this folder. The id does, in every event, so
    /// anyone can write events in the clone's name.
    key: String,
    /// The folder in which this was written. Found in another, it has been moved or copied.
    place: PathBuf,
    /// The repository was found at a new path just now.
    #[serde(skip)]
    pub moved: bool,
    /// Why this clone could not be given an id.
    #[serde(skip)]
    failure: Option<String>,
}

impl Identity {
    pub(super) fn of(folder: &Path, environment: &Environment) -> Self {
        if let Some(found) = Self::read(folder)
            && found.place == folder
        {
            return found;
        }
        // A repository that cannot be written has started nothing as this clone.
        Self::establish(folder, environment)
            .unwrap_or_else(|error| Self::without_key(folder, environment, &error))
    }

    /// The file that holds the key.
    pub fn file(&self) -> PathBuf {
        self.place.join(FILE)
    }

    /// A task that is queued on a clone with no id would never start.
    pub fn refuse_if_nameless(&self) -> Result<()> {
        match &self.failure {
            Some(failure) => bail!("this clone cannot be given an id: {failure}"),
            None => Ok(()),
        }
    }

    /// None if the file is missing or damaged.
    fn read(folder: &Path) -> Option<Self> {
        let bytes = std::fs::read(folder.join(FILE)).ok()?;
        serde_json::from_slice(&bytes).ok()
    }

    fn establish(folder: &Path, environment: &Environment) -> Result<Self> {
        let _lock = Lock::acquire(&folder.join("clone.lock"))?;
        let identity = match Self::read(folder) {
            // Another process was quicker.
            Some(found) if found.place == folder => return Ok(found),
            Some(found) if !found.is_still_in_its_place() => Self {
                place: folder.to_owned(),
                moved: true,
                ..found
            },
            // This is a new clone or a copy. A copy must not end the original's processes.
            original => {
                family::forget_marks(folder)?;
                Self::fresh(folder, environment, original.as_ref())?
            }
        };
        process::write_atomically(&folder.join(FILE), serde_json::to_vec(&identity)?, 0o660)?;
        Ok(identity)
    }

    fn is_still_in_its_place(&self) -> bool {
        Self::read(&self.place).is_some_and(|there| there.clone == self.clone)
    }

    fn fresh(folder: &Path, environment: &Environment, original: Option<&Self>) -> Result<Self> {
        // Even with a fixed seed, a copy must differ from its original.
        let copied = original.map_or("", |original| original.clone.as_str());
        Ok(Self {
            clone: environment.random_hex(6, &["clone", copied])?.parse()?,
            key: environment.random_hex(16, &["key", copied])?,
            place: folder.to_owned(),
            moved: false,
            failure: None,
        })
    }

    fn without_key(folder: &Path, environment: &Environment, error: &anyhow::Error) -> Self {
        let told = environment
            .text(CloneId::VARIABLE)
            .and_then(|id| id.parse().ok());
        Self {
            clone: told.unwrap_or_else(CloneId::nobody),
            key: String::new(),
            place: folder.to_owned(),
            moved: false,
            failure: Some(format!("{error:#}")),
        }
    }

    /// What shows this clone, and no other, that its own user asked for the task's commands.
    pub fn seal(&self, task: &Task) -> Sha {
        task.order.sealed_with(&self.key, task.id)
    }

    /// Whether this clone's own user asked for the task's commands, as they now stand.
    pub fn trusts(&self, task: &Task) -> bool {
        // Anyone could make a seal with an empty key.
        !self.key.is_empty() && task.seals.contains(&self.seal(task))
    }

    /// Whether this clone trusted the task until another clone edited its commands.
    pub fn was_changed_elsewhere(&self, task: &Task) -> bool {
        let Some(edits) = &task.edits else {
            return false;
        };
        !self.trusts(task)
            && task
                .seals
                .contains(&edits.original.sealed_with(&self.key, task.id))
    }

    /// A worker trusts a task that it has claimed, but has not created it.
    pub fn has_created(&self, task: &Task) -> bool {
        let seal = task.original_order().sealed_with(&self.key, task.id);
        !self.key.is_empty() && task.seals.first() == Some(&seal)
    }
}
