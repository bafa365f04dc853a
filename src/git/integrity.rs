//! Tells an object that is lost from one that only cannot be read just now.
//!
//! Callers give up on what is lost. So a lack of descriptors, memory or rights is always an error
//! here, and never an answer.

use std::{
    collections::{HashMap, HashSet},
    fmt,
    fs::File,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use gix::objs::{CommitRef, Kind, TreeRefIter};

use super::{Commit, Repo};
use crate::{process::text_if_present, task::Sha};

/// Of a larger object, only the header is checked.
const LARGEST_CHECKED: u64 = 64 << 20;

/// Marks an error from reading an object or a ref, which damage may have caused.
#[derive(Debug)]
pub struct Unreadable(pub String);

impl fmt::Display for Unreadable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Unreadable {}

/// An object, as another one names it.
type Link = (Sha, Kind);

/// Finds out which objects are whole, and reads each only once.
pub struct Integrity<'a> {
    repo: &'a Repo,
    is_whole: HashMap<Link, bool>,
    /// The commits whose parents a shallow clone lacks on purpose.
    shallow: HashSet<Sha>,
}

impl<'a> Integrity<'a> {
    pub fn of(repo: &'a Repo) -> Result<Self> {
        let listed = text_if_present(&repo.common.join("shallow"))?;
        Ok(Self {
            repo,
            is_whole: HashMap::new(),
            shallow: listed.lines().filter_map(|id| id.parse().ok()).collect(),
        })
    }

    /// Whether the object can be read, and so can all that it reaches.
    pub fn is_whole(&mut self, id: Sha, kind: Kind) -> Result<bool> {
        // It keeps its own stack, because a history can be deeper than a thread's.
        enum Step {
            Read(Link),
            Judge(Link, Vec<Link>),
        }
        let mut stack = vec![Step::Read((id, kind))];
        while let Some(step) = stack.pop() {
            match step {
                Step::Read(object) if self.is_whole.contains_key(&object) => {}
                Step::Read(object) => {
                    self.is_whole.insert(object, false);
                    let Some(mut links) = self.links_of(object)? else {
                        continue;
                    };
                    links.retain(|link| !self.is_known_whole(link));
                    stack.push(Step::Judge(object, links.clone()));
                    stack.extend(links.into_iter().map(Step::Read));
                }
                Step::Judge(object, links) => {
                    let is_whole = links.iter().all(|link| self.is_known_whole(link));
                    self.is_whole.insert(object, is_whole);
                }
            }
        }
        Ok(self.is_known_whole(&(id, kind)))
    }

    fn is_known_whole(&self, link: &Link) -> bool {
        self.is_whole.get(link) == Some(&true)
    }

    /// None if the object is lost.
    fn links_of(&self, (id, kind): Link) -> Result<Option<Vec<Link>>> {
        let repo = self.repo;
        if kind == Kind::Blob && repo.is_too_large_to_check(id) {
            return Ok(Some(Vec::new()));
        }
        let Some(data) = repo.read_unless_lost(id, kind)? else {
            return Ok(None);
        };
        let mut links = Vec::new();
        match kind {
            Kind::Commit => {
                let Ok(commit) = CommitRef::from_bytes(&data, repo.hash_kind()) else {
                    return Ok(None);
                };
                if !self.shallow.contains(&id) {
                    links.extend(commit.parents().map(|parent| (Sha(parent), Kind::Commit)));
                }
                links.push((Sha(commit.tree()), Kind::Tree));
            }
            Kind::Tree => {
                for entry in TreeRefIter::from_bytes(&data, repo.hash_kind()) {
                    let Ok(entry) = entry else { return Ok(None) };
                    if entry.mode.is_tree() {
                        links.push((Sha(entry.oid.into()), Kind::Tree));
                    } else if !entry.mode.is_commit() {
                        links.push((Sha(entry.oid.into()), Kind::Blob));
                    }
                }
            }
            Kind::Blob | Kind::Tag => {}
        }
        Ok(Some(links))
    }

    /// Whether the object itself can be read, whatever has become of those that it names.
    pub fn is_readable(&self, id: Sha, kind: Kind) -> Result<bool> {
        Ok(self.is_known_whole(&(id, kind)) || self.links_of((id, kind))?.is_some())
    }
}

impl Repo {
    /// None if the object is missing, damaged or of another kind. Gix and git must agree on that.
    fn read_unless_lost(&self, id: Sha, kind: Kind) -> Result<Option<Vec<u8>>> {
        if id.0.kind() != self.hash_kind() {
            return Ok(None);
        }
        match self.gix.try_find_object(id.0) {
            // A cache can still have an object that is gone from the disk.
            Ok(Some(object)) if self.has(id) || id == self.empty_tree() => {
                return Ok((object.kind == kind).then(|| object.data.clone()));
            }
            Err(error) if !is_damage(&error) => {
                return Err(error).with_context(|| format!("cannot read {id}"));
            }
            Ok(_) | Err(_) => {}
        }
        let asked = self.git(["cat-file"]).arg(kind).arg(id).output()?;
        if asked.status.success() {
            return Ok(Some(asked.stdout));
        }
        ensure!(asked.status.code().is_some(), "git cat-file was killed");
        self.check_access_to_objects()?;
        Ok(None)
    }

    fn is_too_large_to_check(&self, id: Sha) -> bool {
        let header = self.gix.try_find_header(id.0);
        matches!(header, Ok(Some(header)) if header.size() > LARGEST_CHECKED)
    }

    /// Git and gix pass over a pack that they may not open and over an alternate that is not
    /// mounted, and call its objects missing.
    fn check_access_to_objects(&self) -> Result<()> {
        let objects = self.common.join("objects");
        let mut places = files_in(&objects.join("pack"))?;
        places.retain(|path| {
            path.extension()
                .is_some_and(|it| it == "pack" || it == "idx")
        });
        for path in places {
            // A repack may have just removed it.
            if let Err(error) = File::open(&path)
                && error.kind() != ErrorKind::NotFound
            {
                return Err(error).with_context(|| format!("cannot open {}", path.display()));
            }
        }
        for line in text_if_present(&objects.join("info/alternates"))?.lines() {
            if !line.is_empty() && !line.starts_with(['#', '"']) {
                let listed = objects.join(line).read_dir();
                listed.with_context(|| format!("cannot open the alternate {line}"))?;
            }
        }
        Ok(())
    }

    /// Moves each loose object that is empty or corrupt into `folder`, and says how many there were.
    /// While such a file stays, `git gc` fails, and a fetch does not replace it.
    pub fn set_aside_damaged_objects(&self, folder: &Path) -> Result<usize> {
        let store = gix::odb::loose::Store::at(self.common.join("objects"), self.hash_kind());
        let mut buffer = Vec::new();
        let mut count = 0;
        // What cannot be listed is left where it is.
        for id in store.iter().flatten() {
            let read = match store.try_header(&id) {
                Ok(Some((size, _))) if size > LARGEST_CHECKED => continue,
                _ => store.try_find(&id, &mut buffer),
            };
            if read.is_err_and(|error| is_damage(&error)) {
                std::fs::create_dir_all(folder)?;
                std::fs::rename(self.loose_file(Sha(id)), folder.join(id.to_string()))
                    .with_context(|| format!("cannot set aside the damaged object {id}"))?;
                count += 1;
            }
        }
        Ok(count)
    }

    /// Whether git misses an object that these commits reach. To stay quick in a large repository,
    /// it takes all that the checkout's HEAD reaches for whole.
    pub fn lacks_objects_of(&self, commits: &[Sha]) -> Result<bool> {
        const SIGNS: [&str; 5] = ["missing", "bad ", "corrupt", "is empty", "Could not read"];
        // The walk below passes over a missing commit that it is told to begin with.
        for commit in commits {
            if self.read_unless_lost(*commit, Kind::Commit)?.is_none() {
                return Ok(true);
            }
        }
        let mut lines: Vec<String> = commits.iter().map(Sha::to_string).collect();
        if let Some(checkout) = self.primary_worktree()
            && let Some(head) = self.head_in(&checkout)?
            && self.commit(head).is_ok()
        {
            lines.push(format!("^{head}"));
        }
        let walk = self
            .git(["rev-list", "--objects", "--quiet", "--stdin"])
            .arg("--missing=allow-promisor")
            .env("LC_ALL", "C")
            .input(lines.join("\n"));
        let output = walk.output()?;
        if output.status.success() {
            return Ok(false);
        }
        let said = String::from_utf8_lossy(&output.stderr);
        if !SIGNS.iter().any(|sign| said.contains(sign)) {
            return Err(walk.failure(&output.stderr));
        }
        self.check_access_to_objects()?;
        Ok(true)
    }

    /// Every commit that `is_wanted`, with its time, whether or not a ref reaches it. It reads the
    /// header of every object in the repository.
    pub fn search_commits(
        &self,
        is_wanted: impl Fn(&Commit) -> bool,
    ) -> Result<Vec<(Commit, i64)>> {
        let mut found = Vec::new();
        for id in self.gix.objects.iter()?.flatten() {
            let header = self.gix.try_find_header(id);
            if !matches!(header, Ok(Some(header)) if header.kind() == Kind::Commit) {
                continue;
            }
            if let Ok(commit) = self.commit(Sha(id))
                && is_wanted(&commit)
            {
                found.push((commit, self.gix.find_commit(id)?.time()?.seconds));
            }
        }
        Ok(found)
    }

    /// Whether the ref has a file that holds no value. Git can neither read nor move such a ref.
    pub fn is_ref_garbled(&self, name: &str) -> Result<bool> {
        let file = self.common.join(name);
        if !file.is_file() {
            return Ok(false);
        }
        let text = text_if_present(&file)?;
        let value = text.trim_end().parse::<Sha>();
        let is_id = value.is_ok_and(|id| id.0.kind() == self.hash_kind());
        // `git pack-refs` may have just removed the file.
        Ok(!is_id && !text.starts_with("ref: refs/") && file.is_file())
    }

    /// The names under `prefix` for which `is_ref_garbled` holds.
    pub fn garbled_refs_under(&self, prefix: &str) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for file in super::locks::files_below(&self.common.join(prefix)) {
            if let Some(name) = file.strip_prefix(&self.common)?.to_str()
                && !name.ends_with(".lock")
                && self.is_ref_garbled(name)?
            {
                names.push(name.to_owned());
            }
        }
        Ok(names)
    }
}

fn is_damage(error: &gix::Error) -> bool {
    error.is_corrupted() || error.is_validation()
}

/// Empty if there is no such folder.
fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    match folder.read_dir() {
        Ok(entries) => entries.map(|entry| Ok(entry?.path())).collect(),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        Err(error) => Err(error).with_context(|| format!("cannot read {}", folder.display())),
    }
}
