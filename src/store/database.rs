//! Reads and writes the results: outcomes, their inputs, Boogie's runs and past campaigns. `schema.sql` has the tables.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use rusqlite::{OptionalExtension, Params, Row, Transaction, params};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::connection::{self, DatabaseFile, OpenMode};
use crate::mutant::{Diagnosis, Digest, InputsId, Judgement, Mutant, MutantId, StepOutcome, Tally};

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

fn forget_mutant(transaction: &Transaction<'_>, mutant: &str) -> Result<()> {
    transaction.prepare_cached("DELETE FROM outcomes WHERE mutant = ?")?.execute([mutant])?;
    transaction.prepare_cached("DELETE FROM judgements WHERE mutant = ?")?.execute([mutant])?;
    Ok(())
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

    /// Returns the last judgement of every mutant that has one, with its outcomes.
    pub fn judgements(&self) -> Result<HashMap<MutantId, Judgement>> {
        let id_in = |row: &Row<'_>| row.get_ref(0)?.as_str()?.parse().map_err(anyhow::Error::msg);
        self.transaction(|transaction| {
            let mut query = transaction.prepare("SELECT mutant, details FROM judgements")?;
            let rows = query.query_and_then([], |row| Ok((id_in(row)?, json_in(row, 1)?)))?;
            let mut judgements: HashMap<MutantId, Judgement> = rows.collect::<Result<_>>()?;

            let select =
                "SELECT mutant, kind, test, outcome, inputs, millis, record FROM outcomes ORDER BY mutant, turn";
            let mut query = transaction.prepare(select)?;
            let mut rows = query.query([])?;
            while let Some(row) = rows.next()? {
                let outcomes = &mut judgements.get_mut(&id_in(row)?).context("an outcome has no judgement")?.outcomes;
                // Most mutants have one outcome, and a large campaign should not hold room for four.
                outcomes.reserve_exact(usize::from(outcomes.is_empty()));
                outcomes.push(StepOutcome {
                    kind: serde_json::from_value(row.get::<_, Option<String>>(1)?.into())?,
                    test: row.get(2)?,
                    outcome: json_in(row, 3)?,
                    inputs: InputsId(row.get(4)?),
                    millis: row.get::<_, i64>(5)?.try_into()?,
                    record: row.get_ref(6)?.as_str_or_null()?.map(serde_json::from_str).transpose()?,
                });
            }
            // Without this check, a mutant whose outcomes were lost would pass for a survivor.
            ensure!(judgements.values().all(|judgement| !judgement.outcomes.is_empty()), "a judgement has no outcome");
            Ok(judgements)
        })
    }

    /// Replaces what is stored for these mutants: for all of them, or for none.
    pub fn store_judgements(&self, judgements: &[(MutantId, Judgement)]) -> Result<()> {
        self.transaction(|transaction| {
            let mut add_judgement = transaction.prepare_cached("INSERT INTO judgements VALUES (?, ?)")?;
            let mut add_outcome = transaction.prepare_cached("INSERT INTO outcomes VALUES (?, ?, ?, ?, ?, ?, ?, ?)")?;
            for (id, judgement) in judgements {
                let mutant = id.to_string();
                forget_mutant(transaction, &mutant)?;
                add_judgement.execute([&mutant, &serde_json::to_string(judgement)?])?;
                for (turn, StepOutcome { kind, test, outcome, inputs, millis, record }) in
                    (0i64..).zip(&judgement.outcomes)
                {
                    let (kind, outcome) = (serde_json::to_value(kind)?, serde_json::to_string(outcome)?);
                    let (millis, record) = (*millis as i64, record.as_ref().map(serde_json::to_string).transpose()?);
                    add_outcome.execute((&mutant, turn, kind.as_str(), test, outcome, inputs.0, millis, record))?;
                }
            }
            Ok(())
        })
    }

    pub fn forget_judgements(&self, mut ids: impl Iterator<Item = MutantId>) -> Result<()> {
        self.transaction(|transaction| ids.try_for_each(|id| forget_mutant(transaction, &id.to_string())))
    }

    /// Adds a diagnosis to `mutant`, if it is still stored as a survivor under the `current` inputs.
    pub fn store_diagnosis(&self, mutant: &Mutant, current: &[InputsId], diagnosis: &Diagnosis) -> Result<()> {
        let update = "UPDATE judgements SET details = json_set(details, '$.diagnosis', json(?1))
            WHERE mutant = ?2 AND details ->> 'patch' = ?3 AND NOT EXISTS (
                SELECT 1 FROM outcomes WHERE mutant = ?2 AND (
                    inputs NOT IN (SELECT value FROM json_each(?4))
                    OR coalesce(outcome ->> '$.verdict_only.verdict', outcome ->> '$')
                        NOT IN ('passed', 'not_reached', 'survived')))";
        let current = serde_json::to_string(&current.iter().map(|id| id.0).collect::<Vec<_>>())?;
        let (id, patch) = (mutant.id.to_string(), mutant.patch.digest().to_string());
        self.execute(update, [serde_json::to_string(diagnosis)?, id, patch, current])
    }

    /// Returns all stored inputs, the newest first.
    pub fn inputs<T: DeserializeOwned>(&self) -> Result<Vec<(InputsId, T)>> {
        let read = |row: &Row<'_>| Ok((InputsId(row.get(0)?), json_in(row, 1)?));
        self.select("SELECT id, inputs FROM inputs ORDER BY id DESC", [], read)
    }

    pub fn add_inputs(&self, inputs: &impl Serialize) -> Result<InputsId> {
        let (insert, text) = ("INSERT INTO inputs (inputs) VALUES (?)", serde_json::to_string(inputs)?);
        self.0.with(|connection| Ok(InputsId(connection.prepare(insert)?.insert([text])?)))
    }

    /// Returns the id of the stored inputs that equal `inputs`, and adds them if there are none.
    pub fn find_or_add_inputs(&self, inputs: &impl Serialize) -> Result<InputsId> {
        let (find, text) = ("SELECT id FROM inputs WHERE inputs = ?", serde_json::to_string(inputs)?);
        let found = self.0.with(|connection| Ok(connection.query_row(find, [text], |row| row.get(0)).optional()?))?;
        found.map_or_else(|| self.add_inputs(inputs), |id| Ok(InputsId(id)))
    }

    /// Puts other `inputs` in the place of those with this id, for outcomes that are known to hold under both.
    pub fn replace_inputs(&self, id: InputsId, inputs: &impl Serialize) -> Result<()> {
        self.execute("UPDATE inputs SET inputs = ? WHERE id = ?", params![serde_json::to_string(inputs)?, id.0])
    }

    pub fn forget_unused_inputs(&self) -> Result<()> {
        self.execute("DELETE FROM inputs WHERE id NOT IN (SELECT DISTINCT inputs FROM outcomes)", [])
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
