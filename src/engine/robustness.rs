//! The engine of the Boogie tab: it holds one program and its mutants, verifies them, and follows saves.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, anyhow};
use tokio::sync::{OnceCell, mpsc};
use tokio::task::{JoinSet, block_in_place};
use tokio_util::sync::CancellationToken;

use super::folder_watcher::FolderWatcher;
use super::handle::Handle;
use super::if_any;
use super::message::SharedError;
use crate::boogie::{self, DrawRecipe, Rewrite, Variant};
use crate::campaign::digest_of;
use crate::error::bad_input;
use crate::mutant::{Digest, MutantId, Source};
use crate::pool::{Pool, Priority};
use crate::robustness::{self, BoogieRunner, RunnerOptions, Study, StudyJob, Witness, example};

const MAX_LISTED_PROGRAMS: usize = 500;

#[derive(Debug, Clone)]
pub enum Command {
    /// Looks for programs under the current folder.
    Look,
    /// Reads and mutates a program, or the bundled example, and from now on follows saves.
    Open { file: Option<PathBuf>, recipe: DrawRecipe, verify: bool },
    /// Verifies the mutants that have no verdict.
    Verify,
    /// Cancels every job. The results so far are kept.
    Cancel,
    /// Acts on one program ahead of all queued work. `source` is the digest of the file that the program came from.
    Urgent { source: Digest, variant: Arc<Variant>, action: UrgentAction },
}

#[derive(Debug, Clone)]
pub enum UrgentAction {
    /// Applies the rewrite to the program, adds the result as a mutant, and verifies that mutant.
    Apply(Rewrite),
    Rerun,
    /// Shrinks the program's findings, and adds the shrunk programs as mutants.
    Shrink(Vec<Witness>),
}

#[derive(Debug, Clone)]
pub enum Event {
    /// These programs answer a [`Command::Look`].
    Found(Vec<PathBuf>),
    /// A program has been read and mutated, by a command or after a save.
    Opened { file: PathBuf, recipe: DrawRecipe, study: Box<Study>, notes: Vec<String> },
    /// The file cannot be read or parsed. The program that was open stays open.
    Unreadable(SharedError),
    /// The verification of all the mutants has begun.
    Started,
    /// A job reports its progress or a result.
    Work(robustness::Event),
    /// The verification of all the mutants has ended.
    Finished(Result<(), SharedError>),
    /// The user has made a mutant. With `from`, the mutant is a shrunk form of that other mutant.
    Added { variant: Arc<Variant>, from: Option<MutantId> },
    /// A [`Command::Urgent`] for this program has ended.
    Done(MutantId, Result<(), SharedError>),
}

pub fn start(pool: Pool, options: RunnerOptions) -> Handle<Command, Event> {
    Handle::spawn(|inbox, outbox, quit| {
        Engine { pool, options, outbox, quit, open: None, watcher: None, jobs: JoinSet::new() }.serve(inbox)
    })
}

struct Engine {
    pool: Pool,
    options: RunnerOptions,
    outbox: mpsc::Sender<Event>,
    quit: CancellationToken,
    open: Option<OpenProgram>,
    watcher: Option<FolderWatcher>,
    jobs: JoinSet<JobResult>,
}

/// One version of the open file. A save that parses replaces it.
struct OpenProgram {
    file: PathBuf,
    /// The digest of the file when it was last checked, whether or not it parsed.
    seen: Option<Digest>,
    recipe: DrawRecipe,
    source: Arc<Source>,
    /// The original comes first.
    variants: Vec<Arc<Variant>>,
    runner: Arc<OnceCell<Arc<BoogieRunner>>>,
    /// Each version of the file has its own channel, so that no event about an earlier version can arrive.
    channel: (mpsc::Sender<robustness::Event>, mpsc::Receiver<robustness::Event>),
    cancel: CancellationToken,
    is_verifying: bool,
}

enum JobResult {
    Verifying(Result<()>),
    /// The result holds the shrunk programs that the job found.
    Urgent(MutantId, Result<Vec<Arc<Variant>>>),
}

impl Engine {
    async fn serve(mut self, mut inbox: mpsc::UnboundedReceiver<Command>) {
        loop {
            tokio::select! {
                biased;
                () = self.quit.cancelled() => break,
                Some(command) = inbox.recv() => self.handle_command(command).await,
                () = if_any(self.watcher.as_mut().map(FolderWatcher::settled)) => self.reload_if_changed().await,
                // This branch comes before the end of a job, so that all the job's events are passed on first.
                Some(event) = if_any(self.open.as_mut().map(|open| open.channel.1.recv())) => self.emit(Event::Work(event)).await,
                Some(Ok(ended)) = self.jobs.join_next() => self.finish_job(ended).await,
            }
        }
        self.close().await;
    }

    async fn emit(&self, event: Event) {
        let _ = self.outbox.send(event).await;
    }

    /// Ends every job, and waits for its processes.
    async fn close(&mut self) {
        self.open.take().into_iter().for_each(|open| open.cancel.cancel());
        while self.jobs.join_next().await.is_some() {}
    }

    async fn handle_command(&mut self, command: Command) {
        match command {
            Command::Look => self.emit(Event::Found(block_in_place(find_programs))).await,
            Command::Open { file, recipe, verify } => self.open(file, recipe, verify).await,
            Command::Verify => self.verify().await,
            Command::Cancel => {
                let next = self.quit.child_token();
                self.open.iter_mut().for_each(|open| std::mem::replace(&mut open.cancel, next.clone()).cancel());
            }
            Command::Urgent { source, variant, action } => {
                let id = variant.id;
                if let Err(error) = self.start_urgent(source, variant, action).await {
                    self.emit(Event::Done(id, Err(Arc::new(error)))).await;
                }
            }
        }
    }

    async fn open(&mut self, file: Option<PathBuf>, recipe: DrawRecipe, verify: bool) {
        let read = block_in_place(|| {
            let file = file.map_or_else(|| example::unpack(Path::new("")), Ok)?;
            let (seen, (source, original)) = (digest_of(&file), robustness::read_program(&file)?);
            anyhow::Ok((file, seen, source, boogie::generate(original, &recipe)?))
        });
        let (file, seen, source, mut generated) = match read {
            Ok(read) => read,
            Err(error) => return self.emit(Event::Unreadable(Arc::new(error))).await,
        };
        self.close().await;
        generated.notes.extend(self.follow(&file).err().map(|error| format!("{error:#}")));
        let study = Box::new(Study::new(Arc::clone(&source), generated.variants));
        self.open = Some(OpenProgram {
            file: file.clone(),
            seen,
            recipe,
            source,
            variants: study.trials.iter().map(|trial| Arc::clone(&trial.variant)).collect(),
            runner: Arc::default(),
            channel: mpsc::channel(256),
            cancel: self.quit.child_token(),
            is_verifying: false,
        });
        self.emit(Event::Opened { file, recipe, study, notes: generated.notes }).await;
        if verify {
            self.verify().await;
        }
    }

    fn follow(&mut self, file: &Path) -> Result<()> {
        // If the file is a link, saves happen in its target's folder.
        let folders = [std::path::absolute(file)?, file.canonicalize()?].map(|file| file.parent().map(Path::to_owned));
        let watcher = self.watcher.take().map_or_else(FolderWatcher::new, Ok)?;
        let watcher = self.watcher.insert(watcher);
        watcher.follow(folders.into_iter().flatten().collect());
        // The file may have been saved since it was read.
        watcher.trigger();
        Ok(())
    }

    async fn reload_if_changed(&mut self) {
        let Some(open) = &mut self.open else { return };
        let now = digest_of(&open.file);
        if std::mem::replace(&mut open.seen, now) != now {
            let (file, recipe) = (open.file.clone(), open.recipe);
            self.open(Some(file), recipe, true).await;
        }
    }

    /// Prepares a job for the open program. The first job sets up the runner, which all of them share.
    fn job(&self, priority: Priority) -> Result<impl Future<Output = Result<StudyJob>> + use<>> {
        let open = self.open.as_ref().ok_or_else(|| anyhow!("no program is open"))?;
        let (cell, cancel, events) = (Arc::clone(&open.runner), open.cancel.child_token(), open.channel.0.clone());
        let (source, original) = (Arc::clone(&open.source), Arc::clone(&open.variants[0]));
        let (options, pool) = (self.options.clone(), self.pool.clone());
        Ok(async move {
            let set_up =
                async || BoogieRunner::open(source, original, options, pool, events, &cancel).await.map(Arc::new);
            Ok(StudyJob { runner: Arc::clone(cell.get_or_try_init(set_up).await?), priority, cancel })
        })
    }

    async fn verify(&mut self) {
        let (Ok(job), Some(open)) = (self.job(Priority::Queued), &mut self.open) else { return };
        if !std::mem::replace(&mut open.is_verifying, true) {
            let mutants = open.variants[1..].to_vec();
            self.emit(Event::Started).await;
            let work = async move { job.await?.verify(&mutants, false).await };
            self.jobs.spawn(async move { JobResult::Verifying(work.await) });
        }
    }

    async fn start_urgent(&mut self, source: Digest, mut variant: Arc<Variant>, action: UrgentAction) -> Result<()> {
        if self.open.as_ref().is_none_or(|open| open.source.digest() != source) {
            return Err(bad_input!("the file has changed meanwhile; try again"));
        }
        if let UrgentAction::Apply(rewrite) = action {
            variant =
                Arc::new(variant.after(&[rewrite])?.ok_or_else(|| bad_input!("the operator does not apply there"))?);
            self.add(&variant, None).await;
        }
        let job = self.job(Priority::Urgent)?;
        let (id, work) = (variant.id, async move { run_urgent(job.await?, &variant, action).await });
        self.jobs.spawn(async move { JobResult::Urgent(id, work.await) });
        Ok(())
    }

    async fn add(&mut self, variant: &Arc<Variant>, from: Option<MutantId>) {
        if let Some(open) = self.open.as_mut().filter(|open| open.variants.iter().all(|known| known.id != variant.id)) {
            open.variants.push(Arc::clone(variant));
        }
        self.emit(Event::Added { variant: Arc::clone(variant), from }).await;
    }

    async fn finish_job(&mut self, ended: JobResult) {
        // The job may have sent events and ended between two polls of the channel.
        while let Some(event) = self.open.as_mut().and_then(|open| open.channel.1.try_recv().ok()) {
            self.emit(Event::Work(event)).await;
        }
        match ended {
            JobResult::Verifying(result) => {
                self.open.iter_mut().for_each(|open| open.is_verifying = false);
                self.emit(Event::Finished(result.map_err(Arc::new))).await;
            }
            JobResult::Urgent(id, result) => {
                for shrunk in result.iter().flatten() {
                    self.add(shrunk, Some(id)).await;
                    // The shrunk program's runs are stored, so this job only sends them to the front end.
                    let (Ok(job), shrunk) = (self.job(Priority::Urgent), Arc::clone(shrunk)) else { break };
                    self.jobs.spawn(async move {
                        let work = async { job.await?.settle_and_shrink(&shrunk).await };
                        JobResult::Urgent(shrunk.id, work.await.map(|()| Vec::new()))
                    });
                }
                self.emit(Event::Done(id, result.map(drop).map_err(Arc::new))).await;
            }
        }
    }
}

/// Returns the shrunk programs that the action has found.
async fn run_urgent(job: StudyJob, variant: &Arc<Variant>, action: UrgentAction) -> Result<Vec<Arc<Variant>>> {
    let mut shrunk = Vec::new();
    match action {
        UrgentAction::Apply(_) | UrgentAction::Rerun => {
            _ = job.settle(variant, matches!(action, UrgentAction::Rerun)).await?
        }
        UrgentAction::Shrink(witnesses) => {
            for witness in witnesses {
                shrunk.extend(job.shrink(variant, &witness).await?.filter(|shorter| shorter.id != variant.id));
            }
        }
    }
    Ok(shrunk)
}

/// Lists the Boogie programs under the current folder, outside hidden folders and bitmoth's own folders.
fn find_programs() -> Vec<PathBuf> {
    let is_open = |entry: &walkdir::DirEntry| {
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        entry.depth() == 0 || !is_hidden && !entry.path().join(crate::store::MARK).exists()
    };
    let entries = walkdir::WalkDir::new(".").max_depth(4).sort_by_file_name().into_iter().filter_entry(is_open);
    let paths = entries.flatten().take(100 * MAX_LISTED_PROGRAMS).map(walkdir::DirEntry::into_path);
    let files = paths.filter(|path| boogie::is_source(path));
    files.take(MAX_LISTED_PROGRAMS).map(|path| path.strip_prefix(".").unwrap_or(&path).to_owned()).collect()
}
