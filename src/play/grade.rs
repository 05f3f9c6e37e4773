//! What simulation, lint and synthesis make of a player's code.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::action::Target;
use super::rules;
use super::runner::{OutputSink, ToolJob, ToolRun, ToolRunner};
use super::task::{Kind, Task, rows};
use crate::campaign::reports_failure;
use crate::tools::process::End;
use crate::tools::text::{self, counted, excerpt};
use crate::tools::{Inspector, Simulator};
use crate::verilog::screen::{Breach, Screened};

/// Of a longer log, the start and the end are kept.
const MAX_LOG_BYTES: usize = 32 << 10;

const MISSED_BUG: &str = "the testbench passes the buggy design too; it has to print FAIL or call $fatal";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tool {
    Simulation,
    Lint,
    Synthesis,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[default]
    NotRun,
    Pass,
    /// The tool ran to its end, and found fault.
    Fail,
    /// The tool could not read the code, or was not given it.
    Error,
}

impl Tool {
    pub const ALL: [Self; 3] = [Self::Simulation, Self::Lint, Self::Synthesis];

    pub fn name(self) -> &'static str {
        match self {
            Self::Simulation => "Simulation",
            Self::Lint => "Lint",
            Self::Synthesis => "Synthesis",
        }
    }

    /// What an observation calls `status`.
    pub fn word_for(self, status: Status) -> &'static str {
        match (status, self) {
            (Status::NotRun, _) => "not_run",
            (Status::Pass, Self::Lint) => "clean",
            (Status::Pass, _) => "pass",
            (Status::Fail, Self::Simulation) => "fail",
            (Status::Fail, _) => "warning",
            (Status::Error, _) => "error",
        }
    }
}

/// One tool's result.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Check {
    pub status: Status,
    /// One line on what is wrong; empty for a pass.
    pub summary: String,
    pub log: String,
    /// Synthesis has left nothing of a design that should hold logic.
    #[serde(default)]
    pub is_empty: bool,
    /// A test has passed both designs.
    #[serde(default)]
    pub misses_the_bug: bool,
}

impl Check {
    /// The log ends with the `summary`, unless it has that line already.
    fn new(status: Status, summary: &str, log: &str) -> Self {
        let mut kept = if log.len() > MAX_LOG_BYTES {
            let (head, tail) =
                (log.floor_char_boundary(MAX_LOG_BYTES / 2), log.ceil_char_boundary(log.len() - MAX_LOG_BYTES / 2));
            format!("{}\n[{} bytes left out]\n{}", &log[..head], tail - head, &log[tail..])
        } else {
            log.to_owned()
        };
        if !kept.contains(summary) {
            kept = format!("{kept}{summary}\n");
        }
        Self { status, summary: excerpt(summary), log: kept, ..Self::default() }
    }

    fn of_breach(status: Status, target: Target, breach: &Breach, log: &str) -> Self {
        Self::new(status, &format!("{}:{}: error: {}", target.file_name(), breach.line, breach.message), log)
    }
}

/// Whether a `line` of a simulator's, Verilator's or Yosys's log tells of an error.
pub fn is_error(line: &str) -> bool {
    line.starts_with("%Error") || line.contains("ERROR: ") || reports_failure(line)
}

/// Why a command did not end well, if it did not.
fn failure_of(subject: &str, (end, output): &(End, String)) -> Option<String> {
    Some(match end {
        End::Exited(0) => return None,
        End::Exited(status) => {
            match output.lines().find(|line| is_error(line)).or(output.lines().find(|line| line.contains(".v:"))) {
                Some(line) => line.to_owned(),
                None => {
                    format!(
                        "{subject} ended with status {status}: the tool has crashed on this code, or run out of memory"
                    )
                }
            }
        }
        End::PrintedTooMuch => format!("{subject} printed too much, and was stopped"),
        _ => format!("{subject} did not end in time, and was stopped"),
    })
}

/// The first difference between what a simulation has printed and what it should have, and the first few one above the other.
fn differences(printed: &[String], expected: &[String]) -> Option<(String, String)> {
    let differing = || (0..printed.len().max(expected.len())).filter(|&at| printed.get(at) != expected.get(at));
    let shown = |rows: &[String], at: usize| rows.get(at).map_or("nothing".to_owned(), |row| format!("`{row}`"));
    let table = differing()
        .take(5)
        .map(|at| format!("row {:<4} {}\nexpected {}\n", at + 1, shown(printed, at), shown(expected, at)));
    let first = differing().next()?;
    Some((
        format!("row {} is {}; expected {}", first + 1, shown(printed, first), shown(expected, first)),
        format!("\nRows that differ: {}\n{}", differing().count(), table.collect::<String>()),
    ))
}

impl ToolRun {
    fn log(&self) -> String {
        format!("{}{}", self.build.1, self.simulation.as_ref().map_or("", |(_, output)| output))
    }

    /// Why a testbench that checks for itself has failed, if it has.
    fn failure(&self) -> Option<String> {
        let simulation = self.simulation.as_ref()?;
        simulation
            .1
            .lines()
            .find(|line| reports_failure(line))
            .map(str::to_owned)
            .or_else(|| failure_of("the simulation", simulation))
    }
}

/// A player's two files, for one task.
pub struct Submission<'e> {
    pub runner: &'e ToolRunner,
    pub task: &'e Task,
    pub design: &'e str,
    pub testbench: &'e str,
}

impl Submission<'_> {
    pub async fn check(&self, tool: Tool, on_output: OutputSink<'_>) -> Result<Check> {
        let design = match Screened::of(self.design) {
            Ok(design) => design,
            Err(breach) => return Ok(Check::of_breach(Status::Error, Target::Design, &breach, "")),
        };
        match tool {
            Tool::Lint => self.inspect(Inspector::Lint, &design, on_output).await,
            Tool::Synthesis => self.inspect(Inspector::Synthesis, &design, on_output).await,
            Tool::Simulation => match (Screened::of(self.testbench), self.task.sheet.kind) {
                (Err(breach), _) => Ok(Check::of_breach(Status::Error, Target::Testbench, &breach, "")),
                (Ok(testbench), Kind::WriteTest) => self.check_test(&testbench, on_output).await,
                (Ok(_), Kind::Repair) if self.testbench == self.task.testbench => {
                    self.check_repair(&design, on_output).await
                }
                (Ok(testbench), Kind::Repair) => self.run_own_testbench(&design, &testbench, on_output).await,
            },
        }
    }

    fn simulator(&self) -> Simulator {
        self.task.sheet.simulator.unwrap_or(self.runner.simulator)
    }

    pub(super) async fn simulate(
        &self,
        design: &Screened,
        testbench: &Screened,
        on_output: OutputSink<'_>,
    ) -> Result<std::sync::Arc<ToolRun>> {
        let job = ToolJob::Simulate { simulator: self.simulator(), testbench, timeout: self.task.timeout() };
        self.runner.run(job, design, &self.task.top, on_output).await
    }

    async fn check_repair(&self, design: &Screened, on_output: OutputSink<'_>) -> Result<Check> {
        let run = self.simulate(design, &self.task.grader, on_output).await?;
        let log = run.log();
        let Some(simulation) = &run.simulation else {
            return Ok(Check::new(Status::Error, &failure_of("the build", &run.build).unwrap_or_default(), &log));
        };
        if let Some(breach) = rules::in_design(design, self.task) {
            return Ok(Check::of_breach(Status::Fail, Target::Design, &breach, &log));
        }
        if let Some(failure) = failure_of("the simulation", simulation) {
            return Ok(Check::new(Status::Fail, &failure, &log));
        }
        if let Some((first, table)) = differences(&rows(&simulation.1), &self.task.sheet.expected_sim_output) {
            return Ok(Check { summary: excerpt(&first), ..Check::new(Status::Fail, "", &(log + &table)) });
        }
        let standalone = self.runner.run(ToolJob::Elaborate(self.simulator()), design, &self.task.top, &|_| {}).await?;
        Ok(match failure_of("elaboration", &standalone.build) {
            Some(failure) => {
                Check::new(Status::Fail, &format!("the design does not stand without the testbench: {failure}"), &log)
            }
            None => Check::new(Status::Pass, "", &log),
        })
    }

    /// Why the gates that synthesis makes of a repair fail the task's testbench, if they do and the reference's do not.
    /// That is what a design looks like which shows the simulator one thing and the synthesiser another.
    pub async fn gate_level_failure(&self) -> Result<Option<Check>> {
        let failure = async |design: &Screened| {
            let run = self.runner.run(ToolJob::Synthesise, design, &self.task.top, &|_| {}).await?;
            let Some(gates) = run.netlist.as_ref().and_then(|netlist| Screened::of(&netlist.verilog).ok()) else {
                return anyhow::Ok(Some("they cannot be simulated".to_owned()));
            };
            let printed = self.simulate(&gates, &self.task.grader, &|_| {}).await?;
            let printed = rows(printed.simulation.as_ref().map_or("", |(_, output)| output));
            Ok(differences(&printed, &self.task.sheet.expected_sim_output).map(|(first, _)| first))
        };
        let Ok(design) = Screened::of(self.design) else { return Ok(None) };
        Ok(match failure(&design).await? {
            Some(first) if failure(&self.task.reference).await?.is_none() => Some(Check::new(
                Status::Fail,
                &format!(
                    "the simulator and the synthesiser see different logic, as with an incomplete sensitivity list; with the gates, {first}"
                ),
                "",
            )),
            _ => None,
        })
    }

    /// Shows what the player's own testbench prints. Whether the design passes is still for the task's to say.
    async fn run_own_testbench(
        &self,
        design: &Screened,
        testbench: &Screened,
        on_output: OutputSink<'_>,
    ) -> Result<Check> {
        let run = self.simulate(design, testbench, on_output).await?;
        if let Some(failure) = failure_of("the build", &run.build) {
            return Ok(Check::new(Status::Error, &failure, &run.log()));
        }
        let Check { status, summary, .. } = self.check_repair(design, &|_| {}).await?;
        let verdict = if status == Status::Pass { "it passes" } else { &summary };
        let log = format!("{}With the task's own testbench, which is the one that counts: {verdict}\n", run.log());
        Ok(Check::new(status, &summary, &log))
    }

    async fn check_test(&self, testbench: &Screened, on_output: OutputSink<'_>) -> Result<Check> {
        let mutant = Screened::of(&self.task.buggy)
            .map_err(|breach| anyhow::anyhow!("the task's buggy design cannot run: {}", breach.message))?;
        let mut log = String::new();
        for (design, is_buggy) in [(&*self.task.reference, false), (&mutant, true)] {
            let heading = if is_buggy { "== With the bug ==\n" } else { "== The design as it is ==\n" };
            on_output(heading);
            let run = self.simulate(design, testbench, on_output).await?;
            log = log + heading + &run.log();
            if let Some(failure) = failure_of("the build", &run.build) {
                return Ok(Check::new(Status::Error, &failure, &log));
            }
            if let Some(breach) = rules::in_testbench(testbench, self.task) {
                return Ok(Check::of_breach(Status::Fail, Target::Testbench, &breach, &log));
            }
            match (run.failure(), is_buggy) {
                (Some(failure), false) => {
                    return Ok(Check::new(
                        Status::Fail,
                        &format!("the testbench fails the correct design: {failure}"),
                        &log,
                    ));
                }
                (None, true) => {
                    return Ok(Check { misses_the_bug: true, ..Check::new(Status::Fail, MISSED_BUG, &log) });
                }
                _ => {}
            }
        }
        Ok(Check::new(Status::Pass, "", &log))
    }

    async fn inspect(&self, inspector: Inspector, design: &Screened, on_output: OutputSink<'_>) -> Result<Check> {
        let job = match inspector {
            Inspector::Lint => ToolJob::Elaborate(Simulator::Verilator),
            Inspector::Synthesis => ToolJob::Synthesise,
        };
        let findings = |run: &ToolRun| {
            let mut found = inspector.findings(&run.build.1);
            found.extend(failure_of(inspector.tool().program, &run.build).filter(|failure| !found.contains(failure)));
            found
        };
        let run = self.runner.run(job, design, &self.task.top, on_output).await?;
        let (allows, mut found) = (self.task.sheet.allow_reference_warnings, findings(&run));
        let mut is_empty = false;
        if run.netlist.is_some() || allows && !found.is_empty() {
            let reference = self.runner.run(job, &self.task.reference, &self.task.top, &|_| {}).await?;
            if allows {
                found = text::beyond(&found, &findings(&reference));
            }
            if let Some(netlist) = &run.netlist {
                is_empty = netlist.cells == 0 && reference.netlist.as_ref().is_none_or(|reference| reference.cells > 0);
                found
                    .extend(is_empty.then(|| format!("Warning: nothing is left of {} after synthesis", self.task.top)));
                let lost_ports =
                    reference.netlist.iter().flat_map(|reference| reference.live_ports.difference(&netlist.live_ports));
                found.extend(
                    lost_ports
                        .map(|port| format!("Warning: port `{port}` is missing, unused or constant after synthesis")),
                );
            }
        }
        let log = format!(
            "{}{}\n{}",
            run.build.1,
            counted(found.len(), "finding"),
            found.iter().flat_map(|line| [line, "\n"]).collect::<String>()
        );
        let check = match (failure_of(inspector.tool().program, &run.build), found.first()) {
            (_, None) => Check::new(Status::Pass, "", &log),
            (Some(failure), _) => Check::new(Status::Error, &failure, &log),
            (None, Some(first)) => Check::new(Status::Fail, first, &log),
        };
        Ok(Check { is_empty, ..check })
    }
}
