//! A cocotb project with an ordinary Makefile, its config in `tb/fifo/` and its sources in `../../rtl/`.

use serde_json::json;

use crate::support::{Project, snippets};

fn project(command: &str) -> Project {
    let mut project = Project::copy_of("tests/projects/cocotb");
    project.folder = project.root.join("tb/fifo");
    let targets = ["../../rtl/fifo.v", "../../rtl/depth.vh"];
    project.write("tb/fifo/config.json", &json!({"target_files": targets, "sim_command": command}).to_string());
    project
}

#[test]
fn gets_right_verdicts_even_after_the_user_s_own_run() {
    let project = project("make");
    project.shell("make").exits(0).says("PASS=1");
    let design = [
        ("head + 2'd1", "head + 2'd2"),
        ("level == 3'd3", "level == 3'd2"),
        ("level - 3'd1", "level - 3'd0"),
        ("mem[head]", "mem[head"),
    ];
    // cocotb's Makefile knows nothing of the included file.
    let mutations = json!({"../../rtl/fifo.v": snippets(&design), "../../rtl/depth.vh": snippets(&[("3'd4", "3'd5")])});
    project.write("tb/fifo/mutations.json", &mutations.to_string());
    project.bitmoth(&["run", "--jobs", "1"]).exits(0);
    let verdicts =
        ["head + 2'd2", "level == 3'd2", "level - 3'd0", "mem[head", "3'd5"].map(|code| project.verdict(code));
    assert_eq!(verdicts, ["killed", "survived", "timeout", "invalid", "killed"], "{}", project.report());
    assert!(project.field("3'd5", "reason").contains("keeps_order failed"));
    assert_eq!(project.field("3'd5", "file"), "rtl/depth.vh");

    // Every run drew the same random data.
    let data = |code| {
        let log = project.read(&format!("tb/fifo/results/{}/bitmoth.log", project.field(code, "id")));
        log.lines().find(|line| line.starts_with("data [")).unwrap().to_owned()
    };
    assert_eq!(data("3'd5"), data("level == 3'd2"));
}

#[test]
fn the_results_file_outranks_a_hidden_status() {
    let project = project("make >/dev/null 2>&1; true");
    project.write(
        "tb/fifo/mutations.json",
        &json!({"../../rtl/fifo.v": snippets(&[("head + 2'd1", "head + 2'd2")])}).to_string(),
    );
    project.bitmoth(&["run"]).exits(0).says("1 killed");
}

#[test]
fn a_module_without_tests_stops_the_run() {
    let project = project("make");
    project.edit("tb/fifo/test_fifo.py", "@cocotb.test()", "");
    project.bitmoth(&["run"]).exits(4);
    project.edit("tb/fifo/test_fifo.py", "async def keeps_order", "@cocotb.test(skip=True)\nasync def keeps_order");
    project.bitmoth(&["run"]).exits(4).says("no test ran");
}

#[test]
fn prep_finds_the_sources_from_the_test_s_folder() {
    let project = project("make");
    project.shell("rm config.json && bitmoth prep --yes").exits(0);
    let config = project.read("tb/fifo/config.json");
    assert!(config.contains("../../rtl/fifo.v") && config.contains(r#""sim_command": "make""#), "{config}");
}
