//! `--slurm`, on a real Slurm. `make test-more` runs these one at a time under `scripts/with-slurm`.

use std::process::{Child, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use crate::shards::{findings, machine};
use crate::support::{BINARY, CAUGHT, CHECK, ICARUS, MISSED, Project, eventually};
use crate::terminal::Terminal;

fn jobs(project: &Project) -> Vec<String> {
    project.shell("squeue --noheader --array --format=%i").exits(0).out.lines().map(str::to_owned).collect()
}

fn on_private_cluster(project: Project) -> Project {
    project.shell("scontrol show config").exits(0).says("= bitmothtest");
    assert!(eventually(|| jobs(&project).is_empty()));
    project
}

/// The adder, whose surviving mutant hangs until the file `go` is beside the project.
fn stuck() -> Project {
    let wait = "while grep -q 'a != b' rtl/adder.v && [ ! -e \"$GATE\" ]; do sleep 0.1; done";
    let mut project = Project::adder(CHECK, json!({"sim_command": format!("{wait}; {ICARUS}"), "timeout": 600}));
    project.variables.push(("GATE".into(), project.outside.path().join("go").display().to_string()));
    on_private_cluster(project)
}

/// Starts a run of one job, and waits for the verdict that it can give.
fn start(project: &Project) -> Child {
    let mut command = project.command(BINARY);
    command.args(["run", "--slurm", "1", "--jobs", "2", "--strategy", "rebuild"]);
    let child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    assert!(eventually(|| project.verdict(CAUGHT.1) == "killed"));
    child
}

#[track_caller]
fn ends(child: Child, status: i32) -> String {
    let output = child.wait_with_output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr).into_owned();
    assert_eq!(output.status.code(), Some(status), "{said}");
    said
}

#[track_caller]
fn leaves_nothing(project: &Project) {
    assert!(eventually(|| jobs(project).is_empty() && project.processes().is_empty()), "{:?}", project.processes());
    assert_eq!(project.shell("find sim results/.slurm -mindepth 1 -type d").out, "");
}

#[test]
#[ignore = "needs Slurm"]
fn an_array_gives_what_one_run_gives_with_the_user_s_options() {
    let settings = json!({"sim_command": format!("echo \"job $SLURM_JOB_NAME\"; {ICARUS}"), "num_mutations": 8});
    let (whole, farmed) = (machine("whole", settings.clone()), on_private_cluster(machine("50% 'farmed'", settings)));
    whole.bitmoth(&["run"]).exits(0);
    farmed.bitmoth(&["run", "--slurm", "2", "--sbatch-args", "-p nowhere"]).exits(2).says("nvalid partition");
    let ran = farmed.bitmoth(&["run", "--slurm", "2", "--sbatch-args", "--job-name='my run' --time=5"]).exits(0);
    ran.says("submitted 8 mutants as 2 jobs").says("Slurm: ").says("survived  rtl/adder.v:");
    assert_eq!(findings(&farmed), findings(&whole));
    assert!(farmed.read("results/.baseline/bitmoth.log").contains("job my run"));
    leaves_nothing(&farmed);
}

#[test]
#[ignore = "needs Slurm"]
fn what_a_lost_job_left_undone_is_submitted_again() {
    let project = stuck();
    let run = start(&project);
    let lost = jobs(&project).remove(0);
    project.shell(&format!("scancel {lost}")).exits(0);
    assert!(eventually(|| !jobs(&project).contains(&lost)));
    project.write("../go", "");
    let said = ends(run, 0);
    assert!(said.contains(&format!("the job {lost} has left 1 mutant undone")), "{said}");
    assert!(said.contains("submitted 1 mutant as 1 job"), "{said}");
    assert_eq!(project.verdict(MISSED.1), "survived");
    leaves_nothing(&project);
}

#[test]
#[ignore = "needs Slurm"]
fn ctrl_c_cancels_the_jobs_and_those_of_a_killed_run_are_ended_by_the_next() {
    let project = stuck();
    let mut killed = start(&project);
    killed.kill().and_then(|()| killed.wait()).unwrap();
    let stray = jobs(&project).remove(0);

    let run = start(&project);
    assert!(eventually(|| jobs(&project).iter().any(|job| *job != stray)));
    assert!(!jobs(&project).contains(&stray));
    kill(Pid::from_raw(run.id() as i32), Signal::SIGINT).unwrap();
    assert!(ends(run, 130).contains("ended the jobs of an earlier run"));
    leaves_nothing(&project);
    assert_eq!([project.verdict(CAUGHT.1), project.verdict(MISSED.1)], ["killed", "pending"]);
}

#[test]
#[ignore = "needs Slurm"]
fn a_baseline_that_fails_in_the_jobs_stops_the_run() {
    let project = on_private_cluster(Project::adder(r#"$display("FAIL: always");"#, json!({})));
    let ran = project.bitmoth(&["run", "--slurm", "2"]).exits(4).says("| FAIL: always");
    assert_eq!(ran.err.matches("submitted").count(), 1, "{}", ran.err);
    leaves_nothing(&project);
}

#[test]
#[ignore = "needs Slurm"]
fn the_workbench_shows_the_jobs_and_cancels_them_when_it_ends() {
    let project = stuck();
    let mut terminal = Terminal::bitmoth(&project, &["open", "--slurm", "2"]);
    terminal.shows("1 killed").shows("Slurm: 1 job running").press("q").ends_with(0);
    leaves_nothing(&project);
}
