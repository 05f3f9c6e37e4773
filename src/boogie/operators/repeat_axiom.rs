//! Repeats an axiom as a precondition. The clause is `free`, because every caller would have to prove a checked one,
//! and that would be a new proof obligation.

use super::{Operator, Rewriter, Rewritten, Site};
use crate::boogie::outline::DeclarationKind;
use crate::boogie::program::Program;

pub const OPERATOR: Operator =
    Operator::new("S7", None, "repeat an axiom as a precondition", sites, rewrite).with(axioms);

fn sites(program: &Program, slot: usize) -> Vec<Site> {
    let procedure = program.get(slot);
    let takes_one = procedure.outline.kind == DeclarationKind::Procedure && !procedure.restrictions.is_concurrent;
    Vec::from_iter(takes_one.then(|| Site::whole(program, slot)))
}

/// Returns the axioms that are in force and use no name that a formal or a type parameter would hide. Axioms over types
/// are left out: Boogie 3 instantiates them, and can crash on such a quantifier in a contract.
fn axioms(program: &Program, site: Site) -> Vec<Site> {
    let formals = &program.get(site.slot).outline.words;
    let fits = |&slot: &usize| {
        let axiom = program.get(slot);
        axiom.outline.kind == DeclarationKind::Axiom
            && axiom.attribute("ignore").is_none()
            && !axiom.outline.quantifies_over_types
            && formals.iter().all(|formal| axiom.outline.words.binary_search(formal).is_err())
    };
    (0..program.len()).filter(fits).map(|slot| Site::whole(program, slot)).collect()
}

fn rewrite(rewriter: &Rewriter<'_>) -> Rewritten {
    let axiom = rewriter.program.get(rewriter.partner.slot);
    let proposition = axiom.text.at(axiom.outline.proposition.unwrap_or_default());
    rewriter.append(rewriter.declaration().outline.last_clause, &[b"free requires ", proposition, b";"].concat())
}
