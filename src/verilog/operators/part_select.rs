//! A part-select moves by one bit and keeps its width.

use super::rewrite;
use crate::mutant::Span;
use crate::verilog::number::Number;
use crate::verilog::proposals::Proposals;
use crate::verilog::site::{Role, Site};
use crate::verilog::tree::{Kind, Node};

const UP: &str = "the part-select moves up by one bit";
const DOWN: &str = "the part-select moves down by one bit";

pub fn mutate<'t>(site: &Site<'_, 't>, proposals: &mut Proposals<'t>) -> Option<()> {
    if !matches!(site.role, Role::Selection) {
        return None;
    }
    let (array, left, right) = (site.node.child(0)?, site.node.child(1)?, site.node.child(2)?);
    if left.word_after() != ":" {
        return rewrite::increment(left, proposals, UP);
    }
    let (low, high) = match (Number::of(left), Number::of(right)) {
        (Some(left), Some(right)) => (Some(left.value.min(right.value)), Some(left.value.max(right.value))),
        (left, right) => (right.or(left).map(|bound| bound.value), None),
    };
    let bounds = site.scope.bounds(array).map(|(lowest, highest)| (lowest as u128, highest as u128));
    let fits_below = low.is_none_or(|low| low > bounds.map_or(0, |(lowest, _)| lowest));
    let fits_above = high.zip(bounds).map_or(!fits_below, |(high, (_, highest))| high < highest);

    let (first, second) = (left.span()?, right.span()?);
    let colon = proposals.bytes(Span { start: first.end, end: second.start });
    let moves = [fits_above.then_some((true, UP)), fits_below.then_some((false, DOWN))];
    for (up, description) in moves.into_iter().flatten() {
        let (left, right) = (moved(left, up, proposals)?, moved(right, up, proposals)?);
        proposals.replace_span(first.to(second), &[&left, colon, &right], description);
    }
    Some(())
}

fn moved<'t>(bound: Node<'t>, up: bool, proposals: &Proposals<'t>) -> Option<Vec<u8>> {
    if let Some(number) = Number::of(bound) {
        return Some(number.written(if up { number.above()? } else { number.value.checked_sub(1)? }).into_bytes());
    }
    let is_sum = bound.is(Kind::Binary) && matches!(bound.operator(), "+" | "-" | "*" | "/");
    let (open, close) = rewrite::parens(!is_sum && matches!(bound.kind(), Kind::Binary | Kind::Ternary));
    Some([open, proposals.code(bound)?, close, if up { b"+1" } else { b"-1" }].concat())
}
