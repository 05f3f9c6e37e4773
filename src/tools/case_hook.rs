//! Follows the cases of cocotb and pytest, through Python code that loads itself into both. `assets/cases/` has it.
//!
//! The hook reads its [`CaseOrders`] from a file, and adds a [`CaseEvent`] to the same record as the design's probes do.
//! So the record shows which case was running when a probe reported.

use std::ffi::OsString;
use std::path::Path;
use std::{fs, io};

use include_dir::{Dir, include_dir};
use serde::{Deserialize, Serialize};

static SOURCES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/assets/cases");
const ORDERS: &str = "cases";

/// A case is an item of pytest, a test of cocotb or of a JUnit file, or a test of cocotb within an item of pytest.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "[Option<String>; 2]", into = "[Option<String>; 2]")]
pub struct CaseName {
    pub item: Option<String>,
    pub test: Option<String>,
}

impl From<[Option<String>; 2]> for CaseName {
    fn from([item, test]: [Option<String>; 2]) -> Self {
        Self { item, test }
    }
}

impl From<CaseName> for [Option<String>; 2] {
    fn from(CaseName { item, test }: CaseName) -> Self {
        [item, test]
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Runner {
    #[serde(rename = "cocotb_1")]
    Cocotb1,
    #[serde(rename = "cocotb_2")]
    Cocotb2,
    #[serde(rename = "pytest")]
    Pytest,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CaseState {
    Running,
    Passed,
    Failed,
    Skipped,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct CaseEvent {
    pub runner: Runner,
    pub name: CaseName,
    pub state: CaseState,
    pub millis: u64,
    /// This is a digest of what the case wrote to signals, and of the state of the random generators that it used.
    pub stimulus: String,
}

/// By default, the runner does all that it would do by hand.
#[derive(Debug, Clone, Default, Serialize)]
pub struct CaseOrders {
    pub left_out: Vec<CaseName>,
    /// No case starts after one has failed.
    pub stops: bool,
    /// pytest runs its items from the last to the first.
    pub reverses: bool,
    /// Each case reports its stimulus, which takes time.
    pub digests: bool,
}

impl CaseOrders {
    pub fn write(&self, folder: &Path) -> io::Result<()> {
        fs::write(folder.join(ORDERS), serde_json::to_vec(self)?)
    }
}

/// Puts the hook below `folder`, which is where it takes its orders and writes its reports.
pub fn install(folder: &Path) -> io::Result<()> {
    let hook = folder.join("python");
    fs::create_dir_all(&hook)?;
    SOURCES.files().try_for_each(|file| fs::write(hook.join(file.path()), file.contents()))
}

/// Returns the variables that make Python load the hook in `folder`, after the user's own `python_path`.
pub fn variables(folder: &Path, python_path: Option<OsString>) -> Vec<(OsString, Option<OsString>)> {
    let mut path = python_path.filter(|path| !path.is_empty()).map_or_else(OsString::new, |mut path| {
        path.push(":");
        path
    });
    path.push(folder.join("python"));
    vec![("PYTHONPATH".into(), Some(path)), ("BITMOTH_CASES".into(), Some(folder.into()))]
}
