//! `git vx status --graph`: which task waits for which.

use std::collections::{HashMap, HashSet};

use super::{Page, Tone, gist, page::Piece};
use crate::{api::TaskView, task::TaskId};

/// Deeper tasks stop moving to the right, so that a long chain stays readable and linear in size.
const DEEPEST: usize = 12;

#[derive(Clone, Copy)]
enum Position {
    Root,
    Child,
    LastChild,
}

struct Node<'a> {
    view: &'a TaskView,
    position: Position,
    /// The lines that lead down past this task to its ancestors' later children.
    rails: String,
}

/// Each task is drawn once, under the last of its parents that is shown.
pub fn graph(views: &[TaskView], width: usize) -> Page {
    let shown: HashSet<TaskId> = views.iter().map(|view| view.task.id).collect();
    let mut children: HashMap<TaskId, Vec<&TaskView>> = HashMap::new();
    // The tree is walked with a stack, since a chain of thousands would overflow a recursion.
    let mut to_draw = Vec::new();
    for view in views {
        match view.task.order.waits_for().rfind(|id| shown.contains(id)) {
            Some(parent) => children.entry(parent).or_default().push(view),
            None => to_draw.push(Node {
                view,
                position: Position::Root,
                rails: String::new(),
            }),
        }
    }
    to_draw.reverse();

    let mut rows = Vec::new();
    while let Some(node) = to_draw.pop() {
        rows.push(node.row());
        let mut position = Position::LastChild;
        for view in children
            .remove(&node.view.task.id)
            .into_iter()
            .flatten()
            .rev()
        {
            let rails = node.rails_below();
            to_draw.push(Node {
                view,
                position,
                rails,
            });
            position = Position::Child;
        }
    }
    let mut page = Page::default();
    page.table(rows, width);
    page
}

impl Node<'_> {
    fn row(&self) -> Vec<Piece> {
        let task = &self.view.task;
        let joint = match self.position {
            Position::Root => "",
            Position::Child => "├ ",
            Position::LastChild => "└ ",
        };
        let mut note = gist::gist(self.view);
        if task.order.after.len() > 1 {
            let parents: Vec<String> = task.order.after.iter().map(|id| id.short()).collect();
            note = format!("(needs {}) {note}", parents.join(", "));
        }
        vec![
            (
                Tone::Strong,
                format!("{}{joint}{}", self.rails, task.id.short()),
            ),
            gist::phase(task),
            (Tone::Plain, task.order.title.clone()),
            (Tone::Faint, note),
        ]
    }

    fn rails_below(&self) -> String {
        if self.rails.chars().count() >= DEEPEST * 2 {
            return self.rails.clone();
        }
        let more = match self.position {
            Position::Root => "",
            Position::Child => "│ ",
            Position::LastChild => "  ",
        };
        format!("{}{more}", self.rails)
    }
}
