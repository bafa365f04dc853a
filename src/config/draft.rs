//! A first `config.toml`, guessed from the files at the top of a checkout. It uses only tools that
//! are installed.

mod python;

use std::{fmt, path::Path};

use super::FILE_LIMIT;
use crate::process::{self, Environment, OrTrace};

const HEADING: &str = "# Settings for git vx. `man git-vx-settings` lists them all.\n";

const ON_LIMIT: &str = r#"
# At a provider's usage limit, tasks pause and go on by themselves once it is over.
[soldiers]
on_limit = "wait"
"#;

const SANDBOX: &str = r#"
# Soldiers, the setup and the checks cannot write your checkout or its git directory.
[sandbox]
level = "repo"
"#;

const EXAMPLE_CHECK: &str = r#"
# A change lands only if every check passes on it.
# [[check]]
# name = "test"
# run = "make test"
"#;

struct PackageManager {
    /// The file that shows that a project uses it.
    sign: &'static str,
    program: &'static str,
    install: &'static str,
}

/// The first whose sign is there wins.
const NODE_MANAGERS: [PackageManager; 5] = [
    PackageManager {
        sign: "pnpm-lock.yaml",
        program: "pnpm",
        install: "pnpm install --frozen-lockfile",
    },
    PackageManager {
        sign: ".yarnrc.yml",
        program: "yarn",
        install: "yarn install --immutable",
    },
    PackageManager {
        sign: "yarn.lock",
        program: "yarn",
        install: "yarn install --frozen-lockfile",
    },
    PackageManager {
        sign: "package-lock.json",
        program: "npm",
        install: "npm ci",
    },
    PackageManager {
        sign: "package.json",
        program: "npm",
        install: "npm install --no-package-lock",
    },
];

pub struct Draft {
    pub text: String,
    pub setup: Option<String>,
    pub missing_tools: Vec<MissingTool>,
}

/// A program that the project uses, and that is not installed.
pub struct MissingTool {
    pub program: &'static str,
    /// The file or the language that it is for.
    wanted_for: &'static str,
}

impl fmt::Display for MissingTool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} calls for {}, which is not installed",
            self.wanted_for, self.program
        )
    }
}

pub fn draft(checkout: &Path, environment: &Environment) -> Draft {
    let mut guess = Guess {
        checkout,
        environment,
        missing_tools: Vec::new(),
        setup: Vec::new(),
        checks: Vec::new(),
    };
    guess.rust();
    guess.go();
    guess.node();
    guess.python();
    // A Makefile beside any of those most likely runs the same tests.
    if guess.checks.is_empty() {
        guess.make();
    }
    Draft {
        text: guess.to_toml(),
        setup: guess.whole_setup(),
        missing_tools: guess.missing_tools,
    }
}

struct Guess<'a> {
    checkout: &'a Path,
    environment: &'a Environment,
    missing_tools: Vec<MissingTool>,
    setup: Vec<String>,
    checks: Vec<GuessedCheck>,
}

struct GuessedCheck {
    name: &'static str,
    run: String,
}

impl Guess<'_> {
    fn rust(&mut self) {
        if !self.has("Cargo.toml") || !self.can_use("cargo", "Cargo.toml") {
            return;
        }
        let has_dependencies = if self.has("Cargo.lock") {
            self.read("Cargo.lock").contains("source = ")
        } else {
            self.read("Cargo.toml").contains("dependencies")
        };
        if has_dependencies {
            self.add_download("cargo fetch");
        }
        // Where a workspace's top is a package too, cargo would test only that one.
        if self.read("Cargo.toml").contains("[workspace") {
            self.add_check("cargo-test", "cargo test --workspace");
        } else {
            self.add_check("cargo-test", "cargo test");
        }
    }

    fn go(&mut self) {
        if self.has("go.mod") && self.can_use("go", "go.mod") {
            if self.has("go.sum") {
                self.add_download("go mod download");
            }
            self.add_check("go-vet", "go vet ./...");
            self.add_check("go-test", "go test ./...");
        }
    }

    fn node(&mut self) {
        if !self.has("package.json") {
            return;
        }
        let Some(manager) = NODE_MANAGERS.iter().find(|it| self.has(it.sign)) else {
            return;
        };
        if !self.can_use(manager.program, manager.sign) {
            return;
        }
        self.setup.push(manager.install.to_owned());
        let top = self.checkout;
        for script in ["lint", "typecheck", "test"] {
            if let Some(command) = package_script(top, script) {
                let prefix = if may_watch(&command) { "CI=1 " } else { "" };
                self.add_check(script, &format!("{prefix}{} run {script}", manager.program));
            } else if script == "test" && self.has("pnpm-workspace.yaml") && members_have_tests(top)
            {
                self.add_check(script, "pnpm --recursive run test");
            }
        }
    }

    fn make(&mut self) {
        let makefile = self.read("Makefile");
        for target in ["test", "check"] {
            let rule = format!("{target}:");
            if makefile.lines().any(|line| line.starts_with(&rule)) {
                if self.can_use("make", "Makefile") {
                    self.add_check(target, &format!("make {target}"));
                }
                return;
            }
        }
    }

    fn has(&self, file: &str) -> bool {
        self.checkout.join(file).exists()
    }

    fn read(&self, file: &str) -> String {
        read(&self.checkout.join(file))
    }

    /// Whether `program` is installed. If it is not, the user will be told.
    fn can_use(&mut self, program: &'static str, wanted_for: &'static str) -> bool {
        let is_installed = self.environment.is_installed(program);
        if !is_installed {
            self.lacks(program, wanted_for);
        }
        is_installed
    }

    fn lacks(&mut self, program: &'static str, wanted_for: &'static str) {
        self.missing_tools.push(MissingTool {
            program,
            wanted_for,
        });
    }

    fn whole_setup(&self) -> Option<String> {
        (!self.setup.is_empty()).then(|| self.setup.join(" && "))
    }

    /// In a strict sandbox, only the setup has the network. The command also wants what other systems
    /// need, so offline it may fail where the checks would not.
    fn add_download(&mut self, command: &str) {
        self.setup.push(format!("({command} || true)"));
    }

    fn add_check(&mut self, name: &'static str, run: &str) {
        let run = run.to_owned();
        self.checks.push(GuessedCheck { name, run });
    }

    fn to_toml(&self) -> String {
        let mut text = HEADING.to_owned() + ON_LIMIT + SANDBOX;
        if let Some(setup) = self.whole_setup() {
            let setup = toml::Value::from(setup);
            text += &format!("\n[camp]\nsetup = {setup}\n");
        }
        for check in &self.checks {
            let name = toml::Value::from(check.name);
            let run = toml::Value::from(check.run.as_str());
            text += &format!("\n[[check]]\nname = {name}\nrun = {run}\n");
        }
        if self.checks.is_empty() {
            text += EXAMPLE_CHECK;
        }
        text
    }
}

/// A file that cannot be read counts as empty, since this is only a guess.
fn read(file: &Path) -> String {
    process::read_text(file, FILE_LIMIT)
        .or_trace("read a file to guess the settings from")
        .unwrap_or_default()
}

fn package_script(folder: &Path, script: &str) -> Option<String> {
    let package: serde_json::Value = serde_json::from_str(&read(&folder.join("package.json")))
        .or_trace("parse package.json")
        .unwrap_or_default();
    // `npm init` writes a test script that only says this, and fails.
    let command = package["scripts"][script].as_str()?;
    (!command.contains("no test specified")).then(|| command.to_owned())
}

/// Without `CI`, these wait for changes and never end.
fn may_watch(command: &str) -> bool {
    let is_vitest = command.contains("vitest") && !command.contains("run");
    is_vitest || command.contains("react-scripts test")
}

/// The members of a workspace usually lie one or two folders below its top.
fn members_have_tests(top: &Path) -> bool {
    let folders_in = |folder: &Path| {
        let paths = folder
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .map(|it| it.path());
        paths.filter(|path| path.is_dir() && !path.ends_with("node_modules"))
    };
    let has_tests = |folder: &Path| package_script(folder, "test").is_some();
    folders_in(top).any(|folder| has_tests(&folder) || folders_in(&folder).any(|it| has_tests(&it)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::{Layer, Settings};

    const PACKAGE: &str = r#"{"scripts": {"lint": "x", "test": "echo no test specified"}}"#;

    const ALL_TOOLS: &str = "cargo go make npm pnpm yarn python3 uv";

    /// The setup and the checks that are drafted for a checkout with `files`.
    fn commands(files: &str) -> Vec<String> {
        let texts = files.split_whitespace().map(|file| match file {
            "package.json" => (file, PACKAGE),
            "Makefile" => (file, "all:\ncheck: all\n"),
            _ => (file, ""),
        });
        commands_in(&drafted(&texts.collect::<Vec<_>>(), ALL_TOOLS))
    }

    fn drafted(files: &[(&str, &str)], tools: &str) -> Draft {
        let checkout = tempfile::tempdir().unwrap();
        for (file, text) in files {
            process::write_atomically(&checkout.path().join(file), text, 0o666).unwrap();
        }
        let bin = tempfile::tempdir().unwrap();
        for tool in tools.split_whitespace() {
            std::os::unix::fs::symlink("/usr/bin/true", bin.path().join(tool)).unwrap();
        }
        draft(
            checkout.path(),
            &Environment::from_iter([("PATH", bin.path())]),
        )
    }

    fn commands_in(draft: &Draft) -> Vec<String> {
        let settings = Settings::layered(&[Layer::of_text(&draft.text)]).unwrap();
        let checks = settings.checks.into_iter().map(|check| check.run);
        settings.camp.setup.into_iter().chain(checks).collect()
    }

    #[test]
    fn dependencies_are_downloaded_by_the_setup() {
        let manifest = ("Cargo.toml", "[dependencies]\n");
        let setup_for = |files: &[(&str, &str)]| drafted(files, ALL_TOOLS).setup;
        assert_eq!(setup_for(&[manifest, ("Cargo.lock", "name = 'own'")]), None);
        for files in [&[manifest][..], &[manifest, ("Cargo.lock", "source = 'x'")]] {
            assert_eq!(setup_for(files).unwrap(), "(cargo fetch || true)");
        }
        let go = setup_for(&[("go.mod", ""), ("go.sum", "")]);
        assert_eq!(go.unwrap(), "(go mod download || true)");
    }

    #[test]
    fn the_draft_is_valid_and_follows_the_projects_tools() {
        for (files, expected) in [
            ("", vec![]),
            ("yarn.lock uv.lock", vec![]),
            ("Makefile", vec!["make check"]),
            ("Makefile Cargo.toml", vec!["cargo test"]),
            ("go.mod", vec!["go vet ./...", "go test ./..."]),
            (
                "package.json",
                vec!["npm install --no-package-lock", "npm run lint"],
            ),
            (
                "package.json yarn.lock .yarnrc.yml",
                vec!["yarn install --immutable", "yarn run lint"],
            ),
            (
                "package.json package-lock.json pyproject.toml uv.lock",
                vec![
                    "npm ci && uv sync --frozen",
                    "npm run lint",
                    "uv run pytest",
                ],
            ),
        ] {
            assert_eq!(commands(files), expected, "{files}");
        }
    }

    #[test]
    fn a_tool_that_is_not_installed_is_named_and_not_drafted() {
        let files = [
            "Cargo.toml",
            "go.mod",
            "package.json",
            "pyproject.toml",
            "uv.lock",
        ];
        let draft = drafted(&files.map(|file| (file, "")), "python3");
        assert_eq!(commands_in(&draft), [""; 0]);
        let missing: Vec<_> = draft.missing_tools.iter().map(|it| it.program).collect();
        assert_eq!(missing, ["cargo", "go", "npm", "uv"]);
    }

    #[test]
    fn python_gets_a_virtualenv_with_the_project_and_what_its_tests_need() {
        let extra =
            "\u{feff}[project]\r\nversion = '1'\r\noptional-dependencies = {dev = [], test = []}";
        let group = "build-system = {}\ndependency-groups.tests = []";
        for (files, installed) in [
            (vec![("pyproject.toml", extra)], "-e '.[test]' pytest"),
            (
                vec![("pyproject.toml", group), ("uv.lock", "")],
                "-e . --group tests pytest",
            ),
            (
                vec![("setup.py", "extras_require={'dev': []}")],
                "-e '.[dev]' pytest",
            ),
            (
                vec![("requirements.txt", ""), ("requirements/dev.txt", "")],
                "-r requirements.txt -r requirements/dev.txt pytest",
            ),
        ] {
            let commands = commands_in(&drafted(&files, "python3"));
            assert!(commands[0].starts_with("python3 -m venv .venv && "));
            assert!(
                commands[0].ends_with(&format!("install -q {installed}")),
                "{commands:?}"
            );
            assert_eq!(commands[1], ".venv/bin/python -m pytest");
        }
        let by_uv = drafted(&[("pyproject.toml", group), ("uv.lock", "")], "uv");
        assert_eq!(commands_in(&by_uv)[0], "uv sync --frozen --group tests");
    }

    #[test]
    fn a_test_runner_that_would_wait_for_changes_is_told_not_to() {
        let files = [("package.json", r#"{"scripts": {"test": "vitest"}}"#)];
        let commands = commands_in(&drafted(&files, "npm"));
        assert_eq!(commands[1], "CI=1 npm run test");
    }

    #[test]
    fn every_member_of_a_workspace_is_tested() {
        let files = [
            ("Cargo.toml", "[package]\n[workspace]"),
            ("package.json", "{}"),
            ("pnpm-lock.yaml", ""),
            ("pnpm-workspace.yaml", ""),
            ("packages/a/package.json", r#"{"scripts": {"test": "x"}}"#),
        ];
        let commands = commands_in(&drafted(&files, ALL_TOOLS));
        assert_eq!(
            commands[1..],
            ["cargo test --workspace", "pnpm --recursive run test"]
        );
    }
}
