//! Works out from the kill matrix what each test is worth.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use serde::Serialize;

use super::flaky::FlakyTest;
use super::kills::Kills;
use super::smoke::SmokeSet;
use super::status::Status;
use super::test_names::TestNames;
use crate::campaign::Project;

#[derive(Debug, Clone, Serialize)]
pub struct TestWorth {
    pub name: String,
    /// The test is known to catch this many mutants.
    pub kills: usize,
    /// No other test catches this many of them. That is known only from the whole matrix.
    pub unique_kills: Option<usize>,
    pub seconds: Option<f64>,
    /// This earlier test catches exactly the same mutants.
    pub repeats: Option<String>,
}

/// An assertion that is checked in the simulations.
#[derive(Debug, Clone, Serialize)]
pub struct AssertionWorth {
    pub name: String,
    /// It is known to fire on this many mutants.
    pub kills: usize,
    /// No other assertion is known to fire on this many of them. That needs the whole matrix.
    pub unique_kills: Option<usize>,
}

#[derive(Debug, Clone, Default)]
pub struct Worth {
    pub tests: Vec<TestWorth>,
    pub assertions: Vec<AssertionWorth>,
    pub caught: usize,
    /// This many mutants have no verdict.
    pub open: usize,
    /// This many caught mutants have yet to meet some test.
    pub unmet: usize,
    /// There is none if nothing is caught, or if it is not known which test catches some mutant.
    pub smoke_set: Option<SmokeSet>,
    pub flaky: Vec<FlakyTest>,
}

impl Worth {
    pub fn of(project: &Project, status: &Status) -> Self {
        let (names, regression) = (TestNames::of(&status.regression), &status.regression);
        let kills = Kills::of(status, &names);
        let mut worth = Self {
            tests: Vec::new(),
            assertions: Vec::new(),
            caught: kills.caught.len() as usize,
            open: status.entries.iter().filter(|entry| entry.verdict().is_open()).count(),
            unmet: status.entries.iter().filter(|entry| status.lacks_outcomes(entry)).count(),
            smoke_set: SmokeSet::of(project, status, &names, &kills),
            flaky: regression.flaky.clone(),
        };
        // Sets of the same size and ends are few, so only those are compared.
        let mut earlier = HashMap::<_, Vec<usize>>::new();
        for number in (0..names.ranges.len()).flat_map(|test| kills.listed(&names, test)) {
            let (column, caught) = (&names.columns[number], &kills.by_column[number]);
            let alike = earlier.entry((caught.len(), caught.min(), caught.max())).or_default();
            let twin = alike.iter().copied().find(|&other| kills.by_column[other] == *caught);
            alike.extend(twin.is_none().then_some(number));
            let twin = twin.filter(|_| worth.is_whole() && !caught.is_empty());
            worth.tests.push(TestWorth {
                name: column.name.clone(),
                kills: caught.len() as usize,
                unique_kills: worth.is_whole().then(|| kills.unique[number]),
                seconds: column.millis.map(|millis| millis as f64 / 1000.0),
                repeats: twin.map(|other| names.columns[other].name.clone()),
            });
        }
        worth.add_assertions(project, status);
        worth
    }

    fn add_assertions(&mut self, project: &Project, status: &Status) {
        let mut counts: IndexMap<_, _> =
            project.observed.assertions.iter().map(|(own, _)| (own.name(), (0, 0))).collect();
        for judgement in status.entries.iter().filter_map(|entry| entry.judgement()) {
            let fired: HashSet<_> = judgement.fired_assertions().collect();
            for name in &fired {
                let (kills, unique) = counts.entry((*name).to_owned()).or_default();
                (*kills, *unique) = (*kills + 1, *unique + usize::from(fired.len() == 1));
            }
        }
        let is_whole = self.is_whole();
        let worth = |(name, (kills, unique))| AssertionWorth { name, kills, unique_kills: is_whole.then_some(unique) };
        self.assertions = counts.into_iter().map(worth).collect();
    }

    /// Whether every test has met every mutant that it reaches.
    pub fn is_whole(&self) -> bool {
        self.open + self.unmet == 0
    }
}
