//! Picks the signals worth drawing from a window of both runs.

use indexmap::IndexSet;

use super::trace::TraceKey;
use crate::mutant::{Wave, Waves};
use crate::verilog::instrument::monitor::{MonitoredModule, MutantPlace, SignalDirection};

const MAX_DIFFERING_SIGNALS: usize = 12;
const MAX_SIGNALS: usize = 32;

/// Each sample's time, and its value for each of the module's signals.
type Window<'w> = &'w [(u64, Vec<String>)];

/// The clocks, the signals that the difference has `reached`, those of the mutated statement, and the ports.
pub fn of(
    module: &MonitoredModule,
    key: &TraceKey,
    skipped: u64,
    [original, mutated]: [Window<'_>; 2],
    reached: &IndexSet<usize>,
    place: &MutantPlace,
    mark: usize,
) -> Waves {
    let signals_where = |wanted: &dyn Fn(&str, SignalDirection) -> bool| {
        (0..module.signals.len())
            .filter(|&at| wanted(&module.signals[at].name, module.signals[at].direction))
            .collect::<Vec<_>>()
    };
    let clocks = signals_where(&|name, _| module.clocks.iter().any(|clock| clock == name));
    let named =
        signals_where(&|name, _| place.module == Some(key.module) && place.names.iter().any(|named| named == name));
    let ports = signals_where(&|_, direction| direction != SignalDirection::Internal);
    let chosen: IndexSet<_> = clocks
        .into_iter()
        .chain(reached.iter().copied().take(MAX_DIFFERING_SIGNALS))
        .chain(named)
        .chain(ports)
        .collect();
    let wave = |at: usize| {
        let [original, mutant] =
            [original, mutated].map(|window| window.iter().map(|(_, values)| values[at].clone()).collect::<Vec<_>>());
        Wave {
            name: module.signals[at].name.clone(),
            mutant: if mutant == original { Vec::new() } else { mutant },
            original,
        }
    };
    // A clocked sample ends its column, which has started with the one before.
    let has_clock = !module.clocks.is_empty();
    let times = original
        .first()
        .filter(|_| has_clock)
        .into_iter()
        .chain(original)
        .map(|(time, _)| *time)
        .take(original.len())
        .collect();
    let signals =
        chosen.into_iter().filter(|&at| module.signals[at].bounds.is_none()).take(MAX_SIGNALS).map(wave).collect();
    Waves { instance: key.instance.trim_start_matches("TOP.").to_owned(), has_clock, skipped, times, mark, signals }
}
