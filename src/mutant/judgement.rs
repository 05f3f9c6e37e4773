//! The outcomes of one mutant's tests, and the verdict that they add up to.

use serde::{Deserialize, Serialize};

use super::diagnosis::Diagnosis;
use super::ending::{ProgramEnd, StoredStep};
use super::id::Digest;
use super::matrix::{Cell, CurrentInputs, InputsId, MatrixRow};
use super::outcome::{BoogieAnswer, Outcome};
use super::step::StepKind;
use super::verdict::Verdict;

/// What one test has shown about one mutant. If the build for the test has failed, this is the outcome of that step.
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

    /// Returns the outcome of a test that did not run, since the mutant cannot matter to it.
    pub fn not_reached(inputs: InputsId) -> Self {
        Self { kind: Some(StepKind::Simulate), ..Self::of_whole_mutant(Outcome::NotReached, inputs) }
    }

    pub fn cell(&self) -> Cell {
        match self.outcome.verdict() {
            Verdict::Killed => Cell::Killed,
            Verdict::Timeout => Cell::Timeout,
            Verdict::Error | Verdict::Pending => Cell::Error,
            Verdict::Invalid => Cell::Invalid,
            Verdict::Survived if self.outcome == Outcome::NotReached => Cell::NotReached,
            Verdict::Survived => Cell::Passed,
        }
    }

    /// Whether the test is known to pass the mutant without having run.
    pub fn is_inferred(&self) -> bool {
        self.record.is_none() && matches!(self.outcome, Outcome::NotReached | Outcome::Held(_))
    }

    /// Whether the test has caught the mutant before all of its cases had met it.
    pub fn is_partial(&self) -> bool {
        self.record.as_ref().is_some_and(|record| record.cases.is_partial)
    }

    fn details(&self) -> impl Iterator<Item = (u32, Detail)> {
        let is_formal = matches!(self.outcome, Outcome::Held(_) | Outcome::Inconclusive(_));
        let formal = is_formal.then(|| Detail::Formal(self.test.clone(), self.outcome.clone()));
        let fired = self.record.iter().flat_map(|record| &record.cases.assertions).cloned().map(Detail::Assertion);
        formal.into_iter().chain(fired).map(|detail| (self.inputs.0, detail))
    }

    fn add_to(&self, row: &mut MatrixRow) {
        row.insert(self.cell(), self.inputs.0);
        if let Some(cases) = self.record.as_ref().map(|record| &record.cases) {
            cases.failed.iter().for_each(|&case| row.insert(Cell::FailedCase, self.inputs.case(case)));
            cases.not_reached.iter().for_each(|&case| row.insert(Cell::UnreachedCase, self.inputs.case(case)));
            if cases.is_partial {
                row.insert(Cell::Partial, self.inputs.0);
            }
        }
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

/// Something that one test has shown beyond its cell in the matrix.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Detail {
    /// The formal test with this name has let the mutant pass with this outcome.
    Formal(Option<String>, Outcome),
    /// The assertion with this name has fired in a simulation.
    Assertion(String),
}

/// What is known from running one mutant, in a form that is small enough to hold for every mutant at once.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Judgement {
    /// This outcome gives the verdict. There is none if the row shows that every test has passed.
    #[serde(skip)]
    pub deciding: Option<Box<StepOutcome>>,
    /// The row is empty if the one outcome is of the mutant as a whole.
    #[serde(default, skip_serializing_if = "MatrixRow::is_empty")]
    pub row: MatrixRow,
    /// Each has the id of its test's inputs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub details: Vec<(u32, Detail)>,
    /// This says how the programs of the last run ended, as far as they were watched.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub programs: Vec<ProgramEnd>,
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
    /// Whether the verdict holds under the `current` inputs.
    pub fn holds(&self, current: &CurrentInputs) -> bool {
        match &self.deciding {
            Some(whole) if self.row.is_empty() => current.contains(whole.inputs),
            _ => self.row.has_verdict(current),
        }
    }

    pub fn verdict(&self) -> Verdict {
        self.deciding.as_ref().map_or(Verdict::Survived, |step| step.outcome.verdict())
    }

    /// Returns the name that the config has for the test that gave the verdict.
    pub fn step_name(&self) -> Option<&str> {
        self.deciding.as_ref()?.test.as_deref()
    }

    /// Returns the name of the test that gave the verdict or, where the config has none, that of its case.
    pub fn test(&self) -> Option<&str> {
        self.step_name().or_else(|| self.deciding.as_ref()?.record.as_ref()?.cases.first_failed.as_deref())
    }

    /// Returns the formal test that says the least for a survivor, with its outcome.
    fn weakest_proof(&self) -> Option<(Option<&str>, &Outcome)> {
        let proofs = self.details.iter().filter(|_| self.deciding.is_none()).filter_map(|(_, detail)| match detail {
            Detail::Formal(test, outcome) => Some((test.as_deref(), outcome)),
            Detail::Assertion(_) => None,
        });
        proofs.min_by_key(|(_, outcome)| if let Outcome::Held(depth) = outcome { depth.unwrap_or(u32::MAX) } else { 0 })
    }

    /// Whether the mutant has survived a formal test, or Boogie, with neither a proof nor a counterexample.
    pub fn is_inconclusive(&self) -> bool {
        let outcome = self.deciding.as_ref().map(|step| &step.outcome).or_else(|| Some(self.weakest_proof()?.1));
        matches!(outcome, Some(Outcome::Inconclusive(_) | Outcome::Boogie(BoogieAnswer::OutOfTime { .. })))
    }

    /// Returns the names of the assertions that have fired in a simulation.
    pub fn fired_assertions(&self) -> impl Iterator<Item = &str> {
        self.details
            .iter()
            .filter_map(|(_, detail)| if let Detail::Assertion(name) = detail { Some(&**name) } else { None })
    }

    pub fn reason(&self) -> String {
        match (&self.deciding, self.weakest_proof(), self.strategy) {
            (Some(step), ..) => step.outcome.describe(&step.kind.unwrap_or(StepKind::Simulate).subject(self.test())),
            (None, None, Strategy::Inferred) => Outcome::NotReached.describe(""),
            (None, None, _) => Outcome::Passed.describe(""),
            (None, Some((_, outcome)), Strategy::Inferred) => {
                format!("{}; no property depends on the change", outcome.describe(""))
            }
            (None, Some((test, outcome)), _) => outcome.describe(&StepKind::Simulate.subject(test)),
        }
    }
}

/// A judgement with each of the outcomes that it sums up. This is what is stored.
#[derive(Debug, Clone)]
pub struct FullJudgement {
    pub summary: Judgement,
    /// There is at least one outcome, and at most one for each test.
    outcomes: Vec<StepOutcome>,
}

impl FullJudgement {
    /// Returns a judgement that has no remarks on the output, no audit and no diagnosis.
    pub fn new(outcomes: Vec<StepOutcome>, patch: Digest, strategy: Strategy, seed: u64, millis: u64) -> Self {
        let (deciding, row, details, programs, new_output, more_new_output, output_differs, audit, diagnosis) =
            Default::default();
        let summary = Judgement {
            deciding,
            row,
            details,
            programs,
            patch,
            new_output,
            more_new_output,
            output_differs,
            audit,
            strategy,
            seed,
            millis,
            diagnosis,
        };
        Self::of(summary, outcomes)
    }

    /// Returns `summary` with the verdict and the row that these `outcomes` give.
    pub fn of(summary: Judgement, outcomes: Vec<StepOutcome>) -> Self {
        let mut row = MatrixRow::default();
        outcomes.iter().filter(|step| step.kind.is_some()).for_each(|step| step.add_to(&mut row));
        let first = outcomes.iter().min_by_key(|step| (step.cell(), step.inputs));
        let deciding = first.filter(|step| step.cell() < Cell::Passed || row.is_empty()).cloned().map(Box::new);
        let details = outcomes.iter().flat_map(StepOutcome::details).collect();
        Self { summary: Judgement { deciding, row, details, ..summary }, outcomes }
    }

    pub fn outcomes(&self) -> &[StepOutcome] {
        &self.outcomes
    }

    /// Replaces all outcomes, which can no longer be trusted, by one `outcome` of the mutant as a whole.
    pub fn overrule(&mut self, outcome: Outcome) {
        let whole = self.outcomes.first().map(|step| StepOutcome::of_whole_mutant(outcome, step.inputs));
        *self = Self::of(Judgement { diagnosis: None, ..self.summary.clone() }, Vec::from_iter(whole));
    }
}
