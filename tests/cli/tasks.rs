//! Listing, checking and generating tasks.

use serde_json::{Value, json};

use crate::agent::{Server, task_file};
use crate::support::Project;

#[test]
fn every_bundled_task_is_sound() {
    let project = Project::empty();
    let listed = project.bitmoth(&["tasks", "list"]).exits(0).out;
    assert!(listed.lines().count() >= 20);
    let checked = project.bitmoth(&["tasks", "check", "--mutants", "1"]).exits(0).out;
    assert_eq!(checked.lines().filter(|line| line.contains("its reference 1.00; ")).count(), listed.lines().count());
}

/// A task in ChipForge's manner, as saved on Windows.
fn write_chipforge_task(project: &Project, folder: &str, operator: &str) {
    let design = |operator| {
        format!("module gate (input a, input b, output y);\nwire spare;\nassign y = a {operator} b;\nendmodule")
    };
    let testbench = "`timescale 1ns/1ps\nmodule tb_gate;\nreg a, b; wire y; gate uut (.a(a), .b(b), .y(y));\ninitial begin\n\
        $dumpfile(\"w.vcd\"); $display(\"a b | y\"); $display(\"-----\");\n\
        a = 0; b = 1; #10; $display(\"%b %b | %b \", a, b, y);\na = 1; #10; $display(\"%b %b | %b\", a, b, y);\n$finish;\nend\nendmodule\n";
    let sheet = json!({"difficulty": "easy", "description": "AND", "bug_type": "logic", "hint": "", "expected_sim_output": "a b | y\n-----\n0 1 | 0\n1 1 | 1"});
    let files = [
        ("design_buggy.v", design(operator)),
        ("design_golden.v", design("&")),
        ("testbench.v", testbench.to_owned()),
        ("task.json", sheet.to_string()),
    ];
    files.iter().for_each(|(name, text)| {
        project.write(&format!("{folder}/{name}"), &format!("\u{feff}{}", text.replace('\n', "\r\n")))
    });
}

#[test]
fn a_folder_of_chipforges_tasks_loads_and_its_faults_are_named() {
    let project = Project::empty();
    write_chipforge_task(&project, "my tasks/good", "|");
    project.bitmoth(&["tasks", "check", "my tasks"]).exits(0).says("good: it starts at 0.70, and its reference 1.00");
    write_chipforge_task(&project, "my tasks/no_bug", "&");
    write_chipforge_task(&project, "my tasks/wrong_rows", "|");
    project.edit("my tasks/wrong_rows/task.json", "1 1 | 1", "1 1 | 0");
    project.write("my tasks/bare/task.json", "{}");
    project.write("my tasks/later/task.json", r#"{"format": 3}"#);
    let checked = project.bitmoth(&["tasks", "check", "my tasks", "--simulator", "icarus"]).exits(3);
    checked
        .says("no_bug: it earns the whole reward")
        .says("row 3 is `1 1 | 1`")
        .says("has no design_buggy.v")
        .says("upgrade bitmoth")
        .says("5 tasks, 4 broken");
    project
        .bitmoth(&["tasks", "list", "--tasks", "my tasks"])
        .exits(0)
        .says("good")
        .says("task_easy_syntax")
        .says("warning");
    project
        .shell("bitmoth tasks check good 'my tasks/no_bug' --tasks 'my tasks' --simulator icarus")
        .exits(3)
        .says("2 tasks, 1 broken");
    write_chipforge_task(&project, "others/good", "&");
    project
        .shell("bitmoth tasks check others 'my tasks/good' --simulator icarus")
        .exits(3)
        .says("others/good is passed over");
    project.bitmoth(&["tasks", "list", "--tasks", "nowhere"]).exits(2).says("nowhere");
}

#[test]
fn a_generated_task_of_each_kind_is_played_and_paid() {
    let project = Project::copy_of("assets/demo");
    project.bitmoth(&["tasks", "generate"]).exits(2).says("bitmoth run");
    project.bitmoth(&["mutate", "--module", "uart", "--type", "stuck_at,logical"]).exits(0);
    project.bitmoth(&["run"]).exits(0);
    let survivor = project.field("next_valid && !sender_ready", "id");
    let before = project.report();
    project.bitmoth(&["tasks", "generate", &survivor]).exits(0).says("write the test");
    let made = project.bitmoth(&["tasks", "generate", "--kind", "repair", "--count", "1"]).exits(0).out;
    assert_eq!(project.report(), before);
    project.bitmoth(&["tasks", "check", "bitmoth-tasks"]).exits(0).says("2 tasks, 0 broken");

    let server = Server::start(&project, &["--no-bundled"]);
    let repair = made.trim().rsplit('/').next().unwrap();
    let mut agent = server.play(repair);
    assert_eq!(agent.act("run_simulation")["observation"]["sim_status"], "fail");
    let seen = agent.write("design", &project.read(&format!("bitmoth-tasks/{repair}/design_golden.v"))).submit();
    assert_eq!(seen["cumulative_reward"], 0.97, "{}", seen["error_summary"]);

    let name = format!("test_uart_{survivor}");
    let testbench = project.read(&format!("bitmoth-tasks/{name}/testbench.v"));
    let submitted = |addition: &str| -> Value {
        server
            .play(&name)
            .write("testbench", &testbench.replace("$display(\"PASS", &format!("{addition} $display(\"PASS")))
            .submit()
    };
    let some = submitted(r#"write_byte(1); cycles(4); check("tx_busy", tx_busy, 1);"#);
    assert!(some["reward_parts"]["catches_the_bug"].as_f64() >= Some(0.2), "{some:#}");
    assert!(some["rtl_code"].to_string().contains("tx_busy") && !some.to_string().contains("sender_ready"));
    let failures = [
        ("", "buggy design"),
        ("$fatal;", "fails the correct design"),
        ("write_byte(1); cycles(4); if (dut.sender_ready || !dut.tx_busy) $fatal;", "`dut.sender_ready` looks inside"),
    ];
    for (addition, cause) in failures {
        let seen = submitted(addition);
        assert!(
            seen["cumulative_reward"] == 0.0 && seen["error_summary"].as_str().unwrap().contains(cause),
            "{}",
            seen["error_summary"]
        );
    }
    assert!(
        server.play(&name).ask("step", json!({"action_type": "write_file", "new_content": ""}))["message"]
            .to_string()
            .contains("testbench")
    );
}

#[test]
fn a_generated_task_has_its_includes_and_defines_resolved() {
    let (task, project) = ("task_medium_logic_bug", Project::empty());
    project.write("inc/sum.vh", "`define SUM(a, b) a ^ b\n");
    let design = task_file(task, "design_golden.v")
        .replace("a ^ b", "`SUM(a, b)")
        .replace("endmodule", "`ifndef QUIET\ninitial $display(\"hello\");\n`endif\nendmodule");
    project.write("adder.v", &format!("`include \"sum.vh\"\n{design}"));
    project.write("tb.v", &task_file(task, "testbench.v"));
    let config = |defines: Value| json!({"target_files": ["adder.v"], "testbench_files": ["tb.v"], "simulator": "verilator", "oracle": "output", "include_dirs": ["inc"], "defines": defines, "num_mutations": 1});
    project.write("config.json", &config(json!(["QUIET"])).to_string());
    project
        .shell("bitmoth run && bitmoth tasks generate && cat bitmoth-tasks/*/design_golden.v")
        .exits(0)
        .says("assign x1 = a ^ b;");
    project.write("config.json", &config(json!([])).to_string());
    project.shell("bitmoth run && bitmoth tasks generate --output other").exits(2).says("only the testbench may print");
}
