//! Adds `true` as a precondition, a postcondition, an assertion or a loop invariant.

use super::{Operator, Rewrite, Rewritten, Site};
use crate::boogie::outline::Kind;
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
    if program.get(slot).rules.is_concurrent {
        return Vec::new();
    }
    let contract = || Vec::from_iter((outline.kind == Kind::Procedure).then(|| Site::whole(program, slot)));
    let forms = [
        (REQUIRES, contract()),
        (ENSURES, contract()),
        (ASSERT, Site::each(slot, &outline.statements, |&statement| Some(statement))),
        (INVARIANT, Site::each(slot, &outline.loops, |repetition| Some(repetition.span))),
    ];
    forms.into_iter().flat_map(|(form, sites)| sites.into_iter().map(move |site| Site { form, ..site })).collect()
}

fn rewrite(rewrite: &Rewrite<'_>) -> Rewritten {
    let (declaration, site) = (rewrite.declaration(), rewrite.site);
    match site.form {
        REQUIRES => rewrite.append(declaration.outline.last_clause, b"requires true;"),
        ENSURES => rewrite.append(declaration.outline.last_clause, b"ensures true;"),
        INVARIANT => rewrite.append(declaration.outline.loops[site.index].last_invariant, b"invariant true;"),
        _ => {
            let spacing = declaration.text.spacing(site.span.start);
            let indent = if declaration.text.at(site.span) == b"}" && spacing != b" " { "  " } else { "" };
            rewrite.finish(rewrite.draft().keep(site.span.start).write(indent).write("assert true;").write(spacing))
        }
    }
}
