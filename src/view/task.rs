//! `git vx show`: one task in full.

use std::{collections::BTreeSet, path::PathBuf};

use super::{Page, Tone, gist, race};
use crate::{
    api::TaskView,
    task::{
        Action, Notice, SandboxLevel, Status, Step, Task, Text,
        edit::Field,
        event::{CheckRun, Checked, Review, TestProof},
    },
    text::count,
};

const NAME_WIDTH: usize = 9;

pub fn show(view: &TaskView) -> Page {
    let task = &view.task;
    let mut page = Page::default();
    page.put(Tone::Strong, format!("{}  ", task.id));
    let (tone, phase) = gist::phase(task);
    page.put(tone, phase);
    page.line(Tone::Plain, format!("  {}", task.order.title));
    for (name, value) in facts(view) {
        if let Some(value) = value.filter(|value| !value.is_empty()) {
            let aligned = value.replace('\n', &format!("\n  {:NAME_WIDTH$}", ""));
            page.labelled(Tone::Faint, format!("  {name:<NAME_WIDTH$}"), aligned);
        }
    }
    add_notices(&mut page, task);
    add_question(&mut page, view);
    race::add(&mut page, &view.race);
    add_examinations(&mut page, view);
    let transcript_end = task.transcript_end.as_deref().unwrap_or_default();
    add_text(&mut page, "The end of its transcript", transcript_end);
    add_text(
        &mut page,
        "Prompt",
        view.prompt.as_deref().unwrap_or_default(),
    );
    add_text(
        &mut page,
        "Criteria",
        view.criteria.as_deref().unwrap_or_default(),
    );
    add_text(&mut page, "Said since", &view.said.join("\n\n"));
    let mut label = "\nnext: ";
    for step in view
        .next
        .iter()
        .filter(|step| **step != Step::On(task.id, Action::Show))
    {
        page.labelled(Tone::Hint, label, step.to_string());
        label = "  or: ";
    }
    page
}

/// Each fact with its name. One that is None or empty is not shown.
fn facts(view: &TaskView) -> Vec<(&'static str, Option<String>)> {
    let task = &view.task;
    let order = &task.order;
    let has_news = task.is_active() || task.landed.is_some();
    let parents: Vec<String> = order.after.iter().map(|id| id.short()).collect();
    let as_text = |path: &PathBuf| path.display().to_string();
    let mut branch = None;
    if task.is_open() {
        branch = task.branch().map(|branch| branch.to_string());
    }
    let pull_request = gist::pull_request(task).zip(task.pr.as_ref());
    vec![
        ("state", Some(task.status.to_string())),
        ("owner", (!view.is_mine).then(|| task.owner.clone())),
        ("now", has_news.then(|| gist::gist(view))),
        ("held", gist::hold(view)),
        ("reason", task.reason.as_ref().map(ToString::to_string)),
        ("detail", detail(view)),
        ("summary", task.summary.clone()),
        ("kind", Some(kind(task))),
        ("soldier", Some(soldier(task))),
        ("name", Some(order.agent.to_string())),
        ("base", Some(base(view))),
        ("branch", branch),
        ("ships as", other_name(task)),
        ("folder", order.folder.as_ref().map(ToString::to_string)),
        ("work", gist::work(task)),
        ("more", uncommitted(view)),
        ("scope", Some(order.scope.join(", "))),
        ("checks", Some(order.checks.join("\n"))),
        ("runs", own_command(view)),
        ("allow", advance_waivers(task)),
        ("after", Some(parents.join(", "))),
        ("on", order.parent().map(|id| id.short())),
        ("reverts", order.reverts.map(|id| id.short())),
        (
            "issue",
            order.source.as_ref().map(|source| source.url.clone()),
        ),
        ("brought", brought(task)),
        (
            "priority",
            (order.priority != 0).then(|| order.priority.to_string()),
        ),
        ("edited", edited(task)),
        ("camp", view.camp.as_ref().map(as_text)),
        (
            "port",
            view.port.map(|port| format!("{port} to {}", port + 9)),
        ),
        ("report", view.report_path.as_ref().map(as_text)),
        (
            "pull",
            pull_request.map(|(state, pr)| format!("{state}: {}", pr.url)),
        ),
        (
            "salvage",
            task.struck
                .as_ref()
                .and_then(|struck| struck.salvage.clone()),
        ),
        ("sandbox", sandbox(task)),
        (
            "spent",
            gist::spending_with_gaps(task.usage, &task.unpriced),
        ),
    ]
}

fn brought(task: &Task) -> Option<String> {
    Some(format!("your work up to {}", task.order.brought?.short()))
}

fn uncommitted(view: &TaskView) -> Option<String> {
    let how_many = count(view.uncommitted.len(), "uncommitted file");
    (!view.uncommitted.is_empty())
        .then(|| format!("{how_many}: {}", Notice::list(&view.uncommitted)))
}

/// Shown where `start` would agree to it.
fn own_command(view: &TaskView) -> Option<String> {
    match &view.task.order.soldier.run {
        Some(Text::Inline(command)) if view.was_changed_elsewhere() => Some(command.clone()),
        _ => None,
    }
}

fn edited(task: &Task) -> Option<String> {
    let fields: BTreeSet<&Field> = task.edits.as_ref()?.fields.iter().collect();
    Some(
        fields
            .iter()
            .map(|field| field.word())
            .collect::<Vec<_>>()
            .join(", "),
    )
}

/// The detail, unless the page says the same under "now" or "Checks".
fn detail(view: &TaskView) -> Option<String> {
    let detail = view.detail();
    let problem = view
        .task
        .current_check()
        .and_then(|checked| checked.problem.clone());
    if view.task.queued.is_some() || detail == problem {
        return None;
    }
    detail
}

/// Nothing for a command that nobody has asked to confine.
fn sandbox(task: &Task) -> Option<String> {
    match (task.sandbox?, &task.why_unconfined) {
        (level, Some(why)) => Some(format!("{level}: {why}")),
        (SandboxLevel::Off, None) if !task.order.soldier.harness.is_agent() => None,
        (level, None) => Some(level.to_string()),
    }
}

fn advance_waivers(task: &Task) -> Option<String> {
    let gates: Vec<&str> = task.order.allow.iter().map(|gate| gate.word()).collect();
    Some(format!(
        "{}: {}",
        gates.join(", "),
        task.order.reason.as_ref()?
    ))
}

fn kind(task: &Task) -> String {
    let ending = match &task.struck {
        None => "",
        Some(struck) if struck.discarded => ", struck and discarded",
        Some(_) => ", struck",
    };
    format!("{}{ending}", task.order.kind_word())
}

fn soldier(task: &Task) -> String {
    let soldier = &task.order.soldier;
    let mut parts = vec![soldier.harness.to_string()];
    parts.extend(soldier.model.clone());
    parts.extend(soldier.effort.clone());
    if task.turn > 0 {
        parts.push(format!("turn {}", task.turn));
    }
    parts.join(", ")
}

/// The name that it is pushed under, if that is not its branch's.
fn other_name(task: &Task) -> Option<String> {
    let name = task.pushed_as()?;
    (task.branch()? != name).then(|| name.to_string())
}

fn base(view: &TaskView) -> String {
    let mut text = view.task.order.base.to_string();
    if let Some(commit) = view.task.base_commit {
        text += &format!(" at {}", commit.short());
    }
    if let Some(new_base) = &view.new_base {
        text += &format!(", now {new_base}");
    }
    text
}

fn add_text(page: &mut Page, heading: &str, text: &str) {
    if !text.is_empty() {
        page.heading(heading);
        page.indented(Tone::Plain, text);
    }
}

fn add_notices(page: &mut Page, task: &Task) {
    let notices = task.all_notices();
    if notices.is_empty() {
        return;
    }
    page.heading("Notices");
    for notice in notices {
        page.indented(Tone::Warn, notice.to_string());
    }
}

pub fn add_question(page: &mut Page, view: &TaskView) {
    let Some(asked) = &view.task.question else {
        return;
    };
    let tone = match view.task.status {
        Status::Blocked => Tone::Warn,
        _ => Tone::Plain,
    };
    page.heading("Question");
    page.indented(tone, &asked.question);
    for (option, number) in asked.options.iter().zip(1..) {
        page.indented(Tone::Plain, format!("{number}. {option}"));
    }
    if let Some(answer) = &view.answer {
        page.indented(Tone::Good, format!("answer: {answer}"));
    }
}

/// Our checks, the soldier's own runs, and the review, each under its own heading.
pub fn add_examinations(page: &mut Page, view: &TaskView) {
    let task = &view.task;
    if let Some(checked) = task.current_check() {
        add_checked(page, view, checked);
    }
    if !task.soldier_checks.is_empty() {
        page.heading("The soldier's own runs, which count for nothing");
        add_runs(page, &task.soldier_checks);
    }
    if let Some(review) = task.current_review() {
        add_review(page, review);
    }
}

fn add_checked(page: &mut Page, view: &TaskView, checked: &Checked) {
    let mut heading = "Checks".to_owned();
    if let Some(commit) = checked.commit {
        heading += &format!(" on {}", commit.short());
    }
    if view.is_checked_elsewhere {
        heading += ", by another clone and not trusted here";
    }
    page.heading(heading);
    add_runs(page, &checked.checks);
    if let Some(problem) = &checked.problem {
        page.indented(Tone::Bad, problem);
    } else if checked.checks.is_empty() {
        page.indented(
            Tone::Warn,
            "unchecked: the gates pass, and there is no check",
        );
    }
    match checked.tests {
        Some(TestProof::FailWithout) => {
            page.indented(Tone::Good, "its tests fail without the change")
        }
        Some(TestProof::PassWithout) => {
            page.indented(
                Tone::Warn,
                "its tests pass without the change too, so they do not prove it",
            );
        }
        Some(TestProof::NoTests) => page.indented(Tone::Warn, "it adds or changes no test file"),
        None => {}
    }
    for waiver in view
        .task
        .waivers
        .iter()
        .filter(|waiver| waiver.head == checked.head)
    {
        page.indented(
            Tone::Warn,
            format!("{} waived: {}", waiver.gate, waiver.reason),
        );
    }
}

fn add_runs(page: &mut Page, runs: &[CheckRun]) {
    for run in runs {
        match run.exit_code {
            Some(0) => page.labelled(Tone::Good, "  passed  ", &run.command),
            Some(code) => page.labelled(Tone::Bad, format!("  exit {code:<3}"), &run.command),
            None => page.labelled(Tone::Faint, "  unknown ", &run.command),
        }
    }
}

fn add_review(page: &mut Page, review: &Review) {
    page.heading("Review");
    for remark in &review.findings {
        let tone = if remark.blocks() {
            Tone::Bad
        } else {
            Tone::Plain
        };
        page.indented(tone, remark.to_string());
    }
    if let Some(reason) = &review.skipped {
        page.indented(Tone::Warn, format!("skipped: {reason}"));
    } else if review.findings.is_empty() {
        page.indented(Tone::Good, "no findings");
    }
}
