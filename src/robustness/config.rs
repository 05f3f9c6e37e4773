//! Reads what to mutate and how from μgie's config file, or takes the defaults for a bare program.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::boogie::{self, DrawRecipe, OPERATORS, Variant, Weights};
use crate::error::bad_input;
use crate::store::json;

#[derive(Debug, Clone, Default)]
pub struct MugieConfig {
    /// The path is relative to the current folder.
    pub program: PathBuf,
    pub recipe: DrawRecipe,
    pub prefix: String,
    /// The programs are written to μgie's numbered folders. Otherwise they go to standard output.
    pub to_files: bool,
    /// The programs go to standard output even if they are written to folders.
    pub verbose: bool,
    pub warnings: Vec<String>,
}

impl MugieConfig {
    /// `path` is a program, a folder of programs or a config.
    pub fn read(path: &Path) -> Result<Self> {
        if boogie::is_source(path) || path.is_dir() {
            return Ok(Self::for_program(path));
        }
        let (text, name) = (json::read_text(path)?, path.display());
        if !text.trim_start().starts_with('{') {
            return Err(bad_input!("{name} is neither a μgie config in JSON nor a .bpl file"));
        }
        let mut keys = ConfigKeys { path, rest: json::parse(path, &text)? };
        let missing = || bad_input!("{name}: add `sourceBoogie`, the program to mutate");
        let program: PathBuf = keys.take("sourceBoogie")?.ok_or_else(missing)?;
        let beside = path.parent().unwrap_or(path).join(&program);
        if !program.exists() && beside.exists() {
            let advice = format!("`sourceBoogie` starts at the current folder, so run this in the folder of {name}");
            return Err(bad_input!("there is no {}: {advice}", program.display()));
        }
        let mut config = Self::for_program(&program);
        if let Some(ratio) = keys.take::<Vec<(String, u32)>>("mutationRatio")? {
            config.recipe.weights = weights(ratio).map_err(|cause| bad_input!("{name}: `mutationRatio`: {cause}"))?;
        }
        config.recipe.count = keys.take("numberOfMutants")?.unwrap_or(config.recipe.count);
        config.recipe.seed = keys.take("seed")?.unwrap_or(config.recipe.seed);
        config.recipe.attempts = keys.take("mutationAttempts")?;
        config.recipe.levels = keys.take::<std::num::NonZeroUsize>("mutationLevels")?.map(usize::from);
        config.prefix = keys.take("prefix")?.unwrap_or(config.prefix);
        config.to_files = keys.take("outputToFile")?.unwrap_or(false);
        config.verbose = keys.take("verbose")?.unwrap_or(false);
        config.warnings = keys.rest.keys().map(|key| format!("{name}: `{key}` means nothing here")).collect();
        Ok(config)
    }

    fn for_program(path: &Path) -> Self {
        let prefix = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Self { program: path.to_owned(), prefix, to_files: true, ..Self::default() }
    }

    /// Returns the comment that opens each file and records its chain.
    pub fn header(&self, variant: &Variant) -> String {
        // The path must not open or close a nested comment, or start a new line, which could be a directive.
        let path = self.program.to_string_lossy().replace("/*", "/ *").replace("*/", "* /").replace(['\n', '\r'], " ");
        let lines =
            ["/*", &format!("SOURCE  : {path}"), &format!("MUChain : [{}]", variant.operators().join(",")), "*/", ""];
        lines.join(variant.program.newline())
    }
}

struct ConfigKeys<'p> {
    path: &'p Path,
    rest: Map<String, Value>,
}

impl ConfigKeys<'_> {
    fn take<T: DeserializeOwned>(&mut self, key: &str) -> Result<Option<T>> {
        Option::deserialize(self.rest.shift_remove(key).unwrap_or_default()).map_err(|error| {
            let reword = |cause: String, rust_type| cause.replace(rust_type, "whole number");
            let cause = ["usize", "u32", "u64"].into_iter().fold(error.to_string(), reword);
            bad_input!("{}: `{key}`: {cause}; correct it", self.path.display())
        })
    }
}

fn weights(named: Vec<(String, u32)>) -> Result<Weights, String> {
    let mut weights = Weights::default();
    // μgie's own blank config gives no weight to a name that it no longer has.
    for (name, weight) in named.into_iter().filter(|(_, weight)| *weight > 0) {
        let name = name.trim().to_uppercase();
        if name == "ALL" {
            weights = weights.map(|own| own.saturating_add(weight));
            continue;
        }
        let Some(number) = OPERATORS.iter().position(|operator| operator.name == name) else {
            let known = OPERATORS.map(|operator| operator.name).join(", ");
            return Err(match OPERATORS.iter().find(|operator| operator.paper == Some(&name)) {
                Some(operator) => format!("{name} is the paper's name; use μgie's, {}", operator.name),
                None => format!("there is no operator `{name}`; there are {known}"),
            });
        };
        weights[number] = weights[number].saturating_add(weight);
    }
    if weights == Weights::default() { Err("give some operator a weight above 0".to_owned()) } else { Ok(weights) }
}

/// Reads `S1,L8` or `S1=3 L8=1`. `all` stands for every operator.
pub fn read_weights(text: &str) -> Result<Weights, String> {
    let named = text.split([',', ' ']).filter(|word| !word.is_empty()).map(|word| {
        let (name, weight) = word.split_once('=').unwrap_or((word, "1"));
        Ok((name.to_owned(), weight.parse().map_err(|_| format!("the weight in `{word}` is no whole number"))?))
    });
    weights(named.collect::<Result<_, String>>()?)
}
