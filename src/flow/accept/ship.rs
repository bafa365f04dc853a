//! The tribunal, then the push and the pull request. Nothing leaves the machine until everything has
//! passed.

use anyhow::Result;
use serde::Serialize;

use super::{
    connection::Connection, parents, pull_text::PullText, pushed_name, reading, review, rivals,
};
use crate::{
    config::Strategy,
    flow::{
        examine::{Adjustments, Failure, candidate, verify},
        facts::ownership,
        project::{Held, Project},
    },
    forge::{Proposal, Pull},
    git::{Push, PushHooks},
    refusal::{Code, Hint},
    task::{
        Action, Branch, Kind, Phase, Sha, Status, Step, Task,
        event::{Ended, Outcome, PullRequest},
    },
    text::quoted,
};

#[derive(Default)]
pub struct ShipOptions {
    pub adjustments: Adjustments,
    /// The reason for going without a review.
    pub no_review: Option<String>,
    pub title: Option<String>,
    pub description: Option<String>,
    /// The name to push it under, in place of the one that it has so far.
    pub branch: Option<Branch>,
    pub draft: bool,
    pub dry_run: bool,
    /// How often what the tribunal finds may go back to the soldier.
    pub fix_rounds: u32,
    /// Have a runner follow the pull request afterwards.
    pub watch: bool,
}

/// Whether `ship --all` takes the task: a mission that was made on this clone, and is ready.
pub fn is_due(project: &Project, task: &Task) -> bool {
    task.phase() == Phase::Ready
        && task.order.kind == Kind::Mission
        && task.origin == *project.me()
        && task.landed.is_none()
        && !task.has_outside_owner()
        && !task.is_contending()
        && !task.read_only
}

/// What a dry run would have pushed and proposed.
#[derive(Serialize)]
pub struct Proposed {
    pub head: Sha,
    pub remote: String,
    pub branch: Branch,
    pub title: String,
    pub body: String,
}

/// Returns what it would propose in a dry run, and otherwise nothing.
pub fn ship(held: &mut Held, options: &ShipOptions) -> Result<Option<Proposed>, Failure> {
    if !options.dry_run
        && let Some(ended) = parents::move_to_base(held)?
    {
        held.record(ended)?;
    }
    let shipped = match ship_unrecorded(held, options)? {
        Shipping::Rehearsed(proposed) => return Ok(Some(proposed)),
        Shipping::Pushed(shipped) => shipped,
    };
    held.project.ledger.write(|tx| {
        let task = tx.task(held.id())?;
        if task.status == Status::Failed {
            // The person has decided, and only a task that is done can become shipped.
            let done = Ended::new(task.run_id(), Outcome::Done, None);
            tx.append(held.id(), done)?;
        }
        tx.append(held.id(), shipped.clone())?;
        Ok(())
    })?;
    held.reload()?;
    Ok(None)
}

pub enum Shipping {
    Rehearsed(Proposed),
    Pushed(PullRequest),
}

/// For a runner, which records the pull request together with the end of its turn.
pub fn ship_unrecorded(held: &mut Held, options: &ShipOptions) -> Result<Shipping, Failure> {
    let project = held.project;
    let head = candidate::judged_head(project, held.task())?;
    // Whatever would refuse later is asked first, before the checks have taken their time.
    rivals::refuse_if_beaten(project, held.task())?;
    let connection = Connection::open(project, held.settings()?)?;
    connection.forge.require_login()?;
    if options.no_review.is_none() {
        review::reviewer(held.context()?)?;
    }
    reading::notice_merged_parents(project, &connection, held.task())?;
    let target = project.target_on_remote(held.task())?;
    let shipment = Shipment {
        project,
        connection,
        branch: pushed_name::choose(held.task(), options.branch.as_ref(), &target)?,
        target,
        head,
    };
    let base = shipment.fetch_base(held.task())?;
    shipment.refuse_wrong_push(held.task(), base)?;

    tribunal(held, base, head, options)?;

    let text = PullText::of(project, held.task(), base, options)?;
    if options.dry_run {
        return Ok(Shipping::Rehearsed(Proposed {
            head,
            body: text.body(),
            title: text.title,
            remote: shipment.connection.push_remote,
            branch: shipment.branch,
        }));
    }
    held.control().check()?;
    let no_rival = rivals::keep_out(project, held.task())?;
    shipment.push()?;
    project.evidence().vouch_for_push(held.task(), head)?;
    drop(no_rival);
    shipment.keep_its_pull_request(held.task())?;
    let mut pull = shipment.propose(&text, options)?;
    // The forge may not have digested the push yet, and an older head's checks say nothing of this one.
    pull.head = Some(head);
    let mut shipped = shipment.connection.observe(pull, head);
    if held.task().branch().as_ref() != Some(&shipment.branch) {
        shipped.branch = Some(shipment.branch);
    }
    Ok(Shipping::Pushed(shipped))
}

fn tribunal(held: &mut Held, base: Sha, head: Sha, options: &ShipOptions) -> Result<(), Failure> {
    // Every commit is pushed, however it is merged later, so the gates must read each of them.
    verify::verify(held.context()?, base, Strategy::Merge, &options.adjustments)?;
    held.reload()?;
    match &options.no_review {
        Some(reason) => held.record(review::skipped(head, reason))?,
        None => {
            review::review(held.context()?, base)?;
            held.reload()?;
        }
    }
    Ok(())
}

struct Shipment<'a> {
    project: &'a Project,
    connection: Connection,
    branch: Branch,
    target: Branch,
    head: Sha,
}

impl Shipment<'_> {
    /// The tip of the target on the remote.
    fn fetch_base(&self, task: &Task) -> Result<Sha> {
        let remote = &self.connection.remote;
        self.project.progress.step(&format!("fetching {remote}"));
        let Some(parent) = self.project.unmerged_parent(task)? else {
            return self.project.repo.fetch_branch(remote, &self.target);
        };
        let tip = self.project.repo.try_fetch_branch(remote, &self.target)?;
        tip.ok_or_else(|| {
            Code::WrongState
                .because(format!(
                    "it is stacked on {}, which has not been shipped",
                    parent.id.short()
                ))
                .hint(Step::On(parent.id, Action::Ship))
                .into()
        })
    }

    /// Refuses a push that would have to overwrite commits, or that would publish other people's.
    fn refuse_wrong_push(&self, task: &Task, base: Sha) -> Result<()> {
        let repo = &self.project.repo;
        let Connection {
            remote,
            push_remote,
            ..
        } = &self.connection;
        let mut public = vec![base];
        let ancestors = self.project.ancestors_of(task)?;
        let merged = ancestors.iter().filter(|parent| parent.is_pull_merged());
        public.extend(merged.filter_map(|parent| Some(parent.pr.as_ref()?.pushed)));
        if let Some(theirs) = repo.try_fetch_branch(push_remote, &self.branch)? {
            if !pushed_name::is_tasks_own(task, &self.branch, theirs) {
                return Err(Code::Refused
                    .because(format!(
                        "{push_remote} already has a branch {}",
                        self.branch
                    ))
                    .hint("choose another name with --branch")
                    .into());
            }
            if !repo.contains(self.head, theirs)? {
                return Err(Code::Refused
                    .because(format!(
                        "its branch on {push_remote} has commits that it lacks"
                    ))
                    .evidence(repo.range(theirs, &[self.head])?)
                    .hint(self.way_to_catch_up(task))
                    .into());
            }
            public.push(theirs);
        }
        let foreign = ownership::foreign_commits(repo, task, self.head, &public)?;
        if foreign.is_empty() {
            return Ok(());
        }
        let target = &self.target;
        let push = match self.project.unmerged_parent(task)? {
            Some(parent) => Step::On(parent.id, Action::Ship),
            None => Step::shell(format!(
                "git push {} {}",
                quoted(remote),
                quoted(&self.project.refspec_of_target(task)?)
            )),
        };
        Err(Code::Refused
            .because(format!(
                "it would publish commits that are neither its own nor on {remote}/{target}"
            ))
            .evidence(foreign)
            .hint(Hint::new("if they are meant to be public", push))
            .into())
    }

    fn way_to_catch_up(&self, task: &Task) -> Hint {
        if task.pr.is_some() {
            return Hint::new("take them in", Step::On(task.id, Action::Resume));
        }
        let remote = quoted(&self.connection.push_remote);
        let branch = quoted(self.branch.as_str());
        let delete = Step::shell(format!("git push {remote} --delete {branch}"));
        Hint::new("if they are an earlier attempt", delete)
    }

    fn push(&self) -> Result<()> {
        let remote = &self.connection.push_remote;
        self.project
            .progress
            .step(&format!("pushing {} to {remote}", self.branch));
        let update = (self.head, self.branch.full());
        match self.project.repo.push(remote, &[update], PushHooks::Run)? {
            Push::Accepted => Ok(()),
            Push::Rejected(why) => Err(Code::Refused
                .because(format!("{remote} refused the push"))
                .evidence(why.lines())
                .into()),
        }
    }

    /// One that points at a merged parent would not be found by its new target, and a second opened.
    fn keep_its_pull_request(&self, task: &Task) -> Result<()> {
        if let (Some(known), Some(_)) = (&task.pr, task.order.parent()) {
            let pull = self.connection.forge.pull(known.number)?;
            reading::leave_merged_parent(self.project, &self.connection, task, &pull)?;
        }
        Ok(())
    }

    /// Opens the pull request, or brings the open one up to date.
    fn propose(&self, text: &PullText, options: &ShipOptions) -> Result<Pull> {
        let forge = &self.connection.forge;
        // The forge is asked, not the ledger. An earlier try may have been killed before it could
        // record the pull request that it had opened.
        let Some(pull) = forge.find_open(&self.branch, &self.target)? else {
            return forge.open(&Proposal {
                branch: &self.branch,
                base: &self.target,
                title: &text.title,
                body: &text.body(),
                draft: options.draft,
            });
        };
        // What people have written there stays, unless the commander gives a new text.
        let title = match options.title {
            Some(_) => &text.title,
            None => &pull.title,
        };
        let body = match options.description {
            Some(_) => text.body(),
            None => text.renew(&pull.body),
        };
        if *title != pull.title || body != pull.body {
            forge.edit(&pull, title, &body)?;
        }
        Ok(pull)
    }
}
