//! Hides from the soldier of a race the places where it would come across the other attempts.
//!
//! Their commits are in the object store that all camps share. So this keeps a soldier from seeing
//! them, and not from digging for them.

use std::path::Path;

use crate::{
    camp::{Camp, Purpose},
    process::{
        self,
        sandbox::{Access, Enforcer, Policy},
    },
    task::Branch,
};

impl Camp {
    pub(super) fn hide_other_camps(&self, policy: &mut Policy, enforcer: &Enforcer) {
        for refs in ["refs/heads", "logs/refs/heads"] {
            policy.set(
                self.repo.common.join(refs).join(Branch::MISSIONS),
                Access::Hidden,
            );
        }
        policy.set(self.repo.state_folder().join("transcripts"), Access::Hidden);
        policy.set(&self.worktree.git_dir, Access::Read);
        for own in [&self.path, &self.worktree.git_dir] {
            hide_camps_beside(own, policy, enforcer);
        }
    }
}

fn hide_camps_beside(own: &Path, policy: &mut Policy, enforcer: &Enforcer) {
    let Some(folder) = own.parent() else {
        return;
    };
    let mut entries = process::entries(folder);
    entries.retain(|entry| entry != own);
    let (camps, others): (Vec<_>, Vec<_>) = entries.into_iter().partition(|it| is_of_a_camp(it));
    if !enforcer.can_show_other_files() {
        for camp in camps {
            policy.set(camp, Access::Hidden);
        }
        return;
    }
    // A rival's camp may be made only later. So the folder is emptied, and the rest is put back, such
    // as a dependency that a setup has put beside the camps.
    let mut links = Vec::new();
    for other in others {
        match (other.read_link(), other.file_name()) {
            (Ok(target), Some(name)) => links.push((name.into(), target)),
            _ => policy.set(&other, Access::Read),
        }
    }
    policy.set(folder, Access::Links(links));
}

fn is_of_a_camp(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    Purpose::ALL
        .iter()
        .any(|purpose| name.starts_with(purpose.prefix()))
}
