//! Whether the cost of `land --all` grows faster than the number of tasks.

use crate::{
    support::Repo,
    table::{against, row},
    timing::{Times, rounds},
};

const FEW: usize = 20;
const MANY: usize = 200;

pub fn growth() {
    let mut few = Times::default();
    let mut many = Times::default();
    for _ in rounds(3) {
        few.push(cpu_to_land(FEW));
        many.push(cpu_to_land(MANY));
    }
    row(
        f!("CPU time of `land --all`, {MANY} tasks against {FEW}"),
        &against(&many, &few),
        "12",
    );
}

/// In milliseconds. Each task adds a file of its own at the top, and the base has moved since they started.
fn cpu_to_land(tasks: usize) -> f64 {
    let r = Repo::new();
    r.configure("[[check]]\nrun = 'true'");
    let task = "[[task]]\nprompt = 'p'\nrun = 'save f-$VEXILLUM_TASK'\n";
    r.write("../plan", task.repeat(tasks));
    r.ok(
        "git vx add --plan ../plan >$T/ids; git vx start --all; git vx wait $(cat $T/ids)
          save moved; git vx status",
    );

    // Bash counts the user and system time of the command and of all its children.
    let seconds = r.exits(
        0,
        r#"bash -c 'TIMEFORMAT="%3U %3S"; time git-vx land --all >/dev/null 2>&1'"#,
    );
    assert_eq!(r.ok("ls f-*").lines().count(), tasks);
    let parts = seconds.split(' ').map(|part| part.parse::<f64>().unwrap());
    parts.sum::<f64>() * 1000.0
}
