//! Runs the project's steps in a workspace, and has the oracle judge each as it ends.

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::task::block_in_place;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::attempt::{Attempt, Expectation, Replacement, RunRequest, SandboxState};
use super::collect::{collect, header};
use super::shortcut::Shortcut;
use super::workspace::{Workspace, Workspaces};
use super::{limits, steps};
use crate::campaign::oracle::ParsedOutput;
use crate::campaign::project::Observed;
use crate::campaign::{Activity, Events, Project};
use crate::config::Config;
use crate::error::KnownError;
use crate::mutant::{Source, Step, StepKind};
use crate::pool::{Pool, lock};
use crate::tools::process::{Depth, End, Invocation, Limits, Oversight, ProcessResult, Watch, watch};
use crate::tools::{process, text};
use crate::verilog::instrument::protocol::{HUNG, Instructions};

/// Output is checked for an early stop only after this time. What comes sooner is from a step that has ended already.
const EARLY_STOP_DELAY: Duration = Duration::from_millis(30);

/// What any job that runs the tests is given.
#[derive(Clone)]
pub struct JobContext {
    pub project: Arc<Project>,
    pub pool: Pool,
    pub events: Events,
    pub cancel: CancellationToken,
}

pub struct Executor {
    pub project: Arc<Project>,
    pub pool: Pool,
    pub events: Events,
    pub cancel: CancellationToken,
    /// The builds come first, and then the tests.
    pub steps: Vec<Step>,
    pub workspaces: Workspaces,
    observed: Mutex<Observed>,
    is_watching: AtomicBool,
}

/// One command to run in a workspace.
struct ShellJob<'j> {
    command: &'j str,
    /// The folder is named from the design root.
    folder: &'j Path,
    limits: Limits,
    oversight: Oversight<'j>,
    is_plain: bool,
    /// This runs in place of the command.
    shortcut: Option<&'j Shortcut>,
}

impl<'j> ShellJob<'j> {
    fn new(command: &'j str, folder: &'j Path, limits: Limits) -> Self {
        Self { command, folder, limits, oversight: Oversight::default(), is_plain: false, shortcut: None }
    }
}

impl Executor {
    /// Prepares to run the design in which the files to be mutated are `sources`. Different `job`s can run at once.
    pub fn open(context: JobContext, job: &str, sources: &[Arc<Source>]) -> Result<Self> {
        let JobContext { project, pool, events, cancel } = context;
        let workspaces = Workspaces::open(Arc::clone(&project), job, pool.size(), sources)?;
        let (observed, is_watching) = (project.observed.clone().into(), watch::obstacle().is_none().into());
        Ok(Self { steps: steps::of(&project)?, project, pool, events, cancel, workspaces, observed, is_watching })
    }

    /// Runs the steps from now on as they were `observed` to need it. Returns whether that changes how they run.
    pub fn adopt(&self, observed: &Observed) -> Result<bool> {
        let before = std::mem::replace(&mut *lock(&self.observed), observed.clone());
        let has_grown = before.needs != observed.needs && block_in_place(|| self.workspaces.provide_for(observed))?;
        Ok(has_grown || before.own_seeds != observed.own_seeds)
    }

    pub fn is_watching(&self) -> bool {
        self.is_watching.load(Ordering::Relaxed)
    }

    pub fn set_watching(&self, is_wanted: bool) {
        self.is_watching.store(is_wanted && watch::obstacle().is_none(), Ordering::Relaxed);
    }

    /// Returns the positions of the steps of one `kind`.
    pub fn positions(&self, kind: StepKind) -> Vec<usize> {
        (0..self.steps.len()).filter(|&position| self.steps[position].kind == kind).collect()
    }

    pub fn tests(&self) -> Vec<usize> {
        self.positions(StepKind::Simulate)
    }

    pub async fn run(&self, workspace: &mut Workspace, request: RunRequest<'_>) -> Result<Attempt> {
        let (config, mut attempt) = (&self.project.config, Attempt::default());
        self.set_up(workspace, request.start).await?;
        for position in request.steps.map_or_else(|| (0..self.steps.len()).collect(), <[usize]>::to_vec) {
            let (step, expected) = (&self.steps[position], request.in_place.or(request.expected.get(position)));
            let limits = expected.map_or_else(|| limits::unmeasured(config), |expected| expected.limits);
            self.events.output(request.activity, header(step).as_bytes());

            // Only a mutant's tests are stopped before their time is up.
            let is_mutant = matches!(request.activity, Activity::Mutant(_)) && !request.is_plain;
            let may_stop_early = expected.filter(|_| is_mutant && !step.is_build());
            let edge_limit = may_stop_early.and_then(|expected| expected.edge_limit);
            Instructions { edge_limit, ..request.instructions.clone() }.write(&workspace.protocol_folder)?;
            let result = self.run_step(workspace, position, limits, &request, may_stop_early).await?;
            workspace.require_room()?;

            let (baseline, logs) = (expected.map(|expected| &expected.baseline), &mut attempt.logs);
            let mut record = block_in_place(|| {
                collect(&self.project, workspace, (position, step), (result, limits), baseline, logs)
            });
            record.trace.take_if(|_| request.depth == Depth::Programs);
            attempt.steps.push(record);
            if !attempt.has_passed() && (step.is_build() || !request.exhaustive) {
                break;
            }
        }
        Ok(attempt)
    }

    /// Runs the `command` of one of bitmoth's own testbenches, in a fresh copy with these `files`. Returns its output.
    pub async fn run_own_testbench(
        &self,
        workspace: &mut Workspace,
        files: &[Replacement],
        command: &str,
        time: std::time::Duration,
    ) -> Result<String> {
        self.set_up(workspace, SandboxState::Fresh(files)).await?;
        Instructions::default().write(&workspace.protocol_folder)?;
        let job = ShellJob::new(command, &self.project.config.run_dir, limits::for_own_testbench(time));
        Ok(text::plain(&self.shell(workspace, job, |_| {}).await?.output))
    }

    /// Makes the sandbox hold what `start` says.
    pub async fn set_up(&self, workspace: &mut Workspace, start: SandboxState<'_>) -> Result<()> {
        let files = match start {
            SandboxState::Unchanged => return Ok(()),
            SandboxState::Built => {
                return block_in_place(|| workspace.sandbox.restore()).context("cannot reset the sandbox");
            }
            SandboxState::Fresh(files) => files,
        };
        workspace.kept_build = None;
        workspace.shortcuts.clear();
        block_in_place(|| workspace.sandbox.reset()).context("cannot reset the sandbox")?;
        let Config { clean_commands, clean_dir, .. } = &self.project.config;
        for command in clean_commands {
            // The status is ignored: cleaning what is not there often fails, and harms nothing.
            fs::create_dir_all(workspace.sandbox.root.join(clean_dir))?;
            self.shell(workspace, ShellJob::new(command, clean_dir, limits::for_cleaning()), |_| {}).await?;
        }
        for (name, content) in files {
            workspace.sandbox.write(name, content).with_context(|| format!("cannot write {name} in the sandbox"))?;
        }
        Ok(())
    }

    /// Runs one step, and streams its output. If it `may_stop_early`, that happens once its output shows a plain
    /// failure or a hang: its outcome is then certain, and it may never end.
    async fn run_step(
        &self,
        workspace: &Workspace,
        position: usize,
        limits: Limits,
        request: &RunRequest<'_>,
        may_stop_early: Option<&Expectation>,
    ) -> Result<ProcessResult> {
        let (config, baseline) = (&self.project.config, may_stop_early.map(|expected| &expected.baseline));
        let (certain, started) = (CancellationToken::new(), Instant::now());
        let mut unread = Vec::new();
        let stream = |bytes: &[u8]| {
            self.events.output(request.activity, bytes);
            if let Some(baseline) = baseline.filter(|_| !certain.is_cancelled() && started.elapsed() > EARLY_STOP_DELAY)
            {
                unread.extend_from_slice(bytes);
                let lines: Vec<_> = unread.drain(..memchr::memrchr(b'\n', &unread).map_or(0, |at| at + 1)).collect();
                let text = workspace.relocate(config, text::plain(&lines));
                let known = &baseline.evidence.parsed;
                let has_failed = |text| ParsedOutput::of(&[text], None, &config.patterns).has_new_failure(known);
                if text.contains(HUNG) || !request.goes_on_after_failure && has_failed(text) {
                    certain.cancel();
                }
            }
        };
        let file = &workspace.protocol_folder.join("watched");
        let oversight = Oversight {
            watch: self.is_watching().then_some(Watch { depth: request.depth, file }),
            early_stop: baseline.map(|baseline| (&certain, limits::after_certain_failure(config, baseline))),
        };
        let job = ShellJob::new(&self.steps[position].command, &config.run_dir, limits);
        let shortcut = workspace.shortcuts.get(&position);
        self.shell(workspace, ShellJob { oversight, is_plain: request.is_plain, shortcut, ..job }, stream).await
    }

    async fn shell(
        &self,
        workspace: &Workspace,
        job: ShellJob<'_>,
        stream: impl FnMut(&[u8]),
    ) -> Result<ProcessResult> {
        let ShellJob { command, folder, limits, oversight, is_plain, shortcut } = job;
        let mut environment = workspace.environment(is_plain);
        // A seed that the user has put into the environment would reach the test by hand too, and so stays.
        let withheld = lock(&self.observed).own_seeds.get(command).cloned().unwrap_or_default();
        environment.retain(|(name, _)| !name.to_str().is_some_and(|name| withheld.contains(name)));
        let (command, folder) = (&workspace.sandbox.command(command), &workspace.sandbox.root.join(folder));
        let invocation = match shortcut {
            Some(Shortcut { command, folder, environment }) => Invocation { command, folder, environment, limits },
            None => Invocation { command, folder, environment: &environment, limits },
        };
        let result =
            process::run_overseen(invocation, oversight, &self.cancel, stream).await.context("cannot start bash")?;
        ensure!(result.end != End::Cancelled || !self.cancel.is_cancelled(), KnownError::Interrupted);
        Ok(result)
    }
}
