//! One arm of a case statement is dropped.

use crate::verilog::proposals::Proposals;
use crate::verilog::site::{Role, Site};
use crate::verilog::tree::Kind;

pub fn mutate<'t>(site: &Site<'_, 't>, proposals: &mut Proposals<'t>) -> Option<()> {
    // A case statement needs at least one arm.
    if !matches!(site.role, Role::Arm) || site.node.parent().all(Kind::Arm).nth(1).is_none() {
        return None;
    }
    proposals.replace(site.node, &[], "the case arm is dropped")
}
