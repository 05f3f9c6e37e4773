//! What `prep` has found in a project and not put into its config. Reports repeat it beside the kill rate.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::tools::text::{counted, first_few};

const MOST_NAMED: usize = 12;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct LeftOut {
    /// Each design file that is no target, with the reason.
    #[schemars(with = "BTreeMap<String, String>")]
    pub design_files: IndexMap<String, String>,
    /// The command, the file or the name of each test that was not taken, with the reason.
    #[schemars(with = "BTreeMap<String, String>")]
    pub tests: IndexMap<String, String>,
}

impl LeftOut {
    pub fn is_empty(&self) -> bool {
        self.design_files.is_empty() && self.tests.is_empty()
    }

    /// Returns a sentence for each reason.
    pub fn sentences(&self) -> Vec<String> {
        let grouped = |reasons: &IndexMap<String, String>, noun: &str, quote: &str| {
            let mut groups = IndexMap::<_, Vec<_>>::new();
            reasons.iter().for_each(|(name, why)| groups.entry(why).or_default().push(format!("{quote}{name}{quote}")));
            Vec::from_iter(groups.into_iter().map(|(why, names)| {
                format!("{} ({why}): {}", counted(names.len(), noun), first_few(names.into_iter(), MOST_NAMED, ", "))
            }))
        };
        [grouped(&self.design_files, "design file", ""), grouped(&self.tests, "test", "`")].concat()
    }
}
