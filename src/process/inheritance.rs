//! Which of its caller's variables a child process gets.

use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
};

use super::{Environment, Role};

/// `git rev-parse --local-env-vars`, and the namespace. Inside a hook these point at the user's
/// worktree. `GIT_CONFIG_COUNT` is left out: git never sets it, and it is how a container configures git.
const REPOSITORY_VARIABLES: [&str; 16] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_CONFIG_PARAMETERS",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_INTERNAL_SUPER_PREFIX",
    "GIT_NAMESPACE",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// What the forges' command-line tools read to act in the user's name.
const FORGE_TOKENS: [&str; 12] = [
    "GH_TOKEN",
    "GITHUB_TOKEN",
    "GH_ENTERPRISE_TOKEN",
    "GITHUB_ENTERPRISE_TOKEN",
    "GITLAB_TOKEN",
    "GITLAB_ACCESS_TOKEN",
    "GLAB_TOKEN",
    "OAUTH_TOKEN",
    "CI_JOB_TOKEN",
    "GITEA_TOKEN",
    "GITEA_SERVER_TOKEN",
    "FORGEJO_TOKEN",
];

/// Git sets these for the hooks of one command. In any later git they would falsify the reflog, or
/// worse.
const OPERATION_VARIABLES: [&str; 5] = [
    "GIT_REFLOG_ACTION",
    "GIT_CHERRY_PICK_HELP",
    "GIT_QUARANTINE_PATH",
    "VEXILLUM_GIT",
    "VEXILLUM_CHAINED",
];

/// In a hook these describe the commit that is being made. Anywhere else they are the user's own
/// choice.
const COMMIT_VARIABLES: [&str; 5] = [
    "GIT_AUTHOR_NAME",
    "GIT_AUTHOR_EMAIL",
    "GIT_AUTHOR_DATE",
    "GIT_COMMITTER_DATE",
    "GIT_EDITOR",
];

/// What tells a process that it belongs to one task.
const TASK_VARIABLES: [&str; 8] = [
    "VEXILLUM_TASK",
    "VEXILLUM_CLONE",
    "VEXILLUM_MARK",
    "VEXILLUM_TURN",
    "VEXILLUM_PAUSE",
    "VEXILLUM_REPORT",
    "VEXILLUM_SLOT",
    "VEXILLUM_PORT",
];

/// The variables of `environment` that a child in `role` starts with.
pub fn variables(environment: &Environment, role: Role) -> BTreeMap<OsString, OsString> {
    // Git sets the first for the hooks of a commit, and the second for those of a merge or a pull.
    let is_in_hook = environment.has("GIT_INDEX_FILE") || environment.has("GIT_REFLOG_ACTION");
    let mut variables = BTreeMap::new();
    for (name, value) in environment.variables() {
        let text = name.to_string_lossy();
        let is_of_the_commit = is_in_hook && COMMIT_VARIABLES.contains(&&*text);
        if !is_of_the_commit && !is_of_the_git_command(&text) && !is_withheld(&text, role) {
            variables.insert(name.clone(), value.clone());
        }
    }
    if is_in_hook {
        // Someone whose identity is only in variables must still have an author. Git leaves the
        // committer's alone.
        for part in ["NAME", "EMAIL"] {
            if let Some(own) = environment.get(&format!("GIT_COMMITTER_{part}")) {
                variables.insert(format!("GIT_AUTHOR_{part}").into(), own.to_owned());
            }
        }
    }
    withhold_git_settings(&mut variables, role);
    variables
}

/// Takes out of the settings that `GIT_CONFIG_COUNT` numbers those that are not for `role`, and closes
/// the gaps. A list that is malformed stays as it is, for git to report.
fn withhold_git_settings(variables: &mut BTreeMap<OsString, OsString>, role: Role) {
    let Some(settings) = git_settings(variables) else {
        return;
    };
    for number in 0..settings.len() {
        for name in names_of_setting(number) {
            variables.remove(&name);
        }
    }
    let mut count = 0;
    for [key, value] in settings {
        if !is_setting_withheld(&key.to_string_lossy().to_lowercase(), role) {
            variables.extend(names_of_setting(count).into_iter().zip([key, value]));
            count += 1;
        }
    }
    variables.insert("GIT_CONFIG_COUNT".into(), count.to_string().into());
}

/// Each key with its value.
fn git_settings(variables: &BTreeMap<OsString, OsString>) -> Option<Vec<[OsString; 2]>> {
    let count = variables.get(OsStr::new("GIT_CONFIG_COUNT"))?;
    let mut settings = Vec::new();
    for number in 0..count.to_str()?.parse().ok()? {
        let [key, value] = names_of_setting(number);
        settings.push([variables.get(&key)?.clone(), variables.get(&value)?.clone()]);
    }
    Some(settings)
}

fn names_of_setting(number: usize) -> [OsString; 2] {
    ["KEY", "VALUE"].map(|part| format!("GIT_CONFIG_{part}_{number}").into())
}

fn is_setting_withheld(key: &str, role: Role) -> bool {
    let is_credential = key.starts_with("credential.") || key.ends_with(".extraheader");
    match role {
        Role::Tool | Role::Background => false,
        Role::Reviewer | Role::Check | Role::Setup => is_credential,
        // A variable would outweigh the setting that gives their camp our hooks.
        Role::Soldier | Role::Attach => is_credential || key == "core.hookspath",
    }
}

/// Whether it describes the git command that started us. No child is a part of that command.
fn is_of_the_git_command(name: &str) -> bool {
    REPOSITORY_VARIABLES.contains(&name)
        || OPERATION_VARIABLES.contains(&name)
        || name.starts_with("GITHEAD_")
        || name.starts_with("GIT_PUSH_OPTION_")
}

fn is_withheld(name: &str, role: Role) -> bool {
    match role {
        Role::Tool => false,
        Role::Background => TASK_VARIABLES.contains(&name),
        // A soldier wrote or chose this code, so it gets nothing that acts for the commander on a
        // forge or a board.
        Role::Soldier | Role::Reviewer | Role::Check | Role::Setup | Role::Attach => {
            TASK_VARIABLES.contains(&name)
                || FORGE_TOKENS.contains(&name)
                || name.starts_with("HERMES_KANBAN_")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn inherited(role: Role, given: &str) -> String {
        let environment = given
            .split(' ')
            .map(|pair| pair.split_once('=').unwrap())
            .collect();
        let kept: Vec<String> = variables(&environment, role)
            .iter()
            .map(|(name, value)| format!("{}={}", name.display(), value.display()))
            .collect();
        kept.join(" ")
    }

    #[test]
    fn a_hook_passes_on_nothing_of_the_command_that_ran_it() {
        let merge = "GIT_REFLOG_ACTION=merge GITHEAD_12ab=topic GIT_DIR=.git GIT_SSH=ssh";
        assert_eq!(inherited(Role::Background, merge), "GIT_SSH=ssh");
        let commit = "GIT_INDEX_FILE=index GIT_AUTHOR_NAME=Other GIT_AUTHOR_DATE=2001 GIT_EDITOR=:";
        assert_eq!(inherited(Role::Background, commit), "");
        assert_eq!(
            inherited(Role::Background, &format!("{commit} GIT_COMMITTER_NAME=Me")),
            "GIT_AUTHOR_NAME=Me GIT_COMMITTER_NAME=Me"
        );
    }

    #[test]
    fn outside_a_hook_the_users_identity_and_editor_are_kept() {
        let own = "GIT_AUTHOR_NAME=Me GIT_EDITOR=vi";
        assert_eq!(inherited(Role::Soldier, own), own);
    }

    #[test]
    fn gits_settings_from_variables_are_kept_but_for_credentials_and_a_soldiers_hooks() {
        let all = "GIT_CONFIG_COUNT=3 GIT_CONFIG_KEY_0=core.hooksPath \
            GIT_CONFIG_KEY_1=http.extraHeader GIT_CONFIG_KEY_2=safe.directory \
            GIT_CONFIG_VALUE_0=none GIT_CONFIG_VALUE_1=token GIT_CONFIG_VALUE_2=*";
        assert_eq!(inherited(Role::Tool, all), all);
        assert_eq!(inherited(Role::Background, all), all);
        assert_eq!(
            inherited(Role::Soldier, all),
            "GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=safe.directory GIT_CONFIG_VALUE_0=*"
        );
        assert!(!inherited(Role::Check, all).contains("token"));
        let malformed = "GIT_CONFIG_COUNT=99999999999 GIT_CONFIG_KEY_0=a.b";
        assert_eq!(inherited(Role::Soldier, malformed), malformed);
    }

    #[test]
    fn each_role_gets_only_what_it_should_have() {
        let all = "GH_TOKEN=t HERMES_KANBAN_TASK=c VEXILLUM_MARK=m";
        assert_eq!(inherited(Role::Tool, all), all);
        assert_eq!(
            inherited(Role::Background, all),
            "GH_TOKEN=t HERMES_KANBAN_TASK=c"
        );
        for role in [
            Role::Soldier,
            Role::Reviewer,
            Role::Check,
            Role::Setup,
            Role::Attach,
        ] {
            assert_eq!(inherited(role, all), "");
        }
    }
}
