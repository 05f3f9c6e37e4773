//! Puts into words a difference that has been seen, from a window of both runs around it.

use std::collections::BTreeMap;

use anyhow::Result;
use indexmap::IndexSet;
use serde_json::json;

use super::monitored_design::MonitoredDesign;
use super::trace::{Differences, SamplePosition, SampledValues, TraceKey, Traces};
use super::waves;
use crate::mutant::{Diagnosis, DiagnosisKind, Waves, hexadecimal};
use crate::tools::text::first_few;
use crate::verilog::instrument::monitor::{MonitoredModule, MutantPlace, SignalDirection};
use crate::verilog::instrument::protocol::Sampling;

/// A window starts this many samples before the difference.
const SAMPLES_BEFORE: u64 = 32;
const WINDOW_SAMPLES: u64 = 128;
const MAX_NAMED_SIGNALS: usize = 5;

/// Where the digests of an instance differ.
pub struct FirstDifference<'s> {
    pub key: &'s TraceKey,
    pub position: SamplePosition,
    pub found: Differences,
    /// Whether the difference is in an output that the testbench sees.
    pub is_at_output: bool,
}

/// A column of the window, and a signal of the module.
type WindowCell = (usize, usize);

fn is_instead_of(mutated: &str, original: &str) -> String {
    let shown = |bits: &str| match bits.len() {
        1 => bits.to_owned(),
        _ if hexadecimal(mutated) == hexadecimal(original) => format!("'b{bits}"),
        _ => format!("'h{:0>1}", hexadecimal(bits).trim_start_matches('0')),
    };
    format!("is {} instead of {}", shown(mutated), shown(original))
}

/// Diagnoses a mutant that changes the output `name`, and others like it, only while their `flag` is low.
fn only_while_idle(module: &MonitoredModule, name: &str, flag: &str, seen: &str) -> Diagnosis {
    let known = module.terms.compare_when.iter().map(|(output, when)| (output, &when.text));
    let guessed = module.guessed_flags.iter().filter(|(_, other)| *other == flag);
    let conditions: BTreeMap<_, _> = guessed.chain(known).collect();
    let pairs = conditions.into_iter().map(|(output, when)| format!("{}: {}", json!(output), json!(when)));
    let line = format!("\"compare_when\": {{{}}}", Vec::from_iter(pairs).join(", "));
    let explanation = format!("{seen} It differs only while `{flag}` is low.");
    Diagnosis::new(DiagnosisKind::NotDetected, format!("`{name}` differs only while `{flag}` is low"), explanation)
        .advising(&format!("add a check, or if it does not count then, put {line} in the config"))
}

impl FirstDifference<'_> {
    fn first_sample(&self) -> u64 {
        self.position.1.saturating_sub(SAMPLES_BEFORE)
    }

    /// Returns the window of samples around the difference.
    pub fn sampling(&self) -> Sampling {
        Sampling::Values { first: self.first_sample(), count: WINDOW_SAMPLES }
    }

    /// Describes the difference. `sides` are the traces of the original and of the mutant, both with this window.
    pub fn explain(
        &self,
        monitored: &MonitoredDesign<'_>,
        place: &MutantPlace,
        sides: [&Traces; 2],
    ) -> Result<(Diagnosis, Option<Waves>)> {
        let Self { key, position: (simulation, _), found, is_at_output } = *self;
        let (module, first) = (&monitored.monitors.modules[key.module], self.first_sample());
        let (original, mutated) = (sides[0].window(key, simulation)?, sides[1].window(key, simulation)?);
        // After the signals, a sample has the value of each condition.
        let conditions = &module.terms.compare_when;
        let is_whole = |(_, values): &SampledValues| values.len() == module.signals.len() + conditions.len();
        let columns =
            original.iter().zip(&mutated).take_while(|(ours, theirs)| is_whole(ours) && is_whole(theirs)).count();
        let values =
            |&(column, signal): &WindowCell| (original[column].1[signal].as_str(), mutated[column].1[signal].as_str());
        let differs = |cell: &WindowCell| cell.0 < columns && values(cell).0 != values(cell).1;
        let cells = (0..columns).flat_map(|column| (0..module.signals.len()).map(move |signal| (column, signal)));
        let differing: Vec<_> =
            cells.filter(|cell| differs(cell) && (!place.is_race || differs(&(cell.0 + 1, cell.1)))).collect();

        let is_output = |&&(column, signal): &&WindowCell| {
            let condition = conditions.keys().position(|name| *name == module.signals[signal].name);
            let counts = condition.is_none_or(|at| original[column].1[module.signals.len() + at] == "1");
            is_at_output && counts && module.signals[signal].direction == SignalDirection::Output
        };
        let is_target = |cell: &&WindowCell| place.targets.contains(&module.signals[cell.1].name);
        // No check could expect a value of an output that is x in the original.
        let is_known = |cell: &&WindowCell| {
            values(cell).0.bytes().zip(values(cell).1.bytes()).any(|(ours, theirs)| ours != theirs && ours != b'x')
        };
        let goes_on = found.outputs.last.is_some_and(|last| last >= (simulation, first + WINDOW_SAMPLES));
        // Where a flag and the data that it guards go wrong together, the flag is the one to check.
        let known_outputs = differing.iter().filter(is_output).filter(is_known);
        let output = known_outputs.min_by_key(|cell| (cell.0, values(cell).1.contains('x')));
        let output = output.or(differing.iter().find(is_output).filter(|_| goes_on));
        let inner = differing.iter().filter(is_known).find(is_target).or(differing.iter().find(is_known));
        let Some(cell @ &(column, signal)) = output.or(inner).or(differing.first()) else {
            let has_same_edges = original.iter().map(|(time, _)| time).eq(mutated.iter().map(|(time, _)| time));
            if is_at_output || module.clocks.is_empty() || has_same_edges {
                return Ok((Diagnosis::unknown("a difference did not come again in a second run"), None));
            }
            let cause = format!("the clock of {} runs differently, and no output differs", module.name);
            let explanation = format!("In {}, {cause}.", key.instance);
            return Ok((Diagnosis::new(DiagnosisKind::NotPropagated, cause, explanation), None));
        };

        let others = differing.iter().filter(is_output).chain(&differing).map(|&(_, signal)| signal);
        let reached: IndexSet<_> = [signal].into_iter().chain(others).collect();
        let waves = waves::of(module, key, first, [&original[..columns], &mutated[..columns]], &reached, place, column);
        let (name, when) = (&module.signals[signal].name, waves.when(column));
        let test_name = monitored.executor.steps[key.test].name.as_ref();
        let test = test_name.map(|name| format!(" of the test `{name}`")).unwrap_or_default();
        let seen = if module.signals[signal].bounds.is_some() {
            "differs".to_owned()
        } else {
            is_instead_of(values(cell).1, values(cell).0)
        };
        let diagnosis = if output.is_some() {
            let explanation = format!("Output `{name}` {seen} at {when}{test}, and no check noticed.");
            let cause = format!("no test checks `{name}` when it differs");
            let flag =
                module.guessed_flags.get(name).filter(|_| !found.is_seen_while_valid && !conditions.contains_key(name));
            match flag {
                Some(flag) => only_while_idle(module, name, flag, &explanation),
                None => Diagnosis::new(DiagnosisKind::NotDetected, cause, explanation),
            }
        } else {
            let others = reached.iter().skip(1).map(|&signal| format!("`{}`", module.signals[signal].name));
            let others = first_few(others, MAX_NAMED_SIGNALS, ", ");
            let spread = if reached.len() == 1 { String::new() } else { format!(", and that reaches {others}") };
            let end = if is_at_output {
                "outputs differ only while they are x in the original"
            } else if conditions.contains_key(name) {
                "only while `compare_when` says that it does not count"
            } else {
                "no output of the design differs"
            };
            let explanation = format!("`{name}` in {} {seen} at {when}{test}{spread}, but {end}.", waves.instance);
            let cause = format!("a change of `{name}` in {} reaches no output", module.name);
            Diagnosis::new(DiagnosisKind::NotPropagated, cause, explanation)
        };
        Ok((diagnosis, Some(waves)))
    }
}
