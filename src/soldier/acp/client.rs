//! Our half of a turn. Each request is sent when the one before it is answered: initialize, open the
//! conversation, choose the mode, the model and the effort, and prompt.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::{INITIALIZE, OPEN_SESSION, PROMPT, SET_EFFORT, SET_MODE, SET_MODEL, VERSION};
use crate::{
    rpc::{self, Incoming},
    soldier::{
        Access, Signal, Turn,
        driver::{Input, Outbox, Session},
        fields::{items, text},
    },
    task::ConversationId,
};

/// In these a model judges each permission, or nothing may be changed.
const UNFIT_MODES: [&str; 2] = ["auto", "plan"];
const MODE_THAT_ASKS: &str = "default";

pub struct Client {
    folder: PathBuf,
    /// What it must be able to write beside that.
    other_folders: Vec<PathBuf>,
    to_resume: Option<ConversationId>,
    model: Option<String>,
    effort: Option<String>,
    text: String,
    /// Known once the conversation is open.
    session_id: String,
    modes: Value,
    /// The agent's settings as it last listed them.
    options: Vec<Value>,
    is_prompted: bool,
    is_cancelled: bool,
}

/// Why the turn cannot go on.
type Obstacle = String;

impl Client {
    pub fn new(turn: &Turn) -> Self {
        let mut other_folders = super::other_folders(turn).to_vec();
        if let Access::Write { git, .. } = &turn.access {
            // An agent with a sandbox of its own could not commit without them.
            other_folders.extend(git.iter().filter(|folder| folder.is_dir()).cloned());
        }
        Self {
            folder: turn.folder.clone(),
            other_folders,
            to_resume: turn.conversation.clone(),
            model: turn.soldier.model.clone(),
            effort: turn.soldier.effort.clone(),
            text: turn.text.clone(),
            session_id: String::new(),
            modes: Value::Null,
            options: Vec::new(),
            is_prompted: false,
            is_cancelled: false,
        }
    }

    /// Takes in an answer, and returns the request that follows it.
    fn request_after(&mut self, answered: u64, result: &Value) -> Result<Value, Obstacle> {
        if answered == INITIALIZE {
            return self.open_session(result);
        }
        if answered == OPEN_SESSION {
            self.session_id = match &self.to_resume {
                Some(conversation) => conversation.to_string(),
                None => text(result, "/sessionId"),
            };
            self.modes = result["modes"].clone();
        }
        // Another model may have other efforts.
        if let Some(options) = result["configOptions"].as_array() {
            self.options.clone_from(options);
        }

        // Some agents forget these between two turns, so they are set every time.
        if answered < SET_MODE && self.is_in_unfit_mode() {
            let params = json!({"sessionId": self.session_id, "modeId": MODE_THAT_ASKS});
            return Ok(rpc::request(SET_MODE, "session/set_mode", params));
        }
        if answered < SET_MODEL
            && let Some(model) = &self.model
        {
            return Ok(self.set_model(model));
        }
        if answered < SET_EFFORT
            && let Some(effort) = &self.effort
        {
            return self.set_effort(effort);
        }
        self.is_prompted = true;
        let prompt = json!([{"type": "text", "text": self.text}]);
        let params = json!({"sessionId": self.session_id, "prompt": prompt});
        Ok(rpc::request(PROMPT, "session/prompt", params))
    }

    fn open_session(&self, greeting: &Value) -> Result<Value, Obstacle> {
        let version = &greeting["protocolVersion"];
        if *version != VERSION {
            return Err(format!(
                "it speaks version {version} of ACP, and not {VERSION}"
            ));
        }
        let capabilities = &greeting["agentCapabilities"];
        let can = |what: &str| capabilities["sessionCapabilities"][what].is_object();

        let mut params = json!({"cwd": self.folder, "mcpServers": []});
        if can("additionalDirectories") {
            params["additionalDirectories"] = json!(self.other_folders);
        }
        let Some(conversation) = &self.to_resume else {
            return Ok(rpc::request(OPEN_SESSION, "session/new", params));
        };
        params["sessionId"] = json!(conversation);
        if capabilities["loadSession"] == true {
            return Ok(rpc::request(OPEN_SESSION, "session/load", params));
        }
        if can("resume") {
            return Ok(rpc::request(OPEN_SESSION, "session/resume", params));
        }
        // The runner then begins a new conversation, with the whole brief.
        Err("it cannot resume a conversation".to_owned())
    }

    fn is_in_unfit_mode(&self) -> bool {
        let available = items(&self.modes, "/availableModes");
        UNFIT_MODES.contains(&text(&self.modes, "/currentModeId").as_str())
            && available.iter().any(|mode| mode["id"] == MODE_THAT_ASKS)
    }

    fn set_model(&self, model: &str) -> Value {
        let Some(option) = self.option_for(&["model"]) else {
            // This was the way before the protocol had options.
            let params = json!({"sessionId": self.session_id, "modelId": model});
            return rpc::request(SET_MODEL, "session/set_model", params);
        };
        // A model that is not listed may still work, and the agent can refuse it itself.
        let value = value_named(option, model).unwrap_or_else(|| model.to_owned());
        self.set_option(SET_MODEL, option, &value)
    }

    fn set_effort(&self, effort: &str) -> Result<Value, Obstacle> {
        let Some(option) = self.option_for(&["thought_level", "thinking"]) else {
            return Err("it offers no choice of effort".to_owned());
        };
        let Some(value) = value_named(option, effort) else {
            let known: Vec<String> = choices(option).map(|it| text(it, "/value")).collect();
            return Err(format!(
                "it has no effort `{effort}`, only {}",
                known.join(", ")
            ));
        };
        Ok(self.set_option(SET_EFFORT, option, &value))
    }

    fn option_for(&self, categories: &[&str]) -> Option<&Value> {
        let is_wanted = |option: &&Value| categories.contains(&text(option, "/category").as_str());
        self.options.iter().find(is_wanted)
    }

    fn set_option(&self, id: u64, option: &Value, value: &str) -> Value {
        let params =
            json!({"sessionId": self.session_id, "configId": option["id"], "value": value});
        rpc::request(id, "session/set_config_option", params)
    }

    /// A refusal would end the turn of some agents, and others never ask. So it is the sandbox that
    /// limits them. The choice is for once, since a lasting one may be written to the user's settings.
    fn permission(&self, params: &Value) -> Value {
        let offered = items(params, "/options");
        let of_kind = |kind: &str| offered.iter().find(|option| option["kind"] == kind);
        let outcome = match of_kind("allow_once").or_else(|| of_kind("allow_always")) {
            Some(option) if !self.is_cancelled => {
                json!({"outcome": "selected", "optionId": option["optionId"]})
            }
            _ => json!({"outcome": "cancelled"}),
        };
        json!({"outcome": outcome})
    }

    fn go_on(&mut self, answered: u64, result: &Value, outbox: &mut Outbox) -> Vec<Signal> {
        let mut signals = Vec::new();
        // The answer to a resumption does not name the conversation.
        if answered == OPEN_SESSION {
            signals.extend(self.to_resume.clone().map(Signal::Connected));
        }
        match self.request_after(answered, result) {
            Ok(request) => outbox.send(request),
            Err(obstacle) => {
                signals.push(Signal::Failed(obstacle));
                outbox.close();
            }
        }
        signals
    }
}

impl Session for Client {
    fn start(&mut self) -> Input {
        Input::Messages {
            first: super::initialize(),
        }
    }

    fn receive(&mut self, event: &Value, _decoded: &[Signal], outbox: &mut Outbox) -> Vec<Signal> {
        match Incoming::parse(event) {
            Some(Incoming::Success { id: PROMPT, .. } | Incoming::Failure { .. }) => outbox.close(),
            Some(Incoming::Success { id, result }) if !self.is_prompted => {
                return self.go_on(id, result, outbox);
            }
            Some(Incoming::Request {
                id,
                method: "session/request_permission",
                params,
            }) => outbox.send(rpc::success(id, self.permission(params))),
            // Without an answer, it would wait for ever.
            Some(Incoming::Request { id, .. }) => outbox.send(rpc::decline(id, "Method not found")),
            Some(Incoming::Success { .. } | Incoming::Notification { .. }) | None => {}
        }
        Vec::new()
    }

    fn cancel(&mut self) -> Option<Value> {
        if !self.is_prompted {
            return None;
        }
        self.is_cancelled = true;
        let params = json!({"sessionId": self.session_id});
        Some(rpc::notification("session/cancel", params))
    }
}

/// An option lists its choices either directly or in groups.
fn choices(option: &Value) -> impl Iterator<Item = &Value> {
    items(option, "/options")
        .iter()
        .flat_map(|entry| match items(entry, "/options") {
            [] => std::slice::from_ref(entry),
            grouped => grouped,
        })
}

/// People know a choice by the name that the agent shows, which may not be its value.
fn value_named(option: &Value, name: &str) -> Option<String> {
    let by = |key: &str| choices(option).find(|choice| choice[key] == name);
    Some(text(by("value").or_else(|| by("name"))?, "/value"))
}
