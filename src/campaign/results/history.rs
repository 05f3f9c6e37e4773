//! Keeps the kill rate of each finished campaign, and the survivors of the last two, to show what has changed.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::status::Status;
use crate::campaign::Project;
use crate::mutant::{MutantId, Verdict};
use crate::store::{Database, PastRun};
use crate::tools::text::seconds_now;

const NOTE: &str = "last survivors";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct EarlierRun {
    /// The time is in seconds since 1970.
    pub finished: u64,
    pub survivors: BTreeSet<MutantId>,
}

fn survivors(status: &Status) -> BTreeSet<MutantId> {
    status.entries.iter().filter(|entry| entry.verdict() == Verdict::Survived).map(|entry| entry.mutant.id).collect()
}

/// Adds a point to the history if the campaign is now complete and has something new to show. Returns its status.
pub fn record(project: &Project, database: &Database) -> Result<Status> {
    let status = Status::read(project)?;
    let (tally, finished) = (status.tally(), seconds_now());
    if tally.pending > 0 || tally.kill_rate().is_none() {
        return Ok(status);
    }
    if status.past_runs.last().is_none_or(|last| last.tally != tally) {
        database.add_past_run(&PastRun { finished, tally })?;
    }
    let last = database.note::<Vec<EarlierRun>>(NOTE)?.and_then(|mut runs| runs.pop());
    let survivors = survivors(&status);
    if last.as_ref().is_none_or(|last| last.survivors != survivors) {
        database.set_note(NOTE, &Vec::from_iter(last.into_iter().chain([EarlierRun { finished, survivors }])))?;
    }
    Ok(status)
}

/// Returns the latest finished run that had other survivors than the complete `status` has.
pub fn earlier_run(project: &Project, status: &Status) -> Result<Option<EarlierRun>> {
    let database = Database::existing(&project.results.path)?.filter(|_| status.tally().pending == 0);
    let runs = database.map(|database| database.note::<Vec<EarlierRun>>(NOTE)).transpose()?.flatten();
    let survivors = survivors(status);
    Ok(runs.into_iter().flatten().rfind(|run| run.survivors != survivors))
}
