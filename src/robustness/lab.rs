//! Boogie, the workers, and the stored runs. A program that has been verified before is not verified again.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tokio::sync::mpsc;
use tokio::task::block_in_place;
use tokio_util::sync::CancellationToken;

use super::compare::Run;
use super::event::Event;
use crate::boogie::Variant;
use crate::error::KnownError;
use crate::mutant::{Digest, Source};
use crate::pool::{Pool, Priority};
use crate::store::numbered::file_names;
use crate::store::{Database, Folder, FolderKind, atomic, json};
use crate::tools::boogie::{Input, Trouble, Verifier};

/// Of the runs in the database.
const FORMAT: u32 = 1;
const LONGEST_LOG: usize = 256 << 10;

#[derive(Debug, Clone, Default)]
pub struct Options {
    /// The command that starts Boogie, or only flags for it.
    pub boogie: String,
    /// Seconds for each procedure.
    pub timeout: Option<u64>,
    /// How many mutants share a process. By default it follows from how long the original takes.
    pub batch: Option<usize>,
    /// Ignore the stored runs.
    pub fresh: bool,
}

/// A program's runs. Whoever adds one holds the lock meanwhile, so that two jobs do not make the same run.
pub(super) type Record = tokio::sync::OwnedMutexGuard<Vec<Arc<Run>>>;
type Records = HashMap<Digest, Arc<tokio::sync::Mutex<Vec<Arc<Run>>>>>;

/// A run that gave no result, and what it printed.
#[derive(Debug, thiserror::Error)]
#[error("{trouble}")]
pub(super) struct Mishap {
    pub trouble: Trouble,
    pub log: String,
}

pub struct Lab {
    pub(super) verifier: Verifier,
    pub(super) options: Options,
    pub(super) pool: Pool,
    pub(super) source: Arc<Source>,
    pub(super) original: Arc<Variant>,
    events: mpsc::Sender<Event>,
    /// In the results folder, as seen from the current one.
    folder: PathBuf,
    database: Mutex<Database>,
    records: Mutex<Records>,
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The program's own name, where that is safe to give to Boogie.
pub fn stem(source: &Source) -> String {
    let stem = Path::new(source.path()).file_stem().unwrap_or_default().to_string_lossy();
    stem.replace(|letter: char| !letter.is_ascii_alphanumeric() && !"-_.".contains(letter), "_")
}

impl Lab {
    pub async fn open(
        source: Arc<Source>,
        original: Arc<Variant>,
        mut options: Options,
        pool: Pool,
        events: mpsc::Sender<Event>,
        cancel: &CancellationToken,
    ) -> Result<Self> {
        let verifier = Verifier::find(&options.boogie, options.timeout, cancel).await?;
        let results = Folder::choose(Path::new(""), None, FolderKind::Results)?;
        let (note, folder) = (results.create()?, results.path.join("boogie"));
        std::fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
        let database = Database::open(&folder)?;
        match database.note("boogie format")? {
            Some(format) => json::check_format(&folder, format, FORMAT)?,
            None => database.set_note("boogie format", &FORMAT)?,
        }
        let found = Event::Verifier { version: verifier.version.clone(), command: verifier.command.clone() };
        let doubt = (verifier.hides_files && !options.fresh).then(|| {
            "no stored run is used, since it is not clear which files --boogie names; make it one simple command"
                .to_owned()
        });
        options.fresh |= verifier.hides_files;
        for event in note.into_iter().chain(doubt).map(Event::Warning).chain([found]) {
            let _ = events.send(event).await;
        }
        let (database, records) = (Mutex::new(database), Mutex::default());
        Ok(Self { verifier, options, pool, source, original, events, folder, database, records })
    }

    /// A front end that has gone away is no error.
    pub(super) async fn tell(&self, event: Event) {
        let _ = self.events.send(event).await;
    }

    fn key(&self, variant: &Variant) -> Digest {
        variant.files().iter().fold(self.verifier.identity, Digest::and)
    }

    pub(super) async fn record(&self, variant: &Variant) -> Result<Record> {
        let key = self.key(variant);
        let known = lock(&self.records).get(&key).cloned();
        let record = match known {
            Some(record) => record,
            None => {
                let stored =
                    if self.options.fresh { None } else { lock(&self.database).note(&format!("runs {key}"))? };
                Arc::clone(
                    lock(&self.records).entry(key).or_insert_with(|| Arc::new(stored.unwrap_or_else(Vec::new).into())),
                )
            }
        };
        Ok(record.lock_owned().await)
    }

    pub(super) fn add(&self, variant: &Variant, record: &mut Record, run: Run) -> Result<()> {
        record.push(Arc::new(run));
        block_in_place(|| lock(&self.database).set_note(&format!("runs {}", self.key(variant)), &**record))
    }

    /// Gives each program that has no run yet its first, in one write to the disk.
    pub(super) async fn add_first(&self, runs: Vec<(&Variant, Run)>) -> Result<()> {
        let mut notes = Vec::new();
        for (variant, run) in runs {
            let mut record = self.record(variant).await?;
            if record.is_empty() {
                record.push(Arc::new(run));
                notes.push((format!("runs {}", self.key(variant)), record.clone()));
            }
        }
        block_in_place(|| lock(&self.database).set_notes(&notes))
    }

    /// Writes a finding's program among the results, and gives the command that verifies it.
    pub(super) fn keep(&self, variant: &Variant) -> Result<String> {
        let (texts, folder) = (variant.files(), self.folder.join(self.key(variant).to_string()));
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
    ) -> Result<Vec<Result<Run, Mishap>>> {
        let lease = cancel.run_until_cancelled(self.pool.lease(priority)).await.ok_or(KnownError::Interrupted)?;
        let (worker, alone) = (lease.worker, variants.len() == 1);
        let scratch = crate::tools::scratch()?;
        let folders: Vec<_> =
            (0..variants.len()).map(|number| format!("{}/{number}/", scratch.path().display())).collect();
        let mut inputs = Vec::new();
        for (variant, folder) in variants.iter().zip(&folders) {
            // In a batch each file is a program. Boogie makes of two files what it makes of the one after the other.
            let texts = if alone { variant.files() } else { vec![variant.files().join(&b'\n')] };
            let files: Vec<_> =
                file_names(&stem(&self.source), texts.len()).iter().map(|name| format!("{folder}{name}")).collect();
            let write = |()| files.iter().zip(&texts).try_for_each(|(file, text)| std::fs::write(file, text));
            std::fs::create_dir(folder).and_then(write).with_context(|| format!("cannot write in {folder}"))?;
            inputs.push(Input { files, bodies: variant.bodies() });
        }
        let tidy = |text: &str| folders.iter().fold(text.to_owned(), |text, folder| text.replace(folder, ""));

        self.tell(Event::Worker { worker, programs: variants.iter().map(|variant| variant.id).collect() }).await;
        let started = Instant::now();
        let stream = |lines: String| _ = self.events.try_send(Event::Output { worker, lines: tidy(&lines) });
        let answers = self.verifier.run(&inputs, scratch.path(), usual, cancel, stream).await;
        let seconds = started.elapsed().as_secs_f64();
        self.tell(Event::Worker { worker, programs: Vec::new() }).await;
        let runs = answers?.into_iter().map(|answer| {
            let mut log = tidy(&answer.log);
            log.truncate(log.floor_char_boundary(LONGEST_LOG));
            match answer.proofs {
                Ok(proofs) => Ok(Run { proofs, alone, seconds, was_stopped: answer.was_stopped, log }),
                Err(Trouble::Rejected(cause)) => Err(Mishap { trouble: Trouble::Rejected(tidy(&cause)), log }),
                Err(Trouble::Broken(cause)) => Err(Mishap { trouble: Trouble::Broken(tidy(&cause)), log }),
            }
        });
        Ok(runs.collect())
    }
}
