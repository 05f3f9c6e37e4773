//! A test that catches a survivor. Only one that has been seen to pass the design and fail the mutant is offered.

use std::sync::Arc;

use anyhow::Result;

use crate::campaign::Project;
use crate::campaign::project::SAVED_TESTS;
use crate::error::bad_input;
use crate::mutant::{Edit, MutantId, Patch, Source, Span, unified_diff};
use crate::store::atomic;
use crate::store::attachments::ProverTest;

#[derive(Debug, Clone)]
pub struct Suggestion {
    pub mutant: MutantId,
    /// The file that the suggestion changes, as it was. It is empty if the suggestion makes a new file.
    pub source: Arc<Source>,
    pub patch: Patch,
    pub explanation: String,
    /// How the mutant failed.
    pub evidence: String,
}

impl Suggestion {
    /// Suggests the prover's `test` as a new file among the saved tests that bitmoth runs.
    pub fn standalone(project: &Project, mutant: MutantId, test: ProverTest) -> Self {
        let path = project.config.folder.join(SAVED_TESTS).join(format!(
            "{}.{}",
            test.name,
            if test.is_cocotb { "py" } else { "v" }
        ));
        let name = project.config.name_or_path(&path);
        Self {
            mutant,
            source: Arc::new(Source::new(name, Vec::new())),
            patch: Patch::new(vec![Edit::new(Span::default(), test.text)], 0).unwrap_or_default(),
            explanation: format!("The prover has found these inputs of {}.", test.module),
            evidence: format!("it prints `{}`", test.failure),
        }
    }

    pub fn is_new_file(&self) -> bool {
        self.source.bytes().is_empty()
    }

    /// Returns the whole text of a new file, or the diff for an existing one.
    pub fn text(&self) -> Vec<u8> {
        if self.is_new_file() { self.patch.apply(&[]) } else { unified_diff(&self.source, &self.patch) }
    }

    /// Changes the user's file, unless they have changed it meanwhile.
    pub fn accept(&self, project: &Project) -> Result<()> {
        let (name, content) = (self.source.path(), self.patch.apply(self.source.bytes()));
        let path = project.config.root.join(name);
        if std::fs::read(&path).unwrap_or_default() != self.source.bytes() {
            if self.is_new_file() {
                return Err(bad_input!("{name} is there already, and stays as it is"));
            }
            return Err(bad_input!("{name} has changed since this test was checked; ask for it again"));
        }
        std::fs::create_dir_all(path.parent().unwrap_or(&path))?;
        atomic::write(&path, |out| std::io::Write::write_all(out, &content))
    }
}
