//! Validates a task with the real tools: its starting point must lose reward, and its answer must earn all of it.

use std::sync::Arc;

use anyhow::Result;

use super::{mutants_of, simulated, text_of};
use crate::play::grade::Likeness;
use crate::play::{CheckStatus, Episode, GradingTool, Task, TaskKind, ToolRunner};
use crate::tools::ICARUS;
use crate::verilog::sanitise::Sanitised;

#[derive(Debug, Clone, Copy)]
pub struct ValidTask {
    /// What the unchanged task earns, in hundredths and before the cost of steps.
    pub start_reward: u32,
    /// The task has a reference answer, which earns everything. A `write_test` task may have none.
    pub has_answer: bool,
}

/// The inner error says what is wrong with the task.
pub async fn validate(runner: &ToolRunner, task: &Arc<Task>) -> Result<Result<ValidTask, String>> {
    let mut start = Episode::start(Arc::clone(task));
    let mut answer = start.clone();
    let start_reward = start.grade(runner, &|_, _| {}).await?.earned();
    if start_reward == 100 {
        return Ok(Err("it earns the whole reward with no change".to_owned()));
    }
    if task.spec.kind == TaskKind::WriteTest {
        let simulation = start.progress.check(GradingTool::Simulation);
        if simulation.percent_caught.is_none() {
            return Ok(Err(format!(
                "its testbench has to pass the correct designs at the start, but {}",
                simulation.summary
            )));
        }
    }
    match (task.spec.kind, &task.code.solution) {
        (TaskKind::Repair, _) => answer.progress.design.clone_from(&task.code.golden),
        (TaskKind::WriteTest, Some(solution)) => answer.progress.testbench.clone_from(solution),
        (TaskKind::WriteTest, None) => return Ok(Ok(ValidTask { start_reward, has_answer: false })),
    }
    Ok(match answer.grade(runner, &|_, _| {}).await?.earned() {
        100 => Ok(ValidTask { start_reward, has_answer: true }),
        _ => Err(format!("its reference does not earn the whole reward: {}", answer.progress.error_summary)),
    })
}

/// What has come of some mutants of a reference, when they were handed in as repairs.
#[derive(Debug, Clone, Copy, Default)]
pub struct MutantTally {
    /// These lose `simulation`.
    pub lost: usize,
    /// These keep it, and are proved to behave like the reference.
    pub proved: usize,
    /// These keep it, and no inputs that were tried tell them from the reference.
    pub tested: usize,
    /// These keep it, since nothing but the testbench can judge them.
    pub unchecked: usize,
}

/// Hands in `count` mutants of the reference of a repair task. The inner error names one on which two of the judges disagree.
pub async fn try_mutants(runner: &ToolRunner, task: &Task, count: usize) -> Result<Result<MutantTally, String>> {
    let mut tally = MutantTally::default();
    for mutant in mutants_of(task).iter().take(count) {
        let (text, named) =
            (text_of(mutant), format!("the mutant {} at line {}", mutant.summary(), mutant.line().unwrap_or(0)));
        let Ok(design) = Sanitised::of(&text) else { continue };
        let likeness = runner.compare(task, &design).await?;
        if matches!(likeness, Likeness::Differs { .. }) {
            tally.lost += 1;
        } else if simulated(runner, task, &text).await? != CheckStatus::Pass {
            if matches!(likeness, Likeness::Proved) && !task.terms.is_empty() {
                return Ok(Err(format!("its testbench fails {named}, which `compare_when` and `assume` allow")));
            }
            tally.lost += 1;
        } else if ICARUS.tool.path().is_some()
            && let Likeness::Differs { summary, is_certain: true, .. } =
                runner.compare_by_simulation(task, ICARUS, &design).await?
        {
            return Ok(Err(format!("{named} earns `simulation`, though in Icarus {summary}")));
        } else {
            match likeness {
                Likeness::Proved => tally.proved += 1,
                Likeness::Tested => tally.tested += 1,
                _ => tally.unchecked += 1,
            }
        }
    }
    Ok(Ok(tally))
}

impl std::fmt::Display for MutantTally {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { lost, proved, tested, unchecked } = *self;
        write!(out, "{lost} of {} mutants lose `simulation`", lost + proved + tested + unchecked)?;
        let others = [
            (proved, "proved equal"),
            (tested, "equal on random inputs"),
            (unchecked, "judged by the testbench alone"),
        ];
        others.iter().filter(|(count, _)| *count > 0).try_for_each(|(count, words)| write!(out, ", {count} {words}"))
    }
}
