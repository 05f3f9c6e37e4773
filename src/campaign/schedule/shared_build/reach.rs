//! Learns, from a run with probes, which tests each mutant could matter to.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::builder::GuardBuilder;
use crate::campaign::exec::attempt::SandboxState;
use crate::campaign::exec::executor::Workspace;
use crate::verilog::instrument::guard::{GuardSite, GuardedMutant, Guards};
use crate::verilog::instrument::protocol::Recording;

/// Fewer builds than for guards: without probes, every mutant merely runs.
const BUILDS: usize = 3;

#[derive(Debug, Default)]
pub struct Reach {
    /// By the test's position. A test whose record cannot be trusted has none.
    records: HashMap<usize, Recording>,
    /// The mutants that had a probe.
    probed: HashSet<u32>,
}

impl Reach {
    pub async fn learn(builder: &GuardBuilder<'_>, workspace: &mut Workspace, guards: &Guards) -> Result<Self> {
        if !builder.calibration.repeats() {
            return Ok(Self::default());
        }
        let Some((probed, first)) = builder.salvage(workspace, guards, BUILDS).await? else {
            return Ok(Self::default());
        };
        let second = builder.run(workspace, SandboxState::Built, &builder.executor.tests()).await?;
        let agreed = first.steps.into_iter().filter(|step| {
            step.record.shows(0) && second.step(step.position).is_some_and(|again| again.record == step.record)
        });
        Ok(Self {
            records: agreed.filter(|_| second.finding.is_none()).map(|step| (step.position, step.record)).collect(),
            probed: probed.members().filter(|(site, _)| site.is_probed()).map(|(_, member)| member.number).collect(),
        })
    }

    /// Whether the mutant's own probe has reported in some test.
    pub fn has_hit(&self, site: &GuardSite, member: &GuardedMutant) -> bool {
        site.is_probed() && self.records.values().any(|record| record.hits.contains(&member.number))
    }

    /// False only where the record shows that the mutant cannot change what the test sees.
    pub fn may_matter(&self, test: usize, site: &GuardSite, member: &GuardedMutant) -> bool {
        self.records.get(&test).is_none_or(|record| {
            record.modules.contains(&site.module())
                && (!self.probed.contains(&member.number) || record.hits.contains(&member.number))
        })
    }
}
