//! Reading objects, whether they are staged or stored.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use gix::objs::Kind;

use super::{Repo, Unreadable};
use crate::task::Sha;

#[derive(Clone)]
pub(super) struct Object {
    pub kind: Kind,
    pub data: Vec<u8>,
}

impl Repo {
    pub fn hash_kind(&self) -> gix::hash::Kind {
        self.gix.object_hash()
    }

    pub fn empty_tree(&self) -> Sha {
        Sha(self.hash_kind().empty_tree())
    }

    /// The id that a blob with these bytes has, whether or not it exists.
    pub fn blob_id(&self, data: &[u8]) -> Result<Sha> {
        let id = gix::objs::compute_hash(self.hash_kind(), Kind::Blob, data)?;
        Ok(Sha(id))
    }

    /// Whether the object is here. Nothing is fetched.
    pub fn has(&self, id: Sha) -> bool {
        if id.0.kind() != self.hash_kind() {
            return false;
        }
        self.staged.borrow().contains_key(&id) || self.gix.has_object(id.0)
    }

    pub fn read(&self, id: Sha, kind: Kind) -> Result<Vec<u8>> {
        self.check_hash_kind(id)?;
        let Some(object) = self.try_find_object(id)? else {
            // In a partial clone only git can fetch it.
            let fetched = self.git(["cat-file"]).arg(kind).arg(id).bytes();
            return fetched.with_context(|| Unreadable(format!("{kind} {id} is missing")));
        };
        let found = object.kind;
        ensure!(
            found == kind,
            Unreadable(format!("{id} is a {found}, not a {kind}"))
        );
        Ok(object.data)
    }

    fn try_find_object(&self, id: Sha) -> Result<Option<Object>> {
        if let Some(staged) = self.staged.borrow().get(&id) {
            return Ok(Some(staged.clone()));
        }
        let stored = self
            .gix
            .try_find_object(id.0)
            .with_context(|| unreadable(id))?;
        Ok(stored.map(|object| Object {
            kind: object.kind,
            data: object.data.clone(),
        }))
    }

    pub fn size(&self, id: Sha) -> Result<u64> {
        self.check_hash_kind(id)?;
        if let Some(staged) = self.staged.borrow().get(&id) {
            return Ok(staged.data.len() as u64);
        }
        let header = self.gix.try_find_header(id.0);
        if let Some(header) = header.with_context(|| unreadable(id))? {
            return Ok(header.size());
        }
        let fetched = self.git(["cat-file", "-s"]).arg(id).text();
        let size = fetched.with_context(|| Unreadable(format!("object {id} is missing")))?;
        Ok(size.parse()?)
    }

    /// None if it is over `limit` bytes.
    pub fn blob_within(&self, id: Sha, limit: u64) -> Result<Option<Vec<u8>>> {
        if self.size(id)? > limit {
            return Ok(None);
        }
        Ok(Some(self.read(id, Kind::Blob)?))
    }

    /// Where the object is if it is loose.
    pub(super) fn loose_file(&self, id: Sha) -> PathBuf {
        let hex = id.to_string();
        self.common.join("objects").join(&hex[..2]).join(&hex[2..])
    }

    /// An event from outside can name a SHA-256 object in a SHA-1 repository, which gix must not
    /// be asked for.
    fn check_hash_kind(&self, id: Sha) -> Result<()> {
        ensure!(
            id.0.kind() == self.hash_kind(),
            "{id} is not an object of this repository"
        );
        Ok(())
    }
}

fn unreadable(id: Sha) -> Unreadable {
    Unreadable(format!("cannot read the object {id}"))
}

#[cfg(test)]
mod tests {
    use super::{super::scratch::Scratch, *};

    #[test]
    fn a_wrong_kind_a_missing_object_and_a_foreign_hash_are_errors() {
        let scratch = Scratch::new();
        let repo = scratch.repo();
        let error = |id| repo.read(id, Kind::Blob).unwrap_err().to_string();
        assert!(error(scratch.sha("HEAD")).ends_with("is a commit, not a blob"));
        assert!(error(repo.blob_id(b"absent").unwrap()).ends_with("is missing"));
        let foreign = Sha::digest(&["a SHA-256 id"]);
        assert!(error(foreign).ends_with("is not an object of this repository"));
        assert!(!repo.has(foreign));
    }

    #[test]
    fn a_blob_over_the_limit_is_not_read() {
        let scratch = Scratch::new();
        scratch.commit("file", "12345");
        let repo = scratch.repo();
        let blob = scratch.sha("HEAD:file");
        assert_eq!(repo.blob_within(blob, 5).unwrap().unwrap(), b"12345");
        assert_eq!(repo.blob_within(blob, 4).unwrap(), None);
    }

    #[test]
    fn an_open_repository_follows_a_repack_and_ignores_replacements() {
        let scratch = Scratch::new();
        scratch.sh("git gc -q");
        let repo = scratch.repo();
        let first = scratch.sha("HEAD");
        assert!(repo.has(first));
        let second = scratch.commit("file", "text");
        scratch.sh(&format!("git gc -q; git replace {second} {first}"));
        for repo in [repo, scratch.repo()] {
            assert_eq!(repo.commit(second).unwrap().subject(), "Write file");
        }
    }

    #[test]
    fn a_partial_clone_fetches_the_blob_that_it_lacks() {
        let scratch = Scratch::new();
        scratch.commit("file", "text");
        scratch.sh("git config uploadpack.allowFilter true
            git clone -q --no-checkout --filter=blob:none \"file://$PWD\" ../partial");
        let repo = Repo::open(&scratch.beside("partial"), &scratch.environment).unwrap();
        let blob = scratch.sha("HEAD:file");
        assert!(!repo.has(blob));
        assert_eq!(repo.read(blob, Kind::Blob).unwrap(), b"text");
    }
}
