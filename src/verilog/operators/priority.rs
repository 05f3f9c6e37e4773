//! Two branches of an `if`, or of a chain of `?:`, are tested in the other order.

use super::rewrite;
use crate::mutant::Edit;
use crate::verilog::proposals::Proposals;
use crate::verilog::site::{Role, Site};
use crate::verilog::symbols::Scope;
use crate::verilog::tree::{Kind, Node};

const SWAPPED: &str = "the priority of two branches is swapped";

pub fn mutate<'t>(site: &Site<'_, 't>, proposals: &mut Proposals<'t>) -> Option<()> {
    let first = site.node;
    let second = match site.role {
        Role::Branch if !tests_asynchronous_reset(first) => next_branch(first)?,
        Role::Value { .. } if first.is(Kind::Ternary) => first.child(2)?.without_parens(),
        _ => return None,
    };
    let [when, then, other_when, other_then] = [first.child(0)?, first.child(1)?, second.child(0)?, second.child(1)?];
    // A `unique if` promises that its conditions exclude each other.
    let chain = std::iter::successors(Some(first), |node| node.parent().is(Kind::Else).then(|| node.parent().parent()));
    let is_unique = chain.last().is_some_and(|head| head.word(0).starts_with("unique"));
    let is_same = is_unique || then.spelling() == other_then.spelling();
    if second.kind() != first.kind()
        || is_same
        || !other_when.is_pure()
        || exclude_each_other(site.scope, when, other_when)
    {
        return None;
    }
    // What now stands before the `else` must not take that for its own.
    let is_open = matches!(other_then.kind(), Kind::If | Kind::Loop | Kind::Timed | Kind::Inert);
    let (open, close): (&[u8], &[u8]) = if is_open { (b"begin ", b" end") } else { (b"", b"") };
    let closed = [open, proposals.code(other_then)?, close].concat();
    let (condition, other_condition) = (proposals.code(when)?, proposals.code(other_when)?);
    let parts =
        [(when, other_condition), (then, &closed), (other_when, condition), (other_then, proposals.code(then)?)];
    if first.is(Kind::Ternary) {
        return proposals.replace(first, &[&rewrite::spliced(first.span()?, &parts, proposals)?], SWAPPED);
    }
    let span = first.word_span(0)?.to(other_then.extent()?);
    proposals.replace_all(vec![Edit::new(span, rewrite::spliced(span, &parts, proposals)?)], SWAPPED)
}

/// Returns the `if` that follows the `else` of `branch`.
pub fn next_branch(branch: Node<'_>) -> Option<Node<'_>> {
    branch.find(Kind::Else)?.child(0).filter(|next| next.is(Kind::If))
}

/// No flip-flop lets anything go before such a reset.
fn tests_asynchronous_reset(branch: Node<'_>) -> bool {
    let timing = branch.enclosing(Kind::Process).and_then(|process| process.find(Kind::Timed)?.find(Kind::Timing));
    let mut edges =
        timing.into_iter().flat_map(|timing| timing.all(Kind::Event)).filter(|e| e.word(0).ends_with("edge"));
    edges.any(|edge| branch.child(0).is_some_and(|condition| condition.words().any(|word| word == edge.last_word())))
}

/// Returns the terms that all have to hold for `condition`.
fn terms(condition: Node<'_>) -> Vec<Node<'_>> {
    let condition = condition.without_parens();
    match (condition.kind(), condition.operator()) {
        (Kind::Binary, "&&" | "&") => condition.children().flat_map(terms).collect(),
        _ => vec![condition],
    }
}

/// Whether the two conditions are plainly never true together, so that their order does not matter.
fn exclude_each_other<'t>(scope: &Scope<'t>, one: Node<'t>, other: Node<'t>) -> bool {
    let spelling = |node: Node<'t>, position| node.child(position).map(|part| part.without_parens().spelling());
    let contradicts = |one: Node<'t>, other: Node<'t>| {
        let is_fixed = |node: Node<'t>| node.child(1).is_some_and(|value| scope.is_fixed(value));
        let (same_left, same_right) = (spelling(one, 0) == spelling(other, 0), spelling(one, 1) == spelling(other, 1));
        match (one.operator(), other.operator()) {
            _ if rewrite::is_negated(one) => spelling(one, 0) == Some(other.spelling()),
            ("==" | "===", "==" | "===") => same_left && !same_right && is_fixed(one) && is_fixed(other),
            ("==", "!=" | "<" | ">") | ("<", ">" | ">=") | (">", "<=") => same_left && same_right,
            _ => false,
        }
    };
    let others = terms(other);
    terms(one).into_iter().any(|one| others.iter().any(|&other| contradicts(one, other) || contradicts(other, one)))
}
