//! The `output` oracle: any difference from what the baseline printed is a kill.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use super::line_patterns;
use crate::config::Patterns;
use crate::mutant::{Digest, Failure};
use crate::tools::profiles::{Message, without_passages};
use crate::tools::text::excerpt;

/// Holds what a run printed, without the build's progress messages and without wall-clock times.
#[derive(Debug, Clone, Default)]
pub struct Transcript {
    text: String,
    /// Lines of these shapes have numbers that differ from one baseline run to the next.
    pub varying: BTreeSet<String>,
}

impl Transcript {
    pub fn of(texts: &[String], patterns: &Patterns) -> Self {
        static WALL_CLOCK: LazyLock<Regex> = crate::pattern!(concat!(
            r"(?i)\b\d{4}-\d\d-\d\d(?:T|\b)|\d?\d:\d\d:\d\d(?:[.,]\d+)?|\b(?:mon|tue|wed|thu|fri|sat|sun) \w{3} +\d+|\bin [\d.]+s\b",
            r"|\b(?:wall\w*|elapsed|cpu time|run ?time|real time|took|speed)\b.*|^(?:real|user|sys)\s+[\d.m]+s?$|(?:\s+(?:\d+\.\d\d|nan|inf|-\.--)){2}\s+\*\*\s*$",
        ));
        let is_ignored = |line: &str| {
            line_patterns::is_tool_noise(line)
                || Message::BuildProgress.is_in(line)
                || patterns.ignore.as_ref().is_some_and(|ignore| ignore.is_match(line))
        };
        let mut text = String::new();
        let texts: Vec<_> = texts.iter().map(|text| without_passages(text)).collect();
        for line in texts.iter().flat_map(|text| text.lines()).filter(|line| !is_ignored(line)) {
            text.push_str(&WALL_CLOCK.replace_all(line, "<time>"));
            text.push('\n');
        }
        Self { text, varying: BTreeSet::new() }
    }

    /// Finds the first line in which `other` differs.
    pub fn difference(&self, other: &Self) -> Option<Failure> {
        let (mut ours, mut theirs) = (self.text.lines(), other.text.lines());
        let varies = |ours: &str, theirs: &str| {
            self.varying.contains(&line_patterns::shape(ours))
                && line_patterns::shape(ours) == line_patterns::shape(theirs)
        };
        (1..).find_map(|number| match (ours.next(), theirs.next()) {
            (None, None) => Some(None),
            (Some(ours), Some(theirs)) if ours == theirs || varies(ours, theirs) => None,
            (ours, theirs) => {
                Some(Some(Failure::OutputDiffers { number, line: theirs.map(excerpt), baseline: ours.map(excerpt) }))
            }
        })?
    }

    /// Returns the lines of `other` that are nowhere in this transcript, one of each shape. With `by_shape`, a line
    /// that differs only in its numbers is not new.
    pub fn new_lines<'t>(&'t self, other: &'t Self, by_shape: bool) -> impl Iterator<Item = &'t str> {
        let (known, mut shapes): (HashSet<_>, _) = (self.text.lines().collect(), None);
        let is_new = move |line: &&str| {
            let known_shapes = || match by_shape {
                true => known.iter().map(|line| line_patterns::shape(line)).collect(),
                false => self.varying.clone(),
            };
            !known.contains(line)
                && !Message::Launcher.is_in(line)
                && !line.trim().is_empty()
                && shapes.get_or_insert_with(known_shapes).insert(line_patterns::shape(line))
        };
        other.text.lines().filter(is_new)
    }

    /// Returns a digest of the lines, whatever their numbers and their order.
    pub fn digest_of_shapes(&self) -> Digest {
        let lines: HashSet<_> = self.text.lines().collect();
        lines.into_iter().map(line_patterns::shape).collect::<BTreeSet<_>>().iter().fold(Digest::default(), Digest::and)
    }

    /// Learns from a second baseline run which lines hold a time that no pattern knows.
    /// Other differences stay differences: they are the test's own randomness.
    pub fn learn_varying_times(&mut self, second: &Self) {
        static TIME: LazyLock<Regex> =
            crate::pattern!(r"(?i)time|duration|date|\bpid\b|\d\s*(?:[mu]?s|secs?|seconds)\b");
        let pairs =
            self.text.lines().zip(second.text.lines()).filter(|(ours, theirs)| ours != theirs && TIME.is_match(ours));
        self.varying = pairs.map(|(ours, _)| line_patterns::shape(ours)).collect();
    }
}
