//! The design with monitors in it: built, checked, and run as the original or as a mutant.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use anyhow::Result;
use tokio::task::block_in_place;

use super::difference::{Difference, Runs};
use super::elaborated::Elaborated;
use super::first_run;
use super::hierarchy::Hierarchy;
use super::structure::Structure;
use super::trace::{self, TraceKey, Traces, TracesByKey};
use crate::campaign::baseline::Baseline;
use crate::campaign::exec::{
    Executor, Expectation, KeptBuild, RunRequest, SandboxState, Slot, Slowdown, Workspace, limits, steps,
};
use crate::campaign::schedule::shared_build::{GuardBuilder, Reach};
use crate::campaign::{Activity, Project};
use crate::mutant::{Mutant, MutantId, StepKind};
use crate::pool::{Lease, Priority, lock};
use crate::tools::compile_cache::Optimisation;
use crate::verilog::Design;
use crate::verilog::formal::Harness;
use crate::verilog::instrument::guard::{GuardMode, Guards};
use crate::verilog::instrument::monitor::{MutantPlace, SignalDirection};
use crate::verilog::instrument::protocol::{Instructions, Recording, Sampling};

/// With fewer survivors than this, each is built alone.
const MIN_SURVIVORS_FOR_GUARDS: usize = 4;
const MODE: GuardMode = GuardMode::Guard { counts_edges: false };
/// At the start of a simulation all signals of a module are written, for about this many signals times ticks, and
/// within these bounds on the ticks.
const EARLY_SIZE: u64 = 400_000;
const EARLY_TICKS: (u64, u64) = (128, 16_384);

/// The modules whose monitors are on, and what each writes.
pub type Samplings = BTreeMap<usize, Sampling>;

/// What the monitors wrote and what they reported in each test, or why the run is of no use.
type MonitoredRun = Result<(Traces, Vec<(usize, Recording)>), String>;

pub struct MonitoredDesign<'s> {
    pub design: Elaborated<'s>,
    baseline: &'s Baseline,
    /// The guards of the build with monitors.
    guards: Guards,
    /// The probes for each survivor and each branch. `reach` holds what they have reported.
    pub probes: Guards,
    pub reach: Reach,
    expected: Vec<Expectation>,
    /// These are the positions of the user's own tests. The saved tests of the prover explain nothing about those.
    tests: Vec<usize>,
    /// This says of each test whether time passes in it, as its first run has shown.
    timed: Mutex<HashMap<usize, bool>>,
    /// This has what the monitors write for the unchanged design, of all that any survivor is compared in.
    pub reference: Traces,
    /// These are the traces of the design's tops from the last mutant that changed no output. Most have the same.
    usual_traces: Mutex<TracesByKey>,
    runs: AtomicUsize,
}

/// Reads the tests that are written in Python or C++.
fn harness(project: &Project, baseline: &Baseline) -> Harness {
    let read = baseline.footprint.files.iter().filter(|(name, used)| used.is_read() && Harness::may_be_one(name));
    Harness::of(&Vec::from_iter(read.filter_map(|(name, _)| project.source(name.to_str()?).ok())))
}

fn simulations(executor: &Executor, baseline: &Baseline) -> Vec<usize> {
    executor.tests().into_iter().filter(|&test| !baseline.proves(test)).collect()
}

impl<'s> MonitoredDesign<'s> {
    /// Builds the design and runs the original. The inner error says why this design cannot be monitored.
    pub async fn build(
        executor: &'s Executor,
        baseline: &'s Baseline,
        design: &Design,
        survivors: &[Arc<Mutant>],
    ) -> Result<Result<Self, String>> {
        let Some(simulator) = baseline.simulator().filter(|_| !baseline.sandbox_check.has_mixed_test) else {
            let cause = "signals are watched only where every test runs in Icarus, or every test in Verilator";
            return Ok(Err(cause.to_owned()));
        };
        let harness = block_in_place(|| harness(&executor.project, baseline));
        let elaborated = Elaborated { harness, ..Elaborated::new(executor, design, survivors, simulator)? };
        let probes = block_in_place(|| design.probes(survivors, simulator));
        let takes_guards = baseline.guard_simulator().is_ok();
        let guards_pay = takes_guards && simulator.guard_slowdown <= 1 && survivors.len() >= MIN_SURVIVORS_FOR_GUARDS;
        let level = Optimisation::for_use(baseline.build_time, baseline.test_time * survivors.len() as u32);
        executor.workspaces.optimise(Slot::Guarded, level);

        let own_steps = steps::configured(&executor.project)?;
        let mut monitored = Self {
            baseline,
            guards: probes
                .only(|member| guards_pay && !member.is_branch())
                .with_monitors(Arc::clone(&elaborated.monitors)),
            tests: simulations(executor, baseline)
                .into_iter()
                .filter(|&test| own_steps.contains(&executor.steps[test]))
                .collect(),
            timed: Mutex::default(),
            design: elaborated,
            probes,
            reach: Reach::default(),
            expected: limits::relaxed(&baseline.expected, Slowdown::Monitors),
            reference: Traces::new()?,
            usual_traces: Mutex::default(),
            runs: 0.into(),
        };
        let lease = executor.pool.lease(Priority::Queued).await;
        let work = async {
            if takes_guards {
                monitored.reach =
                    Reach::learn(executor, baseline, &lease, &monitored.probes, &executor.tests()).await?;
            }
            let mut taken = monitored.take_reference(&lease).await?;
            if taken.is_err() && !monitored.guards.sites.is_empty() {
                monitored.guards = monitored.guards.with(&[]);
                executor.workspaces.get(&lease, Slot::Guarded).await?.kept_build = None;
                taken = monitored.take_reference(&lease).await?;
            }
            Ok(taken.map(|()| monitored))
        };
        executor.events.announced(&lease, Activity::Check, work).await
    }

    /// Returns how often the tests have run with monitors.
    pub fn run_count(&self) -> usize {
        self.runs.load(Ordering::Relaxed)
    }

    /// Whether the probe for the mutant or the branch `id` shows that it matters to no test.
    pub fn never_matters(&self, id: MutantId) -> bool {
        self.probes
            .find(id)
            .is_some_and(|(site, member)| !self.tests.iter().any(|&test| self.reach.may_matter(test, site, member)))
    }

    pub fn has_time(&self, test: usize) -> bool {
        lock(&self.timed).get(&test).copied().unwrap_or(true)
    }

    /// Returns what the monitors have to write for mutants in these `places`. That is the design's outputs and the
    /// signals that the mutants feed throughout, and the other signals of those modules at the start.
    pub fn samplings<'p>(&self, places: impl IntoIterator<Item = &'p MutantPlace>) -> Samplings {
        let mut samplings = Samplings::new();
        let mut add = |module: usize, signals: Vec<usize>| {
            let early = || {
                let size = self.design.hierarchy.instances_of(module).count()
                    * self.design.monitors.modules[module].signals.len();
                let ticks = (EARLY_SIZE / size.max(1) as u64).clamp(EARLY_TICKS.0, EARLY_TICKS.1);
                Sampling { window: 0..ticks, ..Sampling::default() }
            };
            samplings.entry(module).or_insert_with(early).always.extend(signals);
        };
        for top in self.design.hierarchy.tops() {
            let module = &self.design.monitors.modules[top.module];
            add(
                top.module,
                module.signals_with(SignalDirection::Output).chain(module.conditions.values().copied()).collect(),
            );
        }
        for place in places {
            place.module.into_iter().for_each(|module| add(module, Vec::new()));
            self.design
                .monitors
                .first_signals(place)
                .into_iter()
                .for_each(|(module, signal)| add(module, vec![signal]));
        }
        samplings
    }

    /// Keeps the traces of the design's tops from a `run` in which no output differs.
    pub fn keep_as_usual(&self, run: &Traces) {
        let mut traces = run.all.clone();
        traces.retain(|key, _| self.design.hierarchy.is_top(key.module, &key.instance));
        *lock(&self.usual_traces) = traces;
    }

    /// Returns the first difference of each output that counts, the most telling first. With `while_valid`, data does
    /// not count either while what looks like its `valid` flag is low.
    pub fn output_differences(&self, runs: Runs<'_>, while_valid: bool) -> Result<Vec<Difference>> {
        let mut found = Vec::new();
        for (key, trace) in
            runs.original.all.iter().filter(|(key, _)| self.design.hierarchy.is_top(key.module, &key.instance))
        {
            let module = &self.design.monitors.modules[key.module];
            for (name, column) in &trace.columns {
                let signal = &module.signals[column.signal];
                let gate = module
                    .conditions
                    .get(&signal.name)
                    .or(module.guessed_flags.get(&signal.name).filter(|_| while_valid));
                if signal.direction == SignalDirection::Output {
                    found.extend(runs.first_difference(key, name, gate.copied(), true)?);
                }
            }
        }
        found.sort_by_key(Difference::order);
        Ok(found)
    }

    /// Runs the original three times: to learn its instances and what never changes, for the reference, and in a build
    /// of its own, where its outputs have to be the same.
    async fn take_reference(&mut self, lease: &Lease) -> Result<Result<(), String>> {
        let all = (0..self.design.monitors.modules.len()).map(|module| (module, first_run::sampling())).collect();
        let (mut first, mut reports) =
            match self.run_guarded(lease, None, &all, &simulations(self.design.executor, self.baseline)).await? {
                Ok(run) => run,
                Err(cause) => return Ok(Err(cause)),
            };
        first_run::check_terms(self.design.executor, &self.tests, &reports)?;
        reports.retain(|(test, _)| self.tests.contains(test));
        first.all.retain(|key, _| self.tests.contains(&key.test));
        reports.iter_mut().for_each(|(test, recording)| {
            first_run::drop_unconnected(&self.design.monitors, *test, recording, &mut first)
        });
        let missing = first_run::missing_levels(&first, &reports);
        let mut instances = Vec::new();
        for (_, recording) in reports {
            instances.push(recording.instances);
            self.design.mismatched_macros.extend(recording.macros);
            self.design.starts.extend(recording.starts);
        }
        let design_top = self.design.executor.project.config.design_top.as_deref();
        self.design.hierarchy = Hierarchy::of(Arc::clone(&self.design.monitors), instances, design_top);
        let untaken = self.probes.branches.iter().filter(|branch| self.never_matters(branch.id)).cloned().collect();
        self.design.structure =
            block_in_place(|| Structure::of(&self.design.hierarchy, &self.design.harness, &missing, untaken));

        let places = self.design.monitors.places.iter().filter(|(id, _)| !self.never_matters(**id));
        let samplings = block_in_place(|| self.samplings(places.map(|(_, place)| place)));
        let guarded = match self.run(lease, None, &samplings).await? {
            Ok(traces) => traces,
            Err(cause) => return Ok(Err(cause)),
        };
        let plain = match self.run_alone(lease, None, &self.samplings([]), &self.tests).await? {
            Ok((traces, _)) => traces,
            Err(cause) => return Ok(Err(cause)),
        };
        let runs = Runs { original: &guarded, mutated: &plain };
        if let Some(difference) = block_in_place(|| self.output_differences(runs, false))?.first() {
            let place = &difference.key.instance;
            return Ok(Err(format!("two runs of the unchanged design differ in {place}; make the tests repeatable")));
        }
        self.reference = guarded;
        Ok(Ok(()))
    }

    /// Runs `mutant`, or with `None` the original, through the user's tests.
    pub async fn run(
        &self,
        lease: &Lease,
        mutant: Option<&Mutant>,
        samplings: &Samplings,
    ) -> Result<Result<Traces, String>> {
        Ok(self.run_guarded(lease, mutant, samplings, &self.tests).await?.map(|(traces, _)| traces))
    }

    /// Runs `mutant`, or the original, for the `window` of the trace `key` alone.
    pub async fn run_window(
        &self,
        lease: &Lease,
        mutant: Option<&Mutant>,
        key: &TraceKey,
        window: Range<u64>,
    ) -> Result<Option<Traces>> {
        let tests: Vec<_> = self.tests.iter().copied().filter(|&test| test <= key.test).collect();
        // Another instance or simulation could come to the end of its window first.
        let is_alone =
            self.reference.all.keys().filter(|other| other.module == key.module && other.test <= key.test).eq([key]);
        let stops = is_alone && self.reference.all[key].windows.len() == 1;
        let samplings = Samplings::from([(key.module, Sampling { window, stops, ..Sampling::default() })]);
        Ok(self.run_guarded(lease, mutant, &samplings, &tests).await?.ok().map(|(traces, _)| traces))
    }

    /// Runs `mutant` in the build with guards, if it has one.
    async fn run_guarded(
        &self,
        lease: &Lease,
        mutant: Option<&Mutant>,
        samplings: &Samplings,
        tests: &[usize],
    ) -> Result<MonitoredRun> {
        let guard = mutant.and_then(|mutant| self.guards.find(mutant.id));
        if mutant.is_some() && guard.is_none() {
            return self.run_alone(lease, mutant, samplings, tests).await;
        }
        let mut workspace = self.design.executor.workspaces.get(lease, Slot::Guarded).await?;
        if workspace.kept_build != Some(KeptBuild::AllGuards) || !block_in_place(|| workspace.sandbox.is_kept_whole()) {
            let builder = GuardBuilder::of_all_steps(self.design.executor, self.baseline, MODE);
            if let Err(bad) = builder.build(&mut workspace, &self.guards).await? {
                return Ok(Err(format!("the design does not work with monitors in it: {}", bad.cause)));
            }
            workspace.kept_build = Some(KeptBuild::AllGuards);
        }
        self.simulate(&mut workspace, guard.map(|(_, member)| member.number), samplings, tests).await
    }

    /// Runs `mutant` without guards. It is built first, unless this worker has just run it.
    async fn run_alone(
        &self,
        lease: &Lease,
        mutant: Option<&Mutant>,
        samplings: &Samplings,
        tests: &[usize],
    ) -> Result<MonitoredRun> {
        let mut workspace = self.design.executor.workspaces.get(lease, Slot::Plain).await?;
        let wanted = mutant.map(|mutant| KeptBuild::OneMutant(mutant.id));
        if wanted.is_none() || workspace.kept_build != wanted {
            let files = block_in_place(|| self.guards.with(&[]).render_with(MODE, &workspace.protocol_folder, mutant));
            let Some(files) = files else { return Ok(Err("the mutant spans the start or the end of a module".into())) };
            let builds = self.design.executor.positions(StepKind::Build);
            let request = RunRequest::new(Activity::Check, SandboxState::Fresh(&files), &self.expected).only(&builds);
            if let Some(failure) = self.design.executor.run(&mut workspace, request).await?.failure() {
                return Ok(Err(format!("with monitors in it, {}", failure.reason())));
            }
            block_in_place(|| workspace.sandbox.keep());
            workspace.kept_build = wanted;
        }
        self.simulate(&mut workspace, None, samplings, tests).await
    }

    /// Runs the tests of the design that `workspace` holds, with the guard of `mutant` chosen.
    async fn simulate(
        &self,
        workspace: &mut Workspace,
        mutant: Option<u32>,
        samplings: &Samplings,
        tests: &[usize],
    ) -> Result<MonitoredRun> {
        let (mut traces, mut reports, mut start) = (Traces::new()?, Vec::new(), SandboxState::Built);
        self.runs.fetch_add(1, Ordering::Relaxed);
        for &test in tests {
            let (only, instructions) =
                ([test], Instructions { mutant, monitors: samplings.clone(), ..Instructions::default() });
            let request = RunRequest { instructions, ..RunRequest::new(Activity::Check, start, &self.expected) };
            for step in self.design.executor.run(workspace, request.only(&only)).await?.steps {
                let recording = &step.recording;
                let is_cut_short =
                    recording.traces.keys().any(|(module, _)| samplings.get(module).is_some_and(|own| own.stops));
                if !step.outcome.is_pass() && !is_cut_short {
                    return Ok(Err(format!("with monitors in it, {}", step.reason())));
                } else if recording.damaged || !recording.modules.is_empty() && !recording.ran_only(mutant) {
                    return Ok(Err("a simulation did not report what it ran".to_owned()));
                }
                let known = lock(&self.timed).get(&test).copied();
                let is_event_driven = self.baseline.simulator().is_some_and(|simulator| simulator.is_event_driven);
                let has_time = is_event_driven || known.map_or_else(|| trace::has_time(recording), Ok)?;
                lock(&self.timed).insert(test, has_time);
                let usual = lock(&self.usual_traces).clone();
                if !block_in_place(|| traces.take(test, recording, has_time, &usual))? {
                    return Ok(Err("simulations of one test ran side by side, and mixed up their traces".to_owned()));
                }
                reports.push((test, step.recording));
            }
            start = SandboxState::Unchanged;
        }
        Ok(Ok((traces, reports)))
    }
}
