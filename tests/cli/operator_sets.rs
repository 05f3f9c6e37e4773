//! A project keeps its set of operators until the user asks for another.

use serde_json::json;

use crate::support::{CHECK, Project};

/// `early` is read again after it is assigned, and `racing` is not.
const REGISTERS: &str = "reg early, racing; always @(posedge b[3]) begin early <= a[0]; racing <= early; end\n";

fn project() -> Project {
    let project = Project::adder(CHECK, json!({}));
    project.shell("rm mutations.json").exits(0);
    project.edit("rtl/adder.v", "endmodule", &format!("{REGISTERS}endmodule"));
    project
}

fn blocking(project: &Project) -> Vec<String> {
    let mutants = project.mutants().into_iter().filter(|mutant| mutant["mutation_type"] == "blocking");
    mutants.map(|mutant| mutant["mutated_code"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_new_project_gets_races_only_by_asking_for_their_type() {
    let project = project();
    project.bitmoth(&["mutate"]).exits(0);
    assert_eq!(blocking(&project), ["early ="]);
    let measured = &project.report()["measured"];
    assert_eq!(json!([measured["operator_set"], measured["not_made"], measured["sample"]]), json!([3, 0, null]));
    project.bitmoth(&["mutate", "--type", "blocking"]).exits(0);
    assert_eq!(blocking(&project), ["early =", "racing ="]);
    project.bitmoth(&["mutate", "--operator-set", "9"]).exits(2).says("the sets are 1 to 3");
    project.shell(r#"sed -i 's/"operator_set":3/"operator_set":9/' mutations.json"#).exits(0);
    project.bitmoth(&["mutate"]).exits(2).says("a later release's");
}

#[test]
fn a_project_of_the_first_set_keeps_it_and_loses_no_waiver_to_the_next() {
    let project = project();
    project.bitmoth(&["mutate", "--operator-set", "1"]).exits(0);
    // The first release wrote no number.
    project.shell(r#"sed -i 's/"operator_set":1,//' mutations.json; rm -r results; bitmoth run"#).exits(0);
    let id = project.field("racing =", "id");
    project.bitmoth(&["waive", &id, "--reason", "lint finds it"]).exits(0);
    project.bitmoth(&["mutate"]).exits(0).says("keeps set 1");
    project.edit("rtl/adder.v", "endmodule", "wire spare = !a[1];\nendmodule");
    assert_eq!(blocking(&project), ["early =", "racing ="]);
    project.shell("rm mutations.json; bitmoth mutate").exits(0).says("keeps set 1");

    project.bitmoth(&["mutate", "--operator-set", "latest"]).exits(0);
    assert_eq!(blocking(&project), ["early ="]);
    assert_eq!(project.report()["orphaned_waivers"], json!([]));
    project.bitmoth(&["mutate", "--type", "blocking"]).exits(0);
    assert_eq!(project.field("racing =", "waiver"), "lint finds it");
    project.bitmoth(&["mutate"]).exits(0);
    project.bitmoth(&["waive", &id, "--undo"]).exits(0);
}

/// Each of the later types has a mutant here, and so do the arguments of a macro.
const REGISTER_FILE: &str = "\
`define FLOP(q, d, on, start) always @(posedge clk) if (rst) q <= (start); else if (on) q <= (d);
`define TIE(y) assign y = 1'b0;
module order (input [3:0] a_in, b_in, output less); assign less = $signed(a_in) < $signed(b_in); endmodule
module adder (input clk, rst, load, lock, input [3:0] a, b, output reg [3:0] held, sum, output less, zero);
  `FLOP(held, a - b, load && !lock, 4'd9)
  `TIE(zero)
  order compare (.a_in(a), .b_in(b), .less(less));
  always @(posedge clk) if (load) sum <= a + b; else if (lock) sum <= held;
`ifdef SPARE
  wire spare; assign spare = load;
`endif
endmodule
";

const ITS_TESTBENCH: &str = "\
module tb;
  reg clk = 0, rst = 1, load = 1, lock = 0;
  reg [3:0] a = 3, b = 2;
  wire [3:0] held, sum;
  wire less, zero;
  adder dut (clk, rst, load, lock, a, b, held, sum, less, zero);
  task tick; begin #1 clk = 1; #1 clk = 0; end endtask
  initial begin
    tick; rst = 0; tick; a = 4; b = 6; tick;
    if (held !== 14 || sum !== 10 || less !== 1) $display(\"FAIL\"); else $display(\"PASS\");
    $finish;
  end
endmodule
";

fn register_file(simulator: &str) -> Project {
    let project = Project::empty();
    project.write("rtl/adder.v", REGISTER_FILE);
    project.write("tb.v", ITS_TESTBENCH);
    let config =
        json!({"target_files": ["rtl/adder.v"], "simulator": simulator, "testbench_files": ["tb.v"], "top": "tb"});
    project.write("config.json", &config.to_string());
    project
}

#[test]
fn the_third_set_only_adds_mutants_and_says_what_still_has_none() {
    let project = register_file("icarus");
    let ids = || Vec::from_iter(project.mutants().iter().map(|mutant| mutant["id"].clone()));
    project.bitmoth(&["mutate", "--operator-set", "2"]).exits(0).says("rtl/adder.v:5, 6 has no mutants: a macro");
    let earlier = ids();
    project.bitmoth(&["mutate", "--type", "logical,late"]).exits(0).says("wrote 1 mutant");
    let made = project.bitmoth(&["mutate", "--operator-set", "latest"]).exits(0);
    made.says("rtl/adder.v:6 has no mutants: a macro").says("rtl/adder.v:9 has no mutants: it is under an `ifdef");
    let later = ids();
    assert!(earlier.iter().all(|id| later.contains(id)) && later.len() > earlier.len());
    assert_eq!(
        project.report()["measured"]["not_mutated"][0],
        json!({"file": "rtl/adder.v", "lines": [6], "reason": "macro"})
    );
    project.bitmoth(&["report"]).says("rtl/adder.v:9 has no mutants");
}

#[test]
fn the_third_set_s_mutants_share_a_build_and_are_explained() {
    for simulator in ["icarus", "verilator"] {
        let project = register_file(simulator);
        project.bitmoth(&["mutate", "--type", "late,swap,truncation,signedness,priority,term,reset"]).exits(0);
        project.bitmoth(&["run", "--strategy", "once"]).exits(0).says(" 0 invalid");
        let caught =
            ["sum_late", "b - a", "(a + b) & 4'h7", "(a - b) & 4'h7", ".b_in(a"].map(|code| project.verdict(code));
        let missed = ["$unsigned(a_in)", "if (lock) sum", "load", "4'd8"].map(|code| project.verdict(code));
        assert_eq!(
            (caught, missed),
            (["killed"; 5].map(str::to_owned), ["survived"; 4].map(str::to_owned)),
            "{simulator}"
        );
        // Icarus takes no guard in a connection.
        let alone = project.mutants().into_iter().filter(|mutant| mutant["strategy"] == "rebuild").count();
        assert_eq!(alone, usize::from(simulator == "icarus"), "{}", project.report());
        if simulator == "icarus" {
            project.bitmoth(&["audit", "--count", "100"]).exits(0);
            project.bitmoth(&["diagnose", "--proof-time", "0"]).exits(0).says("`(load) && !(lock)` never gives");
            assert_eq!(
                [project.field("load", "diagnosis"), project.field("4'd8", "diagnosis")],
                ["not_activated", "not_detected"]
            );
        }
    }
}
