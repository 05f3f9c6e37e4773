//! The rewrite operators. A new operator is one file, and one entry of [`OPERATORS`].

mod add_true;
mod clauses;
mod drop_trigger;
mod flip_branch;
mod join_clauses;
mod move_out;
mod rename;
mod repeat_axiom;
mod split_locals;
mod split_procedure;
mod swap_clauses;
mod swap_declarations;
mod swap_locals;

use super::declaration::Declaration;
use super::lexer::SyntaxError;
use super::program::Program;
use super::text::TextDraft;
use crate::mutant::Span;

pub const OPERATORS: [&Operator; 13] = [
    &swap_declarations::OPERATOR,
    &split_procedure::OPERATOR,
    &move_out::OPERATOR,
    &repeat_axiom::OPERATOR,
    &swap_locals::OPERATOR,
    &split_locals::OPERATOR,
    &join_clauses::PRECONDITIONS,
    &join_clauses::POSTCONDITIONS,
    &swap_clauses::OPERATOR,
    &flip_branch::OPERATOR,
    &rename::OPERATOR,
    &add_true::OPERATOR,
    &drop_trigger::OPERATOR,
];

/// This stands in a chain for another seed of the solver. It changes no text, and is never drawn.
pub const SOLVER_SEED: Operator = Operator {
    kind: ChangeKind::SolverSeed,
    ..Operator::new("seed", None, "vary the solver's seed", |_, _| Vec::new(), |rewriter| Ok(rewriter.program.clone()))
};

/// The kinds of harmless change that a proof can be sensitive to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    DeclarationOrder,
    Wording,
    Names,
    SolverSeed,
}

impl ChangeKind {
    pub fn describe(self) -> &'static str {
        ["the order of declarations", "the wording of a procedure", "names", "the solver's seed"][self as usize]
    }
}

type Rewritten = Result<Program, SyntaxError>;

#[derive(Debug)]
pub struct Operator {
    /// The operator's name in μgie.
    pub name: &'static str,
    /// The operator's name in the paper on μgie, if it appears there.
    pub paper: Option<&'static str>,
    pub summary: &'static str,
    /// A summary of each form, for an operator that has several.
    pub(super) forms: &'static [&'static str],
    /// Dropping a trigger keeps the program's meaning, but may take away a hint that the prover needs.
    pub drops_trigger: bool,
    pub kind: ChangeKind,
    /// An operator that μgie lacks has 0, so that a config or a seed keeps giving the same mutants.
    pub default_weight: u32,
    sites: fn(&Program, usize) -> Vec<Site>,
    /// For an operator that works on two sites, this lists the second sites that go with a first one.
    partners: Option<fn(&Program, Site) -> Vec<Site>>,
    pub(super) rewrite: fn(&Rewriter<'_>) -> Rewritten,
}

impl PartialEq for Operator {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Operator {}

impl std::hash::Hash for Operator {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        self.name.hash(hasher);
    }
}

/// A place in a program where an operator applies.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Site {
    /// The index of the declaration in the program.
    pub slot: usize,
    pub span: Span,
    /// The site's index in the outline's list of its kind, such as `clauses` or `locals`.
    pub index: usize,
    pub form: usize,
}

impl Site {
    fn whole(program: &Program, slot: usize) -> Self {
        Self { slot, span: program.get(slot).span(), index: 0, form: 0 }
    }

    /// Returns a site for each of the `items` for which `span` gives a span.
    fn each<T>(slot: usize, items: &[T], span: impl Fn(&T) -> Option<Span>) -> Vec<Self> {
        let site = |(index, item)| Some(Self { slot, span: span(item)?, index, form: 0 });
        items.iter().enumerate().filter_map(site).collect()
    }
}

impl Operator {
    const fn new(
        name: &'static str,
        paper: Option<&'static str>,
        summary: &'static str,
        sites: fn(&Program, usize) -> Vec<Site>,
        rewrite: fn(&Rewriter<'_>) -> Rewritten,
    ) -> Self {
        let (kind, default_weight) = (ChangeKind::Wording, 1);
        Self {
            name,
            paper,
            summary,
            forms: &[],
            drops_trigger: false,
            kind,
            default_weight,
            sites,
            partners: None,
            rewrite,
        }
    }

    const fn moving_declarations(self) -> Self {
        Self { kind: ChangeKind::DeclarationOrder, ..self }
    }

    const fn with(self, partners: fn(&Program, Site) -> Vec<Site>) -> Self {
        Self { partners: Some(partners), ..self }
    }

    /// Returns μgie's name and the paper's, as in `S5 (paper: S2)`.
    pub fn both_names(&self) -> String {
        if self.kind == ChangeKind::SolverSeed {
            return "the solver's seed".to_owned();
        }
        format!("{} ({})", self.name, self.paper.map_or("not in the paper".to_owned(), |name| format!("paper: {name}")))
    }

    pub(super) fn sites(&self, program: &Program, slot: usize) -> Vec<Site> {
        if program.get(slot).restrictions.is_frozen { Vec::new() } else { (self.sites)(program, slot) }
    }

    /// Returns the partners of `site`. An operator that works on one site has a single entry, `None`.
    pub(super) fn partners(&self, program: &Program, site: Site) -> Vec<Option<Site>> {
        let Some(partners) = self.partners else { return vec![None] };
        partners(program, site)
            .into_iter()
            .filter(|other| !program.get(other.slot).restrictions.is_frozen)
            .map(Some)
            .collect()
    }

    /// Returns every pair of a site and a partner to which the operator applies.
    pub(super) fn places<'p>(&'p self, program: &'p Program) -> impl Iterator<Item = (Site, Option<Site>)> + 'p {
        let sites = (0..program.len()).flat_map(|slot| self.sites(program, slot));
        sites.flat_map(|site| self.partners(program, site).into_iter().map(move |partner| (site, partner)))
    }
}

/// The program and the sites that an operator is to rewrite, with helpers to build the result.
pub struct Rewriter<'p> {
    pub program: &'p Program,
    pub site: Site,
    /// For an operator that works on one site, this repeats `site`.
    pub partner: Site,
    pub serial: u32,
}

impl<'p> Rewriter<'p> {
    fn declaration(&self) -> &'p Declaration {
        self.program.get(self.site.slot)
    }

    fn draft(&self) -> TextDraft<'p> {
        TextDraft::new(&self.declaration().text, self.serial)
    }

    fn finish(&self, draft: &mut TextDraft<'_>) -> Rewritten {
        self.program.with_text(self.site.slot, draft.finish())
    }

    /// Exchanges the site and its partner, which lie in one declaration.
    fn swap(&self) -> Rewritten {
        self.finish(self.draft().swap(self.site.span, self.partner.span))
    }

    /// Adds a clause or an invariant after the `last` one.
    fn append(&self, last: Span, clause: &[u8]) -> Rewritten {
        self.finish(self.draft().keep(last.end).write(self.declaration().text.spacing(last.start)).write(clause))
    }
}
