//! Learns, from a run with probes, which tests and which of their cases each mutant could matter to.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;

use super::builder::GuardBuilder;
use crate::campaign::baseline::Baseline;
use crate::campaign::exec::{Executor, KeptBuild, SandboxState, SeenCases, Slot, StepRecord};
use crate::pool::Lease;
use crate::verilog::instrument::guard::{GuardMode, GuardSite, GuardedMutant, Guards};
use crate::verilog::instrument::protocol::{Contact, Recording};

/// Probes only save time, so they get fewer builds than guards do.
const BUILD_BUDGET: usize = 3;

#[derive(Debug, Default)]
pub struct Reach {
    /// The key is the test's position. A test whose recording cannot be trusted has none.
    recordings: HashMap<usize, Recording>,
    /// A test is here if it is also known which of its cases came to what.
    cases: HashMap<usize, SeenCases>,
    /// The mutants with these numbers had a probe.
    probed: HashSet<u32>,
}

impl Reach {
    /// Learns about the tests among these `steps`, and leaves the design with probes in the workspace for the original.
    pub async fn learn(
        executor: &Executor,
        baseline: &Baseline,
        lease: &Lease,
        guards: &Guards,
        steps: &[usize],
    ) -> Result<Self> {
        if !baseline.printed.is_deterministic {
            return Ok(Self::default());
        }
        let is_wanted = |at: &usize| executor.steps[*at].is_build() || steps.contains(at) && !baseline.proves(*at);
        let steps = (0..executor.steps.len()).filter(is_wanted).collect();
        let builder = GuardBuilder { executor, baseline, mode: GuardMode::Probe, steps };
        let mut workspace = executor.workspaces.get(lease, Slot::Original).await?;
        let built = builder.build_sound_part(&mut workspace, guards, BUILD_BUDGET).await?;
        let Some((probed, first)) = built else { return Ok(Self::default()) };
        let second = builder.run(&mut workspace, SandboxState::Built, &builder.tests()).await?;
        workspace.kept_build = second.has_passed().then_some(KeptBuild::Probes);

        let probed = probed.members().filter(|(site, _)| site.is_probed()).map(|(_, member)| member.number).collect();
        let mut reach = Self { probed, ..Self::default() };
        for (StepRecord { position, recording, cases, .. }, again) in first.steps.into_iter().zip(&second.steps) {
            let is_trusted = second.has_passed()
                && [&recording, &again.recording].iter().all(|recording| recording.ran_only(None))
                && (&recording.modules, &recording.hits) == (&again.recording.modules, &again.recording.hits);
            let names = || cases.list.iter().map(|case| &case.name);
            let known = baseline.number_at(position).into_iter().flat_map(|number| &baseline.tests[number].facts.cases);
            let knows_cases = cases.runner.is_some()
                && !cases.is_muddled
                && names().eq(known.map(|case| &case.name))
                && cases.list.iter().map(|case| &case.contacts).eq(again.cases.list.iter().map(|case| &case.contacts));
            if is_trusted {
                reach.recordings.insert(position, recording);
                reach.cases.extend(knows_cases.then_some((position, cases)));
            }
        }
        Ok(reach)
    }

    /// Whether the mutant's own probe has reported in some test.
    pub fn has_hit(&self, site: &GuardSite, member: &GuardedMutant) -> bool {
        site.is_probed() && self.recordings.values().any(|recording| recording.hits.contains(&member.number))
    }

    /// This is false only where the recording shows that the mutant cannot change what the test sees.
    pub fn may_matter(&self, test: usize, site: &GuardSite, member: &GuardedMutant) -> bool {
        self.recordings.get(&test).is_none_or(|recording| {
            recording.modules.contains(&site.module)
                && (!self.probed.contains(&member.number) || recording.hits.contains(&member.number))
        })
    }

    /// Returns the numbers of the test's cases in which the mutant may first matter to a simulation, if that is known.
    pub fn first_cases(&self, test: usize, site: &GuardSite, member: &GuardedMutant) -> Option<BTreeSet<usize>> {
        let SeenCases { list, loose_contacts, .. } = self.cases.get(&test)?;
        let is_probed = self.probed.contains(&member.number);
        let contact = if is_probed { Contact::Hit(member.number) } else { Contact::Module(site.module) };
        let from = loose_contacts.iter().filter(|(_, loose)| *loose == contact).map(|(from, _)| *from).min();
        let mut numbers = BTreeSet::from_iter(from.unwrap_or(list.len())..list.len());
        let mut start = 0;
        for item in list.chunk_by(|one, other| one.name.item == other.name.item) {
            // An item of pytest that simulates nothing may check what another has simulated.
            let is_idle = item[0].name.item.is_some() && item.iter().all(|case| case.contacts.is_empty());
            numbers.extend(
                (0..item.len()).filter(|&at| is_idle || item[at].contacts.contains(&contact)).map(|at| start + at),
            );
            start += item.len();
        }
        Some(numbers)
    }
}
