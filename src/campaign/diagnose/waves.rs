//! Picks the signals worth drawing from a window of both runs.

use indexmap::IndexSet;

use super::trace::{SampledValues, TraceKey};
use crate::mutant::{Wave, Waves};
use crate::verilog::instrument::monitor::{MonitoredModule, MutantPlace, SignalDirection};

const MAX_DIFFERING_SIGNALS: usize = 12;
const MAX_SIGNALS: usize = 32;

/// Returns the waves of the clocks, of the signals that the difference has `reached`, of those in the mutated
/// statement, and of the ports.
pub fn of(
    module: &MonitoredModule,
    key: &TraceKey,
    skipped: u64,
    [original, mutated]: [&[SampledValues]; 2],
    reached: &IndexSet<usize>,
    place: &MutantPlace,
    mark: usize,
) -> Waves {
    let numbered = || module.signals.iter().enumerate();
    let clocks = numbered().filter(|(_, signal)| module.clocks.contains(&signal.name));
    let named = numbered().filter(|(_, signal)| place.module == Some(key.module) && place.names.contains(&signal.name));
    let ports = numbered().filter(|(_, signal)| signal.direction != SignalDirection::Internal);
    let mut chosen: IndexSet<_> = clocks.map(|(at, _)| at).collect();
    chosen.extend(reached.iter().take(MAX_DIFFERING_SIGNALS));
    chosen.extend(named.chain(ports).map(|(at, _)| at));
    let wave = |at: usize| {
        let [original, mutant] =
            [original, mutated].map(|window| window.iter().map(|(_, values)| values[at].clone()).collect::<Vec<_>>());
        let mutant = if mutant == original { Vec::new() } else { mutant };
        Wave { name: module.signals[at].name.clone(), original, mutant }
    };
    // A clocked sample ends its column, which has started with the one before.
    let has_clock = !module.clocks.is_empty();
    let starts = original.first().filter(|_| has_clock).into_iter().chain(original);
    let times = starts.map(|(time, _)| *time).take(original.len()).collect();
    let signals =
        chosen.into_iter().filter(|&at| module.signals[at].bounds.is_none()).take(MAX_SIGNALS).map(wave).collect();
    Waves { instance: key.instance.trim_start_matches("TOP.").to_owned(), has_clock, skipped, times, mark, signals }
}
