//! Reads what one command's output and logs say, before any comparison with the baseline.

use std::collections::{BTreeSet, HashMap};

use super::junit::JunitCases;
use super::line_patterns::{self, PassKind};
use crate::config::Patterns;
use crate::tools::profiles::sby::{self, Task};
use crate::tools::profiles::{Message, without_passages};
use crate::tools::text::{excerpt, location};

/// Stands for all lines that say the same, by the first of them and their number.
#[derive(Debug, Clone)]
pub struct RepeatedLine {
    pub line: String,
    pub count: usize,
    /// See [`line_patterns::FailureLine::is_certain`].
    pub is_certain: bool,
}

/// The lines stand in the order of their first appearance.
pub type LinesByKey = indexmap::IndexMap<String, RepeatedLine>;

/// A line that one of the user's patterns has matched is kept under this key.
pub const FROM_PATTERN: &str = "pattern";

/// A passing run prints this line `count` times or more.
#[derive(Debug, Clone)]
pub struct PassLine {
    pub key: String,
    pub line: String,
    pub count: usize,
}

#[derive(Debug, Clone, Default)]
pub struct ParsedOutput {
    pub machine_faults: LinesByKey,
    /// These lines match `error_pattern`, or its default.
    pub service_faults: LinesByKey,
    /// These lines read like a compiler's errors. See [`Message::BuildError`].
    pub build_errors: LinesByKey,
    /// See [`Message::DesignRefused`].
    pub refusals: LinesByKey,
    pub failure_lines: LinesByKey,
    /// Counts how often each pass line was printed, by key.
    pub pass_counts: HashMap<String, usize>,
    /// Another run has to print these lines to have passed as this one did.
    pub pass_lines: Vec<PassLine>,
    pub says_no_tests: Option<String>,
    pub matches_pass_pattern: bool,
    pub cases: Option<JunitCases>,
    pub tasks: Vec<Task>,
    /// Yosys has not finished reading the design for some formal task.
    pub is_elaborating: bool,
    /// A simulator has reported a failure at each of these files and lines.
    pub failing_places: BTreeSet<(String, u32)>,
}

fn add(lines: &mut LinesByKey, key: String, line: &str, is_certain: bool) {
    lines.entry(key).or_insert_with(|| RepeatedLine { line: excerpt(line), count: 0, is_certain }).count += 1;
}

impl ParsedOutput {
    /// Reads the console's text and each log's.
    pub fn of(texts: &[String], cases: Option<JunitCases>, patterns: &Patterns) -> Self {
        let mut parsed = Self { cases, ..Self::default() };
        for text in texts {
            parsed.add_tasks(Task::all_in_log(text));
            parsed.is_elaborating |= sby::is_elaborating(text);
            let kept;
            let text = match &patterns.ignore {
                Some(ignore) => {
                    kept = text.lines().filter(|line| !ignore.is_match(line)).collect::<Vec<_>>().join("\n");
                    &kept
                }
                None => text,
            };
            parsed.match_patterns(text, patterns);
            parsed.scan(&without_passages(text), patterns);
        }
        parsed
    }

    /// Adds `tasks`, each in place of the last known one of its name. An earlier one has only used the same folder.
    pub fn add_tasks(&mut self, tasks: Vec<Task>) {
        for task in &tasks {
            self.tasks.iter().rposition(|known| known.name == task.name).map(|at| self.tasks.remove(at));
        }
        self.tasks.extend(tasks);
        // Tasks that run side by side end in any order.
        self.tasks.sort_by(|one, other| one.name.cmp(&other.name));
    }

    fn match_patterns(&mut self, text: &str, patterns: &Patterns) {
        self.matches_pass_pattern |= patterns.pass.as_ref().is_some_and(|pass| pass.is_match(text));
        let targets = [(&patterns.fail, &mut self.failure_lines), (&patterns.error, &mut self.service_faults)];
        for (pattern, lines) in targets {
            if let Some(found) = pattern.as_ref().and_then(|pattern| pattern.find(text)) {
                add(lines, FROM_PATTERN.to_owned(), line_at(text, found.start()).0, true);
            }
        }
    }

    fn scan(&mut self, text: &str, patterns: &Patterns) {
        let mut last = LastLines::default();
        let mut from = 0;
        while let Some(found) = line_patterns::KEYWORD.find_at(text, from) {
            let (line, end) = line_at(text, found.start());
            from = end;
            if line_patterns::is_noise(line) && !Message::FatalWarning.is_in(line) {
                continue;
            }
            // A line that speaks of the machine is read as a testbench's too, since it may turn out to be one.
            if Message::MachineFault.is_in(line) {
                add(&mut self.machine_faults, line_patterns::shape(line), line, true);
            } else if patterns.error.is_none() && line_patterns::LICENCE_FAULT.is_match(line) {
                add(&mut self.service_faults, line_patterns::shape(line), line, false);
            }
            if line_patterns::is_build_error(line) {
                let is_refusal = Message::DesignRefused.is_in(line);
                let lines = if is_refusal { &mut self.refusals } else { &mut self.build_errors };
                add(lines, line_patterns::shape(line), line, true);
            } else if Message::NoTests.is_in(line) {
                self.says_no_tests = Some(excerpt(line));
            } else {
                let failure = line_patterns::failure_line(line, patterns.fail.is_none());
                if failure.as_ref().is_none_or(|failure| !failure.is_certain) {
                    self.add_pass_line(line, &mut last);
                }
                if let Some(failure) = failure {
                    if Message::Failure.is_in(line) {
                        self.failing_places.extend(location(line));
                    }
                    add(&mut self.failure_lines, failure.key, line, failure.is_certain);
                }
            }
        }
        self.keep_pass_lines(last);
    }

    fn add_pass_line<'t>(&mut self, line: &'t str, last: &mut LastLines<'t>) {
        let key = if let Some(place) = Message::Finish.find(line) {
            // A watchdog's `$finish` is on another line than the test's own.
            last.finish = Some((place.as_str().to_owned(), line));
            place.as_str().to_owned()
        } else {
            let Some(pass_kind) = line_patterns::pass_kind(line) else { return };
            let key = format!("{} {:?}", line_patterns::shape(line), line_patterns::is_partial_pass(line));
            match pass_kind {
                PassKind::Passed => (last.passed, last.ended) = (Some((key.clone(), line)), None),
                PassKind::Ended => last.ended = Some((key.clone(), line)),
            }
            if pass_kind == PassKind::Passed && line_patterns::names_a_case(line) {
                last.cases.insert(key.clone(), line);
            }
            key
        };
        *self.pass_counts.entry(key).or_default() += 1;
    }

    fn keep_pass_lines(&mut self, last: LastLines<'_>) {
        let LastLines { passed, ended, finish, cases } = last;
        // With nothing after it, the last pass line is the only sign of how far the test came, so its count matters.
        let passed = passed.map(|line| (line, ended.is_none()));
        let finish = finish.filter(|_| passed.is_none() && ended.is_none());
        let others = ended.into_iter().chain(finish).chain(cases).map(|line| (line, true));
        for ((key, line), counted) in passed.into_iter().chain(others) {
            let count = if counted { self.pass_counts.get(&key).copied().unwrap_or(1) } else { 1 };
            self.pass_lines.push(PassLine { key, line: excerpt(line), count });
        }
    }

    /// Whether this run has printed the baseline's `pass_line`, and often enough.
    pub fn has_pass_line(&self, pass_line: &PassLine) -> bool {
        self.pass_counts.get(&pass_line.key).is_some_and(|&count| count >= pass_line.count)
    }

    /// Whether this run prints a certain failure that the `baseline` never prints.
    pub fn has_new_failure(&self, baseline: &Self) -> bool {
        self.failure_lines.iter().any(|(key, seen)| seen.is_certain && !baseline.failure_lines.contains_key(key))
    }

    /// Whether the run says in words or in a results file that it passed.
    pub fn says_passed(&self) -> bool {
        self.matches_pass_pattern
            || self.cases.is_some()
            || !self.tasks.is_empty()
            || self.pass_lines.iter().any(|pass_line| !Message::Finish.is_in(&pass_line.line))
    }
}

/// Holds the last pass line of each kind in one text, with its key.
#[derive(Default)]
struct LastLines<'t> {
    passed: Option<(String, &'t str)>,
    /// This line is kept only if it comes after `passed`.
    ended: Option<(String, &'t str)>,
    finish: Option<(String, &'t str)>,
    cases: indexmap::IndexMap<String, &'t str>,
}

/// Returns the line around `offset`, and where it ends.
fn line_at(text: &str, offset: usize) -> (&str, usize) {
    let start = text[..offset].rfind('\n').map_or(0, |at| at + 1);
    let end = text[offset..].find('\n').map_or(text.len(), |at| offset + at);
    (&text[start..end], end)
}
