//! What the last baseline has shown about the user's commands. It is kept with the results, for the commands to come.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::config::Build;
use crate::mutant::Property;
use crate::store::Database;

const NOTE: &str = "observed";

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Observed {
    pub builds: Vec<Build>,
    pub needs: Needs,
    /// Each of these commands seeds its tests itself. It does not get these variables, which would outvote that.
    pub own_seeds: BTreeMap<String, BTreeSet<String>>,
    /// The simulators have compiled these assertions. Each has its last line too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub assertions: Vec<(Property, u32)>,
}

/// What the tests have asked for, of all that a sandbox leaves out until then. Paths start at the design root.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Needs {
    /// A folder among these has to be there, but may be empty.
    pub paths: BTreeSet<PathBuf>,
    /// The tests look through these folders.
    pub listed: BTreeSet<PathBuf>,
    /// The tests cannot be watched, so no folder is left out for the size of the repository.
    pub everything: bool,
}

impl Observed {
    /// Returns what is stored in the `results` folder.
    pub(super) fn read(results: &Path) -> Result<Self> {
        Ok(Database::existing(results)?.map(|database| database.note(NOTE)).transpose()?.flatten().unwrap_or_default())
    }

    pub fn store(&self, database: &Database) -> Result<()> {
        database.set_note(NOTE, self)
    }
}
