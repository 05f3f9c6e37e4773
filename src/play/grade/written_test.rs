//! Judges the testbench that a player has written.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use futures_util::future::try_join_all;

use super::runner::{OutputSink, ToolRun};
use super::{Submission, breach_check, failure_of, rules, testbench_failure};
use crate::play::Target;
use crate::play::check::{Check, CheckStatus};
use crate::tools::text::counted;
use crate::verilog::sanitise::Sanitised;

/// A design that is made of gates simulates more slowly than the reference.
const TIME_FOR_ALTERNATIVES: u32 = 20;

impl Submission<'_> {
    /// Runs `testbench` on one of the task's other designs.
    async fn run_with(&self, design: &str, testbench: &Sanitised, slowness: u32) -> Result<Arc<ToolRun>> {
        let design =
            Sanitised::of(design).map_err(|breach| anyhow!("a design of the task cannot run: {}", breach.message))?;
        let (runner, task) = (self.runner, self.task);
        runner
            .simulate_in(runner.simulator_for(task), task, &design, testbench, slowness * task.timeout(), &|_| {})
            .await
    }

    /// Before the `is_final` check, a task that hides its reference tries the test on nothing else.
    pub(super) async fn check_test(
        &self,
        testbench: &Sanitised,
        is_final: bool,
        on_output: OutputSink<'_>,
    ) -> Result<Check> {
        let (task, heading) = (self.task, "== The design as it is ==\n");
        on_output(heading);
        let run = self.runner.simulate(task, &task.reference, testbench, on_output).await?;
        let mut log = format!("{heading}{}", self.log_of(&run));
        if let Some(failure) = failure_of("the build", &run.build) {
            return Ok(Check::new(CheckStatus::Error, &failure, &log));
        }
        if let Some(breach) = rules::in_testbench(testbench, task) {
            return Ok(breach_check(CheckStatus::Fail, Target::Testbench, &breach, &log));
        }
        if let Some(failure) = run.simulation.as_ref().and_then(testbench_failure) {
            return Ok(Check::new(
                CheckStatus::Fail,
                &format!("the testbench fails the correct design: {failure}"),
                &log,
            ));
        }
        if task.spec.hide_reference && !is_final {
            return Ok(Check::new(
                CheckStatus::Pass,
                "",
                &(log + "It passes the design. The bugs are tried at `submit`.\n"),
            ));
        }
        for design in &task.code.alternatives {
            let run = self.run_with(design, testbench, TIME_FOR_ALTERNATIVES).await?;
            if let Some(failure) = run.simulation.as_ref().map_or(run.failure(), testbench_failure) {
                let summary = format!("the testbench fails a correct design that is built otherwise: {failure}");
                return Ok(Check::new(CheckStatus::Fail, &summary, &log));
            }
        }
        let runs = try_join_all(task.bugs().map(|design| self.run_with(design, testbench, 1))).await?;
        log.extend(runs.iter().map(|run| format!("== With the bug ==\n{}", self.log_of(run))));
        if let Some(failure) = runs.iter().find_map(|run| failure_of("the build", &run.build)) {
            return Ok(Check::new(CheckStatus::Error, &failure, &log));
        }
        let (caught, bugs) =
            (runs.iter().filter_map(|run| testbench_failure(run.simulation.as_ref()?)).count(), runs.len());
        let missed = if bugs == 1 {
            "the buggy design too".to_owned()
        } else {
            format!("{} of {}", bugs - caught, counted(bugs, "buggy design"))
        };
        let check = match caught == bugs {
            true => Check::new(CheckStatus::Pass, "", &log),
            false => Check::new(
                CheckStatus::Fail,
                &format!("the testbench passes {missed}; it has to print FAIL or call $fatal"),
                &log,
            ),
        };
        Ok(Check { percent_caught: Some((100 * caught / bugs) as u32), ..check })
    }
}
