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

fn partners(program: &Program, site: Site) -> Vec<Site> {
    let leeway = program.leeway();
    let slots = leeway[site.slot].clone().filter(|&slot| slot != site.slot && leeway[slot].contains(&site.slot));
    slots.map(|slot| Site::whole(program, slot)).collect()
}
