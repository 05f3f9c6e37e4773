//! A value at reset or power-up is changed or lost.

use super::rewrite;
use crate::verilog::number::{self, Number};
use crate::verilog::proposals::Proposals;
use crate::verilog::site::{Role, Site};
use crate::verilog::symbols::Shape;
use crate::verilog::tree::Kind;

pub fn mutate<'t>(site: &Site<'_, 't>, proposals: &mut Proposals<'t>) -> Option<()> {
    const CHANGED: &str = "the reset value is changed";
    let Role::Assignment(assignment) = site.role else { return None };
    if !assignment.resets {
        return None;
    }
    if let Some(statement) = assignment.statement {
        rewrite::drop_statement(statement, proposals, "the reset value is lost");
    }
    let value = assignment.value;
    if !assignment.takes_bits() {
        return None;
    }
    if let Some(ones) = number::fill(value) {
        proposals.replace(value, &[site.fill_literal(Shape::Vector, !ones).as_bytes()], CHANGED)
    } else if let Some(number) = Number::of(value) {
        proposals.replace(value, &[number.written(number.value ^ 1).as_bytes()], CHANGED)
    } else if value.is(Kind::Literal) || rewrite::is_negated(value) {
        None
    } else {
        rewrite::invert(value, "~", proposals, CHANGED)
    }
}
