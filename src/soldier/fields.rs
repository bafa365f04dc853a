//! Reads the fields of an event by JSON pointer.
//!
//! A field that is missing, or of another type, reads as empty. No harness promises the shape of
//! its events, and one odd field must not hide the rest. That is safe because a turn ends cleanly
//! only on a closing event that is recognised.

use jiff::Timestamp;
use serde_json::Value;

use super::Signal;

pub fn text(value: &Value, pointer: &str) -> String {
    let field = value.pointer(pointer).and_then(Value::as_str);
    field.unwrap_or_default().to_owned()
}

pub fn count(value: &Value, pointer: &str) -> u64 {
    value.pointer(pointer).and_then(Value::as_u64).unwrap_or(0)
}

pub fn sum(value: &Value, pointers: &[&str]) -> u64 {
    pointers
        .iter()
        .map(|pointer| count(value, pointer))
        .fold(0, u64::saturating_add)
}

pub fn items<'a>(value: &'a Value, pointer: &str) -> &'a [Value] {
    match value.pointer(pointer) {
        Some(Value::Array(items)) => items,
        _ => &[],
    }
}

pub fn exit_code(value: &Value, pointer: &str) -> Option<i32> {
    value.pointer(pointer)?.as_i64()?.try_into().ok()
}

/// A field that holds seconds since the epoch.
pub fn time(value: &Value, pointer: &str) -> Option<Timestamp> {
    Timestamp::from_second(value.pointer(pointer)?.as_i64()?).ok()
}

/// `Connected`, if the field holds a conversation's id.
pub fn connected(value: &Value, pointer: &str) -> Vec<Signal> {
    match text(value, pointer).parse() {
        Ok(conversation) => vec![Signal::Connected(conversation)],
        // The turn can do without. The next one starts a new conversation.
        Err(_) => Vec::new(),
    }
}
