//! Builds a guarded design, checks that it behaves as the baseline, and finds the guards at fault if it does not.

use anyhow::Result;
use tokio::task::block_in_place;

use crate::campaign::Activity;
use crate::campaign::baseline::Baseline;
use crate::campaign::exec::{
    Attempt, Executor, RunRequest, SandboxState, Shortcut, Slot, Slowdown, StepRecord, Workspace, limits,
};
use crate::campaign::oracle::reports_failure;
use crate::config::Oracle;
use crate::pool::Lease;
use crate::tools::process::Depth;
use crate::tools::text;
use crate::verilog::instrument::guard::{GuardMode, GuardSite, Guards};

pub struct GuardBuilder<'b> {
    pub executor: &'b Executor,
    pub baseline: &'b Baseline,
    pub mode: GuardMode,
    /// The design is built and checked in the steps at these positions.
    pub steps: Vec<usize>,
}

/// Why a build is of no use.
pub struct BadBuild {
    pub cause: String,
    log: String,
}

impl<'b> GuardBuilder<'b> {
    pub fn of_guards(executor: &'b Executor, baseline: &'b Baseline) -> Self {
        Self::of_all_steps(executor, baseline, GuardMode::Guard { counts_edges: baseline.edges_save_time })
    }

    pub fn of_all_steps(executor: &'b Executor, baseline: &'b Baseline, mode: GuardMode) -> Self {
        Self { executor, baseline, mode, steps: (0..executor.steps.len()).filter(|&at| !baseline.proves(at)).collect() }
    }

    pub fn tests(&self) -> Vec<usize> {
        self.steps.iter().copied().filter(|&at| !self.executor.steps[at].is_build()).collect()
    }

    /// Runs the `steps` with no mutant chosen.
    pub async fn run(&self, workspace: &mut Workspace, start: SandboxState<'_>, steps: &[usize]) -> Result<Attempt> {
        let expected = limits::relaxed(&self.baseline.expected, Slowdown::Guards);
        self.executor.run(workspace, RunRequest::new(Activity::Check, start, &expected).only(steps)).await
    }

    /// Whether the worker's guarded build passes the tests among these `steps` with no mutant chosen.
    pub async fn still_passes(&self, lease: &Lease, steps: &[usize]) -> Result<bool> {
        let mut workspace = self.executor.workspaces.get(lease, Slot::Guarded).await?;
        let tests = Vec::from_iter(steps.iter().copied().filter(|&at| !self.executor.steps[at].is_build()));
        Ok(workspace.kept_build.is_some() && self.run(&mut workspace, SandboxState::Built, &tests).await?.has_passed())
    }

    /// Builds `guards`, and leaves the workspace ready to run mutants. Returns a run with none, which built nothing.
    pub async fn build(&self, workspace: &mut Workspace, guards: &Guards) -> Result<Result<Attempt, BadBuild>> {
        let files = block_in_place(|| guards.render(self.mode, &workspace.protocol_folder));
        let first = self.run(workspace, SandboxState::Fresh(&files), &self.steps).await?;
        if let Some(failure) = first.failure() {
            return Ok(Err(BadBuild { cause: failure.reason(), log: first.log() }));
        }
        // Monitors only read, and are checked by their digests instead.
        let differing_line = |attempt: &Attempt| {
            self.baseline
                .printed
                .differing_line(&attempt.logs, &self.executor.project.config.patterns)
                .filter(|_| !guards.has_monitors())
        };
        let mut again = self.run_again(workspace).await?;
        // Some Makefiles have more to build the second time.
        if again.has_passed() && differing_line(&again).is_some() {
            again = self.run_again(workspace).await?;
        }
        // If only the first run reports a simulation, `make` has skipped the test as up to date.
        let reports = |attempt: &Attempt, position| {
            attempt.step(position).map(|step| (step.recording.modules.clone(), step.recording.instances.len()))
        };
        let repeats = self.tests().into_iter().all(|test| reports(&first, test) == reports(&again, test));
        let is_shown =
            again.steps.iter().any(|step| step.recording.ran_only(None) || !step.recording.instances.is_empty());
        let cause = match (again.failure(), differing_line(&again)) {
            (Some(failure), _) => format!("in a second run, {}", failure.reason()),
            _ if !repeats || !is_shown => "a second run of the tests does not simulate it".to_owned(),
            (None, Some(line)) => format!("it prints `{line}`, which the baseline does not"),
            (None, None) => {
                let direct = self.take_shortcuts(workspace, &again).await?.filter(|direct| {
                    let is_alike = |&test: &usize| reports(direct, test) == reports(&again, test);
                    direct.has_passed() && differing_line(direct).is_none() && self.tests().iter().all(is_alike)
                });
                workspace.shortcuts.retain(|_, _| direct.is_some());
                return Ok(Ok(direct.unwrap_or(again)));
            }
        };
        Ok(Err(BadBuild { cause, log: again.log() }))
    }

    /// Runs the tests once more. The files that they write again are their output; the rest is the build, and is kept.
    async fn run_again(&self, workspace: &mut Workspace) -> Result<Attempt> {
        block_in_place(|| workspace.sandbox.keep());
        let (expected, tests) = (limits::relaxed(&self.baseline.expected, Slowdown::Guards), self.tests());
        let request = RunRequest::new(Activity::Check, SandboxState::Unchanged, &expected).only(&tests);
        let depth = if self.baseline.launch_time().is_zero() { Depth::Programs } else { Depth::Variables };
        let attempt = self.executor.run(workspace, RunRequest { depth, ..request }).await?;
        workspace.sandbox.release_rewritten();
        Ok(attempt)
    }

    /// Gives the workspace the shortcuts that the `watched` run allows. If there are any, returns a run with them.
    async fn take_shortcuts(&self, workspace: &mut Workspace, watched: &Attempt) -> Result<Option<Attempt>> {
        let project = &self.executor.project;
        let shortcut = |run: &StepRecord| Some((run.position, Shortcut::of(run, &workspace.places(project))?));
        workspace.shortcuts = watched.steps.iter().filter_map(shortcut).collect();
        // The `output` oracle also compares the lines that `make` prints.
        if workspace.shortcuts.is_empty() || project.config.oracle == Oracle::Output {
            return Ok(None);
        }
        self.run(workspace, SandboxState::Built, &self.tests()).await.map(Some)
    }

    /// Builds as many of `guards` as are sound, in at most `budget` builds. Returns `None` if it finds none.
    pub async fn build_sound_part(
        &self,
        workspace: &mut Workspace,
        guards: &Guards,
        mut budget: usize,
    ) -> Result<Option<(Guards, Attempt)>> {
        let mut sites = guards.sites.clone();
        // Guards keep their lines, so a compiler's errors name those at fault.
        while !sites.is_empty() && budget > 0 {
            budget -= 1;
            let log = match self.build(workspace, &guards.with(&sites)).await? {
                Ok(attempt) => return Ok(Some((guards.with(&sites), attempt))),
                Err(bad) => bad.log,
            };
            let errors: Vec<_> = log.lines().filter(|line| reports_failure(line)).filter_map(text::location).collect();
            let is_named = |site: &mut GuardSite| {
                errors.iter().any(|(file, line)| file.ends_with(site.source.file_name()) && site.lines().contains(line))
            };
            if sites.extract_if(.., is_named).count() == 0 {
                break;
            }
        }
        if budget < 3 || self.build(workspace, &guards.with(&[])).await?.is_err() {
            return Ok(None);
        }
        // Each part is tried on top of what is known to be sound, and halved if it is not.
        let (mut sound, mut parts) = (Vec::new(), Vec::from(<[_; 2]>::from(sites.split_at(sites.len() / 2))));
        while let Some(part) = parts.pop().filter(|_| budget > 2) {
            budget -= 1;
            let together = [&sound, part].concat();
            if self.build(workspace, &guards.with(&together)).await?.is_ok() {
                sound = together;
            } else if part.len() > 1 {
                parts.splice(..0, <[_; 2]>::from(part.split_at(part.len() / 2)));
            }
        }
        if sound.is_empty() {
            return Ok(None);
        }
        let sound = guards.with(&sound);
        Ok(self.build(workspace, &sound).await?.ok().map(|attempt| (sound, attempt)))
    }
}
