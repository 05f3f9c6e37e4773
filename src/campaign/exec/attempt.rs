//! What the executor is asked to run, and the record that it gives back.

use std::sync::Arc;
use std::time::Duration;

use super::cases::SeenCases;
use crate::campaign::Activity;
use crate::campaign::oracle::Evidence;
use crate::mutant::{CaseResults, Failure, Hang, LogParts, Mutant, Outcome, ProgramEnd, Step, StoredStep, Verdict};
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
    /// The one step that runs has to show this, since some of its cases are left out.
    pub in_place: Option<&'r Expectation>,
    /// Later tests run even after one has failed.
    pub exhaustive: bool,
    pub instructions: Instructions,
    /// The steps are watched this closely, if they can be watched at all.
    pub depth: Depth,
    /// The steps run as they would by hand: to their end or their limits, and without bitmoth's hooks.
    pub is_plain: bool,
    /// A test goes on after a failure is certain, since its later cases or its files are wanted too.
    pub goes_on_after_failure: bool,
}

impl<'r> RunRequest<'r> {
    /// Asks for every step, up to the first that fails.
    pub fn new(activity: Activity, start: SandboxState<'r>, expected: &'r [Expectation]) -> Self {
        let (steps, exhaustive, instructions, is_plain, goes_on_after_failure) = Default::default();
        let depth = Depth::Programs;
        Self {
            activity,
            start,
            steps,
            expected,
            exhaustive,
            instructions,
            depth,
            is_plain,
            goes_on_after_failure,
            in_place: None,
        }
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
    pub cases: SeenCases,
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
    /// The step wrote nothing but JUnit files, waves and Python's caches.
    pub has_written_only_results: bool,
}

impl StepRecord {
    pub fn stored(&self) -> StoredStep {
        StoredStep { ending: self.evidence.ending.clone(), logs: self.logs.clone(), cases: CaseResults::default() }
    }

    /// Turns the lines that tools have named in the design with this `mutant` into those of the original.
    pub fn use_original_lines(&mut self, mutant: &Mutant) {
        let parsed = &mut self.evidence.parsed;
        let named =
            if let Outcome::Failed(Failure::Property(property, _)) = &mut self.outcome { Some(property) } else { None };
        for property in parsed.tasks.iter_mut().flat_map(|task| &mut task.failed).chain(named) {
            property.line = mutant.original_line(&property.file, property.line);
        }
        let places = parsed.failing_places.iter().map(|(file, line)| (file.clone(), mutant.original_line(file, *line)));
        parsed.failing_places = places.collect();
    }

    pub fn reason(&self) -> String {
        self.outcome.describe(&self.step.subject())
    }

    /// A test that timed out while it was idle may only have waited for a slow disk, a server or a licence.
    pub fn timed_out_while_idle(&self) -> bool {
        matches!(self.outcome, Outcome::Hung(Hang::Time(_))) && self.usage.asleep > self.usage.running / 2
    }

    /// Returns how much of the time went to building, and how much to the rest.
    pub fn times(&self) -> (Duration, Duration) {
        let building = if self.step.is_build() { self.elapsed } else { self.usage.building.min(self.elapsed) };
        (building, self.elapsed - building)
    }

    /// Adds to `all` how the step's programs ended. Those that ended alike are counted together.
    pub fn add_programs_to(&self, all: &mut Vec<ProgramEnd>) {
        for program in &self.evidence.ending.programs {
            match all
                .iter_mut()
                .find(|end| (&end.name, end.role, &end.exit) == (&program.name, program.role, &program.exit))
            {
                Some(end) => end.count += program.count,
                None => all.push(program.clone()),
            }
        }
    }
}

/// One run of some steps in one sandbox.
#[derive(Debug, Default)]
pub struct Attempt {
    pub steps: Vec<StepRecord>,
    pub logs: Logs,
}

impl Attempt {
    /// Returns the attempt with its steps, and their logs, in the user's order.
    pub fn in_order(mut self) -> Self {
        let mut logs = Logs::default();
        self.steps.sort_by_key(|run| run.position);
        self.steps.iter_mut().for_each(|run| logs.add_step(self.logs.of_step(&run.logs), &mut run.logs));
        Self { logs, ..self }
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

    /// Returns how much of the time went to building, and how much to the rest.
    pub fn times(&self) -> (Duration, Duration) {
        let times = || self.steps.iter().map(StepRecord::times);
        (times().map(|(building, _)| building).sum(), times().map(|(_, rest)| rest).sum())
    }

    /// Returns all that the steps printed and logged, as plain text.
    pub fn log(&self) -> String {
        text::plain(&self.logs.joined())
    }
}
