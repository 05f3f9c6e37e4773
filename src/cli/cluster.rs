//! The flags that spread a run over several machines.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::warn;
use crate::campaign::cluster::{Shard, Share, Slurm};
use crate::campaign::{Project, cluster};
use crate::store::json;
use crate::tools::slurm;

#[derive(Debug, Default, clap::Args)]
pub struct SlurmArguments {
    /// Judge the mutants in this many Slurm jobs, on a shared file system. --jobs then counts each one's workers
    #[arg(long, value_name = "N")]
    slurm: Option<NonZeroUsize>,
    /// Your own options for sbatch, as in '--partition=long --time=60'
    #[arg(long, value_name = "TEXT", requires = "slurm", allow_hyphen_values = true)]
    sbatch_args: Option<slurm::SbatchOptions>,
}

impl SlurmArguments {
    pub fn with_workers(self, workers: Option<usize>) -> Option<Slurm> {
        Some(Slurm { jobs: self.slurm?.into(), workers, options: self.sbatch_args.unwrap_or_default() })
    }
}

#[derive(Debug, Default, clap::Args)]
pub struct ShardArguments {
    /// Judge only the Kth of N equal parts, from 1; `bitmoth merge` joins them
    #[arg(long, value_name = "K/N", group = "share", conflicts_with = "slurm")]
    shard: Option<Shard>,
    /// Put the shard's results here, so that several shards can run in one project at once
    #[arg(long, value_name = "DIR", requires = "share")]
    pub results: Option<PathBuf>,
    /// Judge only the ids in this JSON list, as a Slurm job does
    #[arg(long, value_name = "FILE", group = "share", conflicts_with = "slurm", hide = true)]
    listed_in: Option<PathBuf>,
}

impl ShardArguments {
    pub fn share(&self) -> Result<Option<Share>> {
        match &self.listed_in {
            Some(path) => Ok(Some(Share::Listed(json::parse(path, &json::read_text(path)?)?))),
            None => Ok(self.shard.map(Share::Shard)),
        }
    }
}

/// Warns of Slurm jobs that could not be cancelled. A stopped engine cannot report them, so this reads the project.
pub fn warn_of_stray_jobs(project_path: &Path) {
    if Project::open(project_path).is_ok_and(|project| cluster::has_stray_jobs(&project)) {
        warn(
            "Slurm could not be told to cancel the jobs; `squeue` lists them, and the next run with --slurm ends them",
        );
    }
}
