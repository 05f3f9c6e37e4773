//! Splits a local declaration into one for each variable, repeating the attributes, the type and the `where` clause.

use super::{Operator, Rewriter, Rewritten, Site};
use crate::boogie::program::Program;
use crate::mutant::Span;

pub const OPERATOR: Operator = Operator::new("L2", Some("L2"), "split a list of local variables", sites, rewrite);

fn sites(program: &Program, slot: usize) -> Vec<Site> {
    Site::each(slot, &program.get(slot).outline.locals, |local| (!local.commas.is_empty()).then_some(local.span))
}

fn rewrite(rewriter: &Rewriter<'_>) -> Rewritten {
    let (text, local) = (&rewriter.declaration().text, &rewriter.declaration().outline.locals[rewriter.site.index]);
    let mut draft = rewriter.draft();
    for comma in &local.commas {
        let is_tight = !text.bytes[comma.at as usize + 1].is_ascii_whitespace();
        draft.cut(Span { start: comma.at, end: comma.at + 1 }).write(text.at(comma.shared.unwrap_or_default()));
        draft.write(";").write(text.spacing(local.span.start)).write(text.at(local.head));
        draft.write(if is_tight { " " } else { "" });
    }
    rewriter.finish(&mut draft)
}
