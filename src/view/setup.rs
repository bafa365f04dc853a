//! What `init`, `doctor` and `models` print.

use std::path::Path;

use super::{
    Page, Tone,
    diff::{self, Marks},
};
use crate::{
    api::{Diagnoses, Initialised, Level, Models},
    config::Profile,
};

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

pub fn models(models: &Models) -> Page {
    let mut page = Page::default();
    add_profile(&mut page, "(default)", &models.default);
    for (name, profile) in &models.profiles {
        add_profile(&mut page, name, profile);
    }
    page
}

fn add_profile(page: &mut Page, name: &str, profile: &Profile) {
    let mut parts = vec![profile.harness().to_string()];
    parts.extend(profile.model.clone());
    parts.extend(profile.effort.clone());
    parts.extend(profile.run.clone());
    parts.extend(profile.acp.clone());
    if let Some(args) = &profile.args
        && !args.is_empty()
    {
        parts.push(args.join(" "));
    }
    if let Some(fallback) = &profile.fallback {
        parts.push(format!("falls back to {fallback}"));
    }
    page.labelled(Tone::Strong, format!("{name:<13} "), parts.join(", "));
    if let Some(when) = &profile.when {
        page.indented(Tone::Faint, when);
    }
}
