//! The list of verbs in the help, and what is said of a verb that does not exist.

use clap::{
    Command,
    builder::StyledStr,
    error::{ContextKind, ContextValue, Error},
};

const GROUPS: [(&str, &[&str]); 6] = [
    (
        "Every day",
        &[
            "dispatch", "status", "show", "diff", "land", "prompt", "decide", "wait", "board",
        ],
    ),
    (
        "Plan and steer",
        &[
            "add",
            "start",
            "edit",
            "stop",
            "resume",
            "redispatch",
            "finish",
        ],
    ),
    (
        "Look closer",
        &["log", "report", "review", "exec", "attach", "path"],
    ),
    ("Accept or undo", &["verify", "ship", "revert", "strike"]),
    (
        "Set up and share",
        &[
            "init",
            "doctor",
            "models",
            "prune",
            "completions",
            "sync",
            "work",
            "lane",
        ],
    ),
    ("For agents and hooks", &["mcp", "ask", "pause", "hook"]),
];

/// What people type who know other programs.
const MEANT: [(&str, &[&str]); 7] = [
    (
        "strike",
        &["rm", "remove", "delete", "discard", "drop", "close"],
    ),
    ("stop", &["cancel", "kill", "abort"]),
    ("land", &["merge", "accept", "apply"]),
    ("revert", &["undo"]),
    ("dispatch", &["new", "run", "create"]),
    ("ship", &["push", "pr"]),
    ("decide", &["answer", "reply"]),
];

/// The same command, whose help lists the verbs in groups.
pub fn grouped(command: Command) -> Command {
    let styles = command.get_styles();
    let (header, literal) = (styles.get_header(), styles.get_literal());
    let mut verbs = String::new();
    for (heading, names) in GROUPS {
        verbs += &format!("{header}{heading}:{header:#}\n");
        for name in names {
            let about = command.find_subcommand(name).and_then(Command::get_about);
            verbs += &format!(
                "  {literal}{name:<11}{literal:#}  {}\n",
                about.cloned().unwrap_or_default()
            );
        }
        verbs += "\n";
    }
    let options = format!("{header}Options:{header:#}\n{{options}}{{after-help}}");
    let template =
        format!("{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{verbs}{options}");
    command.help_template(StyledStr::from(template))
}

/// The parser goes by spelling alone, and would suggest hidden verbs too.
pub fn suggest_verb(error: &mut Error) {
    let Some(ContextValue::String(typed)) = error.get(ContextKind::InvalidSubcommand) else {
        return;
    };
    let meant = MEANT
        .iter()
        .find(|(_, words)| words.contains(&typed.as_str()));
    let mut verbs = match (meant, error.remove(ContextKind::SuggestedSubcommand)) {
        (Some((verb, _)), _) => vec![(*verb).to_owned()],
        (None, Some(ContextValue::Strings(alike))) => alike,
        (None, _) => Vec::new(),
    };
    verbs.retain(|verb| !verb.starts_with('_'));
    if !verbs.is_empty() {
        error.insert(
            ContextKind::SuggestedSubcommand,
            ContextValue::Strings(verbs),
        );
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn each_verb_that_is_not_hidden_is_in_one_group() {
        let command = crate::cli::Cli::command();
        let (hidden, shown): (Vec<_>, Vec<_>) = command
            .get_subcommands()
            .partition(|verb| verb.is_hide_set());
        assert!(hidden.iter().all(|verb| verb.get_name().starts_with('_')));
        let mut shown: Vec<&str> = shown.into_iter().map(Command::get_name).collect();
        let mut listed = GROUPS.map(|(_, names)| names).concat();
        shown.sort();
        listed.sort();
        assert_eq!(listed, shown);
    }
}
