//! How the repository grows with the turns of one task.

use crate::{
    support::{Repo, eventually},
    table::row,
};

pub fn sizes() {
    let (few, many) = (kilobytes_after(20), kilobytes_after(200));
    row(
        "`.git` after 200 turns of one small commit, against after 20",
        &format!("{:.1} ({many} against {few} KB)", many / few),
        "12",
    );
}

fn kilobytes_after(turns: usize) -> f64 {
    let r = Repo::new();
    // Scratch repositories have git's housekeeping turned off, which a user's do not.
    r.ok("git config --global --unset maintenance.auto; git config --global --unset gc.auto");
    let id = r.done("save file $VEXILLUM_TURN");
    for _ in 1..turns {
        r.ok(f!(
            "git vx prompt {id} 'A little more, please'; git vx wait {id}"
        ));
    }
    assert_eq!(r.show(&id)["commits"].as_array().unwrap().len(), turns);
    // A pack may still be being written in the background.
    let size = || r.run("sleep 1; du -sk .git | cut -f1").stdout;
    eventually("the end of packing", || size() == size());
    size().parse().unwrap()
}
