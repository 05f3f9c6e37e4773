//! Picks mutants by file, module, type and changed line.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::changed_lines::ChangedLines;
use crate::config::{self, Config};
use crate::error::bad_input;
use crate::mutant::{Mutant, WaiverRule};

/// A mutant must match one entry of each list that has any.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Filter {
    /// These globs start in the design root or the config's folder. A bare name matches in any folder.
    pub files: Vec<String>,
    pub modules: Vec<String>,
    pub types: Vec<String>,
    /// Line numbers hold only until the next edit, so this is never stored.
    #[serde(skip)]
    pub change: Option<ChangedLines>,
}

impl Filter {
    pub fn of_rule(rule: &WaiverRule) -> Self {
        Self { files: rule.files.clone(), modules: rule.modules.clone(), types: rule.types.clone(), change: None }
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Returns a predicate on a file's name from the design root. Boogie programs have no config.
    pub fn compile_files(&self, config: Option<&Config>) -> Result<impl Fn(&str) -> bool + use<'_>> {
        let from_folder = |glob: &String| config?.name_of(&config?.folder.join(glob));
        let globs = self.files.iter().flat_map(|glob| [Some(format!("**/{glob}")), from_folder(glob)]).flatten();
        let files = config::globs("--file", globs.flat_map(|glob| [format!("{glob}/**"), glob]))?;
        Ok(move |name: &str| self.files.is_empty() || files.is_match(name))
    }

    pub fn compile(&self, config: Option<&Config>) -> Result<impl Fn(&Mutant) -> bool + use<'_>> {
        let is_wanted = self.compile_files(config)?;
        Ok(move |mutant: &Mutant| {
            (self.types.is_empty() || self.types.iter().any(|kind| kind.eq_ignore_ascii_case(&mutant.kind)))
                && (self.modules.is_empty()
                    || self.modules.iter().any(|module| Some(module.as_str()) == mutant.module.as_deref()))
                && is_wanted(mutant.source.path())
                && self.change.as_ref().is_none_or(|change| change.touches(mutant))
        })
    }

    /// Fails if the names match none of the `mutants`, which is likely a typo. A diff may well touch none.
    pub fn require_match<'m>(
        &self,
        config: Option<&Config>,
        mut mutants: impl Iterator<Item = &'m Mutant>,
    ) -> Result<()> {
        let names = Self { change: None, ..self.clone() };
        if mutants.any(names.compile(config)?) {
            Ok(())
        } else if names.is_empty() {
            Err(bad_input!("mutations.json holds no mutants; run `bitmoth mutate`"))
        } else {
            Err(bad_input!("no mutant matches the filter; check --file, --module and --type"))
        }
    }

    /// Returns the command-line flags that give this filter's names.
    pub fn flags(&self) -> Vec<String> {
        let lists = [("file", &self.files), ("module", &self.modules), ("type", &self.types)];
        lists.into_iter().flat_map(|(flag, names)| names.iter().map(move |name| format!("--{flag} {name}"))).collect()
    }
}
