//! Adds up a turn's signals, and tells from them and from its exit how it ended.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use jiff::{Timestamp, tz::TimeZone};

use super::{Signal, Turn, provider_error};
use crate::{
    process::{End, Stage, Tail, control::Stopped, sandbox::Denial},
    task::{
        Cause, Harness, Limit, Setback,
        event::{Question, Reason, Usage},
        marker,
    },
    text::{headline, printable},
};

const MOST_COMMANDS: usize = 500;
const MOST_DENIALS: usize = 20;
/// How long a harness has to save its conversation and exit, once its soldier has finished. Claude
/// would otherwise wait for whatever was left in the background.
const TIME_TO_EXIT: Duration = Duration::from_secs(5);

#[derive(Debug, PartialEq)]
pub enum Close {
    Clean,
    Failed(Reason, String),
    /// Another command ended it.
    Stopped(Stopped),
    /// The harness no longer knows the conversation that it was asked to resume.
    Forgotten,
}

pub struct Finished {
    pub close: Close,
    /// Where it has failed through its provider, and not through its own doing.
    pub setback: Option<Setback>,
    /// The last thing that it said.
    pub message: String,
    /// The latest question in any of its messages.
    pub question: Option<Question>,
    /// The latest `delivered:` line in any of them.
    pub delivered: Option<String>,
    pub usage: Usage,
    /// The tools and commands that it was not allowed.
    pub denied: Vec<String>,
    /// The latest commands that it ran, with their exit codes.
    pub ran: VecDeque<(String, Option<i32>)>,
    /// The last thing that our sandbox kept it from doing.
    pub denial: Option<Denial>,
}

/// What the harness last said of its own end.
enum Claim {
    Nothing,
    Closed,
    Failed(String),
}

/// What is known so far of a turn that is running.
pub struct Outcome<'a> {
    turn: &'a Turn<'a>,
    message: String,
    question: Option<Question>,
    delivered: Option<String>,
    usage: Usage,
    denied: Vec<String>,
    ran: VecDeque<(String, Option<i32>)>,
    stderr: Tail,
    is_connected: bool,
    claim: Claim,
    /// What the harness's own fields say of its failure, and of when its limit ends.
    stated_cause: Option<Cause>,
    limit_ends: Option<Timestamp>,
    /// How many commands have begun and not ended.
    commands_running: usize,
    /// Set at a close at which the soldier has delivered, asked or paused, until it resumes.
    exit_by: Option<Instant>,
    /// Set once its stdin has been closed, however its turn ended.
    must_exit_by: Option<Instant>,
    /// Why git vx is ending the turn early, if it is.
    cut: Option<(Reason, String)>,
}

impl<'a> Outcome<'a> {
    pub fn new(turn: &'a Turn<'a>) -> Self {
        Self {
            turn,
            message: String::new(),
            question: None,
            delivered: None,
            usage: Usage::default(),
            denied: Vec::new(),
            ran: VecDeque::new(),
            stderr: Tail::default(),
            is_connected: false,
            claim: Claim::Nothing,
            stated_cause: None,
            limit_ends: None,
            commands_running: 0,
            exit_by: None,
            must_exit_by: None,
            cut: None,
        }
    }

    pub fn add(&mut self, signal: Signal) {
        match signal {
            Signal::Connected(_) => self.is_connected = true,
            Signal::Said(text) => self.add_message(text),
            // A harness that works on after its closing event must close again.
            Signal::Edited(_) | Signal::Used(_) => self.claim = Claim::Nothing,
            Signal::Began(_) => {
                self.claim = Claim::Nothing;
                self.commands_running += 1;
            }
            Signal::Ran {
                command, exit_code, ..
            } => self.add_command(&command, exit_code),
            Signal::Denied(tool) => self.add_denial(tool),
            Signal::Refused { command, .. } => {
                self.add_denial(format!("`{}` by the sandbox", headline(&command, 60)));
            }
            Signal::Spent(usage) => self.set_usage(usage),
            Signal::Closed => self.add_close(),
            Signal::Resumed => self.reopen(),
            Signal::Failed(error) => {
                self.claim = Claim::Failed(error);
                self.stated_cause = None;
            }
            Signal::Because(cause) => self.stated_cause = Some(cause),
            Signal::LimitEnds(time) => self.limit_ends = Some(time),
            Signal::Printed(_) | Signal::Notice(_) | Signal::Asked(_) => {}
        }
    }

    pub fn add_stderr(&mut self, bytes: &[u8]) {
        self.stderr.push(bytes);
    }

    /// The first reason stands.
    pub fn cut_short(&mut self, reason: Reason, detail: String) {
        if self.cut.is_none() {
            self.cut = Some((reason, detail));
        }
    }

    pub fn is_cut_short(&self) -> bool {
        self.cut.is_some()
    }

    pub fn expect_exit(&mut self) {
        self.must_exit_by
            .get_or_insert_with(|| Instant::now() + TIME_TO_EXIT);
    }

    pub fn stage(&self) -> Stage {
        if let Some(exit_by) = self.must_exit_by {
            return Stage::Over { exit_by };
        }
        match (&self.claim, self.exit_by) {
            (Claim::Closed, Some(exit_by)) => Stage::Over { exit_by },
            _ if self.commands_running > 0 => Stage::Waiting,
            _ => Stage::Working,
        }
    }

    pub fn finish(self, end: End) -> Finished {
        let close = self.close(end);
        let setback = match close {
            Close::Failed(Reason::Harness | Reason::UsageLimit, _) => self.setback(),
            _ => None,
        };
        Finished {
            close,
            setback,
            message: self.message,
            question: self.question,
            delivered: self.delivered,
            usage: self.usage,
            denied: self.denied,
            ran: self.ran,
            denial: None,
        }
    }

    /// A hook, or a command that ends in the background, can make a model speak again after its
    /// closing message. So the markers are looked for in every message.
    fn add_message(&mut self, text: String) {
        if let Some(question) = marker::question(&text, &self.turn.text) {
            self.question = Some(question);
        }
        if let Some(summary) = marker::delivered(&text, &self.turn.text) {
            self.delivered = Some(summary);
        }
        self.message = text;
    }

    /// A soldier that closes without delivering, asking or pausing may be waiting for a command in
    /// the background, and is left to do so.
    fn add_close(&mut self) {
        self.claim = Claim::Closed;
        self.commands_running = 0;
        let has_finished = self.delivered.is_some()
            || self.question.is_some()
            || self.turn.closing_files.iter().any(|file| file.exists());
        if has_finished && self.exit_by.is_none() {
            self.exit_by = Some(Instant::now() + TIME_TO_EXIT);
        }
    }

    /// It must close again, and then has its time to exit anew.
    fn reopen(&mut self) {
        if matches!(self.claim, Claim::Closed) {
            self.claim = Claim::Nothing;
        }
        self.exit_by = None;
    }

    fn add_command(&mut self, command: &str, exit_code: Option<i32>) {
        self.commands_running = self.commands_running.saturating_sub(1);
        if self.ran.len() == MOST_COMMANDS {
            self.ran.pop_front();
        }
        let one_line = headline(&command.replace('\n', "; "), 300);
        self.ran.push_back((one_line, exit_code));
    }

    fn add_denial(&mut self, what: String) {
        if self.denied.len() < MOST_DENIALS && !self.denied.contains(&what) {
            self.denied.push(what);
        }
    }

    fn set_usage(&mut self, usage: Usage) {
        self.usage = usage;
        let used = usage.tokens();
        if let Some(most) = self.turn.max_tokens
            && used > most
        {
            let detail = format!("it used {used} tokens, and the limit is {most}");
            self.cut_short(Reason::Budget, detail);
        }
    }

    /// When git vx ended the turn, that is the cause, whatever the harness said as it went.
    fn close(&self, end: End) -> Close {
        let limits = self.turn.limits;
        let exit_code = match end {
            End::Stopped(why) => return Close::Stopped(why),
            End::Timeout => {
                let limit = Limit(limits.total.unwrap_or_default());
                return Close::Failed(Reason::Timeout, format!("the turn ran longer than {limit}"));
            }
            // Even after a close: it had not delivered, and what it was waiting for never came.
            End::Silence => {
                let limit = Limit(limits.silence.unwrap_or_default());
                return Close::Failed(Reason::Silence, format!("it printed nothing for {limit}"));
            }
            End::Exited(code) => Some(code),
            End::ByObserver => None,
        };
        if let Some((reason, detail)) = &self.cut {
            return Close::Failed(reason.clone(), detail.clone());
        }
        // It had finished, and only its time to exit ran out.
        let has_failed = self.must_exit_by.is_some() && !matches!(self.claim, Claim::Closed);
        if end == End::ByObserver && !has_failed {
            return Close::Clean;
        }
        // Harnesses exit 0 after a failed login or a rate limit, so the exit code is not enough.
        if exit_code == Some(0) && matches!(self.claim, Claim::Closed) {
            return Close::Clean;
        }
        if self.turn.conversation.is_some() && !self.is_connected {
            return Close::Forgotten;
        }
        self.failure(exit_code)
    }

    fn failure(&self, exit_code: Option<i32>) -> Close {
        let harness = &self.turn.soldier.harness;
        if let Claim::Failed(error) = &self.claim {
            let reason = match self.cause() {
                Some(Cause::Limit | Cause::Credit) => Reason::UsageLimit,
                _ if error.to_lowercase().contains("maximum budget") => Reason::Budget,
                _ => Reason::Harness,
            };
            return Close::Failed(reason, format!("{harness}: {}", headline(error, 500)));
        }
        let mut detail = match exit_code {
            Some(0) if !self.is_connected && *harness == Harness::ACP => {
                "its command ended without opening a session, so it may not speak ACP".to_owned()
            }
            Some(0) | None => format!("{harness} ended without its closing event"),
            Some(code) => format!("{harness} exited with {code}"),
        };
        if let Some(last_error) = self.stderr.lines(1).pop() {
            detail += &format!(": {}", printable(&last_error));
        }
        Close::Failed(Reason::Harness, detail)
    }

    /// For a turn that has failed.
    fn cause(&self) -> Option<Cause> {
        if let Claim::Failed(error) = &self.claim {
            return match provider_error::cause_in(error) {
                Some(Cause::Credit) => Some(Cause::Credit),
                by_words => self.stated_cause.or(by_words),
            };
        }
        // An agent with no login may give up before its first event. Any other error that it prints
        // could be about anything.
        let cause = provider_error::cause_in(&self.stderr.text())?;
        (cause == Cause::Login && self.turn.soldier.harness.is_agent()).then_some(cause)
    }

    fn setback(&self) -> Option<Setback> {
        let mut setback = Setback::from(self.cause()?);
        if let (Cause::Limit, Claim::Failed(error)) = (setback.cause, &self.claim) {
            let now = self.turn.environment.now();
            let by_words = || provider_error::end_of_limit(error, now, &TimeZone::system());
            setback.until = self.limit_ends.or_else(by_words).filter(|end| *end > now);
        }
        Some(setback)
    }
}
