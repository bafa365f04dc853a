//! Exchanges the ledger with a remote: fetch, union, and push without force.

use std::{cell::RefCell, collections::BTreeSet, time::Duration};

use anyhow::Result;

use super::{branches, leases};
use crate::{
    flow::{
        facts::reconcile,
        project::{Project, WORKERS_BASES},
        run::queue,
    },
    git::{Push, PushHooks},
    ledger::NotesRef,
    process::{self, OrTrace, Tenure, Wanted, control::Stopped},
    refusal::{Code, Refusal},
    task::{Branch, Sha, Status, Task, TaskId},
    text::count,
};

/// How often a push is tried again after another clone got there first.
const MOST_TRIES: u32 = 12;
/// From this try on, a push that is refused although the remote has not moved is not tried again.
const TRIES_WITHOUT_NEWS: u32 = 4;

pub struct Remote<'a> {
    pub project: &'a Project,
    pub name: String,
    /// It also fetches every branch, to serve as a worker's bases.
    pub(super) is_for_worker: bool,
    /// The tasks of which news has come in so far. A worker keeps no such list.
    pub came: RefCell<BTreeSet<TaskId>>,
}

#[derive(Default)]
pub struct Synced {
    pub received: bool,
    pub sent: bool,
    /// The branches that were pushed.
    pub branches: Vec<String>,
    /// The tasks of which news went out.
    pub went: BTreeSet<TaskId>,
}

/// A ref to push.
pub(super) type Update = (Sha, String);

impl<'a> Remote<'a> {
    /// With no name, it is `ship.remote`.
    pub fn open(project: &'a Project, name: Option<&str>) -> Result<Self> {
        let name = match name {
            Some(name) => name.to_owned(),
            None => project.remote(&project.settings_on(None)?),
        };
        // This refuses a remote that does not exist.
        project.repo.remote_url(&name)?;
        Ok(Self {
            project,
            name,
            is_for_worker: false,
            came: RefCell::default(),
        })
    }

    /// Where this clone keeps its copies of the remote's `refs/vexillum/*`.
    fn mirror(&self) -> String {
        format!("{}{}/", NotesRef::FETCHED, self.name)
    }

    /// What the names of the remote's missions begin with here.
    pub(super) fn missions(&self) -> String {
        format!("refs/remotes/{}/{}", self.name, Branch::MISSIONS)
    }

    /// The remote's tip of `notes`, as it was last fetched.
    fn their_tip(&self, notes: NotesRef) -> Result<Option<Sha>> {
        self.project.repo.find_ref(&(self.mirror() + notes.name()))
    }

    /// Receives, and then sends.
    pub fn exchange(&self) -> Result<Synced> {
        self.try_exchange().or_else(|error| {
            // A fetch and a push read all of the ledger's history, and so meet damage that nothing
            // else does.
            if may_be_damage(&error) && self.project.ledger.recover()? {
                return self.try_exchange();
            }
            Err(error)
        })
    }

    /// It starts over when another clone got there first.
    fn try_exchange(&self) -> Result<Synced> {
        let project = self.project;
        let mut synced = Synced::default();
        let mut last_refused_at = None;
        let mut complaint = String::new();
        for tries in 1..=MOST_TRIES {
            synced.received |= self.receive()?;
            let theirs = [
                self.their_tip(NotesRef::Tasks)?,
                self.their_tip(NotesRef::Receipts)?,
            ];
            // The notes are read before the branches, so that no result goes out ahead of its branch.
            let notes = self.outgoing_notes()?;
            let branches = branches::outgoing(self)?;
            if notes.is_empty() && branches.is_empty() {
                return Ok(synced);
            }
            if tries >= TRIES_WITHOUT_NEWS && last_refused_at == Some(theirs) {
                break;
            }

            self.announce_first_sync()?;
            let pushed = branches::send(self, &branches)?;
            synced.sent |= !pushed.is_empty();
            synced.branches.extend(branch_names(&pushed));
            if notes.is_empty() {
                return Ok(synced);
            }
            let went = self.unsent_tasks()?;
            match project.repo.push(&self.name, &notes, PushHooks::Skip)? {
                Push::Accepted => {
                    return Ok(Synced {
                        sent: true,
                        went,
                        ..synced
                    });
                }
                Push::Rejected(why) => complaint = why,
            }
            last_refused_at = Some(theirs);
            back_off(project, tries)?;
        }
        Err(Code::Refused
            .because(format!("{} keeps refusing the push", self.name))
            .evidence(complaint.lines())
            .into())
    }

    /// Receives, and says what an exchange would send.
    pub fn rehearse(&self) -> Result<Synced> {
        let received = self.receive()?;
        let notes = self.outgoing_notes()?;
        let branches = branches::outgoing(self)?;
        let sent = !notes.is_empty() || !branches.is_empty();
        if sent {
            self.say_what_is_published()?;
        }
        Ok(Synced {
            received,
            sent,
            branches: branch_names(&branches),
            went: self.unsent_tasks()?,
        })
    }

    /// Takes in what the remote has. Returns whether that was news.
    pub fn receive(&self) -> Result<bool> {
        let project = self.project;
        self.fetch()?;
        let before = project.ledger.open_tasks()?;
        let tip_before = project.ledger.read()?.tip;
        let mut is_news = false;
        for notes in NotesRef::BOTH {
            let ours = project.repo.find_ref(notes.public())?;
            is_news |= project.ledger.absorb(notes, self.their_tip(notes)?)? != ours;
        }
        let open = project.ledger.open_tasks()?;
        if is_news {
            interrupt_lost(project, &before)?;
        }
        if is_news && !self.is_for_worker {
            self.came
                .borrow_mut()
                .extend(project.ledger.read()?.changed_since(tip_before)?);
        }
        requeue_unheard(project, &open)?;
        leases::expire(project, &open)?;
        // What this finds is recorded now, so that it goes out with the same push.
        reconcile::open_tasks(project)?;
        Ok(is_news)
    }

    fn fetch(&self) -> Result<()> {
        let mut refspecs = vec![
            format!("+refs/vexillum/*:{}*", self.mirror()),
            format!("+refs/heads/{}*:{}*", Branch::MISSIONS, self.missions()),
        ];
        if self.is_for_worker {
            refspecs.push(format!("+refs/heads/*:{WORKERS_BASES}*"));
        }
        // Two fetches at once would fight over the same refs.
        let _lock = self.project.repo.waiter.acquire(Wanted {
            path: &self.project.paths.fetch_lock(),
            what: "another fetch",
            tenure: Tenure::Long,
        })?;
        self.project.repo.fetch(&self.name, &refspecs)
    }

    fn unsent_tasks(&self) -> Result<BTreeSet<TaskId>> {
        let theirs = self.their_tip(NotesRef::Tasks)?;
        Ok(BTreeSet::from_iter(
            self.project.ledger.read()?.changed_since(theirs)?,
        ))
    }

    fn outgoing_notes(&self) -> Result<Vec<Update>> {
        let mut updates = Vec::new();
        for notes in NotesRef::BOTH {
            if let Some(ours) = self.project.repo.find_ref(notes.public())?
                && Some(ours) != self.their_tip(notes)?
            {
                updates.push((ours, notes.public().to_owned()));
            }
        }
        Ok(updates)
    }

    fn announce_first_sync(&self) -> Result<()> {
        let told = self.project.paths.first_sync(&self.name);
        if told.exists() {
            return Ok(());
        }
        self.say_what_is_published()?;
        process::write_atomically(&told, "", 0o666)
    }

    fn say_what_is_published(&self) -> Result<()> {
        self.project.progress.note(&format!(
            "sync publishes to {} the whole ledger ({}): prompts, questions, answers, summaries, \
             reports and the output of failed checks; also receipts, and the branches of finished \
             missions. They go for good, since the ledger cannot be rewritten. Transcripts stay here, unless a task fails on a worker.",
            self.name,
            count(self.project.ledger.read()?.task_count()?, "task")
        ));
        Ok(())
    }
}

/// Whether git's words, in whatever language, name an object or one of the ledger's refs. A remote
/// that cannot be reached is not worth a look at all of the history.
fn may_be_damage(error: &anyhow::Error) -> bool {
    let words = Refusal::of(error).in_full();
    let mut runs = words.split(|letter: char| !letter.is_ascii_hexdigit());
    words.contains("refs/vexillum") || runs.any(|run| run.parse::<Sha>().is_ok())
}

fn branch_names(updates: &[Update]) -> Vec<String> {
    let branches = updates
        .iter()
        .filter_map(|(_, name)| Branch::from_ref(name));
    branches.map(|branch| branch.to_string()).collect()
}

/// Ends the turns that ran here `before` the news, and that another clone has stopped or claimed.
fn interrupt_lost(project: &Project, before: &[Task]) -> Result<()> {
    for task in before.iter().filter(|task| task.runs_on(project.me())) {
        let now = project.task(task.id)?;
        // The runner of a task that has just landed is tidying up, and is left to finish.
        if !now.runs_on(project.me()) && !now.is_wholly_landed() {
            project.interrupt(task.id, Stopped::Lost);
        }
    }
    Ok(())
}

/// A prompt that crossed with the end of a turn on another clone is still owed a turn.
fn requeue_unheard(project: &Project, open: &[Task]) -> Result<()> {
    for task in open {
        let is_owed = task.has_unread_messages()
            && !task.is_active()
            && matches!(task.status, Status::Done | Status::Unconfirmed)
            && !task.is_wholly_landed();
        // Only the clone that made the task asks, or every clone would.
        if is_owed && task.origin == *project.me() && !task.read_only {
            // A task whose record is full must not stop the exchange.
            let requeued = project.ledger.write(|tx| queue::requeue(tx, task.id));
            requeued.or_trace("queue a task for its unheard prompt");
        }
    }
    Ok(())
}

/// Sleeps for a random time, so that two clones that have collided do not do so again.
pub(super) fn back_off(project: &Project, tries: u32) -> Result<()> {
    let purpose = ["back off", project.me().as_str(), &tries.to_string()];
    let random = u8::from_str_radix(&project.environment().random_hex(1, &purpose)?, 16)?;
    std::thread::sleep(Duration::from_millis(random.into()) * tries.min(8));
    Ok(())
}
