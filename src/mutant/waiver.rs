//! A waiver is an engineer's recorded decision that a survivor needs no test.

use serde::{Deserialize, Serialize};

use super::Mutant;
use super::id::MutantId;

/// Only the id ties a waiver to its mutant. The other fields are for the file's readers, even once the mutant is gone.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Waiver {
    pub id: MutantId,
    #[serde(default)]
    pub file: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub module: Option<String>,
    #[serde(default)]
    pub mutation_type: String,
    #[serde(default)]
    pub change: String,
    pub reason: String,
    /// The user added these fields, such as a ticket.
    #[serde(flatten)]
    pub extra: serde_json::Map<String, serde_json::Value>,
}

impl Waiver {
    pub fn new(mutant: &Mutant, reason: &str) -> Self {
        Self {
            id: mutant.id,
            file: mutant.source.path().to_owned(),
            module: mutant.module.as_deref().map(str::to_owned),
            mutation_type: mutant.kind.to_string(),
            change: mutant.summary(),
            reason: reason.trim().to_owned(),
            extra: serde_json::Map::new(),
        }
    }
}
