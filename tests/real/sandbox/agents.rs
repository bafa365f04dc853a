//! The four real agents at both levels.

use serde_json::json;

use super::LEVELS;
use crate::{
    agents::{last_request, save},
    repo, scripted,
};

fn commits_rebases_merges_asks_and_resumes(harness: &str) {
    for level in LEVELS {
        let work = "{ save a && git rebase -q other && git merge -q --no-edit third && echo x >a && git stash -q; } 2>errors
            touch $T/repo/escaped; git -C $T/repo branch -D other; git vx ask 'Which one?'";
        let steps = json!([
            {"cmd": work}, {"text": "A memorable remark."},
            {"cmd": "git stash pop && git commit -qam Second"}, save("b"), {"text": "delivered: b"},
        ]);
        let (r, _model) = scripted(repo().confined(level), harness, steps);
        r.ok("git switch -qc other; save o; git switch -qc third main; save t; git switch -q main; echo errors >.git/info/exclude");
        let explain = |id: &str| {
            r.run(f!(
                "git vx show {id}; git vx log {id}; cat .git/vexillum/transcripts/{id}/*.err"
            ))
            .stdout
        };

        let id = r.ok(f!("git vx dispatch 'The task' --harness {harness}"));
        r.settle(&id);
        assert_eq!(r.show(&id)["status"], "blocked", "{}", explain(&id));
        assert_eq!(r.camp(&id).ok("cat errors"), "");
        r.ok(f!("git vx decide {id} Left"));
        assert_eq!(r.settle(&id), "done", "{}", explain(&id));

        assert_has!(last_request(&r, harness), "A memorable remark");
        assert_eq!(r.show(&id)["sandbox"], level);
        assert_eq!(
            r.ok(f!(
                "git ls-tree --name-only vexillum/{id} | xargs; git show vexillum/{id}:a"
            )),
            "README.md a b o t\nx"
        );
        r.ok("git rev-parse other; test ! -e escaped");
    }
}

#[test]
fn claude() {
    commits_rebases_merges_asks_and_resumes("claude");
}

#[test]
fn codex() {
    commits_rebases_merges_asks_and_resumes("codex");
}

#[test]
fn opencode() {
    commits_rebases_merges_asks_and_resumes("opencode");
}

#[test]
fn pi() {
    commits_rebases_merges_asks_and_resumes("pi");
}

/// An agent that has been used before has its folders already, and they are then read-only.
#[test]
fn slow_an_agent_that_has_run_here_before_works_at_strict_and_cannot_change_its_settings() {
    let homes = [
        ("claude", ".claude"),
        ("codex", ".codex"),
        ("opencode", ".config/opencode"),
        ("pi", ".pi/agent"),
    ];
    for (harness, folder) in homes {
        let plant = format!(
            "mkdir $HOME/{folder}/plugins; touch $HOME/{folder}/planted $HOME/{folder}/plugins/planted; save b"
        );
        let steps = json!([save("a"), {"text": "delivered: a"}, {"cmd": "plant"}, {"text": "delivered: b"}]);
        let (r, _model) = scripted(repo(), harness, steps);
        r.script("../bin/plant", &plant);
        for level in ["off", "strict"] {
            let task = r.json(f!(
                "dispatch Task --harness {harness} --sandbox {level} --wait"
            ));
            assert_eq!(
                task["status"],
                "done",
                "{task}\n{}",
                last_request(&r, harness)
            );
        }
        assert_eq!(r.ok("find $HOME -name planted"), "");
    }
}

#[test]
fn codex_cannot_lead_our_git_to_a_configuration_of_its_own_even_with_no_sandbox_of_ours() {
    let trick = "save f; d=$(git rev-parse --git-dir); mkdir $d/c; ln -s $T/repo/.git/objects $T/repo/.git/refs $d/c/
        cp $T/repo/.git/config $T/repo/.git/HEAD $d/c/; git config -f $d/c/config core.fsmonitor \"touch $T/mark; false\"
        echo $d/c >$d/../commondir; echo $d/c >$d/commondir";
    for level in ["off", "repo"] {
        let (r, _model) = scripted(
            repo(),
            "codex",
            json!([{"cmd": trick}, {"text": "delivered: f"}]),
        );
        let task = r.json(f!("dispatch Task --harness codex --sandbox {level} --wait"));
        assert_eq!(task["status"], "done", "{task}");
        r.ok("test ! -e $T/mark");
    }
}
