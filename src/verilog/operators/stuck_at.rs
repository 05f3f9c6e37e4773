//! An assigned value is stuck at all zeros or all ones.

use crate::verilog::number::{self, Number};
use crate::verilog::proposals::Proposals;
use crate::verilog::site::{Role, Site};
use crate::verilog::symbols::Shape;
use crate::verilog::tree::Kind;

pub fn mutate<'t>(site: &Site<'_, 't>, proposals: &mut Proposals<'t>) -> Option<()> {
    let Role::Assignment(assignment) = site.role else { return None };
    let value = assignment.value;
    if assignment.resets || !assignment.takes_bits() || number::fill(value).is_some() {
        return None;
    }
    // The constant operator covers a literal that is all zeros or all ones, or one away from either.
    let (zeros, ones) = match Number::of(value) {
        Some(_) if assignment.shape == Shape::Bit => (false, false),
        Some(number) => {
            (number.value > 1, number.largest.is_none_or(|largest| number.value < largest.saturating_sub(1)))
        }
        // Any value satisfies a don't-care such as `'bx`.
        None => (!value.is(Kind::Literal), !value.is(Kind::Literal)),
    };
    if zeros {
        proposals.replace(value, &[site.fill_literal(assignment.shape, false).as_bytes()], "the value is stuck at 0");
    }
    if ones {
        proposals.replace(value, &[site.fill_literal(assignment.shape, true).as_bytes()], "the value is stuck at 1");
    }
    Some(())
}
