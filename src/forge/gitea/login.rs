//! Chooses among tea's logins. Left to itself, tea would fall back to a login for another server.

use serde::Deserialize;

use crate::{
    forge::Location,
    process::{Environment, Job, OrTrace},
};

/// An item of `tea login list`.
#[derive(Deserialize)]
struct Login {
    name: String,
    url: String,
    ssh_host: String,
}

/// The name of tea's login for that server.
pub fn login_for(environment: &Environment, server: &Location) -> Option<String> {
    // A tea that is missing, or has never been used, has no logins.
    let listing = Job::question(environment, "tea")
        .args(["login", "list", "--output", "json"])
        .output(b"")
        .or_trace("list tea's logins")?;
    let logins: Vec<Login> =
        serde_json::from_slice(&listing.stdout).or_trace("read tea's logins")?;
    let login = logins.into_iter().find(|login| login.is_for(server))?;
    Some(login.name)
}

impl Login {
    fn is_for(&self, server: &Location) -> bool {
        let Some(site) = gix::url::parse(self.url.as_str()).or_trace("read a login's address")
        else {
            return false;
        };
        let is_same_host = site
            .host()
            .is_some_and(|host| host.eq_ignore_ascii_case(&server.host));
        match server.port {
            Some(port) => is_same_host && site.port == Some(port),
            // An SSH address has no port to compare, and can have a host name of its own.
            None => is_same_host || self.ssh_host == server.host,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_is_only_for_its_own_server() {
        let login = Login {
            name: "work".to_owned(),
            url: "https://Git.example.org:3000".to_owned(),
            ssh_host: "ssh.example.org".to_owned(),
        };
        let is_for =
            |remote| login.is_for(&Location::parse(&Environment::default(), remote).unwrap());
        assert!(is_for("https://git.example.org:3000/o/r"));
        assert!(is_for("git@git.example.org:o/r"));
        assert!(is_for("git@ssh.example.org:o/r"));
        assert!(!is_for("https://git.example.org:4000/o/r"));
        assert!(!is_for("https://other.example.org:3000/o/r"));
    }
}
