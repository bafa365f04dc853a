//! Opens a terminal pane for a task.
//!
//! The runner itself stays outside, because a pane gets the environment of its server and not the
//! caller's keys and PATH. The pane shows the transcript and is tied to the runner, so closing it
//! still interrupts the task.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::{
    process::{Environment, Job, OrTrace},
    task::Pane,
    text::quoted,
};

/// Runs the command `words` in a new pane.
pub fn open(
    environment: &Environment,
    pane: Pane,
    name: &str,
    folder: &Path,
    words: &[String],
) -> Result<()> {
    let words: Vec<_> = words.iter().map(|word| quoted(word)).collect();
    // With `exec`, the pane closes when the command ends.
    let line = format!("exec {}", words.join(" "));
    match pane {
        Pane::Tmux => {
            let opened = open_in_tmux(environment, name, folder, &line);
            if opened
                .or_trace("open a pane under its usual name")
                .is_some()
            {
                return Ok(());
            }
            // The pane of the turn before may not have closed yet, and so still has the name.
            let other_name = format!("{name}-{}", std::process::id());
            open_in_tmux(environment, &other_name, folder, &line)
        }
        Pane::Herdr => open_in_herdr(environment, name, folder, &line),
    }
}

fn open_in_tmux(environment: &Environment, name: &str, folder: &Path, line: &str) -> Result<()> {
    let mut tmux = Job::question(environment, "tmux");
    tmux.in_folder(folder);
    if environment.has("TMUX") {
        tmux.args(["new-window", "-d", "-n", name]);
    } else {
        tmux.args(["new-session", "-d", "-s", name]);
    }
    run(tmux.args(["sh", "-c", line]))?;
    Ok(())
}

fn open_in_herdr(environment: &Environment, name: &str, folder: &Path, line: &str) -> Result<()> {
    let mut create = Job::question(environment, "herdr");
    create.args(["workspace", "create", "--no-focus", "--label", name]);
    create.arg("--cwd").arg(folder);
    let created: serde_json::Value = serde_json::from_slice(&run(&create)?)?;
    let pane = created["result"]["root_pane"]["pane_id"]
        .as_str()
        .context("herdr named no pane")?;
    run(Job::question(environment, "herdr").args(["pane", "run", pane, line]))?;
    Ok(())
}

/// Its stdout.
fn run(job: &Job) -> Result<Vec<u8>> {
    let output = job.output(b"")?;
    let program = job.program().display();
    ensure!(
        output.status.success(),
        "{program} could not open a pane: {}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(output.stdout)
}
