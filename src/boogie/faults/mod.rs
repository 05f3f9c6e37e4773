//! Puts bugs into the bodies of procedures, and writes the programs that ask Boogie about them.

mod comparison;
mod replacements;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

pub use comparison::Comparison;

use super::assertion::{Place, Unproved};
use super::program::{Body, Program};
use crate::mutant::{Digest, Edit, Mutant, Origin, Patch, Source, Span};

/// Returns every fault of the `program` that was read from `source`, with the slot of the body that it is in.
pub fn all(source: &Arc<Source>, program: &Program) -> Vec<(usize, Mutant)> {
    let (mut faults, mut twins) = (Vec::new(), HashMap::<_, u64>::new());
    for (slot, (start, declaration)) in program.placed().enumerate() {
        let (text, procedure) = (&declaration.text, Arc::<str>::from(source.decode(declaration.name())));
        let mut changes: Vec<_> =
            declaration.outline.code.iter().flat_map(|&part| replacements::of(part, text)).collect();
        changes.sort_by_key(|change| change.span);
        for replacements::Replacement { span, kind, description, code } in changes {
            // The id rests on the words of the line up to the fault, so it outlasts an edit of the contract.
            let line = source.line_around(start + span.start).start.max(start + declaration.outline.code_start);
            let span = Span { start: start + span.start, end: start + span.end };
            let context = Span { start: line.max(span.start.saturating_sub(200)), ..span };
            let words = source.bytes()[context.range()].split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
            let digest = words.fold(Digest::of(source.path()).and(&*procedure).and(kind).and(&code), Digest::and);
            let id = digest.and_number(*twins.entry(digest).and_modify(|count| *count += 1).or_default()).into();
            let patch = Patch::new(vec![Edit::new(span, code)], source.bytes().len()).unwrap_or_default();
            let mutant = Mutant::new(id, source, Origin::Operator, kind, description, patch);
            faults.push((slot, Mutant { module: Some(Arc::clone(&procedure)), ..mutant }));
        }
    }
    faults
}

/// Returns the bodies in whose proofs a fault in `body` takes part: itself, or those that inline it.
pub fn verified_with<'b>(program: &Program, bodies: &'b [Body], body: &'b Body) -> Vec<&'b Body> {
    let (mut reached, mut seen, mut next) = (vec![body], HashSet::from([body.slot]), 0);
    while let Some(&callee) = reached.get(next) {
        let calls_it =
            |caller: &&Body| program.get(caller.slot).callees().any(|name| name == program.get(callee.slot).name());
        if callee.is_inlined {
            reached.extend(bodies.iter().filter(calls_it).filter(|caller| seen.insert(caller.slot)));
        }
        next += 1;
    }
    reached.retain(|body| body.is_checked);
    reached
}

/// Returns the program with `assert false` at the start of each body that Boogie verifies. A body that verifies even so
/// has preconditions that contradict each other or the axioms.
pub fn with_false_assertions(program: &Program) -> Vec<u8> {
    let checked: HashSet<_> = program.bodies().iter().filter(|body| body.is_checked).map(|body| body.slot).collect();
    let starts = program.placed().enumerate().filter(|(slot, _)| checked.contains(slot));
    let starts = starts.map(|(_, (start, declaration))| start + declaration.outline.code_start);
    let edits = starts.map(|start| Edit::new(Span { start, end: start }, "assert false; ")).collect();
    let text = program.text();
    Patch::new(edits, text.len()).unwrap_or_default().apply(&text)
}

/// Takes an `error` of the program with `fault`, and returns it with the positions of the original.
pub fn in_original(error: &Unproved, fault: &Mutant) -> Unproved {
    let moved = |place: &Place| match (place, fault.patch.edits()) {
        (&Place::Own(offset), [Edit { span, text }]) if offset >= span.start + text.len() as u32 => {
            Place::Own(offset - text.len() as u32 + (span.end - span.start))
        }
        _ => place.clone(),
    };
    Unproved { kind: error.kind, condition: moved(&error.condition), call: error.call.as_ref().map(moved) }
}
