//! Saves a soldier's uncommitted work where it stands, before a setup runs over it.

use anyhow::Result;
use gix::bstr::BString;

use super::{Camp, Contents, Salvage, versions::hash_of};
use crate::task::Sha;

#[derive(Default)]
pub struct Backup {
    pub salvage: Salvage,
    /// Each file of the work, with the hash of the content that it had.
    files: Vec<(BString, Sha)>,
}

impl Camp {
    /// Like `salvage`, but every file stays in the camp.
    pub fn back_up(&self, contents: &Contents) -> Result<Backup> {
        self.salvage_setup_output(contents)?;
        let private = self.private_files(contents)?;
        let mut salvage = self.salvage_into_git(contents, &private, &[])?;
        if !private.is_empty() {
            self.save_versions(&private)?;
            salvage.folder = Some(self.versions_folder());
        }
        let mut files = Vec::new();
        for path in contents.files() {
            if let Some(hash) = hash_of(&self.inside(path)) {
                files.push((path.clone(), hash));
            }
        }
        Ok(Backup { salvage, files })
    }

    /// The files of the work that have been changed or removed since `backup` was made.
    pub fn overwritten_since(&self, backup: &Backup) -> Vec<String> {
        let mut overwritten = Vec::new();
        for (path, hash) in &backup.files {
            if hash_of(&self.inside(path)) != Some(*hash) {
                overwritten.push(path.to_string());
            }
        }
        overwritten
    }
}
