//! The files through which a soldier speaks. They lie outside its camp, so they can never be
//! committed.

use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::{Timestamp, tz::TimeZone};

use crate::{
    process::{self, OrTrace},
    task::{
        Task,
        event::{Pause, Question},
        pause,
    },
    text::{PROMPT_LIMIT, REPORT_LIMIT, decode_leniently, headline},
};

const REPORTS: &str = "reports";
const PAUSES: &str = "pauses";
const QUESTIONS: &str = "questions";

pub struct Mailbox {
    pub report: PathBuf,
    pub pause: PathBuf,
    pub question: PathBuf,
}

impl Mailbox {
    /// The names hold the task's id, because two clones can give two tasks the same agent name.
    pub fn of(project_home: &Path, task: &Task) -> Self {
        let name = format!("{}-{}.md", task.order.agent, task.id);
        Self {
            report: project_home.join(REPORTS).join(&name),
            pause: project_home.join(PAUSES).join(&name),
            question: project_home.join(QUESTIONS).join(&name),
        }
    }

    /// For a soldier that was told `pause` as its pause file. A runner of the first release, still
    /// at work after an upgrade, reads files that are named after the agent alone.
    pub fn as_told(project_home: &Path, task: &Task, pause: Option<&Path>) -> Self {
        let mut mailbox = Self::of(project_home, task);
        let old_name = format!("{}.md", task.order.agent);
        if pause.is_some_and(|pause| pause.ends_with(&old_name)) {
            mailbox.pause.set_file_name(&old_name);
            mailbox.question.set_file_name(&old_name);
        }
        mailbox
    }

    /// Those of every task.
    pub fn all_files(project_home: &Path) -> Vec<PathBuf> {
        let folders = [REPORTS, PAUSES, QUESTIONS].map(|name| project_home.join(name));
        folders.iter().flat_map(|it| process::entries(it)).collect()
    }

    pub fn is_report(file: &Path) -> bool {
        file.parent()
            .is_some_and(|folder| folder.ends_with(REPORTS))
    }

    pub fn folders(&self) -> Vec<PathBuf> {
        let files = [&self.report, &self.pause, &self.question];
        files
            .iter()
            .filter_map(|file| file.parent())
            .map(Path::to_owned)
            .collect()
    }

    /// Called before a turn. A report stays, so that the turn can improve it.
    pub fn empty(&self) -> Result<()> {
        for folder in self.folders() {
            std::fs::create_dir_all(folder)?;
        }
        process::remove(&self.pause)?;
        process::remove(&self.question)
    }

    /// None if there is none or it is blank. The error says why it cannot be read.
    pub fn report(&self) -> Option<Result<String, String>> {
        match read(&self.report, REPORT_LIMIT)? {
            Ok(text) if text.trim().is_empty() => None,
            report => Some(report),
        }
    }

    /// Called before a task starts over. `number` tells one earlier report from another. Returns
    /// where the report has gone, if there was one.
    pub fn set_report_aside(&self, number: u32) -> Result<Option<PathBuf>> {
        if !self.report.exists() {
            return Ok(None);
        }
        let aside = self.report.with_extension(format!("{number}.md"));
        std::fs::rename(&self.report, &aside)?;
        Ok(Some(aside))
    }

    pub fn pause(&self, now: Timestamp) -> Option<Result<Pause, String>> {
        let text = read(&self.pause, PROMPT_LIMIT)?;
        Some(text.and_then(|text| pause::parse(&text, now, &TimeZone::system())))
    }

    pub fn question(&self) -> Option<Question> {
        let text = read(&self.question, PROMPT_LIMIT)?.or_trace("read the question")?;
        serde_json::from_str(&text).or_trace("parse the question")
    }

    pub fn post_pause(&self, reason: &str, until: Option<&str>) -> Result<()> {
        let mut text = format!("paused: {}\n", headline(reason, 500));
        if let Some(until) = until {
            text += &format!("until: {}\n", headline(until, 100));
        }
        process::write_atomically(&self.pause, text, 0o666)
    }

    pub fn post_question(&self, question: &Question) -> Result<()> {
        process::write_atomically(&self.question, serde_json::to_vec(question)?, 0o666)
    }
}

/// None if there is no file. Anything but a plain file is refused, since a pipe would hang and a
/// link could lead out of the soldier's sandbox.
fn read(path: &Path, limit: u64) -> Option<Result<String, String>> {
    if !path.symlink_metadata().ok()?.is_file() {
        return Some(Err(format!("{} is not a plain file", path.display())));
    }
    let text = match process::read_bytes(path, limit) {
        Ok(bytes) => decode_leniently(&bytes).ok_or(format!("{} is not text", path.display())),
        Err(error) => Err(format!("{error:#}")),
    };
    Some(text)
}
