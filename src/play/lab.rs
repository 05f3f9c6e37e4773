//! Runs one tool on screened code, in a folder of its own and within limits, and remembers the result.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use nix::sys::signal::Signal;
use regex::Regex;
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use super::action::Target;
use super::netlist::{self, Netlist};
use crate::mutant::Digest;
use crate::pool::{Pool, Priority};
use crate::tools::compile_cache::Optimisation;
use crate::tools::process::{self, End, Limits};
use crate::tools::{Compilation, Inspector, Simulator, compile_cache, text};
use crate::verilog::screen::Screened;

/// For each process, in KiB.
const MEMORY: u64 = 2 << 20;
const OUTPUT: usize = 1 << 20;
/// Precompiled headers are the largest files.
const FILE_SIZE: u64 = 512 << 20;
const BUILD_TIME: Duration = Duration::from_secs(30);
/// No limit of ours sends these.
const ENDINGS: [Signal; 4] = [Signal::SIGHUP, Signal::SIGINT, Signal::SIGKILL, Signal::SIGTERM];
/// How many results are remembered.
const REMEMBERED: usize = 256;

/// Gets a tool's output as it comes.
pub type Watch<'w> = &'w (dyn Fn(&str) + Sync);

#[derive(Debug, Clone, Copy)]
pub enum Job<'j> {
    Simulate {
        simulator: Simulator,
        testbench: &'j Screened,
        patience: Duration,
    },
    /// Elaborates the design without a testbench, which a name that leads out of it does not survive.
    Elaborate(Simulator),
    Synthesise,
}

#[derive(Debug)]
pub struct Run {
    /// How the first command ended, and what it printed.
    pub build: (End, String),
    /// Likewise for the simulation, if there was one.
    pub simulation: Option<(End, String)>,
    pub netlist: Option<Netlist>,
}

impl Run {
    /// Running out of time or crashing may be the machine's doing, and go otherwise the next time.
    fn would_repeat(&self) -> bool {
        let mut commands = [&self.build].into_iter().chain(&self.simulation);
        commands.all(|(end, output)| match end {
            End::Exited(..128) | End::PrintedTooMuch => true,
            // This is how a model of Verilator's ends at `$fatal`.
            End::Exited(_) => output.contains("\nAborting..."),
            _ => false,
        })
    }
}

type Slot = Arc<OnceCell<Arc<Run>>>;

/// Clones share the workers and the results.
#[derive(Clone)]
pub struct Lab {
    /// For tasks that name none.
    pub simulator: Simulator,
    pool: Pool,
    results: Arc<Mutex<HashMap<Digest, Slot>>>,
}

/// `output` without what a build says about itself.
fn without_chatter(output: &[u8]) -> String {
    static CHATTER: LazyLock<Regex> = crate::pattern!(
        r"(?m)^(?:make(?:\[\d+\])?: (?:Entering|Leaving)|Archive |- V e r i l a t |- Verilator: ).*\n?"
    );
    CHATTER.replace_all(&text::plain(output), "").into_owned()
}

impl Lab {
    pub fn new(simulator: Simulator, pool: Pool) -> Self {
        Self { simulator, pool, results: Arc::default() }
    }

    /// An error is the machine's fault, never the player's. Dropping the future ends the tool.
    pub(super) async fn run(&self, job: Job<'_>, design: &Screened, top: &str, watch: Watch<'_>) -> Result<Arc<Run>> {
        let key = Digest::of(design.text()).and(top).and(match job {
            Job::Simulate { simulator, testbench, patience } => {
                format!("{simulator:?} {patience:?} {}", testbench.text())
            }
            other => format!("{other:?}"),
        });
        let slot = {
            let mut results = self.results.lock().unwrap_or_else(PoisonError::into_inner);
            if results.len() >= REMEMBERED {
                results.retain(|_, slot| !slot.initialized() && Arc::strong_count(slot) > 1);
            }
            Arc::clone(results.entry(key).or_default())
        };
        let run = slot.get_or_try_init(|| self.carry_out(job, design, top, watch)).await.cloned()?;
        if !run.would_repeat() {
            self.results.lock().unwrap_or_else(PoisonError::into_inner).remove(&key);
        }
        Ok(run)
    }

    async fn carry_out(&self, job: Job<'_>, design: &Screened, top: &str, watch: Watch<'_>) -> Result<Arc<Run>> {
        let _lease = self.pool.lease(Priority::Queued).await;
        let folder = crate::tools::scratch()?;
        let mut files = vec![(Target::Design.file_name(), format!("{}`default_nettype wire\n", design.text()))];
        let mut top = Some(top);
        if let Job::Simulate { testbench, .. } = job {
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
            Job::Simulate { simulator, patience, .. } => {
                let (build, run) = (simulator.commands)(&compilation);
                (&simulator.tool, build, Some((run, patience)))
            }
            Job::Elaborate(simulator) => (&simulator.tool, (simulator.elaboration)(&compilation), None),
            Job::Synthesise => (Inspector::Synthesis.tool(), netlist::command(&compilation), None),
        };
        tool.require()?;

        compile_cache::install(folder.path())?;
        let mut environment = compile_cache::variables(folder.path(), Optimisation::None);
        // No design comes twice, so a compiler cache would only fill up.
        let settings = [("MAKEFLAGS", "-s"), ("CCACHE_DISABLE", "1"), ("VERILATOR_TEST_FLAGS", "")];
        environment.extend(settings.map(|(name, value)| (name.into(), Some(value.into()))));
        environment.push(("TMPDIR".into(), Some(folder.path().into())));
        let shell = async |command: &str, running: Duration| {
            let limits =
                Limits { running, building: BUILD_TIME, output: OUTPUT, file_size: FILE_SIZE, ..Limits::flat(running) };
            let command = format!("ulimit -v {MEMORY} 2>/dev/null; {command}");
            let job =
                process::Invocation { command: &command, folder: folder.path(), environment: &environment, limits };
            let ran = process::run(job, &CancellationToken::new(), |bytes| watch(&without_chatter(bytes)))
                .await
                .context("cannot start bash")?;
            anyhow::ensure!(ran.end != End::Starved, "the machine is too busy to run {}", tool.program);
            let was_ended = ENDINGS.iter().any(|&signal| ran.end == End::Exited(128 + signal as i32));
            anyhow::ensure!(!was_ended, "{} was ended from outside; take the step again", tool.program);
            anyhow::Ok((ran.end, without_chatter(&ran.output)))
        };
        let build = shell(&build, BUILD_TIME).await?;
        // A message that quotes the player's code is indented, and proves nothing about the machine.
        static MACHINE: LazyLock<Regex> = crate::pattern!(
            r"(?m)^(?:\S*(?:sh|make(?:\[\d+\])?|cp|ar|ld|g\+\+|cc1plus|as): |\S+\.(?:s|cpp|h):\S* )[^%|\n]*(?:No space left|quota exceeded|not found|Permission denied|(?:g|c)\+\+: No such file|Killed|Terminated).*|^%Error: Verilator threw signal (?:9|15)\b.*"
        );
        if let Some(line) = MACHINE.find(&build.1).filter(|_| build.0 != End::Exited(0)) {
            bail!(
                "{} cannot work on this machine: {}; see `bitmoth doctor`",
                tool.program,
                text::excerpt(line.as_str())
            );
        }
        let simulation = match simulation.filter(|_| build.0 == End::Exited(0)) {
            Some((command, patience)) => Some(shell(&command, patience).await?),
            None => None,
        };
        Ok(Arc::new(Run { build, simulation, netlist: Netlist::read(folder.path(), top.unwrap_or_default()) }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tools::ICARUS;

    #[tokio::test]
    async fn a_run_out_of_time_is_not_remembered() {
        let (lab, design) = (Lab::new(ICARUS, Pool::new(Some(1))), Screened::of("module m; endmodule").unwrap());
        for (body, patience, is_kept) in [("$finish;", 60_000, true), ("forever #1;", 10, false)] {
            let testbench = &Screened::of(&format!("module tb; initial {body} endmodule")).unwrap();
            let job = Job::Simulate { simulator: ICARUS, testbench, patience: Duration::from_millis(patience) };
            let run = async || lab.run(job, &design, "m", &|_| {}).await.unwrap();
            assert_eq!(Arc::ptr_eq(&run().await, &run().await), is_kept);
        }
    }
}
