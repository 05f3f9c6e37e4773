//! Exchanges two preconditions, or two postconditions.

use super::{Operator, Site, clauses};

pub const OPERATOR: Operator = Operator::new(
    "L6",
    Some("L5"),
    "swap two pre- or postconditions",
    |program, slot| Site::each(slot, &program.get(slot).outline.clauses, |clause| Some(clause.span)),
    |rewriter| rewriter.swap(),
)
.with(|program, site| clauses::swappable_with(program, site, |_, _| true));
