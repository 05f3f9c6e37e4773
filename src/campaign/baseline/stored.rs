//! Keeps beside the baseline's logs what is needed to read them again under other patterns.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Baseline;
use super::printed::{Printed, transcript};
use crate::campaign::Project;
use crate::campaign::exec::StepTexts;
use crate::campaign::inputs::Inputs;
use crate::campaign::oracle::{self, Evidence};
use crate::config::Patterns;
use crate::mutant::{Digest, Step, StoredStep};
use crate::store::logs::{self, LogOwner, Logs};

#[derive(Serialize, Deserialize)]
pub struct StoredBaseline {
    /// This is [`Inputs::work`].
    work: Digest,
    steps: Vec<StepNotes>,
    is_deterministic: bool,
    /// Lines of these shapes have a time in them.
    varying: BTreeSet<String>,
    #[serde(skip)]
    logs: Logs,
}

#[derive(Serialize, Deserialize)]
struct StepNotes {
    step: Step,
    record: StoredStep,
    reads_unlisted_logs: bool,
}

/// The baseline as it reads under some patterns.
pub struct Reading {
    /// Each step has its evidence, and whether that includes logs which the config does not list.
    pub steps: Vec<(Step, Evidence, bool)>,
    pub printed: Printed,
    pub patterns: Patterns,
}

impl StoredBaseline {
    pub(super) fn store(baseline: &Baseline, project: &Project) -> Result<()> {
        let steps = baseline.expected.iter().map(|expected| &expected.baseline).map(|run| StepNotes {
            step: run.step.clone(),
            record: run.stored(),
            reads_unlisted_logs: run.reads_unlisted_logs,
        });
        let Printed { transcript, is_deterministic } = &baseline.printed;
        let (work, varying, logs) = (baseline.inputs.work(), transcript.varying.clone(), Logs::default());
        let stored = Self { work, steps: steps.collect(), is_deterministic: *is_deterministic, varying, logs };
        let path = logs::folder(&project.results.path, LogOwner::Baseline).join(logs::ATTACHMENTS);
        crate::store::atomic::write_text(&path, &serde_json::to_string(&stored)?)
    }

    /// Returns the last baseline, if it did the same work as that of `inputs`.
    pub fn of(project: &Project, inputs: &Inputs) -> Option<Self> {
        let path = logs::folder(&project.results.path, LogOwner::Baseline).join(logs::ATTACHMENTS);
        let stored: Self = serde_json::from_slice(&std::fs::read(path).ok()?).ok()?;
        let logs = logs::read(&project.results.path, LogOwner::Baseline)?;
        Some(Self { logs, ..stored }).filter(|stored| stored.work == inputs.work())
    }

    /// Returns `None` if the logs are not whole, or show no pass under these `patterns`.
    pub fn read(&self, project: &Project, patterns: Patterns) -> Option<Reading> {
        let with_varying = |mut transcript: oracle::Transcript| {
            transcript.varying.clone_from(&self.varying);
            transcript
        };
        let step = |notes: &StepNotes| {
            let texts = StepTexts::stored(&notes.record, &self.logs)?;
            let reads_unlisted_logs = texts.calls_for_unlisted_logs(&project.config, &patterns);
            let mut evidence = texts.evidence(notes.step.kind, reads_unlisted_logs, &patterns, project.config.oracle);
            evidence.transcript = evidence.transcript.map(with_varying);
            let is_sound = oracle::judge_baseline(&evidence, &patterns).is_pass();
            (is_sound && (notes.reads_unlisted_logs || !reads_unlisted_logs))
                .then(|| (notes.step.clone(), evidence, reads_unlisted_logs))
        };
        let steps = self.steps.iter().map(step).collect::<Option<_>>()?;
        let transcript = with_varying(transcript(&self.logs, &patterns));
        Some(Reading { steps, printed: Printed { transcript, is_deterministic: self.is_deterministic }, patterns })
    }
}
