//! Keeps the kill rate of each finished campaign, so that the workbench can show how it has changed.

use std::time::SystemTime;

use anyhow::Result;

use super::status::Status;
use crate::campaign::Project;
use crate::store::{Database, PastRun};

/// Adds a point to the history if the campaign is now complete and has something new to show. Returns its status.
pub fn record(project: &Project, database: &Database) -> Result<Status> {
    let status = Status::read(project)?;
    let tally = status.tally();
    let is_new = status.past_runs.last().is_none_or(|last| last.tally != tally);
    if is_new && tally.pending == 0 && tally.kill_rate().is_some() {
        let finished = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs());
        database.add_past_run(&PastRun { finished, tally })?;
    }
    Ok(status)
}
