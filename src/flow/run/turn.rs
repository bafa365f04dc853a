//! Gives the harness its turn: what it is told, what it may write, and what is watched while it runs.

use anyhow::{Context, Result};

use super::{Oversight, briefing, follower};
use crate::{
    brief::news,
    camp::Camp,
    config::Settings,
    flow::{
        camps::{equip, merging},
        project::{Held, TaskContext},
    },
    process::{Limits, OrTrace, Role},
    soldier::{Access, Close, Finished, Signal, Turn},
    task::{
        ConversationId, Kind, Limit, Task,
        event::{Connected, Reason, Usage},
    },
    text::headline,
};

pub(super) fn take(held: &Held, camp: &Camp, oversight: &dyn Oversight) -> Result<Finished> {
    let context = held.context()?;
    let merged = merging::merge_in(held, camp)?;
    let builder = TurnBuilder {
        context,
        camp,
        oversight,
        news: briefing::news(context, merged)?,
        objective: oversight.objective(context)?,
    };
    if let Some(conversation) = builder.conversation_to_resume() {
        let finished = builder.run(Some(conversation))?;
        if finished.close != Close::Forgotten {
            return Ok(finished);
        }
    }
    // The harness has no conversation, or has lost it, so it is told everything anew.
    builder.run(None)
}

pub(super) fn time_limit(task: &Task, settings: &Settings) -> Limit {
    let own = task.order.turn_timeout;
    own.unwrap_or(settings.soldiers.turn_timeout)
}

struct TurnBuilder<'a> {
    context: TaskContext<'a>,
    camp: &'a Camp,
    oversight: &'a dyn Oversight,
    news: String,
    objective: Option<String>,
}

impl TurnBuilder<'_> {
    fn conversation_to_resume(&self) -> Option<ConversationId> {
        // A conversation with an objective takes instructions only when it starts.
        if self.objective.is_some() {
            return None;
        }
        // A harness keeps conversations by folder, so it knows only one that began in this camp.
        let known_here = self.camp.record().conversation?;
        (self.context.task.conversation.as_ref() == Some(&known_here)).then_some(known_here)
    }

    fn run(&self, conversation: Option<ConversationId>) -> Result<Finished> {
        let TaskContext { project, task, .. } = self.context;
        let turn = self.turn(conversation)?;
        self.oversight.turn_begins(self.context, self.camp, &turn)?;
        let make_job = |invocation| {
            let mut job = equip::soldier_job(project, task, self.camp, Role::Soldier, invocation)?;
            job.in_folder(&turn.folder);
            Ok(job)
        };
        let run = || turn.run(self.context.control, make_job, |signal| self.watch(signal));
        // A harness's own sandbox needs a private git directory too, even where there is none of ours.
        // And only such a directory can lack the branches of a race's other tasks.
        let needs_one = task.order.soldier.harness.has_own_sandbox() || task.race_id().is_some();
        if self.camp.confinement_of(Role::Soldier).is_none() && !needs_one {
            return run();
        }
        self.camp.lend()?;
        let finished = follower::during(project, task.id, self.camp, run);
        project.take_back(self.camp)?;
        finished
    }

    fn turn(&self, conversation: Option<ConversationId>) -> Result<Turn<'_>> {
        let TaskContext {
            project,
            task,
            settings,
            ..
        } = self.context;
        let run = task.run.as_ref().context("the task has no turn")?;
        let transcript_name = format!("{:08}-turn-{}", run.clock, task.turn);
        let text = if conversation.is_none() {
            briefing::whole(self.context, self.camp, self.oversight, &self.news)?
        } else if self.news.is_empty() {
            news::GO_ON.to_owned()
        } else {
            self.news.clone()
        };
        let mailbox = project.mailbox(task);
        let folder = equip::starting_folder(task, self.camp);
        let mut writable = vec![mailbox.folder];
        if folder != self.camp.path {
            writable.push(self.camp.path.clone());
        }
        Ok(Turn {
            environment: project.environment(),
            soldier: &task.order.soldier,
            script: project.optional_text(task.order.soldier.run.as_ref())?,
            title: &task.order.title,
            text,
            objective: self.objective.clone(),
            spent: match conversation {
                Some(_) => task.conversation_usage,
                None => Usage::default(),
            },
            conversation,
            folder,
            access: Access::Write {
                folders: writable,
                git: self.camp.folders_for_git(),
                camp: self.camp.path.clone(),
                checkout: project.repo.root().to_owned(),
            },
            may_read_web: task.order.kind == Kind::Scout,
            closing_files: vec![mailbox.pause, mailbox.question],
            limits: Limits {
                total: Some(time_limit(task, settings).0),
                silence: Some(settings.soldiers.silence.0),
            },
            max_tokens: task.order.max_tokens,
            transcript: project.paths.transcripts(task.id).join(transcript_name),
            max_size: settings.transcripts.max_size,
        })
    }

    /// Returns a reason and a detail to end the turn with, or nothing to let it go on.
    fn watch(&self, signal: &Signal) -> Result<Option<(Reason, String)>> {
        let TaskContext { project, task, .. } = self.context;
        match signal {
            Signal::Connected(conversation) => self.remember(conversation)?,
            Signal::Began(doing) | Signal::Used(doing) => {
                let activity = project.paths.activity(task.id);
                std::fs::write(activity, headline(doing, 200)).or_trace("write the activity");
            }
            _ => {}
        }
        let breach = self.oversight.breach(self.context, self.camp, signal)?;
        Ok(breach.map(|why| (Reason::Policy, why)))
    }

    /// Recorded at once, so that a turn that is killed can still be resumed.
    fn remember(&self, conversation: &ConversationId) -> Result<()> {
        let TaskContext { project, task, .. } = self.context;
        if self.camp.record().conversation.as_ref() == Some(conversation) {
            return Ok(());
        }
        self.camp
            .update_record(|record| record.conversation = Some(conversation.clone()))?;
        let connected = Connected {
            run: task.run_id().context("the task has no turn")?,
            conversation: conversation.clone(),
        };
        project.record(task.id, connected)?;
        Ok(())
    }
}
