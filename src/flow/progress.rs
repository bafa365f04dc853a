//! Narration for whoever is watching. An answer is a return value, and never goes through here.

use crate::refusal::Hint;

pub trait Progress {
    /// Long work has begun. It lasts until the next call of any kind.
    fn step(&self, text: &str);
    fn note(&self, text: &str);
    fn warn(&self, text: &str);
    /// A way on from what was just noted.
    fn advise(&self, hint: &Hint);
}

/// For work that nobody watches.
pub struct Unheard;

impl Progress for Unheard {
    fn step(&self, _: &str) {}
    fn note(&self, _: &str) {}
    fn warn(&self, _: &str) {}
    fn advise(&self, _: &Hint) {}
}
