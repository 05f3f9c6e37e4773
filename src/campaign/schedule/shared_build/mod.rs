//! Runs many mutants from one build, each behind a guard. Any mutant that is in doubt is left to a build of its own.

mod builder;
mod cost;
mod reach;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Mutex;
use std::time::Duration;

use anyhow::Result;
pub use builder::GuardBuilder;
use cost::Costs;
use indexmap::IndexMap;
pub use reach::Reach;
use tokio::task::block_in_place;

use super::queue::MutantQueue;
use crate::campaign::baseline::{Baseline, BaselineTest};
use crate::campaign::exec::{Executor, Expectation, KeptBuild, Slot, StepRecord, Workspace, limits};
use crate::campaign::{Activity, Event, Phase};
use crate::mutant::{MutantId, Verdict};
use crate::pool::{Priority, lock};
use crate::tools::case_hook::Runner;
use crate::tools::compile_cache::Optimisation;
use crate::tools::process::Limits;
use crate::tools::text::counted;
use crate::verilog::instrument::guard::{GuardSite, GuardedMutant, Guards};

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

/// What the waiting mutants need of the tests.
pub struct Demand {
    /// The average one has yet to meet tests that take this long.
    pub test_time: Duration,
    /// Together they need the steps at these positions, and perhaps a few more.
    pub steps: Vec<usize>,
}

pub struct SharedBuilds {
    guards: Guards,
    /// For each mutant, this has the position of its site among the guards, and its own position there.
    places: HashMap<MutantId, (usize, usize)>,
    /// Each mutant that is to run with a guard has the number of its build, from 0.
    builds: HashMap<MutantId, usize>,
    /// The guards are spread over several builds, so no mutant runs in the one that has them all.
    is_spread: bool,
    /// These builds did not behave as the baseline, and are not tried again.
    failed: Mutex<HashSet<usize>>,
    /// These come from the guarded design with no mutant chosen.
    expected: Vec<Expectation>,
    reach: Reach,
}

impl SharedBuilds {
    /// Builds the design with guards and with probes, unless the user's `choice`, the project or the measurements speak
    /// against it.
    pub async fn prepare(
        executor: &Executor,
        baseline: &Baseline,
        (queue, demand): (&MutantQueue, &Demand),
        choice: StrategyChoice,
    ) -> Result<Option<Self>> {
        let Executor { project, pool, events, .. } = executor;
        let (mutants, is_demanded) = (&queue.waiting(), choice == StrategyChoice::Once);
        let give_up = async |cause: &str| {
            if is_demanded || baseline.build_time * mutants.len() as u32 > Duration::from_secs(300) {
                events.warn(format!("each mutant is built alone: {cause}")).await;
            }
            Ok(None)
        };
        let simulator = match (choice, baseline.guard_simulator()) {
            (StrategyChoice::Rebuild, _) => return Ok(None),
            (_, Err(cause)) => return give_up(cause).await,
            (_, Ok(simulator)) => simulator,
        };
        let (launch, workers) = (baseline.launch_time().min(baseline.test_time), pool.size());
        let share = demand.test_time.div_duration_f64(baseline.test_time).min(1.0);
        let (build, tests) = (baseline.build_time + launch.mul_f64(share), baseline.test_time - launch);
        let (costs, probed) = (Costs { build, tests, share, workers }, baseline.time_of_tests(&demand.steps));
        // Under cocotb most of the time goes to Python, which guards do not slow.
        let is_cocotb = |test: &BaselineTest| test.facts.runner.is_some_and(|runner| runner != Runner::Pytest);
        let slowdown = if baseline.tests.iter().all(is_cocotb) { 0 } else { simulator.guard_slowdown };
        let has_several_tests = baseline.tests.iter().map(|test| test.facts.cases.len().max(1)).sum::<usize>() > 1;
        let wants_guards = |count| is_demanded || costs.are_guards_worth_trying(count, slowdown);
        let wants_probes =
            |count| costs.are_probes_worth_trying(count, probed + slowdown * probed / 2, has_several_tests);
        let is_wanted = |count| count > 0 && (wants_guards(count) || wants_probes(count));
        if !is_wanted(mutants.len()) {
            return Ok(None);
        }
        let project = project.having_seen(&baseline.observed);
        let parse = || project.parse(&project.config.compile_order());
        let guards = block_in_place(|| parse().map(|design| design.guards(mutants, simulator)))?;
        if !is_wanted(guards.members().count()) {
            return Ok(None);
        }

        events.send(Event::Phase(Phase::BuildingGuards)).await;
        if !wants_guards(guards.members().count()) {
            let lease = pool.lease(Priority::Queued).await;
            let reach = events.announced(
                &lease,
                Activity::Check,
                Reach::learn(executor, baseline, &lease, &guards, &demand.steps),
            );
            return Ok(Some(Self::new(guards.clone(), Vec::new(), reach.await?)));
        }
        let Some((mut shared, (building, running))) = Self::build(executor, baseline, &guards, demand).await? else {
            return give_up("the design with guards does not build, or does not behave as the baseline").await;
        };
        let builds_every_time = building > baseline.build_time / 2;
        if builds_every_time && baseline.build_time > baseline.test_time {
            let advice = "put the build in `build_command`, and most mutants share one build";
            events.warn(format!("the test command builds the design every time; {advice}")).await;
        }
        let mut to_run: Vec<_> = mutants.iter().map(|mutant| mutant.id).collect();
        let matters = |id| baseline.tests.iter().any(|test| shared.may_matter(id, test.position));
        to_run.retain(|&id| shared.places.contains_key(&id) && matters(id));
        let extra = running.saturating_sub(costs.tests);
        // Whatever the commands build again in each run is not saved.
        let saving = costs.saving(to_run.len(), extra) - to_run.len() as f64 * building.as_secs_f64();
        if is_demanded || saving > 0.0 {
            let builds = shared.spread(&to_run, costs.builds(to_run.len(), extra));
            // Mutants without a guard are dealt evenly among the others.
            queue.arrange(|at, mutant| shared.builds.get(&mutant.id).copied().unwrap_or(at * builds / mutants.len()));
            let (guarded, all) = (shared.places.len(), counted(mutants.len(), "mutant"));
            events.note(format!("{guarded} of {all} share {}", counted(builds, "build"))).await;
        }
        Ok(Some(shared))
    }

    /// Builds the design with `guards` and the one with probes, side by side.
    /// Also returns how long a guarded run with no mutant then spends building, and running.
    async fn build(
        executor: &Executor,
        baseline: &Baseline,
        guards: &Guards,
        demand: &Demand,
    ) -> Result<Option<(Self, (Duration, Duration))>> {
        let (Executor { pool, events, workspaces, .. }, count) = (executor, guards.members().count());
        let time_per_worker = demand.test_time * (count / pool.size()).max(1) as u32;
        workspaces.optimise(Slot::Guarded, Optimisation::for_use(baseline.build_time, time_per_worker));
        let guarded = async {
            let (lease, builder) = (pool.lease(Priority::Queued).await, GuardBuilder::of_guards(executor, baseline));
            let mut workspace = workspaces.get(&lease, Slot::Guarded).await?;
            let work = async {
                let built = builder.build_sound_part(&mut workspace, guards, (count / 8).clamp(24, 60)).await?;
                workspace.kept_build = built.is_some().then_some(KeptBuild::AllGuards);
                anyhow::Ok(built)
            };
            events.announced(&lease, Activity::Check, work).await
        };
        let reach = async {
            let lease = pool.lease(Priority::Queued).await;
            events
                .announced(&lease, Activity::Check, Reach::learn(executor, baseline, &lease, guards, &demand.steps))
                .await
        };
        let (guarded, reach) = tokio::join!(guarded, reach);
        let (Some((guards, unmutated)), reach) = (guarded?, reach?) else { return Ok(None) };

        let (times, mut expected) = (unmutated.times(), baseline.expected.clone());
        for mut run in unmutated.steps {
            let step = &mut expected[run.position];
            let limits = limits::measured(&executor.project.config, &[&run, &step.baseline]);
            step.limits = Limits { running: limits.running.max(step.limits.running), ..limits };
            if let Some((ours, known)) =
                run.evidence.transcript.as_mut().zip(step.baseline.evidence.transcript.as_ref())
            {
                ours.varying.clone_from(&known.varying);
            }
            step.baseline = run;
        }
        Ok(Some((Self::new(guards, expected, reach), times)))
    }

    /// Until the mutants are spread, each is built alone.
    fn new(guards: Guards, expected: Vec<Expectation>, reach: Reach) -> Self {
        let mut places = HashMap::new();
        for (at, site) in guards.sites.iter().enumerate() {
            places.extend(site.members.iter().enumerate().map(|(within, member)| (member.id, (at, within))));
        }
        let (builds, is_spread, failed) = Default::default();
        Self { guards, places, builds, is_spread, failed, expected, reach }
    }

    /// Deals `mutants` out to about that many `builds`, the first ones first, and returns how many it took.
    /// A guard costs the same however many mutants it holds, so those of one site stay together.
    fn spread(&mut self, mutants: &[MutantId], builds: usize) -> usize {
        let mut sites = IndexMap::<_, Vec<_>>::new();
        mutants.iter().for_each(|id| sites.entry(self.places[id].0).or_default().push(*id));
        for members in sites.into_values() {
            let build = self.builds.len() * builds / mutants.len();
            self.builds.extend(members.into_iter().map(|id| (id, build)));
        }
        self.is_spread = builds > 1;
        self.builds.values().collect::<HashSet<_>>().len().max(1)
    }

    fn guard_of(&self, id: MutantId) -> Option<(&GuardSite, &GuardedMutant)> {
        let &(site, member) = self.places.get(&id)?;
        Some((&self.guards.sites[site], &self.guards.sites[site].members[member]))
    }

    /// This is false only where probes have shown that the mutant cannot change what the `test` sees.
    pub fn may_matter(&self, id: MutantId, test: usize) -> bool {
        self.guard_of(id).is_none_or(|(site, member)| self.reach.may_matter(test, site, member))
    }

    /// See [`Reach::first_cases`].
    pub fn first_cases(&self, id: MutantId, test: usize) -> Option<BTreeSet<usize>> {
        self.guard_of(id).and_then(|(site, member)| self.reach.first_cases(test, site, member))
    }

    /// Returns the mutant's guard, if it is to run with one.
    pub fn guard(&self, id: MutantId) -> Option<Guard<'_>> {
        Some(Guard { shared: self, number: self.guard_of(id)?.1.number, build: *self.builds.get(&id)? })
    }

    /// Makes the `build` in `workspace`, unless it is there already. Returns whether it is sound.
    async fn ensure_built(&self, builder: GuardBuilder<'_>, workspace: &mut Workspace, build: usize) -> Result<bool> {
        let wanted = Some(if self.is_spread { KeptBuild::SomeGuards(build) } else { KeptBuild::AllGuards });
        if workspace.kept_build == wanted && block_in_place(|| workspace.sandbox.is_kept_whole()) {
            return Ok(true);
        }
        let failed = || lock(&self.failed);
        if failed().contains(&build) {
            return Ok(false);
        }
        let guards = self.guards.only(|member| !self.is_spread || self.builds.get(&member.id) == Some(&build));
        let is_sound = builder.build(workspace, &guards).await?.is_ok();
        if is_sound {
            workspace.kept_build = wanted;
        } else {
            failed().insert(build);
        }
        Ok(is_sound)
    }
}

/// The place of one mutant in a shared build.
#[derive(Clone, Copy)]
pub struct Guard<'s> {
    shared: &'s SharedBuilds,
    /// This number chooses the mutant.
    pub number: u32,
    build: usize,
}

impl<'s> Guard<'s> {
    pub fn expected(self) -> &'s [Expectation] {
        &self.shared.expected
    }

    /// Makes the mutant's build in `workspace`, unless it is there already. Returns whether it is sound.
    pub async fn ensure_built(self, builder: GuardBuilder<'_>, workspace: &mut Workspace) -> Result<bool> {
        self.shared.ensure_built(builder, workspace, self.build).await
    }

    /// Whether the outcome of `run` is the mutant's. Each simulation has to report that it ran this mutant, and for a
    /// pass, none of the `modules` that the same cases simulate in the original may be missing.
    pub fn vouches_for(self, run: &StepRecord, modules: &BTreeSet<usize>) -> bool {
        let StepRecord { recording, outcome, .. } = run;
        let is_shown = modules.is_empty()
            || recording.ran_only(Some(self.number)) && (!outcome.is_pass() || recording.modules == *modules);
        is_shown && outcome.verdict() != Verdict::Invalid && !run.timed_out_while_idle()
    }
}
