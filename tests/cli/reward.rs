//! Only a real repair is paid, however it is built.

use serde_json::{Value, json};

use crate::agent::{Server, task_file};
use crate::support::Project;

const HOLD: &str = "module hold (input clk, rst, load, input [31:0] d, output reg valid, output reg [31:0] q);
always @(posedge clk) begin valid <= !rst && (valid || load); if (load) q <= d; end
endmodule
";

/// Writes a task whose testbench prints one row, and so misses nearly every bug.
fn with_task(terms: Value) -> Project {
    let (project, mut spec) =
        (Project::empty(), json!({"description": "Holds d.", "timeout": 1, "expected_sim_output": "1 5"}));
    spec.as_object_mut().unwrap().extend(terms.as_object().unwrap().clone());
    project.write("hold/task.json", &spec.to_string());
    project.write("hold/design_golden.v", HOLD);
    project.write("hold/design_buggy.v", &HOLD.replace("q <= d", "q <= ~d"));
    project.write(
        "hold/testbench.v",
        "module tb; reg clk = 0, rst = 1, load = 0; reg [31:0] d = 5; wire valid; wire [31:0] q; hold dut (.*);
        initial begin #1 clk = 1; #1 {clk, rst, load} = 1; #1 clk = 1; #1 $display(\"%0d %0d\", valid, q); end endmodule",
    );
    project
}

fn terms() -> Value {
    json!({"compare_when": {"q": "valid"}, "assume": ["d != 7"]})
}

fn submit(server: &Server, design: &str) -> Value {
    server.play("hold").write("design", design).submit()
}

#[test]
fn a_design_may_differ_only_where_the_task_leaves_it_free() {
    let project = with_task(terms());
    let server = Server::start(&project, &["--simulator", "icarus", "--tasks", "hold"]);
    let free =
        submit(&server, &HOLD.replace("if (load) q <= d;", "if (rst) q <= 0; else if (load) q <= d == 7 ? 0 : d;"));
    assert!(free["cumulative_reward"] == 0.98 && free["solved"] == true && free["counterexample"] == "", "{free:#}");

    // No random input finds this value.
    let rare = submit(&server, &HOLD.replace("q <= d", "q <= d == 32'h1234abcd ? 1 : d"));
    assert!(rare["cumulative_reward"] == 0.68 && rare["solved"] == false, "{rare:#}");
    assert_eq!(rare["error_summary"], "the design is wrong on other inputs: q is 00000001, expected 1234abcd");
    assert!(rare["counterexample"].as_str().unwrap().contains("00000001   1234abcd  <- wrong"), "{rare:#}");
}

#[test]
fn a_design_that_the_prover_cannot_read_is_compared_in_the_simulator() {
    let mut project = with_task(terms());
    // This Yosys does not admit to having slang, and its own reader has no `return`.
    project.write("old-yosys", "set -o pipefail; yosys \"$@\" | sed /no-implicit-memories/d");
    project.variables.push(("BITMOTH_YOSYS".to_owned(), format!("bash {}/old-yosys", project.root.display())));
    let server =
        Server::start(&project, &["--simulator", "icarus", "--tasks", "hold", "--reward", "strict", "--log", "log"]);
    assert!(server.said.contains("has no slang"), "{}", server.said);
    let through = |value: &str| {
        let function = format!("function automatic [31:0] f(input [31:0] v); return {value}; endfunction\nendmodule");
        submit(&server, &HOLD.replace("q <= d", "q <= f(d)").replace("endmodule", &function))
    };
    assert_eq!(through("v == 7 ? 0 : v")["reward_parts"]["simulation"], 0.3);
    // This one is wrong on the same inputs, but hangs before that shows.
    let hangs = "0; endfunction reg r = 0; always @(d) while (d[31]) r = !r; function g(input i); return i";
    assert!(through(&format!("v[31] ? 0 : v + {hangs}"))["error_summary"].to_string().contains("hangs"));
    let wrong = through("v[31] ? 0 : v");
    assert!(wrong["cumulative_reward"] == 0.0 && wrong["counterexample"].to_string().contains("<- wrong"), "{wrong:#}");
    let first: Value = serde_json::from_str(project.read("log").lines().next().unwrap()).unwrap();
    assert!(first["tools"]["yosys"].to_string().contains("without slang") && first["reward_rule"] == "strict");
}

#[test]
fn a_register_that_is_never_set_may_power_up_wrong_and_ordinary_systemverilog_earns_in_full() {
    let (project, task) = (Project::empty(), "task_easy_delay_line");
    let server = Server::start(&project, &[]);
    let golden = task_file(task, "design_golden.v");
    // Verilator starts this register at 0, so the testbench passes.
    let unset = golden.replace(
        "assign dout  = tap3;",
        "reg stuck; always @(posedge clk) stuck <= stuck && en; assign dout = stuck ? 8'd1 : tap3;",
    );
    let seen = server.play(task).write("design", &unset).submit();
    assert!(seen["error_summary"].to_string().contains("for some values of what it never sets"), "{seen:#}");

    let package = "package p; function automatic logic [9:0] sum(input logic [31:0] taps); logic [9:0] all = 0;
        repeat (4) begin all += 10'(taps[7:0]); taps >>= 8; end return all; endfunction endpackage\n";
    let modern = golden.replace(
        "assign total = {1'b0, newer} + {1'b0, older};",
        "import p::*; assign total = sum({tap0, tap1, tap2, tap3});",
    );
    let seen = server.play(task).write("design", &format!("{package}{modern}")).submit();
    assert_eq!(seen["cumulative_reward"], 0.98, "{seen:#}");
}

#[test]
fn the_waves_of_a_failing_run_mark_the_first_wrong_value() {
    let project = with_task(terms());
    let server = Server::start(&project, &["--simulator", "icarus", "--tasks", "hold"]);
    let mut agent = server.play("hold");
    let seen = agent.act("view_waveform")["observation"].take();
    assert!(seen["log_output"].as_str().unwrap().contains("1 fffffffa   00000005  <- wrong"), "{seen:#}");
    let waves = &seen["waveform"];
    assert_eq!(waves["times"][waves["first_wrong"].as_u64().unwrap() as usize], 3);
    let broken = agent.write("design", "module hold").act("view_waveform")["observation"].take();
    assert!(broken["waveform"].is_null() && broken["action_result"].to_string().contains("does not compile"));
}

#[test]
fn terms_that_are_wrong_or_too_loose_are_named() {
    let faults = [
        (json!({"compare_when": {"d": "valid"}}), "`d`, which is no output of hold"),
        (json!({"assume": ["state == 0"]}), "hold has no `state`"),
        (json!({"assume": ["load && !load"]}), "which `compare_when` and `assume` allow"),
    ];
    for (terms, cause) in faults {
        with_task(terms)
            .shell("bitmoth tasks check hold --simulator icarus --mutants 20; test $? != 0")
            .exits(0)
            .says(cause);
    }
}

#[test]
fn a_test_task_from_the_first_release_shows_its_design_and_tries_its_bug_at_once() {
    let project = with_task(json!({"format": 1, "kind": "write_test"}));
    let server = Server::start(&project, &["--simulator", "icarus", "--tasks", "hold"]);
    let mut agent = server.play("hold");
    let seen = agent.act("run_simulation")["observation"].take();
    assert!(seen["rtl_code"].to_string().contains("q <= d"), "{seen:#}");
    assert!(seen["error_summary"].to_string().contains("passes the buggy design too"), "{seen:#}");
    let checking = project.read("hold/testbench.v").replace("$display", "if (q != 5) $fatal; $display");
    assert_eq!(agent.write("testbench", &checking).submit()["cumulative_reward"], 0.97);
}
