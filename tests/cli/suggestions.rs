//! Every command that git vx suggests works.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::{
    situations::{self, Situation},
    support::{ROOT, Repo},
};

/// A situation that is made anew whenever a command has changed it.
struct Stage {
    situation: &'static Situation,
    r: Repo,
    as_arranged: String,
    /// The commands that have been tried in the situation as it was arranged.
    tried: BTreeSet<String>,
}

fn ledger(r: &Repo) -> String {
    // Looking first records whatever plain git has done.
    r.ok("git vx status >/dev/null; git rev-parse refs/vexillum/tasks; ls $T")
}

impl Stage {
    fn new(situation: &'static Situation) -> Self {
        let r = situation.make();
        Self {
            situation,
            as_arranged: ledger(&r),
            r,
            tried: BTreeSet::new(),
        }
    }

    fn is_as_arranged(&self) -> bool {
        ledger(&self.r) == self.as_arranged
    }

    fn restore(&mut self) {
        if !self.is_as_arranged() {
            self.r = self.situation.make();
            self.as_arranged = ledger(&self.r);
        }
    }

    /// Runs a suggested command, and asserts that it is not refused. It may still find the work
    /// wanting, or the task blocked.
    fn follow(&mut self, suggestion: &str, source: &str) {
        let id = self.r.show("job")["id"].as_str().unwrap().to_owned();
        // The id is another in each repository.
        let is_new = self.tried.insert(suggestion.replace(&id, "job"));
        if !is_new && self.is_as_arranged() {
            return;
        }
        let script = if suggestion.starts_with("git vx wait") {
            format!("{suggestion} --timeout 0")
        } else if suggestion.ends_with(" -f") {
            format!("touch $T/go; {suggestion}")
        } else {
            suggestion.to_owned()
        };
        let ran = self.r.run(&script);
        assert!(
            [0, 3, 4, 124].contains(&ran.code),
            "{}: {source} suggests `{suggestion}`, which exits with {}:\n{}",
            self.situation.name,
            ran.code,
            ran.stderr
        );
    }

    fn follow_next(&mut self) {
        let count = self.r.show("job")["next"].as_array().unwrap().len();
        for position in 0..count {
            let next = &self.r.show("job")["next"][position];
            self.follow(next.as_str().unwrap(), "next");
            self.restore();
        }
    }

    fn follow_hints(&mut self) {
        for verb in refused_verbs(self.situation.name) {
            if let Some(command) = command_in(&self.r.json(&verb)["error"]["hint"]) {
                self.follow(command, &format!("the hint of `{verb}`"));
            }
            self.restore();
        }
    }
}

/// The verbs that do not succeed in a situation, as the contract lists them.
fn refused_verbs(situation: &str) -> Vec<String> {
    let contract = std::fs::read_to_string(format!("{ROOT}/tests/contract/exit-codes")).unwrap();
    let mut verbs = Vec::new();
    for line in contract.lines() {
        if let [name, verb, outcome] = line.split(": ").collect::<Vec<_>>()[..]
            && name == situation
            && outcome != "0 ok"
        {
            verbs.push(verb.to_owned());
        }
    }
    assert!(!verbs.is_empty(), "the contract does not know {situation}");
    verbs
}

/// A hint is a command, or words that may end in a colon and a command.
fn command_in(hint: &Value) -> Option<&str> {
    let hint = hint.as_str()?;
    let ending = hint.rsplit_once(": ").map_or(hint, |(_, ending)| ending);
    ending.starts_with("git ").then_some(ending)
}

/// The situations are dealt out to two tests, so that they run side by side.
fn follow_all_from(first: usize) {
    for situation in situations::ALL.iter().skip(first).step_by(2) {
        let mut stage = Stage::new(situation);
        stage.follow_next();
        stage.follow_hints();
        assert!(
            !stage.tried.is_empty(),
            "nothing is suggested in {}",
            situation.name
        );
    }
}

#[test]
fn no_suggested_command_is_refused_in_one_half_of_the_situations() {
    follow_all_from(0);
}

#[test]
fn no_suggested_command_is_refused_in_the_other_half() {
    follow_all_from(1);
}
