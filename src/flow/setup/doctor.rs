//! Looks over everything that git vx depends on. Each finding names its fix.

use anyhow::Result;
use serde::Serialize;

use super::{
    guards, init,
    readiness::{self, MissingProgram},
    space,
};
use crate::{
    camp::{self, Camp, Lease},
    config::Settings,
    flow::{
        camps::{
            causes::{self, Reading},
            confine::Wish,
        },
        facts::reconcile,
        project::Project,
    },
    forge,
    git::LockFile,
    hook::{
        self,
        checkout::{self, Slot},
    },
    ledger::NotesRef,
    process::{self, Environment, OrTrace, thread},
    refusal::{Code, Hint, Refusal},
    soldier::probe,
    task::{Harness, SandboxLevel, Step, Task},
    text::{count, quoted, words},
};

const OLDEST_GIT: (u32, u32) = (2, 39);

words!(Level { Ok = "ok", Note = "note", Problem = "problem" });

#[derive(Serialize)]
pub struct Diagnosis {
    pub topic: &'static str,
    pub level: Level,
    pub text: String,
    pub fix: Option<Hint>,
}

pub fn examine(project: &Project) -> Result<Vec<Diagnosis>> {
    let mut doctor = Doctor {
        project,
        topic: "",
        findings: Vec::new(),
    };
    doctor.git_version()?;
    doctor.harnesses();
    doctor.forges();
    doctor.environment();
    doctor.checkout()?;
    doctor.settings()?;
    doctor.locks()?;
    let open = doctor.ledger();
    doctor.losses();
    doctor.branches();
    doctor.hooks()?;
    doctor.camps(open.as_deref());
    doctor.findings.extend(space::bad_camps(project));
    // Measuring reads the ledger, and would mend what has just been called damaged.
    if open.is_some() {
        doctor.findings.extend(space::findings(project));
    }
    Ok(doctor.findings)
}

struct Doctor<'a> {
    project: &'a Project,
    /// What is being looked at now.
    topic: &'static str,
    findings: Vec<Diagnosis>,
}

impl Doctor<'_> {
    fn add(&mut self, level: Level, text: String, fix: Option<Hint>) {
        self.findings.push(Diagnosis {
            topic: self.topic,
            level,
            text,
            fix,
        });
    }

    fn ok(&mut self, text: impl Into<String>) {
        self.add(Level::Ok, text.into(), None);
    }

    fn note(&mut self, text: impl Into<String>, fix: impl Into<Hint>) {
        self.add(Level::Note, text.into(), Some(fix.into()));
    }

    fn problem(&mut self, text: impl Into<String>, fix: impl Into<Hint>) {
        self.add(Level::Problem, text.into(), Some(fix.into()));
    }

    /// An error as a problem, with its own hint if it has one.
    fn fault(&mut self, error: &anyhow::Error, otherwise: impl Into<Hint>) {
        let refusal = Refusal::of(error);
        let text = refusal.in_full();
        self.problem(
            text,
            refusal.hint.map_or_else(|| otherwise.into(), |hint| *hint),
        );
    }

    fn git_version(&mut self) -> Result<()> {
        self.topic = "git";
        let version = self.project.repo.git_version()?;
        let mut numbers = version
            .split([' ', '.'])
            .filter_map(|part| part.parse::<u32>().ok());
        if numbers.next().zip(numbers.next()) >= Some(OLDEST_GIT) {
            self.ok(version);
        } else {
            let (major, minor) = OLDEST_GIT;
            self.problem(version, format!("install git {major}.{minor} or later"));
        }
        Ok(())
    }

    fn harnesses(&mut self) {
        self.topic = "harness";
        for Probed {
            harness,
            version,
            is_logged_in,
        } in probe_agents(self.project.environment())
        {
            match (version, harness.agent()) {
                (Some(version), _) if is_logged_in => {
                    self.ok(format!("{harness}: {version}, logged in"))
                }
                (Some(version), Some(agent)) => self.note(
                    format!(
                        "{harness}: {version}, reports no login; a provider's key may still work"
                    ),
                    format!("log in with {}", agent.login),
                ),
                _ if self.project.environment().is_installed(harness.name()) => self.note(
                    format!("{harness} is installed, but has not told its version"),
                    format!("see what `{harness} --version` does"),
                ),
                _ => self.note(
                    format!("{harness} is not installed"),
                    format!("install it to use --harness {harness}"),
                ),
            }
        }
    }

    fn forges(&mut self) {
        self.topic = "forge";
        for (kind, program) in forge::PROGRAMS {
            if self.project.environment().is_installed(program) {
                self.ok(format!("{program} is installed"));
            } else {
                self.note(
                    format!("{program} is not installed"),
                    format!("install it to ship to {kind}"),
                );
            }
        }
    }

    fn environment(&mut self) {
        self.topic = "environment";
        if let Err(error) = process::control::require_pipes(&self.project.repo.common) {
            self.fault(&error, "remove that cause, and look again");
        }
        let mut leads = camp::variable_leads(&self.project.repo);
        leads.extend(camp::python_leads(&self.project.repo));
        for lead in leads {
            self.ok(causes::describe_lead(&lead));
        }
    }

    fn checkout(&mut self) -> Result<()> {
        self.topic = "checkout";
        if let Some(unfinished) = self.project.repo.unfinished_advance()? {
            let mut text = format!("a landing on {} was cut short", unfinished.branch);
            if let Some(folder) = unfinished.folder {
                text += &format!(", and may have left {} half updated", folder.display());
            }
            self.problem(text, Step::Repair);
        }
        Ok(())
    }

    fn settings(&mut self) -> Result<()> {
        self.topic = "settings";
        let project = self.project;
        let base = project
            .current_branch()
            .or_trace("read the current branch")
            .flatten();
        let profiles = project.profiles_on(base.as_ref());
        let settings = match profiles.and_then(|_| project.settings_on(base.as_ref())) {
            Ok(settings) => settings,
            Err(error) => {
                self.fault(&error, "correct that file");
                return Ok(());
            }
        };
        let missing = readiness::missing_programs(project.environment(), &settings);
        for MissingProgram { program, setting } in &missing {
            self.problem(
                format!("{setting} runs {program}, which is not installed"),
                format!("install {program}, or change .vexillum/config.toml"),
            );
        }
        if settings.checks.is_empty() {
            self.note(
                "there is no check, so work lands unchecked",
                Hint::new(
                    "add a [[check]] to .vexillum/config.toml, or have one drafted",
                    Step::Init,
                ),
            );
        } else if missing.is_empty() {
            self.ok(count(settings.checks.len(), "check"));
        }
        self.setup(&settings)?;
        self.sandbox(&settings);
        Ok(())
    }

    fn sandbox(&mut self, settings: &Settings) {
        self.topic = "sandbox";
        let wish = Wish::new(settings, None);
        let level = wish.level;
        match wish.obstacle(self.project) {
            Some(it) if wish.is_required => {
                self.problem(format!("it is required, but {}", it.why), it.remedy)
            }
            Some(it) => self.note(format!("nothing is confined: {}", it.why), it.remedy),
            None if level == SandboxLevel::Off => self.ok("it is turned off"),
            None if wish.is_set => self.ok(format!("everything is confined at {level}")),
            None => self.note(
                format!(
                    "agents are confined at {level}, but --run, the setup and the checks are not"
                ),
                "to confine them too, set sandbox.level = \"repo\"",
            ),
        }
    }

    fn setup(&mut self, settings: &Settings) -> Result<()> {
        let project = self.project;
        for sibling in causes::missing_siblings(project, settings, Reading::Whole)? {
            self.note(causes::describe(&sibling), causes::remedy(&sibling));
        }
        let draft = init::checkout(project)
            .and_then(|top| readiness::missing_setup(project.environment(), settings, top));
        let Some(draft) = draft else {
            return Ok(());
        };
        for tool in &draft.missing_tools {
            self.note(tool.to_string(), format!("install {}", tool.program));
        }
        if let Some(setup) = draft.setup {
            self.note(
                "there is no camp.setup, so a camp has no packages of its own",
                format!("set camp.setup = {}", toml::Value::from(setup)),
            );
        }
        Ok(())
    }

    fn locks(&mut self) -> Result<()> {
        self.topic = "locks";
        let repo = &self.project.repo;
        for LockFile { path, holder } in repo.lasting_locks(repo.lock_files())? {
            let path = path.display();
            match holder {
                Some(pid) => self.note(
                    format!("{path} may be held by the git with process id {pid}"),
                    Hint::new("if it stays after that git has ended", Step::Repair),
                ),
                None => self.problem(
                    format!("{path} was left by a git that was killed"),
                    Step::Repair,
                ),
            }
        }
        Ok(())
    }

    /// Returns the open tasks, if the ledger is sound enough to tell.
    fn ledger(&mut self) -> Option<Vec<Task>> {
        self.topic = "ledger";
        let ledger = &self.project.ledger;
        let found_before = self.findings.len();
        for notes in NotesRef::BOTH {
            match ledger.is_sound(notes) {
                Ok(true) => {}
                Ok(false) => {
                    let text = format!(
                        "{} is damaged, or differs from its private copy or its alias",
                        notes.public()
                    );
                    self.problem(text, Step::Repair);
                }
                Err(error) => self.fault(&error, "remove that cause, and look again"),
            }
        }
        match ledger.is_indexed_rightly() {
            Ok(true) => {}
            Ok(false) => self.problem(
                "the index of open tasks does not match the notes",
                Step::Repair,
            ),
            Err(error) => self.fault(&error, Step::Repair),
        }
        if self.findings.len() > found_before {
            return None;
        }
        match reconcile::open_tasks(self.project) {
            Ok(open) => {
                self.ok(count(open.len(), "open task"));
                for task in open.iter().filter(|task| task.read_only) {
                    self.note(
                        format!("{} needs a newer git vx", task.id.short()),
                        "upgrade git vx",
                    );
                }
                Some(open)
            }
            Err(error) => {
                self.fault(&error, Step::Repair);
                None
            }
        }
    }

    fn losses(&mut self) {
        let ledger = &self.project.ledger;
        let losses = ledger.losses().or_trace("read what was lost");
        let Some(losses) = losses.filter(|losses| !losses.is_empty()) else {
            return;
        };
        let listed = Code::Failed.because("this was lost when the ledger was damaged:");
        let file = quoted(&ledger.losses_file().to_string_lossy());
        self.note(
            listed.evidence(losses).in_full(),
            Hint::new(
                "a sync brings back what a remote has; to forget the rest",
                Step::shell(format!("rm {file}")),
            ),
        );
    }

    fn branches(&mut self) {
        self.topic = "branches";
        match super::branches::damaged(self.project) {
            Ok(names) => {
                for name in names {
                    self.problem(
                        format!("{name} is empty, or has lost objects"),
                        Step::Repair,
                    );
                }
            }
            Err(error) => self.fault(&error, Step::shell("git fsck")),
        }
    }

    fn hooks(&mut self) -> Result<()> {
        self.topic = "hooks";
        let project = self.project;
        if project.repo.primary.is_some() {
            for name in checkout::NAMES {
                self.checkout_hook(name)?;
            }
        }
        if project.camp_hooks().has_old_entry()? {
            self.note(
                "an earlier git vx left an includeIf in git's configuration, with which Claude Code makes no worktree",
                Step::Repair,
            );
        }
        let camps = guards::guarded_camps(project);
        let mut unguarded = Vec::new();
        for camp in &camps {
            if guards::fire_in(project, camp).or_trace("try a camp's hooks") != Some(true) {
                unguarded.push(camp.name.as_str());
            }
        }
        if !unguarded.is_empty() {
            self.unguarded_camps(&unguarded.join(", "));
        } else if !camps.is_empty() {
            self.ok("git vx's hooks fire in camps");
        }
        Ok(())
    }

    fn unguarded_camps(&mut self, names: &str) {
        let text = format!("git vx's hooks do not fire in camps: {names}");
        let environment = self.project.environment();
        match environment.variable_of_git_setting("core.hooksPath") {
            // It outweighs every file that a repair could write.
            Some(variable) => self.problem(
                format!("{text}; {variable} sets core.hooksPath for your own git, though not for a soldier's"),
                format!("take {variable} out of the settings that GIT_CONFIG_COUNT numbers"),
            ),
            None => self.problem(text, Step::Repair),
        }
    }

    fn checkout_hook(&mut self, name: &str) -> Result<()> {
        let repo = &self.project.repo;
        match checkout::slot(repo, name) {
            Slot::Free(_) => self.note(
                format!("no {name} hook; status notices landings instead"),
                Step::Init,
            ),
            Slot::Taken(path) => self.note(
                format!("{} does not call git vx", path.display()),
                checkout::directions(&path, name),
            ),
            Slot::Ours | Slot::Wired => {
                // Git is asked which file it would run, since a hook manager may have chosen another.
                let effective = repo.hook_path(name)?;
                if !hook::is_executable(&effective) {
                    let chmod = format!("chmod +x {}", quoted(&effective.to_string_lossy()));
                    self.problem(format!("{name} does not fire"), Step::shell(chmod));
                } else if !repo.environment.is_installed("git-vx") {
                    self.problem(format!("{name} cannot find git-vx"), "put git-vx on PATH");
                } else {
                    self.ok(format!("{name} fires in the checkout"));
                }
            }
        }
        Ok(())
    }

    fn camps(&mut self, open: Option<&[Task]>) {
        self.topic = "camps";
        let pool = &self.project.pool;
        let camps = pool.camps();
        for camp in &camps {
            self.camp(camp, open);
        }
        // Before the first dispatch there is no folder.
        for entry in std::fs::read_dir(&pool.folder)
            .into_iter()
            .flatten()
            .flatten()
        {
            let path = entry.path();
            // A setup links the dependencies that must lie beside a camp.
            if path.is_symlink() {
                continue;
            }
            let real = path.canonicalize().ok();
            if !camps.iter().any(|camp| Some(&camp.path) == real.as_ref()) {
                let text = format!(
                    "{} ({}) is no camp of this repository",
                    path.display(),
                    process::space_taken(&path)
                );
                self.note(
                    text,
                    "look inside, and remove it if nothing there is needed",
                );
            }
        }
        let idle = camps
            .iter()
            .filter(|camp| camp.lease() == Lease::Free)
            .count();
        let summary = format!(
            "{}, {idle} idle, {} in {}",
            count(camps.len(), "camp"),
            process::space_taken(&pool.folder),
            pool.folder.display()
        );
        if !space::has_spare_camps(self.project) {
            self.ok(summary);
        } else {
            self.note(summary + "; more are idle than are needed", Step::Repair);
        }
    }

    fn camp(&mut self, camp: &Camp, open: Option<&[Task]>) {
        let path = quoted(&camp.path.to_string_lossy());
        if !camp.is_sound() {
            self.problem(
                format!("{path} is missing, or is no longer this repository's"),
                Step::Repair,
            );
            return;
        }
        let ledger = &self.project.ledger;
        let is_known = |id| anyhow::Ok(ledger.read()?.try_get(id)?.is_some());
        let has_ended = |id| open.is_some_and(|open| open.iter().all(|task| task.id != id));
        match camp.lease() {
            Lease::Kept => {
                let why = camp.worktree.state_file("locked").unwrap_or_default();
                let text = format!(
                    "{path} ({}) is out of the pool: {}",
                    process::space_taken(&camp.path),
                    why.trim()
                );
                let unlock = Step::shell(format!("git worktree unlock {path}"));
                self.note(
                    text,
                    Hint::new(
                        "save what you need from it, remove that repository, then",
                        unlock,
                    ),
                );
            }
            Lease::Task(id) if has_ended(id) && matches!(is_known(id), Ok(false)) => {
                let fix = match process::Holder::of(&self.project.paths.task_lock(id)) {
                    Some(runner) => Hint::new(
                        "first end its runner, which still works there",
                        Step::shell(format!("kill {}", runner.pid)),
                    ),
                    None => Hint::new(
                        "save what you need from it and from its branch, then",
                        Step::shell(format!("git worktree unlock {path}")),
                    ),
                };
                let id = id.short();
                self.note(
                    format!("{path} is leased to {id}, which the ledger does not know"),
                    fix,
                );
            }
            Lease::Task(id) if has_ended(id) => {
                let size = process::space_taken(&camp.path);
                self.note(
                    format!(
                        "{path} ({size}) is leased to {}, which is not open",
                        id.short()
                    ),
                    Step::Repair,
                );
            }
            Lease::Task(_) | Lease::Free | Lease::SetAside => {}
        }
    }
}

struct Probed {
    harness: Harness,
    /// None if it is not installed.
    version: Option<String>,
    is_logged_in: bool,
}

/// Each agent takes up to a second to answer, so all are asked at once.
fn probe_agents(environment: &Environment) -> Vec<Probed> {
    let probe_one = |harness: Harness| {
        let version = probe::version(environment, &harness);
        let is_logged_in =
            version.is_some() && probe::is_logged_in(environment, &harness) == Some(true);
        Probed {
            harness,
            version,
            is_logged_in,
        }
    };
    std::thread::scope(|scope| {
        let mut threads = Vec::new();
        let mut probed = Vec::new();
        for harness in Harness::agents() {
            let asked = harness.clone();
            match thread::start_in(scope, move || probe_one(asked)) {
                Ok(thread) => threads.push(thread),
                Err(_) => probed.push(probe_one(harness)),
            }
        }
        probed.extend(threads.into_iter().filter_map(|thread| thread.join().ok()));
        probed
    })
}
