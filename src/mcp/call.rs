//! One call of a tool. A thread does its work, and another tells the client meanwhile that it goes on.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
        mpsc::{self, Receiver, RecvTimeoutError, Sender},
    },
    thread::JoinHandle,
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow};
use serde_json::{Value, json};

use super::{Server, reply::Reply, requests, revision::Revision, tools::Tool};
use crate::{
    api::{Commander, Progress},
    process::thread,
    refusal::Hint,
    rpc,
    text::headline,
};

/// OpenCode gives up on a call that has been silent for a minute.
const BETWEEN_PROGRESS: Duration = Duration::from_secs(20);
/// How long a `wait` may go on once the client has closed its end.
const LAST_WAIT: Duration = Duration::from_secs(3);

pub struct Call {
    pub id: Value,
    tool: Tool,
    is_cancelled: Arc<AtomicBool>,
    thread: JoinHandle<()>,
}

enum News {
    Step(String),
    Note(String),
    Done(Reply),
}

impl Call {
    pub(super) fn start(
        server: Arc<Server>,
        id: &Value,
        tool: Tool,
        params: &Value,
        revision: Revision,
    ) -> Result<Self> {
        let (sender, news) = mpsc::channel();
        let is_cancelled = Arc::<AtomicBool>::default();
        let reporter = Reporter {
            server: server.clone(),
            id: id.clone(),
            token: params["_meta"]["progressToken"].clone(),
            revision,
            is_cancelled: is_cancelled.clone(),
        };
        let thread = thread::start(move || reporter.follow(&news))?;

        let arguments = params["arguments"].clone();
        let worker_sender = sender.clone();
        let started = thread::start(move || {
            let reply = carry_out(&server, tool, arguments, Narrator(worker_sender.clone()));
            Narrator(worker_sender).send(News::Done(
                reply.unwrap_or_else(|error| Reply::of_error(&error)),
            ));
        });
        if let Err(error) = started {
            Narrator(sender).send(News::Done(Reply::of_error(&error)));
        }
        Ok(Self {
            id: id.clone(),
            tool,
            is_cancelled,
            thread,
        })
    }

    pub fn has_ended(&self) -> bool {
        self.thread.is_finished()
    }

    /// The client gets no reply. The work goes on, and no task is stopped: a client also cancels
    /// when it has merely lost patience.
    pub fn cancel(&self) {
        self.is_cancelled.store(true, Ordering::SeqCst);
    }
}

/// A landing that was ended here would have to be mended by the next verb, so each call may finish.
pub fn finish_all(calls: Vec<Call>) {
    let began = Instant::now();
    while calls
        .iter()
        .any(|call| !call.has_ended() && (call.tool != Tool::Wait || began.elapsed() < LAST_WAIT))
    {
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn carry_out(server: &Server, tool: Tool, arguments: Value, narrator: Narrator) -> Result<Reply> {
    let arguments = tool.admit(arguments, &server.allowed)?;
    let commander = Commander::open(&server.folder, &server.environment, Box::new(narrator))?;
    let reply = requests::carry_out(&commander, tool, arguments, &server.allowed);
    commander.tell_of_recovery();
    reply
}

struct Reporter {
    server: Arc<Server>,
    id: Value,
    /// Null unless the client wants progress.
    token: Value,
    revision: Revision,
    is_cancelled: Arc<AtomicBool>,
}

impl Reporter {
    fn follow(self, news: &Receiver<News>) {
        let period = self.server.environment.delay(BETWEEN_PROGRESS);
        let mut next_progress = Instant::now() + period;
        let mut progress = 0;
        let mut step = "working".to_owned();
        let mut notes = Vec::new();
        let reply = loop {
            match news.recv_timeout(next_progress.saturating_duration_since(Instant::now())) {
                Ok(News::Step(text)) => step = text,
                Ok(News::Note(text)) => notes.push(text),
                Ok(News::Done(reply)) => break reply,
                Err(RecvTimeoutError::Disconnected) => {
                    break Reply::of_error(&anyhow!("the call was cut short"));
                }
                Err(RecvTimeoutError::Timeout) => {
                    progress += 1;
                    next_progress = Instant::now() + period;
                    self.tell_of_progress(progress, &step);
                }
            }
        };
        self.send(&self.revision.result(&self.id, reply.into_result(&notes)));
    }

    fn tell_of_progress(&self, progress: u64, step: &str) {
        if !self.token.is_null() {
            let params = json!({"progressToken": self.token, "progress": progress, "message": headline(step, 200)});
            self.send(&rpc::notification("notifications/progress", params));
        }
    }

    fn send(&self, message: &Value) {
        if !self.is_cancelled.load(Ordering::SeqCst) {
            self.server.send(message);
        }
    }
}

struct Narrator(Sender<News>);

impl Narrator {
    fn send(&self, news: News) {
        // The reporter listens until the reply, after which there is nothing to tell.
        _ = self.0.send(news);
    }
}

impl Progress for Narrator {
    fn step(&self, text: &str) {
        self.send(News::Step(text.to_owned()));
    }

    fn note(&self, text: &str) {
        self.send(News::Note(text.to_owned()));
    }

    fn warn(&self, text: &str) {
        self.send(News::Note(format!("warning: {text}")));
    }

    fn advise(&self, hint: &Hint) {
        self.send(News::Note(format!(
            "hint: {}",
            super::reply::spell_hint(hint)
        )));
    }
}
