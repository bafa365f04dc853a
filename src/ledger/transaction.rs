//! Events that are published together or not at all.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use serde_json::{Map, Value};

use super::{
    Identity, Receipt, Snapshot, growth, index,
    notes::{self, TEXT_LIMIT},
    snapshot::no_such_task,
};
use crate::{
    git::{RefUpdate, User},
    refusal::Refusal,
    task::{
        AgentName, Order, Sha, Task, TaskId,
        event::{Body, Event, Usage},
        line,
    },
    text::secret,
};

/// Up to this many tasks, each gets a commit of its own, so that `git log --oneline` names it.
const MOST_COMMITS: usize = 32;
/// How many tasks the message of a shared commit lists.
const MOST_LISTED: usize = 1000;

pub struct Transaction<'a> {
    /// The tasks as they were when it began.
    pub before: Snapshot,
    identity: &'a Identity,
    user: User,
    now: Timestamp,
    /// The latest commit that it has staged, or else the one that it began at.
    tip: Option<Sha>,
    /// In the order in which they were first touched.
    drafts: Vec<Draft>,
    /// Where each task is in `drafts`.
    positions: HashMap<TaskId, usize>,
    /// The anchors and the agent names of the tasks that it makes.
    new_anchors: HashMap<TaskId, Sha>,
    new_names: HashSet<AgentName>,
    receipts: Vec<Receipt>,
    other_refs: Vec<RefUpdate>,
    /// What the turns that it ends have spent, which `before` does not have.
    pub spent: Usage,
}

/// A task and its note, with what has been appended so far.
struct Draft {
    anchor: Sha,
    note: Vec<u8>,
    /// `growth::packings_due` of the note as it was stored.
    packings: usize,
    task: Task,
    /// What happened, for the commit's message. Empty if the task was only looked at.
    subjects: Vec<String>,
}

/// What is left to publish once a transaction's commits are staged.
pub(super) struct Finished {
    pub tip: Option<Sha>,
    pub receipts: Vec<Receipt>,
    pub other_refs: Vec<RefUpdate>,
    /// The earlier versions of a note now take enough room to be worth packing.
    pub wants_packing: bool,
}

impl<'a> Transaction<'a> {
    pub(super) fn on(before: Snapshot, identity: &'a Identity) -> Self {
        Self {
            identity,
            user: before.repo.user(),
            now: before.repo.environment.now(),
            tip: before.tip,
            before,
            drafts: Vec::new(),
            positions: HashMap::new(),
            new_anchors: HashMap::new(),
            new_names: HashSet::new(),
            receipts: Vec::new(),
            other_refs: Vec::new(),
            spent: Usage::default(),
        }
    }

    /// Makes the anchor of a new task, and so its id.
    pub fn reserve(&mut self, title: &str) -> Result<TaskId> {
        let repo = &self.before.repo;
        let tree = match self.tip {
            Some(tip) => repo.tree_of(tip)?,
            None => self.before.root.get_mut().write(repo)?,
        };
        let parent = self.tip.map(|tip| tip.to_string()).unwrap_or_default();
        // An id is only the start of a hash, so it can be taken.
        for attempt in 0..u32::MAX {
            // The nonce keeps two clones from making the same anchor in the same second.
            let purpose = [&parent, &attempt.to_string(), self.identity.clone.as_str()];
            let nonce = repo.environment.random_hex(8, &purpose)?;
            let message = format!("task: {}\n\nNonce: {nonce}", secret::mask(title));
            let anchor = repo.stage_commit(tree, self.tip.as_slice(), &message, &self.user)?;
            let id = TaskId::of(anchor);
            if !self.new_anchors.contains_key(&id) && self.before.try_get(id)?.is_none() {
                self.new_anchors.insert(id, anchor);
                self.tip = Some(anchor);
                return Ok(id);
            }
        }
        bail!("no id is free")
    }

    /// Creates a reserved task. Its agent name is lengthened if an open task has it.
    pub fn create(&mut self, id: TaskId, mut order: Order) -> Result<&Task> {
        let anchor = *self
            .new_anchors
            .get(&id)
            .context("the task has no anchor")?;
        order.agent = self.claim_name(&order.agent, id)?;
        let requires = order.requires();
        let body = Body::from(order);
        let subjects = vec![body.subject()];

        // A seal is checked against the order as it is read back, with its secrets masked and its
        // long texts stored. So it can be made only from the finished line.
        let unsealed = self.line(id, 1, body)?;
        let mut task =
            Task::fold(id, unsealed.as_bytes()).context("the new task cannot be read back")?;
        growth::refuse_large_order(&task, unsealed.len())?;
        let seal = self.identity.seal(&task);
        task.seals.push(seal);

        let position = self.add_draft(Draft {
            anchor,
            note: with_seal(&unsealed, seal)?,
            packings: 0,
            task,
            subjects,
        });
        match requires {
            Some(requires) => self.append(id, requires),
            None => Ok(&self.drafts[position].task),
        }
    }

    /// The shortest form of `wanted` that no open task has. The longest holds the whole id.
    fn claim_name(&mut self, wanted: &AgentName, id: TaskId) -> Result<AgentName> {
        let mut name = wanted.clone();
        for candidate in wanted.candidates(id) {
            name = candidate;
            if !self.new_names.contains(&name) && self.before.open_with_name(&name)?.is_empty() {
                break;
            }
        }
        self.new_names.insert(name.clone());
        Ok(name)
    }

    /// The task, with what this transaction has appended.
    pub fn task(&mut self, id: TaskId) -> Result<&Task> {
        let position = self.load(id)?;
        Ok(&self.drafts[position].task)
    }

    /// Every open task, with what this transaction has appended, oldest first.
    pub fn open_tasks(&self) -> Result<Vec<Task>> {
        let mut tasks = self.before.open_tasks()?;
        tasks.retain(|task| !self.positions.contains_key(&task.id));
        for draft in &self.drafts {
            if draft.task.is_open() {
                tasks.push(draft.task.clone());
            }
        }
        tasks.sort_by_cached_key(Task::age_key);
        Ok(tasks)
    }

    /// Refuses an event that would have no effect on the task as it now stands.
    pub fn append(&mut self, id: TaskId, body: impl Into<Body>) -> Result<&Task> {
        let mut body = body.into();
        let position = self.load(id)?;
        let Draft { task, note, .. } = &self.drafts[position];
        if task.read_only || task.clock == line::LAST_CLOCK {
            return Err(Refusal::needs_newer(id).into());
        }
        if !task.accepts(&body, &self.identity.clone) {
            return Err(Refusal::cannot(&format!("record `{}` for", body.word()), task).into());
        }
        if task.is_leased() && task.runs_on(&self.identity.clone) {
            body = super::OwnSecrets::of(&self.before.repo.environment).mask_event(&body)?;
        }
        let subject = body.subject();
        if let Some(requires) = growth::shorten(&mut body, task, note) {
            self.append(id, requires)?;
        }
        let line = self.line(id, self.drafts[position].task.clock + 1, body)?;
        // Applied as it will be read, with its secrets masked and its long texts stored.
        let event = Event::parse(line.as_bytes()).context("the new event cannot be read back")?;

        let draft = &mut self.drafts[position];
        growth::refuse_if_full(&draft.task, &event.body, draft.note.len() + line.len())?;
        if let Body::Ended(ended) = &event.body {
            self.spent = self.spent.plus(ended.usage.unwrap_or_default());
        }
        draft.task.apply(event);
        draft.note.push(b'\n');
        draft.note.extend(line.as_bytes());
        // That it was queued is worth saying only if nothing came of it in the same step.
        draft.subjects.retain(|earlier| earlier != "queued");
        draft.subjects.push(subject);
        Ok(&draft.task)
    }

    pub fn receipt(&mut self, receipt: Receipt) {
        self.receipts.push(receipt);
    }

    /// Moves another ref in the same step.
    pub fn update_ref(&mut self, update: RefUpdate) {
        self.other_refs.push(update);
    }

    /// The position of the task's draft, which is made from the ledger if there is none yet.
    fn load(&mut self, id: TaskId) -> Result<usize> {
        if let Some(position) = self.positions.get(&id) {
            return Ok(*position);
        }
        for stored in self.before.notes(&id.to_string())? {
            let note = notes::content(&self.before.repo, &stored.blobs)?;
            if let Some(task) = Task::fold(id, &note) {
                return Ok(self.add_draft(Draft {
                    anchor: stored.object,
                    packings: growth::packings_due(&note),
                    note,
                    task,
                    subjects: Vec::new(),
                }));
            }
        }
        Err(no_such_task(id).into())
    }

    fn add_draft(&mut self, draft: Draft) -> usize {
        let position = self.drafts.len();
        self.positions.insert(draft.task.id, position);
        self.drafts.push(draft);
        position
    }

    /// The line for a new event. Its long texts are staged as blobs.
    fn line(&mut self, task: TaskId, clock: u32, body: Body) -> Result<String> {
        let repo = &self.before.repo;
        let root = self.before.root.get_mut();
        let clone = &self.identity.clone;
        let purpose = [&task.to_string(), &clock.to_string(), clone.as_str()];
        let event = Event {
            clock,
            id: repo.environment.random_hex(8, &purpose)?.parse()?,
            at: self.now,
            by: self.user.name.clone(),
            clone: clone.clone(),
            body,
        };
        event.line(&mut |text| {
            if text.len() as u64 > TEXT_LIMIT {
                return Err(Refusal::too_large("a text for the ledger", TEXT_LIMIT).into());
            }
            let blob = repo.stage_blob(text.as_bytes())?;
            notes::keep_text(repo, root, blob)?;
            Ok(blob)
        })
    }

    /// Stages the commits that hold all that was appended.
    pub(super) fn finish(mut self) -> Result<Finished> {
        let mut drafts = std::mem::take(&mut self.drafts);
        drafts.retain(|draft| !draft.subjects.is_empty());
        if drafts.len() > MOST_COMMITS {
            self.commit(&drafts, &shared_message(&drafts))?;
        } else {
            for draft in &drafts {
                self.commit(std::slice::from_ref(draft), &draft.subject())?;
            }
        }
        let has_grown = |draft: &Draft| growth::packings_due(&draft.note) > draft.packings;
        Ok(Finished {
            wants_packing: drafts.iter().any(has_grown),
            tip: self.tip,
            receipts: self.receipts,
            other_refs: self.other_refs,
        })
    }

    fn commit(&mut self, drafts: &[Draft], message: &str) -> Result<()> {
        let repo = &self.before.repo;
        let root = self.before.root.get_mut();
        for draft in drafts {
            let blob = repo.stage_blob(&line::union([draft.note.as_slice()]))?;
            notes::set(repo, root, draft.anchor, Some(blob))?;
            index::update(repo, root, draft.anchor, &draft.task, blob)?;
        }
        let tree = root.write(repo)?;
        self.tip = Some(repo.stage_commit(tree, self.tip.as_slice(), message, &self.user)?);
        Ok(())
    }
}

impl Draft {
    fn subject(&self) -> String {
        format!("{} {}", self.task.id, self.subjects.join("; "))
    }
}

fn shared_message(drafts: &[Draft]) -> String {
    let listed = drafts.iter().take(MOST_LISTED);
    let subjects: Vec<String> = listed.map(Draft::subject).collect();
    let list = subjects.join("\n");
    let first = list.lines().next().unwrap_or_default();
    format!("{} tasks, from {first}\n\n{list}", drafts.len())
}

/// A `created` line with `seal` as its last key. The other keys keep their order.
fn with_seal(line: &str, seal: Sha) -> Result<Vec<u8>> {
    let mut keys: Map<String, Value> = serde_json::from_str(line)?;
    keys.insert("seal".into(), seal.to_string().into());
    Ok(serde_json::to_vec(&keys)?)
}
