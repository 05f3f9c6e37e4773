//! Moves a declaration to a second file, which Boogie reads after the first.

use super::{Operator, Site};
use crate::boogie::program::Program;

pub const OPERATOR: Operator =
    Operator::new("S6", Some("S3"), "move a declaration to a second file", sites, |rewrite| {
        Ok(rewrite.program.with_moved_out(rewrite.site.slot))
    });

fn sites(program: &Program, slot: usize) -> Vec<Site> {
    let is_ordered = |slot| program.get(slot).rules.is_ordered;
    let keeps_the_order = !is_ordered(slot) || !(slot + 1..program.len()).any(is_ordered);
    let leaves_something = slot < program.in_first_file() && program.in_first_file() > 1;
    Vec::from_iter((keeps_the_order && leaves_something).then(|| Site::whole(program, slot)))
}
