//! A review by a fresh, read-only agent that has none of the author's conversation.

use anyhow::{Context, Result};

use super::{
    review_answer::{self, ReviewAnswer},
    review_diff,
};
use crate::{
    brief::review::ReviewBrief,
    camp::{Contents, Purpose},
    config::{Choice, Settings},
    flow::{
        camps::{
            confine,
            provision::{self, Borrowed},
        },
        examine::{Failure, Problem, Remedy, candidate},
        project::{Project, TaskContext},
    },
    process::{Limits, Role},
    refusal::{Code, Hint},
    soldier::{Access, Close, Finished, Turn, probe, project_files},
    task::{
        Action, Branch, Flag, Harness, Setback, Sha, Soldier, Step, Text,
        event::{Remark, Review, Severity, Usage},
    },
    text::count,
};

/// How often a reviewer is asked before its answers count as no review.
const MOST_TRIES: usize = 3;

/// Who reviews the task: `ship.reviewer`, or else the agent that wrote it.
pub fn reviewer(context: TaskContext) -> Result<Soldier> {
    let TaskContext {
        project,
        task,
        settings,
        ..
    } = context;
    reviewer_for(
        project,
        settings,
        &project.target_of(task)?,
        &task.order.soldier,
    )
}

/// Like `reviewer`, for a task that does not exist yet.
pub fn reviewer_for(
    project: &Project,
    settings: &Settings,
    target: &Branch,
    author: &Soldier,
) -> Result<Soldier> {
    let soldier = if let Some(profile) = &settings.ship.reviewer {
        let choice = Choice::of_profile(profile);
        project.profiles_on(Some(target))?.choose(&choice)?
    } else if author.harness.is_agent() && !author.harness.speaks_acp() {
        // The author's `args` may hold a flag that would lift read-only.
        Soldier {
            args: Vec::new(),
            ..author.clone()
        }
    } else {
        Soldier::plain(Harness::CLAUDE)
    };
    anyhow::ensure!(
        soldier.harness != Harness::MANUAL,
        "the reviewer cannot be the manual harness"
    );
    if soldier.harness.speaks_acp() {
        let message = format!(
            "{} cannot review, since ACP has no way to keep an agent read-only",
            soldier.harness
        );
        return Err(Code::Settings
            .because(message)
            .hint("name another reviewer in ship.reviewer")
            .into());
    }
    if let Err(refusal) = probe::require_installed(project.environment(), &soldier) {
        let hint = "name another reviewer in ship.reviewer, or use --no-review --reason TEXT";
        return Err(refusal.hint(hint).into());
    }
    probe::validate(project.environment(), &soldier)?;
    Ok(soldier)
}

/// Has the task's work reviewed against `base`, and fails if a finding blocks it. A verdict that was
/// already given on this clone stands.
pub fn review(context: TaskContext, base: Sha) -> Result<(), Failure> {
    let TaskContext { project, task, .. } = context;
    let head = candidate::judged_head(project, task)?;
    let (review, setback) = match project.evidence().review(task) {
        Some(known) => (known.clone(), None),
        None => review_anew(context, base, head)?,
    };
    let blocking: Vec<&Remark> = review
        .findings
        .iter()
        .filter(|remark| remark.blocks())
        .collect();
    if blocking.is_empty() {
        return Ok(());
    }
    let refusal = Code::Review
        .because(format!(
            "the review has {}",
            count(blocking.len(), "blocking finding")
        ))
        .evidence(&blocking);
    if blocking.iter().all(|remark| remark.needs_human) {
        let words = "decide yourself: prompt its soldier with what to do, or go without a review";
        let hint = Hint::new(words, Step::With(task.id, Action::Ship, Flag::NoReview));
        return Err(Failure::Work(Box::new(Problem {
            remedy: Remedy::Person,
            setback: review.harness.clone().zip(setback),
            ..Problem::new(refusal.hint(hint), Some(head))
        })));
    }
    let refusal = refusal.hint(Step::With(task.id, Action::Ship, Flag::Fix));
    Err(Failure::in_work(refusal, Some(head)))
}

/// The record of going without a review.
pub fn skipped(head: Sha, reason: &str) -> Review {
    Review {
        skipped: Some(reason.to_owned()),
        ..Review::of(head)
    }
}

/// Also returns the setback, where the reviewer's provider has turned it away.
fn review_anew(context: TaskContext, base: Sha, head: Sha) -> Result<(Review, Option<Setback>)> {
    let project = context.project;
    let mut session = Session::open(context, base, head)?;
    let reply = session.ask()?;
    let mut review = Review::of(head);
    review.usage = Some(session.usage);
    review.harness = Some(session.reviewer.harness.clone());
    match reply {
        Reply::Answer(answer) => {
            review.findings = answer.findings;
            review.title = answer.title;
            review.description = answer.description.map(Text::from);
            // The ledger masks and cuts texts, so it is the recorded review that must be vouched for.
            let task = project.record(context.task.id, review)?;
            let recorded = task
                .review
                .as_deref()
                .context("the review was not recorded")?;
            project.evidence().vouch_for_review(&task, recorded)?;
            Ok((recorded.clone(), None))
        }
        Reply::Unusable(why) => {
            // It blocks, but it is not vouched for, so the next try asks a reviewer again.
            review.findings.push(Remark {
                file: None,
                line: None,
                severity: Severity::Error,
                summary: format!("no review: {why}"),
                needs_human: true,
            });
            project.record(context.task.id, review.clone())?;
            Ok((review, session.setback))
        }
    }
}

enum Reply {
    Answer(ReviewAnswer),
    /// With the reason why nothing that the reviewer said can count.
    Unusable(String),
}

/// A reviewer in a camp of its own, with the work checked out.
struct Session<'a> {
    context: TaskContext<'a>,
    reviewer: Soldier,
    borrowed: Borrowed,
    /// What the camp held when the reviewer came. Agents' own files are renamed in it.
    at_start: Contents,
    head: Sha,
    changed: Vec<String>,
    brief: String,
    usage: Usage,
    setback: Option<Setback>,
}

impl<'a> Session<'a> {
    fn open(context: TaskContext<'a>, base: Sha, head: Sha) -> Result<Self> {
        let TaskContext { project, task, .. } = context;
        let reviewer = reviewer(context)?;
        let fork = project.fork_of(task, base, head)?;
        let fork = fork.context("it shares no history with its base")?;
        let changed = review_diff::changed_files(&project.repo, fork, head)?;
        let borrowed = provision::borrow(context, Purpose::Reviews, head)?;
        let has_renamed = project_files::disable(&borrowed.camp.path)?;

        let mut said_later = Vec::new();
        for message in task.messages.iter().filter(|message| !message.automatic) {
            said_later.push((message, project.ledger.text(&message.text)?));
        }
        let commits = project.repo.range(head, &[fork])?;
        let brief = ReviewBrief {
            prompt: &project.ledger.text(&task.order.prompt)?,
            criteria: project.optional_text(task.order.criteria.as_ref())?,
            said_later: &said_later,
            folder: task.order.folder.as_ref().map(|folder| folder.as_str()),
            invariants: &context.settings.policy.invariants,
            commits: commits.iter().map(ToString::to_string).collect(),
            changed: &changed,
            renamed_with: has_renamed.then_some(project_files::SUFFIX),
        }
        .text();
        Ok(Self {
            context,
            reviewer,
            at_start: borrowed.camp.contents()?,
            borrowed,
            head,
            changed: changed.into_iter().map(|file| file.path).collect(),
            brief,
            usage: Usage::default(),
            setback: None,
        })
    }

    /// Only an answer in the wrong form is asked for again. Each try is a new conversation.
    fn ask(&mut self) -> Result<Reply> {
        let mut text = self.brief.clone();
        let mut complaint = String::new();
        for attempt in 1..=MOST_TRIES {
            let finished = self.run_turn(text, attempt)?;
            self.usage = self.usage.plus(finished.usage);
            self.setback = finished.setback;
            if self.has_changed_camp()? {
                return Ok(Reply::Unusable("the reviewer changed the camp".to_owned()));
            }
            match finished.close {
                Close::Clean => {}
                Close::Stopped(stopped) => return Err(stopped.into()),
                Close::Failed(_, detail) => return Ok(Reply::Unusable(detail)),
                Close::Forgotten => {
                    return Ok(Reply::Unusable("the reviewer was cut short".to_owned()));
                }
            }
            complaint = match review_answer::parse(&finished.message) {
                Ok(answer) => return Ok(self.require_whole(answer)),
                Err(complaint) => complaint,
            };
            text = ReviewBrief::again(&self.brief, &complaint);
        }
        Ok(Reply::Unusable(format!(
            "the reviewer gave no valid JSON in {MOST_TRIES} tries: {complaint}"
        )))
    }

    fn run_turn(&self, text: String, attempt: usize) -> Result<Finished> {
        let TaskContext {
            project,
            task,
            settings,
            control,
        } = self.context;
        let camp = &self.borrowed.camp;
        project.progress.step(&format!(
            "{} is reviewing {}",
            self.reviewer.harness,
            self.head.short()
        ));
        let transcript_name = format!("{:08}-review-{attempt}", task.clock);
        let turn = Turn {
            environment: project.environment(),
            soldier: &self.reviewer,
            script: project.optional_text(self.reviewer.run.as_ref())?,
            title: "review",
            text,
            objective: None,
            conversation: None,
            spent: Usage::default(),
            folder: camp.path.clone(),
            access: Access::ReadOnly,
            may_read_web: false,
            closing_files: Vec::new(),
            limits: Limits {
                total: Some(settings.soldiers.turn_timeout.0),
                silence: Some(settings.soldiers.silence.0),
            },
            max_tokens: None,
            transcript: project.paths.transcripts(task.id).join(transcript_name),
            max_size: settings.transcripts.max_size,
        };
        let make_job = |invocation| camp.job(Role::Reviewer, task.id, invocation);
        confine::assign(self.context, camp, &self.reviewer.harness)?;
        confine::run(project, camp, Role::Reviewer, || {
            turn.run(control, make_job, |_| Ok(None))
        })
    }

    fn has_changed_camp(&self) -> Result<bool> {
        let camp = &self.borrowed.camp;
        let has_committed =
            camp.is_lent() && camp.private_dir().commit_at_head() != Some(self.head);
        camp.take_back()?;
        let contents = camp.contents()?;
        Ok(has_committed
            || !contents.files().eq(self.at_start.files())
            || contents.repositories != self.at_start.repositories
            || contents.tips != [self.head])
    }

    fn require_whole(&self, mut answer: ReviewAnswer) -> Reply {
        let files_of_findings = answer.findings.iter_mut().flat_map(|it| &mut it.file);
        for path in files_of_findings.chain(&mut answer.reviewed_paths) {
            if !self.changed.contains(path) {
                *path = project_files::original_path(path);
            }
        }
        let left_out = answer.left_out(&self.changed, &self.borrowed.camp.path);
        if left_out.is_empty() {
            Reply::Answer(answer)
        } else {
            Reply::Unusable(format!("the reviewer left out {}", left_out.join(", ")))
        }
    }
}
