//! Compiling once must change no verdict.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

use crate::support::{Project, Ran, snippets};

/// Judges the mutants under both strategies, which must agree, and leaves those of `once`.
#[track_caller]
fn agree(project: &Project, fields: &[&str]) -> Ran {
    let judged = |strategy| {
        project.shell("rm -rf results").exits(0);
        let ran = project.bitmoth(&["run", "--strategy", strategy]).exits(0);
        (project.mutants(), ran)
    };
    let ((alone, _), (together, ran)) = (judged("rebuild"), judged("once"));
    for (alone, together) in alone.iter().zip(&together) {
        let compared = if together["strategy"] == "inferred" { &["verdict"] } else { fields };
        assert!(compared.iter().all(|field| alone[field] == together[field]), "\n{alone}\n{together}");
    }
    ran
}

fn count(project: &Project, strategy: &str) -> usize {
    project.mutants().iter().filter(|mutant| mutant["strategy"] == strategy).count()
}

fn design(simulator: &str, items: &str, stimulus: &str, settings: Value) -> Project {
    let project = Project::empty();
    let ports = "input clk, input [3:0] a, b, input signed [3:0] s, output reg [7:0] y";
    project.write("m.sv", &format!("module m ({ports});\n{items}\nendmodule\n"));
    let signals = "reg clk = 0; reg [3:0] a, b; reg signed [3:0] s; wire [7:0] y; m dut (.*);";
    let tick = r#"task tick; #1 clk = 1; #1 clk = 0; $display("%b", y); endtask"#;
    project
        .write("tb.sv", &format!("module tb;\n{signals}\n{tick}\ninitial begin {stimulus} $finish; end\nendmodule\n"));
    let mut config = json!({"target_files": ["m.sv"], "simulator": simulator, "testbench_files": ["tb.sv"], "top": "tb", "oracle": "output"});
    config.as_object_mut().unwrap().extend(serde_json::from_value::<serde_json::Map<_, _>>(settings).unwrap());
    project.write("config.json", &config.to_string());
    project
}

fn widths(simulator: &str) -> Project {
    let project = Project::copy_of("tests/projects/guards");
    let config = json!({"target_files": ["widths.sv"], "simulator": simulator, "testbench_files": ["tb.sv"], "top": "tb", "oracle": "output"});
    project.write("config.json", &config.to_string());
    project
}

/// The whole output of each mutant that ran under both strategies is the same.
#[track_caller]
fn print_the_same(project: &Project) {
    let outputs = |strategy| {
        project.shell(&format!("rm -rf results && bitmoth run --strategy {strategy}")).exits(0);
        let with_output = |mutant: Value| {
            let log = project.read(&format!("results/{}/bitmoth.log", mutant["id"].as_str().unwrap()));
            let values = log
                .rsplit("\n$ ")
                .next()
                .unwrap()
                .lines()
                .skip(1)
                .filter(|line| !line.starts_with('-'))
                .collect::<Vec<_>>()
                .join("\n");
            (mutant, values)
        };
        project.mutants().into_iter().map(with_output).collect::<Vec<_>>()
    };
    for ((alone, expected), (together, printed)) in outputs("rebuild").into_iter().zip(outputs("once")) {
        assert_eq!(alone["verdict"], together["verdict"], "{together}");
        assert!(together["strategy"] != "once" || printed == expected, "{together}");
    }
}

#[test]
fn guards_keep_width_and_sign_in_icarus() {
    let project = widths("icarus");
    print_the_same(&project);
    assert!(3 * count(&project, "rebuild") <= project.mutants().len());
}

#[test]
fn guards_keep_width_and_sign_in_verilator() {
    let project = widths("verilator");
    project.bitmoth(&["mutate", "--count", "16"]).exits(0);
    print_the_same(&project);
    assert!(count(&project, "once") > 10);
}

#[test]
fn guarded_connections_keep_width_and_sign_in_verilator() {
    let items = "wire [39:0] wide; wire [7:0] p, q; wire one = a[0];
        assign y = p ^ q ^ wide[39:32] ^ wide[7:0];
        sub u (.clk, .i(s), .b, .one(one), .long(a), .p, .q, .wide);
        endmodule
        module sub (input clk, input [7:0] i, input [1:0] b, input [2:0] one, input [39:0] long, output reg [7:0] p, q, output [39:0] wide);
        always @(posedge clk) {p, q} <= {i, one, 3'd0, b};
        assign wide = long;";
    let stimulus = "for (int i = 0; i < 70; i++) begin {a, b, s} = 12'(i * 1187); tick; end";
    let project = design("verilator", items, stimulus, json!({}));
    project.bitmoth(&["mutate", "--type", "connection"]).exits(0);
    print_the_same(&project);
    assert_eq!((count(&project, "once"), project.field(".clk(~clk)", "strategy").as_str()), (12, "rebuild"));
}

#[test]
fn a_sample_of_the_demo_gets_the_same_verdicts() {
    let project = Project::copy_of("assets/demo");
    project.bitmoth(&["mutate", "--count", "240"]).exits(0);
    agree(&project, &["verdict"]);
    assert!(count(&project, "once") > 150 && count(&project, "inferred") > 5);
}

#[test]
fn a_sample_of_the_demo_gets_the_same_verdicts_in_verilator() {
    let project = Project::copy_of("assets/demo");
    project.edit("config.json", "icarus", "verilator");
    project.bitmoth(&["mutate", "--count", "24"]).exits(0);
    agree(&project, &["verdict", "reason"]);
    assert!(count(&project, "once") > 15 && project.report()["summary"]["survived"] != 0);
}

#[test]
fn branches_get_the_same_verdicts_in_verilator() {
    let project = design("verilator", BRANCHES, "a = 1; b = 5; tick;", json!({}));
    project.bitmoth(&["mutate", "--type", "arithmetic,relational"]).exits(0);
    agree(&project, &["verdict", "reason"]);
    assert_eq!((count(&project, "once"), count(&project, "inferred")), (2, 2));
}

#[test]
fn generated_expressions_of_mixed_width_and_sign_print_the_same() {
    let leaf = prop::sample::select(&["a", "b", "s", "s", "a[1]", "b[2:0]", "4'sd3", "2'b10", "1", "$signed(a)"][..])
        .prop_map(str::to_owned);
    let expression = leaf.prop_recursive(3, 8, 2, |inner| {
        let sign = prop::sample::select(&["+", "-", "*", "&", "^", "&&", ">>", ">>>", "<", "=="][..]);
        prop_oneof![
            4 => (inner.clone(), sign, inner.clone()).prop_map(|(left, sign, right)| format!("({left} {sign} {right})")),
            1 => (prop::sample::select(&["!", "~", "-", "|"][..]), inner.clone()).prop_map(|(sign, operand)| format!("({sign}{operand})")),
            1 => (inner.clone(), inner.clone(), inner).prop_map(|(condition, yes, no)| format!("({condition} ? {yes} : {no})")),
        ]
    });
    let mut runner = TestRunner::new(Config { rng_seed: RngSeed::Fixed(11), ..Config::default() });
    let mut next = || expression.new_tree(&mut runner).unwrap().current();
    for _ in 0..2 {
        let wires = format!("wire [2:0] narrow; assign narrow = {};\nwire signed [7:0] wide = {};", next(), next());
        let items = format!(
            "{wires}\nreg [5:0] r;\nalways @(posedge clk) begin\nif ({}) r <= {}; else r <= {};\ny <= wide ^ {{narrow, 5'd0}} ^ r;\nend",
            next(),
            next(),
            next()
        );
        let stimulus =
            "for (int i = 0; i < 200; i++) begin {a, b, s} = 12'(i * 1187); if (i % 50 == 9) b[1] = 1'bx; tick; end";
        let project = design("icarus", &items, stimulus, json!({"num_mutations": 50}));
        print_the_same(&project);
        assert!(count(&project, "once") > 25);
    }
}

#[test]
fn nothing_is_inferred_from_values_that_mislead() {
    let traps = [
        (
            "initial y = 0; always @(posedge clk) begin if (a[0]) y <= 1; if (a[1]) y <= 0; end",
            "a = 3; tick; tick;",
            "y <= 0;",
            ";",
        ),
        ("always @(posedge clk) y <= a + b;", "a = 8; b = 8; tick;", "a + b", "a - b"),
        ("initial y = 0; always @(posedge clk) if (a[0] && b[0]) y <= 1;", "a = 1; tick;", "a[0] && b[0]", "a[0]"),
        ("always @* if (a[0]) y = 1; else y = 2;", "a = 1; tick;", "a[0]", "1'b1"),
        ("reg [3:0] r; always @(posedge clk) begin r <= a; y <= r; end", "a = 1; tick; a = 2; tick;", "r <=", "r ="),
        ("always @(posedge clk) y <= a[0] ? $urandom : 0;", "a = 1; tick; tick;", "a[0]", "1'b0"),
    ];
    for (items, stimulus, original, mutated) in traps {
        let project = design("icarus", items, stimulus, json!({}));
        agree(&project, &["verdict", "reason"]);
        let mutant = project
            .mutants()
            .into_iter()
            .find(|mutant| mutant["original_code"] == original && mutant["mutated_code"] == mutated)
            .unwrap();
        assert!(
            mutant["strategy"] != "inferred" && (mutant["verdict"] == "killed" || items.contains("@*")),
            "{mutant}"
        );
    }
}

const BRANCHES: &str = "always @(posedge clk) if (a == 1) y <= b + 1; else if (a == 2) y <= b - 1;";

#[test]
fn a_mutant_runs_only_the_tests_that_reach_it() {
    let tests = json!([{"name": "one", "command": "vvp tb.vvp +a=1"}, {"name": "two", "command": "vvp tb.vvp +a=2"}]);
    let settings = json!({"simulator": null, "build_command": "iverilog -g2012 -o tb.vvp m.sv tb.sv", "tests": tests});
    let project = design("icarus", BRANCHES, r#"if ($value$plusargs("a=%d", a)) b = 5; tick;"#, settings);
    agree(&project, &["verdict"]);
    let log = project.read(&format!("results/{}/bitmoth.log", project.field("b + 1", "id")));
    assert!(log.contains("+a=2") && !log.contains("+a=1"), "{log}");
}

#[test]
fn tests_that_do_not_repeat_infer_nothing() {
    let command = "echo draw $RANDOM$RANDOM; vvp tb.vvp";
    let settings = |command| json!({"simulator": null, "oracle": null, "build_command": "iverilog -g2012 -o tb.vvp m.sv tb.sv", "sim_command": command});
    for (command, infers) in [("vvp tb.vvp", true), (command, false)] {
        let project = design("icarus", BRANCHES, "a = 1; b = 5; tick;", settings(command));
        project.bitmoth(&["run", "--strategy", "once"]).exits(0);
        assert_eq!(count(&project, "inferred") > 0, infers);
    }
}

#[test]
fn twice_the_cycles_survive_and_a_hang_is_stopped_by_its_clock() {
    let items = "initial y = 0; always @(posedge clk) y <= y + 8'd2;";
    let stimulus = r#"repeat (500) begin #1 clk = 1; #1 clk = 0; while (y !== 0) begin #1 clk = 1; #1 clk = 0; end end $display("PASS");"#;
    let project = design("icarus", items, stimulus, json!({"oracle": null, "timeout": 600}));
    project.bitmoth(&["mutate", "--type", "constant,stuck_at"]).exits(0);
    agree(&project, &["verdict", "reason"]);
    assert_eq!([project.verdict("8'd1"), project.verdict("'1")], ["survived", "timeout"]);
    assert!(project.field("'1", "reason").contains("clock cycles"));
}

#[test]
fn a_guard_that_breaks_the_build_or_the_baseline_costs_only_its_own_mutants() {
    // Nothing in the text says that `f` has to be a constant function.
    let items = format!(
        "function integer f(input integer n); f = n + 1; endfunction\nwire [7:0] z; reg [7:0] w; always @(posedge clk) w <= {{f(1){{a}}}};\n{BRANCHES}"
    );
    let project = design("icarus", &items, "a = 1; b = 5; tick;", json!({}));
    agree(&project, &["verdict"]);
    assert_eq!([project.field("n - 1", "strategy"), project.field("b - 1", "strategy")], ["rebuild", "once"]);
}

#[test]
fn one_command_gains_only_if_its_build_is_incremental() {
    let project = design("icarus", BRANCHES, "a = 1; b = 5; tick;", json!({"simulator": null, "sim_command": "make"}));
    let build = "iverilog -g2012 -o tb.vvp m.sv tb.sv";
    project.write("Makefile", &format!("run: tb.vvp\n\tvvp tb.vvp\ntb.vvp: m.sv\n\t{build}\n"));
    agree(&project, &["verdict"]);
    assert!(!project.read(&format!("results/{}/bitmoth.log", project.field("b - 1", "id"))).contains("iverilog"));

    // The stamp keeps a second `make` from simulating anything.
    project.write("Makefile", &format!("passed: m.sv\n\t{build} && vvp tb.vvp && touch passed\n"));
    agree(&project, &["verdict"]).says("each mutant is built alone");
}

#[test]
fn lint_is_not_on_trial_and_what_guards_would_change_rules_them_out() {
    let built_by = |compiler: &str, arguments: &str| {
        let build = format!("{compiler} --binary --timing --top-module tb m.sv tb.sv");
        let settings =
            json!({"simulator": null, "build_command": build, "sim_command": format!("obj_dir/Vtb {arguments}")});
        let project = design("verilator", "always @(posedge clk) y <= {4'd0, a & b};", "a = 3; b = 5; tick;", settings);
        project.bitmoth(&["mutate", "--type", "bitwise"]).exits(0);
        project.bitmoth(&["run", "--strategy", "once"]).exits(0).says("1 killed");
        project.field("a | b", "strategy")
    };
    assert_eq!(built_by("verilator -Wall", ""), "once");
    assert_eq!(built_by("verilator -Werror-LATCH", "+verilator+rand+reset+2 +verilator+seed+3"), "rebuild");
    // As under CMake, no command spells the program's name, and only watching shows it.
    assert_eq!(built_by("$(command -v verilator)_bin", ""), "rebuild");
}

#[test]
fn verilators_runtime_is_cached_and_a_cache_that_cannot_be_written_is_no_fault() {
    let build = "verilator --binary --timing --top-module tb m.sv tb.sv -MAKEFLAGS OPT_GLOBAL=-O0";
    let settings = json!({"simulator": null, "build_command": build, "sim_command": "obj_dir/Vtb"});
    let project = design("verilator", "always @(posedge clk) y <= {4'd0, a & b};", "a = 3; b = 5; tick;", settings);
    project.bitmoth(&["mutate", "--type", "bitwise"]).exits(0);
    project.shell("XDG_CACHE_HOME=$TMPDIR/cache bitmoth run").exits(0).says("1 killed");
    project.shell("cd $TMPDIR/cache/bitmoth/verilator && ls */verilated.cpp.o */prelude.h.gch").exits(0);
    project
        .shell("rm -r results && CCACHE_DIR=$TMPDIR/cache/ccache XDG_CACHE_HOME=$PWD/m.sv bitmoth run")
        .exits(0)
        .says("1 killed");
}

#[test]
fn a_test_that_checks_another_s_output_keeps_its_place() {
    let tests = json!([
        {"name": "simulate", "command": "vvp -n tb.vvp > out.txt"},
        {"name": "compare", "command": "cmp out.txt golden.txt && echo PASS"},
    ]);
    let build = "iverilog -g2012 -o tb.vvp tb.sv rtl/adder.v";
    let settings = json!({"build_command": build, "sim_command": null, "tests": tests, "num_jobs": 1});
    let project = Project::adder(r#"$display(sum);"#, settings);
    project.shell(&format!("{build} && vvp -n tb.vvp | tee out.txt > golden.txt; rm mutations.json")).exits(0);
    project.bitmoth(&["run", "--strategy", "once"]).exits(0).says("share 1 build").says("7 killed");

    project.edit("config.json", build, &format!("{build} && vvp -n tb.vvp"));
    project.bitmoth(&["run", "--strategy", "once"]).exits(0).says("`build_command` runs a simulation");
}

#[test]
fn a_gated_clock_takes_no_guard() {
    let body = "wire gated = clk & a[0]; always @(posedge gated) y <= {4'd0, b};";
    let project = design("icarus", body, "a = 3; b = 5; tick;", json!({}));
    project.bitmoth(&["mutate", "--type", "bitwise", "--type", "stuck_at"]).exits(0);
    project.bitmoth(&["run", "--strategy", "once"]).exits(0).says("share 1 build");
    assert_eq!(project.field("clk | a[0]", "strategy"), "rebuild");
}

#[test]
fn a_guard_gives_no_edge_at_time_0_to_what_the_testbench_waits_for() {
    // The signal reaches the testbench's event through more logic and a port.
    let items = "wire full;\nassign alarm = full | b[0];\nassign full = a == 5;\nassign y = a + b;";
    let project = design("verilator", "", "", json!({}));
    project.write("m.sv", &format!("module m (input [3:0] a, b, output alarm, output [3:0] y);\n{items}\nendmodule\n"));
    project.write(
        "tb.sv",
        "module tb;\nreg [3:0] a = 0; wire ring; wire [3:0] y; int rings = 0;\nm dut (a, 4'd2, ring, y);\nalways @(posedge ring) rings++;\n\
         initial begin #1 a = 5; #1 $display(rings, y); $finish; end\nendmodule\n",
    );
    project.bitmoth(&["mutate", "--type", "stuck_at"]).exits(0);
    agree(&project, &["verdict"]);
    assert!(count(&project, "once") > 0 && count(&project, "rebuild") > 0);
}

#[test]
fn a_clock_that_loses_its_gate_has_not_hung() {
    let items = "wire gated = clk & a[0];\ninitial y = 0;\nalways @(posedge gated) if (a[0]) y <= y + 1;";
    // The gate is open for a fifth of the cycles.
    let stimulus =
        "a = 1; repeat (2) begin repeat (a[0] ? 45000 : 180000) begin #1 clk = 1; #1 clk = 0; end a = 0; end tick;";
    let project = design("icarus", items, stimulus, json!({}));
    project.write("mutations.json", &json!({"m.sv": snippets(&[("clk & a[0]", "clk")])}).to_string());
    project.bitmoth(&["run"]).exits(0).says("1 survived");
}
