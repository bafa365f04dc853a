//! Requests that involve other clones.

use anyhow::Result;
use serde::Serialize;

use super::{Commander, answer::Tasks};
use crate::{
    flow::{
        run::queue,
        share::{
            remote::Remote,
            sync,
            worker::{self, WorkOptions},
        },
    },
    task::TaskId,
};

pub struct SyncOptions {
    /// With none, it is `ship.remote`.
    pub remote: Option<String>,
    pub dry_run: bool,
}

#[derive(Serialize)]
pub struct SyncResult {
    pub remote: String,
    pub received: bool,
    /// In a dry run, this and `branches` say what would have been sent.
    pub sent: bool,
    pub branches: Vec<String>,
    pub dry_run: bool,
    /// The tasks of which news has come in, and gone out.
    pub came: Vec<TaskId>,
    pub went: Vec<TaskId>,
}

impl Commander {
    pub fn sync(&self, options: &SyncOptions) -> Result<SyncResult> {
        let project = &self.project;
        let remote = Remote::open(project, options.remote.as_deref())?;
        let synced = if options.dry_run {
            queue::refuse_in_camp(project)?;
            remote.rehearse()?
        } else {
            queue::changing(project, || sync::sync(&remote))?
        };
        Ok(SyncResult {
            came: Vec::from_iter(remote.came.take()),
            went: Vec::from_iter(synced.went),
            remote: remote.name,
            received: synced.received,
            sent: synced.sent,
            branches: synced.branches,
            dry_run: options.dry_run,
        })
    }

    /// Works for other clones until it is told to end, and answers with the tasks that it took.
    pub fn work(&self, options: &WorkOptions) -> Result<Tasks> {
        queue::refuse_in_camp(&self.project)?;
        self.views(&worker::work(&self.project, options)?)
    }
}
