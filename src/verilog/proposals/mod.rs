//! Collects the edits that operators propose, refuses barred and repeated ones, and gives the rest their ids.

mod macro_arguments;

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;
use std::sync::Arc;

pub use macro_arguments::Copies;

use super::mutant_ids::{self, Identity, Surroundings};
use super::tree::{Node, Tree};
use crate::mutant::{Digest, Edit, Mutant, OperatorSet, Origin, Patch, Span};

pub struct Proposals<'t> {
    tree: &'t Tree,
    module: Option<Arc<str>>,
    /// The mutation type of the operator that is running.
    pub kind: &'static str,
    /// These sets of operators have the next proposals.
    pub sets: RangeInclusive<OperatorSet>,
    /// This is there while the proposals are for the arguments of macros.
    pub copies: Option<Copies>,
    site: Node<'t>,
    anchor: Identity,
    /// A digest of each mutated file so far, with the first set that has it, to refuse a second mutant with that text.
    results: HashMap<Digest, OperatorSet>,
    /// Each mutant of one edit has the digest of its file.
    found: Vec<(Mutant, Identity, Option<Digest>)>,
    scratch: Vec<u8>,
}

impl<'t> Proposals<'t> {
    pub fn new(unit: Node<'t>) -> Self {
        let anchor = Identity { near: Digest::default(), tie_breakers: Default::default() };
        let (tree, module) = (unit.tree, unit.name().map(Arc::from));
        let (results, found, scratch) = Default::default();
        Self {
            tree,
            module,
            kind: "",
            sets: OperatorSet::ALL,
            copies: None,
            site: unit,
            anchor,
            results,
            found,
            scratch,
        }
    }

    /// Sets where the next proposals are, for their ids. `place` covers their statement and their position in it.
    pub fn anchor(&mut self, site: Node<'t>, place: Digest, around: Surroundings) {
        self.site = site;
        let near = place.and_digest(around.branch).and_digest(around.label);
        self.anchor = Identity { near, tie_breakers: [around.path, around.neighbours] };
    }

    pub fn bytes(&self, span: Span) -> &'t [u8] {
        &self.tree.source.bytes()[span.range()]
    }

    /// Returns the node's source text as it is written.
    pub fn code(&self, node: Node<'t>) -> Option<&'t [u8]> {
        node.extent().map(|span| self.bytes(span))
    }

    /// Proposes to replace `node` with `parts`, joined.
    pub fn replace(&mut self, node: Node<'t>, parts: &[&[u8]], description: &'static str) -> Option<()> {
        self.replace_span(node.span()?, parts, description)
    }

    pub fn replace_span(&mut self, span: Span, parts: &[&[u8]], description: &'static str) -> Option<()> {
        if self.tree.is_barred(span) {
            return None;
        }
        let source = self.tree.source.bytes();
        let mut text = Vec::with_capacity(parts.iter().map(|part| part.len()).sum());
        let mut last = span.range().start.checked_sub(1).map(|before| source[before]);
        for part in parts.iter().filter(|part| !part.is_empty()) {
            text.extend(would_fuse(last, part.first().copied()).then_some(b' '));
            text.extend_from_slice(part);
            last = part.last().copied();
        }
        text.extend(would_fuse(last, source.get(span.range().end).copied()).then_some(b' '));

        let result = result_digest(source, span, &text)?;
        let set = *self.sets.start();
        if self.copies.as_mut().is_some_and(|copies| !copies.agree(result, span, self.site))
            || self.results.get(&result).is_some_and(|&known| known <= set)
        {
            return None;
        }
        self.results.insert(result, set);
        let change = mutant_ids::code_digest(self.anchor.near, &source[span.range()], &mut self.scratch);
        let near = mutant_ids::code_digest(change, &text, &mut self.scratch);
        self.push(vec![Edit::new(span, text)], near, Some(result), description)
    }

    /// Proposes several edits as one mutant. The id does not depend on the edits, so adding or removing one keeps it.
    pub fn replace_all(&mut self, edits: Vec<Edit>, description: &'static str) -> Option<()> {
        if self.copies.is_some() || edits.iter().any(|edit| self.tree.is_barred(edit.span)) {
            return None;
        }
        self.push(edits, self.anchor.near.and(self.kind), None, description)
    }

    fn push(
        &mut self,
        edits: Vec<Edit>,
        near: Digest,
        result: Option<Digest>,
        description: &'static str,
    ) -> Option<()> {
        let source = &self.tree.source;
        let near = near.and(source.path()).and(self.module.as_deref().unwrap_or_default());
        let patch = Patch::new(edits, source.bytes().len())?;
        let mut mutant = Mutant::new(near.into(), source, Origin::Operator, self.kind, description, patch);
        (mutant.module, mutant.sets) = (self.module.clone(), self.sets.clone());
        self.found.push((mutant, Identity { near, tie_breakers: self.anchor.tie_breakers }, result));
        Some(())
    }

    /// Returns the mutants in source order, with their final ids. What a later set adds has no effect on earlier ones.
    pub fn finish(mut self) -> Vec<Mutant> {
        let start = |mutant: &Mutant| mutant.span().map(|span| span.start);
        self.found.sort_by_cached_key(|(mutant, ..)| start(mutant));
        let mut by_set = BTreeMap::<_, (Vec<_>, Vec<_>)>::new();
        for (mutant, identity, result) in self.found {
            let set = *mutant.sets.start();
            if result.is_none_or(|result| self.results.get(&result) == Some(&set)) {
                by_set.entry(set).or_default().extend([(mutant, identity)]);
            }
        }
        let with_ids = |(found, identities): (Vec<Mutant>, Vec<_>)| {
            found.into_iter().zip(mutant_ids::assign(&identities)).map(|(mutant, id)| Mutant { id, ..mutant })
        };
        let mut mutants = Vec::from_iter(by_set.into_values().flat_map(with_ids));
        mutants.sort_by_cached_key(start);
        mutants
    }
}

/// Whether two bytes side by side could be read as parts of one token.
fn would_fuse(left: Option<u8>, right: Option<u8>) -> bool {
    let is_word = |byte: u8| byte.is_ascii_alphanumeric() || b"_$'`".contains(&byte);
    let is_sign = |byte: u8| b"+-*/%&|^~!<>=".contains(&byte);
    match (left, right) {
        // In a based literal `?` is a digit.
        (Some(left), Some(b'?')) => left.is_ascii_digit(),
        (Some(left), Some(right)) => is_word(left) && is_word(right) || is_sign(left) && is_sign(right),
        _ => false,
    }
}

/// Returns a digest that two edits share exactly when they give the same file, or `None` if nothing changes.
fn result_digest(source: &[u8], span: Span, text: &[u8]) -> Option<Digest> {
    let (old, rest) = (&source[span.start as usize..], &source[span.end as usize..]);
    if text == &source[span.range()] {
        return None;
    }
    let new = |at: usize| text.get(at).or_else(|| rest.get(at - text.len())).copied();
    let same = (0..old.len()).take_while(|&at| new(at) == Some(old[at])).count();
    let (mut old_end, mut new_end) = (span.range().len(), text.len());
    let slide = same.saturating_sub(old_end.min(new_end));
    (old_end, new_end) = (old_end + slide, new_end + slide);
    while old_end > same && new_end > same && new(new_end - 1) == old.get(old_end - 1).copied() {
        (old_end, new_end) = (old_end - 1, new_end - 1);
    }
    let inserted: Vec<u8> = (same..new_end).filter_map(new).collect();
    Some(Digest::of(inserted).and_number(u64::from(span.start) + same as u64).and_number((old_end - same) as u64))
}
