//! Finds where a signal first differs between a run of the original and one of a mutant.

use std::io;
use std::ops::{ControlFlow, Range};

use super::trace::{Moment, TraceKey, Traces, replay};

#[derive(Clone, Copy)]
pub struct Runs<'r> {
    pub original: &'r Traces,
    pub mutated: &'r Traces,
}

#[derive(Debug, Clone)]
pub struct Difference {
    pub key: TraceKey,
    pub column: String,
    pub signal: usize,
    pub moment: Moment,
    pub tick: u64,
    pub original: String,
    pub mutated: String,
    /// Some bit differs that is no x in the original, so a check could expect a value of it.
    pub is_known: bool,
    /// It has differed before, but only in bits that are x in the original.
    pub follows_unknown: bool,
}

impl Difference {
    /// The smallest of these is the difference that is most worth telling. Where a flag and the data that it guards go
    /// wrong together, the flag is the one to check.
    pub fn order(&self) -> impl Ord + use<> {
        (!self.is_known, self.key.test, self.moment, self.mutated.contains('x'), self.signal)
    }
}

impl Runs<'_> {
    /// Returns the moments of one `simulation` in which both runs wrote all signals of the trace `key`.
    pub fn window(&self, key: &TraceKey, simulation: usize) -> Option<Range<u64>> {
        let [ours, theirs] = [self.original, self.mutated].map(|run| run.all.get(key)?.windows.get(simulation));
        Some(ours?.start.max(theirs?.start)..ours?.end.min(theirs?.end))
    }

    /// Returns the first difference in `column` that a check could see, or else the first of any kind. It counts only
    /// while the signal `gate` is true in the original. Only a column that `is_whole` is compared outside the window.
    pub fn first_difference(
        &self,
        key: &TraceKey,
        column: &str,
        gate: Option<usize>,
        is_whole: bool,
    ) -> io::Result<Option<Difference>> {
        let find = |run: &'_ Traces, name: &str| run.all.get(key)?.columns.get_index_of(name);
        let (Some(ours), Some(theirs)) = (find(self.original, column), find(self.mutated, column)) else {
            return Ok(None);
        };
        let gate = gate.and_then(|signal| find(self.original, &signal.to_string()));
        let sides =
            [(self.original, ours), (self.mutated, theirs)].into_iter().chain(gate.map(|at| (self.original, at)));
        let columns: Vec<_> = sides.map(|(run, at)| &run.all[key].columns[at]).collect();
        let mut found = None::<Difference>;
        if columns[0].digest == columns[1].digest {
            return Ok(found);
        }
        replay(&columns, |moment, tick, values| {
            let (original, mutated) = (&values[0], &values[1]);
            let counts = values.get(2).is_none_or(|gate| gate.contains('1'));
            if original == mutated || original.is_empty() || mutated.is_empty() || !counts {
                return ControlFlow::Continue(());
            }
            let is_known = original.len() != mutated.len()
                || original.bytes().zip(mutated.bytes()).any(|(ours, theirs)| ours != theirs && ours != b'x');
            let is_compared =
                || self.window(key, moment.simulation).is_some_and(|own| is_whole || own.contains(&moment.at));
            if (is_known || found.is_none()) && is_compared() {
                found = Some(Difference {
                    key: key.clone(),
                    column: column.to_owned(),
                    signal: columns[0].signal,
                    moment,
                    tick,
                    original: original.clone(),
                    mutated: mutated.clone(),
                    is_known,
                    follows_unknown: found.is_some(),
                });
            }
            if found.as_ref().is_some_and(|found| found.is_known) {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        })?;
        Ok(found)
    }
}
