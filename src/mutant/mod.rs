//! Plain data that every other module shares: sources, patches, mutants and verdicts.

mod diff;
mod id;
mod patch;
mod source;
mod span;
mod tally;
mod verdict;
mod waiver;

use std::borrow::Cow;
use std::sync::Arc;

pub use diff::Hunk;
pub use id::{Digest, MutantId};
pub use patch::{Edit, Patch};
pub use source::Source;
pub use span::Span;
pub use tally::Tally;
pub use verdict::{Outcome, Strategy, Verdict};
pub use waiver::Waiver;

/// A patch with an id, a type and an origin.
#[derive(Debug, Clone)]
pub struct Mutant {
    pub id: MutantId,
    pub source: Arc<Source>,
    pub module: Option<Arc<str>>,
    pub kind: Cow<'static, str>,
    pub description: Cow<'static, str>,
    pub origin: Origin,
    /// Empty when the mutant does not apply; `written` then says why.
    pub patch: Patch,
    /// The text of a mutant that is reported as its author wrote it.
    pub written: Option<Box<Written>>,
}

/// Who made a mutant.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Operator,
    /// Typed in the workbench.
    User,
    /// A snippet without a position, of which every occurrence is replaced.
    Import,
}

/// A mutant's text as it stands in `mutations.json`.
#[derive(Debug, Clone)]
pub struct Written {
    pub original: String,
    pub mutated: String,
    pub fix_comment: Option<String>,
    /// Why the text cannot be applied to the source.
    pub problem: Option<String>,
}

impl Mutant {
    /// The bytes that the reported original code covers.
    pub fn span(&self) -> Option<Span> {
        match self.origin {
            Origin::Import => self.patch.edits().first().map(|edit| edit.span),
            Origin::Operator | Origin::User => self.patch.span(),
        }
    }

    /// The line of the first edit, from 1.
    pub fn line(&self) -> Option<u32> {
        let first = self.patch.edits().first()?;
        Some(self.source.line_of(first.span.start))
    }

    /// `file:line`, or the file alone for a mutant that does not apply.
    pub fn location(&self) -> String {
        match self.line() {
            Some(line) => format!("{}:{line}", self.source.path()),
            None => self.source.path().to_owned(),
        }
    }

    pub fn original_code(&self) -> Cow<'_, str> {
        match (&self.written, self.patch.span()) {
            (Some(written), _) => Cow::Borrowed(&written.original),
            (None, Some(span)) => self.source.text(span),
            (None, None) => Cow::Borrowed(""),
        }
    }

    pub fn mutated_code(&self) -> Cow<'_, str> {
        match (&self.written, self.patch.edits()) {
            (Some(written), _) => Cow::Borrowed(&written.mutated),
            (None, []) => Cow::Borrowed(""),
            (None, [edit]) => self.source.decode(&edit.text),
            (None, _) => {
                let covered = self.patch.replacement(self.source.bytes());
                Cow::Owned(self.source.decode(&covered).into_owned())
            }
        }
    }

    /// The change on one line, as `before → after`.
    pub fn summary(&self) -> String {
        let (before, after) = match (&self.written, self.patch.edits()) {
            // A change as short as `1 → 0` means little without its line.
            (None, [only]) if only.span.range().len() < 10 && !only.text.is_empty() => {
                let line = self
                    .source
                    .line_span(self.source.line_of(only.span.start))
                    .to(self.source.line_span(self.source.line_of(only.span.end)));
                let (head, tail) = (
                    self.source.text(Span { end: only.span.start, ..line }),
                    self.source.text(Span { start: only.span.end, ..line }),
                );
                let head = &head[head.trim_end().rmatch_indices(char::is_whitespace).nth(1).map_or(0, |(at, _)| at)..];
                let tail = &tail[..tail.find(char::is_whitespace).unwrap_or(tail.len())];
                let within = |middle: Cow<'_, str>| Cow::Owned(format!("{head}{middle}{tail}"));
                (within(self.source.text(only.span)), within(self.source.decode(&only.text)))
            }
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

    /// Why the patch does not apply, if it does not.
    pub fn problem(&self) -> Option<&str> {
        self.written.as_ref()?.problem.as_deref()
    }

    /// The whole file with this mutant in it.
    pub fn apply(&self) -> Vec<u8> {
        self.patch.apply(self.source.bytes())
    }

    pub fn hunks(&self) -> Vec<Hunk> {
        diff::hunks(&self.source, &self.patch)
    }

    /// A diff for `patch -p1`, run in the design root.
    pub fn unified_diff(&self) -> Vec<u8> {
        diff::unified(&self.source, &self.hunks())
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
