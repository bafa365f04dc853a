//! Imports point down, and each piece of knowledge stays with its owner.

use std::path::{Path, PathBuf};

use regex::Regex;

use crate::support::ROOT;

/// A module may import only those of a later row.
const MODULES: &[&[&str]] = &[
    &["cli"],
    &["board", "mcp"],
    &["view"],
    &["api"],
    &["flow"],
    &["ledger", "camp", "soldier", "gate", "forge", "hook"],
    &["config", "git"],
    &["process"],
    &["brief"],
    &["refusal"],
    &["task"],
    &["text", "rpc"],
];

const FLOWS: &[&[&str]] = &[
    &["lane"],
    &["setup"],
    &["share"],
    &["create"],
    &["steer"],
    &["look"],
    &["run"],
    &["accept"],
    &["examine"],
    &["prune"],
    &["camps"],
    &["facts"],
    &["project"],
    &["batch", "progress"],
];

/// A file of the product, without its comments and its unit tests.
struct Source {
    /// From `src/`.
    path: String,
    code: String,
}

fn rust_files(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in folder.read_dir().unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(rust_files(&path));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            files.push(path);
        }
    }
    files
}

fn sources() -> Vec<Source> {
    const ONLY_FOR_TESTS: [&str; 7] = [
        "tests.rs",
        "/tests/",
        "replay.rs",
        "fuzz.rs",
        "story.rs",
        "scratch.rs",
        "cli/manual/",
    ];
    let top = Path::new(ROOT).join("src");
    let comment = Regex::new(r"(?m)^\s*//.*$").unwrap();
    let unit_tests = Regex::new(r"#\[cfg\(test\)\]\n(pub )?mod \w+ \{[\s\S]*").unwrap();
    let mut sources = Vec::new();
    for file in rust_files(&top) {
        let path = file.strip_prefix(&top).unwrap().display().to_string();
        if ONLY_FOR_TESTS.iter().any(|part| path.contains(part)) {
            continue;
        }
        let text = std::fs::read_to_string(&file).unwrap();
        let code = comment
            .replace_all(&unit_tests.replace(&text, ""), "")
            .into_owned();
        sources.push(Source { path, code });
    }
    sources
}

/// The first name of every path that starts at one of `roots`. For the root `crate`, and the code
/// `crate::{a::{b, c}, d}`, those are `a` and `d`.
fn named_after(code: &str, roots: &str) -> Vec<String> {
    let token = Regex::new(r"\w+|[{},;]").unwrap();
    let mut names = Vec::new();
    for root in Regex::new(&format!(r"\b(?:{roots})::"))
        .unwrap()
        .find_iter(code)
    {
        let mut depth = 0;
        let mut starts_a_path = true;
        for token in token.find_iter(&code[root.end()..]) {
            match token.as_str() {
                "{" => depth += 1,
                "}" => depth -= 1,
                "," => starts_a_path = depth == 1,
                name if starts_a_path => {
                    names.push(name.to_owned());
                    starts_a_path = false;
                }
                _ => {}
            }
            if depth == 0 {
                break;
            }
        }
    }
    names
}

fn assert_ranked(folder: &str, ranks: &[&[&str]], roots: &str) {
    let rank = |name: &str| ranks.iter().position(|row| row.contains(&name));
    let mut imports = 0;
    for Source { path, code } in sources() {
        let Some(inner) = path.strip_prefix(folder) else {
            continue;
        };
        let owner = inner.split(['/', '.']).next().unwrap();
        if owner == "main" || owner == "mod" {
            continue;
        }
        let own_rank = rank(owner).unwrap_or_else(|| panic!("{owner} has no rank"));
        for name in named_after(&code, roots) {
            if name != owner
                && let Some(other_rank) = rank(&name)
            {
                assert!(other_rank > own_rank, "{path} imports {name}");
                imports += 1;
            }
        }
    }
    assert!(imports > 30, "the scan found only {imports} imports");
}

#[test]
fn modules_import_only_what_is_below_them() {
    assert_ranked("", MODULES, "crate");
}

#[test]
fn flows_call_only_flows_below_them() {
    assert_ranked("flow/", FLOWS, "super::super|flow");
}

/// A new front end is in none of these folders, so it is held to the rule without being named.
fn is_above_the_commander(path: &str) -> bool {
    let below = "api flow ledger camp soldier gate forge hook config git process brief task text";
    let folder = path.split_once('/').map(|(folder, _)| folder);
    folder.is_some_and(|folder| !below.split(' ').any(|it| it == folder))
}

#[test]
fn front_ends_go_through_the_commander() {
    for Source { path, code } in sources() {
        if is_above_the_commander(&path) {
            for name in named_after(&code, "crate") {
                let is_behind_it =
                    ["flow", "ledger", "camp", "gate", "forge", "git"].contains(&name.as_str());
                assert!(!is_behind_it, "{path} imports {name}");
            }
        }
    }
}

/// Asserts that `pattern` occurs somewhere, and only in files whose paths begin like one of `owners`.
#[track_caller]
fn assert_only_in(pattern: &str, owners: &[&str]) {
    let regex = Regex::new(pattern).unwrap();
    let mut found = sources();
    found.retain(|source| regex.is_match(&source.code));
    assert!(!found.is_empty(), "nothing matches {pattern}");
    found.retain(|source| !owners.iter().any(|owner| source.path.starts_with(owner)));
    let strays: Vec<&str> = found.iter().map(|source| source.path.as_str()).collect();
    assert!(strays.is_empty(), "{pattern} is also in {strays:?}");
}

#[test]
fn task_rules_and_briefs_are_pure() {
    let impure = Regex::new(r"std::(fs|io|env|process)|::now\(").unwrap();
    for Source { path, code } in sources() {
        let is_pure = path.starts_with("task/") || path.starts_with("brief/");
        assert!(!is_pure || !impure.is_match(&code), "{path}");
    }
}

#[test]
fn every_child_process_is_a_job() {
    assert_only_in(r"\bCommand::new\(", &["process/"]);
    assert_only_in(r#"Job::tool\([^)]*"git"\)"#, &["git/program.rs"]);
    assert_only_in(r"\.git(_in)?\(", &["git/", "camp/", "hook/", "ledger/"]);
}

#[test]
fn no_thread_is_started_in_a_way_that_can_panic() {
    let starts_one = r"thread::spawn\(|scope\.spawn\(|enable_steady_tick|Builder::new\(\)\.spawn";
    assert_only_in(starts_one, &["process/thread.rs"]);
}

#[test]
fn the_clock_and_the_variables_come_from_the_environment() {
    assert_only_in(
        r"Timestamp::now\(|env::vars?(_os)?\(|getrandom::",
        &["process/"],
    );
    assert_only_in(r"Environment::of_this_process", &["main.rs", "process/"]);
}

#[test]
fn only_examined_work_moves_a_base() {
    assert_only_in(r"repo\s*\.advance\(", &["flow/examine/examined.rs"]);
}

#[test]
fn commands_are_spelled_for_people_in_one_place() {
    // The help has examples, soldiers are told commands, and hooks and reflogs hold some.
    let owners = [
        "view/step.rs",
        "cli/",
        "brief/",
        "hook/",
        "flow/setup/kit.rs",
        "flow/examine/examined.rs",
    ];
    let verbs = "land|ship|resume|start|strike|show|status|wait|sync|prune|doctor|dispatch|init|stop|prompt|lane|hook";
    assert_only_in(&format!(r"git vx (\{{|({verbs})\b)"), &owners);
}

#[test]
fn lanes_are_known_to_few() {
    let owners = [
        "flow/lane/",
        "flow/mod.rs",
        "api/",
        "cli/help.rs",
        "cli/lane.rs",
        "cli/mod.rs",
        "view/lane.rs",
        "view/mod.rs",
        "view/step.rs",
        "brief/lane.rs",
        "brief/mod.rs",
        "flow/setup/kit.rs",
        "task/",
        "refusal.rs",
    ];
    assert_only_in(r"(\b|_)lanes?(\b|_)|Lane", &owners);
}
