//! Designs whose model would mislead the prover. Each has a mutant of `a + 4'd3` that an untested input would show.

use serde_json::{Value, json};

use super::{RUN, proved, proved_without_slang};
use crate::support::{Project, snippets};

const PORTS: &str = "(input [3:0] a, input m, output [3:0] y);";
const TESTBENCH: &str = r#"module tb; wire [3:0] y; top dut (4'd5, 1'b0, y);
  initial #1 if (y !== 5) $display("FAIL"); else $display("PASS");
endmodule
"#;

/// The mutant's entry in the report. It lies in the first of the `files`; those whose names start with `a` are the targets.
fn diagnosed(files: &[(&str, &str)], mut settings: Value) -> Value {
    let project = Project::empty();
    files.iter().for_each(|(name, text)| project.write(name, &text.replace("PORTS", PORTS)));
    project.write("tb.v", TESTBENCH);
    settings["target_files"] =
        json!(files.iter().map(|(name, _)| *name).filter(|name| name.starts_with('a')).collect::<Vec<_>>());
    project.write("config.json", &settings.to_string());
    project.write("mutations.json", &json!({files[0].0: snippets(&[("a + 4'd3", "a - 4'd3")])}).to_string());
    project.shell("bitmoth run && bitmoth diagnose").exits(0);
    project.mutant("a - 4'd3")
}

#[track_caller]
fn is_not_proved(files: &[(&str, &str)], settings: Value, words: &str) {
    let mutant = diagnosed(files, settings);
    assert!(matches!(mutant["diagnosis"].as_str(), Some("not_activated" | "not_propagated")), "{mutant}");
    assert!(format!("{}{}", mutant["proof"], mutant["explanation"]).contains(words), "no `{words}` in {mutant}");
}

#[test]
fn macros_must_be_the_same_in_every_test_and_for_the_parser() {
    let design = [(
        "a.sv",
        "`ifndef STEP\n`define STEP 0\n`endif\nmodule top PORTS\n  wire [3:0] t = a + 4'd3;\n\
         `ifdef FULL\n  assign y = m ? t : a;\n`else\n  assign y = a + (m ? t * `STEP : 0);\n`endif\nendmodule\n",
    )];
    let with = |define: &str| RUN.replace("-g2012", &format!("-g2012 -D{define}"));
    assert_eq!(diagnosed(&design, json!({"sim_command": with("STEP=0")}))["diagnosis"], "equivalent");
    // The prover gets the defines that the compiler was seen to get, and so finds a difference.
    for define in ["FULL", "STEP=1"] {
        let files = [design[0], ("run.sh", &with(define))];
        is_not_proved(&files, json!({"sim_command": "bash run.sh"}), "make an output differ");
    }
    let tests = json!([{"name": "one", "command": with("STEP=1")}, {"name": "none", "command": with("STEP=0")}]);
    is_not_proved(&design, json!({"tests": tests}), "");
}

#[test]
fn a_task_that_runs_at_power_up_is_logic() {
    let design = "module top PORTS\n  reg [3:0] k;\n  task load(input [3:0] a); k = a + 4'd3; endtask\n  initial load(1);\n  assign y = m ? k : a;\nendmodule\n";
    is_not_proved(&[("a.sv", design)], json!({"sim_command": RUN}), "");
}

#[test]
fn a_change_may_leave_its_module_by_other_ways_than_its_ports() {
    let inner = "module inner PORTS\n  wire [3:0] t = a + 4'd3;\n  assign y = a;\nendmodule\n";
    let top = "module top PORTS\n  wire [3:0] o;\n  inner u (a, m, o);\n  assign y = m ? u.t : o;\nendmodule\n";
    is_not_proved(&[("a.sv", inner), ("top.sv", top)], json!({"sim_command": RUN}), "make an output differ");

    let package = "package p;\n  localparam [3:0] ONES = 15;\n  function automatic [3:0] f(input [3:0] a); f = a + 4'd3; endfunction\nendpackage\n";
    let inner = "module inner PORTS\n  assign y = a & p::ONES;\nendmodule\n";
    let top = top.replace("u.t", "p::f(o)").replace("  inner", "  initial $display(\"top\");\n  inner");
    let files = [("a1.sv", package), ("a2.sv", inner), ("top.sv", &top)];
    is_not_proved(&files, json!({"sim_command": RUN}), "code outside inner uses the mutated code too (top.sv:1)");
}

#[test]
fn a_parameter_of_another_module_may_be_what_hides_it() {
    let design = "module inner #(parameter W = 4) PORTS\n  assign y = a + 4'd3;\nendmodule\n\
                  module top #(parameter USED = 0, W = 4) PORTS\n  wire [W-1:0] o;\n  inner #(.W(W)) u (a, m, o);\n  assign y = USED ? o : a;\nendmodule\n";
    is_not_proved(&[("a.sv", design)], json!({"sim_command": RUN}), "while `USED` = 0, and");
    let unused = design.replace("USED ? o : a", "a");
    assert_eq!(diagnosed(&[("a.sv", &unused)], json!({"sim_command": RUN}))["diagnosis"], "equivalent");
}

#[test]
fn a_survivor_in_a_header_is_explained() {
    let header = "function [3:0] f(input [3:0] a, input m);\n  if (m) f = a + 4'd3; else f = a;\nendfunction\n";
    let top = "module top PORTS\n`include \"a.vh\"\n  assign y = f(a, m);\nendmodule\n";
    is_not_proved(&[("a.vh", header), ("a.sv", top)], json!({"sim_command": RUN}), "A checked testbench");
}

#[test]
fn a_parameter_further_on_may_be_what_hides_it() {
    let own = "module top #(parameter USED = 0) PORTS\n  wire [3:0] t = a + 4'd3;\n  wire [3:0] o = ~t;\n  assign y = USED ? o : a;\nendmodule\n";
    is_not_proved(&[("a.sv", own)], json!({"sim_command": RUN}), "while `USED` = 0, and");
    let unused = own.replace("USED ? o", "USED ? 0");
    assert_eq!(diagnosed(&[("a.sv", &unused)], json!({"sim_command": RUN}))["diagnosis"], "equivalent");
    let below = "module last #(parameter USED = 0) (input [3:0] a, t, output [3:0] y);\n  assign y = USED ? t : a;\nendmodule\n\
                 module top PORTS\n  wire [3:0] t = a + 4'd3;\n  last u (a, t, y);\nendmodule\n";
    is_not_proved(&[("a.sv", below)], json!({"sim_command": RUN}), "while `USED` = 0, and");
    let connected = below.replace("  wire [3:0] t = a + 4'd3;\n", "").replace("(a, t, y)", "(a, a + 4'd3, y)");
    is_not_proved(&[("a.sv", &connected)], json!({"sim_command": RUN}), "while `USED` = 0, and");
    let masked = own.replace("assign y = USED ? o : a;", "wire on = USED != 0;\n  assign y = a | o & {4{on}};");
    is_not_proved(&[("a.sv", &masked)], json!({"sim_command": RUN}), "while `USED` = 0, and");
}

#[test]
fn a_division_by_zero_or_an_index_out_of_range_gives_x() {
    let changes = [("b == 0", "1'b0"), ("b == 0", "!b")];
    assert_eq!(proved("assign y = b == 0 ? 4'hf : a / b;", &changes), [false, true]);
    assert_eq!(proved("assign y = b == 0 ? a : a % b;", &changes), [false, true]);
    let changes = [("b & 4'd3", "b | 4'd0"), ("b & 4'd3", "{2'd0, b[1:0]}")];
    assert_eq!(proved("assign y = a[b & 4'd3];", &changes), [false, true]);
    let arrays = [
        "always @(posedge clk) words[a[1:0]] <= a;",
        "always @* begin words[0] = a; words[1] = ~a; words[2] = -a; words[3] = 1; end",
    ];
    for array in arrays {
        assert_eq!(
            proved(&format!("reg [3:0] words [0:3]; {array} assign y = words[b & 4'd3];"), &changes),
            [false, true],
            "{array}"
        );
    }
    let signed = format!("reg [3:0] words [0:3]; {} assign y = words[b[1:0]];", arrays[0]);
    assert_eq!(proved(&signed, &[("b[1:0]", "$signed(b[1:0])"), ("b[1:0]", "{b[1], b[0]}")]), [false, true]);
    // Yosys keeps the first as a memory, and makes registers of the second.
    for edges in ["posedge clk", "posedge clk or posedge rst"] {
        let written = format!(
            "reg [3:0] words [0:3]; integer i; assign y = words[a[1:0]];\n\
             always @({edges}) if (rst) for (i = 0; i < 4; i = i + 1) words[i] <= 0; else words[b & 4'd3] <= a;"
        );
        assert_eq!(proved(&written, &changes), [false, true], "{edges}");
    }
}

#[test]
fn an_input_that_is_only_named_like_a_reset_hides_nothing() {
    let body = "reg tripped = 0; always @(posedge clk) if (rst) tripped <= 1; assign y = tripped ? 4'hf : a + b;";
    assert_eq!(proved(body, &[("a + b", "a - b"), ("a + b", "b + a")]), [false, true]);
}

#[test]
fn code_that_only_slang_reads_rightly_is_proved_only_with_it() {
    let written =
        |part: &str| format!("reg [7:0] t; always @(posedge clk) begin t <= 0; {part} end assign y = t[3:0];");
    // Random inputs never get this far.
    let rare = |logic: &str| {
        format!(
            "reg [31:0] seen = 0; always @(posedge clk) seen <= rst ? 0 : {{seen, a}}; wire late = seen == 'h9d3a61c7; {logic}"
        )
    };
    let task = "reg [3:0] s; task add(input [3:0] v, inout [3:0] sum); sum = sum + v; endtask\n\
                always @(posedge clk) begin s = b; if (late) add(a, s); end assign y = s;";
    let ones = "masked #(.MASK('1)) u (late ? a << 1 : 4'd0, y);\nendmodule\n\
                module masked #(parameter [3:0] MASK = 0) (input [3:0] d, output [3:0] q); assign q = d & MASK;";
    // The first change of each makes a difference, and the second does not.
    let cases = [
        (written("if (late) t[b[0] * 4 +: 4] <= $signed(a) >>> 2;"), [(">>> 2", ">> 2"), (">>> 2", ">>> 2'd2")]),
        (written("if (late && a[2:0] >= 2) t[a[2:0] -: 3] <= b[2:0];"), [("a[2:0] >= 2", "1'b1"), ("b[2:0]", "(b)")]),
        (ones.to_owned(), [("a << 1", "a << 2"), ("a << 1", "a + a")]),
    ];
    for (logic, changes) in cases {
        assert_eq!(proved(&rare(&logic), &changes), [false, true], "{logic}");
        assert_eq!(proved_without_slang(&rare(&logic), &changes[..1]), [false], "{logic}");
    }
    for proved in [proved, proved_without_slang] {
        assert_eq!(proved(&rare(task), &[("sum + v", "sum - v")]), [false]);
    }
}

/// Yosys 0.23 drops the sign here, in the design or only in the mutant, and nothing but the simulator says so.
#[test]
fn the_simulator_has_to_agree_with_a_proof_even_in_a_rare_state() {
    let body = "reg [3:0] t; reg [31:0] seen = 0; always @(posedge clk) seen <= rst ? 0 : {seen, a}; assign y = t;\n\
                always @(posedge clk) begin t <= 0; if (seen == 'h9d3a61c7) t[b[1:0]] <= $signed(a) >>> 4; end";
    assert_eq!(proved_without_slang(body, &[(">>> 4", ">> 4")]), [false]);
    let changes = [(">> 4", ">>> 4"), (">> 4", ">> 5")];
    assert_eq!(proved_without_slang(&body.replace(">>>", ">>"), &changes), [false, true]);
}

#[test]
fn an_asynchronous_reset_may_come_between_two_clock_edges() {
    let body = "reg started, was_started, ready; assign y = ready;\n\
                always @(posedge clk or posedge rst) if (rst) started <= 0; else if (a[0]) started <= 1;\n\
                always @(posedge clk) was_started <= started;\n\
                always @(posedge clk or posedge rst) if (rst) ready <= 0; else ready <= started && was_started;";
    let changes = [("started && was_started", "(was_started)"), ("started && was_started", "was_started & started")];
    assert_eq!(proved(body, &changes), [false, true]);
}

#[test]
fn a_change_may_act_through_a_parameter_s_default_or_a_port_s_sign() {
    let sized = "localparam FULL = 4; localparam SIZE = FULL; parameter W = SIZE;\n\
                 reg [W-1:0] held; always @(posedge clk) held <= a + b; assign y = held;";
    assert_eq!(proved(sized, &[("FULL = 4", "FULL = 3"), ("a + b", "b + a")]), [false, true]);
    let signed = "less u (a[1:0], b[1:0], y);\nendmodule\n\
                  module less (input [1:0] a, b, output signed [1:0] d); assign d = a - b;";
    assert_eq!(proved(signed, &[("signed [1:0] d", "wire [1:0] d")]), [false]);
}
