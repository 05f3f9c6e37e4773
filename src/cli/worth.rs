//! `bitmoth tests`.

use std::io::Write;
use std::path::Path;

use anyhow::Result;

use super::{Exit, FilterArguments, open_project, print, read_status, warn};
use crate::campaign::{Filter, Worth};
use crate::report::worth::{self, JsonWorth};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// What to print
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    filter: FilterArguments,
}

#[derive(Debug, Clone, Copy, Default, clap::ValueEnum)]
pub enum Format {
    /// For a terminal
    #[default]
    Text,
    /// For scripts
    Json,
}

pub fn main(Arguments { format, filter }: Arguments, project_path: &Path) -> Result<Exit> {
    let (project, filter) = (open_project(project_path)?, Filter::from(filter));
    let mut status = read_status(&project)?;
    if status.entries.iter().all(|entry| entry.last.is_none()) {
        warn("no mutant has been judged yet; run `bitmoth run --matrix`");
    } else {
        filter.require_match(Some(&project.config), status.mutants())?;
    }
    let is_wanted = filter.compile(Some(&project.config))?;
    status.entries.retain(|entry| is_wanted(&entry.mutant));
    let tests = Worth::of(&project, &status);
    print(|out| match format {
        Format::Text => worth::write_text(&tests, out),
        Format::Json => writeln!(out, "{:#}", serde_json::to_value(JsonWorth::of(&tests))?),
    })?;
    Ok(Exit::Done)
}
