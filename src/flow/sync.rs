//! Shares the ledger through a remote: fetch, union, and push without force.

use std::{collections::HashMap, time::Duration};

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use super::{Project, land, reconcile};
use crate::{
    gate::Gates,
    git::Push,
    ledger::Book,
    process,
    task::{
        Branch, Code, Sha, Status, Task,
        event::{Gate, Outcome},
        text::count,
    },
};

const TRIES: u32 = 12;
/// How far apart two machines' clocks may be before it matters, where this clone has not watched the lease itself.
const SKEW: SignedDuration = SignedDuration::from_hours(1);

pub struct Remote<'a> {
    pub project: &'a Project,
    pub name: String,
    /// Also fetch every branch, to serve as a worker's bases.
    pub with_bases: bool,
}

#[derive(Default)]
pub struct Synced {
    pub received: bool,
    pub sent: bool,
    pub branches: Vec<String>,
}

impl<'a> Remote<'a> {
    pub fn new(project: &'a Project, name: Option<String>, with_bases: bool) -> Result<Self> {
        let name = name.map_or_else(|| project.settings_on(None).map(|settings| settings.ship.remote), Ok)?;
        project.repo.remote_url(&name)?;
        Ok(Self { project, name, with_bases })
    }

    fn mirror(&self) -> String {
        format!("refs/vexillum-local/remotes/{}/", self.name)
    }

    fn branches(&self) -> String {
        format!("refs/remotes/{}/{}", self.name, Branch::MISSIONS)
    }

    fn theirs(&self) -> Result<[Option<Sha>; 2]> {
        let [tasks, receipts] = Book::BOTH.map(|book| self.mirror() + book.name());
        self.project.repo.refs([&tasks, &receipts])
    }

    /// Takes in what the remote has. Returns whether that was news.
    pub fn receive(&self) -> Result<bool> {
        let project = self.project;
        let mut refspecs = vec![
            format!("+refs/vexillum/*:{}*", self.mirror()),
            format!("+refs/heads/{}*:{}*", Branch::MISSIONS, self.branches()),
        ];
        refspecs.extend(self.with_bases.then(|| format!("+refs/heads/*:{}*", Project::WORKERS_BASES)));
        // Two fetches at once would fight over the same refs.
        process::Lock::acquire(&project.local("fetch.lock"))
            .and_then(|_lock| project.repo.fetch(&self.name, &refspecs))?;
        let mut received = false;
        for (book, theirs) in Book::BOTH.into_iter().zip(self.theirs()?) {
            let [before] = project.repo.refs([book.refs()[0]])?;
            received |= project.ledger.absorb(book, theirs)? != before;
        }
        self.expire_leases()?;
        Ok(received)
    }

    /// Only just after a fetch, or a renewal that has not arrived would look like none. The lease is timed on this
    /// machine's clock, from when it first saw the task as it now is, so other machines' clocks do not matter.
    fn expire_leases(&self) -> Result<()> {
        let project = self.project;
        let file = project.local("leases.json");
        let seen: HashMap<String, Timestamp> =
            std::fs::read(&file).ok().and_then(|it| serde_json::from_slice(&it).ok()).unwrap_or_default();
        let (mut watched, now) = (HashMap::new(), Timestamp::now());
        for task in project
            .ledger
            .read()?
            .open_tasks()?
            .iter()
            .filter(|task| task.status == Status::Running && task.home() != project.me())
        {
            let Some(lease) = task.run.as_ref().and_then(|run| SignedDuration::try_from(run.lease?.0).ok()) else {
                continue;
            };
            let key = format!("{} {}", task.id, task.clock);
            let since = *watched.entry(key.clone()).or_insert(seen.get(&key).copied().unwrap_or(now));
            if !task.read_only
                && (now.duration_since(since) > lease
                    || now.duration_since(task.updated_at) > lease.saturating_add(SKEW))
            {
                project.record(task.id, task.ending(Outcome::Interrupted, "its worker's lease ran out"))?;
            }
        }
        if watched != seen { process::write_atomically(&file, serde_json::to_vec(&watched)?, 0o666) } else { Ok(()) }
    }

    /// What the remote lacks: the books, and the branches of the finished open missions that ran here.
    fn outgoing(&self) -> Result<Vec<(Sha, String)>> {
        let (project, repo) = (self.project, &self.project.repo);
        let open = reconcile::open_tasks(project)?;
        let there: HashMap<String, Sha> = repo.refs_under(&self.branches())?.into_iter().collect();
        let mut updates = Vec::new();
        // A shipped branch is pushed only by the tribunal.
        let is_finished_here = |task: &&Task| {
            task.status != Status::Running && task.home() == project.me() && task.landed.is_none() && task.pr.is_none()
        };
        for task in
            open.iter().filter(|task| !task.commits().is_empty() && task.order.lane.is_none()).filter(is_finished_here)
        {
            let Some((head, start)) = task.head().filter(|head| repo.has(*head)).zip(task.base_commit) else {
                continue;
            };
            let own = format!("{}{}", self.branches(), task.id);
            // Never forced: work that no longer descends from what is there goes beside it.
            let suffix = match there.get(&own) {
                Some(theirs) if repo.contains(*theirs, head)? => continue,
                Some(theirs) if !repo.contains(head, *theirs)? => format!("-{}", head.short()),
                _ => String::new(),
            };
            if there.contains_key(&(own + &suffix)) && !suffix.is_empty() {
                continue;
            }
            match Gates::new(repo, &[], &[])?
                .arriving(start, head)?
                .iter()
                .find(|finding| finding.gate == Gate::Secrets)
            {
                Some(finding) => {
                    project.progress.warn(&format!("the branch of {} is not pushed: {finding}", task.id.short()))
                }
                None => updates.push((head, Branch::of_mission(task.id).full() + &suffix)),
            }
        }
        for (book, theirs) in Book::BOTH.into_iter().zip(self.theirs()?) {
            let [ours] = repo.refs([book.refs()[0]])?;
            updates.extend(ours.filter(|_| ours != theirs).map(|ours| (ours, book.refs()[0].to_owned())));
        }
        Ok(updates)
    }

    /// Before this clone first sends anything, says what that will be.
    fn announce(&self, dry_run: bool) -> Result<()> {
        let (project, told) =
            (self.project, self.project.local(format!("synced/{}", Sha::digest(&[&self.name]).short())));
        if told.exists() && !dry_run {
            return Ok(());
        }
        project.progress.note(&format!(
            "sync publishes to {} the whole ledger ({}): prompts, questions, answers, summaries, reports and the output of failed checks; \
             also receipts, and the branches of finished missions. The ledger cannot be rewritten afterwards. Transcripts stay here.",
            self.name,
            count(project.ledger.read()?.task_count()?, "task")
        ));
        if dry_run { Ok(()) } else { process::write_atomically(&told, "", 0o666) }
    }

    /// Receives, then sends, starting over when another clone got there first.
    pub fn exchange(&self, dry_run: bool) -> Result<Synced> {
        let mut synced = Synced::default();
        let mut last = None;
        for tries in 1..=TRIES {
            synced.received |= self.receive()?;
            let (updates, seen) = (self.outgoing()?, self.theirs()?);
            if updates.is_empty() {
                return Ok(synced);
            }
            // If the remote has not moved since it refused, it was not a race.
            if tries > 3 && last.as_ref().is_some_and(|(then, _)| *then == seen) {
                break;
            }
            self.announce(dry_run)?;
            let branches: Vec<String> =
                updates.iter().filter_map(|(_, name)| Some(Branch::from_ref(name)?.to_string())).collect();
            match if dry_run {
                Push::Accepted
            } else {
                self.project.repo.push(&self.name, &updates, !branches.is_empty())?
            } {
                Push::Accepted => return Ok(Synced { sent: true, branches, ..synced }),
                Push::Rejected(why) => last = Some((seen, why)),
            }
            back_off(tries)?;
        }
        let refusal = Code::Refused.because(format!("{} keeps refusing the push", self.name));
        Err(refusal.evidence(last.iter().flat_map(|(_, why)| why.lines())).into())
    }
}

/// For a random time, so that two clones that collided do not do so again.
pub fn back_off(tries: u32) -> Result<()> {
    let random = u64::from_str_radix(&process::random_hex(1)?, 16)?;
    std::thread::sleep(Duration::from_millis(random * u64::from(tries.min(8))));
    Ok(())
}

/// Also lands what this clone sent to workers with `--land`, since a worker never moves the base.
pub fn sync(remote: &Remote, dry_run: bool) -> Result<Synced> {
    let project = remote.project;
    project.progress.step(&format!("syncing with {}", remote.name));
    let synced = remote.exchange(dry_run)?;
    let is_due = |task: &Task| {
        let is_untroubled = task.current_check().is_none_or(|checked| checked.problem.is_none());
        task.order.land
            && task.order.remote
            && task.status == Status::Done
            && !task.is_active()
            && task.landed.is_none()
            && is_untroubled
    };
    let is_ours = |task: &Task| {
        task.origin == *project.me() && project.trusts(task) && task.head().is_some_and(|head| project.repo.has(head))
    };
    let due: Vec<_> = project
        .ledger
        .read()?
        .open_tasks()?
        .iter()
        .filter(|task| is_due(task) && is_ours(task))
        .map(|task| task.id)
        .collect();
    if due.is_empty() || dry_run {
        return Ok(synced);
    }
    land::land(project, &due, &Default::default())?
        .refusals
        .iter()
        .for_each(|refusal| project.progress.warn(&refusal.in_full()));
    Ok(Synced { sent: remote.exchange(false)?.sent || synced.sent, ..synced })
}
