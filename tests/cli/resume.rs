//! Verdicts are stored as they arrive, and hold until something that they rest on changes.

use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use crate::support::{BINARY, CAUGHT, CHECK, ICARUS, MISSED, Project, eventually};

fn pending(project: &Project) -> u64 {
    project.report()["summary"]["pending"].as_u64().unwrap()
}

#[test]
fn only_a_change_that_can_matter_makes_verdicts_pending() {
    let project = Project::adder(CHECK, json!({"sim_command": format!("cat vectors.txt && {ICARUS}")}));
    project.write("vectors.txt", "3 2\n");
    project.write("unused.v", "module unused; endmodule\n");
    project.judges_rightly();

    project
        .shell(&format!("{ICARUS}; echo more > README.md; echo >> unused.v; touch tb.sv; bitmoth report > report.txt"))
        .exits(0);
    project.edit("config.json", "{", r#"{"num_jobs": 1, "#);
    project.bitmoth(&["run"]).exits(0).says("every mutant has a current verdict");

    for (name, from, to) in [
        ("tb.sv", "#1;", "#2;"),
        ("rtl/adder.v", "endmodule", "endmodule // x"),
        ("vectors.txt", "3", "4"),
        ("config.json", "{", r#"{"sim_seed": 9, "#),
    ] {
        project.edit(name, from, to);
        assert_eq!(pending(&project), 2, "{name}");
        project.edit(name, to, from);
        assert_eq!(pending(&project), 0, "{name}");
    }
    // No test looks through any folder, so no new file can become one.
    project.write("tests/test_new.py", "");
    project.bitmoth(&["run"]).exits(0).says("every mutant has a current verdict");
}

#[test]
fn a_link_that_leads_elsewhere_and_data_outside_the_design_count_too() {
    let mut project = Project::adder(CHECK, json!({"sim_command": format!("cat vectors $GOLD/sums.txt && {ICARUS}")}));
    project.variables.push(("GOLD".to_owned(), project.outside.path().display().to_string()));
    project.shell("echo 1 > one; echo 2 > two; ln -s one vectors; echo 5 > ../sums.txt; sleep 0.1").exits(0);
    project.judges_rightly();
    for (change, undo) in
        [("ln -sf two vectors", "ln -sf one vectors"), ("echo 6 > ../sums.txt", "echo 5 > ../sums.txt")]
    {
        project.shell(change).exits(0);
        assert_eq!(pending(&project), 2, "{change}");
        project.shell(undo).exits(0);
        assert_eq!(pending(&project), 0, "{undo}");
    }
}

#[test]
fn mutants_follow_the_macros_of_a_header_and_of_the_simulator() {
    let project =
        Project::adder(CHECK, json!({"sim_command": null, "simulator": "icarus", "testbench_files": ["tb.sv"]}));
    let branches =
        "`include \"set.vh\"\n`ifdef SWAP\nassign sum = b + a;\n`elsif __ICARUS__\nassign sum = a + b;\n`endif";
    project.edit("rtl/adder.v", "assign sum = a + b;", branches);
    project.write("set.vh", "");
    project.shell("rm mutations.json; bitmoth mutate --type arithmetic && bitmoth run").exits(0).says("1 killed");
    project.write("set.vh", "`define SWAP\n");
    project.bitmoth(&["run"]).exits(0).says("1 mutant: 1 killed");
    assert_eq!(project.verdict("b - a"), "killed");
}

#[test]
fn a_stronger_test_kills_the_survivor() {
    let project = Project::adder(CHECK, json!({}));
    project.judges_rightly();
    project.edit("tb.sv", "sum !== 5", "sum !== 5 || same");
    project.bitmoth(&["run"]).exits(0).says("Kill rate 100.0%");
}

#[test]
fn another_version_of_the_simulator_judges_again() {
    let mut project = Project::adder(CHECK, json!({}));
    project.judges_rightly();
    let real = project.shell("command -v iverilog").out;
    project.write(
        "../bin/iverilog",
        &format!("#!/bin/sh\n[ \"$1\" = -V ] && echo 'Icarus 99' && exit\nexec {} \"$@\"\n", real.trim()),
    );
    project.shell("chmod +x ../bin/iverilog").exits(0);
    project.variables[0].1.insert_str(0, &format!("{}/bin:", project.outside.path().display()));
    project.judges_rightly().says("the simulator is now Icarus 99").says("judging 2 mutants");
}

#[test]
fn ctrl_c_ends_every_process_and_the_next_run_resumes() {
    let command = format!("grep -q 'a - b' rtl/adder.v && mkdir @OUTSIDE@/stalled && timeout 600 sleep 600; {ICARUS}");
    let project = Project::adder(CHECK, json!({"sim_command": command, "timeout": 600}));
    let mut run = project.command(BINARY).args(["run", "--jobs", "2"]).stderr(Stdio::null()).spawn().unwrap();
    // The report is read while the run writes.
    assert!(
        eventually(|| project.verdict(MISSED.1) == "survived" && project.processes().contains(&"sleep".to_owned()))
    );
    project.bitmoth(&["run"]).exits(1).says("another bitmoth");

    kill(Pid::from_raw(run.id() as i32), Signal::SIGINT).unwrap();
    assert_eq!(run.wait().unwrap().code(), Some(130));
    assert_eq!((project.processes(), project.verdict(CAUGHT.1)), (vec![], "pending".to_owned()));
    project.judges_rightly().says("judging 1 mutant ");
}

#[test]
fn an_edit_to_the_design_renews_its_mutants_and_keeps_the_waivers() {
    let project = Project::adder(CHECK, json!({}));
    project.shell("rm mutations.json && bitmoth run").exits(0);
    let (id, count) = (project.field(MISSED.1, "id"), project.mutants().len());
    project.bitmoth(&["waive", &project.field(CAUGHT.1, "id"), "--reason", "no"]).exits(2).says("only a survivor");
    project.bitmoth(&["waive", &id[..6], "--reason", "unused output"]).exits(0);
    assert_eq!(project.report()["summary"]["waived"], 1);

    project.edit("rtl/adder.v", "  assign sum", "  // spare\n  wire spare = a[0] & b[0];\n  assign sum");
    project.bitmoth(&["run"]).exits(0).says("1 waived");
    let moved = project.mutant(MISSED.1);
    assert_eq!((&moved["id"], &moved["line"], &moved["waiver"]), (&json!(id), &json!(5), &json!("unused output")));
    assert!(project.mutants().len() > count);

    project.edit("rtl/adder.v", "a == b", "a > b");
    project.bitmoth(&["run"]).exits(0).says("Waivers whose mutant is gone (1)").says("unused output");
    project.bitmoth(&["waive", &id, "--undo"]).exits(0);
    assert_eq!(project.report()["orphaned_waivers"], json!([]));
}

#[test]
fn a_list_that_the_user_has_pruned_stays_pruned() {
    let project = Project::adder(CHECK, json!({}));
    project.shell("rm mutations.json && bitmoth mutate --operator-set 2 && sed -i '/stuck_at/d; s/^\\(.*relational.*\\),$/\\1/' mutations.json").exits(0);
    let ids = |project: &Project| project.mutants().iter().map(|mutant| mutant["id"].clone()).collect::<Vec<_>>();
    let before = ids(&project);
    project.edit("rtl/adder.v", "module", "// moved\nmodule");
    project.edit("rtl/adder.v", "end// moved\nmodule", "endmodule");
    project.judges_rightly().says("`bitmoth mutate` covers new code");
    assert_eq!(ids(&project), before);
}
