//! A review on the board: a cursor in the diff, and the comments that have been written so far.

use anyhow::Result;

use crate::{
    api::Commander,
    brief::news::{LineComment, Place},
    task::{Sha, TaskId},
    view::{
        Page, Tone,
        diff::{self, Marks},
    },
};

pub(super) struct Commenting {
    pub id: TaskId,
    /// The diff stays as it is while the soldier goes on.
    pub head: Sha,
    pub page: Page,
    /// For each line of `page`.
    places: Vec<Place>,
    pub cursor: usize,
    pub comments: Vec<LineComment>,
}

impl Commenting {
    pub fn begin(commander: &Commander, id: TaskId) -> Result<Self> {
        let shown = commander.to_review(&id.to_string())?.more.diff;
        let (page, places) = diff::placed_patch(&shown, Marks::Color);
        Ok(Self {
            id,
            head: shown.to,
            page,
            cursor: places
                .iter()
                .position(|place| place.line.is_some())
                .unwrap_or(0),
            places,
            comments: Vec::new(),
        })
    }

    pub fn move_by(&mut self, lines: isize) {
        let last = self.places.len().saturating_sub(1);
        self.cursor = self.cursor.saturating_add_signed(lines).min(last);
    }

    /// It is shown below its line.
    pub fn add(&mut self, text: String) {
        let place = self.places.get(self.cursor).cloned();
        if let Some(place) = &place {
            self.cursor += 1;
            self.page
                .lines
                .insert(self.cursor, vec![(Tone::Warn, format!("» {text}"))]);
            self.places.insert(self.cursor, place.clone());
        }
        self.comments.push(LineComment { place, text });
    }
}
