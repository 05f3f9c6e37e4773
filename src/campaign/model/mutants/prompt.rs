//! The question that asks for one batch's mutants.

use std::fmt::Write;

use serde_json::json;

use super::MutantsRequest;
use super::excerpt::{Batch, Piece};
use crate::campaign::Project;
use crate::campaign::model::conversation::{fenced, object_of};
use crate::llm::Prompt;
use crate::mutant::Mutant;

/// The most survivors, or earlier mutants, that a prompt lists.
const LISTED: usize = 60;

/// What differs from one request for a batch to the next.
pub struct Order<'o> {
    pub count: usize,
    pub round: usize,
    pub categories: &'o [&'static str],
    pub made: Vec<&'o Mutant>,
    /// What was wrong with the last answer.
    pub faults: &'o [String],
}

fn shown(piece: &Piece) -> String {
    let (source, span) = (&piece.source, piece.span);
    fenced(&format!("{}, from line {}", source.path(), source.line_of(span.start)), &source.text(span))
}

pub fn question(project: &Project, request: &MutantsRequest, batch: &Batch, order: &Order<'_>) -> Prompt {
    let listed = |mutant: &Mutant| format!("- {}: {}\n", mutant.location(), mutant.summary());
    let spread = if batch.pieces.len() > 1 { ", spread evenly over its parts" } else { "" };
    let sections = [
        ("Context, only to be read", batch.context.iter().map(shown).collect()),
        ("The code to mutate", batch.pieces.iter().map(shown).collect()),
        (
            "The tests miss these bugs, so they are weak here. Put yours near them, and make them different",
            batch.survivors.iter().take(LISTED).map(|mutant| listed(mutant)).collect(),
        ),
        (
            "These are there already; do not repeat them",
            order.made.iter().rev().take(LISTED).map(|mutant| listed(mutant)).collect(),
        ),
        (
            "These of your last answer were refused",
            order.faults.iter().take(LISTED).map(|fault| format!("- {fault}\n")).collect(),
        ),
        ("The project's requirements", project.config.additional_requirements.clone().unwrap_or_default()),
        ("The engineer's wish", request.wish.clone().unwrap_or_default()),
        (
            "Your task",
            format!(
                "Write {} bugs for the code to mutate{spread}. This is draw {}.{}.",
                order.count, request.seed, order.round
            ),
        ),
    ];
    let mut text = String::new();
    for (title, content) in sections.iter().filter(|(_, content): &&(_, String)| !content.is_empty()) {
        let _ = write!(text, "# {title}\n\n{}\n\n", content.trim_end());
    }
    let (words, files) = (
        json!({"type": "string"}),
        batch.pieces.iter().map(|piece| piece.source.path()).collect::<indexmap::IndexSet<_>>(),
    );
    let mutation = object_of(json!({
        "file": {"type": "string", "enum": files},
        "mutation_type": {"type": "string", "enum": order.categories},
        "bug_description": words,
        "original_code": words,
        "mutated_code": words,
        "fix_comment": words,
    }));
    let schema =
        object_of(json!({"mutations": {"type": "array", "items": mutation, "minItems": 1, "maxItems": order.count}}));
    Prompt { system: include_str!("../../../../assets/prompts/mutate.md"), turns: vec![text], schema }
}
