//! What has to be known before any mutant runs: how the baseline passes, how long it takes, and that the set-up is sound.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use regex::Regex;

use super::attempt::{Attempt, Expected, Setup, StepRun, first_limits};
use super::basis::Basis;
use super::lab::Lab;
use super::proof::{Gap, Proof};
use super::sandbox::Footprint;
use super::{Event, Phase, Task};
use crate::config::{Config, Flow};
use crate::fault::{Fault, bad_input};
use crate::mutant::{Source, Verdict};
use crate::pool::{Lease, Priority};
use crate::store::logs::{self, Subject};
use crate::tools::process::Limits;
use crate::tools::{Simulator, text};
use crate::verilog::Design;
use crate::verilog::filelist::Arguments;

/// A mutant may take this many times the baseline's time, and [`SLACK`] more.
const TIME_FACTOR: u32 = 5;
const SLACK: Duration = Duration::from_secs(2);

pub struct Calibration {
    pub(super) expected: Vec<Expected>,
    pub(super) proof: Proof,
    pub(super) basis: Basis,
    /// What the baseline's log shows the simulator to have been given.
    pub(super) seen_arguments: Arguments,
    /// The commands write to a file that all sandboxes share.
    pub(super) serial: bool,
}

/// The limits for mutants, from `runs` of the same step on the unchanged design.
pub(super) fn limits<'r>(config: &Config, builds: bool, runs: impl Iterator<Item = &'r StepRun> + Clone) -> Limits {
    let longest = |time: fn(&StepRun) -> Duration| runs.clone().map(time).max().unwrap_or_default();
    let building = 10 * longest(|run| run.usage.building) + Duration::from_secs(300);
    let running = config.timeout.unwrap_or(TIME_FACTOR * longest(|run| run.usage.running) + SLACK);
    Limits {
        running: if builds { building + running } else { running },
        building,
        output: (16 << 20) + 10 * runs.clone().map(|run| run.output_length).max().unwrap_or(0),
        file_size: (256 << 20)
            + 10 * runs.map(|run| run.evidence.largest_file).max().unwrap_or(0).next_multiple_of(1024),
    }
}

impl Lab {
    /// Runs the unchanged design. Anything but a pass is an error that starts with `problem` and carries the log.
    pub(super) async fn baseline(
        &self,
        lease: &Lease,
        expected: &[Expected],
        problem: &str,
    ) -> Result<(Attempt, Footprint)> {
        let mut bench = self.bench(lease).await?;
        let task = if expected.is_empty() { Task::Baseline } else { Task::Check };
        let work = async {
            let attempt = self.attempt(&mut bench, Setup { task, changes: &[], expected, exhaustive: false }).await?;
            if expected.is_empty() || attempt.finding.is_some() {
                logs::write(&self.project.results.path, Subject::Baseline, &attempt.logs)?;
            }
            anyhow::Ok(attempt)
        };
        let attempt = self.events.announced(lease, task, work).await?;
        let Some((_, finding)) = &attempt.finding else { return Ok((attempt, bench.sandbox.footprint())) };
        let log = text::plain(&attempt.logs.joined());
        let lacks_a_file = ["No such file", "not found", "Unable to open", "Cannot find", "No rule to make"]
            .iter()
            .any(|words| log.contains(words));
        let remedy = match finding.verdict {
            _ if !expected.is_empty() => {
                "Make the tests repeatable: give them a fixed seed, and no state outside the project."
            }
            Verdict::Killed | Verdict::Invalid if lacks_a_file => {
                "The commands run in a copy of the design root, less `exclude` and build folders; if they need files outside it, set `design_root_path` higher."
            }
            Verdict::Killed if finding.reason.contains(" printed `") => {
                "Fix the test; or, if that line is harmless, match it with `ignore_pattern`."
            }
            Verdict::Error => "`bitmoth doctor` shows which tools are missing.",
            Verdict::Timeout => "Make the test end by itself, or raise `timeout`.",
            _ => "The tests have to pass on the unchanged design first.",
        };
        Err(Fault::Baseline { message: format!("{problem}: {}\n{remedy}", finding.reason), log }.into())
    }

    async fn warn(&self, text: String) {
        self.events.send(Event::Warning(text)).await;
    }
}

impl Calibration {
    /// Runs the baseline twice, and proves that the commands use the sandbox's copy of the `sources`.
    pub(super) async fn of(lab: &Lab, sources: &[Arc<Source>]) -> Result<Self> {
        let config = &lab.project.config;
        if let Flow::Simulator { simulator, .. } = config.flow {
            simulator.tool().require()?;
        }
        lab.events.send(Event::Phase(Phase::Baseline)).await;
        let started = SystemTime::now();
        let lease = lab.pool.lease(Priority::Queued).await;
        let (first, footprint) = lab.baseline(&lease, &[], "the baseline fails").await?;
        let log = text::plain(&first.logs.console);
        let outside = named_outside(lab, &log, &footprint);
        // The kernel stamps files by a clock that lags a little.
        let is_fresh = |path: &&PathBuf| {
            path.metadata()
                .and_then(|metadata| metadata.modified())
                .is_ok_and(|time| time + Duration::from_millis(10) >= started)
        };
        let shared = outside.iter().find(is_fresh).filter(|_| lab.pool.size() > 1);
        if let Some(path) = shared {
            lab.make_serial();
            lab.warn(format!("the commands write {}, which all sandboxes share, so mutants run one at a time; use a relative path or $TMPDIR", path.display())).await;
        }

        lab.events.send(Event::Phase(Phase::Proving)).await;
        let generous = |run: &StepRun| {
            let running = config.timeout.unwrap_or(20 * run.usage.running + Duration::from_secs(60));
            Expected { baseline: run.clone(), limits: Limits { running, ..first_limits(config) } }
        };
        let mut expected: Vec<_> = first.steps.iter().map(generous).collect();
        // The transcripts are compared below, once the second has shown which lines hold a time.
        let transcripts: Vec<_> = expected.iter_mut().map(|step| step.baseline.evidence.transcript.take()).collect();
        let again = async {
            lab.baseline(&lab.pool.lease(Priority::Queued).await, &expected, "the baseline is flaky; in its second run")
                .await
        };
        let (second, proof) = tokio::join!(again, Proof::of(lab, lease, sources, &expected));
        let ((second, _), (proof, probed)) = (second?, proof?);

        for (position, (step, transcript)) in expected.iter_mut().zip(transcripts).enumerate() {
            let (ours, theirs) = (&mut step.baseline.evidence, &second.steps[position].evidence);
            ours.transcript = transcript;
            ours.transcript
                .iter_mut()
                .zip(&theirs.transcript)
                .for_each(|(ours, theirs)| ours.tolerate_times_of(theirs));
            let differs =
                |left: &_, right| super::judge::Evidence::against(left, right, &lab.steps[position], &config.patterns);
            if let Some(finding) = differs(theirs, ours)
                .or_else(|| differs(&super::judge::Evidence { transcript: None, ..ours.clone() }, theirs))
            {
                let message = format!(
                    "the baseline is flaky; its two runs differ: {}\nMake the tests repeatable, or match what varies with `ignore_pattern`.",
                    finding.reason
                );
                return Err(Fault::Baseline { message, log: text::plain(&second.logs.joined()) }.into());
            }
            let passing = [&first, &second].into_iter().chain(probed.finding.is_none().then_some(&probed));
            step.limits =
                limits(config, lab.steps[position].builds, passing.filter_map(|attempt| attempt.steps.get(position)));
        }

        let mut seen_arguments = Arguments::default();
        seen_arguments.read_commands(&log, &config.root.join(&config.run_dir));
        let simulators = Some(Simulator::mentioned_in(&log))
            .filter(|found| !found.is_empty())
            .unwrap_or(vec![Simulator::Icarus, Simulator::Verilator]);
        let inputs: Vec<_> = outside.iter().filter(|path| !is_fresh(path)).cloned().collect();
        let basis = Basis::of(&lab.project, &lab.snapshot, &footprint, &inputs, simulators).await;
        Ok(Self { expected, proof, basis, seen_arguments, serial: shared.is_some() })
    }

    /// Stops a run that could only give wrong verdicts on the `sources`.
    pub(super) fn require_proof(&self, lab: &Lab, sources: &[Arc<Source>]) -> Result<()> {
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
            logs::read(&lab.project.results.path, Subject::Baseline)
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
            Err(Fault::Baseline { message, log: log() }.into())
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
            Err(Fault::Baseline { message, log: log() }.into())
        } else {
            Ok(())
        }
    }

    /// What weakens the verdicts without making them wrong.
    pub(super) fn doubts(&self, lab: &Lab, sources: &[Arc<Source>]) -> Vec<String> {
        let config = &lab.project.config;
        let mut doubts = Vec::new();
        for (step, expected) in lab.steps.iter().zip(&self.expected).filter(|(step, _)| !step.builds) {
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
        let name = |define: &String| define.split('=').next().unwrap_or_default().to_owned();
        let unknown: Vec<_> = self
            .seen_arguments
            .defines
            .iter()
            .map(name)
            .filter(|seen| !config.arguments.defines.iter().any(|known| name(known) == *seen))
            .collect();
        if !unknown.is_empty() {
            let outlines = Design::parse(sources, &config.parser_context()).outlines();
            let asked =
                unknown.iter().filter(|define| outlines.iter().any(|outline| outline.conditions.contains(define)));
            doubts.extend(asked.map(|define| format!("the build defines {define} and the config does not, so mutants may lie in the wrong `ifdef branch; add it to `defines`")));
        }
        doubts
    }
}

/// The files outside the design root that the baseline's commands, log or scripts name.
fn named_outside(lab: &Lab, log: &str, footprint: &Footprint) -> Vec<PathBuf> {
    static PATH: LazyLock<Regex> = crate::pattern!(r#"(?:^|[\s"'=>+]|-[A-Za-z])(/[\w.+-]+/[\w./+-]+)"#);
    let scripts = footprint.read.iter().flatten().map(|path| lab.snapshot.folder.join(path));
    let scripts = scripts
        .filter(|path| path.metadata().is_ok_and(|metadata| metadata.len() < 1 << 17))
        .filter_map(|path| std::fs::read_to_string(path).ok());
    let mut found = indexmap::IndexSet::new();
    for text in scripts.chain([log.to_owned()]) {
        found.extend(PATH.captures_iter(&text).map(|path| PathBuf::from(&path[1])));
    }
    let is_ours = |path: &Path| {
        lab.project.config.name_of(path).is_some()
            || ["/dev", "/proc", "/sys", "/usr"].iter().any(|system| path.starts_with(system))
    };
    found.into_iter().filter(|path| !is_ours(path) && path.exists() && *path != std::env::temp_dir()).collect()
}
