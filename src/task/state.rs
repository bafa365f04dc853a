//! A task as its events leave it, and the questions that can be asked of it.

use std::ops::{Deref, DerefMut};

use jiff::Timestamp;

use super::{
    Branch, Cause, CloneId, ConversationId, EventId, Harness, Kind, Limit, Notice, Order,
    SandboxLevel, Setback, Sha, TaskId, Text,
    edit::Edits,
    event::{
        CheckRun, Checked, Ended, Gate, Landed, Landing, LaneRecord, LaneResult, Outcome, Pause,
        Prompted, PullChecks, PullRequest, PullReview, PullState, PullWait, Question, Queued,
        Reason, Remark, Review, Severity, Struck, Undone, Usage, Waiver, Watch, Work,
    },
    following::{Exchange, Following},
    race::Ranked,
};
use crate::text::words;

const LANE_BRANCHES: &str = "codex/";

/// The name of every task's branch begins with one of these.
pub const TASK_BRANCHES: [&str; 2] = [Branch::MISSIONS, LANE_BRANCHES];

words!(Status {
    Pending = "pending",
    Running = "running",
    Blocked = "blocked",
    Done = "done",
    Failed = "failed",
    Interrupted = "interrupted",
    Unconfirmed = "unconfirmed",
    Shipped = "shipped",
    Struck = "struck",
});

/// The latest turn, or the claim that precedes one.
#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    pub id: EventId,
    pub clone: CloneId,
    pub clock: u32,
    /// Set while a worker's claim stands.
    pub lease: Option<Limit>,
}

/// What a landing did to the base.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Move {
    /// Not known of one that was made with plain git, or on a forge.
    pub from: Option<Sha>,
    pub to: Sha,
}

/// Something that the soldier is told after its brief.
#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    pub text: Text,
    /// The question that this answers.
    pub question: Option<String>,
    /// Written by git vx, not by the commander.
    pub automatic: bool,
    /// A commit to merge into the camp before the soldier hears it.
    pub merge: Option<Sha>,
}

impl Message {
    pub fn said_again(&self) -> Prompted {
        Prompted {
            text: self.text.clone(),
            automatic: self.automatic,
            merge: self.merge,
            round: None,
            about: Vec::new(),
        }
    }
}

/// Its fields lie behind a pointer. They take two kilobytes, and long lists of tasks are sorted and
/// passed on.
#[derive(Clone, Debug, PartialEq)]
pub struct Task(pub(super) Box<Fields>);

impl Deref for Task {
    type Target = Fields;

    fn deref(&self) -> &Fields {
        &self.0
    }
}

impl DerefMut for Task {
    fn deref_mut(&mut self) -> &mut Fields {
        &mut self.0
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fields {
    pub id: TaskId,
    pub order: Box<Order>,
    pub edits: Option<Box<Edits>>,
    /// The clone that made it.
    pub origin: CloneId,
    /// The name of whoever made it.
    pub owner: String,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    /// The highest clock among its events.
    pub clock: u32,
    /// The clock of the event that last changed what the commander has to do.
    pub news_clock: u32,
    /// A later release wrote something in it that this one would have to understand to change it.
    pub read_only: bool,

    pub status: Status,
    pub reason: Option<Reason>,
    pub detail: Option<String>,
    pub summary: Option<String>,
    pub struck: Option<Struck>,

    pub queued: Option<Queued>,
    /// Its turn has ended with proof, and its runner is verifying or landing that.
    pub is_being_checked: bool,
    /// It is queued or paused with proof that only has to be examined again.
    pub needs_only_checks: bool,
    /// It has failed only in that it may not land unattended.
    pub awaits_person: bool,
    /// Why it has paused or fallen short, where that is no fault of its soldier.
    pub setback: Option<Setback>,
    /// What its latest turns have paused for, and how many in a row have.
    pub setbacks_in_a_row: Option<(Cause, u32)>,
    /// The latest of each kind. `all_notices` adds those about its present work.
    pub notices: Vec<Notice>,
    /// Each shows the clone that wrote it that its own user asked for the task's commands.
    pub seals: Vec<Sha>,
    /// How often a worker has claimed it.
    pub attempt: u32,
    /// How many turns in a row were interrupted since it was last queued.
    pub interruptions: u32,
    pub turn: u32,
    pub run: Option<Run>,
    pub conversation: Option<ConversationId>,
    pub messages: Vec<Message>,
    /// How many messages a turn has been given, and how many of those a turn has seen through.
    pub messages_given: usize,
    pub messages_heard: usize,
    pub question: Option<Question>,
    pub answer: Option<Text>,
    pub pause: Option<Pause>,
    pub pauses_in_a_row: u32,
    /// Nothing was added since it last paused.
    pub idle_since_pause: bool,

    /// Where its first turn started.
    pub base_commit: Option<Sha>,
    /// The later states of its parent's work that it has followed, oldest first.
    pub footings: Vec<Sha>,
    pub work: Option<Work>,
    /// For a lane, its commits when a turn last ended, before anything that `finish` took in afterwards.
    pub commits_by_soldier: Vec<Sha>,
    pub head_before_turn: Option<Sha>,
    /// The branch's tip after each turn.
    pub turn_heads: Vec<Option<Sha>>,
    pub report: Option<Text>,
    pub usage: Usage,
    /// The part of `usage` that the present conversation spent.
    pub conversation_usage: Usage,
    /// The harnesses whose cost is missing from `usage`.
    pub unpriced: Vec<Harness>,
    pub soldier_checks: Vec<CheckRun>,
    /// The level that was in force in its last turn.
    pub sandbox: Option<SandboxLevel>,
    /// Why that turn was not confined, if it should have been, and what would change that.
    pub why_unconfined: Option<String>,
    /// What its latest turn brought home from a worker.
    pub transcript_end: Option<String>,

    pub waivers: Vec<Waiver>,
    pub checked: Option<Box<Checked>>,
    pub checked_by: Option<CloneId>,
    pub review: Option<Box<Review>>,
    /// How it fared when its race was last judged.
    pub ranked: Option<Box<Ranked>>,
    /// It has won, and only git vx has sent it back since, as for a conflict.
    pub is_mending_its_win: bool,
    /// Up to which commit a person has reviewed it, on each clone where one has.
    pub read: Vec<(CloneId, Sha)>,
    pub pr: Option<Box<PullRequest>>,
    /// None once it is queued or running again.
    pub following: Option<Following>,
    pub exchange: Exchange,
    /// The heads that this pull request had before its present one, oldest first.
    pub earlier_pull_heads: Vec<Sha>,
    /// A move of the base that was announced, and is not yet known to have happened.
    pub landing: Option<Box<Landing>>,
    pub landed: Option<Landed>,
    /// One for each part that has landed, oldest first.
    pub moves: Vec<Move>,
    /// With the clone that noticed.
    pub undone: Option<Box<(Undone, CloneId)>>,
    /// The same for `Undone::back_at`.
    pub restored: Option<Box<(Sha, CloneId)>>,
    pub lane: LaneRecord,
}

impl Task {
    /// A task as its `created` event leaves it.
    pub(super) fn new(
        id: TaskId,
        order: Box<Order>,
        origin: CloneId,
        at: Timestamp,
        clock: u32,
    ) -> Self {
        Self(Box::new(Fields {
            id,
            seals: order.seal.into_iter().collect(),
            order,
            edits: None,
            origin,
            owner: String::new(),
            created_at: at,
            updated_at: at,
            clock,
            news_clock: clock,
            read_only: false,
            status: Status::Pending,
            reason: None,
            detail: None,
            summary: None,
            struck: None,
            is_being_checked: false,
            needs_only_checks: false,
            awaits_person: false,
            setback: None,
            setbacks_in_a_row: None,
            notices: Vec::new(),
            queued: None,
            attempt: 0,
            interruptions: 0,
            turn: 0,
            run: None,
            conversation: None,
            messages: Vec::new(),
            messages_given: 0,
            messages_heard: 0,
            question: None,
            answer: None,
            pause: None,
            pauses_in_a_row: 0,
            idle_since_pause: false,
            base_commit: None,
            footings: Vec::new(),
            work: None,
            commits_by_soldier: Vec::new(),
            head_before_turn: None,
            turn_heads: Vec::new(),
            report: None,
            usage: Usage::default(),
            conversation_usage: Usage::default(),
            unpriced: Vec::new(),
            soldier_checks: Vec::new(),
            sandbox: None,
            why_unconfined: None,
            transcript_end: None,
            waivers: Vec::new(),
            checked: None,
            checked_by: None,
            review: None,
            ranked: None,
            is_mending_its_win: false,
            read: Vec::new(),
            pr: None,
            following: None,
            exchange: Exchange::default(),
            earlier_pull_heads: Vec::new(),
            landing: None,
            landed: None,
            moves: Vec::new(),
            undone: None,
            restored: None,
            lane: LaneRecord::default(),
        }))
    }

    pub fn is_open(&self) -> bool {
        self.struck.is_none()
    }

    pub fn is_wholly_landed(&self) -> bool {
        self.landed.as_ref().is_some_and(Landed::is_whole)
    }

    /// It has neither landed nor been struck.
    pub fn is_in_play(&self) -> bool {
        self.is_open() && !self.is_wholly_landed()
    }

    /// It has proof, and no turn is under way or due that could change its work.
    pub fn is_finished(&self) -> bool {
        let has_proof =
            matches!(self.status, Status::Done | Status::Shipped) || self.can_be_overruled();
        has_proof && !self.is_active()
    }

    /// The commit with which all its work reached its base, here or on the forge.
    pub fn commit_on_base(&self) -> Option<Sha> {
        match &self.landed {
            Some(landed) if landed.is_whole() => Some(landed.commit),
            _ if self.is_pull_merged() => self.pr.as_ref()?.merge_commit,
            _ => None,
        }
    }

    pub fn is_pull_merged(&self) -> bool {
        self.pr
            .as_ref()
            .is_some_and(|pr| pr.state == PullState::Merged)
    }

    /// An outside board decides what becomes of its work and its camp, so nothing is done with
    /// either unasked.
    pub fn has_outside_owner(&self) -> bool {
        self.is_lane()
    }

    pub fn is_lane(&self) -> bool {
        self.order.lane.is_some()
    }

    /// How a lane was decided. One that was struck with no decision counts as rejected.
    pub fn lane_result(&self) -> Option<LaneResult> {
        if self.lane.result.is_none() && !self.is_open() && self.landed.is_none() {
            return Some(LaneResult::Rejected);
        }
        self.lane.result
    }

    /// In a lane, secrets and protected paths are beyond any waiver.
    pub fn can_waive(&self, gate: Gate) -> bool {
        !self.is_lane() || !matches!(gate, Gate::Secrets | Gate::Protected)
    }

    /// It has failed only because it is held for a person, its base was red, or its reviewer objects.
    pub fn can_be_overruled(&self) -> bool {
        let is_blocked_by_review = self.current_review().is_some_and(Review::blocks);
        self.awaits_person
            || self.cause_of_setback() == Some(Cause::RedBase)
            || self.reason == Some(Reason::Checks) && is_blocked_by_review
    }

    /// A worker holds it, or last did.
    pub fn is_leased(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.lease.is_some())
    }

    pub fn is_discarded(&self) -> bool {
        self.struck.as_ref().is_some_and(|struck| struck.discarded)
    }

    pub fn is_manual(&self) -> bool {
        self.order.soldier.harness == Harness::MANUAL
    }

    /// A turn is under way or due.
    pub fn is_active(&self) -> bool {
        self.status == Status::Running || self.queued.is_some()
    }

    pub fn needs_commander(&self) -> bool {
        self.is_open()
            && !self.is_active()
            && self.status != Status::Pending
            && !self.waits_on_forge()
            && !self.awaits_race()
            && !self.is_runner_up()
    }

    /// Its pull request is open, and nothing can be done until the forge has finished.
    fn waits_on_forge(&self) -> bool {
        match self.watch() {
            Some(Watch::Active) => return true,
            Some(Watch::Idle | Watch::GaveUp | Watch::Lost) => return false,
            Some(Watch::Over) | None => {}
        }
        let Some(pr) = &self.pr else {
            return false;
        };
        self.status == Status::Shipped
            && self.landed.is_none()
            && pr.state == PullState::Open
            && match &pr.obstacle {
                Some(obstacle) => obstacle.waits_for == PullWait::Forge,
                None => pr.checks == PullChecks::Pending,
            }
            && pr.review != PullReview::ChangesRequested
    }

    /// Its pause has run out, or the commander has ended it.
    pub fn is_pause_over(&self, now: Timestamp) -> bool {
        let Some(pause) = &self.pause else {
            return false;
        };
        let unread = &self.messages[self.messages_given..];
        pause.until <= now || unread.iter().any(|message| message.automatic)
    }

    /// Its next start goes straight to the checks, since there is nothing to tell its soldier.
    pub fn skips_its_turn(&self) -> bool {
        self.needs_only_checks && !self.has_unread_messages()
    }

    /// What its soldier has yet to hear through to the end of a turn.
    pub fn unheard_messages(&self) -> &[Message] {
        &self.messages[self.messages_heard..]
    }

    pub fn has_unread_messages(&self) -> bool {
        self.messages.len() > self.messages_given
            || self.edits.as_ref().is_some_and(|edits| edits.owes_a_turn)
    }

    /// The branch that holds its work. A scout has none.
    pub fn branch(&self) -> Option<Branch> {
        if self.order.kind == Kind::Scout {
            return None;
        }
        let Some(lane) = &self.order.lane else {
            return Some(Branch::of_mission(self.id));
        };
        // Another clone may have written the name, and a strike deletes that branch.
        lane.branch
            .clone()
            .filter(|branch| branch.as_str().starts_with(LANE_BRANCHES))
    }

    /// The name under which it has been shipped, or will be.
    pub fn pushed_as(&self) -> Option<Branch> {
        let own = self.branch()?;
        let chosen = match &self.pr {
            Some(pr) => &pr.branch,
            None => &self.order.branch,
        };
        Some(chosen.clone().unwrap_or(own))
    }

    pub fn head(&self) -> Option<Sha> {
        self.work.as_ref().map(|work| work.head)
    }

    pub fn commits(&self) -> &[Sha] {
        self.work.as_ref().map_or(&[], |work| &work.commits)
    }

    /// Every commit at which the base is known to have stood during this task.
    pub fn known_bases(&self) -> Vec<Sha> {
        let merged = self.messages.iter().filter_map(|message| message.merge);
        self.base_commit
            .into_iter()
            .chain(self.work.as_ref().map(|work| work.base))
            .chain(merged)
            .chain(self.footings.iter().copied())
            .collect()
    }

    pub fn run_id(&self) -> Option<EventId> {
        self.run.as_ref().map(|run| run.id.clone())
    }

    /// The clone that has its camp and conversation.
    pub fn home(&self) -> &CloneId {
        self.run.as_ref().map_or(&self.origin, |run| &run.clone)
    }

    pub fn runs_on(&self, clone: &CloneId) -> bool {
        self.status == Status::Running && self.home() == clone
    }

    /// The latest examination, if the work has not changed since.
    pub fn current_check(&self) -> Option<&Checked> {
        self.checked
            .as_deref()
            .filter(|checked| Some(checked.head) == self.head())
    }

    pub fn current_review(&self) -> Option<&Review> {
        self.review
            .as_deref()
            .filter(|review| Some(review.head) == self.head())
    }

    /// Oldest first.
    pub fn age_key(&self) -> (Timestamp, Option<u32>, TaskId) {
        (self.created_at, self.order.position, self.id)
    }

    /// An ending for its latest turn, with nothing else to record.
    pub fn ending(&self, outcome: Outcome, detail: impl Into<String>) -> Ended {
        Ended::new(self.run_id(), outcome, Some(detail.into()))
    }
}

impl Remark {
    pub fn blocks(&self) -> bool {
        self.severity != Severity::Info
    }
}

impl std::fmt::Display for Remark {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, "{file}:{line}: ")?,
            (Some(file), None) => write!(f, "{file}: ")?,
            (None, _) => {}
        }
        write!(f, "{}: {}", self.severity, self.summary)
    }
}

impl Review {
    /// A review of `head` with nothing in it yet.
    pub fn of(head: Sha) -> Self {
        Self {
            head,
            findings: Vec::new(),
            title: None,
            description: None,
            skipped: None,
            usage: None,
            harness: None,
        }
    }

    pub fn blocks(&self) -> bool {
        self.findings.iter().any(Remark::blocks)
    }
}
