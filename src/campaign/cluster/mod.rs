//! A campaign on more than one machine: shards, their merging, and Slurm.

mod import;
mod job_files;
mod merge;
mod shard;
mod slurm_run;

pub use job_files::has_stray_jobs;
pub use merge::merge;
pub use shard::{Shard, Share};
pub use slurm_run::Slurm;
