//! Tests the verdicts on output as simulators and testbenches print it.

use std::time::Duration;

use Verdict::{Error, Invalid, Killed, Survived, Timeout};
use regex::Regex;

use super::*;
use crate::config::Patterns;
use crate::mutant::{Failure, Outcome, StepKind, Verdict};
use crate::tools::process::{End, Limits};

fn evidence(output: &str, end: End, patterns: &Patterns) -> Evidence {
    let parsed = ParsedOutput::of(&[output.to_owned()], None, patterns);
    Evidence {
        kind: StepKind::Simulate,
        end,
        limits: Limits::flat(Duration::from_secs(9)),
        largest_file: 0,
        parsed,
        transcript: None,
    }
}

fn judged(patterns: &Patterns, baseline: &str, output: &str, end: End) -> Verdict {
    let baseline = evidence(baseline, End::Exited(0), patterns);
    assert_eq!(judge_baseline(&baseline, patterns), Outcome::Passed);
    judge(&evidence(output, end, patterns), &baseline, patterns).verdict()
}

fn verdict(baseline: &str, output: &str) -> Verdict {
    judged(&Patterns::default(), baseline, output, End::Exited(0))
}

#[test]
fn counts_of_failures_are_compared() {
    let uvm =
        |errors| format!("--- UVM Report Summary ---\nUVM_INFO :   12\nUVM_ERROR :    {errors}\nUVM_FATAL :    0\n");
    assert_eq!(verdict(&uvm(0), &uvm(0).replace("12", "15")), Survived);
    assert_eq!(verdict(&uvm(0), &uvm(2)), Killed);
    assert_eq!(verdict("Mismatches: 0 in 200 samples", "Mismatches: 0 in 180 samples"), Survived);
    assert_eq!(verdict("Mismatches: 0 in 200 samples", "Mismatches: 4 in 200 samples"), Killed);
    assert_eq!(verdict("*** All 9 test cases completed successfully", "*** 3 test cases did not complete"), Killed);
    assert_eq!(verdict("12/12 passed", "11/12 passed"), Killed);
}

#[test]
fn what_the_baseline_prints_too_kills_nothing() {
    assert_eq!(
        verdict(
            "[10] provoking an error\nPASS in 40 cycles",
            "[12] provoking an error\n[30] provoking an error\nPASS in 44 cycles"
        ),
        Survived
    );
    assert_eq!(verdict("t=1 error=0 done=0\nt=2 error=0 done=1\nPASS", "t=1 error=1 done=0\nPASS"), Survived);
}

#[test]
fn a_warning_that_quotes_the_source_kills_nothing() {
    let warned = "%Warning-WIDTH: a.v:4:9: Operator ASSIGN expects 1 bits on 'error'\n    4 |   if (fail) error = 2;\n      |         ^\n   ... For warning description see x\nPASS";
    assert_eq!(verdict("PASS", warned), Survived);
    assert_eq!(
        verdict(
            "PASS",
            "a.v:4: warning: Port 2 (error) of m expects 1 bits, got 32.\na.v:4:        : Pruning 31 high bits.\nPASS"
        ),
        Survived
    );
}

#[test]
fn a_signal_to_verilator_is_no_fault_of_the_mutant() {
    let threw = |signal, flags| {
        format!(
            "%Error: Verilator threw signal {signal}. Suggest trying --debug --gdbbt\n\
             %Error: Command Failed ulimit -s unlimited 2>/dev/null; exec /usr/bin/verilator_bin {flags} -Wno-fatal\nPASS"
        )
    };
    assert_eq!(verdict("PASS", &threw(13, "-V")), Survived);
    assert_eq!(verdict("PASS", &threw(9, "--cc a.v")), Error);
    assert_eq!(verdict("PASS", &threw(6, "--cc a.v")), Invalid);
}

#[test]
fn a_pass_needs_the_baseline_s_signs_of_one() {
    assert_eq!(verdict("ALL TESTS PASSED.", ""), Killed);
    assert_eq!(verdict("ALL TESTS PASSED.\ndone", "done"), Killed);
    assert_eq!(verdict("test 1 passed\ntest 2 passed\ndone", "test 1 passed\ndone"), Killed);
    assert_eq!(verdict("PASS reset\nPASS burst\nPASS idle", "PASS reset\nPASS idle"), Killed);
    assert_eq!(verdict("byte 1 ok\nbyte 2 ok\nPASS", "byte 1 ok\nPASS"), Survived);
    assert_eq!(verdict("- tb.v:20: Verilog $finish", "- tb.v:31: Verilog $finish"), Killed);
}

#[test]
fn how_a_run_ends_decides_the_rest() {
    let ended = |output, end| judged(&Patterns::default(), "PASS", output, end);
    assert_eq!(ended("PASS", End::Exited(134)), Killed);
    assert_eq!(ended("", End::RanTooLong), Timeout);
    assert_eq!(ended("make: *** [Makefile:2: test] Terminated", End::RanTooLong), Timeout);
    assert_eq!(ended("FAIL: 3", End::RanTooLong), Killed);
    assert_eq!(ended("a.v:3: syntax error\nPASS", End::Exited(0)), Invalid);
    assert_eq!(ended("bash: line 1: vvp: command not found", End::Exited(127)), Error);
    assert_eq!(ended("a.cpp:1:1: fatal error: error writing to x: No space left on device", End::Exited(2)), Error);
    assert_eq!(ended("", End::Exited(137)), Error);
    assert_eq!(ended("Error: License checkout failed", End::Exited(1)), Error);
    assert_eq!(ended("License server not responding, retrying\nPASS", End::Exited(0)), Survived);
}

#[test]
fn the_user_s_patterns_outrank_the_usual_words() {
    let pattern = |text| Some(Regex::new(text).unwrap());
    let with = |patterns: Patterns, baseline, output| judged(&patterns, baseline, output, End::Exited(0));
    let fail = || Patterns { fail: pattern("OOPS"), ..Patterns::default() };
    assert_eq!((with(fail(), "FAIL is a state", "FAIL too"), with(fail(), "", "OOPS")), (Survived, Killed));
    let pass = || Patterns { pass: pattern("GREEN"), ..Patterns::default() };
    assert_eq!(
        (with(pass(), "GREEN", "RED"), with(pass(), "ERROR: provoked\nGREEN", "ERROR: provoked\nGREEN")),
        (Killed, Survived)
    );
    assert_eq!(with(pass(), "ERROR: provoked\nGREEN", "ERROR: provoked\nERROR: provoked\nGREEN"), Killed);
    assert_eq!(
        with(
            Patterns { ignore: pattern("^ERROR: noise"), ..Patterns::default() },
            "ERROR: noise 1\nPASS",
            "ERROR: noise again\nPASS"
        ),
        Survived
    );
    assert_eq!(
        with(Patterns { error: pattern("farm is down"), ..Patterns::default() }, "PASS", "farm is down\nPASS"),
        Error
    );
}

#[test]
fn the_output_oracle_sets_wall_clock_times_aside() {
    let of = |text: &str| Transcript::of(&[text.to_owned()], &Patterns::default());
    let baseline = of("12:00:01 start\nsum 7 at 1.5 ms\nElapsed time: 0.31\n");
    assert_eq!(baseline.difference(&of("12:07:44 start\nsum 7 at 1.5 ms\nElapsed time: 2.5\n")), None);
    let difference = baseline.difference(&of("12:00:01 start\nsum 7 at 2.5 ms\nElapsed time: 0.31\n"));
    assert!(matches!(difference, Some(Failure::OutputDiffers { number: 2, .. })));
}

#[test]
fn summaries_are_read_as_people_write_them() {
    let summaries = [
        "errors: {}",
        "PASSED: 8  FAILED: {}",
        "Total: 8 Passed: 8 Failed: {}",
        "Tests run: 8 Failures: {}",
        "Warnings: 2 Errors: {}",
        "Errors: {}, Warnings: 2",
        "Passed 8 Failed {}",
        "Passed 8 Failed {} Skipped 1",
        "8 passed {} failed 1 skipped",
        "{} errors, 2 warnings",
        "Result: {} errors",
        "Test 1 errors: {}",
        "{} of 8 tests failed",
        "{}/8 FAILED",
        "TOTAL ERRORS ........ {}",
        "Total mismatched samples is {} out of 8 samples",
        "Correct: 5 Wrong: {}",
        "Error rate: {}.00 %",
        "error_count = {}",
        "Simulation finished with {} error(s)",
        "** TESTS=2 PASS=2 FAIL={} SKIP=0 **",
        "UVM_ERROR :    {}",
    ];
    for summary in summaries {
        let with = |count| summary.replace("{}", count);
        assert_eq!((verdict(&with("0"), &with("0")), verdict(&with("0"), &with("3"))), (Survived, Killed), "{summary}");
    }
    for (passing, failing) in
        [("Failed: none", "Failed: 1"), ("pass=1", "pass=0"), ("Score: 8/8", "Score: 5/8"), ("sum ✅", "sum ❌")]
    {
        assert_eq!(verdict(passing, failing), Killed, "{failing}");
    }
}

#[test]
fn a_complaint_in_other_words_kills_and_a_heading_stops_nothing() {
    let heading = "Tests that FAIL are listed above\n";
    for line in [
        "Watchdog expired",
        "b=1: got 011, should be 001",
        "Output does not match golden",
        "BAD result at 3",
        "*E: sum",
    ] {
        assert_eq!(verdict(heading, &format!("{heading}{line}")), Killed, "{line}");
    }
}

#[test]
fn a_testbench_that_counts_no_errors_has_noticed_nothing() {
    assert_eq!(verdict("finished with 0 errors", "overflow error flag raised\nfinished with 0 errors"), Survived);
    assert_eq!(verdict("finished with 0 errors", "ERROR: overflow\nfinished with 0 errors"), Killed);
}

#[test]
fn fuzzed_logs_are_judged() {
    let baseline =
        "UVM_ERROR :    0\n[12] test 3 PASSED\nerrors: 0, 5 of 5 passed\ntb.v:9: $finish called at 90 (1s)\n";
    let junit =
        r#"<testsuites><testsuite><testcase name="a"><failure message="é"/></testcase></testsuite></testsuites>"#;
    crate::fuzz::run(
        &[baseline, "\x1b[31m%Error: a.v:3: Assertion failed\nTESTS=2 PASS=1 FAIL=1 SKIP=0\n", junit],
        |bytes| {
            let (text, patterns) = (crate::tools::text::plain(bytes), Patterns::default());
            verdict(baseline, &text);
            judge_baseline(&evidence(&text, End::Exited(0), &patterns), &patterns);
            JunitCases::default().add(&text);
            Transcript::of(&[baseline.to_owned()], &patterns).difference(&Transcript::of(&[text], &patterns));
        },
    );
}
