//! Negates the guard of an `if` statement and exchanges its branches. `*` is its own negation.

use super::{Operator, Rewriter, Rewritten, Site};
use crate::boogie::program::Program;
use crate::mutant::Span;

pub const OPERATOR: Operator = Operator::new("L8", Some("L6"), "negate an `if` and swap its branches", sites, rewrite);

fn sites(program: &Program, slot: usize) -> Vec<Site> {
    Site::each(slot, &program.get(slot).outline.branches, |branch| Some(branch.span))
}

fn rewrite(rewriter: &Rewriter<'_>) -> Rewritten {
    let (text, branch) = (&rewriter.declaration().text, rewriter.declaration().outline.branches[rewriter.site.index]);
    let mut draft = rewriter.draft();
    match (branch.guard, branch.negated) {
        (Some(guard), Some(inner)) => draft.cut(guard).insert_old(inner),
        (Some(guard), None) => draft.keep(guard.start).write("!(").keep(guard.end).write(")"),
        (None, _) => &mut draft,
    };
    draft.cut(branch.then);
    let Some(otherwise) = branch.otherwise else {
        return rewriter.finish(draft.write("{ } else ").insert_old(branch.then));
    };
    if text.at(otherwise).starts_with(b"{") {
        draft.insert_old(otherwise);
    } else {
        draft.write("{ ").insert_old(otherwise).write(" }");
    }
    // An empty `else` is left out, so that two flips give the original back.
    if text.at(Span { end: otherwise.start, ..branch.then }) == b"{ } else " {
        draft.cut(Span { start: branch.then.end, end: otherwise.end });
    } else {
        draft.cut(otherwise).insert_old(branch.then);
    }
    rewriter.finish(&mut draft)
}
