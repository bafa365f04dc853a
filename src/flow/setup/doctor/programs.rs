//! The programs that git vx runs: git, the agents and the forges' own.

use anyhow::Result;

use super::Doctor;
use crate::{
    forge,
    process::{Environment, thread},
    soldier::probe,
    task::Harness,
};

const OLDEST_GIT: (u32, u32) = (2, 39);

impl Doctor<'_> {
    pub(super) fn git_version(&mut self) -> Result<()> {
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

    pub(super) fn harnesses(&mut self) {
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

    pub(super) fn forges(&mut self) {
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
