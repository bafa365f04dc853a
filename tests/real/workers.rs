//! Three workers, each in a network namespace of its own, sharing a real Gitea over HTTP.

use std::process::Stdio;

use crate::{
    Running,
    gitea::Gitea,
    repo,
    support::{Repo, eventually},
};

struct Host {
    clone: Repo,
    /// Holds the namespace.
    holder: Running,
    link: String,
}

impl Host {
    fn new(r: &Repo, gitea: &Gitea, number: usize) -> Self {
        let holder = Running(
            r.command("unshare")
                .args(["--net", "sleep", "3000"])
                .spawn()
                .unwrap(),
        );
        let (pid, link) = (holder.0.id(), format!("vx{number}"));
        eventually("the namespace", || {
            r.ok(f!("readlink /proc/{pid}/ns/net")) != r.ok("readlink /proc/self/ns/net")
        });
        r.ok(f!("ip link add {link} type veth peer name eth0 netns {pid}; ip address add 10.77.{number}.1/24 dev {link}; ip link set {link} up
            nsenter -t {pid} -n sh -ec 'ip address add 10.77.{number}.2/24 dev eth0; ip link set eth0 up
            git clone -q http://10.77.{number}.1:{}/o/r.git $T/{link}'", gitea.port));
        Self {
            clone: r.at(&link).env("WHO", number),
            holder,
            link,
        }
    }

    fn work(&self, flags: &[&str]) -> Running {
        let mut command = self.clone.command("nsenter");
        command
            .args([
                "-t",
                &self.holder.0.id().to_string(),
                "-n",
                "git-vx",
                "work",
                "--jobs",
                "7",
                "--every",
                "2s",
            ])
            .args(flags);
        Running(
            command
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        )
    }
}

fn offer(r: &Repo, soldier: &str) {
    r.write("../plan", format!("[[task]]\nprompt = 'p'\nremote = true\nland = true\ncheck = 'true'\nrun = '{soldier}; save $VEXILLUM_TASK'\n").repeat(60));
    r.ok("git vx add --plan ../plan | sort >$T/ids; git vx start --all; git vx sync");
}

fn assert_each_landed_once(r: &Repo) {
    assert_eq!(
        r.ok("git log --format=%s main | sed -n 's/^Save //p' | grep -Ff $T/ids | sort"),
        r.ok("cat $T/ids")
    );
    assert_eq!(r.json("status")["tasks"], serde_json::json!([]));
}

#[test]
fn slow_sixty_tasks_run_once_each_and_again_with_a_worker_killed_and_one_cut_off() {
    let r = repo();
    let gitea = Gitea::start(&r);
    let hosts = [1, 2, 3].map(|number| Host::new(&r, &gitea, number));

    offer(&r, "echo $VEXILLUM_TASK >>$T/ran");
    for mut worker in hosts.each_ref().map(|host| host.work(&["--once"])) {
        assert!(worker.0.wait().unwrap().success());
    }
    assert_eq!(r.ok("sort $T/ran"), r.ok("cat $T/ids"));
    r.ok("git vx sync; git push -q");
    assert_each_landed_once(&r);

    offer(
        &r,
        "touch $T/began-$WHO; echo $VEXILLUM_TASK >>$T/again; until test -e $T/go; do sleep 1; test -d $T || exit; done",
    );
    let [killed, _cut_off, _steady] = hosts.each_ref().map(|host| host.work(&["--lease", "20s"]));
    r.ok("await began-1; await began-2");
    drop(killed);
    r.ok(f!("ip link set {} down; touch $T/go", hosts[1].link));
    let ended = |wanted: usize| {
        let is_there = || {
            r.run("sleep 3; git vx sync").code == 0
                && r.json("status")["tasks"].as_array().unwrap().len() <= 60 - wanted
        };
        assert!((0..80).any(|_| is_there()), "{}", r.ok("git vx"));
    };
    // Past 46, the steady worker has taken over tasks from the other two.
    ended(47);
    r.ok(f!("ip link set {} up", hosts[1].link));
    ended(60);
    hosts[0].clone.run(f!(
        "nsenter -t {} -n git-vx work --once",
        hosts[0].holder.0.id()
    ));
    r.ok("git vx sync");
    assert!(r.ok("cat $T/again").lines().count() > 60);
    assert_each_landed_once(&r);
}
