//! Reads the first run with monitors, which shows the instances, what never changes, and whether the user's terms hold.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::trace::{Column, TraceKey, Traces};
use crate::campaign::exec::Executor;
use crate::error::bad_input;
use crate::verilog::instrument::monitor::{Level, Monitors, SignalDirection};
use crate::verilog::instrument::protocol::{BrokenAssumption, Instance, Recording, Sampling};

/// The run writes this many changes of each signal. One that has fewer is known for all of the simulation.
const FIRST_CHANGES: u32 = 64;
const NEVER: u64 = 1 << 62;

pub fn sampling() -> Sampling {
    Sampling { window: 0..NEVER, most_lines: Some(FIRST_CHANGES), ..Sampling::default() }
}

/// Returns the levels that signals never have, as far as the `first` run has seen all their changes. Its `reports` say
/// which instances there are.
pub fn missing_levels(first: &Traces, reports: &[(usize, Recording)]) -> Vec<Level> {
    let mut seen = BTreeMap::<_, [bool; 2]>::new();
    for (key, trace) in &first.all {
        for columns in Vec::from_iter(trace.columns.values()).chunk_by(|one, other| one.signal == other.signal) {
            let is_cut_short = columns.iter().map(|column| column.lines).sum::<u32>() >= FIRST_CHANGES;
            let levels = seen.entry((key.module, columns[0].signal)).or_default();
            (0..2).for_each(|at| levels[at] |= is_cut_short || columns.iter().any(|column| column.levels[at]));
        }
    }
    for (_, recording) in reports {
        let is_lost = |instance: &&Instance| !recording.traces.contains_key(&(instance.module, instance.path.clone()));
        let lost: BTreeSet<_> = recording.instances.iter().filter(is_lost).map(|instance| instance.module).collect();
        seen.retain(|(module, _), _| !lost.contains(module));
    }
    let missing = |((module, signal), seen): ((usize, usize), [bool; 2])| {
        let levels = [false, true].into_iter().filter(move |&is_true| !seen[usize::from(is_true)]);
        levels.map(move |is_true| Level { module, signal, is_true })
    };
    seen.into_iter().flat_map(missing).collect()
}

/// Icarus elaborates each module that nothing instantiates, unless it is told the top. Nothing drives the inputs of
/// such an instance, so it is no part of the `test`, and nor are those below it.
pub fn drop_unconnected(monitors: &Monitors, test: usize, recording: &mut Recording, first: &mut Traces) {
    let is_unconnected = |root: &&Instance| {
        let key = TraceKey { test, module: root.module, instance: root.path.clone() };
        let is_input =
            |column: &&Column| monitors.modules[root.module].signals[column.signal].direction == SignalDirection::Input;
        let mut inputs =
            first.all.get(&key).into_iter().flat_map(|trace| trace.columns.values()).filter(is_input).peekable();
        !root.path.contains('.') && inputs.peek().is_some() && inputs.all(|column| column.levels == [false; 2])
    };
    let roots: Vec<_> = recording.instances.iter().filter(is_unconnected).cloned().collect();
    recording.instances.retain(|instance| !roots.iter().any(|root| root.holds(&instance.path)));
    first.all.retain(|key, _| key.test != test || !roots.iter().any(|root| root.holds(&key.instance)));
}

/// Fails if the tests break an assumption, or never make a condition true.
pub fn check_terms(executor: &Executor, own_tests: &[usize], reports: &[(usize, Recording)]) -> Result<()> {
    let (project, steps) = (&executor.project, &executor.steps);
    let (terms, config) = (&project.config.terms, project.config.path.display());
    for (test, recording) in reports {
        let Some(BrokenAssumption { number, instance, values, time }) = recording.broken.first() else { continue };
        let Some(assumption) = terms.assume.get(*number) else { continue };
        let shown = |value: &String| match value.split_once('=') {
            Some((name, digits)) => format!("`{name}` is {}{digits}", if digits.len() > 1 { "'h" } else { "" }),
            None => value.clone(),
        };
        let is_own = own_tests.contains(test);
        let remedy = if is_own { "correct the assumption, or the test" } else { "remove that saved test" };
        return Err(bad_input!(
            "{config}: {} breaks `{}` of `assume` at time {time} in {instance}, where {}; {remedy}",
            steps[*test].subject(),
            assumption.text,
            Vec::from_iter(values.iter().map(shown)).join(" and "),
        ));
    }
    let is_counted = |output: &String| reports.iter().any(|(_, recording)| recording.counted.contains(output));
    match terms.compare_when.iter().find(|(output, _)| !is_counted(output)) {
        Some((output, when)) => Err(bad_input!(
            "{config}: `{}` of `compare_when` is true at no time in the tests, so `{output}` would never count; correct it, or add a test",
            when.text
        )),
        None => Ok(()),
    }
}
