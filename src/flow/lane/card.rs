//! The card on the outside board that a lane is for.

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::{
    flow::{facts::reconcile, project::Project},
    process::Environment,
    task::Task,
};

const LONGEST_ID: usize = 100;
/// Stands for the card of a lane that was started by hand.
pub(super) const NO_CARD: &str = "t_manual";

/// The output of `hermes kanban show --json`.
#[derive(Deserialize)]
struct Shown {
    task: BoardCard,
}

#[derive(Deserialize)]
pub struct BoardCard {
    pub id: String,
    pub title: String,
    body: Option<String>,
}

impl BoardCard {
    pub fn parse(json: &str) -> Result<Self> {
        let shown: Shown = serde_json::from_str(json)
            .context("the card is not the output of `hermes kanban show --json`")?;
        Ok(shown.task)
    }

    pub(super) fn prompt(&self) -> String {
        format!(
            "{}\n\n{}",
            self.title,
            self.body.as_deref().unwrap_or_default()
        )
    }
}

/// The board's id for a card, made fit for a branch's name. With none given, it is that of the Hermes
/// worker that is calling.
pub(super) fn id(environment: &Environment, given: Option<&str>) -> String {
    let named = given
        .or(environment.text("HERMES_KANBAN_TASK"))
        .unwrap_or_default();
    let is_fit = |c: &char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    let id: String = named.chars().filter(is_fit).take(LONGEST_ID).collect();
    if id.is_empty() {
        NO_CARD.to_owned()
    } else {
        id
    }
}

pub(super) fn is_for(task: &Task, card: &str) -> bool {
    task.order
        .lane
        .as_ref()
        .is_some_and(|lane| lane.card == card)
}

/// The latest lane of the card `name`, or else the task of that name.
pub fn find(project: &Project, name: &str) -> Result<Task> {
    let all = project.ledger.read()?.all_tasks()?;
    match all.iter().rfind(|task| is_for(task, name)) {
        Some(latest) => reconcile::get(project, latest.id),
        None => reconcile::find(project, name),
    }
}
