//! A campaign on more than one machine: shards, their merging, and Slurm.

mod farm;
mod intake;
mod job;
mod merge;
mod shard;

pub use farm::Slurm;
pub use job::has_strays;
pub use merge::merge;
pub use shard::{Shard, Share};
