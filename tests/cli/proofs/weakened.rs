//! An attack on the prover: what it proves under a weak testbench must survive a strong one.

use serde_json::json;

use super::RUN;
use crate::support::Project;

/// A small queue with much that is redundant, so that many of its mutants are equivalent and many are nearly so.
const DESIGN: &str = "module top (input clk, rst, push, pop, input [3:0] word, output [3:0] head, output empty, full);
  reg [3:0] words [0:2];
  reg [1:0] first, next, count;
  wire puts = push && !full && count != 2'd3, takes = pop && !empty && count > 2'd0;
  assign empty = count == 2'd0 && first == next;
  assign full = count >= 2'd3;
  assign head = empty ? 4'd0 : words[first];
  always @(posedge clk)
    if (rst) begin
      first <= 2'd0;
      next <= 2'd0;
      count <= 2'd0;
    end else begin
      if (puts) words[next] <= word;
      if (puts) next <= next >= 2'd2 ? 2'd0 : next + 2'd1;
      if (takes) first <= first == 2'd2 ? 2'd0 : first + 2'd1;
      if (puts && !takes) count <= count + 2'd1;
      else if (takes && !puts) count <= count - 2'd1;
    end
endmodule
";
/// It prints every output, and any difference in what it prints is a kill.
const BENCH: &str = r#"module tb;
  reg clk = 0, rst = 1, push = 0, pop = 0;
  reg [3:0] word = 0;
  wire [5:0] seen;
  integer seed = 7;
  top dut (clk, rst, push, pop, word, seen[3:0], seen[4], seen[5]);
  initial repeat (6) begin
    #1 clk = 1;
    #1 clk = 0;
    {push, pop, word} = $random(seed);
    rst = $random(seed) % 40 == 0;
    #1 $display("%b", seen);
  end
endmodule
"#;

#[test]
fn no_proved_mutant_dies_of_a_stronger_test() {
    let project = Project::empty();
    project.write("a.sv", DESIGN);
    project.write("tb.v", BENCH);
    project
        .write("config.json", &json!({"target_files": ["a.sv"], "sim_command": RUN, "oracle": "output"}).to_string());
    project.shell("bitmoth mutate --count 95 --seed 1 && bitmoth run && bitmoth diagnose").exits(0);
    let ids = |field: &str, value: &str| {
        let mutants = project.mutants().into_iter().filter(|mutant| mutant[field] == value);
        Vec::from_iter(mutants.map(|mutant| mutant["id"].clone()))
    };
    let (proved, survivors) = (ids("diagnosis", "equivalent"), ids("verdict", "survived"));
    project.edit("tb.v", "repeat (6)", "repeat (3000)");
    project.bitmoth(&["run"]).exits(0);
    let left = ids("verdict", "survived");
    assert!(proved.len() >= 4 && left.len() + 8 <= survivors.len(), "{proved:?} {survivors:?} {left:?}");
    assert!(proved.iter().all(|id| left.contains(id)), "{proved:?} {left:?}");
}
