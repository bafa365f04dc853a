//! What users' scripts and stored ledgers rely on. A change to these snapshots may only add keys.

use regex::Regex;

use crate::{
    lanes, shipping,
    support::{ROOT, Repo},
};

/// Everything that differs from run to run.
fn steady(r: &Repo, text: &str) -> String {
    let rules = [
        (r"\d{4}-\d\d-\d\dT[\d:.]+Z", "<time>"),
        (r"\b[0-9a-f]{40,64}\b", "<sha>"),
        (r"\b20\d{12}\b", "<stamp>"),
        (r"\b[0-9a-f]{12}\b", "<id>"),
        (r"\b[0-9a-f]{8}\b", "<short>"),
        (r"vexillum-camp-\d+(-<short>)?", "<camp>"),
        (r#""port":\d+"#, r#""port":"<port>""#),
    ];
    let text = text.replace(r.top().to_str().unwrap(), "<tmp>");
    rules.iter().fold(text, |text, (pattern, word)| {
        Regex::new(pattern)
            .unwrap()
            .replace_all(&text, *word)
            .into_owned()
    })
}

pub struct Call {
    pub verb: &'static str,
    pub code: i32,
    pub json: serde_json::Value,
}

/// Calls every verb, leaving a ledger with every type of event. One that begins with `@` is called in a camp.
pub fn every_verb(r: &Repo) -> Vec<Call> {
    lanes::with_codex(r, "save lane\ntrue make test");
    r.write(
        "../plan",
        "[[task]]\nname = 'planned'\nprompt = 'Planned'\nrun = 'sleep 1; save planned'\nremote = true\n",
    );
    let script = r#"
        models
        init
        add Asks --criteria Works --scope a --run 'grep -q answer: && save a || git vx ask Which? --option This; echo delivered: a'
        start asks
        wait asks
        wait
        decide asks 1
        wait asks
        log asks
        diff asks
        path asks
        verify asks --allow markers --reason Meant --review
        ship asks
        status --fetch --forecast
        land asks
        dispatch Looks --kind scout --wait --run 'echo found >$VEXILLUM_REPORT'
        report looks
        strike looks
        dispatch Manual --harness manual
        @pause Lunch
        @ask Why?
        prompt manual More
        stop manual
        resume manual
        redispatch manual
        attach manual -- save manual
        finish manual
        land manual
        show manual
        add --plan ../plan
        start planned
        sync
        work --once --lease 1s
        lane run Lane --task t_1
        lane accept t_1
        lane skip --reason Quicker
        hook post-merge
        show nothing
        land
    "#;
    let mut calls = Vec::new();
    for verb in script.trim().lines().map(str::trim) {
        let place = if verb.starts_with('@') {
            r.camp("manual")
        } else {
            r.clone()
        };
        let ran = place.run(f!("git vx --json {}", verb.trim_start_matches('@')));
        let json =
            serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{verb}: {}", ran.stderr));
        calls.push(Call {
            verb,
            code: ran.code,
            json,
        });
    }
    calls
}

fn transcript(calls: Vec<Call>) -> String {
    let mut told = String::new();
    for Call {
        verb,
        code,
        mut json,
    } in calls
    {
        // These return while a soldier is at work, so only their keys are steady.
        if verb.starts_with("start asks") || verb.starts_with("decide") {
            let task = json.pointer("/tasks/0").unwrap_or(&json);
            let keys: Vec<String> = task.as_object().unwrap().keys().cloned().collect();
            json = keys.join(" ").into();
        }
        told += f!("$ git vx {verb}\nexit {code}\n{json}\n\n");
    }
    told
}

#[test]
fn the_json_of_every_verb() {
    // The output must not depend on whether this machine has a sandbox.
    let r = shipping::with_forge().confined("off");
    insta::assert_snapshot!(steady(&r, &transcript(every_verb(&r))));
    assert_eq!(
        r.json("doctor")["findings"][0]
            .as_object()
            .unwrap()
            .keys()
            .collect::<Vec<_>>(),
        ["topic", "level", "text", "fix"]
    );
    assert!(
        r.json("completions bash")["script"].is_string() && r.json("board")["tasks"].is_array()
    );
    if let Some(file) = std::env::var_os("WRITE_GOLDEN_LEDGER") {
        r.ok(f!(
            "git fast-export refs/vexillum/tasks refs/vexillum/receipts >{}",
            file.display()
        ));
    }
}

#[test]
fn a_ledger_of_format_1_opens_whole_and_can_be_written_to() {
    let r = Repo::with("--object-format=sha1");
    r.ok(f!(
        "git fast-import --quiet <{ROOT}/tests/golden/ledger-1.fast-export"
    ));
    let (original, events) = (
        r.ok("git rev-parse refs/vexillum/tasks"),
        r.ok("git log -p refs/vexillum/tasks"),
    );
    let documented = std::fs::read_to_string(format!("{ROOT}/docs/format.md")).unwrap();
    let types = "created queued claimed renewed started connected committed ended prompted decided redispatched waived checked reviewed shipped landing landed lane struck";
    for word in types.split(' ') {
        assert_has!(events, f!(r#""type":"{word}""#));
        assert_has!(documented, f!("| `{word}` |"));
    }
    let tasks = r.json("status --all")["tasks"]
        .as_array()
        .unwrap()
        .iter()
        .map(|task| r.show(&task["id"].to_string()))
        .collect::<Vec<_>>();
    let home = Regex::new(r#""[^"]*/projects/[^/]*/mail"#).unwrap();
    insta::assert_snapshot!(
        home.replace_all(&format!("{:#}", serde_json::json!(tasks)), "\"<home>/mail")
    );
    assert_eq!(
        r.ok("git vx report looks; git rev-parse refs/vexillum/tasks"),
        format!("found\n{original}")
    );
    r.ok("git vx strike planned; git vx add more --run true; git vx doctor");
}
