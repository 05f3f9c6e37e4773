//! A test that catches a survivor. Only one that has been seen to pass the design and fail the mutant is offered.

pub mod model;
mod python;

use std::sync::Arc;

use anyhow::Result;

use super::Project;
use crate::fault::bad_input;
use crate::mutant::{Mutant, MutantId, Origin, Patch, Source};
use crate::store::atomic;

#[derive(Debug, Clone)]
pub struct Suggestion {
    pub mutant: MutantId,
    /// The file that it changes, as it was.
    pub source: Arc<Source>,
    pub patch: Patch,
    pub explanation: String,
    /// How the mutant failed.
    pub evidence: String,
}

impl Suggestion {
    /// For `patch -p1` in the design root.
    pub fn diff(&self) -> Vec<u8> {
        let (source, patch) = (Arc::clone(&self.source), self.patch.clone());
        Mutant {
            id: self.mutant,
            source,
            module: None,
            kind: "".into(),
            description: "".into(),
            origin: Origin::Model,
            patch,
            written: None,
        }
        .unified_diff()
    }

    /// Changes the user's file, unless they have changed it meanwhile.
    pub fn accept(&self, project: &Project) -> Result<()> {
        let name = self.source.path();
        if project.source(name)?.digest() != self.source.digest() {
            return Err(bad_input!("{name} has changed since this test was checked; ask for it again"));
        }
        let content = self.patch.apply(self.source.bytes());
        atomic::write(&project.config.root.join(name), |out| std::io::Write::write_all(out, &content))
    }
}
