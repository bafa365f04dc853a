//! What a confined check sees, and real projects at both levels.

use super::{LEVELS, confined};

#[test]
fn a_path_into_the_checkout_shows_a_check_the_tree_under_test() {
    for level in LEVELS {
        let r = confined(level, "files");
        r.ok("save src/code old; save gone; save backend/app old; save .gitignore 'dist\n.env\nnode_modules'
            mkdir -p dist backend/node_modules; touch dist/stale backend/node_modules/package .env; python3 -m venv --without-pip env");
        r.script("../bin/look", "cd $T/repo; cat src/code backend/app added; ls -d gone dist .env env/pyvenv.cfg backend/node_modules/*");
        r.ok("echo '*' >env/.gitignore");
        let id = r.done("save src/code new; save backend/app too; save added; git rm -q gone; git commit -qm Gone");

        r.ok(f!("git vx verify {id} --check 'look >$T/seen; true'"));

        let expected = "new too added .env backend/node_modules/package env/pyvenv.cfg";
        assert_eq!(r.ok("xargs <$T/seen"), expected, "at {level}");
        assert_eq!(r.ok("cat src/code"), "old");
    }
}

#[test]
fn a_pass_at_one_level_does_not_count_at_another() {
    let r = confined("repo", "files");
    let id = r.done("save work");
    let verify = format!("git vx verify {id} --check 'touch $HOME/file'");
    r.ok(&verify);
    r.confined("strict").exits(3, &verify);
}

#[test]
fn a_check_finds_the_tags_that_the_setup_made_and_leaves_none_behind() {
    let r = confined("repo", "files");
    r.configure("[camp]\nsetup = 'git tag -f built'\n[[check]]\nrun = 'git rev-parse built && git stash list && git gc -q'");
    r.ok(f!("git vx land {}", r.done("save work")));
    assert_eq!(r.ok("git tag; ls .git/vexillum/loans"), "");
}
