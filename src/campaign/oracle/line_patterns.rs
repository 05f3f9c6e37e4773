//! Classifies single lines of a testbench's output. These are the only lists of words that judging uses.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use super::counts::counts;
use crate::pattern;
use crate::tools::profiles::{Message, PROFILES};
use crate::verilog::instrument::protocol::PROBE_LINE;

/// A line without any of these words is skipped, which saves matching a long log against the other patterns.
pub static KEYWORD: LazyLock<Regex> = LazyLock::new(|| {
    let common = [
        r"watchdog|should|match|bad|\*e|err|fail|fatal|stop|time[d -]{0,2}out|wrong|expect|violat|assert|abort|fault",
        "miscomp|equal|nok|traceback|score|correct|pass|ok|succe|done|complet|finish|end|licen|lic_|flex",
    ];
    let words: Vec<_> = common.iter().chain(PROFILES.iter().flat_map(|profile| profile.keywords)).copied().collect();
    pattern::compile(&format!("❌|✅|✓|✔|✗|✘|(?i-u){}", words.join("|")))
});

/// This is the default `error_pattern`.
pub static LICENCE_FAULT: LazyLock<Regex> = pattern!(
    r"(?i)licen[sc]e.{0,60}(?:error|fail|denied|expired|unavailable|not available|down\b|not responding|not found)|(?:error|fail|unable|cannot|can't|could not|\bno\b|invalid).{0,60}licen[sc]e|flex(?:lm|net).{0,30}error|\bNOLICN\b"
);

/// Whether a line of a log, taken alone, reports a failure.
pub fn reports_failure(line: &str) -> bool {
    let is_certain_failure = || failure_line(line, true).is_some_and(|failure_line| failure_line.is_certain);
    KEYWORD.is_match(line)
        && !is_noise(line)
        && (is_build_error(line) || Message::MachineFault.is_in(line) || is_certain_failure())
}

pub fn is_build_error(line: &str) -> bool {
    (Message::BuildError.is_in(line) || Message::DesignRefused.is_in(line)) && !Message::TestbenchReport.is_in(line)
}

/// Whether a tool or one of our probes printed the line, and it is no part of a test's result.
pub fn is_tool_noise(line: &str) -> bool {
    Message::Noise.is_in(line) || line.starts_with(PROBE_LINE)
}

/// Whether the line is a warning, perhaps after a time, or is otherwise no part of a test's result.
pub fn is_noise(line: &str) -> bool {
    static WARNING: LazyLock<Regex> =
        pattern!(r"^\W*(?:\d[\d.]*\s*(?:[munpf]?s)?\W+)?(?:(?:\w+_)?WARN(?:ING)?\b|[Ww]arning(?:\]|: *[^\d ]))");
    is_tool_noise(line) || WARNING.is_match(line)
}

static FAILURE_WORD: LazyLock<Regex> = pattern!(concat!(
    r"(?:^[-.]?|[^\w/.-]|\W[-.])(?:ERR|BAD|NOK|❌|✗|✘|(?i:watchdog (?:expired|fired|triggered|reached)|errors?|fatal",
    r"|(?:(?:test|tb|sim|check)_?)?fail(?:s|ed|ures?)?|mis-?match(?:e[sd])?|mis-?compare[sd]?|time(?:d |-)?out|wrong|incorrect",
    r"|unexpected|unsuccessful|violat(?:ed|ion)|not ok|not equal|aborted|segmentation fault))(?:$|[^\w/.]|\.(?:$|\W))",
    r"|(?i:expected\b.*\b(?:got|actual|received)\b|\b(?:got|actual)\b.*\bexpected\b|did not (?:complete|pass)|should (?:be|have)|(?:not|n't) match)|^\*[EF]\b|^Traceback \(|VVP Stop|\$stop called",
));

static CERTAIN_FAILURE: LazyLock<Regex> = pattern!(concat!(
    r"\bFAIL(?:ED|URE)?\b|\b(?:ERROR|FATAL|MISMATCH|MISCOMPARE)\s*(?:$|[:!\](@-]|\d|(?:at|in|on) )|^\W*TIMEOUT\W*$|^Traceback \(|^not ok\b",
    r"|(?i:^\W*(?:\d[\w.]*\W+)?(?:error|fatal|fail(?:ed|ure)?|mismatch)\s*(?:$|[:!]|at )|\b(?:test(?:case|bench)?|simulation|check|assertion)(?: \S+)? failed\b)",
));

/// A test that provokes an error on purpose says so.
static ON_PURPOSE: LazyLock<Regex> = pattern!(
    r"(?i)\binject|as expected|expected (?:an? )?(?:error|fail)|\bxfail|\bcorrect(?:ed|ly)\b|intentional|on purpose|fail (?:are|is|will|would|means)\b|(?:demoted|caught) UVM_|^\W*(?:pass(?:ed)?|ok)\s*[:\]]\s*[a-z]"
);

/// A line that starts with this tag is a failure, even if it matches [`ON_PURPOSE`].
static FAIL_TAG: LazyLock<Regex> = pattern!(r"^\W*FAIL(?:ED|URE)?\s*[:\]]");

static PASS_WORD: LazyLock<Regex> = pattern!(
    r"(?i)(?:^[-.]?|[^\w/.-]|\W[-.])(?:(?:test_?)?pass(?:ed|es)?|success(?:ful(?:ly)?)?|succeeded|ok|score|✅|✓|✔)(?:$|[^\w/.]|\.(?:$|\W))"
);
static END_WORD: LazyLock<Regex> =
    pattern!(r"(?i)(?:^[-.]?|[^\w/.$-]|\W[-.])(?:done|completed?|finished|ended|end of)(?:$|[^\w/.]|\.(?:$|\W))");

/// Signals in a `$monitor` line may be called `error` or `done`, and are no verdict.
fn without_signals(line: &str) -> Cow<'_, str> {
    static SIGNAL: LazyLock<Regex> =
        pattern!(r"\b(?:error|fail|timeout|mismatch|done|ok|pass|complete|finished)\s*[=:]\s*[01xz]\b");
    static FIELD: LazyLock<Regex> = pattern!(r"\b[a-z_]\w*\s*[=:]\s*[0-9a-fxz]+\b");
    let is_summary = line.contains("pass") && line.contains("fail");
    let fields = if is_summary || !SIGNAL.is_match(line) { 0 } else { FIELD.find_iter(line).count() };
    let has_time = line.trim_start_matches([' ', '[', '@']).starts_with(|letter: char| letter.is_ascii_digit());
    if fields + usize::from(has_time) >= 2 { SIGNAL.replace_all(line, "") } else { Cow::Borrowed(line) }
}

/// Returns a line's words without its numbers, units and punctuation.
pub fn shape(line: &str) -> String {
    static INCIDENTAL: LazyLock<Regex> = pattern!(r"\d+ warnings?\b|\b\d[\d.]*\s*(?i:[munpf]?s|sec)\b|'s?[bodh]\w+");
    let line = INCIDENTAL.replace_all(line, " ");
    let words = line.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    let is_value = |word: &&str| word.chars().all(|letter| letter.is_ascii_hexdigit() || "xXzZ_".contains(letter));
    let without_digits = |word: &str| word.replace(|letter: char| letter.is_ascii_digit(), "");
    words.filter(|word| !is_value(word)).map(without_digits).collect::<Vec<_>>().join(" ")
}

/// Returns a regular expression that matches the excerpt `line`, and the same line with other values.
pub fn pattern_for(line: &str) -> String {
    static TOKEN: LazyLock<Regex> = pattern!(r"\w+|\s+|.");
    let part = |token: &str| match token {
        _ if token.trim().is_empty() => r"\s+".to_owned(),
        _ if token.starts_with(|first: char| first.is_alphanumeric()) && shape(token) != token => r"\s*\w+".to_owned(),
        "-" | "#" | "&" | "~" => token.to_owned(),
        _ => regex::escape(token),
    };
    // A long line's excerpt may end in the middle of a word, and a number may be padded with spaces.
    let parts = TOKEN.find_iter(line.trim_end_matches('…')).map(|token| part(token.as_str()));
    parts.collect::<String>().replace(r"\s+\s*", r"\s+").trim_start_matches(r"\s*").to_owned()
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FailureLine {
    /// Two lines that say the same have the same key, whatever their times and values.
    pub key: String,
    /// A certain line is a failure by itself. Any other counts only if the baseline does not print it.
    pub is_certain: bool,
}

/// Recognises a line that speaks of failure. With `words` off, only what the simulator itself reports counts.
pub fn failure_line(line: &str, words: bool) -> Option<FailureLine> {
    let from_simulator = Message::Failure.is_in(line);
    let line = without_signals(line);
    let counts = counts(&line);
    if !from_simulator && !(words && (FAILURE_WORD.is_match(&line) || !counts.is_empty())) {
        return None;
    }
    let mut rest = line.to_string();
    counts.iter().rev().for_each(|(_, word)| rest.replace_range(word.clone(), "count"));
    let counts: Vec<_> = counts.into_iter().map(|(count, _)| count).collect();
    let reported =
        counts.iter().any(|&count| count > 0) || CERTAIN_FAILURE.is_match(&rest) || Message::Failure.is_in(&rest);
    let is_certain = reported && (from_simulator || FAIL_TAG.is_match(&line) || !ON_PURPOSE.is_match(&line));
    // Counts are compared exactly in a certain failure. Elsewhere, as in `injected 3 errors`, only zero differs.
    let counts: Vec<_> = counts.into_iter().map(|count| if is_certain { count } else { count.min(1) }).collect();
    Some(FailureLine { key: format!("{} {counts:?}", shape(&line)), is_certain })
}

/// Says how strongly a line reports that a test has passed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PassKind {
    /// The line says something like `PASS`, `ok` or `errors: 0`.
    Passed,
    /// The line says something like `done` or `end of test`.
    Ended,
}

pub fn pass_kind(line: &str) -> Option<PassKind> {
    let line = without_signals(line);
    if PASS_WORD.is_match(&line) || counts_no_errors(&line) {
        Some(PassKind::Passed)
    } else {
        END_WORD.is_match(&line).then_some(PassKind::Ended)
    }
}

/// Whether the line says that there were no errors.
pub fn counts_no_errors(line: &str) -> bool {
    let counts = counts(line);
    !counts.is_empty() && counts.iter().all(|(count, _)| *count == 0)
}

/// Whether a pass line is about one test case, rather than one of any number of transactions.
pub fn names_a_case(line: &str) -> bool {
    static CASE: LazyLock<Regex> = pattern!(
        r"(?i)(?:\b|_)(?:test|case|testcase|tc|scenario)(?:\b|_|\d)|^\W*pass(?:ed)?\W+[a-z_]\w\w+\W*$|^\W*[a-z_]\w\w+\W+pass(?:ed)?\W*$"
    );
    CASE.is_match(line)
}

/// Whether a score such as `11 of 12 passed` or `pass=0` is less than full. A line without a score gives `None`.
pub fn is_partial_pass(line: &str) -> Option<bool> {
    static SCORE: LazyLock<Regex> = pattern!(r"\b(\d+)\s*(?:/|of|out of)\s*(\d+)\b");
    static FLAG: LazyLock<Regex> = pattern!(r"(?i)\b(?:pass(?:ed)?|ok|success)\s*[=:]\s*([01])\s*$");
    let score = SCORE.captures(line).filter(|_| counts(line).is_empty()).map(|score| score[1] != score[2]);
    score.or_else(|| FLAG.captures(line).filter(|flag| &flag[1] == "0").map(|_| true))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_failures_are_told_from_harmless_lines() {
        let is_certain = [
            "FAIL: count is 3, expected 4",
            "*** 3 test cases did not complete",
            "Mismatches: 4",
            "ERROR!",
            "ERROR: sum computed incorrectly",
            "FAIL: the sum is not computed correctly",
            "errors: 2",
            "TIMEOUT",
            "ERROR: tb.sv:12: ",
            "[40] %Error: tb.sv:9: Assertion failed in top.tb",
            "UVM_ERROR :    2",
            "UVM_ERROR sb.sv(40) @ 90: bad data",
            "** TESTS=2 PASS=1 FAIL=1 SKIP=0 **",
            "Test 0 failed",
            "ERROR: 0 != 1",
            "error_count = 3",
            "Simulation finished with 3 errors",
            "[100] Error: wrong sum",
            "1 failed, 2 passed in 0.1s",
            "---FAILED---",
            "%Warning: a.hex:0: $readmem file not found",
            "pass=3 fail=1",
        ];
        for line in is_certain {
            assert!(
                KEYWORD.is_match(line) && failure_line(line, true).is_some_and(|failure_line| failure_line.is_certain),
                "{line}"
            );
        }
        let harmless = [
            "errors: 0",
            "UVM_ERROR :    0",
            "UVM_FATAL :    0",
            "** TESTS=2 PASS=2 FAIL=0 SKIP=0 **",
            "Mismatches: 0 in 200 samples",
            "no errors",
            "injecting 3 errors",
            "PASS: error flag set",
            "testing error recovery",
            "t=5 data=3 error=1",
            "parity_error=1",
            "Errors: 0, Warnings: 2",
            "iverilog -o fail.vvp tests/error/tb.v -Wno-fatal",
            "5 passed, 0 failed",
            "Number of demoted UVM_ERROR reports  :    0",
            "setting timeout to 5",
            "TEST 4: ERROR HANDLING",
            "100 checking parity error",
        ];
        for line in harmless {
            assert!(failure_line(line, true).is_none_or(|failure_line| !failure_line.is_certain), "{line}");
        }
    }

    #[test]
    fn a_count_is_part_of_a_complaint_and_a_time_is_not() {
        let key = |line| failure_line(line, true).unwrap().key;
        assert_ne!(key("errors: 0"), key("errors: 1"));
        assert_eq!(key("[100] checking error path 3f"), key("[2500] checking error path ab"));
    }

    #[test]
    fn shapes_set_numbers_aside() {
        assert_eq!(shape("PASS after 900 ns, sum 0x3fa9"), shape("PASS after 1.2us, sum ffff"));
        assert_eq!(shape("= 3 passed in 0.12s ="), shape("= 3 passed, 1 warning in 65.1s (0:01:05) ="));
        assert_ne!(shape("PASS test_read"), shape("PASS test_write"));
    }

    #[test]
    fn build_errors_are_told_from_failures_at_run_time() {
        for line in [
            "../rtl/my timer.v:17: syntax error",
            "a.sv:3: error: Unable to bind",
            "%Error-BLKANDNBLK: a.v:3:9: Unsupported",
            "%Error: Exiting due to 1 error(s)",
        ] {
            assert!(KEYWORD.is_match(line) && is_build_error(line), "{line}");
        }
        for line in [
            "ERROR: tb.v:3: error: got 4",
            "%Error: tb.v:20: Verilog $stop",
            "%Error: a.v:1: Active region did not converge.",
        ] {
            assert!(!is_build_error(line), "{line}");
        }
    }
}
