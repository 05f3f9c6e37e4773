//! Validates a task with the real tools: its starting point must lose reward, and its answer must earn all of it.

use std::sync::Arc;

use anyhow::Result;

use super::check::GradingTool;
use super::episode::Episode;
use super::runner::ToolRunner;
use super::task::{Task, TaskKind};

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
        if !simulation.misses_the_bug {
            return Ok(Err(format!("its testbench has to pass both designs at the start, but {}", simulation.summary)));
        }
    }
    match (task.spec.kind, &task.solution) {
        (TaskKind::Repair, _) => answer.progress.design.clone_from(&task.golden),
        (TaskKind::WriteTest, Some(solution)) => answer.progress.testbench.clone_from(solution),
        (TaskKind::WriteTest, None) => return Ok(Ok(ValidTask { start_reward, has_answer: false })),
    }
    Ok(match answer.grade(runner, &|_, _| {}).await?.earned() {
        100 => Ok(ValidTask { start_reward, has_answer: true }),
        _ => Err(format!("its reference does not earn the whole reward: {}", answer.progress.error_summary)),
    })
}
