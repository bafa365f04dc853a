//! Each tool as a request to the commander. Its arguments have been admitted by then.

use std::time::Duration;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Leave, leave,
    reply::{self, Reply},
    tools::{LONGEST_WAIT_IN_SECONDS, Tool},
};
use crate::{
    api::{
        Adjustments, Answer, Commander, DiffDetail, DiffOptions, Group, LandOptions, LogOptions,
        RedispatchOptions, ShipOptions, StatusOptions, TaskView, Unlanded, Urgency, VerifyOptions,
        WaitFor, Which, Whose,
    },
    config::{Choice, Request},
    refusal::Code,
    task::{Action, Harness, Kind, Limit, SandboxLevel, Sha, event::Gate},
    view::{self, Colors, Page, diff::Marks},
};

/// Those of all the tools together.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    id: String,
    ids: Vec<String>,
    prompt: Option<String>,
    issue: Option<u64>,
    title: Option<String>,
    criteria: Option<String>,
    kind: Option<Kind>,
    profile: Option<String>,
    harness: Option<Harness>,
    model: Option<String>,
    effort: Option<String>,
    race: Vec<String>,
    scope: Vec<String>,
    base: Option<String>,
    wip: bool,
    after: Vec<String>,
    on: Option<String>,
    verify: bool,
    review: bool,
    land: bool,
    ship: bool,
    run: Option<String>,
    acp: Option<String>,
    sandbox: Option<SandboxLevel>,
    check: Vec<String>,
    allow: Vec<Gate>,
    no_review: bool,
    reason: Option<String>,
    all: bool,
    part: Part,
    paths: Vec<String>,
    offset: Option<usize>,
    cursor: Option<Sha>,
    seconds: Option<u64>,
    action: Option<Steering>,
    text: String,
    dry_run: bool,
    draft: bool,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Part {
    #[default]
    Task,
    Diff,
    Log,
    Report,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Steering {
    Decide,
    Prompt,
    Resume,
    Stop,
    Redispatch,
    Finish,
    Verify,
    Strike,
    Discard,
}

pub fn carry_out(
    commander: &Commander,
    tool: Tool,
    arguments: Value,
    allowed: &[Leave],
) -> Result<Reply> {
    let arguments = Arguments::deserialize(arguments)
        .map_err(|error| Code::Usage.because(error.to_string()))?;
    let has_reason = arguments
        .reason
        .as_ref()
        .is_some_and(|it| !it.trim().is_empty());
    if (arguments.no_review || !arguments.allow.is_empty()) && !has_reason {
        return Err(Code::Usage.because("a waiver needs a `reason`").into());
    }
    match tool {
        Tool::Dispatch => dispatch(commander, arguments, allowed),
        Tool::Status => status(commander, &arguments, allowed),
        Tool::Show => show(commander, arguments, allowed),
        Tool::Wait => wait(commander, &arguments, allowed),
        Tool::Steer => steer(commander, arguments, allowed),
        Tool::Land => land(commander, &arguments, allowed),
        Tool::Ship => ship(commander, arguments, allowed),
        Tool::Models => {
            let text = view::models::models(&commander.models()?).render(Colors::Off);
            Ok(Reply::of_text(text, arguments.offset.or(Some(0))))
        }
    }
}

fn dispatch(commander: &Commander, arguments: Arguments, allowed: &[Leave]) -> Result<Reply> {
    if arguments.prompt.is_some() == arguments.issue.is_some() {
        return Err(Code::Usage
            .because("give either a `prompt` or an `issue`")
            .into());
    }
    let request = Request {
        prompt: arguments.prompt.unwrap_or_default(),
        issue: arguments.issue,
        title: arguments.title,
        criteria: arguments.criteria,
        kind: arguments.kind,
        choice: Choice {
            profile: arguments.profile,
            harness: arguments.harness,
            model: arguments.model,
            effort: arguments.effort,
            run: arguments.run,
            acp: arguments.acp,
        },
        race: arguments.race,
        scope: arguments.scope,
        base: arguments.base,
        wip: arguments.wip,
        keeps_checkouts_level: !allowed.contains(&Leave::Sandbox),
        after: arguments.after,
        on: arguments.on,
        verify: arguments.verify,
        review: arguments.review,
        land: arguments.land,
        ship: arguments.ship,
        sandbox: arguments.sandbox,
        checks: arguments.check,
        allow: arguments.allow,
        reason: arguments.reason,
        ..Request::default()
    };
    if request.race.is_empty() {
        return Ok(about_one(commander.dispatch(&request)?, allowed));
    }
    Ok(Reply::of_tasks(
        commander.dispatch_race(&request)?.map(|it| it.tasks),
        allowed,
    ))
}

fn status(commander: &Commander, arguments: &Arguments, allowed: &[Leave]) -> Result<Reply> {
    let options = StatusOptions {
        all: arguments.all,
        ..StatusOptions::default()
    };
    let mut tasks = commander.status(&options)?.tasks;
    // Of those that have ended, the latest matter most.
    tasks.reverse();
    tasks.sort_by_key(TaskView::group);
    let open = tasks.partition_point(|view| view.group() < Group::Ended);
    tasks[..open].sort_by_key(|view| (view.group(), view.task.age_key()));
    Ok(Reply::of_listing(
        &tasks,
        arguments.offset.unwrap_or_default(),
        allowed,
    ))
}

fn show(commander: &Commander, arguments: Arguments, allowed: &[Leave]) -> Result<Reply> {
    let name = &arguments.id;
    let text = match arguments.part {
        Part::Task => reply::in_full(&commander.show(name)?, allowed)?,
        Part::Report => commander.report(name)?.more.report,
        Part::Diff => {
            let options = DiffOptions {
                paths: arguments.paths,
                ..DiffOptions::new(DiffDetail::Texts)
            };
            let diff = commander.diff(name, &options)?.more.diff;
            view::diff::patch(&diff, Marks::Color).render(Colors::Off)
        }
        Part::Log => {
            let mut text = String::new();
            commander.stream_log(name, LogOptions::default(), &mut |entry| {
                let mut page = Page::default();
                view::transcript::add(&mut page, &entry);
                text += &page.render(Colors::Off);
                Ok(())
            })?;
            return Ok(Reply::of_text(text, arguments.offset));
        }
    };
    Ok(Reply::of_text(text, arguments.offset.or(Some(0))))
}

fn wait(commander: &Commander, arguments: &Arguments, allowed: &[Leave]) -> Result<Reply> {
    let what = match arguments.ids.as_slice() {
        [] => WaitFor::News(arguments.cursor, Whose::Mine),
        ids => WaitFor::Tasks(ids),
    };
    let seconds = arguments
        .seconds
        .unwrap_or(u64::MAX)
        .min(LONGEST_WAIT_IN_SECONDS);
    let mut answer = commander.wait(&what, Some(Limit(Duration::from_secs(seconds))))?;

    // A question, a failure and the end of the time are all answers to a wait, and no fault of the call.
    let news = answer
        .refusal
        .take_if(|it| matches!(it.code, Code::Timeout | Code::Blocked | Code::NotDone));
    let cursor = answer.value.cursor;
    let mut reply = Reply::of_tasks(answer.map(|awaited| awaited.tasks), allowed);
    if let Some(news) = news {
        reply.add("outcome", json!(news.message));
    }
    if arguments.ids.is_empty() {
        reply.add("cursor", json!(cursor));
    }
    Ok(reply)
}

fn steer(commander: &Commander, arguments: Arguments, allowed: &[Leave]) -> Result<Reply> {
    let Arguments { id, text, .. } = &arguments;
    let Some(steering) = arguments.action else {
        return Err(Code::Usage.because("`action` is missing").into());
    };
    leave::require_for(&commander.show(id)?.task, steering.action(), allowed)?;
    let ids = std::slice::from_ref(id);
    let strike = |unlanded| -> Result<Reply> {
        Ok(Reply::of_tasks(
            commander.strike(ids, unlanded)?.map(|it| it.tasks.tasks),
            allowed,
        ))
    };
    let answer = match steering {
        Steering::Decide => commander.decide(id, text)?,
        Steering::Prompt => commander.prompt(id, text, Urgency::NextTurn)?,
        Steering::Stop => commander.stop(id)?,
        Steering::Finish => commander.finish(id)?,
        Steering::Verify => commander.verify(id, &VerifyOptions::default())?,
        Steering::Redispatch => {
            let choice = Choice {
                profile: arguments.profile.clone(),
                ..Choice::default()
            };
            let options = RedispatchOptions {
                choice,
                keep: false,
            };
            commander.redispatch(id, &options)?.map(|it| it.task)
        }
        Steering::Resume => {
            return Ok(Reply::of_tasks(
                commander.resume(Which::Named(ids))?.map(|it| it.tasks),
                allowed,
            ));
        }
        Steering::Strike => return strike(Unlanded::Refuse),
        Steering::Discard => return strike(Unlanded::Salvage),
    };
    Ok(about_one(answer, allowed))
}

fn land(commander: &Commander, arguments: &Arguments, allowed: &[Leave]) -> Result<Reply> {
    if arguments.ids.is_empty() {
        return Err(Code::Usage.because("`ids` names no task").into());
    }
    for name in &arguments.ids {
        // The tasks below it in its stack would land with it.
        for view in commander.with_those_below(name)? {
            leave::require_for(&view.task, Action::Land, allowed)?;
        }
    }
    let mut adjustments = arguments.adjustments();
    if !allowed.contains(&Leave::Waivers) {
        // What a person must agree to is not agreed to by a model's landing it.
        adjustments.attendance = Adjustments::unattended().attendance;
    }
    let options = LandOptions {
        dry_run: arguments.dry_run,
        adjustments,
        no_review: arguments.reason_for_no_review(),
        ..LandOptions::default()
    };
    let answer = commander.land(Which::Named(&arguments.ids), &options)?;
    let mut rehearsals = Page::default();
    view::results::add_rehearsals(&mut rehearsals, &answer.value.would_land);
    let mut reply = Reply::of_tasks(answer.map(|landed| landed.tasks.tasks), allowed);
    if !rehearsals.is_empty() {
        reply.add("dry_run", json!(rehearsals.render(Colors::Off)));
    }
    Ok(reply)
}

fn ship(commander: &Commander, arguments: Arguments, allowed: &[Leave]) -> Result<Reply> {
    leave::require_for(&commander.show(&arguments.id)?.task, Action::Ship, allowed)?;
    let options = ShipOptions {
        adjustments: arguments.adjustments(),
        no_review: arguments.reason_for_no_review(),
        title: arguments.title,
        draft: arguments.draft,
        ..ShipOptions::default()
    };
    Ok(about_one(
        commander.ship(&arguments.id, &options)?.map(|it| it.task),
        allowed,
    ))
}

fn about_one(answer: Answer<TaskView>, allowed: &[Leave]) -> Reply {
    Reply::of_tasks(answer.map(|view| vec![view]), allowed)
}

impl Steering {
    fn action(self) -> Action {
        match self {
            Self::Decide => Action::Decide,
            Self::Prompt => Action::Prompt,
            Self::Resume => Action::Resume,
            Self::Stop => Action::Stop,
            Self::Redispatch => Action::Redispatch,
            Self::Finish => Action::Finish,
            Self::Verify => Action::Verify,
            Self::Strike => Action::Strike,
            Self::Discard => Action::Discard,
        }
    }
}

impl Arguments {
    fn adjustments(&self) -> Adjustments {
        Adjustments {
            allow: self.allow.clone(),
            reason: self.reason.clone(),
            checks: self.check.clone(),
            ..Adjustments::default()
        }
    }

    fn reason_for_no_review(&self) -> Option<String> {
        if self.no_review {
            self.reason.clone()
        } else {
            None
        }
    }
}
