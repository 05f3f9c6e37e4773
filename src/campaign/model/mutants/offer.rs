//! Checks each mutant that a model offers, and either accepts or refuses it.

use std::sync::Arc;

use anyhow::Result;
use serde_json::Value;

use super::batch::{Batch, Piece};
use super::{CATEGORIES, DEFAULT_CATEGORY};
use crate::campaign::Project;
use crate::campaign::mutants::snippet;
use crate::mutant::{AuthoredText, Digest, Mutant, Origin, Source, Span};
use crate::tools::text::{excerpt, plain};
use crate::verilog::sanitise::{CodeRole, forbidden_addition};
use crate::verilog::{Design, code_digest};

pub struct Refusal {
    /// The cause is worded to follow a count, as in `2 not found`.
    pub cause: &'static str,
    /// The explanation that is sent to the model.
    pub detail: String,
}

pub struct OfferChecker<'j> {
    project: &'j Project,
    /// The mutants that were in `mutations.json` before this request.
    known: Vec<Arc<Mutant>>,
    /// Whether a known mutant counts as a repeat even if it is the very same offer, which a repeated request gets.
    wants_new: bool,
    /// For each accepted offer, this has the digest of the mutated file's code.
    accepted: Vec<Digest>,
}

fn digest(source: &Source, code: &[u8]) -> Digest {
    code_digest(Digest::of(source.path()), code, &mut Vec::new())
}

impl<'j> OfferChecker<'j> {
    pub fn new<'m>(project: &'j Project, known: impl Iterator<Item = &'m Arc<Mutant>>, wants_new: bool) -> Self {
        Self { project, known: known.cloned().collect(), wants_new, accepted: Vec::new() }
    }

    /// Parses `source` after those earlier files of the design that may define macros for it.
    fn parse(&self, source: Arc<Source>) -> Result<Design> {
        let earlier = self.project.config.compile_order().into_iter().take_while(|name| name != source.path());
        let mut sources = earlier.map(|name| self.project.source(&name)).collect::<Result<Vec<_>>>()?;
        let contains = |source: &Source, text: &str| memchr::memmem::find(source.bytes(), text.as_bytes()).is_some();
        sources.retain(|earlier| contains(earlier, "`define") || contains(earlier, "`include"));
        sources.push(source);
        Ok(Design::parse(&sources, &self.project.config.parser_context()))
    }

    pub fn check(&mut self, batch: &Batch, offer: &Value) -> Result<Result<Mutant, Refusal>> {
        let field = |name: &str| offer[name].as_str();
        let quoted = excerpt(field("original_code").unwrap_or_default());
        let refuse = |cause, detail: &str| Ok(Err(Refusal { cause, detail: format!("`{quoted}`: {detail}") }));
        let (Some(original), Some(mutated)) = (field("original_code"), field("mutated_code")) else {
            return refuse("malformed", "it lacks `original_code` or `mutated_code`");
        };
        let is_named = |source: &Source| field("file") == Some(source.path());
        let names_one = batch.pieces.iter().any(|piece| is_named(&piece.source));
        let mut places = Vec::new();
        for Piece { source, span } in batch.pieces.iter().filter(|piece| !names_one || is_named(&piece.source)) {
            places
                .extend(snippet::find_ignoring_space(source, *span, original).into_iter().map(|found| (source, found)));
        }
        let (source, span) = match places[..] {
            [] => return refuse("not found", "it is not in the code to mutate"),
            [only] => only,
            _ => return refuse("ambiguous", "it stands in several places"),
        };
        let (span, mutated) = snippet::trim_common_lines(source, span, snippet::reindent(source, span, mutated));
        let patch = snippet::patch(source, vec![span], &mutated).map_err(anyhow::Error::msg)?;
        let after = patch.apply(source.bytes());
        // This check comes before parsing, since the parser would follow an include.
        let added = forbidden_addition(&source.decode(source.bytes()), &source.decode(&after), CodeRole::Design);
        if let Some(added) = added {
            return refuse("with a system task, an include or foreign code", &format!("it adds {added}"));
        }
        let code = digest(source, &after);
        let path = source.path();
        let (before, after) = (self.parse(Arc::clone(source))?, self.parse(Arc::new(Source::new(path, after)))?);
        if let Some(problem) = after.problems.iter().find(|problem| problem.is_fatal && problem.compiling == path) {
            return refuse("not parsing", &problem.message);
        }
        if before.spelling(path) == after.spelling(path) {
            return refuse("changing nothing", "it changes no code that is compiled");
        }

        let original = source.text(span).into_owned();
        let mutated = source.decode(&patch.replacement(source.bytes())).into_owned();
        let (line_before, line_after) = snippet::neighbours(source, span);
        let change = digest(source, original.as_bytes()).and_digest(digest(source, mutated.as_bytes()));
        let id = change.and(&line_before).and(&line_after).into();
        let overlaps = |other: Span| other.start <= span.end && span.start <= other.end;
        let is_near = |other: &&Arc<Mutant>| other.source.path() == path && other.patch.span().is_some_and(overlaps);
        let is_repeat =
            |other: &Arc<Mutant>| (self.wants_new || other.id != id) && digest(source, &other.apply()) == code;
        if self.accepted.contains(&code) || self.known.iter().filter(is_near).any(is_repeat) {
            return refuse("repeating another", "the same mutant is there already");
        }
        self.accepted.push(code);

        let words = |name: &str| {
            plain(field(name).unwrap_or_default().as_bytes()).split_whitespace().take(200).collect::<Vec<_>>().join(" ")
        };
        let outlines = before.outlines();
        let mut modules = outlines.iter().filter(|file| file.source.path() == path).flat_map(|file| &file.modules);
        let module = modules.find(|module| module.span.range().contains(&(span.start as usize)));
        let category = CATEGORIES.into_iter().find(|category| category.eq_ignore_ascii_case(&words("mutation_type")));
        let authored = AuthoredText { original, mutated, fix_comment: Some(words("fix_comment")), problem: None };
        let (kind, module) = (category.unwrap_or(DEFAULT_CATEGORY), module.map(|module| module.name.as_str().into()));
        let mutant = Mutant::new(id, source, Origin::Model, kind, words("bug_description"), patch);
        Ok(Ok(Mutant { module, authored: Some(Box::new(authored)), ..mutant }))
    }
}
