//! An index is off by one.

use super::rewrite;
use crate::verilog::number::Number;
use crate::verilog::proposals::Proposals;
use crate::verilog::site::{Role, Site};

pub fn mutate<'t>(site: &Site<'_, 't>, proposals: &mut Proposals<'t>) -> Option<()> {
    if !matches!(site.role, Role::Selection) || site.node.child(2).is_some() {
        return None;
    }
    let (array, index) = (site.node.child(0)?, site.node.child(1)?);
    let Some(number) = Number::of(index) else {
        return rewrite::increment(index, proposals, "the index is one too high");
    };
    // Without declared bounds, the highest element known to exist is the index itself, or 1 if the index is 0.
    let (lowest, highest) =
        site.scope.bounds(array).map_or((0, number.value.max(1)), |(low, high)| (low as u128, high as u128));
    if let Some(above) = number.above().filter(|&above| above <= highest) {
        proposals.replace(index, &[number.written(above).as_bytes()], "the index is one too high");
    }
    let below = number.value.checked_sub(1).filter(|&below| below >= lowest)?;
    proposals.replace(index, &[number.written(below).as_bytes()], "the index is one too low")
}
