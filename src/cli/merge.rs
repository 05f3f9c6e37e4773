//! `bitmoth merge`.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::exit::Exit;
use super::{open_project, print, say, warn};
use crate::campaign::{Filter, cluster};
use crate::report::{self, Report};
use crate::tools::text::{counted, plain};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// The results folders of the shards
    #[arg(value_name = "DIR", required = true)]
    folders: Vec<PathBuf>,
}

pub fn main(Arguments { folders }: &Arguments, project_path: &Path) -> Result<Exit> {
    let project = open_project(project_path)?;
    let merged = cluster::merge(&project, folders)?;
    let report = Report::new(&project, merged.status, Filter::default())?;
    print(|out| report::text::write_summary(&report, out))?;
    say(format_args!("took {} from {}", counted(merged.added, "new verdict"), counted(folders.len(), "folder")));
    merged.warnings.iter().for_each(|warning| warn(plain(warning.as_bytes())));
    Ok(if report.status.tally().error > 0 { Exit::Failed } else { Exit::Done })
}
