//! One task's tests, to be run on other code: on the base, and on the work of its rivals in a race.
//!
//! The other code's own tests and test runner are replaced, by the rules of the `tests` gate. So an
//! attempt gains nothing by switching tests off.

use anyhow::Result;

use super::{Adjustments, Failure, checking};
use crate::{
    config::Check,
    flow::project::{Project, TaskContext},
    gate::tampering,
    git::Merge,
    task::{Sha, Task, event::TestProof},
};

pub struct TestSet {
    /// The task's work, merged into the base.
    pub commit: Sha,
}

impl TestSet {
    /// None unless the work has passed the gates, and merges with `base`.
    pub fn of(project: &Project, task: &Task, base: Sha) -> Result<Option<Self>> {
        let Some(checked) = task.current_check() else {
            return Ok(None);
        };
        if checked.problem.is_some() && checked.checks.is_empty() {
            return Ok(None);
        }
        let Merge::Clean(tree) = project.repo.merge(base, checked.head)? else {
            return Ok(None);
        };
        let commit = project.repo.scratch_commit(tree, &[base])?;
        Ok(Some(Self { commit }))
    }

    /// Here and below, `context` is that of the tests' author.
    pub fn on_base(&self, context: TaskContext, base: Sha) -> Result<TestProof, Failure> {
        let tree = self.put_on(context, base)?;
        let has_no_tests = tree == context.project.repo.tree_of(base)?;
        if has_no_tests || checks_of(context).is_empty() {
            return Ok(TestProof::NoTests);
        }
        if passes(context, tree, base)? {
            return Ok(TestProof::PassWithout);
        }
        Ok(TestProof::FailWithout)
    }

    pub fn passes_on(&self, context: TaskContext, code: Sha) -> Result<bool, Failure> {
        passes(context, self.put_on(context, code)?, code)
    }

    fn put_on(&self, context: TaskContext, code: Sha) -> Result<Sha> {
        let mut commands: Vec<String> = checks_of(context).into_iter().map(|it| it.run).collect();
        commands.extend(context.settings.camp.setup.clone());
        tampering::tree_with_tests_of(&context.project.repo, self.commit, code, &commands)
    }
}

/// Whether the checks pass on `tree`, which is `code` with other tests.
fn passes(context: TaskContext, tree: Sha, code: Sha) -> Result<bool, Failure> {
    let commit = context.project.repo.scratch_commit(tree, &[code])?;
    match checking::run(
        context,
        &checks_of(context),
        commit,
        &Adjustments::default(),
    ) {
        Ok(_) => Ok(true),
        Err(Failure::Work(_)) => Ok(false),
        Err(other) => Err(other),
    }
}

fn checks_of(context: TaskContext) -> Vec<Check> {
    let TaskContext {
        project,
        task,
        settings,
        ..
    } = context;
    checking::of_tasks(project, settings, &[task], &Adjustments::default())
}
