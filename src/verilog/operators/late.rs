//! A signal gets its value a cycle late, through one register too many.

use std::collections::HashSet;

use crate::mutant::{Edit, Span};
use crate::verilog::proposals::Proposals;
use crate::verilog::site::{Role, Site};
use crate::verilog::symbols::like_signals::is_clock_or_reset;
use crate::verilog::symbols::reset;
use crate::verilog::tree::{Kind, Node, identifiers};

pub fn mutate<'t>(site: &Site<'_, 't>, proposals: &mut Proposals<'t>) -> Option<()> {
    match site.role {
        Role::Register { assignments } => assignments.iter().find_map(|&assignment| {
            let (process, value) = (assignment.enclosing(Kind::Process)?, assignment.child(1)?.without_delay());
            if assignment.enclosing(Kind::Loop).is_some() || reads_own_variable(process, value) {
                return None;
            }
            delay(site, process, clock_of(process)?, (assignment.child(0)?, value), proposals)
        }),
        Role::Assignment(assignment) if !assignment.resets => {
            let item = site.node.parent();
            if !matches!(item.kind(), Kind::ContinuousAssign | Kind::Declaration) {
                return None;
            }
            let others = item.children().take_while(|child| *child != site.node);
            // The new register stands before the whole declaration, where its other names are not yet known.
            let is_first = !others.into_iter().any(|child| child.is(Kind::Declarator));
            let clock = site.scope.only_clock().filter(|_| is_first)?;
            delay(site, item, clock, (site.node.child(0)?, assignment.value), proposals)
        }
        _ => None,
    }
}

fn clock_of(process: Node<'_>) -> Option<Node<'_>> {
    let timed = process.find(Kind::Timed)?;
    let [clock] = reset::clocks(timed.find(Kind::Timing)?, timed)[..] else { return None };
    Some(clock)
}

/// Whether `value` reads what `process` declares, or writes at once. Another process would not see the same.
fn reads_own_variable<'t>(process: Node<'t>, value: Node<'t>) -> bool {
    let names = HashSet::<_>::from_iter(identifiers(value).map(Node::spelling));
    !names.is_empty()
        && process.subtree().any(|node| match node.kind() {
            Kind::Declarator => node.name().is_some_and(|name| names.contains(name)),
            Kind::Binary if node.operator() != "<=" && node.is_assignment() => {
                node.child(0).into_iter().flat_map(Node::variables).any(|name| names.contains(name))
            }
            _ => false,
        })
}

/// Puts a register for `value` before `item`, and has the assignment to `target` read that.
fn delay<'t>(
    site: &Site<'_, 't>,
    item: Node<'t>,
    clock: Node<'t>,
    (target, value): (Node<'t>, Node<'t>),
    proposals: &mut Proposals<'t>,
) -> Option<()> {
    let (scope, name, parent) = (site.scope, target.spelling(), item.parent());
    let (bits, late) = (scope.bits(target)?, format!("{name}_late"));
    let takes_more_items = parent.is(Kind::Module) || matches!(parent.word(0), "begin" | "generate");
    let reads_other_signal = identifiers(value).any(|read| read.spelling() != name && !scope.is_fixed(read));
    let floats = value.descendants(Kind::Literal).any(|literal| literal.last_word().contains(['z', 'Z']));
    let is_plain_name = target.word_count() == 1 && !name.starts_with('\\') && !is_clock_or_reset(name);
    if !(takes_more_items && reads_other_signal && is_plain_name && value.is_pure())
        || floats
        || scope.is_variable(&late)
    {
        return None;
    }
    let head = format!("reg {}{late} = 0; always @({}) {late} <= ", bits.range(), clock.spaced());
    let register = [head.as_bytes(), proposals.code(value)?, b"; "].concat();
    let start = item.word_span(0)?.start;
    let edits = vec![Edit::new(Span { start, end: start }, register), Edit::new(value.span()?, late)];
    proposals.replace_all(edits, "the value comes a cycle late")
}
