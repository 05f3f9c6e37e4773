//! What a testbench sees and sets within the design, other than through its ports.

use serde_json::json;

use super::{are_proved, design, remarks};
use crate::support::{Project, snippets};

/// Nothing in the design reads `hidden`, and nothing sets `mode`.
const BODY: &str = "reg [3:0] hidden; reg mode = 0; always @(posedge clk) hidden <= a | b;\n\
                    always @(posedge clk) mode <= mode && a[0];\n\
                    assign y = mode ? a & b : a + b;";
const CHANGES: [(&str, &str); 3] = [("a | b", "a | b | b >> 1"), ("a & b", "a & ~b ^ 4'd1"), ("a + b", "b + a")];

#[test]
fn what_a_testbench_reads_is_an_output_and_what_it_writes_is_an_input() {
    let proved = |in_bench| are_proved(&design(BODY, in_bench, &CHANGES), &CHANGES);
    assert_eq!(proved(""), [true, true, true]);
    assert_eq!(proved(r#"always @(negedge clk) if (dut.hidden > 1) $display("FAIL");"#), [false, true, true]);
    assert_eq!(proved("initial #3 dut.mode = 1;"), [true, false, true]);
    assert_eq!(proved("initial #3 force tb.dut.mode = 1;"), [true, false, true]);
}

#[test]
fn a_defparam_sets_a_parameter() {
    let body = "masked u (a + b, y);\nendmodule\n\
                module masked #(parameter MASK = 1) (input [3:0] a, output [3:0] y); assign y = a & MASK;";
    let changes = [("a + b", "a ^ b"), CHANGES[2]];
    assert_eq!(are_proved(&design(&body, "defparam dut.u.MASK = 3;", &changes), &changes), [false, true]);
}

#[test]
fn a_cocotb_test_may_reach_inside() {
    let project = design(BODY, "", &CHANGES);
    let makefile = "SIM = icarus\nVERILOG_SOURCES = a.sv\nCOCOTB_TOPLEVEL = top\nCOCOTB_TEST_MODULES = check\n\
                    include $(shell cocotb-config --makefiles)/Makefile.sim\n";
    project.write("Makefile", makefile);
    let test = "import cocotb\nfrom cocotb.triggers import Timer\n\n@cocotb.test()\nasync def check(dut):\n    \
                dut.a.value, dut.b.value = 1, 1\n    for level in 0, 1, 0, 1:\n        dut.clk.value = level\n        \
                await Timer(1, 'step')\n    assert dut.hidden.value == 1\n";
    project.write("check.py", test);
    project.write("config.json", &json!({"target_files": ["a.sv"], "sim_command": "make"}).to_string());
    assert_eq!(are_proved(&project, &CHANGES), [false, true, true]);
    project.edit("check.py", "dut.hidden.value", "getattr(dut, 'neddih'[::-1]).value");
    assert_eq!(are_proved(&project, &CHANGES), [false, false, false]);
    remarks(&project, "b + a", "spell the name out (check.py:10)");
}

#[test]
fn a_bound_checker_and_a_harness_in_cpp_may_reach_inside() {
    let project = Project::empty();
    let design = format!("module top (input clk, input [3:0] a, b, output [3:0] y);\n{BODY}\nendmodule\n");
    project.write("a.sv", &design);
    let checker = "module watcher (input clk, input [3:0] hidden);\n  always @(posedge clk) if (hidden > 1) $stop;\nendmodule\n\
                   bind top watcher watch (.*);\n";
    project.write("watcher.sv", checker);
    let harness = r#"#include "Vtop.h"
#include "Vtop___024root.h"
int main() {
  Vtop top;
  top.a = top.b = 1;
  for (int edge = 0; edge < 6; edge++) { top.clk = edge & 1; top.rootp->top__DOT__mode = edge > 2; top.eval(); }
  puts("PASS");
}
"#;
    project.write("main.cpp", harness);
    let command = "verilator --cc --exe --build --public-flat-rw -Wno-fatal --top-module top a.sv watcher.sv main.cpp && obj_dir/Vtop";
    project.write("config.json", &json!({"target_files": ["a.sv"], "sim_command": command}).to_string());
    project.write("mutations.json", &json!({"a.sv": snippets(&CHANGES)}).to_string());
    assert_eq!(are_proved(&project, &CHANGES), [false, false, true]);
}
