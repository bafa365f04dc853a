//! Which settings and profiles apply: the user's own, with those of a base over them.

use std::path::PathBuf;

use anyhow::Result;

use super::{Project, pinned};
use crate::{
    camp::Included,
    config::{self, Check, Layer, Profiles, Settings},
    gate::Gates,
    git::Worktree,
    hook,
    process::OrTrace,
    refusal::Refusal,
    task::{Branch, SandboxLevel, Sha, Task},
    text,
};

/// Where a base's settings files are read from.
#[derive(Default)]
struct Source {
    /// The base's tip.
    commit: Option<Sha>,
    /// The user's checkout of the base, whose uncommitted edits apply too.
    checkout: Option<Worktree>,
}

impl Project {
    /// The settings that apply to a task. A flow that holds the task asks `Held` instead, so that
    /// it sees one version of them throughout.
    pub fn settings(&self, task: &Task) -> Result<Settings> {
        let source = self.source_for(task)?;
        let settings = Settings::layered(&self.layers(Settings::FILE, &source)?)?;
        if self.is_worker_for(task) {
            return self.with_own_sandbox(settings);
        }
        Ok(settings)
    }

    /// With no base, these are the settings of the primary checkout.
    pub fn settings_on(&self, base: Option<&Branch>) -> Result<Settings> {
        let source = self.source_on(base)?;
        Ok(Settings::layered(&self.layers(Settings::FILE, &source)?)?)
    }

    /// Those with which a worker would run a task whose base stands at `commit`.
    pub fn workers_settings(&self, commit: Sha) -> Result<Settings> {
        let source = Source {
            commit: Some(commit),
            checkout: None,
        };
        self.with_own_sandbox(Settings::layered(&self.layers(Settings::FILE, &source)?)?)
    }

    /// A worker's own settings guard its machine, so a repository cannot ask for less confinement.
    fn with_own_sandbox(&self, mut settings: Settings) -> Result<Settings> {
        let own = Settings::layered(self.users_file(Settings::FILE)?.as_slice())?.sandbox;
        if let Some(level) = own.level {
            settings.sandbox.level = settings.sandbox.level.max(Some(level));
        }
        settings.sandbox.required |= own.required;
        Ok(settings)
    }

    pub fn profiles_on(&self, base: Option<&Branch>) -> Result<Profiles> {
        let source = self.source_on(base)?;
        Ok(Profiles::layered(&self.layers(Profiles::FILE, &source)?)?)
    }

    /// The remote that has the bases, and with which the ledger is shared.
    pub fn remote(&self, settings: &Settings) -> String {
        match &settings.ship.remote {
            Some(remote) => remote.clone(),
            None => self.repo.usual_remote(),
        }
    }

    /// None where the task's base has no such file committed.
    pub fn committed_file(&self, task: &Task, file: &str) -> Result<Option<Layer>> {
        let tip = self
            .base_below_the_stack(task)
            .or_trace("find the base for its settings");
        self.layer_at(tip, file)
    }

    fn base_below_the_stack(&self, task: &Task) -> Result<Sha> {
        self.base_of(self.unlanded_below(task)?.last().unwrap_or(task))
    }

    /// The file of that name in git vx's home folder.
    pub fn users_file(&self, file: &str) -> Result<Option<Layer>> {
        Layer::read(&config::home(self.environment())?.join(file))
    }

    fn source_for(&self, task: &Task) -> Result<Source> {
        // A worker's own checkout may be far behind the base that it has fetched.
        if !self.is_worker_for(task) {
            let source = self.source_on(Some(&self.target_of(task)?))?;
            if source.commit.is_some() {
                return Ok(source);
            }
        }
        // A task whose base is gone can still be looked at and struck.
        let commit = self
            .base_below_the_stack(task)
            .or_trace("find the base for its settings");
        Ok(Source {
            commit,
            ..Source::default()
        })
    }

    fn source_on(&self, base: Option<&Branch>) -> Result<Source> {
        let Some(base) = base else {
            let checkout = self.repo.primary_worktree();
            let head_of = checkout.as_ref().unwrap_or(&self.repo.here);
            return Ok(Source {
                commit: self.repo.head_in(head_of)?,
                checkout,
            });
        };
        // A stack is judged by the rules of the branch that it lands on.
        let base = &self.below_the_stack(base)?;
        Ok(Source {
            commit: self.repo.tip(base)?,
            checkout: self.worktree_of(base)?,
        })
    }

    /// The file of that name in the home folder, and then the repository's.
    fn layers(&self, file: &str, source: &Source) -> Result<Vec<Layer>> {
        let mut of_repository = None;
        if let Some(checkout) = &source.checkout {
            of_repository = self.checked_out_layer(checkout, file)?;
            if let Some(top) = &checkout.path {
                pinned::refuse_if_changed(
                    self,
                    (top, file),
                    of_repository.as_ref(),
                    source.commit,
                )?;
            }
        }
        // A checkout that lacks the file, as a sparse one does, does not switch the base's off.
        if of_repository.is_none() {
            of_repository = self.layer_at(source.commit, file)?;
        }
        Ok(self
            .users_file(file)?
            .into_iter()
            .chain(of_repository)
            .collect())
    }

    /// None if the file is not there, or if git has put it there on its way to another branch.
    pub(super) fn checked_out_layer(
        &self,
        checkout: &Worktree,
        file: &str,
    ) -> Result<Option<Layer>> {
        let Some(top) = &checkout.path else {
            return Ok(None);
        };
        let path = format!("{}/{file}", config::FOLDER);
        let Some(layer) = Layer::read(&top.join(&path))? else {
            return Ok(None);
        };
        if self.repo.is_being_replaced(checkout, &path, &layer.text)? {
            return Ok(None);
        }
        Ok(Some(layer))
    }

    pub(super) fn layer_at(&self, commit: Option<Sha>, file: &str) -> Result<Option<Layer>> {
        match commit {
            Some(commit) => self.committed_layer(commit, &format!("{}/{file}", config::FOLDER)),
            None => Ok(None),
        }
    }

    /// `path` is from the top of the repository.
    fn committed_layer(&self, commit: Sha, path: &str) -> Result<Option<Layer>> {
        let Some(blob) = self.repo.blob_through_links(commit, path)? else {
            return Ok(None);
        };
        let name = format!("{}:{path}", commit.short());
        let Some(bytes) = self.repo.blob_within(blob, config::FILE_LIMIT)? else {
            return Err(Refusal::too_large(&name, config::FILE_LIMIT).into());
        };
        let text = text::decode(&bytes).ok_or_else(|| Refusal::not_text(&name))?;
        Ok(Some(Layer { name, text }))
    }

    /// The task's camps get their included files from the checkout that has its base, or else from the
    /// primary one.
    pub fn checkout_to_include_from(&self, task: &Task) -> Result<Option<PathBuf>> {
        let of_base = self.checkout_of(&self.below_the_stack(&self.target_of(task)?)?)?;
        Ok(of_base.or(self.repo.primary.clone()))
    }

    /// Like the settings, they are the base's where the checkout lacks their file.
    pub fn included_patterns(&self, task: &Task) -> Result<Vec<String>> {
        if let Some(checkout) = self.checkout_to_include_from(task)?
            && let Some(patterns) = Included::patterns_in(&checkout)?
        {
            return Ok(patterns);
        }
        self.committed_patterns(task)
    }

    pub fn committed_patterns(&self, task: &Task) -> Result<Vec<String>> {
        let Some(tip) = self
            .base_below_the_stack(task)
            .or_trace("find the base for its included files")
        else {
            return Ok(Vec::new());
        };
        let list = self.committed_layer(tip, Included::LIST)?;
        Ok(list
            .map(|list| Included::patterns_of(&list.text))
            .unwrap_or_default())
    }

    /// All that decides what a check finds in its camp beside the commit, in a form to compare.
    pub fn preparation(&self, settings: &Settings, task: &Task) -> Result<String> {
        let included = self.included_patterns(task)?;
        let camp = serde_json::json!([settings.camp.setup, settings.camp.keep, included]);
        Ok(
            match self
                .sandbox_asked_by(task, settings)
                .or(settings.sandbox.level)
            {
                None | Some(SandboxLevel::Off) => camp.to_string(),
                Some(level) => format!("{camp} {level}"),
            },
        )
    }

    /// Another clone's task can ask for more confinement than the settings give, but not for less.
    pub fn sandbox_asked_by(&self, task: &Task, settings: &Settings) -> Option<SandboxLevel> {
        let asked = task.order.sandbox?;
        let is_no_less = match asked {
            SandboxLevel::Off => false,
            SandboxLevel::Repo => settings.sandbox.level != Some(SandboxLevel::Strict),
            SandboxLevel::Strict => true,
        };
        (is_no_less || self.ledger.identity().has_created(task)).then_some(asked)
    }

    /// The repository's checks, then the task's own. Those of another clone's task are left out,
    /// because they are commands that nobody here asked for.
    pub fn checks(&self, settings: &Settings, task: &Task) -> Vec<Check> {
        let mut checks = settings.checks.clone();
        if self.trusts(task) {
            checks.extend(task.order.checks.iter().map(|run| Check::unnamed(run)));
        }
        checks
    }

    /// The patterns of the paths that no soldier may change.
    pub fn protected(&self, settings: &Settings) -> Vec<String> {
        let mut patterns = vec![format!("{}/", config::FOLDER)];
        if let Some(folder) = hook::tracked_folder(&self.repo) {
            patterns.push(format!("{}/", globset::escape(&folder)));
        }
        patterns.extend(settings.policy.protected.iter().cloned());
        patterns
    }

    /// The gates as they stand for one task.
    pub fn gates(&self, settings: &Settings, task: &Task) -> Result<Gates<'_>> {
        Gates::new(&self.repo, &task.order.scope, &self.protected(settings))
    }
}
