//! One mutant's row of the kill matrix. It is kept as sets of ids, so that a thousand tests take about two kilobytes.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use roaring::RoaringBitmap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Names one stored state of a test: its command, the files that it reads, and the config.
///
/// The ids just below it stand for the test's cases, so that a row can hold both.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InputsId(pub u32);

impl InputsId {
    /// Returns the id of the test's case with this `number`, which counts from 0.
    pub fn case(self, number: usize) -> u32 {
        self.0.saturating_sub(number as u32 + 1)
    }
}

/// The stored inputs that match the project as it is now.
#[derive(Debug, Clone, Default)]
pub struct CurrentInputs {
    /// Each of these is of one test. A test has several if their results were merged, but no row has two of them.
    pub of_tests: RoaringBitmap,
    /// Each of these is of all the tests together, as an earlier release stored them.
    pub of_all: RoaringBitmap,
    /// The project has this many tests.
    pub test_count: usize,
}

impl CurrentInputs {
    pub fn contains(&self, id: InputsId) -> bool {
        self.of_tests.contains(id.0) || self.of_all.contains(id.0)
    }
}

/// What a row says of a test or of a case. Where tests differ, the first of these gives the verdict.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cell {
    Killed,
    Timeout,
    Error,
    Invalid,
    Passed,
    NotReached,
    /// The test has caught the mutant, and some of its cases have not met it.
    Partial,
    FailedCase,
    UnreachedCase,
}

impl Cell {
    pub const CAUGHT: [Self; 2] = [Self::Killed, Self::Timeout];
    /// A test that has met the mutant is in exactly one of these.
    pub const OUTCOMES: [Self; 6] =
        [Self::Killed, Self::Timeout, Self::Error, Self::Invalid, Self::Passed, Self::NotReached];
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct MatrixRow(Vec<(Cell, Ids)>);

/// It is stored as the Base64 of a portable Roaring bitmap.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
struct Ids(RoaringBitmap);

impl Serialize for Ids {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (mut ids, mut bytes) = (self.0.clone(), Vec::new());
        ids.optimize();
        ids.serialize_into(&mut bytes).map_err(serde::ser::Error::custom)?;
        serializer.serialize_str(&BASE64_STANDARD.encode(bytes))
    }
}

impl<'de> Deserialize<'de> for Ids {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = BASE64_STANDARD.decode(String::deserialize(deserializer)?).map_err(serde::de::Error::custom)?;
        RoaringBitmap::deserialize_from(&bytes[..]).map(Self).map_err(serde::de::Error::custom)
    }
}

impl MatrixRow {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn insert(&mut self, cell: Cell, id: u32) {
        match self.0.binary_search_by_key(&cell, |(cell, _)| *cell) {
            Ok(at) => _ = self.0[at].1.0.insert(id),
            Err(at) => self.0.insert(at, (cell, Ids(RoaringBitmap::from([id])))),
        }
    }

    /// Returns the set of each of the `cells` that has any id.
    pub fn sets<'r>(&'r self, cells: &'r [Cell]) -> impl Iterator<Item = &'r RoaringBitmap> {
        self.0.iter().filter(|(cell, _)| cells.contains(cell)).map(|(_, ids)| &ids.0)
    }

    pub fn has(&self, cell: Cell, id: u32) -> bool {
        self.0.iter().any(|(found, ids)| *found == cell && ids.0.contains(id))
    }

    /// Whether the row has an outcome of the test with these inputs.
    pub fn has_met(&self, test: InputsId) -> bool {
        self.sets(&Cell::OUTCOMES).any(|ids| ids.contains(test.0))
    }

    /// Returns the tests in these `cells` whose inputs are `current`.
    pub fn tests<'r>(&'r self, cells: &'r [Cell], current: &'r CurrentInputs) -> impl Iterator<Item = InputsId> {
        self.sets(cells).flat_map(|ids| ids & &current.of_tests).map(InputsId)
    }

    fn count(&self, cells: &[Cell], current: &CurrentInputs) -> usize {
        self.sets(cells).map(|ids| ids.intersection_len(&current.of_tests) as usize).sum()
    }

    /// Whether the `current` tests give a verdict: one has caught the mutant or met an error, or all have met it.
    pub fn has_verdict(&self, current: &CurrentInputs) -> bool {
        self.count(&[Cell::Killed, Cell::Timeout, Cell::Error], current) > 0 || self.is_whole(current)
    }

    /// Whether every case of every `current` test has had its say.
    pub fn is_whole(&self, current: &CurrentInputs) -> bool {
        self.count(&Cell::OUTCOMES, current) >= current.test_count
            && self.count(&[Cell::Error, Cell::Partial], current) == 0
    }

    /// Returns the test that gives the verdict or, if there is none now, the one that last did. A survivor has none.
    pub fn deciding(&self, current: &CurrentInputs) -> Option<InputsId> {
        let failures = &Cell::OUTCOMES[..4];
        match self.has_verdict(current) {
            true => self.tests(failures, current).next(),
            false => self.sets(failures).find_map(RoaringBitmap::min).map(InputsId),
        }
    }

    /// Whether the row has an outcome of a test that has changed or gone.
    pub fn has_stale(&self, current: &CurrentInputs) -> bool {
        self.sets(&Cell::OUTCOMES).any(|ids| !ids.is_subset(&current.of_tests))
    }

    /// Drops the outcomes of the tests that have changed or gone.
    pub fn drop_stale(&mut self, current: &CurrentInputs) {
        let outcomes = self.0.iter_mut().filter(|(cell, _)| Cell::OUTCOMES.contains(cell));
        outcomes.for_each(|(_, ids)| ids.0 &= &current.of_tests);
    }
}
