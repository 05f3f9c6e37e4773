//! Keeps the last baseline that passed, so that its logs can be read again under other patterns.

use std::collections::BTreeSet;
use std::path::PathBuf;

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
use crate::store::Database;
use crate::store::logs::Logs;

const NOTE: &str = "baseline";

#[derive(Serialize, Deserialize)]
pub struct StoredBaseline {
    /// This has the [`Inputs::work`] of each test.
    #[serde(default)]
    works: BTreeSet<Digest>,
    steps: Vec<StepNotes>,
    is_deterministic: bool,
    /// Lines of these shapes have a time in them.
    varying: BTreeSet<String>,
    /// These are copies, since a baseline that fails replaces the logs in the results folder.
    console: String,
    files: Vec<(PathBuf, String)>,
}

#[derive(Serialize, Deserialize)]
struct StepNotes {
    step: Step,
    record: StoredStep,
    has_unread_logs: bool,
}

/// The baseline as it reads under some patterns.
pub struct Reading {
    /// Each step has its evidence, and whether that includes logs which the config does not list.
    pub steps: Vec<(Step, Evidence, bool)>,
    pub printed: Printed,
    pub patterns: Patterns,
}

impl StoredBaseline {
    pub(super) fn store(baseline: &Baseline, logs: &Logs, project: &Project) -> Result<()> {
        let steps = baseline.expected.iter().map(|expected| &expected.baseline).map(|run| StepNotes {
            step: run.step.clone(),
            record: run.stored(),
            has_unread_logs: run.has_unread_logs,
        });
        let Printed { transcript, is_deterministic } = &baseline.printed;
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let stored = Self {
            works: baseline.tests.iter().map(|test| test.inputs.work()).collect(),
            steps: steps.collect(),
            is_deterministic: *is_deterministic,
            varying: transcript.varying.clone(),
            console: text(&logs.console),
            files: logs.files.iter().map(|(name, content)| (name.clone(), text(content))).collect(),
        };
        stored.store_in(&project.database(&mut Vec::new())?)
    }

    pub fn store_in(&self, database: &Database) -> Result<()> {
        database.set_note(NOTE, self)
    }

    pub fn last(database: &Database) -> Result<Option<Self>> {
        database.note(NOTE)
    }

    /// Whether this baseline did the same work as that of `inputs`.
    pub fn belongs_to(&self, inputs: &Inputs) -> bool {
        self.works.contains(&inputs.work())
    }

    /// Returns `None` if the logs are not whole, or show no pass under these `patterns`.
    pub fn read(&self, project: &Project, patterns: Patterns) -> Option<Reading> {
        let files = self.files.iter().map(|(name, content)| (name.clone(), content.clone().into_bytes()));
        let logs = Logs { console: self.console.clone().into_bytes(), files: files.collect() };
        let with_varying = |mut transcript: oracle::Transcript| {
            transcript.varying.clone_from(&self.varying);
            transcript
        };
        let step = |notes: &StepNotes| {
            let texts = StepTexts::stored(&notes.record, &logs)?;
            let reads_unlisted_logs = texts.calls_for_unlisted_logs(&project.config, &patterns);
            let mut evidence = texts.evidence(notes.step.kind, reads_unlisted_logs, &patterns, project.config.oracle);
            evidence.transcript = evidence.transcript.map(with_varying);
            let is_sound = oracle::judge_baseline(&evidence, &patterns).is_pass();
            (is_sound && !(notes.has_unread_logs && reads_unlisted_logs))
                .then(|| (notes.step.clone(), evidence, reads_unlisted_logs))
        };
        let steps = self.steps.iter().map(step).collect::<Option<_>>()?;
        let transcript = with_varying(transcript(&logs, &patterns));
        Some(Reading { steps, printed: Printed { transcript, is_deterministic: self.is_deterministic }, patterns })
    }
}
