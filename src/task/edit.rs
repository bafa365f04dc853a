//! Changes to what was asked of a task.

use serde::{Deserialize, Serialize};

use super::{Branch, Order, Status, Task, TaskId, Text, event::Gate, state::Fields};
use crate::text::words;

words!(Field {
    Title = "title",
    Prompt = "prompt",
    Criteria = "criteria",
    Scope = "scope",
    Checks = "checks",
    Base = "base",
    After = "after",
    Priority = "priority",
});

impl Field {
    /// Whether its soldier must hear of a change to it.
    pub fn concerns_the_soldier(self) -> bool {
        !matches!(self, Self::Title | Self::After | Self::Priority)
    }
}

/// It names the fields that change, so that edits of different ones on two clones both hold.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Edited {
    /// A release that cannot read this must not run the task as it was.
    pub critical: bool,
    /// One that is named here and has no value below is emptied.
    pub fields: Vec<Field>,
    pub title: Option<String>,
    pub prompt: Option<Text>,
    pub criteria: Option<Text>,
    pub scope: Vec<String>,
    pub checks: Vec<String>,
    pub base: Option<Branch>,
    pub after: Vec<TaskId>,
    pub priority: Option<i32>,
}

impl Edited {
    /// What turns `old` into `new`.
    pub fn between(old: &Order, new: &Order) -> Self {
        let mut edit = Self {
            critical: true,
            ..Self::default()
        };
        if new.title != old.title {
            edit.fields.push(Field::Title);
            edit.title = Some(new.title.clone());
        }
        if new.prompt != old.prompt {
            edit.fields.push(Field::Prompt);
            edit.prompt = Some(new.prompt.clone());
        }
        if new.criteria != old.criteria {
            edit.fields.push(Field::Criteria);
            edit.criteria = new.criteria.clone();
        }
        if new.scope != old.scope {
            edit.fields.push(Field::Scope);
            edit.scope = new.scope.clone();
        }
        if new.checks != old.checks {
            edit.fields.push(Field::Checks);
            edit.checks = new.checks.clone();
        }
        if new.base != old.base {
            edit.fields.push(Field::Base);
            edit.base = Some(new.base.clone());
        }
        if new.after != old.after {
            edit.fields.push(Field::After);
            edit.after = new.after.clone();
        }
        if new.priority != old.priority {
            edit.fields.push(Field::Priority);
            edit.priority = Some(new.priority);
        }
        edit
    }

    fn apply(&self, field: Field, order: &mut Order) {
        match (field, self) {
            (
                Field::Title,
                Self {
                    title: Some(title), ..
                },
            ) => {
                order.title = title.clone();
                order.titled = true;
            }
            (
                Field::Prompt,
                Self {
                    prompt: Some(prompt),
                    ..
                },
            ) => order.prompt = prompt.clone(),
            (
                Field::Base,
                Self {
                    base: Some(base), ..
                },
            ) => {
                order.base = base.clone();
                order.on = TaskId::of_branch(base);
                // What it has brought along still begins where it did.
                if order.brought.is_none() {
                    order.from = None;
                }
            }
            // No task is without these.
            (Field::Title | Field::Prompt | Field::Base, _) => {}
            (Field::Criteria, _) => order.criteria = self.criteria.clone(),
            (Field::Scope, _) => {
                order.scope = self.scope.clone();
                order.has_edited_scope = true;
            }
            (Field::Checks, _) => order.checks = self.checks.clone(),
            (Field::After, _) => order.after = self.after.clone(),
            (Field::Priority, _) => order.priority = self.priority.unwrap_or_default(),
        }
    }
}

/// What a task keeps of its edits.
#[derive(Clone, Debug, PartialEq)]
pub struct Edits {
    /// The order before the first.
    pub original: Order,
    /// Each field that was changed, oldest first, as often as it was.
    pub fields: Vec<Field>,
    /// How many of those a turn has been given, and how many a turn has seen through.
    pub given: usize,
    pub heard: usize,
    /// Something that concerns its soldier was changed during the present turn.
    pub owes_a_turn: bool,
}

impl Task {
    pub(super) fn on_edited(&mut self, edit: &Edited) {
        let Fields {
            edits,
            order,
            status,
            ..
        } = &mut **self;
        let edits = edits.get_or_insert_with(|| {
            Box::new(Edits {
                original: (**order).clone(),
                fields: Vec::new(),
                given: 0,
                heard: 0,
                owes_a_turn: false,
            })
        });
        edits.fields.extend(&edit.fields);
        edits.owes_a_turn |=
            *status == Status::Running && edit.fields.iter().any(|it| it.concerns_the_soldier());
        for field in &edit.fields {
            edit.apply(*field, &mut self.order);
            self.drop_evidence_about(*field);
        }
    }

    fn drop_evidence_about(&mut self, field: Field) {
        if matches!(field, Field::Scope | Field::Checks | Field::Base) {
            self.checked = None;
        }
        if matches!(
            field,
            Field::Prompt | Field::Criteria | Field::Scope | Field::Base
        ) {
            self.review = None;
            self.is_mending_its_win = false;
        }
        if field == Field::Scope {
            self.waivers.retain(|waiver| waiver.gate != Gate::Scope);
        }
    }

    /// The changed fields of which its soldier has yet to hear, each once.
    pub fn unheard_edits(&self) -> Vec<Field> {
        let Some(edits) = &self.edits else {
            return Vec::new();
        };
        let mut fields = edits.fields[edits.heard..].to_vec();
        fields.retain(|field| field.concerns_the_soldier());
        fields.sort();
        fields.dedup();
        fields
    }

    /// How often anything has been changed that concerns its soldier, and so its checks or its review.
    pub fn edits_for_the_soldier(&self) -> usize {
        let fields = self.edits.iter().flat_map(|edits| &edits.fields);
        fields.filter(|field| field.concerns_the_soldier()).count()
    }

    /// As it was made.
    pub fn original_order(&self) -> &Order {
        self.edits
            .as_ref()
            .map_or(&self.order, |edits| &edits.original)
    }
}
