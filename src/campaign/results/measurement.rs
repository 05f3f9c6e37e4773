//! Works out what a kill rate measures: which of the possible mutants were judged, and under which conditions.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use serde::Serialize;

use super::status::{MutantStatus, Status};
use crate::campaign::Project;
use crate::campaign::inputs::Inputs;
use crate::campaign::mutants::filter::Filter;
use crate::campaign::mutants::generate::{self, Selection};
use crate::config::Build;
use crate::mutant::{Origin, Step};
use crate::store::Database;
use crate::verilog::ParseProblem;

/// Says how some verdicts were made, as it was recorded then.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Conditions {
    pub bitmoth: Option<String>,
    /// These are the versions of the simulators that the baseline ran.
    pub simulators: Vec<String>,
    /// If it showed none that bitmoth knows, these are the versions of the simulators that were on the PATH.
    pub installed: Vec<String>,
    pub commands: Vec<Step>,
    pub seeds: BTreeMap<String, String>,
    /// This is what the compilers were seen to get.
    pub builds: Vec<Build>,
}

impl Conditions {
    fn of(Inputs { simulators, is_guess, version, steps, seeds, builds, .. }: Inputs) -> Self {
        let versions = simulators.into_iter().filter_map(|(_, version)| version).collect();
        let (simulators, installed) = if is_guess { (Vec::new(), versions) } else { (versions, Vec::new()) };
        Self { bitmoth: version, simulators, installed, commands: steps, seeds: seeds.0.into_iter().collect(), builds }
    }
}

/// `mutations.json` has only some of the mutants that the operators can make.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Sample {
    pub size: usize,
    pub population: usize,
    /// This seed draws exactly these mutants, which shows that they are a uniform sample.
    pub seed: Option<u64>,
}

impl std::fmt::Display for Sample {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { size, population, seed } = self;
        match seed {
            Some(seed) => write!(out, "a uniform sample of {size} from {population}, drawn with --seed {seed}"),
            None => write!(out, "{size} of {population}, and not known to be a uniform sample"),
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Measurement {
    /// The oldest conditions come first.
    pub conditions: Vec<Conditions>,
    /// The last `mutate` was given this filter.
    pub made_with: Filter,
    /// The sample and its population are counted within both `made_with` and the report's filter.
    pub sample: Option<Sample>,
    /// `mutations.json` lacks this many of the mutants that the operators can make within the report's filter.
    pub missing: usize,
    /// The parser had these problems in the files that the report's filter accepts.
    pub parse_problems: Vec<ParseProblem>,
}

impl Measurement {
    /// Measures the mutants of the unfiltered `status` that `filter` accepts.
    pub fn of(project: &Project, status: &Status, filter: &Filter) -> Result<Self> {
        let database = Database::existing(&project.results.path)?;
        let mut measurement = Self::default();
        let outcomes = status.entries.iter().filter_map(MutantStatus::judgement).flat_map(|last| &last.outcomes);
        let used: HashSet<_> = outcomes.map(|step| step.inputs).collect();
        for (id, inputs) in database.map(|database| database.inputs()).transpose()?.into_iter().flatten().rev() {
            let conditions = Conditions::of(inputs);
            if used.contains(&id) && !measurement.conditions.contains(&conditions) {
                measurement.conditions.push(conditions);
            }
        }

        let ours = status.entries.iter().filter(|entry| entry.mutant.origin == Origin::Operator);
        let present: HashSet<_> = ours.map(|entry| entry.mutant.id).collect();
        if present.is_empty() && filter.change.is_none() {
            return Ok(measurement);
        }
        // The mutants are made anew, since `mutations.json` may have been edited, or have come from another machine.
        let (mut possible, mut problems) = generate::all_mutants(project)?;
        let Selection { seed, filter: made_with, .. } = Selection::last(project)?;
        let (is_wanted, is_wanted_file) = (filter.compile(&project.config)?, filter.compile_files(&project.config)?);
        problems.retain(|problem| {
            let is_changed = |name| filter.change.as_ref().is_none_or(|change| change.has_file(name));
            is_wanted_file(&problem.compiling) && (is_changed(&problem.compiling) || is_changed(&problem.file))
        });
        measurement.missing =
            possible.iter().filter(|mutant| is_wanted(mutant) && !present.contains(&mutant.id)).count();

        possible.retain(made_with.compile(&project.config)?);
        let (drawn, others): (Vec<_>, Vec<_>) =
            possible.iter().map(|mutant| mutant.id).partition(|id| present.contains(id));
        let last_drawn = drawn.iter().map(|id| id.rank(seed)).max();
        let is_uniform = last_drawn.is_some_and(|last| others.iter().all(|id| last < id.rank(seed)));
        possible.retain(is_wanted);
        let size = possible.iter().filter(|mutant| present.contains(&mutant.id)).count();
        let sample = Sample { size, population: possible.len(), seed: is_uniform.then_some(seed) };
        Ok(Self {
            made_with,
            sample: (size < sample.population).then_some(sample),
            parse_problems: problems,
            ..measurement
        })
    }
}
