//! `bitmoth prep`.

use serde_json::{Value, json};

use crate::support::{ADDER, CHECK, ICARUS, Project, testbench};

fn bare() -> Project {
    let project = Project::empty();
    project.write("rtl/adder.v", ADDER);
    project.write("tb.sv", &testbench(CHECK));
    project
}

fn config(project: &Project, name: &str) -> Value {
    serde_json::from_str(&project.read(name)).unwrap()
}

#[test]
fn tells_design_from_testbench_and_writes_a_config_that_works() {
    let project = Project::copy_of("assets/demo");
    project.shell("rm config.json && bitmoth prep --yes --count 6").exits(0);
    let config = config(&project, "config.json");
    assert_eq!((&config["testbench_files"], &config["top"]), (&json!(["tb/uart_tb.sv"]), &json!("uart_tb")));
    assert_eq!(config["target_files"].as_array().unwrap().len(), 4);
    assert!(project.root.join("sim").is_dir());
    project.bitmoth(&["run"]).exits(0).says("6 mutants:");
}

#[test]
fn prefers_the_project_s_makefile_and_learns_from_its_build() {
    let project = bare();
    project.write("rtl/unused.v", "module unused (input a, output b); assign b = !a; endmodule\n");
    project.write("Makefile", &format!("test:\n\t{}\n", ICARUS.replace("-g2012", "-g2012 -DFAST")));
    project.bitmoth(&["prep", "--yes"]).exits(0).says("do not build them: rtl/unused.v");
    assert_eq!(
        config(&project, "config.json"),
        json!({"format": 1, "target_files": ["rtl/adder.v"], "sim_command": "make test", "defines": ["FAST"]})
    );
}

#[test]
fn falls_back_to_commands_of_its_own_with_a_test_for_each_testbench() {
    let project = bare();
    project.write("Makefile", "test:\n\tvcs-that-is-not-here\n");
    project.write(
        "same_tb.sv",
        &testbench(r#"if (same) $fatal; $display("PASS");"#).replace("module tb", "module same_tb"),
    );
    project.bitmoth(&["prep", "--yes"]).exits(0).says("`make test` did not work");
    project.bitmoth(&["run", "--type", "arithmetic,relational"]).exits(0).says("2 killed, 0 timeout, 0 survived");
}

#[test]
fn takes_typed_answers() {
    let project = bare();
    project.shell(&format!("printf '\\n{ICARUS}\\nmany\\n3\\n' | bitmoth prep")).exits(0).says("give a number");
    assert_eq!(
        config(&project, "config.json"),
        json!({"format": 1, "target_files": ["rtl/adder.v"], "sim_command": ICARUS, "num_mutations": 3})
    );
}

#[test]
fn never_overwrites_a_config() {
    let project = bare();
    project.write("config.json", r#"{"DESIGN_NAME": "adder"}"#);
    project.bitmoth(&["prep", "--yes"]).exits(0).says("bitmoth.json");
    assert_eq!(project.read("config.json"), r#"{"DESIGN_NAME": "adder"}"#);
    let written = project.read("bitmoth.json");
    project.bitmoth(&["prep", "--yes"]).exits(0).says("stays as it is");
    project.bitmoth(&["prep", "--yes", "--count", "2"]).exits(2).says("--force");
    project.bitmoth(&["prep", "--yes", "--force", "--config", "config.json"]).exits(2);
    assert_eq!(project.read("bitmoth.json"), written);
    project.bitmoth(&["mutate"]).exits(0);
}

#[test]
fn says_what_is_missing() {
    Project::empty().bitmoth(&["prep", "--yes"]).exits(2).says("no Verilog");
    let project = bare();
    project.shell("mv tb.sv tb.off && bitmoth prep --yes").exits(2).says("--sim-command");
    project.bitmoth(&["prep", "--yes", "--sim-command", "exit 3"]).exits(4).says("does not work yet");
}
