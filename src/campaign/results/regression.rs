//! Joins the project's tests with the stored inputs, and so knows which outcomes hold, and why the others do not.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::flaky::FlakyTest;
use super::stale::{Change, ProjectFiles};
use crate::campaign::Project;
use crate::campaign::inputs::{Inputs, TestFacts};
use crate::campaign::project::ListedTest;
use crate::mutant::{Cell, CurrentInputs, Digest, InputsId, Judgement};
use crate::store::Database;

/// A run has shown that the smoke set with these `columns` of the matrix catches as much as all the tests.
#[derive(Debug, Serialize, Deserialize)]
pub struct CheckedSet {
    /// This is a digest of the tests and of the mutants that they catch.
    pub matrix: Digest,
    pub columns: BTreeSet<usize>,
}

impl CheckedSet {
    const NOTE: &str = "smoke set";

    pub fn store(&self, database: &Database) -> Result<()> {
        database.set_note(Self::NOTE, self)
    }
}

#[derive(Debug, Default)]
pub struct Regression {
    pub tests: Vec<ListedTest>,
    numbers: HashMap<Digest, usize>,
    pub current: CurrentInputs,
    /// These are the inputs that `current` has the ids of.
    pub inputs: BTreeMap<InputsId, Inputs>,
    /// Each test has the ids of its current inputs, the newest first.
    pub versions: Vec<Vec<InputsId>>,
    /// Each of the other inputs has the name of its test, and the reason why it is stale.
    pub stale: BTreeMap<InputsId, (Option<String>, Change)>,
    pub flaky: Vec<FlakyTest>,
    checked_set: Option<CheckedSet>,
}

impl Regression {
    pub fn of(project: &Project, database: Option<&Database>) -> Result<Self> {
        let compared = database.map(|database| ProjectFiles::of(project).compare_stored(database)).transpose()?;
        let mut regression = Self::with(project, compared.unwrap_or_default());
        regression.flaky = database.map(FlakyTest::all).transpose()?.unwrap_or_default();
        regression.flaky.retain(|flaky| regression.tests.iter().any(|test| test.key == flaky.key));
        regression.checked_set = database.map(|database| database.note(CheckedSet::NOTE)).transpose()?.flatten();
        Ok(regression)
    }

    /// Takes the stored inputs, the newest first, each with the reason if it is stale.
    pub fn with(project: &Project, compared: Vec<(InputsId, Inputs, Option<Change>)>) -> Self {
        let tests = project.tests();
        let numbers = tests.iter().enumerate().map(|(number, test)| (test.key, number)).collect();
        let current = CurrentInputs { test_count: tests.len(), ..CurrentInputs::default() };
        let mut regression =
            Self { versions: vec![Vec::new(); tests.len()], tests, numbers, current, ..Self::default() };
        for (id, inputs, change) in compared {
            if let Some(change) = change {
                regression.stale.insert(id, (inputs.test.map(|test| test.name), change));
                continue;
            }
            if let Some(number) = inputs.key().and_then(|key| regression.number_of(key)) {
                regression.versions[number].push(id);
                regression.current.of_tests.insert(id.0);
            } else {
                regression.current.of_all.insert(id.0);
            }
            regression.inputs.insert(id, inputs);
        }
        regression
    }

    /// Returns the current inputs of the test with this `number`, if a baseline has seen it as it is now.
    pub fn inputs_of(&self, number: usize) -> Option<&Inputs> {
        self.inputs.get(self.versions[number].first()?)
    }

    pub fn facts_of(&self, number: usize) -> Option<&TestFacts> {
        self.inputs_of(number)?.test.as_ref()
    }

    pub fn facts_with(&self, id: InputsId) -> Option<&TestFacts> {
        self.inputs.get(&id)?.test.as_ref()
    }

    /// Returns the number of the test with this `key`.
    pub fn number_of(&self, key: Digest) -> Option<usize> {
        self.numbers.get(&key).copied()
    }

    pub fn checked_set(&self, matrix: Digest) -> Option<&CheckedSet> {
        self.checked_set.as_ref().filter(|checked| checked.matrix == matrix)
    }

    /// Whether there is more than one test or case.
    pub fn has_several_tests(&self) -> bool {
        self.tests.len() > 1 || self.inputs.values().any(|inputs| inputs.cases().len() > 1)
    }

    /// Whether a test has no current inputs, and no earlier release has stored inputs that cover it.
    pub fn has_changed_test(&self) -> bool {
        self.current.of_all.is_empty() && self.versions.iter().any(Vec::is_empty)
    }

    /// Says why the baseline has to run even if no mutant does. A changed test may fail, or disturb another.
    pub fn unseen_change(&self) -> Option<String> {
        if let Some(number) = self.versions.iter().position(Vec::is_empty) {
            return Some(self.change_of(number));
        }
        let numbers = (0..self.tests.len()).filter_map(|number| Some(self.facts_of(number)?.number));
        (!numbers.is_sorted()).then(|| "the order of the tests changed".to_owned())
    }

    fn change_of(&self, number: usize) -> String {
        let name = &self.tests[number].name;
        match self.stale.values().rfind(|(of, _)| of.as_ref() == Some(name)) {
            Some((_, change)) => change.to_string(),
            None => format!("the test `{name}` is new"),
        }
    }

    /// Says why `last` gives no verdict now.
    pub fn why_stale(&self, last: &Judgement) -> String {
        let change = |id: InputsId| self.stale.get(&id).map(|(_, change)| change.to_string());
        if let Some(deciding) = last.deciding.as_ref().filter(|deciding| !self.current.contains(deciding.inputs)) {
            return change(deciding.inputs).unwrap_or_else(|| "the test that gave its verdict changed".to_owned());
        }
        let mut gone = last.row.sets(&Cell::OUTCOMES).flat_map(|ids| ids - &self.current.of_tests);
        let changed = gone.find_map(|id| {
            let name = self.stale.get(&InputsId(id))?.0.as_ref()?;
            self.tests.iter().any(|test| test.name == *name).then(|| change(InputsId(id)))?
        });
        let unmet = || self.versions.iter().position(|ids| !ids.iter().any(|id| last.row.has_met(*id)));
        changed.or_else(|| Some(format!("the test `{}` is new", self.tests[unmet()?].name))).unwrap_or_default()
    }
}
