use super::*;
use crate::process::{
    Limits,
    control::{Request, tests::listening},
    family::tests::is_running,
    job::tests::shell,
};

const BRIEF: Option<Duration> = Some(Duration::from_millis(100));

/// Starts a child and an orphan, prints their process ids and "ready", and waits for the child.
const HANGS: &str = "(sh -c 'sleep 600; exit' & echo $!); sh -c 'sleep 600; exit' & echo $!
    echo ready; wait";

fn pids_in(stdout: &[u8]) -> Vec<i32> {
    let lines = str::from_utf8(stdout).unwrap().lines();
    lines.filter_map(|line| line.parse().ok()).collect()
}

#[test]
fn input_of_any_size_reaches_a_job_that_prints_while_it_reads() {
    for size in [0, 1, READ_SIZE, READ_SIZE + 1, 1 << 22] {
        let output = shell("cat").output(&vec![b'x'; size]).unwrap();
        assert_eq!(output.stdout.len(), size);
    }
}

#[test]
fn what_a_tool_leaves_running_holds_nothing_up_and_is_ended_only_if_asked() {
    let job = shell("sleep 600 & echo $!");
    let left = pids_in(&job.output(b"").unwrap().stdout)[0];
    assert!(is_running(left));
    shell(&format!("kill {left}")).output(b"").unwrap();

    let mut job = shell("(sleep 600; exit) & echo $!");
    let left = pids_in(&job.end_leftovers().output(b"").unwrap().stdout)[0];
    assert!(!is_running(left));
}

#[test]
fn a_stop_ends_a_tool_with_all_that_it_started() {
    let (control, send) = listening();
    let job = shell(HANGS);
    let mut running = job.converse(&control).unwrap();
    assert!(running.await_line("ready").unwrap());
    let pids = pids_in(&running.stdout.bytes);

    send(Request::End(Stopped::ByCommander));
    let error = running.finish().unwrap_err();

    assert_eq!(error.downcast_ref(), Some(&Stopped::ByCommander));
    assert_eq!(pids.len(), 2);
    assert!(!pids.into_iter().any(is_running));
}

#[test]
fn a_tool_still_runs_after_a_stop_so_that_the_stop_can_be_recorded() {
    let (control, send) = listening();
    send(Request::End(Stopped::ByCommander));
    let output = shell("echo done").output_unless_stopped(&control, b"");
    assert_eq!(output.unwrap().stdout, b"done\n");
}

#[test]
fn a_limit_ends_a_tool_that_floods_or_has_closed_its_output() {
    for script in ["yes >&2", "exec >&- 2>&-; sleep 600"] {
        let mut job = shell(script);
        job.called("the tool").limit(Limits {
            total: BRIEF,
            silence: None,
        });
        let error = job.output(b"").unwrap_err().to_string();
        assert_eq!(error, "the tool ran longer than 100ms, and was ended");
    }
}

#[test]
fn silence_ends_a_tool() {
    let mut job = shell("sleep 600");
    job.limit(Limits {
        total: None,
        silence: BRIEF,
    });
    let error = job.output(b"").unwrap_err().to_string();
    assert_eq!(error, "sh made no progress for 100ms, and was ended");
}

#[test]
fn writing_to_the_sign_of_life_counts_as_progress_and_fills_no_disk() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut job = shell("echo data >>$FILE; while test -s $FILE; do sleep 0.01; done; echo seen");
    job.env("FILE", file.path()).shows_life_in(file.path());
    let running = job.converse(&Control::default());
    assert!(running.unwrap().await_line("seen").unwrap());
}
