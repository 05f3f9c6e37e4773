//! What an agent is told after each step.

use std::fmt::Write;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::action::ActionType;
use super::check::GradingTool;
use super::episode::{Episode, MAX_STEPS};
use super::grade::wave_table;
use super::task::TaskKind;
use crate::mutant::Waves;

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Observation {
    /// The design, with a number before each line.
    pub rtl_code: String,
    /// The same as `rtl_code`.
    pub design_code: String,
    /// Filled by `view_testbench`.
    pub testbench_code: String,
    /// Filled by the actions that view a log, and by `view_waveform`.
    pub log_output: String,
    #[schemars(extend("enum" = ["not_run", "pass", "fail", "error"]))]
    pub sim_status: &'static str,
    #[schemars(extend("enum" = ["not_run", "pass", "warning", "error"]))]
    pub synth_status: &'static str,
    #[schemars(extend("enum" = ["not_run", "clean", "warning", "error"]))]
    pub lint_status: &'static str,
    /// One line on the last fault that a tool found.
    pub error_summary: String,
    pub task_name: String,
    pub task_kind: TaskKind,
    pub task_description: String,
    pub step_count: u32,
    pub max_steps: u32,
    pub last_action: String,
    pub action_result: String,
    pub cumulative_reward: f64,
    /// What each part of the reward came to, once the episode is over.
    #[schemars(with = "std::collections::BTreeMap<String, f64>")]
    pub reward_parts: IndexMap<String, f64>,
    /// Once the episode is over: whether the design is repaired, or every bug caught.
    pub solved: bool,
    /// Once the episode is over: a table of inputs on which the design is wrong, though it passes the testbench.
    pub counterexample: String,
    /// The data behind `counterexample`, or behind the table of `view_waveform`.
    pub waveform: Option<Waveform>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Waveform {
    times: Vec<u64>,
    /// The position among the `times` of the first wrong value.
    first_wrong: Option<usize>,
    signals: Vec<Signal>,
}

/// One port, as binary digits for each of the times.
#[derive(Debug, Clone, Serialize, JsonSchema)]
struct Signal {
    name: String,
    values: Vec<String>,
    /// This is empty unless the port is ever wrong.
    expected: Vec<String>,
}

impl From<&Waves> for Waveform {
    fn from(waves: &Waves) -> Self {
        let signals = Vec::from_iter(waves.signals.iter().cloned().map(|wave| {
            let (values, expected) =
                if wave.mutant.is_empty() { (wave.original, wave.mutant) } else { (wave.mutant, wave.original) };
            Signal { name: wave.name, values, expected }
        }));
        let first_wrong = waves.differ().then_some(waves.mark);
        Self { times: waves.times.clone(), first_wrong, signals }
    }
}

/// The answer to a reset or a step.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[schemars(rename = "Step")]
pub struct StepResponse {
    pub observation: Observation,
    pub reward: f64,
    pub done: bool,
}

pub(super) fn numbered(text: &str) -> String {
    let mut out = String::with_capacity(2 * text.len());
    for (line, number) in text.lines().zip(1..) {
        let _ = write!(out, "{}{number:3}: {line}", if number > 1 { "\n" } else { "" });
    }
    out
}

impl StepResponse {
    /// Describes `episode` after `action`, or after a reset if there is no action.
    pub fn after(episode: &Episode, action: Option<ActionType>, message: &str) -> Self {
        let (progress, spec) = (&episode.progress, &episode.task.spec);
        let status = |tool: GradingTool| tool.word_for(progress.check(tool).status);
        let viewed = action.and_then(ActionType::views).map(|tool| progress.check(tool));
        let shows_testbench = action == Some(ActionType::ViewTestbench);
        let (code, reward) = (numbered(&progress.design), progress.reward.as_ref());
        let mut reward_parts = IndexMap::new();
        if let Some(reward) = reward {
            for part in &reward.parts {
                reward_parts.insert(part.name.to_string(), f64::from(part.paid()) / 100.0);
            }
            reward_parts.insert("steps".to_owned(), -f64::from(reward.steps) / 100.0);
        }
        let total = reward.map_or(0.0, |reward| reward.total());
        let waves = progress.waves.as_ref().filter(|_| reward.is_some() || action == Some(ActionType::ViewWaveform));
        let table = waves.map(wave_table).unwrap_or_default();
        let (counterexample, table) = if reward.is_some() { (table, String::new()) } else { (String::new(), table) };
        let observation = Observation {
            rtl_code: code.clone(),
            design_code: code,
            testbench_code: if shows_testbench { numbered(&progress.testbench) } else { String::new() },
            log_output: viewed.map_or(table, |check| check.log.clone()),
            sim_status: status(GradingTool::Simulation),
            synth_status: status(GradingTool::Synthesis),
            lint_status: status(GradingTool::Lint),
            error_summary: progress.error_summary.clone(),
            task_name: spec.name.clone(),
            task_kind: spec.kind,
            task_description: episode.task.description(),
            step_count: progress.steps,
            max_steps: MAX_STEPS,
            last_action: action.map_or("reset".to_owned(), |action| action.to_string()),
            action_result: message.to_owned(),
            cumulative_reward: total,
            reward_parts,
            solved: progress.is_solved,
            counterexample,
            waveform: waves.map(Waveform::from),
        };
        Self { observation, reward: total, done: reward.is_some() }
    }
}
