//! A failure in unknown words is pointed out, and a new pattern is applied to the stored logs.

use serde_json::{Value, json};

use crate::support::{CAUGHT, ICARUS, MISSED, Project};

const ODD_CHECKS: &str = r#"if (sum !== 5) $display("FAIL: %0d", sum); if (same) $display("[%0t] OOPS (same=%b)", $time, same); $display("done");"#;

/// Returns a project whose command notes each of its runs, and a function that counts them.
fn counting(body: &str) -> (Project, impl Fn(Value), impl Fn() -> usize) {
    let project = Project::adder(body, json!({}));
    let (runs, config) = (project.outside.path().join("runs"), project.root.join("config.json"));
    let command = format!("mktemp -p {} > /dev/null; {ICARUS}", runs.display());
    std::fs::create_dir(&runs).unwrap();
    let configure = move |mut settings: Value| {
        (settings["target_files"], settings["sim_command"]) = (json!(["rtl/adder.v"]), json!(command));
        std::fs::write(&config, settings.to_string()).unwrap();
    };
    configure(json!({}));
    (project, configure, move || std::fs::read_dir(&runs).unwrap().count())
}

#[test]
fn the_hint_s_pattern_catches_the_survivor_with_no_simulation() {
    let (project, configure, runs) = counting(ODD_CHECKS);
    let said = project.judges_rightly().says("printed `[1] OOPS (same=1)`").out;
    let (pasted, before) = (said.lines().find(|line| line.contains("\"fail_pattern\"")).unwrap(), runs());
    configure(serde_json::from_str(&format!("{{{pasted}}}")).unwrap());
    project.bitmoth(&["run"]).exits(0).says("2 mutants got a verdict from the stored logs").says("2 killed");

    configure(json!({"ignore_pattern": "FAIL|OOPS"}));
    assert!(!project.bitmoth(&["run"]).exits(0).says("2 survived").out.contains("fail_pattern"));
    configure(json!({"pass_pattern": "done"}));
    project.judges_rightly();
    assert_eq!(runs(), before);

    // A pattern that the baseline does not meet is reported by the baseline, as ever.
    configure(json!({"pass_pattern": "GREEN"}));
    project.bitmoth(&["run"]).exits(4).says("pass_pattern");
    let before = runs();
    configure(json!({"pass_pattern": "done|GREEN"}));
    project.judges_rightly();
    assert_eq!(runs(), before);
}

#[test]
fn a_mutant_runs_again_if_its_logs_do_not_settle_it() {
    let (project, configure, _) = counting(ODD_CHECKS);
    project.judges_rightly();
    project.write(&format!("results/{}/bitmoth.log", project.field(MISSED.1, "id")), "done\n");
    configure(json!({"fail_pattern": "FAIL|OOPS"}));
    project.bitmoth(&["run"]).exits(0).says("1 mutant got a verdict").says("judging 1 mutant ").says("2 killed");

    // The second test never ran on the mutant that the first one killed.
    let tests = json!([{"name": "first", "command": ICARUS}, {"name": "second", "command": format!("{ICARUS} | grep -vc FAIL")}]);
    project.configure(json!({"sim_command": null, "tests": tests}));
    project.judges_rightly();
    project.configure(json!({"sim_command": null, "tests": tests, "ignore_pattern": "FAIL"}));
    project.bitmoth(&["run"]).exits(0).says("judging 1 mutant ");
    assert_eq!(project.verdict(CAUGHT.1), "survived");
}

#[test]
fn a_testbench_that_only_prints_is_told_of_the_output_oracle() {
    let project = Project::adder(r#"$display("  %0d | %0d | %b", 1, sum, 1'b0);"#, json!({}));
    project.bitmoth(&["run"]).exits(0).says("2 survived").says(r#""oracle": "output""#);
    project.configure(json!({"oracle": "output"}));
    assert!(!project.judges_rightly().out.contains("oracle"));
}
