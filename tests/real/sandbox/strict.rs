//! What `strict` adds, and the settings that allow and hide more.

use std::os::unix::net::UnixListener;

use super::confined;

#[test]
fn keys_and_logins_are_hidden_at_strict_alone() {
    for (level, expected) in [("repo", "key token login"), ("strict", "")] {
        let r = confined(level, "files");
        r.ok("cd $HOME; mkdir -p .ssh .config/gh .codex; echo key >.ssh/id; echo token >.config/gh/hosts.yml; echo login >.codex/auth.json");
        r.done("save work; cd $HOME; cat .ssh/id .config/gh/hosts.yml .codex/auth.json >$T/seen || true");
        assert_eq!(r.ok("xargs <$T/seen"), expected);
    }
}

#[test]
fn sockets_and_other_processes_are_out_of_reach_at_strict_alone() {
    for (level, expected) in [("repo", "agent tmux signal"), ("strict", "")] {
        let r = confined(level, "files");
        let socket = |name| r.top().join(name).display().to_string();
        let _listeners = ["agent", "tmux"].map(|name| UnixListener::bind(socket(name)).unwrap());
        let r = r
            .clone()
            .env("SSH_AUTH_SOCK", socket("agent"))
            .env("TMUX", socket("tmux") + ",1,0");
        r.done(f!(
            "save work; exec >$T/reached; for name in agent tmux; do
                 python3 -c \"import socket; socket.socket(socket.AF_UNIX).connect('$T/$name')\" && echo $name
             done; kill -0 {} && echo signal; true",
            std::process::id()
        ));
        assert_eq!(r.ok("xargs <$T/reached"), expected);
    }
}

#[test]
fn the_setup_has_the_network_and_a_check_has_only_a_loopback_of_its_own() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let r = confined("strict", "files").env("PORT", listener.local_addr().unwrap().port());
    r.script(
        "../bin/outside",
        "python3 -c \"import socket; socket.create_connection(('127.0.0.1', $PORT))\"",
    );
    r.script("../bin/own", "python3 -c \"import socket; s = socket.create_server(('127.0.0.1', 0)); socket.create_connection(s.getsockname())\"");
    r.configure("[camp]\nsetup = 'outside'\n[[check]]\nrun = 'own && ! outside'");
    r.ok(f!("git vx land {}", r.done("outside && save work")));
}

#[test]
fn commits_work_although_they_are_to_be_signed_with_a_hidden_key() {
    let r = confined("strict", "files");
    r.ok("git config commit.gpgSign true; git config gpg.program false");
    r.done("save work");
}

#[test]
fn a_denial_names_its_path_and_the_setting_that_then_allows_it() {
    let r = confined("strict", "files");
    r.ok("mkdir $HOME/data");
    let id = r.ended("", "save work; echo x >$HOME/data/file");
    let setting = format!("sandbox.write = [\"{}/home/data\"]", r.top().display());
    assert_has!(
        r.show(&id)["detail"].as_str().unwrap(),
        "/home/data/file",
        setting
    );

    let id = r.done("save work");
    let verify = format!("git vx verify {id} --check 'touch $HOME/data/file'");
    assert_has!(r.exits(3, &verify), "/home/data/file", setting);
    r.configure(&setting);
    r.ok(&verify);
}

#[test]
fn the_settings_take_paths_from_the_home_folder_and_the_checkout_but_never_show_the_key() {
    let r = confined("repo", "files");
    r.ok("echo private >$HOME/diary");
    r.configure("[sandbox]\nwrite = ['build/shared', '.git']\nhide = ['~/diary']");
    r.done("save work; touch $T/repo/build/shared/made; cat $HOME/diary $T/repo/.git/vexillum/clone >$T/seen; true");
    assert_eq!(r.ok("cat build/shared/made $T/seen"), "");
}

#[test]
fn a_task_can_lower_the_level_only_in_the_clone_that_made_it() {
    let r = confined("strict", "files");
    let own = r.ended("--sandbox off", "save work");
    assert_eq!(r.show(&own)["sandbox"], "off");

    r.ok(
        "git clone -q --bare . $T/hub; git remote add origin $T/hub; git clone -q $T/hub $T/worker",
    );
    let sent = r.dispatch("--remote --sandbox off", "save work");
    r.ok("git vx sync");
    let worker = r.at("worker");
    worker.ok("git vx work --once");
    assert_eq!(worker.show(&sent)["sandbox"], "strict");
}
