//! Names the tests as the user has them: the entries of the config, or the cases within one. These are the columns of
//! the kill matrix.

use std::collections::HashMap;
use std::ops::Range;

use super::regression::Regression;
use crate::mutant::{Cell, InputsId, Judgement};

pub struct Column {
    pub name: String,
    /// This is the number of the listed test, and `case` that of a case in its current inputs.
    pub test: usize,
    /// A test with cases has a column of its own too, for the failures that no case has reported.
    pub case: Option<usize>,
    pub millis: Option<u64>,
}

pub struct TestNames<'r> {
    regression: &'r Regression,
    pub columns: Vec<Column>,
    /// Each listed test has the range of its columns. Its own is the last.
    pub ranges: Vec<Range<usize>>,
    /// Each current id of a test has that test's own column, and the column of each of its cases.
    columns_of: HashMap<InputsId, (usize, Vec<usize>)>,
}

impl<'r> TestNames<'r> {
    pub fn of(regression: &'r Regression) -> Self {
        let mut names = Self { regression, columns: Vec::new(), ranges: Vec::new(), columns_of: HashMap::new() };
        for (test, listed) in regression.tests.iter().enumerate() {
            let (start, facts) = (names.columns.len(), regression.facts_of(test));
            let is_named = regression.inputs_of(test).and_then(|inputs| inputs.steps.last()?.name.as_ref()).is_some();
            let mut by_name = HashMap::new();
            // An entry that the user has named, and that has only one case, is that case.
            for facts in facts.iter().filter(|facts| !is_named || facts.cases.len() > 1) {
                for (number, case) in facts.cases.iter().enumerate() {
                    let own = facts.case_name(number);
                    let name =
                        if is_named && !own.starts_with(&listed.name) { format!("{}/{own}", listed.name) } else { own };
                    by_name.insert(&case.name, names.columns.len());
                    names.columns.push(Column { name, test, case: Some(number), millis: Some(case.millis) });
                }
            }
            let (own, millis) = (names.columns.len(), facts.map(|facts| facts.millis));
            names.columns.push(Column { name: listed.name.clone(), test, case: None, millis });
            names.ranges.push(start..own + 1);
            for id in &regression.versions[test] {
                let cases = regression.inputs[id].cases().iter();
                names
                    .columns_of
                    .insert(*id, (own, cases.map(|case| *by_name.get(&case.name).unwrap_or(&own)).collect()));
            }
        }
        names
    }

    /// Returns the columns of the tests that are known to catch a mutant, in their order.
    pub fn killers(&self, judgement: &Judgement) -> Vec<usize> {
        let (row, mut killers) = (&judgement.row, Vec::new());
        if row.is_empty() && judgement.verdict().is_caught() {
            // An earlier release has stored at most the name of one test.
            let is_killer = |name: &str| judgement.step_name().map_or(self.ranges.len() == 1, |known| known == name);
            let own = self.ranges.iter().map(|range| range.end - 1);
            killers.extend(own.filter(|&column| is_killer(&self.columns[column].name)));
        }
        for id in row.tests(&Cell::CAUGHT, &self.regression.current) {
            let ((own, cases), before) = (&self.columns_of[&id], killers.len());
            let failed = cases.iter().enumerate().filter(|(number, _)| row.has(Cell::FailedCase, id.case(*number)));
            killers.extend(failed.map(|(_, column)| *column));
            killers.extend((killers.len() == before).then_some(*own));
        }
        killers.sort_unstable();
        killers.dedup();
        killers
    }

    /// Returns the columns of the tests that have run on a mutant, and so are not known to pass it by.
    pub fn coverers(&self, judgement: &Judgement) -> Vec<usize> {
        let (row, mut columns) = (&judgement.row, self.killers(judgement));
        for id in row.tests(&[Cell::Killed, Cell::Timeout, Cell::Passed], &self.regression.current) {
            let (own, cases) = &self.columns_of[&id];
            let has_met =
                |number: &usize| !row.has(Cell::Partial, id.0) && !row.has(Cell::UnreachedCase, id.case(*number));
            columns.extend((0..cases.len()).filter(has_met).map(|number| cases[number]));
            columns.extend(cases.is_empty().then_some(*own));
        }
        columns.sort_unstable();
        columns.dedup();
        columns
    }

    pub fn names(&self, columns: &[usize]) -> Vec<&str> {
        columns.iter().map(|&column| self.columns[column].name.as_str()).collect()
    }
}
