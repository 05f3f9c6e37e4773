//! `bitmoth diagnose`.

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::exit::Exit;
use super::gate::ScopeArguments;
use super::{open_project, print, progress, read_status, say};
use crate::campaign::diagnose::DiagnosisJob;
use crate::campaign::{JobContext, MutantStatus, Project, Status, diagnose};
use crate::error::bad_input;
use crate::mutant::Verdict;
use crate::pool::Pool;
use crate::report::{self, Report};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Only these mutants
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Seconds for each proof; 0 proves nothing [default: the config's proof_time, or 10]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32))]
    proof_time: Option<u32>,
    /// Seconds for the rest of the prover's work on a mutant [default: the config's model_time, or 120]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    model_time: Option<u32>,
    /// Also those that have a diagnosis
    #[arg(long)]
    again: bool,
    /// Check the prover instead: give it the killed mutants, of which it must call none equivalent
    #[arg(long, conflicts_with = "again")]
    check_prover: bool,
    /// How many run at once [default: the config's num_jobs, or every core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    scope: ScopeArguments,
}

/// Sets up the job for the `entries`, and shows the progress of what `work` does with it.
async fn with_job<T, F: Future<Output = Result<T>>>(
    project: &Arc<Project>,
    entries: &[&MutantStatus],
    (proof_time, model_time): (Duration, Duration),
    jobs: Option<usize>,
    work: impl FnOnce(DiagnosisJob) -> F,
) -> Result<T> {
    let mutants = entries.iter().map(|entry| (Arc::clone(&entry.mutant), diagnose::unfinished(entry)));
    let (pool, focus) = (Pool::new(jobs.or(project.config.jobs)), tokio::sync::watch::channel(None).1);
    progress::run_job(|events, cancel| {
        let context = JobContext { project: Arc::clone(project), pool, events, cancel };
        work(DiagnosisJob { context, mutants: mutants.collect(), proof_time, model_time, focus, cached_baseline: None })
    })
    .await
}

/// Completes the diagnosis of `entry` if that is due, and returns the project's status afterwards.
pub async fn ensure_diagnosed(project: &Arc<Project>, entry: &MutantStatus) -> Result<Status> {
    if diagnose::is_due(entry, true) {
        with_job(project, &[entry], (project.config.proof_time, project.config.model_time), None, DiagnosisJob::run)
            .await?;
    }
    Status::read(project)
}

pub async fn main(arguments: Arguments, project_path: &Path) -> Result<Exit> {
    let Arguments { ids, proof_time, model_time, again, check_prover, jobs, scope } = arguments;
    let (project, jobs) = (Arc::new(open_project(project_path)?), jobs.map(usize::from));
    let filter = scope.read(&project)?;
    let (status, matches) = (read_status(&project)?, filter.compile(Some(&project.config))?);
    let named = ids.iter().map(|id| Ok(status.find(id)?.mutant.id)).collect::<Result<Vec<_>>>()?;
    let is_wanted =
        |entry: &MutantStatus| matches(&entry.mutant) && (named.is_empty() || named.contains(&entry.mutant.id));
    let wanted = || status.entries.iter().filter(|entry| is_wanted(entry));
    let touches_none = filter.change.is_some() && wanted().next().is_none();
    if !touches_none && wanted().all(|entry| entry.verdict().is_open()) {
        return Err(bad_input!("no mutant asked for has a verdict; `bitmoth run` gives them"));
    }
    let seconds = |given: Option<u32>, default| given.map_or(default, |seconds| Duration::from_secs(seconds.into()));
    let limits = (seconds(proof_time, project.config.proof_time), seconds(model_time, project.config.model_time));
    // A proof that cannot be checked again here is left as it is.
    let can_prove = diagnose::can_prove(limits.0);
    let proves = |entry: &MutantStatus| can_prove || !limits.0.is_zero() && diagnose::unfinished(entry).is_some();
    if check_prover {
        let caught: Vec<_> = wanted().filter(|entry| entry.verdict().is_caught()).collect();
        let audit = with_job(&project, &caught, limits, jobs, DiagnosisJob::audit).await?;
        print(|out| write!(out, "{audit}"))?;
        return Ok(if audit.proved.is_empty() { Exit::Done } else { Exit::Finding });
    }
    let due: Vec<_> = wanted()
        .filter(|entry| again && entry.verdict() == Verdict::Survived || diagnose::is_due(entry, proves(entry)))
        .collect();
    if !due.is_empty() {
        with_job(&project, &due, limits, jobs, |mut job| {
            job.mutants.iter_mut().for_each(|(_, known)| _ = known.take_if(|_| again));
            job.run()
        })
        .await?;
    }
    let mut shown = Report::new(&project, Status::read(&project)?, filter.clone())?;
    // The rate is that of the whole scope, since the survivors that were named would always come to 0%.
    let mut rate = Vec::new();
    report::text::write_rate(&shown, &mut rate)?;
    shown.status.entries.retain(is_wanted);
    print(|out| {
        report::text::write_equivalent(&shown, out)?;
        report::text::write_survivors(&shown, out)?;
        out.write_all(&rate)
    })?;
    if shown.status.tally().pending > 0 {
        say("some mutants are pending, and have no diagnosis; `bitmoth run` judges them");
    }
    Ok(Exit::Done)
}
