//! What `edit` is asked to change, and the form in which an editor shows that.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Layer;
use crate::refusal::{Code, Refusal};

const HEADING: &str = "# The settings of the task, in TOML. Its prompt follows below the line of dashes.\n\
                       # Save the file as it is to change nothing.\n";
const DIVIDER: &str = "--- prompt ---";

/// Each field that is given replaces the task's. An empty text or list empties it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Changes {
    pub title: Option<String>,
    pub base: Option<String>,
    pub priority: Option<i32>,
    pub after: Option<Vec<String>>,
    pub scope: Option<Vec<String>>,
    #[serde(rename = "check")]
    pub checks: Option<Vec<String>>,
    pub criteria: Option<String>,
    #[serde(skip)]
    pub prompt: Option<String>,
}

impl Changes {
    pub fn to_form(&self) -> Result<String> {
        let prompt = self.prompt.as_deref().unwrap_or_default();
        Ok(format!(
            "{HEADING}{}{DIVIDER}\n{prompt}\n",
            toml::to_string(self)?
        ))
    }

    /// `name` is that of the file. A key that has been deleted stays as it was.
    pub fn from_form(name: &str, text: &str) -> Result<Self, Refusal> {
        let text = text.replace("\r\n", "\n");
        let lines: Vec<&str> = text.lines().collect();
        let Some(divider) = lines.iter().position(|line| line.trim() == DIVIDER) else {
            return Err(Code::Settings.because(format!("{name} has no line `{DIVIDER}`")));
        };
        let settings = Layer {
            name: name.to_owned(),
            text: lines[..divider].join("\n"),
        };
        Ok(Self {
            prompt: Some(lines[divider + 1..].join("\n").trim().to_owned()),
            ..settings.toml()?
        })
    }

    /// Only the fields that differ from `before`, so that what someone else has changed meanwhile stays.
    pub fn without(self, before: &Self) -> Self {
        fn changed<T: PartialEq>(now: Option<T>, before: &Option<T>) -> Option<T> {
            if now == *before { None } else { now }
        }
        Self {
            title: changed(self.title, &before.title),
            base: changed(self.base, &before.base),
            priority: changed(self.priority, &before.priority),
            after: changed(self.after, &before.after),
            scope: changed(self.scope, &before.scope),
            checks: changed(self.checks, &before.checks),
            criteria: changed(self.criteria, &before.criteria),
            prompt: changed(self.prompt, &before.prompt),
        }
    }
}
