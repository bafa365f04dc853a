//! Husky, pre-commit, Lefthook and Git LFS: set up before and after `init`, by `camp.setup`, and by a
//! soldier.

use crate::{
    repo,
    support::{Repo, quote},
};

/// `ran` is true once the user's hook has done its work for the latest commit, in the folder that it is given.
fn in_both_orders(set_up: &str, ran: impl Fn(&Repo, &str) -> bool) {
    for order in [
        format!("{set_up}\ngit vx init"),
        format!("git vx init\n{set_up}"),
    ] {
        let r = repo().with_origin();
        r.ok(f!(
            "{order}\ngit add -A; git commit -qm Hooks; save own.bin"
        ));
        assert!(ran(&r, "own.bin"), "in the checkout after: {order}");
        let (id, camp) = r.manual();
        camp.ok(f!(
            "{} || true; save theirs.bin x -m 'Delivered: it'",
            set_up.lines().last().unwrap()
        ));
        assert!(ran(&camp, "theirs.bin"), "in the camp after: {order}");
        assert_has!(camp.ok("git log -1"), f!("Vexillum-Task: {id}"));
        assert_eq!(r.state(&id), "done");
        assert_eq!(
            r.ok(f!(
                "git vx land {id} >&2; git push -q >&2; cat theirs.bin; git status --porcelain"
            )),
            "x"
        );
    }
}

fn logged(place: &Repo, _: &str) -> bool {
    place.ok("tail -1 $T/log") == place.path.to_str().unwrap()
}

#[test]
fn husky() {
    in_both_orders(
        "mkdir -p .husky; echo 'pwd >>$T/log' >.husky/pre-commit\nhusky",
        logged,
    );
}

#[test]
fn pre_commit() {
    let hook = "{id: log, name: log, entry: \"sh -c \\\"pwd >>$T/log\\\"\", language: system, always_run: true}";
    in_both_orders(
        f!(
            "echo 'repos: [{{repo: local, hooks: [{hook}]}}]' >.pre-commit-config.yaml\npre-commit install -t pre-commit -t post-commit -t post-merge"
        ),
        logged,
    );
}

#[test]
fn git_lfs() {
    // Its `post-commit` hook is what makes a lockable file read-only. After `init` it declines to install that one.
    let set_up = "git lfs track --lockable '*.bin'\ngit lfs install || true";
    in_both_orders(set_up, |place, file| {
        assert_has!(place.ok(f!("git show HEAD:{file}")), "git-lfs");
        place.ok(f!("ls -l {file}")).starts_with("-r--")
    });
}

const LEFTHOOK: &str = "
pre-commit:
  commands:
    log:
      run: pwd >>$T/log
pre-push:
  commands:
    pass:
      run: 'true'
";

#[test]
fn lefthook() {
    in_both_orders(
        f!(
            "echo {} >lefthook.yml\nlefthook install --force",
            quote(LEFTHOOK)
        ),
        logged,
    );
}

/// The files that configure each manager, and its installer.
fn managers() -> [(String, &'static str); 4] {
    let hook = "{id: log, name: log, entry: \"sh -c \\\"pwd >>$T/log\\\"\", language: system, always_run: true}";
    [
        (
            "mkdir .husky; echo 'pwd >>$T/log' >.husky/pre-commit".to_owned(),
            "husky",
        ),
        (
            format!("echo 'repos: [{{repo: local, hooks: [{hook}]}}]' >.pre-commit-config.yaml"),
            "pre-commit install",
        ),
        (
            format!("echo {} >lefthook.yml", quote(LEFTHOOK)),
            "lefthook install",
        ),
        (
            "echo '*.bin filter=lfs -text' >.gitattributes".to_owned(),
            "git lfs install --local",
        ),
    ]
}

const PUSH: &str = "git push origin HEAD:main 2>$T/push; true";

#[track_caller]
fn assert_was_guarded(r: &Repo, id: &str) {
    assert_has!(r.ok("cat $T/push"), "nothing is pushed from a camp");
    assert_has!(r.ok(f!("git log -1 vexillum/{id}")), "Vexillum-Task");
    assert_has!(r.run("git vx doctor").stdout, "hooks fire in camps");
}

fn each_manager_with_and_without_a_sandbox(test: impl Fn(Repo, &str, &str)) {
    for level in ["off", "repo"] {
        for (files, installer) in managers() {
            test(repo().with_origin().confined(level), &files, installer);
        }
    }
}

#[test]
fn each_installer_works_in_the_setup() {
    each_manager_with_and_without_a_sandbox(|r, files, installer| {
        r.ok(f!("git vx init; {files}; git add -A"));
        r.configure(f!("camp.setup = '{installer}'\n[[check]]\nrun = 'true'"));
        let id = r.done(f!("save a.bin; {PUSH}"));
        assert_was_guarded(&r, &id);
        if installer.contains("lfs") {
            assert_has!(r.ok(f!("git show vexillum/{id}:a.bin")), "git-lfs");
        } else {
            assert!(logged(&r.camp(&id), ""), "{installer}");
        }
        r.ok(f!("git vx land {id}"));
    });
}

#[test]
fn no_installer_displaces_the_guards_in_the_middle_of_a_turn() {
    each_manager_with_and_without_a_sandbox(|r, files, installer| {
        r.ok(f!("{files}; git add -A; git commit -qm Hooks"));
        let forced = match installer {
            "husky" | "pre-commit install" => installer.to_owned(),
            _ => format!("{installer} --force"),
        };
        let id = r.done(f!("{forced}; save a; {forced}; {PUSH}"));
        assert_was_guarded(&r, &id);
    });
}
