//! Turns the rows of the kill matrix into its columns.

use roaring::RoaringBitmap;

use super::status::Status;
use super::test_names::TestNames;

/// Which mutants each column of the matrix catches. A mutant is given by its place in the status.
pub struct Kills {
    pub by_column: Vec<RoaringBitmap>,
    /// Each column has the number of mutants for which no other is known.
    pub unique: Vec<usize>,
    pub caught: RoaringBitmap,
}

impl Kills {
    pub fn of(status: &Status, names: &TestNames<'_>) -> Self {
        let count = names.columns.len();
        let (mut by_column, mut unique) = (vec![RoaringBitmap::new(); count], vec![0; count]);
        let mut caught = RoaringBitmap::new();
        for (place, entry) in (0..).zip(&status.entries) {
            let Some(judgement) = entry.judgement().filter(|last| last.verdict().is_caught()) else { continue };
            let killers = names.killers(judgement);
            caught.insert(place);
            // The places rise, so pushing never fails, and it is much faster than inserting.
            killers.iter().for_each(|&column| _ = by_column[column].try_push(place));
            if let [only] = killers[..] {
                unique[only] += 1;
            }
        }
        Self { by_column, unique, caught }
    }

    /// Returns the columns of a listed `test` that reports show. With cases, its own is shown only if it has kills.
    pub fn listed(&self, names: &TestNames<'_>, test: usize) -> impl Iterator<Item = usize> + use<> {
        let (start, own) = (names.ranges[test].start, names.ranges[test].end - 1);
        start..own + usize::from(start == own || !self.by_column[own].is_empty())
    }
}
