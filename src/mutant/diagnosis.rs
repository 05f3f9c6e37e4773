//! A diagnosis says why a survivor survived.

use serde::{Deserialize, Serialize};

use super::Digest;
use crate::encoding::display_as_serialized;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DiagnosisKind {
    /// An output differed, and no check noticed.
    NotDetected,
    /// The mutated code never gave a different value.
    NotActivated,
    /// The mutated code gave a different value, but no output of the design differed.
    NotPropagated,
    /// None of the others could be shown.
    #[default]
    Unknown,
    /// The prover has shown that no input can tell the mutant from the original.
    Equivalent,
}

impl DiagnosisKind {
    fn advice(self) -> &'static str {
        match self {
            Self::NotDetected => "add a check",
            Self::NotActivated => "add stimulus",
            Self::NotPropagated => "add stimulus that carries it to an output",
            Self::Unknown => "look by hand",
            Self::Equivalent => "nothing",
        }
    }
}

display_as_serialized!(DiagnosisKind);

/// What a group of survivors most likely shows. The first is the most worth an engineer's time.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Concern {
    /// The tests lack a check or a stimulus that can be named.
    #[default]
    Hole,
    /// The tests miss some values, or a moment that may not count.
    Corner,
    /// The code is for a configuration that no test builds.
    Configuration,
    /// No test could show it.
    Unused,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diagnosis {
    pub finding: DiagnosisKind,
    #[serde(default)]
    pub concern: Concern,
    pub explanation: String,
    /// Survivors have the same cause if one change to the tests may well kill them together.
    pub cause: String,
    /// This sentence gives the prover's result. It is `None` until the prover has tried.
    pub proof: Option<String>,
    /// This says why a proof would hold only for the tests' parameters, and so would not make the mutant equivalent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub configuration: Option<String>,
    /// This version of Yosys proved the mutant equivalent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prover: Option<String>,
    /// This advice replaces the general advice for the `finding`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remedy: Option<String>,
    /// A testbench that is confirmed to catch the mutant is stored.
    pub has_test: bool,
    /// This is the version of the rules under which it was made.
    #[serde(default)]
    pub rules: u32,
    /// This is a digest of the `compare_when` and `assume` under which it was made, if there were any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub terms: Option<Digest>,
}

impl Diagnosis {
    /// The first rules, which are 0, did not show that the prover's model is the design that the simulator ran, and
    /// saw signals only at clock edges.
    pub const RULES: u32 = 1;

    pub fn is_outdated(&self) -> bool {
        self.rules < Self::RULES
    }

    /// Whether it still holds under the `terms` with this digest. A proof that needed none holds under any.
    pub fn holds_under(&self, terms: Option<Digest>) -> bool {
        self.terms == terms || self.terms.is_none() && self.finding == DiagnosisKind::Equivalent
    }

    pub fn new(finding: DiagnosisKind, cause: impl Into<String>, explanation: impl Into<String>) -> Self {
        Self { finding, explanation: explanation.into(), cause: cause.into(), ..Self::default() }
    }

    /// Marks the diagnosis as one that the prover has nothing to add to. This is stored as an empty `proof`.
    pub fn with_nothing_to_prove(self) -> Self {
        Self { proof: Some(String::new()), ..self }
    }

    pub fn advising(self, remedy: &str) -> Self {
        Self { remedy: Some(remedy.to_owned()), ..self }
    }

    pub fn concerning(self, concern: Concern) -> Self {
        Self { concern, ..self }
    }

    /// Returns what the engineer should do.
    pub fn advice(&self) -> &str {
        self.remedy.as_deref().unwrap_or(self.finding.advice())
    }

    pub fn unknown(cause: impl Into<String>) -> Self {
        let cause = cause.into();
        Self::new(DiagnosisKind::Unknown, &cause, format!("Nothing could be shown: {cause}."))
    }
}

/// Holds one signal in the original and in the mutant, as binary digits for each column.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wave {
    pub name: String,
    pub original: Vec<String>,
    /// This is empty if the signal never differs from the original's.
    pub mutant: Vec<String>,
}

/// Holds the signals of one instance around their first difference. A column is a moment in which one of them changes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Waves {
    pub instance: String,
    pub has_clock: bool,
    /// The cycles are those of this clock.
    #[serde(default)]
    pub clock: Option<String>,
    /// For each column, this has how many active edges the clock has had. Without a clock, and where no time passes,
    /// it counts the changes of the inputs. Waves from the first release have none, and half a cycle to a column.
    #[serde(default)]
    pub counts: Vec<u64>,
    /// This many columns of the simulation come before the first one here.
    pub skipped: u64,
    /// The columns start at these times, in the simulator's smallest unit. A harness may leave them all 0.
    pub times: Vec<u64>,
    /// Each column is one step of a formal task.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_steps: bool,
    /// The explanation speaks of this column.
    pub mark: usize,
    pub signals: Vec<Wave>,
}

impl Waves {
    /// Returns waves whose columns are known by their `times` alone.
    pub fn at_times(instance: &str, times: Vec<u64>, signals: Vec<Wave>, mark: usize) -> Self {
        let instance = instance.to_owned();
        Self {
            instance,
            has_clock: false,
            clock: None,
            counts: Vec::new(),
            skipped: 0,
            has_steps: false,
            mark,
            times,
            signals,
        }
    }

    /// Returns the waves of these `steps` of a formal task, with the last one marked.
    pub fn of_steps(instance: &str, steps: std::ops::Range<usize>, signals: Vec<Wave>) -> Self {
        let (skipped, mark) = (steps.start as u64, steps.len().saturating_sub(1));
        Self {
            skipped,
            has_steps: true,
            ..Self::at_times(instance, steps.map(|step| step as u64).collect(), signals, mark)
        }
    }

    /// Whether some signal differs from the original's.
    pub fn differ(&self) -> bool {
        self.signals.iter().any(|wave| !wave.mutant.is_empty())
    }

    /// Keeps at most this many columns `before` and `after` the marked one.
    pub fn around_mark(mut self, before: usize, after: usize) -> Self {
        fn keep<T>(values: &mut Vec<T>, kept: &std::ops::Range<usize>) {
            values.truncate(kept.end);
            values.drain(..kept.start.min(values.len()));
        }
        let kept = self.mark.saturating_sub(before)..self.mark + after + 1;
        [&mut self.times, &mut self.counts].into_iter().for_each(|values| keep(values, &kept));
        self.signals
            .iter_mut()
            .flat_map(|wave| [&mut wave.original, &mut wave.mutant])
            .for_each(|values| keep(values, &kept));
        Self { mark: self.mark - kept.start, skipped: self.skipped + kept.start as u64, ..self }
    }

    /// Describes when `column` starts, as in `cycle 18 of clk (time 185)`. Cycle 0 starts with the first active edge.
    pub fn when(&self, column: usize) -> String {
        let (sample, time) = (self.skipped + column as u64, self.times.get(column).copied().unwrap_or(0));
        let timed = if time > 0 { format!(" (time {time})") } else { String::new() };
        match (&self.clock, self.counts.get(column).copied()) {
            _ if self.has_steps => format!("step {sample}"),
            (Some(clock), Some(edges @ 1..)) => format!("cycle {} of {clock}{timed}", edges - 1),
            (Some(clock), _) => format!("time {time}, before the first edge of {clock}"),
            (None, None) if self.has_clock => format!("cycle {}{timed}", sample / 2),
            (None, count) if time == 0 && count.unwrap_or(sample) > 0 => {
                format!("change {} of its inputs", count.unwrap_or(sample))
            }
            (None, _) => format!("time {time}"),
        }
    }
}

/// Converts binary digits to hexadecimal. A digit with an `x` or `z` among its bits becomes that letter.
pub fn hexadecimal(bits: &str) -> String {
    let value = |nibble: &[u8]| nibble.iter().fold(0, |value, bit| 2 * value + u32::from(bit - b'0'));
    let digit = |nibble: &[u8]| match nibble.iter().find(|bit| !matches!(bit, b'0' | b'1')) {
        Some(&unknown) => char::from(unknown),
        None => char::from_digit(value(nibble), 16).unwrap_or('?'),
    };
    bits.as_bytes().rchunks(4).rev().map(digit).collect()
}

/// Writes binary digits as a literal, in a base in which they can be told from the `other` ones.
pub fn shown_against(bits: &str, other: &str) -> String {
    match bits.len() {
        1 => bits.to_owned(),
        _ if hexadecimal(bits) == hexadecimal(other) => format!("'b{bits}"),
        _ => format!("'h{:0>1}", hexadecimal(bits).trim_start_matches('0')),
    }
}
