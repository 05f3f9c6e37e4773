//! Finds the numbers of failures in a line, in any of the usual wordings.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::pattern;

/// A number beside one of these words is a count of failures, whatever stands around it.
static PLURAL: LazyLock<Regex> = pattern!(
    r"(?i)^(?:(?:\w*_)?(?:errors|errs|fails|failures|failed|mismatche[sd]|miscompares|fatals|(?:err(?:or)?|fail(?:ure)?|mismatch)_?(?:count|cnt))|uvm_(?:error|fatal)|wrong|incorrect)$"
);
/// These words may also start a message, as in `ERROR: 0 != 1`.
static SINGULAR: LazyLock<Regex> = pattern!(r"(?i)^(?:error|fail|failure|mismatch)$");
/// Matches any label in a summary.
static LABEL: LazyLock<Regex> = pattern!(r"(?i)^(?:pass|fail|err|warn|total|match|mismatch|skip|correct|wrong)");
/// These words may stand between a label and its number.
const FILLERS: &[&str] =
    &["count", "cnt", "rate", "found", "detected", "reports", "samples", "tests", "cases", "total", "is", "s"];

/// Holds a number of failures, and the position of its label in the line.
pub type Count = (u64, Range<usize>);

fn parse_count(word: &str) -> Option<u64> {
    if ["no", "none", "zero", "without"].iter().any(|nothing| word.eq_ignore_ascii_case(nothing)) {
        return Some(0);
    }
    let number: f64 = word.parse().ok().filter(|_| word.starts_with(|letter: char| letter.is_ascii_digit()))?;
    Some(number.ceil() as u64)
}

pub fn counts(line: &str) -> Vec<Count> {
    static TOKEN: LazyLock<Regex> = pattern!(r"(?i)did not (?:complete|pass)|\d+\.\d+\b|\w+|[:=/,;!<>]|\.{3,}");
    let tokens: Vec<_> = TOKEN.find_iter(line).collect();
    let words: Vec<_> = tokens.iter().map(regex::Match::as_str).collect();
    // `8 passed 0 failed` and `Passed 8 Failed 0` differ only in how they start.
    let first_label = words.iter().position(|word| LABEL.is_match(word)).unwrap_or(0);
    let numbers_lead = first_label > 0 && parse_count(words[first_label - 1]).is_some();
    let count_at = |at: usize| {
        let is_plural = PLURAL.is_match(words[at]) || words[at].contains(' ');
        if !is_plural && !SINGULAR.is_match(words[at]) {
            return None;
        }
        match (number_before(&words[..at], is_plural), number_after(&words[at + 1..], is_plural)) {
            (Some(leading), Some((_, false))) if numbers_lead => Some(leading),
            (leading, following) => following.map(|(count, _)| count).or(leading),
        }
    };
    (0..words.len()).filter_map(|at| Some((count_at(at)?, tokens[at].range()))).collect()
}

/// Returns the number that follows a label, and whether it surely belongs to that label.
fn number_after(words: &[&str], is_plural: bool) -> Option<(u64, bool)> {
    let is_link = |word: &str| matches!(word, ":" | "=") || word.starts_with("...");
    let is_filler = |word: &str| FILLERS.iter().any(|filler| word.eq_ignore_ascii_case(filler));
    let (between, rest) = words.split_at(words.iter().take_while(|word| is_link(word) || is_filler(word)).count());
    let (count, is_linked) = (parse_count(rest.first()?)?, between.iter().any(|word| is_link(word)));
    let ends_field = match rest[1..] {
        [label, ":" | "=", ..] => label.starts_with(char::is_alphabetic),
        [] | ["," | ";", ..] => true,
        _ => false,
    };
    let is_count = is_plural || between.iter().any(|word| is_filler(word) && *word != "is") || is_linked && ends_field;
    // In `failed: no response` the `no` is no number.
    (is_count && !matches!(rest[0].to_ascii_lowercase().as_str(), "no" | "without"))
        .then_some((count, is_linked || rest.len() == 1))
}

/// Returns the number before a label, as in `3 errors`, `2 test cases failed` and `0 of 8 tests failed`.
fn number_before(words: &[&str], is_plural: bool) -> Option<u64> {
    let is_word = |word: &str| word.starts_with(char::is_alphabetic) && parse_count(word).is_none();
    let between = words.iter().rev().take_while(|word| is_word(word)).count();
    let (count, earlier) = words[..words.len() - between].split_last()?;
    let is_time =
        words.get(earlier.len() + 1).is_some_and(|unit| matches!(*unit, "s" | "ms" | "us" | "ns" | "ps" | "fs"));
    if between > if is_plural { 2 } else { 0 } || is_time {
        return None;
    }
    let is_case =
        |name: &str| ["test", "case", "testcase", "check"].iter().any(|known| name.eq_ignore_ascii_case(known));
    match earlier {
        [.., part, "out", "of"] | [.., part, "of" | "/"] if parse_count(part).is_some() => parse_count(part),
        // In `test 3 failed` the number is a name.
        [.., name] if between == 0 && is_case(name) => None,
        _ => parse_count(count),
    }
}
