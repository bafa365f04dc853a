//! Installs the manual pages beside this program.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::edits::{Intent, Plan};
use crate::process;

/// Each page comes as its file's name, such as `git-vx.1`, and its text.
pub fn plan(pages: &[(&str, &str)], intent: Intent) -> Result<Plan> {
    let mut plan = Plan::default();
    for (name, text) in pages {
        let path = installed_path(&process::own_binary(), name);
        let path = path.context("cannot tell where this program is installed")?;
        plan.put_file("a manual page", path, intent.content(*text))?;
    }
    Ok(plan)
}

/// `man` looks in `../share/man` beside each folder of PATH.
fn installed_path(binary: &Path, page: &str) -> Option<PathBuf> {
    let prefix = binary.parent()?.parent()?;
    let (_, section) = page.rsplit_once('.')?;
    Some(prefix.join(format!("share/man/man{section}/{page}")))
}
