//! Work that has passed every gate and check. Nothing else can move a base.

use anyhow::{Context, Result};

use super::{
    Adjustments, Attendance, Failure, Problem, Remedy,
    candidate::Candidate,
    checking::{self, Passed},
    gating::Gated,
};
use crate::{
    config::Check,
    flow::project::{Project, TaskContext},
    git::{Advance, Repo},
    ledger::{Grounds, Receipt},
    refusal::Code,
    task::{
        Branch, Notice, NoticeKind, Sha, Task, TaskId,
        event::{CheckRun, Checked, Landed, Landing},
    },
};

/// One or more gated candidates, each built on the one before, whose last has passed the checks.
pub struct Examined {
    stack: Vec<Gated>,
    from: Sha,
    to: Sha,
    runs: Vec<CheckRun>,
}

impl Examined {
    /// Runs `checks` on the top of `stack`, and then each candidate's tests gate. If nobody attends, work
    /// that needs a person fails here.
    pub fn check(
        context: TaskContext,
        mut stack: Vec<Gated>,
        checks: &[Check],
        adjustments: &Adjustments,
    ) -> Result<Self, Failure> {
        let from = stack
            .first()
            .context("there is nothing to examine")?
            .candidate()
            .from;
        let mut to = from;
        for gated in &stack {
            // A gap would let commits through that no gate has read.
            if gated.candidate().from != to {
                return Err(anyhow::anyhow!("the candidates do not stand on one another").into());
            }
            to = gated.candidate().commit;
        }
        let Passed { runs, notices } = checking::run(context, checks, to, adjustments)?;
        for gated in &mut stack {
            let attendance = gated.attendance;
            let concerns = &mut gated.concerns;
            concerns.notices.extend(notices.clone());
            let mut about_tests = None;
            if let Some(gate) = &concerns.tests_gate {
                about_tests = gate.objection(context, adjustments)?;
            }
            if let Some(refusal) = &about_tests {
                concerns
                    .notices
                    .insert(0, Notice::new(NoticeKind::Tests, &refusal.message));
            }
            // A commander who is there gets the notices, and has decided by landing it.
            if attendance == Attendance::Commander {
                continue;
            }
            let (refusal, remedy) = match (about_tests, concerns.for_a_person.as_slice()) {
                (Some(refusal), _) => (refusal, Remedy::SoldierThenPerson),
                (None, [first, others @ ..]) => {
                    (Code::Gate.because(first).evidence(others), Remedy::Person)
                }
                (None, []) => continue,
            };
            return Err(Failure::Work(Box::new(Problem {
                refusal,
                commit: Some(to),
                checks: runs,
                notices: concerns.notices.clone(),
                remedy,
                setback: None,
            })));
        }
        context.control.check()?;
        Ok(Self {
            stack,
            from,
            to,
            runs,
        })
    }

    pub fn runs(&self) -> &[CheckRun] {
        &self.runs
    }

    /// Tells the commander what it found in one task that does not stand in the way.
    pub fn warn(&self, project: &Project, task: TaskId) {
        for gated in self.stack.iter().filter(|gated| gated.task() == task) {
            gated.warn(project);
        }
    }

    /// The record of this examination, for one of its tasks.
    pub fn as_checked(&self, task: TaskId) -> Result<Checked> {
        let gated = self.part_of(task)?;
        Ok(Checked {
            head: gated.candidate().head,
            base: self.from,
            commit: Some(self.to),
            checks: self.runs.clone(),
            problem: None,
            red_on_base: false,
            notices: gated.concerns.notices.clone(),
            tests: None,
        })
    }

    /// The announcement of the move, for the task that `landed` describes.
    pub fn as_landing(&self, task: TaskId, landed: Landed) -> Result<Landing> {
        Ok(Landing {
            from: self.part_of(task)?.candidate().from,
            to: self.to,
            landed,
        })
    }

    /// Moves `base` to what was examined, unless it has moved since the candidates were built.
    pub fn advance(&self, repo: &Repo, base: &Branch) -> Result<Advance> {
        let ids: Vec<String> = self
            .stack
            .iter()
            .map(|gated| gated.task().short())
            .collect();
        let reflog_message = format!("git vx land {}", ids.join(" "));
        repo.advance(base, self.from, self.to, &reflog_message)
    }

    pub fn receipt(&self, project: &Project, task: &Task) -> Result<Receipt> {
        let repo = &project.repo;
        let gated = self.part_of(task.id)?;
        let Candidate { from, commit, .. } = gated.candidate();
        let commits = repo
            .range(commit, &[from])?
            .iter()
            .map(|it| it.id)
            .collect();
        let grounds = Grounds {
            tree: repo.tree_of(self.to)?,
            checks: &self.runs,
            waivers: gated.waivers(),
            notices: &gated.concerns.notices,
            review: project.evidence().review(task),
        };
        Ok(Receipt::new(task, commits, &grounds))
    }

    fn part_of(&self, task: TaskId) -> Result<&Gated> {
        let found = self.stack.iter().find(|gated| gated.task() == task);
        found.with_context(|| format!("{} was not examined", task.short()))
    }
}
