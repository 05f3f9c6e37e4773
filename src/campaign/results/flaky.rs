//! Keeps the two logs of a test that has both passed and failed on one design, and remembers the test.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::campaign::Project;
use crate::mutant::Digest;
use crate::store::logs::Logs;
use crate::store::{Database, atomic};

const NOTE: &str = "flaky tests";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FlakyTest {
    pub key: Digest,
    /// This is the name of the test, or of its case that failed.
    pub name: String,
    /// The test is under suspicion for as long as its inputs have this digest of their work.
    pub work: Option<Digest>,
    /// The log of the run that passed, and that of the one that failed. Their paths start at the config's folder.
    pub logs: [PathBuf; 2],
}

impl FlakyTest {
    pub fn all(database: &Database) -> Result<Vec<Self>> {
        Ok(database.note(NOTE)?.unwrap_or_default())
    }

    /// Stores the logs of a run that passed and of one that failed.
    pub fn with_logs(project: &Project, key: Digest, name: String, logs: [&Logs; 2]) -> Result<Self> {
        let folder = project.results.path.join(".flaky").join(key.to_string());
        std::fs::create_dir_all(&folder)?;
        let paths = ["passed.log", "failed.log"].map(|name| folder.join(name));
        for (path, logs) in paths.iter().zip(logs) {
            atomic::write(path, |out| std::io::Write::write_all(out, &logs.joined()))?;
        }
        let shown = |path: PathBuf| pathdiff::diff_paths(&path, &project.config.folder).unwrap_or(path);
        Ok(Self { key, name, work: None, logs: paths.map(shown) })
    }

    /// Remembers the test, and makes all of its outcomes stale.
    pub fn store(self, database: &Database) -> Result<()> {
        super::stale::void_test(database, self.key)?;
        let others = Self::all(database)?.into_iter().filter(|other| other.key != self.key);
        database.set_note(NOTE, &Vec::from_iter(others.chain([self.clone()])))
    }

    /// Forgets each test but those that are still suspected, and returns these.
    pub fn keep_only(database: &Database, is_suspected: impl Fn(&Self) -> bool) -> Result<Vec<Self>> {
        let mut tests = Self::all(database)?;
        if tests.extract_if(.., |test| !is_suspected(test)).count() > 0 {
            database.set_note(NOTE, &tests)?;
        }
        Ok(tests)
    }
}

impl std::fmt::Display for FlakyTest {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (name, [passed, failed]) = (&self.name, self.logs.each_ref().map(|path| path.display()));
        write!(out, "`{name}` is flaky: on one design, it passed in {passed} and failed in {failed}")
    }
}
