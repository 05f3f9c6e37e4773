//! All of a variable's non-blocking assignments become blocking. Verilator refuses a mix of the two.

use crate::mutant::{Edit, Span};
use crate::verilog::proposals::Proposals;
use crate::verilog::site::{Role, Site};

pub fn mutate<'t>(site: &Site<'_, 't>, proposals: &mut Proposals<'t>) -> Option<()> {
    let Role::Register { assignments } = site.role else { return None };
    let edits = assignments.iter().map(|assignment| {
        let (target, operator) = (assignment.child(0)?.extent()?, assignment.operator_span()?);
        let before = proposals.bytes(Span { start: target.start, end: operator.start });
        Some(Edit::new(target.to(operator), [before, b"="].concat()))
    });
    let edits = edits.collect::<Option<_>>()?;
    proposals.replace_all(edits, "the variable's non-blocking assignments become blocking")
}
