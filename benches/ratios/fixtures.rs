//! The repositories that are measured.

use crate::{support::Repo, timing::time_script};

/// How many files a repository has, unless a row says otherwise.
pub const USUAL_FILES: usize = 700;

/// A packed repository of 1 KB files, a hundred to a folder.
pub fn with_files(count: usize) -> Repo {
    let r = Repo::new();
    add_files(&r, count);
    r
}

pub fn add_files(r: &Repo, count: usize) {
    for n in 0..count {
        let content = format!("line of file {n}\n").repeat(55);
        r.write(f!("src/{}/{n}.txt", n / 100), content);
    }
    r.ok("git add -A; git commit -qm files; git gc -q");
    // Git reads again every file that is as new as its index, until it has written a newer one.
    r.ok("sleep 1; git status -s");
}

/// A repository with a remote and a packed ledger.
///
/// Twenty tasks are open: ten pending, and ten done with a commit and a camp. The rest were struck
/// unstarted.
pub struct Ledger {
    pub repo: Repo,
    /// The id of one of those that are done.
    pub done_task: String,
    /// What `add --plan` took, for all but those that are done.
    pub planning_time: f64,
}

impl Ledger {
    const PENDING: usize = 10;
    const DONE: usize = 10;

    pub fn with_tasks(count: usize) -> Self {
        Self::made_in(with_files(USUAL_FILES), count)
    }

    pub fn made_in(r: Repo, count: usize) -> Self {
        let r = r.with_origin();
        let mut plan = String::new();
        for n in 0..count - Self::DONE {
            let prompt = format!("Task {n}: rename the flag, and keep the old name as an alias");
            plan += &format!("[[task]]\nprompt = '{prompt}'\nrun = 'true'\n");
        }
        r.write("../plan", plan);
        let planning_time = time_script(&r, "git-vx add --plan ../plan >$T/ids");

        let first_struck = Self::PENDING + 1;
        r.ok(f!(
            "tail -n +{first_struck} $T/ids | xargs git-vx strike >/dev/null"
        ));
        let mut done = Vec::new();
        for n in 0..Self::DONE {
            done.push(r.done(f!("save f{n}")));
        }
        r.ok("save moved; git push -q; git gc -q");
        // Neither git vx's first look at the new pack nor the disk's catching up is to be timed.
        r.ok("git vx; sync");
        Self {
            repo: r,
            done_task: done.remove(0),
            planning_time,
        }
    }
}
