//! `bitmoth mutate`.

use std::io::Write;
use std::path::Path;

use anyhow::Result;

use super::exit::Exit;
use super::{FilterArguments, open_project, print, progress, say, warn};
use crate::campaign::model::mutants::{MutantsPlan, MutantsRequest, split_between_engines};
use crate::campaign::{self, MutateSummary, Selection};
use crate::config::MutationEngine;
use crate::error::bad_input;
use crate::mutant::OperatorSet;
use crate::tools::text::counted;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Where mutants come from [default: the config's engine, or operators]
    #[arg(long, value_enum)]
    engine: Option<MutationEngine>,
    /// How many, as a uniform sample [default: the config's num_mutations; or all of the operators', and 20 of a model's]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    count: Option<u32>,
    /// Every mutant that the operators can make, whatever num_mutations says
    #[arg(long, conflicts_with_all = ["count", "engine", "aim", "wish"])]
    all: bool,
    /// The same seed draws the same sample, and gets the same answers from the cache
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// The set of operators, from now on: a number, or `latest` [default: the project's, or else the latest]
    #[arg(long, value_name = "SET")]
    operator_set: Option<OperatorSet>,
    /// Ask the model for bugs near the survivors, where the tests are weak
    #[arg(long)]
    aim: bool,
    /// Tell the model what kind of bug you want
    #[arg(long, value_name = "TEXT")]
    wish: Option<String>,
    #[command(flatten)]
    filter: FilterArguments,
}

pub async fn main(arguments: Arguments, project_path: &Path) -> Result<Exit> {
    let Arguments { engine, count, all, seed, operator_set, aim, wish, filter } = arguments;
    let project = open_project(project_path)?;
    let path = project.mutations_path();
    let engine = if all { Some(MutationEngine::Operators) } else { engine.or(project.config.engine) };
    let count = if all { Some(u32::MAX) } else { count };
    let selection = Selection { count: count.map(|count| count as usize), seed, filter: filter.into(), operator_set };
    let (operators, request) = split_between_engines(selection, &project, engine.unwrap_or_default());
    if request.is_none() && (aim || wish.is_some()) {
        return Err(bad_input!("--aim and --wish are for a model; add --engine llm"));
    }
    // The plan is made first, since it reads the survivors that the new mutants will replace.
    let plan =
        request.map(|request| MutantsPlan::new(&project, MutantsRequest { aim, wish, ..request })).transpose()?;
    if let Some(selection) = operators {
        let MutateSummary { made, population, kept, set, warnings, unmutated } =
            campaign::mutate(&project, &selection)?;
        warnings.iter().for_each(warn);
        unmutated.iter().for_each(say);
        if set < OperatorSet::LATEST && operator_set.is_none() {
            say(format!(
                "This project keeps set {set} of the operators. `--operator-set latest` takes the new one, which may move the kill rate."
            ));
        }
        let sample = if made < population { format!(", a sample of {population},") } else { String::new() };
        let kept = if kept > 0 { format!(", and kept {kept} that no operator made") } else { String::new() };
        print(|out| writeln!(out, "wrote {}{sample} to {}{kept}", counted(made, "mutant"), path.display()))?;
    }
    if let Some(plan) = plan {
        let asked = progress::run_job(async |events, _| plan.run(&project, &events).await).await?;
        print(|out| writeln!(out, "{asked}; they are in {}", path.display()))?;
    } else if engine.is_none() && project.config.is_firefly {
        say(
            "These come from bitmoth's operators, and nothing has left this machine. To ask Gemini, as Firefly does, set GEMINI_API_KEY and run `bitmoth mutate --engine llm`.",
        );
    }
    Ok(Exit::Done)
}
