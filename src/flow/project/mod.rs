//! One repository, with its ledger, its camps and its settings.

mod base;
mod checkout_hook;
pub mod confined;
mod held;
mod here;
mod parents;
mod paths;
pub mod pinned;
mod settings;
mod successor;

use std::{cell::RefCell, path::Path, rc::Rc};

use anyhow::Result;
use jiff::Timestamp;

use crate::{
    camp::{Camp, Pool, Purpose},
    flow::progress::Progress,
    gate::Evidence,
    git::Repo,
    hook::camps::CampHooks,
    ledger::Ledger,
    process::Environment,
    soldier::mailbox::Mailbox,
    task::{
        CloneId, Sha, Task, TaskId, Text,
        event::{Body, Waiver},
    },
};

pub use base::{MovedBase, WORKERS_BASES};
pub use checkout_hook::CheckoutHook;
pub use held::{Held, TaskContext};
pub use here::Surroundings;
pub use parents::DEEPEST_STACK;
pub use paths::Paths;
pub use successor::Successor;

pub struct Project {
    pub repo: Rc<Repo>,
    pub ledger: Rc<Ledger>,
    pub pool: Pool,
    pub paths: Paths,
    pub progress: Rc<dyn Progress>,
    successors: successor::Findings,
    /// The bases that this process has moved, until `post_merge` has told the user's hook of them.
    pub moved_bases: RefCell<Vec<MovedBase>>,
}

impl Project {
    /// Opens the repository that git would find from `folder` with these variables.
    pub fn open(
        folder: &Path,
        environment: &Environment,
        progress: Box<dyn Progress>,
    ) -> Result<Self> {
        let repo = Rc::new(Repo::open(folder, environment)?);
        let paths = Paths::of(&repo)?;
        let progress: Rc<dyn Progress> = progress.into();
        let narrator = progress.clone();
        repo.waiter.also_tell(move |wait| {
            if let Some(wait) = wait {
                narrator.step(wait);
            }
        });
        Ok(Self {
            ledger: Ledger::new(repo.clone(), repo.state_folder()),
            pool: Pool::new(repo.clone(), paths.camps(), repo.state_folder()),
            repo,
            paths,
            progress,
            successors: successor::Findings::default(),
            moved_bases: RefCell::default(),
        })
    }

    pub fn environment(&self) -> &Environment {
        &self.repo.environment
    }

    pub fn now(&self) -> Timestamp {
        self.environment().now()
    }

    /// The name of this clone in the ledger.
    pub fn me(&self) -> &CloneId {
        &self.ledger.identity().clone
    }

    /// Whether this clone has, or will have, the task's camp and conversation.
    pub fn is_home_of(&self, task: &Task) -> bool {
        task.home() == self.me()
    }

    /// Whether this clone's own user asked for the task's commands.
    pub fn trusts(&self, task: &Task) -> bool {
        self.ledger.identity().trusts(task)
    }

    /// Whether the user made the task, here or on another clone, or has taken it over with `start`.
    pub fn is_mine(&self, task: &Task) -> bool {
        if task.origin == *self.me() {
            return true;
        }
        let user = self.repo.user();
        let is_same_person = match &task.order.email {
            Some(email) => email.eq_ignore_ascii_case(&user.email),
            // The first release recorded only the name.
            None => task.owner == user.name,
        };
        is_same_person || !task.is_leased() && self.trusts(task)
    }

    pub fn task(&self, id: TaskId) -> Result<Task> {
        self.ledger.read()?.get(id)
    }

    /// Appends one event, and returns the task as it then stands.
    pub fn record(&self, id: TaskId, event: impl Into<Body>) -> Result<Task> {
        let event = event.into();
        self.ledger
            .write(|tx| tx.append(id, event.clone()).cloned())
    }

    /// A text that an event may or may not have, read from the ledger if it is stored apart.
    pub fn optional_text(&self, text: Option<&Text>) -> Result<Option<String>> {
        text.map(|text| self.ledger.text(text)).transpose()
    }

    pub fn mailbox(&self, task: &Task) -> Mailbox {
        Mailbox::of(self.paths.home(), task)
    }

    pub fn evidence(&self) -> Evidence {
        Evidence::in_folder(self.paths.evidence())
    }

    /// The waivers that count for the task's work up to `head`: those that were given on this clone
    /// for that very work, and those that its own user gave in advance.
    pub fn waivers(&self, task: &Task, head: Sha) -> Vec<Waiver> {
        let mut waivers = self.evidence().waivers(task, head);
        if !task.order.allow.is_empty() && self.trusts(task) {
            let in_advance = task
                .order
                .allow
                .iter()
                .filter(|gate| task.can_waive(**gate));
            waivers.extend(in_advance.map(|gate| Waiver {
                gate: *gate,
                reason: task.order.reason.clone().unwrap_or_default(),
                head,
            }));
        }
        waivers
    }

    pub fn camp_hooks(&self) -> CampHooks<'_> {
        CampHooks {
            repo: &self.repo,
            prefix: Purpose::Soldiers.prefix(),
        }
    }

    /// Makes sure that our hooks guard a soldier's camp.
    pub fn install_hooks(&self, camp: &Camp) -> Result<()> {
        self.camp_hooks()
            .install(&camp.worktree, || self.pool.lock())
    }

    /// The task of this repository whose soldier, setup or check started this process.
    pub fn calling_task(&self) -> Result<Option<Task>> {
        let named = self.environment().text("VEXILLUM_TASK");
        match named.and_then(|id| id.parse().ok()) {
            Some(id) => self.ledger.read()?.try_get(id),
            None => Ok(None),
        }
    }
}
