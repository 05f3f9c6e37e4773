//! Exchanges two declarations.

use super::{Operator, Site};
use crate::boogie::program::Program;

pub const OPERATOR: Operator = Operator::new(
    "S1",
    Some("S1"),
    "swap two declarations",
    |program, slot| vec![Site::whole(program, slot)],
    |rewriter| Ok(rewriter.program.with_swapped(rewriter.site.slot, rewriter.partner.slot)),
)
.with(partners)
.moving_declarations();

fn partners(program: &Program, site: Site) -> Vec<Site> {
    let move_ranges = program.move_ranges();
    let slots =
        move_ranges[site.slot].clone().filter(|&slot| slot != site.slot && move_ranges[slot].contains(&site.slot));
    slots.map(|slot| Site::whole(program, slot)).collect()
}
