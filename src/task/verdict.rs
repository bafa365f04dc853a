//! How a turn is judged. A broken rule comes first, then a question, then any other failure, then a
//! pause, and only then the proof.

use super::{
    Kind,
    event::{Outcome, Pause, Question, Reason},
    pause::MOST_IN_A_ROW,
};
use crate::text::count;

/// How the turn ended, and what the soldier said. None of it is proof.
#[derive(Clone, Debug, Default)]
pub struct Ending {
    /// The reason, and its detail for people.
    pub failure: Option<(Reason, String)>,
    pub question: Option<Question>,
    /// The pause file, if there is one: the pause, or why it is not valid.
    pub pause: Option<Result<Pause, String>>,
    /// The summary from its `delivered:` line.
    pub delivered: Option<String>,
    /// What its harness did not let it do.
    pub denied: Vec<String>,
}

/// What git and the report file show.
#[derive(Clone, Debug, Default)]
pub struct Evidence {
    /// Commits of the task's own, merges aside.
    pub commits: usize,
    /// Merging them would change the base, or conflict with it.
    pub changes_base: bool,
    /// There is a report, from this turn or an earlier one.
    pub report: bool,
    /// This turn added to the commits or the report.
    pub added: bool,
    /// Anything else that a person should know: uncommitted files, an unreadable report.
    pub seen: Vec<String>,
}

/// What came before this turn. `finish` passes the default, which counts all proof.
#[derive(Clone, Copy, Debug, Default)]
pub struct Past {
    /// This is not the task's first turn.
    pub follow_up: bool,
    /// It has paused, and no turn since then has added anything.
    pub idle_since_pause: bool,
    pub pauses_in_a_row: u32,
}

/// The outcome of a turn, and what a person should know about it.
pub fn verdict(
    kind: Kind,
    ending: &Ending,
    evidence: &Evidence,
    past: Past,
) -> (Outcome, Option<String>) {
    if let Some((reason, detail)) = &ending.failure {
        // A question still needs its answer, whatever befell the turn afterwards. But an answer
        // must not be the way past a rule that the soldier has broken.
        let has_broken_a_rule = matches!(reason, Reason::Policy | Reason::Budget);
        let outcome = match &ending.question {
            Some(question) if !has_broken_a_rule => Outcome::Blocked(question.clone()),
            _ => Outcome::Failed(reason.clone()),
        };
        return (outcome, Some(detail.clone()));
    }
    if let Some(question) = &ending.question {
        return (Outcome::Blocked(question.clone()), None);
    }

    // A pause that cannot be granted is only remarked on, and the turn is judged without it.
    let mut remarks = evidence.seen.clone();
    if let Some(asked) = &ending.pause {
        match grant_pause(asked, past) {
            Ok(pause) => return (Outcome::Paused(pause), None),
            Err(why_not) => remarks.push(why_not),
        }
    }

    if let Some(missing) =
        missing_proof(kind, evidence).or_else(|| unfinished(ending, evidence, past))
    {
        remarks.insert(0, missing);
        if !ending.denied.is_empty() {
            remarks.push(format!("denied: {}", ending.denied.join(", ")));
        }
        return (Outcome::Unconfirmed, detail(&remarks));
    }
    if past.follow_up && !evidence.added {
        remarks.insert(0, "this turn added nothing".to_owned());
    }
    (Outcome::Done, detail(&remarks))
}

fn grant_pause(asked: &Result<Pause, String>, past: Past) -> Result<Pause, String> {
    let pause = asked.clone()?;
    if past.pauses_in_a_row >= MOST_IN_A_ROW {
        return Err(format!(
            "it has paused {MOST_IN_A_ROW} times in a row, which is the limit"
        ));
    }
    Ok(pause)
}

/// A mission is proved by commits that change the base, and a scout by a report with no commit.
fn missing_proof(kind: Kind, evidence: &Evidence) -> Option<String> {
    let commits = evidence.commits;
    match kind {
        Kind::Mission if commits == 0 => Some("no commit of its own".to_owned()),
        Kind::Mission if !evidence.changes_base => {
            Some(format!("{} with no net change", count(commits, "commit")))
        }
        Kind::Scout if commits > 0 => {
            Some(format!("a scout must not commit, and it made {commits}"))
        }
        Kind::Scout if !evidence.report => Some("no report".to_owned()),
        Kind::Mission | Kind::Scout => None,
    }
}

/// A soldier that pauses says that its work is not finished. That work counts as proof only once a
/// later turn adds to it, or says that it is delivered.
fn unfinished(ending: &Ending, evidence: &Evidence, past: Past) -> Option<String> {
    if past.idle_since_pause && !evidence.added && ending.delivered.is_none() {
        return Some("nothing added since its pause, and no `delivered:` line".to_owned());
    }
    None
}

fn detail(remarks: &[String]) -> Option<String> {
    if remarks.is_empty() {
        return None;
    }
    Some(remarks.join("; "))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Judges a turn of which `facts` hold, and nothing else.
    fn judged(kind: Kind, facts: &str) -> String {
        let mut ending = Ending::default();
        let mut evidence = Evidence::default();
        let mut past = Past::default();
        let question = Question {
            question: "Which?".into(),
            options: Vec::new(),
        };
        let pause = Pause {
            reason: "CI".into(),
            until: jiff::Timestamp::UNIX_EPOCH,
        };
        for fact in facts.split_whitespace() {
            match fact {
                "fails" => ending.failure = Some((Reason::Timeout, "late".into())),
                "overspends" => ending.failure = Some((Reason::Budget, "dear".into())),
                "offends" => ending.failure = Some((Reason::Policy, "a key".into())),
                "asks" => ending.question = Some(question.clone()),
                "pauses" => ending.pause = Some(Ok(pause.clone())),
                "bad-pause" => ending.pause = Some(Err("a bad file".into())),
                "claims" => ending.delivered = Some("all done".into()),
                "denied" => ending.denied = vec!["Bash".into(), "Edit".into()],
                "commit" => evidence.commits += 1,
                "change" => evidence.changes_base = true,
                "report" => evidence.report = true,
                "new" => evidence.added = true,
                "untidy" => evidence.seen.push("uncommitted: a".into()),
                "later" => past.follow_up = true,
                "woken" => past.idle_since_pause = true,
                "4-pauses" => past.pauses_in_a_row = 4,
                "5-pauses" => past.pauses_in_a_row = 5,
                other => panic!("`{other}` is no fact"),
            }
        }
        let (outcome, detail) = verdict(kind, &ending, &evidence, past);
        let outcome = match outcome {
            Outcome::Failed(reason) => format!("failed ({reason})"),
            Outcome::Blocked(asked) => format!("blocked ({})", asked.question),
            Outcome::Paused(pause) => format!("paused ({})", pause.reason),
            other => format!("{other:?}").to_lowercase(),
        };
        match detail {
            Some(detail) => format!("{outcome}: {detail}"),
            None => outcome,
        }
    }

    /// Each line of `table` is `facts => verdict`.
    #[track_caller]
    fn assert_verdicts(kind: Kind, table: &str) {
        for row in table.lines() {
            let (facts, expected) = row.split_once("=> ").unwrap();
            assert_eq!(judged(kind, facts), expected, "{row}");
        }
    }

    #[test]
    fn a_broken_rule_beats_a_question_then_come_a_failure_a_pause_and_proof() {
        assert_verdicts(
            Kind::Mission,
            "asks offends                    => failed (policy): a key
             asks overspends                 => failed (budget): dear
             commit change pauses asks fails => blocked (Which?): late
             commit change pauses fails      => failed (timeout): late
             commit change pauses asks       => blocked (Which?)
             commit change pauses            => paused (CI)
             commit change                   => done",
        );
    }

    #[test]
    fn a_mission_is_done_only_by_commits_that_change_the_base() {
        assert_verdicts(
            Kind::Mission,
            "claims               => unconfirmed: no commit of its own
             report new           => unconfirmed: no commit of its own
             claims commit        => unconfirmed: 1 commit with no net change
             claims commit commit => unconfirmed: 2 commits with no net change
             commit change new    => done",
        );
    }

    #[test]
    fn a_scout_is_done_only_by_a_report_with_no_commit() {
        assert_verdicts(
            Kind::Scout,
            "claims        => unconfirmed: no report
             report commit => unconfirmed: a scout must not commit, and it made 1
             report        => done",
        );
    }

    #[test]
    fn proof_from_an_earlier_turn_counts_unless_the_soldier_has_paused_since() {
        assert_verdicts(
            Kind::Mission,
            "commit change later              => done: this turn added nothing
             commit change later new          => done
             commit change later woken new    => done
             commit change later woken claims => done: this turn added nothing
             commit change later woken        => \
                 unconfirmed: nothing added since its pause, and no `delivered:` line
             later woken                      => unconfirmed: no commit of its own",
        );
    }

    #[test]
    fn a_pause_that_cannot_be_granted_leaves_the_turn_to_its_proof() {
        assert_verdicts(
            Kind::Scout,
            "pauses 4-pauses        => paused (CI)
             pauses 5-pauses report => done: it has paused 5 times in a row, which is the limit
             bad-pause              => unconfirmed: no report; a bad file",
        );
    }

    #[test]
    fn what_was_denied_is_told_only_where_proof_is_missing() {
        assert_verdicts(
            Kind::Scout,
            "denied untidy        => unconfirmed: no report; uncommitted: a; denied: Bash, Edit
             denied untidy report => done: uncommitted: a",
        );
    }
}
