//! Looks over everything that git vx depends on. Each finding names its fix.

mod camps;
mod damage;
mod hooks;
mod programs;
mod settings;

use anyhow::Result;
use serde::Serialize;

use super::space;
use crate::{
    camp,
    flow::{camps::causes, project::Project},
    process,
    refusal::{Hint, Refusal},
    text::words,
};

words!(Level { Ok = "ok", Note = "note", Problem = "problem" });

#[derive(Serialize)]
pub struct Diagnosis {
    pub topic: &'static str,
    pub level: Level,
    pub text: String,
    pub fix: Option<Hint>,
}

pub fn examine(project: &Project) -> Result<Vec<Diagnosis>> {
    let mut doctor = Doctor {
        project,
        topic: "",
        findings: Vec::new(),
    };
    doctor.git_version()?;
    doctor.harnesses();
    doctor.forges();
    doctor.environment();
    doctor.checkout()?;
    doctor.settings()?;
    doctor.locks()?;
    let open = doctor.ledger();
    doctor.losses();
    doctor.branches();
    doctor.hooks()?;
    doctor.camps(open.as_deref());
    doctor.findings.extend(space::bad_camps(project));
    // Measuring reads the ledger, and would mend what has just been called damaged.
    if open.is_some() {
        doctor.findings.extend(space::findings(project));
    }
    Ok(doctor.findings)
}

struct Doctor<'a> {
    project: &'a Project,
    /// What is being looked at now.
    topic: &'static str,
    findings: Vec<Diagnosis>,
}

impl Doctor<'_> {
    fn add(&mut self, level: Level, text: String, fix: Option<Hint>) {
        self.findings.push(Diagnosis {
            topic: self.topic,
            level,
            text,
            fix,
        });
    }

    fn ok(&mut self, text: impl Into<String>) {
        self.add(Level::Ok, text.into(), None);
    }

    fn note(&mut self, text: impl Into<String>, fix: impl Into<Hint>) {
        self.add(Level::Note, text.into(), Some(fix.into()));
    }

    fn problem(&mut self, text: impl Into<String>, fix: impl Into<Hint>) {
        self.add(Level::Problem, text.into(), Some(fix.into()));
    }

    /// An error as a problem, with its own hint if it has one.
    fn fault(&mut self, error: &anyhow::Error, otherwise: impl Into<Hint>) {
        let refusal = Refusal::of(error);
        let text = refusal.in_full();
        self.problem(
            text,
            refusal.hint.map_or_else(|| otherwise.into(), |hint| *hint),
        );
    }

    fn environment(&mut self) {
        self.topic = "environment";
        if let Err(error) = process::control::require_pipes(&self.project.repo.common) {
            self.fault(&error, "remove that cause, and look again");
        }
        let mut leads = camp::variable_leads(&self.project.repo);
        leads.extend(camp::python_leads(&self.project.repo));
        for lead in leads {
            self.ok(causes::describe_lead(&lead));
        }
    }
}
