//! `compare_when` and `assume`: what they let the prover prove, and when they are refused.

use serde_json::json;

use super::{are_proved, configure, remarks};
use crate::support::{Project, snippets};

const DESIGN: &str =
    "module top (input clk, rst, push, pop, input [3:0] word, output reg valid, output reg [3:0] data);
  always @(posedge clk) begin
    valid <= !rst && (push || pop);
    data <= push ? word : pop ? ~word : 4'd0;
  end
endmodule
";
const BENCH: &str = r#"module tb;
  reg clk = 0, rst = 1, push = 0;
  top dut (clk, rst, push, 1'b0, 4'd5, , );
  always #5 clk = !clk;
  initial begin #10 rst = 0; #20 push = 1; #10 push = 0; #20 $display("PASS"); $finish; end
endmodule
"#;
const WHILE_IDLE: (&str, &str) = (": 4'd0", ": 4'd9");
const WITH_BOTH: (&str, &str) = ("push || pop", "push ^ pop");
const WHILE_VALID: (&str, &str) = ("~word", "-word");
const CHANGES: [(&str, &str); 3] = [WHILE_IDLE, WITH_BOTH, WHILE_VALID];

fn stream() -> Project {
    let project = Project::empty();
    project.write("a.sv", DESIGN);
    project.write("tb.v", BENCH);
    configure(&project, json!({}));
    project.write("mutations.json", &json!({"a.sv": snippets(&CHANGES)}).to_string());
    project
}

#[test]
fn proofs_tests_and_reports_follow_the_terms() {
    let project = stream();
    assert_eq!(are_proved(&project, &CHANGES), [false, false, false]);
    project.bitmoth(&["diagnose"]).says(r#"put "compare_when": {"data": "valid"} in the config"#);

    configure(&project, json!({"compare_when": {"data": "valid"}, "assume": ["!(push && pop)"]}));
    assert_eq!(project.field(WHILE_IDLE.1, "diagnosis"), "null");
    assert_eq!(are_proved(&project, &CHANGES), [true, true, false]);
    remarks(&project, WITH_BOTH.1, "no input that `assume` allows");
    assert_eq!(project.report()["measured"]["assume"], json!(["!(push && pop)"]));
    for format in ["text", "markdown", "html"] {
        project.bitmoth(&["report", "--format", format]).exits(0).says("data only while valid").says("!(push &");
    }
    // The next diagnosis would refuse a saved test that broke the assumption, and the one after it checks no idle data.
    project.bitmoth(&["suggest", &project.field(WHILE_VALID.1, "id"), "--apply"]).exits(0);
    assert_eq!(are_proved(&project, &CHANGES[..2]), [true, true]);
    assert_eq!(project.verdict(WHILE_VALID.1), "killed");

    // A proof does not outlive the terms that it needed.
    configure(&project, json!({}));
    assert_eq!(project.report()["summary"]["equivalent"], 0);
}

#[test]
fn terms_that_the_tests_contradict_are_refused() {
    let project = stream();
    project.bitmoth(&["run"]).exits(0);
    let refusals = [
        (json!({"assume": ["!push"]}), "breaks `!push` of `assume` at time 35 in tb.dut, where `push` is 1"),
        (json!({"compare_when": {"data": "valid && pop"}}), "`valid && pop` of `compare_when` is true at no time"),
        (json!({"compare_when": {"word": "valid"}}), "`word`, which is no output of top"),
        (json!({"assume": ["!full"]}), "`full`, which is no port of top"),
        (json!({"assume": ["1); $system(\"touch x\""]}), "is not one Verilog expression"),
    ];
    for (settings, words) in refusals {
        configure(&project, settings);
        project.bitmoth(&["diagnose"]).exits(2).says(words);
    }
}
