//! Reads and writes the results: outcomes, their inputs, Boogie's runs and past campaigns. `schema.sql` has the tables.

mod judgements;

use std::path::Path;

use anyhow::Result;
use rusqlite::{Params, Row, Transaction, params};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::connection::{self, DatabaseFile, OpenMode};
use crate::mutant::{Digest, InputsId, Tally};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct PastRun {
    /// The time is in seconds since 1970.
    pub finished: u64,
    pub tally: Tally,
}

pub struct Database(DatabaseFile);

fn json_in<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> Result<T> {
    Ok(serde_json::from_str(row.get_ref(column)?.as_str()?)?)
}

impl Database {
    /// Opens the database in the results `folder` for writing, and makes it if need be.
    pub fn open(folder: &Path) -> Result<Self> {
        DatabaseFile::open(folder, OpenMode::Write).map(Self)
    }

    /// Opens the database for reading, if there is one. Only notes can be written through it.
    pub fn existing(folder: &Path) -> Result<Option<Self>> {
        connection::path_in(folder).exists().then(|| DatabaseFile::open(folder, OpenMode::Read).map(Self)).transpose()
    }

    /// Opens for reading a database that another machine wrote.
    pub fn untrusted(folder: &Path) -> Result<Self> {
        DatabaseFile::open(folder, OpenMode::Untrusted).map(Self)
    }

    pub fn is_in(folder: &Path) -> bool {
        connection::path_in(folder).symlink_metadata().is_ok()
    }

    /// Returns when the database in `folder` was last written.
    pub fn modified(folder: &Path) -> Option<std::time::SystemTime> {
        connection::path_in(folder).metadata().and_then(|metadata| metadata.modified()).ok()
    }

    /// Does all of `work` or none of it, and lets no other process write in between.
    fn transaction<T>(&self, work: impl FnOnce(&Transaction<'_>) -> Result<T>) -> Result<T> {
        self.0.with(|connection| {
            let transaction = connection.unchecked_transaction()?;
            let result = work(&transaction)?;
            Ok(transaction.commit().map(|()| result)?)
        })
    }

    fn execute(&self, sql: &str, values: impl Params) -> Result<()> {
        self.0.with(|connection| Ok(connection.execute(sql, values).map(drop)?))
    }

    fn select<T>(&self, sql: &str, values: impl Params, read: impl Fn(&Row<'_>) -> Result<T>) -> Result<Vec<T>> {
        self.0.with(|connection| connection.prepare_cached(sql)?.query_and_then(values, read)?.collect())
    }

    /// Returns all stored inputs, the newest first.
    pub fn inputs<T: DeserializeOwned>(&self) -> Result<Vec<(InputsId, T)>> {
        let read = |row: &Row<'_>| Ok((InputsId(row.get(0)?), json_in(row, 1)?));
        self.select("SELECT id, inputs FROM inputs ORDER BY id DESC", [], read)
    }

    /// Stores each of the `inputs` under the id that it comes with, or else under a new one, which leaves room below
    /// it for this many cases. Returns the ids.
    pub fn store_inputs<'i, T: Serialize + 'i>(
        &self,
        inputs: impl Iterator<Item = (Option<InputsId>, usize, &'i T)>,
    ) -> Result<Vec<InputsId>> {
        let insert = "INSERT OR REPLACE INTO inputs VALUES (
            coalesce(?, coalesce((SELECT seq FROM sqlite_sequence WHERE name = 'inputs'), 0) + ? + 1), ?)";
        self.transaction(|transaction| {
            let store = |(id, cases, inputs): (Option<InputsId>, usize, &T)| {
                let values = params![id.map(|id| id.0), cases as i64, serde_json::to_string(inputs)?];
                Ok(InputsId(transaction.prepare_cached(insert)?.insert(values)?.try_into()?))
            };
            inputs.map(store).collect()
        })
    }

    /// Removes these inputs, so that the outcomes which have them never hold again.
    pub fn forget_inputs(&self, ids: impl Iterator<Item = InputsId>) -> Result<()> {
        let ids = serde_json::to_string(&Vec::from_iter(ids.map(|id| id.0)))?;
        self.execute("DELETE FROM inputs WHERE id IN (SELECT value FROM json_each(?))", [ids])
    }

    /// Returns the finished campaigns, the oldest first.
    pub fn past_runs(&self) -> Result<Vec<PastRun>> {
        self.select("SELECT run FROM runs ORDER BY id", [], |row| json_in(row, 0))
    }

    pub fn add_past_run(&self, run: &PastRun) -> Result<()> {
        self.execute("INSERT INTO runs (run) VALUES (?)", [serde_json::to_string(run)?])
    }

    /// Returns Boogie's runs of a program, the oldest first.
    pub fn boogie_runs<T: DeserializeOwned>(&self, program: Digest) -> Result<Vec<T>> {
        let select = "SELECT run FROM boogie_runs WHERE program = ? ORDER BY turn";
        self.select(select, [program.to_string()], |row| json_in(row, 0))
    }

    /// Replaces the stored runs of these programs: of all of them, or of none.
    pub fn store_boogie_runs(&self, programs: &[(Digest, Vec<impl Serialize>)]) -> Result<()> {
        self.transaction(|transaction| {
            for (program, runs) in programs {
                transaction.execute("DELETE FROM boogie_runs WHERE program = ?", [program.to_string()])?;
                for (turn, run) in (0i64..).zip(runs) {
                    let values = params![program.to_string(), turn, serde_json::to_string(run)?];
                    transaction.execute("INSERT INTO boogie_runs VALUES (?, ?, ?)", values)?;
                }
            }
            Ok(())
        })
    }

    pub fn note<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        Ok(self.select("SELECT value FROM notes WHERE name = ?", [name], |row| json_in(row, 0))?.pop())
    }

    pub fn set_note(&self, name: &str, value: &impl Serialize) -> Result<()> {
        self.execute("INSERT OR REPLACE INTO notes VALUES (?, ?)", [name, &serde_json::to_string(value)?])
    }
}
