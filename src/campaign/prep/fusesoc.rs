//! Recognises FuseSoC cores, and their targets that simulate.

use std::path::PathBuf;

use yaml_rust::{Yaml, YamlLoader};

use super::scan::text_of;
use crate::config::{NamedTest, Settings};
use crate::tools::{Simulator, quote};
use crate::verilog::has_extension;

const SIMULATORS: &[&str] =
    &["icarus", "verilator", "vcs", "xcelium", "modelsim", "questa", "rivierapro", "xsim", "isim", "dsim"];

struct Target {
    core: String,
    name: String,
    /// The simulator that it names, if any.
    tool: Option<String>,
    defines: Vec<String>,
}

/// Configs that run the cores among `paths`, likeliest first: on the simulators that they name, then on each of the `installed`.
pub fn settings(paths: &[PathBuf], installed: &[Simulator], base: &Settings) -> Vec<Settings> {
    let cores = paths.iter().filter(|path| has_extension(path, &["core"]));
    let targets: Vec<_> = cores.filter_map(|path| targets_of(&text_of(path))).flatten().collect();
    let on = |other: Option<Simulator>| {
        let test = |target: &Target| {
            let is_there = installed.iter().any(|simulator| target.tool.as_deref() == Some(simulator.name));
            let tool = other.filter(|_| !is_there).map(|simulator| format!(" --tool {}", simulator.name));
            NamedTest {
                name: format!("{} {}", target.core, target.name),
                command: format!(
                    "fusesoc --cores-root . run --target {}{} {}",
                    quote(&target.name),
                    tool.unwrap_or_default(),
                    quote(&target.core)
                ),
            }
        };
        // FuseSoC's copy of the sources, from the user's last run, is no part of the design.
        let (exclude, defines) = (vec!["./build".to_owned()], targets.first()?.defines.clone());
        super::with_tests(targets.iter().map(test).collect(), &Settings { exclude, defines, ..base.clone() })
    };
    let as_written = targets.iter().all(|target| target.tool.is_some()).then_some(None);
    as_written.into_iter().chain(installed.iter().copied().map(Some)).filter_map(on).collect()
}

/// The value of `key` in a mapping, or in those that it merges with `<<`.
fn get<'y>(mapping: &'y Yaml, key: &str) -> Option<&'y Yaml> {
    let merged = || match &mapping["<<"] {
        Yaml::BadValue => None,
        Yaml::Array(others) => others.iter().find_map(|other| get(other, key)),
        other => get(other, key),
    };
    Some(&mapping[key]).filter(|value| !value.is_badvalue()).or_else(merged)
}

fn targets_of(text: &str) -> Option<Vec<Target>> {
    let (_, body) = text.split_once('\n').filter(|(first, _)| first.contains("CAPI=2"))?;
    let core = YamlLoader::load_from_str(body).ok()?.into_iter().next()?;
    let target = |(name, target): (&Yaml, &Yaml)| {
        let name = name.as_str()?;
        let tool = get(target, "default_tool").or_else(|| get(get(target, "flow_options")?, "tool"));
        let tool = tool.and_then(Yaml::as_str);
        let is_lint = name.contains("lint") || get(target, "flow").and_then(Yaml::as_str) == Some("lint");
        let simulates = match tool {
            Some(tool) => SIMULATORS.contains(&tool) && get(target, "toplevel").is_some(),
            None => ["sim", "test", "tb"].iter().any(|word| name.split(['_', '-']).any(|part| part == *word)),
        };
        let parameters = ["parameters", "parameters_append"].into_iter().filter_map(|key| get(target, key)?.as_vec());
        let defines = parameters.flatten().filter_map(|parameter| define(&core, parameter.as_str()?, tool));
        (simulates && !is_lint).then_some(())?;
        Some(Target {
            core: core["name"].as_str()?.to_owned(),
            name: name.to_owned(),
            tool: tool.map(str::to_owned),
            defines: defines.collect(),
        })
    };
    let mut targets: Vec<_> = core["targets"].as_hash()?.iter().filter_map(target).collect();
    // `default` is what other cores get, and what other targets build on.
    if targets.len() > 1 {
        targets.retain(|target| target.name != "default");
    }
    Some(targets)
}

/// The macro that a target's `parameter` defines, as in `FAST=true` or `tool_icarus? (FAST)`.
fn define(core: &Yaml, parameter: &str, tool: Option<&str>) -> Option<String> {
    let parameter = match parameter.split_once('?') {
        None => parameter,
        Some((flag, rest)) => {
            let is_set = |flag: &str| flag.strip_prefix("tool_").is_some_and(|named| Some(named) == tool);
            let holds = flag.trim().strip_prefix('!').map_or(is_set(flag.trim()), |flag| !is_set(flag));
            holds.then(|| rest.trim().trim_matches(['(', ')']).trim())?
        }
    };
    let (name, given) = parameter.split_once('=').map_or((parameter, None), |(name, value)| (name, Some(value)));
    let declared = Some(&core["parameters"][name]).filter(|found| found["paramtype"].as_str() == Some("vlogdefine"))?;
    let value = match (given, &declared["default"]) {
        (Some(value), _) => value.to_owned(),
        (None, Yaml::String(value) | Yaml::Real(value)) => value.clone(),
        (None, Yaml::Integer(value)) => value.to_string(),
        (None, Yaml::Boolean(value)) => value.to_string(),
        (None, _) => return None,
    };
    match (declared["datatype"].as_str(), value.to_ascii_lowercase().as_str()) {
        (Some("bool"), "true") => Some(format!("{name}=1")),
        (Some("bool"), _) => Some(format!("{name}=0")),
        _ => Some(format!("{name}={value}")),
    }
}
