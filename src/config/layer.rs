//! The text of one file of settings, profiles or tasks, and errors that point into it.

use std::path::Path;

use anyhow::Result;
use serde::de::DeserializeOwned;

use super::FILE_LIMIT;
use crate::{
    process,
    refusal::{Code, Refusal},
    text::LineNumbers,
};

pub struct Layer {
    /// What errors call the file.
    pub name: String,
    pub text: String,
}

impl Layer {
    /// None where there is no such file.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        if !path.exists() {
            return Ok(None);
        }
        Ok(Some(Self {
            name: path.display().to_string(),
            text: process::read_text(path, FILE_LIMIT)?,
        }))
    }

    pub(super) fn toml<T: DeserializeOwned>(&self) -> Result<T, Refusal> {
        toml::from_str(&self.text).map_err(|error| {
            let offset = error.span().unwrap_or_default().start;
            self.refuse(LineNumbers::of(&self.text).at(offset), error.message())
        })
    }

    pub(super) fn json<T: DeserializeOwned>(&self) -> Result<T, Refusal> {
        serde_json::from_str(&self.text).map_err(|error| {
            // The refusal names the line itself.
            let text = error.to_string();
            let (message, _place) = text.split_once(" at line ").unwrap_or((&text, ""));
            self.refuse(error.line(), message)
        })
    }

    pub(super) fn place(&self, line: usize) -> String {
        format!("{}, line {line}", self.name)
    }

    pub(super) fn refuse(&self, line: usize, message: &str) -> Refusal {
        let place = self.place(line);
        let mut refusal = Code::Settings.because(format!("{place}: {}", message.trim()));
        if let Some(character) = self.false_space_in(line) {
            let code = u32::from(character);
            let note = format!("that line has U+{code:04X}, which only looks like a space");
            refusal = refusal.evidence([note]);
        }
        // Serde writes "unknown field `typed`, expected one of `known`, `known`".
        let mut quoted_words = message.split('`').skip(1).step_by(2);
        if message.starts_with("unknown")
            && let Some(typed) = quoted_words.next()
        {
            refusal = refusal.suggest(typed, quoted_words);
        }
        refusal
    }

    /// Text that is pasted from a web page often has one.
    fn false_space_in(&self, line: usize) -> Option<char> {
        let text = self.text.lines().nth(line.saturating_sub(1))?;
        text.chars().find(|character| {
            let has_no_width = matches!(character, '\u{200b}' | '\u{feff}');
            has_no_width || (character.is_whitespace() && !character.is_ascii())
        })
    }

    #[cfg(test)]
    pub(super) fn of_text(text: &str) -> Self {
        Self {
            name: "f".into(),
            text: text.into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_character_that_only_looks_like_a_space_is_named() {
        let layer = Layer::of_text("a = 1\nb\u{a0}= 2");
        let refusal = layer.toml::<toml::Table>().unwrap_err();
        assert!(refusal.message.starts_with("f, line 2: "), "{refusal}");
        assert_eq!(
            refusal.evidence,
            ["that line has U+00A0, which only looks like a space"]
        );
    }

    #[test]
    fn an_error_in_json_names_its_line_once() {
        let refusal = Layer::of_text("[1,\n]").json::<Vec<u8>>().unwrap_err();
        assert_eq!(refusal.message, "f, line 2: trailing comma");
    }
}
