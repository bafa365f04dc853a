//! What `init` and `doctor` print.

use std::path::Path;

use super::{
    Page, Tone,
    diff::{self, Marks},
};
use crate::api::{Diagnoses, Initialised, Level};

pub fn initialised(initialised: &Initialised) -> Page {
    let plan = &initialised.plan;
    let top = initialised.top.as_deref().unwrap_or(Path::new(""));
    let mut page = Page::default();
    for edit in &plan.edits {
        let path = edit.path.strip_prefix(top).unwrap_or(&edit.path).display();
        if initialised.dry_run {
            page.line(Tone::Strong, format!("--- {path}\n+++ {path}"));
            let before = edit.before.as_deref().unwrap_or_default();
            let after = edit.after.as_deref().unwrap_or_default();
            diff::add_hunks(&mut page, before.as_bytes(), after.as_bytes(), Marks::Color);
        } else {
            page.put(Tone::Good, format!("{:<8}", edit.action()));
            page.put(Tone::Plain, path.to_string());
            page.line(Tone::Faint, format!(": {}", edit.what));
        }
    }
    if plan.edits.is_empty() {
        page.line(Tone::Plain, "Nothing to change.");
    }
    for advice in &plan.advice {
        page.labelled(Tone::Warn, "note: ", advice);
    }
    page
}

pub fn diagnoses(diagnoses: &Diagnoses) -> Page {
    let mut page = Page::default();
    for repair in diagnoses.repairs.iter() {
        page.put(Tone::Good, "repaired ");
        page.labelled(Tone::Strong, format!("{:<13}", repair.topic), &repair.text);
    }
    for finding in &diagnoses.findings {
        let tone = match finding.level {
            Level::Ok => Tone::Good,
            Level::Note => Tone::Warn,
            Level::Problem => Tone::Bad,
        };
        page.put(tone, format!("{:<9}", finding.level));
        page.labelled(
            Tone::Strong,
            format!("{:<13}", finding.topic),
            &finding.text,
        );
        if let Some(fix) = &finding.fix {
            page.labelled(Tone::Hint, format!("{:>22}", "fix: "), fix.to_string());
        }
    }
    page
}
