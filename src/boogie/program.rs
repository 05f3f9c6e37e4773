//! A program as a list of declarations. Mutants share the declarations that they leave unchanged, to save memory.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::declaration::Declaration;
use super::fixed_names::FixedNames;
use super::lexer::SyntaxError;
use super::outline::DeclarationKind;
use super::text::{Anchor, Text};
use crate::mutant::{Digest, Span};

/// A declaration and the comments and blank lines before it, which stay in place when the declaration moves.
#[derive(Debug)]
struct ProgramSlot {
    leading: Vec<u8>,
    declaration: Arc<Declaration>,
}

#[derive(Debug, Clone)]
pub struct Program {
    slots: Vec<Arc<ProgramSlot>>,
    /// How many slots are in the first file.
    split: usize,
    /// The first file's text after its last declaration.
    tail: Arc<[u8]>,
    newline: &'static str,
    fixed_names: Arc<FixedNames>,
}

/// A body that Boogie may verify.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Body {
    /// The index of the declaration in the program.
    pub slot: usize,
    /// The names that Boogie may print: the declared name, and any `{:verboseName}`.
    pub names: Vec<String>,
    /// No attribute tells Boogie to skip the body.
    pub is_checked: bool,
    /// Boogie verifies the body as a part of each caller.
    pub is_inlined: bool,
    /// The two limits come from the `{:timeLimit}` and `{:rlimit}` of the body or its procedure.
    pub time_limit: Option<u64>,
    pub resource_limit: Option<u64>,
}

impl Body {
    /// Whether a result under this name is of the body, or of another of its procedure, which is called `P (2)`.
    pub fn is_named(&self, result: &str) -> bool {
        let mut suffixes = self.names.iter().filter_map(|name| result.strip_prefix(name.as_str()));
        suffixes.any(|suffix| suffix.is_empty() || suffix.starts_with(" ("))
    }
}

impl Program {
    pub fn parse(file: &[u8]) -> Result<Self, SyntaxError> {
        let (mut slots, mut consumed) = (Vec::new(), 0);
        for (span, declaration) in Declaration::all_in(file)? {
            let leading = file[consumed..span.start as usize].to_vec();
            slots.push(Arc::new(ProgramSlot { leading, declaration: Arc::new(declaration) }));
            consumed = span.end as usize;
        }
        let is_windows = memchr::memchr(b'\n', file).is_some_and(|at| file[..at].ends_with(b"\r"));
        let newline = if is_windows { "\r\n" } else { "\n" };
        let fixed_names = Arc::new(FixedNames::of(file, slots.iter().map(|slot| &*slot.declaration)));
        Ok(Self { split: slots.len(), slots, tail: file[consumed..].into(), newline, fixed_names })
    }

    /// Keeps every name that `prelude` mentions from being renamed.
    pub fn share_names_with(&mut self, prelude: &[u8]) {
        Arc::make_mut(&mut self.fixed_names).add_words_of(prelude);
    }

    pub fn may_rename(&self, name: &[u8]) -> bool {
        !self.fixed_names.contains(name)
    }

    pub fn declarations(&self) -> impl Iterator<Item = &Declaration> {
        self.slots.iter().map(|slot| &*slot.declaration)
    }

    /// Returns each declaration with the offset at which it starts in [`Self::text`].
    pub fn placed(&self) -> impl Iterator<Item = (u32, &Declaration)> {
        self.slots.iter().enumerate().scan(0, |end, (number, slot)| {
            let divider = if number == self.split { self.tail.len() + 1 } else { 0 };
            let start = *end + divider + slot.leading.len();
            *end = start + slot.declaration.text.bytes.len();
            Some((start as u32, &*slot.declaration))
        })
    }

    /// Returns the span in [`Self::text`] of the name in the body whose result Boogie gives under `name`.
    pub fn span_of_result(&self, name: &str) -> Option<Span> {
        let body = self.bodies().into_iter().find(|body| body.is_named(name))?;
        let (start, declaration) = self.placed().nth(body.slot)?;
        declaration.outline.names.first().map(|name| Span { start: start + name.start, end: start + name.end })
    }

    /// Returns the files as one text, which Boogie reads the same way.
    pub fn text(&self) -> Vec<u8> {
        self.files().join(&b'\n')
    }

    pub fn len(&self) -> usize {
        self.slots.len()
    }

    pub fn in_first_file(&self) -> usize {
        self.split
    }

    pub fn newline(&self) -> &'static str {
        self.newline
    }

    pub fn get(&self, slot: usize) -> &Declaration {
        &self.slots[slot].declaration
    }

    /// Returns the slot that holds `anchor`, and the offset within that slot's declaration.
    pub fn find(&self, anchor: Anchor) -> Option<(usize, u32)> {
        (0..self.len()).find_map(|slot| Some((slot, self.get(slot).text.find(anchor)?)))
    }

    /// Returns for each declaration the slots that it may move to. Declarations that share a name keep their order. So
    /// do a polymorphic procedure and its callers, since Boogie 2 resolves such a call only below the declaration.
    pub fn move_ranges(&self) -> Vec<Range<usize>> {
        let mut move_ranges = vec![0..self.len(); self.len()];
        let (mut last_ordered, mut polymorphic) = (None, HashMap::new());
        for slot in 0..self.len() {
            let one = self.get(slot);
            let ordered = if one.restrictions.is_ordered { last_ordered.replace(slot) } else { None };
            for earlier in one.callees().filter_map(|name| polymorphic.get(name).copied()).chain(ordered) {
                move_ranges[earlier].end = move_ranges[earlier].end.min(slot);
                move_ranges[slot].start = move_ranges[slot].start.max(earlier + 1);
            }
            if one.outline.has_type_parameters && one.outline.kind != DeclarationKind::Implementation {
                polymorphic.extend(one.names().map(|name| (name, slot)));
            }
        }
        move_ranges
    }

    /// Two programs that differ only in layout and comments have the same digest.
    pub fn digest(&self) -> Digest {
        let start = Digest::default().and_number((self.len() - self.split) as u64);
        self.slots.iter().fold(start, |digest, slot| digest.and_digest(slot.declaration.outline.digest))
    }

    /// Returns the text of each file. There are two once S6 has moved a declaration out.
    pub fn files(&self) -> Vec<Vec<u8>> {
        let join = |slots: &[Arc<ProgramSlot>], tail: &[u8]| {
            let parts = slots.iter().flat_map(|slot| [slot.leading.as_slice(), &slot.declaration.text.bytes]);
            parts.chain([tail]).collect::<Vec<_>>().concat()
        };
        let (first, second) = self.slots.split_at(self.split);
        let second = (!second.is_empty()).then(|| join(second, self.newline.as_bytes()));
        [join(first, &self.tail)].into_iter().chain(second).collect()
    }

    /// Returns the bodies in the order of the text.
    pub fn bodies(&self) -> Vec<Body> {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim_matches('"').to_owned();
        let procedures = self.declarations().filter(|one| one.outline.kind == DeclarationKind::Procedure);
        let procedures: HashMap<_, _> = procedures.map(|one| (one.name(), one)).collect();
        let body = |(slot, one): (usize, &Declaration)| {
            // An implementation takes from its procedure what it does not say itself.
            let attribute = |name| one.attribute(name).or_else(|| procedures.get(one.name())?.attribute(name));
            let number = |name| text(attribute(name)?).parse().ok();
            let is_skipped = attribute("verify") == Some(b"false") || attribute("ignore").is_some();
            let is_inlined = attribute("inline").is_some();
            Body {
                slot,
                names: one.names().chain(one.attribute("verboseName")).map(text).collect(),
                is_checked: !is_skipped && !is_inlined,
                is_inlined,
                time_limit: number("timeLimit"),
                resource_limit: number("rlimit"),
            }
        };
        self.declarations().enumerate().filter(|(_, one)| one.outline.body.is_some()).map(body).collect()
    }

    fn put(&mut self, slot: usize, declaration: Arc<Declaration>) {
        self.slots[slot] = Arc::new(ProgramSlot { leading: self.slots[slot].leading.clone(), declaration });
    }

    pub fn set_text(&mut self, slot: usize, text: Text) -> Result<(), SyntaxError> {
        self.get(slot).rewritten(text).map(|declaration| self.put(slot, Arc::new(declaration)))
    }

    pub fn with_text(&self, slot: usize, text: Text) -> Result<Self, SyntaxError> {
        let mut program = self.clone();
        program.set_text(slot, text).map(|()| program)
    }

    /// Returns a copy in which the declaration in `slot` is split into two.
    pub fn with_texts(&self, slot: usize, [first, second]: [Text; 2]) -> Result<Self, SyntaxError> {
        let mut program = self.with_text(slot, first)?;
        let declaration = Arc::new(self.get(slot).rewritten(second)?);
        program.slots.reserve_exact(1);
        program.slots.insert(slot + 1, Arc::new(ProgramSlot { leading: self.newline.into(), declaration }));
        program.split += usize::from(slot < self.split);
        Ok(program)
    }

    pub fn with_swapped(&self, one: usize, other: usize) -> Self {
        let mut program = self.clone();
        program.put(one, Arc::clone(&self.slots[other].declaration));
        program.put(other, Arc::clone(&self.slots[one].declaration));
        program
    }

    /// Returns a copy in which the declaration in `slot` has moved from the first file to the end of the second.
    pub fn with_moved_out(&self, slot: usize) -> Self {
        let mut program = self.clone();
        let moved = program.slots.remove(slot);
        program.split -= 1;
        match program.slots[..program.split].get_mut(slot) {
            Some(next) => {
                let leading = [moved.leading.as_slice(), &next.leading].concat();
                *next = Arc::new(ProgramSlot { leading, declaration: Arc::clone(&next.declaration) });
            }
            None => program.tail = [moved.leading.as_slice(), &self.tail].concat().into(),
        }
        let leading = if self.split == self.len() { "" } else { self.newline };
        program
            .slots
            .push(Arc::new(ProgramSlot { leading: leading.into(), declaration: Arc::clone(&moved.declaration) }));
        program
    }
}
