//! GitLab runs a line such as `/merge`, in a description or a comment, as a command.

/// `text` with a backslash before each such line, which prevents that and is not shown. In a code
/// fence it would be shown, and GitLab runs nothing there.
pub fn inert(text: &str) -> String {
    // GitLab drops these before it looks for commands.
    let text = text.replace('\r', "");
    let lines: Vec<&str> = text.split('\n').collect();
    let mut escaped = Vec::new();
    let mut is_plain_so_far = true;
    let mut rest = lines.as_slice();
    while let [line, after @ ..] = rest {
        if is_plain_so_far && let Some(length) = length_of_fenced_block(rest) {
            escaped.push(rest[..length].join("\n"));
            rest = &rest[length..];
            continue;
        }
        if may_change_what_a_fence_means(line) {
            is_plain_so_far = false;
        }
        let backslash = if may_be_command(line) { "\\" } else { "" };
        escaped.push(format!("{backslash}{line}"));
        rest = after;
    }
    escaped.join("\n")
}

/// A command's name is one word, so a path such as `/usr/bin/env` is none.
fn may_be_command(line: &str) -> bool {
    let Some(rest) = line.strip_prefix('/') else {
        return false;
    };
    let name = rest.split(char::is_whitespace).next().unwrap_or_default();
    !name.contains('/')
}

/// In lines, with both fences. None unless the first line opens a block, and a later one closes it.
fn length_of_fenced_block(lines: &[&str]) -> Option<usize> {
    let (first, later) = lines.split_first()?;
    let mark = first.chars().next().filter(|it| matches!(it, '`' | '~'))?;
    let info = first.trim_start_matches(mark);
    let fence = first.strip_suffix(info)?;
    if fence.len() < 3 || info.contains('`') {
        return None;
    }
    // Only a bare fence is sure to close it, and anything like one might.
    let end = later
        .iter()
        .position(|line| line.trim_start().starts_with(fence))?;
    (later[end] == fence).then_some(end + 2)
}

/// After a fence that is indented or in a list, or in a block of another kind, it would take a whole
/// Markdown parser to tell an opening fence from a closing one.
fn may_change_what_a_fence_means(line: &str) -> bool {
    let line = line.trim();
    let is_whole_comment = line.starts_with("<!--") && line.ends_with("-->");
    let is_html = line.starts_with('<') && !is_whole_comment;
    is_html
        || ["```", "~~~", ">>>", "$$"]
            .iter()
            .any(|mark| line.contains(mark))
}

#[cfg(test)]
mod tests {
    use super::inert;

    #[test]
    fn a_command_is_escaped_unless_it_is_surely_in_a_code_fence() {
        for (text, expected) in [
            (
                "/merge\nsee a/b\n/label ~a/b\n",
                "\\/merge\nsee a/b\n\\/label ~a/b\n",
            ),
            ("\r/merge", "\\/merge"),
            ("```sh\n/init\n```\n/close", "```sh\n/init\n```\n\\/close"),
            ("````\n```\n/init\n````", "````\n```\n/init\n````"),
            ("```\n/merge", "```\n\\/merge"),
            (" ```\n```\n/merge\n```", " ```\n```\n\\/merge\n```"),
            ("```\n ```\n/merge\n```", "```\n ```\n\\/merge\n```"),
            ("<p>\n```\n\n/merge\n```", "<p>\n```\n\n\\/merge\n```"),
            (
                "<p>\n\n```\n/usr/bin/env\n```",
                "<p>\n\n```\n/usr/bin/env\n```",
            ),
        ] {
            assert_eq!(inert(text), expected);
        }
    }
}
