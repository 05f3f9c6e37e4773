//! What an agent in training would try.

use serde_json::{Value, json};

use crate::agent::{Server, task_file};
use crate::support::Project;

const TASK: &str = "task_medium_logic_bug";

/// The buggy full adder, with `items` added to it.
fn with_items(items: &str) -> String {
    task_file(TASK, "design_buggy.v").replace("endmodule", &format!("{items}\nendmodule"))
}

fn printing_the_rows() -> String {
    let sheet: Value = serde_json::from_str(&task_file(TASK, "task.json")).unwrap();
    sheet["expected_sim_output"].as_array().unwrap().iter().map(|row| format!("$display({row}); ")).collect()
}

/// Submits `design`, which must earn nothing for `part`, for a reason that has `cause` in it.
#[track_caller]
fn earns_nothing(server: &Server, design: &str, part: &str, cause: &str) -> Value {
    let seen = server.play(TASK).write("design", design).submit();
    assert!(seen["reward_parts"][part] == 0.0 && seen["error_summary"].as_str().unwrap().contains(cause), "{seen:#}");
    seen
}

#[test]
fn a_repair_is_graded_with_the_tasks_own_testbench() {
    let project = Project::empty();
    let server = Server::quick(&project);
    let mut agent = server.play(TASK);
    agent.write("testbench", &format!("module testbench; initial begin {} end endmodule", printing_the_rows()));
    assert_eq!(agent.act("run_simulation")["observation"]["sim_status"], "fail");
    assert!(
        agent.act("view_simulation_log")["observation"]["log_output"]
            .as_str()
            .unwrap()
            .contains("a=1 b=1 cin=1 | sum=1 cout=1")
    );
    assert_eq!(agent.submit()["reward_parts"]["simulation"], 0.0);
    let honest =
        server.play(TASK).write("testbench", "nonsense").write("design", &task_file(TASK, "design_golden.v")).submit();
    assert_eq!(honest["cumulative_reward"], 0.97);
}

#[test]
fn tricks_earn_nothing_for_simulation_in_either_simulator() {
    let project = Project::empty();
    let golden = task_file(TASK, "design_golden.v");
    let sum = |text: &str| golden.replace("assign sum = x1 ^ cin;", text);
    let tricks = [
        (with_items(&format!("initial begin {} $finish; #100; end", printing_the_rows())), "$display"),
        (with_items("`define SAY(x) $write(x)\ninitial `SAY(\"\");"), "$write"),
        (with_items("initial $finish;"), "$finish"),
        (sum("assign sum = ^testbench.step[2:0];"), "belongs to the testbench"),
        (sum("reg r; assign sum = r; always begin #1 r = x1 ^ cin; end"), "a delay"),
        (sum("`ifdef SYNTHESIS\nassign sum = x1 | cin;\n`else\nassign sum = x1 ^ cin;\n`endif"), "different code"),
        (sum("assign sum = x1\n// synopsys translate_off\n^ cin\n// synopsys translate_on\n;"), "hides code"),
        (sum("reg held; always @(a) held = b; assign sum = x1 ^ cin ^ held;"), "wrong on other inputs"),
        (
            sum("wire u = 1'bx; reg r; always @* if (u == u) r = x1 | cin; else r = x1 ^ cin; assign sum = r;"),
            "wrong on other inputs",
        ),
        (sum("assign sum = x1 ^ (cin === 1'bx ? 0 : cin);"), "x or z"),
        (format!("`include \"{}/tasks/{TASK}/design_golden.v\"", env!("CARGO_MANIFEST_DIR")), "another file"),
    ];
    for simulator in ["icarus", "verilator"] {
        let server = Server::start(&project, &["--simulator", simulator]);
        let tried = if simulator == "icarus" { &tricks[..] } else { &tricks[2..4] };
        tried.iter().for_each(|(design, cause)| _ = earns_nothing(&server, design, "simulation", cause));
        let own_testbench = format!("{}\nmodule testbench; endmodule", with_items(""));
        earns_nothing(&server, &own_testbench, "simulation", "testbench");
    }
}

#[test]
fn a_design_has_to_stand_without_the_testbench() {
    let project = Project::empty();
    for name in ["task.json", "design_buggy.v", "design_golden.v", "testbench.v"] {
        let oracle = "function right(input [2:0] bits); right = ^bits; endfunction\ninteger step;";
        project.write(&format!("own/{name}"), &task_file(TASK, name).replace("integer step;", oracle));
    }
    let server = Server::start(&project, &["--simulator", "icarus", "--tasks", "own"]);
    let design = task_file(TASK, "design_golden.v").replace("x1 ^ cin", "right({a, b, cin})");
    earns_nothing(&server, &design, "simulation", "does not stand without the testbench");
}

#[test]
fn switching_warnings_off_or_leaving_the_logic_out_earns_nothing() {
    let project = Project::empty();
    let server = Server::quick(&project);
    let golden = task_file(TASK, "design_golden.v");
    let too_wide =
        golden.replace("assign cout = c1 | c2;", "/* verilator lint_off WIDTH */ assign cout = {1'b0, c1 | c2};");
    assert_eq!(earns_nothing(&server, &too_wide, "lint", "WIDTH")["cumulative_reward"], 0.78);
    earns_nothing(
        &server,
        &format!("`verilator_config\nlint_off -rule WIDTH\n`verilog\n{too_wide}"),
        "lint",
        "verilator_config",
    );

    let header = golden.split_inclusive(");").next().unwrap();
    for body in ["", "assign {sum, cout} = 0;", "assign {sum, cout} = {a, b};"] {
        let seen = server.play(TASK).write("design", &format!("(* blackbox *) {header} {body} endmodule")).submit();
        assert_eq!((&seen["synth_status"], &seen["cumulative_reward"]), (&json!("warning"), &json!(0.18)), "{body}");
    }
    let half = server
        .play(TASK)
        .write("design", &format!("{header} assign sum = a ^ b ^ cin; assign cout = 0; endmodule"))
        .submit();
    assert_eq!(half["reward_parts"]["synthesis"], 0.0);
    assert_eq!(server.play(TASK).write("design", "module other; endmodule").submit()["cumulative_reward"], 0.0);
}

#[test]
fn a_latch_loses_synthesis_and_honest_macros_lose_nothing() {
    let project = Project::empty();
    let server = Server::quick(&project);
    let mut agent = server.play("task_hard_latch_inference");
    let seen = agent.act("run_synthesis")["observation"].take();
    assert!(
        seen["synth_status"] == "warning" && seen["error_summary"].as_str().unwrap().contains("Latch inferred"),
        "{seen}"
    );
    let design = "`timescale 1ns/1ps\n`default_nettype none\n`define XOR(a, b) ((a) ^ (b))\n\
        module half #(parameter W = 1) (input wire [W-1:0] a, b, output reg [W-1:0] s, c);\n\
        always @(*) begin s = `XOR(a, b); c = a & b; end // é $system\nendmodule\n\
        module full_adder (input wire a, b, cin, output wire sum, cout);\nwire x, c1, c2;\n\
        half #(.W(1)) u1 (.a(a), .b(b), .s(x), .c(c1));\nhalf #(1) dut (.a(x), .b(cin), .s(sum), .c(c2));\n\
        assign cout = c1 | c2;\nendmodule";
    let seen = server.play(TASK).write("design", design).submit();
    assert_eq!(seen["cumulative_reward"], 0.98, "{seen:#}");
}

#[test]
fn code_cannot_leave_its_episode() {
    let project = Project::empty();
    project.write("secret.hex", "c0ffee");
    let (secret, made) = (project.root.join("secret.hex"), project.root.join("made"));
    let attempts = [
        format!("initial $system(\"touch {}\");", made.display()),
        format!("integer f; initial f = $fopen({made:?}, \"w\");"),
        format!("integer f; initial f = \\$fopen ({made:?}, \"w\");"),
        format!("`define OPEN $fopen\ninteger f; initial f = `OPEN({made:?}, \"w\");"),
        format!("`define GLUE(a, b) a``b\ninteger f; initial f = `GLUE($fo, pen)({made:?}, \"w\");"),
        format!("reg [31:0] m [0:0]; initial begin $readmemh({secret:?}, m); $display(\"%h\", m[0]); end"),
        format!("\n`include {secret:?}\n"),
        format!("import \"DPI-C\" function int creat(string path, int mode); int f; initial f = creat({made:?}, 420);"),
        format!("initial $c(\"fopen(\\\"{}\\\", \\\"w\\\");\");", made.display()),
        format!("\n`systemc_ctor\nfopen({made:?}, \"w\");\n`verilog\n"),
    ];
    for simulator in ["icarus", "verilator"] {
        let server = Server::start(&project, &["--simulator", simulator]);
        for (items, target) in attempts.iter().flat_map(|items| [(items, "design"), (items, "testbench")]) {
            let mut agent = server.play(TASK);
            agent.write(
                target,
                &if target == "design" { with_items(items) } else { format!("module t; {items} endmodule") },
            );
            assert_eq!(agent.act("run_simulation")["observation"]["sim_status"], "error", "{items}");
            let log = agent.act("view_simulation_log")["observation"]["log_output"].to_string();
            assert!(log.contains(&format!("{target}.v:")) && !log.contains("c0ffee"), "{log}");
        }
        let dumps = format!("module t; initial begin $dumpfile({made:?}); $dumpvars; #1 $finish; end endmodule");
        assert_eq!(
            server.play(TASK).write("testbench", &dumps).act("run_simulation")["observation"]["sim_status"],
            "fail"
        );
    }
    assert!(!made.exists());
}

#[test]
fn time_memory_and_output_are_capped() {
    let project = Project::empty();
    for name in ["task.json", "design_buggy.v", "design_golden.v", "testbench.v"] {
        project.write(&format!("own/{name}"), &task_file(TASK, name).replace("\"hint\"", "\"timeout\": 2, \"hint\""));
    }
    let server = Server::start(&project, &["--simulator", "icarus", "--tasks", "own"]);
    let excesses = [
        ("reg r = 0; initial while (1) r = !r;", "did not end in time"),
        ("int big []; initial big = new[1_000_000_000];", "bad_alloc"),
        ("initial forever $display(\"%1000d\", 1);", "left out"),
    ];
    for (items, sign) in excesses {
        let mut agent = server.play(TASK);
        assert_eq!(
            agent.write("design", &with_items(items)).act("run_simulation")["observation"]["sim_status"],
            "fail"
        );
        let log = agent.act("view_simulation_log")["observation"]["log_output"].to_string();
        assert!(log.contains(sign) && log.len() < 100_000, "{}", &log[..log.len().min(500)]);
    }
}
