//! A baseline that cannot be trusted stops the run.

use serde_json::json;

use crate::support::{CAUGHT, CHECK, ICARUS, Project};

fn stops(body: &str, settings: serde_json::Value, message: &str) {
    let project = Project::adder(body, settings);
    project.bitmoth(&["run"]).exits(4).says(message).says("The baseline's log");
    assert_eq!(project.report()["summary"]["pending"], 2);
}

#[test]
fn one_that_fails() {
    stops("$fatal;", json!({}), "FATAL");
    stops("no such statement", json!({}), "does not build");
    stops("forever ;", json!({"timeout": 0.5}), "still running");
    stops(CHECK, json!({"sim_command": "no-such-simulator"}), "command not found");
}

#[test]
fn one_that_only_prints_its_failure() {
    stops(r#"$display("Mismatches: 4");"#, json!({}), "ignore_pattern");
    stops(
        r#"begin : load reg [7:0] rom [0:1]; $readmemh("missing.hex", rom); end $display("PASS");"#,
        json!({}),
        "missing.hex",
    );
}

#[test]
fn a_pattern_excuses_a_harmless_failure_line() {
    Project::adder(&format!(r#"$display("ERROR: no pull-up");{CHECK}"#), json!({"ignore_pattern": "no pull-up"}))
        .judges_rightly();
}

#[test]
fn one_that_runs_no_test() {
    stops(CHECK, json!({"sim_command": "true"}), "runs no test");
    stops(CHECK, json!({"sim_command": "iverilog -g2012 tb.sv rtl/adder.v"}), "runs no test");
}

#[test]
fn one_that_differs_in_its_second_run() {
    stops(CHECK, json!({"sim_command": format!("mkdir @OUTSIDE@/once && {ICARUS}")}), "flaky");
    stops(CHECK, json!({"sim_command": format!("echo $RANDOM$RANDOM; {ICARUS}"), "oracle": "output"}), "flaky");
}

/// The tests break for good as soon as a mutant has run.
fn breaks_midway() -> Project {
    let command = format!(
        "grep -q 'a -' rtl/adder.v && mkdir -p @OUTSIDE@/broken; ls @OUTSIDE@ | grep -q broken && exit 1; {ICARUS}"
    );
    Project::adder(CHECK, json!({"sim_command": command}))
}

#[test]
fn survivors_that_need_no_run_do_not_put_off_its_recheck() {
    // The machine is down for runs 20 to 90, and then recovers. The test checks nothing.
    let count = "mkdir $RUNS/$RANDOM$RANDOM; n=$(ls $RUNS | wc -l); ((n < 20 || n > 90)) && vvp tb.vvp";
    let build = "iverilog -g2012 -o tb.vvp tb.sv rtl/adder.v";
    let mut project =
        Project::adder(r#"$display("PASS");"#, json!({"build_command": build, "sim_command": count, "num_jobs": 1}));
    project.variables.push(("RUNS".to_owned(), project.outside.path().join("runs").display().to_string()));
    project.shell("rm mutations.json; mkdir $RUNS").exits(0);
    let lines =
        (1..12).map(|n| format!("wire [3:0] r{n} = a + {n}; reg q{n}; always @(posedge b[3]) q{n} = a > {n};\n"));
    project.edit("rtl/adder.v", "endmodule", &(lines.collect::<String>() + "endmodule"));
    project.bitmoth(&["run", "--strategy", "once"]).exits(4).says("no longer passes");
    assert_eq!(project.report()["summary"]["killed"], 0);
}

#[test]
fn kills_become_errors_if_it_fails_at_the_end() {
    let project = breaks_midway();
    project.import(&[CAUGHT]);
    project.bitmoth(&["run"]).exits(4).says("no longer passes");
    assert_eq!(project.verdict(CAUGHT.1), "error");
}

#[test]
fn a_long_streak_of_kills_has_it_run_again() {
    let project = breaks_midway();
    let mutated: Vec<_> = (0..60).map(|number| format!("a - {number}")).collect();
    project.import(&mutated.iter().map(|code| (CAUGHT.0, code.as_str())).collect::<Vec<_>>());
    project.bitmoth(&["run", "--jobs", "2"]).exits(4);
    let summary = &project.report()["summary"];
    assert!(
        summary["killed"] == 0 && summary["error"].as_u64() >= Some(25) && summary["pending"].as_u64() > Some(0),
        "{summary}"
    );
}
