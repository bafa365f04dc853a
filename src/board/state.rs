//! What the board shows: the tasks, which of them is selected, and the page about that one.

use anyhow::Result;

use super::{action::Launcher, comments::Commenting};
use crate::{
    api::{Commander, DiffDetail, DiffOptions, LogReader, StatusOptions, TaskView, Watcher},
    task::{Action, Status, TaskId},
    text::words,
    view::{self, Colors, Page, Tone, diff::Marks},
};

/// So many lines of the selected task's transcript are kept.
const KEPT_LINES: usize = 2000;
/// A stream with no line breaks would otherwise grow one line for ever.
const KEPT_PIECES_OF_A_LINE: usize = 4;

/// What the line at the bottom asks for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Question {
    Confirm(Action, TaskId),
    Text(Action, TaskId),
    NewTask,
    Search,
    Comment,
    DropComments,
}

impl Question {
    pub fn takes_text(self) -> bool {
        !matches!(self, Self::Confirm(..) | Self::DropComments)
    }
}

words!(Tab {
    Transcript = "transcript",
    Diff = "diff",
    Checks = "checks",
    Task = "task",
});

impl Tab {
    pub const ALL: [Self; 4] = [Self::Transcript, Self::Diff, Self::Checks, Self::Task];

    pub fn next(self) -> Self {
        Self::ALL[(self as usize + 1) % Self::ALL.len()]
    }
}

/// The selected task's transcript, kept up as it grows.
struct Transcript {
    id: TaskId,
    reader: LogReader,
    page: Page,
}

pub(super) struct Board<'a> {
    pub commander: &'a Commander,
    watcher: Watcher<'a>,
    pub launcher: Launcher,
    pub colors: Colors,
    /// Those that the search finds, group by group.
    pub tasks: Vec<TaskView>,
    pub selected: Option<TaskId>,
    pub tab: Tab,
    /// In lines from the top, or for a transcript from the end.
    pub scroll: usize,
    transcript: Option<Transcript>,
    /// The page of any tab but the transcript.
    other_page: Page,
    /// With what has been typed so far.
    pub asking: Option<(Question, String)>,
    pub commenting: Option<Commenting>,
    pub search: String,
    pub shows_help: bool,
    pub message: (Tone, String),
}

impl<'a> Board<'a> {
    pub fn new(
        commander: &'a Commander,
        watcher: Watcher<'a>,
        launcher: Launcher,
        colors: Colors,
    ) -> Self {
        Self {
            commander,
            watcher,
            launcher,
            colors,
            tasks: Vec::new(),
            selected: None,
            tab: Tab::Transcript,
            scroll: 0,
            transcript: None,
            other_page: Page::default(),
            asking: None,
            commenting: None,
            search: String::new(),
            shows_help: false,
            message: (Tone::Plain, String::new()),
        }
    }

    pub fn ask(&mut self, question: Question) {
        self.asking = Some((question, String::new()));
    }

    pub fn selected(&self) -> Option<&TaskView> {
        self.tasks
            .iter()
            .find(|view| Some(view.task.id) == self.selected)
    }

    /// What the chosen tab shows of the selected task.
    pub fn page(&self) -> &Page {
        match &self.transcript {
            Some(transcript) if self.tab == Tab::Transcript => &transcript.page,
            _ => &self.other_page,
        }
    }

    /// Sleeps until there may be something new to show.
    pub fn sleep(&mut self) {
        self.watcher.sleep(None);
    }

    pub fn refresh(&mut self) -> Result<()> {
        self.tasks = self.commander.status(&StatusOptions::default())?.tasks;
        // A question holds a soldier up, so it comes first.
        self.tasks
            .sort_by_key(|view| (view.group(), view.task.status != Status::Blocked));
        self.watcher
            .follow_runners(self.tasks.iter().map(|view| &view.task))?;
        let search = self.search.to_lowercase();
        self.tasks.retain(|view| is_found(view, &search));
        if self.selected().is_none() {
            self.selected = self.tasks.first().map(|view| view.task.id);
        }
        self.read_transcript()?;
        self.other_page = match self.selected() {
            Some(view) => self
                .page_about(view)
                .unwrap_or_else(|error| Page::of(&error.to_string())),
            None => Page::default(),
        };
        Ok(())
    }

    fn read_transcript(&mut self) -> Result<()> {
        if self.transcript.as_ref().map(|transcript| transcript.id) != self.selected {
            self.watcher.follow_transcripts(self.selected)?;
            self.scroll = 0;
            self.transcript = self.selected.map(|id| Transcript {
                id,
                reader: self.commander.log_reader(id),
                page: Page::default(),
            });
        }
        let Some(Transcript { reader, page, .. }) = &mut self.transcript else {
            return Ok(());
        };
        reader.read_on(&mut |entry| {
            view::transcript::add(page, &entry);
            page.lines
                .drain(..page.lines.len().saturating_sub(KEPT_LINES));
            if let Some(unfinished) = page.lines.last_mut() {
                unfinished.truncate(KEPT_PIECES_OF_A_LINE);
            }
            Ok(())
        })
    }

    fn page_about(&self, selected: &TaskView) -> Result<Page> {
        let name = selected.task.id.to_string();
        let mut page = Page::default();
        match self.tab {
            Tab::Transcript => {}
            Tab::Diff => {
                let options = DiffOptions::new(DiffDetail::Texts);
                page = view::diff::patch(
                    &self.commander.diff(&name, &options)?.more.diff,
                    Marks::Color,
                );
            }
            Tab::Checks => {
                view::task::add_examinations(&mut page, selected);
                if page.is_empty() {
                    page.line(Tone::Plain, "Not verified yet.");
                }
            }
            Tab::Task => page = view::task::show(&self.commander.show(&name)?),
        }
        Ok(page)
    }
}

/// `search` is in lower case. Each of its words must be in what the task's card shows.
fn is_found(view: &TaskView, search: &str) -> bool {
    let task = &view.task;
    let card = || {
        let (id, order) = (task.id, &task.order);
        let gist = view::gist::gist(view);
        format!(
            "{id} {} {} {} {} {gist}",
            task.phase_word(),
            order.title,
            order.soldier.harness,
            task.owner
        )
    };
    search
        .split_whitespace()
        .all(|word| card().to_lowercase().contains(word))
}
