//! A policy as arguments for `sandbox-exec`, the Seatbelt of macOS. It follows Apple's profile
//! language as other tools use it, and has not been run on a Mac.

use std::ffi::OsString;

use super::{Access, Network, Policy};

const LOOPBACK_ONLY: &str = "(deny network-outbound (remote ip))\n\
    (allow network-outbound (remote ip \"localhost:*\"))\n";

const OWN_PROCESSES_ONLY: &str = "(deny signal)\n(allow signal (target same-sandbox))\n";

/// Even where all else is read-only.
const DEVICES: &str = "(allow file-write* (subpath \"/dev\"))\n";

/// In a profile the last rule that matches decides, which is the order that a policy has. Paths are
/// passed as parameters, so that no name can be read as a part of the profile.
pub(super) fn arguments(policy: &Policy) -> Vec<OsString> {
    let mut arguments = Vec::new();
    let mut profile = "(version 1)\n(allow default)\n".to_owned();
    for (number, (path, access)) in policy.rules().iter().enumerate() {
        let mut parameter = OsString::from(format!("P{number}="));
        parameter.push(path);
        arguments.extend(["-D".into(), parameter]);
        profile += &rule(&format!("(subpath (param \"P{number}\"))"), access);
    }
    profile += DEVICES;
    if policy.network == Network::Loopback {
        profile += LOOPBACK_ONLY;
    }
    if policy.hides_processes {
        profile += OWN_PROCESSES_ONLY;
    }
    arguments.extend(["-p".into(), profile.into(), "--".into()]);
    arguments
}

fn rule(paths: &str, access: &Access) -> String {
    let sockets = format!("network-outbound (remote unix-socket {paths})");
    let read_only = format!("(allow file-read* {paths})\n(deny file-write* {paths})\n");
    match access {
        Access::Write => format!("(allow file-read* file-write* {paths})\n(allow {sockets})\n"),
        Access::Read | Access::Links(_) => read_only,
        Access::Hidden => format!("(deny file-read* file-write* {paths})\n(deny {sockets})\n"),
        Access::Scratch => {
            format!("{read_only}(allow file-write* (require-all {paths} (regex #\"\\.lock$\")))\n")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deeper_rule_comes_later_and_no_path_enters_the_profile() {
        let top = tempfile::tempdir().unwrap();
        let camp = top.path().join("\")(allow default");
        std::fs::create_dir(&camp).unwrap();
        let mut policy = Policy::default();
        policy.set(&camp, Access::Write);
        policy.set(top.path(), Access::Read);

        let arguments = arguments(&policy);

        assert!(arguments[3].to_string_lossy().starts_with("P1=/"));
        assert!(arguments[3].to_string_lossy().ends_with("(allow default"));
        let profile = arguments[5].to_string_lossy();
        let denial = profile.find("(deny file-write* (subpath (param \"P0\")))");
        let grant = profile.find("(allow file-read* file-write* (subpath (param \"P1\")))");
        assert!(denial.unwrap() < grant.unwrap());
        assert_eq!(profile.matches("(allow default").count(), 1);
    }
}
