//! What the baseline knows of one test, and how a run of that test becomes an outcome.

use std::path::Path;
use std::sync::Arc;

use super::cases::{facts_of, failed_cases};
use super::dependencies::Dependencies;
use super::first_run::FirstRun;
use super::printed::transcript;
use crate::campaign::Project;
use crate::campaign::exec::{Attempt, StepRecord};
use crate::campaign::inputs::{Findings, Inputs, InputsReader, TestFacts};
use crate::campaign::project::ListedTest;
use crate::campaign::sandbox::Footprint;
use crate::mutant::{CaseResults, InputsId, Mutant, Property, StepOutcome, StoredStep};
use crate::tools::process::FileUse;

pub struct BaselineTest {
    /// This is the test's place among the executor's steps.
    pub position: usize,
    /// These are the positions of the builds and the tests that have to run before it, in their order.
    pub needs: Vec<usize>,
    /// See [`Dependencies::groups`].
    pub group: usize,
    /// A later test uses this one's files, so it has to run all of its cases.
    pub is_needed: bool,
    pub facts: TestFacts,
    pub inputs: Inputs,
    /// Watching has shown each file of the design that it reads.
    is_seen: bool,
    /// See [`Observed::assertions`](crate::campaign::project::Observed::assertions).
    assertions: Arc<[(Property, u32)]>,
}

impl BaselineTest {
    /// Returns every test. The `second` run gives their times, since watching its files has slowed the `first` down.
    pub fn all(
        project: &Project,
        reader: &mut InputsReader<'_>,
        (first, second): (&FirstRun, &Attempt),
        dependencies: &Dependencies,
        is_deterministic: bool,
    ) -> Vec<Self> {
        let (listed, runs) = (project.tests(), &first.attempt.steps);
        let first_test = runs.len().saturating_sub(listed.len());
        let assertions = Arc::from(first.observed.assertions.clone());
        let test = |(number, own): (usize, &ListedTest)| {
            let position = first_test + number;
            let needs = Vec::from_iter(dependencies.needs[position].iter().copied());
            let (involved, is_unseen) = (|| needs.iter().chain([&position]), dependencies.is_unseen[position]);
            let mut footprint = match first.footprint.is_observed {
                true => Footprint::joined(involved().map(|&at| &first.footprints[at])),
                false => first.footprint.clone(),
            };
            footprint
                .files
                .extend(project.config.targets.iter().filter(|_| is_unseen).map(|name| (name.into(), FileUse::READ)));
            let keys = needs.iter().filter_map(|need| Some(listed[need.checked_sub(first_test)?].key));
            let facts = TestFacts { needs: keys.collect(), ..facts_of(own, number, &second.steps[position]) };
            let steps = involved().filter(|&&at| at < first_test || at == position).map(|&at| runs[at].step.clone());
            let builds = project
                .observed
                .builds
                .iter()
                .filter(|build| build.test.is_none() || build.test == runs[position].step.name);
            let simulations = first.programs.simulations.iter().filter(|(at, _)| involved().any(|own| own == at));
            let logs = first.attempt.logs.of_step(&runs[position].logs);
            let inputs = reader.inputs(Findings {
                test: facts.clone(),
                footprint,
                steps: steps.collect(),
                builds: builds.cloned().collect(),
                simulations: simulations.map(|(_, line)| line.clone()).collect(),
                printed: is_deterministic.then(|| transcript(&logs, &project.config.patterns).digest_of_shapes()),
            });
            let is_needed = dependencies.needs.iter().any(|needs| needs.contains(&position));
            Self {
                position,
                needs,
                group: dependencies.groups[position],
                is_needed,
                facts,
                inputs,
                is_seen: !is_unseen,
                assertions: Arc::clone(&assertions),
            }
        };
        listed.iter().enumerate().map(test).collect()
    }

    /// This is false only if neither the test nor any step that it needs was seen to read the mutant's file.
    pub fn may_read(&self, mutant: &Mutant) -> bool {
        !self.is_seen || self.inputs.files.contains_key(mutant.source.path())
    }

    pub fn failed_cases(&self, run: &StepRecord) -> Vec<usize> {
        if run.outcome.verdict().is_caught() { failed_cases(&self.facts, run) } else { Vec::new() }
    }

    /// Returns the outcome of `run`, which is this test or a build that it needs, to be stored under the id `inputs`.
    pub fn outcome(&self, run: &StepRecord, inputs: InputsId) -> StepOutcome {
        let failed = self.failed_cases(run);
        let first_failed = failed.first().map(|&number| self.facts.case_name(number));
        let has_fired = |(assertion, last_line): &&(Property, u32)| {
            run.evidence.parsed.failing_places.iter().any(|(file, line)| {
                Path::new(file).file_name() == Path::new(&assertion.file).file_name()
                    && (assertion.line..=*last_line).contains(line)
            })
        };
        let fired = self.assertions.iter().filter(|_| run.outcome.verdict().is_caught()).filter(has_fired);
        let assertions = fired.map(|(assertion, _)| assertion.name()).collect();
        let cases = CaseResults { failed, first_failed, assertions, ..CaseResults::default() };
        StepOutcome {
            kind: Some(run.step.kind),
            test: run.step.name.clone(),
            outcome: run.outcome.clone(),
            inputs,
            millis: run.elapsed.as_millis() as u64,
            record: Some(Box::new(StoredStep { cases, ..run.stored() })),
        }
    }
}
