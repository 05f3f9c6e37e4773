//! The results database: verdicts, what they rest on, and past runs.

use std::collections::HashMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, params};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{atomic, json};
use crate::mutant::{Diagnosis, Digest, Judgement, MutantId, Tally};

const FILE_NAME: &str = "bitmoth.db";
const FORMAT: u32 = 1;
/// How long another process may hold the database.
const PATIENCE: Duration = Duration::from_secs(30);
const SCHEMA: &str = "
    PRAGMA journal_mode = OFF;
    BEGIN;
    CREATE TABLE verdicts (id TEXT PRIMARY KEY, basis INTEGER NOT NULL, patch TEXT NOT NULL, outcome TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE bases (id INTEGER PRIMARY KEY AUTOINCREMENT, inputs TEXT NOT NULL);
    CREATE TABLE runs (id INTEGER PRIMARY KEY, run TEXT NOT NULL);
    CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
    PRAGMA user_version = 1;
    COMMIT;";

/// Names one state of the design, the tests and the config.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct InputsId(i64);

/// The last verdict on a mutant.
#[derive(Debug, Clone)]
pub struct StoredJudgement {
    pub basis: InputsId,
    /// The patch that was judged.
    pub patch: Digest,
    pub judgement: Judgement,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct PastRun {
    /// Seconds since 1970.
    pub finished: u64,
    pub tally: Tally,
}

pub struct Database {
    connection: Connection,
    path: PathBuf,
    /// It is not ours to change, even if it is damaged.
    is_foreign: bool,
}

/// A new database gets its name once it has its tables, so that one without them is known to be damaged.
fn create(path: &Path) -> Result<()> {
    let draft = atomic::draft_for(path, std::os::unix::fs::PermissionsExt::from_mode(0o666))?;
    Connection::open(draft.path())?.execute_batch(SCHEMA)?;
    match draft.persist_noclobber(path) {
        Err(refusal) if !path.exists() => Err(refusal.error.into()),
        _ => Ok(()),
    }
}

impl Database {
    /// Opens the database in the results `folder`, making it if need be.
    pub fn open(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE_NAME);
        if !path.exists() {
            create(&path).with_context(|| format!("cannot make {}", path.display()))?;
        }
        let connection = Connection::open_with_flags(&path, OpenFlags::default() - OpenFlags::SQLITE_OPEN_CREATE);
        let database = Self {
            connection: connection.with_context(|| format!("cannot open {}", path.display()))?,
            path,
            is_foreign: false,
        };
        let format: u32 = database.attempt(|connection| {
            connection.busy_timeout(PATIENCE)?;
            // A write-ahead log is unsafe on NFS, so the journal stays.
            connection.execute_batch("PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = NORMAL;")?;
            Ok(connection.pragma_query_value(None, "user_version", |row| row.get(0))?)
        })?;
        json::check_format(&database.path, format, FORMAT)?;
        if format == 0 { Err(database.set_aside("it is empty")) } else { Ok(database) }
    }

    /// Keeps a damaged database under another name, and gives the error that says so.
    fn set_aside(&self, cause: impl Display) -> anyhow::Error {
        let (path, names) =
            (&self.path, (1..).map(|number| self.path.with_file_name(format!("{FILE_NAME}.damaged-{number}"))));
        let aside = names.into_iter().find(|name| !name.exists()).unwrap_or_default();
        let journal = |path: &Path| PathBuf::from(format!("{}-journal", path.display()));
        if let Err(error) = std::fs::rename(path, &aside) {
            return anyhow!(
                "{} is damaged ({cause}), and cannot be moved ({error}); move it away, and run again",
                path.display()
            );
        }
        let _ = std::fs::rename(journal(path), journal(&aside));
        anyhow!(
            "{} is damaged ({cause}), and has been set aside as {}; the mutants and waivers are not in it, and the next run judges them anew",
            path.display(),
            aside.display()
        )
    }

    /// Opens the database only if there is one.
    pub fn existing(folder: &Path) -> Result<Option<Self>> {
        folder.join(FILE_NAME).exists().then(|| Self::open(folder)).transpose()
    }

    pub fn is_in(folder: &Path) -> bool {
        folder.join(FILE_NAME).symlink_metadata().is_ok()
    }

    /// Opens, only to read, a database that another machine wrote and that may hold anything.
    pub fn foreign(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE_NAME);
        for name in ["", "-journal", "-wal", "-shm"].map(|suffix| folder.join(format!("{FILE_NAME}{suffix}"))) {
            ensure!(
                name.symlink_metadata().ok().is_none_or(|found| found.is_file()),
                "{} is no plain file",
                name.display()
            );
        }
        let connection = Connection::open_with_flags(&path, OpenFlags::SQLITE_OPEN_READ_ONLY)
            .with_context(|| format!("cannot open {}", path.display()))?;
        let database = Self { connection, path, is_foreign: true };
        let format = database.attempt(|connection| {
            connection.busy_timeout(PATIENCE)?;
            // A view in the place of a table could be endless.
            let has_views = connection.prepare("SELECT 1 FROM sqlite_master WHERE type = 'view'")?.exists([])?;
            ensure!(!has_views, "bitmoth did not write it");
            Ok(connection.pragma_query_value(None, "user_version", |row| row.get(0))?)
        })?;
        json::check_format(&database.path, format, FORMAT).map(|()| database)
    }

    /// When the database in `folder` was last written.
    pub fn modified(folder: &Path) -> Option<std::time::SystemTime> {
        folder.join(FILE_NAME).metadata().and_then(|metadata| metadata.modified()).ok()
    }

    fn attempt<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        work(&self.connection).map_err(|error| {
            match error.downcast_ref::<rusqlite::Error>().and_then(rusqlite::Error::sqlite_error_code) {
                // With no code from SQLite, a row has held what we never write.
                None | Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) if !self.is_foreign => {
                    self.set_aside(error)
                }
                _ => anyhow!("cannot use {}: {error}", self.path.display()),
            }
        })
    }

    pub fn records(&self) -> Result<HashMap<MutantId, StoredJudgement>> {
        self.attempt(|connection| {
            let mut query = connection.prepare("SELECT id, basis, patch, outcome FROM verdicts")?;
            let rows = query.query_and_then([], |row| {
                let text = |column| anyhow::Ok(row.get_ref(column)?.as_str()?);
                let patch = text(2)?.parse().map_err(anyhow::Error::msg)?;
                let record =
                    StoredJudgement { basis: InputsId(row.get(1)?), patch, judgement: serde_json::from_str(text(3)?)? };
                Ok((text(0)?.parse().map_err(anyhow::Error::msg)?, record))
            })?;
            rows.collect()
        })
    }

    /// Stores all of `records` or none.
    pub fn put(&self, records: &[(MutantId, StoredJudgement)]) -> Result<()> {
        self.attempt(|connection| {
            let transaction = connection.unchecked_transaction()?;
            for (id, StoredJudgement { basis, patch, judgement }) in records {
                let values = params![id.to_string(), basis.0, patch.to_string(), serde_json::to_string(judgement)?];
                transaction.prepare_cached("INSERT OR REPLACE INTO verdicts VALUES (?, ?, ?, ?)")?.execute(values)?;
            }
            Ok(transaction.commit()?)
        })
    }

    /// Takes back the verdicts on these mutants.
    pub fn forget(&self, ids: impl Iterator<Item = MutantId>) -> Result<()> {
        self.attempt(|connection| {
            let transaction = connection.unchecked_transaction()?;
            for id in ids {
                transaction.execute("DELETE FROM verdicts WHERE id = ?", [id.to_string()])?;
            }
            Ok(transaction.commit()?)
        })
    }

    /// Adds `diagnosis` to a survivor's verdict, if that still rests on one of the `bases` that it was made under.
    pub fn diagnose(&self, id: MutantId, patch: Digest, bases: &[InputsId], diagnosis: &Diagnosis) -> Result<()> {
        let update = "UPDATE verdicts SET outcome = json_set(outcome, '$.diagnosis', json(?))
            WHERE id = ? AND patch = ? AND basis IN (SELECT value FROM json_each(?)) AND outcome ->> 'verdict' = 'survived'";
        let bases = serde_json::to_string(&bases.iter().map(|basis| basis.0).collect::<Vec<_>>())?;
        let values = params![serde_json::to_string(diagnosis)?, id.to_string(), patch.to_string(), bases];
        self.attempt(|connection| Ok(connection.execute(update, values).map(drop)?))
    }

    /// Every stored basis, newest first.
    pub fn bases<T: DeserializeOwned>(&self) -> Result<Vec<(InputsId, T)>> {
        let rows = self.documents("SELECT id, inputs FROM bases ORDER BY id DESC")?;
        Ok(rows.into_iter().map(|(id, basis)| (InputsId(id), basis)).collect())
    }

    /// Stores a new basis, and forgets those that no verdict rests on.
    pub fn add_basis(&self, basis: &impl Serialize) -> Result<InputsId> {
        self.attempt(|connection| {
            connection.execute("DELETE FROM bases WHERE id NOT IN (SELECT DISTINCT basis FROM verdicts)", [])?;
            connection.execute("INSERT INTO bases (inputs) VALUES (?)", [serde_json::to_string(basis)?])?;
            Ok(InputsId(connection.last_insert_rowid()))
        })
    }

    /// The stored basis that equals `basis`, which is added if there is none.
    pub fn find_or_add_basis(&self, basis: &impl Serialize) -> Result<InputsId> {
        let (text, find) = (serde_json::to_string(basis)?, "SELECT id FROM bases WHERE inputs = ?");
        self.attempt(|connection| {
            if let Some(id) = connection.query_row(find, [&text], |row| row.get(0)).optional()? {
                return Ok(InputsId(id));
            }
            connection.execute("INSERT INTO bases (inputs) VALUES (?)", [&text])?;
            Ok(InputsId(connection.last_insert_rowid()))
        })
    }

    pub fn forget_basis(&self, basis: InputsId) -> Result<()> {
        self.attempt(|connection| Ok(connection.execute("DELETE FROM bases WHERE id = ?", [basis.0]).map(drop)?))
    }

    /// Finished campaigns, oldest first.
    pub fn past_runs(&self) -> Result<Vec<PastRun>> {
        Ok(self.documents("SELECT id, run FROM runs ORDER BY id")?.into_iter().map(|(_, run)| run).collect())
    }

    pub fn add_past_run(&self, run: &PastRun) -> Result<()> {
        self.attempt(|connection| {
            Ok(connection.execute("INSERT INTO runs (run) VALUES (?)", [serde_json::to_string(run)?]).map(drop)?)
        })
    }

    pub fn note<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        self.attempt(|connection| {
            let text: Option<String> =
                connection.query_row("SELECT value FROM notes WHERE name = ?", [name], |row| row.get(0)).optional()?;
            Ok(text.as_deref().map(serde_json::from_str).transpose()?)
        })
    }

    pub fn set_note(&self, name: &str, value: &impl Serialize) -> Result<()> {
        self.set_notes(&[(name.to_owned(), value)])
    }

    /// Stores all of `notes` or none.
    pub fn set_notes(&self, notes: &[(String, impl Serialize)]) -> Result<()> {
        self.attempt(|connection| {
            let transaction = connection.unchecked_transaction()?;
            for (name, value) in notes {
                transaction
                    .execute("INSERT OR REPLACE INTO notes VALUES (?, ?)", [name, &serde_json::to_string(value)?])?;
            }
            Ok(transaction.commit()?)
        })
    }

    /// The rows of a query that gives a number and a JSON text.
    fn documents<T: DeserializeOwned>(&self, sql: &str) -> Result<Vec<(i64, T)>> {
        self.attempt(|connection| {
            let mut query = connection.prepare(sql)?;
            query
                .query_and_then([], |row| Ok((row.get(0)?, serde_json::from_str(row.get_ref(1)?.as_str()?)?)))?
                .collect()
        })
    }
}
