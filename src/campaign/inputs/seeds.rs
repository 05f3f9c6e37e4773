//! The seeds that random tests are given, which a verdict depends on as it does on a file.

use serde::{Deserialize, Serialize};

use crate::config::{Config, TestFlow};

/// The variables that seed random tests. A value that the user has set is kept.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seeds(pub Vec<(String, String)>);

impl Seeds {
    const COCOTB: [&str; 2] = ["COCOTB_RANDOM_SEED", "RANDOM_SEED"];

    pub fn of(config: &Config) -> Self {
        let set = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
        let fixed = config.sim_seed.to_string();
        // cocotb prefers its newer name, so ours must not outvote the user's under the older one.
        let in_command = match &config.flow {
            TestFlow::Commands { tests, .. } => tests.iter().find_map(|test| test.command.split_once("RANDOM_SEED=")),
            TestFlow::Simulator { .. } => None,
        };
        let in_command =
            in_command.and_then(|(_, rest)| rest.split([' ', ';']).next()).filter(|value| value.parse::<u64>().is_ok());
        let chosen = in_command.map(str::to_owned).or_else(|| Self::COCOTB.into_iter().find_map(set));
        let cocotb = chosen.unwrap_or_else(|| fixed.clone());
        let seeds = Self::COCOTB.map(|name| (name, set(name).unwrap_or_else(|| cocotb.clone())));
        let own = ("BITMOTH_SEED", set("BITMOTH_SEED").unwrap_or(fixed));
        Self([own].into_iter().chain(seeds).map(|(name, value)| (name.to_owned(), value)).collect())
    }

    /// Finds a variable in which the two differ. Returns its assignment here, and then in `other`.
    pub fn difference(&self, other: &Self) -> Option<(String, String)> {
        let (ours, theirs) = self.0.iter().zip(&other.0).find(|(ours, theirs)| ours != theirs)?;
        Some([ours, theirs].map(|(name, value)| format!("{name}={value}")).into())
    }

    /// Returns the seed to store with a verdict, which is the user's if they set one.
    pub fn effective(&self, config: &Config) -> u64 {
        let mut seeds = self.0.iter().filter_map(|(_, value)| value.parse().ok());
        seeds.find(|&seed| seed != config.sim_seed).unwrap_or(config.sim_seed)
    }
}
