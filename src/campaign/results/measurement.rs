//! Works out what a kill rate measures: which of the possible mutants were judged, and under which conditions.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use super::status::Status;
use crate::campaign::Project;
use crate::campaign::inputs::Inputs;
use crate::campaign::mutants::filter::Filter;
use crate::campaign::mutants::generate::{self, AllMutants, Selection};
use crate::campaign::mutants::unmutated::{self, Unmutated};
use crate::config::{Build, LeftOut};
use crate::mutant::{OperatorSet, Origin, Step};
use crate::tools::text::counted;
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
    /// Joins the `inputs` of the tests that ran under the same conditions.
    fn of(inputs: Vec<&Inputs>) -> Vec<Self> {
        let mut all = IndexMap::<_, (IndexSet<_>, IndexMap<_, _>)>::new();
        for Inputs { simulators, is_guess, version, steps, seeds, builds, .. } in inputs {
            let versions = Vec::from_iter(simulators.iter().filter_map(|(_, version)| version.clone()));
            let (known_steps, known_builds) = all.entry((version, versions, *is_guess, &seeds.0)).or_default();
            known_steps.extend(steps);
            known_builds.extend(builds.iter().map(|build| (serde_json::to_string(build).unwrap_or_default(), build)));
        }
        let joined = all.into_iter().map(|((version, versions, is_guess, seeds), (mut steps, mut builds))| {
            let (simulators, installed) = if is_guess { (Vec::new(), versions) } else { (versions, Vec::new()) };
            steps.sort_by_key(|step| !step.is_build());
            builds.sort_keys();
            let (commands, builds) = (steps.into_iter().cloned().collect(), builds.into_values().cloned().collect());
            let (bitmoth, seeds) = (version.clone(), seeds.iter().cloned().collect());
            Self { bitmoth, simulators, installed, commands, seeds, builds }
        });
        joined.collect()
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
    /// This logic in those files has no mutant in the project's set of operators.
    pub unmutated: Vec<Unmutated>,
}

impl Measurement {
    /// Counts in words the parts of the project that the kill rate says nothing of, if there are any.
    pub fn not_covered(&self, left_out: &LeftOut) -> Option<String> {
        let parts = [
            (left_out.design_files.len(), "design file", ""),
            (self.unmutated.iter().map(|logic| logic.lines.len()).sum(), "line", " of logic without mutants"),
            (left_out.tests.len(), "test", ""),
        ];
        let parts = parts.into_iter().filter(|(count, ..)| *count > 0);
        let parts = Vec::from_iter(parts.map(|(count, noun, rest)| format!("{}{rest}", counted(count, noun))));
        (!parts.is_empty()).then(|| parts.join(", "))
    }

    /// Measures the mutants of the unfiltered `status` that `filter` accepts.
    pub fn of(project: &Project, status: &Status, filter: &Filter) -> Result<Self> {
        let mut measurement = Self { conditions: Conditions::of(status.inputs_in_use()), ..Self::default() };

        let ours = status.entries.iter().filter(|entry| entry.mutant.origin == Origin::Operator);
        let present: HashSet<_> = ours.map(|entry| entry.mutant.id).collect();
        if present.is_empty() && filter.change.is_none() {
            return Ok(measurement);
        }
        // The mutants are made anew, since `mutations.json` may have been edited, or have come from another machine.
        let AllMutants { mutants: mut possible, mut problems, logic } = generate::all_mutants(project)?;
        let operator_set = status.operator_set.or(Some(OperatorSet::LATEST));
        let selection = Selection { operator_set, ..Selection::last(project)? };
        possible.retain(|mutant| selection.makes(mutant) || present.contains(&mutant.id));
        let Selection { seed, filter: made_with, .. } = selection;
        let (is_wanted, is_wanted_file) =
            (filter.compile(Some(&project.config))?, filter.compile_files(Some(&project.config))?);
        problems.retain(|problem| {
            let is_changed = |name| filter.change.as_ref().is_none_or(|change| change.has_file(name));
            is_wanted_file(&problem.compiling) && (is_changed(&problem.compiling) || is_changed(&problem.file))
        });
        measurement.unmutated = unmutated::find(&project.config, &logic, &possible);
        measurement.unmutated.retain(|logic| {
            is_wanted_file(&logic.file) && filter.change.as_ref().is_none_or(|change| change.has_file(&logic.file))
        });
        measurement.missing =
            possible.iter().filter(|mutant| is_wanted(mutant) && !present.contains(&mutant.id)).count();

        possible.retain(made_with.compile(Some(&project.config))?);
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
