//! `bitmoth run`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;

use super::gate::{GateArguments, ScopeArguments};
use super::{Exit, open_project, print, progress, say};
use crate::campaign::Preference;
use crate::engine::{Command, Handle, Options};
use crate::report::{self, Report};

#[derive(Debug, Default, clap::Args)]
pub struct Arguments {
    /// How many mutants run at once [default: the config's num_jobs, or every core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// How mutants are built
    #[arg(long, value_enum, default_value_t)]
    strategy: Preference,
    #[command(flatten)]
    gate: GateArguments,
    #[command(flatten)]
    scope: ScopeArguments,
}

pub async fn main(Arguments { jobs, strategy, gate, scope }: Arguments, place: PathBuf) -> Result<Exit> {
    let project = open_project(&place)?;
    let filter = scope.read(&project)?;
    let ending = progress::follow(
        Handle::start(place, Options { jobs: jobs.map(usize::from), preference: strategy }),
        Command::Run(filter.clone()),
    )
    .await?;
    let standing = match (ending.failure, ending.standing) {
        (Some(failure), _) => return Ok(Exit::explain(&failure)),
        (None, standing) => standing.unwrap_or_default(),
    };
    let report = Report::new(&project, (*standing).clone(), filter)?;
    print(|out| report::text::write_summary(&report, out))?;
    let tally = report.standing.tally();
    if tally.pending > 0 {
        say("files changed during the run, so its verdicts are pending again; run once more");
    }
    Ok(if tally.error > 0 { Exit::Failed } else { gate.decide(&report) })
}
