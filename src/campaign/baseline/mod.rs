//! What has to be known before any mutant runs: how the baseline passes, how long it takes, and that the set-up is sound.

pub mod run;
pub mod sandbox_check;
mod scripts;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use sandbox_check::{Gap, SandboxCheck};
use scripts::{bar_to_guards, named_outside, scripts_and_log, written_and_gone};

use super::exec::attempt::{Attempt, Expectation, StepRecord, first_limits};
use super::exec::executor::{Executor, Slot};
use super::inputs::Inputs;
use super::oracle::Evidence;
use super::{Event, Phase};
use crate::campaign::oracle::Transcript;
use crate::config::{Config, Flow};
use crate::error::{KnownError, bad_input};
use crate::mutant::{Mutant, Source};
use crate::pool::Priority;
use crate::store::logs;
use crate::store::logs::LogOwner;
use crate::tools::compile_cache::Optimisation;
use crate::tools::process::Limits;
use crate::tools::{Simulator, text};
use crate::verilog::filelist::SimulatorArguments;
use crate::verilog::instrument::guard;
use crate::verilog::{Design, has_extension};

/// What a mutant may take beyond four times the baseline's memory.
const SPARE_MEMORY: u64 = 1 << 30;
/// What a mutant may take beyond its multiple of the baseline's time.
const SLACK: Duration = Duration::from_secs(2);

/// A short test's own watchdog gets this many clock edges to speak first.
const FEWEST_EDGES: f64 = 200_000.0;

pub struct Baseline {
    pub expected: Vec<Expectation>,
    pub proof: SandboxCheck,
    pub basis: Inputs,
    /// What the baseline's log shows the simulator to have been given.
    pub seen_arguments: SimulatorArguments,
    /// The files that it read, by path from the design root, where the file system tells.
    pub read: Option<HashSet<PathBuf>>,
    /// The commands write over a file that came with the design, other than a waveform or a compiled simulation.
    pub rewrites_own_files: bool,
    /// The commands write to a file that all sandboxes share.
    pub serial: bool,
    /// The part of a clean run of a changed design that is the build, and the rest.
    pub build_time: Duration,
    pub test_time: Duration,
    pub optimisation: Optimisation,
    /// All that the baseline printed.
    printed: Transcript,
    log_names: Vec<PathBuf>,
    /// Its second run printed the same.
    repeats: bool,
    /// The bound on clock edges would end some hang much sooner than the limit on time.
    pub edges_save_time: bool,
    /// Why no guard could be trusted with these commands.
    bars_guards: Option<&'static str>,
}

/// The limits for mutants, from `runs` of the same step on the unchanged design.
pub fn limits<'r>(config: &Config, builds: bool, runs: impl Iterator<Item = &'r StepRecord> + Clone) -> Limits {
    let longest = |time: fn(&StepRecord) -> Duration| runs.clone().map(time).max().unwrap_or_default();
    let building = 10 * longest(|run| run.usage.building) + Duration::from_secs(300);
    let running = config.timeout.unwrap_or(longest(|run| run.usage.running).mul_f64(config.hang_factor) + SLACK);
    Limits {
        memory: SPARE_MEMORY + 4 * runs.clone().map(|run| run.usage.memory).max().unwrap_or(0),
        running: if builds { building + running } else { running },
        building,
        output: (16 << 20) + 10 * runs.clone().map(|run| run.output_length).max().unwrap_or(0),
        file_size: (256 << 20)
            + 10 * runs.map(|run| run.evidence.largest_file).max().unwrap_or(0).next_multiple_of(1024),
    }
}

/// The part of `attempt` that was the build, and the rest.
pub fn times(executor: &Executor, attempt: &Attempt) -> (Duration, Duration) {
    let building =
        |run: &StepRecord| if executor.steps[run.position].builds { run.elapsed } else { run.usage.building };
    let build_time = attempt.steps.iter().map(building).sum();
    (build_time, attempt.steps.iter().map(|run| run.elapsed).sum::<Duration>().saturating_sub(build_time))
}

impl Baseline {
    /// Runs the baseline twice, and proves that the commands use the sandbox's copy of the `sources`.
    pub async fn of(executor: &Executor, sources: &[Arc<Source>]) -> Result<Self> {
        let config = &executor.project.config;
        if let Flow::Simulator { simulator, .. } = config.flow {
            simulator.tool.require()?;
        }
        executor.events.send(Event::Phase(Phase::Baseline)).await;
        let started = SystemTime::now();
        let lease = executor.pool.lease(Priority::Queued).await;
        let (first, footprint) = executor.baseline(&lease, &[], "the baseline fails").await?;
        let log = text::plain(&first.logs.console);
        let texts = scripts_and_log(executor, &log, &footprint);
        let outside = named_outside(executor, &texts);
        // The kernel stamps files by a clock that lags a little.
        let is_fresh = |path: &&PathBuf| {
            path.metadata()
                .and_then(|metadata| metadata.modified())
                .is_ok_and(|time| time + Duration::from_millis(10) >= started)
        };
        let removed = written_and_gone(executor, &log);
        let shared = outside.iter().find(is_fresh).or(removed.as_ref());
        if let Some(path) = shared.filter(|_| executor.project.apart.is_some()) {
            return Err(bad_input!(
                "the commands write {}, so runs that go on side by side would spoil each other's verdicts; use a relative path or $TMPDIR",
                path.display()
            ));
        }
        if let Some(path) = shared.filter(|_| executor.pool.size() > 1) {
            executor.make_serial()?;
            let warning = format!(
                "the commands write {}, which all sandboxes share, so mutants run one at a time; use a relative path or $TMPDIR",
                path.display()
            );
            executor.events.send(Event::Warning(warning)).await;
        }

        // The runs that follow set the limits, and so are built as the mutants will be.
        let (build_time, test_time) = times(executor, &first);
        let (optimisation, bars_guards) = (Optimisation::for_use(build_time, test_time), bar_to_guards(&texts));
        executor.optimise(Slot::Plain, optimisation);

        executor.events.send(Event::Phase(Phase::Proving)).await;
        let generous = |run: &StepRecord| {
            let running = config.timeout.unwrap_or(20 * run.usage.running + Duration::from_secs(60));
            Expectation { baseline: run.clone(), limits: Limits { running, ..first_limits(config) }, edges: None }
        };
        let mut expected: Vec<_> = first.steps.iter().map(generous).collect();
        // The transcripts are compared below, once the second has shown which lines hold a time.
        let transcripts: Vec<_> = expected.iter_mut().map(|step| step.baseline.evidence.transcript.take()).collect();
        let again = async {
            executor
                .baseline(
                    &executor.pool.lease(Priority::Queued).await,
                    &expected,
                    "the baseline is flaky; in its second run",
                )
                .await
        };
        let (second, proof) = tokio::join!(
            again,
            SandboxCheck::of(executor, lease, sources, footprint.read.as_ref(), &expected, bars_guards.is_none())
        );
        let ((second, _), (proof, probed)) = (second?, proof?);

        for (position, (step, transcript)) in expected.iter_mut().zip(transcripts).enumerate() {
            let (ours, theirs) = (&mut step.baseline.evidence, &second.steps[position].evidence);
            ours.transcript = transcript;
            ours.transcript
                .iter_mut()
                .zip(&theirs.transcript)
                .for_each(|(ours, theirs)| ours.tolerate_times_of(theirs));
            let differs = |left: &_, right| Evidence::against(left, right, &executor.steps[position], &config.patterns);
            if let Some(finding) =
                differs(theirs, ours).or_else(|| differs(&Evidence { transcript: None, ..ours.clone() }, theirs))
            {
                let message = format!(
                    "the baseline is flaky; its two runs differ: {}\nMake the tests repeatable, or match what varies with `ignore_pattern`.",
                    finding.reason
                );
                return Err(KnownError::Baseline { message, log: text::plain(&second.logs.joined()) }.into());
            }
            let passing = [&first, &second].into_iter().chain(probed.finding.is_none().then_some(&probed));
            step.limits = limits(
                config,
                executor.steps[position].builds,
                passing.filter_map(|attempt| attempt.steps.get(position)),
            );
        }

        let mut seen_arguments = SimulatorArguments::default();
        seen_arguments.read_commands(&log, &config.root.join(&config.run_dir));
        let inputs: Vec<_> = outside.iter().filter(|path| !is_fresh(path)).cloned().collect();
        let basis = Inputs::of(&executor.project, &executor.snapshot, &footprint, &inputs, &executor.steps, &log).await;
        let (mut printed, again) = (transcript(config, &first), transcript(config, &second));
        printed.tolerate_times_of(&again);
        let repeats = printed.difference(&again).is_none();
        let (build_time, test_time) = times(executor, if probed.finding.is_none() { &probed } else { &first });
        let mut edges_save_time = false;
        for run in probed
            .steps
            .iter()
            .filter(|run| repeats && probed.finding.is_none() && !run.record.damaged && run.record.edges > 0)
        {
            let (step, counted) = (&mut expected[run.position], run.record.edges as f64);
            let allowed = (counted * config.hang_factor).max(FEWEST_EDGES);
            step.edges = Some(allowed as u64);
            edges_save_time |=
                run.usage.running.as_secs_f64() * allowed / counted < step.limits.running.as_secs_f64() / 2.0;
        }
        Ok(Self {
            expected,
            proof,
            basis,
            seen_arguments,
            rewrites_own_files: footprint.written.iter().any(|path| {
                !has_extension(path, &["vcd", "fst", "vvp"]) && executor.snapshot.folder.join(path).is_file()
            }),
            read: footprint.read,
            serial: shared.is_some(),
            build_time,
            test_time,
            optimisation,
            printed,
            edges_save_time,
            log_names: first.logs.files.into_iter().map(|(name, _)| name).collect(),
            repeats,
            bars_guards,
        })
    }

    /// The simulator that guards are written for, or why there can be none.
    pub fn guard_simulator(&self) -> Result<Simulator, &'static str> {
        match (self.bars_guards, self.serial) {
            (Some(cause), _) => Err(cause),
            (None, true) => Err("the commands write outside the design"),
            (None, false) if self.proof.build_simulates => {
                Err("`build_command` runs a simulation, which a shared build would skip")
            }
            (None, false) => self
                .proof
                .simulator
                .ok_or("guards work only where every test runs in Icarus, or every test in Verilator"),
        }
    }

    /// Whether `mutant`, when it is built alone, gets counters of clock edges. One that is a race gets no added code.
    pub fn bounds_edges_of(&self, mutant: &Mutant) -> bool {
        self.edges_save_time && self.guard_simulator().is_ok() && !guard::is_race(mutant)
    }

    /// Makes `lab` work as the one did in which this was measured.
    pub fn apply_to(&self, executor: &Executor) -> Result<()> {
        if self.serial {
            executor.make_serial()?;
        }
        executor.optimise(Slot::Plain, self.optimisation);
        Ok(())
    }

    pub fn simulator(&self) -> Option<Simulator> {
        self.proof.simulator
    }

    /// The macro that the tests' simulator defines by itself.
    pub fn own_macro(&self) -> Option<&'static str> {
        self.simulator().map(|simulator| simulator.own_macro)
    }

    pub fn repeats(&self) -> bool {
        self.repeats
    }

    /// A line that a run of what should be the unchanged design has printed and the baseline does not, where that can be told.
    pub fn news_exactly(&self, config: &Config, attempt: &Attempt) -> Option<String> {
        self.printed.lacks(&transcript(config, attempt), !self.repeats).map(text::excerpt)
    }

    /// A line of `attempt` that is like none of the baseline's.
    pub fn news_in(&self, config: &Config, attempt: &Attempt) -> Option<String> {
        self.printed.lacks(&transcript(config, attempt), true).map(text::excerpt)
    }

    /// Stops a run that could only give wrong verdicts on the `sources`.
    pub fn require_proof(&self, executor: &Executor, sources: &[Arc<Source>]) -> Result<()> {
        let with = |gap| {
            sources
                .iter()
                .map(|source| source.path())
                .filter(|name| self.proof.gaps.get(*name) == Some(&gap))
                .collect::<Vec<_>>()
                .join(", ")
        };
        let (not_built, not_simulated) = (with(Gap::NotBuilt), with(Gap::NotSimulated));
        let log = || {
            logs::read(&executor.project.results.path, LogOwner::Baseline)
                .map(|logs| text::plain(&logs.joined()))
                .unwrap_or_default()
        };
        let is_silent = self
            .expected
            .iter()
            .all(|step| step.baseline.output_length == 0 && step.baseline.evidence.largest_file == 0);
        if !not_built.is_empty() && is_silent {
            let message = format!(
                "the baseline runs no test: its commands print nothing, write nothing, and do not build {not_built}\nSet `sim_command` to a command that builds and runs the testbench."
            );
            Err(KnownError::Baseline { message, log: log() }.into())
        } else if !not_built.is_empty() {
            Err(bad_input!(
                "the tests still pass with a syntax error in the sandbox's copy of {not_built}, so every mutant there would survive.\n\
                 If they reach the original by a path of their own, make that path relative. If they reuse a ready-made build, \
                 put it in `exclude` or remove it in `clean_commands`. If no test uses the file, take it out of `target_files`."
            ))
        } else if !not_simulated.is_empty() {
            let message = format!(
                "the baseline runs no test of {not_simulated}: it is built, but none of its modules is simulated\nCheck that the test instantiates the design, and runs the simulation that it has just built."
            );
            Err(KnownError::Baseline { message, log: log() }.into())
        } else {
            Ok(())
        }
    }

    /// What weakens the verdicts without making them wrong.
    pub fn doubts(&self, executor: &Executor, sources: &[Arc<Source>]) -> Vec<String> {
        let config = &executor.project.config;
        let mut doubts = Vec::new();
        for (step, expected) in executor.steps.iter().zip(&self.expected).filter(|(step, _)| !step.builds) {
            let (subject, evidence) = (step.subject(), &expected.baseline.evidence);
            if let Some(seen) = evidence.reading.complaints.values().find(|seen| seen.plain) {
                doubts.push(format!(
                    "{subject} prints `{}` in the baseline, which counts as a pass only because `pass_pattern` matches",
                    seen.line
                ));
            } else if !evidence.reading.says_passed()
                && evidence.reading.signs.is_empty()
                && evidence.transcript.is_none()
            {
                doubts.push(format!("{subject} prints no sign of a pass, so a mutant that ends it early will survive; print a closing line such as PASS"));
            }
        }
        if sources.len() >= config.targets.len() {
            let idle = self.proof.idle_tests.iter().map(|&position| executor.steps[position].subject());
            doubts.extend(idle.map(|test| {
                format!("{test} simulates no module of the sandbox's targets; unless it checks another test's output, see that it builds them")
            }));
        }
        if let Some(output) = config
            .output_file
            .as_ref()
            .filter(|output| !self.log_names.iter().any(|name| name.file_name() == output.file_name()))
        {
            doubts.push(format!(
                "the tests do not write `output_file` ({}), so nothing is read from it",
                output.display()
            ));
        }
        let context = config.parser_context();
        let name = |define: &String| define.split('=').next().unwrap_or_default().to_owned();
        let unknown: Vec<_> = self
            .seen_arguments
            .defines
            .iter()
            .map(name)
            .chain(self.own_macro().map(str::to_owned))
            .filter(|seen| !context.defines.iter().any(|known| name(known) == *seen))
            .collect();
        let mentions = |name: &String| {
            sources.iter().any(|source| memchr::memmem::find(source.bytes(), name.as_bytes()).is_some())
        };
        if unknown.iter().any(mentions) {
            let outlines = Design::parse(sources, &context).outlines();
            let asked =
                unknown.iter().filter(|define| outlines.iter().any(|outline| outline.conditions.contains(define)));
            doubts.extend(asked.map(|define| format!("the build defines {define} and the config does not, so mutants may lie in the wrong `ifdef branch; add it to `defines`")));
        }
        doubts
    }
}

fn transcript(config: &Config, attempt: &Attempt) -> Transcript {
    let files =
        attempt.logs.files.iter().filter(|(name, _)| name.extension().is_none_or(|extension| extension != "xml"));
    let texts: Vec<_> = [&attempt.logs.console]
        .into_iter()
        .chain(files.map(|(_, content)| content))
        .map(|bytes| text::plain(bytes))
        .collect();
    Transcript::of(&texts, &config.patterns)
}
