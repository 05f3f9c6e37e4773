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
fn of_two_copies_of_a_module_the_one_nearer_to_the_testbench_is_the_design() {
    let project = bare();
    project.write("artifacts/routed/adder.v", ADDER);
    project.bitmoth(&["prep", "--yes"]).exits(0).says("(no test builds it): artifacts/routed/adder.v");
    assert_eq!(config(&project, "config.json")["target_files"], json!(["rtl/adder.v"]));
}

#[test]
fn prefers_the_project_s_makefile_and_learns_from_its_build() {
    let project = bare();
    project.write("rtl/unused.v", "module unused (input a, output b); assign b = !a; endmodule\n");
    project.write("Makefile", &format!("test:\n\t{}\n", ICARUS.replace("-g2012", "-g2012 -DFAST")));
    project.bitmoth(&["prep", "--yes"]).exits(0).says("(no test builds it): rtl/unused.v");
    assert_eq!(
        config(&project, "config.json"),
        json!({"format": 1, "target_files": ["rtl/adder.v"], "sim_command": "make test", "defines": ["FAST"],
            "left_out": {"design_files": {"rtl/unused.v": "no test builds it"}, "tests": {}}})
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
fn takes_every_suite_that_tests_something_new_and_reports_the_rest() {
    let project = bare();
    project.write(
        "Makefile",
        &format!("test:\n\t{ICARUS}\ntest-again: test\nsim-only:\n\tiverilog -g2012 tb.sv rtl/adder.v\n"),
    );
    project.write("rtl/flip.v", "module flip (input a, output b); assign b = !a; endmodule\n");
    project.write("rtl/spare.v", "module spare (input a, output b); assign b = a; endmodule\n");
    project
        .write("far/away/flip_tb.v", "module flip_tb; wire b; flip dut (1'b0, b); initial #1 $display(b); endmodule\n");
    project
        .write("far/away/check.sh", "iverilog flip_tb.v ../../rtl/flip.v && [ \"$(vvp a.out)\" = 1 ] && echo PASS\n");
    project
        .write("far/run_broken.py", "import subprocess\nsubprocess.run('iverilog none.v', shell=True, check=True)\n");
    project.write("far/run_setup.sh", "touch @OUTSIDE@/ran; false && sudo apt-get install iverilog\n");
    let prepared = project.bitmoth(&["prep", "--yes"]).exits(0).says("(no test builds it): rtl/spare.v");
    prepared.says("(it runs no simulation): `make sim-only`").says("`cd far && python3 run_broken.py`");
    assert!(!project.outside.path().join("ran").exists());
    let written = config(&project, "config.json");
    let commands = Vec::from_iter(written["tests"].as_array().unwrap().iter().map(|test| &test["command"]));
    assert_eq!(commands, ["make test", "cd far/away && bash check.sh"]);
    assert_eq!(written["target_files"], json!(["rtl/adder.v", "rtl/flip.v"]));

    project.bitmoth(&["run", "--type", "negation"]).exits(0).says("1 killed").says("leaves out 1 design file, 3 tests");
    assert_eq!(project.report()["measured"]["left_out"], written["left_out"]);
    for format in ["text", "markdown", "html", "junit", "sarif"] {
        project.bitmoth(&["report", "--format", format]).exits(0).says("spare.v");
    }
    project.edit("config.json", "\"rtl/flip.v\"\n", "\"rtl/flip.v\", \"rtl/spare.v\"\n");
    assert_eq!(project.report()["measured"]["left_out"]["design_files"], json!({}));
}

#[test]
fn reading_a_makefile_is_no_sign_of_running_all_its_targets() {
    let project = bare();
    let same = testbench(r#"if (same) $fatal; $display("PASS");"#).replace("module tb", "module same_tb");
    project.write("sim/same_tb.sv", &same);
    project.write("Makefile", "test:\n\t$(MAKE) -C sim test_sum\n");
    project.write(
        "sim/Makefile",
        "build:\n\tiverilog -g2012 -o sum.vvp ../tb.sv ../rtl/adder.v\n\tiverilog -g2012 -o same.vvp same_tb.sv ../rtl/adder.v\n\
         test_sum: build\n\tvvp -n sum.vvp\ntest_same: build\n\tvvp -n same.vvp\ntest_synth:\n\tfalse\nclean_sim:\n\trm *.vvp\n",
    );
    let left_out = |name| {
        let tests = config(&project, name)["left_out"]["tests"].take();
        Vec::from_iter(tests.as_object().unwrap().keys().map(|command| command.replace("cd sim && make ", "")))
    };
    project.bitmoth(&["prep", "--yes"]).exits(0);
    let tests = config(&project, "config.json")["tests"].take();
    assert_eq!(
        Vec::from_iter(tests.as_array().unwrap().iter().map(|test| &test["name"])),
        ["make test", "sim:test_same"]
    );
    assert_eq!(left_out("config.json"), ["test_synth"]);
    project.bitmoth(&["prep", "--yes", "--force", "--sim-command", "cd sim && make test_sum"]).exits(0);
    assert_eq!(left_out("bitmoth.json"), ["make test", "test_same", "test_synth"]);
}

#[test]
fn a_suite_that_fails_only_the_whole_baseline_gives_way_to_the_others() {
    let project = bare();
    project.write("Makefile", "test:\n\tiverilog -g2012 -o tb.vvp tb.sv rtl/adder.v\n\tvvp -n ready.vvp\n");
    project.shell("iverilog -g2012 -o ready.vvp tb.sv rtl/adder.v && bitmoth prep --yes").exits(0).says("`make test`");
    assert_eq!(config(&project, "config.json")["simulator"], "icarus");
}

#[test]
fn a_design_file_that_a_testbench_includes_is_a_target() {
    let project = bare();
    project.write("tb.sv", &format!("`include \"adder.v\"\n{}", testbench(CHECK)));
    project.bitmoth(&["prep", "--yes"]).exits(0).says("the tests build every design file");
    project.bitmoth(&["run", "--type", "arithmetic,relational"]).exits(0).says("1 killed, 0 timeout, 1 survived");
    let same = testbench(r#"if (same) $fatal; $display("PASS");"#).replace("module tb", "module same_tb");
    project.write("rtl/same_tb.sv", &same);
    project.bitmoth(&["prep", "--yes", "--force"]).exits(0).says("no test is left out");
    project.bitmoth(&["run", "--type", "arithmetic,relational"]).exits(0).says("2 killed, 0 timeout, 0 survived");
}

#[test]
fn files_that_include_each_other_behind_guards_all_get_mutants() {
    let project = Project::empty();
    project.write(
        "a_top.v",
        "`include \"adder.v\"\nmodule top (input [3:0] a, output [3:0] y); adder add (a, a, y, ); endmodule\n",
    );
    project.write("adder.v", &format!("`ifndef ADDER\n`define ADDER\n{ADDER}`endif\n"));
    // The testbench has to run in its own folder.
    project.write("test/sum.hex", "6\n");
    let body = r#"$readmemh("sum.hex", sum); #1 if (y === sum[0]) $display("PASS"); else $display("FAIL");"#;
    let head = "`include \"a_top.v\"\nmodule tb; reg [3:0] sum [0:0]; wire [3:0] y; top dut (4'd3, y);";
    project.write("test/tb.v", &format!("{head}\ninitial begin {body} $finish; end endmodule\n"));
    project.bitmoth(&["prep", "--yes", "--simulator", "icarus"]).exits(0).says("the tests build every design file");
    project.bitmoth(&["run", "--type", "arithmetic"]).exits(0).says("1 mutant: 1 killed");
    project.bitmoth(&["diagnose", "--proof-time", "0"]).exits(0);
}

#[test]
fn a_target_that_builds_every_testbench_does_not_stand_for_the_others() {
    let project = bare();
    project.write("same.sv", &testbench(r#"if (same) $fatal; $display("PASS");"#));
    let build = "both:\n\tiverilog -g2012 -o a.vvp tb.sv rtl/adder.v\n\tiverilog -g2012 -o b.vvp same.sv rtl/adder.v\n";
    project.write("Makefile", &format!("{build}sim-sum: both\n\tvvp -n a.vvp\nsim-same: both\n\tvvp -n b.vvp\n"));
    project.bitmoth(&["prep", "--yes"]).exits(0);
    project.bitmoth(&["run", "--type", "arithmetic,relational"]).exits(0).says("2 killed, 0 timeout, 0 survived");
}

#[test]
fn the_same_simulator_command_may_run_another_top_module_or_other_variables() {
    let project = bare();
    let same = testbench(r#"if (same) $fatal; $display("PASS");"#).replace("module tb", "module same_tb");
    project.write("same.sv", &same);
    let run = |top| format!("iverilog -g2012 -s {top} tb.sv same.sv rtl/adder.v && vvp -n a.out");
    let (sum, same) = (run("tb"), run("same_tb"));
    let targets = format!(
        "test_sum:\n\t{sum}\ntest_same:\n\t{same}\ntest_again:\n\t$(MAKE) test_sum\ntest_case:\n\t$(MAKE) test_sum CASE=2\n"
    );
    project.write("Makefile", &targets);
    project.bitmoth(&["prep", "--yes"]).exits(0).says("no test is left out");
    let tests = config(&project, "config.json")["tests"].take();
    let commands = Vec::from_iter(tests.as_array().unwrap().iter().map(|test| &test["command"]));
    assert_eq!(commands, ["make test_sum", "make test_same", "make test_case"]);
}

#[test]
fn a_header_with_logic_is_a_target_and_a_test_without_its_vpi_module_is_no_test() {
    let project = bare();
    project.write("rtl/sum.vh", "function [3:0] add(input [3:0] x, y); add = x + y; endfunction\n");
    project
        .write("rtl/adder.v", &ADDER.replace("  assign sum = a + b;", "`include \"sum.vh\"\nassign sum = add(a, b);"));
    project.write("Makefile", "test:\n\tiverilog -g2012 -Irtl tb.sv rtl/adder.v\n\tvvp -m missing a.out\n");
    project.bitmoth(&["prep", "--yes"]).exits(0).says("`make test` did not work");
    project.bitmoth(&["run", "--type", "arithmetic"]).exits(0).says("1 mutant: 1 killed");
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
