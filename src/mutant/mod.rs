//! Plain data that every other module shares: sources, patches, mutants and verdicts.

mod diagnosis;
mod ending;
mod id;
mod judgement;
mod matrix;
mod operator_set;
mod outcome;
mod patch;
mod source;
mod span;
mod step;
mod summary;
mod tally;
mod verdict;
mod waiver;

use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::sync::Arc;

pub use diagnosis::{Concern, Diagnosis, DiagnosisKind, Wave, Waves, hexadecimal, shown_against};
pub use ending::{CaseResults, Ending, Exit, LogKind, LogParts, ProgramEnd, Role, StepEnd, StoredStep};
pub use id::{Digest, MutantId};
pub use judgement::{AuditResult, FullJudgement, Judgement, StepOutcome, Strategy};
pub use matrix::{Cell, CurrentInputs, InputsId};
pub use operator_set::OperatorSet;
pub use outcome::{BoogieAnswer, Doubt, ErrorCause, Failure, Hang, InvalidCause, Outcome, Property};
pub use patch::diff::{Hunk, unified_diff};
pub use patch::{Edit, Patch};
pub use source::Source;
pub use span::Span;
pub use step::{Step, StepKind};
pub use summary::one_line;
pub use tally::{Exemption, Interval, Tally};
pub use verdict::Verdict;
pub use waiver::{Decision, Waiver, WaiverRule, Waivers};

/// A patch with an id, a type and an origin.
#[derive(Debug, Clone)]
pub struct Mutant {
    pub id: MutantId,
    pub source: Arc<Source>,
    pub module: Option<Arc<str>>,
    pub kind: Cow<'static, str>,
    pub description: Cow<'static, str>,
    pub origin: Origin,
    /// These sets of operators make the mutant without being asked for its type. It is known only as they make it.
    pub sets: RangeInclusive<OperatorSet>,
    /// The patch is empty when the mutant does not apply, and `authored` then says why.
    pub patch: Patch,
    /// Imported mutants, a model's, and those that do not apply are reported as their author wrote them.
    pub authored: Option<Box<AuthoredText>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Operator,
    /// A language model wrote the mutant.
    Model,
    /// The user typed the mutant in the workbench.
    User,
    /// The mutant is a snippet without a position, of which every occurrence is replaced.
    Import,
}

/// Holds a mutant's text as it stands in `mutations.json`.
#[derive(Debug, Clone)]
pub struct AuthoredText {
    pub original: String,
    pub mutated: String,
    pub fix_comment: Option<String>,
    /// This says why the text cannot be applied to the source.
    pub problem: Option<String>,
}

impl Mutant {
    /// Returns a mutant that has no module and no authored text.
    pub fn new(
        id: MutantId,
        source: &Arc<Source>,
        origin: Origin,
        kind: impl Into<Cow<'static, str>>,
        description: impl Into<Cow<'static, str>>,
        patch: Patch,
    ) -> Self {
        let (source, kind, description) = (Arc::clone(source), kind.into(), description.into());
        Self { id, source, module: None, kind, description, origin, sets: OperatorSet::ALL, patch, authored: None }
    }

    /// Returns the bytes that the reported original code covers.
    pub fn span(&self) -> Option<Span> {
        match self.origin {
            Origin::Import => self.patch.edits().first().map(|edit| edit.span),
            Origin::Operator | Origin::Model | Origin::User => self.patch.span(),
        }
    }

    /// Returns the line of the main edit, counted from 1.
    pub fn line(&self) -> Option<u32> {
        Some(self.source.line_of(self.main_edit()?.span.start))
    }

    /// Returns the first edit. A declaration that an operator inserts gives way to the code that uses it.
    pub fn main_edit(&self) -> Option<&Edit> {
        match self.patch.edits() {
            [inserted, edit] if self.origin == Origin::Operator && inserted.span.range().is_empty() => Some(edit),
            edits => edits.first(),
        }
    }

    /// Returns `file:line`, or the file alone for a mutant that does not apply.
    pub fn location(&self) -> String {
        let path = self.source.path();
        self.line().map_or_else(|| path.to_owned(), |line| format!("{path}:{line}"))
    }

    pub fn original_code(&self) -> Cow<'_, str> {
        match (&self.authored, self.patch.span()) {
            (Some(authored), _) => Cow::Borrowed(&authored.original),
            (None, Some(span)) => self.source.text(span),
            (None, None) => Cow::Borrowed(""),
        }
    }

    pub fn mutated_code(&self) -> Cow<'_, str> {
        match (&self.authored, self.patch.edits()) {
            (Some(authored), _) => Cow::Borrowed(&authored.mutated),
            (None, []) => Cow::Borrowed(""),
            (None, [edit]) => self.source.decode(&edit.text),
            (None, _) => {
                let covered = self.patch.replacement(self.source.bytes());
                Cow::Owned(self.source.decode(&covered).into_owned())
            }
        }
    }

    /// Returns why the patch does not apply, if it does not.
    pub fn problem(&self) -> Option<&str> {
        self.authored.as_ref()?.problem.as_deref()
    }

    /// Whether the mutant only makes an assignment blocking. Any code that is added may then decide a race.
    pub fn is_race(&self) -> bool {
        let (before, after) = (self.original_code(), self.mutated_code());
        after.len() < before.len() && before.replace("<=", "=") == after.replace("<=", "=")
    }

    /// Returns the whole file with this mutant in it.
    pub fn apply(&self) -> Vec<u8> {
        self.patch.apply(self.source.bytes())
    }

    /// Takes a `line` that a tool has named in some `file` of the mutated design, and returns that of the original.
    pub fn original_line(&self, file: &str, line: u32) -> u32 {
        let breaks = |bytes: &[u8]| memchr::memchr_iter(b'\n', bytes).count() as u32;
        let edits = self.patch.edits().iter().filter(|_| file.rsplit('/').next() == Some(self.source.file_name()));
        edits.fold(line, |line, Edit { span, text }| match line > self.source.line_of(span.start) + breaks(text) {
            true => line + breaks(&self.source.bytes()[span.range()]) - breaks(text),
            false => line,
        })
    }

    pub fn hunks(&self) -> Vec<Hunk> {
        patch::diff::hunks(&self.source, &self.patch)
    }

    /// Returns a diff for `patch -p1`, run in the design root.
    pub fn unified_diff(&self) -> Vec<u8> {
        unified_diff(&self.source, &self.patch)
    }
}
