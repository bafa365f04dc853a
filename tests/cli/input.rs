//! Files as people really save them, limits, and text that must stay text.

use crate::support::{Repo, quote};

fn as_saved(text: &str) -> [Vec<u8>; 3] {
    let utf16 = format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    [
        format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        format!("\n\n{text}\n\n").into(),
        utf16,
    ]
}

#[test]
fn every_file_that_people_write_reads_the_same_however_it_was_saved() {
    let r = Repo::new();
    for variant in 0..3 {
        let write = |name, text| r.write(name, &as_saved(text)[variant]);
        write(
            ".vexillum/config.toml",
            "[[check]]\nname = \"тест\"\nrun = \"\"\"\ntrue\ntrue\"\"\"\n",
        );
        write(
            ".vexillum/models.json",
            "{\n\"default\": {\"run\": \"[ $VEXILLUM_TURN = 2 ] && save a || cp $T/pause $VEXILLUM_PAUSE\"}\n}\n",
        );
        write("../prompt", "修复登录\n\nSecond line\n");
        write("../pause", "PAUSED: ждём\nUntil: 10MS\n");
        write("../plan", "[[task]]\nfile = \"prompt\"\n");
        let id = r.ok("git vx add --plan ../plan");
        r.ok(f!("git vx start {id}; git vx wait {id} --timeout 1m"));
        let task = r.json(f!("verify {id}"));
        assert_eq!(
            [
                &task["title"],
                &task["prompt"],
                &task["checks"][0]["command"]
            ],
            ["修复登录", "修复登录\n\nSecond line", "true\ntrue"]
        );
        assert_has!(
            r.ok("git log -4 --oneline refs/vexillum/tasks; git log --oneline refs/vexillum/tasks"),
            f!("{id} paused: ждём")
        );
    }
}

#[test]
fn a_file_that_cannot_be_read_rightly_is_refused_with_the_cause() {
    let r = Repo::new();
    for (file, content, says) in [
        ("config.toml", &b"# caf\xe9"[..], "config.toml is not UTF-8"),
        (
            "config.toml",
            b"[soldiers]\nsilence = '20 bananas'",
            "line 2: `20 bananas` is not a length of time",
        ),
        (
            "config.toml",
            b"[[checks]]\nrun = 'x'",
            "did you mean `check`?",
        ),
        (
            "models.json",
            b"{\n\"profiles\": {\"a\": {\"Model\": \"x\"}}}",
            "did you mean `model`?",
        ),
        (
            "config.toml",
            "soldiers.silence =\u{a0}'1m'".as_bytes(),
            "U+00A0",
        ),
        (
            "models.json",
            b"{\"default\": {},}",
            "line 1: trailing comma",
        ),
    ] {
        r.write(f!(".vexillum/{file}"), content);
        assert_has!(r.exits(1, "git vx add x --run true"), says);
        r.ok("git vx status; rm -r .vexillum");
    }
}

#[test]
fn what_is_past_a_limit_is_refused_under_a_memory_cap() {
    let r = Repo::new();
    r.write("../plan", "[[task]]\nprompt = 'p'\n".repeat(100_001));
    let capped = |verb: &str| r.exits(1, f!("ulimit -d 200000 2>/dev/null || true; {verb}"));
    assert_has!(
        capped("yes | git vx add --file - --run true"),
        "over the limit of 1 MiB"
    );
    assert_has!(capped("git vx add --plan ../plan"), "limit of 100000 tasks");
    assert_has!(
        capped("yes | git vx add --plan -"),
        "over the limit of 64 MiB"
    );
    r.exits(2, "git vx add ' ' --run true");

    r.write("../plan", "[[task]] #\nprompt = 'p'\n".repeat(1_000_000));
    assert_has!(capped("git vx add --plan ../plan"), "limit of 100000 tasks");
    r.write(
        "../plan",
        format!("[[task]]\nscope = [{}]", "1,".repeat(4_000_001)),
    );
    assert_has!(capped("git vx add --plan ../plan"), "words and marks");
    r.write("../spec", "a b ".repeat(1 << 18));
    r.write("../plan", "[[task]]\nfile = 'spec'\n".repeat(3000));
    assert_has!(
        capped("git vx add --plan ../plan"),
        "with the files that it names and its defaults, is over the limit of 64 MiB"
    );
    let glob = "**/".repeat(2000);
    assert_has!(
        r.exits(2, f!("git vx add x --run true --scope '{glob}'")),
        "limit of 4096 bytes"
    );
}

#[test]
fn a_named_pipe_is_read_only_where_the_command_line_names_it() {
    let r = Repo::new();
    r.ok("mkdir .vexillum; printf '[[task]]\\nfile = \"pipe\"' >../plan");
    for (pipe, verb) in [
        (".vexillum/config.toml", "add x --run true"),
        (".vexillum/models.json", "models"),
        ("../pipe", "add --plan ../plan"),
        (".worktreeinclude", "dispatch --harness manual x"),
    ] {
        let ran = r.run(f!(
            "mkfifo {pipe}; trap 'rm {pipe}' EXIT; git vx {verb} 2>&1"
        ));
        assert_has!(ran.stdout, "is a named pipe, not a file");
    }
    // A hook that cannot be read is the user's, and is left alone.
    r.ok("mkfifo .git/hooks/post-commit; git vx init; test -p .git/hooks/post-commit");
    let id = r.ok("mkfifo ../pipe; echo Piped >../pipe & git vx add --run true --file ../pipe");
    assert_eq!(r.show(&id)["prompt"], "Piped");
}

#[test]
fn a_task_always_has_a_title_that_shows() {
    let r = Repo::new();
    for (prompt, title) in [
        ("#", "Untitled task"),
        ("\x1b[2J", "Untitled task"),
        ("##\n\u{200b}\nThe third line", "The third line"),
    ] {
        let id = r.ok(f!("git vx add --run true --title '\x07' {}", quote(prompt)));
        assert_eq!(r.show(&id)["title"], title);
    }
}

#[test]
fn text_that_begins_with_a_dash_is_no_option_once_it_has_a_space() {
    let r = Repo::new();
    for prompt in [
        "- fix the list\n- and the table",
        "--force is ignored",
        "-h prints nothing",
    ] {
        let id = r.ok(f!("git vx add {} --run true", quote(prompt)));
        assert_eq!(r.show(&id)["prompt"], prompt);
    }
    assert_has!(r.exits(2, "git vx dispatch --wiat --run true"), "'--wait'");

    let id = r.ended(
        "",
        "[ $VEXILLUM_TURN = 1 ] && git vx ask '-v or -q?' --option '-v only' || cat >$T/told",
    );
    assert_has!(r.ok(f!("git vx show {id}")), "-v or -q?", "1. -v only");
    r.ok(f!("git vx decide {id} '-q is enough'"));
    r.settle(&id);
    assert_has!(r.ok("cat $T/told"), "-q is enough");
}

#[test]
fn hostile_text_stays_text() {
    let r = Repo::new();
    let text = "--upload-pack=$(touch $T/pwned) `touch $T/pwned`; ../../x \x1b]0;title\x07\x1b[2J";
    let id = r.ok(f!(
        "git vx dispatch --title {0} --run 'save a; cat' --wait -- {0}",
        quote(text)
    ));
    r.ok("save moved");
    let shown = r.ok(f!("git vx; git vx show {id}; git vx log {id}; git vx land {id}; git log --notes=vexillum-receipts --all; test ! -e $T/pwned"));
    assert!(shown.contains("$(touch $T/pwned)") && !shown.contains('\x1b'));
    assert_eq!(r.show(&id)["prompt"], text);
    assert_has!(
        r.exits(1, "git vx add x --run true --base=--output=$T/pwned"),
        "there is no branch"
    );
}

#[test]
fn outside_a_repository_or_a_branch_it_says_what_to_do() {
    let r = Repo::new();
    assert_has!(
        r.at("home").exits(1, "GIT_CEILING_DIRECTORIES=$T git vx"),
        "git init"
    );
    assert_has!(
        r.at("home")
            .exits(1, "git init -q; git vx add x --run true"),
        "main has no commits yet"
    );
    assert_has!(
        r.exits(1, "git switch -qd; git vx add x --run true"),
        "--base main"
    );
    assert_has!(
        r.exits(1, "git vx add x --run true --base mainn"),
        "did you mean `main`?"
    );
}

#[test]
fn a_piped_diff_applies_to_files_with_crlf_and_to_binary_ones() {
    let r = Repo::new();
    r.write("windows.txt", "one\r\ntwo\r\n");
    r.ok("git add . && git commit -qm Windows");
    let id = r.done(r"printf 'one\r\nthree\r\n' >windows.txt; printf 'a\0b' >binary; git add .; git commit -qm Change");
    r.ok(f!(
        "git vx diff {id} | git apply --index; git diff --quiet --cached vexillum/{id}"
    ));
}

#[test]
fn a_profile_whose_command_holds_a_nul_is_refused_before_a_task_is_made() {
    let r = Repo::new();
    r.write(
        ".vexillum/models.json",
        r#"{"default": {"run": "true\u0000"}}"#,
    );
    assert_has!(r.exits(2, "git vx dispatch job"), "NUL");
}
