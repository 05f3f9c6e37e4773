//! The flags that several commands share: which mutants count, and what their kill rate must reach.

use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::exit::Exit;
use super::{FilterArguments, say, warn};
use crate::campaign::{ChangedLines, Filter, KillRateGate, Project};
use crate::error::bad_input;
use crate::report::Report;

#[derive(Debug, Default, clap::Args)]
pub struct ScopeArguments {
    /// Only mutants on the lines that this diff touches; `-` reads standard input
    #[arg(long, value_name = "FILE")]
    in_diff: Option<PathBuf>,
    #[command(flatten)]
    filter: FilterArguments,
}

impl ScopeArguments {
    pub fn read(self, project: &Project) -> Result<Filter> {
        let read = |path: &Path| -> Result<_> { ChangedLines::read(&read_diff(path)?, &project.config) };
        let change =
            self.in_diff.map(|path| read(&path).map_err(|error| bad_input!("--in-diff {}: {error}", path.display())));
        let change = change.transpose()?;
        match &change {
            Some(ChangedLines { file_count: 0, .. }) => warn("the diff is empty"),
            Some(ChangedLines { non_targets, .. }) if !non_targets.is_empty() => {
                say(format_args!("changed, but not in `target_files`: {}", non_targets.join(", ")))
            }
            _ => {}
        }
        Ok(Filter { change, ..self.filter.into() })
    }
}

fn read_diff(path: &Path) -> io::Result<Vec<u8>> {
    if path != "-" {
        return std::fs::read(path);
    }
    if io::stdin().is_terminal() {
        return Err(io::Error::other("standard input is a terminal; pipe `git diff` into it"));
    }
    let mut diff = Vec::new();
    io::stdin().read_to_end(&mut diff).map(|_| diff)
}

#[derive(Debug, Default, clap::Args)]
pub struct GateArguments {
    /// Exit with status 3 if the kill rate is lower, if a verdict is pending, or if nothing was judged
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    fail_under: Option<f64>,
    /// Let a change pass --fail-under if its lines have no mutant to catch or miss
    #[arg(long, requires_all = ["fail_under", "in_diff"])]
    allow_empty: bool,
}

pub fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok();
    number.filter(|percent| (0.0..=100.0).contains(percent)).ok_or("expected a number from 0 to 100")
}

impl GateArguments {
    pub fn failing_under(fail_under: Option<f64>) -> Self {
        Self { fail_under, allow_empty: false }
    }

    pub fn check(&self, report: &Report<'_>) -> Exit {
        let Some(min_percent) = self.fail_under else { return Exit::Done };
        let (gate, tally) = (KillRateGate { min_percent, allow_empty: self.allow_empty }, report.status.tally());
        let Some(reason) = gate.failure_reason(&tally, &report.measurement, report.filter.change.as_ref()) else {
            return Exit::Done;
        };
        say(format_args!("--fail-under {min_percent} fails: {reason}"));
        if tally.error > 0 { Exit::Failed } else { Exit::Finding }
    }
}
