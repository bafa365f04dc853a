//! Real tmux, shells and `man`.

use crate::{
    repo,
    support::{BINARY, ROOT, Repo, eventually, quote},
};

/// A tmux server of the test's own, with one 80x24 window.
struct Tmux(Repo);

impl Tmux {
    fn start(shell: &str) -> Self {
        let r = repo();
        let r = r
            .clone()
            .env("TMUX_TMPDIR", r.top().display())
            .env("LANG", "C.UTF-8");
        r.ok(f!(
            "tmux -f /dev/null new-session -d -s test -x 80 -y 24 {shell}"
        ));
        Self(r)
    }

    /// Always as text: tmux would take the start of an id such as `f8` for the name of a key.
    fn types(&self, text: &str) {
        self.0
            .ok(f!("tmux send-keys -l -t test -- {}", quote(text)));
    }

    fn screen(&self, session: &str) -> String {
        self.0.run(f!("tmux capture-pane -p -t {session}")).stdout
    }

    #[track_caller]
    fn sees(&self, text: &str) {
        let mut screen = String::new();
        let seen = (0..600).any(|_| {
            std::thread::sleep(std::time::Duration::from_millis(50));
            screen = self.screen("test");
            screen.contains(text)
        });
        assert!(seen, "no {text:?} on:\n{screen}");
    }
}

impl Drop for Tmux {
    fn drop(&mut self) {
        self.0.run("kill $(tmux display-message -p '#{pid}')");
    }
}

#[test]
fn a_killed_pane_interrupts_and_resume_reaches_done() {
    let tmux = Tmux::start("sh");
    let r = tmux.0.clone().env("KEY", "from-the-caller");
    let id = r.running("--pane tmux", "echo live words", "save a $KEY");
    eventually("the transcript", || {
        tmux.screen("vx-do-the-work").contains("live words")
    });
    r.ok("tmux kill-pane -t vx-do-the-work");
    assert_has!(r.settle(&id), "interrupted");
    assert_eq!(
        r.ok(f!(
            "touch $T/go; git vx resume {id} >&2; git vx wait {id} >&2; git show vexillum/{id}:a"
        )),
        "from-the-caller"
    );
}

#[test]
fn the_board_goes_through_a_question_its_answer_and_a_landing() {
    let tmux = Tmux::start("sh");
    let r = &tmux.0;
    r.configure("[[check]]\nrun = 'test -e flag'");
    tmux.types("stty -g >$T/before; git vx board; stty -g >$T/after; echo back\r");
    tmux.sees("No open tasks");
    let asks = "grep -q 'answer: Drop' && exec save flag dropped; echo 'The flag is read in three places.'; printf 'needs-decision: Keep the old name as an alias?\\n- Keep it\\n- Drop it\\n'";
    r.ok(f!(
        "git vx dispatch 'Rename the flag' --run {}",
        quote(asks)
    ));
    tmux.sees("2. Drop it");
    r.ok("git vx dispatch 'Fix the refresh' --wait --run 'save refresh'; git vx dispatch 'Port the parser' --run 'await go'; git vx add 'Drop the old one' --run true");
    tmux.sees("Drop the old one");
    println!("{}", tmux.screen("test"));
    tmux.types("d2\r");
    tmux.sees("l land");
    tmux.types("\t");
    tmux.sees("+dropped");
    tmux.types("ly");
    tmux.sees("is landed");
    assert_eq!(r.ok("cat flag"), "dropped");
    tmux.types("q");
    tmux.sees("\nback");
    r.ok("cmp $T/before $T/after; rm $T/after");

    tmux.types("clear; sh -c 'echo $$ >$T/pid; exec git-vx board'; stty -g >$T/after\r");
    tmux.sees("needs you");
    r.ok("kill $(cat $T/pid); await after; sleep 0.2; cmp $T/before $T/after");
    assert!(!tmux.screen("test").contains("needs you"));
}

#[test]
fn the_board_dispatches_searches_comments_and_opens_a_shell_at_either_size() {
    for (columns, rows) in [(80, 24), (200, 50)] {
        let tmux = Tmux::start("sh");
        let r = &tmux.0;
        r.ok(f!("tmux resize-window -t test -x {columns} -y {rows}"));
        let soldier = "cat >$T/told-$VEXILLUM_TURN; seq 5 >lines$VEXILLUM_TURN; git add .; git commit -qm Lines";
        r.write(
            ".vexillum/models.json",
            serde_json::json!({"default": {"run": soldier}}).to_string(),
        );
        r.ok("git vx add 'Something else' --run true");
        tmux.types("SHELL=sh git vx board\r");
        tmux.sees("waiting 1");
        assert!(!tmux.screen("test").contains("l land"));
        tmux.types("?");
        tmux.sees("open a shell in its worktree");
        tmux.types(" nCount to five\r");
        tmux.sees("1 commit +5 -0");
        tmux.types("/five\r");
        tmux.sees("waiting 0");
        tmux.sees("l land");

        tmux.types("cj\rWhy two?\r");
        tmux.sees("» Why two?");
        tmux.types("s");
        tmux.sees("2 commits");
        assert_has!(r.ok("cat $T/told-2"), "lines1:2", "Why two?");

        for key in ["!", "a"] {
            tmux.sees("l land");
            tmux.types(key);
            eventually("the shell", || !tmux.screen("test").contains("l land"));
            tmux.types("ls >$T/seen; exit\r");
            tmux.sees("back from");
            r.ok("grep lines2 $T/seen; rm $T/seen");
        }
    }
}

#[test]
fn long_output_is_paged_and_long_work_shows_a_spinner() {
    let tmux = Tmux::start("sh");
    let id = tmux.0.done("save a");
    tmux.types(f!(
        "GIT_PAGER='sed s/^/paged:/' git vx diff {id}; git vx verify {id} --check 'await go'\r"
    ));
    tmux.sees("paged:+a");
    tmux.sees("s checking");
    tmux.0.ok("touch $T/go");
    tmux.sees("checks pass");
}

#[test]
fn a_terminal_and_the_board_spell_out_what_a_change_hides() {
    let tmux = Tmux::start("sh");
    let id = tmux
        .0
        .done(r"printf 'a\033[8mb\342\200\256c\n%0999d\n' 7 >a; git add a; git commit -qm Hide");
    tmux.types(f!("GIT_PAGER=cat git vx diff {id}\r"));
    tmux.sees("+a^[[8mb<U+202E>c");
    tmux.types("clear; git vx board\r");
    tmux.sees("[transcript]");
    tmux.types("\t");
    tmux.sees("[diff]");
    tmux.sees("+a^[[8mb<U+202E>c");
    tmux.sees("000…");
}

#[test]
fn each_shell_completes_verbs_and_task_ids_after_git_vx() {
    for (shell, load) in [
        (
            "bash --norc",
            ". /usr/share/bash-completion/bash_completion; source <(git vx completions bash)",
        ),
        (
            "zsh -f",
            "git vx completions zsh >$T/_git-vx; fpath=($T $fpath); autoload -U compinit; compinit -u",
        ),
        ("fish", "git vx completions fish | source"),
    ] {
        let tmux = Tmux::start(shell);
        let id = tmux.0.ok("git vx add x --run true");
        // A shell drops what is typed before its prompt is up.
        eventually("the prompt", || !tmux.screen("test").is_empty());
        tmux.types(f!("{load}; clear; echo rea''dy\r"));
        eventually("the next prompt", || {
            tmux.screen("test").starts_with("ready\n")
        });
        tmux.types("git vx redis\t");
        tmux.sees("git vx redispatch");
        tmux.types(f!("{}\t", &id[..2]));
        tmux.sees(f!("git vx redispatch {id}"));
    }
}

#[test]
fn the_manual_is_valid_and_git_finds_it_after_init_man() {
    let r = repo();
    assert_eq!(r.ok(f!("mandoc -Tlint -Werror {ROOT}/man/*")), "");
    r.ok(f!(
        "rm $T/bin/git-vx; cp {BINARY} $T/bin/git-vx; cd /; git vx init --man"
    ));
    for command in ["git vx --help", "git help vx"] {
        assert_has!(r.ok(command), "GIT-VX(1)", "Run coding agents side by side");
    }
    assert_has!(
        r.ok("man git-vx-land git-vx-settings"),
        "--strategy",
        "max_parallel"
    );
}

#[test]
fn the_board_exits_when_its_terminal_goes_away_with_or_without_a_signal() {
    // The shell outlives the terminal either way. Only an ignored signal is passed on to the board.
    for trap in ["''", "true"] {
        let tmux = Tmux::start("sh");
        let r = &tmux.0;
        r.script(
            "$T/bin/board",
            f!("trap {trap} HUP; git-vx board; echo $? >$T/status; touch $T/ended"),
        );
        tmux.types("board\n");
        tmux.sees("quit");

        r.ok("tmux kill-server; await ended");

        let status = r.ok("cat $T/status");
        assert!(status == "0" || status == "1", "{status}");
    }
}
