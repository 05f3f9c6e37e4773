//! Picks mutants by file, module and type.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::config::{self, Config};
use crate::mutant::Mutant;

/// A mutant must match one entry of each list that has any.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Filter {
    /// Globs from the design root or the config's folder. A bare name matches in any folder.
    pub files: Vec<String>,
    pub modules: Vec<String>,
    pub types: Vec<String>,
}

impl Filter {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Accepts a file by its name from the design root.
    pub fn compile_files(&self, config: &Config) -> Result<impl Fn(&str) -> bool + use<'_>> {
        let from_folder = |glob: &String| config.name_of(&config.folder.join(glob));
        let globs = self.files.iter().flat_map(|glob| [Some(format!("**/{glob}")), from_folder(glob)]).flatten();
        let files = config::globs("--file", globs.flat_map(|glob| [format!("{glob}/**"), glob]))?;
        Ok(move |name: &str| self.files.is_empty() || files.is_match(name))
    }

    pub fn compile(&self, config: &Config) -> Result<impl Fn(&Mutant) -> bool + use<'_>> {
        let is_wanted = self.compile_files(config)?;
        Ok(move |mutant: &Mutant| {
            (self.types.is_empty() || self.types.iter().any(|kind| kind.eq_ignore_ascii_case(&mutant.kind)))
                && (self.modules.is_empty()
                    || self.modules.iter().any(|module| Some(module.as_str()) == mutant.module.as_deref()))
                && is_wanted(mutant.source.path())
        })
    }
}
