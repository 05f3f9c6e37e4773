//! `bitmoth mutate`.

use std::io::Write;
use std::path::Path;

use anyhow::Result;

use super::{Exit, FilterArguments, open_project, print, warn};
use crate::campaign::{self, Mutated, Selection};
use crate::config::Engine;
use crate::tools::text::counted;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Where mutants come from
    #[arg(long, value_enum, default_value = "operators")]
    engine: Engine,
    /// Draw a uniform sample of this size [default: the config's num_mutations, or all]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    count: Option<u32>,
    /// The same seed draws the same sample
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    filter: FilterArguments,
}

pub fn main(Arguments { engine: Engine::Operators, count, seed, filter }: Arguments, place: &Path) -> Result<Exit> {
    let project = open_project(place)?;
    let selection = Selection { count: count.map(|count| count as usize), seed, filter: filter.into() };
    let Mutated { made, population, kept, warnings } = campaign::mutate(&project, &selection)?;
    warnings.iter().for_each(warn);
    let sample = if made < population { format!(", a sample of {population},") } else { String::new() };
    let kept = if kept > 0 { format!(", and kept {kept} that no operator made") } else { String::new() };
    print(|out| {
        writeln!(out, "wrote {}{sample} to {}{kept}", counted(made, "mutant"), project.mutations_path().display())
    })?;
    Ok(Exit::Done)
}
