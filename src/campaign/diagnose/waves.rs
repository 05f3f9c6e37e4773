//! Picks the signals worth drawing around a difference, from both runs.

use std::collections::VecDeque;
use std::io;
use std::ops::{ControlFlow, Range};

use indexmap::IndexSet;

use super::difference::{Difference, Runs};
use super::trace::replay;
use crate::mutant::{Wave, Waves};
use crate::verilog::instrument::monitor::{MonitoredModule, SignalDirection};

/// The waves have this many columns before the difference, and this many in all.
const COLUMNS_BEFORE: usize = 32;
const COLUMNS: usize = 128;
const MOST_DIFFERING_SIGNALS: usize = 12;
const MOST_SIGNALS: usize = 32;

/// Returns the ticks that a run has to write for the waves around `difference`.
pub fn ticks_around(difference: &Difference) -> Range<u64> {
    difference.tick.saturating_sub(2 * COLUMNS_BEFORE as u64)..difference.tick + 2 * COLUMNS as u64
}

/// Returns the waves of the clocks, of the `differing` columns, of the signals with these `names`, and of the ports.
/// Returns `None` unless both runs wrote all signals at the moment of the `difference`.
pub fn of(
    module: &MonitoredModule,
    runs: Runs<'_>,
    difference: &Difference,
    differing: &[&str],
    names: &[String],
    has_time: bool,
) -> io::Result<Option<Waves>> {
    let Difference { key, moment: mark, .. } = difference;
    let Some(window) = runs.window(key, mark.simulation).filter(|own| own.contains(&mark.at)) else { return Ok(None) };
    let [ours, theirs] = [runs.original, runs.mutated].map(|run| &run.all[key].columns);
    let with = |is_wanted: &dyn Fn(usize) -> bool| {
        Vec::from_iter(ours.iter().filter(|(_, column)| is_wanted(column.signal)).map(|(name, _)| name.as_str()))
    };
    let is_port = |at: usize| matches!(module.signals[at].direction, SignalDirection::Input | SignalDirection::Output);
    let mut shown: IndexSet<_> = with(&|at| module.clocks.iter().any(|clock| clock.signal == at)).into_iter().collect();
    shown.extend([difference.column.as_str()].iter().chain(differing).take(MOST_DIFFERING_SIGNALS));
    shown.extend([with(&|at| names.contains(&module.signals[at].variable)), with(&is_port)].concat());
    shown.retain(|name| ours.contains_key(*name) && theirs.contains_key(*name));
    shown.truncate(MOST_SIGNALS);

    // A row has each shown column in both runs, and then the original's counts of edges and its conditions.
    let added = with(&|at| module.signals[at].direction == SignalDirection::Added);
    let pairs = shown.iter().flat_map(|name| [&ours[*name], &theirs[*name]]);
    let columns: Vec<_> = pairs.chain(added.iter().map(|name| &ours[*name])).collect();
    let (mut rows, first_tick) = (VecDeque::new(), ticks_around(difference).start);
    replay(&columns, |moment, tick, values| {
        let is_inside = moment.simulation == mark.simulation && window.contains(&moment.at);
        if moment > *mark && (!is_inside || rows.len() == COLUMNS) {
            return ControlFlow::Break(());
        }
        if is_inside && (tick >= first_tick || moment >= *mark) && values.iter().all(|value| !value.is_empty()) {
            rows.push_back((moment.at, tick, values.to_vec()));
        }
        if moment <= *mark && rows.len() > COLUMNS_BEFORE + 1 {
            rows.pop_front();
        }
        ControlFlow::Continue(())
    })?;
    let Some(marked) = rows.iter().position(|(at, ..)| *at == mark.at) else { return Ok(None) };

    let values = |column: usize| Vec::from_iter(rows.iter().map(|(_, _, values)| values[column].clone()));
    let edges = |counter: usize| {
        let column = 2 * shown.len() + added.iter().position(|name| ours[*name].signal == counter)?;
        values(column).iter().map(|bits| u64::from_str_radix(bits, 2).ok()).collect::<Option<Vec<_>>>()
    };
    // A register belongs to its own clock, and any other signal to the clock that had the latest edge.
    let clocks = module.clocks.iter().rev().filter_map(|clock| Some((clock, edges(clock.counter)?)));
    let clock = clocks.max_by_key(|(clock, counts)| {
        let is_own = clock.registers.contains(&module.signals[difference.signal].variable);
        (is_own, (1..=marked).rfind(|&row| counts[row] != counts[row - 1]))
    });
    let wave = |(at, name): (usize, &&str)| {
        let (original, mutant) = (values(2 * at), values(2 * at + 1));
        let name = module.signals[ours[*name].signal].name_at(name.split('.').skip(1));
        Wave { name, mutant: if mutant == original { Vec::new() } else { mutant }, original }
    };
    Ok(Some(Waves {
        instance: key.instance.trim_start_matches("TOP.").to_owned(),
        has_clock: clock.is_some(),
        clock: clock.as_ref().map(|(clock, _)| module.signals[clock.signal].name.trim_end().to_owned()),
        skipped: rows[0].1,
        times: rows.iter().map(|(at, ..)| if has_time { *at } else { 0 }).collect(),
        counts: match clock {
            Some((_, counts)) => counts,
            None => rows.iter().map(|(at, ..)| if has_time { 0 } else { *at }).collect(),
        },
        has_steps: false,
        mark: marked,
        signals: shown.iter().enumerate().map(wave).collect(),
    }))
}
