//! Judges one mutant that a model offers.

use std::borrow::Cow;
use std::sync::Arc;

use anyhow::Result;
use serde_json::Value;

use super::CATEGORIES;
use super::excerpt::Batch;
use crate::campaign::Project;
use crate::campaign::mutants::snippet;
use crate::mutant::{AuthoredText, Digest, Mutant, Origin, Source, Span};
use crate::tools::text::{excerpt, plain};
use crate::verilog::screen::{CodeRole, forbidden_addition};
use crate::verilog::{Design, code_digest};

pub struct Refusal {
    /// Follows a count, as in `2 not found`.
    pub cause: &'static str,
    /// For the model.
    pub detail: String,
}

pub struct Judge<'j> {
    project: &'j Project,
    /// The mutants that were in the file before.
    known: Vec<Arc<Mutant>>,
    /// One of those is a repeat even if it is the very same offer, as a second run of one request gets.
    wants_new: bool,
    /// The code of each file that an accepted offer makes.
    accepted: Vec<Digest>,
}

fn digest(source: &Source, code: &[u8]) -> Digest {
    code_digest(Digest::of(source.path()), code, &mut Vec::new())
}

impl<'j> Judge<'j> {
    pub fn new<'m>(project: &'j Project, known: impl Iterator<Item = &'m Arc<Mutant>>, wants_new: bool) -> Self {
        Self { project, known: known.cloned().collect(), wants_new, accepted: Vec::new() }
    }

    /// The design up to and with `source`, which sees the macros of the files before it.
    fn parse(&self, source: Arc<Source>) -> Result<Design> {
        let earlier = self.project.config.compile_order().into_iter().take_while(|name| name != source.path());
        let mut sources = earlier.map(|name| self.project.source(&name)).collect::<Result<Vec<_>>>()?;
        sources.retain(|earlier| {
            memchr::memmem::find(earlier.bytes(), b"`define")
                .or(memchr::memmem::find(earlier.bytes(), b"`include"))
                .is_some()
        });
        sources.push(source);
        Ok(Design::parse(&sources, &self.project.config.parser_context()))
    }

    pub fn judge(&mut self, batch: &Batch, offer: &Value) -> Result<Result<Mutant, Refusal>> {
        let field = |name: &str| offer[name].as_str();
        let refuse = |cause, detail: &str| {
            Ok(Err(Refusal {
                cause,
                detail: format!("`{}`: {detail}", excerpt(field("original_code").unwrap_or_default())),
            }))
        };
        let (Some(original), Some(mutated)) = (field("original_code"), field("mutated_code")) else {
            return refuse("malformed", "it lacks `original_code` or `mutated_code`");
        };
        let is_named = |source: &Source| field("file") == Some(source.path());
        let names_one = batch.pieces.iter().any(|piece| is_named(&piece.source));
        let pieces = batch.pieces.iter().filter(|piece| !names_one || is_named(&piece.source));
        let places: Vec<_> = pieces
            .flat_map(|piece| {
                snippet::find_ignoring_space(&piece.source, piece.span, original)
                    .into_iter()
                    .map(|span| (&piece.source, span))
            })
            .collect();
        let (source, span) = match places[..] {
            [] => return refuse("not found", "it is not in the code to mutate"),
            [only] => only,
            _ => return refuse("ambiguous", "it stands in several places"),
        };
        let (span, mutated) = snippet::trim_common_lines(source, span, snippet::reindent(source, span, mutated));
        let patch = snippet::patch(source, vec![span], &mutated).map_err(anyhow::Error::msg)?;
        let after = patch.apply(source.bytes());
        // This comes before the parser, which would follow an include.
        if let Some(added) =
            forbidden_addition(&source.decode(source.bytes()), &source.decode(&after), CodeRole::Design)
        {
            return refuse("with a system task, an include or foreign code", &format!("it adds {added}"));
        }
        let code = digest(source, &after);
        let (before, after) =
            (self.parse(Arc::clone(source))?, self.parse(Arc::new(Source::new(source.path(), after)))?);
        if let Some(problem) =
            after.problems.iter().find(|problem| problem.is_fatal && problem.compiling == source.path())
        {
            return refuse("not parsing", &problem.message);
        }
        if before.spelling(source.path()) == after.spelling(source.path()) {
            return refuse("changing nothing", "it changes no code that is compiled");
        }

        let (original, mutated) =
            (source.text(span).into_owned(), source.decode(&patch.replacement(source.bytes())).into_owned());
        let between = snippet::neighbours(source, span);
        let id = digest(source, original.as_bytes())
            .and_digest(digest(source, mutated.as_bytes()))
            .and(&between.0)
            .and(&between.1)
            .into();
        let overlaps = |other: Span| other.start <= span.end && span.start <= other.end;
        let mut near = self
            .known
            .iter()
            .filter(|other| other.source.path() == source.path() && other.patch.span().is_some_and(overlaps));
        if self.accepted.contains(&code)
            || near.any(|other| (self.wants_new || other.id != id) && digest(source, &other.apply()) == code)
        {
            return refuse("repeating another", "the same mutant is there already");
        }
        self.accepted.push(code);

        let words = |name: &str| {
            plain(field(name).unwrap_or_default().as_bytes()).split_whitespace().take(200).collect::<Vec<_>>().join(" ")
        };
        let outlines = before.outlines();
        let mut modules = outlines
            .iter()
            .filter(|outline| outline.source.path() == source.path())
            .flat_map(|outline| &outline.modules);
        let category = CATEGORIES.into_iter().find(|category| category.eq_ignore_ascii_case(&words("mutation_type")));
        Ok(Ok(Mutant {
            id,
            source: Arc::clone(source),
            module: modules
                .find(|module| module.span.range().contains(&(span.start as usize)))
                .map(|module| module.name.as_str().into()),
            kind: Cow::Borrowed(category.unwrap_or(CATEGORIES[3])),
            description: Cow::Owned(words("bug_description")),
            origin: Origin::Model,
            patch,
            authored: Some(Box::new(AuthoredText {
                original,
                mutated,
                fix_comment: Some(words("fix_comment")),
                problem: None,
            })),
        }))
    }
}
