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
mod logical;
mod negation;
mod part_select;
mod reduction;
mod relational;
mod reset;
mod rewrite;
mod shift;
mod state;
mod stuck_at;
mod term;
mod ternary;

use super::proposals::Proposals;
use super::site::Site;
use crate::mutant::OperatorSet;

/// Proposes an operator's mutants for a site. `None` only means that the operator stopped early.
type Operator = for<'t> fn(&Site<'_, 't>, &mut Proposals<'t>) -> Option<()>;

/// Each operator with its mutation type. Where two operators give the same file, the earlier one names the mutant.
const OPERATORS: &[(&str, Operator)] = &[
    ("arithmetic", arithmetic::mutate),
    ("relational", relational::mutate),
    ("logical", logical::mutate),
    ("bitwise", bitwise::mutate),
    ("shift", shift::mutate),
    ("reduction", reduction::mutate),
    ("negation", negation::mutate),
    ("condition", condition::mutate),
    ("ternary", ternary::mutate),
    ("term", term::mutate),
    ("constant", constant::mutate),
    ("index", index::mutate),
    ("part_select", part_select::mutate),
    ("assignment", assignment::mutate),
    ("stuck_at", stuck_at::mutate),
    ("blocking", blocking::mutate),
    ("reset", reset::mutate),
    ("clock_edge", clock_edge::mutate),
    ("state", state::mutate),
    ("case_arm", case_arm::mutate),
    ("connection", connection::mutate),
];

/// Returns the mutation types that the operators give.
pub fn type_names() -> impl Iterator<Item = &'static str> {
    OPERATORS.iter().map(|(name, _)| *name)
}

pub(super) fn apply<'t>(site: &Site<'_, 't>, proposals: &mut Proposals<'t>) {
    for (name, operator) in OPERATORS {
        (proposals.kind, proposals.sets) = (name, OperatorSet::ALL);
        operator(site, proposals);
    }
}
