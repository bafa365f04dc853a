//! A repository on a forge, told from a remote's address.

use std::net::IpAddr;

use gix::url::Scheme;

use crate::process::{Environment, Job, OrTrace};

#[derive(Clone, Debug, PartialEq)]
pub struct Location {
    pub host: String,
    /// Only of an HTTP address. An SSH port says nothing of the API's.
    pub port: Option<u16>,
    /// `owner/name`, or a longer path under GitLab's subgroups.
    pub path: String,
    /// The path of an HTTP address begins with any folder that the server is mounted under.
    pub is_http: bool,
}

impl Location {
    /// None for an address that is not on a forge, such as a local path.
    pub fn parse(environment: &Environment, address: &str) -> Option<Self> {
        let url = gix::url::parse(address).or_trace("read a remote's address")?;
        let path = url.path.to_string();
        let path = path.trim_matches('/').trim_end_matches(".git");

        let mut host = url.host()?.to_lowercase();
        if url.scheme == Scheme::Ssh && is_plain(&host) && !is_public_forge(&host) {
            let reached = behind_ssh_alias(environment, &host).unwrap_or_else(|| host.clone());
            host = host_of_api(&host, &reached).to_owned();
        }
        if !is_plain(&host) || !is_plain(path) || !path.contains('/') {
            return None;
        }
        let is_http = matches!(url.scheme, Scheme::Http | Scheme::Https);
        Some(Self {
            host,
            port: if is_http { url.port } else { None },
            is_http,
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

/// `written` is the host of an SSH address, and `reached` is where ssh goes for it.
///
/// An alias stands for the forge's name. But ssh's settings may also lead from the forge's real
/// name to a machine that serves only SSH, and then the API is still under the name as written.
fn host_of_api<'a>(written: &'a str, reached: &'a str) -> &'a str {
    // GitHub and GitLab serve SSH on port 443 under these names.
    let without_prefix = ["ssh.", "altssh."]
        .iter()
        .find_map(|prefix| reached.strip_prefix(prefix));
    let public = without_prefix.unwrap_or(reached);
    if is_public_forge(public) {
        return public;
    }
    if is_real_name(written, reached) {
        written
    } else {
        reached
    }
}

fn is_public_forge(host: &str) -> bool {
    ["github.com", "gitlab.com", "codeberg.org"].contains(&host) || host.ends_with(".ghe.com")
}

/// Tells `git.example.org` from an alias such as `work`, `gitlab.work` or `github.com-work`.
fn is_real_name(written: &str, reached: &str) -> bool {
    const USUAL_ENDINGS: [&str; 6] = ["com", "org", "net", "dev", "edu", "gov"];
    let is_address = |host: &str| host.parse::<IpAddr>().is_ok();
    let Some((_, ending)) = written.rsplit_once('.') else {
        return false;
    };
    if ending.contains(['-', '_']) {
        return false;
    }
    let is_of_a_country = ending.len() == 2;
    let is_in_same_domain = reached.ends_with(&format!(".{ending}"));
    let leads_to_no_name = is_address(reached) || !reached.contains('.');
    USUAL_ENDINGS.contains(&ending)
        || is_of_a_country
        || is_in_same_domain
        || leads_to_no_name
        || is_address(written)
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
    fn an_alias_gives_way_to_its_host_and_a_real_name_does_not() {
        for (written, reached, api) in [
            ("work", "github.com", "github.com"),
            ("github.work", "github.com", "github.com"),
            ("github.me", "ssh.github.com", "github.com"),
            ("github.com_work", "github.com", "github.com"),
            ("ssh.github.com", "ssh.github.com", "github.com"),
            ("altssh.gitlab.com", "altssh.gitlab.com", "gitlab.com"),
            ("acme.me", "acme.ghe.com", "acme.ghe.com"),
            ("gitlab.work", "git.example.org", "git.example.org"),
            ("example.org-work", "example.org", "example.org"),
            ("git.example.org", "bastion.example.net", "git.example.org"),
            (
                "git.example.internal",
                "box.example.internal",
                "git.example.internal",
            ),
            ("git.example.internal", "192.0.2.1", "git.example.internal"),
            ("ssh.example.org", "ssh.example.org", "ssh.example.org"),
        ] {
            assert_eq!(host_of_api(written, reached), api, "{written}");
        }
    }

    #[test]
    fn an_address_without_a_host_or_an_owner_is_on_no_forge() {
        assert_eq!(parse("/srv/o/r.git"), None);
        assert_eq!(parse("https://example.org/r.git"), None);
    }
}
