//! A mutant in a line, for lists.

use std::borrow::Cow;

use super::{Edit, Mutant, Span};

impl Mutant {
    /// The change as `before → after`.
    pub fn summary(&self) -> String {
        let (before, after) = match (&self.written, self.patch.edits()) {
            (None, [only]) if self.is_terse(only) => self.with_context(only),
            (None, [first, ..]) => (self.source.text(first.span), self.source.decode(&first.text)),
            _ => (self.original_code(), self.mutated_code()),
        };
        let after = match one_line(&after) {
            dropped if dropped.is_empty() || dropped == ";" => "(dropped)".to_owned(),
            after => after,
        };
        let more = match self.patch.edits().len() {
            0 | 1 => String::new(),
            places => format!(" ({places} places)"),
        };
        format!("{} → {after}{more}", one_line(&before))
    }

    /// A change as short as `1 → 0` means little without the words before it.
    fn is_terse(&self, edit: &Edit) -> bool {
        let original = &self.source.bytes()[edit.span.range()];
        original.len() < 10 && !original.iter().any(|byte| byte.is_ascii_whitespace() || *byte == b';')
    }

    fn with_context(&self, edit: &Edit) -> (Cow<'_, str>, Cow<'_, str>) {
        let line = self.source.line_span(self.source.line_of(edit.span.start));
        let head = self.source.text(Span { end: edit.span.start, ..line });
        let tail = self.source.text(Span { start: edit.span.end, ..line });
        let head = &head[head.trim_end().rmatch_indices(char::is_whitespace).nth(1).map_or(0, |(at, _)| at)..];
        let tail = &tail[..tail.find([' ', '\t', ';', ',']).unwrap_or(tail.len())];
        let within = |middle: Cow<'_, str>| Cow::Owned(format!("{head}{middle}{tail}"));
        (within(self.source.text(edit.span)), within(self.source.decode(&edit.text)))
    }
}

/// Folds white space and shortens `text` to fit a list.
fn one_line(text: &str) -> String {
    const LONGEST: usize = 70;
    let mut folded = text.split_whitespace().flat_map(|word| [' '].into_iter().chain(word.chars())).skip(1);
    let mut line: String = folded.by_ref().take(LONGEST).collect();
    if folded.next().is_some() {
        line.push('…');
    }
    line
}
