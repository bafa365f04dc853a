//! What a recovery did and what it lost. Both are kept in files, since a runner in the background
//! may be the one that meets the damage.

use std::path::PathBuf;

use anyhow::Result;

use crate::{
    ledger::{Ledger, NotesRef},
    process,
    task::Sha,
};

pub struct Loss {
    /// A commit that held it. If that comes back from a remote, so has what was lost.
    pub commit: Sha,
    pub what: String,
}

impl Ledger {
    /// The lines that recoveries have left for the user. Each is given only once.
    pub fn take_recovery_report(&self) -> Result<Vec<String>> {
        if !self.untold_file().exists() {
            return Ok(Vec::new());
        }
        let _lock = self.lock()?;
        let text = process::text_if_present(&self.untold_file())?;
        process::remove(&self.untold_file())?;
        Ok(text.lines().map(str::to_owned).collect())
    }

    /// What recoveries have lost, and no remote has brought back since.
    pub fn losses(&self) -> Result<Vec<String>> {
        let text = process::text_if_present(&self.losses_file())?;
        let mut losses = Vec::new();
        for (commit, what) in text.lines().filter_map(|line| line.split_once(' ')) {
            if let Ok(commit) = commit.parse()
                && !self.is_in_history(commit)?
            {
                losses.push(what.to_owned());
            }
        }
        Ok(losses)
    }

    /// Removing it makes git vx forget the losses.
    pub fn losses_file(&self) -> PathBuf {
        self.recovery_folder().join("losses")
    }

    fn untold_file(&self) -> PathBuf {
        self.recovery_folder().join("untold")
    }

    fn is_in_history(&self, commit: Sha) -> Result<bool> {
        for notes_ref in NotesRef::BOTH {
            // A commit whose own history is broken can fail the walk, and is then in no tip's.
            if let Some(tip) = self.repo.find_ref(notes_ref.public())?
                && self.repo.contains(tip, commit).unwrap_or(false)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(super) fn report(&self, lines: &str) -> Result<()> {
        process::append(&self.untold_file(), &format!("{lines}\n"))
    }

    pub(super) fn report_restored(&self, notes_ref: NotesRef, losses: &[Loss]) -> Result<()> {
        let name = notes_ref.public();
        if losses.is_empty() {
            return self.report(&format!("restored {name}, and nothing of it was lost"));
        }
        let known = process::text_if_present(&self.losses_file())?;
        let mut report = format!("restored {name} to all that could be read");
        let mut added = String::new();
        for Loss { commit, what } in losses {
            report += &format!("\nlost: {what}");
            let line = format!("{commit} {what}\n");
            if !known.contains(&line) {
                added += &line;
            }
        }
        process::append(&self.losses_file(), &added)?;
        self.report(&report)
    }
}
