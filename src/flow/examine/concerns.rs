//! What no gate refuses outright, but a person should know of, or must agree to.

use anyhow::Result;

use super::{Adjustments, candidate::Candidate, safeguards, tests_gate::TestsGate};
use crate::{
    config::{self, Settings},
    flow::project::TaskContext,
    gate::agent_settings,
    process::OrTrace,
    task::{Notice, NoticeKind, event::Gate},
};

#[derive(Clone, Default)]
pub(super) struct Concerns {
    pub notices: Vec<Notice>,
    /// Why it may not land unattended, whatever the checks say.
    pub for_a_person: Vec<String>,
    /// It has its say once the checks have passed. None if it is waived.
    pub tests_gate: Option<TestsGate>,
}

impl Concerns {
    /// This only reads. It runs none of the project's commands.
    pub fn find(
        context: TaskContext,
        candidate: Candidate,
        waived: &[Gate],
        adjustments: &Adjustments,
    ) -> Result<Self> {
        let mut concerns = Self::default();
        concerns.look_at_tests(TestsGate::inspect(context, candidate, adjustments)?, waived);
        concerns.look_at_agent_settings(context, candidate, waived)?;
        concerns.look_at_own_settings(context)?;
        concerns.look_at_base(context)?;
        concerns.look_at_setup_output(context, candidate)?;
        Ok(concerns)
    }

    /// Leave to land on one branch is no leave to land on the branch that took it in.
    fn look_at_base(&mut self, context: TaskContext) -> Result<()> {
        let TaskContext { project, task, .. } = context;
        if let Some(branch) = project.guessed_target(task)? {
            self.for_a_person.push(format!(
                "its base has been deleted, so it would land on {branch}"
            ));
        }
        Ok(())
    }

    /// A soldier's `git add -A` takes it in. Only its camp knows what the setup left.
    fn look_at_setup_output(&mut self, context: TaskContext, candidate: Candidate) -> Result<()> {
        let TaskContext { project, task, .. } = context;
        let Some((_, camp)) = project.pool.leases_of(|id| id == task.id).next() else {
            return Ok(());
        };
        if camp.setup_output().is_empty() {
            return Ok(());
        }
        let changes = project
            .repo
            .changes(Some(candidate.from), candidate.commit)?;
        // A damaged camp is no fault of the commits.
        let paths = camp
            .committed_setup_output(&changes)
            .or_trace("look for the setup's output")
            .unwrap_or_default();
        if !paths.is_empty() {
            let text = format!(
                "it commits files just as its camp's setup left them: {}",
                Notice::list(paths)
            );
            self.notice(NoticeKind::Setup, text);
        }
        Ok(())
    }

    fn notice(&mut self, kind: NoticeKind, text: impl AsRef<str>) {
        let notice = Notice::new(kind, text);
        if !self.notices.contains(&notice) {
            self.notices.push(notice);
        }
    }

    fn look_at_tests(&mut self, gate: TestsGate, waived: &[Gate]) {
        for text in gate.changes.suspicions.iter().chain(&gate.changes.notices) {
            self.notice(NoticeKind::Tests, text);
        }
        if !waived.contains(&Gate::Tests) {
            self.tests_gate = Some(gate);
        }
    }

    fn look_at_agent_settings(
        &mut self,
        context: TaskContext,
        candidate: Candidate,
        waived: &[Gate],
    ) -> Result<()> {
        let paths =
            agent_settings::changed(&context.project.repo, candidate.from, candidate.commit)?;
        if paths.is_empty() {
            return Ok(());
        }
        let text = format!(
            "it changes settings from which agents run commands: {}",
            Notice::list(paths)
        );
        self.notice(NoticeKind::Settings, &text);
        if !waived.contains(&Gate::Protected) {
            self.for_a_person.push(text);
        }
        Ok(())
    }

    fn look_at_own_settings(&mut self, context: TaskContext) -> Result<()> {
        if safeguards::are_uncommitted(context) {
            let file = format!("{}/{}", config::FOLDER, Settings::FILE);
            self.notice(
                NoticeKind::Settings,
                format!("it was judged with uncommitted changes to {file}"),
            );
        }
        if !context.task.order.land {
            return Ok(());
        }
        let lost = safeguards::lost(context)?;
        let since_dispatch = |cause: &str, safeguards: Vec<String>| {
            format!(
                "since its dispatch, {cause} has removed or changed {}",
                Notice::list(safeguards)
            )
        };
        if !lost.by_commits.is_empty() {
            self.notice(
                NoticeKind::Settings,
                since_dispatch("a commit on its base", lost.by_commits),
            );
        }
        if !lost.by_edits.is_empty() {
            let text = since_dispatch("an uncommitted edit of the settings", lost.by_edits);
            self.notice(NoticeKind::Settings, &text);
            self.for_a_person.push(format!(
                "{text}; a landing would go by that edit, so undo it unless it is yours"
            ));
        }
        Ok(())
    }
}
