//! Whether git's configuration could make a status or a checkout start a program. In doubt, it could.

use gix::config::File;

use super::{
    ConfigFile, Repo, WORKTREE_CONFIG, Worktree, open::open_common, settings::has_section,
};

/// What an `includeIf` adds may hold only in another worktree or on another branch, and is then not
/// read here.
const SECTIONS: [&str; 3] = ["filter", "hook", "includeIf"];

/// How a camp's own file names the one of git vx that it includes.
const OUR_INCLUDE: &str = "../../vexillum/camps.gitconfig";

impl Repo {
    /// It goes by the worktree's own file as it is now, and by the others as they were when the
    /// repository was opened.
    pub fn may_configure_programs_in(&self, worktree: &Worktree) -> bool {
        let Ok(ConfigFile(own)) = ConfigFile::read(&worktree.git_dir.join(WORKTREE_CONFIG)) else {
            return true;
        };
        let includes = own.strings("include.path").unwrap_or_default();
        may_name_programs(self.gix.config_snapshot().plumbing())
            || may_name_programs(&own)
            || own.string("core.hooksPath").is_some()
            || includes.iter().any(|path| *path != OUR_INCLUDE)
    }

    /// For a process that has run for long. A setup, for one, may have installed a filter meanwhile.
    pub fn may_configure_programs_by_now(&self) -> bool {
        match open_common(&self.common) {
            Ok(reopened) => may_name_programs(reopened.config_snapshot().plumbing()),
            Err(_) => true,
        }
    }
}

fn may_name_programs(config: &File) -> bool {
    SECTIONS.iter().any(|name| has_section(config, name))
        || config.string("core.fsmonitor").is_some()
}
