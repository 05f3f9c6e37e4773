//! `bitmoth run`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::cluster::{ShardArguments, SlurmArguments, warn_of_stray_jobs};
use super::exit::Exit;
use super::gate::{GateArguments, ScopeArguments};
use super::{open_project, print, progress, say};
use crate::campaign::StrategyChoice;
use crate::engine::{Command, EngineOptions, Handle};
use crate::report::{self, Report};

#[derive(Debug, Default, clap::Args)]
pub struct Arguments {
    /// How many mutants run at once [default: the config's num_jobs, or every core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// How mutants are built
    #[arg(long, value_enum, default_value_t)]
    strategy: StrategyChoice,
    /// Run every test on every mutant that it reaches, and not only until one fails
    #[arg(long)]
    matrix: bool,
    #[command(flatten)]
    gate: GateArguments,
    #[command(flatten)]
    scope: ScopeArguments,
    #[command(flatten)]
    shard: ShardArguments,
    #[command(flatten)]
    slurm: SlurmArguments,
}

pub async fn main(arguments: Arguments, project_path: PathBuf) -> Result<Exit> {
    let Arguments { jobs, strategy, matrix, gate, scope, shard, slurm } = arguments;
    let project = open_project(&project_path)?;
    let (filter, jobs, share) = (scope.read(&project)?, jobs.map(usize::from), shard.share()?);
    let slurm = slurm.with_workers(jobs);
    let uses_slurm = slurm.is_some();
    let options =
        EngineOptions { jobs, strategy_choice: strategy, share: share.clone(), results: shard.results, slurm };
    let command = if matrix { Command::Matrix(filter.clone()) } else { Command::Run(filter.clone()) };
    let result = progress::run_command(Handle::start(project_path.clone(), options), command).await?;
    if uses_slurm {
        warn_of_stray_jobs(&project_path);
    }
    if let Some(failure) = result.failure {
        return Ok(Exit::from_error(&failure));
    }
    let mut report = Report::new(&project, Arc::unwrap_or_clone(result.status.unwrap_or_default()), filter)?;
    if let Some(share) = share {
        let own = share.select(report.status.entries.iter().map(|entry| entry.mutant.id).collect());
        report.status.entries.retain(|entry| own.contains(&entry.mutant.id));
        // The description of the whole sample would not be true of this shard.
        report.measurement.sample = None;
    }
    print(|out| report::text::write_summary(&report, out))?;
    let tally = report.status.tally();
    if tally.pending > 0 {
        say("files changed during the run, so its verdicts are pending again; run once more");
    }
    Ok(if tally.error > 0 { Exit::Failed } else { gate.check(&report) })
}
