//! The draft for Python. Each camp gets an environment of its own, with its own code installed.

use super::{Guess, PackageManager};
use crate::{
    process::{Job, OrTrace},
    text::quoted,
};

const SIGNS: [&str; 4] = [
    "pyproject.toml",
    "setup.py",
    "pytest.ini",
    "requirements.txt",
];

const MANAGERS: [PackageManager; 2] = [
    PackageManager {
        sign: "uv.lock",
        program: "uv",
        install: "uv sync --frozen",
    },
    PackageManager {
        sign: "poetry.lock",
        program: "poetry",
        install: "poetry install",
    },
];

/// The names that projects give to what their tests need, the narrowest first.
const TEST_GROUPS: [&str; 4] = ["test", "tests", "testing", "dev"];
const TEST_REQUIREMENTS: [&str; 9] = [
    "requirements-test.txt",
    "requirements_test.txt",
    "test-requirements.txt",
    "requirements/test.txt",
    "requirements/tests.txt",
    "requirements-dev.txt",
    "requirements_dev.txt",
    "dev-requirements.txt",
    "requirements/dev.txt",
];

const PIP_INSTALL: &str = ".venv/bin/python -m pip install -q";

impl Guess<'_> {
    pub(super) fn python(&mut self) {
        if !SIGNS.iter().any(|sign| self.has(sign)) {
            return;
        }
        let project: toml::Table = self
            .read("pyproject.toml")
            .parse()
            .or_trace("parse pyproject.toml")
            .unwrap_or_default();
        let project = toml::Value::Table(project);
        if let Some(manager) = MANAGERS.iter().find(|it| self.has(it.sign)) {
            if self.can_use(manager.program, manager.sign) {
                self.python_by(manager, &project);
                return;
            }
            // Without its manager, only what pip can read says what the project needs.
            if !self.is_installable(&project) {
                return;
            }
        }
        if self.can_make_virtualenvs() {
            self.python_by_pip(&project);
        }
    }

    fn python_by(&mut self, manager: &PackageManager, project: &toml::Value) {
        let mut install = manager.install.to_owned();
        // By itself, uv installs only the group `dev`.
        if manager.program == "uv" {
            if let Some(group) = test_group(project.get("dependency-groups")) {
                if group != "dev" {
                    install += &format!(" --group {group}");
                }
            } else if let Some(extra) = test_extra(project) {
                install += &format!(" --extra {extra}");
            }
        }
        self.setup.push(install);
        self.add_check("pytest", &format!("{} run pytest", manager.program));
    }

    fn python_by_pip(&mut self, project: &toml::Value) {
        self.setup.push("python3 -m venv .venv".to_owned());
        if !self.read(".gitignore").lines().any(ignores_virtualenv) {
            self.setup.push("echo '*' >.venv/.gitignore".to_owned());
        }
        let mut wanted = Vec::new();
        if self.is_installable(project) {
            let target = match test_extra(project).or_else(|| self.extra_of_setuptools()) {
                Some(extra) => quoted(&format!(".[{extra}]")),
                None => ".".to_owned(),
            };
            wanted.push(format!("-e {target}"));
        }
        let for_tests = TEST_REQUIREMENTS.into_iter().find(|file| self.has(file));
        for file in ["requirements.txt"].into_iter().chain(for_tests) {
            if self.has(file) {
                wanted.push(format!("-r {file}"));
            }
        }
        if let Some(group) = test_group(project.get("dependency-groups")) {
            // An older pip does not know groups.
            self.setup.push(format!("{PIP_INSTALL} 'pip>=25.1'"));
            wanted.push(format!("--group {group}"));
        }
        wanted.push("pytest".to_owned());
        self.setup
            .push(format!("{PIP_INSTALL} {}", wanted.join(" ")));
        self.add_check("pytest", ".venv/bin/python -m pytest");
    }

    /// A `pyproject.toml` may hold nothing but the settings of tools.
    fn is_installable(&self, project: &toml::Value) -> bool {
        let about = project.get("project");
        let has_version = about.is_some_and(|it| it.get("version").or(it.get("dynamic")).is_some());
        self.has("setup.py") || has_version || project.get("build-system").is_some()
    }

    /// `setup.py` is a program, so this is a guess. Pip only warns of an extra that does not exist.
    fn extra_of_setuptools(&self) -> Option<&'static str> {
        let text = self.read("setup.cfg") + &self.read("setup.py");
        let (_, extras) = text.split_once("extras_require")?;
        let is_named = |name: &&str| {
            let spellings = [
                format!("\"{name}\":"),
                format!("'{name}':"),
                format!("\n{name} ="),
            ];
            spellings.iter().any(|spelling| extras.contains(spelling))
        };
        TEST_GROUPS.into_iter().find(is_named)
    }

    /// Debian's Python cannot until `python3-venv` is installed.
    fn can_make_virtualenvs(&mut self) -> bool {
        if !self.can_use("python3", "Python") {
            return false;
        }
        let mut python = Job::question(self.environment, "python3");
        let output = python
            .args(["-I", "-c", "import ensurepip, venv"])
            .output(b"");
        let can = output
            .or_trace("run python3")
            .is_some_and(|it| it.status.success());
        if !can {
            self.lacks("python3-venv", "Python");
        }
        can
    }
}

fn test_extra(project: &toml::Value) -> Option<&'static str> {
    test_group(project.get("project")?.get("optional-dependencies"))
}

fn test_group(groups: Option<&toml::Value>) -> Option<&'static str> {
    let groups = groups?;
    TEST_GROUPS
        .into_iter()
        .find(|name| groups.get(name).is_some())
}

fn ignores_virtualenv(line: &str) -> bool {
    matches!(
        line.trim().trim_matches('/'),
        ".venv" | ".venv*" | "*venv" | "*venv*"
    )
}
