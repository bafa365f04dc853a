//! `lane run`: starts a card's lane, and sees it through to the worker's review.

use std::collections::BTreeSet;

use anyhow::Result;
use jiff::SignedDuration;

use super::{
    card::{self, BoardCard},
    decision,
    heartbeat::Heartbeat,
};
use crate::{
    brief,
    config::Request,
    flow::{
        create::{add, draft},
        facts::reconcile,
        look::wait,
        project::Project,
        run::queue,
        steer::{
            verify_on_request::{self, VerifyOptions},
            vet,
        },
    },
    refusal::{Code, Hint, Refusal},
    soldier::{self, probe},
    task::{
        Action, Branch, Harness, LaneMode, LaneOrder, Limit, Order, Status, Step, Task, TaskId,
        Text, event::LaneResult,
    },
    text::secret,
};

pub struct LaneOptions {
    pub request: Request,
    /// The card to take the prompt from, in place of the request's.
    pub card: Option<BoardCard>,
    pub card_id: Option<String>,
    pub mode: LaneMode,
    /// The command that tells the board that the lane is alive.
    pub heartbeat: Option<String>,
    pub heartbeat_every: Limit,
    /// Keep the camp after the decision.
    pub keep: bool,
    pub fetch: bool,
}

/// Starts the card's lane, or finds the one that is running or has done what is asked. Without
/// Codex, it records the lane as skipped.
pub fn start(project: &Project, options: &LaneOptions) -> Result<Task> {
    let from_card = options.card.as_ref().map(|card| card.id.as_str());
    let card = card::id(
        project.environment(),
        options.card_id.as_deref().or(from_card),
    );
    let Some(version) = probe::version(project.environment(), &Harness::CODEX) else {
        return decision::skip(project, Some(&card), "codex is not installed");
    };
    let request = request_for(options);
    if options.mode == LaneMode::Goal {
        refuse_unfit_goal(project, &request, &version)?;
    }
    if options.fetch {
        project.repo.fetch_all()?;
    }
    let order = draft::one(project, &request)?;
    if let Some(flag) = soldier::bypass_flag(&order.soldier.args) {
        return Err(Code::Refused
            .because(format!("a lane never runs Codex with {flag}"))
            .hint("take it out of the profile's args")
            .into());
    }
    if options.mode != LaneMode::Goal {
        add::warn_of_loose_limit(project, &order);
    }

    let mut earlier = reconcile::all_tasks(project)?;
    earlier.retain(|task| card::is_for(task, &card));
    let id = queue::write(project, |tx| {
        // Looked for under the ledger's lock, so that two workers cannot both start one.
        let mut open = tx.open_tasks()?;
        open.retain(|task| card::is_for(task, &card));
        if let Some(running) = open
            .iter()
            .rfind(|task| task.is_active() && task.lane.result.is_none())
        {
            refuse_other_terms(running, &order)?;
            let id = running.id;
            project.progress.note(&format!(
                "attaching to {}, which is already running for {card}",
                id.short()
            ));
            return Ok(id);
        }
        // A lane that another worker has started since `earlier` was read is the newest of all.
        let is_new = |task: &&Task| earlier.iter().all(|it| it.id != task.id);
        if let Some(latest) = open.iter().rfind(is_new).or(earlier.last()) {
            let latest = tx.task(latest.id)?;
            if answers_a_repeat(latest) && is_asked_alike(project, &latest.order, &order)? {
                refuse_other_terms(latest, &order)?;
                project.progress.note(&repeat_note(latest, &card));
                return Ok(latest.id);
            }
        }
        let taken: Vec<Branch> = open
            .iter()
            .chain(&earlier)
            .filter_map(Task::branch)
            .collect();
        let mut order = order.clone();
        // A card's own title is a part of the prompt.
        order.titled = options.request.has_title();
        order.lane = Some(LaneOrder {
            card: card.clone(),
            mode: options.mode,
            branch: Some(free_branch(project, &card, &taken)?),
            keep: options.keep,
        });
        add::create_and_queue(project, tx, order)
    })?;
    vet::warn_of_surroundings(project, &order)?;
    project.task(id)
}

/// A worker whose command was killed at its time limit runs it again, and must get the lane that has
/// finished meanwhile. A repeat after a rejection or an interruption asks for another try.
fn answers_a_repeat(lane: &Task) -> bool {
    match lane.lane_result() {
        None => lane.status != Status::Interrupted,
        // With no card, the same words on another day are another piece of work.
        Some(LaneResult::Accepted | LaneResult::Partial) => !card::is_for(lane, card::NO_CARD),
        Some(_) => false,
    }
}

fn is_asked_alike(project: &Project, recorded: &Order, asked: &Order) -> Result<bool> {
    // The ledger's copy has its secrets masked.
    let masked = |text: Option<&Text>| -> Result<String> {
        let text = project.optional_text(text)?.unwrap_or_default();
        Ok(secret::mask(&text).to_string())
    };
    Ok(recorded.base == asked.base
        && masked(Some(&recorded.prompt))? == masked(Some(&asked.prompt))?
        && masked(recorded.criteria.as_ref())? == masked(asked.criteria.as_ref())?)
}

/// A lane keeps the terms that it was started with. To return it for others would pass it off as
/// meeting them.
fn refuse_other_terms(lane: &Task, asked: &Order) -> Result<(), Refusal> {
    let masked = |texts: &[String]| -> BTreeSet<String> {
        texts
            .iter()
            .map(|text| secret::mask(text).to_string())
            .collect()
    };
    let recorded = &lane.order;
    let (what, its_own) = if recorded.base != asked.base {
        ("another base", vec![recorded.base.to_string()])
    } else if masked(&recorded.checks) != masked(&asked.checks) {
        ("other checks", recorded.checks.clone())
    } else if masked(&recorded.scope) != masked(&asked.scope) {
        ("another scope", recorded.scope.clone())
    } else {
        return Ok(());
    };
    let way_on = match lane.lane_result() {
        None => Hint::new(
            "repeat it as it was, or reject it to start afresh",
            Step::On(lane.id, Action::RejectLane),
        ),
        Some(_) => "it was accepted, so give new work a prompt of its own".into(),
    };
    Err(Code::Refused
        .because(format!(
            "this card's lane {} was started with {what}",
            lane.id.short()
        ))
        .evidence(its_own)
        .hint(way_on))
}

fn repeat_note(lane: &Task, card: &str) -> String {
    let id = lane.id.short();
    if lane.lane_result().is_some() {
        return format!("{id} has already run this prompt for {card}, and was accepted");
    }
    format!("{id} has already run this prompt for {card}; reject it to start afresh")
}

fn request_for(options: &LaneOptions) -> Request {
    let mut request = options.request.clone();
    request.choice.harness = Some(Harness::CODEX);
    if let Some(card) = &options.card {
        request.prompt = card.prompt();
        request.title.get_or_insert_with(|| card.title.clone());
    }
    request
}

fn refuse_unfit_goal(project: &Project, request: &Request, version: &str) -> Result<(), Refusal> {
    if !soldier::has_goals(project.environment()) {
        let refusal = Code::Refused.because(format!("{version} does not have the goals feature"));
        return Err(refusal.hint("use --mode exec"));
    }
    let objective = brief::lane::objective(&request.prompt, request.criteria.as_deref());
    if objective.chars().count() > soldier::OBJECTIVE_LIMIT {
        let limit = soldier::OBJECTIVE_LIMIT;
        let refusal = Code::TooLarge.because(format!(
            "the objective is over Codex's limit of {limit} characters"
        ));
        return Err(refusal.hint("shorten it, or use --mode exec"));
    }
    Ok(())
}

/// A lane's branch is named after the time. A second lane in the same second takes the next one.
fn free_branch(project: &Project, card: &str, taken: &[Branch]) -> Result<Branch> {
    let mut time = project.now();
    loop {
        let branch: Branch = format!("codex/{card}/{}", time.strftime("%Y%m%d%H%M%S")).parse()?;
        if !taken.contains(&branch) && project.repo.tip(&branch)?.is_none() {
            return Ok(branch);
        }
        time += SignedDuration::from_secs(1);
    }
}

/// Waits for the lane, and then verifies it or closes it. Fails if its work is not good.
pub fn see_through(project: &Project, id: TaskId, options: &LaneOptions) -> Result<()> {
    let _heartbeat = Heartbeat::start(
        project,
        id,
        options.heartbeat.as_deref(),
        options.heartbeat_every,
    );
    let mut refusal = wait::for_tasks(project, &[id], None)?.refusal;
    let task = project.task(id)?;
    if task.status == Status::Done && task.is_open() {
        return queue::changing(project, || {
            verify_on_request::verify(project, &task, &VerifyOptions::default())
        });
    }
    if task.status == Status::Failed && task.lane.result.is_none() {
        queue::changing(project, || decision::close_failed(project, &task))?;
        let metadata = Step::On(id, Action::LaneMetadata);
        refusal = refusal.map(|refusal| refusal.evidence(&task.detail).hint(metadata));
    }
    match refusal {
        Some(refusal) => Err(refusal.into()),
        None => Ok(()),
    }
}
