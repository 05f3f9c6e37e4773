//! Follows an assertion, an invariant or a clause that Boogie could not prove from a variant back to the original.

use serde::{Deserialize, Serialize};

use super::declaration::Declaration;
use super::outline::Clause;
use super::program::Program;
use super::text::Anchor;
use super::variant::Variant;
use crate::mutant::{Source, Span};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AssertionKind {
    Assertion,
    InvariantOnEntry,
    InvariantMaintained,
    Postcondition,
    Precondition,
}

/// A position that Boogie has named.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    /// This is an offset in the text of the program.
    Own(u32),
    /// The position is in another file, such as a prelude.
    Other { file: String, line: u32, column: u32 },
}

/// One of Boogie's errors, with its positions in the text that was verified.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unproved {
    pub kind: AssertionKind,
    pub condition: Place,
    /// A precondition is checked at this call.
    pub call: Option<Place>,
}

/// Something that Boogie has to prove, with its positions in the original. It is the same in every variant.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Assertion {
    pub kind: AssertionKind,
    condition: Place,
    call: Option<Place>,
    /// This is the statement or the clause to point at, if it is in the program. For a precondition it is the call.
    pub span: Option<Span>,
    pub line: Option<u32>,
    /// For example "the assertion at line 9".
    pub name: String,
    /// The text of the condition, if it is in the program.
    pub code: Option<String>,
}

impl Program {
    /// Returns the declaration that holds `offset` of the text, and the offset within it.
    fn declaration_at(&self, offset: u32) -> Option<(&Declaration, u32)> {
        let (start, declaration) = self.placed().take_while(|(start, _)| *start <= offset).last()?;
        Some((declaration, offset - start))
    }

    /// Returns the slot and the index of the clause that has the condition of a clause of the original.
    fn rank_of(&self, (home, clause): (&Declaration, &Clause)) -> Option<(usize, usize)> {
        let (slot, offset) = self.find(home.text.anchor(clause.condition.start))?;
        Some((slot, self.get(slot).outline.clauses.iter().position(|clause| covers(clause.span, offset))?))
    }

    fn clause_at(&self, place: &Place) -> Option<(&Declaration, &Clause)> {
        let &Place::Own(offset) = place else { return None };
        let (declaration, offset) = self.declaration_at(offset)?;
        Some((declaration, declaration.outline.clauses.iter().find(|clause| covers(clause.span, offset))?))
    }

    /// Returns the innermost clause, invariant or simple statement at `offset`, and the anchor of its start.
    fn checked_at(&self, offset: u32) -> Option<(Span, Anchor)> {
        let (declaration, within) = self.declaration_at(offset)?;
        let all =
            declaration.outline.checked.iter().chain(declaration.outline.clauses.iter().map(|clause| &clause.span));
        let span = all.filter(|span| covers(**span, within)).max_by_key(|span| span.start)?;
        let shift = offset - within;
        Some((Span { start: span.start + shift, end: span.end + shift }, declaration.text.anchor(span.start)))
    }
}

fn covers(span: Span, offset: u32) -> bool {
    (span.start..span.end).contains(&offset)
}

/// Returns the line of `place` in words, and its span if it is in the program.
fn locate(place: &Place, original: &Program, source: &Source) -> (String, Option<Span>) {
    match place {
        &Place::Own(at) => (format!("line {}", source.line_of(at)), original.checked_at(at).map(|(span, _)| span)),
        Place::Other { file, line, .. } => (format!("{file}:{line}"), None),
    }
}

impl Assertion {
    fn new(kind: AssertionKind, condition: Place, call: Option<Place>, original: &Program, source: &Source) -> Self {
        let (at, own) = locate(&condition, original, source);
        let (call_at, call_span) = call.as_ref().map(|call| locate(call, original, source)).unwrap_or_default();
        let name = match kind {
            AssertionKind::Assertion => format!("the assertion at {at}"),
            AssertionKind::InvariantOnEntry => format!("the invariant at {at}, on entry"),
            AssertionKind::InvariantMaintained => format!("the invariant at {at}, after an iteration"),
            AssertionKind::Postcondition => format!("the postcondition at {at}"),
            AssertionKind::Precondition => format!("the precondition at {at}, for the call at {call_at}"),
        };
        let (span, code) = (call_span.or(own), own.map(|span| crate::mutant::one_line(&source.text(span))));
        Self { kind, condition, call, span, line: span.map(|span| source.line_of(span.start)), name, code }
    }
}

impl Variant {
    /// Returns the start in the original of what this variant has at `place`.
    fn place_in_original(&self, place: &Place) -> Option<Place> {
        let &Place::Own(offset) = place else { return Some(place.clone()) };
        let (_, anchor) = self.program.checked_at(offset)?;
        anchor.writer.is_none().then_some(Place::Own(anchor.offset))
    }

    /// Returns the assertions of the `original` that one of this variant's errors is about. There are several if
    /// clauses were joined. Returns `None` if the error points at nothing that the original has.
    pub fn assertions_of(&self, error: &Unproved, original: &Self, source: &Source) -> Option<Vec<Assertion>> {
        let call = error.call.as_ref().map_or(Some(None), |call| self.place_in_original(call).map(Some))?;
        let is_clause = matches!(error.kind, AssertionKind::Postcondition | AssertionKind::Precondition);
        let conditions = match self.program.clause_at(&error.condition).filter(|_| is_clause) {
            None => vec![self.place_in_original(&error.condition)?],
            Some((home, joined)) => {
                let first = original.program.declarations().filter(|one| one.name() == home.name());
                let clauses = first.flat_map(|one| one.outline.clauses.iter().map(move |clause| (one, clause)));
                let members = clauses.filter(|(one, clause)| {
                    home.text.find(one.text.anchor(clause.condition.start)).is_some_and(|at| covers(joined.span, at))
                });
                members.map(|(one, clause)| Place::Own(one.text.anchor(clause.span.start).offset)).collect()
            }
        };
        let assertion = |condition| Assertion::new(error.kind, condition, call.clone(), &original.program, source);
        (!conditions.is_empty()).then(|| conditions.into_iter().map(assertion).collect())
    }

    /// Whether this variant has joined two clauses of the `original`, or has changed their order. Boogie assumes each
    /// clause while it proves the later ones, so either may then hide the failure of the other.
    pub fn reorders(&self, original: &Self, one: &Assertion, other: &Assertion) -> bool {
        let order = |program: &Program| {
            let rank = |assertion: &Assertion| program.rank_of(original.program.clause_at(&assertion.condition)?);
            rank(one).zip(rank(other)).filter(|(one, other)| one.0 == other.0).map(|(one, other)| one.cmp(&other))
        };
        (one.kind, &one.call) == (other.kind, &other.call) && order(&self.program) != order(&original.program)
    }
}
