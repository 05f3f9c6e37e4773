//! The cases within one command: those of cocotb, of pytest and of a JUnit file.

use serde_json::{Value, json};

use crate::support::{CAUGHT, CHECK, ICARUS, Project};

/// `write` and `mark` are each used by one case. Nothing resets `marked`.
const STORE: &str = "\
module store (input clk, write, mark, input [3:0] data, output reg [3:0] value = 0, output reg marked = 0);
  always @(posedge clk) begin
    if (write) value <= data + 4'd1;
    if (mark) marked <= data[0] & data[1];
  end
endmodule
";
const HEAD: &str = "\
import random
import cocotb
from cocotb.triggers import Timer

async def cycle(dut, write=0, mark=0, data=0):
    dut.write.value, dut.mark.value, dut.data.value = write, mark, data
    for level in 0, 1, 0:
        dut.clk.value = level
        await Timer(1, 'ns')
";
const SPOILS_VALUE: &str = "data - 4'd1";
const SPOILS_MARK: &str = "data[0] | data[1]";

fn cocotb_test(name: &str, body: &str) -> String {
    format!("\n@cocotb.test()\nasync def {name}(dut):\n    {}\n", body.replace("; ", "\n    "))
}

/// Returns a project with these cocotb tests, and with only the two mutants above, which take guards.
fn store(tests: &[(&str, &str)], command: &str) -> Project {
    let project = Project::empty();
    project.write("store.v", STORE);
    let tests = String::from_iter(tests.iter().map(|(name, body)| cocotb_test(name, body)));
    project.write("test_store.py", &format!("{HEAD}{tests}"));
    let makefile = "SIM = icarus\nVERILOG_SOURCES = store.v\nCOCOTB_TOPLEVEL = store\nCOCOTB_TEST_MODULES = test_store\n\
        include $(shell cocotb-config --makefiles)/Makefile.sim\n";
    project.write("Makefile", makefile);
    project.write("config.json", &json!({"target_files": ["store.v"], "sim_command": command}).to_string());
    project.bitmoth(&["mutate", "--type", "arithmetic,bitwise"]).exits(0);
    let mut document: Value = serde_json::from_str(&project.read("mutations.json")).unwrap();
    let is_wanted = |mutant: &Value| [SPOILS_VALUE, SPOILS_MARK].iter().any(|code| mutant["mutated_code"] == *code);
    document["store.v"].as_array_mut().unwrap().retain(is_wanted);
    project.write("mutations.json", &document.to_string());
    project
}

/// Returns the cases that cocotb has started for a mutant.
fn started(project: &Project, code: &str) -> Vec<String> {
    let log = project.read(&format!("results/{}/bitmoth.log", project.field(code, "id")));
    let names = log.lines().filter_map(|line| line.split_once("running test_store.")?.1.split(' ').next());
    names.map(str::to_owned).collect()
}

const SHARING: [(&str, &str); 4] = [
    ("idles", "await cycle(dut)"),
    ("writes", "await cycle(dut, write=1, data=4); assert dut.value.value == 5"),
    ("marks", "await cycle(dut, mark=1, data=1)"),
    ("checks_mark", "await cycle(dut); assert dut.marked.value == 0"),
];

#[test]
fn a_mutant_meets_the_cases_from_the_first_that_reaches_it_to_the_first_that_fails() {
    let project = store(&SHARING, "make");
    project.bitmoth(&["run", "--strategy", "once"]).exits(0);
    assert_eq!(started(&project, SPOILS_VALUE), ["writes"]);
    assert_eq!(started(&project, SPOILS_MARK), ["marks", "checks_mark"]);
    assert_eq!(project.field(SPOILS_MARK, "test"), "test_store.checks_mark");

    project.bitmoth(&["run", "--matrix"]).exits(0).says("checking that the smoke set");
    assert_eq!(started(&project, SPOILS_VALUE), SHARING.map(|(name, _)| name));
    assert_eq!(project.mutant(SPOILS_MARK)["killed_by"], json!(["test_store.checks_mark"]));
    // `marks` catches nothing, but `checks_mark` catches nothing without it.
    let report = project.report();
    assert!(report["minimal_tests"].as_array().unwrap().contains(&json!("test_store.marks")), "{report}");
    project.edit("store.v", "data[0] & data[1]", SPOILS_MARK);
    project.shell(report["minimal_commands"][0].as_str().unwrap()).says("checks_mark failed");
}

#[test]
fn a_shared_build_skips_make_unless_that_has_a_check_of_its_own() {
    let log = |project: &Project| project.read(&format!("results/{}/bitmoth.log", project.field(SPOILS_MARK, "id")));
    let prints = [("marks", "await cycle(dut, mark=1, data=1); cocotb.log.info(f'marked={dut.marked.value}')")];
    let project = store(&prints, "make");
    project.bitmoth(&["run", "--strategy", "once"]).exits(0);
    assert_eq!(project.verdict(SPOILS_MARK), "survived");
    assert!(log(&project).contains("marked=1") && !log(&project).contains("vvp -m"), "{}", log(&project));

    // The case takes longer with the mutant, and only the Makefile minds.
    project.edit("test_store.py", "cocotb.log.info(", "await Timer(1 + 90 * int(dut.marked.value), 'ns'); str(");
    project.edit("Makefile", "Makefile.sim\n", "Makefile.sim\ncheck: sim\n\t! grep -q '\"94' results.xml\n");
    project.edit("config.json", "make", "make check");
    project.bitmoth(&["run", "--strategy", "once"]).exits(0);
    assert_eq!([project.verdict(SPOILS_MARK), project.field(SPOILS_MARK, "strategy")], ["killed", "once"]);
}

#[test]
fn the_smoke_set_leaves_out_cases_that_a_run_shows_to_be_idle() {
    let project = store(&SHARING[..2], "make");
    project.bitmoth(&["run", "--matrix"]).exits(0);
    let report = project.report();
    assert_eq!(report["minimal_tests"], json!(["test_store.writes"]));
    project.shell(report["minimal_commands"][0].as_str().unwrap()).exits(0).says("TESTS=1 PASS=1");
}

#[test]
fn no_case_is_left_out_that_a_later_one_needs_or_takes_its_stimulus_from() {
    let needs_state = [SHARING[1], ("marks", "await cycle(dut, mark=1, data=1); assert dut.value.value == 5")];
    // The generator gives 1 only after its first draw, and `0 | 0` is `0 & 0`.
    let shares_generator = [
        ("draws", "await cycle(dut, data=shared.randrange(2))"),
        ("marks", "await cycle(dut, mark=1, data=shared.randrange(2)); assert dut.marked.value == 0"),
    ];
    for (tests, verdict) in [(needs_state, "survived"), (shares_generator, "killed")] {
        let project = store(&tests, "make");
        project.edit("test_store.py", "import cocotb\n", "import cocotb\nshared = random.Random(4)\n");
        project.bitmoth(&["run", "--strategy", "once"]).exits(0);
        assert_eq!(project.verdict(SPOILS_MARK), verdict);
        assert_eq!(started(&project, SPOILS_MARK), tests.map(|(name, _)| name));
    }
}

#[test]
fn the_prover_s_test_is_for_cocotb_where_the_project_uses_it() {
    let project = store(&SHARING[..2], "make");
    project.bitmoth(&["run"]).exits(0);
    let id = project.field(SPOILS_MARK, "id");
    project.bitmoth(&["suggest", &id, "--apply"]).exits(0).says("@cocotb.test()").says("marked is 1, expected 0");
    project.bitmoth(&["run"]).exits(0).says("is new: 1 mutant");
    assert_eq!(project.mutant(SPOILS_MARK)["killed_by"], json!([format!("catch_{id}")]));
    project.shell(&format!("python3 bitmoth-tests/catch_{id}.py")).exits(0).says("PASS=1");
}

/// Returns a project whose pytest items each simulate one use of the store, without cocotb.
fn with_pytest(items: &str) -> Project {
    let project = store(&[], "pytest -q items.py");
    let testbench = "module tb; reg clk = 0; wire [3:0] value; wire marked;\n\
        store dut (clk, `WRITE, `MARK, 4'd1, value, marked);\n\
        initial begin #1 clk = 1; #1 $display(\"%0d %0d\", value, marked); while (`WAITS && value != 2) #1 clk = !clk; end endmodule\n";
    project.write("tb.v", testbench);
    let head = "import subprocess, pytest\ndef simulate(write, mark, waits=0):\n    \
        command = f\"iverilog -DWRITE=1\\\\'b{write} -DMARK=1\\\\'b{mark} -DWAITS={waits} tb.v store.v && vvp a.out\"\n    \
        return subprocess.check_output(command, shell=True, text=True).split()\n";
    project.write("items.py", &format!("{head}{items}"));
    project
}

#[test]
fn pytest_runs_only_the_items_that_reach_a_mutant_and_the_matrix_goes_on_after_a_hang() {
    let project = with_pytest(
        "def test_waits(): simulate(1, 0, 1)\ndef test_writes(): assert simulate(1, 0) == ['2', '0']\n\
         def test_marks(): simulate(0, 1)\n",
    );
    project.bitmoth(&["run", "--matrix", "--strategy", "once"]).exits(0);
    assert_eq!(project.mutant(SPOILS_VALUE)["killed_by"], json!(["items.py::test_waits", "items.py::test_writes"]));
    let log = project.read(&format!("results/{}/bitmoth.log", project.field(SPOILS_MARK, "id")));
    assert!(project.verdict(SPOILS_MARK) == "survived" && log.contains("1 passed"), "{log}");
    project.shell(project.report()["minimal_commands"][0].as_str().unwrap()).exits(0).says("1 passed, 2 deselected");
}

#[test]
fn an_item_that_checks_a_shared_simulation_is_not_left_out() {
    for sharing in [
        "@pytest.fixture(scope='module')\ndef marked(): return simulate(0, 1)\n",
        "import functools\n\
        once = functools.cache(simulate)\n@pytest.fixture\ndef marked(): return lambda: once(0, 1)\n",
    ] {
        let value = if sharing.contains("lambda") { "marked()" } else { "marked" };
        let items = format!(
            "def test_runs(marked): {value}\ndef test_checks(marked): simulate(1, 0); assert {value} == ['0', '0']\n"
        );
        let project = with_pytest(&format!("{sharing}{items}"));
        project.bitmoth(&["run", "--strategy", "once"]).exits(0);
        assert_eq!(project.mutant(SPOILS_MARK)["killed_by"], json!(["items.py::test_checks"]));
    }
}

#[test]
fn the_cases_of_any_junit_file_are_tests() {
    let junit = r#"echo "<testsuite><testcase name='starts' time='0.5'/><testcase name='adds'>$failure</testcase></testsuite>" > out.xml"#;
    let command = format!("{ICARUS} | grep -q PASS || failure='<failure/>'; {junit}");
    let project = Project::adder(CHECK, json!({"sim_command": command}));
    project.judges_rightly();
    assert_eq!(project.mutant(CAUGHT.1)["killed_by"], json!(["adds"]));
    let first = json!({"name": "starts", "kills": 0, "unique_kills": 0, "seconds": 0.5, "repeats": null});
    assert_eq!(project.report()["tests"][0], first);
}
