//! The two forms of MCP. Up to 2025-11-25 a client begins with `initialize`. From 2026-07-28 on there is
//! no session: each request names its version, and each result says what it is.

use serde_json::{Value, json};

use crate::rpc;

/// The newest first. The tools need nothing in which the older ones differ.
const VERSIONS: [&str; 5] = [
    "2026-07-28",
    "2025-11-25",
    "2025-06-18",
    "2025-03-26",
    "2024-11-05",
];
const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
const UNSUPPORTED_VERSION: i64 = -32022;

#[derive(Clone, Copy, PartialEq)]
pub enum Revision {
    WithSession,
    Stateless,
}

impl Revision {
    /// That of a request. The error is the answer to one whose version is not known.
    pub fn of(id: &Value, params: &Value) -> Result<Self, Value> {
        match params["_meta"][VERSION_KEY].as_str() {
            Some(version) if version == VERSIONS[0] => Ok(Self::Stateless),
            Some(version) if !VERSIONS.contains(&version) => {
                let mut failure =
                    rpc::failure(id, UNSUPPORTED_VERSION, "Unsupported protocol version");
                failure["error"]["data"] = json!({"supported": VERSIONS, "requested": version});
                Err(failure)
            }
            _ => Ok(Self::WithSession),
        }
    }

    pub fn result(self, id: &Value, mut result: Value) -> Value {
        if self == Self::Stateless {
            result["resultType"] = json!("complete");
            result["_meta"] = json!({"io.modelcontextprotocol/serverInfo": about()});
        }
        rpc::success(id, result)
    }

    /// For a result that a client could cache. Ours depend on how the server was started.
    pub fn list(self, id: &Value, mut result: Value) -> Value {
        if self == Self::Stateless {
            result["ttlMs"] = json!(0);
            result["cacheScope"] = json!("private");
        }
        self.result(id, result)
    }
}

/// The result of `initialize`.
pub fn greeting(params: &Value, instructions: &str) -> Value {
    let with_sessions = &VERSIONS[1..];
    let asked_for = with_sessions
        .iter()
        .find(|it| params["protocolVersion"] == **it);
    json!({
        "protocolVersion": asked_for.unwrap_or(&with_sessions[0]),
        "serverInfo": about(),
        "capabilities": {"tools": {}},
        "instructions": instructions,
    })
}

/// The result of `server/discover`.
pub fn discovery(instructions: &str) -> Value {
    json!({"supportedVersions": VERSIONS, "capabilities": {"tools": {}}, "instructions": instructions})
}

fn about() -> Value {
    json!({"name": "git-vx", "version": env!("CARGO_PKG_VERSION")})
}
