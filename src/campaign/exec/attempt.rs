//! Runs the build and the tests once in a sandbox.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::task::block_in_place;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::collect::{gather, relocate};
use super::executor::{Executor, Workspace};
use super::steps::Step;
use crate::campaign::Activity;
use crate::campaign::baseline::sandbox_check;
use crate::campaign::oracle::{Evidence, Finding, Reading};
use crate::config::Config;
use crate::error::KnownError;
use crate::mutant::Verdict;
use crate::store::logs::Logs;
use crate::tools::process::{End, Invocation, Limits, ProcessResult, ResourceUsage};
use crate::tools::{compile_cache, process, text};
use crate::verilog::instrument::hang_counter::HUNG;
use crate::verilog::instrument::protocol;
use crate::verilog::instrument::protocol::Recording;

/// How long the baseline may take when `timeout` is not set.
const BASELINE_TIME: Duration = Duration::from_secs(3600);
/// Output that comes sooner is that of a run which has ended already.
const STREAMED_BY: Duration = Duration::from_millis(30);

/// A file's name from the design root, and the content that it is to have.
pub type Replacement = (String, Vec<u8>);

/// One command of an attempt.
#[derive(Debug, Clone)]
pub struct StepRecord {
    /// Which of the steps it is.
    pub position: usize,
    /// On the wall clock.
    pub elapsed: Duration,
    pub evidence: Evidence,
    pub usage: ResourceUsage,
    pub output_length: usize,
    /// Its output said nothing of a pass, so the logs that it wrote were read too.
    pub reads_unlisted_logs: bool,
    pub probes: sandbox_check::Sightings,
    pub record: Recording,
}

#[derive(Debug, Default)]
pub struct Attempt {
    pub steps: Vec<StepRecord>,
    /// The first step that did not pass, and why.
    pub finding: Option<(usize, Finding)>,
    pub logs: Logs,
}

impl Attempt {
    pub fn step(&self, position: usize) -> Option<&StepRecord> {
        self.steps.iter().find(|step| step.position == position)
    }

    /// A test that timed out asleep may only have waited for a slow disk, a server or a licence.
    pub fn timed_out_asleep(&self) -> bool {
        let slept =
            |step: &StepRecord| step.evidence.end == End::RanTooLong && step.usage.asleep > step.usage.running / 2;
        self.verdict() == Verdict::Timeout && self.steps.last().is_some_and(slept)
    }

    pub fn verdict(&self) -> Verdict {
        self.finding.as_ref().map_or(Verdict::Survived, |(_, finding)| finding.verdict)
    }
}

/// What a step has to show, and how long it may take.
#[derive(Debug, Clone)]
pub struct Expectation {
    pub baseline: StepRecord,
    pub limits: Limits,
    /// The most clock edges that a mutant may have, where the baseline's are known.
    pub edges: Option<u64>,
}

/// What the sandbox is to hold when the first command starts.
#[derive(Clone, Copy)]
pub enum SandboxState<'s> {
    /// The snapshot, with these changes.
    Afresh(&'s [Replacement]),
    /// The build that it has kept.
    Built,
    AsItStands,
}

pub struct RunRequest<'s> {
    pub task: Activity,
    pub start: SandboxState<'s>,
    /// The positions of the steps to run, in order; `None` for all.
    pub steps: Option<&'s [usize]>,
    /// One for each step; empty for a run that is judged alone.
    pub expected: &'s [Expectation],
    /// Later tests run even after one has failed.
    pub exhaustive: bool,
}

impl<'s> RunRequest<'s> {
    /// A clean build with `changes`, and the tests up to the first that fails.
    pub fn afresh(task: Activity, changes: &'s [Replacement], expected: &'s [Expectation]) -> Self {
        Self { task, start: SandboxState::Afresh(changes), steps: None, expected, exhaustive: false }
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

impl Executor {
    pub async fn attempt(&self, workspace: &mut Workspace, setup: RunRequest<'_>) -> Result<Attempt> {
        let config = &self.project.config;
        self.set_up(workspace, setup.start).await?;
        let mut attempt = Attempt::default();
        for position in setup.steps.map_or_else(|| (0..self.steps.len()).collect(), <[usize]>::to_vec) {
            let (step, expected) = (&self.steps[position], setup.expected.get(position));
            let limits = expected.map_or_else(|| first_limits(config), |expected| expected.limits);
            let header = format!("$ {}\n", step.command);
            self.events.output(setup.task, header.as_bytes());
            let cut_short = expected.filter(|_| matches!(setup.task, Activity::Mutant(_)) && !step.builds);
            protocol::allow(workspace.scratch.path(), cut_short.and_then(|expected| expected.edges))?;
            let ran =
                self.step(workspace, step, limits, setup.task, cut_short.map(|expected| &expected.baseline)).await?;
            require_room([&workspace.sandbox.root, workspace.scratch.path()])?;
            attempt.logs.console.extend(header.bytes());
            let run = block_in_place(|| {
                gather(config, workspace, (position, step), (ran, limits), expected, &mut attempt.logs)
            });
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
    pub async fn run_apart(&self, workspace: &mut Workspace, changes: &[Replacement], command: &str) -> Result<String> {
        self.set_up(workspace, SandboxState::Afresh(changes)).await?;
        let limits = Limits { running: Duration::from_secs(30), ..Limits::flat(BASELINE_TIME) };
        Ok(text::plain(
            &self.shell(workspace, command, &self.project.config.run_dir, limits, &self.cancel, |_| {}).await?.output,
        ))
    }

    async fn set_up(&self, workspace: &mut Workspace, start: SandboxState<'_>) -> Result<()> {
        let config = &self.project.config;
        let changes = match start {
            SandboxState::AsItStands => return Ok(()),
            SandboxState::Built => {
                return block_in_place(|| workspace.sandbox.restore()).context("cannot reset the sandbox");
            }
            SandboxState::Afresh(changes) => changes,
        };
        (workspace.holds, workspace.alone) = (None, None);
        block_in_place(|| workspace.sandbox.reset()).context("cannot reset the sandbox")?;
        for command in &config.clean_commands {
            // Cleaning what is not there often fails, and harms nothing.
            fs::create_dir_all(workspace.sandbox.root.join(&config.clean_dir))?;
            self.shell(workspace, command, &config.clean_dir, Limits::flat(BASELINE_TIME), &self.cancel, |_| {})
                .await?;
        }
        for (name, content) in changes {
            workspace.sandbox.write(name, content).with_context(|| format!("cannot write {name} in the sandbox"))?;
        }
        Ok(())
    }

    /// Runs one step. With a `baseline`, a test that has plainly failed, or has called itself hung, is
    /// stopped once it has had twice the baseline's time: its verdict is certain, and it may never end.
    async fn step(
        &self,
        workspace: &Workspace,
        step: &Step,
        limits: Limits,
        task: Activity,
        baseline: Option<&StepRecord>,
    ) -> Result<ProcessResult> {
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
            let text = relocate(config, workspace, text::plain(&whole));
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
            ran = self.shell(workspace, &step.command, &config.run_dir, limits, &stop, stream) => ran,
            never = stop_when_certain => never,
        }
    }

    async fn shell(
        &self,
        workspace: &Workspace,
        command: &str,
        folder: &Path,
        limits: Limits,
        stop: &CancellationToken,
        stream: impl FnMut(&[u8]),
    ) -> Result<ProcessResult> {
        let (command, folder) = (workspace.sandbox.command(command), workspace.sandbox.root.join(folder));
        let mut environment = compile_cache::variables(workspace.scratch.path(), workspace.optimisation);
        environment.extend_from_slice(&workspace.environment);
        let job = Invocation { command: &command, folder: &folder, environment: &environment, limits };
        let ran = process::run(job, stop, stream).await.context("cannot start bash")?;
        if ran.end == End::Cancelled && self.cancel.is_cancelled() {
            Err(KnownError::Interrupted.into())
        } else {
            Ok(ran)
        }
    }
}
