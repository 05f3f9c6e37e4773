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
use super::message::Failure;
use crate::boogie::{self, Recipe, Step, Variant};
use crate::campaign::digest_of;
use crate::error::bad_input;
use crate::mutant::{Digest, MutantId, Source};
use crate::pool::{Pool, Priority};
use crate::robustness::{self, Job, Lab, Options, Study, Witness, example};

/// The most programs that are offered.
const MOST_FOUND: usize = 500;

#[derive(Debug, Clone)]
pub enum Command {
    /// Looks for programs under the current folder.
    Look,
    /// Reads and mutates a program, or the bundled example, and from now on follows saves.
    Open {
        file: Option<PathBuf>,
        recipe: Recipe,
        verify: bool,
    },
    /// Verifies whatever has no verdict.
    Verify,
    Cancel,
    /// Something to do with one program, ahead of all others. `source` is the digest of the file that it came from.
    Urgent {
        source: Digest,
        variant: Arc<Variant>,
        task: Task,
    },
}

#[derive(Debug, Clone)]
pub enum Task {
    /// Adds the mutant that this step makes of it, and verifies that.
    Apply(Step),
    Rerun,
    /// Adds the shrunk forms of its findings as mutants.
    Shrink(Vec<Witness>),
}

#[derive(Debug, Clone)]
pub enum Event {
    Found(Vec<PathBuf>),
    Opened {
        file: PathBuf,
        recipe: Recipe,
        study: Box<Study>,
        notes: Vec<String>,
    },
    /// The file cannot be read or parsed. What was open stays.
    Unreadable(Failure),
    Started,
    Work(robustness::Event),
    Finished(Result<(), Failure>),
    /// A mutant that the user made, or with `from`, a shrunk form of that one.
    Added {
        variant: Arc<Variant>,
        from: Option<MutantId>,
    },
    /// The end of a [`Command::Urgent`] for this program.
    Done(MutantId, Result<(), Failure>),
}

pub fn start(pool: Pool, options: Options) -> Handle<Command, Event> {
    Handle::spawn(|inbox, outbox, quit| {
        Engine { pool, options, outbox, quit, open: None, watcher: None, jobs: JoinSet::new() }.serve(inbox)
    })
}

struct Engine {
    pool: Pool,
    options: Options,
    outbox: mpsc::Sender<Event>,
    quit: CancellationToken,
    open: Option<Open>,
    watcher: Option<FolderWatcher>,
    jobs: JoinSet<Ended>,
}

/// One reading of the file.
struct Open {
    file: PathBuf,
    /// Of the file as it was last looked at, whether or not it parsed.
    seen: Option<Digest>,
    recipe: Recipe,
    source: Arc<Source>,
    /// The original first.
    variants: Vec<Arc<Variant>>,
    lab: Arc<OnceCell<Arc<Lab>>>,
    /// A channel of its own, so that nothing about an earlier reading can arrive.
    channel: (mpsc::Sender<robustness::Event>, mpsc::Receiver<robustness::Event>),
    cancel: CancellationToken,
    is_verifying: bool,
}

enum Ended {
    Verifying(Result<()>),
    /// With the shrunk forms that it found.
    Urgent(MutantId, Result<Vec<Arc<Variant>>>),
}

impl Engine {
    async fn serve(mut self, mut inbox: mpsc::UnboundedReceiver<Command>) {
        loop {
            tokio::select! {
                biased;
                () = self.quit.cancelled() => break,
                Some(command) = inbox.recv() => self.obey(command).await,
                () = if_any(self.watcher.as_mut().map(FolderWatcher::settled)) => self.look_at_file().await,
                // Before the end of a job, so that all it has said is passed on first.
                Some(event) = if_any(self.open.as_mut().map(|open| open.channel.1.recv())) => self.emit(Event::Work(event)).await,
                Some(Ok(ended)) = self.jobs.join_next() => self.wind_up(ended).await,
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

    async fn obey(&mut self, command: Command) {
        match command {
            Command::Look => self.emit(Event::Found(block_in_place(programs))).await,
            Command::Open { file, recipe, verify } => self.open(file, recipe, verify).await,
            Command::Verify => self.verify().await,
            Command::Cancel => {
                let next = self.quit.child_token();
                self.open.iter_mut().for_each(|open| std::mem::replace(&mut open.cancel, next.clone()).cancel());
            }
            Command::Urgent { source, variant, task } => {
                let id = variant.id;
                if let Err(error) = self.hurry(source, variant, task).await {
                    self.emit(Event::Done(id, Err(Arc::new(error)))).await;
                }
            }
        }
    }

    async fn open(&mut self, file: Option<PathBuf>, recipe: Recipe, verify: bool) {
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
        self.open = Some(Open {
            file: file.clone(),
            seen,
            recipe,
            source,
            variants: study.trials.iter().map(|trial| Arc::clone(&trial.variant)).collect(),
            lab: Arc::default(),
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
        // A link to a file elsewhere is saved there.
        let folders = [std::path::absolute(file)?, file.canonicalize()?].map(|file| file.parent().map(Path::to_owned));
        let watcher = self.watcher.take().map_or_else(FolderWatcher::new, Ok)?;
        let watcher = self.watcher.insert(watcher);
        watcher.follow(folders.into_iter().flatten().collect());
        // It may have been saved since it was read.
        watcher.trigger();
        Ok(())
    }

    async fn look_at_file(&mut self) {
        let Some(open) = &mut self.open else { return };
        let now = digest_of(&open.file);
        if std::mem::replace(&mut open.seen, now) != now {
            let (file, recipe) = (open.file.clone(), open.recipe);
            self.open(Some(file), recipe, true).await;
        }
    }

    /// A job in the open program's lab, which the first job sets up.
    fn job(&self, priority: Priority) -> Result<impl Future<Output = Result<Job>> + use<>> {
        let open = self.open.as_ref().ok_or_else(|| anyhow!("no program is open"))?;
        let (cell, cancel, events) = (Arc::clone(&open.lab), open.cancel.child_token(), open.channel.0.clone());
        let (source, original) = (Arc::clone(&open.source), Arc::clone(&open.variants[0]));
        let (options, pool) = (self.options.clone(), self.pool.clone());
        Ok(async move {
            let set_up = async || Lab::open(source, original, options, pool, events, &cancel).await.map(Arc::new);
            Ok(Job { lab: Arc::clone(cell.get_or_try_init(set_up).await?), priority, cancel })
        })
    }

    async fn verify(&mut self) {
        let (Ok(job), Some(open)) = (self.job(Priority::Queued), &mut self.open) else { return };
        if !std::mem::replace(&mut open.is_verifying, true) {
            let mutants = open.variants[1..].to_vec();
            self.emit(Event::Started).await;
            self.jobs.spawn(async move { Ended::Verifying(async { job.await?.verify(&mutants, false).await }.await) });
        }
    }

    async fn hurry(&mut self, source: Digest, mut variant: Arc<Variant>, task: Task) -> Result<()> {
        if self.open.as_ref().is_none_or(|open| open.source.digest() != source) {
            return Err(bad_input!("the file has changed meanwhile; try again"));
        }
        if let Task::Apply(step) = task {
            variant = Arc::new(variant.after(&[step])?.ok_or_else(|| bad_input!("the operator does not apply there"))?);
            self.add(&variant, None).await;
        }
        let job = self.job(Priority::Urgent)?;
        self.jobs.spawn(async move { Ended::Urgent(variant.id, carry_out(job, &variant, task).await) });
        Ok(())
    }

    async fn add(&mut self, variant: &Arc<Variant>, from: Option<MutantId>) {
        if let Some(open) = self.open.as_mut().filter(|open| open.variants.iter().all(|known| known.id != variant.id)) {
            open.variants.push(Arc::clone(variant));
        }
        self.emit(Event::Added { variant: Arc::clone(variant), from }).await;
    }

    async fn wind_up(&mut self, ended: Ended) {
        // The job may have spoken and ended between two looks at its channel.
        while let Some(event) = self.open.as_mut().and_then(|open| open.channel.1.try_recv().ok()) {
            self.emit(Event::Work(event)).await;
        }
        match ended {
            Ended::Verifying(result) => {
                self.open.iter_mut().for_each(|open| open.is_verifying = false);
                self.emit(Event::Finished(result.map_err(Arc::new))).await;
            }
            Ended::Urgent(id, result) => {
                for shrunk in result.iter().flatten() {
                    self.add(shrunk, Some(id)).await;
                    // Its runs are stored, so this only tells the front end of them.
                    let (Ok(job), shrunk) = (self.job(Priority::Urgent), Arc::clone(shrunk)) else { break };
                    self.jobs.spawn(async move {
                        let work = async { job.await?.settle_and_shrink(&shrunk).await };
                        Ended::Urgent(shrunk.id, work.await.map(|()| Vec::new()))
                    });
                }
                self.emit(Event::Done(id, result.map(drop).map_err(Arc::new))).await;
            }
        }
    }
}

/// Gives the shrunk forms that it has found.
async fn carry_out(
    job: impl Future<Output = Result<Job>>,
    variant: &Arc<Variant>,
    task: Task,
) -> Result<Vec<Arc<Variant>>> {
    let (job, mut shrunk) = (job.await?, Vec::new());
    match task {
        Task::Apply(_) | Task::Rerun => _ = job.settle(variant, matches!(task, Task::Rerun)).await?,
        Task::Shrink(witnesses) => {
            for witness in witnesses {
                shrunk.extend(job.shrink(variant, &witness).await?.filter(|shorter| shorter.id != variant.id));
            }
        }
    }
    Ok(shrunk)
}

/// The Boogie programs under the current folder, outside hidden folders and our own.
fn programs() -> Vec<PathBuf> {
    let is_open = |entry: &walkdir::DirEntry| {
        entry.depth() == 0
            || !entry.file_name().as_encoded_bytes().starts_with(b".")
                && !entry.path().join(crate::store::MARK).exists()
    };
    let entries = walkdir::WalkDir::new(".").max_depth(4).sort_by_file_name().into_iter().filter_entry(is_open);
    let files = entries
        .flatten()
        .take(100 * MOST_FOUND)
        .map(walkdir::DirEntry::into_path)
        .filter(|path| boogie::is_source(path));
    files.take(MOST_FOUND).map(|path| path.strip_prefix(".").unwrap_or(&path).to_owned()).collect()
}
