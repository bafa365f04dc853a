//! Real cargo, npm and pip, with the settings that `init` drafts and nothing but the level changed.

use std::path::Path;

use super::LEVELS;
use crate::{repo, support::Repo};

/// `make` fills a repository with a project that has a dependency. The soldier runs `test` itself, and
/// `gut` makes that fail.
fn at_both_levels(make: impl Fn(Repo) -> Repo, test: &str, gut: &str) {
    for level in LEVELS {
        let r = make(repo());
        r.ok("git add -A; git commit -q --allow-empty -m Shop; git vx init");
        r.ok(f!("sed -i '/^level/s/repo/{level}/' .vexillum/config.toml; git add -A; git commit -qm Settings"));

        let id = r.done(f!("{test} && save work"));
        assert_eq!(r.show(&id)["sandbox"], level);
        assert_has!(r.exits(0, f!("git vx land {id}")), "passed");

        let id = r.done(f!("{gut}; git commit -qam Gut"));
        assert_has!(r.exits(3, f!("git vx land {id}")), "the check");
    }
}

#[test]
fn cargo() {
    let toolchain = Path::new(env!("CARGO")).parent().unwrap().display();
    let make = |r: Repo| {
        let r = r.clone().env("PATH", r.ok(f!("echo {toolchain}:$PATH")));
        r.ok("cargo new -q --lib $T/tax; cd $T/tax; git add -A; git commit -qm Tax");
        r.ok("cargo init -q --lib --name shop; cargo add -q tax --git file://$T/tax; cargo generate-lockfile -q");
        r.ok("sed -i 's/left + right/tax::add(left, right)/' src/lib.rs; rm -rf ~/.cargo");
        r
    };
    at_both_levels(
        make,
        "cargo test",
        "sed -i 's/(left, right)/(0, 0)/' src/lib.rs",
    );
}

#[test]
fn npm() {
    let make = |r: Repo| {
        r.at("tax")
            .write("package.json", r#"{"name": "tax", "version": "1.0.0"}"#);
        r.at("tax").write("index.js", "exports.rate = 1");
        r.write(
            "package.json",
            r#"{"name": "shop", "scripts": {"test": "node test.js"}}"#,
        );
        r.write("price.js", "exports.price = require('tax').rate");
        r.write(
            "test.js",
            "process.exit(require('./price').price === 1 ? 0 : 1)",
        );
        let r = r
            .env("npm_config_audit", "false")
            .env("npm_config_update_notifier", "false");
        r.ok("(cd $T/tax; npm pack); echo node_modules >.gitignore; npm install $T/tax/*.tgz; rm -rf ~/.npm
            sed -i \"s|file:../tax|file:$T/tax|\" package*.json");
        r
    };
    at_both_levels(make, "npm test", "echo 'exports.price = 0' >price.js");
}

#[test]
fn pip() {
    let make = |_| crate::toolchains::python_project();
    let gut = "echo 'def price(): return 0' >src/shop/price.py";
    at_both_levels(make, ".venv/bin/python -m pytest", gut);
}

#[test]
fn pnpm_installs_again_in_warm_camps_when_the_level_changes_its_store() {
    let r = repo();
    r.at("tax")
        .write("package.json", r#"{"name": "tax", "version": "1.0.0"}"#);
    r.write("package.json", "{}");
    r.ok("(cd $T/tax; npm pack; mv *.tgz $T/repo); echo node_modules >.gitignore; pnpm add --offline ./*.tgz
        git add -A; git commit -qm Shop");
    r.configure("camp.setup = 'pnpm install --offline'\n[[check]]\nrun = 'test -e node_modules/tax/package.json'");
    for (number, level) in ["repo", "strict", "repo"].into_iter().enumerate() {
        let r = r.clone().confined(level);
        let id = r.ended("", f!("save work{number}"));
        assert_eq!(
            r.state(&id),
            "done",
            "{}",
            r.run(f!("git vx log {id}")).stderr
        );
        r.ok(f!("git vx land {id}"));
    }
}
