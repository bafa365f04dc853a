//! Notices that this command runs inside an agent's sandbox, before it fails somewhere in the middle.

use std::{io::ErrorKind, path::Path};

use rustix::fs::{Access, access};

use crate::{
    refusal::{Code, Hint, Refusal},
    task::Step,
};

/// `folder` need not exist yet.
pub fn refuse_if_walled_off(folder: &Path) -> Result<(), Refusal> {
    let Some(folder) = folder.ancestors().find(|it| it.exists()) else {
        return Ok(());
    };
    let Err(error) = tempfile::tempfile_in(folder) else {
        return Ok(());
    };
    let is_a_sandbox = match error.kind() {
        ErrorKind::ReadOnlyFilesystem => true,
        // Where the folder's own permissions forbid it, the write that fails will say so.
        ErrorKind::PermissionDenied => {
            access(folder, Access::WRITE_OK) != Err(rustix::io::Errno::ACCESS)
        }
        _ => false,
    };
    if !is_a_sandbox {
        return Ok(());
    }
    let words =
        "an agent in a sandbox can command through the MCP server `vx`, which the user registers";
    Err(Code::Failed
        .because(format!(
            "{} cannot be written from here, because of a sandbox or a read-only disk",
            folder.display()
        ))
        .hint(Hint::new(words, Step::InitAgents)))
}
