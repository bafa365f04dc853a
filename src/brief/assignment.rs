//! The brief: all that a soldier is told at the start of a conversation.

use std::path::Path;

use super::{bullets, cut, sections};
use crate::task::{Branch, Kind, Task};

/// So much of each parent's report is quoted. The soldier is told how to read the rest.
const MOST_REPORT: usize = 64 << 10;
/// So many of the files that the setup left are named.
const MOST_SETUP_OUTPUT: usize = 30;
const NEWS: &str = "News";

pub struct Brief<'a> {
    pub task: &'a Task,
    pub prompt: String,
    pub criteria: Option<String>,
    pub repository: &'a Path,
    pub camp: &'a Path,
    pub is_sparse: bool,
    /// What the camp's setup changed or made, and git does not ignore.
    pub setup_output: Vec<String>,
    pub base: Branch,
    pub report: &'a Path,
    pub pause: &'a Path,
    /// The commands of the checks.
    pub checks: Vec<String>,
    pub protected: Vec<String>,
    pub invariants: &'a [String],
    pub parents: Vec<Parent>,
    /// More on who owns the task, where that is not the commander alone.
    pub ownership: Option<String>,
    /// A line for each commit that earlier turns made.
    pub commits: Vec<String>,
    /// What the commander said in earlier turns.
    pub said_earlier: Vec<String>,
    pub news: &'a str,
}

/// A task that this one waited for.
pub struct Parent {
    pub task: Task,
    pub report: Option<String>,
}

impl Brief<'_> {
    pub fn text(&self) -> String {
        let title = format!("# Task {}: {}\n", self.task.id, title_of(self.task));
        let body = sections([
            ("What to do", self.prompt.clone()),
            (
                "Acceptance criteria",
                self.criteria.clone().unwrap_or_default(),
            ),
            (
                "Earlier tasks that this one builds on (their own words, unchecked)",
                self.parents.iter().map(Parent::text).collect(),
            ),
            ("Where you work", self.place()),
            ("Left by your camp's setup", self.left_by_setup()),
            ("What to deliver", self.deliverable()),
            ("Checks", self.checks()),
            ("Invariants of this repository", bullets(self.invariants)),
            ("Forbidden", bullets(FORBIDDEN)),
            ("If you cannot go on", self.ways_out()),
            ("Already on your branch", bullets(&self.commits)),
            ("Said in earlier turns", self.said_earlier.join("\n\n")),
            (NEWS, self.news.to_owned()),
        ]);
        title + &body
    }

    /// The part of a turn's text that is new in that turn. A whole brief may have none.
    pub fn news_in(told: &str) -> Option<&str> {
        if !told.starts_with("# ") {
            return Some(told);
        }
        let (_, news) = told.rsplit_once(&format!("\n## {NEWS}\n\n"))?;
        Some(news)
    }

    fn place(&self) -> String {
        let order = &self.task.order;
        let branch = match self.task.branch() {
            Some(branch) => branch.to_string(),
            None => "none (detached)".to_owned(),
        };
        let may_change = match order.kind {
            Kind::Scout => "none".to_owned(),
            Kind::Mission if order.scope.is_empty() => "any that the task needs".to_owned(),
            Kind::Mission => order.scope.join(", "),
        };
        let mut place = bullets([
            format!(
                "Repository: {} (not yours: do not edit it)",
                self.repository.display()
            ),
            format!(
                "Your camp, a git worktree of your own: {}",
                self.camp.display()
            ),
            format!("Branch: {branch}, from {}", self.base),
            format!("Files that you may change: {may_change}"),
            format!(
                "Files that you must not change: {}",
                self.protected.join(", ")
            ),
        ]);
        if let Some(folder) = &order.folder {
            place += &format!(
                "\n\nThis task was sent from the folder `{folder}`, so read the paths in it as \
                 relative to that folder of your camp. The patterns above are relative to the top \
                 of the camp, which is also where checks run."
            );
        }
        if let Some(tip) = order.brought {
            place += &format!(
                "\n\nYour camp begins with the commander's own work, up to commit {}. Build on it. It \
         lands with yours, but only what you add counts as your work.",
                tip.short()
            );
        }
        if self.is_sparse {
            place += "\n\nYour camp is a sparse checkout, so some committed files are not on disk. \
                      `git ls-files` lists them all, and `git sparse-checkout add <folder>` brings \
                      in a folder that you need to read or change.";
        }
        place += "\n\nThe commander, who sent this, owns the task and alone accepts the work.";
        if let Some(ownership) = &self.ownership {
            place += &format!(" {ownership}");
        }
        place
    }

    fn left_by_setup(&self) -> String {
        if self.setup_output.is_empty() {
            return String::new();
        }
        let mut files = self.setup_output.clone();
        if files.len() > MOST_SETUP_OUTPUT {
            let left_out = files.split_off(MOST_SETUP_OUTPUT).len();
            files.push(format!("and {left_out} more"));
        }
        format!(
            "These were changed or made before you came, and are not your work. Commit one only if \
             the task needs that. Stage your files by name, since `git add -A` and `git commit -a` \
             would take these in.\n\n{}",
            bullets(files)
        )
    }

    fn deliverable(&self) -> String {
        let work = match self.task.order.kind {
            Kind::Mission if self.task.race_id().is_some() => format!("{COMMITS} {RACE}"),
            Kind::Mission => COMMITS.to_owned(),
            Kind::Scout => format!(
                "A report in Markdown, written to {}. Change no code and make no commit.",
                self.report.display()
            ),
        };
        format!(
            "{work}\n\n\
             Close with a summary: files changed, commits made, tests run with their results, and \
             risks. Its last line is:\n\n\
             delivered: <one-line summary>"
        )
    }

    fn checks(&self) -> String {
        let may_run = "You may run the project's builds and tests.";
        if self.task.order.kind == Kind::Scout {
            return format!("{may_run} None is run after you.");
        }
        if self.checks.is_empty() {
            return format!("{may_run} No check is set to run after you.");
        }
        format!(
            "You may run these, and any other build or test. They are run again after you, on your \
             commits, and only that run counts.\n\n{}",
            bullets(&self.checks)
        )
    }

    fn ways_out(&self) -> String {
        format!(
            "To ask the commander, end your turn with this line, and any options as a list below \
             it:\n\n\
             needs-decision: <your question>\n\n\
             To wait for something outside, write these lines to {} (or run `git vx pause REASON \
             --until 10m`) and end your turn. You will be woken.\n\n\
             paused: <reason>\n\
             until: <time or duration>\n\n\
             Never pause for a background job: every process that you start is ended with your \
             turn. Keep long commands in the foreground. If one could pass your tool's time limit, \
             split it, or say so in your summary.",
            self.pause.display()
        )
    }
}

const COMMITS: &str = "Small commits on this branch. Only committed work counts.";

const RACE: &str = "Other agents attempt this same task, and you must not look at their work. Each one's \
    tests will be run on everyone's code, and one attempt is kept. So commit tests that any correct \
    solution would pass, and that the code as you found it fails.";

const FORBIDDEN: [&str; 6] = [
    "Reading, printing or committing secrets.",
    "Sending messages to anyone outside, or changing any task board.",
    "Pushing, or changing any other branch.",
    "Making or entering another worktree: only the work in your camp counts.",
    "`git stash`: every worktree shares one stash.",
    "Refactoring that the task does not need, and needless changes to dependencies.",
];

/// That of an issue may be a stranger's words, which stand only where they are marked as such.
fn title_of(task: &Task) -> String {
    match &task.order.source {
        Some(source) => format!("issue #{}", source.number),
        None => task.order.title.clone(),
    }
}

impl Parent {
    fn text(&self) -> String {
        let id = self.task.id;
        let summary = self
            .task
            .summary
            .as_deref()
            .unwrap_or("It left no summary.");
        let notice = format!("\n\n[Cut here. For all of it, run: git vx report {id}]");
        let report = cut(
            self.report.as_deref().unwrap_or_default(),
            MOST_REPORT,
            &notice,
        );
        let delivered = format!("{summary}\n\n{report}");
        format!(
            "### {} ({id})\n\n{}\n\n",
            title_of(&self.task),
            delivered.trim()
        )
    }
}
