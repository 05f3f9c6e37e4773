//! `bitmoth waive`.

use std::io::Write;
use std::path::Path;

use anyhow::Result;

use super::exit::Exit;
use super::{open_project, print, read_status};
use crate::campaign::review;
use crate::error::bad_input;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// The mutant's id, or the start of it
    id: String,
    /// Why it needs no test
    #[arg(long, value_name = "TEXT", required_unless_present = "undo")]
    reason: Option<String>,
    /// Remove the waiver, also if its mutant is gone
    #[arg(long, conflicts_with = "reason")]
    undo: bool,
}

pub fn main(Arguments { id, reason, .. }: &Arguments, project_path: &Path) -> Result<Exit> {
    let project = open_project(project_path)?;
    let status = read_status(&project)?;
    let done = if let Some(reason) = reason {
        let entry = status.find(id)?;
        review::waive(&project, entry, reason)?;
        format!("waived {} at {}", entry.mutant.id, entry.mutant.location())
    } else {
        let waivers = status.entries.iter().filter_map(|entry| entry.waiver.as_deref()).chain(&status.orphans);
        let matching: Vec<_> = waivers.filter(|waiver| waiver.id.to_string().starts_with(id)).collect();
        let [waiver] = matching.as_slice() else {
            let count = matching.len();
            return Err(bad_input!("{count} waivers have an id that starts with `{id}`; `bitmoth report` lists them"));
        };
        review::unwaive(&project, waiver.id)?;
        format!("removed the waiver of {}", waiver.id)
    };
    print(|out| writeln!(out, "{done}"))?;
    Ok(Exit::Done)
}
