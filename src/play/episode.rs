//! One attempt at a task, step by step.

use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::action::{Action, ActionType, Target};
use super::check::{Check, CheckStatus, GradingTool};
use super::grade::{Grade, Submission, ToolRunner};
use super::reward::{Reward, RewardRule};
use super::task::{Task, TaskKind};
use crate::error::bad_input;
use crate::mutant::Waves;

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
    /// The episode has ended with the design repaired, or with every bug caught.
    #[serde(default)]
    pub is_solved: bool,
    /// The waves that were viewed since the last edit. At the end they show where a wrong answer fails, if anywhere.
    #[serde(default)]
    pub waves: Option<Waves>,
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
    pub rule: RewardRule,
}

impl Episode {
    pub fn start(task: Arc<Task>) -> Self {
        let (design, testbench) = (task.design(), task.code.testbench.clone());
        Self {
            task,
            progress: EpisodeProgress { design, testbench, ..EpisodeProgress::default() },
            rule: RewardRule::default(),
        }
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
            None if kind == ActionType::ViewWaveform => next.view_waves(runner).await?,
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
        (progress.checks, progress.error_summary, progress.waves) = Default::default();
        Ok(message)
    }

    fn submission<'s>(&'s self, runner: &'s ToolRunner) -> Submission<'s> {
        Submission { runner, task: &self.task, design: &self.progress.design, testbench: &self.progress.testbench }
    }

    async fn run(&mut self, tool: GradingTool, runner: &ToolRunner, on_output: ToolOutputSink<'_>) -> Result<String> {
        let check = self.submission(runner).check(tool, &|text| on_output(tool, text)).await?;
        let message = format!("{}: {}. {}", tool.name(), tool.word_for(check.status), check.summary);
        self.progress.error_summary.clone_from(&check.summary);
        self.progress.checks[tool as usize] = check;
        Ok(message)
    }

    async fn view_waves(&mut self, runner: &ToolRunner) -> Result<String> {
        let waves = self.submission(runner).waves().await?;
        let message = waves.as_ref().map_or_else(
            |cause| format!("There are no waves: {cause}."),
            |_| "The waves are in `log_output`.".to_owned(),
        );
        self.progress.waves = waves.ok();
        Ok(message)
    }

    /// Computes the reward. A repair is graded with the task's own testbench, not with the player's copy.
    pub(super) async fn grade(&mut self, runner: &ToolRunner, on_output: ToolOutputSink<'_>) -> Result<Reward> {
        let (task, mut submission) = (&*self.task, self.submission(runner));
        if task.spec.kind == TaskKind::Repair {
            submission.testbench = &task.code.testbench;
        }
        let Grade { checks, counterexample } = submission.grade(on_output).await?;
        let mut reward = Reward::of(task.spec.kind, &checks, self.progress.steps);
        let passes = |checks: &[Check; 3]| checks[GradingTool::Simulation as usize].status == CheckStatus::Pass;
        // If the buggy design behaves like the reference, its bug is one that only lint or synthesis sees.
        let unchanged = Submission { design: &task.code.buggy, ..submission };
        let is_solved =
            reward.earned() == 100 || passes(&checks) && !passes(&unchanged.grade(&|_, _| {}).await?.checks);
        if self.rule == RewardRule::Strict && !is_solved {
            reward.forfeit();
        }
        let failure = checks.iter().find(|check| matches!(check.status, CheckStatus::Fail | CheckStatus::Error));
        let progress = &mut self.progress;
        progress.error_summary = failure.map(|check| check.summary.clone()).unwrap_or_default();
        (progress.checks, progress.waves, progress.is_solved) = (checks, counterexample, is_solved);
        Ok(reward)
    }
}
