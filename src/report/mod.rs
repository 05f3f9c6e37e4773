//! Writes reports from stored results. Each format is one file, and one arm of [`Format::write`].

mod facts;
mod for_tools;
pub mod highlight;
mod html;
pub mod inline_diff;
mod markdown;
mod markup;
pub mod mutant_text;
mod rate;
pub mod robustness;
pub mod text;
pub mod wave;
pub mod worth;

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
pub use rate::interval;

use crate::campaign::{Coverage, EarlierRun, Filter, Measurement, MutantStatus, Project, Status, Worth, earlier_run};
use crate::config::Config;
use crate::mutant::WaiverRule;
use crate::robustness::faults::FaultResults;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// For a terminal
    #[default]
    Text,
    /// For scripts
    Json,
    /// One page that works offline, with the source
    Html,
    /// For a pull request
    Markdown,
    /// For a CI server's list of tests
    Junit,
    /// For code scanning
    Sarif,
    /// For dashboards of mutation testing
    Stryker,
}

impl Format {
    pub fn write(self, report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
        match self {
            Self::Text => text::write(report, out),
            Self::Json => for_tools::json::write(report, out),
            Self::Html => html::write(report, out),
            Self::Markdown => markdown::write(report, out),
            Self::Junit => for_tools::junit::write(report, out),
            Self::Sarif => for_tools::sarif::write(report, out),
            Self::Stryker => for_tools::stryker::write(report, out),
        }
    }
}

/// What the mutants of a report are.
#[derive(Clone, Copy)]
enum Subject<'p> {
    Campaign(&'p Project),
    Faults(&'p FaultResults),
}

/// The data from which every format is written.
pub struct Report<'p> {
    subject: Subject<'p>,
    /// The status holds only the mutants that the filter accepts.
    pub status: Status,
    pub filter: Filter,
    pub measurement: Measurement,
    rules: Vec<(Arc<WaiverRule>, Coverage)>,
    earlier_run: Option<EarlierRun>,
    /// How many mutants the campaign has, whatever the filter.
    campaign_size: usize,
}

impl<'p> Report<'p> {
    pub fn new(project: &'p Project, mut status: Status, filter: Filter) -> Result<Self> {
        let (measurement, campaign_size) = (Measurement::of(project, &status, &filter)?, status.entries.len());
        let (is_wanted, earlier_run) = (filter.compile(Some(&project.config))?, earlier_run(project, &status)?);
        status.entries.retain(move |entry| is_wanted(&entry.mutant));
        let rules = rules(&status, Some(&project.config))?;
        Ok(Self { subject: Subject::Campaign(project), status, filter, measurement, rules, earlier_run, campaign_size })
    }

    /// The `filter` has chosen the faults of the `results`.
    pub fn of_faults(results: &'p FaultResults, filter: Filter) -> Result<Self> {
        let (status, measurement) =
            (results.status()?, Measurement { sample: results.sample, ..Measurement::default() });
        let (rules, campaign_size) = (rules(&status, None)?, status.entries.len());
        Ok(Self {
            subject: Subject::Faults(results),
            status,
            filter,
            measurement,
            rules,
            earlier_run: None,
            campaign_size,
        })
    }

    fn project(&self) -> Option<&'p Project> {
        if let Subject::Campaign(project) = self.subject { Some(project) } else { None }
    }

    /// Returns the folder from which the files are named.
    fn root(&self) -> PathBuf {
        self.project().map_or_else(current_folder, |project| project.config.root.clone())
    }

    /// Returns what is on trial, as a noun in the plural.
    fn checks(&self) -> &'static str {
        if self.project().is_some() { "tests" } else { "contracts" }
    }

    fn worth(&self) -> Worth {
        self.project().map(|project| Worth::of(project, &self.status)).unwrap_or_default()
    }

    /// Returns the mutants for which `is_wanted` holds.
    fn entries_where(&self, is_wanted: impl Fn(&MutantStatus) -> bool) -> Vec<&MutantStatus> {
        self.status.entries.iter().filter(|entry| is_wanted(entry)).collect()
    }

    /// Returns the mutants, grouped by file.
    fn files(&self) -> impl Iterator<Item = &[MutantStatus]> {
        self.status.entries.chunk_by(|left, right| left.mutant.source.path() == right.mutant.source.path())
    }
}

fn rules(status: &Status, config: Option<&Config>) -> Result<Vec<(Arc<WaiverRule>, Coverage)>> {
    status.rules.iter().map(|rule| Ok((Arc::clone(rule), status.coverage(config, &Filter::of_rule(rule))?))).collect()
}

fn current_folder() -> PathBuf {
    std::env::current_dir().unwrap_or_default()
}
