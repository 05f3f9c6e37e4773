//! What an explanation says of signals and times, against full waveforms of the original and of each survivor.

use serde_json::{Value, json};

use crate::support::{Project, snippets};

const CLAIMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/claims.py");

/// Two clocks, one of them taken at its falling edge, inputs that change between edges, generate blocks and a memory.
const DESIGN: &str =
    "module lanes (input fast, slow, input [3:0] a, output big, output [1:0] seen, output reg [31:0] word = 0,
              output reg [3:0] late = 0);
  reg [31:0] words [0:255];
  reg [7:0] at = 0;
  wire [7:0] back = at - 8'd3;
  integer i;
  initial for (i = 0; i < 256; i = i + 1) words[i] = 0;
  assign big = a > 4'd5;
  always @(posedge fast) begin
    words[at] <= {a, 28'd7} + at;
    word <= words[back];
    at <= at + 8'd1;
  end
  always @(negedge slow) late <= late + a;
  for (genvar n = 0; n < 2; n = n + 1) begin : lane
    reg [2:0] count = 0;
    always @(posedge slow) count <= count + a[n];
    assign seen[n] = count == 3'd7;
  end
endmodule
";
const TESTBENCH: &str = r#"module tb;
  reg fast = 0, slow = 0; reg [3:0] a = 0; wire big; wire [1:0] seen; wire [31:0] word; wire [3:0] late;
  lanes dut (.*);
  always #10 fast = !fast;
  always #36 slow = !slow;
  initial begin #3; repeat (9) #46 a = a + 4'd3; #40 $display("PASS"); $finish; end
endmodule
"#;

fn lanes(simulator: &str) -> Project {
    let project = Project::empty();
    project.write("lanes.sv", DESIGN);
    project.write("tb.sv", TESTBENCH);
    let config =
        json!({"target_files": ["lanes.sv"], "simulator": simulator, "testbench_files": ["tb.sv"], "top": "tb"});
    project.write("config.json", &config.to_string());
    project
}

/// Diagnoses the project, and returns how many claims of a value and a time the waveforms have borne out.
#[track_caller]
fn true_claims(project: &Project, arguments: &str) -> u64 {
    project.shell("bitmoth run && bitmoth diagnose --proof-time 0").exits(0);
    project.shell(&format!("python3 '{CLAIMS}' {arguments} | tee ../counts; exit ${{PIPESTATUS[0]}}")).exits(0);
    let counts: Value = serde_json::from_str(&project.read("../counts")).unwrap();
    assert_eq!(counts.get("signals that the dump lacks"), None);
    counts["claims of a value and a time"].as_u64().unwrap()
}

#[test]
fn every_claim_about_the_demo_is_true() {
    assert!(true_claims(&Project::copy_of("assets/demo"), "tb/uart_tb.sv") >= 30);
}

#[test]
fn every_claim_about_two_clocks_and_generate_blocks_is_true() {
    let project = lanes("icarus");
    assert!(true_claims(&project, "tb.sv") >= 30);
    assert!(project.mutants().iter().all(|mutant| mutant["diagnosis"] != "unknown"));
    let said = project.report().to_string();
    for words in [
        "`lane[0].count` in tb.dut",
        " of slow (time ",
        " of fast (time ",
        "Output `big` is 0 instead of 1 at cycle 4 of fast (time 95)",
    ] {
        assert!(said.contains(words), "no `{words}` in {said}");
    }
    // The checker has to notice a claim that is wrong.
    project.edit("tb.sv", "#46", "#48");
    let stored = project.read("tb.sv").replace("#48", "#46");
    project.write("other.sv", &project.read("tb.sv"));
    project.write("tb.sv", &stored);
    project
        .shell(&format!("python3 '{CLAIMS}' other.sv 'iverilog -g2012 lanes.sv other.sv && vvp a.out'"))
        .exits(1)
        .says(" is first ");
}

#[test]
fn verilator_s_claims_are_true_too() {
    let project = lanes("verilator");
    let changes = [
        ("a > 4'd5", "a > 4'd6"),
        ("late + a", "late - a"),
        ("count + a[n]", "count + 3'd0"),
        ("28'd7", "28'd6"),
        ("at - 8'd3", "at - 8'd2"),
    ];
    project.write("mutations.json", &json!({"lanes.sv": snippets(&changes)}).to_string());
    assert_eq!(true_claims(&project, "tb.sv 'iverilog -g2012 lanes.sv tb.sv && vvp a.out'"), 5);
}

#[test]
fn interfaces_and_structures_are_seen_late_in_a_long_test_without_time() {
    let project = Project::empty();
    let design =
        "interface link; logic [7:0] data; logic ready; modport source (output data, input ready); endinterface
typedef struct { logic [15:0] count; logic odd; } state_t;
module source (input clk, link.source out);
  state_t state;
  always_ff @(posedge clk) begin state.count <= state.count + 16'd1; state.odd <= state.count[0]; end
  assign out.data = state.count == 16'd30000 ? 8'd1 : 8'd0;
endmodule
";
    project.write("source.sv", design);
    project.write("tb.sv", "module tb (input clk); link bus (); source dut (clk, bus); endmodule\n");
    let harness = "#include \"Vtb.h\"\nint main() { Vtb tb; for (int edge = 0; edge < 70000; edge++) { tb.clk = edge & 1; tb.eval(); } puts(\"PASS\"); }\n";
    project.write("main.cpp", harness);
    let build = "verilator --cc --exe --build -Wno-fatal --top-module tb source.sv tb.sv main.cpp";
    let config = json!({"target_files": ["source.sv"], "testbench_files": ["tb.sv"], "build_command": build, "sim_command": "obj_dir/Vtb"});
    project.write("config.json", &config.to_string());
    let changes = [("8'd1", "8'd5"), ("state.count[0]", "state.count[1]")];
    project.write("mutations.json", &json!({"source.sv": snippets(&changes)}).to_string());
    project.shell("bitmoth run && bitmoth diagnose --proof-time 0").exits(0);
    super::finds(
        &project,
        changes[0],
        "not_detected",
        "Output `out.data` is 'h5 instead of 'h1 at cycle 29999 of clk,",
    );
    super::finds(&project, changes[1], "not_propagated", "`state.odd` in tb.dut is 0 instead of 1 at cycle 1 of clk,");
}

#[test]
fn monitors_do_not_change_who_wins_a_race() {
    let project = Project::empty();
    let design = "module pulse (input clk, rst_n, go, output reg done);\n  \
                  always @(posedge clk or negedge rst_n) if (!rst_n) done <= 0; else done <= go;\nendmodule\n";
    project.write("pulse.v", design);
    let test = "module tb; reg clk = 0, rst_n = 0, go = 0; wire done;\n  pulse dut (clk, rst_n, go, done);\n  always #5 clk = !clk;\n  \
                initial begin #12 rst_n = 1; repeat (3) begin @(posedge clk) go <= 1; @(posedge clk) go <= 0;\n    \
                while (done !== 1) @(posedge clk); end $display(\"PASS\"); $finish; end\nendmodule\n";
    project.write("tb.v", test);
    project.write(
        "config.json",
        &json!({"target_files": ["pulse.v"], "simulator": "icarus", "testbench_files": ["tb.v"]}).to_string(),
    );
    project
        .shell("bitmoth mutate --type blocking && bitmoth run && bitmoth diagnose --proof-time 0")
        .exits(0)
        .says("1 survived");
    project.shell(&format!("python3 '{CLAIMS}' tb.v")).exits(0).says("\"explanations\": 1");
}

#[test]
fn verilator_s_monitors_see_each_word_of_wide_signals_and_arrays() {
    let project = Project::empty();
    let design = "module wide (input clk, output [99:0] bus, output reg [40:0] words [-1:0]);\n\
        reg [3:0] count = 0;\nalways @(posedge clk) count <= count + 4'd1;\n\
        assign bus = {count == 4'd5, 99'd3};\n\
        always @(posedge clk) begin words[-1] <= {count == 4'd7, 40'd1}; words[0] <= 0; end\nendmodule\n";
    project.write("wide.sv", design);
    let testbench = "module tb; reg clk = 0; wire [99:0] bus; wire [40:0] words [-1:0]; wide dut (.*);\n\
        always #5 clk = !clk; initial begin #200 $display(\"PASS\"); $finish; end endmodule\n";
    project.write("tb.sv", testbench);
    let config = json!({"target_files": ["wide.sv"], "simulator": "verilator", "testbench_files": ["tb.sv"]});
    project.write("config.json", &config.to_string());
    let changes = [("count == 4'd5", "count == 4'd6"), ("count == 4'd7", "count == 4'd8")];
    project.write("mutations.json", &json!({"wide.sv": snippets(&changes)}).to_string());
    project
        .shell("bitmoth run && bitmoth diagnose --proof-time 0")
        .exits(0)
        .says("`bus` is 'h3 instead of 'h8000000000000000000000003 at cycle 4 of clk (time 45)")
        .says("`words[-1]` is 'h1 instead of 'h10000000001 at cycle 7 of clk (time 75)");
}
