//! The one place that starts the git program.

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
    process::{Output, Stdio},
    time::Duration,
};

use anyhow::{Result, anyhow};

use super::Repo;
use crate::{
    process::{
        Environment, Job, Limits, Patience, Running, Streams, control::Control, sandbox::Sandbox,
    },
    task::Sha,
};

/// By itself, git waits only a tenth of a second for another git to free a ref.
const WAIT_FOR_REFS: &str =
    "'core.filesRefLockTimeout=2000' 'core.packedRefsTimeout=2000' 'reftable.lockTimeout=2000'";

/// A git command that is being put together. It runs when its output is asked for.
#[must_use]
pub struct Git {
    job: Job,
    /// What git vx itself was started with.
    caller: Environment,
    input: Vec<u8>,
    control: Control,
    patience: Patience,
    /// A lock file that git does not name when it cannot take it.
    unnamed_lock: Option<PathBuf>,
    /// The names of the hooks that git's configuration defines.
    configured_hooks: Vec<String>,
}

impl Git {
    /// Set for every git that git vx starts, so that its hooks do not re-enter.
    pub const OURS: &str = "VEXILLUM_GIT";

    /// Runs in the repository whose top is `folder`, and never in one that merely contains it.
    pub(super) fn at<const N: usize>(repo: &Repo, folder: &Path, arguments: [&str; N]) -> Self {
        let environment = &repo.environment;
        let mut job = Job::tool(environment, "git");
        job.in_folder(folder)
            .args(arguments)
            .env("GIT_CEILING_DIRECTORIES", folder.parent().unwrap_or(folder))
            // Looking must not take the index lock from a soldier.
            .env("GIT_OPTIONAL_LOCKS", "0")
            // History is read as it is stored.
            .env("GIT_NO_REPLACE_OBJECTS", "1")
            .env("GIT_GRAFT_FILE", "")
            .env("GIT_TERMINAL_PROMPT", "0")
            .env("GIT_CONFIG_PARAMETERS", WAIT_FOR_REFS)
            .env(Self::OURS, "1");
        job.called(name_of(&job));
        Self {
            job,
            caller: environment.clone(),
            input: Vec::new(),
            control: repo.waiter.control(),
            patience: repo.waiter.patience(),
            unnamed_lock: repo.unnamed_lock(),
            configured_hooks: repo.configured_hooks(),
        }
    }

    pub fn arg(mut self, argument: impl ToString) -> Self {
        self.job.arg(argument.to_string());
        self
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.job.args(arguments);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.job.env(name, value);
        self
    }

    pub fn input(self, input: impl Into<Vec<u8>>) -> Self {
        Self {
            input: input.into(),
            ..self
        }
    }

    /// With none, it is not confined.
    pub fn confined(mut self, sandbox: Option<Sandbox>) -> Self {
        self.job.sandbox = sandbox;
        self
    }

    /// Its stdout goes to `file`, and is not collected.
    pub(super) fn printing_to(mut self, file: &Path) -> Self {
        self.job.print_to(file);
        self
    }

    /// For bookkeeping that is no business of the user's hooks.
    pub fn without_hooks(self) -> Self {
        let settings = self.turning_off_configured_hooks() + " 'core.hooksPath=/dev/null'";
        self.env("GIT_CONFIG_PARAMETERS", settings)
    }

    /// Leaves only the hooks that are files in the hooks folder.
    pub fn without_configured_hooks(self) -> Self {
        let settings = self.turning_off_configured_hooks();
        self.env("GIT_CONFIG_PARAMETERS", settings)
    }

    /// A newer git runs these whatever `core.hooksPath` says.
    fn turning_off_configured_hooks(&self) -> String {
        let mut settings = WAIT_FOR_REFS.to_owned();
        for name in &self.configured_hooks {
            let name = name.replace('\'', r"'\''");
            settings += &format!(" 'hook.{name}.enabled'='false'");
        }
        settings
    }

    /// Keeps what the user gave with `git -c`, such as credentials for a remote.
    pub fn with_caller_config(mut self) -> Self {
        if let Some(value) = self.caller.get("GIT_CONFIG_PARAMETERS") {
            self.job.env("GIT_CONFIG_PARAMETERS", value);
        }
        self
    }

    /// For a git that runs `programs` of the user's, such as "your hooks". They may hang.
    pub fn running(mut self, programs: &str) -> Self {
        let name = format!("{}, with {programs},", name_of(&self.job));
        self.job.called(name).limit(Limits {
            total: Some(self.patience.with_hooks),
            silence: None,
        });
        self
    }

    /// Lets a later git vx end it, if this one is killed first. See `Job::mark_in`.
    pub fn marked_in(mut self, file: PathBuf) -> Self {
        self.job.mark_in(file);
        self
    }

    /// Ends whatever its hooks leave running.
    pub fn leaving_no_process(mut self) -> Self {
        self.job.end_leftovers();
        self
    }

    /// For a git that talks to a remote. It is ended once it stalls, but may take as long as it
    /// likes while data moves.
    ///
    /// It must be given `--progress`. That shows what is sent, but not always what arrives, so git
    /// also copies that to the file `arrivals`, which is emptied as it fills.
    pub(super) fn transferring(mut self, arrivals: &Path) -> Self {
        self.job.env("GIT_TRACE_PACKFILE", arrivals);
        self.job.shows_life_in(arrivals).limit(Limits {
            total: Some(Duration::MAX),
            silence: Some(self.patience.with_silence),
        });
        self
    }

    /// Whatever its exit code.
    pub fn output(&self) -> Result<Output> {
        self.job.output_unless_stopped(&self.control, &self.input)
    }

    /// Like `output`, with `file` as its stdin. It shares any lock on that, and keeps the lock even if
    /// this process is killed.
    pub(super) fn output_holding(&self, file: &std::fs::File) -> Result<Output> {
        self.job.output_reading(&self.control, file.try_clone()?)
    }

    /// The error for a run that failed, in git's own words.
    pub fn failure(&self, stderr: &[u8]) -> anyhow::Error {
        let mut said = String::from_utf8_lossy(stderr).trim().to_owned();
        if let Some(lock) = &self.unnamed_lock
            && said.contains("lock")
            && lock.exists()
        {
            said += &format!("\n{} exists: a git holds it, or was killed", lock.display());
        }
        if let Some(denial) = self.job.denial_in(&said) {
            said += &format!("\n{denial}");
        }
        if said.is_empty() {
            said += "it said nothing, and may have been ended by a signal";
        }
        anyhow!("{} failed: {said}", name_of(&self.job))
    }

    /// Its stdout. Any exit code but 0 is an error.
    pub fn bytes(self) -> Result<Vec<u8>> {
        let output = self.output()?;
        if !output.status.success() {
            return Err(self.failure(&output.stderr));
        }
        Ok(output.stdout)
    }

    /// For a git that looks at every worktree before it changes anything. It dies if it meets one that
    /// `git worktree add` is just making, and so is tried again.
    pub fn run_beside_new_worktrees(self) -> Result<()> {
        const TRIES: usize = 5;
        for _ in 1..TRIES {
            let output = self.output()?;
            if output.status.success() {
                return Ok(());
            }
            if !String::from_utf8_lossy(&output.stderr).contains("/commondir") {
                return Err(self.failure(&output.stderr));
            }
            std::thread::sleep(std::time::Duration::from_millis(50));
        }
        self.run()
    }

    pub fn run(self) -> Result<()> {
        self.bytes()?;
        Ok(())
    }

    pub fn text(self) -> Result<String> {
        Ok(trimmed(&self.bytes()?))
    }

    pub fn sha(self) -> Result<Sha> {
        Ok(self.text()?.parse()?)
    }

    /// For commands that answer "no" with exit code 1.
    pub fn answer(self) -> Result<Option<String>> {
        let output = self.output()?;
        match output.status.code() {
            Some(0) => Ok(Some(trimmed(&output.stdout))),
            Some(1) => Ok(None),
            _ => Err(self.failure(&output.stderr)),
        }
    }

    /// The fields of output that was asked for with `-z`.
    pub fn fields(self) -> Result<Vec<gix::bstr::BString>> {
        Ok(self
            .bytes()?
            .split(|byte| *byte == 0)
            .filter(|field| !field.is_empty())
            .map(Into::into)
            .collect())
    }

    /// Starts it with pipes, for a caller that talks to it while it runs.
    pub(super) fn converse(&self) -> Result<Running<'_>> {
        self.job.converse(&self.control)
    }

    /// Starts it, and does not wait for it.
    pub(super) fn detach(self) -> Result<()> {
        self.job.detach(Streams::all(Stdio::null))
    }
}

/// As in `git fetch`.
fn name_of(job: &Job) -> String {
    // Options and `-c` settings can come before the verb.
    let mut words = job.arguments().iter().filter_map(|word| word.to_str());
    match words.find(|word| !word.starts_with('-') && !word.contains('=')) {
        Some(verb) => format!("git {verb}"),
        None => "git".to_owned(),
    }
}

fn trimmed(stdout: &[u8]) -> String {
    String::from_utf8_lossy(stdout).trim_end().to_owned()
}

#[cfg(test)]
mod tests {
    use super::super::scratch::Scratch;

    #[test]
    fn git_never_runs_in_a_repository_that_merely_contains_the_folder() {
        let scratch = Scratch::new();
        scratch.write("below/file", "text");
        let below = scratch.path.join("below");
        let status = scratch.repo().git_in(&below, ["-c", "a.b=c", "status"]);
        let error = status.run().unwrap_err().to_string();
        let expected = "git status failed: fatal: not a git repository";
        assert!(error.starts_with(expected), "{error}");
    }

    #[test]
    fn what_the_user_gave_with_dash_c_is_passed_on_only_when_asked_for() {
        let scratch = Scratch::new().with_variable("GIT_CONFIG_PARAMETERS", "'a.b=given'");
        let get = || scratch.repo().git(["config", "a.b"]);
        assert_eq!(get().answer().unwrap(), None);
        assert_eq!(get().with_caller_config().text().unwrap(), "given");
    }
}
