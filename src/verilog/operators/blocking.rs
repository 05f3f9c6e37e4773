//! All of a variable's non-blocking assignments become blocking. Verilator refuses a mix of the two.

use crate::mutant::{Edit, OperatorSet, Span};
use crate::verilog::proposals::Proposals;
use crate::verilog::site::{Role, Site};
use crate::verilog::tree::{Kind, Node, identifiers};

pub fn mutate<'t>(site: &Site<'_, 't>, proposals: &mut Proposals<'t>) -> Option<()> {
    let Role::Register { assignments } = site.role else { return None };
    let edits = assignments.iter().map(|assignment| {
        let (target, operator) = (assignment.child(0)?.extent()?, assignment.operator_span()?);
        let before = proposals.bytes(Span { start: target.start, end: operator.start });
        Some(Edit::new(target.to(operator), [before, b"="].concat()))
    });
    let edits = edits.collect::<Option<_>>()?;
    if !assignments.iter().any(|assignment| may_change_a_value(*assignment, assignments)) {
        proposals.sets = OperatorSet::FIRST..=OperatorSet::FIRST;
    }
    proposals.replace_all(edits, "the variable's non-blocking assignments become blocking")
}

/// Whether the process of `assignment`, which is one of `all`, may itself see the new value too early.
/// If not, only other processes can, and whether they do is a race.
fn may_change_a_value<'t>(assignment: Node<'t>, all: &[Node<'t>]) -> bool {
    let Some((process, target)) = assignment.enclosing(Kind::Process).zip(assignment.child(0)) else { return true };
    let variables = target.variables();
    let is_own_target = |name: Node<'t>| {
        let bases = std::iter::successors(Some(name), |part| {
            Some(part.parent()).filter(|whole| whole.is(Kind::Concat) || whole.child(0) == Some(*part))
        });
        bases.take_while(|part| !part.kind().is_statement()).any(|part| all.contains(&part))
    };
    let uses =
        |code: Node<'t>| identifiers(code).any(|name| variables.contains(&name.spelling()) && !is_own_target(name));
    // A blocking assignment waits out its own delay, and a later wait lets the process come back to earlier code.
    let waits = assignment.child(1).is_some_and(|value| value != value.without_delay())
        || process.descendants(Kind::Timing).count() > 1;
    let is_used_by_subroutine = || {
        let items = process.enclosing(Kind::Module).into_iter().flat_map(Node::children);
        items.filter(|item| matches!(item.kind(), Kind::Function | Kind::Task)).any(uses)
    };
    let is_used_later = |inner: Node<'t>| match inner.parent().kind() {
        Kind::Loop => uses(inner.parent()),
        Kind::Block => inner.parent().children().skip_while(|earlier| *earlier != inner).skip(1).any(uses),
        _ => false,
    };
    waits || assignment.upwards().take_while(|above| *above != process).any(is_used_later) || is_used_by_subroutine()
}
