//! A waiver is an engineer's recorded decision that a survivor needs no test. A rule is one for many mutants at once.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::id::MutantId;
use super::{DiagnosisKind, Mutant};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Waivers {
    pub single: Vec<Waiver>,
    pub rules: Vec<WaiverRule>,
}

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
    #[serde(flatten)]
    pub decision: Decision,
}

/// It covers each mutant that matches one entry of each list that has any, as the flags of the same names do.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct WaiverRule {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub modules: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub types: Vec<String>,
    #[serde(flatten)]
    pub decision: Decision,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decision {
    pub reason: String,
    /// This has `author`, `date` and `given_for`, and the fields that the user has added, such as a ticket. Users may
    /// have given those three names values of any kind, so they are read only if they fit.
    #[serde(flatten)]
    fields: Map<String, Value>,
}

impl Decision {
    /// Makes the decision anew, and keeps the user's own fields.
    pub fn sign(&mut self, reason: &str, author: &str, date: &str, given_for: Option<DiagnosisKind>) {
        reason.trim().clone_into(&mut self.reason);
        self.fields.extend([("author".to_owned(), author.into()), ("date".to_owned(), date.into())]);
        self.fields.shift_remove("given_for");
        self.fields.extend(given_for.map(|finding| ("given_for".to_owned(), finding.to_string().into())));
    }

    pub fn author(&self) -> Option<&str> {
        self.fields.get("author")?.as_str()
    }

    pub fn date(&self) -> Option<&str> {
        self.fields.get("date")?.as_str()
    }

    /// Returns the author and the date, as far as they are known.
    pub fn signature(&self) -> Option<String> {
        Some(Vec::from_iter(self.author().into_iter().chain(self.date())).join(", ")).filter(|text| !text.is_empty())
    }

    /// Returns the diagnosis that the survivor had when it was waived.
    pub fn given_for(&self) -> Option<DiagnosisKind> {
        DiagnosisKind::deserialize(self.fields.get("given_for")?).ok()
    }
}

/// Shows the reason, and then who gave it and when.
impl std::fmt::Display for Decision {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            out,
            "{}{}",
            self.reason,
            self.signature().map(|signature| format!(" ({signature})")).unwrap_or_default()
        )
    }
}

impl Waiver {
    /// Returns a waiver that has yet to be signed.
    pub fn of(mutant: &Mutant) -> Self {
        Self {
            id: mutant.id,
            file: mutant.source.path().to_owned(),
            module: mutant.module.as_deref().map(str::to_owned),
            mutation_type: mutant.kind.to_string(),
            change: mutant.summary(),
            decision: Decision::default(),
        }
    }
}
