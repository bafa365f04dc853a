//! Whole outputs, as people see them. The clock and the random source are fixed, so even ids and
//! hashes are the same in every run.

use regex::Regex;

use crate::support::Repo;

const TIME: &str = "2030-01-01T00:00:00Z";

fn frozen() -> Repo {
    let r = Repo::with("--object-format=sha1")
        .env("VEXILLUM_TEST_TIME", TIME)
        .env("VEXILLUM_TEST_SEED", "1")
        .env("COLUMNS", "100");
    r.ok("git update-ref -d HEAD; save README.md base");
    r.ok("save .vexillum/config.toml \"$(printf '[[check]]\\nname = \"tests\"\\nrun = \"test ! -e bad\"')\"");
    r
}

/// Each command with its exit code and all that it printed. Only the folders differ between runs.
fn session(r: &Repo, commands: &str) -> String {
    let mut text = String::new();
    for command in commands.trim().lines().map(str::trim) {
        let ran = r.run(f!("exec 2>&1; {command}"));
        text += f!("$ {command}\n{}\n", ran.stdout);
        if ran.code != 0 {
            text += f!("[exit {}]\n", ran.code);
        }
        text += "\n";
    }
    let text = text.replace(r.top().to_str().unwrap(), "<tmp>");
    let project = Regex::new(r"projects/repo-\w+").unwrap();
    let text = project.replace_all(&text, "projects/repo");
    let ports = Regex::new(r"\d{5} to \d{5}").unwrap();
    let text = ports.replace_all(&text, "<ports>");
    let camp = Regex::new(r"(vexillum-camp-\d+)-\w+").unwrap();
    camp.replace_all(&text, "$1").into_owned()
}

/// What `dispatch --wait` prints depends on how soon the soldier ends, so it is left out.
fn settle(r: &Repo, title: &str, flags: &str, soldier: &str) {
    r.run(f!(
        "git vx dispatch '{title}' {flags} --wait --run '{soldier}'"
    ));
}

#[test]
fn an_inbox_with_a_task_of_each_sort() {
    let r = frozen();
    settle(
        &r,
        "Fix token refresh",
        "--verify",
        "save a; save b; echo delivered: Fixed",
    );
    settle(
        &r,
        "Rename the flag",
        "",
        "git vx ask \"Keep an alias?\" --option Yes --option No",
    );
    settle(&r, "Port the tests", "", "echo no compiler; exit 7");
    settle(
        &r,
        "Find the leak",
        "--kind scout",
        "echo In the pool. >$VEXILLUM_REPORT",
    );
    r.ok("git vx dispatch 'Drop the old parser' --after fix-token-refresh --run true");
    let session = session(
        &r,
        "git vx
         git vx status --graph
         git vx show fix-token-refresh
         git vx show rename-the-flag
         git vx log port-the-tests
         git vx diff fix-token-refresh --stat
         git vx report find-the-leak",
    );
    insta::assert_snapshot!(session);
}

#[test]
fn landing_and_what_stands_in_its_way() {
    let r = frozen();
    settle(&r, "Good", "", "save a");
    settle(&r, "Red", "", "save bad");
    settle(&r, "Astray", "--scope src", "save c c --no-verify");
    settle(&r, "Rival", "", "save a other");
    let session = session(
        &r,
        "git vx land good --dry-run
         git vx land good
         git notes --ref=vexillum-receipts show main
         git vx land rival astray
         git vx prompt good More
         git vx strike red
         git vx",
    );
    insta::assert_snapshot!(session);
}
