//! The values of a worker's secret variables. Other secrets are masked by their shape, but these may
//! have any, and what a worker writes goes to every clone.

use anyhow::Result;
use serde_json::Value;

use crate::{process::Environment, task::event::Body};

/// A variable with one of these in its name holds a secret.
const SECRET_WORDS: [&str; 6] = ["KEY", "TOKEN", "SECRET", "PASS", "CREDENTIAL", "AUTH"];
/// Names that have such a word all the same.
const HARMLESS_BEGINNINGS: [&str; 2] = ["GIT_AUTHOR_", "GIT_CONFIG_KEY_"];
/// A shorter value would be found in ordinary words too.
const SHORTEST_SECRET: usize = 6;

/// The keys of an event that hold what a program has printed or said. Ids and commits must stay as
/// they are, even where a variable such as `CACHE_KEY` holds one.
const FREE_TEXTS: [&str; 13] = [
    "command",
    "description",
    "detail",
    "options",
    "problem",
    "question",
    "reason",
    "report",
    "subject",
    "summary",
    "text",
    "title",
    "why_unconfined",
];

/// Each value with its variable's name, the longest first, since one may hold another.
pub struct OwnSecrets(Vec<(String, String)>);

impl OwnSecrets {
    pub fn of(environment: &Environment) -> Self {
        let mut secrets = Vec::new();
        for (name, value) in environment.variables() {
            let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
            if let Some(secret) = secret_in(&name.to_uppercase(), &value)
                && secret.len() >= SHORTEST_SECRET
            {
                secrets.push((secret.to_owned(), name.into_owned()));
            }
        }
        secrets.sort_by_key(|(secret, _)| std::cmp::Reverse(secret.len()));
        Self(secrets)
    }

    pub fn mask(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for (secret, name) in &self.0 {
            text = text.replace(secret, &format!("[masked {name}]"));
        }
        text
    }

    pub(super) fn mask_event(&self, body: &Body) -> Result<Body> {
        let mut fields = serde_json::to_value(body)?;
        self.mask_value("", &mut fields);
        Ok(Body::read(body.word(), fields)?)
    }

    fn mask_value(&self, key: &str, value: &mut Value) {
        match value {
            Value::Object(fields) => {
                for (key, value) in fields {
                    self.mask_value(key, value);
                }
            }
            Value::Array(items) => {
                for item in items {
                    self.mask_value(key, item);
                }
            }
            Value::String(text) if FREE_TEXTS.contains(&key) => *text = self.mask(text),
            _ => {}
        }
    }
}

fn secret_in<'a>(name: &str, value: &'a str) -> Option<&'a str> {
    let has_the_word =
        SECRET_WORDS.iter().any(|word| name.contains(word)) || name.ends_with("_PAT");
    let is_harmless = HARMLESS_BEGINNINGS.iter().any(|it| name.starts_with(it));
    if has_the_word && !is_harmless {
        return Some(value);
    }
    // The password of a URL, or the token that stands in place of its user.
    let (_, address) = value.split_once("://")?;
    let (login, _) = address.split('/').next()?.rsplit_once('@')?;
    login.rsplit(':').next()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_known_by_its_name_or_its_place_in_a_url() {
        for (name, value, secret) in [
            ("DB_PASS", "a b", Some("a b")),
            ("MY_PAT", "x", Some("x")),
            ("PATH", "/bin", None),
            ("GIT_AUTHOR_NAME", "Worker", None),
            ("DATABASE_URL", "postgres://me:p@ss@db/x", Some("p@ss")),
            ("REPO_URL", "https://token@host/a", Some("token")),
            ("REGISTRY", "https://host/@scope", None),
        ] {
            assert_eq!(secret_in(name, value), secret, "{name}");
        }
    }
}
