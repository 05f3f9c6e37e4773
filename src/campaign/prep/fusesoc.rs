//! Recognises FuseSoC cores, and their targets that simulate.

use std::path::PathBuf;

use serde_json::Value;
use serde_saphyr::DuplicateKeyPolicy;

use super::files::read_text;
use crate::config::{NamedTest, Settings};
use crate::tools::{Simulator, quote};
use crate::verilog::has_extension;

const SIMULATORS: &[&str] =
    &["icarus", "verilator", "vcs", "xcelium", "modelsim", "questa", "rivierapro", "xsim", "isim", "dsim"];

struct SimulationTarget {
    core: String,
    name: String,
    /// The simulator that the target names, if any.
    tool: Option<String>,
    defines: Vec<String>,
}

/// Returns configs that run the cores among `paths`. The first uses the simulators that the targets name, if all do.
/// Then comes a config for each `installed` simulator, which stands in for those that are missing.
pub fn settings(paths: &[PathBuf], installed: &[Simulator], base: &Settings) -> Vec<Settings> {
    let cores = paths.iter().filter(|path| has_extension(path, &["core"]));
    let targets: Vec<_> = cores.filter_map(|path| simulation_targets(&read_text(path))).flatten().collect();
    let settings_for = |fallback: Option<Simulator>| {
        let test = |target: &SimulationTarget| {
            let is_installed = installed.iter().any(|simulator| target.tool.as_deref() == Some(simulator.name));
            let tool = fallback.filter(|_| !is_installed).map(|simulator| format!(" --tool {}", simulator.name));
            let (name, tool, core) = (quote(&target.name), tool.unwrap_or_default(), quote(&target.core));
            let command = format!("fusesoc --cores-root . run --target {name}{tool} {core}");
            NamedTest { name: format!("{} {}", target.core, target.name), command }
        };
        // FuseSoC's copy of the sources, from the user's last run, is no part of the design.
        let (exclude, defines) = (vec!["./build".to_owned()], targets.first()?.defines.clone());
        super::with_tests(targets.iter().map(test).collect(), &Settings { exclude, defines, ..base.clone() })
    };
    let as_written = targets.iter().all(|target| target.tool.is_some()).then_some(None);
    as_written.into_iter().chain(installed.iter().copied().map(Some)).filter_map(settings_for).collect()
}

fn simulation_targets(text: &str) -> Option<Vec<SimulationTarget>> {
    let (_, body) = text.split_once('\n').filter(|(first, _)| first.contains("CAPI=2"))?;
    let options = serde_saphyr::options! {
        duplicate_keys: DuplicateKeyPolicy::LastWins,
        legacy_octal_numbers: true,
        strict_booleans: true,
        non_finite_float_policy: serde_saphyr::NonFiniteFloatPolicy::AsString,
        budget: serde_saphyr::budget! { enforce_alias_anchor_ratio: false },
    };
    let core: Value = serde_saphyr::from_str_with_options(body, options).ok()?;
    let target = |(name, target): (&String, &Value)| {
        let tool = target["default_tool"].as_str().or(target["flow_options"]["tool"].as_str());
        let simulates = match tool {
            Some(tool) => SIMULATORS.contains(&tool) && target.get("toplevel").is_some(),
            None => name.split(['_', '-']).any(|part| ["sim", "test", "tb"].contains(&part)),
        };
        (simulates && !name.contains("lint") && target["flow"] != "lint").then_some(())?;
        let parameters = ["parameters", "parameters_append"].into_iter().filter_map(|key| target[key].as_array());
        let defines = parameters.flatten().filter_map(|parameter| define(&core, parameter.as_str()?, tool)).collect();
        Some(SimulationTarget {
            core: core["name"].as_str()?.into(),
            name: name.clone(),
            tool: tool.map(str::to_owned),
            defines,
        })
    };
    let mut targets: Vec<_> = core["targets"].as_object()?.iter().filter_map(target).collect();
    // The target `default` is what other cores get, and what other targets build on.
    if targets.len() > 1 {
        targets.retain(|target| target.name != "default");
    }
    Some(targets)
}

/// Returns the macro that a target's `parameter` defines, as in `FAST=true` or `tool_icarus? (FAST)`.
fn define(core: &Value, parameter: &str, tool: Option<&str>) -> Option<String> {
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
        (None, Value::String(value)) => value.clone(),
        (None, value @ (Value::Number(_) | Value::Bool(_))) => value.to_string(),
        (None, _) => return None,
    };
    match (declared["datatype"].as_str(), value.to_ascii_lowercase().as_str()) {
        (Some("bool"), "true") => Some(format!("{name}=1")),
        (Some("bool"), _) => Some(format!("{name}=0")),
        _ => Some(format!("{name}={value}")),
    }
}
