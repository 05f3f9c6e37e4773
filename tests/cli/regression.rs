//! A regression of several tests: what each is worth, and what an edit makes run again.

use serde_json::{Value, json};

use crate::support::{Project, Ran, files_under, snippets};
use crate::terminal::Terminal;

const ALU: &str = "\
module alu (input [1:0] op, input [3:0] a, b, output reg [3:0] y);
  always @* case (op)
    0: y = a + b;
    1: y = a - b;
    2: y = a & b;
    3: y = a | b;
  endcase
endmodule
";
const PARITY: &str = "module parity (input [3:0] a, output p);\n  assign p = ^a;\nendmodule\n";
const HARNESS: &str = "\
reg [1:0] op; wire [3:0] y; alu dut (op, 4'd6, 4'd3, y);
task check(input [1:0] which, input [3:0] wanted); begin op = which; #1 if (y !== wanted) $display(\"FAIL\"); end endtask
";
const RESULTS: [u8; 4] = [9, 3, 2, 7];
/// The first four are in the operation of that number. No test sees the last of the ALU's.
const MUTANTS: [&str; 6] = ["a + b + 1", "a - b - 1", "a & b & 0", "a | b | 8", "a | b | 1", "~^a"];

struct Regression {
    project: Project,
    tests: Vec<Value>,
}

impl Regression {
    /// Each test checks some of the ALU's operations. One more, `parity`, has a design file to itself.
    fn new(tests: &[(&str, &[usize])]) -> Self {
        let mut regression = Self { project: Project::empty(), tests: Vec::new() };
        let alu = Vec::from_iter(MUTANTS[..5].iter().map(|mutated| (&mutated[..5], *mutated)));
        let mutations = json!({"rtl/alu.v": snippets(&alu), "rtl/parity.v": snippets(&[("^a", "~^a")])});
        let parity = "module tb; wire p; parity dut (4'd7, p); initial #1 $display(\"%s\", p ? \"PASS\" : \"FAIL\"); endmodule\n";
        let files =
            [("rtl/alu.v", ALU), ("rtl/parity.v", PARITY), ("tests/harness.vh", HARNESS), ("tests/parity.v", parity)];
        files.iter().for_each(|(name, text)| regression.project.write(name, text));
        regression.project.write("mutations.json", &mutations.to_string());
        tests.iter().for_each(|(name, operations)| regression.add(name, operations));
        regression.add_command("parity", "iverilog -o parity.vvp rtl/parity.v tests/parity.v && vvp parity.vvp");
        regression
    }

    fn write_test(&self, name: &str, operations: &[usize]) {
        let checks = String::from_iter(operations.iter().map(|&op| format!("check({op}, {}); ", RESULTS[op])));
        let text =
            format!("module tb;\n`include \"harness.vh\"\ninitial begin {checks}$display(\"PASS\"); end\nendmodule\n");
        self.project.write(&format!("tests/{name}.v"), &text);
    }

    fn add(&mut self, name: &str, operations: &[usize]) {
        self.write_test(name, operations);
        self.add_command(name, &format!("iverilog -I tests -o {name}.vvp rtl/alu.v tests/{name}.v && vvp {name}.vvp"));
    }

    fn add_command(&mut self, name: &str, command: &str) {
        self.tests.push(json!({"name": name, "command": command}));
        self.configure();
    }

    fn configure(&self) {
        self.project.write("config.json", &json!({"target_files": ["rtl/*.v"], "tests": self.tests}).to_string());
    }

    fn run(&self, flags: &[&str]) -> Ran {
        self.project.bitmoth(&[&["run"], flags].concat()).exits(0)
    }

    /// Returns one field of each of the `MUTANTS`.
    fn column(&self, field: &str) -> Value {
        let mutants = self.project.mutants();
        MUTANTS.map(|code| mutants.iter().find(|mutant| mutant["mutated_code"] == code).unwrap()[field].clone()).into()
    }

    fn worth(&self) -> Value {
        serde_json::from_str(&self.project.bitmoth(&["tests", "--format", "json"]).exits(0).out).unwrap()
    }

    fn log(&self, code: &str) -> String {
        self.project.read(&format!("results/{}/bitmoth.log", self.project.field(code, "id")))
    }
}

const TESTS: [(&str, &[usize]); 5] =
    [("add", &[0]), ("sums", &[0, 1]), ("logic", &[2, 3]), ("logic_again", &[3, 2]), ("idle", &[])];

#[test]
fn the_matrix_shows_what_each_test_is_worth() {
    let regression = Regression::new(&TESTS);
    regression.run(&[]);
    assert_eq!(regression.worth()["tests"][0]["unique_kills"], Value::Null);
    regression.project.bitmoth(&["tests"]).exits(0).says("`bitmoth run --matrix` finds them");

    // The survivor has met every test, and no other test reads the file of the last mutant.
    regression.run(&["--matrix"]).says("caught, and not yet met by every test: 4 mutants");
    let (both, none) = (["logic", "logic_again"], [""; 0]);
    assert_eq!(regression.column("killed_by"), json!([["add", "sums"], ["sums"], both, both, none, ["parity"]]));
    let worth = regression.worth();
    let column =
        |field: &str| Value::from_iter(worth["tests"].as_array().unwrap().iter().map(|test| test[field].clone()));
    assert_eq!([column("kills"), column("unique_kills")], [json!([1, 2, 2, 2, 0, 1]), json!([0, 1, 0, 0, 0, 1])]);
    assert_eq!(column("repeats"), json!([null, null, null, "logic", null, null]));
    assert!(column("seconds").as_array().unwrap().iter().all(|seconds| seconds.as_f64().unwrap() > 0.0));
    let smoke = &worth["minimal_tests"];
    assert!(both.iter().any(|twin| *smoke == json!(["sums", twin, "parity"])), "{smoke}");
    assert_eq!(regression.project.report()["minimal_tests"], *smoke);
    regression.run(&["--matrix"]).says("every mutant has a current verdict");

    let commands =
        Vec::from_iter(worth["minimal_commands"].as_array().unwrap().iter().map(|line| line.as_str().unwrap()));
    assert_eq!(regression.project.shell(&commands.join("\n")).exits(0).out, "PASS\n".repeat(3));
    for command in ["tests", "report", "report --format markdown", "report --format html"] {
        let ran = regression.project.shell(&format!("bitmoth {command}")).exits(0);
        ran.says("catches nothing").says("catches the same as logic").says("no reason to delete");
    }
    let stryker: Value =
        serde_json::from_str(&regression.project.bitmoth(&["report", "--format", "stryker"]).out).unwrap();
    let first = &stryker["files"]["rtl/alu.v"]["mutants"][0];
    assert_eq!([&first["killedBy"], &first["coveredBy"]], [&json!(["0", "1"]), &json!(["0", "1", "2", "3", "4"])]);
    assert_eq!(stryker["testFiles"]["config.json"]["tests"][1], json!({"id": "1", "name": "sums"}));
}

#[test]
fn an_edit_reruns_only_what_it_can_change() {
    let mut regression = Regression::new(&TESTS);
    let [killed, survived, pending] = ["killed", "survived", "pending"];
    regression.run(&["--matrix"]);
    regression.write_test("sums", &[0]);
    assert_eq!(regression.column("verdict"), json!([killed, pending, killed, killed, pending, killed]));
    regression.run(&[]).says("tests/sums.v changed: 2 mutants");
    assert_eq!(regression.column("verdict"), json!([killed, survived, killed, killed, survived, killed]));
    // The logs of the tests that did not run again are still there.
    assert_eq!(regression.log(MUTANTS[1]).matches("PASS").count(), 5);

    regression.add("subtract", &[1]);
    regression.run(&[]).says("the test `subtract` is new: 2 mutants").says("judging 2 mutants");
    assert_eq!(regression.column("killed_by")[1], json!(["subtract"]));

    regression.project.edit("rtl/parity.v", "endmodule", "endmodule // edited");
    assert_eq!(regression.column("verdict"), json!([killed, killed, killed, killed, pending, pending]));
    regression.run(&[]).says("rtl/parity.v changed: 2 mutants");
    assert!(!regression.log(MUTANTS[4]).contains("parity"));

    regression.tests.retain(|test| test["name"] != "logic");
    regression.configure();
    regression.run(&[]).says("every mutant has a current verdict");
    assert_eq!(regression.column("killed_by")[2], json!(["logic_again"]));
}

#[test]
fn a_changed_test_has_to_pass_even_if_no_mutant_needs_it() {
    let regression = Regression::new(&TESTS[..2]);
    regression.project.write("mutations.json", &json!({"rtl/alu.v": snippets(&[("a + b", MUTANTS[0])])}).to_string());
    regression.run(&["--matrix"]);
    regression.project.edit("tests/sums.v", "check(1, 3)", "check(1, 4)");
    regression.project.bitmoth(&["run"]).exits(4).says("tests/sums.v changed").says("the test `sums` printed `FAIL`");
}

#[test]
fn a_test_that_checks_another_s_output_runs_after_it_and_goes_stale_with_it() {
    for file in ["printed", "$TMPDIR/printed"] {
        let mut regression = Regression::new(&[("add", &[0])]);
        regression.write_test("quiet", &[1]);
        let quiet = format!("iverilog -I tests -o quiet.vvp rtl/alu.v tests/quiet.v && vvp quiet.vvp | cksum > {file}");
        regression.add_command("quiet", &quiet);
        regression.add_command("compare", &format!("cat rtl/parity.v >/dev/null; echo PASS | cksum | cmp - {file}"));
        regression.run(&["--jobs", "1"]);
        assert_eq!(regression.column("killed_by")[1], json!(["compare"]));
        assert_eq!(regression.worth()["minimal_tests"], json!(["add", "parity", "quiet", "compare"]));
        regression.write_test("quiet", &[2]);
        regression.run(&[]);
        assert_eq!(regression.column("verdict").as_array().unwrap()[..3], ["killed", "survived", "killed"]);
    }
}

#[test]
fn tests_that_depend_on_each_other_unseen_keep_their_order() {
    let mut regression = Regression::new(&[]);
    regression.write_test("second", &[1]);
    regression.add_command("first", "mkdir out && cat rtl/alu.v >/dev/null");
    regression.add_command("second", "iverilog -I tests -o out/sim rtl/alu.v tests/second.v && vvp out/sim");
    regression.run(&[]);
    assert_eq!(regression.column("verdict").as_array().unwrap()[..3], ["survived", "killed", "survived"]);
}

#[test]
fn a_new_test_that_disturbs_an_old_one_voids_its_outcomes() {
    let mut regression = Regression::new(&[("add", &[0])]);
    regression.run(&[]);
    regression.add_command("weaken", "cat rtl/alu.v >/dev/null; sed -i 's/y !== wanted/0/' tests/harness.vh");
    regression.tests.rotate_right(1);
    regression.configure();
    regression.run(&[]);
    assert_eq!(regression.column("verdict")[0], "survived");
}

#[test]
fn a_mutant_that_one_test_cannot_build_is_still_caught_by_another() {
    let mut regression = Regression::new(&[]);
    regression.write_test("wide", &[0]);
    regression.add_command("wide", "iverilog -I tests -DWIDE -o wide.vvp rtl/alu.v tests/wide.v && vvp wide.vvp");
    regression.add("add", &[0]);
    let mutants = [("a + b", "a - b `ifdef WIDE ( `endif"), ("a & b", "a & b `ifdef WIDE ( `endif")];
    regression.project.write("mutations.json", &json!({"rtl/alu.v": snippets(&mutants)}).to_string());
    regression.run(&[]);
    assert_eq!(mutants.map(|(_, code)| regression.project.verdict(code)), ["killed", "invalid"]);
    regression.project.bitmoth(&["audit"]).exits(0).says("all agree");
}

#[test]
fn after_random_edits_the_kept_results_equal_a_fresh_run() {
    let (mut regression, mut random) = (Regression::new(&TESTS[1..4]), fastrand::Rng::with_seed(18));
    regression.run(&[]);
    for round in 0..8 {
        for turn in 0..random.usize(1..3) {
            let operations = Vec::from_iter((0..4).filter(|_| random.u8(..3) == 0));
            let at = random.usize(..regression.tests.len());
            let name = regression.tests[at]["name"].as_str().unwrap().to_owned();
            let file = ["rtl/alu.v", "rtl/parity.v", "tests/harness.vh"][random.usize(..3)];
            match random.usize(..7) {
                0..3 if name != "parity" => regression.write_test(&name, &operations),
                3 if name != "parity" && regression.tests.len() > 2 => _ = regression.tests.remove(at),
                4 => regression.tests.rotate_left(at),
                5 => regression.project.write(file, &format!("// {round}\n{}", regression.project.read(file))),
                _ => regression.add(&format!("new_{round}_{turn}"), &operations),
            }
            regression.configure();
        }
        let fresh = Regression { project: Project::empty(), tests: Vec::new() };
        let files = files_under(&regression.project.root)
            .into_iter()
            .filter(|(name, _)| !name.starts_with("results/") && !name.starts_with("sim/"));
        files.for_each(|(name, content)| fresh.project.write_bytes(&name, &content));
        fresh.run(&["--matrix"]);
        let (verdicts, killers) = (fresh.column("verdict"), fresh.column("killed_by"));
        let before = regression.column("verdict");
        assert!((0..6).all(|at| before[at] == "pending" || before[at] == verdicts[at]), "{round}: {before} {verdicts}");

        let wants_matrix = random.u8(..3) == 0;
        regression.run(if wants_matrix { &["--matrix"] } else { &[] });
        assert_eq!(regression.column("verdict"), verdicts, "round {round}");
        let known = regression.column("killed_by");
        let is_right =
            |at: usize| known[at].as_array().unwrap().iter().all(|name| killers[at].as_array().unwrap().contains(name));
        assert!((0..6).all(is_right) && (!wants_matrix || known == killers), "{round}: {known} {killers}");
    }
}

/// Adds a test that checks nothing, and fails in the runs with these `numbers`.
fn add_flaky(regression: &mut Regression, numbers: &str) {
    regression.write_test("moody", &[]);
    let count = "n=1; until mkdir @OUTSIDE@/run$n 2>/dev/null; do n=$((n + 1)); done";
    let simulate = "iverilog -I tests -o moody.vvp rtl/alu.v tests/moody.v && vvp moody.vvp";
    regression.add_command("moody", &format!("{count}; {simulate}; case $n in {numbers}) echo FAIL by chance;; esac"));
}

#[test]
fn a_test_that_fails_the_original_now_and_then_is_named_with_both_logs() {
    let mut regression = Regression::new(&[("add", &[0])]);
    add_flaky(&mut regression, "3");
    let ran =
        regression.project.bitmoth(&["run", "--jobs", "1"]).exits(4).says("`moody` is flaky").says("out of `tests`");
    let logs = ran
        .err
        .split_whitespace()
        .filter(|word| word.contains(".flaky/"))
        .map(|path| regression.project.read(path.trim_end_matches('.')));
    assert_eq!(Vec::from_iter(logs.map(|log| log.contains("\nFAIL by chance"))), [false, true]);
}

#[test]
fn a_failure_that_does_not_repeat_is_no_kill() {
    let mut regression = Regression::new(&[("add", &[0])]);
    // The baseline is over by the fifth run.
    add_flaky(&mut regression, "5");
    regression.run(&["--jobs", "1"]).says("`moody` is flaky");
    assert_eq!(regression.column("killed_by"), json!([["add"], [], [], [], [], ["parity"]]));
    assert_eq!(regression.worth()["flaky_tests"][0]["name"], "moody");
    regression.project.bitmoth(&["report"]).exits(0).says("`moody` is flaky").says("failed.log");

    regression.write_test("moody", &[1]);
    regression.run(&[]);
    assert_eq!(regression.worth()["flaky_tests"], json!([]));
}

#[test]
fn shards_of_a_matrix_merge_into_the_whole() {
    let regression = Regression::new(&TESTS[..2]);
    let shard = |number| format!("bitmoth run --matrix --shard {number}/2 --results ../shard{number}");
    regression.project.shell(&format!("{} && {} && bitmoth merge ../shard?", shard(1), shard(2))).exits(0);
    assert_eq!(regression.column("killed_by"), json!([["add", "sums"], ["sums"], [], [], [], ["parity"]]));
    assert_eq!(regression.worth()["whole_matrix"], true);
    regression.write_test("add", &[2]);
    regression.run(&[]).says("tests/add.v changed: 3 mutants");
}

#[test]
fn the_workbench_has_a_page_for_the_tests() {
    let regression = Regression::new(&TESTS);
    regression.run(&[]);
    let mut terminal = Terminal::bitmoth(&regression.project, &["open", "--no-run"]);
    terminal.shows("5 killed").press("K").shows("6 tests catch 5 mutants").shows("M finds them");
    terminal.press("M").shows("catches the same as logic").shows("Smoke set: 3 of 6 tests");
}
