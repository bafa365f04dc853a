//! A forge's request to be left alone for a while.

use std::{fmt, time::Duration};

use anyhow::Result;
use jiff::Timestamp;

use super::client::Reply;
use crate::{process::OrTrace, refusal::Code};

/// What GitHub asks for where it names no time.
const USUAL_WAIT: Duration = Duration::from_secs(60);
/// No forge counts requests over more than a day, so a later time is a mistake.
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 60 * 60);

/// A rate limit that is too long for a verb to wait out. Any call to a forge can fail with it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RateLimited {
    pub until: Timestamp,
}

impl RateLimited {
    /// An error that can be downcast both to this type and to a `Refusal`.
    pub(super) fn into_error(self) -> anyhow::Error {
        let refusal = Code::Forge
            .because("the forge's rate limit has been reached")
            .hint(self.to_string());
        anyhow::Error::new(self).context(refusal)
    }
}

impl fmt::Display for RateLimited {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "try again after {:.0}", self.until)
    }
}

impl std::error::Error for RateLimited {}

/// For an answer that can be done without. A rate limit stays an error, so that no more is asked.
pub fn unless_limited<T>(answer: Result<T>, attempt: &str) -> Result<Option<T>> {
    match answer {
        Err(error) if error.is::<RateLimited>() => Err(error),
        other => Ok(other.or_trace(attempt)),
    }
}

/// How long the forge asks to wait. None unless the reply is a rate limit.
pub fn wait_asked_for(reply: &Reply, now: Timestamp) -> Option<Duration> {
    // GitLab's headers are GitHub's without the `x-`.
    let number = |name: &str| {
        let prefixed = reply.number_in_header(&format!("x-{name}"));
        prefixed.or(reply.number_in_header(name))
    };
    let is_used_up = number("ratelimit-remaining") == Some(0);
    let is_limit = match reply.status? {
        429 => true,
        403 => {
            is_used_up
                || reply.retry_after().is_some()
                || reply.complaint().to_lowercase().contains("rate limit")
        }
        200 => is_graphql_limit(&reply.body),
        _ => false,
    };
    if !is_limit {
        return None;
    }
    let wait = match (reply.retry_after(), number("ratelimit-reset")) {
        (Some(wait), _) => wait,
        // Every reply has the time of the reset, but it applies only once nothing remains.
        (None, Some(reset)) if is_used_up => {
            let now = u64::try_from(now.as_second()).unwrap_or_default();
            Duration::from_secs(reset.saturating_sub(now).max(1))
        }
        (None, _) => USUAL_WAIT,
    };
    Some(wait.min(LONGEST_WAIT))
}

/// GitHub's GraphQL reports a limit with the status 200.
fn is_graphql_limit(body: &str) -> bool {
    const KIND: &str = "RATE_LIMIT";
    if !body.contains(KIND) {
        return false;
    }
    let answer: serde_json::Value = serde_json::from_str(body).unwrap_or_default();
    let kind = answer["errors"][0]["type"].as_str();
    kind.is_some_and(|kind| kind.starts_with(KIND))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::refusal::Refusal;

    #[test]
    fn the_wait_is_the_one_named_or_the_reset_or_a_minute() {
        let now = Timestamp::from_second(1000).unwrap();
        for (reply, seconds) in [
            ("429\nRetry-After: 7\nRateLimit-Reset: 2000", Some(7)),
            (
                "429\nRateLimit-Remaining: 0\nRateLimit-Reset: 1030",
                Some(30),
            ),
            (
                "403\nX-Ratelimit-Remaining: 0\nX-Ratelimit-Reset: 1900",
                Some(900),
            ),
            (
                "403\nX-Ratelimit-Remaining: 0\nX-Ratelimit-Reset: 900",
                Some(1),
            ),
            (
                "429\nX-Ratelimit-Remaining: 9\nX-Ratelimit-Reset: 1900",
                Some(60),
            ),
            ("429\nRetry-After: 18446744073709551615", Some(86400)),
            ("403\n\n{\"message\": \"A secondary rate limit\"}", Some(60)),
            (
                "200\n\n{\"errors\": [{\"type\": \"RATE_LIMITED\"}]}",
                Some(60),
            ),
            (
                "200\nX-Ratelimit-Remaining: 0\n\n{\"body\": \"RATE_LIMITED\"}",
                None,
            ),
            (
                "403\nX-Ratelimit-Remaining: 9\nX-Ratelimit-Reset: 1900",
                None,
            ),
        ] {
            let parsed = Reply::parse(format!("HTTP/1.1 {reply}").as_bytes(), b"");
            let wait = wait_asked_for(&parsed, now);
            assert_eq!(wait, seconds.map(Duration::from_secs), "{reply}");
        }
    }

    #[test]
    fn the_error_has_the_time_for_a_caller_and_a_refusal_for_a_person() {
        let limit = RateLimited {
            until: Timestamp::UNIX_EPOCH,
        };
        let error = limit.into_error();
        assert_eq!(error.downcast_ref(), Some(&limit));
        assert_eq!(Refusal::of(&error).code, Code::Forge);
    }
}
