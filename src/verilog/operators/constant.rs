//! A constant is off by one.

use crate::verilog::number::{self, Number};
use crate::verilog::proposals::Proposals;
use crate::verilog::site::{Role, Site};
use crate::verilog::symbols::Shape;
use crate::verilog::tree::Kind;

pub fn mutate<'t>(site: &Site<'_, 't>, proposals: &mut Proposals<'t>) -> Option<()> {
    let Role::Value { boolean } = site.role else { return None };
    let node = site.node;
    if !node.is(Kind::Literal) {
        return None;
    }
    if let Some(ones) = number::fill(node) {
        let inverted = site.fill_literal(Shape::Vector, !ones);
        return proposals.replace(node, &[inverted.as_bytes()], "the constant is inverted");
    }
    let number = Number::of(node)?;
    // Where only truth or one bit matters, 2 is just another way to write 1 or 0.
    if let Some(above) = number.above().filter(|&above| !boolean || above == 1) {
        proposals.replace(node, &[number.written(above).as_bytes()], "the constant is one too high");
    }
    proposals.replace(node, &[number.written(number.value.checked_sub(1)?).as_bytes()], "the constant is one too low")
}
