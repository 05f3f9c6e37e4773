//! Writes the question that asks for one batch's mutants.

use std::fmt::Write;

use indexmap::IndexSet;
use serde_json::json;

use super::MutantsRequest;
use super::batch::{Batch, Piece};
use crate::campaign::Project;
use crate::campaign::model::conversation::fenced;
use crate::llm::Prompt;
use crate::llm::object_schema;
use crate::mutant::Mutant;

/// A prompt lists at most this many survivors, earlier mutants or refusals.
const MAX_LISTED: usize = 60;

/// The parts of a question that differ from one round to the next, for the same batch.
pub struct Round<'o> {
    pub count: usize,
    pub number: usize,
    pub categories: &'o [&'static str],
    /// The mutants that the model must not repeat.
    pub existing: Vec<&'o Mutant>,
    /// What was wrong with the last answer.
    pub refusals: &'o [String],
}

fn quote_piece(piece: &Piece) -> String {
    let (source, span) = (&piece.source, piece.span);
    fenced(&format!("{}, from line {}", source.path(), source.line_of(span.start)), &source.text(span))
}

pub fn question(project: &Project, request: &MutantsRequest, batch: &Batch, round: &Round<'_>) -> Prompt {
    let listed = |mutant: &Mutant| format!("- {}: {}\n", mutant.location(), mutant.summary());
    let survivors = batch.survivors.iter().take(MAX_LISTED).map(|mutant| listed(mutant)).collect();
    let existing = round.existing.iter().rev().take(MAX_LISTED).map(|mutant| listed(mutant)).collect();
    let refusals = round.refusals.iter().take(MAX_LISTED).map(|refusal| format!("- {refusal}\n")).collect();
    let spread = if batch.pieces.len() > 1 { ", spread evenly over its parts" } else { "" };
    let (count, seed, number) = (round.count, request.seed, round.number);
    let sections = [
        ("Context, only to be read", batch.context.iter().map(quote_piece).collect()),
        ("The code to mutate", batch.pieces.iter().map(quote_piece).collect()),
        ("The tests miss these bugs, so they are weak here. Put yours near them, and make them different", survivors),
        ("These are there already; do not repeat them", existing),
        ("These of your last answer were refused", refusals),
        ("The project's requirements", project.config.additional_requirements.clone().unwrap_or_default()),
        ("The engineer's wish", request.wish.clone().unwrap_or_default()),
        ("Your task", format!("Write {count} bugs for the code to mutate{spread}. This is draw {seed}.{number}.")),
    ];
    let mut text = String::new();
    for (title, content) in sections.iter().filter(|(_, content): &&(_, String)| !content.is_empty()) {
        let _ = write!(text, "# {title}\n\n{}\n\n", content.trim_end());
    }
    let string = json!({"type": "string"});
    let files: IndexSet<_> = batch.pieces.iter().map(|piece| piece.source.path()).collect();
    let mutation = object_schema(json!({
        "file": {"type": "string", "enum": files},
        "mutation_type": {"type": "string", "enum": round.categories},
        "bug_description": string,
        "original_code": string,
        "mutated_code": string,
        "fix_comment": string,
    }));
    let schema =
        object_schema(json!({"mutations": {"type": "array", "items": mutation, "minItems": 1, "maxItems": count}}));
    Prompt { system: include_str!("../../../../assets/prompts/mutate.md"), turns: vec![text], schema }
}
