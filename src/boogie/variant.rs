//! A program together with the chain of rewrites that made it.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use similar::{DiffTag, TextDiff};

use super::lexer::SyntaxError;
use super::operators::{Operator, Rewriter, SOLVER_SEED, Site};
use super::program::Program;
use super::text::Anchor;
use crate::mutant::{Digest, Edit, Mutant, MutantId, Origin, Patch, Source, Span};

/// One application of an operator. Its sites are anchors, so it can be replayed when the rest of its chain changes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Rewrite {
    pub operator: &'static Operator,
    /// For [`SOLVER_SEED`], which has no site, this is the seed.
    form: usize,
    site: Option<Anchor>,
    partner: Option<Anchor>,
    /// The serial number rises along the chain. It identifies the text that this rewrite writes.
    serial: u32,
}

impl Rewrite {
    pub fn summary(&self) -> &'static str {
        self.operator.forms.get(self.form).unwrap_or(&self.operator.summary)
    }

    fn solver_seed(&self) -> Option<u32> {
        (self.operator == &SOLVER_SEED).then_some(self.form as u32)
    }

    /// Returns the lines of the original that hold the sites. A site that an earlier rewrite wrote has no line.
    pub fn lines(&self, source: &Source) -> Vec<u32> {
        let mut lines: Vec<_> = self.partner.iter().chain(&self.site).filter_map(|at| at.line(source)).collect();
        lines.sort_unstable();
        lines.dedup();
        lines
    }

    /// Describes the rewrite, as in `S1 swap two declarations, lines 4 and 9`.
    pub fn describe(&self, source: &Source) -> String {
        if let Some(seed) = self.solver_seed() {
            return format!("the same text, with the solver's seed {seed}");
        }
        let place = match self.lines(source)[..] {
            [] => ", in rewritten text".to_owned(),
            [line] => format!(", line {line}"),
            [first, .., last] => format!(", lines {first} and {last}"),
        };
        format!("{} {}{place}", self.operator.name, self.summary())
    }
}

#[derive(Debug, Clone)]
pub struct Variant {
    /// The id is a digest of the tokens, so two chains that end in the same program have the same id.
    pub id: MutantId,
    /// The chain is empty for the original.
    pub chain: Vec<Rewrite>,
    pub program: Program,
}

impl Variant {
    pub fn original(source: &Source) -> Result<Self, SyntaxError> {
        Program::parse(source.bytes()).map(|program| Self::new(program, Vec::new()))
    }

    fn new(program: Program, chain: Vec<Rewrite>) -> Self {
        let seeds = chain.iter().filter_map(Rewrite::solver_seed).map(u64::from);
        Self { id: seeds.fold(program.digest(), Digest::and_number).into(), chain, program }
    }

    fn next_serial(&self) -> u32 {
        self.chain.last().map_or(1, |last| last.serial + 1)
    }

    pub fn with_solver_seed(&self, seed: u32) -> Self {
        let rewrite = Rewrite {
            operator: &SOLVER_SEED,
            form: seed as usize,
            site: None,
            partner: None,
            serial: self.next_serial(),
        };
        Self::new(self.program.clone(), self.chain.iter().copied().chain([rewrite]).collect())
    }

    pub fn solver_seed(&self) -> Option<u32> {
        self.chain.iter().rev().find_map(Rewrite::solver_seed)
    }

    pub(super) fn rewrite_at(&self, operator: &'static Operator, site: Site, partner: Option<Site>) -> Rewrite {
        let anchor = |site: Site| self.program.get(site.slot).text.anchor(site.span.start);
        Rewrite {
            operator,
            form: site.form,
            site: Some(anchor(site)),
            partner: partner.map(anchor),
            serial: self.next_serial(),
        }
    }

    pub(super) fn rewritten(&self, rewrite: Rewrite, site: Site, partner: Option<Site>) -> Result<Self> {
        let Rewrite { operator, serial, .. } = rewrite;
        let rewriter = Rewriter { program: &self.program, site, partner: partner.unwrap_or(site), serial };
        let program = (operator.rewrite)(&rewriter).map_err(|SyntaxError { message, .. }| {
            anyhow!("{} wrote text that does not parse ({message}); this is a fault of bitmoth's", operator.name)
        })?;
        Ok(Self::new(program, self.chain.iter().copied().chain([rewrite]).collect()))
    }

    /// Replays `rewrites` on this program. Returns `None` if one has lost its site, or would change the meaning there.
    pub fn after(&self, rewrites: &[Rewrite]) -> Result<Option<Self>> {
        let mut variant = self.clone();
        for &rewrite in rewrites {
            if let Some(seed) = rewrite.solver_seed() {
                variant = variant.with_solver_seed(seed);
                continue;
            }
            let Some((site, partner)) = variant.place_of(rewrite) else { return Ok(None) };
            variant = variant.rewritten(rewrite, site, partner)?;
        }
        Ok(Some(variant))
    }

    fn place_of(&self, rewrite: Rewrite) -> Option<(Site, Option<Site>)> {
        let is_at = |site: &Site, (slot, offset)| site.slot == slot && site.span.start == offset;
        let place = self.program.find(rewrite.site?)?;
        let sites = rewrite.operator.sites(&self.program, place.0);
        let site = sites.into_iter().find(|site| is_at(site, place) && site.form == rewrite.form)?;
        let Some(partner) = rewrite.partner else { return Some((site, None)) };
        let place = self.program.find(partner)?;
        let mut partners = rewrite.operator.partners(&self.program, site).into_iter().flatten();
        Some((site, Some(partners.find(|site| is_at(site, place))?)))
    }

    /// Returns the names of the chain's operators.
    pub fn operators(&self) -> Vec<&'static str> {
        self.chain.iter().map(|rewrite| rewrite.operator.name).collect()
    }

    pub fn drops_trigger(&self) -> bool {
        self.chain.iter().any(|rewrite| rewrite.operator.drops_trigger)
    }

    /// Returns the variant as a patch to `source`. A second file follows the first, under a comment that says so.
    pub fn mutant(&self, source: &Arc<Source>) -> Mutant {
        let divider = format!("{0}// ---- the second file ----{0}", self.program.newline());
        let text = self.program.files().join(divider.as_bytes());
        let [old, new] =
            [source.bytes(), &text].map(|text| text.split_inclusive(|&byte| byte == b'\n').collect::<Vec<_>>());
        let decoded = [&old, &new].map(|lines| lines.iter().map(|line| source.decode(line)).collect::<Vec<_>>());
        let [before, after] = decoded.each_ref().map(|lines| lines.iter().map(AsRef::as_ref).collect::<Vec<&str>>());
        let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_slices(&before, &after);
        let offset = |line: usize| source.line_span(line as u32 + 1).start;
        let edits = diff.ops().iter().filter(|change| change.tag() != DiffTag::Equal).map(|change| {
            let span = Span { start: offset(change.old_range().start), end: offset(change.old_range().end) };
            Edit::new(span, new[change.new_range()].concat())
        });
        let length = source.bytes().len();
        let whole = || Patch::new(vec![Edit::new(Span::new(0, length), text.clone())], length);
        let names = self.operators().join(",");
        let description = if let [rewrite] = self.chain[..] { rewrite.summary().to_owned() } else { names.clone() };
        let patch = Patch::new(edits.collect(), length).or_else(whole).unwrap_or_default();
        Mutant::new(self.id, source, Origin::Operator, names, description, patch)
    }
}
