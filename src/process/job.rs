//! Everything that a child process gets: arguments, variables, folder, limits and sandbox.
//! Every child starts from a `Job`.

use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
    time::Duration,
};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process_group};

use super::{
    Environment, Invocation, LONGEST_WAIT, OrTrace, family, inheritance,
    sandbox::{Denial, Sandbox},
    session, thread,
};
use crate::task::Limit;

/// Why a process is started, which decides what it inherits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// Git, a forge's CLI, or a command of the user's own outside any camp.
    Tool,
    /// git vx itself, as a runner or to notify. It outlives its caller, and does not belong to the
    /// caller's task.
    Background,
    Soldier,
    Reviewer,
    Check,
    /// `camp.setup`, `camp.teardown`, or the user's `post-checkout` hook.
    Setup,
    /// What a person runs in a camp.
    Attach,
}

/// How long a job may run. Both count only the time that the machine is awake.
#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    pub total: Option<Duration>,
    /// The longest time with no output.
    pub silence: Option<Duration>,
}

pub struct Streams {
    pub stdin: Stdio,
    pub stdout: Stdio,
    pub stderr: Stdio,
}

impl Streams {
    /// All three alike, as in `Streams::all(Stdio::null)`.
    pub fn all(make: fn() -> Stdio) -> Self {
        Self {
            stdin: make(),
            stdout: make(),
            stderr: make(),
        }
    }
}

/// A process that is ready to start. For one that runs in a camp, see `Camp::job`.
#[derive(Clone)]
pub struct Job {
    pub(super) program: OsString,
    pub(super) arguments: Vec<OsString>,
    /// All that it gets. It inherits nothing else.
    variables: BTreeMap<OsString, OsString>,
    folder: Option<PathBuf>,
    pub(super) limits: Limits,
    pub(super) mark_file: Option<PathBuf>,
    pub(super) ends_leftovers: bool,
    pub(super) sign_of_life: Option<PathBuf>,
    pub(super) output_file: Option<PathBuf>,
    name: Option<String>,
    /// None if it is not confined.
    pub sandbox: Option<Sandbox>,
}

impl Job {
    pub fn new(environment: &Environment, role: Role, invocation: Invocation) -> Self {
        let mut variables = inheritance::variables(environment, role);
        variables.extend(invocation.variables);
        Self {
            program: invocation.program,
            arguments: invocation.arguments,
            variables,
            folder: None,
            limits: Limits::default(),
            mark_file: None,
            ends_leftovers: false,
            sign_of_life: None,
            output_file: None,
            name: None,
            sandbox: None,
        }
    }

    pub fn tool(environment: &Environment, program: impl AsRef<OsStr>) -> Self {
        Self::new(environment, Role::Tool, Invocation::new(program))
    }

    /// A tool that should answer at once, such as `ssh -G`.
    pub fn question(environment: &Environment, program: impl AsRef<OsStr>) -> Self {
        let mut job = Self::tool(environment, program);
        job.limits.total = Some(environment.time_limit(Limit::minutes(1)));
        job
    }

    pub fn program(&self) -> &OsStr {
        &self.program
    }

    pub fn arguments(&self) -> &[OsString] {
        &self.arguments
    }

    /// What it runs, if it was made from `Invocation::shell`.
    pub fn script(&self) -> Option<&str> {
        match self.arguments.as_slice() {
            [option, end, script] if option == "-c" && end == "--" => script.to_str(),
            _ => None,
        }
    }

    /// Its variables as they now stand.
    pub fn environment(&self) -> Environment {
        self.variables.iter().collect()
    }

    /// Looks its program up now, so that a later change of `PATH` does not choose another.
    pub fn find_program(&mut self) -> &mut Self {
        if let Some(path) = self.environment().find_program(&self.program) {
            self.program = path.into();
        }
        self
    }

    pub fn arg(&mut self, argument: impl AsRef<OsStr>) -> &mut Self {
        self.args([argument])
    }

    pub fn args(&mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> &mut Self {
        for argument in arguments {
            self.arguments.push(argument.as_ref().to_owned());
        }
        self
    }

    pub fn env(&mut self, name: &str, value: impl AsRef<OsStr>) -> &mut Self {
        self.variables
            .insert(name.into(), value.as_ref().to_owned());
        self
    }

    pub fn env_remove(&mut self, name: &str) -> &mut Self {
        self.variables.remove(OsStr::new(name));
        self
    }

    pub fn in_folder(&mut self, folder: &Path) -> &mut Self {
        self.folder = Some(folder.to_owned());
        // Some programs believe `PWD` over their real working directory.
        self.env("PWD", folder)
    }

    /// `supervise` and `output` enforce them.
    pub fn limit(&mut self, limits: Limits) -> &mut Self {
        self.limits = limits;
        self
    }

    /// What it is called in the error for a limit, in place of its program.
    pub fn called(&mut self, name: impl Into<String>) -> &mut Self {
        self.name = Some(name.into());
        self
    }

    pub(super) fn name(&self) -> String {
        let program = || self.program.display().to_string();
        self.name.clone().unwrap_or_else(program)
    }

    /// For a tool: whatever it appends to `file` counts as output for the limit on silence, and is
    /// then thrown away.
    pub fn shows_life_in(&mut self, file: &Path) -> &mut Self {
        self.sign_of_life = Some(file.to_owned());
        self
    }

    /// For a tool: what it leaves running when it exits is ended, as that of a supervised job always
    /// is. This costs a look at every process of the machine.
    pub fn end_leftovers(&mut self) -> &mut Self {
        self.ends_leftovers = true;
        self
    }

    /// Names the file from which a later git vx can find, and end, whatever is left of it. See
    /// `family`.
    pub fn mark_in(&mut self, file: PathBuf) -> &mut Self {
        self.mark_file = Some(file);
        self
    }

    /// Its mark is kept nowhere, so only this process ends what it starts.
    pub fn mark_apart(&mut self) -> &mut Self {
        self.mark_file = None;
        self
    }

    /// For a tool: its stdout goes to `file`, and is not collected.
    pub fn print_to(&mut self, file: &Path) -> &mut Self {
        self.output_file = Some(file.to_owned());
        self
    }

    pub fn confine(&mut self, sandbox: Sandbox) -> &mut Self {
        self.sandbox = Some(sandbox);
        self
    }

    /// What its sandbox kept it from doing, as far as its output tells.
    pub fn denial_in(&self, output: &str) -> Option<Denial> {
        self.sandbox
            .as_ref()?
            .policy
            .denial_in(output, self.folder.as_deref()?)
    }

    /// The program that is really started, and its arguments. For a confined job, that is the enforcer.
    pub(super) fn command_line(&self) -> (OsString, Vec<OsString>) {
        let program = self.program_by_path();
        let Some(sandbox) = &self.sandbox else {
            return (program, self.arguments.clone());
        };
        let mut arguments = sandbox.arguments();
        arguments.push(program);
        arguments.extend(self.arguments.iter().cloned());
        (sandbox.enforcer.program().into(), arguments)
    }

    /// The job itself, with no keeper.
    pub(super) fn own_command(&self, streams: Streams) -> Command {
        let (program, arguments) = self.command_line();
        let mut command = self.command(&program, streams);
        command.args(arguments);
        command
    }

    /// `program` with this job's folder and variables.
    pub(super) fn command(&self, program: &OsStr, streams: Streams) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.variables);
        command
            .stdin(streams.stdin)
            .stdout(streams.stdout)
            .stderr(streams.stderr);
        if let Some(folder) = &self.folder {
            command.current_dir(folder);
        }
        command
    }

    pub(super) fn start(&self, mut command: Command) -> Result<Child> {
        command
            .spawn()
            .with_context(|| format!("cannot run {}", self.program.display()))
    }

    /// For a program that a person ends, such as a pager. Nothing limits it.
    pub fn spawn(&self, streams: Streams) -> Result<Child> {
        self.start(self.own_command(streams))
    }

    /// Given only a name, and variables other than its own, Rust starts a program by copying this
    /// whole process. Given a path it does not, which saves most of a millisecond for each git.
    fn program_by_path(&self) -> OsString {
        let folders = self.variables.get(OsStr::new("PATH"));
        match which::which_in_global(&self.program, folders).map(|mut found| found.next()) {
            Ok(Some(path)) if path.is_absolute() => path.into(),
            _ => self.program.clone(),
        }
    }

    /// Runs it to its end. If that takes too long, it is killed with its process group. What it has
    /// started in another session, such as a runner, lives on.
    pub fn run_in_own_group(&self, streams: Streams) -> Result<()> {
        let mut command = self.own_command(streams);
        command.process_group(0);
        let mut child = self.start(command)?;
        let group = Pid::from_child(&child);
        let (sender, receiver) = std::sync::mpsc::channel();
        thread::start(move || sender.send(child.wait()))?;
        let limit = self.limits.total.unwrap_or(LONGEST_WAIT);
        if receiver.recv_timeout(limit).is_err() {
            kill_process_group(group, Signal::KILL)?;
        }
        Ok(())
    }

    /// Runs it on the caller's terminal, and then ends whatever it left running.
    pub fn run_in_foreground(&self, stdout: Stdio) -> Result<ExitStatus> {
        let streams = Streams {
            stdout,
            ..Streams::all(Stdio::inherit)
        };
        let mark = family::Mark::new(self.mark_file.as_deref())?;
        let mut command = self.own_command(streams);
        command.env(family::MARK, mark.as_str());
        let status = self.start(command).and_then(|mut child| Ok(child.wait()?));
        // Also after a failure to start, so that the file of the mark goes.
        mark.end_all()?;
        status
    }

    /// Starts it in a session of its own, and does not wait for it.
    pub fn detach(&self, streams: Streams) -> Result<()> {
        let mut command = self.own_command(streams);
        session::isolate(&mut command, None);
        let mut child = self.start(command)?;
        // A caller that lives long, such as the board, must not collect zombies.
        thread::start(move || child.wait()).or_trace("wait for a detached process");
        Ok(())
    }
}

#[cfg(test)]
pub(super) mod tests {
    use std::io::{BufRead, BufReader};

    use rustix::process::{Pid, getsid};

    use super::*;
    use crate::process::family::tests::is_running;

    fn environment() -> Environment {
        Environment::from_iter([("PATH", "/usr/bin:/bin"), ("GIVEN", "1")])
    }

    pub fn shell(script: &str) -> Job {
        Job::new(&environment(), Role::Soldier, Invocation::shell(script))
    }

    fn printed(job: &Job) -> String {
        String::from_utf8(job.output(b"").unwrap().stdout).unwrap()
    }

    #[test]
    fn a_job_gets_the_variables_that_it_is_given_and_none_of_this_process() {
        let mut invocation = Invocation::new("env");
        invocation.env("ASKED", "first").env("REMOVED", "1");
        let mut job = Job::new(&environment(), Role::Soldier, invocation);
        job.env("ASKED", "last").env_remove("REMOVED");
        let printed = printed(&job);
        let (given, _mark) = printed.split_once(family::MARK).unwrap();
        assert_eq!(given, "ASKED=last\nGIVEN=1\nPATH=/usr/bin:/bin\n");
    }

    #[test]
    fn a_job_runs_in_its_folder_and_pwd_agrees() {
        let top = tempfile::tempdir().unwrap();
        let folder = top.path().canonicalize().unwrap();
        let line = format!("{}\n", folder.display());
        // Not through a shell, which would put `PWD` right by itself.
        for (program, argument) in [("pwd", "-P"), ("printenv", "PWD")] {
            let mut job = Job::tool(&environment(), program);
            assert_eq!(printed(job.arg(argument).in_folder(&folder)), line);
        }
    }

    #[test]
    fn a_job_that_fails_without_reading_gives_its_own_status_and_words() {
        let job = shell("echo no >&2; exit 3");
        let output = job.output(&vec![b'x'; 1 << 20]).unwrap();
        assert_eq!(output.status.code(), Some(3));
        assert_eq!(output.stderr, b"no\n");
    }

    #[test]
    fn a_program_that_is_missing_is_named() {
        let job = Job::tool(&environment(), "no-such-program");
        let error = job.output(b"").unwrap_err();
        assert_eq!(error.to_string(), "cannot run no-such-program");
    }

    #[test]
    fn what_a_job_in_the_foreground_leaves_running_is_ended() {
        let folder = tempfile::tempdir().unwrap();
        let mark_file = folder.path().join("mark");
        let mut job = shell("(sleep 60; exit) & echo $! >pid; test -s mark && exit 3");
        job.in_folder(folder.path()).mark_in(mark_file.clone());

        let status = job.run_in_foreground(Stdio::null()).unwrap();

        assert_eq!(status.code(), Some(3));
        let pid = std::fs::read_to_string(folder.path().join("pid")).unwrap();
        assert!(!is_running(pid.trim().parse().unwrap()));
        assert!(!mark_file.exists());
    }

    #[test]
    fn a_job_in_its_own_group_is_killed_at_its_limit_with_its_children() {
        let (mut output, stdout) = std::io::pipe().unwrap();
        let mut job = shell("sleep 600 & wait");
        job.limits.total = Some(Duration::from_millis(100));
        let streams = Streams {
            stdout: stdout.into(),
            ..Streams::all(Stdio::null)
        };
        job.run_in_own_group(streams).unwrap();
        // The pipe ends only when no process of the job has it.
        assert_eq!(std::io::read_to_string(&mut output).unwrap(), "");
    }

    #[test]
    fn a_detached_job_leads_a_session_of_its_own() {
        let (output, stdout) = std::io::pipe().unwrap();
        // The job ends once this is closed.
        let (stdin, _input) = std::io::pipe().unwrap();
        let streams = Streams {
            stdin: stdin.into(),
            stdout: stdout.into(),
            stderr: Stdio::null(),
        };
        shell("echo $$; read line").detach(streams).unwrap();

        let line = BufReader::new(output).lines().next().unwrap().unwrap();
        let pid = Pid::from_raw(line.parse().unwrap()).unwrap();
        assert_eq!(getsid(Some(pid)), Ok(pid));
    }
}
