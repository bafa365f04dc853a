//! The part of a CI job's log that says why it failed.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::{printable, secret};

const MOST_LINES: usize = 100;
const MOST_BYTES: usize = 8 << 10;
const LONGEST_LINE: usize = 500;
/// Far more is searched for secrets than is kept, so that no cut leaves half of one.
const BYTES_SEARCHED: usize = 256 << 10;

/// The time that a runner puts before each line, and the marks of GitLab's folded sections.
#[expect(
    clippy::expect_used,
    reason = "the pattern is fixed, and the tests compile it"
)]
static NOISE: LazyLock<Regex> = LazyLock::new(|| {
    let time = "^\u{feff}?[0-9-]{10}T[0-9:.]+Z ([0-9a-f]{2}[OE][ +])?";
    let section = r"section_(start|end):[0-9]+:[A-Za-z0-9_.-]+(\[[a-z_=,]*\])?";
    Regex::new(&format!("(?m){time}|{section}")).expect("a valid pattern")
});

/// Without colours, times or secrets. None if nothing is left.
pub fn tail(log: &str) -> Option<String> {
    let log = up_to_last_error(log);
    let start = log.ceil_char_boundary(log.len().saturating_sub(BYTES_SEARCHED));
    // A section's name ends at a colour code, so the noise must go before the codes do.
    let quiet = NOISE.replace_all(&log[start..], "");
    let plain = printable(&quiet);
    let masked = secret::mask(&plain);

    let mut lines = Vec::new();
    let mut size = 0;
    for line in masked.lines().rev().filter(|line| !line.trim().is_empty()) {
        let line = &line[..line.floor_char_boundary(LONGEST_LINE)];
        size += line.len() + 1;
        if lines.len() == MOST_LINES || size > MOST_BYTES {
            break;
        }
        lines.push(line);
    }
    lines.reverse();
    (!lines.is_empty()).then(|| lines.join("\n"))
}

/// GitHub Actions marks the step that failed. What follows is mostly the job's cleaning up.
fn up_to_last_error(log: &str) -> &str {
    let Some(error) = log.rfind("##[error]") else {
        return log;
    };
    match log[error..].find('\n') {
        Some(length) => &log[..error + length],
        None => log,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_that_is_split_by_a_colour_code_is_masked() {
        let log = format!("  token ghp_\x1b[1m{}", "a1B2c3D4e5F6".repeat(3));
        assert_eq!(tail(&log).unwrap(), "  token [masked GitHub token]");
    }

    #[test]
    fn the_end_is_kept_and_its_size_is_bounded() {
        for line in ["short\n".to_owned(), "é".repeat(9000) + "\n"] {
            let kept = tail(&(line.repeat(500) + "the cause\n")).unwrap();
            assert!(kept.ends_with("the cause"));
            assert!(kept.len() <= MOST_BYTES && kept.lines().count() <= MOST_LINES);
        }
        assert_eq!(tail("\x1b[0m\n"), None);
    }
}
