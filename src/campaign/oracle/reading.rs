//! What one command's output and logs say, before any comparison with the baseline.

use std::collections::HashMap;

use super::junit::Cases;
use super::words::{self, Approval};
use crate::config::Patterns;
use crate::tools::profiles::Message;
use crate::tools::text::excerpt;

/// Lines that say the same: the first of them, and how many there were.
#[derive(Debug, Clone)]
pub struct Repeated {
    pub line: String,
    pub count: usize,
    /// See [`words::Complaint::plain`].
    pub plain: bool,
}

/// Lines by key, in the order of their first appearance.
pub type LinesByKey = indexmap::IndexMap<String, Repeated>;

/// A line that one of the user's patterns has matched is kept under this key.
pub const FROM_PATTERN: &str = "pattern";

/// A line that a passing run prints.
#[derive(Debug, Clone)]
pub struct Sign {
    pub key: String,
    pub line: String,
    pub count: usize,
}

#[derive(Debug, Clone, Default)]
pub struct Reading {
    pub machine_faults: LinesByKey,
    /// Matches of `error_pattern`, or of its default.
    pub service_faults: LinesByKey,
    pub build_errors: LinesByKey,
    pub complaints: LinesByKey,
    /// How often each pass line came, by key.
    pub approvals: HashMap<String, usize>,
    /// What another run has to print to have passed as this one did.
    pub signs: Vec<Sign>,
    pub says_no_tests: Option<String>,
    pub matches_pass_pattern: bool,
    pub cases: Option<Cases>,
}

fn add(lines: &mut LinesByKey, key: String, line: &str, plain: bool) {
    lines.entry(key).or_insert_with(|| Repeated { line: excerpt(line), count: 0, plain }).count += 1;
}

impl Reading {
    /// Reads the console's text and each log's.
    pub fn of(texts: &[String], cases: Option<Cases>, patterns: &Patterns) -> Self {
        let mut reading = Self { cases, ..Self::default() };
        for text in texts {
            let kept;
            let text = match &patterns.ignore {
                Some(ignore) => {
                    kept = text.lines().filter(|line| !ignore.is_match(line)).collect::<Vec<_>>().join("\n");
                    &kept
                }
                None => text,
            };
            reading.match_patterns(text, patterns);
            reading.scan(text, patterns);
        }
        reading
    }

    fn match_patterns(&mut self, text: &str, patterns: &Patterns) {
        self.matches_pass_pattern |= patterns.pass.as_ref().is_some_and(|pass| pass.is_match(text));
        for (pattern, lines) in [(&patterns.fail, &mut self.complaints), (&patterns.error, &mut self.service_faults)] {
            if let Some(found) = pattern.as_ref().and_then(|pattern| pattern.find(text)) {
                add(lines, FROM_PATTERN.to_owned(), line_at(text, found.start()).0, true);
            }
        }
    }

    fn scan(&mut self, text: &str, patterns: &Patterns) {
        let mut closing = Closing::default();
        let mut from = 0;
        while let Some(found) = words::NOTABLE.find_at(text, from) {
            let (line, end) = line_at(text, found.start());
            from = end;
            if words::is_noise(line) && !Message::FatalWarning.is_in(line) {
                continue;
            }
            if Message::MachineFault.is_in(line) {
                add(&mut self.machine_faults, words::shape(line), line, true);
            } else if patterns.error.is_none() && words::LICENCE_FAULT.is_match(line) {
                add(&mut self.service_faults, words::shape(line), line, false);
            } else if words::is_build_error(line) {
                add(&mut self.build_errors, words::shape(line), line, true);
            } else if Message::NoTests.is_in(line) {
                self.says_no_tests = Some(excerpt(line));
            } else {
                let complaint = words::complaint(line, patterns.fail.is_none());
                if complaint.as_ref().is_none_or(|complaint| !complaint.plain) {
                    self.approve(line, &mut closing);
                }
                complaint
                    .into_iter()
                    .for_each(|complaint| add(&mut self.complaints, complaint.key, line, complaint.plain));
            }
        }
        self.keep_signs(closing);
    }

    fn approve<'t>(&mut self, line: &'t str, closing: &mut Closing<'t>) {
        let key = if let Some(place) = Message::Finish.find(line) {
            // A watchdog's `$finish` is on another line than the test's own.
            closing.finish = Some((place.as_str().to_owned(), line));
            place.as_str().to_owned()
        } else {
            let Some(approval) = words::approval(line) else { return };
            let key = format!("{} {:?}", words::shape(line), words::falls_short(line));
            match approval {
                Approval::Passed => (closing.passed, closing.ended) = (Some((key.clone(), line)), None),
                Approval::Ended => closing.ended = Some((key.clone(), line)),
            }
            if approval == Approval::Passed && words::names_a_case(line) {
                closing.cases.insert(key.clone(), line);
            }
            key
        };
        *self.approvals.entry(key).or_default() += 1;
    }

    fn keep_signs(&mut self, closing: Closing<'_>) {
        let Closing { passed, ended, finish, cases } = closing;
        // With nothing after it, the last pass line is the only sign of how far the test came, so its count matters.
        let passed = passed.map(|sign| (sign, ended.is_none()));
        let finish = finish.filter(|_| passed.is_none() && ended.is_none());
        let last = ended.into_iter().chain(finish).map(|sign| (sign, true));
        for ((key, line), counted) in passed.into_iter().chain(last).chain(cases.into_iter().map(|sign| (sign, true))) {
            let count = if counted { self.approvals.get(&key).copied().unwrap_or(1) } else { 1 };
            self.signs.push(Sign { key, line: excerpt(line), count });
        }
    }

    /// Whether this run has printed the baseline's `sign` of a pass, and often enough.
    pub fn has_sign(&self, sign: &Sign) -> bool {
        self.approvals.get(&sign.key).is_some_and(|&count| count >= sign.count)
    }

    /// Whether there is plain failure here that the `baseline` never prints.
    pub fn fails_beyond(&self, baseline: &Self) -> bool {
        self.complaints.iter().any(|(key, seen)| seen.plain && !baseline.complaints.contains_key(key))
    }

    /// Whether the run says in words or in a results file that it passed.
    pub fn says_passed(&self) -> bool {
        self.matches_pass_pattern
            || self.cases.is_some()
            || self.signs.iter().any(|sign| !Message::Finish.is_in(&sign.line))
    }
}

/// The last line of each kind in one text, with its key.
#[derive(Default)]
struct Closing<'t> {
    passed: Option<(String, &'t str)>,
    /// Only if it comes after `passed`.
    ended: Option<(String, &'t str)>,
    finish: Option<(String, &'t str)>,
    cases: indexmap::IndexMap<String, &'t str>,
}

/// The line around `offset`, and where it ends.
fn line_at(text: &str, offset: usize) -> (&str, usize) {
    let start = text[..offset].rfind('\n').map_or(0, |at| at + 1);
    let end = text[offset..].find('\n').map_or(text.len(), |at| offset + at);
    (&text[start..end], end)
}
