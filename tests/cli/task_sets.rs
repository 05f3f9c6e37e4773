//! Other people's task sets, tasks made from tasks, and scoring a model on them.

use serde_json::{Value, json};

use crate::agent::{Server, task_file};
use crate::mock::{Mock, ending, failing};
use crate::support::Project;

const REFERENCE: &str =
    "module RefModule (input [3:0] a, output y);\nwire secret = ^a;\nassign y = secret;\nendmodule\n";

#[test]
fn a_verilog_eval_problem_starts_empty_and_keeps_its_reference_hidden() {
    let project = Project::empty();
    project.write("set/parity_prompt.txt", "y is the parity of a.");
    project.write("set/parity_ref.sv", REFERENCE);
    project.write(
        "set/parity_test.sv",
        "module tb; reg [3:0] a; wire good, y; int errors = 0; RefModule good1 (.a, .y(good)); TopModule dut (.a, .y);
        initial begin for (int i = 0; i < 8; i++) begin a = i; #1 errors += y !== good; end $display(\"Mismatches: %0d\", errors); end endmodule",
    );
    project.write("set/lone_ref.sv", REFERENCE);
    project.bitmoth(&["tasks", "import", "set"]).exits(0).says("lone_test.sv is missing").says("took 1 of 2 problems");
    project.shell("mkdir empty; bitmoth tasks import empty").exits(2).says("found no problem");

    let server = Server::start(&project, &["--no-bundled"]);
    let mut agent = server.play("parity");
    let design = |items: &str| format!("module TopModule (input [3:0] a, output y); {items} endmodule");
    assert!(!agent.act("view_testbench").to_string().contains("secret"));
    for items in ["RefModule copy (.a, .y);", "assign y = good1.secret;"] {
        assert_eq!(agent.write("design", &design(items)).act("run_simulation")["observation"]["sim_status"], "error");
    }
    agent.write("design", &design("assign y = ^a[2:0];"));
    assert_eq!(agent.act("run_simulation")["observation"]["sim_status"], "pass");
    agent.write("testbench", "module tb; RefModule r (); endmodule");
    assert_eq!(agent.act("run_simulation")["observation"]["sim_status"], "error");
    assert_eq!(agent.submit()["solved"], false);
    assert_eq!(server.play("parity").write("design", &design("assign y = ^a;")).submit()["cumulative_reward"], 0.98);
}

#[test]
fn a_buggy_file_is_paired_with_its_twin_its_parts_and_a_testbench() {
    let project = Project::empty();
    let part = "`include \"width.v\"\nmodule step (input [`W:0] a, output [`W:0] y); assign y = a + 1; endmodule\n";
    project.write("set/width.v", "`define W 3\n");
    project.write("set/step.v", part);
    project.write("set/step_buggy1.v", &part.replace('+', "-"));
    project.write("set/step_buggy2.v", part);
    project.write("set/top.v", "module top (input [3:0] a, output [3:0] y); step one (a, y); endmodule\n");
    project.write(
        "set/top_tb.v",
        "module tb; wire [3:0] y; integer f; top dut (4'd2, y);\ninitial begin f = $fopen(\"o.txt\"); #1 $fdisplay(f, \"y=%0d\", y); $fclose(f); end endmodule",
    );
    project
        .bitmoth(&["tasks", "import", "set"])
        .exits(0)
        .says("step_buggy2.v: it earns the whole reward")
        .says("took 1 of 2");
    assert!(project.read("bitmoth-tasks/step_buggy1/task.json").contains("y=3"));

    // The same by hand, with folders of files and a testbench that checks for itself.
    project.write("own/task.json", r#"{"self_checking": true, "allow_reference_warnings": true}"#);
    for (folder, file) in [("design_golden", "step.v"), ("design_buggy", "step_buggy1.v")] {
        project.write(
            &format!("own/{folder}/a.v"),
            &project.read(&format!("set/{file}")).replace("`include \"width.v\"", "`define W 3"),
        );
        project.write(&format!("own/{folder}/b.v"), &project.read("set/top.v"));
    }
    project.write(
        "own/testbench.v",
        "module tb; wire [3:0] y; top dut (4'd2, y); initial #1 if (y != 3) $display(\"FAIL\"); endmodule",
    );
    project.shell("bitmoth tasks check own --simulator icarus --mutants 0").exits(0).says("own: it starts at 0.70");
}

#[test]
fn tasks_from_a_task_stay_on_its_side_and_a_test_may_not_lean_on_what_is_free() {
    let (project, source) = (Project::empty(), "task_hard_skid_buffer");
    for name in ["task.json", "design_buggy.v", "design_golden.v", "testbench.v"] {
        project.write(&format!("one/{name}"), &task_file(source, name));
    }
    let generate = "bitmoth tasks generate --from-tasks --no-bundled --tasks one --simulator icarus --count 1";
    let made = project.shell(generate).exits(0).says("2 tasks in").out;
    assert_eq!(project.shell(generate).exits(0).says("2 tasks in").out, "");
    let sides = ["train", "test"].map(|side| project.shell(&format!("bitmoth tasks list --split {side}")).out);
    let own = sides.iter().find(|side| side.contains(source)).unwrap();
    assert!(own.contains("find_") && own.contains("test_") && sides.concat().lines().count() == 24, "{sides:?}");

    let (server, name) = (Server::quick(&project), made.trim().rsplit('/').next().unwrap());
    let seen = server.play(name).act("view_design")["observation"].to_string();
    assert!(
        seen.contains("out_ready") && !seen.contains("skid_valid") && !seen.contains("more than one bug"),
        "{seen}"
    );
    let with_copy = |is_compared: &str| {
        let copy = task_file(source, "design_golden.v").replace("module skid_buffer", "module copy");
        let testbench = format!(
            "module tb; reg clk = 0, rst, in_valid, out_ready; reg [7:0] in_data; wire in_ready, out_valid, r, v; wire [7:0] out_data, d;
            skid_buffer dut (.*); copy model (.in_ready(r), .out_valid(v), .out_data(d), .*);
            initial for (int i = 0; i < 2000; i++) begin {{in_valid, out_ready, in_data}} = $random; rst = i % 50 == 0;
            #1 if (i > 0 && ({{in_ready, out_valid}} !== {{r, v}} || {is_compared} && out_data !== d)) $fatal; clk = 1; #1 clk = 0; end endmodule\n{copy}"
        );
        server.play(name).write("testbench", &testbench).submit()
    };
    assert_eq!(with_copy("v")["cumulative_reward"], 0.98);
    let strict = with_copy("1");
    assert!(
        strict["cumulative_reward"] == 0.0 && strict["error_summary"].to_string().contains("built otherwise"),
        "{strict:#}"
    );
}

#[test]
fn a_model_pays_for_its_own_mistakes_and_not_for_those_of_its_service() {
    let mut project = Project::empty();
    let mock = Mock::serving(&mut project);
    let says = |action: Value| ending(&action.to_string(), "STOP");
    let submit = || says(json!({"action_type": "submit", "line_number": null}));
    let repair = says(json!({"action_type": "edit_line", "line_number": 13, "new_content": "assign sum = x1 ^ cin;"}));
    let command = "bitmoth eval task_easy_syntax --simulator icarus --episodes 2 --parallel 1 --retries 0 --requests-per-minute 999";
    mock.will([ending("Let me think.", "STOP"), repair, failing("503 Unavailable", "overloaded", json!([])), submit()]);
    project.shell(command).exits(1).says("#1: not counted").says("#2: not solved, 0.00").says("1 episode unfinished");
    let heard = mock.heard();
    assert!(
        heard[1].prompt().contains("That step was lost") && heard[2].prompt().contains(" 13: assign sum = x1 ^ cin;")
    );

    mock.will([submit()]);
    let report: Value = serde_json::from_str(&project.shell(&format!("{command} --format json")).exits(0).out).unwrap();
    let all = &report["overall"];
    assert_eq!(
        [&all["pass_at"][0]["rate"], &all["pass_at"][1]["rate"], &all["steps"], &all["reward"]],
        [0.5, 1.0, 2.0, 0.485]
    );
    assert_eq!([&report["by_difficulty"]["easy"]["prompt_tokens"], &all["answer_tokens"]], [200.0, 46.0]);
    project.shell(command).exits(0).says("0 episodes to play").says("50.0% (");
    project.shell(&format!("{command} --reward strict")).exits(2).says("other settings");
    project.shell("grep -l 'Let me think' bitmoth-eval/episodes/task_easy_syntax.*.1.json").exits(0);
}
