//! The recipes in `docs/workers/`, as they are written, on real Slurm, act and Kubernetes.

use std::process::Stdio;

use crate::{
    Running,
    gitea::Gitea,
    repo,
    support::{ROOT, Repo, eventually},
};

fn free_port() -> u16 {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.local_addr().unwrap().port()
}

/// Its output goes to `$T/<name>.log`.
fn start(r: &Repo, name: &str, command: &str) -> Running {
    let script = format!("exec {command} >$T/{name}.log 2>&1");
    let mut shell = r.command("sh");
    Running(
        shell
            .args(["-c", &script])
            .stdout(Stdio::null())
            .spawn()
            .unwrap(),
    )
}

/// The workers' home folder is empty, as in a fresh image, so git has no identity there.
fn with_a_remote(r: Repo) -> Repo {
    r.ok(
        "mkdir $T/empty; git clone -q --bare . $T/origin.git; git remote add origin $T/origin.git
        git fetch -q; git branch -qu origin/main",
    );
    let (top, tools) = (r.top().display().to_string(), r.ok("echo $TOOLS"));
    let path = format!("{}:{tools}/engines/bin", r.ok("echo $PATH"));
    r.env("REPO_URL", format!("{top}/origin.git"))
        .env("TMPDIR", top)
        .env("PATH", path)
}

fn offer(r: &Repo, tasks: usize, soldier: &str) {
    let task = format!(
        "[[task]]\nprompt = 'p'\nremote = true\nland = true\ncheck = 'true'\nrun = '''{soldier}'''\n"
    );
    r.write("../plan", task.repeat(tasks));
    r.ok("git vx add --plan ../plan | sort >$T/ids; git vx start --all; git vx sync");
}

fn assert_each_lands_once(r: &Repo) {
    r.ok("git vx sync");
    let landed = r.ok("git log --format=%s main | sed -n 's/^Save //p' | grep -Ff $T/ids | sort");
    assert_eq!(
        landed,
        r.ok("cat $T/ids"),
        "{}",
        r.run("git vx; tail $T/*.log").stdout
    );
}

/// It has no authentication, and so is fit only for a network that is closed.
fn slurm_settings(r: &Repo) -> String {
    let (top, host) = (r.top().display(), r.ok("hostname -s"));
    format!(
        "ClusterName=vx\nSlurmctldHost={host}(127.0.0.1)\nSlurmctldPort={}\nSlurmdPort={}\n\
        AuthType=auth/none\nCredType=cred/none\nSlurmUser=root\nProctrackType=proctrack/linuxproc\n\
        SelectType=select/cons_tres\nSelectTypeParameters=CR_CPU\nSlurmdParameters=config_overrides\n\
        SchedulerParameters=batch_sched_delay=0\nMailProg=/bin/true\n\
        StateSaveLocation={top}/state\nSlurmdSpoolDir={top}/spool\n\
        SlurmctldPidFile={top}/slurmctld.pid\nSlurmdPidFile={top}/slurmd.pid\n\
        NodeName={host} NodeAddr=127.0.0.1 CPUs=3\nPartitionName=all Nodes={host} Default=YES State=UP\n",
        free_port(),
        free_port()
    )
}

#[test]
fn slow_three_slurm_jobs_run_thirty_tasks_once_each_while_one_is_cancelled() {
    let r = with_a_remote(repo());
    r.write("../slurm.conf", slurm_settings(&r));
    let settings = r.top().join("slurm.conf");
    let r = r.env("SLURM_CONF", settings.display());
    // With no address but the first of loopback, Slurm finds no IPv4 at all.
    r.ok("mkdir $T/state $T/spool; ip address replace 127.0.0.2/8 dev lo");
    let _daemons = [
        start(&r, "slurmctld", "slurmctld -D"),
        start(&r, "slurmd", "slurmd -D"),
    ];
    eventually("Slurm", || r.run("sinfo -h -o %t").stdout == "idle");

    // The second job's first soldier commits and hangs. The others wait until it has been cancelled.
    let soldier = "echo $VEXILLUM_TASK >>$T/began; test -e $VEXILLUM_TASK || save $VEXILLUM_TASK
        if [ $SLURM_ARRAY_TASK_ID = 2 ]; then touch $T/hangs; sleep 600; fi
        await cancelled; echo $VEXILLUM_TASK >>$T/finished";
    offer(&r, 30, soldier);
    let job = r.ok(f!(
        "HOME=$T/empty sbatch --parsable --array=1-3 -o $T/job-%a.log {ROOT}/docs/workers/slurm.sbatch"
    ));
    r.ok(f!("await hangs; scancel {job}_2"));
    eventually("the end of that job", || {
        r.ok(f!("squeue -h -j {job}_2")).is_empty()
    });
    r.ok("touch $T/cancelled; for _ in $(seq 600); do [ -n \"$(squeue -h)\" ] || break; sleep 0.5; done");

    assert_eq!(
        r.ok("sort $T/finished"),
        r.ok("cat $T/ids"),
        "{}",
        r.ok("cat $T/job-*.log")
    );
    assert_eq!(r.ok("wc -l <$T/began"), "31");

    assert_each_lands_once(&r);
}

/// Prints whatever it can find that matches `$PATTERN`, and any other way to get the token.
const SEARCH: &str = r#"
{ env; git config --list; cat /proc/*/environ /proc/*/cmdline; } 2>/dev/null | grep -ao "$PATTERN"
grep -rl "$PATTERN" "$VEXILLUM_HOME/.." "$RUNNER_TEMP" "$HOME" 2>/dev/null
git credential fill 2>/dev/null <<END | grep password
url=$REPO_URL
END
touch "$HOME/.gitconfig" 2>/dev/null && echo "it can plant a helper"
echo searched"#;

#[test]
fn act_runs_the_workflow_and_no_soldier_finds_its_token() {
    let r = repo();
    r.configure("[sandbox]\nlevel = 'repo'");
    let gitea = Gitea::start(&r);
    let Gitea { port, token, .. } = &gitea;
    // With the brackets, the pattern does not match the command line that holds it.
    let pattern = format!("[{}]{}", &token[..1], &token[1..]);
    r.script("$T/bin/search", &SEARCH.replace("$PATTERN", &pattern));
    offer(
        &r,
        3,
        "search >found-$VEXILLUM_TASK; git add found-*; git commit -qm Search; save $VEXILLUM_TASK",
    );

    r.ok(f!(
        "mkdir $T/empty; HOME=$T/empty ACT_DISABLE_VERSION_CHECK=1 DOCKER_HOST=unix://$T/no-docker \
        $TOOLS/engines/bin/act schedule -W {ROOT}/docs/workers/workflow.yml -P self-hosted=-self-hosted \
        --container-daemon-socket - --no-cache-server --action-offline-mode \
        --artifact-server-addr 127.0.0.1 --cache-server-addr 127.0.0.1 \
        --env GITHUB_SERVER_URL=http://127.0.0.1:{port} --env GITHUB_REPOSITORY=o/r \
        -s ANTHROPIC_API_KEY=dummy -s GITHUB_TOKEN={token} >&2"
    ));
    assert_each_lands_once(&r);
    assert_eq!(r.ok("cat found-*"), ["searched"; 3].join("\n"));
}

#[test]
fn kubernetes_accepts_the_job_and_its_command_works_in_an_empty_home() {
    let r = with_a_remote(repo());
    let [etcd, peers, api] = [(); 3].map(|()| free_port());
    r.ok("openssl genrsa -out $T/account.key 2048; echo dummy,admin,1,system:masters >$T/tokens");
    let _servers = [
        start(
            &r,
            "etcd",
            f!(
                "etcd --data-dir $T/etcd --listen-client-urls http://127.0.0.1:{etcd} \
            --advertise-client-urls http://127.0.0.1:{etcd} --listen-peer-urls http://127.0.0.1:{peers}"
            ),
        ),
        start(
            &r,
            "api",
            f!(
                "kube-apiserver --etcd-servers http://127.0.0.1:{etcd} --secure-port {api} \
            --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --endpoint-reconciler-type none \
            --cert-dir $T/certs --token-auth-file $T/tokens --service-account-key-file $T/account.key \
            --service-account-signing-key-file $T/account.key --service-account-issuer https://localhost \
            --service-cluster-ip-range 10.0.0.0/24"
            ),
        ),
    ];
    let kubectl = format!(
        "kubectl --server https://127.0.0.1:{api} --certificate-authority $T/certs/apiserver.crt --token dummy"
    );
    eventually("the API server", || {
        r.run(f!("sleep 0.5; {kubectl} get namespace default")).code == 0
    });
    r.ok(f!(
        "{kubectl} apply --validate=strict -f {ROOT}/docs/workers/job.yml"
    ));

    // There is no kubelet, so the command is taken from the server and run here.
    let stored = r.ok(f!(
        "{kubectl} get job vx-workers -o jsonpath='{{.spec.template.spec.containers[0].command}}'"
    ));
    let command: Vec<String> = serde_json::from_str(&stored).unwrap();
    offer(&r, 2, "save $VEXILLUM_TASK");
    let mut pod = r.command(&command[0]);
    let ran = pod
        .args(&command[1..])
        .env("HOME", r.top().join("empty"))
        .output()
        .unwrap();
    assert!(ran.status.success(), "{ran:?}");
    assert_each_lands_once(&r);
}
