//! Commit message trailers.

use crate::task::TaskId;

const KEY: &str = "Vexillum-Task";

fn parse(line: &str) -> Option<(&str, &str)> {
    let (key, value) = line.split_once(':')?;
    (!key.is_empty() && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-'))
        .then(|| (key, value.trim()))
}

pub fn naming(task: TaskId) -> String {
    format!("{KEY}: {task}")
}

pub fn names_a_task(message: &str) -> bool {
    message.lines().filter_map(parse).any(|(key, _)| key == KEY)
}

/// A message as git hands it to `prepare-commit-msg`, with the task's trailer above any comments.
pub fn add(message: &str, task: TaskId, comment: &str) -> String {
    let trailer = naming(task);
    let lines: Vec<&str> = message.lines().collect();
    if lines.contains(&trailer.as_str()) {
        return message.to_owned();
    }
    let scissors = lines.iter().position(|line| line.starts_with(comment) && line.contains("-- >8 --"));
    let is_text = |line: &&str| !line.trim().is_empty() && !line.starts_with(comment);
    // With `git commit -m`, even a subject that starts like a comment is text.
    let subject = usize::from(lines.first().is_some_and(|line| !line.is_empty()));
    let end = lines[..scissors.unwrap_or(lines.len())].iter().rposition(is_text).map_or(subject, |last| last + 1);
    let paragraph = lines[..end].iter().rposition(|line| line.trim().is_empty()).map(|blank| &lines[blank + 1..end]);
    let gap: &[&str] = match paragraph {
        Some(last) if last.iter().all(|line| parse(line).is_some()) => &[],
        _ if end == 0 => &["", ""],
        _ => &[""],
    };
    [&lines[..end], gap, &[&trailer], &lines[end..]].concat().join("\n") + "\n"
}

/// The value of a `Delivered:` trailer, in any letter case, below the subject.
pub fn delivered(message: &str) -> Option<&str> {
    message
        .lines()
        .skip(1)
        .filter_map(parse)
        .find(|(key, _)| key.eq_ignore_ascii_case("delivered"))
        .map(|(_, value)| value)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_trailer_joins_the_others_and_stays_above_the_comments() {
        let id = "0123456789ab".parse().unwrap();
        for (message, expected) in [
            ("fix: a\n", "fix: a\n\nT\n"),
            ("#12 fix\n", "#12 fix\n\nT\n"),
            ("a\n\nDelivered: b\n\n# note\n", "a\n\nDelivered: b\nT\n\n# note\n"),
            ("\n# ------ >8 ------\n+diff\n", "\n\nT\n\n# ------ >8 ------\n+diff\n"),
            ("a\n\nVexillum-Task: 0123456789ab\n", "a\n\nT\n"),
        ] {
            assert_eq!(super::add(message, id, "#"), expected.replace('T', &super::naming(id)));
        }
    }
}
