//! Turns a tool's output into text that is safe to match and to print.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

/// Removes escape sequences and control codes from `bytes`, apart from line ends and tabs.
pub fn plain(bytes: &[u8]) -> String {
    into_plain(String::from_utf8_lossy(bytes).into_owned())
}

/// Does what [`plain`] does in place, since a log may be large.
pub fn into_plain(text: String) -> String {
    static CONTROL: LazyLock<regex::bytes::Regex> = LazyLock::new(|| {
        crate::pattern::compile_bytes(
            r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[\x00-\x08\x0b-\x1f\x7f\u{80}-\u{9f}]",
        )
    });
    let (mut bytes, mut kept, mut from) = (text.into_bytes(), 0, 0);
    while let Some(control) = CONTROL.find_at(&bytes, from).map(|found| found.range()) {
        bytes.copy_within(from..control.start, kept);
        (kept, from) = (kept + control.start - from, control.end);
    }
    bytes.drain(kept..from);
    owned(bytes)
}

/// Converts `bytes` to text, without a copy if they are UTF-8.
pub fn owned(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

/// Returns the last `count` lines of `text`.
pub fn tail(text: &str, count: usize) -> &str {
    let text = text.trim_end();
    text.rmatch_indices('\n').nth(count - 1).map_or(text, |(at, _)| &text[at + 1..])
}

/// Shortens one line of output to fit into a sentence.
pub fn excerpt(line: &str) -> String {
    const MAX_CHARACTERS: usize = 200;
    let line = line.split_whitespace().collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(MAX_CHARACTERS) {
        Some((at, _)) => format!("{}…", &line[..at]),
        None => line,
    }
}

/// Puts `count` before `noun`, as in `1 test` or `2 tests`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Returns the time in seconds since 1970.
pub fn seconds_now() -> u64 {
    std::time::SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs())
}

/// Returns the day in UTC of a time in `seconds` since 1970, as in `2026-03-01`.
pub fn date(seconds: u64) -> String {
    time::UtcDateTime::from_unix_timestamp(seconds.cast_signed())
        .map(|time| time.date().to_string())
        .unwrap_or_default()
}

/// Joins the first `limit` items, and says how many more there are.
pub fn first_few(items: impl ExactSizeIterator<Item = String>, limit: usize, separator: &str) -> String {
    let more = if items.len() > limit { format!(" and {} more", items.len() - limit) } else { String::new() };
    items.take(limit).collect::<Vec<_>>().join(separator) + &more
}

/// Returns the first `file:line` in a line of a log.
pub fn location(line: &str) -> Option<(String, u32)> {
    static LOCATION: LazyLock<Regex> =
        crate::pattern!(r#"(?i)([^\s:"'`(\[=]+\.(?:s?vh?|svi|bpl|py|cpp|cc|h))(?::|\(|"?, line |"?, )(\d+)"#);
    LOCATION.captures(line).and_then(|found| Some((found[1].to_owned(), found[2].parse().ok()?)))
}

/// Returns the `findings` that `others` lack. Positions in the file are ignored.
pub fn new_findings(findings: &[String], others: &[String]) -> Vec<String> {
    static POSITION: LazyLock<Regex> = crate::pattern!(r"[:$][\d.-]+");
    let mut spare: HashMap<_, usize> = HashMap::new();
    others.iter().for_each(|other| *spare.entry(POSITION.replace_all(other, "")).or_default() += 1);
    let is_new = |finding: &&String| match spare.get_mut(&*POSITION.replace_all(finding, "")) {
        Some(count @ 1..) => {
            *count -= 1;
            false
        }
        _ => true,
    };
    findings.iter().filter(is_new).cloned().collect()
}
