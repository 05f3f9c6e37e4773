//! What a submission earns. It is counted in hundredths, to avoid rounding errors.

use serde::{Deserialize, Serialize};

use super::check::{Check, CheckStatus};
use super::task::TaskKind;
use crate::encoding::display_as_serialized;

/// What a part of the reward is paid for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Criterion {
    Compiles,
    Simulation,
    Synthesis,
    Lint,
    CatchesTheBug,
}

display_as_serialized!(Criterion);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum RewardRule {
    /// Each part pays by itself
    #[default]
    Chipforge,
    /// Nothing pays unless the task is solved
    Strict,
}

display_as_serialized!(RewardRule);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RewardPart {
    pub name: Criterion,
    pub worth: u32,
    pub is_earned: bool,
    /// A part that is not earned as a whole pays this much.
    #[serde(default)]
    pub partly: u32,
}

impl RewardPart {
    pub fn paid(&self) -> u32 {
        if self.is_earned { self.worth } else { self.partly }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reward {
    pub parts: Vec<RewardPart>,
    /// Each step costs one hundredth.
    pub steps: u32,
}

/// Formats `hundredths` as a reward, such as `0.94`.
pub fn points(hundredths: u32) -> String {
    format!("{}.{:02}", hundredths / 100, hundredths % 100)
}

impl Reward {
    /// Computes the reward from the results of simulation, lint and synthesis, in that order.
    pub fn of(kind: TaskKind, [simulation, lint, synthesis]: &[Check; 3], steps: u32) -> Self {
        let passes = |check: &Check| check.status == CheckStatus::Pass;
        let compiles = matches!(simulation.status, CheckStatus::Pass | CheckStatus::Fail);
        // Clean lint and synthesis earn nothing for code that the testbench cannot use, or that does nothing.
        let is_design = simulation.status != CheckStatus::Error && !synthesis.is_empty;
        let parts = match kind {
            TaskKind::Repair => vec![
                (Criterion::Compiles, 20, compiles),
                (Criterion::Simulation, 30, passes(simulation)),
                (Criterion::Synthesis, 30, is_design && passes(synthesis)),
                (Criterion::Lint, 20, is_design && passes(lint)),
            ],
            TaskKind::WriteTest => vec![(Criterion::CatchesTheBug, 100, simulation.percent_caught == Some(100))],
        };
        let partly = simulation.percent_caught.unwrap_or(0);
        let parts = parts.into_iter().map(|(name, worth, is_earned)| RewardPart { name, worth, is_earned, partly });
        Self { parts: parts.collect(), steps }
    }

    pub fn forfeit(&mut self) {
        self.parts.iter_mut().for_each(|part| (part.is_earned, part.partly) = (false, 0));
    }

    /// Returns the hundredths earned, before the cost of the steps.
    pub fn earned(&self) -> u32 {
        self.parts.iter().map(RewardPart::paid).sum()
    }

    /// Returns the hundredths that are left after the cost of the steps, and never less than 0.
    pub fn net(&self) -> u32 {
        self.earned().saturating_sub(self.steps)
    }

    pub fn total(&self) -> f64 {
        f64::from(self.net()) / 100.0
    }
}
