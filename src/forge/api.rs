//! Calls to a forge's REST API: tried again where that is safe, and read into structs.

use std::time::Duration;

use anyhow::Result;
use serde::de::DeserializeOwned;

use super::{
    client::{Client, Method, Reply, Request},
    rate_limit::{self, RateLimited},
};
use crate::{
    process::Environment,
    refusal::{Code, Refusal},
    text::headline,
};

const MOST_TRIES: u32 = 5;
/// The waits of one call add up to less than this.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const MOST_PAGES: usize = 100;

pub struct Api {
    pub environment: Environment,
    pub client: Client,
    pub paging: Paging,
}

pub struct Paging {
    /// The parameter that sets a page's size.
    pub parameter: &'static str,
    /// A page with fewer items is taken for the last, so this must be a size that the forge allows.
    pub size: usize,
}

impl Api {
    /// For a request whose answer is not needed.
    pub fn send(&self, request: &Request) -> Result<()> {
        self.answer_to(request)?;
        Ok(())
    }

    /// Refuses an answer that does not have the shape `T`.
    pub fn call<T: DeserializeOwned>(&self, request: &Request) -> Result<T> {
        self.read(request, &self.answer_to(request)?)
    }

    /// None where the forge has no such thing.
    pub fn try_get<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>> {
        let request = Request::get(path);
        let reply = self.reply_to(&request)?;
        if reply.status == Some(404) {
            return Ok(None);
        }
        self.read(&request, &self.body_of(&request, reply)?)
            .map(Some)
    }

    pub fn read<T: DeserializeOwned>(&self, request: &Request, answer: &str) -> Result<T> {
        serde_json::from_str(answer).map_err(|error| {
            let program = self.client.program();
            Code::Forge
                .because(format!(
                    "{program} got an answer to {request} that cannot be read"
                ))
                .evidence([headline(&error.to_string(), 400)])
                .into()
        })
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.call(&Request::get(path))
    }

    /// The items of all pages, where a page is a plain list.
    pub fn list<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        self.list_within(path, |page: Vec<T>| page)
    }

    /// The items of all pages, where a page is an object that holds the list.
    pub fn list_within<Page: DeserializeOwned, T>(
        &self,
        path: &str,
        items_of: impl Fn(Page) -> Vec<T>,
    ) -> Result<Vec<T>> {
        let Paging { parameter, size } = self.paging;
        let separator = if path.contains('?') { '&' } else { '?' };
        let mut all = Vec::new();
        for number in 1..=MOST_PAGES {
            let page = self.get(&format!(
                "{path}{separator}{parameter}={size}&page={number}"
            ))?;
            let items = items_of(page);
            let is_last = items.len() < size;
            all.extend(items);
            if is_last {
                return Ok(all);
            }
        }
        let message = format!("{path} has more than {MOST_PAGES} pages");
        Err(Code::Forge.because(message).into())
    }

    /// The body of the first reply that is a success.
    pub fn answer_to(&self, request: &Request) -> Result<String> {
        self.body_of(request, self.reply_to(request)?)
    }

    /// Refuses a reply that is not a success.
    pub fn body_of(&self, request: &Request, reply: Reply) -> Result<String> {
        if !reply.is_success() {
            return Err(self.refusal(request, &reply).into());
        }
        Ok(reply.body)
    }

    /// The reply to the last try, whatever its status. Only a rate limit is made an error.
    pub fn reply_to(&self, request: &Request) -> Result<Reply> {
        let mut tries = 0;
        let mut waited = Duration::ZERO;
        loop {
            let reply = self.client.send(&self.environment, request)?;
            tries += 1;
            let now = self.environment.now();
            let limit = rate_limit::wait_asked_for(&reply, now);
            let Some(wait) = limit.or_else(|| wait_before_next_try(request, &reply, tries)) else {
                return Ok(reply);
            };
            waited = waited.saturating_add(wait);
            if tries < MOST_TRIES && waited < LONGEST_WAIT {
                std::thread::sleep(wait);
            } else if limit.is_some() {
                let until = now.checked_add(wait)?;
                return Err(RateLimited { until }.into_error());
            } else {
                return Ok(reply);
            }
        }
    }

    pub fn refusal(&self, request: &Request, reply: &Reply) -> Refusal {
        let program = self.client.program();
        let answer = match reply.status {
            Some(status) => format!("HTTP {status}"),
            None => "no answer".to_owned(),
        };
        let refusal = Code::Forge
            .because(format!("{program} got {answer} for {request}"))
            .evidence(reply.reasons());
        // A CLI that has no login sends nothing.
        if matches!(reply.status, None | Some(401)) {
            return refusal.hint(format!("check the login: {}", self.client.login_command()));
        }
        if reply.complaint().contains("by personal access token") {
            return refusal.hint(format!(
                "a fine-grained token may lack this right, and cannot read checks at all: {}",
                self.client.login_command()
            ));
        }
        refusal
    }
}

/// None if the request, which has now been sent `tries` times, is not to be sent again.
fn wait_before_next_try(request: &Request, reply: &Reply, tries: u32) -> Option<Duration> {
    let may_be_repeated = match reply.status? {
        // A write that met a server error may have happened, so it is not sent twice.
        500.. => request.method == Method::Get,
        status => request.too_early.contains(&status),
    };
    if !may_be_repeated || tries == MOST_TRIES {
        return None;
    }
    let doubling = Duration::from_millis(250 << tries);
    Some(reply.retry_after().unwrap_or(doubling))
}

/// As one segment of a path, or one value in a query.
pub fn encoded(text: &str) -> String {
    percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC).to_string()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn wait_in_ms(request: &Request, head: &str, tries: u32) -> Option<u128> {
        let reply = Reply::parse(format!("HTTP/1.1 {head}").as_bytes(), b"");
        Some(wait_before_next_try(request, &reply, tries)?.as_millis())
    }

    #[test]
    fn a_write_is_sent_again_only_if_it_cannot_have_happened() {
        let write = Request::new(Method::Post, "pulls", json!({})).retry_on(&[404]);
        assert_eq!(wait_in_ms(&write, "502", 1), None);
        assert_eq!(wait_in_ms(&write, "503\nRetry-After: 1", 1), None);
        assert_eq!(wait_in_ms(&write, "422", 1), None);
        assert_eq!(wait_in_ms(&write, "404", 1), Some(500));
    }

    #[test]
    fn the_tries_and_the_waits_between_them_are_bounded() {
        let read = Request::get("pulls");
        assert_eq!(wait_in_ms(&read, "502", 4), Some(4000));
        assert_eq!(wait_in_ms(&read, "502", 5), None);
        assert_eq!(wait_in_ms(&read, "503\nRetry-After: 9", 1), Some(9000));
    }
}
