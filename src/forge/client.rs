//! One HTTP request through `gh api`, `glab api` or `tea api`.
//!
//! Text travels as data and never as an argument, so that no title can pass for a flag.

use std::{fmt, path::Path, time::Duration};

use anyhow::Result;
use serde_json::Value;

use super::program_of;
use crate::{
    config::ForgeKind,
    process::{Environment, Job, Limits, Patience, TimedOut},
    refusal::Code,
    text::headline,
};

/// Later versions no longer give a pull request's `merge_commit_sha`.
const GITHUB_API_VERSION: &str = "X-GitHub-Api-Version: 2022-11-28";

/// A forge's CLI, and the server that it is to call.
pub enum Client {
    Gh { host: String },
    Glab { host: String },
    Tea { login: String },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    Get,
    Post,
    Put,
    Patch,
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Get => "GET",
            Self::Post => "POST",
            Self::Put => "PUT",
            Self::Patch => "PATCH",
        })
    }
}

pub struct Request {
    pub method: Method,
    pub path: String,
    /// A JSON object.
    body: Option<Value>,
    /// The statuses with which the forge may mean "not yet", so that the request is sent again.
    pub too_early: &'static [u16],
    /// For the CLI itself.
    flag: Option<&'static str>,
}

impl Request {
    pub fn get(path: &str) -> Self {
        Self {
            method: Method::Get,
            path: path.to_owned(),
            body: None,
            too_early: &[],
            flag: None,
        }
    }

    pub fn new(method: Method, path: &str, body: Value) -> Self {
        Self {
            method,
            body: Some(body),
            ..Self::get(path)
        }
    }

    pub fn with_flag(self, flag: &'static str) -> Self {
        Self {
            flag: Some(flag),
            ..self
        }
    }

    pub fn retry_on(self, too_early: &'static [u16]) -> Self {
        Self { too_early, ..self }
    }
}

/// As it is named in an error, without the query.
impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = self.path.split('?').next().unwrap_or_default();
        write!(f, "{} {path}", self.method)
    }
}

impl Client {
    pub fn program(&self) -> &'static str {
        program_of(match self {
            Self::Gh { .. } => ForgeKind::Github,
            Self::Glab { .. } => ForgeKind::Gitlab,
            Self::Tea { .. } => ForgeKind::Gitea,
        })
    }

    pub fn login_command(&self) -> String {
        match self {
            Self::Gh { host } => format!("gh auth login --hostname {host}"),
            Self::Glab { host } => format!("glab auth login --hostname {host}"),
            Self::Tea { .. } => "tea login add".to_owned(),
        }
    }

    pub fn send(&self, environment: &Environment, request: &Request) -> Result<Reply> {
        // It runs outside any repository, so that it has no remote of its own to guess from.
        let scratch = tempfile::tempdir()?;
        let mut job = Job::tool(environment, self.program());
        job.in_folder(scratch.path());
        job.args(["api", "-i", "-X", &request.method.to_string()]);
        self.choose_server(&mut job);
        ask_for_plain_output(&mut job);
        job.args(request.flag);
        if let Self::Gh { .. } = self {
            job.args(["-H", GITHUB_API_VERSION]);
        }

        let mut stdin = String::new();
        if let Some(body) = &request.body {
            match self {
                Self::Tea { .. } => add_fields(&mut job, body, scratch.path())?,
                Self::Gh { .. } | Self::Glab { .. } => {
                    job.args(["-H", "Content-Type: application/json", "--input", "-"]);
                    stdin = body.to_string();
                }
            }
        }
        job.arg(&request.path).limit(Limits {
            total: None,
            silence: Some(Patience::usual(environment).with_silence),
        });
        match job.output(stdin.as_bytes()) {
            Ok(output) => Ok(Reply::parse(&output.stdout, &output.stderr)),
            Err(error) if error.is::<TimedOut>() => Err(Code::Forge
                .because(format!("{} got no answer for {request}", self.program()))
                .evidence([error])
                .hint("try again once the forge answers")
                .into()),
            Err(error) => Err(error),
        }
    }

    fn choose_server(&self, job: &mut Job) {
        match self {
            // Unlike `--hostname`, these variables take a port.
            Self::Gh { host } => job.env("GH_HOST", host),
            Self::Glab { host } => job.env("GITLAB_HOST", host),
            Self::Tea { login } => job.arg(format!("--login={login}")),
        };
    }
}

/// No prompts, colours or notices of updates.
fn ask_for_plain_output(job: &mut Job) {
    job.env("GH_PROMPT_DISABLED", "1");
    job.env("GH_NO_UPDATE_NOTIFIER", "1");
    job.env("GLAB_CHECK_UPDATE", "false");
    job.env("NO_COLOR", "1");
    job.env_remove("CLICOLOR_FORCE");
    job.env_remove("GH_FORCE_TTY");
}

/// tea takes a body only field by field. It splits an argument at commas, so each text is put in
/// a file in `folder`, where it runs.
fn add_fields(job: &mut Job, body: &Value, folder: &Path) -> Result<()> {
    for (key, value) in body.as_object().into_iter().flatten() {
        job.arg("-F");
        if let Value::String(text) = value {
            std::fs::write(folder.join(key), text)?;
            job.arg(format!("{key}=@{key}"));
        } else {
            job.arg(format!("{key}={value}"));
        }
    }
    Ok(())
}

pub struct Reply {
    /// None if the CLI never got an answer.
    pub status: Option<u16>,
    /// The status line and the headers.
    head: String,
    pub body: String,
    stderr: String,
}

impl Reply {
    /// The CLI's exit code is of no use here, since tea exits 0 whatever the status is.
    pub fn parse(stdout: &[u8], stderr: &[u8]) -> Self {
        let stdout = String::from_utf8_lossy(stdout).replace('\r', "");
        let stderr = String::from_utf8_lossy(stderr).replace('\r', "");
        // gh and glab print the status line and the headers before the body, and tea on stderr.
        let (head, body) = if stdout.starts_with("HTTP/") {
            stdout.split_once("\n\n").unwrap_or((&stdout, ""))
        } else {
            (stderr.as_str(), stdout.as_str())
        };
        Self {
            status: second_word(head, "http/").and_then(|word| word.parse().ok()),
            head: head.to_owned(),
            body: body.to_owned(),
            stderr,
        }
    }

    pub fn is_success(&self) -> bool {
        matches!(self.status, Some(200..300))
    }

    /// `name` is in lower case.
    pub fn number_in_header(&self, name: &str) -> Option<u64> {
        second_word(&self.head, &format!("{name}:"))?.parse().ok()
    }

    pub fn retry_after(&self) -> Option<Duration> {
        self.number_in_header("retry-after")
            .map(Duration::from_secs)
    }

    /// The lines of the complaint, fit to be shown. The first is often only a heading.
    pub fn reasons(&self) -> Vec<String> {
        let complaint = self.complaint();
        let lines = complaint.lines().map(|line| headline(line, 400));
        lines.filter(|line| !line.is_empty()).take(8).collect()
    }

    /// Why the request failed, in the forge's words, or else in the CLI's.
    pub fn complaint(&self) -> String {
        // A proxy's error page is not JSON.
        let body: Value = serde_json::from_str(&self.body).unwrap_or_default();
        for key in ["errors", "message", "error"] {
            match &body[key] {
                Value::Null => {}
                Value::String(words) => return words.clone(),
                details => return details.to_string(),
            }
        }
        self.stderr.clone()
    }
}

/// Of the first line that begins with `start`, in either case.
fn second_word<'a>(head: &'a str, start: &str) -> Option<&'a str> {
    let line = head
        .lines()
        .find(|line| line.to_lowercase().starts_with(start))?;
    line.split_whitespace().nth(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_status_is_found_on_stdout_or_on_stderr() {
        let gh = Reply::parse(b"HTTP/2.0 403 Forbidden\r\nRetry-After: 7\r\n\r\n{}", b"");
        assert_eq!(gh.status, Some(403));
        assert_eq!(gh.retry_after(), Some(Duration::from_secs(7)));
        assert_eq!(gh.body, "{}");

        let tea = Reply::parse(br#"{"message": "not yet"}"#, b"HTTP/1.1 405 Not Allowed\n");
        assert_eq!(tea.status, Some(405));
        assert_eq!(tea.complaint(), "not yet");
    }

    #[test]
    fn with_no_answer_the_complaint_is_the_clis() {
        let reply = Reply::parse(b"", b"connection refused");
        assert_eq!(reply.status, None);
        assert_eq!(reply.complaint(), "connection refused");
    }
}
