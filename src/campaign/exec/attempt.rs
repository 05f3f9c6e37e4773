//! What the executor is asked to run, and the record that it gives back.

use std::sync::Arc;
use std::time::Duration;

use crate::campaign::Activity;
use crate::campaign::oracle::Evidence;
use crate::mutant::{Hang, InputsId, LogParts, Outcome, Step, StepOutcome, StoredStep, Verdict};
use crate::store::logs::Logs;
use crate::tools::process::{Depth, Limits, ResourceUsage, Trace};
use crate::tools::text;
use crate::verilog::instrument::protocol::{Instructions, Recording};

/// A file's name from the design root, and the content that it is to have in the sandbox.
pub type Replacement = (String, Vec<u8>);

/// What the sandbox is to hold when the first step starts.
#[derive(Clone, Copy)]
pub enum SandboxState<'s> {
    /// It holds the snapshot, with these files replaced.
    Fresh(&'s [Replacement]),
    /// It holds the snapshot and the build that it has kept.
    Built,
    /// It holds whatever the last step has left.
    Unchanged,
}

/// How a step passed on the unchanged design, and the limits that follow from that.
#[derive(Debug, Clone)]
pub struct Expectation {
    pub baseline: StepRecord,
    pub limits: Limits,
    /// A mutant may have this many clock edges. It is known only where the baseline's were counted.
    pub edge_limit: Option<u64>,
}

pub struct RunRequest<'r> {
    pub activity: Activity,
    pub start: SandboxState<'r>,
    /// The positions of the steps to run, in order. With `None`, all run.
    pub steps: Option<&'r [usize]>,
    /// There is one for each of the executor's steps, or none for the baseline's first run.
    pub expected: &'r [Expectation],
    /// Later tests run even after one has failed.
    pub exhaustive: bool,
    pub instructions: Instructions,
    /// The steps are watched this closely, if they can be watched at all.
    pub depth: Depth,
    /// The steps run as they would by hand: to their end or their limits, and without bitmoth's cache for compilers.
    pub is_plain: bool,
}

impl<'r> RunRequest<'r> {
    /// Asks for every step, up to the first that fails.
    pub fn new(activity: Activity, start: SandboxState<'r>, expected: &'r [Expectation]) -> Self {
        let (steps, exhaustive, instructions, is_plain) = Default::default();
        Self { activity, start, steps, expected, exhaustive, instructions, depth: Depth::Programs, is_plain }
    }

    /// Asks for only the steps at these `positions`.
    pub fn only(self, positions: &'r [usize]) -> Self {
        Self { steps: Some(positions), ..self }
    }
}

/// What happened in one step, and the outcome that the oracle gave it.
#[derive(Debug, Clone)]
pub struct StepRecord {
    /// This is the step's place among the executor's steps.
    pub position: usize,
    pub step: Step,
    pub outcome: Outcome,
    pub evidence: Evidence,
    pub recording: Recording,
    /// This is the time on the wall clock.
    pub elapsed: Duration,
    pub usage: ResourceUsage,
    pub output_length: usize,
    /// This is the size of the largest file that the step wrote.
    pub largest_file: u64,
    pub logs: LogParts,
    /// This is kept only if more than the programs was watched.
    pub trace: Option<Arc<Trace>>,
    /// The output said nothing of a pass, so logs that the config does not list were read too.
    pub reads_unlisted_logs: bool,
    /// The step wrote files that look like logs, and those that the config does not list were not read.
    pub has_unread_logs: bool,
}

impl StepRecord {
    pub fn stored(&self) -> StoredStep {
        StoredStep { ending: self.evidence.ending.clone(), logs: self.logs.clone() }
    }

    pub fn reason(&self) -> String {
        self.outcome.describe(&self.step.subject())
    }
}

/// One run of some steps in one sandbox.
#[derive(Debug, Default)]
pub struct Attempt {
    pub steps: Vec<StepRecord>,
    pub logs: Logs,
}

impl Attempt {
    /// Returns an attempt in which nothing ran, and whose log is one `line` that says why.
    pub fn with_log(line: &str) -> Self {
        Self { steps: Vec::new(), logs: Logs { console: format!("{line}\n").into_bytes(), files: Vec::new() } }
    }

    /// Returns the outcome of each step, to be stored under these `inputs`.
    pub fn outcomes(&self, inputs: InputsId) -> Vec<StepOutcome> {
        let outcome = |run: &StepRecord| StepOutcome {
            kind: Some(run.step.kind),
            test: run.step.name.clone(),
            outcome: run.outcome.clone(),
            inputs,
            millis: run.elapsed.as_millis() as u64,
            record: Some(Box::new(run.stored())),
        };
        self.steps.iter().map(outcome).collect()
    }

    pub fn step(&self, position: usize) -> Option<&StepRecord> {
        self.steps.iter().find(|step| step.position == position)
    }

    /// Returns the first step that did not pass.
    pub fn failure(&self) -> Option<&StepRecord> {
        self.steps.iter().find(|step| !step.outcome.is_pass())
    }

    pub fn has_passed(&self) -> bool {
        self.failure().is_none()
    }

    pub fn verdict(&self) -> Verdict {
        self.failure().map_or(Verdict::Survived, |step| step.outcome.verdict())
    }

    /// A test that timed out while it was idle may only have waited for a slow disk, a server or a licence.
    pub fn timed_out_while_idle(&self) -> bool {
        let slept = |step: &StepRecord| step.usage.asleep > step.usage.running / 2;
        self.failure().is_some_and(|step| matches!(step.outcome, Outcome::Hung(Hang::Time(_))) && slept(step))
    }

    /// Returns how much of the time went to building, and how much to the rest.
    pub fn times(&self) -> (Duration, Duration) {
        let building = |run: &StepRecord| if run.step.is_build() { run.elapsed } else { run.usage.building };
        let build_time = self.steps.iter().map(building).sum();
        (build_time, self.steps.iter().map(|run| run.elapsed).sum::<Duration>().saturating_sub(build_time))
    }

    /// Returns all that the steps printed and logged, as plain text.
    pub fn log(&self) -> String {
        text::plain(&self.logs.joined())
    }
}
