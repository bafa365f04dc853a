//! Lets a person write in git's editor.

use std::{
    path::{Path, PathBuf},
    process::Stdio,
};

use anyhow::Result;

use crate::{
    api::Commander,
    process::{self, Environment, Invocation, Job, OrTrace, Role, Streams},
    refusal::{Code, Refusal},
};

/// A review holds a whole diff.
const SIZE_LIMIT: u64 = 256 << 20;

/// What was written. Its file stays until `settle`, so that nothing is lost if it cannot be used.
pub struct Draft {
    pub path: PathBuf,
    pub text: String,
}

impl Draft {
    pub fn write(
        commander: &Commander,
        environment: &Environment,
        path: PathBuf,
        start: &str,
    ) -> Result<Self> {
        let editor = commander.editor().map_err(|_| {
            Code::Failed
                .because("no editor is set")
                .hint("set core.editor or EDITOR")
        })?;
        prepare(&path, start)?;
        let mut invocation = Invocation::shell(&format!("{editor} \"$@\""));
        invocation.arg("sh").arg(&path);
        // Ctrl-C is for the editor. Its output must not get into a JSON answer.
        process::on_termination(|| ())?;
        let streams = Streams {
            stdout: std::io::stderr().into(),
            ..Streams::all(Stdio::inherit)
        };
        let status = Job::new(environment, Role::Tool, invocation)
            .spawn(streams)?
            .wait()?;
        if !status.success() {
            let refusal = Code::Failed.because(format!(
                "the editor ended with {status}, so nothing is done"
            ));
            return Err(refusal
                .evidence([format!("its file is {}", path.display())])
                .into());
        }
        let text = process::read_text(&path, SIZE_LIMIT)?;
        Ok(Self { path, text })
    }

    /// The same refusal, saying where the text is.
    pub fn kept(&self, refusal: Refusal) -> Refusal {
        refusal.evidence([format!("what you wrote is kept in {}", self.path.display())])
    }

    /// Removes the file, unless there is a `refusal` of what it holds.
    pub fn settle(self, refusal: &mut Option<Refusal>) {
        match refusal.take() {
            Some(refused) => *refusal = Some(self.kept(refused)),
            None => {
                for file in [beside(&self.path, "start"), self.path] {
                    process::remove(&file).or_trace("remove a draft");
                }
            }
        }
    }
}

/// A draft that could not be used is opened again. If the task has changed since, it is put aside.
fn prepare(path: &Path, start: &str) -> Result<()> {
    let began_as = beside(path, "start");
    if path.exists() {
        if process::text_if_present(&began_as)? == start {
            return Ok(());
        }
        std::fs::rename(path, beside(path, "earlier"))?;
    }
    process::write_atomically(&began_as, start, 0o600)?;
    process::write_atomically(path, start, 0o600)
}

fn beside(path: &Path, what: &str) -> PathBuf {
    path.with_added_extension(what)
}
