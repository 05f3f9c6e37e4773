//! An expression loses its sign, or gains one, where that can change its value.
//!
//! Verilog computes with signs only if all the operands of an expression are signed. So one lost `$signed` is as good
//! as any other, and an added one needs all the others.

use super::rewrite;
use crate::verilog::number::Number;
use crate::verilog::proposals::Proposals;
use crate::verilog::site::{Role, Site};
use crate::verilog::symbols::Scope;
use crate::verilog::symbols::bits::Bits;
use crate::verilog::tree::{Kind, Node};

/// Nobody adds `$signed` by mistake to more operands than this.
const MOST_ADDED: usize = 2;

pub fn mutate<'t>(site: &Site<'_, 't>, proposals: &mut Proposals<'t>) -> Option<()> {
    let (node, scope) = (site.node, site.scope);
    let (whole, sides, target) = match site.role {
        Role::Assignment(assignment) if !assignment.resets && assignment.takes_bits() => {
            (assignment.value, vec![assignment.value], Some(scope.bits(node.child(0)?)))
        }
        Role::Value { .. } if node.is(Kind::Binary) && matches!(node.operator(), "<" | "<=" | ">" | ">=") => {
            (node, node.children().collect(), None)
        }
        // These take their width and sign from nothing around them.
        Role::Value { .. } if matches!(node.parent().kind(), Kind::Concat | Kind::Argument) => (node, vec![node], None),
        _ => return None,
    };
    let (mut operands, mut heeds_sign) = (Vec::new(), sides.len() > 1);
    sides.into_iter().for_each(|side| collect(side, &mut operands, &mut heeds_sign));
    let signals = Vec::from_iter(operands.iter().copied().filter(|&operand| !scope.is_fixed(operand)));
    let is_extended = |operand: &Node<'t>| {
        let Some(target) = &target else { return false };
        let own = scope.bits(signed_argument(*operand).unwrap_or(*operand));
        match (own.as_ref().and_then(Bits::known_width), target.as_ref().and_then(Bits::known_width)) {
            (Some(own), Some(wanted)) => own < wanted,
            // Someone who wrote `$signed` had a reason.
            _ => {
                signed_argument(*operand).is_some() && own.zip(target.as_ref()).is_none_or(|(a, b)| a.width != b.width)
            }
        }
    };
    if signals.is_empty() || !heeds_sign && !signals.iter().any(is_extended) {
        return None;
    }
    if signals.iter().all(|&signal| is_signed(scope, signal) == Some(true)) {
        operands.iter().all(|&operand| is_signed(scope, operand) != Some(false)).then_some(())?;
        return lose(*signals.iter().find(|signal| is_extended(signal)).unwrap_or(&signals[0]), proposals);
    }
    let unsigned = Vec::from_iter(operands.into_iter().filter(|&operand| is_signed(scope, operand) != Some(true)));
    let keeps_meaning = |&operand: &Node<'t>| match (Number::of(operand), scope.bits(operand)) {
        (Some(number), _) => number.largest.is_some_and(|largest| number.value <= largest / 2),
        (None, bits) => bits.is_some_and(|bits| !bits.is_one_bit()) && !operand.is(Kind::Concat),
    };
    if unsigned.len() > MOST_ADDED
        || !unsigned.iter().all(keeps_meaning)
        || unsigned.iter().all(|&one| scope.is_fixed(one))
    {
        return None;
    }
    let wrapped = unsigned.iter().map(|&operand| Some([b"$signed(", proposals.code(operand)?, b")"].concat()));
    let wrapped = wrapped.collect::<Option<Vec<_>>>()?;
    let parts = Vec::from_iter(unsigned.into_iter().zip(wrapped.iter().map(Vec::as_slice)));
    proposals.replace(whole, &[&rewrite::spliced(whole.span()?, &parts, proposals)?], "`$signed` is added")
}

fn lose<'t>(operand: Node<'t>, proposals: &mut Proposals<'t>) -> Option<()> {
    let code = proposals.code(signed_argument(operand).unwrap_or(operand))?;
    proposals.replace(operand, &[b"$unsigned(", code, b")"], "the sign is lost")
}

/// Adds the operands that decide the sign of `node`, and notes whether an operator among them depends on it.
fn collect<'t>(node: Node<'t>, operands: &mut Vec<Node<'t>>, heeds_sign: &mut bool) {
    let (skipped, taken) = match (node.kind(), node.operator()) {
        (Kind::Paren, _) | (Kind::Prefix, "~" | "-" | "+") | (Kind::Binary, "<<" | ">>" | "<<<" | ">>>" | "**") => {
            (0, 1)
        }
        (Kind::Binary, "+" | "-" | "*" | "/" | "%" | "&" | "|" | "^" | "~^" | "^~") => (0, 2),
        (Kind::Ternary, _) => (1, 2),
        _ => return operands.push(node),
    };
    *heeds_sign |= matches!(node.operator(), ">>>" | "/" | "%");
    node.children().skip(skipped).take(taken).for_each(|part| collect(part, operands, heeds_sign));
}

/// Returns the `a` of `$signed(a)`.
fn signed_argument(node: Node<'_>) -> Option<Node<'_>> {
    Some(node)
        .filter(|node| node.is(Kind::Call) && node.word(0) == "$signed")?
        .find(Kind::Arguments)?
        .child(0)?
        .child(0)
}

/// Returns `None` if the declarations do not tell.
fn is_signed<'t>(scope: &Scope<'t>, operand: Node<'t>) -> Option<bool> {
    match operand.kind() {
        Kind::Call if operand.word(0).ends_with("signed") => Some(operand.word(0) == "$signed"),
        Kind::Concat | Kind::Binary | Kind::Prefix | Kind::Inside => Some(false),
        Kind::Literal if !operand.spelling().contains('\'') => Some(true),
        Kind::Select if operand.child(2).is_some() => Some(false),
        _ => scope.bits(operand).map(|bits| bits.is_signed),
    }
}

pub fn is_plainly_unsigned<'t>(scope: &Scope<'t>, value: Node<'t>) -> bool {
    let mut operands = Vec::new();
    collect(value, &mut operands, &mut false);
    operands.into_iter().any(|operand| is_signed(scope, operand) == Some(false))
}
