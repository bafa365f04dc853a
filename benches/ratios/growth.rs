//! How the cost of examining work grows with the work.

use crate::{
    support::{Repo, SECRET},
    table::{NO_TARGET, against, row},
    timing::{Times, cpu_time, rounds},
};

/// The most that ten times the work may cost.
const TARGET: &str = "12";

pub fn all() {
    row(
        "`verify` of 5,000 files in one folder, against 500, in CPU time",
        &against(&verify_files(5000), &verify_files(500)),
        TARGET,
    );
    row(
        "`verify` of 40,000 secrets in one file, against 4,000, in CPU time",
        &against(&verify_secrets(40_000), &verify_secrets(4000)),
        TARGET,
    );
    forecast();
}

fn verify_files(count: usize) -> Times {
    let r = Repo::new();
    r.configure("[[check]]\nrun = 'true'");
    let id = r.done(f!(
        "mkdir d; for n in $(seq {count}); do echo $n >d/$n; done; git add d; git commit -qm Files"
    ));
    let mut times = Times::default();
    for n in rounds(5) {
        // On a base that has moved, nothing of the last round counts.
        r.ok(f!("save moved{n}"));
        times.push(cpu_time(&r, f!("git-vx verify {id}")));
    }
    r.ok(f!("git vx verify {id}"));
    times
}

fn verify_secrets(count: usize) -> Times {
    let r = Repo::new();
    let start = &SECRET[..SECRET.len() - 5];
    let keys: String = (0..count).map(|n| format!("{start}{n:05}\n")).collect();
    r.write("../keys", keys);
    let id = r.done("cp $T/keys .; git add keys; git commit -qnm Keys");
    let mut times = Times::default();
    for _ in rounds(5) {
        times.push(cpu_time(&r, f!("git-vx verify {id}")));
    }
    let said = r.exits(3, f!("git vx verify {id}"));
    assert!(said.contains(f!("{count} findings")), "{said}");
    times
}

fn forecast() {
    let apart = with_missions(200, "save $VEXILLUM_TASK");
    let trace = apart.exits(0, "VEXILLUM_TRACE=1 git vx status --forecast");
    row(
        "merges that `--forecast` makes for 200 missions on different files",
        f!("{}", trace.matches("\"merge-tree\"").count()),
        "200, one with the base for each",
    );
    row(
        "`--forecast` of 40 missions that all collide in one file, against 10, in CPU time",
        &against(&forecast_on_one_file(40), &forecast_on_one_file(10)),
        NO_TARGET,
    );
}

fn forecast_on_one_file(count: usize) -> Times {
    let r = with_missions(count, "save README.md $VEXILLUM_TASK");
    let mut times = Times::default();
    for _ in rounds(3) {
        times.push(cpu_time(&r, "git-vx status --forecast"));
    }
    times
}

/// All are done, and the base has moved since.
fn with_missions(count: usize, soldier: &str) -> Repo {
    let r = Repo::new();
    let task = format!("[[task]]\nprompt = 'Do the work'\nrun = '{soldier}'\n");
    r.write("../plan", task.repeat(count));
    r.ok("ids=$(git vx add --plan ../plan); git vx start --all; git vx wait $ids; save moved");
    r
}
