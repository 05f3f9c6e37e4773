//! Exchanges two declarations.

use super::{Operator, Site};
use crate::boogie::program::Program;

pub const OPERATOR: Operator = Operator::new(
    "S1",
    Some("S1"),
    "swap two declarations",
    |program, slot| vec![Site::whole(program, slot)],
    |rewrite| Ok(rewrite.program.with_swapped(rewrite.site.slot, rewrite.partner.slot)),
)
.with(partners);

/// No declaration whose order matters may pass another such.
fn partners(program: &Program, site: Site) -> Vec<Site> {
    let is_ordered = |slot| program.get(slot).rules.is_ordered;
    let mut partners = Vec::new();
    for way in [&mut (0..site.slot).rev() as &mut dyn Iterator<Item = usize>, &mut (site.slot + 1..program.len())] {
        let mut passed = 0;
        for slot in way {
            let moved = usize::from(is_ordered(site.slot)) + usize::from(is_ordered(slot));
            partners.extend((moved == 0 || moved + passed == 1).then(|| Site::whole(program, slot)));
            passed += usize::from(is_ordered(slot));
        }
    }
    partners
}
