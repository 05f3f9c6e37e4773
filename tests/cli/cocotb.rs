//! A cocotb project with an ordinary Makefile, its config in `tb/fifo/` and its sources in `../../rtl/`.

use serde_json::json;

use crate::support::{MISSED, Project, snippets};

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

/// Returns a project whose cocotb test does `body` under cocotb's runner, which `runs` then starts.
fn with_runner(body: &str, runs: &str) -> Project {
    let project = Project::adder("", json!({"sim_command": "pytest -q -s test_adder.py"}));
    let test = format!(
        "import os, random, cocotb\nfrom cocotb.triggers import Timer\nfrom cocotb_tools.runner import get_runner\n\
         @cocotb.test()\nasync def adds(dut):\n    dut.a.value, dut.b.value = 3, 2\n    await Timer(1, 'ns')\n    {body}\n    \
         assert dut.sum.value == 5\n\
         def test_adder():\n    runner = get_runner('icarus')\n    \
         runner.build(sources=['rtl/adder.v'], hdl_toplevel='adder', timescale=('1ns', '1ns'))\n    \
         for options in {runs}:\n        runner.test(hdl_toplevel='adder', test_module='test_adder', **options)\n"
    );
    project.write("test_adder.py", &test);
    project
}

#[test]
fn a_test_s_own_seeds_stand_and_the_others_get_ours() {
    for (runs, seeds) in
        [("[{'seed': 11}, {}]", &["11", "1"][..]), ("[{'plusargs': ['+ntb_random_seed=33']}]", &["33"])]
    {
        let project = with_runner("pass", runs);
        project.judges_rightly();
        let log = project.read(&format!("results/{}/bitmoth.log", project.field(MISSED.1, "id")));
        let seeded = log.lines().filter(|line| line.contains("Seeding Python"));
        assert_eq!(seeded.filter_map(|line| line.split(' ').next_back()).collect::<Vec<_>>(), seeds, "{log}");
    }
}

#[test]
fn a_simulator_that_is_killed_under_the_runner_gives_an_error() {
    let project = with_runner("if dut.same.value: os.kill(os.getpid(), 9)", "[{}]");
    project.bitmoth(&["run"]).exits(1).says("`vvp` got SIGKILL from outside").says("1 killed");
}
