//! Makes a procedure with a body into a declaration and an implementation, as Boogie's own parser does: both get
//! every attribute, and only the declaration gets the `where` clauses.

use super::{Operator, Rewriter, Rewritten, Site};
use crate::boogie::outline::DeclarationKind;
use crate::boogie::program::Program;
use crate::mutant::Span;

pub const OPERATOR: Operator = Operator::new("S5", Some("S2"), "split a procedure from its body", sites, rewrite);

fn sites(program: &Program, slot: usize) -> Vec<Site> {
    let outline = &program.get(slot).outline;
    // Boogie 2 forbids attributes on an implementation's formals, and Boogie 3 needs them there. Only a word such as
    // `yield` tells which of the two the program is for.
    let suits_both = !outline.has_attributes_on_formals || outline.is_concurrent;
    let is_splittable = outline.kind == DeclarationKind::Procedure && outline.body.is_some() && suits_both;
    Vec::from_iter(is_splittable.then(|| Site::whole(program, slot)))
}

fn rewrite(rewriter: &Rewriter<'_>) -> Rewritten {
    let (text, outline) = (&rewriter.declaration().text, &rewriter.declaration().outline);
    let mut draft = rewriter.draft();
    let procedure = draft.keep(outline.signature.end).write(";").keep(outline.last_clause.end).take();
    draft.write("implementation ");
    let mut from = outline.signature.start;
    for condition in &outline.wheres {
        draft.write(text.at(Span { start: from, end: condition.start }));
        from = condition.end;
    }
    let implementation = draft.write(text.at(Span { start: from, ..outline.signature })).finish();
    rewriter.program.with_texts(rewriter.site.slot, [procedure, implementation])
}
