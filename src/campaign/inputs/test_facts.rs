//! What the baseline has shown of one test, apart from what it reads.

use serde::{Deserialize, Serialize};

use crate::mutant::Digest;
use crate::tools::case_hook::{CaseName, Runner};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestFacts {
    /// See [`crate::campaign::project::ListedTest::key`].
    pub key: Digest,
    pub name: String,
    /// These are the keys of the earlier tests whose files it uses, in their order.
    pub needs: Vec<Digest>,
    /// This many tests came before it.
    pub number: usize,
    /// This is when a baseline last showed these inputs, in milliseconds since 1970.
    pub seen_at: u64,
    pub millis: u64,
    /// The cases stand in the order of running.
    pub cases: Vec<Case>,
    /// This runner has reported the cases. With none, they come from a JUnit file.
    pub runner: Option<Runner>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Case {
    pub name: CaseName,
    pub millis: u64,
}

impl TestFacts {
    /// Whether the case with this `number` runs in a simulation that an earlier case has started.
    pub fn continues_simulation(&self, number: usize) -> bool {
        self.runner.is_some() && number > 0 && self.cases[number - 1].name.item == self.cases[number].name.item
    }

    /// Whether the cases lie in more than one item of pytest.
    pub fn has_several_items(&self) -> bool {
        self.cases.first().map(|case| &case.name.item) != self.cases.last().map(|case| &case.name.item)
    }

    /// Returns the name of a case, with only the parts that tell it from the test's other cases.
    pub fn case_name(&self, number: usize) -> String {
        let (CaseName { item, test }, cases) = (&self.cases[number].name, &self.cases);
        let is_one_item = !self.has_several_items();
        let shares_item =
            self.continues_simulation(number) || number + 1 < cases.len() && self.continues_simulation(number + 1);
        match (item, test) {
            (Some(item), Some(test)) if !is_one_item && shares_item => format!("{item}/{test}"),
            (_, Some(test)) if is_one_item => test.clone(),
            _ => item.clone().or(test.clone()).unwrap_or_default(),
        }
    }
}
