//! Removes one trigger from a quantifier.

use super::{Operator, Rewriter, Rewritten, Site};
use crate::boogie::program::Program;
use crate::mutant::Span;

pub const OPERATOR: Operator =
    Operator { drops_trigger: true, ..Operator::new("G2", Some("G2"), "remove a trigger", sites, rewrite) };

fn sites(program: &Program, slot: usize) -> Vec<Site> {
    Site::each(slot, &program.get(slot).outline.triggers, |&trigger| Some(trigger))
}

fn rewrite(rewriter: &Rewriter<'_>) -> Rewritten {
    let trigger = rewriter.site.span;
    let is_spaced = rewriter.declaration().text.bytes.get(trigger.end as usize) == Some(&b' ');
    rewriter.finish(rewriter.draft().cut(Span { end: trigger.end + u32::from(is_spaced), ..trigger }))
}
