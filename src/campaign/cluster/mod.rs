//! Runs a campaign on several machines, either as shards that are merged afterwards or as Slurm jobs.

mod import;
mod job_files;
mod merge;
mod shard;
mod slurm_run;

pub use job_files::has_stray_jobs;
pub use merge::merge;
pub use shard::{Shard, Share};
pub use slurm_run::Slurm;
