//! Decides which kills are run again. A failure that does not repeat is no kill, and shows that its test is flaky.

use std::collections::{HashMap, HashSet};
use std::mem::{Discriminant, discriminant};
use std::sync::Mutex;

use crate::campaign::oracle::pattern_for;
use crate::campaign::results::flaky::FlakyTest;
use crate::mutant::{Failure, Outcome};
use crate::pool::lock;

/// This many of a test's first failures are run again, and then one in `SAMPLE`.
const FIRST: usize = 3;
const SAMPLE: usize = 20;
/// Each kill of a test that is under suspicion has to repeat this often.
const REPEATS_IF_SUSPECTED: usize = 2;

/// Ends the run, which starts over with the test under suspicion.
#[derive(Debug, thiserror::Error)]
#[error("the test `{}` is flaky", .0.name)]
pub struct FlakyFound(pub FlakyTest);

#[derive(Default)]
struct SeenKills {
    failures: usize,
    /// Each way in which the test has caught a mutant. A flaky failure often has words of its own.
    kinds: HashSet<(Option<Discriminant<Failure>>, String)>,
}

pub struct Confirmations {
    /// The tests with these numbers have been seen to be flaky.
    suspected: HashSet<usize>,
    seen: Mutex<HashMap<usize, SeenKills>>,
}

impl Confirmations {
    pub fn new(suspected: impl Iterator<Item = usize>) -> Self {
        Self { suspected: suspected.collect(), seen: Mutex::default() }
    }

    pub fn suspects(&self, test: usize) -> bool {
        self.suspected.contains(&test)
    }

    /// Returns how often the `outcome` of the test with this number has to repeat.
    pub fn repeats(&self, test: usize, outcome: &Outcome) -> usize {
        let failure = match outcome {
            Outcome::Failed(_) | Outcome::Hung(_) if self.suspects(test) => return REPEATS_IF_SUSPECTED,
            Outcome::Failed(failure) => Some(failure),
            Outcome::Hung(_) => None,
            _ => return 0,
        };
        let words = match failure {
            Some(Failure::CaseFailed { case, .. }) => case.clone(),
            Some(Failure::Printed(line)) => pattern_for(line),
            _ => String::new(),
        };
        let mut all = lock(&self.seen);
        let seen = all.entry(test).or_default();
        let is_new = seen.kinds.insert((failure.map(discriminant), words));
        // A hang takes long, so only a test's first is run again.
        seen.failures += usize::from(failure.is_some());
        usize::from(is_new || failure.is_some() && (seen.failures <= FIRST || seen.failures.is_multiple_of(SAMPLE)))
    }
}
