//! Text from people, soldiers and other clones.

mod globs;
mod line_numbers;
mod pathspec;
mod script;
pub mod secret;
mod size;
mod visible;
mod words;

use std::borrow::Cow;

use unicode_width::UnicodeWidthStr;

pub use globs::{BadGlob, Globs};
pub use line_numbers::LineNumbers;
pub use pathspec::Pathspec;
pub use script::{Command, commands};
pub use size::Size;
pub use visible::{visible, visible_name};
pub(crate) use words::words;

/// In bytes.
pub const PROMPT_LIMIT: u64 = 1 << 20;
pub const REPORT_LIMIT: u64 = 8 << 20;

/// The text of a file that a person saved, whatever its line endings. None if it is not text.
pub fn decode(bytes: &[u8]) -> Option<String> {
    // A byte order mark is dropped, and one for UTF-16 overrides the encoding that is named here.
    let (text, _encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed || text.contains('\0') {
        return None;
    }
    Some(with_plain_line_ends(&text))
}

/// Like `decode`, for what a soldier wrote and cannot be asked to save again. A byte that is not
/// UTF-8 becomes U+FFFD.
pub fn decode_leniently(bytes: &[u8]) -> Option<String> {
    let (text, _encoding, _is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if text.contains('\0') {
        return None;
    }
    Some(with_plain_line_ends(&text))
}

fn with_plain_line_ends(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// `text` without anything that a terminal would act on. Tabs and newlines stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(acts_on_a_terminal) {
        return text.into();
    }
    // Line by line, so that an unfinished escape sequence cannot hide the rest.
    let mut lines = Vec::new();
    for line in text.split('\n') {
        let without_sequences = anstream::adapter::strip_str(line).to_string();
        lines.push(without_sequences.replace(acts_on_a_terminal, ""));
    }
    lines.join("\n").into()
}

pub fn is_one_printable_line(text: &str) -> bool {
    !text.contains(|character: char| character.is_control() || acts_on_a_terminal(character))
}

fn acts_on_a_terminal(character: char) -> bool {
    match character {
        '\n' | '\t' => false,
        // These change the direction of writing, so that text is shown out of order.
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => true,
        other => other.is_control(),
    }
}

/// The first line with anything on it, printable and at most `length` characters long.
pub fn headline(text: &str, length: usize) -> String {
    let first = text
        .lines()
        .map(printable)
        .find(|line| line.trim().width() > 0)
        .unwrap_or_default();
    let line = first.trim().replace('\t', " ");
    if line.chars().count() <= length {
        return line;
    }
    let start: String = line.chars().take(length.saturating_sub(1)).collect();
    format!("{}…", start.trim_end())
}

/// `1 commit`, `2 commits`.
pub fn count(number: usize, noun: &str) -> String {
    match number {
        1 => format!("1 {noun}"),
        _ => format!("{number} {noun}s"),
    }
}

/// `text` as one word of a shell command.
pub fn quoted(text: &str) -> String {
    // No argument can hold a NUL, and it is the only thing that makes quoting fail.
    let text = text.replace('\0', "");
    shlex::try_quote(&text).unwrap_or_default().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        let utf16: Vec<u8> = "\u{feff}é\r\nb"
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        for saved in [
            "é\nb".as_bytes(),
            "\u{feff}é\r\nb".as_bytes(),
            "é\rb".as_bytes(),
            &utf16,
        ] {
            assert_eq!(decode(saved).unwrap(), "é\nb");
        }
    }

    #[test]
    fn another_encoding_or_a_binary_file_is_not_text() {
        assert_eq!(decode(b"caf\xe9"), None);
        assert_eq!(decode(b"a\0b"), None);
    }

    #[test]
    fn what_a_terminal_would_act_on_is_not_shown() {
        for (text, shown) in [
            ("plain é\n\tindented\n", "plain é\n\tindented\n"),
            ("a\x1b[2Jb\n\tc", "ab\n\tc"),
            ("a\x1b]0;title\x07b", "ab"),
            ("a\x1b]0;never closed\nb", "a\nb"),
            ("a\rb\x08c\u{9b}d", "abcd"),
            ("a\u{202e}b\u{2066}c", "abc"),
        ] {
            assert_eq!(printable(text), shown, "{text:?}");
        }
    }

    #[test]
    fn a_headline_is_the_first_line_that_shows_anything_cut_to_its_length() {
        for (text, shown) in [
            ("", ""),
            ("\n  \n\x1b[0m\n  abc  \nrest", "abc"),
            ("\u{200b}\nabc", "abc"),
            ("a\tb", "a b"),
            ("éééé", "éééé"),
            ("ééééé", "ééé…"),
            ("ab cde", "ab…"),
            ("\x1b[31mabcd", "abcd"),
        ] {
            assert_eq!(headline(text, 4), shown, "{text:?}");
        }
    }

    #[test]
    fn only_one_of_a_thing_is_singular() {
        let counted = [0, 1, 2].map(|number| count(number, "commit"));
        assert_eq!(counted, ["0 commits", "1 commit", "2 commits"]);
    }

    #[test]
    fn a_shell_reads_quoted_text_back_as_one_word() {
        for text in ["", "a b", "it's", "\"$HOME\" `id` \\", "a\nb", "*", "é;"] {
            let script = format!("printf '[%s]' {}", quoted(text));
            let shell = std::process::Command::new("sh")
                .args(["-c", &script])
                .output();
            assert_eq!(shell.unwrap().stdout, format!("[{text}]").as_bytes());
        }
        assert_eq!(quoted("a\0b"), "ab");
    }
}
