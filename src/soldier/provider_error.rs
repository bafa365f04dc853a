//! Tells from a provider's error whether waiting will help, and for how long.
//!
//! A driver passes on what its harness says in fields of their own. This reads the rest: each
//! provider words its errors differently, and harnesses repeat those words as they are.

use jiff::{
    Timestamp, ToSpan,
    civil::{DateTime, Time},
    tz::TimeZone,
};

use crate::task::{Cause, Limit};

const CREDIT_WORDS: [&str; 5] = [
    "credit balance",
    "out of credits",
    "spend cap",
    "insufficient quota",
    "quota exceeded. check your plan",
];
const LIMIT_WORDS: [&str; 5] = [
    "rate limit",
    "usage limit",
    "hit your limit",
    "quota",
    "too many requests",
];
const LOGIN_WORDS: [&str; 7] = [
    "not logged in",
    "no api key",
    "invalid api key",
    "no models available",
    "missing environment variable",
    "providerautherror",
    "sign in again",
];
const OUTAGE_WORDS: [&str; 9] = [
    "overloaded",
    "high demand",
    "at capacity",
    "stream disconnected",
    "error sending request",
    "connection error",
    "connection failed",
    "cannot connect",
    "request timed out",
];

pub fn cause_of_status(status: u64) -> Option<Cause> {
    match status {
        401 => Some(Cause::Login),
        402 => Some(Cause::Credit),
        429 => Some(Cause::Limit),
        408 | 500..600 => Some(Cause::Outage),
        _ => None,
    }
}

/// None where the words show nothing that is the provider's doing.
pub fn cause_in(error: &str) -> Option<Cause> {
    let error = error.to_lowercase().replace('_', " ");
    let has_any = |phrases: &[&str]| phrases.iter().any(|phrase| error.contains(phrase));
    // An empty account often comes with the status of a limit.
    if has_any(&CREDIT_WORDS) {
        return Some(Cause::Credit);
    }
    if has_any(&LIMIT_WORDS) {
        return Some(Cause::Limit);
    }
    if let Some(status) = status_in(&error) {
        return cause_of_status(status);
    }
    if has_any(&LOGIN_WORDS) {
        return Some(Cause::Login);
    }
    has_any(&OUTAGE_WORDS).then_some(Cause::Outage)
}

/// Only as a word of its own, since a request's id can have the same digits in it.
fn status_in(error: &str) -> Option<u64> {
    let words = error.split([' ', '(', ')']);
    let mut numbers = words.filter_map(|word| word.trim_end_matches([':', ',']).parse().ok());
    numbers.find(|number| (400..600).contains(number))
}

/// The time in "try again at 7:01 PM.", "try again at Jan 3rd, 2027 7:01 PM." or "try again in
/// ~12 min."
pub fn end_of_limit(error: &str, now: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
    let error = error.to_lowercase();
    let (_, rest) = error.rsplit_once("try again ")?;
    let when = rest.split(". ").next()?.trim_end_matches('.');
    if let Some(length) = when.strip_prefix("in ") {
        let length: Limit = length.trim_start_matches('~').parse().ok()?;
        return now.checked_add(length.0).ok();
    }
    let mut when = when.strip_prefix("at ")?.to_owned();
    for ending in ["st,", "nd,", "rd,", "th,"] {
        when = when.replace(ending, ",");
    }
    let local = match Time::strptime("%I:%M %p", &when) {
        Ok(time) => zone.to_datetime(now).date().to_datetime(time),
        Err(_) => DateTime::strptime("%b %d, %Y %I:%M %p", &when).ok()?,
    };
    // The seconds have been cut off.
    zone.to_timestamp(local).ok()?.checked_add(1.minute()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_words_of_an_error_tell_whether_waiting_helps() {
        for (error, cause) in [
            ("APIError 429: slow down", Some(Cause::Limit)),
            (
                "429: {\"type\":\"insufficient_quota\"}",
                Some(Cause::Credit),
            ),
            (
                "You hit your spend cap set by the owner",
                Some(Cause::Credit),
            ),
            (
                "unexpected status 503 Service Unavailable",
                Some(Cause::Outage),
            ),
            ("stream disconnected before completion", Some(Cause::Outage)),
            ("No API key found for anthropic.", Some(Cause::Login)),
            ("APIError 400: more than 500 images", None),
            ("request req429a failed", None),
            ("the prompt is too long", None),
        ] {
            assert_eq!(cause_in(error), cause, "{error}");
        }
    }

    #[test]
    fn the_end_of_a_limit_is_read_in_the_local_zone() {
        let now = "2030-01-01T12:00:00Z".parse().unwrap();
        let zone = TimeZone::fixed(jiff::tz::offset(2));
        for (error, end) in [
            (
                "Upgrade or try again at 7:01 PM.",
                Some("2030-01-01T17:02:00Z"),
            ),
            (
                "Try again at Jan 3rd, 2030 12:05 AM.",
                Some("2030-01-02T22:06:00Z"),
            ),
            ("Try again in ~12 min.", Some("2030-01-01T12:12:00Z")),
            (
                "Please try again in 1.5s. Visit us.",
                Some("2030-01-01T12:00:01.5Z"),
            ),
            ("Try again later.", None),
        ] {
            let end = end.map(|end| end.parse().unwrap());
            assert_eq!(end_of_limit(error, now, &zone), end, "{error}");
        }
    }
}
