//! Finds the line of many offsets without reading the text again for each.

pub struct LineNumbers {
    line_ends: Vec<usize>,
}

impl LineNumbers {
    pub fn of(text: &str) -> Self {
        let line_ends = text.match_indices('\n').map(|(at, _)| at).collect();
        Self { line_ends }
    }

    /// The line, counted from 1, that holds the byte at `offset`.
    pub fn at(&self, offset: usize) -> usize {
        self.line_ends.partition_point(|end| *end < offset) + 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_includes_its_newline() {
        let numbers = LineNumbers::of("a\n\nb");
        assert_eq!([0, 1, 2, 3].map(|offset| numbers.at(offset)), [1, 1, 2, 3]);
    }
}
