//! Holds one mutant in a worker's sandbox, and runs single tests on it, each after the steps that it needs.

use std::collections::HashMap;

use anyhow::Result;
use tokio::sync::MappedMutexGuard;
use tokio::task::block_in_place;

use super::Judge;
use super::selections::Selection;
use crate::campaign::Activity;
use crate::campaign::baseline::BaselineTest;
use crate::campaign::exec::{
    Expectation, Replacement, RunRequest, SandboxState, Slot, Slowdown, StepRecord, Workspace, limits,
};
use crate::campaign::schedule::shared_build::{Guard, GuardBuilder};
use crate::mutant::{ErrorCause, InvalidCause, Mutant, Outcome};
use crate::pool::Lease;
use crate::store::logs::Logs;
use crate::tools::case_hook::CaseOrders;

/// The shared build cannot show what the mutant does, so it needs a build of its own.
#[derive(Debug, thiserror::Error)]
#[error("the mutant has to be built alone")]
pub struct NeedsOwnBuild;

/// Which of a test's cases run.
#[derive(Clone, Copy, Default)]
pub struct Plan<'p> {
    pub selection: Option<&'p Selection>,
    /// No case starts after one has failed.
    pub stops: bool,
}

/// One step that has run, with its own logs.
#[derive(Clone)]
pub struct StepRun {
    pub record: StepRecord,
    pub logs: Logs,
}

pub struct Session<'s> {
    judge: &'s Judge,
    lease: &'s Lease,
    mutant: &'s Mutant,
    guard: Option<Guard<'s>>,
    workspace: Option<MappedMutexGuard<'s, Workspace>>,
    /// The tests at these positions have run since the sandbox was last reset.
    tests_run: Vec<usize>,
    /// These are the builds that the sandbox holds, by their positions.
    pub builds: HashMap<usize, StepRun>,
    /// The sandbox keeps the mutant and these builds through a reset.
    keeps_builds: bool,
    /// This probe in the mutant's own build has to report.
    probe: Option<usize>,
}

impl<'s> Session<'s> {
    /// With no `guard`, the mutant gets a clean build of its own.
    pub fn new(judge: &'s Judge, lease: &'s Lease, mutant: &'s Mutant, guard: Option<Guard<'s>>) -> Self {
        let (workspace, tests_run, builds, keeps_builds, probe) = Default::default();
        Self { judge, lease, mutant, guard, workspace, tests_run, builds, keeps_builds, probe }
    }

    /// Lets the workspace go if the workers have only one, which another run is about to need.
    pub fn step_aside(&mut self) {
        self.workspace.take_if(|_| self.judge.baseline.footprint.shared_file.is_some());
    }

    /// Runs `test`. If a build that it needs fails, that is returned instead.
    pub async fn run(&mut self, test: &BaselineTest, plan: Plan<'_>) -> Result<StepRun> {
        let mut run = self.run_once(test, plan, None).await?;
        if run.record.timed_out_while_idle() {
            let expected = self.remeasure(test, plan).await?;
            run = self.run_once(test, plan, Some(&expected)).await?;
        }
        // If a script hides a failed build, there may be no program to start. That is the mutant's fault.
        let may_be_unbuilt = matches!(
            run.record.outcome,
            Outcome::Passed | Outcome::Failed(_) | Outcome::Error(ErrorCause::CannotStart(_))
        );
        let is_whole = plan.selection.is_none() && run.record.cases.unpassed().next().is_none();
        let is_missing = |probe| self.judge.baseline.sandbox_check.misses(&run.record, probe);
        if may_be_unbuilt && is_whole && self.probe.is_some_and(is_missing) {
            run.record.outcome = Outcome::Invalid(InvalidCause::NeverSimulated);
        }
        Ok(run)
    }

    /// Runs `test` with these `files` in place of the user's. Later tests get the user's again.
    pub async fn run_with(&mut self, test: &BaselineTest, files: &[Replacement]) -> Result<StepRun> {
        self.reset().await?;
        if let Some(workspace) = &mut self.workspace {
            files.iter().try_for_each(|(name, content)| workspace.sandbox.write(name, content))?;
        }
        let run = self.run_once(test, Plan::default(), None).await;
        self.workspace = None;
        run
    }

    async fn run_once(
        &mut self,
        test: &BaselineTest,
        plan: Plan<'_>,
        expected: Option<&Expectation>,
    ) -> Result<StepRun> {
        let (executor, is_guarded) = (&self.judge.executor, self.guard.is_some());
        let (builds, tests): (Vec<_>, Vec<_>) = test.needs.iter().partition(|&&at| executor.steps[at].is_build());
        if self.workspace.is_none() || self.tests_run.contains(&test.position) {
            self.reset().await?;
        }
        for position in builds.into_iter().filter(|_| !is_guarded) {
            if !self.builds.contains_key(&position) {
                let build = self.step(position, Plan::default(), None).await?;
                self.builds.insert(position, build);
                self.keeps_builds = self.tests_run.is_empty();
                let kept = self.workspace.iter_mut().filter(|_| self.keeps_builds);
                kept.for_each(|workspace| block_in_place(|| workspace.sandbox.keep()));
            }
            if !self.builds[&position].record.outcome.is_pass() {
                return Ok(self.builds[&position].clone());
            }
        }
        for position in tests {
            if !self.tests_run.contains(&position) {
                self.step(position, Plan::default(), None).await?;
            }
        }
        self.step(test.position, plan, expected).await
    }

    /// Takes out of the sandbox all that tests have left in it.
    async fn reset(&mut self) -> Result<()> {
        let Judge { executor, baseline, .. } = self.judge;
        let (slot, was_held) =
            (if self.guard.is_some() { Slot::Guarded } else { Slot::Plain }, self.workspace.is_some());
        let workspace = match self.workspace.take() {
            Some(held) => self.workspace.insert(held),
            None => self.workspace.insert(executor.workspaces.get(self.lease, slot).await?),
        };
        self.tests_run.clear();
        let is_built = match self.guard {
            Some(guard) if guard.ensure_built(GuardBuilder::of_guards(executor, baseline), workspace).await? => true,
            Some(_) => return Err(NeedsOwnBuild.into()),
            None => was_held && self.keeps_builds && block_in_place(|| workspace.sandbox.is_kept_whole()),
        };
        if is_built {
            return executor.set_up(workspace, SandboxState::Built).await;
        }
        let counts_edges = baseline.counts_edges_of(self.mutant);
        let (files, probe): (Vec<Replacement>, _) =
            baseline.sandbox_check.files_for(self.mutant, &workspace.protocol_folder, counts_edges);
        (self.builds, self.keeps_builds, self.probe) = (HashMap::new(), false, probe);
        executor.set_up(workspace, SandboxState::Fresh(&files)).await
    }

    async fn step(&mut self, position: usize, plan: Plan<'_>, expected: Option<&Expectation>) -> Result<StepRun> {
        let (Judge { executor, baseline, .. }, only) = (self.judge, [position]);
        let all_expected = self.guard.map_or(&baseline.expected[..], Guard::expected);
        let mut request =
            RunRequest::new(Activity::Mutant(self.mutant.id), SandboxState::Unchanged, all_expected).only(&only);
        // A design with guards needs wider limits than the baseline's, which the selection has.
        let of_selection = plan
            .selection
            .map(|selection| Expectation { limits: all_expected[position].limits, ..selection.expected.clone() });
        request.in_place = expected.or(of_selection.as_ref());
        let test = baseline.number_at(position).map(|number| &baseline.tests[number]);
        request.goes_on_after_failure = self.judge.wants_matrix
            && test.is_some_and(|test| {
                test.is_needed || test.facts.cases.len() > 1 || !baseline.observed.assertions.is_empty()
            });
        request.instructions.mutant = self.guard.map(|guard| guard.number);
        let left_out = plan.selection.map(|selection| selection.left_out.clone()).unwrap_or_default();
        request.instructions.cases = CaseOrders { left_out, stops: plan.stops, ..CaseOrders::default() };

        let Some(workspace) = &mut self.workspace else { anyhow::bail!("the sandbox was not set up") };
        let mut attempt = executor.run(workspace, request).await?;
        let mut record = attempt.steps.remove(0);
        if self.guard.is_none() {
            record.use_original_lines(self.mutant);
        }
        self.tests_run.extend((!record.step.is_build()).then_some(position));
        let selected = plan.selection.map(|selection| &selection.modules).filter(|modules| !modules.is_empty());
        let modules = selected.unwrap_or(&all_expected[position].baseline.recording.modules);
        if self.guard.is_some_and(|guard| !guard.vouches_for(&record, modules)) {
            return Err(NeedsOwnBuild.into());
        }
        Ok(StepRun { record, logs: attempt.logs })
    }

    /// Returns what a second try of `test` has to show. Its limits are wider if the baseline has slowed down too.
    async fn remeasure(&mut self, test: &BaselineTest, plan: Plan<'_>) -> Result<Expectation> {
        let Judge { executor, baseline, .. } = self.judge;
        let mut expected =
            plan.selection.map_or(&baseline.expected[test.position], |selection| &selection.expected).clone();
        let config = &executor.project.config;
        if let Some(mut workspace) = self.workspace.take().filter(|_| config.timeout.is_none()) {
            let (relaxed, steps) = (
                limits::relaxed(&baseline.expected, Slowdown::BusyMachine),
                baseline.steps_for([test.facts.number].into_iter()),
            );
            let request = RunRequest::new(Activity::Check, SandboxState::Fresh(&[]), &relaxed).only(&steps);
            expected.limits = match executor.run(&mut workspace, request).await?.step(test.position) {
                Some(run) => limits::measured(config, &[run, &expected.baseline]),
                None => relaxed[test.position].limits,
            };
        }
        Ok(expected)
    }
}
