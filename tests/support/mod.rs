//! A scratch repository with a fixed, empty environment. Tests drive it through a shell, as a user would.
//!
//! In every command, `$T` is the test's own folder, and `save` and `await` from `bin/` are on PATH.
//! `VX_TEST_GIT` names a folder with another git to use; `VX_TEST_INIT` adds options to `git init`;
//! `VX_TEST_SANDBOX` sets `sandbox.level` in the home folder.

#![allow(dead_code, reason = "each test binary uses a part")]

use std::{
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::Arc,
    time::{Duration, Instant},
};

use serde_json::Value;

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");
pub const BINARY: &str = env!("CARGO_BIN_EXE_git-vx");
pub const SECRET: &str = concat!("ghp_", "q7Zr2Lm9Vc4Hd8Kw3Tn6", "Bp5Jq7Zr2Lm9Vc4H");
const NOBODY: u32 = 65534;

/// A soldier's or a test's shell line, from a format string.
macro_rules! f {
    ($($text:tt)*) => { &format!($($text)*) };
}

#[allow(unused_macros, reason = "the benchmarks assert no text")]
macro_rules! assert_has {
    ($text:expr, $($part:expr),+) => {{
        let text = $text.to_string();
        $(assert!(text.contains(&$part.to_string()), "no {:?} in:\n{text}", $part.to_string());)+
    }};
}

struct Scratch {
    _folder: tempfile::TempDir,
    path: PathBuf,
}

#[derive(Clone)]
pub struct Repo {
    scratch: Arc<Scratch>,
    pub path: PathBuf,
    env: Vec<(String, String)>,
    /// Whom its commands run as, if not the caller.
    user: Option<u32>,
}

pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn quote(text: &str) -> String {
    shlex::try_quote(text).unwrap().into_owned()
}

/// For what has no event to wait on. It fails the test after a minute.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(
            began.elapsed() < Duration::from_secs(60),
            "never happened: {what}"
        );
        std::thread::sleep(Duration::from_millis(30));
    }
}

impl Repo {
    pub fn new() -> Self {
        Self::with(&std::env::var("VX_TEST_INIT").unwrap_or_default())
    }

    pub fn with(init_options: &str) -> Self {
        Self::under(&std::env::temp_dir(), init_options)
    }

    pub fn under(parent: &Path, init_options: &str) -> Self {
        let folder = tempfile::Builder::new()
            .prefix("vx")
            .tempdir_in(parent)
            .unwrap();
        let top = folder.path().canonicalize().unwrap();
        let git = std::env::var_os("VX_TEST_GIT").map_or_else(
            || which::which("git").unwrap(),
            |it| Path::new(&it).join("git"),
        );
        for name in ["bin", "home", "repo"] {
            std::fs::create_dir(top.join(name)).unwrap();
        }
        std::os::unix::fs::symlink(&git, top.join("bin/git")).unwrap();
        std::os::unix::fs::symlink(BINARY, top.join("bin/git-vx")).unwrap();
        let config = "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n\
            [maintenance]\nauto = false\n[gc]\nauto = 0\n[protocol \"file\"]\nallow = always\n[pull]\nrebase = false\n";
        std::fs::write(top.join("home/.gitconfig"), config).unwrap();
        let t = top.display();
        let env = [
            (
                "PATH",
                format!("{t}/bin:{ROOT}/tests/support/bin:/usr/bin:/bin"),
            ),
            ("HOME", format!("{t}/home")),
            ("T", t.to_string()),
            ("REAL_GIT", git.display().to_string()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
        ];
        let env = env.map(|(name, value)| (name.to_owned(), value)).into();
        let repo = Self {
            path: top.join("repo"),
            scratch: Arc::new(Scratch {
                _folder: folder,
                path: top,
            }),
            env,
            user: None,
        };
        repo.ok(f!("git init -q {init_options} && save README.md base"));
        match std::env::var("VX_TEST_SANDBOX") {
            Ok(level) => repo.confined(&level),
            Err(_) => repo,
        }
    }

    /// Sets `sandbox.level` in the user's own settings. No task then runs with less.
    pub fn confined(self, level: &str) -> Self {
        let settings = format!("[sandbox]\nlevel = '{level}'\nrequired = true\n");
        self.at("home").write(".vexillum/config.toml", settings);
        self
    }

    pub fn top(&self) -> &Path {
        &self.scratch.path
    }

    /// The same world, from another folder: absolute, or relative to `$T`.
    pub fn at(&self, folder: impl AsRef<Path>) -> Self {
        Self {
            path: self.top().join(folder),
            ..self.clone()
        }
    }

    pub fn env(mut self, name: &str, value: impl ToString) -> Self {
        self.env.push((name.to_owned(), value.to_string()));
        self
    }

    /// From now on, permissions bind its commands as they do any user's. Root would ignore them, so
    /// root hands the whole test over to a user that owns nothing else.
    pub fn unprivileged(mut self) -> Self {
        if self.ok("id -u") != "0" {
            return self;
        }
        // That user may not be able to enter the folders of the project.
        self.ok(f!(
            "rm $T/bin/git-vx; cp {BINARY} {ROOT}/tests/support/bin/* $T/bin
             chown -hR {NOBODY}:{NOBODY} $T"
        ));
        self.user = Some(NOBODY);
        self.ok("mkdir $T/shut; chmod a-w $T/shut; if touch $T/shut/file; then exit 1; fi");
        self
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.path)
            .env_clear()
            .envs(self.env.iter().cloned())
            .stdin(Stdio::null());
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        command
    }

    pub fn run(&self, script: &str) -> Ran {
        let output = self
            .command("/bin/sh")
            .args(["-ec", script])
            .output()
            .unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).trim_end().to_owned();
        Ran {
            code: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    fn expect(&self, code: i32, script: &str) -> Ran {
        let ran = self.run(script);
        assert_eq!(
            ran.code, code,
            "{script}\nstdout: {}\nstderr: {}",
            ran.stdout, ran.stderr
        );
        ran
    }

    /// The stdout of a script that must succeed.
    #[track_caller]
    pub fn ok(&self, script: &str) -> String {
        self.expect(0, script).stdout
    }

    /// The stderr of a script that must exit with `code`.
    #[track_caller]
    pub fn exits(&self, code: i32, script: &str) -> String {
        self.expect(code, script).stderr
    }

    /// What a verb prints with `--json`, whatever its exit code.
    #[track_caller]
    pub fn json(&self, verb: &str) -> Value {
        let ran = self.run(f!("git vx --json {verb}"));
        serde_json::from_str(&ran.stdout)
            .unwrap_or_else(|_| panic!("{verb}\nstdout: {}\nstderr: {}", ran.stdout, ran.stderr))
    }

    #[track_caller]
    pub fn show(&self, id: &str) -> Value {
        self.json(f!("show {id}"))
    }

    /// The kinds of its notices, each once.
    #[track_caller]
    pub fn notices(&self, id: &str) -> Vec<String> {
        let task = self.show(id);
        let notices = task["notices"].as_array().unwrap().iter();
        let mut kinds: Vec<String> = notices
            .map(|it| it["kind"].as_str().unwrap().to_owned())
            .collect();
        kinds.dedup();
        kinds
    }

    /// The receipt on the tip of main.
    #[track_caller]
    pub fn receipt(&self) -> String {
        self.ok("git notes --ref=vexillum-receipts show main")
    }

    /// Its status, then the reason or detail if it has one: `failed: timeout`.
    #[track_caller]
    pub fn state(&self, id: &str) -> String {
        let task = self.show(id);
        let why = task["reason"]
            .as_str()
            .or(task["detail"].as_str())
            .map(|why| format!(": {why}"));
        format!(
            "{}{}",
            task["status"].as_str().unwrap_or_else(|| panic!("{task}")),
            why.unwrap_or_default()
        )
    }

    #[track_caller]
    pub fn dispatch(&self, flags: &str, soldier: &str) -> String {
        self.ok(f!(
            "git vx dispatch 'Do the work' {flags} --run {}",
            quote(soldier)
        ))
    }

    /// Waits for it, and returns its state.
    #[track_caller]
    pub fn settle(&self, id: &str) -> String {
        let ran = self.run(f!("git vx wait {id} --timeout 120s"));
        assert!(
            [0, 3, 4].contains(&ran.code),
            "wait exited with {}: {}\n{}",
            ran.code,
            ran.stderr,
            self.show(id)
        );
        self.state(id)
    }

    /// A task that has settled, in whatever state.
    #[track_caller]
    pub fn ended(&self, flags: &str, soldier: &str) -> String {
        let id = self.dispatch(flags, soldier);
        self.settle(&id);
        id
    }

    #[track_caller]
    pub fn done(&self, soldier: &str) -> String {
        let id = self.ended("", soldier);
        assert_eq!(
            self.show(&id)["status"],
            "done",
            "{}",
            self.run(f!("git vx show {id}; git vx log {id}")).stdout
        );
        id
    }

    /// A task whose soldier has run `first`, and runs `then` once `$T/go` exists.
    #[track_caller]
    pub fn running(&self, flags: &str, first: &str, then: &str) -> String {
        let id = self.dispatch(
            flags,
            f!("{first}\ntouch $T/began-$VEXILLUM_TASK; await go || exit\n{then}"),
        );
        self.ok(f!("await began-{id}"));
        id
    }

    #[track_caller]
    pub fn manual(&self) -> (String, Self) {
        let id = self.ok("git vx dispatch --harness manual 'By hand'");
        (id.clone(), self.camp(&id))
    }

    #[track_caller]
    pub fn camp(&self, id: &str) -> Self {
        self.at(self.ok(f!("git vx path {id}")))
    }

    /// Writes a file, relative to this folder.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path.join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    /// Writes an executable shell script, relative to this folder.
    pub fn script(&self, name: &str, body: &str) {
        // Written by a child, since a file that this process holds open while another thread forks cannot be run.
        self.ok(f!(
            "mkdir -p $(dirname {name}); rm -f {name}; printf '#!/bin/sh\\n%s\\n' {} >{name}; chmod +x {name}",
            quote(body)
        ));
    }

    /// Commits `.vexillum/config.toml`.
    pub fn configure(&self, toml: &str) {
        self.write(".vexillum/config.toml", toml);
        self.ok("git add .vexillum && git commit -qm Configure");
    }

    /// Puts a stand-in from `fakes/` on PATH.
    pub fn fake(&self, program: &str) {
        self.ok(f!(
            "ln -sf {ROOT}/tests/support/fakes/{program} $T/bin/{program}"
        ));
    }

    /// Makes `$T/origin.git` the remote, under a forge's address.
    pub fn with_origin(self) -> Self {
        self.ok("git clone -q --bare . $T/origin.git && git config --global url.$T/origin.git.insteadOf https://github.test/o/r.git");
        self.ok(
            "git remote add origin https://github.test/o/r.git && git fetch -q origin && git branch -qu origin/main",
        );
        self
    }

    pub fn another_clone(&self, name: &str) -> Self {
        self.ok(f!(
            "git clone -q \"$(git config remote.origin.url)\" $T/{name}"
        ));
        self.at(name)
    }

    pub fn runner_of(&self, id: &str) -> String {
        self.ok(f!(
            "cat $(git rev-parse --git-common-dir)/vexillum/runners/{id}.lock"
        ))
    }

    pub fn kill_runner(&self, id: &str) {
        let pid = self.runner_of(id);
        self.ok(f!("kill -9 {pid}"));
        eventually("the runner's end", || !self.is_alive(&pid));
        // Its lock is let go only when its last thread, and any child that it was starting, has gone.
        let path = self.ok(f!("echo $(git rev-parse --path-format=absolute --git-common-dir)/vexillum/runners/{id}.lock"));
        for _ in 0..100 {
            if !std::fs::File::open(&path).is_ok_and(|lock| lock.try_lock_shared().is_err()) {
                break;
            }
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
    }

    pub fn is_alive(&self, pid: &str) -> bool {
        let state = self.run(f!("ps -o stat= -p {pid}")).stdout;
        !state.is_empty() && !state.trim().starts_with('Z')
    }

    #[track_caller]
    pub fn assert_sound(&self) {
        assert_eq!(
            self.exits(0, "git fsck --strict --no-dangling --no-progress"),
            ""
        );
    }
}

impl Drop for Scratch {
    /// No runner outlives its test.
    fn drop(&mut self) {
        for clone in self.path.read_dir().into_iter().flatten().flatten() {
            for bell in clone
                .path()
                .join(".git/vexillum/runners")
                .read_dir()
                .into_iter()
                .flatten()
                .flatten()
            {
                use std::{io::Write, os::unix::fs::OpenOptionsExt};
                let pipe = Some(bell.path())
                    .filter(|path| path.extension().is_some_and(|it| it == "bell"));
                _ = pipe.map(|path| {
                    std::fs::File::options()
                        .write(true)
                        .custom_flags(libc::O_NONBLOCK)
                        .open(path)?
                        .write_all(b"s")
                });
            }
        }
    }
}
