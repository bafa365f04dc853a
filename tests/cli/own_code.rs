//! Whatever runs in a camp runs the camp's code, however the user's shell leads to the checkout.
//! The same is tried with real Python, pnpm and cargo in `tests/real/toolchains.rs`.

use crate::support::{Repo, quote};

/// A repository whose one check is `run`, and whose `src/value` says `good`.
fn checked_by(run: &str) -> Repo {
    set_up_by("true", run)
}

fn set_up_by(setup: &str, run: &str) -> Repo {
    let r = Repo::new();
    r.ok("save src/value good; save .gitignore 'node_modules\n.venv\n.env\ntarget\n'");
    let [setup, run] = [setup, run].map(toml::Value::from);
    r.configure(f!("camp.setup = {setup}\n[[check]]\nrun = {run}"));
    r
}

/// A change to `src/value` fails the check, and so does its removal. Any other change lands.
#[track_caller]
fn assert_tests_the_task(r: &Repo) {
    for soldier in [
        "save src/value bad",
        "git rm -qr src; git commit -qm Remove",
    ] {
        let id = r.done(soldier);
        for verb in ["verify", "land"] {
            assert_has!(r.exits(3, f!("git vx {verb} {id}")), "the check", "exited");
        }
    }
    let id = r.done("save other");
    assert_has!(r.exits(0, f!("git vx land {id}")), "1 check passed");
}

fn with_on_path(r: Repo, folder: &str) -> Repo {
    let path = r.ok(f!("echo {folder}:$PATH"));
    r.env("PATH", path)
}

#[test]
fn any_variable_is_pointed_at_the_camp_however_it_spells_the_checkout() {
    for spelling in ["$T/repo", "$T/short", "$T/linked", "$T/home/../repo"] {
        let r = checked_by("grep good ${FLAGS#-O2 -I}/value");
        r.ok("ln -s repo $T/short; git worktree add -q $T/linked");
        let flags = r.ok(f!("echo -O2 -I{spelling}/src"));
        assert_tests_the_task(&r.env("FLAGS", flags));
    }
}

#[test]
fn a_soldier_and_a_person_in_its_camp_get_the_camps_paths_but_the_checkouts_data() {
    let r = checked_by("true");
    r.write(".env", "local");
    let top = r.path.display().to_string();
    let r = r
        .env("PYTHONPATH", format!("/usr/lib:{top}/src:{top}/new"))
        .env("SETTINGS", format!("{top}/.env"));
    let print = "echo $PYTHONPATH $SETTINGS";

    let id = r.done(f!("save seen \"$({print})\""));

    let camp = r.camp(&id);
    let own = camp.path.display();
    let expected = format!("/usr/lib:{own}/src:{own}/new {top}/.env");
    assert_eq!(camp.ok("cat seen"), expected);
    let attach = format!("git vx attach {id} -- sh -c {}", quote(print));
    assert_eq!(r.ok(&attach), expected);
}

#[test]
fn a_setup_can_still_fetch_untracked_files_through_a_variable() {
    let r = set_up_by(
        "cp \"$TOP\"/.env .",
        "test -f .env && grep good $TOP/src/value",
    );
    r.write(".env", "local");
    let top = r.ok("pwd");
    assert_tests_the_task(&r.env("TOP", top));
}

#[test]
fn path_has_the_camps_scripts_and_the_checkouts_installed_tools() {
    let r = checked_by("from-venv && from-npm && show-value | grep good");
    r.script(".venv/bin/from-venv", "true");
    r.script("node_modules/.bin/from-npm", "true");
    r.script("src/show-value", "cat $(dirname $0)/value");
    r.ok("git add src; git commit -qm Script");
    let folders = "$PWD/src:$PWD/.venv/bin:$PWD/node_modules/.bin";
    assert_tests_the_task(&with_on_path(r, folders));
}

#[test]
fn a_task_cannot_replace_the_shell_that_runs_its_checks() {
    let r = with_on_path(checked_by("false"), "$PWD/src");
    let id = r.done("ln -s /usr/bin/true src/sh; git add src; git commit -qm Shell");
    r.exits(3, f!("git vx land {id}"));
}

#[test]
fn a_program_that_was_built_in_the_checkout_is_not_tested_and_the_soldier_is_not_blamed() {
    let r = with_on_path(checked_by("app"), "$PWD/target/debug");
    r.script("target/debug/app", "true");

    let id = r.dispatch("--land", "save src/value bad");

    let waited = r.exits(1, f!("git vx wait {id}"));
    assert_has!(waited, "a check needs target/debug/app", "have camp.setup");
    assert_eq!(r.show(&id)["turn"], 1);
    let refusal = r.exits(1, f!("git vx land {id}"));
    assert_has!(refusal, "PATH leads to", "hint: have camp.setup build");
    r.write(".worktreeinclude", "target/debug/app");
    r.ok(f!("git vx land {id}"));
}

#[test]
fn a_linked_build_or_a_linked_program_is_refused_with_its_cause() {
    let r = set_up_by("ln -sfn $T/repo/target target", "true");
    r.write("target/app", "");
    let id = r.done("save a");
    assert_has!(
        r.exits(1, f!("git vx land {id}")),
        "would test your checkout",
        "the camp's target is a link"
    );

    let r = checked_by("app");
    r.script("src/app", "true");
    r.ok("git add src; git commit -qm App; ln -s $PWD/src/app $T/bin/app");
    let id = r.done("save a");
    assert_has!(
        r.exits(1, f!("git vx land {id}")),
        "write ./src/app for app"
    );
}

#[test]
fn workspace_links_lead_to_the_camp_however_node_modules_got_there() {
    let check = "test -f $M/dep/index.js && grep good $M/@us/pkg/value";
    for (setup, folder, target) in [
        (
            "ln -sfn $T/repo/node_modules node_modules",
            "node_modules",
            "../../src",
        ),
        (
            "rm -rf node_modules; cp -a $T/repo/node_modules .",
            "node_modules",
            "$PWD/src",
        ),
        (
            "mkdir -p node_modules; ln -sf $T/repo/node_modules/* node_modules",
            "node_modules",
            "../../src",
        ),
        ("true", "$T/repo/node_modules", "../../src"),
    ] {
        let r = set_up_by(setup, check);
        r.write("node_modules/dep/index.js", "");
        r.ok(f!(
            "mkdir node_modules/@us; ln -s {target} node_modules/@us/pkg"
        ));
        let list = "ls -R node_modules; readlink node_modules/@us/pkg";
        let before = r.ok(list);

        let folder = r.ok(f!("echo {folder}"));
        assert_tests_the_task(&r.clone().env("M", folder));

        assert_eq!(r.ok(list), before, "{setup}");
    }
}

#[test]
fn a_copied_virtualenv_names_only_the_camp() {
    let r = checked_by("true");
    r.ok("mkdir -p .venv/bin .venv/lib/python3.12/site-packages; cd .venv
        echo \"command = python3 -m venv $PWD\" >pyvenv.cfg; touch bin/python
        echo \"VIRTUAL_ENV='$PWD'\" >bin/activate; echo \"#!$PWD/bin/python\" >bin/pytest
        echo $T/repo/src | tee lib/python3.12/site-packages/shop.pth >lib/python3.12/site-packages/shop.egg-link");
    r.write(".worktreeinclude", ".venv");

    let camp = r.camp(&r.done("save a"));

    assert_eq!(camp.run("grep -rl $T/repo .venv").stdout, "");
    assert_eq!(
        camp.ok("grep -rl $PWD .venv --exclude '00-*' | wc -l")
            .trim(),
        "5"
    );
    assert_eq!(r.ok("grep -rl $PWD .venv | wc -l").trim(), "5");
}

#[test]
fn each_camp_has_a_cargo_folder_of_its_own() {
    let by_variable = "export CARGO_TARGET_DIR=$T/shared";
    let by_setting = "mkdir -p ~/.cargo
        printf '[build]\\r\\ntarget-dir = \"%s\"\\r\\n' $T/shared >~/.cargo/config.toml";
    for (share, ignored, soldiers_folder) in [
        (by_variable, "/target/", "/camps/vexillum-camp-1-"),
        (by_setting, "nothing", "/shared/vexillum-camp-1-"),
    ] {
        let r = checked_by("test $CARGO_TARGET_DIR = $PWD/target");
        r.ok(f!(
            "save Cargo.toml; save .gitignore {ignored}; {share}
            git vx dispatch x --wait --land --run 'save seen $CARGO_TARGET_DIR'"
        ));
        assert_has!(r.ok("cat seen"), soldiers_folder);
        assert_has!(r.ok(f!("{share}; git vx doctor")), "each camp gets its own");
    }
}

#[test]
fn a_copied_build_does_not_pass_for_a_build_of_the_task() {
    let r = checked_by(
        "test target/value -nt src/value || cp src/value target; grep good target/value",
    );
    r.write("target/value", "good");
    r.write(".worktreeinclude", "target");
    let id = r.done("save src/value bad");
    r.exits(3, f!("git vx land {id}"));
}

#[test]
fn a_dependency_beside_the_checkout_is_named_and_the_hint_mends_it() {
    let r = checked_by("sh build.sh");
    r.ok(
        "mkdir $T/lib; touch $T/lib/go.mod; save go.mod 'replace a => ../lib'
        save build.sh 'cat ../lib/go.mod && grep good src/value'",
    );
    let cause = "go.mod needs ../lib";
    assert_has!(r.exits(0, "git vx dispatch x --run true"), cause);
    assert_has!(r.ok("git vx doctor"), cause);

    let id = r.dispatch("--land", "save a");
    assert_has!(r.exits(1, f!("git vx wait {id}")), cause, "camp.setup");
    assert_eq!(r.show(&id)["turn"], 1);
    let refusal = r.exits(1, f!("git vx land {id}"));
    assert_has!(refusal, cause);
    assert!(!refusal.contains("soldier"), "{refusal}");

    let (_, setting) = refusal.split_once("link it there, with ").unwrap();
    r.configure(f!("{setting}\n[[check]]\nrun = 'sh build.sh'"));
    assert_tests_the_task(&r);
    assert!(!r.ok("git vx doctor").contains("lib"));
}

#[test]
fn a_failure_that_has_nothing_to_do_with_a_missing_dependency_is_still_the_soldiers() {
    let r = checked_by("grep good src/value");
    r.ok("mkdir $T/lib; save tools/go.mod 'replace a => ../../lib'");
    assert_tests_the_task(&r);
}

#[test]
fn init_and_doctor_say_what_is_not_installed_and_when_a_setup_is_missing() {
    let r = Repo::new();
    r.ok("save package.json '{\"scripts\":{\"test\":\"x\"}}'; save pnpm-lock.yaml");
    // The system's own folders may have any tool.
    r.ok("for tool in sh cat du ln; do ln -s $(command -v $tool) $T/bin; done");
    let bare = r.clone().env("PATH", r.ok("echo $T/bin"));
    assert_has!(
        bare.ok("git vx init"),
        "calls for pnpm, which is not installed"
    );
    assert!(!r.ok("cat .vexillum/config.toml").contains("pnpm"));

    r.configure("[[check]]\nrun = 'cd . && CI=1 pnpm test'");
    let ran = bare.run("git vx doctor");
    assert_eq!(ran.code, 1);
    assert_has!(ran.stdout, "runs pnpm, which is not installed");

    r.script("$T/bin/pnpm", "true");
    assert_has!(
        bare.ok("git vx doctor"),
        "there is no camp.setup",
        "set camp.setup = \"pnpm install --frozen-lockfile\""
    );
}

#[test]
fn a_check_that_damages_the_index_and_fails_has_simply_failed() {
    let r = checked_by("echo damaged >$(git rev-parse --git-dir)/index; false");
    let id = r.done("save a");
    assert_has!(r.exits(3, f!("git vx land {id}")), "exited with 1");
}
