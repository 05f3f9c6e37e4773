//! The mutation operators. Each is one file, and one line of [`OPERATORS`].

mod arithmetic;
mod assignment;
mod bitwise;
mod blocking;
mod case_arm;
mod clock_edge;
mod condition;
mod connection;
mod constant;
mod index;
mod late;
mod logical;
mod negation;
mod part_select;
mod priority;
mod reduction;
mod relational;
mod reset;
mod rewrite;
mod shift;
mod signedness;
mod state;
mod stuck_at;
mod swap;
mod term;
mod ternary;
mod truncation;
mod wrong_signal;

pub(super) use priority::next_branch;

use super::proposals::Proposals;
use super::site::Site;
use crate::mutant::OperatorSet;

/// Proposes an operator's mutants for a site. `None` only means that the operator stopped early.
type Operator = for<'t> fn(&Site<'_, 't>, &mut Proposals<'t>) -> Option<()>;

/// Each operator has its mutation type and the first set that has it. Where two operators of a set give the same file,
/// the earlier one names the mutant.
const OPERATORS: &[(&str, Operator, OperatorSet)] = &[
    ("arithmetic", arithmetic::mutate, OperatorSet::FIRST),
    ("relational", relational::mutate, OperatorSet::FIRST),
    ("logical", logical::mutate, OperatorSet::FIRST),
    ("bitwise", bitwise::mutate, OperatorSet::FIRST),
    ("shift", shift::mutate, OperatorSet::FIRST),
    ("reduction", reduction::mutate, OperatorSet::FIRST),
    ("negation", negation::mutate, OperatorSet::FIRST),
    ("condition", condition::mutate, OperatorSet::FIRST),
    ("ternary", ternary::mutate, OperatorSet::FIRST),
    ("term", term::mutate, OperatorSet::FIRST),
    ("constant", constant::mutate, OperatorSet::FIRST),
    ("index", index::mutate, OperatorSet::FIRST),
    ("part_select", part_select::mutate, OperatorSet::FIRST),
    ("assignment", assignment::mutate, OperatorSet::FIRST),
    ("stuck_at", stuck_at::mutate, OperatorSet::FIRST),
    ("blocking", blocking::mutate, OperatorSet::FIRST),
    ("reset", reset::mutate, OperatorSet::FIRST),
    ("clock_edge", clock_edge::mutate, OperatorSet::FIRST),
    ("state", state::mutate, OperatorSet::FIRST),
    ("case_arm", case_arm::mutate, OperatorSet::FIRST),
    ("connection", connection::mutate, OperatorSet::FIRST),
    ("late", late::mutate, OperatorSet::THIRD),
    ("swap", swap::mutate, OperatorSet::THIRD),
    ("truncation", truncation::mutate, OperatorSet::THIRD),
    ("signedness", signedness::mutate, OperatorSet::THIRD),
    ("wrong_signal", wrong_signal::mutate, OperatorSet::THIRD),
    ("priority", priority::mutate, OperatorSet::THIRD),
];

/// Returns the mutation types that the operators give.
pub fn type_names() -> impl Iterator<Item = &'static str> {
    OPERATORS.iter().map(|(name, ..)| *name)
}

/// Returns the first set of operators that has the mutation type `kind`.
pub fn first_set_with(kind: &str) -> OperatorSet {
    OPERATORS.iter().find(|(name, ..)| *name == kind).map_or(OperatorSet::FIRST, |(.., set)| *set)
}

/// Offers `site` to every operator. No set before `since` has such sites.
pub(super) fn apply<'t>(site: &Site<'_, 't>, proposals: &mut Proposals<'t>, since: OperatorSet) {
    for (name, operator, first) in OPERATORS {
        (proposals.kind, proposals.sets) = (name, since.max(*first)..=OperatorSet::LATEST);
        operator(site, proposals);
    }
}
