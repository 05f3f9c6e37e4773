//! Judges many mutants with one build. Whatever is in doubt here is left to a build of its own.

mod builder;
mod cost;
mod reach;

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::Result;
pub use builder::GuardBuilder;
use cost::Costs;
use indexmap::IndexMap;
pub use reach::Reach;
use tokio::task::block_in_place;

use super::queue::MutantQueue;
use crate::campaign::baseline::Baseline;
use crate::campaign::exec::attempt::{Attempt, Expectation, RunRequest, SandboxState};
use crate::campaign::exec::executor::{Executor, Slot};
use crate::campaign::{Activity, Event, Phase, baseline};
use crate::mutant::{Mutant, MutantId, Strategy, Verdict};
use crate::pool::{Lease, Priority};
use crate::store::logs::Logs;
use crate::tools::compile_cache::Optimisation;
use crate::tools::text::counted;
use crate::verilog::instrument::guard::{GuardMode, GuardSite, GuardedMutant, Guards};

/// The build that has every guard.
const WHOLE: usize = 0;

/// How the user wants mutants built.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum StrategyChoice {
    /// Measure the build and the tests, and choose
    #[default]
    Auto,
    /// Build each mutant alone
    Rebuild,
    /// Build many mutants together, and choose one when the simulation starts
    Once,
}

pub struct SharedBuilds {
    guards: Guards,
    /// Each mutant's site, and its place there.
    places: HashMap<MutantId, (usize, usize)>,
    /// Which build holds each mutant that is to run with a guard.
    builds: HashMap<MutantId, usize>,
    /// Builds that did not behave as the baseline, and are not tried again.
    failed: Mutex<HashSet<usize>>,
    /// What the guarded design shows with no mutant.
    expected: Vec<Expectation>,
    reach: Reach,
    /// Each test passes alone, so tests may be left out and reordered.
    independent: bool,
    /// How many mutants of each module each test has caught.
    kills: Mutex<HashMap<(usize, usize), usize>>,
}

impl SharedBuilds {
    /// Builds the guarded design, unless `preference`, the project or the measurements speak against it.
    pub async fn prepare(
        executor: &Executor,
        calibration: &Baseline,
        queue: &MutantQueue,
        strategy_choice: StrategyChoice,
    ) -> Result<Option<Self>> {
        let mutants = &queue.waiting();
        let explain = async |cause: &str| {
            if strategy_choice == StrategyChoice::Once
                || calibration.build_time * mutants.len() as u32 > Duration::from_secs(300)
            {
                executor.events.send(Event::Warning(format!("each mutant is built alone: {cause}"))).await;
            }
            Ok(None)
        };
        let simulator = match (strategy_choice, calibration.guard_simulator()) {
            (StrategyChoice::Rebuild, _) => return Ok(None),
            (_, Err(cause)) => return explain(cause).await,
            (_, Ok(simulator)) => simulator,
        };
        let costs =
            Costs { build: calibration.build_time, tests: calibration.test_time, workers: executor.pool.size() };
        let is_wanted =
            |count| count > 0 && (strategy_choice == StrategyChoice::Once || costs.is_worth_trying(count, simulator));
        if !is_wanted(mutants.len()) {
            return Ok(None);
        }
        let guards = block_in_place(|| {
            anyhow::Ok(executor.project.parse(&executor.project.config.compile_order())?.guards(mutants, simulator))
        })?;
        let count = guards.members().count();
        if !is_wanted(count) {
            return Ok(None);
        }

        executor.events.send(Event::Phase(Phase::Guarding)).await;
        let share = calibration.test_time * (count / executor.pool.size()).max(1) as u32;
        executor.optimise(Slot::Guarded, Optimisation::for_use(calibration.build_time, share));
        let guarded = async {
            let (lease, builder) =
                (executor.pool.lease(Priority::Queued).await, GuardBuilder::of_guards(executor, calibration));
            let mut workspace = executor.workspace(&lease, Slot::Guarded).await?;
            let work = async {
                let Some((guards, neutral)) =
                    builder.salvage(&mut workspace, &guards, (count / 8).clamp(24, 60)).await?
                else {
                    return anyhow::Ok(None);
                };
                // One test may check what another writes, and pass alone on an old copy of that or on none.
                let tests = executor.tests();
                let mut independent = calibration.proof.idle_tests.is_empty() && !calibration.rewrites_own_files;
                for &test in tests.iter().skip(1) {
                    independent = independent
                        && builder.run(&mut workspace, SandboxState::Built, &[test]).await?.finding.is_none();
                }
                workspace.holds = Some(WHOLE);
                Ok(Some((guards, neutral, independent)))
            };
            executor.events.announced(&lease, Activity::Check, work).await
        };
        let reach = async {
            let (lease, builder) = (
                executor.pool.lease(Priority::Queued).await,
                GuardBuilder { executor, calibration, purpose: GuardMode::Probe },
            );
            let mut workspace = executor.workspace(&lease, Slot::Plain).await?;
            executor.events.announced(&lease, Activity::Check, Reach::learn(&builder, &mut workspace, &guards)).await
        };
        let (guarded, reach) = tokio::join!(guarded, reach);
        let (Some((guards, neutral, independent)), reach) = (guarded?, reach?) else {
            return explain("the design with guards does not build, or does not behave as the baseline").await;
        };

        let (building, running) = baseline::times(executor, &neutral);
        let builds_every_time = building > calibration.build_time / 2;
        if builds_every_time && calibration.build_time > calibration.test_time {
            let advice = "the test command builds the design every time; put the build in `build_command`, and most mutants share one build";
            executor.events.send(Event::Warning(advice.to_owned())).await;
        }
        let mut expected = calibration.expected.clone();
        for step in neutral.steps {
            let slot = &mut expected[step.position];
            let mut limits = baseline::limits(&executor.project.config, false, [&step, &slot.baseline].into_iter());
            limits.running = limits.running.max(slot.limits.running);
            let mut baseline = step;
            baseline
                .evidence
                .transcript
                .iter_mut()
                .zip(&slot.baseline.evidence.transcript)
                .for_each(|(ours, known)| ours.tolerate_as(known));
            *slot = Expectation { baseline, limits, edges: slot.edges };
        }
        let places = guards.sites.iter().enumerate().flat_map(|(at, site)| {
            site.members.iter().enumerate().map(move |(within, member)| (member.id, (at, within)))
        });
        let places: HashMap<_, _> = places.collect();
        let mut once = Self {
            guards,
            places,
            builds: HashMap::new(),
            expected,
            reach,
            independent,
            kills: Mutex::default(),
            failed: Mutex::default(),
        };
        let to_run = mutants
            .iter()
            .map(|mutant| mutant.id)
            .filter(|&id| once.tests_for(executor, id).is_some_and(|tests| !tests.is_empty()));
        let (to_run, extra): (Vec<_>, _) = (to_run.collect(), running.saturating_sub(calibration.test_time));
        if strategy_choice == StrategyChoice::Once || !builds_every_time && costs.saving(to_run.len(), extra) > 0.0 {
            let builds = once.spread(&to_run, costs.builds(to_run.len(), extra));
            let share = |at| if builds == 1 { WHOLE } else { 1 + at * builds / mutants.len() };
            queue.arrange(|at, mutant| once.builds.get(&mutant.id).copied().unwrap_or_else(|| share(at)));
            let note = format!(
                "{} of {} share {}",
                once.places.len(),
                counted(mutants.len(), "mutant"),
                counted(builds, "build")
            );
            executor.events.send(Event::Note(note)).await;
        }
        Ok(Some(once))
    }

    /// Deals `mutants` out to about that many `builds`, the first ones first, and returns how many it took.
    /// A guard costs the same however many mutants it holds, so those of one site stay together.
    fn spread(&mut self, mutants: &[MutantId], builds: usize) -> usize {
        let mut sites = IndexMap::<_, Vec<_>>::new();
        mutants.iter().for_each(|id| sites.entry(self.places[id].0).or_default().push(*id));
        for members in sites.into_values() {
            let build = if builds == 1 { WHOLE } else { 1 + self.builds.len() * builds / mutants.len() };
            self.builds.extend(members.into_iter().map(|id| (id, build)));
        }
        self.builds.values().collect::<HashSet<_>>().len().max(1)
    }

    fn guard_of(&self, id: MutantId) -> Option<(&GuardSite, &GuardedMutant)> {
        let &(site, member) = self.places.get(&id)?;
        Some((&self.guards.sites[site], &self.guards.sites[site].members[member]))
    }

    /// The tests that a guarded mutant could matter to.
    fn tests_for(&self, executor: &Executor, id: MutantId) -> Option<Vec<usize>> {
        let (site, member) = self.guard_of(id)?;
        Some(executor.tests().into_iter().filter(|&test| self.reach.may_matter(test, site, member)).collect())
    }

    /// Whether the worker's guarded build passes with no mutant.
    pub async fn still_passes(&self, executor: &Executor, lease: &Lease, calibration: &Baseline) -> Result<bool> {
        let mut workspace = executor.workspace(lease, Slot::Guarded).await?;
        let builder = GuardBuilder::of_guards(executor, calibration);
        Ok(workspace.holds.is_some()
            && builder.run(&mut workspace, SandboxState::Built, &executor.tests()).await?.finding.is_none())
    }

    /// Judges `mutant` without a build of its own. `None` leaves it to one.
    pub async fn judge(
        &self,
        executor: &Executor,
        lease: &Lease,
        calibration: &Baseline,
        mutant: &Mutant,
    ) -> Result<Option<(Attempt, Strategy)>> {
        let (Some((site, member)), Some(mut tests)) = (self.guard_of(mutant.id), self.tests_for(executor, mutant.id))
        else {
            return Ok(None);
        };
        if tests.is_empty() {
            let logs = Logs {
                console: b"Not run: with probes in the design, no test made this code give another value.\n".to_vec(),
                files: Vec::new(),
            };
            return Ok(Some((Attempt { logs, ..Attempt::default() }, Strategy::Inferred)));
        }
        let Some(&build) = self.builds.get(&mutant.id) else { return Ok(None) };
        let kills = || self.kills.lock().unwrap_or_else(PoisonError::into_inner);
        if self.independent {
            tests.sort_by_key(|&test| std::cmp::Reverse(kills().get(&(site.module(), test)).copied()));
        } else {
            tests = executor.tests();
        }

        let mut workspace = executor.workspace(lease, Slot::Guarded).await?;
        if workspace.holds != Some(build) || !block_in_place(|| workspace.sandbox.is_kept_whole()) {
            let failed = || self.failed.lock().unwrap_or_else(PoisonError::into_inner);
            if failed().contains(&build) {
                return Ok(None);
            }
            workspace.holds = None;
            let guards = self.guards.only(|member| build == WHOLE || self.builds.get(&member.id) == Some(&build));
            if GuardBuilder::of_guards(executor, calibration).build(&mut workspace, &guards).await?.is_err() {
                failed().insert(build);
                return Ok(None);
            }
            workspace.holds = Some(build);
        }
        crate::verilog::instrument::protocol::choose(workspace.scratch.path(), member.number)?;
        let setup = RunRequest {
            task: Activity::Mutant(mutant.id),
            start: SandboxState::Built,
            steps: Some(&tests),
            expected: &self.expected,
            exhaustive: false,
        };
        let attempt = executor.attempt(&mut workspace, setup).await?;

        // Each simulation has to show that it ran this mutant, and a pass that all of them did.
        let is_shown = attempt.steps.iter().all(|step| {
            let modules = &self.expected[step.position].baseline.record.modules;
            modules.is_empty()
                || step.record.shows(member.number) && (attempt.finding.is_some() || step.record.modules == *modules)
        });
        if !is_shown || attempt.verdict() == Verdict::Invalid || attempt.timed_out_asleep() {
            return Ok(None);
        }
        attempt.finding.iter().for_each(|(test, _)| *kills().entry((site.module(), *test)).or_default() += 1);
        Ok(Some((attempt, Strategy::Once)))
    }
}
