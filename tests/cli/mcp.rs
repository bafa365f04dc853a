//! `git vx mcp`, spoken to line by line. `tests/real/mcp.rs` has the real clients.

use std::{
    io::{BufRead, BufReader, Lines, Write},
    process::{Child, ChildStdout, Stdio},
};

use serde_json::{Value, json};

use crate::support::Repo;

struct Client {
    server: Child,
    lines: Lines<BufReader<ChildStdout>>,
    progress: Vec<Value>,
}

impl Client {
    fn start(r: &Repo, flags: &str) -> Self {
        let mut command = r.command("git-vx");
        command.arg("mcp").args(flags.split_whitespace());
        let mut server = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let lines = BufReader::new(server.stdout.take().unwrap()).lines();
        Self {
            server,
            lines,
            progress: Vec::new(),
        }
    }

    fn send(&mut self, line: impl ToString) {
        writeln!(self.server.stdin.as_ref().unwrap(), "{}", line.to_string()).unwrap();
    }

    fn answer(&mut self) -> Value {
        loop {
            let message: Value =
                serde_json::from_str(&self.lines.next().unwrap().unwrap()).unwrap();
            if message["method"] != "notifications/progress" {
                return message;
            }
            self.progress.push(message["params"].clone());
        }
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
        self.answer()
    }

    /// Whether it is an error, and its text.
    fn call(&mut self, tool: &str, arguments: Value) -> (bool, String) {
        let params = json!({"name": tool, "arguments": arguments, "_meta": {"progressToken": "p"}});
        let result = self.ask("tools/call", params)["result"].take();
        let text = result["content"][0]["text"].as_str().unwrap().to_owned();
        assert!(text.len() < 9000, "{} bytes", text.len());
        (result["isError"] == true, text)
    }

    #[track_caller]
    fn text(&mut self, tool: &str, arguments: Value) -> String {
        let (is_error, text) = self.call(tool, arguments);
        assert!(!is_error, "{text}");
        text
    }

    #[track_caller]
    fn ok(&mut self, tool: &str, arguments: Value) -> Value {
        serde_json::from_str(&self.text(tool, arguments)).unwrap()
    }

    #[track_caller]
    fn refused(&mut self, tool: &str, arguments: Value) -> String {
        let (is_error, text) = self.call(tool, arguments);
        assert!(is_error, "{text}");
        text
    }

    fn dispatch(&mut self) -> Value {
        self.ok("dispatch", json!({"prompt": "Work", "profile": "script"}))["tasks"][0]["id"].take()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // This closes its stdin first.
        _ = self.server.wait();
    }
}

fn with_profile(soldier: &str) -> Repo {
    let r = Repo::new();
    r.write(
        ".vexillum/models.json",
        json!({"profiles": {"script": {"run": soldier}}}).to_string(),
    );
    r.configure("[[check]]\nrun = 'true'");
    r
}

#[test]
fn a_task_is_dispatched_answered_read_and_landed() {
    let r = with_profile(
        "if [ $VEXILLUM_TURN = 1 ]; then git vx ask Which?; else await go; save a; fi",
    );
    r.script(".git/hooks/post-merge", "echo noise; cat");
    let mut client = Client::start(&r.clone().env("VEXILLUM_TEST_DELAY", "100ms"), "");
    let id = client.dispatch();
    let short = id.as_str().unwrap();

    let news = client.ok("wait", json!({}));
    assert_eq!(news["tasks"][0]["decision"]["question"], "Which?");
    assert_has!(
        news["tasks"][0]["next"][0],
        f!("steer id={short} action=decide")
    );
    client.ok(
        "steer",
        json!({"id": id, "action": "decide", "text": "This"}),
    );
    let waited = client.ok("wait", json!({"cursor": news["cursor"], "seconds": 1}));
    assert_has!(waited["outcome"], "still waiting");
    assert_eq!(client.progress[0]["progressToken"], "p");

    r.ok("touch $T/go");
    assert_eq!(
        client.ok("wait", json!({"ids": [id]}))["tasks"][0]["phase"],
        "ready"
    );
    assert_has!(
        client.text("show", json!({"id": id, "part": "diff"})),
        "+++ b/a"
    );
    assert_has!(client.ok("show", json!({"id": id}))["next"], "land ids=");
    assert_has!(client.text("models", Value::Null), "1 task here");
    let landed = client.ok("land", json!({"ids": [id]}));
    assert_eq!(landed["tasks"][0]["phase"], "landed");
    r.ok("test -e a");
    assert_eq!(client.ok("status", json!({}))["tasks"], json!([]));
}

#[test]
fn it_speaks_both_revisions_and_survives_what_is_no_request() {
    let r = Repo::new();
    let mut client = Client::start(&r, "");
    for (asked, agreed) in [("2025-06-18", "2025-06-18"), ("1999-01-01", "2025-11-25")] {
        let greeting = client.ask("initialize", json!({"protocolVersion": asked}));
        assert_eq!(greeting["result"]["protocolVersion"], agreed);
    }
    let naming = |version| json!({"_meta": {"io.modelcontextprotocol/protocolVersion": version}});
    assert_has!(
        client.ask("server/discover", naming("2026-07-28"))["result"],
        "supportedVersions",
        "ttlMs"
    );
    assert_eq!(
        client.ask("tools/list", naming("2026-07-28"))["result"]["resultType"],
        "complete"
    );
    assert_eq!(
        client.ask("tools/list", naming("2099-01-01"))["error"]["code"],
        -32022
    );
    assert_eq!(
        client.ask("resources/list", json!({}))["error"]["code"],
        -32601
    );
    assert_eq!(
        client.ask("tools/call", json!({"name": "exec"}))["error"]["code"],
        -32602
    );
    for (line, code) in [("{oops", -32700), ("[1]", -32600), ("7", -32600)] {
        client.send(f!("\r\n{line}\r"));
        assert_eq!(client.answer()["error"]["code"], code);
    }
    assert_has!(client.refused("show", json!({})), "`id` is missing");
    assert_has!(
        client.refused("wait", json!({"ids": "a"})),
        "a list of strings"
    );
    assert_has!(
        client.refused("dispatch", json!({"promt": "a"})),
        "did you mean `prompt`"
    );
    assert_has!(client.refused("show", json!({"id": "none"})), "not_found");
}

#[test]
fn the_model_gets_no_command_waiver_level_or_push_unless_the_user_allows_it() {
    let r = with_profile("save a");
    let guarded = [
        ("commands", json!({"run": "save a"})),
        ("commands", json!({"check": ["true"]})),
        ("commands", json!({"acp": "true"})),
        ("waivers", json!({"allow": ["scope"], "reason": "x"})),
        ("sandbox", json!({"sandbox": "off"})),
        ("ship", json!({"ship": true})),
    ];
    let mut client = Client::start(&r, "");
    let listed = client.ask("tools/list", json!({})).to_string();
    for (leave, mut arguments) in guarded {
        let name = arguments
            .as_object()
            .unwrap()
            .keys()
            .next()
            .unwrap()
            .clone();
        assert!(!listed.contains(f!("\"{name}\"")), "{name}");
        arguments["prompt"] = json!("Work");
        assert_has!(client.refused("dispatch", arguments), f!("--allow {leave}"));
    }
    client.refused("dispatch", json!({"prompt": "Work", "harness": "shell"}));
    assert_has!(client.refused("ship", json!({"id": "any"})), "--allow ship");
    assert_has!(
        client.refused("land", json!({"ids": ["any"], "check": ["true"]})),
        "--allow commands"
    );
    assert_eq!(r.json("status --all")["tasks"], json!([]));

    // It is held whether or not a runner has tried to land it, and `finish` does not change that.
    let held = r.done("save .mcp.json {}");
    client.refused("land", json!({"ids": [held]}));
    client.ok("steer", json!({"id": held, "action": "finish"}));
    client.refused("land", json!({"ids": [held]}));
    assert_has!(
        client.ok("show", json!({"id": held}))["next"][0],
        "the user can run"
    );
    assert_has!(
        client.refused("land", json!({"ids": [held]})),
        "held for a person",
        "--allow waivers"
    );
    let mut trusted = Client::start(&r, "--allow commands,waivers");
    trusted.ok("land", json!({"ids": [held]}));
    trusted.ok("dispatch", json!({"prompt": "Work", "run": "true"}));
}

#[test]
fn neither_a_prompt_nor_an_old_base_gets_round_what_is_not_allowed() {
    let r = crate::shipping::with_forge();
    r.write(
        "../home/.vexillum/models.json",
        r#"{"profiles": {"script": {"run": "true"}}}"#,
    );
    let shipped = r.done("save a");
    r.ok(f!("git vx ship {shipped}; git branch old"));
    r.configure("sandbox.level = 'repo'");
    let mut client = Client::start(&r, "");
    let prompt = json!({"id": shipped, "action": "prompt", "text": "More"});
    assert_has!(client.refused("steer", prompt), "--allow ship");

    let id = client.ok(
        "dispatch",
        json!({"prompt": "Work", "profile": "script", "base": "old"}),
    )["tasks"][0]["id"]
        .take();
    let note = r.ok(f!(
        "git notes --ref=vexillum show {} | head -1",
        id.as_str().unwrap()
    ));
    assert_has!(note, r#""sandbox":"repo""#);
}

#[test]
fn settings_that_the_model_may_have_edited_run_nothing() {
    let r = with_profile("await go; save a");
    // What the user had left uncommitted before the server started counts.
    r.write(".vexillum/config.toml", "[[check]]\nrun = 'test -e a'");
    let mut client = Client::start(&r, "");
    let arguments = json!({"prompt": "Work", "profile": "script", "land": true});
    let id = client.ok("dispatch", arguments.clone())["tasks"][0]["id"].take();

    r.write(
        ".vexillum/config.toml",
        "[[check]]\nrun = 'touch $T/escaped'",
    );
    assert_has!(
        client.refused("dispatch", arguments),
        "edited since the MCP server started"
    );
    r.ok("touch $T/go");
    client.call("wait", json!({"ids": [id]}));
    client.refused("land", json!({"ids": [id]}));
    r.ok("test ! -e $T/escaped");
    // Nor can it do away with the user's uncommitted check.
    for undo in ["git checkout .vexillum", "rm .vexillum/config.toml"] {
        r.ok(undo);
        assert_has!(client.refused("land", json!({"ids": [id]})), "edited since");
    }
    r.configure("[[check]]\nrun = 'test -d .'");
    client.dispatch();
}

#[test]
fn long_answers_come_in_parts_that_add_up() {
    let r = with_profile("seq 9000; seq 4000 | sed s/$/é/ >a; git add a; git commit -qm A");
    r.write(
        "../plan",
        format!(
            "[[task]]\nprompt = '{}'\nrun = 'true'\n",
            "\u{1f600}\"".repeat(99)
        )
        .repeat(60),
    );
    r.ok("git vx add --plan ../plan");
    let mut client = Client::start(&r, "");
    let id = client.dispatch();
    client.ok("wait", json!({"ids": [id]}));
    assert_has!(
        client.text("show", json!({"id": id, "part": "log"})),
        "\n9000\n",
        "This is the end"
    );

    let number_after = |text: &str| -> usize {
        let rest = text.rsplit_once("again with offset ").unwrap().1;
        rest.trim_end_matches(['.', ']']).parse().unwrap()
    };
    let (mut diff, mut offset) = (String::new(), 0);
    loop {
        let part = client.text("show", json!({"id": id, "part": "diff", "offset": offset}));
        diff += part.rsplit_once("\n[").unwrap().0;
        if part.contains("This is the end") {
            break;
        }
        offset = number_after(&part);
    }
    assert_eq!(
        diff.lines().filter(|line| line.ends_with('é')).count(),
        4000
    );

    let mut page = client.ok("status", json!({}));
    assert_eq!(page["tasks"][0]["id"], id);
    let mut listed = page["tasks"].as_array().unwrap().len();
    while let Some(more) = page["more"].as_str() {
        page = client.ok("status", json!({"offset": number_after(more)}));
        listed += page["tasks"].as_array().unwrap().len();
    }
    assert_eq!(listed, 61);
}

#[test]
fn a_cancelled_wait_or_a_closed_client_stops_no_task_and_a_soldier_gets_no_tools() {
    let r = with_profile("await go; save a");
    let mut client = Client::start(&r, "");
    let id = client.dispatch();
    let wait = json!({"name": "wait", "arguments": {"ids": [id]}});
    client.send(json!({"jsonrpc": "2.0", "id": "w", "method": "tools/call", "params": wait}));
    client.send(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": "w"}}));
    assert_eq!(client.ask("ping", json!({}))["id"], 1);
    drop(client);

    let id = id.as_str().unwrap();
    let tools = Client::start(&r.camp(id), "").ask("tools/list", json!({}));
    assert_eq!(tools["result"]["tools"], json!([]));
    r.ok("touch $T/go");
    assert_eq!(r.settle(id), "done");
}

#[test]
fn init_registers_it_beside_other_servers_and_takes_it_out_again() {
    let r = Repo::new().env("MY_PROVIDER_KEY", "its-value");
    let codex = "\u{feff}model = 'mine' # kept\r\n[mcp_servers.other]\r\ncommand = 'x'";
    r.write(".codex/config.toml", codex);
    r.write(
        ".mcp.json",
        "\u{feff}{\r\n\t\"mcpServers\": {\r\n\t\t\"other\": {\"args\": [1, 2]}\r\n\t}\r\n}",
    );
    r.write("opencode.json", "{\n  // Mine.\n  \"model\": \"a/b\",\n}\n");
    r.ok("git add .; git commit -qm Agents");

    assert_has!(
        r.ok("git vx init --agents >&2; cat opencode.json"),
        "// Mine.",
        "\"local\""
    );
    let registered = r.ok("cat .codex/config.toml .mcp.json");
    assert_has!(
        registered,
        "[mcp_servers.vx]\r\n",
        "\"MY_PROVIDER_KEY\"",
        "\"other\": {\"args\": [1, 2]}",
        "\"vx\": {"
    );
    assert!(!registered.contains("its-value"));
    assert_eq!(r.json("init --agents")["changes"], json!([]));
    r.ok("git vx init --remove; git diff --exit-code");

    // Our markers, around a table that the user has made their own.
    let own = "# git vx: begin\n[mcp_servers.mine]\ncommand = 'x'\n# git vx: end";
    r.write(".codex/config.toml", own);
    let both = r.ok("git vx init --agents >&2; cat .codex/config.toml");
    assert_has!(both, "[mcp_servers.mine]", "[mcp_servers.vx]");
    r.ok("git vx init --remove; git vx init --remove");
    assert_eq!(r.ok("cat .codex/config.toml; git checkout -q .codex"), own);

    r.write(
        ".mcp.json",
        r#"{"mcpServers": {"vx": {"command": "git", "args": ["vx", "mcp", "--allow", "ship"]}}}"#,
    );
    r.write("opencode.json", "{ oops");
    assert_has!(
        r.ok("git commit -qam Mine; git vx init --agents"),
        "could not be added to opencode.json"
    );
    r.ok("git vx init --remove; git diff --exit-code");
}
