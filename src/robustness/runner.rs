//! Runs Boogie on the workers and stores the runs, so that a program that was verified before is not verified again.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tokio::sync::mpsc;
use tokio::task::block_in_place;
use tokio_util::sync::CancellationToken;

use super::compare::BoogieRun;
use super::event::Event;
use super::session::BoogieSession;
use crate::boogie::{self, Body, Variant};
use crate::error::KnownError;
use crate::mutant::{Digest, MutantId, Source};
use crate::pool::{Priority, lock};
use crate::store::atomic;
use crate::store::mugie_folders::file_names;
use crate::tools::boogie::{BoogieError, BoogieInput, Verifier};

const MAX_LOG_BYTES: usize = 256 << 10;

/// Something to give to Boogie. Its runs are stored under its files and its flags.
pub(super) trait Verifiable: Sync {
    fn id(&self) -> MutantId;
    fn files(&self) -> Vec<Vec<u8>>;
    /// Only those with the same flags can share a process.
    fn flags(&self) -> Vec<String>;
    fn bodies(&self) -> Vec<Body>;
}

impl Verifiable for Variant {
    fn id(&self) -> MutantId {
        self.id
    }

    fn files(&self) -> Vec<Vec<u8>> {
        self.program.files()
    }

    fn flags(&self) -> Vec<String> {
        self.solver_seed().map(Verifier::seed_flags).unwrap_or_default()
    }

    fn bodies(&self) -> Vec<Body> {
        self.program.bodies()
    }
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

/// Verifies one program, and whatever is made from it.
pub struct BoogieRunner {
    pub(super) session: Arc<BoogieSession>,
    pub(super) source: Arc<Source>,
    pub(super) original: Arc<Variant>,
    events: mpsc::Sender<Event>,
    cache: Mutex<RunCache>,
    has_met_outdated_runs: AtomicBool,
}

/// Returns the stem of the program's file name, with `_` for each character that is unsafe to give to Boogie.
pub fn stem(source: &Source) -> String {
    let stem = Path::new(source.path()).file_stem().unwrap_or_default().to_string_lossy();
    stem.replace(|letter: char| !letter.is_ascii_alphanumeric() && !"-_.".contains(letter), "_")
}

impl BoogieRunner {
    pub fn new(
        session: Arc<BoogieSession>,
        source: Arc<Source>,
        original: Arc<Variant>,
        events: mpsc::Sender<Event>,
    ) -> Self {
        Self {
            session,
            source,
            original,
            events,
            cache: Mutex::default(),
            has_met_outdated_runs: AtomicBool::default(),
        }
    }

    /// Sends an event to the front end. It is not an error if the front end has gone away.
    pub(super) async fn emit(&self, event: Event) {
        let _ = self.events.send(event).await;
    }

    fn key(&self, program: &impl Verifiable) -> Digest {
        let text = program.files().iter().fold(self.session.verifier.identity, Digest::and);
        program.flags().iter().fold(text, Digest::and)
    }

    async fn stored_runs(&self, key: Digest) -> Result<Vec<Arc<BoogieRun>>> {
        let runs: Vec<Arc<BoogieRun>> =
            if self.session.options.fresh { Vec::new() } else { lock(&self.session.database).boogie_runs(key)? };
        if !runs.iter().any(|run| run.is_outdated()) {
            return Ok(runs);
        }
        if !self.has_met_outdated_runs.swap(true, Ordering::Relaxed) {
            let warning = "an earlier release stored failed proofs without their assertions; those are verified again";
            self.emit(Event::Warning(warning.to_owned())).await;
        }
        Ok(Vec::new())
    }

    pub(super) async fn lock_runs(&self, program: &impl Verifiable) -> Result<LockedRuns> {
        let key = self.key(program);
        let known = lock(&self.cache).get(&key).cloned();
        let entry = match known {
            Some(entry) => entry,
            None => {
                let runs = self.stored_runs(key).await?;
                Arc::clone(lock(&self.cache).entry(key).or_insert_with(|| Arc::new(runs.into())))
            }
        };
        Ok(entry.lock_owned().await)
    }

    pub(super) fn add(&self, program: &impl Verifiable, locked: &mut LockedRuns, run: BoogieRun) -> Result<()> {
        locked.push(Arc::new(run));
        block_in_place(|| lock(&self.session.database).store_boogie_runs(&[(self.key(program), locked.clone())]))
    }

    /// Stores each run whose program has no run yet, in one write to the disk.
    pub(super) async fn add_first(&self, runs: Vec<(&impl Verifiable, BoogieRun)>) -> Result<()> {
        let mut notes = Vec::new();
        for (program, run) in runs {
            let mut locked = self.lock_runs(program).await?;
            if locked.is_empty() {
                locked.push(Arc::new(run));
                notes.push((self.key(program), locked.clone()));
            }
        }
        block_in_place(|| lock(&self.session.database).store_boogie_runs(&notes))
    }

    /// Writes a file that belongs to `variant` into the results folder, and returns its path.
    pub(super) fn save_file(&self, variant: &Variant, name: &str, text: &[u8]) -> Result<PathBuf> {
        let folder = self.session.folder.join(self.key(variant).to_string());
        std::fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
        let path = folder.join(name);
        if std::fs::read(&path).ok().as_deref() != Some(text) {
            atomic::write(&path, |out| std::io::Write::write_all(out, text))?;
        }
        Ok(path)
    }

    /// Writes a finding's program into the results folder, and returns the command that verifies it.
    pub(super) fn save_program(&self, variant: &Variant) -> Result<String> {
        let texts = variant.files();
        let save = |(name, text): (String, Vec<u8>)| Ok(self.save_file(variant, &name, &text)?.display().to_string());
        let paths = file_names(&stem(&self.source), texts.len()).into_iter().zip(texts).map(save);
        Ok(self.session.verifier.command_for(&variant.flags(), &paths.collect::<Result<Vec<_>>>()?))
    }

    /// Runs one Boogie process on `programs`, and stores nothing. `usual` is how long the original took.
    pub(super) async fn verify(
        &self,
        programs: &[&impl Verifiable],
        usual: Duration,
        priority: Priority,
        cancel: &CancellationToken,
    ) -> Result<Vec<RunResult>> {
        let lease =
            cancel.run_until_cancelled(self.session.pool.lease(priority)).await.ok_or(KnownError::Interrupted)?;
        let (worker, alone) = (lease.worker, programs.len() == 1);
        let scratch = crate::tools::scratch()?;
        let folders: Vec<_> =
            (0..programs.len()).map(|number| format!("{}/{number}/", scratch.path().display())).collect();
        let mut inputs = Vec::new();
        for (program, folder) in programs.iter().zip(&folders) {
            // In a batch each file is a program, so two files are joined. Boogie reads the joined text the same way.
            let texts = if alone { program.files() } else { vec![program.files().join(&b'\n')] };
            let paths = file_names(&stem(&self.source), texts.len()).into_iter().map(|name| format!("{folder}{name}"));
            let files: Vec<_> = paths.zip(texts.into_iter().map(boogie::with_true_positions)).collect();
            let write = |()| files.iter().try_for_each(|(path, text)| std::fs::write(path, text));
            std::fs::create_dir(folder).and_then(write).with_context(|| format!("cannot write in {folder}"))?;
            inputs.push(BoogieInput { files, bodies: program.bodies() });
        }
        let tidy = |text: &str| folders.iter().fold(text.to_owned(), |text, folder| text.replace(folder, ""));

        self.emit(Event::Worker { worker, programs: programs.iter().map(|program| program.id()).collect() }).await;
        let (started, flags) = (Instant::now(), programs[0].flags());
        let stream = |lines: String| _ = self.events.try_send(Event::Output { worker, lines: tidy(&lines) });
        let outputs = self.session.verifier.run(&inputs, &flags, usual, cancel, stream).await;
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
