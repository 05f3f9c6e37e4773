//! Why survivors survived, in both simulators, and what the prover may and may not claim.

mod structure;
mod truth;

use serde_json::json;

use crate::support::{CHECK, Project, snippets};
use crate::terminal::Terminal;

const UNCHECKED: (&str, &str) = ("count == 4'd3", "count == 4'd2");
const UNREACHED: (&str, &str) = ("count <= saved;", "count <= 4'd7;");
const KEPT_INSIDE: (&str, &str) = ("saved <= count;", "saved <= ~count;");
/// No phase is 3 after a reset.
const UNREACHABLE_STATE: (&str, &str) = ("phase == 2'd2", "phase >= 2'd2");
const SWITCHED_OFF: (&str, &str) = ("count <= 4'd15;", "count <= 4'd14;");
const LOST_RESET: (&str, &str) = ("count <= 4'd0;\n      saved <= 4'd0;", "count <= 4'd0; /* lost */");
const FLIPPED_EDGE: (&str, &str) = ("(posedge clk) phase", "(negedge clk) phase");

fn meter(simulator: &str, mutants: &[(&str, &str)]) -> Project {
    let project = Project::copy_of("tests/projects/meter");
    let config = json!({"target_files": ["meter.v"], "simulator": simulator, "testbench_files": ["tb.v"], "top": "tb"});
    project.write("config.json", &config.to_string());
    project.write("mutations.json", &json!({"meter.v": snippets(mutants)}).to_string());
    project.bitmoth(&["run", "--strategy", "once"]).exits(0);
    project
}

#[track_caller]
fn finds(project: &Project, (_, code): (&str, &str), diagnosis: &str, words: &str) {
    let mutant = project.mutant(code);
    assert_eq!(mutant["diagnosis"], diagnosis, "{}", mutant["explanation"]);
    assert!(mutant["explanation"].as_str().unwrap().contains(words), "no `{words}` in {}", mutant["explanation"]);
}

fn tells_each_kind(simulator: &str, others: &[(&str, &str)]) -> Project {
    let project =
        meter(simulator, &[&[UNCHECKED, UNREACHED, KEPT_INSIDE, UNREACHABLE_STATE, SWITCHED_OFF], others].concat());
    let design = project.read("meter.v");
    project.bitmoth(&["diagnose"]).exits(0).says("1 equivalent");
    finds(&project, UNCHECKED, "not_detected", "Output `third` is 1 instead of 0 at cycle ");
    finds(&project, UNREACHED, "not_activated", "`restore` is never true at meter.v:23");
    finds(&project, KEPT_INSIDE, "not_propagated", "`saved` in tb.dut is 'hf instead of 'h0");
    finds(&project, UNREACHABLE_STATE, "equivalent", "after one cycle with `rst` = 1. The proof is two-valued");
    finds(&project, SWITCHED_OFF, "not_activated", "`SATURATE` = 0");
    assert_eq!(project.report()["summary"]["equivalent"], 1);
    assert_eq!(project.mutant(UNREACHED.1)["has_test"], true);
    assert_eq!(project.read("meter.v"), design);
    project
}

#[test]
fn each_kind_in_icarus() {
    let project = tells_each_kind("icarus", &[]);
    let id = project.field(UNCHECKED.1, "id");
    let rate = |arguments: &[&str]| project.bitmoth(arguments).exits(0).out.lines().last().unwrap().to_owned();
    assert_eq!(rate(&["diagnose", &id]), rate(&["report"]));
    project.bitmoth(&["show", &id]).exits(0).says("not_detected (add a check)").says("+ third");
    project.bitmoth(&["show", &id, "--vcd", "both.vcd"]).exits(0);
    let piped = format!(
        "mkfifo ../pipe; timeout 90 cmp ../pipe both.vcd & bitmoth show {id} --vcd ../pipe && wait $! && test -p ../pipe"
    );
    project.shell(&piped).exits(0);
    assert!(
        ["$scope module original", "$scope module mutant"].iter().all(|scope| project.read("both.vcd").contains(scope))
    );
    project.bitmoth(&["suggest", &project.field(UNREACHABLE_STATE.1, "id")]).exits(2).says("no test can catch");

    // A saved test joins the others, and a proof does not outlive a change of the design.
    project.bitmoth(&["suggest", &project.field(UNREACHED.1, "id"), "--apply"]).exits(0).says("module catch_");
    project.edit("meter.v", "rst || phase", "rst && phase[0] || phase");
    assert_eq!(project.field(UNREACHABLE_STATE.1, "diagnosis"), "null");
    project.edit("meter.v", "rst && phase[0] || phase", "rst || phase");
    project.bitmoth(&["run"]).exits(0);
    assert_eq!([UNREACHED, UNCHECKED].map(|(_, code)| project.verdict(code)), ["killed", "survived"]);
}

#[test]
fn each_kind_in_verilator_where_a_lost_reset_changes_nothing() {
    let project = tells_each_kind("verilator", &[LOST_RESET]);
    assert_eq!(
        [project.verdict(LOST_RESET.1), project.field(LOST_RESET.1, "diagnosis")],
        ["survived", "not_activated"]
    );
}

#[test]
fn the_cases_written_for_firefly() {
    let project = Project::copy_of("tests/projects/firefly");
    project.bitmoth(&["diagnose"]).exits(2).says("`bitmoth run`");
    project.bitmoth(&["run"]).exits(0);
    project.bitmoth(&["diagnose"]).exits(0).says("Kill rate 50.0%");
    finds(&project, ("", "count <= 4'd9;"), "not_activated", "`pause` is never true");
    finds(&project, ("", "ones - count[i]"), "not_detected", "Output `ones` is 'h6 instead of 'h2");
    finds(&project, ("", "count < 4'd1"), "equivalent", "no input makes an output of timer differ");
}

#[test]
fn logic_without_a_clock() {
    let project = Project::adder(CHECK, json!({}));
    project.import(&[("a + b", "b + a"), ("a == b", "a == b && a != 9")]);
    project.shell("bitmoth run && bitmoth diagnose").exits(0);
    finds(&project, ("", "b + a"), "equivalent", "no input makes an output of adder differ");
    project.bitmoth(&["suggest", &project.field("a != 9", "id")]).exits(0).says("a = 4'h9;");
}

#[test]
fn a_latch_stops_no_proof() {
    let project = Project::adder(CHECK, json!({}));
    project.edit(
        "rtl/adder.v",
        "assign same = a == b;",
        "reg held; assign same = held; always @* if (a == 9) held = b > 3 || &b;",
    );
    project.import(&[("b > 3 || &b", "b >= 4"), ("a == 9", "a >= 9")]);
    project.shell("bitmoth run && bitmoth diagnose").exits(0);
    assert_eq!(["b >= 4", "a >= 9"].map(|code| project.field(code, "diagnosis")), ["equivalent", "not_activated"]);
}

#[test]
fn what_two_values_and_one_clock_cannot_show_is_never_proved() {
    let unknown =
        ("else count <= count + 4'd1;", "else if (count === 4'bx) count <= 4'd9; else count <= count + 4'd1;");
    let project = meter("icarus", &[LOST_RESET, FLIPPED_EDGE, unknown]);
    // The simulations then see no difference either, so that only the prover can tell.
    project.edit("tb.v", "#20 rst = 0;", "#20;");
    project.edit("tb.v", "4'd4", "4'd0");
    project.edit("meter.v", "output reg [1:0] phase)", "output reg [1:0] phase = 0)");
    project.bitmoth(&["run"]).exits(0);
    project.bitmoth(&["diagnose"]).exits(0);
    for (code, proof) in [(LOST_RESET.1, "Some inputs"), (FLIPPED_EDGE.1, "Some inputs"), (unknown.1, "x")] {
        let mutant = project.mutant(code);
        assert!(matches!(mutant["diagnosis"].as_str(), Some("not_activated" | "not_propagated")), "{mutant}");
        assert!(mutant["proof"].as_str().unwrap().contains(proof), "{mutant}");
    }
}

#[test]
fn a_proof_has_to_hold_under_every_set_of_parameters() {
    let project = meter("icarus", &[("&count)", "&count[2:0])")]);
    // A second instance saturates, and is held in reset.
    project.edit(
        "tb.v",
        "  always #5",
        "  meter idle (.clk(clk), .rst(1'b1), .restore(1'b0), .count(), .third(), .phase());\n  always #5",
    );
    project.bitmoth(&["run"]).exits(0);
    project.bitmoth(&["diagnose"]).exits(0);
    let mutant = project.mutant("&count[2:0]");
    assert_eq!((&mutant["diagnosis"], &mutant["has_test"]), (&json!("not_activated"), &json!(true)), "{mutant}");
}

#[test]
fn the_prover_calls_no_killed_reset_or_edge_of_the_demo_equivalent() {
    let project = Project::copy_of("assets/demo");
    project
        .bitmoth(&["mutate", "--module", "uart_tx", "--module", "fifo", "--type", "reset", "--type", "clock_edge"])
        .exits(0);
    project.bitmoth(&["run"]).exits(0);
    let killed = project.report()["summary"]["killed"].as_u64().unwrap();
    assert!(killed > 5);
    project
        .bitmoth(&["diagnose", "--check-prover"])
        .exits(0)
        .says(&format!("{killed} caught mutants: 0 called equivalent"));
}

#[test]
fn the_top_group_has_a_waveform_and_a_test_that_kills() {
    let mut project = meter("icarus", &[UNREACHED, UNCHECKED, ("count == 4'd3", "count > 4'd3")]);
    project.variables.push(("BITMOTH_VIEWER".to_owned(), "cp -t ..".to_owned()));
    let mut terminal = Terminal::bitmoth(&project, &[]);
    terminal.shows("✗2 no test checks `third`").shows("A accept the test").shows("watching for saves");
    terminal.press("o").shows("1  `restore` is never true").press("\r").shows("2/3 why:no test checks");
    terminal.shows("Output `third` is").shows("▼ cycle").shows("+ third").shows("▁▁▔▔▁▁▔▔");
    terminal.press("+").shows("▁▁▁▁▔▔▔▔▁▁▁▁▔▔▔▔").press(">>>>").shows("from cycle");
    terminal.press("V").shows("waves.vcd");
    assert!(crate::support::eventually(|| project.outside.path().join("waves.vcd").exists()));
    terminal.press("A").shows("✓ killed: the test `catch_").press("q").ends_with(0);
    assert_eq!(project.processes(), [""; 0]);
}
