//! Finds a repository and opens it.

use std::{
    cell::RefCell,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use super::{PrivateDir, RefStorage, Repo, Worktree, private::lender_of, worktree::read_pointer};
use crate::{
    process::{Environment, Waiter},
    refusal::{Code, Refusal},
};

/// One verb reads the same few commits and trees many times, and opening a loose object is slow.
const OBJECT_CACHE_BYTES: usize = 512 << 10;

struct Found {
    /// Opened at the common git directory, so that it sees the primary checkout's configuration.
    gix: gix::Repository,
    common: PathBuf,
    here: Worktree,
}

impl Repo {
    /// The repository that holds `folder`, or the one that git has named to a hook.
    pub fn open(folder: &Path, environment: &Environment) -> Result<Self> {
        let named = match environment.path("GIT_DIR") {
            // In a linked worktree git tells a hook where it is, which saves opening the repository twice.
            Some(git_dir) => linked_worktree(&git_dir)?,
            None => None,
        };
        let found = match named {
            Some(found) => found,
            None => discover(folder)?,
        };
        Ok(Self::of(found, folder, environment))
    }

    /// `private` as a repository of its own, in which `worktree` is checked out. It is only for a
    /// process inside the sandbox, since its gits obey whatever the soldier has configured.
    pub fn open_private(&self, private: &PrivateDir, worktree: &Path) -> Result<Self> {
        let found = Found {
            gix: open_common(&private.path)?,
            common: private.path.clone(),
            here: Worktree {
                path: Some(worktree.to_owned()),
                git_dir: private.path.clone(),
            },
        };
        Ok(Self {
            // The configuration that it includes may say otherwise of both.
            primary: Some(worktree.to_owned()),
            ref_storage: RefStorage::Files,
            ..Self::of(found, worktree, &self.environment)
        })
    }

    fn of(mut found: Found, folder: &Path, environment: &Environment) -> Self {
        found.gix.objects.ignore_replacements = true;
        found.gix.object_cache_size(OBJECT_CACHE_BYTES);
        let mut primary = found.gix.workdir().and_then(|path| real(path).ok());
        // Gix does not heed this setting in `config.worktree`, and then goes by the folder's name.
        if found.gix.config_snapshot().boolean("core.bare") == Some(true) {
            primary = None;
            if found.here.git_dir == found.common {
                found.here.path = None;
            }
        }
        let prefix = prefix_of(folder, &found.here).unwrap_or_default();
        Self {
            prefix,
            environment: environment.clone(),
            waiter: Waiter::new(environment),
            ref_storage: ref_storage(&found.gix),
            known_refs: RefCell::default(),
            gix: found.gix,
            staged: RefCell::default(),
            searched_folders: RefCell::default(),
            lineage: RefCell::default(),
            common: found.common,
            primary,
            here: found.here,
        }
    }
}

/// None unless `git_dir` is that of a linked worktree, or is lent to one.
fn linked_worktree(git_dir: &Path) -> Result<Option<Found>> {
    let git_dir = lender_of(git_dir).unwrap_or(git_dir);
    // Only a linked worktree has this file.
    let Some(pointer) = read_pointer(&git_dir.join("commondir"), "") else {
        return Ok(None);
    };
    let Ok(common) = real(&git_dir.join(pointer)) else {
        return Ok(None);
    };
    Ok(Some(Found {
        gix: open_common(&common)?,
        common,
        here: Worktree::linked(real(git_dir)?),
    }))
}

fn discover(folder: &Path) -> Result<Found> {
    // From a relative path inside a folder named `.git`, gix arrives at one that does not exist.
    let mut gix = gix::ThreadSafeRepository::discover_with_environment_overrides_opts(
        real(folder)?,
        Default::default(),
        |options, _trust| with_overrides(options),
    )
    .map_err(no_repository)?
    .to_thread_local();
    if lender_of(gix.git_dir()).is_some()
        && let Some(found) = linked_worktree(gix.git_dir())?
    {
        return Ok(found);
    }
    let here = Worktree {
        path: gix.workdir().map(real).transpose()?,
        git_dir: real(gix.git_dir())?,
    };
    let common = real(gix.common_dir())?;
    if here.git_dir != common {
        gix = open_common(&common)?;
    }
    Ok(Found { gix, common, here })
}

fn prefix_of(folder: &Path, worktree: &Worktree) -> Option<PathBuf> {
    let folder = folder.canonicalize().ok()?;
    let prefix = folder.strip_prefix(worktree.path.as_ref()?).ok()?;
    Some(prefix.to_owned())
}

pub(super) fn open_common(common: &Path) -> Result<gix::Repository, Refusal> {
    gix::open_opts(common, with_overrides(Default::default())).map_err(no_repository)
}

fn with_overrides(options: gix::open::Options) -> gix::open::Options {
    // Gix fails once there are more packs than slots, and beside a gc every write makes a pack.
    let slots = gix::odb::store::init::Slots::AsNeededByDiskState {
        multiplier: 2.0,
        minimum: 512,
    };
    options.object_store_slots(slots).config_overrides([
        // History is read as it is stored.
        "core.useReplaceRefs=false",
        // The objects written here are small or are trees, which do not compress, and `git gc`
        // packs them afresh.
        "core.looseCompression=0",
    ])
}

fn ref_storage(gix: &gix::Repository) -> RefStorage {
    match gix.config_snapshot().string("extensions.refStorage") {
        Some(format) if format != "files" => RefStorage::Reftable,
        _ => RefStorage::Files,
    }
}

fn real(path: &Path) -> Result<PathBuf> {
    path.canonicalize()
        .with_context(|| format!("cannot find {}", path.display()))
}

fn no_repository(error: gix::Error) -> Refusal {
    Code::NotFound
        .because("cannot open a git repository here")
        .evidence([error])
        .hint("run it inside a repository, or make one: git init")
}

#[cfg(test)]
mod tests {
    use super::{super::scratch::Scratch, *};

    #[test]
    fn a_linked_worktree_opens_the_same_from_a_subfolder_and_from_a_hook() {
        let scratch = Scratch::new();
        scratch.sh("git worktree add -q ../linked; mkdir ../linked/below");
        let linked = Worktree {
            path: Some(scratch.beside("linked")),
            git_dir: scratch.path.join(".git/worktrees/linked"),
        };
        let from_below = Repo::open(&scratch.beside("linked/below"), &scratch.environment).unwrap();
        let scratch = scratch.with_variable("GIT_DIR", &linked.git_dir);
        let from_hook = Repo::open(&scratch.beside("home"), &scratch.environment).unwrap();
        for repo in [from_below, from_hook] {
            assert_eq!(repo.here, linked);
            assert_eq!(repo.root(), scratch.path);
            assert_eq!(repo.common, scratch.path.join(".git"));
        }
    }

    #[test]
    fn git_runs_in_a_bare_repository_even_where_it_must_be_named() {
        let scratch = Scratch::new();
        scratch.sh("git clone -q --bare . ../bare");
        scratch.sh("git config --global safe.bareRepository explicit");
        let repo = Repo::open(&scratch.beside("bare"), &scratch.environment).unwrap();
        assert_eq!(repo.primary, None);
        let head = repo.git(["rev-parse", "HEAD"]).sha().unwrap();
        assert_eq!(head, scratch.sha("HEAD"));
    }
}
