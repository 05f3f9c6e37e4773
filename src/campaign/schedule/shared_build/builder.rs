//! Builds a guarded design, checks that it behaves as the baseline, and finds the guards at fault if it does not.

use anyhow::Result;
use tokio::task::block_in_place;

use crate::campaign::Activity;
use crate::campaign::baseline::Baseline;
use crate::campaign::exec::attempt::{Attempt, Expectation, RunRequest, SandboxState};
use crate::campaign::exec::executor::{Executor, Workspace};
use crate::tools::process::Limits;
use crate::tools::text;
use crate::verilog::instrument::guard::{GuardMode, GuardSite, Guards};
use crate::verilog::instrument::protocol;

/// How much slower than the original a design with guards or probes may be.
const SLOWDOWN: u32 = 10;

pub struct GuardBuilder<'b> {
    pub executor: &'b Executor,
    pub calibration: &'b Baseline,
    pub purpose: GuardMode,
}

/// Why a build is of no use.
pub struct BadBuild {
    pub cause: String,
    log: String,
}

impl BadBuild {
    fn of(attempt: &Attempt, cause: &str) -> Self {
        Self { cause: cause.to_owned(), log: text::plain(&attempt.logs.joined()) }
    }
}

impl<'b> GuardBuilder<'b> {
    pub fn of_guards(executor: &'b Executor, calibration: &'b Baseline) -> Self {
        Self { executor, calibration, purpose: GuardMode::Guard { counts_edges: calibration.edges_save_time } }
    }

    fn patient(&self) -> Vec<Expectation> {
        let relaxed = |step: &Expectation| {
            let mut baseline = step.baseline.clone();
            // A run that builds nothing prints less; `news_exactly` is checked instead.
            baseline.evidence.transcript = None;
            Expectation {
                baseline,
                limits: Limits { running: SLOWDOWN * step.limits.running, ..step.limits },
                edges: None,
            }
        };
        self.calibration.expected.iter().map(relaxed).collect()
    }

    /// Runs the `tests` of the built design, with no mutant.
    pub async fn run(&self, workspace: &mut Workspace, start: SandboxState<'_>, tests: &[usize]) -> Result<Attempt> {
        protocol::choose(workspace.scratch.path(), 0)?;
        self.executor
            .attempt(
                workspace,
                RunRequest {
                    task: Activity::Check,
                    start,
                    steps: Some(tests),
                    expected: &self.patient(),
                    exhaustive: false,
                },
            )
            .await
    }

    /// Builds `guards` in `bench`, and leaves it ready to run mutants. Returns a run with none, in which nothing was built anew.
    pub async fn build(&self, workspace: &mut Workspace, guards: &Guards) -> Result<Result<Attempt, BadBuild>> {
        let changes = block_in_place(|| guards.render(self.purpose, workspace.scratch.path()));
        let all: Vec<_> = (0..self.executor.steps.len()).collect();
        let first = self.run(workspace, SandboxState::Afresh(&changes), &all).await?;
        if let Some((_, finding)) = &first.finding {
            return Ok(Err(BadBuild::of(&first, &finding.reason)));
        }
        // Monitors only read, and are checked by their digests.
        let news = |attempt: &Attempt| {
            self.calibration.news_exactly(&self.executor.project.config, attempt).filter(|_| !guards.is_watched())
        };
        let mut again = self.run_again(workspace).await?;
        // Some Makefiles have more to build the second time.
        if again.finding.is_none() && news(&again).is_some() {
            again = self.run_again(workspace).await?;
        }
        // A stamp that makes `make` skip a test shows as a simulation that reports the first time only.
        let reports = |attempt: &Attempt, position| {
            attempt.step(position).map(|step| (step.record.modules.clone(), step.record.instances.len()))
        };
        let repeats = self.executor.tests().into_iter().all(|test| reports(&first, test) == reports(&again, test));
        let is_shown = again.steps.iter().any(|step| step.record.shows(0) || !step.record.instances.is_empty());
        let cause = match (&again.finding, news(&again)) {
            (Some((_, finding)), _) => format!("in a second run, {}", finding.reason),
            _ if !repeats || !is_shown => "a second run of the tests does not simulate it".to_owned(),
            (None, Some(line)) => format!("it prints `{line}`, which the baseline does not"),
            (None, None) => return Ok(Ok(again)),
        };
        Ok(Err(BadBuild::of(&again, &cause)))
    }

    /// What this run writes again is the test's output; the rest is the build, and stays.
    async fn run_again(&self, workspace: &mut Workspace) -> Result<Attempt> {
        block_in_place(|| workspace.sandbox.keep());
        let attempt = self.run(workspace, SandboxState::AsItStands, &self.executor.tests()).await?;
        workspace.sandbox.release_rewritten();
        Ok(attempt)
    }

    /// Builds as many of `guards` as can be, in at most `budget` builds. `None` if there are none.
    pub async fn salvage(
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
                Err(refusal) => refusal.log,
            };
            let before = sites.len();
            let errors: Vec<_> = log
                .lines()
                .filter(|line| crate::campaign::oracle::reports_failure(line))
                .filter_map(text::location)
                .collect();
            sites.retain(|site| {
                !errors
                    .iter()
                    .any(|(file, line)| file.ends_with(site.source.file_name()) && site.lines().contains(line))
            });
            if sites.len() == before {
                break;
            }
        }
        if budget < 3 || self.build(workspace, &guards.with(&[])).await?.is_err() {
            return Ok(None);
        }
        // Each part is tried on top of what is known to be sound, and halved if it is not.
        let (mut sound, mut parts): (Vec<GuardSite>, _) =
            (Vec::new(), Vec::from(<[_; 2]>::from(sites.split_at(sites.len() / 2))));
        while let Some(part) = parts.pop().filter(|_| budget > 2) {
            budget -= 1;
            let together = [&sound, part].concat();
            if self.build(workspace, &guards.with(&together)).await?.is_ok() {
                sound = together;
            } else if part.len() > 1 {
                parts.splice(..0, <[_; 2]>::from(part.split_at(part.len() / 2)));
            }
        }
        let sound = guards.with(&sound);
        Ok(if sound.sites.is_empty() {
            None
        } else {
            self.build(workspace, &sound).await?.ok().map(|attempt| (sound, attempt))
        })
    }
}
