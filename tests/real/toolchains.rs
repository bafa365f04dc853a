//! Real Python, pnpm and cargo, set up for the checkout as their users set them up.

use std::path::Path;

use crate::{repo, support::Repo};

const GUT_PYTHON: &str = "save src/shop/price.py 'def price(): return 0'";
const REMOVE_PYTHON: &str = "git rm -qr src/shop; save src/other.py; git commit -qam Remove";

/// Each of the `bad` soldiers fails the check, and a change that is right lands.
#[track_caller]
fn assert_tests_the_task(r: &Repo, bad: &[&str], good: &str) {
    for soldier in bad {
        let id = r.done(soldier);
        assert_has!(r.exits(3, f!("git vx land {id}")), "the check");
    }
    let id = r.done(good);
    assert_has!(r.exits(0, f!("git vx land {id}")), "passed");
}

#[track_caller]
fn assert_tests_the_python_task(r: &Repo) {
    // The new test passes only on the task's own code.
    let good = "save src/shop/tax.py 'TAX = 1'
        echo 'import shop.tax' >tests/test_tax.py; git add tests; git commit -qm Test";
    assert_tests_the_task(r, &[GUT_PYTHON, REMOVE_PYTHON], good);
}

/// A project with its code under `src/`. Pip finds what it needs in a folder of wheels.
pub fn python_project() -> Repo {
    let r = repo();
    let wheels = r.ok("echo $TOOLS/wheels");
    let r = r.env("PIP_NO_INDEX", 1).env("PIP_FIND_LINKS", wheels);
    r.write("src/shop/__init__.py", "");
    r.write("src/shop/price.py", "def price(): return 1\n");
    r.write(
        "tests/test_price.py",
        "from shop.price import price\ndef test_price(): assert price() == 1\n",
    );
    r.write(
        "pyproject.toml",
        "[project]\nname = 'shop'\nversion = '1'\n",
    );
    r.write(
        ".gitignore",
        ".venv\n__pycache__\n*.egg-info\nbuild\n_made.py\n",
    );
    r.ok("git add -A; git commit -qm Shop");
    r
}

/// Makes a virtualenv in `folder`, has `pip install` take `what`, and activates it.
fn activated(r: Repo, folder: &str, what: &str) -> Repo {
    install(&r, folder, what);
    let ask = |name| r.ok(f!(". {folder}/bin/activate; echo ${name}"));
    let (path, top) = (ask("PATH"), ask("VIRTUAL_ENV"));
    r.env("PATH", path).env("VIRTUAL_ENV", top)
}

fn install(r: &Repo, folder: &str, what: &str) {
    r.ok(f!(
        "python3 -m venv --without-pip {folder}
        $TOOLS/python/bin/pip --python {folder}/bin/python install -q --no-compile pytest {what}"
    ));
}

fn check(r: &Repo, run: &str) {
    r.configure(f!("[[check]]\nrun = '{run}'"));
}

#[test]
fn slow_after_only_init_python_is_checked_in_a_virtualenv_of_the_camps_own() {
    let r = activated(python_project(), ".venv", "-e .");
    r.ok("git vx init");
    assert_tests_the_task(&r, &[GUT_PYTHON], "save src/shop/tax.py 'TAX = 1'");
    let imported = r.ok("cd /; python -c 'import shop; print(shop.__file__)'");
    assert!(Path::new(&imported).starts_with(&r.path), "{imported}");
}

#[test]
fn slow_an_active_virtualenv_imports_the_camp_however_the_project_was_installed() {
    let strict = "-e . --config-settings editable_mode=strict";
    for (folder, what) in [(".venv", "-e ."), ("$T/env", strict), ("$T/env", ".")] {
        let r = activated(python_project(), folder, what);
        check(&r, "pytest");
        assert_tests_the_python_task(&r);
        // The soldier's own run must find its new module, or it is left with no proof.
        r.done(
            "save src/shop/new.py 'X = 1'; python -c 'import shop.new' || git reset -q --hard main",
        );
    }
}

#[test]
fn an_editable_install_with_a_finder_imports_the_camp() {
    let r = python_project();
    r.ok("echo '[tool.setuptools]\npackage-dir = {shop = \"src/shop\", extra = \"tests\"}' >>pyproject.toml
        git commit -qam Map");
    let r = activated(r, ".venv", "-e .");
    r.ok("ls .venv/lib/*/site-packages/__editable__*finder.py");
    check(&r, "pytest");
    assert_tests_the_python_task(&r);
}

#[test]
fn an_install_for_the_user_imports_the_camp() {
    let r = python_project();
    // The first Python on PATH is the system's, which reads this folder.
    r.ok("$TOOLS/python/bin/pip install -q --no-compile --ignore-installed --prefix ~/.local pytest -e .");
    check(&r, "python3 -m pytest");
    assert_tests_the_python_task(&r);
}

#[test]
fn slow_a_copied_or_linked_virtualenv_imports_the_camp() {
    for setup in ["true", "ln -sfn $T/repo/.venv .venv"] {
        let r = python_project();
        install(&r, ".venv", "-e .");
        if setup == "true" {
            r.write(".worktreeinclude", ".venv");
        }
        r.configure(f!(
            "camp.setup = '{setup}'
            [[check]]\nrun = '.venv/bin/pytest || (. .venv/bin/activate && python -m pytest)'"
        ));
        assert_tests_the_python_task(&r);
    }
}

#[test]
fn what_cannot_be_pointed_at_the_camp_is_refused_only_where_python_needs_it() {
    let r = python_project();
    r.write("src/shop/_made.py", "");
    r.ok("save src/shop/__init__.py 'import shop._made'");
    let r = activated(r, "$T/env", "-e .");
    let id = r.done("save a");
    let by_path = r.ok("echo $T/env/bin/pytest");
    for (run, cause) in [
        ("pytest", "a check needs src/shop/_made.py"),
        (by_path.as_str(), "a check would test your checkout"),
    ] {
        check(&r, run);
        assert_has!(r.exits(1, f!("git vx land {id}")), cause, "camp.setup");
    }
    check(&r, "test -f a");
    r.ok(f!("git vx land {id}"));
}

#[test]
fn a_pnpm_workspace_is_checked_against_the_camps_own_packages() {
    for setup in [
        None,
        Some("ln -sfn $T/repo/packages/app/node_modules packages/app/node_modules"),
    ] {
        let r = repo();
        r.write("package.json", "{}");
        r.write("pnpm-workspace.yaml", "packages: ['packages/*']");
        r.write("packages/lib/package.json", r#"{"name": "@us/lib"}"#);
        r.write("packages/lib/index.js", "exports.price = 1");
        r.write(
            "packages/app/package.json",
            r#"{"name": "app", "dependencies": {"@us/lib": "workspace:*"}, "scripts": {"test": "node test.js"}}"#,
        );
        r.write(
            "packages/app/test.js",
            "process.exit(require('@us/lib').price === 1 ? 0 : 1)",
        );
        r.ok("echo node_modules >.gitignore; pnpm install --offline; git add -A; git commit -qm Workspace");
        match setup {
            None => _ = r.ok("git vx init"),
            Some(setup) => r.configure(f!(
                "camp.setup = '{setup}'\n[[check]]\nrun = 'node packages/app/test.js'"
            )),
        }
        assert_tests_the_task(
            &r,
            &["save packages/lib/index.js 'exports.price = 0'"],
            "save a",
        );
    }
}

#[test]
fn a_shared_cargo_folder_gives_no_false_pass() {
    let toolchain = Path::new(env!("CARGO")).parent().unwrap().display();
    let in_settings =
        "mkdir ~/.cargo; echo \"build.target-dir = '$T/shared'\" >~/.cargo/config.toml";
    for by_variable in [true, false] {
        let mut r = repo();
        r = r.clone().env("PATH", r.ok(f!("echo {toolchain}:$PATH")));
        if by_variable {
            r = r.clone().env("CARGO_TARGET_DIR", r.ok("echo $T/shared"));
        } else {
            r.ok(in_settings);
        }
        r.ok("cargo init -q --lib --name shop; cargo generate-lockfile -q; git add -A; git commit -qm Shop");
        // The user builds in the checkout while the check's camp is being set up.
        let build = "touch $T/repo/src/lib.rs; env -i HOME=$HOME PATH=$PATH cargo test -q \
            --manifest-path $T/repo/Cargo.toml --target-dir $T/shared";
        r.configure(f!("camp.setup = '{build}'\n[[check]]\nrun = 'cargo test'"));
        let gut = "sed -i 's/left + right/0/' src/lib.rs; git commit -qam Gut";
        assert_tests_the_task(&r, &[gut], "save a");
    }
}
