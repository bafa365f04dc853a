//! Gives each camp a target folder of its own where cargo is told to use one for all.
//!
//! Cargo names what it builds after a package's place in its workspace, and judges it fresh by the
//! times of files. In a shared folder it therefore takes one worktree's build for another's.

use std::path::{Component, Path, PathBuf};

use anyhow::Result;

use super::{
    Redirection,
    checkouts::real,
    mirrors::{link, make_folder},
};
use crate::{
    config,
    process::{self, Environment, Job, OrTrace},
    task::Sha,
};

/// A folder that cargo builds in.
struct Setting {
    /// The first that is set counts, and any of them overrides `key`.
    variables: &'static [&'static str],
    /// In the `build` table of cargo's settings.
    key: &'static str,
}

const SETTINGS: [Setting; 2] = [
    Setting {
        variables: &["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"],
        key: "target-dir",
    },
    Setting {
        variables: &["CARGO_BUILD_BUILD_DIR"],
        key: "build-dir",
    },
];

/// A folder that cargo would use from other worktrees as well.
pub struct SharedFolder {
    /// The variable or the setting that names it.
    pub by: String,
    pub path: PathBuf,
    /// The variable that overrides it.
    variable: &'static str,
}

/// Those that variables name, as cargo would read them in `top`.
pub fn shared_by_variables(environment: &Environment, top: &Path) -> Vec<SharedFolder> {
    let mut shared = Vec::new();
    for setting in &SETTINGS {
        let mut variables = setting.variables.iter();
        if let Some((name, value)) =
            variables.find_map(|name| Some((name, environment.path(name)?)))
            && is_shared(&value)
        {
            shared.push(SharedFolder {
                by: (*name).to_owned(),
                path: top.join(value),
                variable: name,
            });
        }
    }
    shared
}

/// Those that cargo's settings name, for a build in `project`, which lies in the worktree at `top`.
pub fn shared_by_settings(
    environment: &Environment,
    top: &Path,
    project: &Path,
) -> Vec<SharedFolder> {
    let mut folders: Vec<PathBuf> = project.ancestors().map(|it| it.join(".cargo")).collect();
    let default_home = environment.home_folder().map(|home| home.join(".cargo"));
    folders.extend(environment.path("CARGO_HOME").or(default_home));

    let mut shared = Vec::new();
    for Setting { variables, key } in &SETTINGS {
        if variables
            .iter()
            .any(|name| environment.path(name).is_some())
        {
            continue;
        }
        let mut nearest_first = folders.iter();
        let Some((folder, value)) = nearest_first.find_map(|it| Some((it, read_key(it, key)?)))
        else {
            continue;
        };
        // A relative path starts at the folder that holds `.cargo`.
        let start = folder.parent().unwrap_or(folder);
        let path = start.join(&value);
        let stays_in_worktree = value.is_relative() && real(&path).starts_with(top);
        if !stays_in_worktree && !differs_by_workspace(&value) {
            shared.push(SharedFolder {
                by: format!("cargo's build.{key}"),
                path,
                variable: variables[0],
            });
        }
    }
    shared
}

fn read_key(folder: &Path, key: &str) -> Option<PathBuf> {
    let files = ["config", "config.toml"].map(|name| folder.join(name));
    let file = files.iter().find(|file| file.is_file())?;
    let text = process::read_text(file, config::FILE_LIMIT).or_trace("read cargo's settings")?;
    let table: toml::Table = text.parse().or_trace("parse cargo's settings")?;
    Some(table.get("build")?.get(key)?.as_str()?.into())
}

fn is_shared(value: &Path) -> bool {
    let leaves_worktree =
        value.is_absolute() || value.components().any(|it| it == Component::ParentDir);
    leaves_worktree && !differs_by_workspace(value)
}

/// Cargo fills in `{workspace-root}` and `{workspace-path-hash}`.
fn differs_by_workspace(value: &Path) -> bool {
    value.to_string_lossy().contains("{workspace-")
}

impl Redirection<'_> {
    pub(super) fn separate_cargo_folders(&self, job: &mut Job) -> Result<()> {
        let top = &self.camp.path;
        let mut shared = shared_by_variables(&self.inherited, top);
        if self.projects.has_rust {
            for folder in &self.projects.folders {
                shared.extend(shared_by_settings(&self.inherited, top, &top.join(folder)));
            }
        }
        for folder in shared {
            job.env(folder.variable, self.own_cargo_folder(&folder.path)?);
        }
        Ok(())
    }

    /// For a `target` in the camp that is a link to `origin`.
    pub(super) fn separate_linked_target(&self, path: &Path, origin: &Path) -> Result<()> {
        let own = self.part_of(origin);
        make_folder(&own)?;
        link(path, &own)
    }

    fn own_cargo_folder(&self, shared: &Path) -> Result<PathBuf> {
        if let Some(place) = self.checkouts.locate(shared) {
            return Ok(self.in_camp(&place));
        }
        if let Some(usual) = self.usual_target()? {
            return Ok(usual);
        }
        // Camps lie side by side, and nothing but camps belongs among them.
        let shared = real(shared);
        if !self
            .camp
            .path
            .parent()
            .is_some_and(|pool| shared.starts_with(pool))
        {
            return Ok(self.part_of(&shared));
        }
        // In a sandbox, cargo could not make it.
        let own = self.camp.file("vexillum-target");
        std::fs::create_dir_all(&own)?;
        Ok(own)
    }

    /// Where cargo builds when it is told nothing, which is cleaned between checks. None where that
    /// would leave files in a soldier's camp that git does not ignore.
    fn usual_target(&self) -> Result<Option<PathBuf>> {
        let mut folders = self.projects.folders.iter();
        let Some(folder) = folders.find(|it| self.camp.path.join(it).join("Cargo.toml").exists())
        else {
            return Ok(None);
        };
        let target = self.camp.path.join(folder).join("target");
        let ask = self
            .camp
            .git(["check-ignore", "--quiet"])
            .args([target.join("debug")]);
        let is_usable = self.camp.is_borrowed() || ask.output()?.status.success();
        Ok(is_usable.then_some(target))
    }

    /// A folder inside `shared`, so that it is on the disk that the user chose, and `cargo clean`
    /// removes it.
    fn part_of(&self, shared: &Path) -> PathBuf {
        let repository = Sha::digest(&[&self.camp.repo.common.to_string_lossy()]).short();
        let name = format!("{}-{repository}", self.camp.name);
        // A link that was turned for an earlier job leads here already.
        if shared.ends_with(&name) {
            return shared.to_owned();
        }
        shared.join(name)
    }
}
