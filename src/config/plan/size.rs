//! The limits of a plan. Parsing takes many times a file's size in memory, so they are checked
//! before it.

use toml_parser::{Source, lexer::TokenKind};

use crate::{
    config::Layer,
    refusal::{Code, Refusal},
};

/// In bytes, for the plan and the files that it names together.
pub const SIZE_LIMIT: u64 = 64 << 20;
pub const MOST_TASKS: usize = 100_000;
/// Each key, value, mark, run of spaces and end of a line is a token. This leaves room for a dozen
/// keys in each task of the largest plan.
const MOST_TOKENS: usize = 80 * MOST_TASKS;

pub fn refuse_too_many(file: &Layer) -> Result<(), Refusal> {
    let too_many = |limit: usize, what: &str| {
        let message = format!("{} has more than the limit of {limit} {what}", file.name);
        Err(Code::TooLarge.because(message))
    };
    let mut tasks = 0;
    let mut previous = TokenKind::Newline;
    for (position, token) in Source::new(&file.text).lex().enumerate() {
        // A plan has no other tables than its tasks, and no list inside a list.
        let begins_task = match token.kind() {
            TokenKind::LeftCurlyBracket => true,
            TokenKind::LeftSquareBracket => previous == TokenKind::LeftSquareBracket,
            _ => false,
        };
        if begins_task {
            tasks += 1;
        }
        if tasks > MOST_TASKS {
            return too_many(MOST_TASKS, "tasks");
        }
        if position > MOST_TOKENS {
            return too_many(MOST_TOKENS, "words and marks");
        }
        previous = token.kind();
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(text: &str) -> Option<String> {
        let refusal = refuse_too_many(&Layer::of_text(text)).err()?;
        Some(refusal.message)
    }

    #[test]
    fn a_task_counts_however_it_is_written() {
        for task in ["[[task]] #\n", "[[ task ]]\n", "[['task']]\n", "{},"] {
            assert_eq!(refusal(&task.repeat(MOST_TASKS)), None, "{task}");
            let refusal = refusal(&task.repeat(MOST_TASKS + 1)).unwrap();
            assert_eq!(refusal, "f has more than the limit of 100000 tasks");
        }
    }

    #[test]
    fn what_a_prompt_or_a_comment_says_is_no_task() {
        let many = "[[task]] {}".repeat(MOST_TASKS);
        assert_eq!(
            refusal(&format!("[[task]] # {many}\nprompt = '{many}'")),
            None
        );
    }
}
