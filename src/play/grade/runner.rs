//! Runs one tool on sanitised code, in a temporary folder and within limits, and caches the result.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use nix::sys::signal::Signal;
use tokio_util::sync::CancellationToken;

use super::failure_of;
use super::memo::Memo;
use super::model::Model;
use super::synthesis::{self, Netlist};
use crate::mutant::Digest;
use crate::play::{Target, Task};
use crate::pool::{Pool, Priority};
use crate::prover::yosys::Yosys;
use crate::tools::compile_cache::Optimisation;
use crate::tools::process::{End, Invocation, Limits};
use crate::tools::profiles::Message;
use crate::tools::{Compilation, Inspector, Simulator, compile_cache, text};
use crate::verilog::sanitise::Sanitised;

/// This limit applies to each process.
const MEMORY_LIMIT_KIB: u64 = 2 << 20;
const MAX_OUTPUT_BYTES: usize = 1 << 20;
/// Precompiled headers are the largest files.
const MAX_WRITTEN_FILE_BYTES: u64 = 512 << 20;
const BUILD_TIMEOUT: Duration = Duration::from_secs(30);
/// None of our limits ends a tool with these signals, so they come from outside.
const EXTERNAL_SIGNALS: [Signal; 4] = [Signal::SIGHUP, Signal::SIGINT, Signal::SIGKILL, Signal::SIGTERM];

/// A callback that receives a tool's output as it is printed.
pub type OutputSink<'w> = &'w (dyn Fn(&str) + Sync);

#[derive(Debug, Clone, Copy)]
pub enum ToolJob<'j> {
    Simulate {
        simulator: Simulator,
        testbench: &'j Sanitised,
        timeout: Duration,
    },
    /// Elaborates the design without a testbench. This fails if a hierarchical name leads out of the design.
    Elaborate(Simulator),
    Synthesise,
}

#[derive(Debug)]
pub struct CommandResult {
    pub end: End,
    pub output: String,
}

#[derive(Debug)]
pub struct ToolRun {
    /// The result of the job's first command, which compiles, elaborates or synthesises.
    pub build: CommandResult,
    pub simulation: Option<CommandResult>,
    pub netlist: Option<Netlist>,
}

impl ToolRun {
    pub fn simulation_output(&self) -> &str {
        self.simulation.as_ref().map_or("", |simulation| &simulation.output)
    }

    /// Returns why the build or the simulation has failed, if one has.
    pub fn failure(&self) -> Option<String> {
        failure_of("the build", &self.build).or_else(|| failure_of("the simulation", self.simulation.as_ref()?))
    }

    /// A timeout or a crash may be the machine's fault, so another run might end differently.
    fn is_reproducible(&self) -> bool {
        [&self.build].into_iter().chain(&self.simulation).all(|command| match command.end {
            End::Exited(..128) | End::PrintedTooMuch => true,
            // A Verilator model aborts on `$fatal`.
            End::Exited(_) => command.output.contains("\nAborting..."),
            _ => false,
        })
    }
}

/// Clones share the worker pool and the cache.
#[derive(Clone)]
pub struct ToolRunner {
    /// The simulator for tasks that name none.
    pub simulator: Simulator,
    pub pool: Pool,
    runs: Arc<Memo<ToolRun>>,
    pub(super) models: Arc<Memo<Option<Model>>>,
}

/// Removes the progress lines of make and Verilator from `output`.
fn strip_build_noise(output: &[u8]) -> String {
    text::plain(output).split_inclusive('\n').filter(|line| !Message::BuildBanner.is_in(line)).collect()
}

impl ToolRunner {
    pub fn new(simulator: Simulator, pool: Pool) -> Self {
        Self { simulator, pool, runs: Arc::default(), models: Arc::default() }
    }

    pub fn simulator_for(&self, task: &Task) -> Simulator {
        task.spec.simulator.unwrap_or(self.simulator)
    }

    pub(super) async fn simulate(
        &self,
        task: &Task,
        design: &Sanitised,
        testbench: &Sanitised,
        on_output: OutputSink<'_>,
    ) -> Result<Arc<ToolRun>> {
        // The output is passed on as it comes, before anything could take a quotation out of it.
        let on_output = if task.has_secrets() { &|_: &str| {} } else { on_output };
        self.simulate_in(self.simulator_for(task), task, design, testbench, task.timeout(), on_output).await
    }

    pub(super) async fn simulate_in(
        &self,
        simulator: Simulator,
        task: &Task,
        design: &Sanitised,
        testbench: &Sanitised,
        timeout: Duration,
        on_output: OutputSink<'_>,
    ) -> Result<Arc<ToolRun>> {
        self.run(ToolJob::Simulate { simulator, testbench, timeout }, design, &task.top, on_output).await
    }

    /// Simulates the correct design of `task`. This also compiles what all builds share, which speeds up the next one.
    pub async fn simulate_reference(&self, task: &Task) -> Result<Arc<ToolRun>> {
        self.simulate(task, &task.reference, &task.grader, &|_| {}).await
    }

    /// An error is the machine's fault, never the player's. Dropping the future ends the tool.
    pub(super) async fn run(
        &self,
        job: ToolJob<'_>,
        design: &Sanitised,
        top: &str,
        on_output: OutputSink<'_>,
    ) -> Result<Arc<ToolRun>> {
        let key = Digest::of(design.text()).and(top).and(match job {
            ToolJob::Simulate { simulator, testbench, timeout } => {
                format!("{simulator:?} {timeout:?} {}", testbench.text())
            }
            other => format!("{other:?}"),
        });
        self.runs.get(key, self.execute(job, design, top, on_output), ToolRun::is_reproducible).await
    }

    async fn execute(
        &self,
        job: ToolJob<'_>,
        design: &Sanitised,
        top: &str,
        on_output: OutputSink<'_>,
    ) -> Result<ToolRun> {
        let _lease = self.pool.lease(Priority::Queued).await;
        let folder = crate::tools::scratch()?;
        let text = if matches!(job, ToolJob::Synthesise) { &design.text_without_repeats() } else { design.text() };
        let mut files = vec![(Target::Design.file_name(), format!("{text}`default_nettype wire\n"))];
        let mut top = Some(top);
        if let ToolJob::Simulate { testbench, .. } = job {
            files.insert(0, ("time-unit.v", "`timescale 1ns/1ns\n".to_owned()));
            files.push((Target::Testbench.file_name(), testbench.text().to_owned()));
            top = testbench.top();
        }
        for (name, content) in &files {
            std::fs::write(folder.path().join(name), content).context("cannot write to a temporary folder")?;
        }
        let files = files.iter().map(|(name, _)| (*name).to_owned()).collect();
        let compilation = Compilation { files, top: top.map(str::to_owned), ..Compilation::default() };
        let (tool, build, simulation) = match job {
            ToolJob::Simulate { simulator, timeout, .. } => {
                let (build, run) = (simulator.commands)(&compilation);
                (&simulator.tool, build, Some((run, timeout)))
            }
            ToolJob::Elaborate(simulator) => (&simulator.tool, (simulator.elaboration)(&compilation), None),
            ToolJob::Synthesise => {
                (Inspector::Synthesis.tool(), synthesis::command(Yosys::required().await?, &compilation), None)
            }
        };
        // The Yosys from PyPI reserves far more addresses than it uses, so its memory is watched and not capped.
        let is_watched = matches!(job, ToolJob::Synthesise);
        if !is_watched {
            tool.require()?;
        }

        compile_cache::install(folder.path())?;
        let mut environment = compile_cache::variables(folder.path(), Optimisation::None);
        // No design is built twice, so a compiler cache would only fill up.
        let settings = [("MAKEFLAGS", "-s"), ("CCACHE_DISABLE", "1"), ("VERILATOR_TEST_FLAGS", "")];
        environment.extend(settings.map(|(name, value)| (name.into(), Some(value.into()))));
        environment.push(("TMPDIR".into(), Some(folder.path().into())));
        let shell = async |command: &str, running: Duration| {
            let (limits, command) = if is_watched {
                (Limits { memory: MEMORY_LIMIT_KIB << 10, ..Limits::for_dotnet(running) }, command.to_owned())
            } else {
                let limits = Limits { file_size: MAX_WRITTEN_FILE_BYTES, ..Limits::flat(running) };
                (limits, format!("ulimit -v {MEMORY_LIMIT_KIB} 2>/dev/null; {command}"))
            };
            let limits = Limits { building: BUILD_TIMEOUT, output: MAX_OUTPUT_BYTES, ..limits };
            let job = Invocation { command: &command, folder: folder.path(), environment: &environment, limits };
            let forward = |bytes: &[u8]| on_output(&strip_build_noise(bytes));
            let ran = job.run(&CancellationToken::new(), forward).await?;
            anyhow::ensure!(ran.end != End::Starved, "the machine is too busy to run {}", tool.program);
            let was_killed = EXTERNAL_SIGNALS.iter().any(|&signal| ran.end == End::Exited(128 + signal as i32));
            anyhow::ensure!(!was_killed, "{} was ended from outside; take the step again", tool.program);
            anyhow::Ok(CommandResult { end: ran.end, output: strip_build_noise(&ran.output) })
        };
        let build = shell(&build, BUILD_TIMEOUT).await?;
        if let Some(line) = build.output.lines().find(|line| Message::CertainMachineFault.is_in(line))
            && build.end != End::Exited(0)
        {
            let line = text::excerpt(line);
            bail!("{} cannot work on this machine: {line}; see `bitmoth doctor`", tool.program);
        }
        let simulation = match simulation.filter(|_| build.end == End::Exited(0)) {
            Some((command, timeout)) => Some(shell(&command, timeout).await?),
            None => None,
        };
        Ok(ToolRun { build, simulation, netlist: Netlist::read(folder.path(), top.unwrap_or_default()) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tools::ICARUS;

    #[tokio::test]
    async fn a_run_out_of_time_is_not_remembered() {
        let runner = ToolRunner::new(ICARUS, Pool::new(Some(1)));
        let design = Sanitised::of("module m; endmodule").unwrap();
        for (body, timeout, is_cached) in [("$finish;", 60_000, true), ("forever #1;", 10, false)] {
            let testbench = &Sanitised::of(&format!("module tb; initial {body} endmodule")).unwrap();
            let job = ToolJob::Simulate { simulator: ICARUS, testbench, timeout: Duration::from_millis(timeout) };
            let run = async || runner.run(job, &design, "m", &|_| {}).await.unwrap();
            assert_eq!(Arc::ptr_eq(&run().await, &run().await), is_cached);
        }
    }
}
