//! Takes one mutant through the tests that it has yet to meet, in a shared build or in its own.

mod confirmation;
mod formal;
mod likelihood;
mod selections;
mod session;
mod trial;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
pub use confirmation::{Confirmations, FlakyFound};
pub use likelihood::{Likelihood, killer_of};
use selections::Original;
pub use selections::Selections;
use session::{NeedsOwnBuild, Plan, Session};
use trial::{TestResult, Trial};

use super::shared_build::{Guard, GuardBuilder, SharedBuilds};
use crate::campaign::baseline::Baseline;
use crate::campaign::exec::Executor;
use crate::campaign::results::Regression;
use crate::error::is_interruption;
use crate::mutant::{
    Cell, ErrorCause, FullJudgement, InputsId, InvalidCause, Judgement, Mutant, Outcome, ProgramEnd, StepKind,
    StepOutcome, Strategy,
};
use crate::pool::Lease;
use crate::store::logs::{self, LogOwner, Logs};

/// What a worker needs to judge mutants. Clones share everything.
#[derive(Clone)]
pub struct Judge {
    pub executor: Arc<Executor>,
    pub baseline: Arc<Baseline>,
    /// The inputs of each of the baseline's tests are stored under its id here.
    pub test_ids: Arc<[InputsId]>,
    /// This says which stored outcomes can be kept.
    pub regression: Arc<Regression>,
    pub shared_builds: Option<Arc<SharedBuilds>>,
    pub likelihood: Arc<Likelihood>,
    pub selections: Arc<Selections>,
    pub confirmations: Arc<Confirmations>,
    /// A mutant meets every test that reaches it, even after one has caught it.
    pub wants_matrix: bool,
    /// Cases are left out even where that is not measured to pay.
    pub always_selects: bool,
    /// A formal test is spared where its model shows that it cannot see a mutant.
    pub may_infer: bool,
}

/// A mutant's last judgement, and those of its outcomes that still hold.
pub type Stored = (Judgement, Vec<StepOutcome>);

/// What came of judging a mutant.
pub struct Judged {
    pub judgement: FullJudgement,
    /// The tests with these numbers have just run and not passed. It is `None` if no test has run.
    pub failed_tests: Option<Vec<usize>>,
}

/// What the tests have shown so far, by their numbers.
#[derive(Default)]
struct Results {
    tests: BTreeMap<usize, TestResult>,
    /// The tests with these numbers have just run.
    have_run: Vec<usize>,
    build_logs: Vec<u8>,
    programs: Vec<ProgramEnd>,
}

impl Results {
    fn has(&self, cells: &[Cell]) -> bool {
        self.tests.values().any(|result| cells.contains(&result.outcome.cell()))
    }
}

impl Judge {
    /// Judges `mutant` and stores its logs. The only errors are an interruption, a flaky test, and logs that cannot be
    /// stored.
    pub async fn judge(&self, lease: &Lease, mutant: &Mutant, stored: Option<Stored>) -> Result<Judged> {
        let started = Instant::now();
        if let Some(problem) = mutant.problem() {
            return self.not_run(mutant, Outcome::Invalid(InvalidCause::PatchDoesNotApply(problem.to_owned())));
        }
        let guard = self.shared_builds.as_ref().and_then(|shared| shared.guard(mutant.id));
        let (mut strategy, mut result) = (Strategy::Once, Err(NeedsOwnBuild.into()));
        if guard.is_some() {
            result = self.run_tests(lease, mutant, stored.as_ref(), guard).await;
        }
        if result.as_ref().is_err_and(anyhow::Error::is::<NeedsOwnBuild>) {
            (strategy, result) = (Strategy::Rebuild, self.run_tests(lease, mutant, stored.as_ref(), None).await);
        }
        match result {
            Ok(results) => self.conclude(mutant, results, stored.map(|(last, _)| last), strategy, started),
            Err(error) if is_interruption(&error) || error.is::<FlakyFound>() => Err(error),
            Err(error) => self.not_run(mutant, Outcome::Error(ErrorCause::Internal(format!("{error:#}")))),
        }
    }

    /// Runs the baseline on the tests with these `numbers` again, to show that the machine has not broken meanwhile.
    pub async fn recheck_baseline(
        &self,
        lease: &Lease,
        numbers: &BTreeSet<usize>,
        needs_clean_build: bool,
    ) -> Result<()> {
        // A clean build costs as much as many guarded runs, and they use nothing that it would check.
        let (builder, steps) =
            (GuardBuilder::of_guards(&self.executor, &self.baseline), self.baseline.steps_for(numbers.iter().copied()));
        if self.shared_builds.is_some()
            && !needs_clean_build
            && !steps.iter().any(|&at| self.baseline.proves(at))
            && builder.still_passes(lease, &steps).await.unwrap_or(false)
        {
            return Ok(());
        }
        self.baseline.recheck(&self.executor, lease, numbers.iter().copied()).await
    }

    /// Whether the original passes when the test with this `number` runs only these `cases`, and `mutant` then does not.
    pub async fn is_caught_by(
        &self,
        lease: &Lease,
        mutant: &Mutant,
        number: usize,
        cases: &BTreeSet<usize>,
    ) -> Result<bool> {
        let (Self { executor, baseline, .. }, test) = (self, &self.baseline.tests[number]);
        let Some(selection) = self.selections.get(Original { executor, baseline, lease }, test, cases).await? else {
            return Ok(false);
        };
        let (guard, plan) = (
            self.shared_builds.as_ref().and_then(|shared| shared.guard(mutant.id)),
            Plan { selection: Some(&selection), stops: true },
        );
        let mut run = Session::new(self, lease, mutant, guard).run(test, plan).await;
        if run.as_ref().is_err_and(anyhow::Error::is::<NeedsOwnBuild>) {
            run = Session::new(self, lease, mutant, None).run(test, plan).await;
        }
        Ok(run?.record.outcome.verdict().is_caught())
    }

    fn seed(&self) -> u64 {
        self.baseline.tests[0].inputs.seeds.effective(&self.executor.project.config)
    }

    fn not_run(&self, mutant: &Mutant, outcome: Outcome) -> Result<Judged> {
        let logs = Logs { console: format!("{}\n", outcome.describe("")).into_bytes(), files: Vec::new() };
        logs::write(&self.executor.project.results.path, LogOwner::Mutant(mutant.id), &logs)?;
        let outcomes = vec![StepOutcome::of_whole_mutant(outcome, self.test_ids[0])];
        let judgement = FullJudgement::new(outcomes, mutant.patch.digest(), Strategy::Rebuild, self.seed(), 0);
        Ok(Judged { judgement, failed_tests: None })
    }

    /// Returns the stored outcomes that need no new run. If they leave nothing to do, the user has asked for a rerun.
    fn kept(&self, mutant: &Mutant, stored: Option<&Stored>) -> Results {
        let mut kept = Results::default();
        let Some((_, outcomes)) = stored.filter(|(last, _)| last.patch == mutant.patch.digest()) else { return kept };
        let logs = logs::read(&self.executor.project.results.path, LogOwner::Mutant(mutant.id)).unwrap_or_default();
        let is_usable = |step: &&StepOutcome| {
            step.kind.is_some() && step.cell() != Cell::Error && !(self.wants_matrix && step.is_partial())
        };
        for step in outcomes.iter().filter(is_usable) {
            let logs = step.record.as_ref().map(|record| logs.of_step(&record.logs)).unwrap_or_default();
            let is_selection = step.record.as_ref().is_some_and(|record| !record.cases.not_reached.is_empty());
            let number = self.regression.facts_with(step.inputs).and_then(|facts| self.regression.number_of(facts.key));
            kept.tests.extend(number.map(|number| (number, TestResult { outcome: step.clone(), logs, is_selection })));
        }
        if self.is_settled(&kept) { Results::default() } else { kept }
    }

    fn is_settled(&self, results: &Results) -> bool {
        results.tests.len() == self.baseline.tests.len() || !self.wants_matrix && results.has(&Cell::CAUGHT)
    }

    /// This is false only if the mutant cannot change what the test with this `number` sees, nor what it is handed.
    fn may_matter(&self, mutant: &Mutant, number: usize) -> bool {
        let test = &self.baseline.tests[number];
        let mut simulations =
            test.needs.iter().chain([&test.position]).filter(|&&at| !self.executor.steps[at].is_build());
        test.may_read(mutant)
            && self.shared_builds.as_ref().is_none_or(|shared| simulations.any(|&at| shared.may_matter(mutant.id, at)))
    }

    async fn run_tests(
        &self,
        lease: &Lease,
        mutant: &Mutant,
        stored: Option<&Stored>,
        guard: Option<Guard<'_>>,
    ) -> Result<Results> {
        let (baseline, mut results) = (&*self.baseline, self.kept(mutant, stored));
        let unmet = (0..baseline.tests.len()).filter(|number| !results.tests.contains_key(number));
        let (wanted, spared): (Vec<_>, Vec<_>) = unmet.partition(|&number| self.may_matter(mutant, number));
        results.tests.extend(spared.into_iter().map(|number| {
            let outcome = StepOutcome::not_reached(self.test_ids[number]);
            (number, TestResult { outcome, logs: Logs::default(), is_selection: false })
        }));
        let mut order =
            Vec::from_iter(baseline.steps_for(wanted.into_iter()).into_iter().filter_map(|at| baseline.number_at(at)));
        let last = stored.and_then(|(last, _)| killer_of(last, baseline));
        if !self.wants_matrix {
            self.likelihood.sort(&mut order, mutant, last.map(|(number, _)| number), baseline);
        }

        let (mut session, mut programs) = (Session::new(self, lease, mutant, guard), Vec::new());
        let mut unguarded = Session::new(self, lease, mutant, None);
        for number in order {
            let last_killer = last.filter(|(killer, _)| *killer == number).and_then(|(_, case)| case);
            let (test, programs) = (&baseline.tests[number], &mut programs);
            if let Some(result) = self.infer_proof(mutant, test).await? {
                results.tests.insert(number, result);
                continue;
            }
            let session = if guard.is_some() && baseline.proves(test.position) { &mut unguarded } else { &mut session };
            let result = Trial { judge: self, lease, mutant, session, test, last_killer, programs }.run().await?;
            let cell = result.outcome.cell();
            results.tests.insert(number, result);
            results.have_run.push(number);
            // A mutant that does not compile for one test may still be caught by another, with other parameters.
            if cell == Cell::Error || !self.wants_matrix && Cell::CAUGHT.contains(&cell) {
                break;
            }
        }
        for build in BTreeMap::from_iter(session.builds).into_values() {
            build.record.add_programs_to(&mut results.programs);
            results.build_logs.extend(build.logs.console.iter().filter(|_| build.record.outcome.is_pass()));
        }
        results.programs.extend(programs);
        Ok(results)
    }

    /// Stores the logs, and sums the `results` up.
    fn conclude(
        &self,
        mutant: &Mutant,
        results: Results,
        last: Option<Judgement>,
        mut strategy: Strategy,
        started: Instant,
    ) -> Result<Judged> {
        let (project, Results { tests, have_run, build_logs, mut programs }) = (&self.executor.project, results);
        let failed_tests = have_run.iter().copied().filter(|number| !tests[number].outcome.outcome.is_pass());
        let failed_tests = Some(failed_tests.collect()).filter(|_| !have_run.is_empty());
        let kept = || tests.iter().filter(|(number, _)| !have_run.contains(number)).map(|(_, result)| &result.outcome);
        let millis = started.elapsed().as_millis() as u64 + kept().map(|step| step.millis).sum::<u64>();
        let audit = last
            .as_ref()
            .filter(|_| kept().any(|step| Cell::CAUGHT.contains(&step.cell())))
            .and_then(|last| last.audit);
        if tests.values().all(|result| result.outcome.is_inferred()) {
            strategy = Strategy::Inferred;
        } else if let Some(last) = last.filter(|_| have_run.is_empty()) {
            (strategy, programs) = (last.strategy, last.programs);
        }

        // A log is read from its end, so the test that gives the verdict comes last.
        let mut tests = Vec::from_iter(tests.into_values());
        tests.sort_by_key(|result| {
            Some(result.outcome.cell())
                .filter(|cell| *cell < Cell::Passed)
                .map(|cell| std::cmp::Reverse((cell, result.outcome.inputs)))
        });
        let (mut logs, mut comparable) = (Logs { console: build_logs, files: Vec::new() }, Logs::default());
        let mut outcomes = Vec::<StepOutcome>::new();
        for TestResult { mut outcome, logs: own, is_selection } in tests {
            if let Some(record) = &mut outcome.record {
                if !is_selection {
                    comparable.add_step(own.clone(), &mut record.logs.clone());
                }
                // Every test that needs a failed build has the same log.
                let is_repeated = outcome.kind == Some(StepKind::Build) && logs.console.ends_with(&own.console);
                logs.console.truncate(logs.console.len() - if is_repeated { own.console.len() } else { 0 });
                logs.add_step(own, &mut record.logs);
            }
            outcomes.push(outcome);
        }
        let is_spared_proof = |step: &StepOutcome| step.is_inferred() && matches!(step.outcome, Outcome::Held(_));
        if outcomes.iter().any(is_spared_proof) && outcomes.iter().all(|step| step.outcome.is_pass()) {
            logs.console
                .extend(b"A formal test was not run: all that its properties depend on is as in the original.\n");
        } else if strategy == Strategy::Inferred {
            logs.console.extend(b"Not run: with probes in the design, no test made this code give another value.\n");
        }
        logs::write(&project.results.path, LogOwner::Mutant(mutant.id), &logs)?;

        let mut judgement = FullJudgement::new(outcomes, mutant.patch.digest(), strategy, self.seed(), millis);
        let summary = &mut judgement.summary;
        (summary.programs, summary.audit) = (programs, audit);
        if summary.deciding.is_none() && !summary.is_inconclusive() {
            self.baseline.printed.remark_on(summary, &comparable, &project.config.patterns);
        }
        self.likelihood.record(mutant, killer_of(summary, &self.baseline));
        Ok(Judged { judgement, failed_tests })
    }
}
