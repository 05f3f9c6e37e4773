//! `bitmoth run`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;

use super::{Exit, FilterArguments, open_project, print, progress, say};
use crate::campaign::{Filter, Preference};
use crate::engine::{Command, Handle, Options};
use crate::mutant::Tally;
use crate::report;

#[derive(Debug, Default, clap::Args)]
pub struct Arguments {
    /// How many mutants run at once [default: the config's num_jobs, or every core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// How mutants are built
    #[arg(long, value_enum, default_value_t)]
    strategy: Preference,
    /// Exit with status 3 if the kill rate is lower, or if nothing was judged
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    fail_under: Option<f64>,
    #[command(flatten)]
    filter: FilterArguments,
}

fn percent(text: &str) -> Result<f64, &'static str> {
    text.trim_end_matches('%')
        .parse()
        .ok()
        .filter(|percent| (0.0..=100.0).contains(percent))
        .ok_or("expected a number from 0 to 100")
}

pub async fn main(Arguments { jobs, strategy, fail_under, filter }: Arguments, place: PathBuf) -> Result<Exit> {
    let project = open_project(&place)?;
    let filter = Filter::from(filter);
    let ending = progress::follow(
        Handle::start(place, Options { jobs: jobs.map(usize::from), preference: strategy }),
        Command::Run(filter.clone()),
    )
    .await?;
    let standing = match (ending.failure, ending.standing) {
        (Some(failure), _) => return Ok(Exit::explain(&failure)),
        (None, standing) => standing.unwrap_or_default(),
    };
    let wanted = filter.compile(&project.config)?;
    let mut shown = (*standing).clone();
    shown.entries.retain(|entry| wanted(&entry.mutant));
    print(|out| report::text::write_summary(&shown, out))?;
    let tally = shown.tally();
    if tally.pending > 0 {
        say("files changed during the run, so its verdicts are pending again; run once more");
    }
    Ok(match fail_under {
        _ if tally.error > 0 => Exit::Failed,
        Some(least) if !reaches(&tally, least) => {
            say(format_args!("the kill rate ({}) does not reach --fail-under {least}", tally.percent()));
            Exit::Finding
        }
        _ => Exit::Done,
    })
}

fn reaches(tally: &Tally, percent: f64) -> bool {
    let judged = tally.caught() + tally.missed();
    judged > 0 && tally.pending == 0 && 100.0 * tally.caught() as f64 >= percent * judged as f64
}
