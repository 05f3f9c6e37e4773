//! Exchanges two preconditions, or two postconditions.

use super::{Operator, Site, clauses};

pub const OPERATOR: Operator = Operator::new(
    "L6",
    Some("L5"),
    "swap two pre- or postconditions",
    |program, slot| Site::each(slot, &program.get(slot).outline.clauses, |clause| Some(clause.span)),
    |rewrite| rewrite.swap(),
)
.with(|program, site| clauses::within_reach(program, site, |_, _| true));
