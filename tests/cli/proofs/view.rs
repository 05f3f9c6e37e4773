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
    assert_eq!(are_proved(&design(body, "defparam dut.u.MASK = 3;", &changes), &changes), [false, true]);
}

#[test]
fn a_cocotb_test_may_reach_inside() {
    let project = design(BODY, "", &CHANGES);
    let makefile = "SIM = icarus\nVERILOG_SOURCES = a.sv\nCOCOTB_TOPLEVEL = top\nCOCOTB_TEST_MODULES = check\n\
                    include $(shell cocotb-config --makefiles)/Makefile.sim\n";
    project.write("Makefile", makefile);
    let test = "import cocotb, types\nfrom cocotb.triggers import Timer\nself_test = types.SimpleNamespace(table=[0, 1])\n\
                @cocotb.test()\nasync def check(dut):\n    \
                dut.a.value, dut.b.value = 1, 1\n    for level in 0, 1, 0, 1:\n        dut.clk.value = level\n        \
                await Timer(1, 'step')\n    assert self_test.table[int(dut.hidden.value)]\n";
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

#[test]
fn a_parameter_may_act_through_what_the_model_leaves_out() {
    let body = "wire [3:0] late; slow #(.DELAY(2)) u (a, late); assign y = late ^ (a + b);\nendmodule\n\
                module slow #(parameter DELAY = 1) (input [3:0] d, output reg [3:0] q); always @(d) #DELAY q = d;";
    let changes = [("DELAY(2)", "DELAY(3)"), CHANGES[2]];
    assert_eq!(are_proved(&design(body, "", &changes), &changes), [false, true]);
}

#[test]
fn the_sign_of_what_a_testbench_reads_counts() {
    let changes = [("reg [3:0] hidden", "reg signed [3:0] hidden")];
    let in_bench = r#"always @(negedge clk) if (dut.hidden < 0) $display("FAIL");"#;
    assert_eq!(are_proved(&design(BODY, in_bench, &changes), &changes), [false]);
}

#[test]
fn a_checker_within_the_design_sees_what_it_does_not_declare_itself() {
    let proved = |checker: &str| {
        let project = design(&format!("{BODY}\nalways begin @(negedge clk); {checker} end"), "", &CHANGES[..1]);
        are_proved(&project, &CHANGES[..1])
    };
    let local = "begin : own reg hidden; hidden = 0; end";
    assert_eq!(proved(local), [true]);
    assert_eq!(proved(&format!("{local} if (hidden > 1) $stop;")), [false]);
    assert_eq!(proved("if (hidden > 1) $stop; for (hidden = 0; hidden < 1; hidden = hidden + 1);"), [false]);
}

#[test]
fn a_force_goes_through_ports() {
    let body = "wire [3:0] t = a; sink u (t); assign y = t ^ a ^ b;\nendmodule\nmodule sink (input [3:0] d);";
    let changes = [("t ^ a ^ b", "(b)")];
    let proved = |body, in_bench| are_proved(&design(body, in_bench, &changes), &changes);
    assert_eq!(proved(body, ""), [true]);
    assert_eq!(proved(body, "initial #3 force dut.u.d = 1;"), [false]);
    let body = "wire [3:0] o; inner u (a, b, o, y);\nendmodule\n\
                module inner (input [3:0] a, b, output [3:0] t, y); assign t = a, y = t ^ a ^ b;";
    assert_eq!(proved(body, "initial #3 force dut.o = 1;"), [false]);
}
