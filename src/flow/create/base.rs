//! Reads `--base`, which names both where a task starts and where it lands.

use anyhow::Result;

use crate::{
    flow::project::Project,
    git::Repo,
    refusal::{Code, Hint, Refusal},
    task::{Branch, Sha, Step, Subfolder},
    text::quoted,
};

pub(super) struct Base {
    pub target: Branch,
    /// The commit to start from, where that is not the target's tip.
    pub from: Option<Sha>,
}

impl Base {
    pub fn at_tip_of(target: Branch) -> Self {
        Self { target, from: None }
    }

    /// The folder where the command ran. One that is not committed, such as `node_modules`, would
    /// not be in the camp, so the nearest above it that is stands for it.
    pub fn folder_of_caller(&self, repo: &Repo) -> Result<Option<Subfolder>> {
        if repo.prefix.as_os_str().is_empty() {
            return Ok(None);
        }
        let Some(start) = self.from.or(repo.tip(&self.target)?) else {
            return Ok(None);
        };
        let tree = repo.tree_of(start)?;
        for path in repo.prefix.ancestors() {
            let Some(folder) = path
                .to_str()
                .and_then(|path| path.parse::<Subfolder>().ok())
            else {
                continue;
            };
            let entry = repo.entry_at(tree, folder.as_str().as_bytes())?;
            if entry.is_some_and(|entry| entry.mode.is_tree()) {
                return Ok(Some(folder));
            }
        }
        Ok(None)
    }
}

pub(super) fn resolve(project: &Project, given: Option<&str>) -> Result<Base> {
    let repo = &project.repo;
    let name = match given {
        None | Some("HEAD") => return Ok(Base::at_tip_of(checked_out_branch(project)?)),
        Some(name) => name,
    };
    if let Some(branch) = Branch::from_ref(name).or_else(|| name.parse().ok())
        && repo.tip(&branch)?.is_some()
    {
        return Ok(Base::at_tip_of(branch));
    }
    let Some(commit) = repo.resolve(name)? else {
        return Err(refuse_unknown(repo, name)?.into());
    };
    // Work from `origin/main` lands on main. Work from a tag or a hash lands on the current branch.
    let target = match branch_tracked_by(repo, name) {
        Some(branch) => branch,
        None => checked_out_branch(project)?,
    };
    Ok(Base {
        target,
        from: Some(commit),
    })
}

fn checked_out_branch(project: &Project) -> Result<Branch> {
    let Some(branch) = project.current_branch()? else {
        let refusal = match project.repo.ref_of_head(&project.repo.here) {
            Some(name) => Code::Refused
                .because(format!(
                    "{name} cannot be a base: git vx needs a branch whose name is UTF-8"
                ))
                .hint("rename it, or name another: --base main"),
            None => Code::Refused
                .because("no branch is checked out here")
                .hint("name one: --base main"),
        };
        return Err(refusal.into());
    };
    if project.repo.tip(&branch)?.is_none() {
        let refusal = Code::Refused.because(format!("{branch} has no commits yet"));
        return Err(refusal
            .hint(Step::shell("git commit --allow-empty -m Start"))
            .into());
    }
    Ok(branch)
}

fn branch_tracked_by(repo: &Repo, name: &str) -> Option<Branch> {
    let name = name.strip_prefix("refs/").unwrap_or(name);
    let name = name.strip_prefix("remotes/").unwrap_or(name);
    // A remote's name may have a slash in it, and may begin with another remote's.
    let remotes = repo.remote_names();
    let rests = remotes
        .iter()
        .filter_map(|remote| name.strip_prefix(remote)?.strip_prefix('/'));
    rests.min_by_key(|rest| rest.len())?.parse().ok()
}

pub(super) fn refuse_unknown(repo: &Repo, name: &str) -> Result<Refusal> {
    let refs = repo.refs_under("refs/heads/")?;
    let branches: Vec<Branch> = refs
        .iter()
        .filter_map(|(name, _)| Branch::from_ref(name))
        .collect();
    let mut refusal = Code::NotFound.because(format!("there is no branch `{name}`"));
    if let Some(hint) = way_to_get(repo, name)? {
        refusal = refusal.hint(hint);
    }
    Ok(refusal.suggest(name, branches.iter().map(Branch::as_str)))
}

/// For a branch that only the remote has, or may have without this clone knowing of it.
fn way_to_get(repo: &Repo, name: &str) -> Result<Option<Hint>> {
    let Some(branch) = branch_tracked_by(repo, name).or_else(|| name.parse().ok()) else {
        return Ok(None);
    };
    let remote = repo.usual_remote();
    if repo.tracking_tip(&remote, &branch)?.is_some() {
        let make = format!(
            "git branch {} {}",
            quoted(branch.as_str()),
            quoted(&format!("{remote}/{branch}"))
        );
        return Ok(Some(Hint::new(
            "make it from the remote's",
            Step::shell(make),
        )));
    }
    if repo.remote_url(&remote).is_err() || repo.fetches_every_branch(&remote) {
        return Ok(None);
    }
    let fetch = format!(
        "git fetch {} {}",
        quoted(&remote),
        quoted(&format!("{branch}:{branch}"))
    );
    Ok(Some(Hint::new("if the remote has it", Step::shell(fetch))))
}
