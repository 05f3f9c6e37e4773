//! Two like operands, parts of a concatenation or connections change places.

use super::rewrite::{self, operand};
use crate::mutant::Edit;
use crate::verilog::proposals::Proposals;
use crate::verilog::site::{Role, Site};
use crate::verilog::tree::{Kind, Node};

pub fn mutate<'t>(site: &Site<'_, 't>, proposals: &mut Proposals<'t>) -> Option<()> {
    let (node, scope) = (site.node, site.scope);
    let differ = |left: Node<'t>, right: Node<'t>| left.spelling() != right.spelling();
    match (site.role, node.kind(), node.operator()) {
        (Role::Port { position }, ..) => connections(site, position, proposals),
        (Role::Value { .. }, Kind::Binary, operator @ ("-" | "/" | "%" | "<" | "<=" | ">" | ">=")) => {
            let (left, right) = (node.child(0)?, node.child(1)?);
            let widths = scope.bits(left).zip(scope.bits(right));
            let are_like = widths.is_none_or(|(left, right)| left.width == right.width && !left.is_one_bit());
            if !are_like || !differ(left, right) || scope.is_fixed(left) || scope.is_fixed(right) {
                return None;
            }
            let (first, second) = (operand(right, operator, proposals)?, operand(left, operator, proposals)?);
            let swapped = rewrite::spliced(node.span()?, &[(left, &first), (right, &second)], proposals)?;
            proposals.replace(node, &[&swapped], "the operands are swapped")
        }
        // The order makes no difference to a reduction or to a test for zero.
        (Role::Value { boolean: false }, Kind::Concat, _) if !node.is_written() && !is_reduced(node) => {
            let parts = Vec::from_iter(node.children().filter(|part| matches!(part.word_after(), "," | "}")));
            let are_like = |pair: &&[Node<'t>]| {
                scope.bits(pair[0]).is_some_and(|bits| Some(bits) == scope.bits(pair[1]))
                    && differ(pair[0], pair[1])
                    && !pair.iter().any(|part| scope.is_fixed(*part))
            };
            let &[left, right] = parts.windows(2).find(are_like)? else { return None };
            let swapped = [(left, proposals.code(right)?), (right, proposals.code(left)?)];
            let swapped = rewrite::spliced(node.span()?, &swapped, proposals)?;
            proposals.replace(node, &[&swapped], "two parts of the concatenation are swapped")
        }
        _ => None,
    }
}

fn is_reduced(concatenation: Node<'_>) -> bool {
    let parent = concatenation.parent();
    let is_zero =
        |other: Node<'_>| other.is(Kind::Literal) && other.last_word().trim_matches(['0', '_', '\'']).is_empty();
    parent.is(Kind::Prefix) && !matches!(parent.operator(), "~" | "-")
        || matches!(parent.operator(), "==" | "!=") && parent.children().any(is_zero)
}

fn connections<'t>(site: &Site<'_, 't>, position: usize, proposals: &mut Proposals<'t>) -> Option<()> {
    let port_of = |connection: Node<'t>| (connection.word(0) == ".").then(|| connection.word(1));
    let (own, list) = (site.node, site.node.parent());
    let (port, other_position) = site.scope.like_port(list.parent().parent().word(0), port_of(own), position)?;
    let other = match port_of(own) {
        Some(_) => list.all(Kind::Argument).find(|&connection| port_of(connection) == Some(port))?,
        None => list.all(Kind::Argument).nth(other_position)?,
    };
    // `.port` alone connects the signal of that name.
    let code = |connection: Node<'t>| match connection.child(0) {
        Some(value) => proposals.code(value),
        None => (connection.word_count() == 2).then(|| connection.word(1).as_bytes()),
    };
    let edit = |connection: Node<'t>, new: &[u8]| match connection.child(0) {
        Some(value) => Some(Edit::new(value.span()?, new)),
        None => Some(Edit::new(connection.span()?, [proposals.code(connection)?, b"(", new, b")"].concat())),
    };
    let (first, second) = (code(own)?, code(other)?);
    let mut edits = vec![edit(own, second)?, edit(other, first)?];
    edits.sort_by_key(|edit| edit.span);
    (first != second).then(|| proposals.replace_all(edits, "two like ports are swapped"))?
}
