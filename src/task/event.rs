//! Everything that can happen to a task. `docs/format.md` describes each field; all are kept for good.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    Branch, CloneId, ConversationId, EventId, Harness, Limit, Notice, Order, SandboxLevel, Setback,
    Sha, Soldier, TaskId, edit::Edited, race::Ranked,
};
use crate::text::words;

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    /// One more than the highest that its writer had seen in the task. It orders the events.
    pub clock: u32,
    pub id: EventId,
    pub at: Timestamp,
    pub by: String,
    pub clone: CloneId,
    pub body: Body,
}

/// Declares `Body`, with a variant for each type of event: its fields, and its word in the ledger.
macro_rules! bodies {
    ($($variant:ident($fields:ty) = $word:literal),* $(,)?) => {
        #[derive(Clone, Debug, PartialEq, Serialize)]
        #[serde(untagged)]
        pub enum Body {
            $($variant(Box<$fields>),)*
            /// Written by a later release, or damaged.
            Unknown { critical: bool },
        }

        impl Body {
            pub fn word(&self) -> &'static str {
                match self {
                    $(Self::$variant(_) => $word,)*
                    Self::Unknown { .. } => "unknown",
                }
            }

            pub fn read<'de, D: serde::Deserializer<'de>>(word: &str, fields: D) -> Result<Self, D::Error> {
                match word {
                    $($word => Deserialize::deserialize(fields).map(Self::$variant),)*
                    _ => Err(serde::de::Error::custom("an unknown event")),
                }
            }
        }

        $(impl From<$fields> for Body {
            fn from(fields: $fields) -> Self {
                Self::$variant(Box::new(fields))
            }
        })*
    };
}

bodies! {
    Created(Order) = "created",
    Requires(Requires) = "requires",
    Edited(Edited) = "edited",
    Sealed(Sealed) = "sealed",
    Queued(Queued) = "queued",
    Claimed(Claimed) = "claimed",
    Renewed(Renewed) = "renewed",
    Started(Started) = "started",
    Connected(Connected) = "connected",
    Committed(Committed) = "committed",
    Ended(Ended) = "ended",
    Prompted(Prompted) = "prompted",
    Decided(Decided) = "decided",
    Redispatched(Redispatched) = "redispatched",
    Noticed(Notice) = "noticed",
    Read(Read) = "read",
    Stacked(Stacked) = "stacked",
    Waived(Waiver) = "waived",
    Checked(Checked) = "checked",
    Reviewed(Review) = "reviewed",
    Ranked(Ranked) = "ranked",
    Shipped(PullRequest) = "shipped",
    Followed(Followed) = "followed",
    Landing(Landing) = "landing",
    Landed(Landed) = "landed",
    Undone(Undone) = "undone",
    Lane(LaneRecord) = "lane",
    Struck(Struck) = "struck",
}

words!(Feature { Review = "review", Allow = "allow", Since = "since", Branch = "branch", Sandbox = "sandbox", Ship = "ship", On = "on", Brought = "brought", Race = "race" });

/// The task must not be run without these features. A release that lacks one cannot read this event,
/// sees that it is `critical`, and leaves the task alone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Requires {
    pub critical: bool,
    pub features: Vec<Feature>,
}

/// Follows an edit by a clone that trusted the task before. See `Queued::seal`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sealed {
    pub seal: Sha,
}

/// A person has reviewed the work up to `head`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Read {
    pub head: Sha,
}

/// `onto`, which holds its parent's work, is about to be merged into its branch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stacked {
    pub onto: Sha,
}

/// What had landed has been taken off its base.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Undone {
    /// The commit that reverts it, or else where the base stood. None once the work is back.
    pub commit: Option<Sha>,
    /// The task that made that commit.
    pub task: Option<TaskId>,
    /// Where the base stood when the work was found to be back.
    pub back_at: Option<Sha>,
}

/// The task wants a turn.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Queued {
    /// The clone that is to run it. With none, any worker may.
    pub on: Option<CloneId>,
    /// Shows the clone that wrote it, and no other, that its own user asked for these commands.
    pub seal: Option<Sha>,
    /// Its work is to be examined again as it is, with no turn of its soldier.
    #[serde(default)]
    pub only_checks: bool,
    /// It is to start although every place is taken.
    #[serde(default)]
    pub now: bool,
}

impl Queued {
    pub fn for_checks(on: &CloneId) -> Self {
        Self {
            on: Some(on.clone()),
            only_checks: true,
            ..Self::default()
        }
    }
}

/// A worker took the task. Whatever earlier attempts report from here on has no effect.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claimed {
    pub attempt: u32,
    pub lease: Limit,
    pub seal: Sha,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Renewed {
    pub attempt: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Started {
    pub attempt: u32,
    pub turn: u32,
    pub base_commit: Sha,
}

/// The harness named its conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Connected {
    pub run: EventId,
    pub conversation: ConversationId,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Committed {
    pub run: EventId,
    pub head: Sha,
    /// `head` is one more of its own commits. Otherwise `commits` lists them all.
    #[serde(default)]
    pub on_top: bool,
    /// As in `Work`.
    pub since: Option<Sha>,
    #[serde(default)]
    pub commits: Vec<Sha>,
    #[serde(default)]
    pub subject: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ended {
    /// The `started` or `claimed` event whose turn this judges. None for a task that never started.
    pub run: Option<EventId>,
    pub outcome: Outcome,
    pub detail: Option<String>,
    pub summary: Option<String>,
    pub work: Option<Work>,
    pub report: Option<Text>,
    pub usage: Option<Usage>,
    /// What the soldier ran of the checks. It counts for nothing.
    #[serde(default)]
    pub ran: Vec<CheckRun>,
    /// It has failed only in that it may not land unattended. The commander's `land` takes it.
    #[serde(default)]
    pub awaits_person: bool,
    /// The level that was in force, if a soldier ran in this turn.
    pub sandbox: Option<SandboxLevel>,
    /// Why the soldier was not confined, if it should have been, and what would change that.
    pub why_unconfined: Option<String>,
    /// Why it has paused or fallen short, where that is no fault of its soldier.
    pub setback: Option<Setback>,
    /// The last lines of the turn's transcript, where it has fallen short on a worker.
    pub transcript_end: Option<String>,
}

impl Ended {
    pub fn new(run: Option<EventId>, outcome: Outcome, detail: Option<String>) -> Self {
        Self {
            run,
            outcome,
            detail,
            summary: None,
            work: None,
            report: None,
            usage: None,
            ran: Vec::new(),
            awaits_person: false,
            sandbox: None,
            why_unconfined: None,
            setback: None,
            transcript_end: None,
        }
    }

    /// The ending of a turn whose work is held for a person.
    pub fn for_a_person(run: Option<EventId>, why: &str) -> Self {
        let detail = format!("held for a person: {why}");
        Self {
            awaits_person: true,
            ..Self::new(run, Outcome::Failed(Reason::Checks), Some(detail))
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Done,
    /// There is proof, and the runner goes on to verify it.
    Checking,
    Blocked(Question),
    Paused(Pause),
    Failed(Reason),
    Unconfirmed,
    Interrupted,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub question: String,
    #[serde(default)]
    pub options: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pause {
    pub reason: String,
    pub until: Timestamp,
}

/// Why a task failed. The set is open: a word from a later release is kept as it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Timeout,
    Silence,
    Budget,
    UsageLimit,
    Stopped,
    Policy,
    Harness,
    Setup,
    Checks,
    Abandoned,
    Rejected,
    #[serde(untagged)]
    Other(String),
}

impl std::fmt::Display for Reason {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// What git showed of a task's branch when it was judged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Work {
    pub head: Sha,
    /// The tip of the base at that time.
    pub base: Sha,
    /// Only in a stored event: the commits that the task had up to this one come before `commits`.
    pub since: Option<Sha>,
    /// The task's own commits, oldest first.
    #[serde(default)]
    pub commits: Vec<Sha>,
    #[serde(default)]
    pub added: u64,
    #[serde(default)]
    pub removed: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cost_usd: Option<f64>,
}

impl Usage {
    pub fn tokens(self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }

    /// Tokens were used, and their price is not known. A harness gives zero for a model whose
    /// price it lacks.
    pub fn is_unpriced(self) -> bool {
        self.tokens() > 0 && self.cost_usd.is_none_or(|cost| cost == 0.0)
    }

    /// The tokens that a running total has gained, with no cost.
    pub fn tokens_since(self, before: Self) -> Self {
        Self {
            input_tokens: self.input_tokens.saturating_sub(before.input_tokens),
            output_tokens: self.output_tokens.saturating_sub(before.output_tokens),
            cost_usd: None,
        }
    }

    pub fn plus(self, more: Self) -> Self {
        let cost = [self.cost_usd, more.cost_usd]
            .into_iter()
            .flatten()
            .reduce(|sum, cost| sum + cost);
        Self {
            input_tokens: self.input_tokens.saturating_add(more.input_tokens),
            output_tokens: self.output_tokens.saturating_add(more.output_tokens),
            // Rounded, or sums of floats would show as 0.30000000000000004.
            cost_usd: cost.map(|cost| (cost * 1e8).round() / 1e8),
        }
    }
}

/// Text for the soldier's next turn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prompted {
    pub text: Text,
    /// Written by git vx (a wake-up, a failed check), not by the commander.
    #[serde(default)]
    pub automatic: bool,
    /// The base commit to merge into the camp before the turn.
    pub merge: Option<Sha>,
    /// Why git vx has sent the work back, if it has.
    pub round: Option<Round>,
    /// Names what this passes on from a pull request, so that nothing is passed on twice.
    #[serde(default)]
    pub about: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Round {
    /// A gate, a check or the review objects.
    Checks,
    Conflict,
    /// The forge's checks, its reviewers or its base.
    PullRequest,
    /// A word from a later release.
    #[serde(other)]
    Unknown,
}

impl Prompted {
    /// From git vx itself, with nothing to merge.
    pub fn automatic(text: impl Into<Text>) -> Self {
        Self {
            text: text.into(),
            automatic: true,
            merge: None,
            round: None,
            about: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decided {
    pub text: Text,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Redispatched {
    pub soldier: Soldier,
    #[serde(default)]
    pub keep: bool,
}

words!(Gate { Scope = "scope", Protected = "protected", Secrets = "secrets", Artifacts = "artifacts", Markers = "markers", Tests = "tests" });

/// A gate's findings were accepted, for the work up to `head` only.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Waiver {
    pub gate: Gate,
    pub reason: String,
    pub head: Sha,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckRun {
    pub name: String,
    pub command: String,
    pub exit_code: Option<i32>,
}

impl CheckRun {
    pub fn passed(&self) -> bool {
        self.exit_code == Some(0)
    }
}

/// The result of landing `head` was examined.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checked {
    pub head: Sha,
    pub base: Sha,
    /// What was examined. None when a conflict kept it from being built.
    pub commit: Option<Sha>,
    #[serde(default)]
    pub checks: Vec<CheckRun>,
    /// What stood in the way, with its evidence.
    pub problem: Option<String>,
    /// The base has that same problem without the work.
    #[serde(default)]
    pub red_on_base: bool,
    #[serde(default)]
    pub notices: Vec<Notice>,
    pub tests: Option<TestProof>,
}

words!(
    /// How the checks fare on the base with only a mission's test files applied.
    TestProof { FailWithout = "fail_without_change", PassWithout = "pass_without_change", NoTests = "no_test_files" }
);

words!(Severity { Error = "error", Warning = "warning", Info = "info" });

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Remark {
    pub file: Option<String>,
    pub line: Option<u64>,
    pub severity: Severity,
    pub summary: String,
    #[serde(default)]
    pub needs_human: bool,
}

/// A reviewer's verdict on one commit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Review {
    pub head: Sha,
    #[serde(default)]
    pub findings: Vec<Remark>,
    pub title: Option<String>,
    pub description: Option<Text>,
    /// The commander's reason for going without a review.
    pub skipped: Option<String>,
    pub usage: Option<Usage>,
    /// The reviewer's.
    pub harness: Option<Harness>,
}

words!(PullState { Open = "open", Draft = "draft", Merged = "merged", Closed = "closed" });
words!(PullChecks { None = "none", Pending = "pending", Passed = "passed", Failed = "failed", Unreadable = "unreadable" });
words!(PullReview { None = "none", Approved = "approved", ChangesRequested = "changes_requested", Unreadable = "unreadable" });

/// A pull request as last seen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PullRequest {
    pub number: u64,
    pub url: String,
    pub head: Sha,
    pub state: PullState,
    pub checks: PullChecks,
    pub review: PullReview,
    /// The commit that the tribunal passed and git vx pushed.
    pub pushed: Sha,
    /// The name that it was pushed under, where that is not the name of the task's own branch.
    pub branch: Option<Branch>,
    pub merge_commit: Option<Sha>,
    /// What keeps it from being merged, where the other keys do not tell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub obstacle: Option<PullObstacle>,
}

words!(PullWait { Forge = "forge", Person = "person", Soldier = "soldier" });

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PullObstacle {
    pub waits_for: PullWait,
    /// The words that follow "pull request #1".
    pub why: String,
}

/// How the following of a pull request stands, on the clone that writes this.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Followed {
    pub watch: Watch,
    /// What the soldier has answered so far has been posted.
    #[serde(default)]
    pub answered: bool,
    pub detail: Option<String>,
}

impl Followed {
    pub fn new(watch: Watch, detail: Option<String>) -> Self {
        Self {
            watch,
            answered: false,
            detail,
        }
    }
}

words!(Watch {
    /// It is followed, and its commander need do nothing.
    Active = "active",
    /// It waits for a person. Whatever comes up still goes to its soldier.
    Idle = "idle",
    /// It is not followed any more, since it is merged or was stopped.
    Over = "over",
    /// Its runner could not bring it further.
    GaveUp = "gave_up",
    /// Its runner has died.
    Lost = "lost",
});

/// The base is about to move, so that a landing cut short can be completed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Landing {
    /// The commit before this task's part of the move.
    pub from: Sha,
    /// Where the base goes, and what was checked. In a batch, later tasks lie between `landed.commit` and this.
    pub to: Sha,
    pub landed: Landed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Landed {
    pub commit: Sha,
    pub into: Branch,
    /// The tip of the task's branch.
    pub head: Sha,
    /// The commits taken, where they were not all of the task's.
    #[serde(default)]
    pub only: Vec<Sha>,
}

impl Landed {
    pub fn is_whole(&self) -> bool {
        self.only.is_empty()
    }
}

words!(LaneResult { Accepted = "accepted", Rejected = "rejected", Partial = "partial", TimedOut = "timed_out" });

/// More of a lane's record. Each field that is present replaces the one before.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LaneRecord {
    pub worktree: Option<String>,
    pub command: Option<String>,
    pub result: Option<LaneResult>,
    pub reason: Option<String>,
    pub accepted: Vec<Sha>,
    pub artifacts: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Struck {
    /// Work was given up: it neither landed nor was pushed.
    pub discarded: bool,
    pub salvage: Option<String>,
    /// A scout's report that no turn lived to record.
    pub report: Option<Text>,
    /// The task of its race that has landed.
    pub lost_to: Option<TaskId>,
}

/// Text in an event. The ledger moves long ones into blobs as it writes them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Text {
    Inline(String),
    Stored { blob: Sha },
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self::Inline(text)
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self::Inline(text.to_owned())
    }
}
