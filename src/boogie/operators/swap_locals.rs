//! Exchanges two declarations of local variables.

use super::{Operator, Site};
use crate::boogie::program::Program;

pub const OPERATOR: Operator =
    Operator::new("L1", Some("L1"), "swap two local declarations", sites, |rewriter| rewriter.swap()).with(partners);

fn sites(program: &Program, slot: usize) -> Vec<Site> {
    Site::each(slot, &program.get(slot).outline.locals, |local| Some(local.span))
}

fn partners(program: &Program, site: Site) -> Vec<Site> {
    let locals = &program.get(site.slot).outline.locals;
    let scope = locals[site.index].scope;
    Site::each(site.slot, locals, |other| (other.scope == scope && other.span != site.span).then_some(other.span))
}
