//! Opens the SQLite file of the results: makes it if it is missing, and sets it aside if it is damaged.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use rusqlite::{Connection, ErrorCode, OpenFlags};

use super::migration::{self, FORMAT, SCHEMA, format_of};
use super::{atomic, json};

const FILE_NAME: &str = "bitmoth.db";
/// Another process may keep the database locked for this long.
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OpenMode {
    /// The file is made if it is missing, and migrated if its format is older.
    Write,
    /// An older format is read as it is, so that looking at results changes nothing.
    Read,
    /// Another machine wrote the file. It may hold anything, and is not ours to change even if it is damaged.
    Untrusted,
}

pub struct DatabaseFile {
    connection: Connection,
    path: PathBuf,
    has_views: bool,
    mode: OpenMode,
}

pub fn path_in(folder: &Path) -> PathBuf {
    folder.join(FILE_NAME)
}

/// A new database gets its name only once it has its tables, so that one without them is known to be damaged.
fn create(path: &Path) -> Result<()> {
    let draft = atomic::draft_for(path, std::os::unix::fs::PermissionsExt::from_mode(0o666))?;
    Connection::open(draft.path())?.execute_batch(&format!("PRAGMA journal_mode = OFF; BEGIN; {SCHEMA} COMMIT;"))?;
    match draft.persist_noclobber(path) {
        Err(refusal) if !path.exists() => Err(refusal.error.into()),
        _ => Ok(()),
    }
}

impl DatabaseFile {
    pub fn open(folder: &Path, mode: OpenMode) -> Result<Self> {
        let path = path_in(folder);
        let mut flags = OpenFlags::default() - OpenFlags::SQLITE_OPEN_CREATE;
        if mode == OpenMode::Untrusted {
            flags = OpenFlags::SQLITE_OPEN_READ_ONLY;
            for name in ["", "-journal", "-wal", "-shm"].map(|suffix| folder.join(format!("{FILE_NAME}{suffix}"))) {
                let is_plain = name.symlink_metadata().ok().is_none_or(|found| found.is_file());
                ensure!(is_plain, "{} is no plain file", name.display());
            }
        } else if mode == OpenMode::Write && !path.exists() {
            create(&path).with_context(|| format!("cannot make {}", path.display()))?;
        }
        let connection =
            Connection::open_with_flags(&path, flags).with_context(|| format!("cannot open {}", path.display()))?;
        let mut file = Self { connection, path, has_views: false, mode };
        let format = file.with(|connection| {
            connection.busy_timeout(BUSY_TIMEOUT)?;
            if mode == OpenMode::Untrusted {
                // A recursive view in the place of a table could make a query run for ever.
                let has_views = connection.prepare("SELECT 1 FROM sqlite_master WHERE type = 'view'")?.exists([])?;
                ensure!(!has_views, "bitmoth did not write it");
            } else {
                // A write-ahead log is unsafe on NFS, so the journal stays.
                connection.execute_batch("PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = NORMAL;")?;
            }
            format_of(connection)
        })?;
        match (format, mode) {
            (0, OpenMode::Write | OpenMode::Read) => return Err(file.set_aside("it is empty")),
            (1, OpenMode::Write) => file.with(migration::migrate)?,
            (1, _) => file.has_views = file.with(migration::add_views).map(|()| true)?,
            _ => json::check_format(&file.path, Some(format), FORMAT)?,
        }
        Ok(file)
    }

    /// Does `work` on the connection. If that shows the file to be damaged, the file is set aside.
    pub fn with<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let ready = if self.has_views { migration::drop_outdated_views(&self.connection) } else { Ok(()) };
        ready.and_then(|()| work(&self.connection)).map_err(|error| {
            match error.downcast_ref::<rusqlite::Error>().and_then(rusqlite::Error::sqlite_error_code) {
                // An error without a code from SQLite means that a row held something that we never write.
                None | Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)
                    if self.mode != OpenMode::Untrusted =>
                {
                    self.set_aside(error)
                }
                _ => anyhow!("cannot use {}: {error}", self.path.display()),
            }
        })
    }

    /// Keeps a damaged database under another name, and returns the error that says so.
    fn set_aside(&self, cause: impl std::fmt::Display) -> anyhow::Error {
        let (path, shown) = (&self.path, self.path.display());
        let mut names = (1..).map(|number| path.with_file_name(format!("{FILE_NAME}.damaged-{number}")));
        let aside = names.find(|name| !name.exists()).unwrap_or_default();
        if let Err(error) = std::fs::rename(path, &aside) {
            return anyhow!("{shown} is damaged ({cause}), and cannot be moved ({error}); move it away, and run again");
        }
        let aside = aside.display();
        let _ = std::fs::rename(format!("{shown}-journal"), format!("{aside}-journal"));
        anyhow!(
            "{shown} is damaged ({cause}), and has been set aside as {aside}; \
             the mutants and waivers are not in it, and the next run judges them anew"
        )
    }
}
