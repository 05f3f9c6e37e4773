//! Lists the logic in the targets for which the operators make no mutant at all.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;

use crate::config::{Config, normalise};
use crate::mutant::Mutant;
use crate::tools::text::first_few;
use crate::verilog::{Logic, Reason};

const MOST_NAMED_LINES: usize = 8;

/// These lines of one file have no mutant, for one reason.
#[derive(Debug, Clone, Serialize)]
pub struct Unmutated {
    pub file: String,
    pub lines: BTreeSet<u32>,
    pub reason: Reason,
}

impl std::fmt::Display for Unmutated {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let lines = first_few(self.lines.iter().map(u32::to_string), MOST_NAMED_LINES, ", ");
        write!(out, "the logic at {}:{lines} has no mutants: {}", self.file, self.reason)
    }
}

/// Returns those pieces of `logic` that none of the `mutants` changes. Each list of pieces has its target's name.
pub fn find(config: &Config, logic: &[(String, Vec<Logic>)], mutants: &[Mutant]) -> Vec<Unmutated> {
    let mut starts = HashMap::<_, Vec<_>>::new();
    for of_file in mutants.chunk_by(|left, right| left.source.path() == right.source.path()) {
        let edits = of_file.iter().flat_map(|mutant| mutant.patch.edits());
        starts.entry(of_file[0].source.path()).or_default().extend(edits.map(|edit| edit.span.start));
    }
    starts.values_mut().for_each(|starts| starts.sort_unstable());
    let mut lines = BTreeMap::<_, BTreeSet<_>>::new();
    for (target, pieces) in logic {
        let starts = starts.get(target.as_str()).map_or(&[][..], Vec::as_slice);
        for Logic { place, span, reason } in pieces {
            let file = match span {
                Some(span) => {
                    let next = starts.get(starts.partition_point(|&start| start < span.start));
                    next.is_none_or(|&start| start >= span.end).then(|| target.clone())
                }
                None => Some(config.name_or_path(&normalise(&config.root.join(&*place.file))))
                    .filter(|header| !config.targets.contains(header)),
            };
            file.into_iter().for_each(|file| _ = lines.entry((file, *reason)).or_default().insert(place.line));
        }
    }
    lines.into_iter().map(|((file, reason), lines)| Unmutated { file, lines, reason }).collect()
}
