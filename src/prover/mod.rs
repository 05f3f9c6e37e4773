//! Decides with Yosys and ABC whether any input can tell two versions of a module apart.

mod aig;
pub mod bench;
mod circuit;
mod difference;
mod encoding;
mod gates;
mod miter;
mod netlist;
mod random;
pub mod rehearsal;
mod simulation;
mod solver;
pub mod testbench;
pub mod yosys;

use std::time::Duration;

use anyhow::Result;
pub use circuit::{Circuit, Gate, LOW};
pub use difference::Difference;
pub use miter::{CircuitPair, Start};
pub use simulation::Driving;
use solver::{Answer, Method};
use tokio::task::block_in_place;
use tokio_util::sync::CancellationToken;

use crate::tools::Inspector;

/// The bounded search gives up on stimuli of more cycles than these, in its short turn and in its long one.
const SHORT_SEARCH: usize = 24;
const LONG_SEARCH: usize = 2000;

pub enum Comparison {
    Same,
    /// The circuits differ. A testbench can see that on these inputs, if some were found.
    Different(Option<Difference>),
    /// The text, if any, says why a proof would not have counted.
    Undecided(Option<String>),
}

pub struct Prover<'p> {
    /// The time limit of a proof. Each search for a stimulus gets a fraction of it.
    pub limit: Duration,
    pub cancel: &'p CancellationToken,
}

/// Returns why nothing can be proved on this machine, if there is a reason.
pub fn missing_tools() -> Option<String> {
    let remedy = Inspector::Synthesis.tool().how_to_install();
    (!yosys::Yosys::is_installed() || solver::abc().is_none())
        .then(|| format!("Yosys and its ABC are not on the PATH; {remedy}"))
}

impl Prover<'_> {
    /// Compares two circuits that have nothing in common but their ports, from a reset on. Where the original is `x`,
    /// the other may be anything. `Different(None)` means that only the graph's cautious `x` tells them apart.
    pub async fn compare_ports(&self, pair: &CircuitPair<'_>) -> Result<Comparison> {
        let simplified = |found: Option<Difference>| {
            Comparison::Different(found.map(|found| block_in_place(|| pair.simplified(found))))
        };
        if let found @ Some(_) = block_in_place(|| pair.random_difference()) {
            return Ok(simplified(found));
        }
        let (question, mut limit) = (block_in_place(|| pair.search()), self.limit);
        // The graph takes one step for each cycle, which is all that happens only in plain circuits.
        let is_exact = [pair.original, pair.mutant].iter().all(|circuit| pair.driving.is_plain(circuit));
        for method in [Method::Equivalence, Method::Bounded(LONG_SEARCH), Method::Unbounded] {
            match solver::ask(&question, method, limit, self.cancel).await? {
                Answer::Never if is_exact => return Ok(Comparison::Same),
                Answer::Never => break,
                Answer::Sometimes(None) => limit = 10 * self.limit,
                Answer::Sometimes(stimulus) => {
                    return Ok(simplified(block_in_place(|| {
                        pair.differences(stimulus.as_slice(), false).pop().flatten()
                    })));
                }
                Answer::Undecided => {}
            }
        }
        Ok(Comparison::Undecided(None))
    }

    /// Compares the two circuits. It tries a proof if it is given their `start`, and looks hard for a stimulus if it
    /// `wants_test`.
    pub async fn compare(&self, pair: &CircuitPair<'_>, start: Option<&Start>, wants_test: bool) -> Result<Comparison> {
        let proof = block_in_place(|| start.map(|start| pair.proof(start)));
        if matches!(&proof, Some(Ok(question)) if question.is_hopeless) {
            return Ok(Comparison::Same);
        }
        let mut found = block_in_place(|| pair.random_difference());
        let is_definite = |found: &Option<Difference>| found.as_ref().is_some_and(|found| found.is_definite);
        let (mut search, mut is_different, mut is_searched) = (None, is_definite(&found), false);
        // Each method settles most of what it ever will at once, so all get a short turn before any gets a long one.
        for share in [20, 1] {
            if let Some(Ok(question)) = proof.as_ref().filter(|_| !is_different) {
                match solver::ask(question, Method::Equivalence, self.limit / share, self.cancel).await? {
                    Answer::Never => return Ok(Comparison::Same),
                    answer => is_different = matches!(answer, Answer::Sometimes(_)),
                }
            }
            for method in [Method::Bounded(if share > 1 { SHORT_SEARCH } else { LONG_SEARCH }), Method::Unbounded] {
                let is_of_use = wants_test || share > 1 && !is_different && matches!(proof, Some(Ok(_)));
                if found.is_none() && !is_searched && is_of_use {
                    let question = search.get_or_insert_with(|| block_in_place(|| pair.search()));
                    match solver::ask(question, method, self.limit / share.max(2), self.cancel).await? {
                        Answer::Sometimes(stimulus) => {
                            found = block_in_place(|| pair.differences(stimulus.as_slice(), false).pop().flatten());
                            (is_different, is_searched) = (is_different || is_definite(&found), true);
                        }
                        answer => is_searched = matches!(answer, Answer::Never),
                    }
                }
            }
        }
        Ok(match found {
            None if !is_different => Comparison::Undecided(proof.and_then(Result::err)),
            Some(found) if wants_test => Comparison::Different(Some(block_in_place(|| pair.simplified(found)))),
            found => Comparison::Different(found),
        })
    }
}
