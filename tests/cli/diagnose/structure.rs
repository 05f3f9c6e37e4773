//! Survivors that the design's structure explains, and the order of their groups.

use serde_json::json;

use crate::support::{Project, snippets};

const DESIGN: &str = r#"module top #(parameter MODE = "FAST", TAG = 0, GAIN = 0.5) (input clk, go, input [3:0] a,
            output [3:0] y, z, tag, output reg [3:0] held = 0);
  function [3:0] spare(input [3:0] v); spare = v + 4'd9; endfunction
  wire [3:0] debug = a ^ 4'd1;
  reg [3:0] debug_q, marked;
  reg armed = 0;
  always @(posedge clk) debug_q <= debug + 4'd2;
  always @(posedge clk) marked <= a + 4'd4;
  assign tag = TAG ? marked : 4'd0;
  wire [3:0] next = {{TAG{1'b0}}, a + 4'd5};
  always @(posedge clk) if (go) armed <= 1;
  always @(posedge clk) if (armed) held <= next - 4'd6;
  if (MODE == "SLOW") assign y = a + 4'd7; else assign y = a + 4'd8;
  part inner (a, 1'b0, z);
endmodule
module part (input [3:0] a, input flip, output [3:0] z);
  assign z = flip ? a ^ 4'd10 : a;
endmodule
module unused (input [3:0] a, output [3:0] z);
  assign z = a > 4'd11 ? a - 4'd12 : a;
endmodule
"#;
const TESTBENCH: &str = r#"module tb;
  reg clk = 0; reg [3:0] a = 3;
  top dut (clk, 1'b0, a, , , , );
  initial begin repeat (8) #5 {a, clk} = {a, clk} + 1; $display("PASS"); end
endmodule
"#;
const DEAD: &str = "some logic in top reaches no output and no check";
const NO_GO: &str = "`go` is never true in top";
/// Each mutant turns this number into 15, and has this cause.
const CAUSES: [(&str, &str); 11] = [
    ("a ^ 4'd1;", DEAD),
    ("debug + 4'd2", DEAD),
    ("a + 4'd4", "every test has `TAG` = 0"),
    ("a + 4'd5", NO_GO),
    ("next - 4'd6", NO_GO),
    ("a + 4'd7", "every test has `MODE` = \"FAST\""),
    ("a + 4'd8", "no test checks `y` when it differs"),
    ("v + 4'd9", "nothing calls `spare`"),
    ("a ^ 4'd10", "the input `flip` of part is tied off"),
    ("a > 4'd11", "no test instantiates unused"),
    ("a - 4'd12", "no test instantiates unused"),
];

fn mutated(code: &str) -> String {
    code.replace("4'd", "~4'd")
}

fn diagnosed(testbench: &str) -> Project {
    let project = Project::empty();
    project.write("top.sv", DESIGN);
    project.write("tb.sv", testbench);
    project.write(
        "config.json",
        &json!({"target_files": ["top.sv"], "sim_command": "iverilog -g2012 top.sv tb.sv && vvp a.out"}).to_string(),
    );
    let changes = CAUSES.map(|(code, _)| (code, mutated(code)));
    let changes: Vec<_> = changes.iter().map(|(code, new)| (*code, new.as_str())).collect();
    project.write("mutations.json", &json!({"top.sv": snippets(&changes)}).to_string());
    project.shell("bitmoth run && bitmoth diagnose --proof-time 0").exits(0);
    project
}

#[test]
fn each_kind_of_unused_code_is_one_group_and_comes_after_the_holes() {
    let project = diagnosed(TESTBENCH);
    assert_eq!(CAUSES.map(|(code, _)| project.field(&mutated(code), "cause")), CAUSES.map(|(_, cause)| cause));
    let report = project.report();
    let groups = report["groups"].as_array().unwrap();
    assert!(groups.is_sorted_by_key(|group| std::cmp::Reverse(group["mutants"].as_array().unwrap().len())));
    let rank = |cause: &str| groups.iter().find(|group| group["cause"] == cause).unwrap()["rank"].as_u64().unwrap();
    assert!(rank(CAUSES[6].1) <= 3 && rank(NO_GO) <= 3 && rank(CAUSES[9].1) < rank(DEAD), "{groups:?}");
    project.shell("bitmoth report | head -n 11 | tail -n 2").says("  5. ");
    project
        .shell("bitmoth report | head -n 3")
        .says("Most worth doing:\n  1. `go` is never true in top\n     drive this input; 2 survivors");
}

#[test]
fn logic_that_a_testbench_reads_by_its_path_is_not_unused() {
    let project = diagnosed(&TESTBENCH.replace("  initial", "  wire [3:0] peek = dut.debug_q;\n  initial"));
    assert_eq!(project.field(&mutated(CAUSES[0].0), "cause"), "no test checks `debug_q` when it differs");
}

#[test]
fn a_saved_test_changes_no_explanation_of_the_user_s_tests() {
    let project = diagnosed(TESTBENCH);
    let explanations = || Vec::from_iter(project.mutants().iter().map(|mutant| mutant["explanation"].clone()));
    let before = explanations();
    let saved = "module catch_it; reg clk = 0; top dut (clk, 1'b1, 4'd1, , , , );\n\
                 initial begin repeat (8) #1 clk = !clk; $display(\"PASS\"); end endmodule\n";
    project.write("bitmoth-tests/catch_it.sv", saved);
    project.shell("bitmoth run && bitmoth diagnose --proof-time 0 --again").exits(0);
    assert_eq!(explanations(), before);
}
