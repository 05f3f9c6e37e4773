//! The ways in which real tests fail, pass and hang.

use serde_json::json;

use crate::support::{BROKEN, CAUGHT, CHECK, ICARUS, MISSED, Project};

fn kills_because(body: &str, settings: serde_json::Value, reason: &str) {
    let project = Project::adder(body, settings);
    project.judges_rightly();
    assert!(project.field(CAUGHT.1, "reason").contains(reason), "{}", project.report());
}

#[test]
fn icarus_exits_0_after_an_error_or_a_failed_assertion() {
    kills_because(r#"if (sum !== 5) $error("sum"); $display("PASS");"#, json!({}), "ERROR: tb.sv");
    kills_because(r#"assert (sum === 5); $display("PASS");"#, json!({}), "ERROR: tb.sv");
}

#[test]
fn plain_vvp_does_not_wait_at_a_stop() {
    kills_because(
        r#"if (sum !== 5) $stop; $display("PASS");"#,
        json!({"sim_command": ICARUS.replace("vvp -n", "vvp")}),
        "top",
    );
}

#[test]
fn tee_does_not_hide_the_status() {
    kills_because(
        "if (sum !== 5) $finish_and_return(3);",
        json!({"sim_command": format!("{ICARUS} | tee shown")}),
        "status 3",
    );
}

#[test]
fn a_test_that_ends_without_a_word_has_not_passed() {
    kills_because(r#"wait (sum === 5); $display("all good: PASS after %0t", $time);"#, json!({}), "ended without");
}

#[test]
fn logs_are_read_whether_or_not_the_config_lists_them() {
    let command = format!("mkdir -p logs && {ICARUS} > logs/run.log");
    kills_because(CHECK, json!({"sim_command": command, "sim_result_path": "logs", "log_glob": "*.log"}), "FAIL");
    kills_because(CHECK, json!({"sim_command": command}), "FAIL");
}

#[test]
fn the_output_oracle_needs_no_checks() {
    let command = format!("pwd; date; {ICARUS}");
    kills_because(
        r#"$display("%0d", sum);"#,
        json!({"oracle": "output", "sim_command": command}),
        "where the baseline has `5`",
    );
}

#[test]
fn a_test_that_checks_nothing_is_warned_about() {
    Project::adder("", json!({})).bitmoth(&["run"]).exits(0).says("no sign of a pass").says("2 survived");
}

#[test]
fn a_named_test_is_recorded_with_its_kill() {
    let tests =
        json!([{"name": "smoke", "command": "vvp -n tb.vvp"}, {"name": "sums", "command": "vvp -n tb.vvp +check"}]);
    let body = r#"if ($test$plusargs("check") && sum !== 5) $fatal; $display("PASS");"#;
    let project = Project::adder(
        body,
        json!({"sim_command": null, "build_command": "iverilog -g2012 -o tb.vvp tb.sv rtl/adder.v", "tests": tests}),
    );
    project.judges_rightly();
    assert_eq!(project.field(CAUGHT.1, "test"), "sums");
}

#[test]
fn a_mutant_that_does_not_build_is_invalid_however_the_command_hides_it() {
    let build = "iverilog -g2012 -o tb.vvp tb.sv rtl/adder.v";
    let hidden = [
        format!("{build} 2>/dev/null && vvp tb.vvp"),
        format!("{build} &>/dev/null; vvp tb.vvp"),
        format!("{build} 2>/dev/null; ./tb.vvp"),
    ];
    for command in [ICARUS.to_owned(), format!("{build}; vvp tb.vvp")].into_iter().chain(hidden) {
        let project = Project::adder(CHECK, json!({"sim_command": command}));
        project.import(&[CAUGHT, MISSED, BROKEN]);
        if !command.ends_with("./tb.vvp") {
            project.shell(build).exits(0);
        }
        project.judges_rightly();
        assert_eq!(project.verdict(BROKEN.1), "invalid", "{command}");
    }
}

#[test]
fn a_failure_before_a_hang_is_a_kill() {
    kills_because(&format!("{CHECK} while (sum !== 5) ;"), json!({"timeout": 1}), "FAIL");
}

#[test]
fn a_hang_is_a_timeout_and_leaves_no_process() {
    let loops = [
        ("while (sum !== 5) ;", 1, "still running"),
        (r#"while (sum !== 5) $display("%0d", {4000{8'd7}} == 0, "%4000d", 1);"#, 600, "printed more"),
    ];
    for (body, timeout, reason) in loops {
        let project = Project::adder(
            &format!(r#"{body} $display("PASS");"#),
            json!({"timeout": timeout, "sim_command": format!("{ICARUS} | cat")}),
        );
        project.bitmoth(&["run"]).exits(0).says("1 timeout, 1 survived");
        assert!(project.field(CAUGHT.1, "reason").contains(reason), "{}", project.report());
        assert_eq!(project.processes(), [""; 0]);
    }
}

#[test]
fn a_file_without_end_is_cut_off() {
    let command = format!("{ICARUS} && if grep -q 'a - b' rtl/adder.v; then cat /dev/zero > waves.vcd; fi");
    let project = Project::adder(r#"$display("PASS");"#, json!({"timeout": 600, "sim_command": command}));
    project.bitmoth(&["run"]).exits(0).says("1 timeout, 1 survived");
    assert!(project.field(CAUGHT.1, "reason").contains("wrote a file"));
}

#[test]
fn a_machine_that_has_slowed_down_causes_no_timeout() {
    let command = format!(
        "grep -q 'a != b' rtl/adder.v && touch @OUTSIDE@/slow; ls @OUTSIDE@ | grep -q slow && sleep 3; {ICARUS}"
    );
    let project = Project::adder(CHECK, json!({"sim_command": command}));
    project.import(&[MISSED]);
    project.bitmoth(&["run"]).exits(0).says("0 timeout, 1 survived");
}

#[test]
fn one_wait_for_a_licence_causes_no_timeout() {
    let command = format!("grep -q 'a != b' rtl/adder.v && mkdir @OUTSIDE@/waited 2>/dev/null && sleep 9; {ICARUS}");
    let project = Project::adder(CHECK, json!({"sim_command": command, "timeout": 1}));
    project.import(&[MISSED]);
    project.bitmoth(&["run"]).exits(0).says("0 timeout, 1 survived");
    assert!(project.outside.path().join("waited").exists());
}

#[test]
fn a_closed_pipe_is_no_kill() {
    let command = format!("grep -q 'a != b' rtl/adder.v && exec bash -o pipefail -c 'yes | head -1'; {ICARUS}");
    let project = Project::adder(CHECK, json!({"sim_command": command}));
    project.bitmoth(&["run"]).exits(1).says("wrote to a closed pipe");
}

#[test]
fn a_fault_of_the_machine_is_an_error_and_is_tried_again() {
    let command = format!(
        "if grep -q 'a - b' rtl/adder.v && [ ! -e @OUTSIDE@/licence ]; then echo 'Unable to checkout a license'; exit 1; fi; {ICARUS}"
    );
    let project = Project::adder(CHECK, json!({"sim_command": command}));
    project.bitmoth(&["run"]).exits(1).says("1 error");
    project.write("../licence", "");
    project.judges_rightly().says("judging 1 mutant ");
}

#[test]
fn random_tests_get_one_seed_unless_the_user_set_it() {
    let command = format!("echo seeds $BITMOTH_SEED $RANDOM_SEED $COCOTB_RANDOM_SEED; {ICARUS}");
    let mut project = Project::adder(CHECK, json!({"sim_command": command, "sim_seed": 42}));
    let log = |project: &Project| project.read(&format!("results/{}/bitmoth.log", project.field(MISSED.1, "id")));
    project.judges_rightly();
    assert!(log(&project).contains("seeds 42 42 42") && project.mutant(MISSED.1)["seed"] == 42);
    project.variables.push(("RANDOM_SEED".to_owned(), "7".to_owned()));
    project.judges_rightly().says("the seed has changed");
    assert!(log(&project).contains("seeds 42 7 7") && project.mutant(MISSED.1)["seed"] == 7);
}

#[test]
fn verilator_s_abort_kills_and_its_lint_does_not() {
    let command = "verilator --binary --timing --top-module tb tb.sv rtl/adder.v && obj_dir/Vtb";
    let project =
        Project::adder(r#"if (sum !== 5) $stop; $display("PASS"); $finish;"#, json!({"sim_command": command}));
    let too_wide = ("a == b", "a ^ b");
    project.import(&[CAUGHT, too_wide, BROKEN]);
    project.bitmoth(&["run"]).exits(0);
    assert_eq!(
        [CAUGHT.1, too_wide.1, BROKEN.1].map(|code| project.verdict(code)),
        ["killed", "survived", "invalid"],
        "{}",
        project.report()
    );
    assert!(
        project.read(&format!("results/{}/bitmoth.log", project.field(too_wide.1, "id"))).contains("%Warning-WIDTH")
    );
}

#[test]
fn bitmoth_writes_the_commands_for_either_simulator() {
    for simulator in ["icarus", "verilator"] {
        let settings = json!({"sim_command": null, "simulator": simulator, "testbench_files": ["tb.sv"], "top": "tb", "defines": ["WANTED=5"]});
        Project::adder(r#"assert (sum === `WANTED); $display("PASS"); $finish;"#, settings).judges_rightly();
    }
}

#[test]
fn a_failure_in_unknown_words_is_pointed_out() {
    let body = r#"if (sum !== 5) $display("uh-oh, %0d", sum); $display("done");"#;
    let project = Project::adder(body, json!({}));
    project.bitmoth(&["run"]).exits(0).says("1 survivor printed a line").says("`uh-oh, 1`").says("fail_pattern");
    project.configure(json!({"fail_pattern": "^uh-oh"}));
    project.judges_rightly();
}

#[test]
fn a_simulation_ends_at_its_first_failure_unless_a_later_line_may_blame_the_machine() {
    let check = r#"if (sum !== 5) $display("FAIL"); for (int i = 0; i < 1500000; i++) #1; $display("PASS");"#;
    for (pattern, is_whole) in [(json!(null), false), (json!("no licence"), true)] {
        let build = "iverilog -g2012 -o tb.vvp tb.sv rtl/adder.v";
        let settings = json!({"build_command": build, "sim_command": "vvp -n tb.vvp", "error_pattern": pattern});
        let project = Project::adder(check, settings);
        project.import(&[CAUGHT]);
        project.bitmoth(&["run"]).exits(0).says("1 killed");
        let log = project.read(&format!("results/{}/bitmoth.log", project.field(CAUGHT.1, "id")));
        assert_eq!(log.contains("PASS"), is_whole, "{log}");
    }
}
