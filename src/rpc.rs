//! JSON-RPC 2.0 with one message on each line. Codex's goals, ACP and MCP all speak it.

use serde_json::{Value, json};

pub const PARSE_ERROR: i64 = -32700;
pub const INVALID_REQUEST: i64 = -32600;
const METHOD_NOT_FOUND: i64 = -32601;
pub const INVALID_PARAMS: i64 = -32602;

pub enum Incoming<'a> {
    /// It waits for an answer that carries `id`.
    Request {
        id: &'a Value,
        method: &'a str,
        params: &'a Value,
    },
    Notification {
        method: &'a str,
        params: &'a Value,
    },
    /// The answer to a request of ours, which all have numbers as ids.
    Success {
        id: u64,
        result: &'a Value,
    },
    /// A request of ours failed.
    Failure {
        error: &'a Value,
    },
}

impl<'a> Incoming<'a> {
    /// None for JSON that is no such message.
    pub fn parse(message: &'a Value) -> Option<Self> {
        let params = &message["params"];
        let error = &message["error"];
        match (message["method"].as_str(), message.get("id")) {
            (Some(method), Some(id)) => Some(Self::Request { id, method, params }),
            (Some(method), None) => Some(Self::Notification { method, params }),
            (None, Some(_)) if error.is_object() => Some(Self::Failure { error }),
            (None, Some(id)) => Some(Self::Success {
                id: id.as_u64()?,
                result: message.get("result")?,
            }),
            (None, None) => None,
        }
    }
}

pub fn request(id: u64, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
}

pub fn notification(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "method": method, "params": params})
}

pub fn success(id: &Value, result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "result": result})
}

pub fn failure(id: &Value, code: i64, message: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}})
}

/// The answer to a request that we do not serve.
pub fn decline(id: &Value, why: &str) -> Value {
    failure(id, METHOD_NOT_FOUND, why)
}
