//! What the soldier of a race can find of the other attempts.

use serde_json::json;

use super::LEVELS;
use crate::repo;

#[test]
fn a_rivals_camp_branch_and_transcript_are_hidden_even_if_it_starts_later() {
    let looks = "await worked; git vx show >/dev/null || exit
        { grep -rs RIVAL .. $T/repo/.git/vexillum/transcripts $T/repo/.git/worktrees
          git log --all -p; git -C $T/repo log --branches -p; } | grep RIVAL >$T/found
        touch $T/looked; save a; git vx ask Which?";
    let works = "echo RIVAL | tee b; git add b; git commit -qm RIVAL; sleep 1; touch $T/worked; await looked";
    for level in LEVELS {
        let r = repo();
        let profiles = json!({"a": {"run": looks}, "b": {"run": works}});
        r.write(
            "../home/.vexillum/models.json",
            json!({"profiles": profiles}).to_string(),
        );
        let flags = if level == "strict" {
            "--sandbox strict"
        } else {
            ""
        };
        let ids = r.ok(f!("git vx add Work --race a,b {flags}"));
        let (a, b) = ids.split_once('\n').unwrap();
        r.ok(f!("git vx start {a}; sleep 1; git vx start {b}"));
        r.settle(a);
        let task = r.show(a);
        assert_eq!(task["status"], "blocked", "{}", r.ok(f!("git vx log {a}")));
        assert_eq!(task["sandbox"], level);
        assert_eq!(task["commits"].as_array().unwrap().len(), 1);
        assert_eq!(r.ok("cat $T/found"), "");
        assert_eq!(r.settle(b), "done");
    }
}
