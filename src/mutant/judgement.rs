//! The outcomes of one mutant's steps, and the verdict that they add up to.

use serde::{Deserialize, Serialize};

use super::diagnosis::Diagnosis;
use super::ending::{ProgramEnd, StoredStep};
use super::id::Digest;
use super::outcome::Outcome;
use super::step::StepKind;
use super::verdict::Verdict;

/// Names one stored state of the design, the tests and the config.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InputsId(pub i64);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StepOutcome {
    /// This is `None` for an outcome of the mutant as a whole, such as a patch that does not apply.
    pub kind: Option<StepKind>,
    /// The name of the test, if it has one.
    pub test: Option<String>,
    pub outcome: Outcome,
    /// The outcome holds for as long as these inputs do.
    pub inputs: InputsId,
    pub millis: u64,
    /// This is `None` if the step did not run.
    pub record: Option<Box<StoredStep>>,
}

impl StepOutcome {
    pub fn of_whole_mutant(outcome: Outcome, inputs: InputsId) -> Self {
        Self { kind: None, test: None, outcome, inputs, millis: 0, record: None }
    }
}

/// How a mutant was built.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Strategy {
    /// The mutant had a build of its own.
    Rebuild,
    /// The mutant ran in a build that holds many.
    Once,
    /// The mutant needed no run: probes showed that no test could tell it from the original.
    Inferred,
}

/// What came of replaying a stored verdict the plain way.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AuditResult {
    Agreed,
    /// The verdict that is stored now comes from the replays.
    Disagreed,
}

/// All that is known from running one mutant.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Judgement {
    /// There is at least one outcome, and they are in the order of running. A test after the first failure has none.
    #[serde(skip)]
    pub outcomes: Vec<StepOutcome>,
    /// The digest of the patch that was judged.
    pub patch: Digest,
    /// A survivor printed this line, which is like none of the baseline's. It may be a failure in unknown words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub new_output: Option<String>,
    /// These are the next few such lines, each unlike the others.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub more_new_output: Vec<String>,
    /// A survivor printed something else than the baseline, if only another number.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub output_differs: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub audit: Option<AuditResult>,
    pub strategy: Strategy,
    /// Random tests were given this seed.
    pub seed: u64,
    pub millis: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diagnosis: Option<Box<Diagnosis>>,
}

impl Judgement {
    /// Returns a judgement that has no remarks on the output, no audit and no diagnosis.
    pub fn new(outcomes: Vec<StepOutcome>, patch: Digest, strategy: Strategy, seed: u64, millis: u64) -> Self {
        let (new_output, more_new_output, output_differs, audit, diagnosis) = Default::default();
        Self { outcomes, patch, new_output, more_new_output, output_differs, audit, strategy, seed, millis, diagnosis }
    }

    /// Returns how the programs of its steps ended, as far as they were watched.
    pub fn programs(&self) -> impl Iterator<Item = &ProgramEnd> {
        self.outcomes.iter().filter_map(|step| step.record.as_ref()).flat_map(|record| &record.ending.programs)
    }

    /// Returns the first outcome that is no pass, which gives the verdict. A survivor has none.
    fn deciding(&self) -> Option<&StepOutcome> {
        self.outcomes.iter().find(|step| !step.outcome.is_pass())
    }

    pub fn verdict(&self) -> Verdict {
        self.deciding().map_or(Verdict::Survived, |step| step.outcome.verdict())
    }

    /// Returns the name of the test that gave the verdict.
    pub fn test(&self) -> Option<&str> {
        self.deciding()?.test.as_deref()
    }

    pub fn reason(&self) -> String {
        match self.deciding() {
            Some(step) => step.outcome.describe(&step.kind.unwrap_or(StepKind::Simulate).subject(self.test())),
            None if self.strategy == Strategy::Inferred => Outcome::NotReached.describe(""),
            None => Outcome::Passed.describe(""),
        }
    }

    /// Replaces all outcomes, which can no longer be trusted, by `outcome`. It takes the place of the deciding one.
    pub fn overrule(&mut self, outcome: Outcome) {
        let whole = || Some(StepOutcome::of_whole_mutant(Outcome::Passed, self.outcomes.first()?.inputs));
        self.outcomes =
            Vec::from_iter(self.deciding().cloned().or_else(whole).map(|step| StepOutcome { outcome, ..step }));
        self.diagnosis = None;
    }
}
