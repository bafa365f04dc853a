//! A disk that is really full, and one that is really read-only.

use crate::repo;

#[test]
fn a_full_or_read_only_disk_gives_a_clear_error_and_no_damage_and_looking_still_works() {
    for (spoil, mend, cause) in [
        (
            "cat /dev/zero >$T/disk/ballast || true",
            "rm $T/disk/ballast",
            "No space left",
        ),
        (
            "mount -o remount,ro $T/disk",
            "mount -o remount,rw $T/disk",
            "read-only disk",
        ),
    ] {
        let r = repo();
        let script = format!(
            "mkdir $T/disk; mount -t tmpfs -o size=8m none $T/disk; git clone -q . $T/disk/r; cd $T/disk/r
            git vx dispatch job --wait --run 'save a'; git vx wait job; save moved; git for-each-ref >$T/refs
            {spoil}
            for verb in 'add x --run true' 'dispatch x --run true' 'land job' 'strike job --discard'; do
                git vx $verb 2>>$T/said && exit 9 || test $? = 1
            done
            git vx; git vx show job; git vx diff job; git vx log job; git vx wait job
            git for-each-ref | cmp - $T/refs; git status --porcelain | cmp - /dev/null
            {mend}
            git fsck --strict; git vx land job; cat a"
        );
        assert_has!(
            r.ok(f!(
                "unshare --mount sh -ec {}",
                crate::support::quote(&script)
            )),
            "done",
            "+a",
            "landed"
        );
        assert_has!(r.ok("cat $T/said"), cause);
    }
}

/// Runs `script` in a clone that has a disk of 40 MiB to itself.
fn on_a_small_disk(script: &str) -> String {
    let script = format!(
        "mkdir $T/disk; mount -t tmpfs -o size=40m none $T/disk; git clone -q . $T/disk/r; cd $T/disk/r
        export VEXILLUM_HOME=$T/disk/home
        {script}"
    );
    repo().ok(f!(
        "unshare --mount sh -ec {} 2>&1",
        crate::support::quote(&script)
    ))
}

#[test]
fn output_larger_than_the_disk_does_not_fill_it() {
    let said = on_a_small_disk(
        "git vx dispatch job --wait --run 'yes | head -c 100000000; echo last words; save a'
        git vx land job --check 'yes | head -c 100000000'; git vx log job | tail -n 3",
    );
    assert_has!(said, "1 check passed", "last words");
}
