//! The config file as it is written: Firefly's keys, with ours added.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use super::{ModelSettings, Oracle};
use crate::fault::bad_input;
use crate::mutant::Digest;
use crate::store::json;
use crate::tools::Simulator;

const FORMAT: u32 = 1;
const OWN_NAME: &str = "bitmoth.json";
const SHARED_NAME: &str = "config.json";

/// Keys that choose mutants, workers or folders, and so change no verdict.
const NEUTRAL_KEYS: &[&str] = &[
    "format",
    "num_mutations",
    "num_jobs",
    "additional_requirements",
    "engine",
    "llm",
    "design_top",
    "proof_time",
    "work_dir",
    "results_dir",
];

/// Firefly writes `""` for an answer left out, and its numbers as strings. Both are read as meant.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// Unset, it is 1.
    pub format: Option<u32>,
    pub design_root_path: Option<String>,
    pub target_files: Vec<String>,
    pub simulator: Option<Simulator>,
    pub testbench_files: Vec<String>,
    pub top: Option<String>,
    pub build_command: Option<String>,
    pub sim_command: Option<String>,
    pub tests: Vec<NamedTest>,
    pub run_sim_path: Option<String>,
    pub sim_result_path: Option<String>,
    pub output_file: Option<String>,
    pub log_glob: Option<String>,
    pub clean_commands: Vec<String>,
    pub clean_path: Option<String>,
    pub defines: Vec<String>,
    pub include_dirs: Vec<String>,
    pub filelist: Option<String>,
    pub exclude: Vec<String>,
    pub link: Vec<String>,
    pub copy: Vec<String>,
    pub pass_pattern: Option<String>,
    pub fail_pattern: Option<String>,
    pub error_pattern: Option<String>,
    pub ignore_pattern: Option<String>,
    #[serde(deserialize_with = "number")]
    pub sim_seed: Option<u64>,
    pub oracle: Option<Oracle>,
    #[serde(deserialize_with = "number")]
    pub timeout: Option<f64>,
    #[serde(deserialize_with = "number")]
    pub hang_factor: Option<f64>,
    #[serde(deserialize_with = "number")]
    pub num_mutations: Option<u64>,
    #[serde(deserialize_with = "number")]
    pub num_jobs: Option<u64>,
    pub design_top: Option<String>,
    #[serde(deserialize_with = "number")]
    pub proof_time: Option<u32>,
    pub work_dir: Option<String>,
    pub results_dir: Option<String>,
    pub additional_requirements: Option<String>,
    pub engine: Option<Engine>,
    pub llm: Option<ModelSettings>,
    /// The file has a key that Firefly always writes, and bitmoth only on request.
    #[serde(skip)]
    pub is_firefly: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct NamedTest {
    pub name: String,
    pub command: String,
}

/// Where mutants come from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Engine {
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
    /// The settings, and a warning for each key that means nothing.
    pub fn read(path: &Path) -> Result<(Self, Vec<String>)> {
        let mut keys: Map<String, Value> = json::read_versioned(path, FORMAT)?;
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

    /// The keys that are set, as a file's text.
    pub fn to_json(&self) -> Result<String> {
        let mut keys = Self { format: Some(FORMAT), ..self.clone() }.all_keys()?;
        drop_blanks(&mut keys);
        Ok(serde_json::to_string_pretty(&keys)? + "\n")
    }

    pub(super) fn verdict_digest(&self) -> Result<Digest> {
        let mut keys = self.all_keys()?;
        drop_blanks(&mut keys);
        // With commands of the user's own, the targets only say where mutants go.
        keys.retain(|key, _| {
            !NEUTRAL_KEYS.contains(&key.as_str()) && (key != "target_files" || self.commands().is_empty())
        });
        keys.sort_keys();
        Ok(Digest::of(serde_json::to_vec(&keys)?))
    }

    pub(super) fn commands(&self) -> Vec<&str> {
        let tests = self.tests.iter().map(|test| &test.command);
        self.build_command.iter().chain(&self.sim_command).chain(tests).map(String::as_str).collect()
    }
}

/// A broken file is still ours if it mentions our keys or has our results beside it, so that its error shows.
pub fn is_ours(path: &Path) -> bool {
    let has_results = || {
        ["results", "bitmoth-results"].iter().any(|name| path.with_file_name(name).join(crate::store::MARK).exists())
    };
    json::read_text(path).is_ok_and(|text| {
        ["\"target_files\"", "\"sim_command\""].iter().any(|key| text.contains(key))
            || serde_json::from_str::<Value>(&text).is_err() && has_results()
    })
}

/// The config in `folder`, if it has one of ours or Firefly's.
pub fn find(folder: &Path) -> Option<PathBuf> {
    Some(folder.join(OWN_NAME))
        .filter(|own| own.exists())
        .or_else(|| Some(folder.join(SHARED_NAME)).filter(|shared| is_ours(shared)))
}

/// Where a new config goes in a `folder` that has none of ours.
pub fn name_for_new(folder: &Path) -> PathBuf {
    let taken = folder.join(SHARED_NAME).symlink_metadata().is_ok();
    folder.join(if taken { OWN_NAME } else { SHARED_NAME })
}
