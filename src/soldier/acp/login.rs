//! ACP has no question about a login. But an agent that lacks one refuses to open a conversation.

use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::{INITIALIZE, LOGIN_REQUIRED, OPEN_SESSION, events::Events};
use crate::{
    process::{Environment, Job, Limits, Observer, OrTrace, Stream, control::Control},
    rpc::{self, Incoming},
    soldier::{live::MessagePipe, transcript::EventStream},
    task::AcpLaunch,
};

const LONGEST_START: Duration = Duration::from_secs(60);

/// None if it does not tell. No model is called.
pub fn is_logged_in(environment: &Environment, program: &str, launch: AcpLaunch) -> Option<bool> {
    open_a_conversation(environment, program, launch).or_trace("ask an agent for its login")?
}

fn open_a_conversation(
    environment: &Environment,
    program: &str,
    launch: AcpLaunch,
) -> Result<Option<bool>> {
    // In an empty folder it loads no project's hooks or servers.
    let folder = tempfile::tempdir()?;
    let (pipe, stdin) = MessagePipe::open()?;
    pipe.send(super::initialize());
    let mut listener = Listener {
        stream: EventStream::new(Box::<Events>::default()),
        pipe,
        folder: folder.path().display().to_string(),
        is_logged_in: None,
    };
    let limits = Limits {
        total: Some(LONGEST_START),
        silence: None,
    };
    let mut job = Job::tool(environment, program);
    job.arg(launch.argument)
        .in_folder(folder.path())
        .limit(limits);
    job.supervise(&Control::default(), stdin, &mut listener)?;
    Ok(listener.is_logged_in)
}

struct Listener {
    stream: EventStream,
    pipe: MessagePipe,
    folder: String,
    is_logged_in: Option<bool>,
}

impl Observer for Listener {
    fn output(&mut self, stream: Stream, bytes: &[u8]) -> Result<bool> {
        if stream == Stream::Err {
            return Ok(true);
        }
        for event in self.stream.feed(bytes) {
            match Incoming::parse(&event.json) {
                Some(Incoming::Success { id: INITIALIZE, .. }) => {
                    let params = json!({"cwd": self.folder, "mcpServers": []});
                    self.pipe
                        .send(rpc::request(OPEN_SESSION, "session/new", params));
                }
                Some(Incoming::Success { .. }) => {
                    self.is_logged_in = Some(true);
                    return Ok(false);
                }
                Some(Incoming::Failure { error }) => {
                    if error["code"] == LOGIN_REQUIRED {
                        self.is_logged_in = Some(false);
                    }
                    return Ok(false);
                }
                _ => {}
            }
        }
        Ok(true)
    }
}
