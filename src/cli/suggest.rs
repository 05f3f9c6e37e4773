//! `bitmoth suggest`.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::{Exit, open_project, print, progress, read_standing, say};
use crate::campaign::Premises;
use crate::campaign::suggest::model;
use crate::fault::bad_input;
use crate::mutant::Verdict;
use crate::pool::Pool;
use crate::tools::text::plain;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// The survivor's id, or the start of it
    id: String,
    /// Make the change, and do not only print it
    #[arg(long)]
    apply: bool,
    /// Another seed asks the model anew
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

pub async fn main(Arguments { id, apply, seed }: Arguments, place: &Path) -> Result<Exit> {
    let project = Arc::new(open_project(place)?);
    let standing = read_standing(&project)?;
    let entry = standing.find(&id)?;
    if entry.verdict() != Verdict::Survived {
        return Err(bad_input!(
            "the verdict on {} is `{}`, and only a survivor needs a test; `bitmoth run` lists them",
            entry.mutant.id,
            entry.verdict()
        ));
    }
    let plan = model::Plan::new(&project, entry, seed)?;
    let premises =
        |events, cancel| Premises { project: Arc::clone(&project), pool: Pool::new(Some(1)), events, cancel };
    let suggestion = progress::watch(|events, cancel| plan.carry_out(premises(events, cancel))).await?;
    let said = format!(
        "{}\nChecked: it passes the design, and with the mutant {}",
        suggestion.explanation, suggestion.evidence
    );
    say(plain(said.trim().as_bytes()));
    print(|out| out.write_all(&suggestion.diff()))?;
    if apply {
        suggestion.accept(&project)?;
        say(format_args!("wrote {}", suggestion.source.path()));
    } else {
        say("--apply makes this change");
    }
    Ok(Exit::Done)
}
