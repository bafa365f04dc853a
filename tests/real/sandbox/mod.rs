//! The sandbox, with the real bubblewrap.

mod acts;
mod agents;
mod checks;
mod private_git;
mod projects;
mod races;
mod strict;

use std::path::Path;

use crate::support::Repo;

const LEVELS: [&str; 2] = ["repo", "strict"];
const REF_FORMATS: [&str; 2] = ["files", "reftable"];

fn confined(level: &str, ref_format: &str) -> Repo {
    let options = format!("--ref-format={ref_format}");
    Repo::under(Path::new("/var/tmp"), &options).confined(level)
}
