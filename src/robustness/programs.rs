//! Finds and reads Boogie programs, and works through those of a folder.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Serialize;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::event::Event;
use super::job::StudyJob;
use super::runner::BoogieRunner;
use super::session::BoogieSession;
use crate::boogie::{self, Variant};
use crate::encoding;
use crate::error::{KnownError, bad_input};
use crate::mutant::Source;
use crate::pool::Priority;
use crate::store::source;

/// Reads and parses a program. A byte-order mark is dropped, since a header goes in front of the text.
pub fn read_program(path: &Path, preludes: &[PathBuf]) -> Result<(Arc<Source>, Variant)> {
    let read = |path| anyhow::Ok(encoding::without_bom(&source::read(path)?).into_owned());
    let source = Source::new(name_of(path), read(path)?);
    let mut original = Variant::original(&source).map_err(|error| bad_input!("{}", error.describe(&source)))?;
    for prelude in preludes {
        original.program.share_names_with(&read(prelude)?);
    }
    Ok((Arc::new(source), original))
}

fn name_of(path: &Path) -> String {
    path.to_string_lossy().trim_start_matches("./").to_owned()
}

/// Lists the entries under `folder`, named as programs are.
pub fn walk(folder: &Path, max_depth: usize) -> impl Iterator<Item = Result<PathBuf>> + use<> {
    source::walk(folder, max_depth).map(|entry| Ok(name_of(entry?.path()).into()))
}

/// Returns the programs under `folder`, apart from the `preludes`.
pub fn programs_under(folder: &Path, preludes: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let preludes: Vec<_> = preludes.iter().filter_map(|path| path.canonicalize().ok()).collect();
    let mut paths = walk(folder, usize::MAX).collect::<Result<Vec<_>>>()?;
    // A link that leads nowhere is kept, so that it is named. A pipe would never end.
    paths.retain(|path| boogie::is_source(path) && (path.is_file() || !path.exists()));
    paths.retain(|path| !path.canonicalize().is_ok_and(|path| preludes.contains(&path)));
    if paths.is_empty() {
        return Err(bad_input!(
            "there is no .bpl file to verify under {}; name a folder of Boogie programs",
            folder.display()
        ));
    }
    Ok(paths)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SkipCause {
    /// The file has no body that Boogie verifies. It may be a prelude.
    NothingToVerify,
    /// The file cannot be read, or Boogie rejects it.
    Rejected,
    /// Boogie or its prover has failed.
    Error,
}

/// A file of a folder about which nothing was learned.
#[derive(Debug, Clone, Serialize)]
pub struct SkippedProgram {
    pub file: String,
    pub cause: SkipCause,
    pub reason: String,
}

impl std::fmt::Display for SkippedProgram {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let name = if self.cause == SkipCause::Rejected && self.reason.contains(&self.file) { "" } else { &self.file };
        write!(out, "{name}{}{}", if name.is_empty() { "" } else { ": " }, self.reason)
    }
}

impl SkippedProgram {
    /// Tells the `error` that ended the work on `path` from one that has to end all work.
    pub fn of(path: &Path, error: anyhow::Error) -> Result<Self> {
        let cause = match error.downcast_ref() {
            Some(KnownError::Interrupted) => return Err(error),
            _ if error.is::<NothingToVerify>() => SkipCause::NothingToVerify,
            Some(_) => SkipCause::Rejected,
            None => SkipCause::Error,
        };
        Ok(Self { file: name_of(path), cause, reason: format!("{error:#}") })
    }
}

#[derive(Debug, thiserror::Error)]
#[error("it has no body to verify; if other programs need it, name it with --prelude")]
struct NothingToVerify;

/// Reads one of a folder's programs.
pub fn read_member(path: &Path, preludes: &[PathBuf]) -> Result<(Arc<Source>, Variant)> {
    let (source, original) = read_program(path, preludes)?;
    anyhow::ensure!(original.program.bodies().iter().any(|body| body.is_checked), NothingToVerify);
    Ok((source, original))
}

/// Does `work` on each of the `items`, on as many at a time as there are workers. The results keep their order.
pub async fn for_each<T, U, W: Future<Output = Result<U>>>(
    session: &BoogieSession,
    items: Vec<T>,
    work: impl Fn(T) -> W,
) -> Result<Vec<U>> {
    let numbered = stream::iter(items.into_iter().enumerate()).map(|(number, item)| {
        let working = work(item);
        async move { anyhow::Ok((number, working.await?)) }
    });
    let mut results: Vec<_> = numbered.buffer_unordered(session.pool.size()).try_collect().await?;
    results.sort_by_key(|(number, _)| *number);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}

/// Does `work` with a job for one program, and passes each of its events to `follow`.
pub async fn with_job<W: Future<Output = Result<()>>>(
    session: &Arc<BoogieSession>,
    (source, original): (Arc<Source>, Arc<Variant>),
    cancel: &CancellationToken,
    work: impl FnOnce(StudyJob) -> W,
    mut follow: impl FnMut(Event),
) -> Result<()> {
    let (sender, mut events) = mpsc::channel(256);
    let runner = Arc::new(BoogieRunner::new(Arc::clone(session), source, original, sender));
    let job = StudyJob { runner, priority: Priority::Queued, cancel: cancel.child_token() };
    // The channel closes when the work has dropped its job.
    let following = async {
        while let Some(event) = events.recv().await {
            follow(event);
        }
    };
    tokio::join!(work(job), following).0
}
