//! `bitmoth report`.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::gate::{GateArguments, ScopeArguments};
use super::{Exit, open_project, print, read_status, warn};
use crate::report::{Format, Report};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// What kind of report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Write to this file in place of standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    gate: GateArguments,
    #[command(flatten)]
    scope: ScopeArguments,
}

pub fn main(Arguments { format, output, gate, scope }: Arguments, project_path: &Path) -> Result<Exit> {
    let project = open_project(project_path)?;
    let (filter, status) = (scope.read(&project)?, read_status(&project)?);
    if !project.mutations_path().exists() {
        warn("there are no mutants yet; run `bitmoth mutate` or `bitmoth run`");
    } else if !filter.is_empty() {
        filter.require_match(Some(&project.config), status.entries.iter().map(|entry| &*entry.mutant))?;
    }
    let report = Report::new(&project, status, filter)?;
    match &output {
        Some(path) => super::output::write(path, |mut out| format.write(&report, &mut out))?,
        None => print(|out| format.write(&report, out))?,
    }
    Ok(gate.check(&report))
}
