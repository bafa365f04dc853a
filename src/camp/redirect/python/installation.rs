//! One Python, with the folders that it imports packages from.

use std::{
    collections::HashSet,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use serde::Deserialize;

use super::super::{
    checkouts::real,
    mirrors::{entries, name_of},
    path_text::paths_in,
    variables,
};
use crate::process::{Environment, Job, OrTrace};

/// The file that makes a folder a virtualenv.
pub const SETTINGS: &str = "pyvenv.cfg";

/// Python is asked, because a version manager's `python` is a script that may start any other.
const QUESTION: &str = r#"
import sys
sys.path = [folder for folder in sys.path if folder]
import json, os, site, sysconfig
user = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
sites = user + site.getsitepackages()
scripts = [os.path.dirname(sys.executable), sysconfig.get_path("scripts")]
print()
print(json.dumps({
    "executable": sys.executable,
    "prefix": sys.prefix,
    "version": "%d.%d.%d" % sys.version_info[:3],
    "own_site": sysconfig.get_path("purelib", "posix_prefix", {"base": "."}),
    "sites": [folder for folder in sys.path if folder in sites],
    "script_folders": [os.path.join(site.getuserbase(), "bin") for _ in user] + scripts,
}))
"#;

#[derive(Deserialize)]
pub struct Installation {
    pub executable: PathBuf,
    /// The real path of its top: a virtualenv, a conda environment, or a folder such as `/usr`.
    pub prefix: PathBuf,
    /// Only known where Python was asked.
    pub version: Option<String>,
    /// Where a virtualenv of this Python has its packages, from its top.
    pub own_site: PathBuf,
    /// The folders of packages, in the order in which they are searched.
    pub sites: Vec<PathBuf>,
    pub script_folders: Vec<PathBuf>,
    /// The folder of the program that was asked, which may be a version manager's.
    pub found_in: Option<PathBuf>,
}

pub fn is_virtualenv(folder: &Path) -> bool {
    folder.join(SETTINGS).is_file()
}

impl Installation {
    /// Read from its files. Nothing is run, since a soldier may have chosen the folder.
    pub fn of_virtualenv(folder: &Path) -> Option<Self> {
        if !is_virtualenv(folder) {
            return None;
        }
        let prefix = real(folder);
        let versions = entries(&prefix.join("lib")).into_iter();
        let mut sites = versions.map(|version| version.join("site-packages"));
        let site = sites.rfind(|site| site.is_dir())?;
        Some(Self {
            executable: prefix.join("bin/python"),
            version: None,
            found_in: None,
            own_site: site.strip_prefix(&prefix).ok()?.to_owned(),
            sites: vec![site],
            script_folders: vec![prefix.join("bin")],
            prefix,
        })
    }

    /// What `executable` says of itself in `folder`. None if it does not run, or is too old to say.
    pub fn ask(environment: &Environment, executable: &Path, folder: &Path) -> Option<Self> {
        let mut job = Job::question(environment, executable);
        job.args(["-B", "-c", QUESTION]).in_folder(folder);
        // It may name a folder in which any file would pass for a module that is imported here.
        job.env_remove("PYTHONPATH");
        let output = job.output(b"").or_trace("ask Python for its folders")?;
        // What Python loads as it starts may have printed lines before the answer.
        let printed = String::from_utf8_lossy(&output.stdout);
        let mut found: Self =
            serde_json::from_str(printed.lines().last()?).or_trace("read Python's answer")?;
        found.prefix = real(&found.prefix);
        found.found_in = executable.parent().map(Path::to_owned);
        // `lib64` is often a link to `lib`.
        found.sites = found.sites.iter().map(|site| real(site)).collect();
        found.sites.dedup();
        Some(found)
    }

    /// The programs that a job with these variables may start as its Python: the first `python3` and
    /// `python` on PATH, and those of the virtualenvs that other variables name.
    pub fn executables(environment: &Environment, checkout: &Path) -> Vec<PathBuf> {
        let mut executables = Vec::new();
        for name in ["python3", "python"] {
            executables.extend(environment.find_program(name));
        }
        for (name, value, _) in variables::pointable(environment, checkout) {
            for path in paths_in(value.as_bytes()) {
                let mut near = path.ancestors().take(3);
                if let Some(top) = near.find(|folder| is_virtualenv(folder)) {
                    executables.push(top.join("bin/python"));
                } else if name != "PATH" && name.contains("PYTHON") && is_python(path) {
                    executables.push(path.to_owned());
                }
            }
        }
        // Two names in one folder for one file need not both be asked.
        let mut seen = HashSet::new();
        executables.retain(|path| seen.insert((path.parent().map(real), real(path))));
        executables
    }
}

/// Whether `path` is a file with a name such as `python` or `python3.12`.
pub fn is_python(path: &Path) -> bool {
    let name = name_of(path);
    let version = name.strip_prefix("python").or(name.strip_prefix("pypy"));
    let is_version = |text: &str| {
        text.chars()
            .all(|it| it.is_ascii_digit() || ".t".contains(it))
    };
    version.is_some_and(is_version) && path.is_file()
}
