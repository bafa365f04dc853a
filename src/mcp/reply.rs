//! What a call returns: one text, short enough for every client to give the model all of it.
//!
//! There is no `structuredContent`, since Codex would show that alone, even for an error.

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::{Leave, leave};
use crate::{
    api::{Answer, TaskView},
    refusal::{Hint, Refusal},
    task::{Action, Step},
    text::printable,
    view::gist,
};

// In bytes. Codex cuts the middle out of a result of much more than 9,000, which these stay below.
const ROOM_FOR_BODY: usize = 6_000;
const ROOM_FOR_ERROR: usize = 1_800;
const ROOM_FOR_NOTES: usize = 800;
/// For each string about a task in a list.
const LONGEST_STRING: usize = 400;

/// The keys of a task that it has in a list.
const KEYS_IN_BRIEF: [&str; 11] = [
    "id", "title", "status", "phase", "harness", "summary", "decision", "notices", "race",
    "landed", "pr",
];

pub struct Reply {
    body: Body,
    refusal: Option<Refusal>,
}

enum Body {
    Object(Map<String, Value>),
    Text(String),
}

impl Reply {
    pub fn of_error(error: &anyhow::Error) -> Self {
        Self {
            body: Body::Text(String::new()),
            refusal: Some(Refusal::of(error)),
        }
    }

    pub fn of_tasks(answer: Answer<Vec<TaskView>>, allowed: &[Leave]) -> Self {
        let tasks = as_many_as_fit(&answer.value, allowed);
        let left_out = answer.value.len() - tasks.len();
        let mut reply = Self {
            body: Body::Object(Map::new()),
            refusal: answer.refusal,
        };
        reply.add("tasks", tasks.into());
        if left_out > 0 {
            reply.add(
                "more",
                json!(format!("{left_out} more are not shown; status lists them")),
            );
        }
        reply
    }

    /// Those of `views` from `offset` on.
    pub fn of_listing(views: &[TaskView], offset: usize, allowed: &[Leave]) -> Self {
        let tasks = as_many_as_fit(views.get(offset..).unwrap_or_default(), allowed);
        let next = offset.saturating_add(tasks.len());
        let mut reply = Self {
            body: Body::Object(Map::new()),
            refusal: None,
        };
        reply.add("tasks", tasks.into());
        if next < views.len() {
            reply.add(
                "more",
                json!(format!(
                    "{} more; call again with offset {next}",
                    views.len() - next
                )),
            );
        }
        reply
    }

    /// The part of `text` that begins at `offset`, or with none its end.
    pub fn of_text(text: String, offset: Option<usize>) -> Self {
        let text = printable(&text);
        let start =
            text.ceil_char_boundary(offset.unwrap_or(text.len().saturating_sub(ROOM_FOR_BODY)));
        let end = text.floor_char_boundary(start + ROOM_FOR_BODY);
        let mut part = text[start..end].to_owned();
        if end < text.len() {
            part += &format!(
                "\n[Bytes {start} to {end} of {}. For more, call again with offset {end}.]",
                text.len()
            );
        } else if start > 0 {
            part += &format!("\n[This is the end, from offset {start} on.]");
        }
        Self {
            body: Body::Text(part),
            refusal: None,
        }
    }

    pub fn add(&mut self, key: &str, mut value: Value) {
        if let Body::Object(fields) = &mut self.body {
            shorten(&mut value);
            fields.insert(key.to_owned(), value);
        }
    }

    /// `notes` are what the verb would have printed on its way.
    pub fn into_result(self, notes: &[String]) -> Value {
        let mut parts = Vec::from_iter(self.refusal.as_ref().map(describe));
        let notes = cut(&printable(&notes.join("\n")), ROOM_FOR_NOTES);
        match self.body {
            Body::Text(text) => parts.extend([text, notes]),
            Body::Object(mut fields) => {
                if !notes.is_empty() {
                    fields.insert("notes".to_owned(), notes.into());
                }
                parts.push(Value::from(fields).to_string());
            }
        }
        parts.retain(|part| !part.is_empty());
        json!({"content": [{"type": "text", "text": parts.join("\n")}], "isError": self.refusal.is_some()})
    }
}

/// A task with all its keys that say anything. The prompt comes last, since it may be long.
pub fn in_full(view: &TaskView, allowed: &[Leave]) -> Result<String> {
    let mut fields: Map<String, Value> = serde_json::from_value(serde_json::to_value(view)?)?;
    fields.insert("next".to_owned(), next_calls(view, allowed));
    if let Some(prompt) = fields.shift_remove("prompt") {
        fields.insert("prompt".to_owned(), prompt);
    }
    fields.retain(|_, value| says_anything(value));
    Ok(Value::from(fields).to_string())
}

fn as_many_as_fit(views: &[TaskView], allowed: &[Leave]) -> Vec<Value> {
    let mut tasks = Vec::new();
    let mut size = 0;
    for view in views {
        let mut task = in_brief(view, allowed);
        if task.to_string().len() > ROOM_FOR_BODY {
            task = json!({"id": task["id"], "phase": task["phase"], "more": "show has the rest"});
        }
        size += task.to_string().len() + 1;
        if size > ROOM_FOR_BODY + 1 {
            break;
        }
        tasks.push(task);
    }
    tasks
}

fn in_brief(view: &TaskView, allowed: &[Leave]) -> Value {
    let mut whole = serde_json::to_value(view).unwrap_or_default();
    let mut fields = Map::new();
    for key in KEYS_IN_BRIEF {
        fields.insert(key.to_owned(), whole[key].take());
    }
    if !view.is_mine {
        fields.insert("owner".to_owned(), whole["owner"].take());
    }
    fields.insert("now".to_owned(), gist::standing(view).into());
    fields.insert("next".to_owned(), next_calls(view, allowed));
    fields.retain(|_, value| says_anything(value));
    let mut task = Value::from(fields);
    shorten(&mut task);
    task
}

fn says_anything(value: &Value) -> bool {
    !value.is_null() && *value != json!([]) && *value != json!("")
}

fn shorten(value: &mut Value) {
    match value {
        Value::String(text) => *text = cut(&printable(text), LONGEST_STRING),
        Value::Array(items) => {
            for item in items {
                shorten(item);
            }
        }
        Value::Object(fields) => {
            for field in fields.values_mut() {
                shorten(field);
            }
        }
        _ => {}
    }
}

fn cut(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    format!(
        "{}…",
        &text[..text.floor_char_boundary(limit - '…'.len_utf8())]
    )
}

fn describe(refusal: &Refusal) -> String {
    let mut text = format!("error ({}): {}", refusal.code, refusal.message);
    // The hint comes before the evidence, which may be cut.
    if let Some(hint) = &refusal.hint {
        text += &format!("\nhint: {}", spell_hint(hint));
    }
    for line in refusal
        .evidence
        .iter()
        .cloned()
        .chain(refusal.parts.iter().map(Refusal::in_full))
    {
        text += &format!("\n  {line}");
    }
    cut(&printable(&text), ROOM_FOR_ERROR)
}

pub fn spell_hint(hint: &Hint) -> String {
    let parts = hint
        .words
        .iter()
        .cloned()
        .chain(hint.step.as_ref().map(spell));
    parts.collect::<Vec<_>>().join(": ")
}

fn next_calls(view: &TaskView, allowed: &[Leave]) -> Value {
    let task = &view.task;
    let call = |step: &Step| match step {
        Step::On(_, action) if leave::require_for(task, *action, allowed).is_err() => {
            for_the_user(step)
        }
        // A wait for one task of a race could end before that is judged.
        Step::On(_, Action::Wait) if task.is_contending() => {
            let ids: Vec<String> = task.racers().iter().map(ToString::to_string).collect();
            format!("wait ids=[{}]", ids.join(","))
        }
        _ => spell(step),
    };
    view.next.iter().map(call).collect()
}

/// A step as a call of a tool. One for which there is no tool is left to the user.
fn spell(step: &Step) -> String {
    let (id, action) = match step {
        Step::On(id, action) => (id, *action),
        Step::Next(id) => (id, Action::Show),
        Step::With(id, Action::Log, _) => (id, Action::Log),
        Step::WaitForNews => return "wait".to_owned(),
        Step::Status => return "status".to_owned(),
        Step::ListAll => return "status all=true".to_owned(),
        Step::Models => return "models".to_owned(),
        _ => return for_the_user(step),
    };
    let verb = crate::view::step::verb(action);
    match action {
        Action::Show => format!("show id={id}"),
        Action::Diff | Action::Log | Action::Report => format!("show id={id} part={verb}"),
        Action::Wait | Action::Land => format!("{verb} ids=[{id}]"),
        Action::Discard => format!("steer id={id} action=discard"),
        Action::Decide | Action::Prompt => format!("steer id={id} action={verb} text=…"),
        Action::Resume
        | Action::Stop
        | Action::Redispatch
        | Action::Finish
        | Action::Verify
        | Action::Strike => {
            format!("steer id={id} action={verb}")
        }
        _ => for_the_user(step),
    }
}

fn for_the_user(step: &Step) -> String {
    format!("the user can run: {step}")
}
