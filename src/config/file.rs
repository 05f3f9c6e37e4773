//! The config file as it is written: Firefly's keys, with ours added.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use schemars::JsonSchema;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use super::Oracle;
use super::left_out::LeftOut;
use super::model::ModelSettings;
use crate::error::bad_input;
use crate::mutant::Digest;
use crate::store::json;
use crate::tools::Simulator;

const FORMAT: u32 = 1;
const OWN_NAME: &str = "bitmoth.json";
const FIREFLY_NAME: &str = "config.json";

/// These keys choose mutants, workers or folders, and so change no verdict.
const KEYS_OUTSIDE_DIGEST: &[&str] = &[
    "format",
    "num_mutations",
    "num_jobs",
    "additional_requirements",
    "engine",
    "llm",
    "design_top",
    "proof_time",
    "model_time",
    "compare_when",
    "assume",
    "work_dir",
    "results_dir",
    "left_out",
];

/// Firefly writes `""` for an answer left out, and its numbers as strings. Both are read as meant.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// The version of this file's format. Unset, it is 1.
    pub format: Option<u32>,
    /// What a sandbox copies. By default the enclosing git repository.
    pub design_root_path: Option<String>,
    /// The files to mutate, as paths or globs.
    pub target_files: Vec<String>,
    /// Has bitmoth write the commands, for `testbench_files` or a `filelist`.
    pub simulator: Option<Simulator>,
    /// The testbench's sources, for `simulator`.
    pub testbench_files: Vec<String>,
    /// The testbench's top module, for `simulator`.
    pub top: Option<String>,
    /// Compiles; `sim_command` or `tests` then only run.
    pub build_command: Option<String>,
    /// Builds and runs the tests, in bash.
    pub sim_command: Option<String>,
    /// Named commands in place of `sim_command`.
    pub tests: Vec<NamedTest>,
    /// Where the commands run. By default the config's folder.
    pub run_sim_path: Option<String>,
    /// The folder in which `log_glob` is matched.
    pub sim_result_path: Option<String>,
    /// A file in `run_sim_path` that holds the test's output.
    pub output_file: Option<String>,
    /// More logs that the tests write.
    pub log_glob: Option<String>,
    /// Run before each build.
    pub clean_commands: Vec<String>,
    /// Where `clean_commands` run.
    pub clean_path: Option<String>,
    /// The simulator's macros, as `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    /// The simulator's include folders.
    pub include_dirs: Vec<String>,
    /// The simulator's `.f` list of sources, defines and include folders.
    pub filelist: Option<String>,
    /// Globs of what a sandbox leaves out.
    pub exclude: Vec<String>,
    /// Globs of what a sandbox links to instead of copying.
    pub link: Vec<String>,
    /// Folders that a sandbox copies whole, whatever their size and name.
    pub copy: Vec<String>,
    /// A regular expression that every passing test prints.
    pub pass_pattern: Option<String>,
    /// A regular expression that means a failure.
    pub fail_pattern: Option<String>,
    /// A regular expression that means that the machine failed. By default, licence errors.
    pub error_pattern: Option<String>,
    /// A regular expression for lines that mean nothing.
    pub ignore_pattern: Option<String>,
    /// The seed for random tests, 1 by default.
    #[serde(deserialize_with = "number")]
    pub sim_seed: Option<u64>,
    /// What counts as a kill.
    pub oracle: Option<Oracle>,
    /// Seconds that a test may run. By default derived from the baseline.
    #[serde(deserialize_with = "number")]
    pub timeout: Option<f64>,
    /// How many times the baseline's time a mutant may take: 4 by default, and at least 2.5.
    #[serde(deserialize_with = "number")]
    pub hang_factor: Option<f64>,
    /// The size of the sample. Unset, every mutant is made.
    #[serde(deserialize_with = "number")]
    pub num_mutations: Option<u64>,
    /// How many mutants run at once. By default, one for each core.
    #[serde(deserialize_with = "number")]
    pub num_jobs: Option<u64>,
    /// The module whose outputs the testbench can see.
    pub design_top: Option<String>,
    /// Seconds for each search of the prover: 10 by default, and 0 for none.
    #[serde(deserialize_with = "number")]
    pub proof_time: Option<u32>,
    /// Seconds for the rest of the prover's work on one mutant: 120 by default.
    #[serde(deserialize_with = "number")]
    pub model_time: Option<u32>,
    /// For an output of `design_top`, the expression that is true while it counts.
    pub compare_when: Option<BTreeMap<String, String>>,
    /// Expressions over the ports of `design_top` that hold in every cycle.
    pub assume: Vec<String>,
    /// The folder for sandboxes.
    pub work_dir: Option<String>,
    /// The folder for results.
    pub results_dir: Option<String>,
    /// What a model's prompts should also say.
    pub additional_requirements: Option<String>,
    /// Where mutants come from.
    pub engine: Option<MutationEngine>,
    /// The language model to ask.
    pub llm: Option<ModelSettings>,
    /// The design files and the tests that `prep` found and did not take. Reports list them.
    pub left_out: Option<LeftOut>,
    /// The file has a key that Firefly always writes, and bitmoth only on request.
    #[serde(skip)]
    pub is_firefly: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct NamedTest {
    pub name: String,
    pub command: String,
}

/// Where mutants come from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum MutationEngine {
    /// Small slips, made on the syntax tree
    #[default]
    Operators,
    /// Bugs that a language model writes. The design is sent to it
    Llm,
    /// Half from each
    Both,
}

fn number<'de, D: Deserializer<'de>, T: std::str::FromStr>(deserializer: D) -> Result<Option<T>, D::Error> {
    let text = match Value::deserialize(deserializer)? {
        Value::String(text) => text,
        other => other.to_string(),
    };
    text.trim().parse().map(Some).map_err(|_| D::Error::custom(format!("expected a number of 0 or more, not {text}")))
}

fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.trim().is_empty(),
        Value::Array(items) => items.is_empty(),
        _ => false,
    }
}

fn drop_blanks(keys: &mut Map<String, Value>) {
    keys.values_mut().filter_map(Value::as_array_mut).for_each(|items| items.retain(|item| !is_blank(item)));
    keys.retain(|_, value| !is_blank(value));
}

impl Settings {
    /// Returns the settings, and a warning for each unknown key.
    pub fn read(path: &Path) -> Result<(Self, Vec<String>)> {
        let mut keys: Map<String, Value> = json::parse_versioned(path, &json::read_text(path)?, FORMAT)?;
        let known = Self::default().all_keys()?;
        let unknown = keys.keys().filter(|key| !known.contains_key(*key) && !key.starts_with(['$', '_', '/']));
        let warnings = unknown.map(|key| {
            let nearest = known.keys().min_by_key(|known| strsim::damerau_levenshtein(known, key));
            let hint = nearest.filter(|known| strsim::normalized_damerau_levenshtein(known, key) > 0.5);
            let hint = hint.map(|known| format!("; did you mean `{known}`?")).unwrap_or_default();
            format!("{}: the key `{key}` is unknown and ignored{hint}", path.display())
        });
        let warnings = warnings.collect();
        let is_firefly =
            keys.contains_key("additional_requirements") || keys.get("num_mutations").is_some_and(Value::is_string);
        drop_blanks(&mut keys);
        // Reading each key alone lets the error name it.
        for (key, value) in &keys {
            let alone = Value::Object(Map::from_iter([(key.clone(), value.clone())]));
            Self::deserialize(alone).map_err(|error| bad_input!("{}: `{key}`: {error}", path.display()))?;
        }
        Ok((Self { is_firefly, ..Self::deserialize(Value::Object(keys))? }, warnings))
    }

    fn all_keys(&self) -> Result<Map<String, Value>> {
        Ok(serde_json::from_value(serde_json::to_value(self)?)?)
    }

    /// Returns the text of a config file with the keys that are set.
    pub fn to_json(&self) -> Result<String> {
        let mut keys = Self { format: Some(FORMAT), ..self.clone() }.all_keys()?;
        drop_blanks(&mut keys);
        Ok(serde_json::to_string_pretty(&keys)? + "\n")
    }

    /// Returns a digest of the settings that can change a verdict, apart from those that are `left_out`.
    pub(super) fn verdict_digest(&self, left_out: &[&str]) -> Result<Digest> {
        let mut keys = self.all_keys()?;
        keys.retain(|key, _| !left_out.contains(&key.as_str()));
        drop_blanks(&mut keys);
        // With commands of the user's own, the targets only say where mutants go.
        keys.retain(|key, _| {
            !KEYS_OUTSIDE_DIGEST.contains(&key.as_str()) && (key != "target_files" || self.commands().is_empty())
        });
        keys.sort_keys();
        Ok(Digest::of(serde_json::to_vec(&keys)?))
    }

    pub(super) fn commands(&self) -> Vec<&str> {
        let tests = self.tests.iter().map(|test| &test.command);
        self.build_command.iter().chain(&self.sim_command).chain(tests).map(String::as_str).collect()
    }
}

/// Returns whether `path` is a bitmoth config. A broken file counts if it mentions our keys or has our results beside
/// it, so that its error is shown.
pub fn is_ours(path: &Path) -> bool {
    let has_results = || {
        ["results", "bitmoth-results"].iter().any(|name| path.with_file_name(name).join(crate::store::MARK).exists())
    };
    json::read_text(path).is_ok_and(|text| {
        ["\"target_files\"", "\"sim_command\""].iter().any(|key| text.contains(key))
            || serde_json::from_str::<Value>(&text).is_err() && has_results()
    })
}

/// Returns the config in `folder`, if it has one of ours or Firefly's.
pub fn find(folder: &Path) -> Option<PathBuf> {
    let (own, firefly) = (folder.join(OWN_NAME), folder.join(FIREFLY_NAME));
    if own.exists() { Some(own) } else { is_ours(&firefly).then_some(firefly) }
}

/// Returns the path for a new config in a `folder` that has none of ours.
pub fn name_for_new(folder: &Path) -> PathBuf {
    let taken = folder.join(FIREFLY_NAME).symlink_metadata().is_ok();
    folder.join(if taken { OWN_NAME } else { FIREFLY_NAME })
}
