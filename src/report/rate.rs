//! The kill rate of a report and of its parts, each with its interval where the mutants are a sample.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Report;
use crate::campaign::{Measurement, MutantStatus};
use crate::mutant::{Interval, Mutant, Origin, Tally};

#[derive(Debug, Clone, Copy, Serialize)]
pub struct Rate {
    #[serde(flatten)]
    pub tally: Tally,
    left_out: usize,
    kill_rate: Option<f64>,
    /// The interval estimates the kill rate of all the mutants that the operators can make.
    pub confidence_interval: Option<Interval>,
    /// Whether the kill rate also counts mutants that were not sampled, such as a model's.
    #[serde(skip)]
    is_mixed: bool,
}

impl Rate {
    pub fn interval_text(&self) -> Option<String> {
        let whose = if self.is_mixed { " for the operators' mutants" } else { "" };
        Some(format!("95% confidence interval {}{whose}", self.confidence_interval?))
    }

    /// Returns the counts and the interval that are printed after the percentage.
    pub fn details(&self) -> String {
        let (tally, interval) = (self.tally, self.interval_text().map(|text| format!("; {text}")).unwrap_or_default());
        format!("{} caught, {} ({}){interval}", tally.caught(), tally.missed_text(), tally.left_out_text())
    }
}

impl std::fmt::Display for Rate {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "Kill rate {}: {}", self.tally.percent(), self.details())
    }
}

impl Report<'_> {
    pub(super) fn rate(&self) -> Rate {
        self.rate_of(&self.status.entries)
    }

    pub(super) fn rate_of<'e>(&self, entries: impl IntoIterator<Item = &'e MutantStatus>) -> Rate {
        let (mut tally, mut drawn) = (Tally::default(), Tally::default());
        for entry in entries {
            tally.add(entry.verdict(), entry.exemption());
            tally.inconclusive += usize::from(entry.is_inconclusive());
            if entry.mutant.origin == Origin::Operator {
                drawn.add(entry.verdict(), entry.exemption());
            }
        }
        Rate {
            tally,
            left_out: tally.left_out(),
            kill_rate: tally.kill_rate(),
            confidence_interval: interval(&self.measurement, &drawn),
            is_mixed: drawn.total < tally.total,
        }
    }

    pub(super) fn by_file(&self) -> Vec<(&str, Rate)> {
        self.files().map(|entries| (entries[0].mutant.source.path(), self.rate_of(entries))).collect()
    }

    pub(super) fn by_type(&self) -> Vec<(&str, Rate)> {
        self.by(|mutant| Some(&mutant.kind))
    }

    pub(super) fn by_module(&self) -> Vec<(&str, Rate)> {
        self.by(|mutant| mutant.module.as_deref())
    }

    fn by(&self, name_of: fn(&Mutant) -> Option<&str>) -> Vec<(&str, Rate)> {
        let mut parts = BTreeMap::<_, Vec<_>>::new();
        for entry in &self.status.entries {
            name_of(&entry.mutant).into_iter().for_each(|name| parts.entry(name).or_default().push(entry));
        }
        parts.into_iter().map(|(name, entries)| (name, self.rate_of(entries))).collect()
    }
}

/// Returns the confidence interval for the kill rate of all possible mutants, if the `drawn` ones are a fair sample.
pub fn interval(measurement: &Measurement, drawn: &Tally) -> Option<Interval> {
    // While some mutants are pending, a filter may have chosen the judged ones, which would bias the sample.
    drawn.interval().filter(|_| measurement.sample.is_some_and(|part| part.seed.is_some()) && drawn.pending == 0)
}

/// Sorts `rates` so that the rows with the most missed mutants come first.
pub fn ranked(mut rates: Vec<(&str, Rate)>) -> Vec<(&str, Rate)> {
    rates.sort_by_key(|(_, rate)| std::cmp::Reverse(rate.tally.missed()));
    rates
}
