//! A patch is a list of byte-range edits that leave every other byte of a file as it was.

pub mod diff;

use super::id::Digest;
use super::span::Span;

/// Replaces the bytes of `span` with `text`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Edit {
    pub span: Span,
    pub text: Box<[u8]>,
}

impl Edit {
    pub fn new(span: Span, text: impl Into<Vec<u8>>) -> Self {
        Self { span, text: text.into().into_boxed_slice() }
    }
}

/// The edits are in file order, and none overlaps another.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Patch(Box<[Edit]>);

impl Patch {
    /// Returns `None` unless the edits are in order, apart, and inside a file of `length` bytes.
    pub fn new(edits: Vec<Edit>, length: usize) -> Option<Self> {
        let mut reached = 0;
        for edit in &edits {
            if edit.span.start < reached || edit.span.end < edit.span.start {
                return None;
            }
            reached = edit.span.end;
        }
        (reached as usize <= length).then(|| Self(edits.into_boxed_slice()))
    }

    pub fn edits(&self) -> &[Edit] {
        &self.0
    }

    /// Returns the one span that covers every edit.
    pub fn span(&self) -> Option<Span> {
        Some(self.0.first()?.span.to(self.0.last()?.span))
    }

    pub fn apply(&self, original: &[u8]) -> Vec<u8> {
        splice(original, Span::new(0, original.len()), &self.0)
    }

    /// Returns the patched text of [`Self::span`].
    pub fn replacement(&self, original: &[u8]) -> Vec<u8> {
        splice(original, self.span().unwrap_or_default(), &self.0)
    }

    pub fn digest(&self) -> Digest {
        self.0.iter().fold(Digest::default(), |digest, edit| {
            digest.and_number(u64::from(edit.span.start) << 32 | u64::from(edit.span.end)).and(&edit.text)
        })
    }
}

/// Returns the bytes of `within` with the `edits` applied, which must lie inside it.
fn splice(original: &[u8], within: Span, edits: &[Edit]) -> Vec<u8> {
    let mut result = Vec::with_capacity(within.range().len() + 16);
    let mut from = within.start as usize;
    for edit in edits {
        result.extend_from_slice(&original[from..edit.span.start as usize]);
        result.extend_from_slice(&edit.text);
        from = edit.span.end as usize;
    }
    result.extend_from_slice(&original[from..within.end as usize]);
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edits_leave_other_bytes_alone() {
        let text = b"a \xe9 b\r\nc";
        let edits = vec![Edit::new(Span::new(0, 1), "xx"), Edit::new(Span::new(4, 5), "")];
        let patch = Patch::new(edits, text.len()).unwrap();
        assert_eq!(patch.apply(text), b"xx \xe9 \r\nc");
        assert_eq!(patch.replacement(text), b"xx \xe9 ");
    }

    #[test]
    fn edits_that_overlap_or_leave_the_file_are_refused() {
        let edit = |start, end| Edit::new(Span::new(start, end), "");
        assert_eq!(Patch::new(vec![edit(0, 3), edit(2, 4)], 9), None);
        assert_eq!(Patch::new(vec![edit(8, 10)], 9), None);
        assert_eq!(Patch::new(vec![edit(3, 2)], 9), None);
    }
}
