//! Making objects. They are staged in memory, where they can be read at once, and are then all
//! written or all dropped.

use std::{collections::HashMap, fs::File};

use anyhow::{Context, Result};
use gix::{
    objs::{Kind, Write as _, WriteTo},
    odb::pack::data::{Version, entry::Header, header},
    zlib::{
        Compression,
        stream::deflate::{Compress, FlushCompress},
    },
};

use super::{Repo, User, objects::Object};
use crate::{
    process::{self, OrTrace, Tenure, Wanted, commands},
    task::Sha,
};

/// From this many objects on, one pack is quicker to write than a file for each.
const PACK_FROM: usize = 200;

impl Repo {
    pub fn stage_blob(&self, data: &[u8]) -> Result<Sha> {
        self.stage_object(&gix::objs::BlobRef { data }, None)
    }

    /// Stages nothing if the object turns out to be `stored`.
    pub fn stage_object(&self, object: &dyn WriteTo, stored: Option<Sha>) -> Result<Sha> {
        let kind = object.kind();
        let mut data = Vec::new();
        object.write_to(&mut data)?;
        let id = Sha(gix::objs::compute_hash(self.hash_kind(), kind, &data)?);
        if stored != Some(id) {
            self.staged.borrow_mut().insert(id, Object { kind, data });
        }
        Ok(id)
    }

    /// A commit of git vx's own: it needs no configured identity and is never signed.
    pub fn stage_commit(
        &self,
        tree: Sha,
        parents: &[Sha],
        message: &str,
        user: &User,
    ) -> Result<Sha> {
        let signature = gix::actor::Signature {
            name: user.name.as_str().into(),
            email: user.email.as_str().into(),
            time: gix::date::Time::new(self.environment.now().as_second(), 0),
        };
        let commit = gix::objs::Commit {
            tree: tree.0,
            parents: parents.iter().map(|parent| parent.0).collect(),
            author: signature.clone(),
            committer: signature,
            encoding: None,
            message: format!("{}\n", message.replace('\0', "")).into(),
            extra_headers: Vec::new(),
        };
        self.stage_object(&commit, None)
    }

    pub fn is_staged(&self, id: Sha) -> bool {
        self.staged.borrow().contains_key(&id)
    }

    /// Drops all that is staged.
    pub fn unstage(&self) {
        self.staged.take();
    }

    /// Writes all that is staged.
    pub fn flush(&self) -> Result<()> {
        self.flush_and_link(|| Ok(()))
    }

    /// Writes all that is staged, and runs `link`, which makes refs reach it.
    ///
    /// `git gc --prune=now` removes every loose object that no ref reached when it looked, even if
    /// one does by now. It leaves alone a pack that is new or has a `.keep` file.
    pub(super) fn flush_and_link(&self, link: impl FnOnce() -> Result<()>) -> Result<()> {
        let staged = self.staged.take();
        if staged.is_empty() {
            return link();
        }
        if staged.len() >= PACK_FROM || self.is_being_pruned() {
            return self.with_pack(&staged, link);
        }
        self.write_loose(&staged)?;
        link()?;
        // A gc that has begun since the first look is still at work, or has done its harm. A later
        // one sees the refs.
        let is_pruned = |id: &Sha| !self.loose_file(*id).exists();
        if self.is_being_pruned() || staged.keys().any(is_pruned) {
            // The refs have moved, so the caller must not be told to try again.
            self.with_pack(&staged, || Ok(()))
                .or_trace("write again what git may prune");
        }
        Ok(())
    }

    /// Writes a pack, and keeps any repack from dropping it until `link` has run.
    fn with_pack(
        &self,
        objects: &HashMap<Sha, Object>,
        link: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let index_pack = self.git(["index-pack", "--stdin", "--keep=git vx"]);
        let answer = index_pack.input(self.encode_pack(objects)?).text()?;
        let linked = link();
        if let Some(name) = answer.strip_prefix("keep\t") {
            let keep = self.common.join(format!("objects/pack/pack-{name}.keep"));
            // If it stays, that pack is only never merged with the others.
            process::remove(&keep).or_trace("release a pack");
        }
        linked
    }

    /// Whether a `git gc` is at work that may not spare new objects, as it does by default.
    pub(super) fn is_being_pruned(&self) -> bool {
        let Ok(holder) = std::fs::read_to_string(self.common.join("gc.pid")) else {
            return false;
        };
        let Some(Ok(pid)) = holder.split(' ').next().map(str::parse) else {
            return false;
        };
        let Some(gc) = commands::of(pid).or_trace("look at git gc").flatten() else {
            return false;
        };
        self.setting("gc.pruneExpire").is_some()
            || gc.words.iter().any(|word| word.contains("prune"))
    }

    pub fn await_end_of_pruning(&self) -> Result<()> {
        let wanted = Wanted {
            path: &self.common.join("gc.pid"),
            what: "git gc to end",
            tenure: Tenure::Long,
        };
        self.waiter.keep_trying(wanted, |_| {
            if !self.is_being_pruned() {
                return Ok(Some(()));
            }
            std::thread::sleep(std::time::Duration::from_millis(50));
            Ok(None)
        })
    }

    fn write_loose(&self, objects: &HashMap<Sha, Object>) -> Result<()> {
        let must_sync = self.syncs_loose_objects();
        for (id, object) in objects {
            // Written even if it exists: an old unreachable copy could be pruned before the ref
            // moves.
            self.gix
                .objects
                .write_buf_with_known_id(object.kind, &object.data, id.0)
                .context("cannot write to the repository")?;
            if must_sync {
                File::open(self.loose_file(*id))?.sync_all()?;
            }
        }
        Ok(())
    }

    /// gix never syncs, so `core.fsync` is applied here.
    fn syncs_loose_objects(&self) -> bool {
        const COVERING: [&str; 5] = ["loose-object", "objects", "committed", "added", "all"];
        let listed = self.setting("core.fsync").unwrap_or_default();
        let is_listed = listed.split(',').any(|it| COVERING.contains(&it.trim()));
        is_listed || self.switch("core.fsyncObjectFiles") == Some(true)
    }

    /// A pack with no deltas: a header, each object compressed by itself, and a checksum.
    fn encode_pack(&self, objects: &HashMap<Sha, Object>) -> Result<Vec<u8>> {
        let mut pack = header::encode(Version::V2, u32::try_from(objects.len())?).to_vec();
        let mut deflate = Compress::new(Compression::BEST_SPEED);
        let mut compressed = Vec::new();
        for Object { kind, data } in objects.values() {
            let header = match kind {
                Kind::Blob => Header::Blob,
                Kind::Tree => Header::Tree,
                Kind::Commit => Header::Commit,
                Kind::Tag => Header::Tag,
            };
            header.write_to(data.len() as u64, &mut pack)?;
            // Data that does not compress comes out a little longer than it went in.
            compressed.resize(data.len() * 5 / 4 + 128, 0);
            deflate.reset();
            deflate.compress(data, &mut compressed, FlushCompress::Finish)?;
            pack.extend_from_slice(&compressed[..usize::try_from(deflate.total_out())?]);
        }
        let mut hasher = gix::hash::hasher(self.hash_kind());
        hasher.update(&pack);
        pack.extend(hasher.try_finalize()?.as_bytes());
        Ok(pack)
    }
}

#[cfg(test)]
mod tests {
    use super::{super::scratch::Scratch, *};

    #[test]
    fn a_staged_object_can_be_read_at_once_and_reaches_git_only_when_flushed() {
        let scratch = Scratch::new();
        scratch.sh("git config core.fsync committed");
        let repo = scratch.repo();
        let git_has = |id: Sha| {
            let asked = scratch.try_sh(&format!("git cat-file -e {id}"));
            asked.status.success()
        };
        let dropped = repo.stage_blob(b"dropped").unwrap();
        repo.unstage();
        let kept = repo.stage_blob(b"kept").unwrap();
        assert_eq!(repo.read(kept, Kind::Blob).unwrap(), b"kept");
        assert!(!git_has(kept));
        repo.flush().unwrap();
        assert!(git_has(kept));
        assert!(!git_has(dropped));
    }

    #[test]
    fn many_objects_become_one_pack_that_git_accepts() {
        for format in ["sha1", "sha256"] {
            let scratch = Scratch::try_init(&format!("--object-format={format}")).unwrap();
            let repo = scratch.repo();
            for number in 0..PACK_FROM {
                repo.stage_blob(number.to_string().as_bytes()).unwrap();
            }
            let noise: Vec<u8> = (0..100_000).map(|_| fastrand::u8(..)).collect();
            let incompressible = repo.stage_blob(&noise).unwrap();
            repo.flush().unwrap();
            let counts = scratch.sh("git fsck --strict --no-dangling; git count-objects -v");
            assert!(counts.contains("in-pack: 201\npacks: 1\n"), "{counts}");
            assert!(repo.read(incompressible, Kind::Blob).unwrap() == noise);
        }
    }

    #[test]
    fn a_staged_commit_is_the_one_that_git_makes_at_the_same_time() {
        let scratch = Scratch::new().with_variable("VEXILLUM_TEST_TIME", "2030-01-02T03:04:05Z");
        let repo = scratch.repo();
        let tree = scratch.sha("HEAD^{tree}");
        let parents = [scratch.sha("HEAD")];
        let ours = repo.stage_commit(tree, &parents, "Sub\0ject", &repo.user());
        let gits = scratch.sh(
            "export GIT_AUTHOR_DATE=$VEXILLUM_TEST_TIME GIT_COMMITTER_DATE=$VEXILLUM_TEST_TIME
            git commit-tree -p HEAD -m Subject HEAD^{tree}",
        );
        assert_eq!(ours.unwrap().to_string(), gits);
    }
}
