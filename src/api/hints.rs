//! Makes sure that every hint about a task can be followed.
//!
//! A flow writes its hint where it fails, and cannot know how the task will stand once the verb has
//! ended. So each hint is held against `allows` on its way out.

use anyhow::Result;

use super::Commander;
use crate::{
    process::OrTrace,
    refusal::{Hint, Refusal},
    task::{Action, Step},
};

impl Commander {
    pub(super) fn with_workable_hints(&self, mut refusal: Refusal) -> Refusal {
        if let Some(hint) = refusal.hint.take() {
            refusal.hint = self.workable(*hint).map(Box::new);
        }
        let parts = std::mem::take(&mut refusal.parts).into_iter();
        refusal.parts = parts.map(|part| self.with_workable_hints(part)).collect();
        refusal
    }

    /// For a request whose refusal comes with no answer.
    pub(super) fn explained<T>(&self, result: Result<T>) -> Result<T> {
        result.map_err(|error| match error.downcast::<Refusal>() {
            Ok(refusal) => self.with_workable_hints(refusal).into(),
            Err(error) => error,
        })
    }

    /// The hint itself if its step is allowed, and otherwise the likeliest step for its task.
    fn workable(&self, hint: Hint) -> Option<Hint> {
        let (id, action) = match hint.step {
            Some(
                Step::On(id, action) | Step::With(id, action, _) | Step::WithEach(id, action, _),
            ) => (id, Some(action)),
            Some(Step::Next(id)) => (id, None),
            _ => return Some(hint),
        };
        let view = self.view(id).or_trace("read a task for its hint")?;
        let accepts = matches!(
            hint.step,
            Some(Step::On(
                _,
                Action::Land | Action::Ship | Action::AcceptLane
            ))
        );
        if action.is_some_and(|action| view.allows(action).is_ok()) && (view.is_mine || !accepts) {
            return Some(hint);
        }
        view.next.into_iter().next().map(Hint::from)
    }
}
