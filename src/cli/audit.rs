//! `bitmoth audit`.

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::exit::Exit;
use super::{open_project, print, progress};
use crate::campaign::JobContext;
use crate::campaign::review::audit::{AuditJob, DEFAULT_COUNT};
use crate::pool::Pool;
use crate::tools::text::plain;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// How many verdicts to replay [default: 50]
    #[arg(long, value_name = "N")]
    count: Option<NonZeroUsize>,
    /// The seed of the draw; the tests keep the seed that they had
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// How many run at once [default: the config's num_jobs, or every core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

pub async fn main(Arguments { count, seed, jobs }: Arguments, project_path: &Path) -> Result<Exit> {
    let (project, count) = (Arc::new(open_project(project_path)?), count.map_or(DEFAULT_COUNT, usize::from));
    let pool = Pool::new(jobs.map(usize::from).or(project.config.jobs));
    let audit = |events, cancel| AuditJob { context: JobContext { project, pool, events, cancel }, count, seed }.run();
    let report = progress::run_job(audit).await?;
    print(|out| out.write_all(plain(report.to_string().as_bytes()).as_bytes()))?;
    Ok(match (report.disagreements.is_empty(), report.errors.is_empty()) {
        (false, _) => Exit::Finding,
        (true, false) => Exit::Failed,
        (true, true) => Exit::Done,
    })
}
