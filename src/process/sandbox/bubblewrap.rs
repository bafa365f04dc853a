//! A policy as arguments for bubblewrap, which gives the job its own view of the file system.

use std::{ffi::OsString, path::Path};

use super::{Access, Network, Policy};

/// What root keeps, so that it can still use its own files whatever their modes. Codex needs the
/// last one to start its own sandbox. With the right to mount, root could undo every rule.
const KEPT_BY_ROOT: [&str; 4] = ["CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_FOWNER", "CAP_SETFCAP"];

pub(super) fn arguments(policy: &Policy) -> Vec<OsString> {
    let mut line = Line::default();
    // In a user namespace of its own, the job cannot reach the real files through `/proc/PID/root`.
    line.words(["--unshare-user", "--cap-drop", "ALL"]);
    if rustix::process::geteuid().is_root() {
        for capability in KEPT_BY_ROOT {
            line.words(["--cap-add", capability]);
        }
    }
    if policy.network == Network::Loopback {
        line.words(["--unshare-net"]);
    }

    let top = Path::new("/");
    if *policy.access(top) == Access::Write {
        line.bind("--dev-bind", top);
    } else {
        // A new `/dev` has the harmless devices, and none of the user's terminals.
        line.bind("--ro-bind", top);
        line.words(["--dev", "/dev"]);
    }
    if policy.hides_processes {
        line.words(["--unshare-pid", "--proc", "/proc"]);
    }
    for (path, access) in policy.rules() {
        if path != top {
            line.rule(path, access);
        }
    }
    // These are sealed last, since the deeper rules had to make their mount points in them.
    for (path, access) in policy.rules() {
        if matches!(access, Access::Hidden | Access::Links(_)) && path.is_dir() {
            line.on("--remount-ro", path);
        }
    }
    line.words(["--"]);
    line.0
}

#[derive(Default)]
struct Line(Vec<OsString>);

impl Line {
    fn rule(&mut self, path: &Path, access: &Access) {
        match access {
            // With `-try`, a path that has gone since the policy was made is passed over.
            Access::Write => self.bind("--bind-try", path),
            Access::Read => self.bind("--ro-bind-try", path),
            Access::Hidden if path.is_dir() => self.on("--tmpfs", path),
            Access::Hidden if path.exists() => {
                self.between("--ro-bind", "/dev/null".as_ref(), path)
            }
            Access::Hidden => {}
            Access::Scratch => {
                self.on("--tmpfs", path);
                for entry in crate::process::entries(path) {
                    match entry.read_link() {
                        Ok(target) => self.between("--symlink", &target, &entry),
                        Err(_) => self.bind("--ro-bind-try", &entry),
                    }
                }
            }
            Access::Links(links) => {
                self.on("--tmpfs", path);
                for (name, target) in links {
                    self.between("--symlink", target, &path.join(name));
                }
            }
        }
    }

    fn words<const N: usize>(&mut self, words: [&str; N]) {
        self.0.extend(words.map(OsString::from));
    }

    fn on(&mut self, option: &str, path: &Path) {
        self.0.extend([option.into(), path.into()]);
    }

    /// Shows `path` in its own place.
    fn bind(&mut self, option: &str, path: &Path) {
        self.between(option, path, path);
    }

    fn between(&mut self, option: &str, source: &Path, target: &Path) {
        self.0.extend([option.into(), source.into(), target.into()]);
    }
}
