//! A quick question to a harness's program, outside any turn.

use crate::process::{Environment, Job, OrTrace};

/// Its stdout, if it exits 0.
pub fn ask(environment: &Environment, program: &str, arguments: &[&str]) -> Option<String> {
    let output = Job::question(environment, program)
        .args(arguments)
        .output(b"")
        .or_trace("query a harness")?;
    if !output.status.success() {
        return None;
    }
    Some(String::from_utf8_lossy(&output.stdout).into_owned())
}
