//! Runs the unchanged design, and learns how it passes, how long it takes and what it reads.

mod benches;
mod cases;
mod compiled;
mod dependencies;
mod each_test;
mod first_run;
mod printed;
mod programs;
mod run;
mod sandbox_check;
mod second_run;
mod soundness;
mod stored;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
pub use benches::{TestBench, check_assumptions, read as read_bench};
pub use each_test::BaselineTest;
pub use first_run::FirstRun;
use printed::Printed;
use sandbox_check::SandboxCheck;
use second_run::SecondRun;
pub use soundness::{require_sound, unknown_defines, warnings};
pub use stored::{Reading, StoredBaseline};
use tokio::task::block_in_place;

use super::exec::limits;
use super::inputs::{InputsReader, TestFacts};
use super::project::Observed;
use super::sandbox::Footprint;
use super::{Event, Phase, oracle};
use crate::campaign::exec::{Attempt, Executor, Expectation, Slot, StepRecord};
use crate::campaign::oracle::Evidence;
use crate::config::{Config, TestFlow};
use crate::error::bad_input;
use crate::mutant::{Mutant, Source};
use crate::pool::Priority;
use crate::tools::compile_cache::Optimisation;
use crate::tools::{Simulator, simulators};
use crate::verilog::Compiled;

/// All that has to be known about the unchanged design before any mutant runs.
pub struct Baseline {
    /// There is one for each of the executor's steps.
    pub expected: Vec<Expectation>,
    pub sandbox_check: SandboxCheck,
    /// The tests stand in the user's order. A test's number is its place here.
    pub tests: Vec<BaselineTest>,
    pub observed: Observed,
    pub footprint: Footprint,
    /// This is what the compilers were seen to read. It is empty if they could not be watched.
    pub compiled: Vec<Compiled>,
    /// These are the formal tasks whose folders could be read.
    pub benches: Vec<TestBench>,
    /// The steps can be watched, though perhaps not all that they cause.
    is_watched: bool,
    /// This says why the footprint had to be assumed.
    why_unwatched: Option<String>,
    /// A clean run of a changed design takes this long to build, and `test_time` to simulate.
    pub build_time: Duration,
    pub test_time: Duration,
    /// Each step has its share of those two times.
    pub times: Vec<(Duration, Duration)>,
    optimisation: Optimisation,
    pub printed: Printed,
    log_names: Vec<PathBuf>,
    /// The limit on clock edges would end some hang much sooner than the limit on time.
    pub edges_save_time: bool,
    /// This says why no guard could be trusted with these commands.
    unsafe_with_guards: Option<&'static str>,
}

impl Baseline {
    /// Runs the baseline twice, and checks that the commands use the sandbox's copy of the `sources`.
    pub async fn measure(executor: &Executor, sources: &[Arc<Source>]) -> Result<Self> {
        let config = &executor.project.config;
        if let TestFlow::Simulator { simulator, .. } = config.flow {
            simulator.tool.require()?;
        }
        executor.events.send(Event::Phase(Phase::Baseline)).await;
        let lease = executor.pool.lease(Priority::Queued).await;
        let mut first = FirstRun::make(executor, &lease).await?;
        first.attempt.steps.iter_mut().for_each(|run| run.trace = None);
        let FirstRun { footprint, programs, observed, texts, .. } = &first;
        let (project, snapshot) = (executor.project.having_seen(observed), executor.workspaces.snapshot());
        if let Some(path) = &footprint.shared_file {
            avoid_sharing(executor, path).await?;
        }

        // The runs that follow set the limits, and so are built as the mutants will be.
        let (build_time, test_time) = first.attempt.times();
        let optimisation = Optimisation::for_use(build_time, test_time);
        optimise(executor, optimisation);
        let simulations = programs.simulations.iter().map(|(_, line)| line);
        let signs = texts.iter().chain(simulations).chain(&programs.strict_compilers);
        let unsafe_with_guards = unsafe_with_guards(&Vec::from_iter(signs));

        executor.events.send(Event::Phase(Phase::CheckingSandbox)).await;
        let provisional = |run: &StepRecord| {
            let mut baseline = run.clone();
            // The transcripts are compared later, once the second run has shown which lines hold a time.
            baseline.evidence.transcript = None;
            Expectation { baseline, limits: limits::provisional(config, run), edge_limit: None }
        };
        let provisional: Vec<_> = first.attempt.steps.iter().map(provisional).collect();
        let proofs = first.attempt.steps.iter().filter(|run| run.evidence.is_formal());
        let is_proved = |name: &&str| {
            proofs.clone().any(|run| !footprint.is_observed || first.footprints[run.position].has_read(name))
        };
        let proved_files = sources.iter().map(|source| source.path()).filter(is_proved).collect();
        let check = SandboxCheck::run(
            executor,
            lease,
            (sources, &project),
            (footprint, &proved_files),
            &provisional,
            unsafe_with_guards.is_none(),
        );
        let (second, check) = tokio::join!(SecondRun::make(executor, &first, &provisional), check);
        let (SecondRun { attempt: second, dependencies, printed }, (sandbox_check, probed)) = (second?, check?);
        let probed = Some(probed).filter(Attempt::has_passed);

        let mut expected = expectations(executor, &first.attempt, &second, probed.as_ref())?;
        let edges_save_time = printed.is_deterministic
            && probed.as_ref().is_some_and(|probed| limit_edges(config, &mut expected, probed));
        let time = |run: &StepRecord| if run.evidence.is_formal() { Default::default() } else { run.times() };
        let times: Vec<_> = probed.as_ref().unwrap_or(&first.attempt).steps.iter().map(time).collect();

        let simulators = Vec::from_iter(programs.simulators.iter().copied().chain(sandbox_check.simulator));
        let mut reader = InputsReader::new(&project, &snapshot, footprint, &simulators).await;
        let tests = block_in_place(|| {
            BaselineTest::all(&project, &mut reader, (&first, &second), &dependencies, printed.is_deterministic)
        });
        let FirstRun { attempt, footprint, programs, observed, why_unwatched, .. } = first;
        let baseline = Self {
            expected,
            tests,
            sandbox_check,
            observed,
            footprint,
            compiled: programs.compiled,
            benches: programs.benches,
            is_watched: executor.is_watching(),
            why_unwatched,
            build_time: times.iter().map(|(building, _)| *building).sum(),
            test_time: times.iter().map(|(_, rest)| *rest).sum(),
            times,
            optimisation,
            printed,
            log_names: attempt.logs.files.iter().map(|(name, _)| name.clone()).collect(),
            edges_save_time,
            unsafe_with_guards,
        };
        StoredBaseline::store(&baseline, &attempt.logs, &project).map(|()| baseline)
    }

    /// Returns the number of the test that is the step at `position`, unless that is a build.
    pub fn number_at(&self, position: usize) -> Option<usize> {
        position.checked_sub(self.tests.first()?.position)
    }

    /// Whether the step at `position` runs formal tasks. No guard and no monitor may be in the design that it reads.
    pub fn proves(&self, position: usize) -> bool {
        self.expected[position].baseline.evidence.is_formal()
    }

    pub fn has_formal_test(&self) -> bool {
        self.tests.iter().any(|test| self.proves(test.position))
    }

    /// Returns the positions of the tests with these `numbers` and of all the steps that they need, in their order.
    pub fn steps_for(&self, numbers: impl Iterator<Item = usize>) -> Vec<usize> {
        let steps = numbers.flat_map(|number| self.tests[number].needs.iter().chain([&self.tests[number].position]));
        steps.copied().collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Returns the share of `test_time` that the steps at these `positions` have.
    pub fn time_of_tests(&self, positions: &[usize]) -> Duration {
        positions.iter().map(|&at| self.times[at].1).sum()
    }

    /// Estimates how much of the tests' time goes to cocotb's Makefiles, which a shared build may be able to skip.
    pub fn launch_time(&self) -> Duration {
        let launch = |TestFacts { cases, millis, runner, .. }: &TestFacts| {
            let is_cocotb_alone = runner.is_some() && cases.iter().all(|case| case.name.item.is_none());
            // The rest of the time outside the cases goes to starting Python in the simulator.
            is_cocotb_alone.then(|| millis.saturating_sub(cases.iter().map(|case| case.millis).sum()) / 3)
        };
        Duration::from_millis(self.tests.iter().filter_map(|test| launch(&test.facts)).sum())
    }

    /// Makes `executor` work as the one did in which this baseline was measured.
    pub fn apply_to(&self, executor: &Executor) -> Result<()> {
        executor.adopt(&self.observed)?;
        executor.set_watching(self.is_watched);
        optimise(executor, self.optimisation);
        if self.footprint.shared_file.is_some() { executor.workspaces.make_serial() } else { Ok(()) }
    }

    /// Returns the simulator that all the tests use, if it is one that bitmoth can add code for.
    pub fn simulator(&self) -> Option<Simulator> {
        self.sandbox_check.simulator
    }

    /// Returns the simulator to write guards for, or the reason why there can be none.
    pub fn guard_simulator(&self) -> Result<Simulator, &'static str> {
        match self.unsafe_with_guards {
            Some(cause) => Err(cause),
            None if self.footprint.shared_file.is_some() => Err("the commands write outside the design"),
            None if self.sandbox_check.has_mixed_test => Err("one test both simulates and proves"),
            None if self.sandbox_check.build_simulates => {
                Err("`build_command` runs a simulation, which a shared build would skip")
            }
            None => {
                self.simulator().ok_or("guards work only where every test runs in Icarus, or every test in Verilator")
            }
        }
    }

    /// Whether `mutant`, when it is built alone, gets counters of clock edges. One that is a race gets no added code.
    pub fn counts_edges_of(&self, mutant: &Mutant) -> bool {
        self.edges_save_time && self.guard_simulator().is_ok() && !mutant.is_race()
    }
}

fn optimise(executor: &Executor, level: Optimisation) {
    [Slot::Plain, Slot::Original].into_iter().for_each(|slot| executor.workspaces.optimise(slot, level));
}

/// Returns why no guard could be trusted with commands of which these `texts` tell, if there is a reason.
fn unsafe_with_guards(texts: &[&String]) -> Option<&'static str> {
    let mut obstacles = simulators().iter().flat_map(|simulator| simulator.unsafe_with_guards);
    let found = obstacles.find(|(signs, _)| texts.iter().any(|text| signs.iter().any(|sign| text.contains(sign))));
    found.map(|(_, cause)| *cause)
}

/// Keeps two runs from writing to `path`, which lies outside the sandboxes, at the same time.
async fn avoid_sharing(executor: &Executor, path: &Path) -> Result<()> {
    let (path, remedy) = (path.display(), "use a relative path or $TMPDIR");
    if executor.project.separate_run.is_some() {
        let problem = "runs that go on side by side would spoil each other's verdicts";
        return Err(bad_input!("the commands write {path}, so {problem}; {remedy}"));
    }
    if executor.pool.size() > 1 {
        executor.workspaces.make_serial()?;
        let effect = "which all sandboxes share, so mutants run one at a time";
        executor.events.warn(format!("the commands write {path}, {effect}; {remedy}")).await;
    }
    Ok(())
}

/// Returns what each step has to show for a mutant. Fails unless the two runs would pass against each other.
fn expectations(
    executor: &Executor,
    first: &Attempt,
    second: &Attempt,
    probed: Option<&Attempt>,
) -> Result<Vec<Expectation>> {
    let config = &executor.project.config;
    let expectation = |(run, again): (&StepRecord, &StepRecord)| {
        let mut baseline = run.clone();
        if let Some((ours, theirs)) = baseline.evidence.transcript.as_mut().zip(again.evidence.transcript.as_ref()) {
            ours.learn_varying_times(theirs);
        }
        let untranscribed = Evidence { transcript: None, ..run.evidence.clone() };
        let both_ways = [(&again.evidence, &baseline.evidence), (&untranscribed, &again.evidence)];
        let outcomes = both_ways.map(|(one, other)| oracle::judge(one, other, &config.patterns));
        if let Some(outcome) = outcomes.into_iter().find(|outcome| !outcome.is_pass()) {
            let differing = Attempt { steps: vec![StepRecord { outcome, ..again.clone() }], logs: second.logs.clone() };
            return Err(run::flaky(executor, first, &differing, None));
        }
        // Watching its files has slowed the first run down, so it sets no limit.
        let passing = [again].into_iter().chain(probed.and_then(|probed| probed.step(run.position)));
        Ok(Expectation { baseline, limits: limits::measured(config, &Vec::from_iter(passing)), edge_limit: None })
    };
    first.steps.iter().zip(&second.steps).map(expectation).collect()
}

/// Limits the clock edges of each step in which `probed` counted them. Returns whether that halves some hang's time.
fn limit_edges(config: &Config, expected: &mut [Expectation], probed: &Attempt) -> bool {
    let mut saves_time = false;
    for run in probed.steps.iter().filter(|run| !run.recording.damaged && run.recording.edges > 0) {
        let (step, allowed) = (&mut expected[run.position], limits::clock_edges(config, run.recording.edges));
        step.edge_limit = Some(allowed);
        let seconds = run.usage.running.as_secs_f64() * allowed as f64 / run.recording.edges as f64;
        saves_time |= seconds < step.limits.running.as_secs_f64() / 2.0;
    }
    saves_time
}
