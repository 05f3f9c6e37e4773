//! Runs Boogie on the workers and stores the runs, so that a program that was verified before is not verified again.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tokio::sync::mpsc;
use tokio::task::block_in_place;
use tokio_util::sync::CancellationToken;

use super::compare::BoogieRun;
use super::event::Event;
use crate::boogie::Variant;
use crate::error::KnownError;
use crate::mutant::{Digest, Source};
use crate::pool::{Pool, Priority, lock};
use crate::store::mugie_folders::file_names;
use crate::store::{Database, Folder, FolderKind, atomic};
use crate::tools::boogie::{BoogieError, BoogieInput, Verifier};

const MAX_LOG_BYTES: usize = 256 << 10;

#[derive(Debug, Clone, Default)]
pub struct RunnerOptions {
    /// The command that starts Boogie, or only flags for it.
    pub boogie: String,
    /// The time limit for each procedure, in seconds.
    pub timeout: Option<u64>,
    /// How many mutants share a process. The default depends on how long the original takes.
    pub batch: Option<usize>,
    /// The stored runs are ignored.
    pub fresh: bool,
}

/// A program's runs. A job holds this lock while it makes a run, so that two jobs do not make the same one.
pub(super) type LockedRuns = tokio::sync::OwnedMutexGuard<Vec<Arc<BoogieRun>>>;
pub(super) type RunResult = Result<BoogieRun, FailedRun>;
type RunCache = HashMap<Digest, Arc<tokio::sync::Mutex<Vec<Arc<BoogieRun>>>>>;

/// A run that gave no result, and what it printed.
#[derive(Debug, thiserror::Error)]
#[error("{error}")]
pub(super) struct FailedRun {
    pub error: BoogieError,
    pub log: String,
}

pub struct BoogieRunner {
    pub(super) verifier: Verifier,
    pub(super) options: RunnerOptions,
    pub(super) pool: Pool,
    pub(super) source: Arc<Source>,
    pub(super) original: Arc<Variant>,
    events: mpsc::Sender<Event>,
    /// The `boogie` folder within the results, relative to the current folder.
    folder: PathBuf,
    database: Mutex<Database>,
    cache: Mutex<RunCache>,
}

/// Returns the stem of the program's file name, with `_` for each character that is unsafe to give to Boogie.
pub fn stem(source: &Source) -> String {
    let stem = Path::new(source.path()).file_stem().unwrap_or_default().to_string_lossy();
    stem.replace(|letter: char| !letter.is_ascii_alphanumeric() && !"-_.".contains(letter), "_")
}

impl BoogieRunner {
    pub async fn open(
        source: Arc<Source>,
        original: Arc<Variant>,
        mut options: RunnerOptions,
        pool: Pool,
        events: mpsc::Sender<Event>,
        cancel: &CancellationToken,
    ) -> Result<Self> {
        let verifier = Verifier::find(&options.boogie, options.timeout, cancel).await?;
        let results = Folder::choose(Path::new(""), None, FolderKind::Results)?;
        let (note, folder) = (results.create()?, results.path.join("boogie"));
        std::fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
        let database = Database::open(&folder)?;
        let found = Event::Verifier { version: verifier.version.clone(), command: verifier.command.clone() };
        let doubt = (verifier.hides_files && !options.fresh).then(|| {
            "no stored run is used, since it is not clear which files --boogie names; make it one simple command"
                .to_owned()
        });
        options.fresh |= verifier.hides_files;
        for event in note.into_iter().chain(doubt).map(Event::Warning).chain([found]) {
            let _ = events.send(event).await;
        }
        let (database, cache) = (Mutex::new(database), Mutex::default());
        Ok(Self { verifier, options, pool, source, original, events, folder, database, cache })
    }

    /// Sends an event to the front end. It is not an error if the front end has gone away.
    pub(super) async fn emit(&self, event: Event) {
        let _ = self.events.send(event).await;
    }

    fn key(&self, variant: &Variant) -> Digest {
        variant.program.files().iter().fold(self.verifier.identity, Digest::and)
    }

    pub(super) async fn lock_runs(&self, variant: &Variant) -> Result<LockedRuns> {
        let key = self.key(variant);
        let known = lock(&self.cache).get(&key).cloned();
        let entry = match known {
            Some(entry) => entry,
            None => {
                let runs = if self.options.fresh { Vec::new() } else { lock(&self.database).boogie_runs(key)? };
                Arc::clone(lock(&self.cache).entry(key).or_insert_with(|| Arc::new(runs.into())))
            }
        };
        Ok(entry.lock_owned().await)
    }

    pub(super) fn add(&self, variant: &Variant, locked: &mut LockedRuns, run: BoogieRun) -> Result<()> {
        locked.push(Arc::new(run));
        block_in_place(|| lock(&self.database).store_boogie_runs(&[(self.key(variant), locked.clone())]))
    }

    /// Stores each run whose program has no run yet, in one write to the disk.
    pub(super) async fn add_first(&self, runs: Vec<(&Variant, BoogieRun)>) -> Result<()> {
        let mut notes = Vec::new();
        for (variant, run) in runs {
            let mut locked = self.lock_runs(variant).await?;
            if locked.is_empty() {
                locked.push(Arc::new(run));
                notes.push((self.key(variant), locked.clone()));
            }
        }
        block_in_place(|| lock(&self.database).store_boogie_runs(&notes))
    }

    /// Writes a finding's program into the results folder, and returns the command that verifies it.
    pub(super) fn save_program(&self, variant: &Variant) -> Result<String> {
        let (texts, folder) = (variant.program.files(), self.folder.join(self.key(variant).to_string()));
        std::fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
        let paths: Vec<_> = file_names(&stem(&self.source), texts.len()).iter().map(|name| folder.join(name)).collect();
        let is_stale = |(path, text): &(&PathBuf, Vec<u8>)| std::fs::read(path).ok().as_ref() != Some(text);
        for (path, text) in paths.iter().zip(texts).filter(is_stale) {
            atomic::write(path, |out| std::io::Write::write_all(out, &text))?;
        }
        Ok(self.verifier.command_for(&paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>()))
    }

    /// Runs one Boogie process on `variants`, and stores nothing. `usual` is how long the original took.
    pub(super) async fn verify(
        &self,
        variants: &[&Variant],
        usual: Duration,
        priority: Priority,
        cancel: &CancellationToken,
    ) -> Result<Vec<RunResult>> {
        let lease = cancel.run_until_cancelled(self.pool.lease(priority)).await.ok_or(KnownError::Interrupted)?;
        let (worker, alone) = (lease.worker, variants.len() == 1);
        let scratch = crate::tools::scratch()?;
        let folders: Vec<_> =
            (0..variants.len()).map(|number| format!("{}/{number}/", scratch.path().display())).collect();
        let mut inputs = Vec::new();
        for (variant, folder) in variants.iter().zip(&folders) {
            // In a batch each file is a program, so two files are joined. Boogie reads the joined text the same way.
            let texts = if alone { variant.program.files() } else { vec![variant.program.files().join(&b'\n')] };
            let files: Vec<_> =
                file_names(&stem(&self.source), texts.len()).iter().map(|name| format!("{folder}{name}")).collect();
            let write = |()| files.iter().zip(&texts).try_for_each(|(file, text)| std::fs::write(file, text));
            std::fs::create_dir(folder).and_then(write).with_context(|| format!("cannot write in {folder}"))?;
            inputs.push(BoogieInput { files, bodies: variant.program.bodies() });
        }
        let tidy = |text: &str| folders.iter().fold(text.to_owned(), |text, folder| text.replace(folder, ""));

        self.emit(Event::Worker { worker, programs: variants.iter().map(|variant| variant.id).collect() }).await;
        let started = Instant::now();
        let stream = |lines: String| _ = self.events.try_send(Event::Output { worker, lines: tidy(&lines) });
        let outputs = self.verifier.run(&inputs, scratch.path(), usual, cancel, stream).await;
        let seconds = started.elapsed().as_secs_f64();
        self.emit(Event::Worker { worker, programs: Vec::new() }).await;
        let runs = outputs?.into_iter().map(|output| {
            let mut log = tidy(&output.log);
            log.truncate(log.floor_char_boundary(MAX_LOG_BYTES));
            match output.proofs {
                Ok(proofs) => Ok(BoogieRun { proofs, alone, seconds, was_stopped: output.was_stopped, log }),
                Err(BoogieError::Rejected(cause)) => Err(FailedRun { error: BoogieError::Rejected(tidy(&cause)), log }),
                Err(BoogieError::Broken(cause)) => Err(FailedRun { error: BoogieError::Broken(tidy(&cause)), log }),
            }
        });
        Ok(runs.collect())
    }
}
