//! The design with monitors in it: built, checked, and run as the original or as a mutant.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use tokio::task::block_in_place;

use super::hierarchy::Hierarchy;
use super::trace::Traces;
use crate::campaign::Activity;
use crate::campaign::baseline::Baseline;
use crate::campaign::exec::{
    Executor, Expectation, KeptBuild, RunRequest, SandboxState, Slot, Slowdown, Workspace, limits, steps,
};
use crate::campaign::schedule::shared_build::{GuardBuilder, Reach};
use crate::error::bad_input;
use crate::mutant::{Mutant, MutantId, StepKind};
use crate::pool::{Lease, Priority};
use crate::tools::compile_cache::Optimisation;
use crate::verilog::Design;
use crate::verilog::instrument::guard::{GuardMode, Guards};
use crate::verilog::instrument::monitor::Monitors;
use crate::verilog::instrument::protocol::{BrokenAssumption, Instructions, Recording, ResetAtStart, Sampling};

/// With fewer survivors than this, each is built alone.
const MIN_SURVIVORS_FOR_GUARDS: usize = 4;
const MODE: GuardMode = GuardMode::Guard { counts_edges: false };

/// The modules whose monitors are on, and what each writes.
pub type Samplings = BTreeMap<usize, Sampling>;

/// What the monitors wrote and what they reported in each test, or why the run is of no use.
type MonitoredRun = Result<(Traces, Vec<(usize, Recording)>), String>;

pub struct MonitoredDesign<'s> {
    pub executor: &'s Executor,
    baseline: &'s Baseline,
    pub monitors: Arc<Monitors>,
    /// The guards of the build with monitors.
    guards: Guards,
    /// The probes for each survivor and each branch. `reach` holds what they have reported.
    pub probes: Guards,
    pub reach: Reach,
    expected: Vec<Expectation>,
    /// The digests that the monitors write for the unchanged design.
    pub reference: Traces,
    pub hierarchy: Hierarchy,
    /// Some test has compiled these macros with another meaning than the parser assumed.
    pub mismatched_macros: BTreeSet<String>,
    pub starts: BTreeSet<ResetAtStart>,
    runs: AtomicUsize,
}

impl<'s> MonitoredDesign<'s> {
    /// Builds the design and runs the original. The inner error says why this design cannot be monitored.
    pub async fn build(
        executor: &'s Executor,
        baseline: &'s Baseline,
        design: &Design,
        survivors: &[Arc<Mutant>],
    ) -> Result<Result<Self, String>> {
        let Some(simulator) = baseline.simulator() else {
            let cause = "signals are watched only where every test runs in Icarus, or every test in Verilator";
            return Ok(Err(cause.to_owned()));
        };
        let (config, snapshot) = (&executor.project.config, &executor.workspaces.snapshot().folder.clone());
        let is_target = |path: &str| {
            config.targets.iter().any(|target| target == path)
                || survivors.iter().any(|mutant| mutant.source.path() == path)
        };
        let may_change = |path: &str| {
            let copy = snapshot.join(path);
            !config.testbenches.iter().any(|name| name == path) && copy.starts_with(snapshot) && copy.is_file()
        };
        let mut monitors = block_in_place(|| design.monitors(&is_target, &may_change, survivors, simulator));
        monitors
            .follow(&config.terms, config.design_top.as_deref())
            .map_err(|problem| bad_input!("{}: {problem}", config.path.display()))?;
        let monitors = Arc::new(monitors);
        let probes = block_in_place(|| design.probes(survivors, simulator));
        let takes_guards = baseline.guard_simulator().is_ok();
        let guards_pay = takes_guards && simulator.guard_slowdown <= 1 && survivors.len() >= MIN_SURVIVORS_FOR_GUARDS;
        let level = Optimisation::for_use(baseline.build_time, baseline.test_time * survivors.len() as u32);
        executor.workspaces.optimise(Slot::Guarded, level);

        let mut monitored = Self {
            executor,
            baseline,
            guards: probes.only(|member| guards_pay && !member.is_branch()).with_monitors(Arc::clone(&monitors)),
            hierarchy: Hierarchy {
                monitors: Arc::clone(&monitors),
                instances: Vec::new(),
                design_top: config.design_top.clone(),
            },
            monitors,
            probes,
            reach: Reach::default(),
            expected: limits::relaxed(&baseline.expected, Slowdown::Monitors),
            reference: Traces::new()?,
            mismatched_macros: BTreeSet::new(),
            starts: BTreeSet::new(),
            runs: 0.into(),
        };
        let lease = executor.pool.lease(Priority::Queued).await;
        let work = async {
            if takes_guards {
                monitored.reach = Reach::learn(executor, baseline, &lease, &monitored.probes).await?;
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
        self.probes.find(id).is_some_and(|(site, member)| {
            !self.executor.tests().into_iter().any(|test| self.reach.may_matter(test, site, member))
        })
    }

    /// Runs the original twice, in the guarded build and in a build of its own. Both runs must give the same digests.
    async fn take_reference(&mut self, lease: &Lease) -> Result<Result<(), String>> {
        let all: Samplings = (0..self.monitors.modules.len()).map(|module| (module, Sampling::Digests)).collect();
        let (guarded, reports) = match self.run(lease, None, &all, None).await? {
            Ok(run) => run,
            Err(cause) => return Ok(Err(cause)),
        };
        let plain = self.run_alone(lease, None, &all, None).await?;
        let Ok((plain, _)) = plain else { return Ok(plain.map(drop)) };
        for key in guarded.files.keys().chain(plain.files.keys()) {
            if block_in_place(|| guarded.differences(&plain, key))?.all.first.is_some() {
                let place = &key.instance;
                return Ok(Err(format!(
                    "two runs of the unchanged design differ in {place}; make the tests repeatable"
                )));
            }
        }
        self.check_terms(&reports)?;
        self.reference = guarded;
        for (_, recording) in reports {
            self.hierarchy.instances.extend(recording.instances);
            self.mismatched_macros.extend(recording.macros);
            self.starts.extend(recording.starts);
        }
        Ok(Ok(()))
    }

    /// Fails if the user's own tests break an assumption, or never make a condition true.
    fn check_terms(&self, reports: &[(usize, Recording)]) -> Result<()> {
        let (project, steps) = (&self.executor.project, &self.executor.steps);
        let (terms, config) = (&project.config.terms, project.config.path.display());
        for (test, recording) in reports {
            let Some(BrokenAssumption { number, instance, values, time }) = recording.broken.first() else { continue };
            let Some(assumption) = terms.assume.get(*number) else { continue };
            let shown = |value: &String| match value.split_once('=') {
                Some((name, digits)) => format!("`{name}` is {}{digits}", if digits.len() > 1 { "'h" } else { "" }),
                None => value.clone(),
            };
            let is_own = steps::configured(project)?.contains(&steps[*test]);
            let remedy = if is_own { "correct the assumption, or the test" } else { "remove that saved test" };
            return Err(bad_input!(
                "{config}: {} breaks `{}` of `assume` at time {time} in {instance}, where {}; {remedy}",
                steps[*test].subject(),
                assumption.text,
                Vec::from_iter(values.iter().map(shown)).join(" and "),
            ));
        }
        let is_counted = |output: &String| reports.iter().any(|(_, recording)| recording.counted.contains(output));
        match terms.compare_when.iter().find(|(output, _)| !is_counted(output)) {
            Some((output, when)) => Err(bad_input!(
                "{config}: `{}` of `compare_when` is true at no time in the tests, so `{output}` would never count; correct it, or add a test",
                when.text
            )),
            None => Ok(()),
        }
    }

    /// Runs `mutant`, or with `None` the original, through all tests or up to the `last` one.
    pub async fn run(
        &self,
        lease: &Lease,
        mutant: Option<&Mutant>,
        samplings: &Samplings,
        last: Option<usize>,
    ) -> Result<MonitoredRun> {
        let guard = mutant.and_then(|mutant| self.guards.find(mutant.id));
        if mutant.is_some() && guard.is_none() {
            return self.run_alone(lease, mutant, samplings, last).await;
        }
        let mut workspace = self.executor.workspaces.get(lease, Slot::Guarded).await?;
        if workspace.kept_build != Some(KeptBuild::AllGuards) || !block_in_place(|| workspace.sandbox.is_kept_whole()) {
            let builder = GuardBuilder { executor: self.executor, baseline: self.baseline, mode: MODE };
            if let Err(bad) = builder.build(&mut workspace, &self.guards).await? {
                return Ok(Err(format!("the design does not work with monitors in it: {}", bad.cause)));
            }
            workspace.kept_build = Some(KeptBuild::AllGuards);
        }
        self.simulate(&mut workspace, guard.map(|(_, member)| member.number), samplings, last).await
    }

    /// Runs `mutant` without guards. It is built first, unless this worker has just run it.
    async fn run_alone(
        &self,
        lease: &Lease,
        mutant: Option<&Mutant>,
        samplings: &Samplings,
        last: Option<usize>,
    ) -> Result<MonitoredRun> {
        let mut workspace = self.executor.workspaces.get(lease, Slot::Plain).await?;
        let wanted = mutant.map(|mutant| KeptBuild::OneMutant(mutant.id));
        if wanted.is_none() || workspace.kept_build != wanted {
            let files = block_in_place(|| self.guards.with(&[]).render_with(MODE, &workspace.protocol_folder, mutant));
            let Some(files) = files else { return Ok(Err("the mutant spans the start or the end of a module".into())) };
            let builds = self.executor.positions(StepKind::Build);
            let request = RunRequest::new(Activity::Check, SandboxState::Fresh(&files), &self.expected).only(&builds);
            if let Some(failure) = self.executor.run(&mut workspace, request).await?.failure() {
                return Ok(Err(format!("with monitors in it, {}", failure.reason())));
            }
            block_in_place(|| workspace.sandbox.keep());
            workspace.kept_build = wanted;
        }
        self.simulate(&mut workspace, None, samplings, last).await
    }

    /// Runs the tests of the design that `workspace` holds, with the guard of `mutant` chosen.
    async fn simulate(
        &self,
        workspace: &mut Workspace,
        mutant: Option<u32>,
        samplings: &Samplings,
        last: Option<usize>,
    ) -> Result<MonitoredRun> {
        let (mut traces, mut reports, mut start) = (Traces::new()?, Vec::new(), SandboxState::Built);
        self.runs.fetch_add(1, Ordering::Relaxed);
        for test in self.executor.tests().into_iter().filter(|&test| last.is_none_or(|last| test <= last)) {
            let (only, instructions) = ([test], Instructions { mutant, edge_limit: None, monitors: samplings.clone() });
            let request = RunRequest { instructions, ..RunRequest::new(Activity::Check, start, &self.expected) };
            for step in self.executor.run(workspace, request.only(&only)).await?.steps {
                let recording = &step.recording;
                if !step.outcome.is_pass() {
                    return Ok(Err(format!("with monitors in it, {}", step.reason())));
                } else if recording.damaged || !recording.modules.is_empty() && !recording.ran_only(mutant) {
                    return Ok(Err("a simulation did not report what it ran".to_owned()));
                }
                traces.take(test, recording)?;
                reports.push((test, step.recording));
            }
            start = SandboxState::Unchanged;
        }
        Ok(Ok((traces, reports)))
    }
}
