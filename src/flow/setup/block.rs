//! Our own lines in a file of the user's, between two markers. The rest of the file keeps every byte.

pub(super) struct Markers {
    pub begin: &'static str,
    pub end: &'static str,
}

impl Markers {
    /// The file with `lines` as its block, in place of any earlier one.
    pub fn put_in(&self, file: Option<&str>, lines: &str) -> String {
        let text = file.unwrap_or_default();
        match self.around_block(text) {
            Some((before, after)) => format!("{before}{}{after}", self.block_for(text, lines)),
            None => self.append(text, lines),
        }
    }

    pub fn append(&self, text: &str, lines: &str) -> String {
        let gap = if text.is_empty() {
            ""
        } else {
            newline_of(text)
        };
        format!("{text}{gap}{}", self.block_for(text, lines))
    }

    fn block_for(&self, text: &str, lines: &str) -> String {
        format!("{}\n{lines}{}\n", self.begin, self.end).replace('\n', newline_of(text))
    }

    /// The file as it was before it had the block. None where the block was the only thing in it.
    pub fn take_out(&self, file: Option<&str>) -> Option<String> {
        let text = file?;
        let Some((before, after)) = self.around_block(text) else {
            return Some(text.to_owned());
        };
        let before = before.strip_suffix(newline_of(text)).unwrap_or(before);
        let rest = format!("{before}{after}");
        (!rest.is_empty()).then_some(rest)
    }

    /// Of several blocks, the last is the one that was appended.
    fn around_block<'a>(&self, text: &'a str) -> Option<(&'a str, &'a str)> {
        let (before, rest) = text.rsplit_once(self.begin)?;
        let (_, after) = rest.split_once(self.end)?;
        Some((
            before,
            after.strip_prefix(newline_of(text)).unwrap_or(after),
        ))
    }
}

fn newline_of(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_block_goes_in_once_and_comes_out_without_a_trace() {
        let markers = Markers {
            begin: "<",
            end: ">",
        };
        for file in [
            None,
            Some("# Ours\n"),
            Some("no newline"),
            Some("\u{feff}a\r\nb\r\n"),
        ] {
            let with = markers.put_in(file, "first\n");
            assert!(with.starts_with(file.unwrap_or_default()) && with.contains("first"));
            assert_eq!(
                markers.put_in(Some(&with), "second\n"),
                with.replace("first", "second")
            );
            assert_eq!(markers.take_out(Some(&with)).as_deref(), file);
        }
    }
}
