//! Tests the verdicts on output as simulators and testbenches print it.

use std::time::Duration;

use Verdict::{Error, Invalid, Killed, Survived, Timeout};
use regex::Regex;

use super::*;
use crate::config::{Oracle, Patterns};
use crate::mutant::StepEnd::Exited;
use crate::mutant::{Ending, Exit, Failure, Hang, Outcome, ProgramEnd, Role, StepEnd, StepKind, Verdict};

const RAN_TOO_LONG: StepEnd = StepEnd::Hung(Hang::Time(Duration::from_secs(9)));

fn evidence(output: &str, step: StepEnd, patterns: &Patterns) -> Evidence {
    let ending = Ending { step, programs: Vec::new() };
    Evidence::of((StepKind::Simulate, ending), (&[output.to_owned()], None), patterns, Oracle::Checks)
}

fn judged(patterns: &Patterns, baseline: &str, output: &str, end: StepEnd) -> Verdict {
    let baseline = evidence(baseline, Exited(0), patterns);
    assert_eq!(judge_baseline(&baseline, patterns), Outcome::Passed);
    judge(&evidence(output, end, patterns), &baseline, patterns).verdict()
}

/// Judges a watched run against a baseline in which `iverilog` and `vvp` succeed, and print `PASS`.
fn watched(output: &str, status: i32, programs: &[(&str, Role, Exit)]) -> Verdict {
    let patterns = Patterns::default();
    let with = |output, status, programs: &[(&str, Role, Exit)]| {
        let mut evidence = evidence(output, Exited(status), &patterns);
        let end = |(name, role, exit): (&str, _, _)| ProgramEnd { name: name.to_owned(), role, exit, count: 1 };
        evidence.ending.programs = programs.iter().cloned().map(end).collect();
        evidence
    };
    judge(&with(output, status, programs), &with("PASS", 0, &[BUILT, simulated(Exit::Status(0))]), &patterns).verdict()
}

const BUILT: (&str, Role, Exit) = ("iverilog", Role::Compiler, Exit::Status(0));

fn simulated(exit: Exit) -> (&'static str, Role, Exit) {
    ("vvp", Role::Simulator, exit)
}

fn verdict(baseline: &str, output: &str) -> Verdict {
    judged(&Patterns::default(), baseline, output, Exited(0))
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
fn a_warning_kills_nothing_however_its_time_is_written() {
    for start in ["[10 ns] %Warning: tb.sv:4: top.tb:", "  10.00ns WARNING  cocotb.dut", "Warning:", "[10] WARN"] {
        assert_eq!(verdict("PASS", &format!("{start} unexpected y\nPASS")), Survived, "{start}");
    }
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
    assert_eq!(ended("PASS", Exited(134)), Killed);
    assert_eq!(ended("", RAN_TOO_LONG), Timeout);
    assert_eq!(ended("make: *** [Makefile:2: test] Terminated", RAN_TOO_LONG), Timeout);
    assert_eq!(ended("FAIL: 3", RAN_TOO_LONG), Killed);
    assert_eq!(ended("a.v:3: syntax error\nPASS", Exited(0)), Invalid);
    assert_eq!(ended("bash: line 1: vvp: command not found", Exited(127)), Error);
    assert_eq!(ended("uart.hpp:2:10: error: 'class Vfifo' has no member named 'head'", Exited(2)), Invalid);
    assert_eq!(ended("a.cpp:1:1: fatal error: error writing to x: No space left on device", Exited(2)), Error);
    assert_eq!(ended("", Exited(137)), Error);
    assert_eq!(ended("Error: License checkout failed", Exited(1)), Error);
    assert_eq!(ended("License server not responding, retrying\nPASS", Exited(0)), Survived);
}

#[test]
fn the_user_s_patterns_outrank_the_usual_words() {
    let pattern = |text| Some(Regex::new(text).unwrap());
    let with = |patterns: Patterns, baseline, output| judged(&patterns, baseline, output, Exited(0));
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
        "-Failed: first input",
        "MISCOMPARE in word 3",
        " 1 | 4 | FAIL",
        "TEST_FAILED",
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
fn a_line_means_what_its_speaker_s_end_says() {
    let (passed, failed) = (|| simulated(Exit::Status(0)), || simulated(Exit::Status(1)));
    assert_eq!(watched("tb.v:3: error: wrong sum\nPASS", 0, &[BUILT, passed()]), Killed);
    assert_eq!(watched("PASS", 0, &[("iverilog", Role::Compiler, Exit::Status(2)), passed()]), Invalid);
    assert_eq!(watched("PASS", 0, &[BUILT, failed()]), Killed);
    for line in ["FAIL: write: No space left on device", "sh: mount: not found", "ERROR: invalid license key"] {
        assert_eq!(watched(line, 1, &[BUILT, failed()]), Killed, "{line}");
    }
    let tee = ("tee", Role::Other, Exit::Status(1));
    assert_eq!(watched("tee: log: No space left on device", 1, &[BUILT, passed(), tee]), Error);
    assert_eq!(watched("", 127, &[BUILT, simulated(Exit::Status(127))]), Killed);

    let complaint = "%Error: a.v:3:9: Unsupported\nPASS";
    assert_eq!(watched(complaint, 0, &[("verilator", Role::Linter, Exit::Status(1)), BUILT, passed()]), Survived);
    assert_eq!(watched(complaint, 2, &[("verilator", Role::BuildTool, Exit::Status(1))]), Invalid);
}

#[test]
fn a_signal_is_an_error_unless_the_command_sent_it() {
    assert_eq!(watched("1 failed", 1, &[BUILT, simulated(Exit::Outside("SIGKILL".into()))]), Error);
    assert_eq!(watched("PASS", 0, &[BUILT, simulated(Exit::Outside("SIGTERM".into()))]), Error);
    assert_eq!(watched("", 137, &[BUILT, simulated(Exit::Stopped("SIGKILL".into()))]), Timeout);
    assert_eq!(watched("", 139, &[BUILT, simulated(Exit::Signal("SIGSEGV".into()))]), Killed);
}

#[test]
fn commercial_simulators_are_read_by_their_own_forms() {
    let samples = [
        (Invalid, "Error-[IRIPS] Illegal range in part select\nfifo.sv, 12\n  The range of the select is illegal."),
        (Invalid, "Error-[ICPSD] Illegal combination of drivers\nfifo.sv, 7"),
        (
            Invalid,
            "# ** Fatal: (vsim-3373) fifo.sv(12): Range of part-select [0:3] is reversed.\n# FATAL ERROR while loading design",
        ),
        (Invalid, "# ** Error: fifo.sv(4): Illegal reference to net \"q\".\n# Error loading design"),
        (Invalid, "** Error: (vlog-13069) fifo.sv(9): near \"end\": syntax error"),
        (Invalid, "xmelab: *E,ICDPAV (./fifo.sv,7|12): Illegal combination of driver and procedural assignment."),
        (Killed, "Error-[NOA] Null object access\ntb.sv, 40\nPASS"),
        (Killed, "Error: \"tb.sv\", 31: tb: at time 40 ns\nsum is 3\nPASS"),
        (Killed, "# ** Error: sum is 3\n#    Time: 40 ns  Scope: tb File: tb.sv Line: 31\nPASS"),
        (Killed, "xmsim: *F,FATSEV (./tb.sv,31): (time 40 NS).\nPASS"),
        (
            Survived,
            "Warning-[PCWM-W] Port connection width mismatch\nfifo.sv, 20\n\"ram u( .error (fail));\"\n  The mismatch is in bits.\n\nPASS",
        ),
        (Survived, "Warning: \"tb.sv\", 31: tb: at time 40 ns\nunexpected idle cycle\nPASS"),
        (
            Survived,
            "# ** Warning: (vsim-3015) [PCDPC] - Port size (4) does not match connection size (1).\n#    Time: 0 ps  Instance: /tb/error\nPASS",
        ),
        (
            Survived,
            "  ram u(.error(fail));\n       |\nxmelab: *W,CUVMPW (./fifo.sv,20|7): port sizes mismatch in port connection.\nPASS",
        ),
        (Error, "xmsim: *F,NOLICN: Unable to checkout license for the simulation."),
    ];
    for (expected, log) in samples {
        assert_eq!(verdict("PASS", log), expected, "{log}");
    }
    let finish = |time| format!("Simulation complete via $finish(1) at time {time} + 0");
    assert_eq!(verdict(&finish("1 US"), &finish("990 NS")), Survived);
}

#[test]
fn a_suggested_pattern_matches_its_line_with_other_values() {
    let pattern = Regex::new(&pattern_for("[40] OOPS: word[3]=ff (a+b)")).unwrap();
    assert!(pattern.is_match("[  1200] OOPS:  word[17]=0c (a+b)") && !pattern.is_match("[40] FINE: word[3]=ff (a+b)"));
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
            judge_baseline(&evidence(&text, Exited(0), &patterns), &patterns);
            JunitCases::default().add(&text);
            Transcript::of(&[baseline.to_owned()], &patterns).difference(&Transcript::of(&[text], &patterns));
        },
    );
}
