//! Processes that are killed, tools that go wrong, and other bitmoths: no wrong verdict, nothing lost, nothing left.

use std::process::{Child, Stdio};
use std::time::Instant;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use crate::support::{BINARY, CAUGHT, CHECK, ICARUS, MISSED, Project, eventually, files_under};
use crate::terminal::Terminal;

fn start(project: &Project, program: &str, arguments: &[&str]) -> Child {
    project.command(program).args(arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

fn verdicts(project: &Project) -> Vec<[Value; 3]> {
    project.mutants().iter().map(|mutant| ["id", "verdict", "waiver"].map(|field| mutant[field].clone())).collect()
}

/// An adder whose test does `action` first for the mutant that it would miss, while the file `../trouble` is there.
fn troubled(action: &str) -> Project {
    let command = format!("if grep -q 'a != b' rtl/adder.v && [ -e @OUTSIDE@/trouble ]; then {action}; fi; {ICARUS}");
    let project = Project::adder(CHECK, json!({"sim_command": command, "timeout": 600}));
    project.write("../trouble", "");
    project
}

fn sleeps(project: &Project) -> bool {
    project.processes().contains(&"sleep".to_owned())
}

#[test]
fn kill_9_at_fifty_moments() {
    // A step that leaves a process behind is waited for a while, so only one mutant does.
    let leaves_process = "grep -q 'a != b' rtl/adder.v && { sleep 600 >/dev/null 2>&1 & }";
    let project = Project::adder(CHECK, json!({"sim_command": format!("{leaves_process}; {ICARUS}")}));
    project.shell("rm mutations.json && bitmoth run").exits(0);
    project.bitmoth(&["waive", &project.field(MISSED.1, "id"), "--reason", "unused"]).exits(0);
    let afresh = || project.shell("rm -r mutations.json results sim").exits(0);
    afresh();
    let started = Instant::now();
    project.bitmoth(&["run"]).exits(0);
    let (span, undisturbed) = (started.elapsed(), verdicts(&project));
    let own_files = || {
        let mut files = files_under(&project.root);
        files.retain(|name, _| !name.starts_with("results/") && !name.starts_with("sim/"));
        files
    };
    let (before, mut random, mut cut_short) = (own_files(), fastrand::Rng::with_seed(9), 0);
    for moment in 0..50 {
        afresh();
        let mut run = start(&project, BINARY, &["run"]);
        // The first moments, in which the files are made, get their share.
        std::thread::sleep(span.mul_f64(random.f64().powi(2)));
        run.kill().unwrap();
        cut_short += usize::from(!run.wait().unwrap().success());
        project.bitmoth(&["run"]).exits(0);
        assert_eq!(verdicts(&project), undisturbed, "moment {moment}");
        assert_eq!((own_files(), project.processes()), (before.clone(), vec![]), "moment {moment}");
        project.shell("! ls -d ../bitmoth-*").exits(0);
    }
    assert!(cut_short > 0);
}

#[test]
fn the_next_run_ends_a_hang_that_a_killed_one_left() {
    let project = troubled("setsid sleep 600");
    let mut run = start(&project, BINARY, &["run"]);
    assert!(eventually(|| sleeps(&project)));
    run.kill().unwrap();
    run.wait().unwrap();
    project.shell("rm ../trouble").exits(0);
    project.judges_rightly();
    assert_eq!(project.processes(), [""; 0]);
}

#[test]
fn a_simulator_that_is_killed_or_vanishes_gives_no_verdict() {
    for (action, words) in [
        ("kill -KILL $$", "`bash` got SIGKILL from outside"),
        ("kill -TERM $$", "SIGTERM from outside"),
        ("printf 'all:\\n\\t@kill -KILL $$$$\\n' | make -f - || exit", "SIGKILL from outside"),
        ("PATH=/nowhere", "iverilog"),
    ] {
        let project = troubled(action);
        project.bitmoth(&["run"]).exits(1);
        assert_eq!(project.verdict(MISSED.1), "error", "{action}");
        assert!(project.field(MISSED.1, "reason").contains(words), "{}", project.mutant(MISSED.1));
        project.shell("rm ../trouble").exits(0);
        project.judges_rightly();
    }
}

#[test]
fn a_mutant_that_prints_or_allocates_without_end_has_hung() {
    for (action, words) in [("yes", "printed more than"), ("tail /dev/zero", "MB of memory")] {
        let project = troubled(action);
        project.bitmoth(&["run"]).exits(0);
        assert_eq!(project.verdict(MISSED.1), "timeout");
        assert!(project.field(MISSED.1, "reason").contains(words), "{}", project.mutant(MISSED.1));
        assert_eq!(project.processes(), [""; 0]);
    }
}

#[test]
fn a_shutdown_that_reaches_the_simulator_first_kills_no_mutant() {
    // As `vvp` does, the test takes SIGTERM for a request to finish.
    let project = troubled("(sleep 0.2; kill -TERM $PPID) & wait; exit 0");
    project.bitmoth(&["run", "--jobs", "1"]).exits(130);
    assert_eq!(project.verdict(MISSED.1), "pending");
}

#[test]
fn a_hangup_ends_a_run_unless_it_is_under_nohup() {
    for (program, arguments, status) in
        [("env", &["--default-signal=HUP", BINARY, "run"][..], 130), ("nohup", &[BINARY, "run"], 0)]
    {
        let project = troubled("while [ -e @OUTSIDE@/trouble ]; do sleep 0.05; done");
        let mut run = start(&project, program, arguments);
        assert!(eventually(|| sleeps(&project)));
        kill(Pid::from_raw(run.id() as i32), Signal::SIGHUP).unwrap();
        if status == 0 {
            project.shell("rm ../trouble").exits(0);
        }
        assert_eq!((run.wait().unwrap().code(), project.processes()), (Some(status), vec![]));
    }
}

#[test]
fn a_closed_pipe_stops_nothing_and_a_closed_terminal_everything() {
    let project = Project::adder(CHECK, json!({}));
    project.shell("set -o pipefail; bitmoth run 2>&1 | true; bitmoth report --format json | true").exits(0);
    assert_eq!([project.verdict(CAUGHT.1), project.verdict(MISSED.1)], ["killed", "survived"]);
    project.shell("bitmoth report > /dev/full").exits(1).says("No space left");

    for hangups in ["--default-signal=HUP", "--ignore-signal=HUP"] {
        let project = troubled("sleep 600");
        let pty = nix::pty::openpty(None, None).unwrap();
        // The terminal's other end must be ours alone, so that it closes when we let go.
        nix::fcntl::fcntl(&pty.master, nix::fcntl::FcntlArg::F_SETFD(nix::fcntl::FdFlag::FD_CLOEXEC)).unwrap();
        let end = || pty.slave.try_clone().unwrap();
        let mut workbench = project
            .command("setsid")
            .args(["--ctty", "env", hangups, BINARY])
            .stdin(end())
            .stdout(end())
            .stderr(end())
            .spawn()
            .unwrap();
        assert!(eventually(|| sleeps(&project)));
        drop(pty);
        assert!(eventually(|| workbench.try_wait().unwrap().is_some()), "{hangups}");
        assert!(workbench.wait().unwrap().code().is_some_and(|status| status != 101));
        assert_eq!(project.processes(), [""; 0]);
    }
}

#[test]
fn bitmoths_at_once_lose_none_of_each_other_s_work() {
    let project = Project::adder(CHECK, json!({}));
    project.shell("rm mutations.json; for n in 1 2 3 4; do bitmoth run & bitmoth mutate & done; wait").exits(0);
    project.bitmoth(&["run"]).exits(0).says("14 mutants: 7 killed, 0 timeout, 7 survived");
    let survivors = project.mutants().into_iter().filter(|mutant| mutant["verdict"] == "survived");
    let waivers: String = survivors.map(|mutant| format!("bitmoth waive {} --reason r & ", mutant["id"])).collect();
    let mut workbench = Terminal::bitmoth(&project, &[]);
    project.shell(&format!("{waivers} bitmoth diagnose & wait")).exits(0);
    workbench.shows("7 waived").press("q").ends_with(0);
    assert_eq!(project.report()["summary"]["waived"], 7);
}

#[test]
fn tests_that_share_a_file_never_run_beside_another_job() {
    let wait = "if grep -q 'a - b' rtl/adder.v; then while [ -e @OUTSIDE@/trouble ]; do sleep 0.05; done; fi";
    let command = format!("{wait}; {}", ICARUS.replace("tb.vvp", "@OUTSIDE@/tb.vvp"));
    let project = Project::adder(CHECK, json!({"sim_command": command, "timeout": 600}));
    project.import(&[MISSED]);
    project.bitmoth(&["run"]).exits(0).says("one at a time");
    project.import(&[MISSED, CAUGHT]);
    project.write("../trouble", "");
    let mut run = start(&project, BINARY, &["run"]);
    assert!(eventually(|| sleeps(&project)));
    project.bitmoth(&["diagnose"]).exits(1).says("another bitmoth");
    project.shell("rm ../trouble").exits(0);
    assert!(run.wait().unwrap().success());
}

/// Runs `script` where it may mount file systems, which nobody else sees.
fn with_mounts(project: &Project, script: &str) -> crate::support::Ran {
    project.write("../script", script);
    project.shell("unshare --map-root-user --mount bash -e ../script")
}

#[test]
#[ignore = "needs user namespaces"]
fn a_full_disk_gives_no_verdict_and_spoils_no_file() {
    // The mutant's test fills the disk, and says nothing of it.
    let project = troubled("cat /dev/zero > filler 2>/dev/null; exit 1");
    project.edit("config.json", "{", r#"{"work_dir": "../small/work", "num_jobs": 1, "#);
    with_mounts(&project, "mkdir ../small; mount -t tmpfs -o size=4m none ../small; bitmoth run")
        .exits(1)
        .says("is full");
    assert_eq!(project.verdict(MISSED.1), "error");

    let project = Project::adder(CHECK, json!({}));
    let script = format!(
        "mkdir ../small; mount -t tmpfs -o size=4m none ../small; cp -r . ../small/design; cd ../small/design
        bitmoth run; bitmoth waive {0} --reason first; cp -r . ../../before
        cat /dev/zero > ../filler || true
        for command in mutate 'waive {0} --reason second' diagnose; do bitmoth $command && exit 9; done
        bitmoth report; rm ../filler
        for file in mutations.json waivers.json config.json; do cmp $file ../../before/$file; done
        test \"$(ls -A)\" = \"$(ls -A ../../before)\"; bitmoth run",
        project.field(MISSED.1, "id")
    );
    with_mounts(&project, &script).exits(0).says("cannot write").says("every mutant has a current verdict");
}

#[test]
#[ignore = "needs user namespaces"]
fn a_read_only_project_can_be_read_and_says_what_it_needs() {
    let project = Project::adder(CHECK, json!({}));
    let read_only = |command: &str| with_mounts(&project, &format!("mount --bind -o ro . .; cd \"$PWD\"; {command}"));
    read_only("bitmoth run").exits(1).says("Read-only file system").says("`work_dir`");
    project.judges_rightly();
    read_only("bitmoth report").exits(0).says("Kill rate 50.0%");
    project.configure(json!({"work_dir": "../work", "results_dir": "../out"}));
    read_only("bitmoth run").exits(0).says("Kill rate 50.0%");
}
