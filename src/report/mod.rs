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
use std::sync::Arc;

use anyhow::Result;
pub use rate::interval;

use crate::campaign::{Coverage, EarlierRun, Filter, Measurement, MutantStatus, Project, Status, Worth, earlier_run};
use crate::mutant::WaiverRule;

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

/// The data from which every format is written.
pub struct Report<'p> {
    project: &'p Project,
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
        let (is_wanted, earlier_run) = (filter.compile(&project.config)?, earlier_run(project, &status)?);
        status.entries.retain(move |entry| is_wanted(&entry.mutant));
        let covered = |rule: &Arc<_>| Ok((Arc::clone(rule), status.coverage(&project.config, &Filter::of_rule(rule))?));
        let rules = status.rules.iter().map(covered).collect::<Result<_>>()?;
        Ok(Self { project, status, filter, measurement, rules, earlier_run, campaign_size })
    }

    fn worth(&self) -> Worth {
        Worth::of(self.project, &self.status)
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
