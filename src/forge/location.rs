//! A repository on a forge, told from a remote's address.

use gix::url::Scheme;

use crate::process::{Environment, Job, OrTrace};

#[derive(Clone, Debug, PartialEq)]
pub struct Location {
    pub host: String,
    /// Only of an HTTP address. An SSH port says nothing of the API's.
    pub port: Option<u16>,
    /// `owner/name`, or a longer path under GitLab's subgroups.
    pub path: String,
}

impl Location {
    /// None for an address that is not on a forge, such as a local path.
    pub fn parse(environment: &Environment, address: &str) -> Option<Self> {
        let url = gix::url::parse(address).or_trace("read a remote's address")?;
        let path = url.path.to_string();
        let path = path.trim_matches('/').trim_end_matches(".git");

        let mut host = url.host()?.to_lowercase();
        if url.scheme == Scheme::Ssh
            && may_be_alias(&host)
            && is_plain(&host)
            && let Some(real_host) = behind_ssh_alias(environment, &host)
        {
            host = real_host;
        }
        if !is_plain(&host) || !is_plain(path) || !path.contains('/') {
            return None;
        }
        let port = match url.scheme {
            Scheme::Http | Scheme::Https => url.port,
            _ => None,
        };
        Some(Self {
            host,
            port,
            path: path.to_owned(),
        })
    }

    /// The host, with its port if it has one.
    pub fn authority(&self) -> String {
        match self.port {
            Some(port) => format!("{}:{port}", self.host),
            None => self.host.clone(),
        }
    }

    /// `owner/name`, without the folder that a server may be mounted under.
    pub fn repository(&self) -> &str {
        match self.path.rmatch_indices('/').nth(1) {
            Some((slash, _)) => &self.path[slash + 1..],
            None => &self.path,
        }
    }

    pub fn owner(&self) -> &str {
        self.path.rsplit('/').nth(1).unwrap_or_default()
    }

    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }
}

/// It can be an argument, or part of a URL, as it is.
fn is_plain(text: &str) -> bool {
    let is_plain_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"-_./".contains(&byte);
    !text.starts_with('-') && text.bytes().all(is_plain_byte)
}

/// It does not end in a top-level domain, like `work` or `github.com-work`.
fn may_be_alias(host: &str) -> bool {
    match host.rsplit_once('.') {
        Some((_, ending)) => ending.contains('-'),
        None => true,
    }
}

fn behind_ssh_alias(environment: &Environment, alias: &str) -> Option<String> {
    // With `-G`, ssh only prints its settings for that host. It does not connect.
    let output = Job::question(environment, "ssh")
        .args(["-G", alias])
        .output(b"")
        .or_trace("look up an SSH alias")?;
    String::from_utf8_lossy(&output.stdout)
        .lines()
        .find_map(|line| line.strip_prefix("hostname "))
        .map(str::to_lowercase)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(address: &str) -> Option<Location> {
        Location::parse(&Environment::default(), address)
    }

    #[test]
    fn every_usual_address_is_read() {
        for address in [
            "git@Example.org:o/r.git",
            "ssh://git@example.org:2222/o/r",
            "https://me@example.org/git/o/r.git/",
        ] {
            let found = parse(address).unwrap();
            assert_eq!(found.authority(), "example.org");
            assert_eq!(found.repository(), "o/r");
            assert_eq!(found.owner(), "o");
            assert_eq!(found.name(), "r");
        }
    }

    #[test]
    fn an_address_without_a_host_or_an_owner_is_on_no_forge() {
        assert_eq!(parse("/srv/o/r.git"), None);
        assert_eq!(parse("https://example.org/r.git"), None);
    }
}
