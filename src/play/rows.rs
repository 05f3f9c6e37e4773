//! The rows that a testbench prints, and how they differ from the expected ones.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use regex::Regex;
use similar::{Algorithm, DiffTag};

use crate::tools::profiles::Message;

const ROWS_SHOWN: usize = 5;

/// Returns the lines of `output` that are compared: all but the simulator's own, blank ones and rules of dashes.
pub fn rows(output: &str) -> Vec<String> {
    static BLANK_OR_RULE: LazyLock<Regex> = crate::pattern!(r"^$|^-[-+=| ]*$");
    let is_row = |line: &&str| !BLANK_OR_RULE.is_match(line) && !Message::SimulatorRemark.is_in(line);
    output.lines().map(str::trim).filter(is_row).map(str::to_owned).collect()
}

/// The position of a row, what was printed there, and what was expected.
type Mismatch<'r> = (usize, Option<&'r String>, Option<&'r String>);

/// Pairs the rows by a diff, so that one missing row does not mark all that follow. Rows that repeat can mislead a
/// diff, so they are paired by position if that marks no more of them.
fn mismatches<'r>(printed: &'r [String], expected: &'r [String]) -> Vec<Mismatch<'r>> {
    let paired = |start: usize, printed: &'r [String], expected: &'r [String]| {
        let pairs =
            (0..printed.len().max(expected.len())).map(move |at| (start + at, printed.get(at), expected.get(at)));
        pairs.filter(|(_, printed, expected)| printed != expected)
    };
    let deadline = Some(Instant::now() + Duration::from_secs(1));
    let changes = similar::capture_diff_slices_deadline(Algorithm::Myers, printed, expected, deadline);
    let changes = changes.iter().map(|change| change.as_tag_tuple()).filter(|(tag, ..)| *tag != DiffTag::Equal);
    let by_diff =
        Vec::from_iter(changes.flat_map(|(_, ours, theirs)| paired(ours.start, &printed[ours], &expected[theirs])));
    std::cmp::min_by_key(paired(0, printed, expected).collect(), by_diff, Vec::len)
}

/// Compares a simulation's rows with the expected ones. Returns the first difference, and a table of the first few.
pub fn differences(printed: &[String], expected: &[String]) -> Option<(String, String)> {
    let (all, shown) = (mismatches(printed, expected), |row: Option<&String>| {
        row.map_or("nothing".to_owned(), |row| format!("`{row}`"))
    });
    let entry = |&(at, printed, expected): &Mismatch<'_>| {
        format!("row {:<4} {}\nexpected {}\n", at + 1, shown(printed), shown(expected))
    };
    let table: String = all.iter().take(ROWS_SHOWN).map(entry).collect();
    let &(first, printed, expected) = all.first()?;
    let summary = format!("row {} is {}; expected {}", first + 1, shown(printed), shown(expected));
    Some((summary, format!("\nRows that differ: {}\n{table}", all.len())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_may_start_with_a_minus() {
        let output = "-3\n----+--\n\n- 4\n-- sum=1\n- testbench.v:9: Verilog $finish\n- Verilator: cpu 0.1 s\n";
        assert_eq!(rows(output), ["-3", "- 4", "-- sum=1"]);
    }

    #[test]
    fn one_missing_or_wrong_row_is_one_difference() {
        let compared = |printed, expected| differences(&rows(printed), &rows(expected)).unwrap();
        let (first, table) = compared("a\nc\nd\ne", "a\nb\nc\nd\ne");
        assert!(first == "row 2 is nothing; expected `b`" && table.contains("differ: 1\n"), "{table}");
        assert_eq!(compared("0\n0\n1\n0", "0\n1\n1\n0").0, "row 2 is `0`; expected `1`");
    }
}
