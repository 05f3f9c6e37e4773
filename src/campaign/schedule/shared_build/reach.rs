//! Learns, from a run with probes, which tests each mutant could matter to.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::builder::GuardBuilder;
use crate::campaign::baseline::Baseline;
use crate::campaign::exec::{Executor, SandboxState, Slot, StepRecord};
use crate::pool::Lease;
use crate::verilog::instrument::guard::{GuardMode, GuardSite, GuardedMutant, Guards};
use crate::verilog::instrument::protocol::Recording;

/// Probes only save time, so they get fewer builds than guards do.
const BUILD_BUDGET: usize = 3;

#[derive(Debug, Default)]
pub struct Reach {
    /// The key is the test's position. A test whose recording cannot be trusted has none.
    recordings: HashMap<usize, Recording>,
    /// The mutants with these numbers had a probe.
    probed: HashSet<u32>,
}

impl Reach {
    pub async fn learn(executor: &Executor, baseline: &Baseline, lease: &Lease, guards: &Guards) -> Result<Self> {
        if !baseline.printed.is_deterministic {
            return Ok(Self::default());
        }
        let builder = GuardBuilder { executor, baseline, mode: GuardMode::Probe };
        let mut workspace = executor.workspaces.get(lease, Slot::Plain).await?;
        let built = builder.build_sound_part(&mut workspace, guards, BUILD_BUDGET).await?;
        let Some((probed, first)) = built else { return Ok(Self::default()) };
        let second = builder.run(&mut workspace, SandboxState::Built, &executor.tests()).await?;
        let is_trusted = |step: &StepRecord| {
            let repeats = second.step(step.position).is_some_and(|again| again.recording == step.recording);
            repeats && second.has_passed() && step.recording.ran_only(None)
        };
        let trusted = first.steps.into_iter().filter(is_trusted);
        Ok(Self {
            recordings: trusted.map(|step| (step.position, step.recording)).collect(),
            probed: probed.members().filter(|(site, _)| site.is_probed()).map(|(_, member)| member.number).collect(),
        })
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
}
