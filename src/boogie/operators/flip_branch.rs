//! Negates the guard of an `if` statement and exchanges its branches. `*` is its own negation.

use super::{Operator, Rewrite, Rewritten, Site};
use crate::boogie::program::Program;
use crate::mutant::Span;

pub const OPERATOR: Operator = Operator::new("L8", Some("L6"), "negate an `if` and swap its branches", sites, rewrite);

fn sites(program: &Program, slot: usize) -> Vec<Site> {
    Site::each(slot, &program.get(slot).outline.branches, |branch| Some(branch.span))
}

fn rewrite(rewrite: &Rewrite<'_>) -> Rewritten {
    let (text, branch) = (&rewrite.declaration().text, rewrite.declaration().outline.branches[rewrite.site.index]);
    let mut draft = rewrite.draft();
    match (branch.guard, branch.negated) {
        (Some(guard), Some(inner)) => draft.cut(guard).bring(inner),
        (Some(guard), None) => draft.keep(guard.start).write("!(").keep(guard.end).write(")"),
        (None, _) => &mut draft,
    };
    draft.cut(branch.then);
    let Some(otherwise) = branch.otherwise else {
        return rewrite.finish(draft.write("{ } else ").bring(branch.then));
    };
    if text.at(otherwise).starts_with(b"{") {
        draft.bring(otherwise);
    } else {
        draft.write("{ ").bring(otherwise).write(" }");
    }
    // An empty `else` is left out, so that two flips give the original back.
    if text.at(Span { end: otherwise.start, ..branch.then }) == b"{ } else " {
        draft.cut(Span { start: branch.then.end, end: otherwise.end });
    } else {
        draft.cut(otherwise).bring(branch.then);
    }
    rewrite.finish(&mut draft)
}
