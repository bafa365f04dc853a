//! Against an earlier release, whose optimised binary `VX_RELEASED` names.

use crate::{
    camps::time_until_the_soldier_runs,
    fixtures::{Ledger, USUAL_FILES, with_files},
    support::{BINARY, Repo, quote},
    table::{against, row},
    timing::{Times, rounds, time},
};

const NO_SLOWER: &str = "1.0";

pub fn compare() {
    let Ok(binary) = std::env::var("VX_RELEASED") else {
        eprintln!("an earlier release is timed only where VX_RELEASED names its binary");
        return;
    };
    // Each release works on what it has made itself.
    let repositories = || {
        [BINARY, &binary].map(|binary| {
            let r = with_files(USUAL_FILES);
            // Both are copied, since a file that a linker has written loads more slowly.
            r.ok(f!("rm $T/bin/git-vx; cp {} $T/bin/git-vx", quote(binary)));
            r
        })
    };

    let ledgers = repositories().map(|r| Ledger::made_in(r, 10_000).repo);
    for verb in ["status --all", "status --all --json"] {
        side_by_side(f!("`{verb}`, 10,000"), &ledgers, |r, _| {
            time(r, f!("git-vx {verb}"))
        });
    }

    let checkouts = repositories();
    for r in &checkouts {
        r.ok("mkfifo $T/runs");
    }
    side_by_side(
        "`dispatch` into a warm camp, 700 files",
        &checkouts,
        |r, n| {
            r.ok(f!("save moved{n}; sync"));
            time_until_the_soldier_runs(r)
        },
    );
}

fn side_by_side(work: &str, [ours, released]: &[Repo; 2], measure: impl Fn(&Repo, usize) -> f64) {
    let mut now = Times::default();
    let mut before = Times::default();
    for n in rounds(101) {
        now.push(measure(ours, n));
        before.push(measure(released, n));
    }
    row(
        f!("{work}, against the earlier release"),
        &against(&now, &before),
        NO_SLOWER,
    );
}
