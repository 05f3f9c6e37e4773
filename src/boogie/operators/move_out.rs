//! Moves a declaration to a second file, which Boogie reads after the first.

use super::{Operator, Site};
use crate::boogie::program::Program;

pub const OPERATOR: Operator =
    Operator::new("S6", Some("S3"), "move a declaration to a second file", sites, |rewriter| {
        Ok(rewriter.program.with_moved_out(rewriter.site.slot))
    })
    .moving_declarations();

fn sites(program: &Program, slot: usize) -> Vec<Site> {
    let leaves_something = slot < program.in_first_file() && program.in_first_file() > 1;
    let may_go_last = || program.move_ranges()[slot].end == program.len();
    Vec::from_iter((leaves_something && may_go_last()).then(|| Site::whole(program, slot)))
}
