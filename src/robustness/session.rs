//! What all the programs of one command share: Boogie, the workers, and the folder in which runs are stored.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result};
use tokio_util::sync::CancellationToken;

use crate::error::bad_input;
use crate::pool::Pool;
use crate::store::{Database, Folder, FolderKind};
use crate::tools::boogie::Verifier;

#[derive(Debug, Clone, Default)]
pub struct RunnerOptions {
    /// The command that starts Boogie, or only flags for it.
    pub boogie: String,
    /// Boogie reads these files before each program.
    pub preludes: Vec<PathBuf>,
    /// The time limit for each procedure, in seconds.
    pub timeout: Option<u64>,
    /// How many mutants share a process. The default depends on how long the original takes.
    pub batch: Option<usize>,
    /// The stored runs are ignored.
    pub fresh: bool,
}

impl RunnerOptions {
    /// Returns the preludes, with those that the command names.
    pub fn all_preludes(&self) -> Vec<PathBuf> {
        let named = shlex::split(&self.boogie).into_iter().flatten().map(PathBuf::from);
        named.filter(|path| crate::boogie::is_source(path) && path.is_file()).chain(self.preludes.clone()).collect()
    }
}

pub struct BoogieSession {
    pub verifier: Verifier,
    pub options: RunnerOptions,
    pub pool: Pool,
    pub warnings: Vec<String>,
    /// The `boogie` folder within the results, relative to the current folder.
    pub(super) folder: PathBuf,
    pub(super) database: Mutex<Database>,
}

fn results() -> Result<Folder> {
    Folder::choose(Path::new(""), None, FolderKind::Results)
}

/// Opens the database of the current folder's Boogie runs, if there is one.
pub(super) fn existing_database() -> Result<Option<Database>> {
    Database::existing(&results()?.path.join("boogie"))
}

impl BoogieSession {
    pub async fn open(mut options: RunnerOptions, pool: Pool, cancel: &CancellationToken) -> Result<Self> {
        if let Some(odd) = options.preludes.iter().find(|path| !crate::boogie::is_source(path) || !path.is_file()) {
            return Err(bad_input!("--prelude needs a .bpl file, and {} is none", odd.display()));
        }
        // Boogie would take a name that starts with a dash for a flag.
        let preludes = options.preludes.iter().map(|path| path.to_string_lossy());
        let preludes =
            Vec::from_iter(preludes.map(|path| format!("{}{path}", if path.starts_with('-') { "./" } else { "" })));
        let verifier = Verifier::find(&options.boogie, &preludes, options.timeout, cancel).await?;
        let results = results()?;
        let (note, folder) = (results.create()?, results.path.join("boogie"));
        std::fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
        let database = Mutex::new(Database::open(&folder)?);
        let doubt = (verifier.hides_files && !options.fresh).then(|| {
            "no stored run is used, since it is not clear which files --boogie names; make it one simple command"
                .to_owned()
        });
        options.fresh |= verifier.hides_files;
        Ok(Self { verifier, options, pool, warnings: note.into_iter().chain(doubt).collect(), folder, database })
    }
}
