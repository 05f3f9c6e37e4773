//! Runs the build and the tests once in a sandbox.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::task::block_in_place;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::gather::{gather, relocate};
use super::judge::{Evidence, Finding, Reading};
use super::lab::{Bench, Lab};
use super::once::record::{self, Record};
use super::plan::Step;
use super::{Task, proof};
use crate::config::Config;
use crate::fault::Fault;
use crate::mutant::Verdict;
use crate::store::logs::Logs;
use crate::tools::process::{self, End, Job, Limits, Ran, Usage};
use crate::tools::{compiler, text};
use crate::verilog::edges::HUNG;

/// How long the baseline may take when `timeout` is not set.
const BASELINE_TIME: Duration = Duration::from_secs(3600);
/// Output that comes sooner is that of a run which has ended already.
const STREAMED_BY: Duration = Duration::from_millis(30);

/// A file's name from the design root, and the content that it is to have.
pub type Change = (String, Vec<u8>);

/// One command of an attempt.
#[derive(Debug, Clone)]
pub struct StepRun {
    /// Which of the steps it is.
    pub position: usize,
    /// On the wall clock.
    pub elapsed: Duration,
    pub evidence: Evidence,
    pub usage: Usage,
    pub output_length: usize,
    /// Its output said nothing of a pass, so the logs that it wrote were read too.
    pub reads_unlisted_logs: bool,
    pub probes: proof::Sightings,
    pub record: Record,
}

#[derive(Debug, Default)]
pub struct Attempt {
    pub steps: Vec<StepRun>,
    /// The first step that did not pass, and why.
    pub finding: Option<(usize, Finding)>,
    pub logs: Logs,
}

impl Attempt {
    pub fn step(&self, position: usize) -> Option<&StepRun> {
        self.steps.iter().find(|step| step.position == position)
    }

    /// A test that timed out asleep may only have waited for a slow disk, a server or a licence.
    pub fn timed_out_asleep(&self) -> bool {
        let slept = |step: &StepRun| step.evidence.end == End::RanTooLong && step.usage.asleep > step.usage.running / 2;
        self.verdict() == Verdict::Timeout && self.steps.last().is_some_and(slept)
    }

    pub fn verdict(&self) -> Verdict {
        self.finding.as_ref().map_or(Verdict::Survived, |(_, finding)| finding.verdict)
    }
}

/// What a step has to show, and how long it may take.
#[derive(Debug, Clone)]
pub struct Expected {
    pub baseline: StepRun,
    pub limits: Limits,
    /// The most clock edges that a mutant may have, where the baseline's are known.
    pub edges: Option<u64>,
}

/// What the sandbox is to hold when the first command starts.
#[derive(Clone, Copy)]
pub enum Start<'s> {
    /// The snapshot, with these changes.
    Afresh(&'s [Change]),
    /// The build that it has kept.
    Built,
    AsItStands,
}

pub struct Setup<'s> {
    pub task: Task,
    pub start: Start<'s>,
    /// The positions of the steps to run, in order; `None` for all.
    pub steps: Option<&'s [usize]>,
    /// One for each step; empty for a run that is judged alone.
    pub expected: &'s [Expected],
    /// Later tests run even after one has failed.
    pub exhaustive: bool,
}

impl<'s> Setup<'s> {
    /// A clean build with `changes`, and the tests up to the first that fails.
    pub fn afresh(task: Task, changes: &'s [Change], expected: &'s [Expected]) -> Self {
        Self { task, start: Start::Afresh(changes), steps: None, expected, exhaustive: false }
    }
}

/// The limits for a run with no baseline to go by.
pub fn first_limits(config: &Config) -> Limits {
    Limits { running: config.timeout.unwrap_or(BASELINE_TIME), ..Limits::flat(BASELINE_TIME) }
}

/// Tools often say nothing of a write that has failed, so no run on a full disk can be trusted.
fn require_room(folders: [&Path; 2]) -> Result<()> {
    const LEAST: u64 = 256 << 10;
    for folder in folders {
        let Ok(disk) = nix::sys::statvfs::statvfs(folder) else { continue };
        let lacks_bytes = disk.blocks() > 0 && disk.blocks_available().saturating_mul(disk.fragment_size()) < LEAST;
        let is_full = lacks_bytes || disk.files() > 0 && disk.files_available() == 0;
        anyhow::ensure!(!is_full, "the disk of {} is full; make room, or move `work_dir` or TMPDIR", folder.display());
    }
    Ok(())
}

impl Lab {
    pub async fn attempt(&self, bench: &mut Bench, setup: Setup<'_>) -> Result<Attempt> {
        let config = &self.project.config;
        self.set_up(bench, setup.start).await?;
        let mut attempt = Attempt::default();
        for position in setup.steps.map_or_else(|| (0..self.steps.len()).collect(), <[usize]>::to_vec) {
            let (step, expected) = (&self.steps[position], setup.expected.get(position));
            let limits = expected.map_or_else(|| first_limits(config), |expected| expected.limits);
            let header = format!("$ {}\n", step.command);
            self.events.output(setup.task, header.as_bytes());
            let cut_short = expected.filter(|_| matches!(setup.task, Task::Mutant(_)) && !step.builds);
            record::allow(bench.scratch.path(), cut_short.and_then(|expected| expected.edges))?;
            let ran = self.step(bench, step, limits, setup.task, cut_short.map(|expected| &expected.baseline)).await?;
            require_room([&bench.sandbox.root, bench.scratch.path()])?;
            attempt.logs.console.extend(header.bytes());
            let run =
                block_in_place(|| gather(config, bench, (position, step), (ran, limits), expected, &mut attempt.logs));
            let finding = match expected {
                Some(expected) => run.evidence.against(&expected.baseline.evidence, step, &config.patterns),
                None => run.evidence.alone(step, &config.patterns),
            };
            attempt.steps.push(run);
            attempt.finding = attempt.finding.or(finding.map(|finding| (position, finding)));
            if attempt.finding.is_some() && (step.builds || !setup.exhaustive) {
                break;
            }
        }
        Ok(attempt)
    }

    /// What `command` prints in a fresh copy with `changes`, in place of the project's own commands.
    pub async fn run_apart(&self, bench: &mut Bench, changes: &[Change], command: &str) -> Result<String> {
        self.set_up(bench, Start::Afresh(changes)).await?;
        let limits = Limits { running: Duration::from_secs(30), ..Limits::flat(BASELINE_TIME) };
        Ok(text::plain(
            &self.shell(bench, command, &self.project.config.run_dir, limits, &self.cancel, |_| {}).await?.output,
        ))
    }

    async fn set_up(&self, bench: &mut Bench, start: Start<'_>) -> Result<()> {
        let config = &self.project.config;
        let changes = match start {
            Start::AsItStands => return Ok(()),
            Start::Built => return block_in_place(|| bench.sandbox.restore()).context("cannot reset the sandbox"),
            Start::Afresh(changes) => changes,
        };
        (bench.holds, bench.alone) = (None, None);
        block_in_place(|| bench.sandbox.reset()).context("cannot reset the sandbox")?;
        for command in &config.clean_commands {
            // Cleaning what is not there often fails, and harms nothing.
            fs::create_dir_all(bench.sandbox.root.join(&config.clean_dir))?;
            self.shell(bench, command, &config.clean_dir, Limits::flat(BASELINE_TIME), &self.cancel, |_| {}).await?;
        }
        for (name, content) in changes {
            bench.sandbox.write(name, content).with_context(|| format!("cannot write {name} in the sandbox"))?;
        }
        Ok(())
    }

    /// Runs one step. With a `baseline`, a test that has plainly failed, or has called itself hung, is
    /// stopped once it has had twice the baseline's time: its verdict is certain, and it may never end.
    async fn step(
        &self,
        bench: &Bench,
        step: &Step,
        limits: Limits,
        task: Task,
        baseline: Option<&StepRun>,
    ) -> Result<Ran> {
        let config = &self.project.config;
        let (certain, stop, started) = (CancellationToken::new(), self.cancel.child_token(), Instant::now());
        let mut line_start = Vec::new();
        let stream = |bytes: &[u8]| {
            self.events.output(task, bytes);
            let Some(baseline) = baseline.filter(|_| !certain.is_cancelled() && started.elapsed() > STREAMED_BY) else {
                return;
            };
            // Only whole lines are judged.
            line_start.extend_from_slice(bytes);
            let whole: Vec<_> =
                line_start.drain(..memchr::memrchr(b'\n', &line_start).map_or(0, |at| at + 1)).collect();
            let text = relocate(config, bench, text::plain(&whole));
            if text.contains(HUNG)
                || Reading::of(&[text], None, &config.patterns).fails_beyond(&baseline.evidence.reading)
            {
                certain.cancel();
            }
        };
        let stop_when_certain = async {
            certain.cancelled().await;
            tokio::time::sleep_until(started + 2 * baseline.map_or(Duration::ZERO, |baseline| baseline.elapsed)).await;
            stop.cancel();
            std::future::pending().await
        };
        tokio::select! {
            ran = self.shell(bench, &step.command, &config.run_dir, limits, &stop, stream) => ran,
            never = stop_when_certain => never,
        }
    }

    async fn shell(
        &self,
        bench: &Bench,
        command: &str,
        folder: &Path,
        limits: Limits,
        stop: &CancellationToken,
        stream: impl FnMut(&[u8]),
    ) -> Result<Ran> {
        let (command, folder) = (bench.sandbox.command(command), bench.sandbox.root.join(folder));
        let mut environment = compiler::variables(bench.scratch.path(), bench.optimisation);
        environment.extend_from_slice(&bench.environment);
        let job = Job { command: &command, folder: &folder, environment: &environment, limits };
        let ran = process::run(job, stop, stream).await.context("cannot start bash")?;
        if ran.end == End::Cancelled && self.cancel.is_cancelled() { Err(Fault::Interrupted.into()) } else { Ok(ran) }
    }
}
