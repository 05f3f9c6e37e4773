//! Grades a player's code by simulation, lint and synthesis.

mod comparison;
mod memo;
mod model;
pub(super) mod rules;
mod runner;
mod synthesis;
mod toolset;
mod trace;
mod wave_table;
mod written_test;

use anyhow::Result;
pub use comparison::Likeness;
pub use runner::ToolRunner;
use runner::{CommandResult, OutputSink, ToolJob, ToolRun};
pub use toolset::Toolset;
use trace::Traced;
pub use wave_table::wave_table;

use super::check::{Check, CheckStatus, GradingTool};
use super::rows::{self, rows};
use super::{Target, Task, TaskKind};
use crate::campaign::reports_failure;
use crate::mutant::Waves;
use crate::tools::process::End;
use crate::tools::profiles::Message;
use crate::tools::text::{self, counted, excerpt};
use crate::tools::{Inspector, VERILATOR};
use crate::verilog::sanitise::{Sanitised, Violation};

/// Waves keep this many changes before the first wrong value, and this many after it.
const WAVES_KEPT: (usize, usize) = (60, 30);

fn breach_check(status: CheckStatus, target: Target, breach: &Violation, log: &str) -> Check {
    Check::new(status, &format!("{}:{}: error: {}", target.file_name(), breach.line, breach.message), log)
}

/// Returns whether a `line` from the log of a simulator, Verilator or Yosys reports an error.
pub fn is_error(line: &str) -> bool {
    Message::Error.is_in(line) || reports_failure(line) || line.contains(": error: ")
}

/// Returns why a command failed, if it did. `subject` names the command in the message.
fn failure_of(subject: &str, CommandResult { end, output }: &CommandResult) -> Option<String> {
    let cause = match end {
        End::Exited(0) => return None,
        End::Exited(status) => {
            let error = output.lines().find(|line| is_error(line)).or(output.lines().find(|line| line.contains(".v:")));
            if let Some(line) = error {
                return Some(line.to_owned());
            }
            &format!("ended with status {status}: the tool has crashed on this code, or run out of memory")
        }
        End::PrintedTooMuch => "printed too much, and was stopped",
        _ => "did not end in time, and was stopped",
    };
    Some(format!("{subject} {cause}"))
}

/// Returns why a self-checking testbench failed, if it did.
fn testbench_failure(simulation: &CommandResult) -> Option<String> {
    let reported = simulation.output.lines().find(|line| reports_failure(line));
    reported.map(str::to_owned).or_else(|| failure_of("the simulation", simulation))
}

/// A player's design and testbench, with what is needed to check them.
pub struct Submission<'e> {
    pub runner: &'e ToolRunner,
    pub task: &'e Task,
    pub design: &'e str,
    pub testbench: &'e str,
}

/// What a submission comes to at the end of an episode.
pub struct Grade {
    /// These are in the order of [`GradingTool::ALL`].
    pub checks: [Check; 3],
    /// A design that passes the task's testbench, but is wrong, fails on these inputs.
    pub counterexample: Option<Waves>,
}

impl Submission<'_> {
    pub async fn check(&self, tool: GradingTool, on_output: OutputSink<'_>) -> Result<Check> {
        self.check_as(tool, false, on_output).await
    }

    async fn check_as(&self, tool: GradingTool, is_final: bool, on_output: OutputSink<'_>) -> Result<Check> {
        let design = match Sanitised::of(self.design) {
            Ok(design) => design,
            Err(breach) => return Ok(breach_check(CheckStatus::Error, Target::Design, &breach, "")),
        };
        match tool {
            GradingTool::Lint => self.inspect(Inspector::Lint, &design, false, on_output).await,
            GradingTool::Synthesis => self.inspect(Inspector::Synthesis, &design, false, on_output).await,
            GradingTool::Simulation => match (Sanitised::of(self.testbench), self.task.spec.kind) {
                (Err(breach), _) => Ok(breach_check(CheckStatus::Error, Target::Testbench, &breach, "")),
                (Ok(testbench), TaskKind::WriteTest) => self.check_test(&testbench, is_final, on_output).await,
                (Ok(_), TaskKind::Repair) if self.testbench == self.task.code.testbench => {
                    self.check_repair(&design, on_output).await
                }
                (Ok(testbench), TaskKind::Repair) => self.run_own_testbench(&design, &testbench, on_output).await,
            },
        }
    }

    /// Makes every check that the reward needs. A repair that passes the testbench is also compared with the reference.
    pub async fn grade(&self, on_output: &(dyn Fn(GradingTool, &str) + Sync)) -> Result<Grade> {
        let is_repair = self.task.spec.kind == TaskKind::Repair;
        let check = async |tool| match is_repair || tool == GradingTool::Simulation {
            true => self.check_as(tool, true, &|text| on_output(tool, text)).await,
            false => Ok(Check::default()),
        };
        let [simulation, lint, synthesis] = GradingTool::ALL.map(check);
        let (mut simulation, lint, mut synthesis) = tokio::try_join!(simulation, lint, synthesis)?;
        let mut counterexample = None;
        if is_repair
            && simulation.status == CheckStatus::Pass
            && self.design != self.task.code.golden
            && let Ok(design) = Sanitised::of(self.design)
        {
            if let Likeness::Differs { summary, waves, .. } = self.runner.compare(self.task, &design).await? {
                let table = waves.as_ref().map(wave_table).unwrap_or_default();
                simulation = Check::new(
                    CheckStatus::Fail,
                    &summary,
                    &format!("The task's testbench passes, but {summary}\n{table}"),
                );
                counterexample = waves;
            } else if synthesis.status == CheckStatus::Fail {
                synthesis = self.inspect(Inspector::Synthesis, &design, true, &|_| {}).await?;
            }
        }
        Ok(Grade { checks: [simulation, lint, synthesis], counterexample })
    }

    /// Returns the design's ports in a simulation, beside the reference's. The error says why there are none.
    pub async fn waves(&self) -> Result<Result<Waves, &'static str>> {
        let task = self.task;
        let design = if task.spec.kind == TaskKind::Repair { self.design } else { &task.code.golden };
        let (Ok(design), Ok(own)) = (Sanitised::of(design), Sanitised::of(self.testbench)) else {
            return Ok(Err("the code is refused; the simulation's log says why"));
        };
        // A testbench of the player's own would let them question the reference of a repair.
        let testbench = if task.spec.kind == TaskKind::Repair { &*task.grader } else { &own };
        if task.spec.kind == TaskKind::Repair && self.failure_alone(&design).await?.is_some() {
            return Ok(Err("the design does not compile"));
        }
        Ok(match self.runner.trace(task, self.runner.simulator_for(task), &design, testbench).await? {
            Traced::Waves { waves, .. } if waves.differ() => Ok(waves.around_mark(WAVES_KEPT.0, WAVES_KEPT.1)),
            Traced::Waves { waves, .. } => Ok(waves.around_mark(0, WAVES_KEPT.0 + WAVES_KEPT.1)),
            Traced::DesignFails => Err("the design does not run with the testbench, or lacks one of the task's ports"),
            Traced::Impossible => Err("the ports cannot be recorded with this testbench"),
        })
    }

    /// A compiler's warnings quote code, so a task with secrets shows only its errors.
    fn log_of(&self, run: &ToolRun) -> String {
        let shown = run.build.output.split_inclusive('\n').filter(|line| !self.task.has_secrets() || is_error(line));
        String::from_iter(shown) + run.simulation_output()
    }

    /// Returns why `design` cannot be elaborated without the testbench, if it cannot, and the log.
    async fn failure_alone(&self, design: &Sanitised) -> Result<Option<(String, String)>> {
        let job = ToolJob::Elaborate(self.runner.simulator_for(self.task));
        let run = self.runner.run(job, design, &self.task.top, &|_| {}).await?;
        Ok(failure_of("elaboration", &run.build).map(|failure| (failure, run.build.output.clone())))
    }

    async fn check_repair(&self, design: &Sanitised, on_output: OutputSink<'_>) -> Result<Check> {
        // A design that reaches into hidden code must not even run, or it could print what it finds.
        if self.task.has_secrets()
            && let Some((failure, log)) = self.failure_alone(design).await?
        {
            return Ok(Check::new(CheckStatus::Error, &failure, &log));
        }
        let run = self.runner.simulate(self.task, design, &self.task.grader, on_output).await?;
        let log = self.log_of(&run);
        let Some(simulation) = &run.simulation else {
            return Ok(Check::new(CheckStatus::Error, &failure_of("the build", &run.build).unwrap_or_default(), &log));
        };
        if let Some(breach) = rules::in_design(design, self.task) {
            return Ok(breach_check(CheckStatus::Fail, Target::Design, &breach, &log));
        }
        let spec = &self.task.spec;
        let failure =
            if spec.self_checking { testbench_failure(simulation) } else { failure_of("the simulation", simulation) };
        if let Some(failure) = failure {
            return Ok(Check::new(CheckStatus::Fail, &failure, &log));
        }
        if !spec.expected_sim_output.is_empty()
            && let Some((first, table)) = rows::differences(&rows(&simulation.output), &spec.expected_sim_output)
        {
            return Ok(Check { summary: excerpt(&first), ..Check::new(CheckStatus::Fail, "", &(log + &table)) });
        }
        if let Some((failure, _)) = self.failure_alone(design).await? {
            let summary = format!("the design does not stand without the testbench: {failure}");
            return Ok(Check::new(CheckStatus::Fail, &summary, &log));
        }
        Ok(Check::new(CheckStatus::Pass, "", &log))
    }

    /// Logs what the player's own testbench prints. The task's testbench still decides whether the design passes.
    async fn run_own_testbench(
        &self,
        design: &Sanitised,
        testbench: &Sanitised,
        on_output: OutputSink<'_>,
    ) -> Result<Check> {
        let run = self.runner.simulate(self.task, design, testbench, on_output).await?;
        if let Some(failure) = failure_of("the build", &run.build) {
            return Ok(Check::new(CheckStatus::Error, &failure, &self.log_of(&run)));
        }
        let Check { status, summary, .. } = self.check_repair(design, &|_| {}).await?;
        let result = if status == CheckStatus::Pass { "it passes" } else { &summary };
        let log =
            format!("{}With the task's own testbench, which is the one that counts: {result}\n", self.log_of(&run));
        Ok(Check::new(status, &summary, &log))
    }

    /// Synthesis is no longer asked whether the design has logic once it `is_repaired`.
    async fn inspect(
        &self,
        inspector: Inspector,
        design: &Sanitised,
        is_repaired: bool,
        on_output: OutputSink<'_>,
    ) -> Result<Check> {
        let job = match inspector {
            Inspector::Lint => ToolJob::Elaborate(VERILATOR),
            Inspector::Synthesis => ToolJob::Synthesise,
        };
        let findings = |run: &ToolRun| {
            let mut found = inspector.findings(&run.build.output);
            // Only some of Yosys's readers report a latch, so the gates are asked.
            found.retain(|line| !line.contains("Latch inferred"));
            found.extend(run.netlist.iter().flat_map(|netlist| &netlist.latches).map(|(line, name)| {
                format!("design.v:{}: Warning: Latch inferred for signal `{name}`", line.unwrap_or(1))
            }));
            found.extend(failure_of(inspector.tool().program, &run.build).filter(|failure| !found.contains(failure)));
            found
        };
        let run = self.runner.run(job, design, &self.task.top, on_output).await?;
        let (allows_warnings, mut found) = (self.task.spec.allow_reference_warnings, findings(&run));
        let mut is_empty = false;
        if run.netlist.is_some() || allows_warnings && !found.is_empty() {
            let reference = self.runner.run(job, &self.task.reference, &self.task.top, &|_| {}).await?;
            if allows_warnings {
                found = text::new_findings(&found, &findings(&reference));
            }
            if let Some(netlist) = run.netlist.as_ref().filter(|_| !is_repaired) {
                is_empty = netlist.cells == 0 && reference.netlist.as_ref().is_none_or(|reference| reference.cells > 0);
                let top = &self.task.top;
                found.extend(is_empty.then(|| format!("Warning: nothing is left of {top} after synthesis")));
                let lost = reference.netlist.iter().flat_map(|gates| gates.live_ports.difference(&netlist.live_ports));
                found.extend(
                    lost.map(|port| format!("Warning: port `{port}` is missing, unused or constant after synthesis")),
                );
            }
        }
        let list: String = found.iter().flat_map(|line| [line, "\n"]).collect();
        let log = format!("{}{}\n{list}", run.build.output, counted(found.len(), "finding"));
        let check = match (failure_of(inspector.tool().program, &run.build), found.first()) {
            (_, None) => Check::new(CheckStatus::Pass, "", &log),
            (Some(failure), _) => Check::new(CheckStatus::Error, &failure, &log),
            (None, Some(first)) => Check::new(CheckStatus::Fail, first, &log),
        };
        Ok(Check { is_empty, ..check })
    }
}
