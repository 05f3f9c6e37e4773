//! Works out which steps use the files of earlier ones. A test needs those to run first, and is as stale as they are.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use crate::campaign::sandbox::Footprint;
use crate::mutant::Step;
use crate::verilog;

/// Each list has one entry for each step.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Dependencies {
    /// These are the positions of all the earlier steps that the step needs, directly or not.
    pub needs: Vec<BTreeSet<usize>>,
    /// Tests that could disturb each other are in one group, and keep their order. It is named by its first position.
    pub groups: Vec<usize>,
    /// The step's simulation was not watched, as in a container, or it has none. So it may read any file of the design.
    pub is_unseen: Vec<bool>,
}

impl Dependencies {
    /// Returns the dependencies of `count` steps that each need all the earlier ones.
    pub fn chain(count: usize, is_unseen: Vec<bool>) -> Self {
        Self { needs: (0..count).map(|position| (0..position).collect()).collect(), groups: vec![0; count], is_unseen }
    }

    /// There is a footprint for each step. The config has the `configured` steps, and `snapshot` holds the user's files.
    pub fn of(steps: &[Step], footprints: &[Footprint], configured: &[Step], snapshot: &Path) -> Self {
        let mut found = Self { needs: Vec::new(), groups: (0..steps.len()).collect(), is_unseen: Vec::new() };
        let (mut writers, mut users) = (HashMap::<_, Vec<usize>>::new(), HashMap::<_, Vec<usize>>::new());
        let own_build = configured.first().is_some_and(Step::is_build);
        for (position, footprint) in footprints.iter().enumerate() {
            let mut needs =
                BTreeSet::from_iter((own_build && position > 0 && configured.contains(&steps[position])).then_some(0));
            let files = footprint.files.iter().map(|(name, used)| ((false, name), used));
            for (file @ (is_temporary, name), used) in
                files.chain(footprint.temporary.iter().map(|(name, used)| ((true, name), used)))
            {
                // `make` and `rm` look at a file before they replace it, and tools look through old temporary files.
                if used.is_read() || !used.is_changed() && !is_temporary {
                    needs.extend(writers.get(&file).into_iter().flatten());
                    users.entry(file).or_default().push(position);
                }
                if used.written || used.is_changed() && !is_temporary && snapshot.join(name).is_file() {
                    writers.entry(file).or_default().push(position);
                    users.get(&file).into_iter().flatten().for_each(|&user| found.join(steps, user, position));
                }
            }
            needs = needs.iter().flat_map(|&need| found.needs[need].iter().copied().chain([need])).collect();
            let reads_verilog = |&at: &usize| {
                footprints[at].files.iter().any(|(name, used)| used.is_read() && verilog::is_source(name))
            };
            let is_unseen = !steps[position].is_build() && !needs.iter().chain([&position]).any(reads_verilog);
            if is_unseen {
                needs.extend(0..position);
            }
            needs.iter().for_each(|&need| found.join(steps, need, position));
            found.is_unseen.push(is_unseen || needs.iter().any(|&need| found.is_unseen[need]));
            found.needs.push(needs);
        }
        found
    }

    /// Puts two tests into one group. Builds come first in any case.
    fn join(&mut self, steps: &[Step], one: usize, other: usize) {
        let (kept, gone) = (self.groups[one].min(self.groups[other]), self.groups[one].max(self.groups[other]));
        if kept != gone && !steps[one].is_build() && !steps[other].is_build() {
            self.groups.iter_mut().filter(|group| **group == gone).for_each(|group| *group = kept);
        }
    }

    /// Returns the builds, and then the groups from the last to the first. A run in this order shows whether the tests
    /// depend on each other in a way that was not seen.
    pub fn reversed(&self, steps: &[Step]) -> Vec<usize> {
        let mut order = Vec::from_iter(0..steps.len());
        order.sort_by_key(|&at| (!steps[at].is_build()).then_some(std::cmp::Reverse(self.groups[at])));
        order
    }
}
