//! Tells the board that a lane is alive, for as long as its worker waits for it.

use std::{
    path::PathBuf,
    sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel},
    thread::JoinHandle,
    time::{Duration, Instant},
};

use crate::{
    flow::project::Project,
    gate::checks,
    process::{Environment, Invocation, Job, OrTrace, Role, control::Control, thread},
    task::{Limit, TaskId},
    text::{Size, secret},
};

const HERMES_SCRIPT: &str =
    r#"hermes kanban heartbeat "$HERMES_KANBAN_TASK" --note="$VEXILLUM_NOTE""#;
const LONGEST_BEAT: Limit = Limit::minutes(1);
const LARGEST_LOG: Size = Size::mebibytes(1);

/// It beats on a thread of its own until it is dropped.
pub(super) struct Heartbeat {
    stop: Sender<()>,
    thread: Option<JoinHandle<()>>,
}

impl Heartbeat {
    /// With no `script`, it runs Hermes's own command if a Hermes worker is calling, and otherwise
    /// there is no heartbeat.
    pub fn start(
        project: &Project,
        id: TaskId,
        script: Option<&str>,
        every: Limit,
    ) -> Option<Self> {
        let environment = project.environment();
        let is_hermes =
            || environment.has("HERMES_KANBAN_TASK") && environment.is_installed("hermes");
        let script = match script {
            Some(script) => script,
            None if is_hermes() => HERMES_SCRIPT,
            None => return None,
        };
        let beater = Beater {
            id,
            environment: environment.clone(),
            script: script.to_owned(),
            folder: project
                .repo
                .here
                .path
                .clone()
                .unwrap_or(project.repo.common.clone()),
            activity: project.paths.activity(id),
            log: project.paths.transcripts(id).join("heartbeat.log"),
            mark_file: project
                .paths
                .mark_file(format!("heartbeat-{id}-{}", std::process::id())),
        };
        let (stop, stopped) = channel();
        let thread = thread::start(move || beater.beat_until(&stopped, every));
        if let Err(error) = &thread {
            let warning = format!("there is no heartbeat: {error:#}");
            project.progress.warn(&warning);
        }
        Some(Self {
            stop,
            thread: thread.ok(),
        })
    }
}

impl Drop for Heartbeat {
    /// Lets a beat that is under way arrive.
    fn drop(&mut self) {
        if self.stop.send(()).is_ok()
            && let Some(thread) = self.thread.take()
        {
            // A panic there has been printed already, and is no reason to fail the lane.
            _ = thread.join();
        }
    }
}

struct Beater {
    id: TaskId,
    environment: Environment,
    script: String,
    folder: PathBuf,
    activity: PathBuf,
    log: PathBuf,
    mark_file: PathBuf,
}

impl Beater {
    fn beat_until(&self, stopped: &Receiver<()>, every: Limit) {
        let began = Instant::now();
        loop {
            self.beat(began.elapsed());
            if stopped.recv_timeout(every.0) != Err(RecvTimeoutError::Timeout) {
                return;
            }
        }
    }

    fn beat(&self, elapsed: Duration) {
        let doing =
            std::fs::read_to_string(&self.activity).unwrap_or_else(|_| "starting".to_owned());
        let minutes = elapsed.as_secs() / 60;
        let note = format!(
            "codex lane {}, {minutes} min: {}",
            self.id.short(),
            secret::mask(&doing)
        );
        let mut job = Job::new(
            &self.environment,
            Role::Tool,
            Invocation::shell(&self.script),
        );
        job.in_folder(&self.folder)
            .env("VEXILLUM_NOTE", note)
            .mark_in(self.mark_file.clone());
        // A heartbeat that fails never stops the lane.
        checks::run(
            job,
            &Control::default(),
            LONGEST_BEAT,
            &self.log,
            LARGEST_LOG,
        )
        .or_trace("run the heartbeat");
    }
}
