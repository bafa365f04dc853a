//! The outside programs and the scripted model, for these tests and for the benchmark.

use std::{
    io::{BufRead, BufReader},
    path::Path,
    process::{Child, Stdio},
};

use serde_json::{Value, json};

use crate::support::{ROOT, Repo};

/// The folders under `$VX_TOOLS` whose programs are put on PATH. See `tests/real/install`.
const TOOLS_ON_PATH: [&str; 4] = ["node", "npm", "forges", "python"];

/// A repository with the folder of the outside programs in `$TOOLS`, and none of them on PATH. With
/// them, `doctor` would start every agent.
pub fn plain_repo() -> Repo {
    let tools = std::env::var("VX_TOOLS").expect("run these tests through tests/real/run");
    assert!(!has_default_route(), "this network has a way out");
    // Not under `/tmp`, which Codex's sandbox leaves writable.
    Repo::under(Path::new("/var/tmp"), "").env("TOOLS", tools)
}

/// A repository with the outside programs on PATH.
pub fn repo() -> Repo {
    let r = plain_repo();
    let tools = r.ok("echo $TOOLS");
    let mut path = r.ok("echo $PATH");
    for folder in TOOLS_ON_PATH {
        path += &format!(":{tools}/{folder}/bin");
    }
    path += ":/usr/sbin";
    // The system may have a `node` too, which would come first on PATH.
    r.ok(f!("ln -s {tools}/node/bin/node $T/bin/node"));
    r.env("PATH", path)
}

fn has_default_route() -> bool {
    let routes = std::fs::read_to_string("/proc/net/route").unwrap();
    // The second column is a route's destination, which is 0.0.0.0 for the default one.
    let mut destinations = routes.lines().filter_map(|route| route.split('\t').nth(1));
    destinations.any(|destination| destination == "00000000")
}

/// A child that is ended, by its id, when the test ends.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        // Either fails only if the child has already gone.
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// Starts one of the Python servers beside this file, and returns it with its port.
pub fn serve(r: &Repo, script: &str, arguments: &[&str]) -> (Running, String) {
    let mut child = r
        .command("python3")
        .args(["-B", &format!("{ROOT}/tests/real/{script}")])
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    // It prints the port once it is listening.
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let server = Running(child);
    let port = lines.next().expect("the server did not start").unwrap();
    (server, port)
}

/// Points `harness` at a model that follows `steps`. Its requests go to `$T/<harness>.requests`.
pub fn scripted(r: Repo, harness: &str, steps: Value) -> (Repo, Running) {
    let (model, port) = serve(
        &r,
        "model.py",
        &[
            &steps.to_string(),
            &format!("{}/{harness}.requests", r.top().display()),
        ],
    );
    let (url, home) = (format!("http://127.0.0.1:{port}"), r.at("home"));
    let r = match harness {
        "claude" => r
            .env("ANTHROPIC_BASE_URL", url)
            .env("ANTHROPIC_API_KEY", "dummy")
            .env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", 1)
            .env("CLAUDE_CODE_MAX_RETRIES", 1),
        "codex" => {
            let provider = format!(
                "name = 'mock'\nbase_url = '{url}/v1'\nwire_api = 'responses'\nenv_key = 'MOCK_API_KEY'\nstream_max_retries = 1"
            );
            // With no network, its analytics would delay each exit by five seconds.
            home.write(
                ".codex/config.toml",
                format!("model = 'mock-model'\nmodel_provider = 'mock'\n[analytics]\nenabled = false\n[model_providers.mock]\n{provider}"),
            );
            r.env("MOCK_API_KEY", "dummy")
        }
        "opencode" => {
            let model = json!({"reasoning": true, "cost": {"input": 1, "output": 2}});
            let provider = json!({"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": format!("{url}/v1"), "apiKey": "dummy"}, "models": {"mock-model": model, "chosen": model}});
            home.write(
                ".config/opencode/opencode.json",
                json!({"model": "mock/mock-model", "provider": {"mock": provider}}).to_string(),
            );
            r.env("OPENCODE_DISABLE_AUTOUPDATE", 1)
                .env("OPENCODE_DISABLE_MODELS_FETCH", 1)
        }
        "gemini" => {
            let settings = json!({"privacy": {"usageStatisticsEnabled": false}, "general": {"enableAutoUpdate": false, "maxAttempts": 1}});
            home.write(".gemini/settings.json", settings.to_string());
            r.env("GEMINI_API_KEY", "dummy")
                .env("GOOGLE_GEMINI_BASE_URL", url)
                .env("GEMINI_MODEL", "gemini-2.5-pro")
                .env("METADATA_SERVER_DETECTION", "none")
        }
        "copilot" => r
            .env("COPILOT_OFFLINE", true)
            .env("COPILOT_PROVIDER_BASE_URL", format!("{url}/v1"))
            .env("COPILOT_PROVIDER_API_KEY", "dummy")
            .env("COPILOT_MODEL", "mock-model"),
        "kimi" => r
            .env("KIMI_MODEL_NAME", "mock-model")
            .env("KIMI_MODEL_API_KEY", "dummy")
            .env("KIMI_MODEL_BASE_URL", format!("{url}/v1"))
            .env("KIMI_MODEL_PROVIDER_TYPE", "openai")
            .env("KIMI_DISABLE_TELEMETRY", 1)
            .env("KIMI_CODE_NO_AUTO_UPDATE", 1)
            .env("KIMI_LOOP_MAX_ATTEMPTS_PER_STEP", 1),
        "qwen" => {
            let settings = json!({"privacy": {"usageStatisticsEnabled": false}, "general": {"enableAutoUpdate": false}, "memory": {"enableManagedAutoMemory": false}, "ui": {"enableFollowupSuggestions": false}});
            home.write(".qwen/settings.json", settings.to_string());
            r.env("OPENAI_API_KEY", "dummy")
                .env("OPENAI_BASE_URL", format!("{url}/v1"))
                .env("OPENAI_MODEL", "mock-model")
        }
        _ => {
            let model = |id| json!({"id": id, "reasoning": true, "cost": {"input": 1, "output": 2, "cacheRead": 0, "cacheWrite": 0}});
            let provider = json!({"baseUrl": format!("{url}/v1"), "api": "openai-completions", "apiKey": "dummy", "models": [model("mock-model"), model("chosen")]});
            home.write(
                ".pi/agent/models.json",
                json!({"providers": {"mock": provider}}).to_string(),
            );
            r.env("PI_OFFLINE", 1)
        }
    };
    (r, model)
}
