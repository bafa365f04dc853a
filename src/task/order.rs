//! What the commander asked for.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    AgentName, Branch, Harness, Limit, Sha, Subfolder, TaskId, Text,
    event::{Feature, Gate, Requires},
    race,
};
use crate::text::words;

words!(Kind {
    /// Changes code, in commits
    Mission = "mission",
    /// Investigates and writes a report
    Scout = "scout",
});

words!(SandboxLevel {
    /// Nothing is confined
    Off = "off",
    /// It cannot write your checkouts, the shared git directory, or another task's camp
    Repo = "repo",
    /// Also, your home folder is read-only, keys are hidden, and checks have no network
    Strict = "strict",
});

words!(Pane { Tmux = "tmux", Herdr = "herdr" });
words!(LaneMode {
    /// One sandboxed `codex exec`
    Exec = "exec",
    /// A long objective, driven through `codex app-server`
    Goal = "goal",
    Skipped = "skipped",
});

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Order {
    pub title: String,
    /// The commander gave the title. Any other is a part of the prompt, and stays out of history.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub titled: bool,
    pub kind: Kind,
    pub agent: AgentName,
    pub prompt: Text,
    pub criteria: Option<Text>,
    /// The branch that it was sent to. See `start`, and `Project::target_of` for where it lands.
    pub base: Branch,
    /// Where the work starts, when that is not the tip of `base`.
    pub from: Option<Sha>,
    /// The task whose branch is `base`, where this one waits until that is done.
    pub on: Option<TaskId>,
    /// The tip of the commander's own work with which its branch begins. It descends from `from`.
    pub brought: Option<Sha>,
    /// The task whose landing this one undoes.
    pub reverts: Option<TaskId>,
    /// The issue that its prompt quotes.
    pub source: Option<Box<Source>>,
    pub race: Option<Box<race::Entry>>,
    /// A higher one starts first.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub priority: i32,
    /// The address of whoever made it. The event has their name.
    pub email: Option<String>,
    /// The folder that it was sent from, where that is not the top.
    pub folder: Option<Subfolder>,
    /// The name to ship it under. See `Task::pushed_as`.
    pub branch: Option<Branch>,
    pub soldier: Soldier,
    #[serde(default)]
    pub scope: Vec<String>,
    /// Its scope is then a part of its seal, so that no other clone can widen it.
    #[serde(skip)]
    pub has_edited_scope: bool,
    #[serde(default)]
    pub checks: Vec<String>,
    #[serde(default)]
    pub after: Vec<TaskId>,
    pub turn_timeout: Option<Limit>,
    pub max_tokens: Option<u64>,
    pub pane: Option<Pane>,
    #[serde(default)]
    pub verify: bool,
    #[serde(default)]
    pub land: bool,
    /// Its runner ships it and follows the pull request. With `land`, it merges that too.
    #[serde(default)]
    pub ship: bool,
    /// A reviewer must pass it before it counts as verified, or lands.
    #[serde(default)]
    pub review: bool,
    /// The gates that are waived in advance, for whatever its soldier does.
    #[serde(default)]
    pub allow: Vec<Gate>,
    /// Why they are.
    pub reason: Option<String>,
    /// Outweighs the setting `sandbox.level`.
    pub sandbox: Option<SandboxLevel>,
    /// The settings named a level when it was made. A release with no sandbox must not run it.
    #[serde(skip)]
    pub has_level_in_settings: bool,
    /// Meant for a worker, not for the clone that made it.
    #[serde(default)]
    pub remote: bool,
    /// Orders tasks that were made at the same instant.
    pub position: Option<u32>,
    pub lane: Option<LaneOrder>,
    /// See `Queued::seal`.
    pub seal: Option<Sha>,
    /// The stored word, where it is a kind that this release does not know.
    #[serde(skip)]
    pub unknown_kind: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Source {
    pub url: String,
    pub number: u64,
}

fn is_zero(number: &i32) -> bool {
    *number == 0
}

/// Where a task's work begins. That need not be the branch that it lands on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Start {
    /// Wherever the base stands when its first turn starts.
    Tip,
    Commit(Sha),
    /// On the work of another task, whose branch was given as the base.
    Task(TaskId),
}

impl Order {
    /// A mission with nothing else said of it.
    pub fn plain(title: String, prompt: Text, base: Branch, soldier: Soldier) -> Self {
        Self {
            agent: AgentName::from_title(&title),
            title,
            titled: false,
            kind: Kind::Mission,
            prompt,
            criteria: None,
            base,
            from: None,
            on: None,
            brought: None,
            reverts: None,
            source: None,
            race: None,
            priority: 0,
            email: None,
            has_edited_scope: false,
            folder: None,
            branch: None,
            soldier,
            scope: Vec::new(),
            checks: Vec::new(),
            after: Vec::new(),
            turn_timeout: None,
            max_tokens: None,
            pane: None,
            verify: false,
            land: false,
            ship: false,
            review: false,
            allow: Vec::new(),
            reason: None,
            sandbox: None,
            has_level_in_settings: false,
            remote: false,
            position: None,
            lane: None,
            seal: None,
            unknown_kind: None,
        }
    }

    /// As much as can be made out of a `created` line that cannot be read whole. It is enough to
    /// show the task, and must never be run. None for any other line.
    pub(super) fn outline(line: &[u8]) -> Option<Self> {
        let stored: Value = serde_json::from_slice(line).ok()?;
        if stored["type"] != "created" {
            return None;
        }
        let title = String::deserialize(&stored["title"]).unwrap_or_default();
        let prompt = Text::deserialize(&stored["prompt"]).unwrap_or_else(|_| "".into());
        let base = match Branch::deserialize(&stored["base"]) {
            Ok(base) => base,
            Err(_) => "unknown".parse().ok()?,
        };
        let harness =
            Harness::deserialize(&stored["soldier"]["harness"]).unwrap_or(Harness::MANUAL);
        let mut order = Self::plain(title, prompt, base, Soldier::plain(harness));
        if let Ok(agent) = AgentName::deserialize(&stored["agent"]) {
            order.agent = agent;
        }
        match Kind::deserialize(&stored["kind"]) {
            Ok(kind) => order.kind = kind,
            Err(_) => order.unknown_kind = stored["kind"].as_str().map(str::to_owned),
        }
        Some(order)
    }

    /// The title, if it may be shown in a commit or a pull request.
    pub fn public_title(&self) -> Option<&str> {
        self.titled.then_some(&self.title)
    }

    pub fn kind_word(&self) -> &str {
        self.unknown_kind.as_deref().unwrap_or(self.kind.word())
    }

    pub fn start(&self) -> Start {
        match (self.from, self.parent()) {
            (Some(commit), _) => Start::Commit(commit),
            (None, Some(parent)) => Start::Task(parent),
            (None, None) => Start::Tip,
        }
    }

    pub fn stack_on(&mut self, parent: TaskId) {
        self.base = Branch::of_mission(parent);
        self.on = Some(parent);
        self.from = None;
    }

    /// The task whose branch is this one's base.
    pub fn parent(&self) -> Option<TaskId> {
        TaskId::of_branch(&self.base)
    }

    /// Those of `after`, and the one that it is stacked on.
    pub fn waits_for(&self) -> impl DoubleEndedIterator<Item = TaskId> {
        self.after.iter().copied().chain(self.parent())
    }

    /// The event that keeps a release from running it, if that release would ignore a part of it.
    pub fn requires(&self) -> Option<Requires> {
        let mut features = Vec::new();
        if self.review {
            features.push(Feature::Review);
        }
        if !self.allow.is_empty() {
            features.push(Feature::Allow);
        }
        if self.ship {
            features.push(Feature::Ship);
        }
        if self.branch.is_some() {
            features.push(Feature::Branch);
        }
        if self.on.is_some() {
            features.push(Feature::On);
        }
        if self.brought.is_some() {
            features.push(Feature::Brought);
        }
        if self.race.is_some() {
            features.push(Feature::Race);
        }
        if self.sandbox.is_some() || self.has_level_in_settings {
            features.push(Feature::Sandbox);
        }
        if features.is_empty() {
            return None;
        }
        Some(Requires {
            critical: true,
            features,
        })
    }

    /// Binds `key` to everything in a stored order that makes a machine run or accept something.
    /// Stored seals were made from the first list, so more is added only for an order that uses it.
    pub fn sealed_with(&self, key: &str, id: TaskId) -> Sha {
        let mut order = serde_json::json!([
            self.prompt,
            self.soldier.harness,
            self.soldier.args,
            self.soldier.run,
            self.checks,
            self.base,
            self.land
        ]);
        if self.review || !self.allow.is_empty() || self.branch.is_some() {
            order = serde_json::json!([order, self.review, self.allow, self.reason]);
        }
        if let Some(branch) = &self.branch {
            order = serde_json::json!([order, branch]);
        }
        if let Some(level) = self.sandbox {
            order = serde_json::json!([order, "sandbox", level]);
        }
        if self.ship {
            order = serde_json::json!([order, "ship"]);
        }
        if self.has_edited_scope {
            order = serde_json::json!([order, "scope", self.scope]);
        }
        Sha::digest(&[key, &id.to_string(), &order.to_string()])
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Soldier {
    pub harness: Harness,
    pub model: Option<String>,
    pub effort: Option<String>,
    #[serde(default)]
    pub args: Vec<String>,
    pub run: Option<Text>,
    /// The profile that takes over when this soldier's provider will not serve it.
    pub fallback: Option<String>,
    /// The profile that it is, where no flag has changed that.
    pub profile: Option<String>,
}

impl Soldier {
    /// With the harness's own default model.
    pub fn plain(harness: Harness) -> Self {
        Self {
            harness,
            model: None,
            effort: None,
            args: Vec::new(),
            run: None,
            fallback: None,
            profile: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LaneOrder {
    /// The card's id on the outside board.
    pub card: String,
    pub mode: LaneMode,
    pub branch: Option<Branch>,
    /// Its camp stays after the decision.
    #[serde(default)]
    pub keep: bool,
}
