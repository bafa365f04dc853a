//! `git vx models`.

use super::{Page, Tone, gist};
use crate::{
    api::{ListedProfile, Models},
    config::Profiles,
    task::record::Record,
    text::count,
};

pub fn models(models: &Models) -> Page {
    let mut page = Page::default();
    add_profile(&mut page, "(default)", &models.default, models);
    for (name, listed) in &models.profiles {
        add_profile(&mut page, name, listed, models);
    }

    page.heading("Harnesses");
    for harness in &models.harnesses {
        let presence = if harness.installed {
            "installed"
        } else {
            "not installed"
        };
        page.labelled(Tone::Strong, format!("{:<13} ", harness.name), presence);
        add_record(&mut page, &harness.record);
    }
    page
}

fn add_profile(page: &mut Page, name: &str, listed: &ListedProfile, all: &Models) {
    let profile = &listed.profile;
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
        let exists = all.profiles.contains_key(fallback) || fallback == Profiles::DEFAULT;
        let remark = if exists { "" } else { ", which is no profile" };
        parts.push(format!("falls back to {fallback}{remark}"));
    }
    page.labelled(Tone::Strong, format!("{name:<13} "), parts.join(", "));
    if let Some(when) = &profile.when {
        page.indented(Tone::Faint, when);
    }
    add_record(page, &listed.record);
}

fn add_record(page: &mut Page, record: &Record) {
    if record.tasks == 0 {
        return;
    }
    let mut parts = vec![
        format!("{} landed", record.landed),
        format!("{} red at first try", record.red_at_first_try),
    ];
    if record.races > 0 {
        parts.push(format!(
            "{} of {} won",
            record.races_won,
            count(record.races as usize, "race")
        ));
    }
    parts.extend(gist::spending(record.usage));
    if record.unpriced > 0 {
        parts.push(format!("no cost is known for {}", record.unpriced));
    }
    let tasks = count(record.tasks as usize, "task");
    page.indented(Tone::Plain, format!("{tasks} here: {}", parts.join(", ")));
}
