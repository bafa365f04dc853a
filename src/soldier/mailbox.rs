//! The files through which a soldier speaks. They lie outside its camp, so they can never be
//! committed.

use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::{Timestamp, tz::TimeZone};

use crate::{
    process::{self, OrTrace},
    task::{
        Kind, Task,
        event::{Pause, Question},
        pause,
    },
    text::{PROMPT_LIMIT, REPORT_LIMIT, decode_leniently, headline},
};

/// Has a folder for each task, so that a sandbox can let a soldier write its own alone.
const MAIL: &str = "mail";
const REPORT: &str = "report";

/// The first release had a folder for each kind of file.
const OLD_REPORTS: &str = "reports";
const OLD_PAUSES: &str = "pauses";
const OLD_QUESTIONS: &str = "questions";

pub struct Mailbox {
    pub folder: PathBuf,
    pub report: PathBuf,
    pub pause: PathBuf,
    pub question: PathBuf,
}

impl Mailbox {
    /// Its name holds the task's id, because two clones can give two tasks the same agent name.
    pub fn of(project_home: &Path, task: &Task) -> Self {
        let name = format!("{}-{}", task.order.agent, task.id);
        let folder = project_home.join(MAIL).join(&name);
        let old_report = project_home.join(format!("{OLD_REPORTS}/{name}.md"));
        let is_old = task.order.kind == Kind::Scout
            && old_report.symlink_metadata().is_ok_and(|it| it.is_file());
        Self {
            report: if is_old {
                old_report
            } else {
                report_in(&folder)
            },
            pause: folder.join("pause.md"),
            question: folder.join("question.json"),
            folder,
        }
    }

    /// For a soldier that was told `pause` as its pause file. Its runner may be one of the first
    /// release, still at work after an upgrade.
    pub fn as_told(project_home: &Path, task: &Task, pause: Option<&Path>) -> Self {
        let mut mailbox = Self::of(project_home, task);
        let old_name = format!("{}.md", task.order.agent);
        let old_pause = Path::new(OLD_PAUSES).join(&old_name);
        if pause.is_some_and(|pause| pause.ends_with(&old_pause)) {
            mailbox.pause = project_home.join(old_pause);
            mailbox.question = project_home.join(OLD_QUESTIONS).join(old_name);
        }
        mailbox
    }

    /// Each task's folder, and each file of the first release.
    pub fn all(project_home: &Path) -> Vec<PathBuf> {
        let folders =
            [MAIL, OLD_REPORTS, OLD_PAUSES, OLD_QUESTIONS].map(|name| project_home.join(name));
        folders.iter().flat_map(|it| process::entries(it)).collect()
    }

    /// Whether one of `all` is a report, or holds one.
    pub fn has_report(path: &Path) -> bool {
        let is_report = |file: &PathBuf| file.file_prefix().is_some_and(|name| name == REPORT);
        path.parent()
            .is_some_and(|folder| folder.ends_with(OLD_REPORTS))
            || process::entries(path).iter().any(is_report)
    }

    /// Called before a turn. A report stays, so that the turn can improve it. One that the first
    /// release left is moved to where a confined soldier can write.
    pub fn empty(&self) -> Result<()> {
        std::fs::create_dir_all(&self.folder)?;
        let report = report_in(&self.folder);
        if self.report != report {
            std::fs::rename(&self.report, &report)?;
            // A conversation that is resumed remembers the old path.
            std::os::unix::fs::symlink(report, &self.report)?;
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

fn report_in(folder: &Path) -> PathBuf {
    folder.join(format!("{REPORT}.md"))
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
