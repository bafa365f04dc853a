//! The list of what `doctor --repair` did.

use serde::Serialize;

#[derive(Serialize)]
pub struct Repair {
    /// One of the topics of `doctor`'s findings.
    pub topic: &'static str,
    pub text: String,
}

/// In the order in which they were done.
#[derive(Default, Serialize)]
pub struct Repairs(Vec<Repair>);

impl Repairs {
    /// `text` says in the past tense what has changed: "removed the idle camp /path".
    pub fn add(&mut self, topic: &'static str, text: impl Into<String>) {
        let text = text.into();
        self.0.push(Repair { topic, text });
    }

    pub fn iter(&self) -> impl Iterator<Item = &Repair> {
        self.0.iter()
    }
}
