//! Takes one mutant through its steps, in a shared build or in its own, and collects the outcomes.

use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;

use super::shared_build::SharedBuilds;
use crate::campaign::Activity;
use crate::campaign::baseline::{Baseline, run_unchanged};
use crate::campaign::exec::{
    Attempt, Executor, Expectation, RunRequest, SandboxState, Slot, Slowdown, Workspace, limits,
};
use crate::campaign::schedule::shared_build::GuardBuilder;
use crate::error::is_interruption;
use crate::mutant::{ErrorCause, InputsId, InvalidCause, Judgement, Mutant, Outcome, StepOutcome, Strategy};
use crate::pool::Lease;
use crate::store::logs::{self, LogOwner};

/// What a worker needs to judge mutants. Clones share everything.
#[derive(Clone)]
pub struct Judge {
    pub executor: Arc<Executor>,
    pub baseline: Arc<Baseline>,
    /// The baseline's inputs are stored under this id.
    pub inputs: InputsId,
    pub shared_builds: Option<Arc<SharedBuilds>>,
}

/// What came of running a mutant.
struct MutantRun {
    outcomes: Vec<StepOutcome>,
    strategy: Strategy,
    attempt: Attempt,
}

impl Judge {
    /// Judges `mutant` and stores its logs. The only errors are an interruption and logs that cannot be stored.
    pub async fn judge(&self, lease: &Lease, mutant: &Mutant) -> Result<Judgement> {
        let (started, project) = (Instant::now(), &self.executor.project);
        let MutantRun { outcomes, strategy, attempt } = match mutant.problem() {
            Some(problem) => self.not_run(Outcome::Invalid(InvalidCause::PatchDoesNotApply(problem.to_owned()))),
            None => match self.run(lease, mutant).await {
                Ok(run) => run,
                Err(error) if is_interruption(&error) => return Err(error),
                Err(error) => self.not_run(Outcome::Error(ErrorCause::Internal(format!("{error:#}")))),
            },
        };
        logs::write(&project.results.path, LogOwner::Mutant(mutant.id), &attempt.logs)?;
        let has_run_and_passed = strategy != Strategy::Inferred && outcomes.iter().all(|step| step.outcome.is_pass());
        let (seed, millis) =
            (self.baseline.inputs.seeds.effective(&project.config), started.elapsed().as_millis() as u64);
        let mut judgement = Judgement::new(outcomes, mutant.patch.digest(), strategy, seed, millis);
        if has_run_and_passed {
            self.baseline.printed.remark_on(&mut judgement, &attempt.logs, &project.config.patterns);
        }
        Ok(judgement)
    }

    /// Runs the baseline again, to show that the machine has not broken meanwhile.
    pub async fn recheck_baseline(&self, lease: &Lease, needs_clean_build: bool) -> Result<()> {
        // A clean build costs as much as many guarded runs, and they use nothing that it would check.
        let builder = GuardBuilder::of_guards(&self.executor, &self.baseline);
        if self.shared_builds.is_some() && !needs_clean_build && builder.still_passes(lease).await.unwrap_or(false) {
            return Ok(());
        }
        let expected = limits::relaxed(&self.baseline.expected, Slowdown::Recheck);
        run_unchanged(&self.executor, lease, &expected, "the baseline no longer passes").await.map(drop)
    }

    fn not_run(&self, outcome: Outcome) -> MutantRun {
        let attempt = Attempt::with_log(&outcome.describe(""));
        MutantRun {
            outcomes: vec![StepOutcome::of_whole_mutant(outcome, self.inputs)],
            strategy: Strategy::Rebuild,
            attempt,
        }
    }

    async fn run(&self, lease: &Lease, mutant: &Mutant) -> Result<MutantRun> {
        let Some(shared) = &self.shared_builds else { return self.run_alone(lease, mutant).await };
        let Some(attempt) = shared.run(&self.executor, lease, &self.baseline, mutant).await? else {
            return self.run_alone(lease, mutant).await;
        };
        let mut outcomes = attempt.outcomes(self.inputs);
        let spared = self.executor.tests().into_iter().filter(|&test| attempt.step(test).is_none());
        for test in spared.filter(|&test| !shared.may_matter(mutant.id, test)) {
            let (step, spared) =
                (&self.executor.steps[test], StepOutcome::of_whole_mutant(Outcome::NotReached, self.inputs));
            outcomes.push(StepOutcome { kind: Some(step.kind), test: step.name.clone(), ..spared });
        }
        let strategy = if attempt.steps.is_empty() { Strategy::Inferred } else { Strategy::Once };
        Ok(MutantRun { outcomes, strategy, attempt })
    }

    /// Gives `mutant` a clean build of its own.
    async fn run_alone(&self, lease: &Lease, mutant: &Mutant) -> Result<MutantRun> {
        let Self { executor, baseline, .. } = self;
        let (mut workspace, check) = (executor.workspaces.get(lease, Slot::Plain).await?, &baseline.sandbox_check);
        let (files, probe) = check.files_for(mutant, &workspace.protocol_folder, baseline.counts_edges_of(mutant));
        let request = |expected| RunRequest::new(Activity::Mutant(mutant.id), SandboxState::Fresh(&files), expected);
        let mut attempt = executor.run(&mut workspace, request(&baseline.expected)).await?;
        let remeasured;
        if attempt.timed_out_while_idle() {
            remeasured = self.remeasure(&mut workspace).await?;
            attempt = executor.run(&mut workspace, request(&remeasured)).await?;
        }
        // If a script hides a failed build, there may be no program to start. That is the mutant's fault.
        let may_be_unbuilt = attempt
            .failure()
            .is_none_or(|step| matches!(step.outcome, Outcome::Failed(_) | Outcome::Error(ErrorCause::CannotStart(_))));
        let outcomes = if may_be_unbuilt && probe.is_some_and(|probe| check.misses(&attempt, probe)) {
            vec![StepOutcome::of_whole_mutant(Outcome::Invalid(InvalidCause::NeverSimulated), self.inputs)]
        } else {
            attempt.outcomes(self.inputs)
        };
        Ok(MutantRun { outcomes, strategy: Strategy::Rebuild, attempt })
    }

    /// Returns the expectations for a second try, whose limits are wider if the baseline has slowed down too.
    async fn remeasure(&self, workspace: &mut Workspace) -> Result<Vec<Expectation>> {
        let config = &self.executor.project.config;
        if config.timeout.is_some() {
            return Ok(self.baseline.expected.clone());
        }
        let mut expected = limits::relaxed(&self.baseline.expected, Slowdown::BusyMachine);
        let request = RunRequest::new(Activity::Check, SandboxState::Fresh(&[]), &expected);
        for run in self.executor.run(workspace, request).await?.steps {
            let step = &mut expected[run.position];
            step.limits = limits::measured(config, &[&run, &step.baseline]);
        }
        Ok(expected)
    }
}
