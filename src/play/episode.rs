//! One attempt at a task, step by step.

use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::action::{Action, ActionType, Target};
use super::check::{Check, CheckStatus, GradingTool};
use super::grade::Submission;
use super::reward::Reward;
use super::runner::ToolRunner;
use super::task::{Task, TaskKind};
use crate::error::bad_input;

pub const MAX_STEPS: u32 = 20;

/// A callback that receives each tool's output as it is printed.
pub type ToolOutputSink<'l> = &'l (dyn Fn(GradingTool, &str) + Sync);

/// Everything that a player's steps can change.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct EpisodeProgress {
    pub design: String,
    pub testbench: String,
    pub steps: u32,
    pub has_seen_testbench: bool,
    /// Each tool's latest result, in the order of [`GradingTool::ALL`].
    pub checks: [Check; 3],
    /// The summary of the last check. An edit clears it.
    pub error_summary: String,
    /// The reward is set when the episode ends.
    pub reward: Option<Reward>,
}

impl EpisodeProgress {
    pub fn check(&self, tool: GradingTool) -> &Check {
        &self.checks[tool as usize]
    }

    pub fn text(&self, target: Target) -> &str {
        match target {
            Target::Design => &self.design,
            Target::Testbench => &self.testbench,
        }
    }
}

#[derive(Debug, Clone)]
pub struct Episode {
    pub task: Arc<Task>,
    pub progress: EpisodeProgress,
}

impl Episode {
    pub fn start(task: Arc<Task>) -> Self {
        let (design, testbench) = (task.design().to_owned(), task.testbench.clone());
        Self { task, progress: EpisodeProgress { design, testbench, ..EpisodeProgress::default() } }
    }

    /// Takes one step, and returns a message for the player. An error, or dropping the future, changes nothing.
    pub async fn step(
        &mut self,
        action: &Action,
        runner: &ToolRunner,
        on_output: ToolOutputSink<'_>,
    ) -> Result<String> {
        anyhow::ensure!(self.progress.reward.is_none(), "the episode is over; start another with `reset`");
        let (kind, mut next) = (action.action_type, self.clone());
        next.progress.steps += 1;
        next.progress.has_seen_testbench |= kind == ActionType::ViewTestbench;
        let is_last = kind == ActionType::Submit || next.progress.steps >= MAX_STEPS;
        let mut message = match kind.runs() {
            Some(tool) => next.run(tool, runner, on_output).await?,
            None if kind.is_edit() => next.edit(action)?,
            None if is_last => String::new(),
            None => next.describe_view(kind).to_owned(),
        };
        if is_last {
            let reward = next.grade(runner, on_output).await?;
            let occasion = if kind == ActionType::Submit { "Submitted" } else { " That was the last step" };
            message += &format!("{occasion}: the reward is {:.2}.", reward.total());
            next.progress.reward = Some(reward);
        }
        *self = next;
        Ok(message.trim().to_owned())
    }

    fn describe_view(&self, kind: ActionType) -> &'static str {
        match kind.views().map(|tool| self.progress.check(tool).status) {
            Some(CheckStatus::NotRun) => "That tool has not run since the last edit, so it has no log.",
            Some(_) => "The log is in `log_output`.",
            None if kind == ActionType::ViewTestbench => "The testbench is in `testbench_code`.",
            None => "The design is in `rtl_code`.",
        }
    }

    fn edit(&mut self, action: &Action) -> Result<String> {
        let (target, progress) = (action.target.unwrap_or_default(), &mut self.progress);
        let text = match (target, self.task.spec.kind) {
            (Target::Design, TaskKind::WriteTest) => {
                return Err(bad_input!(
                    "in this task the design is correct, and stays as it is; set `target` to `testbench`"
                ));
            }
            (Target::Design, TaskKind::Repair) => &mut progress.design,
            (Target::Testbench, _) => &mut progress.testbench,
        };
        let message;
        (*text, message) = action.apply(text)?;
        (progress.checks, progress.error_summary) = Default::default();
        Ok(message)
    }

    async fn run(&mut self, tool: GradingTool, runner: &ToolRunner, on_output: ToolOutputSink<'_>) -> Result<String> {
        let EpisodeProgress { design, testbench, .. } = &self.progress;
        let submission = Submission { runner, task: &self.task, design, testbench };
        let check = submission.check(tool, &|text| on_output(tool, text)).await?;
        let message = format!("{}: {}. {}", tool.name(), tool.word_for(check.status), check.summary);
        self.progress.error_summary.clone_from(&check.summary);
        self.progress.checks[tool as usize] = check;
        Ok(message)
    }

    /// Computes the reward. A repair is graded with the task's own testbench, not with the player's copy.
    pub(super) async fn grade(&mut self, runner: &ToolRunner, on_output: ToolOutputSink<'_>) -> Result<Reward> {
        let (task, progress) = (&*self.task, &mut self.progress);
        let (testbench, tools) = match task.spec.kind {
            TaskKind::Repair => (&task.testbench, &GradingTool::ALL[..]),
            TaskKind::WriteTest => (&progress.testbench, &[GradingTool::Simulation][..]),
        };
        let submission = Submission { runner, task, design: &progress.design, testbench };
        let checks = &mut progress.checks;
        for &tool in tools {
            checks[tool as usize] = submission.check(tool, &|text| on_output(tool, text)).await?;
        }
        let passes = |tool: GradingTool| checks[tool as usize].status == CheckStatus::Pass;
        if task.spec.kind == TaskKind::Repair
            && passes(GradingTool::Simulation)
            && passes(GradingTool::Synthesis)
            && progress.design != task.golden
            && let Some(failure) = submission.gate_level_failure().await?
        {
            checks[GradingTool::Simulation as usize] = failure;
        }
        let failure = tools.iter().map(|&tool| &checks[tool as usize]).find(|check| check.status != CheckStatus::Pass);
        progress.error_summary = failure.map(|check| check.summary.clone()).unwrap_or_default();
        Ok(Reward::of(task.spec.kind, &progress.checks, progress.steps))
    }
}
