//! The design with monitors in it: built, checked, and run as the original or as a mutant.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use tokio::task::block_in_place;

use super::trace::{self, Traces};
use crate::campaign::Activity;
use crate::campaign::baseline::Baseline;
use crate::campaign::exec::attempt::{Expectation, RunRequest, SandboxState};
use crate::campaign::exec::executor::{Executor, Slot, Workspace};
use crate::campaign::schedule::shared_build::{GuardBuilder, Reach};
use crate::mutant::Mutant;
use crate::pool::{Lease, Priority};
use crate::tools::compile_cache::Optimisation;
use crate::verilog::Design;
use crate::verilog::instrument::guard::{GuardMode, Guards};
use crate::verilog::instrument::monitor::Monitors;
use crate::verilog::instrument::protocol;
use crate::verilog::instrument::protocol::Instance;

/// Fewer survivors than this are built one by one.
const WORTH_GUARDS: usize = 4;
/// How much slower than the original a design with monitors may be.
const SLOWDOWN: u32 = 50;
/// The most that one instance's digests may take on disk.
const LARGEST_TRACE: u64 = 8 << 30;
const WATCHED: GuardMode = GuardMode::Guard { counts_edges: false };

/// For some modules, a first sample and a count.
pub type Windows = BTreeMap<usize, (u64, u64)>;

pub struct MonitoredDesign<'s> {
    pub executor: &'s Executor,
    baseline: &'s Baseline,
    pub watch: Arc<Monitors>,
    /// With the monitors.
    guards: Guards,
    /// With a probe for each branch too, and what those have shown.
    pub probes: Guards,
    pub reach: Reach,
    expected: Vec<Expectation>,
    /// The original's digests.
    pub reference: Traces,
    pub instances: Vec<Instance>,
    /// A macro that some test has compiled otherwise than the parser.
    pub other_macro: OnceLock<String>,
    /// How many times a test has run, for the record.
    pub simulations: std::sync::atomic::AtomicUsize,
}

impl<'s> MonitoredDesign<'s> {
    /// The inner error says why this design cannot be watched.
    pub async fn set(
        executor: &'s Executor,
        baseline: &'s Baseline,
        design: &Design,
        survivors: &[Arc<Mutant>],
    ) -> Result<Result<Self, String>> {
        let Some(simulator) = baseline.proof.simulator else {
            return Ok(Err(
                "signals are watched only where every test runs in Icarus, or every test in Verilator".to_owned()
            ));
        };
        let config = &executor.project.config;
        let is_target = |path: &str| {
            config.targets.iter().any(|target| target == path)
                || survivors.iter().any(|mutant| mutant.source.path() == path)
        };
        let is_open = |path: &str| {
            !config.testbenches.iter().any(|name| name == path)
                && executor.snapshot.folder.join(path).starts_with(&executor.snapshot.folder)
                && executor.snapshot.folder.join(path).is_file()
        };
        let (watch, probes) = block_in_place(|| {
            (Arc::new(design.watch(&is_target, &is_open, survivors, simulator)), design.probes(survivors, simulator))
        });
        let takes_guards = baseline.guard_simulator().is_ok();
        let guards = probes
            .only(|member| {
                !member.is_branch() && takes_guards && simulator.guard_slowdown <= 1 && survivors.len() >= WORTH_GUARDS
            })
            .watched_by(Arc::clone(&watch));
        executor.optimise(
            Slot::Guarded,
            Optimisation::for_use(baseline.build_time, baseline.test_time * survivors.len() as u32),
        );

        let relaxed = |step: &Expectation| {
            let mut step = Expectation { edges: None, ..step.clone() };
            (step.limits.running, step.limits.file_size, step.baseline.evidence.transcript) =
                (SLOWDOWN * step.limits.running, step.limits.file_size.max(LARGEST_TRACE), None);
            step
        };
        let expected = baseline.expected.iter().map(relaxed).collect();
        let mut monitored = Self {
            executor,
            baseline,
            watch,
            guards,
            probes,
            reach: Reach::default(),
            expected,
            reference: Traces::new()?,
            instances: Vec::new(),
            other_macro: OnceLock::new(),
            simulations: 0.into(),
        };
        let lease = executor.pool.lease(Priority::Queued).await;
        executor
            .events
            .announced(&lease, Activity::Check, async {
                if takes_guards {
                    let builder = GuardBuilder { executor, calibration: baseline, purpose: GuardMode::Probe };
                    monitored.reach =
                        Reach::learn(&builder, &mut *executor.workspace(&lease, Slot::Plain).await?, &monitored.probes)
                            .await?;
                }
                loop {
                    match monitored.take_reference(&lease).await? {
                        Err(_) if !monitored.guards.sites.is_empty() => monitored.guards = monitored.guards.with(&[]),
                        taken => return anyhow::Ok(taken),
                    }
                    executor.workspace(&lease, Slot::Guarded).await?.holds = None;
                }
            })
            .await
            .map(|taken| taken.map(|()| monitored))
    }

    /// Runs the original as mutants with a guard will be, and as those without. Both have to give the same digests.
    async fn take_reference(&mut self, lease: &Lease) -> Result<Result<(), String>> {
        let all: Windows = (0..self.watch.modules.len()).map(|module| (module, (0, 0))).collect();
        let (guarded, instances) = match self.run(lease, None, &all, None).await? {
            Ok(ran) => ran,
            Err(cause) => return Ok(Err(cause)),
        };
        let mut workspace = self.executor.workspace(lease, Slot::Plain).await?;
        let plain = match self.build_alone(&mut workspace, None).await? {
            Ok(()) => self.simulate(&mut workspace, 0, &all, None).await?,
            Err(cause) => Err(cause),
        };
        let Ok((plain, _)) = plain else { return Ok(plain.map(drop)) };
        for stream in guarded.files.keys().chain(plain.files.keys()) {
            if block_in_place(|| guarded.differences(&plain, stream))?.all.first.is_some() {
                return Ok(Err(format!(
                    "two runs of the unchanged design differ in {}; make the tests repeatable",
                    stream.instance
                )));
            }
        }
        (self.reference, self.instances) = (guarded, instances);
        Ok(Ok(()))
    }

    async fn build_alone(&self, workspace: &mut Workspace, mutant: Option<&Mutant>) -> Result<Result<(), String>> {
        let Some(changes) =
            block_in_place(|| self.guards.with(&[]).render_with(WATCHED, workspace.scratch.path(), mutant))
        else {
            return Ok(Err("the mutant spans the start or the end of a module".to_owned()));
        };
        let builds: Vec<_> =
            (0..self.executor.steps.len()).filter(|&position| self.executor.steps[position].builds).collect();
        let setup =
            RunRequest { steps: Some(&builds), ..RunRequest::afresh(Activity::Check, &changes, &self.expected) };
        let attempt = self.executor.attempt(workspace, setup).await?;
        block_in_place(|| workspace.sandbox.keep());
        Ok(attempt.finding.map_or(Ok(()), |(_, finding)| Err(format!("with monitors in it, {}", finding.reason))))
    }

    /// Runs the tests of the design that `bench` holds, up to the `last` one if there is one.
    async fn simulate(
        &self,
        workspace: &mut Workspace,
        number: u32,
        windows: &Windows,
        last: Option<usize>,
    ) -> Result<Result<(Traces, Vec<Instance>), String>> {
        let (scratch, mut traces, mut instances) = (workspace.scratch.path().to_owned(), Traces::new()?, Vec::new());
        protocol::choose(&scratch, number)?;
        trace::switch_on(&scratch, windows.iter().map(|(module, window)| (*module, *window)))?;
        self.simulations.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        for (turn, test) in
            self.executor.tests().into_iter().filter(|&test| last.is_none_or(|last| test <= last)).enumerate()
        {
            let start = if turn == 0 { SandboxState::Built } else { SandboxState::AsItStands };
            let mut attempt = self
                .executor
                .attempt(
                    workspace,
                    RunRequest {
                        task: Activity::Check,
                        start,
                        steps: Some(&[test]),
                        expected: &self.expected,
                        exhaustive: false,
                    },
                )
                .await?;
            traces.collect(&scratch, test)?;
            let record = attempt.steps.pop().map(|step| step.record).unwrap_or_default();
            record.macros.first().map(|name| self.other_macro.get_or_init(|| name.clone()));
            match attempt.finding {
                Some((_, finding)) => return Ok(Err(format!("with monitors in it, {}", finding.reason))),
                None if record.damaged || !record.modules.is_empty() && !record.shows(number) => {
                    return Ok(Err("a simulation did not report what it ran".to_owned()));
                }
                None => instances.extend(record.instances),
            }
        }
        trace::switch_on(&scratch, [].into_iter())?;
        Ok(Ok((traces, instances)))
    }

    /// Runs `mutant`, or with `None` the original. One that takes no guard is built unless `lease` has just run it.
    pub async fn run(
        &self,
        lease: &Lease,
        mutant: Option<&Mutant>,
        windows: &Windows,
        last: Option<usize>,
    ) -> Result<Result<(Traces, Vec<Instance>), String>> {
        let number = mutant.map(|mutant| {
            self.guards.members().find(|(_, member)| member.id == mutant.id).map(|(_, member)| member.number)
        });
        if let (Some(mutant), Some(None)) = (mutant, number) {
            let mut workspace = self.executor.workspace(lease, Slot::Plain).await?;
            if workspace.alone != Some(mutant.id) {
                if let Err(cause) = self.build_alone(&mut workspace, Some(mutant)).await? {
                    return Ok(Err(cause));
                }
                workspace.alone = Some(mutant.id);
            }
            return self.simulate(&mut workspace, 0, windows, last).await;
        }
        let mut workspace = self.executor.workspace(lease, Slot::Guarded).await?;
        if workspace.holds.is_none() || !block_in_place(|| workspace.sandbox.is_kept_whole()) {
            if let Err(refusal) =
                (GuardBuilder { executor: self.executor, calibration: self.baseline, purpose: WATCHED })
                    .build(&mut workspace, &self.guards)
                    .await?
            {
                return Ok(Err(format!("the design does not work with monitors in it: {}", refusal.cause)));
            }
            workspace.holds = Some(0);
        }
        self.simulate(&mut workspace, number.flatten().unwrap_or(0), windows, last).await
    }
}
