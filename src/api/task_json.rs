//! A task as scripts read it. Every key is always present, and keys are only ever added.

use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Serialize, Serializer};

use super::lane::LaneJson;
use crate::{
    flow::look::task_view::TaskView,
    task::{
        AgentName, Branch, Harness, Notice, SandboxLevel, Sha, Source, Status, Step, Task, TaskId,
        event::{
            CheckRun, Pause, PullChecks, PullRequest, PullReview, PullState, Reason, Remark,
            Review, TestProof, Usage,
        },
        race::Margin,
    },
};

impl Serialize for TaskView {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        TaskJson::of(self).serialize(to)
    }
}

#[derive(Serialize)]
struct TaskJson<'a> {
    id: TaskId,
    owner: OwnerJson<'a>,
    title: &'a str,
    kind: &'a str,
    status: Status,
    phase: &'static str,
    reason: Option<&'a Reason>,
    detail: Option<String>,
    open: bool,
    queued: bool,
    /// The one key that a task in a list does not have.
    #[serde(skip_serializing_if = "Option::is_none")]
    prompt: Option<&'a str>,
    criteria: Option<&'a str>,
    summary: Option<&'a str>,
    agent: &'a AgentName,
    harness: &'a Harness,
    model: Option<&'a str>,
    effort: Option<&'a str>,
    scope: &'a [String],
    after: &'a [TaskId],
    on: Option<TaskId>,
    reverts: Option<TaskId>,
    source: Option<&'a Source>,
    race: Option<RaceJson<'a>>,
    priority: i32,
    base: &'a Branch,
    base_commit: Option<Sha>,
    branch: Option<Branch>,
    head: Option<Sha>,
    camp: Option<&'a Path>,
    port: Option<u32>,
    commits: &'a [Sha],
    turn: u32,
    report_path: Option<&'a Path>,
    decision: Option<DecisionJson<'a>>,
    pause: Option<&'a Pause>,
    checks: Vec<CheckJson<'a>>,
    tests: Option<TestProof>,
    review: Option<ReviewJson<'a>>,
    landed: Option<LandedJson<'a>>,
    pr: Option<PullJson<'a>>,
    lane: Option<LaneJson<'a>>,
    usage: Usage,
    sandbox: Option<SandboxLevel>,
    notices: Vec<&'a Notice>,
    next: &'a [Step],
    created_at: Timestamp,
    updated_at: Timestamp,
}

impl<'a> TaskJson<'a> {
    fn of(view: &'a TaskView) -> Self {
        let task = &view.task;
        let order = &task.order;
        Self {
            id: task.id,
            owner: OwnerJson {
                name: &task.owner,
                email: order.email.as_deref(),
                mine: view.is_mine,
            },
            title: &order.title,
            kind: order.kind_word(),
            status: task.status,
            phase: task.phase_word(),
            reason: task.reason.as_ref(),
            detail: view.detail(),
            open: task.is_open(),
            queued: task.queued.is_some(),
            prompt: view.prompt.as_deref(),
            criteria: view.criteria.as_deref(),
            summary: task.summary.as_deref(),
            agent: &order.agent,
            harness: &order.soldier.harness,
            model: order.soldier.model.as_deref(),
            effort: order.soldier.effort.as_deref(),
            scope: &order.scope,
            after: &order.after,
            on: order.parent(),
            reverts: order.reverts,
            source: order.source.as_deref(),
            race: RaceJson::of(task),
            priority: order.priority,
            base: view.new_base.as_ref().unwrap_or(&order.base),
            base_commit: task.base_commit,
            branch: task.branch(),
            head: task.head(),
            camp: view.camp.as_deref(),
            port: view.port,
            commits: task.commits(),
            turn: task.turn,
            report_path: view.report_path.as_deref(),
            decision: DecisionJson::of(view),
            pause: task.pause.as_ref(),
            checks: CheckJson::all_of(task),
            tests: task.current_check().and_then(|checked| checked.tests),
            review: task.current_review().map(ReviewJson::of),
            landed: LandedJson::of(task),
            pr: task.pr.as_deref().map(PullJson::of),
            lane: LaneJson::of(task),
            usage: task.usage,
            sandbox: task.sandbox,
            notices: task.all_notices(),
            next: &view.next,
            created_at: task.created_at,
            updated_at: task.updated_at,
        }
    }
}

#[derive(Serialize)]
struct OwnerJson<'a> {
    name: &'a str,
    email: Option<&'a str>,
    mine: bool,
}

#[derive(Serialize)]
struct RaceJson<'a> {
    id: TaskId,
    rank: Option<u32>,
    passed: Option<usize>,
    of: Option<usize>,
    name: &'a str,
    tasks: &'a [TaskId],
    won_by: Option<Margin>,
    /// The tasks whose tests it has failed.
    failed: &'a [TaskId],
}

impl<'a> RaceJson<'a> {
    fn of(task: &'a Task) -> Option<Self> {
        let entry = task.order.race.as_deref()?;
        let ranked = task
            .current_ranking()
            .filter(|ranked| ranked.rank.is_some());
        Some(Self {
            id: task.race_id()?,
            rank: ranked.and_then(|it| it.rank),
            passed: ranked.map(|it| it.passed.len()),
            of: ranked.map(|it| it.passed.len() + it.failed.len()),
            name: &entry.name,
            tasks: &entry.tasks,
            won_by: ranked.and_then(|it| it.won_by),
            failed: ranked.map_or(&[], |it| &it.failed),
        })
    }
}

#[derive(Serialize)]
struct DecisionJson<'a> {
    question: &'a str,
    options: &'a [String],
    answer: Option<&'a str>,
}

impl<'a> DecisionJson<'a> {
    fn of(view: &'a TaskView) -> Option<Self> {
        let asked = view.task.question.as_ref()?;
        Some(Self {
            question: &asked.question,
            options: &asked.options,
            answer: view.answer.as_deref(),
        })
    }
}

#[derive(Serialize)]
struct CheckJson<'a> {
    name: &'a str,
    command: &'a str,
    commit: Option<Sha>,
    exit_code: Option<i32>,
    owner: &'static str,
}

impl<'a> CheckJson<'a> {
    /// The commander's runs on the work as it is, and then the soldier's own.
    fn all_of(task: &'a Task) -> Vec<Self> {
        let of = |run: &'a CheckRun, commit, owner| Self {
            name: &run.name,
            command: &run.command,
            commit,
            exit_code: run.exit_code,
            owner,
        };
        let mut all = Vec::new();
        if let Some(checked) = task.current_check() {
            all.extend(
                checked
                    .checks
                    .iter()
                    .map(|run| of(run, checked.commit, "commander")),
            );
        }
        all.extend(
            task.soldier_checks
                .iter()
                .map(|run| of(run, None, "soldier")),
        );
        all
    }
}

#[derive(Serialize)]
struct ReviewJson<'a> {
    commit: Sha,
    passed: bool,
    findings: &'a [Remark],
    skipped: Option<&'a str>,
}

impl<'a> ReviewJson<'a> {
    fn of(review: &'a Review) -> Self {
        Self {
            commit: review.head,
            passed: !review.blocks() && review.skipped.is_none(),
            findings: &review.findings,
            skipped: review.skipped.as_deref(),
        }
    }
}

#[derive(Serialize)]
struct LandedJson<'a> {
    commit: Sha,
    into: &'a Branch,
    whole: bool,
    reverted_by: Option<TaskId>,
}

impl<'a> LandedJson<'a> {
    fn of(task: &'a Task) -> Option<Self> {
        let landed = task.landed.as_ref()?;
        Some(Self {
            commit: landed.commit,
            into: &landed.into,
            whole: landed.is_whole(),
            reverted_by: task.undone.as_deref().and_then(|(undone, _)| undone.task),
        })
    }
}

#[derive(Serialize)]
struct PullJson<'a> {
    number: u64,
    url: &'a str,
    head: Sha,
    state: PullState,
    checks: PullChecks,
    review: PullReview,
}

impl<'a> PullJson<'a> {
    fn of(pr: &'a PullRequest) -> Self {
        Self {
            number: pr.number,
            url: &pr.url,
            head: pr.head,
            state: pr.state,
            checks: pr.checks,
            review: pr.review,
        }
    }
}
