//! An assigned value loses its top bit, as if it had gone through a signal that is one bit short.

use super::rewrite;
use crate::verilog::number::Number;
use crate::verilog::proposals::Proposals;
use crate::verilog::site::{Role, Site};
use crate::verilog::symbols::Scope;
use crate::verilog::symbols::bits::{Bits, Width};
use crate::verilog::tree::{Kind, Node};

/// The mask of a wider value is not written out digit by digit.
const WIDEST_LITERAL: u64 = 64;

pub fn mutate<'t>(site: &Site<'_, 't>, proposals: &mut Proposals<'t>) -> Option<()> {
    let Role::Assignment(assignment) = site.role else { return None };
    let (scope, value) = (site.scope, assignment.value);
    let target = scope.bits(site.node.child(0)?).filter(|bits| !bits.is_one_bit())?;
    if assignment.resets || !assignment.takes_bits() || scope.is_fixed(value) || !may_fill(scope, value, &target) {
        return None;
    }
    // An unsigned mask would make the whole expression unsigned, which is another bug.
    let is_signed = !super::signedness::is_plainly_unsigned(scope, value);
    let mask = match &target.width {
        Width::Known(width @ ..=WIDEST_LITERAL) => {
            format!("{width}'{}h{:x}", if is_signed { "s" } else { "" }, u64::MAX >> (65 - width))
        }
        width => format!("{}({{{}{{1'b1}}}} >> 1)", if is_signed { "$signed" } else { "" }, count_of(width)?),
    };
    let (open, close) = rewrite::parens(rewrite::binding(value).is_some());
    proposals.replace(value, &[open, proposals.code(value)?, close, b" & ", mask.as_bytes()], "the top bit is lost")
}

/// Returns an expression for the number of bits.
fn count_of(width: &Width) -> Option<String> {
    match width {
        Width::Known(width) => Some(width.to_string()),
        Width::Range(range) => {
            let top = range.strip_prefix('[')?.strip_suffix(":0]")?;
            let count = top.strip_suffix("-1").filter(|count| !count.contains(['<', '>', '?', '&', '|', '^']));
            Some(count.map_or_else(|| format!("({top})+1"), str::to_owned))
        }
    }
}

/// Whether `value` may set the top bit of `target`. If it plainly cannot, the mutant would be equivalent.
fn may_fill<'t>(scope: &Scope<'t>, value: Node<'t>, target: &Bits) -> bool {
    let value = value.without_parens();
    let part_may = |position| value.child(position).is_some_and(|part| may_fill(scope, part, target));
    if let Some(number) = Number::of(value) {
        return target.known_width().is_some_and(|width| width <= 128 && number.value >> (width - 1) & 1 == 1);
    }
    let own = scope.bits(value).filter(|bits| !bits.is_signed).and_then(|bits| bits.known_width());
    if own.is_some_and(|own| own == 1 || target.known_width().is_some_and(|wanted| own < wanted)) {
        return false;
    }
    let is_zeros = |node: Node<'t>| {
        let last = node.subtree().last().filter(|_| node.is(Kind::Literal) || node.is(Kind::Concat));
        scope.is_fixed(node) && last.and_then(Number::of).is_some_and(|number| number.value == 0)
    };
    match (value.kind(), value.operator()) {
        (Kind::Literal, _) => value.spelling() == "'1",
        (Kind::Concat, _) => !value.child(0).is_some_and(|first| first.word_after() == "," && is_zeros(first)),
        (Kind::Ternary, _) | (Kind::Binary, "|" | "^") => {
            value.children().count() > 1 && {
                let last = value.children().count() - 1;
                part_may(last - 1) || part_may(last)
            }
        }
        (Kind::Binary, "&") => part_may(0) && part_may(1),
        (Kind::Binary, ">>" | "/") => !value.child(1).is_some_and(|amount| scope.is_fixed(amount)) && part_may(0),
        (Kind::Binary, "&&" | "||") => false,
        (Kind::Prefix, operator) => matches!(operator, "~" | "-" | "+"),
        _ => !rewrite::is_comparison(value),
    }
}
