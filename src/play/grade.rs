//! Grades a player's code by simulation, lint and synthesis.

use anyhow::Result;

use super::action::Target;
use super::check::{Check, CheckStatus, GradingTool};
use super::rules;
use super::runner::{CommandResult, OutputSink, ToolJob, ToolRun, ToolRunner};
use super::task::{Task, TaskKind, rows};
use crate::campaign::reports_failure;
use crate::tools::process::End;
use crate::tools::profiles::Message;
use crate::tools::text::{self, counted, excerpt};
use crate::tools::{Inspector, VERILATOR};
use crate::verilog::sanitise::{Sanitised, Violation};

const MISSED_BUG: &str = "the testbench passes the buggy design too; it has to print FAIL or call $fatal";

fn breach_check(status: CheckStatus, target: Target, breach: &Violation, log: &str) -> Check {
    Check::new(status, &format!("{}:{}: error: {}", target.file_name(), breach.line, breach.message), log)
}

/// Returns whether a `line` from the log of a simulator, Verilator or Yosys reports an error.
pub fn is_error(line: &str) -> bool {
    Message::Error.is_in(line) || reports_failure(line)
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

/// Compares a simulation's rows with the expected ones. Returns the first difference, and a table of the first five.
fn differences(printed: &[String], expected: &[String]) -> Option<(String, String)> {
    let differing = || (0..printed.len().max(expected.len())).filter(|&at| printed.get(at) != expected.get(at));
    let shown = |rows: &[String], at: usize| rows.get(at).map_or("nothing".to_owned(), |row| format!("`{row}`"));
    let entry = |at| format!("row {:<4} {}\nexpected {}\n", at + 1, shown(printed, at), shown(expected, at));
    let table: String = differing().take(5).map(entry).collect();
    let first = differing().next()?;
    let summary = format!("row {} is {}; expected {}", first + 1, shown(printed, first), shown(expected, first));
    Some((summary, format!("\nRows that differ: {}\n{table}", differing().count())))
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

impl Submission<'_> {
    pub async fn check(&self, tool: GradingTool, on_output: OutputSink<'_>) -> Result<Check> {
        let design = match Sanitised::of(self.design) {
            Ok(design) => design,
            Err(breach) => return Ok(breach_check(CheckStatus::Error, Target::Design, &breach, "")),
        };
        match tool {
            GradingTool::Lint => self.inspect(Inspector::Lint, &design, on_output).await,
            GradingTool::Synthesis => self.inspect(Inspector::Synthesis, &design, on_output).await,
            GradingTool::Simulation => match (Sanitised::of(self.testbench), self.task.spec.kind) {
                (Err(breach), _) => Ok(breach_check(CheckStatus::Error, Target::Testbench, &breach, "")),
                (Ok(testbench), TaskKind::WriteTest) => self.check_test(&testbench, on_output).await,
                (Ok(_), TaskKind::Repair) if self.testbench == self.task.testbench => {
                    self.check_repair(&design, on_output).await
                }
                (Ok(testbench), TaskKind::Repair) => self.run_own_testbench(&design, &testbench, on_output).await,
            },
        }
    }

    async fn check_repair(&self, design: &Sanitised, on_output: OutputSink<'_>) -> Result<Check> {
        let run = self.runner.simulate(self.task, design, &self.task.grader, on_output).await?;
        let log = run.log();
        let Some(simulation) = &run.simulation else {
            return Ok(Check::new(CheckStatus::Error, &failure_of("the build", &run.build).unwrap_or_default(), &log));
        };
        if let Some(breach) = rules::in_design(design, self.task) {
            return Ok(breach_check(CheckStatus::Fail, Target::Design, &breach, &log));
        }
        if let Some(failure) = failure_of("the simulation", simulation) {
            return Ok(Check::new(CheckStatus::Fail, &failure, &log));
        }
        if let Some((first, table)) = differences(&rows(&simulation.output), &self.task.spec.expected_sim_output) {
            return Ok(Check { summary: excerpt(&first), ..Check::new(CheckStatus::Fail, "", &(log + &table)) });
        }
        let job = ToolJob::Elaborate(self.runner.simulator_for(self.task));
        let standalone = self.runner.run(job, design, &self.task.top, &|_| {}).await?;
        if let Some(failure) = failure_of("elaboration", &standalone.build) {
            let summary = format!("the design does not stand without the testbench: {failure}");
            return Ok(Check::new(CheckStatus::Fail, &summary, &log));
        }
        Ok(Check::new(CheckStatus::Pass, "", &log))
    }

    /// Returns a failed check if the repair's netlist fails the task's testbench while the reference's netlist passes.
    /// This catches a design that shows the simulator one thing and the synthesiser another.
    pub async fn gate_level_failure(&self) -> Result<Option<Check>> {
        let failure = async |design: &Sanitised| {
            let run = self.runner.run(ToolJob::Synthesise, design, &self.task.top, &|_| {}).await?;
            let Some(gates) = run.netlist.as_ref().and_then(|netlist| Sanitised::of(&netlist.verilog).ok()) else {
                return anyhow::Ok(Some("they cannot be simulated".to_owned()));
            };
            let run = self.runner.simulate(self.task, &gates, &self.task.grader, &|_| {}).await?;
            let printed = rows(run.simulation_output());
            Ok(differences(&printed, &self.task.spec.expected_sim_output).map(|(first, _)| first))
        };
        let Ok(design) = Sanitised::of(self.design) else { return Ok(None) };
        let Some(first) = failure(&design).await? else { return Ok(None) };
        let summary = format!(
            "the simulator and the synthesiser see different logic, as with an incomplete sensitivity list; with the gates, {first}"
        );
        Ok(failure(&self.task.reference).await?.is_none().then(|| Check::new(CheckStatus::Fail, &summary, "")))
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
            return Ok(Check::new(CheckStatus::Error, &failure, &run.log()));
        }
        let Check { status, summary, .. } = self.check_repair(design, &|_| {}).await?;
        let result = if status == CheckStatus::Pass { "it passes" } else { &summary };
        let log = format!("{}With the task's own testbench, which is the one that counts: {result}\n", run.log());
        Ok(Check::new(status, &summary, &log))
    }

    async fn check_test(&self, testbench: &Sanitised, on_output: OutputSink<'_>) -> Result<Check> {
        let mutant = Sanitised::of(&self.task.buggy)
            .map_err(|breach| anyhow::anyhow!("the task's buggy design cannot run: {}", breach.message))?;
        let mut log = String::new();
        for (design, is_buggy) in [(&*self.task.reference, false), (&mutant, true)] {
            let heading = if is_buggy { "== With the bug ==\n" } else { "== The design as it is ==\n" };
            on_output(heading);
            let run = self.runner.simulate(self.task, design, testbench, on_output).await?;
            log = log + heading + &run.log();
            if let Some(failure) = failure_of("the build", &run.build) {
                return Ok(Check::new(CheckStatus::Error, &failure, &log));
            }
            if let Some(breach) = rules::in_testbench(testbench, self.task) {
                return Ok(breach_check(CheckStatus::Fail, Target::Testbench, &breach, &log));
            }
            match (run.simulation.as_ref().and_then(testbench_failure), is_buggy) {
                (Some(failure), false) => {
                    let summary = format!("the testbench fails the correct design: {failure}");
                    return Ok(Check::new(CheckStatus::Fail, &summary, &log));
                }
                (None, true) => {
                    return Ok(Check { misses_the_bug: true, ..Check::new(CheckStatus::Fail, MISSED_BUG, &log) });
                }
                _ => {}
            }
        }
        Ok(Check::new(CheckStatus::Pass, "", &log))
    }

    async fn inspect(&self, inspector: Inspector, design: &Sanitised, on_output: OutputSink<'_>) -> Result<Check> {
        let job = match inspector {
            Inspector::Lint => ToolJob::Elaborate(VERILATOR),
            Inspector::Synthesis => ToolJob::Synthesise,
        };
        let findings = |run: &ToolRun| {
            let mut found = inspector.findings(&run.build.output);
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
            if let Some(netlist) = &run.netlist {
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
