//! A plan: a TOML file with one `[[task]]` for each task.

pub(super) mod size;

use std::{collections::HashMap, path::Path};

use anyhow::{Result, bail};
use serde::{Deserialize, Deserializer, de::IntoDeserializer};

use self::size::SIZE_LIMIT;
use super::{Choice, Layer, Request, cycle};
use crate::{
    process,
    refusal::{Code, Refusal},
    task::{Branch, Harness, Kind, Limit, Pane, SandboxLevel, event::Gate},
    text::{LineNumbers, PROMPT_LIMIT},
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Plan {
    /// What a task has unless it says otherwise.
    defaults: Option<toml::Spanned<PlannedTask>>,
    #[serde(default)]
    task: Vec<toml::Spanned<PlannedTask>>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct PlannedTask {
    name: Option<String>,
    prompt: Option<String>,
    file: Option<String>,
    issue: Option<u64>,
    after: List,
    kind: Option<Kind>,
    title: Option<String>,
    criteria: Option<String>,
    base: Option<String>,
    on: Option<String>,
    from: Option<String>,
    wip: Option<bool>,
    branch: Option<Branch>,
    sandbox: Option<SandboxLevel>,
    scope: List,
    check: List,
    profile: Option<String>,
    #[serde(default, deserialize_with = "super::harness::deserialize")]
    harness: Option<Harness>,
    model: Option<String>,
    effort: Option<String>,
    run: Option<String>,
    acp: Option<String>,
    race: List,
    #[serde(alias = "turn-timeout")]
    turn_timeout: Option<Limit>,
    #[serde(alias = "max-tokens")]
    max_tokens: Option<u64>,
    pane: Option<Pane>,
    verify: Option<bool>,
    land: Option<bool>,
    ship: Option<bool>,
    priority: Option<i32>,
    review: Option<bool>,
    #[serde(deserialize_with = "gates")]
    allow: Option<Vec<Gate>>,
    reason: Option<String>,
    remote: Option<bool>,
}

/// A key that takes one string or a list of them.
#[derive(Clone, Default, Deserialize)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
enum List {
    One(String),
    Many(Vec<String>),
    #[default]
    Absent,
}

impl List {
    fn or(self, default: Self) -> Self {
        match self {
            Self::Absent => default,
            given => given,
        }
    }
}

impl From<List> for Vec<String> {
    fn from(list: List) -> Self {
        match list {
            List::One(one) => vec![one],
            List::Many(many) => many,
            List::Absent => Vec::new(),
        }
    }
}

fn gates<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Vec<Gate>>, D::Error> {
    let words: Vec<String> = List::deserialize(from)?.into();
    words
        .into_iter()
        .map(|word| Gate::deserialize(word.into_deserializer()))
        .collect::<Result<_, _>>()
        .map(Some)
}

impl PlannedTask {
    /// `path` is the plan's, since `file` is relative to it. None unless exactly one of `prompt`,
    /// `file` and `issue` is given. The text of an issue is fetched later.
    fn read_prompt(&self, path: &Path) -> Result<Option<String>> {
        match (&self.prompt, &self.file, self.issue) {
            (Some(prompt), None, None) => Ok(Some(prompt.clone())),
            (None, None, Some(_)) => Ok(Some(String::new())),
            (None, Some(file), None) => {
                let prompt = process::read_text(&path.with_file_name(file), PROMPT_LIMIT)?;
                Ok(Some(prompt))
            }
            _ => Ok(None),
        }
    }

    /// The first of its keys that says something of one task only.
    fn key_unfit_for_defaults(&self) -> Option<&'static str> {
        let keys = [
            ("name", self.name.is_some()),
            ("prompt", self.prompt.is_some()),
            ("file", self.file.is_some()),
            ("issue", self.issue.is_some()),
            ("title", self.title.is_some()),
            ("branch", self.branch.is_some()),
        ];
        keys.into_iter()
            .find_map(|(key, is_given)| is_given.then_some(key))
    }

    /// Of these defaults, those that make sense for `task`.
    fn as_defaults_for(&self, task: &Self) -> Self {
        let mut defaults = self.clone();
        // One harness's model means nothing to another.
        let keeps_the_harness = task.profile.is_none()
            && matches!(task.race, List::Absent)
            && (task.harness.is_none() || task.harness == self.harness)
            && (task.run.is_none() || self.run.is_some())
            && (task.acp.is_none() || self.acp.is_some());
        if !keeps_the_harness {
            (defaults.profile, defaults.harness, defaults.run) = (None, None, None);
            (defaults.acp, defaults.model, defaults.effort) = (None, None, None);
        }
        let names_a_soldier = task.profile.is_some()
            || task.harness.is_some()
            || task.run.is_some()
            || task.acp.is_some();
        if names_a_soldier {
            defaults.race = List::Absent;
        }
        if task.run.is_some() || task.harness.as_ref().is_some_and(|it| !it.is_agent()) {
            defaults.max_tokens = None;
        }
        // A scout has nothing to check, to land or to ship.
        if task.kind.or(self.kind) == Some(Kind::Scout) {
            (
                defaults.verify,
                defaults.review,
                defaults.land,
                defaults.ship,
            ) = (None, None, None, None);
            (defaults.check, defaults.allow, defaults.reason) = (List::Absent, None, None);
            defaults.race = List::Absent;
        }
        // The task that all the others wait for cannot wait for itself.
        let mut after = Vec::from(defaults.after);
        after.retain(|name| Some(name) != task.name.as_ref());
        defaults.after = List::Many(after);
        defaults
            .on
            .take_if(|name| Some(&*name) == task.name.as_ref() || task.base.is_some());
        // A stacked task starts where its parent ends.
        if task.on.is_some() || defaults.on.is_some() {
            (defaults.base, defaults.from, defaults.wip) = (None, None, None);
        }
        defaults
    }

    /// About how many bytes each task gains from these defaults.
    fn size_of_texts(&self) -> usize {
        let lists = [&self.after, &self.scope, &self.check, &self.race].into_iter();
        let listed = lists.flat_map(|list| Vec::from(list.clone()));
        let single = [
            &self.criteria,
            &self.run,
            &self.acp,
            &self.reason,
            &self.model,
            &self.base,
            &self.on,
            &self.from,
        ];
        let texts = listed.chain(single.into_iter().flatten().cloned());
        texts.map(|text| text.len() + 1).sum()
    }

    fn over(self, defaults: &Self) -> Self {
        let defaults = defaults.as_defaults_for(&self);
        Self {
            after: self.after.or(defaults.after),
            kind: self.kind.or(defaults.kind),
            criteria: self.criteria.or(defaults.criteria),
            base: self.base.or(defaults.base),
            on: self.on.or(defaults.on),
            from: self.from.or(defaults.from),
            wip: self.wip.or(defaults.wip),
            sandbox: self.sandbox.or(defaults.sandbox),
            scope: self.scope.or(defaults.scope),
            check: self.check.or(defaults.check),
            profile: self.profile.or(defaults.profile),
            harness: self.harness.or(defaults.harness),
            model: self.model.or(defaults.model),
            effort: self.effort.or(defaults.effort),
            run: self.run.or(defaults.run),
            acp: self.acp.or(defaults.acp),
            race: self.race.or(defaults.race),
            turn_timeout: self.turn_timeout.or(defaults.turn_timeout),
            max_tokens: self.max_tokens.or(defaults.max_tokens),
            pane: self.pane.or(defaults.pane),
            verify: self.verify.or(defaults.verify),
            land: self.land.or(defaults.land),
            ship: self.ship.or(defaults.ship),
            priority: self.priority.or(defaults.priority),
            review: self.review.or(defaults.review),
            allow: self.allow.or(defaults.allow),
            reason: self.reason.or(defaults.reason),
            remote: self.remote.or(defaults.remote),
            ..self
        }
    }

    fn into_request(self, prompt: String, place: String) -> Request {
        Request {
            name: self.name,
            prompt,
            issue: self.issue,
            source: None,
            kind: self.kind,
            title: self.title,
            criteria: self.criteria,
            base: self.base,
            on: self.on,
            from: self.from,
            wip: self.wip.unwrap_or_default(),
            branch: self.branch,
            sandbox: self.sandbox,
            keeps_checkouts_level: false,
            scope: self.scope.into(),
            checks: self.check.into(),
            after: self.after.into(),
            choice: Choice {
                profile: self.profile,
                harness: self.harness,
                model: self.model,
                effort: self.effort,
                run: self.run,
                acp: self.acp,
            },
            race: match self.race {
                // As on the command line.
                List::One(names) => names.split(',').map(str::to_owned).collect(),
                list => list.into(),
            },
            turn_timeout: self.turn_timeout,
            max_tokens: self.max_tokens,
            pane: self.pane,
            verify: self.verify.unwrap_or_default(),
            land: self.land.unwrap_or_default(),
            ship: self.ship.unwrap_or_default(),
            priority: self.priority.unwrap_or_default(),
            review: self.review.unwrap_or_default(),
            allow: self.allow.unwrap_or_default(),
            reason: self.reason,
            remote: self.remote.unwrap_or_default(),
            place: Some(place),
        }
    }
}

/// The tasks in the order of the file.
pub fn read(path: &Path) -> Result<Vec<Request>> {
    let file = Layer {
        name: path.display().to_string(),
        text: process::read_argument(path, SIZE_LIMIT)?,
    };
    let line_numbers = LineNumbers::of(&file.text);
    let mut size = file.text.len();
    let mut requests = Vec::new();
    let plan = parse(&file)?;
    let mut defaults = PlannedTask::default();
    let mut size_of_defaults = 0;
    if let Some(table) = plan.defaults {
        let line = line_numbers.at(table.span().start);
        defaults = table.into_inner();
        if let Some(key) = defaults.key_unfit_for_defaults() {
            bail!(file.refuse(
                line,
                &format!("`{key}` is for one task, and cannot be a default")
            ));
        }
        size_of_defaults = defaults.size_of_texts();
    }
    for task in plan.task {
        let line = line_numbers.at(task.span().start);
        let task = task.into_inner().over(&defaults);
        size += size_of_defaults;
        let Some(prompt) = task.read_prompt(path)? else {
            bail!(file.refuse(line, "a task needs one of `prompt`, `file` and `issue`"));
        };
        if task.file.is_some() {
            size += prompt.len();
        }
        if size as u64 > SIZE_LIMIT {
            let name = format!(
                "{}, with the files that it names and its defaults,",
                file.name
            );
            bail!(Refusal::too_large(&name, SIZE_LIMIT));
        }
        requests.push(task.into_request(prompt, file.place(line)));
    }
    refuse_cycles(&requests)?;
    Ok(requests)
}

fn parse(file: &Layer) -> Result<Plan, Refusal> {
    size::refuse_too_many(file)?;
    let plan: Plan = file.toml()?;
    if plan.task.is_empty() {
        return Err(Code::Settings.because(format!("{} has no [[task]]", file.name)));
    }
    Ok(plan)
}

/// Where each named task stands in the list.
pub fn names(requests: &[Request]) -> Result<HashMap<&str, usize>, Refusal> {
    let mut names = HashMap::new();
    for (position, request) in requests.iter().enumerate() {
        let Some(name) = request.name.as_deref() else {
            continue;
        };
        if names.insert(name, position).is_some() {
            let refusal = Code::Settings.because(format!("the name `{name}` is used twice"));
            return Err(request.blame(refusal));
        }
    }
    Ok(names)
}

fn refuse_cycles(requests: &[Request]) -> Result<(), Refusal> {
    let positions = names(requests)?;
    let mut waits_for = Vec::new();
    for request in requests {
        // Any other name is of a task in the ledger, which cannot wait for one of these.
        let in_plan = request
            .after
            .iter()
            .chain(&request.on)
            .filter_map(|name| positions.get(name.as_str()));
        waits_for.push(in_plan.copied().collect());
    }
    let Some(cycle) = cycle::find(&waits_for) else {
        return Ok(());
    };
    let members = cycle
        .iter()
        .filter_map(|task| requests[*task].name.as_ref());
    let refusal = Code::Settings
        .because("these tasks wait for each other in a cycle")
        .evidence(members);
    Err(requests[cycle[0]].blame(refusal))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Reads `text` as a plan that has the file `prompt.md` beside it.
    fn read_plan(text: &str) -> Result<Vec<Request>, Refusal> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("plan.toml");
        std::fs::write(&path, text).unwrap();
        std::fs::write(folder.path().join("prompt.md"), "From a file").unwrap();
        read(&path).map_err(|error| Refusal::of(&error))
    }

    #[test]
    fn tasks_keep_their_order_and_know_their_line() {
        let tasks = read_plan(
            "[[task]]
            prompt = 'Inline'
            after = ['b', '3f2a9c1b']

            [[task]]
            name = 'b'
            file = 'prompt.md'
            scope = 'src'",
        )
        .unwrap();
        assert_eq!(tasks[0].prompt, "Inline");
        assert_eq!(tasks[0].after, ["b", "3f2a9c1b"]);
        assert_eq!(tasks[1].prompt, "From a file");
        assert_eq!(tasks[1].scope, ["src"]);
        let place = tasks[1].place.as_ref().unwrap();
        assert!(place.ends_with("plan.toml, line 5"), "{place}");
    }

    #[test]
    fn a_faulty_plan_is_refused_with_the_place_of_its_fault() {
        let named = "[[task]]\nname = 'a'\nprompt = 'x'\n";
        let needs_one = "line 1: a task needs one of `prompt`, `file` and `issue`";
        for (text, expected) in [
            ("", "plan.toml has no [[task]]"),
            ("[[task]]", needs_one),
            ("[[task]]\nprompt = 'x'\nfile = 'prompt.md'", needs_one),
            ("[[task]]\nharness = 'x'", "line 2: unknown harness `x`"),
            (&named.repeat(2), "line 4: the name `a` is used twice"),
            (
                &"[[task]]\n".repeat(size::MOST_TASKS + 1),
                "more than the limit",
            ),
        ] {
            let message = read_plan(text).unwrap_err().message;
            assert!(message.contains(expected), "{message}");
        }
    }

    #[test]
    fn a_cycle_is_refused_with_the_names_of_its_members() {
        let refusal = read_plan(
            "task = [
                { name = 'outside', prompt = 'x', after = 'a' },
                { name = 'a', prompt = 'x', after = 'b' },
                { name = 'b', prompt = 'x', after = 'a' },
            ]",
        )
        .unwrap_err();
        let expected = "line 3: these tasks wait for each other in a cycle";
        assert!(refusal.message.ends_with(expected), "{refusal}");
        assert_eq!(refusal.evidence, ["a", "b", "a"]);
    }
}
