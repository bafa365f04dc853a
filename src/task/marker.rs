//! The `needs-decision:` and `delivered:` lines of a message, as models really write them.

use super::event::Question;

/// What Markdown puts around bold text, italics and code.
const EMPHASIS: [char; 3] = ['*', '_', '`'];
/// What may stand between a name and its colon.
const DECORATION: [char; 6] = ['*', '_', '`', ' ', '\t', '\u{feff}'];
/// What models write in place of the hyphen in a name. The last two are other dashes.
const HYPHEN_LOOKALIKES: [char; 4] = [' ', '_', '\u{2011}', '\u{2013}'];
/// The second is the wide colon of Chinese and Japanese text.
const COLONS: [char; 2] = [':', '\u{ff1a}'];

const MOST_OPTIONS: usize = 20;

/// The value of a `name: value` line under any bullet, heading, emphasis or letter case.
pub fn value<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    let (label, rest) = line.split_once(COLONS)?;
    let (before_name, from_name) = label.split_at(label.find(char::is_alphabetic)?);
    let written_name = from_name
        .trim_end_matches(DECORATION)
        .replace(HYPHEN_LOOKALIKES, "-");
    if !written_name.eq_ignore_ascii_case(name) {
        return None;
    }

    // Emphasis that opens before the name closes in one of three places, and is no part of the
    // value: `**name**: value`, `**name:** value` or `**name: value**`.
    let rest = rest.trim();
    if label.ends_with(EMPHASIS) {
        return Some(rest);
    }
    let emphasis = &before_name[before_name.trim_end_matches(EMPHASIS).len()..];
    let value = rest
        .strip_prefix(emphasis)
        .or(rest.strip_suffix(emphasis))
        .unwrap_or(rest);
    Some(value.trim())
}

/// What the soldier asks, with the list after it as the options.
///
/// `told` is the text of the turn, so that quoting it back does not count.
pub fn question(message: &str, told: &str) -> Option<Question> {
    let marker = last_marker(message, "needs-decision", told)?;
    let mut lines = marker
        .following
        .into_iter()
        .filter(|line| !is_code_fence(line))
        .peekable();
    let mut question = marker.value;
    if question.is_empty() {
        question = lines.next()?.trim();
    }
    if asks_nothing(question) {
        return None;
    }

    // The list may have a heading, which is skipped.
    lines.next_if(|line| value(line, "options") == Some(""));
    let options = lines.map_while(list_item).take(MOST_OPTIONS);
    Some(Question {
        question: question.to_owned(),
        options: options.map(str::to_owned).collect(),
    })
}

/// The soldier's summary of its work. It is empty where the marker is the last thing in the
/// message.
pub fn delivered(message: &str, told: &str) -> Option<String> {
    let marker = last_marker(message, "delivered", told)?;
    if marker.value.is_empty()
        && let Some(next_line) = marker.following.first()
    {
        return Some(next_line.trim().to_owned());
    }
    Some(marker.value.to_owned())
}

struct Marker<'a> {
    value: &'a str,
    /// The rest of the message, without its blank lines.
    following: Vec<&'a str>,
}

/// The last line that is marked with `name` and is in the soldier's own words.
fn last_marker<'a>(message: &'a str, name: &str, told: &str) -> Option<Marker<'a>> {
    let lines: Vec<&str> = message
        .lines()
        .filter(|line| !line.trim().is_empty())
        .collect();
    let told: Vec<&str> = told
        .lines()
        .map(unquoted)
        .filter(|line| !line.is_empty())
        .collect();
    for (at, line) in lines.iter().enumerate().rev() {
        let Some(value) = value(line, name) else {
            continue;
        };
        let previous = lines[..at].last().copied();
        if !is_template(value) && !is_copied(line, previous, &told) {
            return Some(Marker {
                value,
                following: lines[at + 1..].to_vec(),
            });
        }
    }
    None
}

/// As in `<your question>`.
fn is_template(value: &str) -> bool {
    value.starts_with('<') && value.trim_end_matches(['`', '*', '.']).ends_with('>')
}

/// Whether `line` only repeats what the soldier was told.
///
/// Being among those lines is not enough, since a prompt may dictate the very question to ask. It
/// must also be set as a quotation, or come after the same line as it does there.
fn is_copied(line: &str, previous: Option<&str>, told: &[&str]) -> bool {
    let is_quotation = line.trim_start().starts_with('>');
    if is_quotation && told.contains(&unquoted(line)) {
        return true;
    }
    let Some(previous) = previous else {
        return false;
    };
    let both = [unquoted(previous), unquoted(line)];
    told.windows(2).any(|pair| pair == both)
}

fn unquoted(line: &str) -> &str {
    line.trim_start_matches(['>', ' ', '\t']).trim_end()
}

fn is_code_fence(line: &str) -> bool {
    line.trim().starts_with("```")
}

/// Models often fill in the line although they have no question.
fn asks_nothing(question: &str) -> bool {
    let words = question.trim_end_matches('.').to_lowercase();
    matches!(words.as_str(), "none" | "n/a" | "no" | "nothing")
}

/// What follows the bullet, number or letter of an item in a list.
fn list_item(line: &str) -> Option<&str> {
    let (first_word, item) = line.trim().split_once([' ', '\t'])?;
    let is_bullet = matches!(first_word, "-" | "*" | "+" | "•");
    if is_bullet || is_item_label(first_word) {
        return Some(item.trim());
    }
    None
}

/// As in `1.`, `b)`, `(c)` or `**2.**`.
fn is_item_label(word: &str) -> bool {
    let Some(label) = word.trim_matches(['*', '(']).strip_suffix(['.', ')']) else {
        return false;
    };
    label.len() == 1 || label.parse::<u8>().is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_question_is_found_as_models_write_it() {
        for line in [
            "needs-decision: Keep `--old`?",
            "**needs-decision:** Keep `--old`?",
            "**Needs-Decision**: Keep `--old`?",
            "- **NEEDS-DECISION: Keep `--old`?**",
            "1. needs_decision : Keep `--old`?",
            "needs\u{2011}decision: Keep `--old`?",
            "### Needs decision:\n\nKeep `--old`?",
            "```\nneeds-decision: Keep `--old`?\n```",
            "❓ needs-decision：Keep `--old`?\r\n\r\nOptions:",
        ] {
            let message = format!("I looked.\n{line}\n\n1. Yes, as an alias\n- No\nThanks.");
            let asked = question(&message, "").expect(line);
            assert_eq!(asked.question, "Keep `--old`?", "{line}");
            assert_eq!(asked.options, ["Yes, as an alias", "No"], "{line}");
        }
    }

    #[test]
    fn a_value_loses_only_the_emphasis_that_opened_before_its_name() {
        for (line, expected) in [
            ("name: **bold**", Some("**bold**")),
            ("**name**: **bold**", Some("**bold**")),
            ("**name:** **bold**", Some("**bold**")),
            ("`name: a: b`", Some("a: b")),
            ("* name: *a*", Some("*a*")),
            ("name:", Some("")),
            ("name a", None),
            ("surname: a", None),
            ("the name: a", None),
            ("12: name", None),
        ] {
            assert_eq!(value(line, "name"), expected, "{line}");
        }
    }

    #[test]
    fn options_are_the_items_of_the_list_right_after_the_question() {
        let options = |list: &str| {
            let asked = question(&format!("needs-decision: Which?\n{list}"), "");
            asked.unwrap().options
        };
        for label in ["-", "*", "+", "•", "  12.", "b)", "(c)", "**2.**"] {
            assert_eq!(options(&format!("{label} Red")), ["Red"], "{label}");
        }
        for prose in ["Done. Red", "2024. Red", "-Red", "I wonder.\n- Red"] {
            assert!(options(prose).is_empty(), "{prose}");
        }
        assert_eq!(options(&"- Red\n".repeat(99)).len(), MOST_OPTIONS);
    }

    #[test]
    fn quoting_the_brief_asks_nothing_but_obeying_it_does() {
        let told = "If unsure, say:\nneeds-decision: Which port?";
        for (message, asks) in [
            (told, false),
            ("> needs-decision: Which port?", false),
            ("`needs-decision: <your question>`", false),
            ("I was told to write needs-decision: if stuck.", false),
            ("needs-decision: Which port?", true),
            ("I am unsure.\nneeds-decision: Which port?", true),
            ("> needs-decision: Which host?", true),
            ("needs-decision: Mine?\n> needs-decision: Which port?", true),
        ] {
            assert_eq!(question(message, told).is_some(), asks, "{message}");
        }
    }

    #[test]
    fn a_line_that_is_filled_in_with_nothing_asks_nothing() {
        for filling in ["", "none", "None.", "N/A", "no", "\nNothing"] {
            let message = format!("needs-decision: {filling}");
            assert_eq!(question(&message, ""), None, "{message}");
        }
    }

    #[test]
    fn the_last_delivered_line_is_the_summary() {
        for (message, summary) in [
            ("delivered: a\n**Delivered:** b *c*\nBye.", Some("b *c*")),
            ("## Delivered:\n\n  a\nb", Some("a")),
            ("delivered:", Some("")),
            ("delivered: <one-line summary>", None),
            ("I delivered: a", None),
        ] {
            assert_eq!(delivered(message, "").as_deref(), summary, "{message}");
        }
    }
}
