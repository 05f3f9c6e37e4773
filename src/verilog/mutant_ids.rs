//! Gives mutants ids that outlast edits elsewhere in the file, and never pass from a mutant to an identical twin.
//!
//! An id covers the file, the module, the statement with its nearest condition and label, and the change.
//! Mutants that agree in all of that are told apart by every enclosing condition and label, then by the neighbouring
//! statements, then by their order. Each tie-breaker is hashed into the id, and the last also hashes how
//! many twins there are, so that deleting one twin gives the others ids that it never had.

use std::collections::{HashMap, HashSet};

use crate::mutant::{Digest, MutantId};

/// Digests of the code around a statement, from near to far.
#[derive(Debug, Clone, Copy, Default)]
pub struct Surroundings {
    /// The nearest `if` condition, and which of its branches this is.
    pub branch: Digest,
    /// The nearest case labels, or the nearest named block, function or instance.
    pub label: Digest,
    /// Every condition, label and name from the module inwards.
    pub path: Digest,
    pub neighbours: Digest,
}

impl Surroundings {
    pub fn in_branch(self, condition: Digest, taken: bool) -> Self {
        let branch = condition.and([u8::from(taken)]);
        Self { branch, path: self.path.and_digest(branch), ..self }
    }

    pub fn under_label(self, label: Digest) -> Self {
        Self { branch: Digest::default(), label, path: self.path.and_digest(label), ..self }
    }
}

/// The digests from which one mutant's id is made. The tie-breakers count only where two mutants share `near`.
pub struct Identity {
    pub near: Digest,
    pub tie_breakers: [Digest; 2],
}

/// Returns the ids for the mutants of one module or package, which must be in source order.
pub fn assign(identities: &[Identity]) -> Vec<MutantId> {
    let mut keys: Vec<Digest> = identities.iter().map(|identity| identity.near).collect();
    let mut tied: Vec<usize> = (0..keys.len()).collect();
    for step in 0..3 {
        let mut counts: HashMap<Digest, (u64, u64)> = HashMap::with_capacity(tied.len());
        tied.iter().for_each(|&index| counts.entry(keys[index]).or_default().0 += 1);
        tied.retain(|&index| counts[&keys[index]].0 > 1);
        for &index in &tied {
            let (twins, seen) = counts.entry(keys[index]).or_default();
            *seen += 1;
            keys[index] = match identities[index].tie_breakers.get(step) {
                Some(&tie_breakers) => keys[index].and_digest(tie_breakers),
                None => keys[index].and_number(*twins).and_number(*seen),
            };
        }
    }
    let mut taken = HashSet::with_capacity(keys.len());
    let unique = |key: Digest| {
        std::iter::successors(Some(MutantId::from(key)), |id| Some(id.successor())).find(|&id| taken.insert(id))
    };
    keys.into_iter().filter_map(unique).collect()
}

/// Extends the digest `start` with `code`, ignoring white space and comments. `scratch` is a buffer to reuse.
pub fn code_digest(start: Digest, mut code: &[u8], scratch: &mut Vec<u8>) -> Digest {
    scratch.clear();
    while let [first, rest @ ..] = code {
        let after =
            |end: &[u8]| memchr::memmem::find(&rest[1..], end).map_or(&[][..], |at| &rest[1 + at + end.len()..]);
        code = match (first, rest.first()) {
            (b'/', Some(b'/')) => after(b"\n"),
            (b'/', Some(b'*')) => after(b"*/"),
            _ => {
                scratch.extend(Some(first).filter(|byte| !byte.is_ascii_whitespace()));
                rest
            }
        };
    }
    start.and(&scratch)
}
