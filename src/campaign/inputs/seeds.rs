//! The seeds that random tests are given, which a verdict depends on as it does on a file.

use serde::{Deserialize, Serialize};

use crate::campaign::Project;
use crate::config::Config;
use crate::tools::profiles::cocotb::SEED_VARIABLES;

/// The variables that seed random tests. A value that the user has set is kept.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seeds(pub Vec<(String, String)>);

impl Seeds {
    pub fn of(project: &Project) -> Self {
        if let Some(stored) = &project.stored_seeds {
            return Self(stored.clone());
        }
        let set = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
        let fixed = project.config.sim_seed.to_string();
        // cocotb prefers its newer name, so ours must not outvote the user's under the older one.
        let cocotb = SEED_VARIABLES.into_iter().find_map(set).unwrap_or_else(|| fixed.clone());
        let seeds = SEED_VARIABLES.map(|name| (name, set(name).unwrap_or_else(|| cocotb.clone())));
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
