//! The engine of the Boogie tab: it holds one program with its rewrites or its faults, verifies them, and follows saves.

mod folder;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, anyhow};
pub use folder::ProgramSummary;
use futures_util::FutureExt;
use tokio::sync::{OnceCell, mpsc};
use tokio::task::{JoinSet, block_in_place};
use tokio_util::sync::CancellationToken;

use super::folder_watcher::FolderWatcher;
use super::handle::Handle;
use super::if_any;
use super::message::SharedError;
use crate::boogie::{self, DrawRecipe, Rewrite, Variant};
use crate::campaign::review::{self, Signer};
use crate::campaign::{MutantStatus, digest_of};
use crate::error::bad_input;
use crate::mutant::{Digest, MutantId, Source, Verdict, Waivers};
use crate::pool::{Pool, Priority};
use crate::robustness::faults::{self, Fault, FaultStudy};
use crate::robustness::{
    self, BoogieRunner, BoogieSession, FollowUp, RunnerOptions, Study, StudyJob, Witness, example,
};
use crate::store::waivers;

const MAX_LISTED_PROGRAMS: usize = 500;

#[derive(Debug, Clone)]
pub enum Command {
    /// Looks for programs under the current folder.
    Look,
    /// Reads and mutates a program, or the bundled example, and from now on follows saves. Or lists a folder.
    Open { file: Option<PathBuf>, recipe: DrawRecipe, faults: bool, verify: bool },
    /// Waives a fault for this reason, or without one removes its waiver.
    Waive(Box<MutantStatus>, Option<String>),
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
    Opened {
        file: PathBuf,
        recipe: DrawRecipe,
        study: Box<Study>,
        notes: Vec<String>,
    },
    /// A program has been read, and faults have been put into it.
    OpenedFaults {
        file: PathBuf,
        study: Box<FaultStudy>,
        notes: Vec<String>,
    },
    /// A folder has been opened, and has these programs.
    Listed {
        folder: PathBuf,
        files: Vec<PathBuf>,
        recipe: DrawRecipe,
        faults: bool,
    },
    /// One of the folder's programs has been verified.
    Summed(Box<ProgramSummary>),
    Waivers(Result<Waivers, SharedError>),
    /// Boogie has been found, in this version.
    Verifier(String),
    /// The file cannot be read or parsed. The program that was open stays open.
    Unreadable(SharedError),
    /// The verification of all the mutants has begun.
    Started,
    /// A job reports its progress or a result.
    Work(robustness::Event),
    /// The verification of all the mutants has ended.
    Finished(Result<(), SharedError>),
    /// The user has made a mutant. With `from`, the mutant is a shrunk form of that other mutant.
    Added {
        variant: Arc<Variant>,
        from: Option<MutantId>,
    },
    /// A [`Command::Urgent`] for this program has ended.
    Done(MutantId, Result<(), SharedError>),
}

pub fn start(pool: Pool, options: RunnerOptions) -> Handle<Command, Event> {
    Handle::spawn(|inbox, outbox, quit| {
        let (open, watcher, jobs, survivors) = Default::default();
        Engine { pool, options, outbox, quit, open, watcher, jobs, survivors }.serve(inbox)
    })
}

struct Engine {
    pool: Pool,
    options: RunnerOptions,
    outbox: mpsc::Sender<Event>,
    quit: CancellationToken,
    open: Option<Opened>,
    watcher: Option<FolderWatcher>,
    jobs: JoinSet<JobResult>,
    /// These faults have survived, and so are judged first after a save.
    survivors: HashSet<MutantId>,
}

/// A folder, or one version of the open file. A save that parses replaces it.
struct Opened {
    file: PathBuf,
    /// The digests of the file and the preludes when they were last checked, whether or not they parsed.
    seen: Vec<Option<Digest>>,
    recipe: DrawRecipe,
    has_faults: bool,
    content: Content,
    /// Each version of the file has its own channel, so that no event about an earlier version can arrive.
    channel: (mpsc::Sender<robustness::Event>, mpsc::Receiver<robustness::Event>),
    /// These events of the jobs are the engine's own.
    others: (mpsc::UnboundedSender<Event>, mpsc::UnboundedReceiver<Event>),
    cancel: CancellationToken,
    is_verifying: bool,
}

enum Content {
    Program(OpenProgram),
    Folder(Vec<PathBuf>),
}

struct OpenProgram {
    source: Arc<Source>,
    /// The original comes first.
    variants: Vec<Arc<Variant>>,
    faults: Vec<Fault>,
    runner: Arc<OnceCell<Arc<BoogieRunner>>>,
}

impl Opened {
    async fn next_event(&mut self) -> Option<Event> {
        tokio::select! {
            Some(event) = self.channel.1.recv() => Some(Event::Work(event)),
            event = self.others.1.recv() => event,
        }
    }

    fn waiting_event(&mut self) -> Option<Event> {
        self.channel.1.try_recv().map(Event::Work).or_else(|_| self.others.1.try_recv()).ok()
    }

    fn program(&mut self) -> Option<&mut OpenProgram> {
        if let Content::Program(program) = &mut self.content { Some(program) } else { None }
    }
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
                Some(event) = if_any(self.open.as_mut().map(Opened::next_event)) => self.pass_on(event).await,
                Some(Ok(ended)) = self.jobs.join_next() => self.finish_job(ended).await,
            }
        }
        self.close().await;
    }

    async fn emit(&self, event: Event) {
        let _ = self.outbox.send(event).await;
    }

    /// Passes on an event of a job.
    async fn pass_on(&mut self, event: Event) {
        if let Event::Work(robustness::Event::Judged { id, judgement, .. }) = &event {
            _ = if judgement.verdict() == Verdict::Survived {
                self.survivors.insert(*id)
            } else {
                self.survivors.remove(id)
            };
        }
        self.emit(event).await;
    }

    /// Ends every job, and waits for its processes.
    async fn close(&mut self) {
        self.open.take().into_iter().for_each(|open| open.cancel.cancel());
        while self.jobs.join_next().await.is_some() {}
    }

    async fn handle_command(&mut self, command: Command) {
        match command {
            Command::Look => self.emit(Event::Found(block_in_place(find_programs))).await,
            Command::Open { file, recipe, faults, verify } => self.open(file, recipe, faults, verify).await,
            Command::Waive(entry, reason) => {
                let here = Path::new(".");
                let changed = block_in_place(|| match reason {
                    Some(reason) => review::waive(here, &[*entry], &Signer::new(here, &reason, None)?),
                    None => review::unwaive(here, &[entry.mutant.id]),
                });
                self.emit(Event::Waivers(changed.map_err(Arc::new))).await;
            }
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

    /// Returns the file and the preludes, a save of any of which starts the work anew.
    fn watched(&self, file: &Path) -> Vec<PathBuf> {
        [file.to_owned()].into_iter().chain(self.options.all_preludes()).collect()
    }

    /// Reads a program or a folder, and returns it with the event that tells of it.
    fn read(&self, file: &Path, recipe: DrawRecipe, has_faults: bool) -> Result<(Content, Event)> {
        let (preludes, file) = (self.options.all_preludes(), file.to_owned());
        let program = |source: &Arc<Source>, variants, faults| {
            Content::Program(OpenProgram { source: Arc::clone(source), variants, faults, runner: Arc::default() })
        };
        Ok(if file.is_dir() {
            let files = robustness::programs_under(&faults::from_here(&file), &preludes)?;
            (Content::Folder(files.clone()), Event::Listed { folder: file, files, recipe, faults: has_faults })
        } else if has_faults {
            let study = Box::new(FaultStudy::read(&file)?);
            let content = program(&study.source, vec![Arc::clone(&study.original)], study.faults.clone());
            (content, Event::OpenedFaults { file, study, notes: Vec::new() })
        } else {
            let (source, original) = robustness::read_program(&file, &preludes)?;
            let generated = boogie::generate(original, &recipe)?;
            let study = Box::new(Study::new(source, generated.variants));
            let content = program(
                &study.source,
                study.trials.iter().map(|trial| Arc::clone(&trial.variant)).collect(),
                Vec::new(),
            );
            (content, Event::Opened { file, recipe, study, notes: generated.notes })
        })
    }

    async fn open(&mut self, file: Option<PathBuf>, recipe: DrawRecipe, has_faults: bool, verify: bool) {
        let read = block_in_place(|| {
            let file = file.map_or_else(|| example::unpack(Path::new("")), Ok)?;
            let seen = self.watched(&file).iter().map(|path| digest_of(path)).collect();
            anyhow::Ok((seen, self.read(&file, recipe, has_faults)?, file))
        });
        let (seen, (content, mut event), file) = match read {
            Ok(read) => read,
            Err(error) => return self.emit(Event::Unreadable(Arc::new(error))).await,
        };
        self.close().await;
        if let Event::Opened { notes, .. } | Event::OpenedFaults { notes, .. } = &mut event {
            notes.extend(self.follow(&file).err().map(|error| format!("{error:#}")));
        }
        let (channel, others, cancel) = (mpsc::channel(256), mpsc::unbounded_channel(), self.quit.child_token());
        self.open =
            Some(Opened { file, seen, recipe, has_faults, content, channel, others, cancel, is_verifying: false });
        self.emit(event).await;
        if has_faults {
            self.emit(Event::Waivers(waivers::read(Path::new(waivers::FILE_NAME)).map_err(Arc::new))).await;
        }
        if verify {
            self.verify().await;
        }
    }

    fn follow(&mut self, file: &Path) -> Result<()> {
        // If a file is a link, saves happen in its target's folder.
        let files = self.watched(file).into_iter().flat_map(|file| [std::path::absolute(&file), file.canonicalize()]);
        let folders = files.flatten().filter_map(|file| file.parent().map(Path::to_owned)).collect();
        let watcher = self.watcher.take().map_or_else(FolderWatcher::new, Ok)?;
        let watcher = self.watcher.insert(watcher);
        watcher.follow(folders);
        // The file may have been saved since it was read.
        watcher.trigger();
        Ok(())
    }

    async fn reload_if_changed(&mut self) {
        let Some(open @ Opened { content: Content::Program(_), .. }) = &self.open else { return };
        let (file, recipe, has_faults) = (open.file.clone(), open.recipe, open.has_faults);
        let now: Vec<_> = self.watched(&file).iter().map(|path| digest_of(path)).collect();
        if self.open.as_mut().is_some_and(|open| std::mem::replace(&mut open.seen, now.clone()) != now) {
            self.open(Some(file), recipe, has_faults, true).await;
        }
    }

    /// Prepares to find Boogie for what is `open`.
    fn session(&self, open: &Opened) -> impl Future<Output = Result<Arc<BoogieSession>>> + use<> {
        let (options, pool, cancel) = (self.options.clone(), self.pool.clone(), open.cancel.child_token());
        let events = open.others.0.clone();
        async move {
            let session = BoogieSession::open(options, pool, &cancel).await?;
            let warnings = session.warnings.iter().cloned().map(robustness::Event::Warning).map(Event::Work);
            warnings
                .chain([Event::Verifier(session.verifier.version.clone())])
                .for_each(|event| _ = events.send(event));
            Ok(Arc::new(session))
        }
    }

    /// Prepares a job for the open program. The first job sets up the runner, which all of them share.
    fn job(&self, priority: Priority) -> Result<impl Future<Output = Result<StudyJob>> + use<>> {
        let Some(open @ Opened { content: Content::Program(program), .. }) = &self.open else {
            return Err(anyhow!("no program is open"));
        };
        let (cell, cancel, events) = (Arc::clone(&program.runner), open.cancel.child_token(), open.channel.0.clone());
        let (source, original, session) =
            (Arc::clone(&program.source), Arc::clone(&program.variants[0]), self.session(open));
        Ok(async move {
            let set_up = async || anyhow::Ok(Arc::new(BoogieRunner::new(session.await?, source, original, events)));
            Ok(StudyJob { runner: Arc::clone(cell.get_or_try_init(set_up).await?), priority, cancel })
        })
    }

    async fn verify(&mut self) {
        let Some(open) = self.open.as_ref().filter(|open| !open.is_verifying) else { return };
        let (job, has_faults) = (self.job(Priority::Queued), open.has_faults);
        let work = match &open.content {
            Content::Program(program) => {
                let (mutants, faults, first) =
                    (program.variants[1..].to_vec(), program.faults.clone(), self.survivors.clone());
                async move {
                    let job = job?.await?;
                    if has_faults {
                        job.judge_faults(&faults, &first).await
                    } else {
                        job.verify(&mutants, FollowUp { shrink: false, find_cures: true }).await
                    }
                }
                .boxed()
            }
            Content::Folder(files) => {
                let (files, recipe, session) =
                    (files.clone(), (!has_faults).then_some(open.recipe), self.session(open));
                let (cancel, events) = (open.cancel.child_token(), open.others.0.clone());
                let pass_on = move |summary: Result<_>| {
                    _ =
                        events.send(summary.map_or_else(
                            |error| Event::Unreadable(Arc::new(error)),
                            |one| Event::Summed(Box::new(one)),
                        ));
                };
                async move { folder::verify(files, recipe, &session.await?, &cancel, pass_on).await }.boxed()
            }
        };
        self.open.iter_mut().for_each(|open| open.is_verifying = true);
        self.emit(Event::Started).await;
        self.jobs.spawn(work.map(JobResult::Verifying));
    }

    async fn start_urgent(&mut self, source: Digest, mut variant: Arc<Variant>, action: UrgentAction) -> Result<()> {
        if self.open.as_mut().and_then(Opened::program).is_none_or(|open| open.source.digest() != source) {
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
        if let Some(open) = self
            .open
            .as_mut()
            .and_then(Opened::program)
            .filter(|open| open.variants.iter().all(|known| known.id != variant.id))
        {
            open.variants.push(Arc::clone(variant));
        }
        self.emit(Event::Added { variant: Arc::clone(variant), from }).await;
    }

    async fn finish_job(&mut self, ended: JobResult) {
        // The job may have sent events and ended between two polls of the channel.
        while let Some(event) = self.open.as_mut().and_then(Opened::waiting_event) {
            self.pass_on(event).await;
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
    let paths = robustness::walk(Path::new("."), 4).flatten().take(100 * MAX_LISTED_PROGRAMS);
    paths.filter(|path| boogie::is_source(path)).take(MAX_LISTED_PROGRAMS).collect()
}
