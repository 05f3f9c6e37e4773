//! Runs the unchanged design, and learns how it passes, how long it takes and what it reads.

mod run;
mod sandbox_check;
mod scripts;
mod soundness;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::Result;
pub use run::run_unchanged;
use sandbox_check::SandboxCheck;
pub use soundness::{require_sound, warnings};

use super::exec::limits;
use super::inputs::Inputs;
use super::{Event, Phase, oracle};
use crate::campaign::exec::{Attempt, Executor, Expectation, Slot, StepRecord};
use crate::campaign::oracle::{Evidence, Transcript};
use crate::config::{Config, TestFlow};
use crate::error::{KnownError, bad_input};
use crate::mutant::{Mutant, Source};
use crate::pool::Priority;
use crate::tools::compile_cache::Optimisation;
use crate::tools::{Simulator, text};
use crate::verilog::filelist::SimulatorArguments;
use crate::verilog::has_extension;

/// All that has to be known about the unchanged design before any mutant runs.
pub struct Baseline {
    /// There is one for each of the executor's steps.
    pub expected: Vec<Expectation>,
    pub sandbox_check: SandboxCheck,
    pub inputs: Inputs,
    /// The baseline's log shows that the simulator was given these.
    pub seen_arguments: SimulatorArguments,
    /// The files that were read, by path from the design root. It is `None` where the file system does not tell.
    pub read: Option<HashSet<PathBuf>>,
    /// The commands write over a file that came with the design, other than a waveform or a compiled simulation.
    pub rewrites_own_files: bool,
    /// The commands write to a file that all sandboxes share.
    is_serial: bool,
    /// A clean run of a changed design takes this long to build, and `test_time` for the rest.
    pub build_time: Duration,
    pub test_time: Duration,
    optimisation: Optimisation,
    printed: Transcript,
    log_names: Vec<PathBuf>,
    /// The second run printed the same as the first.
    pub is_deterministic: bool,
    /// The limit on clock edges would end some hang much sooner than the limit on time.
    pub edges_save_time: bool,
    /// This says why no guard could be trusted with these commands.
    unsafe_with_guards: Option<&'static str>,
}

impl Baseline {
    /// Runs the baseline twice, and checks that the commands use the sandbox's copy of the `sources`.
    pub async fn measure(executor: &Executor, sources: &[Arc<Source>]) -> Result<Self> {
        let (config, snapshot) = (&executor.project.config, &executor.workspaces.snapshot);
        if let TestFlow::Simulator { simulator, .. } = config.flow {
            simulator.tool.require()?;
        }
        executor.events.send(Event::Phase(Phase::Baseline)).await;
        let (started, lease) = (SystemTime::now(), executor.pool.lease(Priority::Queued).await);
        let (first, footprint) = run_unchanged(executor, &lease, &[], "the baseline fails").await?;
        let log = text::plain(&first.logs.console);
        let texts = scripts::with_log(snapshot, &log, &footprint);
        let outside = scripts::paths_outside(config, &texts);
        let shared = outside.iter().find(|path| was_written_since(path, started)).cloned();
        let shared = shared.or_else(|| scripts::written_and_gone(&executor.project, &log));
        if let Some(path) = &shared {
            avoid_sharing(executor, path).await?;
        }

        // The runs that follow set the limits, and so are built as the mutants will be.
        let (build_time, test_time) = first.times();
        let optimisation = Optimisation::for_use(build_time, test_time);
        executor.workspaces.optimise(Slot::Plain, optimisation);
        let unsafe_with_guards = scripts::unsafe_with_guards(&texts);

        executor.events.send(Event::Phase(Phase::CheckingSandbox)).await;
        let provisional = |run: &StepRecord| {
            let mut baseline = run.clone();
            // The transcripts are compared later, once the second run has shown which lines hold a time.
            baseline.evidence.transcript = None;
            Expectation { baseline, limits: limits::provisional(config, run), edge_limit: None }
        };
        let provisional: Vec<_> = first.steps.iter().map(provisional).collect();
        let again = async {
            let lease = executor.pool.lease(Priority::Queued).await;
            run_unchanged(executor, &lease, &provisional, "the baseline is flaky; in its second run").await
        };
        let (read, counts_edges) = (footprint.read.as_ref(), unsafe_with_guards.is_none());
        let check = SandboxCheck::run(executor, lease, sources, read, &provisional, counts_edges);
        let (second, check) = tokio::join!(again, check);
        let ((second, _), (sandbox_check, probed)) = (second?, check?);
        let probed = Some(probed).filter(Attempt::has_passed);

        let mut expected = expectations(config, &first, &second, probed.as_ref())?;
        let (mut printed, printed_again) = (transcript(config, &first), transcript(config, &second));
        printed.learn_varying_times(&printed_again);
        let is_deterministic = printed.difference(&printed_again).is_none();
        let edges_save_time =
            is_deterministic && probed.as_ref().is_some_and(|probed| limit_edges(config, &mut expected, probed));
        let (build_time, test_time) = probed.as_ref().unwrap_or(&first).times();

        let mut seen_arguments = SimulatorArguments::default();
        seen_arguments.read_commands(&log, &config.root.join(&config.run_dir));
        let outside: Vec<_> = outside.into_iter().filter(|path| !was_written_since(path, started)).collect();
        let is_own_file =
            |path: &Path| !has_extension(path, &["vcd", "fst", "vvp"]) && snapshot.folder.join(path).is_file();
        Ok(Self {
            expected,
            sandbox_check,
            inputs: Inputs::of(&executor.project, snapshot, &footprint, &outside, &executor.steps, &log).await,
            seen_arguments,
            rewrites_own_files: footprint.written.iter().any(|path| is_own_file(path)),
            read: footprint.read,
            is_serial: shared.is_some(),
            build_time,
            test_time,
            optimisation,
            printed,
            log_names: first.logs.files.into_iter().map(|(name, _)| name).collect(),
            is_deterministic,
            edges_save_time,
            unsafe_with_guards,
        })
    }

    /// Makes `executor` work as the one did in which this baseline was measured.
    pub fn apply_to(&self, executor: &Executor) -> Result<()> {
        executor.workspaces.optimise(Slot::Plain, self.optimisation);
        if self.is_serial { executor.workspaces.make_serial() } else { Ok(()) }
    }

    /// Returns the simulator that all the tests use, if it is one that bitmoth can add code for.
    pub fn simulator(&self) -> Option<Simulator> {
        self.sandbox_check.simulator
    }

    /// Returns the simulator to write guards for, or the reason why there can be none.
    pub fn guard_simulator(&self) -> Result<Simulator, &'static str> {
        match self.unsafe_with_guards {
            Some(cause) => Err(cause),
            None if self.is_serial => Err("the commands write outside the design"),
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

    /// Finds a line of `attempt` that the baseline does not print. Numbers are compared too if it is deterministic.
    pub fn differing_line(&self, config: &Config, attempt: &Attempt) -> Option<String> {
        self.printed.first_new_line(&transcript(config, attempt), !self.is_deterministic).map(text::excerpt)
    }

    /// Finds a line of `attempt` that is like none of the baseline's, whatever its numbers.
    pub fn unfamiliar_line(&self, config: &Config, attempt: &Attempt) -> Option<String> {
        self.printed.first_new_line(&transcript(config, attempt), true).map(text::excerpt)
    }
}

fn was_written_since(path: &Path, start: SystemTime) -> bool {
    // The kernel stamps files by a clock that lags a little.
    path.metadata().and_then(|file| file.modified()).is_ok_and(|time| time + Duration::from_millis(10) >= start)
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
    config: &Config,
    first: &Attempt,
    second: &Attempt,
    probed: Option<&Attempt>,
) -> Result<Vec<Expectation>> {
    let expectation = |(run, again): (&StepRecord, &StepRecord)| {
        let mut baseline = run.clone();
        if let Some((ours, theirs)) = baseline.evidence.transcript.as_mut().zip(again.evidence.transcript.as_ref()) {
            ours.learn_varying_times(theirs);
        }
        let untranscribed = Evidence { transcript: None, ..run.evidence.clone() };
        let both_ways = [(&again.evidence, &baseline.evidence), (&untranscribed, &again.evidence)];
        let outcomes = both_ways.map(|(one, other)| oracle::judge(one, other, &config.patterns));
        if let Some(outcome) = outcomes.iter().find(|outcome| !outcome.is_pass()) {
            let message = format!(
                "the baseline is flaky; its two runs differ: {}\n\
                 Make the tests repeatable, or match what varies with `ignore_pattern`.",
                outcome.describe(&run.step.subject())
            );
            return Err(KnownError::Baseline { message, log: second.log() }.into());
        }
        let passing = [run, again].into_iter().chain(probed.and_then(|probed| probed.step(run.position)));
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

/// Returns all that `attempt` printed and logged, apart from its results files.
fn transcript(config: &Config, attempt: &Attempt) -> Transcript {
    let files = attempt.logs.files.iter().filter(|(name, _)| name.extension().is_none_or(|found| found != "xml"));
    let contents = [&attempt.logs.console].into_iter().chain(files.map(|(_, content)| content));
    Transcript::of(&contents.map(|bytes| text::plain(bytes)).collect::<Vec<_>>(), &config.patterns)
}
