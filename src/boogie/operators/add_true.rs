//! Adds `true` as a precondition, a postcondition, an assertion or a loop invariant.

use super::{Operator, Rewriter, Rewritten, Site};
use crate::boogie::outline::DeclarationKind;
use crate::boogie::program::Program;

pub const OPERATOR: Operator = Operator {
    forms: &["add `requires true`", "add `ensures true`", "add `assert true`", "add `invariant true`"],
    ..Operator::new("G1", Some("G1"), "add a condition that is `true`", sites, rewrite)
};

const REQUIRES: usize = 0;
const ENSURES: usize = 1;
const ASSERT: usize = 2;
const INVARIANT: usize = 3;

fn sites(program: &Program, slot: usize) -> Vec<Site> {
    let outline = &program.get(slot).outline;
    if program.get(slot).restrictions.is_concurrent {
        return Vec::new();
    }
    let contract = || Vec::from_iter((outline.kind == DeclarationKind::Procedure).then(|| Site::whole(program, slot)));
    let forms = [
        (REQUIRES, contract()),
        (ENSURES, contract()),
        (ASSERT, Site::each(slot, &outline.statements, |&statement| Some(statement))),
        (INVARIANT, Site::each(slot, &outline.loops, |while_loop| Some(while_loop.span))),
    ];
    forms.into_iter().flat_map(|(form, sites)| sites.into_iter().map(move |site| Site { form, ..site })).collect()
}

fn rewrite(rewriter: &Rewriter<'_>) -> Rewritten {
    let (declaration, site) = (rewriter.declaration(), rewriter.site);
    match site.form {
        REQUIRES => rewriter.append(declaration.outline.last_clause, b"requires true;"),
        ENSURES => rewriter.append(declaration.outline.last_clause, b"ensures true;"),
        INVARIANT => rewriter.append(declaration.outline.loops[site.index].last_invariant, b"invariant true;"),
        _ => {
            let spacing = declaration.text.spacing(site.span.start);
            let indent = if declaration.text.at(site.span) == b"}" && spacing != b" " { "  " } else { "" };
            rewriter.finish(rewriter.draft().keep(site.span.start).write(indent).write("assert true;").write(spacing))
        }
    }
}
