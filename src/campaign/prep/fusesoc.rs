//! Recognises FuseSoC cores, and their targets that simulate.

use std::path::PathBuf;

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_saphyr::DuplicateKeyPolicy;

use super::files::read_text;
use super::suite::{Suite, SuiteKind, Way};
use crate::config::Settings;
use crate::tools::{Simulator, quote};
use crate::verilog::has_extension;

const SIMULATORS: &[&str] =
    &["icarus", "verilator", "vcs", "xcelium", "modelsim", "questa", "rivierapro", "xsim", "isim", "dsim"];

/// The parts of a core file that matter here. The rest is skipped, whatever it holds.
#[derive(Deserialize)]
struct Core {
    name: String,
    targets: IndexMap<String, Target>,
    #[serde(default)]
    parameters: IndexMap<String, Parameter>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Target {
    default_tool: Option<String>,
    flow: Option<String>,
    flow_options: FlowOptions,
    toplevel: Option<IgnoredAny>,
    parameters: Vec<String>,
    parameters_append: Vec<String>,
}

#[derive(Default, Deserialize)]
struct FlowOptions {
    tool: Option<String>,
}

#[derive(Deserialize)]
struct Parameter {
    paramtype: Option<String>,
    datatype: Option<String>,
    /// The value as it is written, since a hardware constant can be wider than any of Rust's numbers.
    default: Option<String>,
}

struct SimulationTarget {
    core: String,
    name: String,
    /// The simulator that the target names, if any.
    tool: Option<String>,
    defines: Vec<String>,
}

/// Returns a suite for each simulation target of the cores among `paths`. Its first way uses the simulator that the
/// target names. Unless that is one of the `installed` simulators, each of those may stand in for it.
pub fn suites(paths: &[PathBuf], installed: &[Simulator], base: &Settings) -> Vec<Suite> {
    let suite = |path: &PathBuf, SimulationTarget { core, name, tool, defines }: SimulationTarget| {
        let is_installed = installed.iter().any(|simulator| tool.as_deref() == Some(simulator.name));
        let others = installed.iter().filter(|_| !is_installed).map(|simulator| format!(" --tool {}", simulator.name));
        // FuseSoC's copy of the sources, from the user's last run, is no part of the design.
        let base = Settings { exclude: vec!["./build".to_owned()], defines, ..base.clone() };
        let ways = tool.map(|_| String::new()).into_iter().chain(others).map(|tool| {
            Way::of_command(
                format!("fusesoc --cores-root . run --target {}{tool} {}", quote(&name), quote(&core)),
                &base,
            )
        });
        Suite::new(format!("{core} {name}"), SuiteKind::FuseSocTarget, path, ways.collect())
    };
    let of_core = |path: &PathBuf| {
        Vec::from_iter(simulation_targets(&read_text(path)).into_iter().flatten().map(|target| suite(path, target)))
    };
    paths.iter().filter(|path| has_extension(path, &["core"])).flat_map(of_core).collect()
}

/// Reads the first YAML document. A key may be repeated or left empty, and a leading zero makes a number octal.
fn from_yaml<T: DeserializeOwned>(text: &str) -> Option<T> {
    let options = serde_saphyr::options! {
        duplicate_keys: DuplicateKeyPolicy::LastWins,
        legacy_octal_numbers: true,
        null_as_string: true,
        budget: serde_saphyr::budget! { enforce_alias_anchor_ratio: false },
    };
    serde_saphyr::read_with_options(&mut text.as_bytes(), options).next()?.ok()
}

fn simulation_targets(text: &str) -> Option<Vec<SimulationTarget>> {
    let (_, body) = text.split_once('\n').filter(|(first, _)| first.contains("CAPI=2"))?;
    let core: Core = from_yaml(body)?;
    let target = |(name, target): (&String, &Target)| {
        let tool = target.default_tool.as_deref().or(target.flow_options.tool.as_deref());
        let simulates = match tool {
            Some(tool) => SIMULATORS.contains(&tool) && target.toplevel.is_some(),
            None => name.split(['_', '-']).any(|part| ["sim", "test", "tb"].contains(&part)),
        };
        (simulates && !name.contains("lint") && target.flow.as_deref() != Some("lint")).then_some(())?;
        let parameters = target.parameters.iter().chain(&target.parameters_append);
        let defines = parameters.filter_map(|parameter| define(&core, parameter, tool)).collect();
        Some(SimulationTarget { core: core.name.clone(), name: name.clone(), tool: tool.map(str::to_owned), defines })
    };
    let mut targets: Vec<_> = core.targets.iter().filter_map(target).collect();
    // The target `default` is what other cores get, and what other targets build on.
    if targets.len() > 1 {
        targets.retain(|target| target.name != "default");
    }
    Some(targets)
}

/// Returns the macro that a target's `parameter` defines, as in `FAST=true` or `tool_icarus? (FAST)`.
fn define(core: &Core, parameter: &str, tool: Option<&str>) -> Option<String> {
    let parameter = match parameter.split_once('?') {
        None => parameter,
        Some((flag, rest)) => {
            let is_set = |flag: &str| flag.strip_prefix("tool_").is_some_and(|named| Some(named) == tool);
            let holds = flag.trim().strip_prefix('!').map_or(is_set(flag.trim()), |flag| !is_set(flag));
            holds.then(|| rest.trim().trim_matches(['(', ')']).trim())?
        }
    };
    let (name, given) = parameter.split_once('=').map_or((parameter, None), |(name, value)| (name, Some(value)));
    let declared = core.parameters.get(name).filter(|found| found.paramtype.as_deref() == Some("vlogdefine"))?;
    let written = given.or(declared.default.as_deref())?;
    let value = match declared.datatype.as_deref() {
        Some("bool") => u8::from(written.eq_ignore_ascii_case("true")).to_string(),
        Some("int") if given.is_none() => {
            from_yaml(written).map_or(written.to_owned(), |number: i128| number.to_string())
        }
        _ => written.to_owned(),
    };
    Some(format!("{name}={value}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_numbers_and_empty_or_unknown_parts_do_not_hide_a_core() {
        let core = "CAPI=2:
name: ::cipher:1.0
parameters:
  WIDTH: {datatype: int, paramtype: vlogdefine, default: 0x10}
  KEY: {datatype: int, paramtype: vlogdefine, default: 0x10000000000000000}
  RATE: {datatype: real, paramtype: vlogdefine, default: 1.50}
  FAST: {datatype: bool, paramtype: vlogdefine, default: True}
targets:
  default:
  sim:
    default_tool: icarus
    toplevel: [tb, checker]
    flow_options:
    parameters: [WIDTH, KEY, RATE, FAST]
    parameters_append:
    tools: {other: {limit: .inf, seed: 123456789012345678901234567890}}
---
another: document
";
        let targets = simulation_targets(core).unwrap();
        assert_eq!(targets.len(), 1);
        assert_eq!(targets[0].defines, ["WIDTH=16", "KEY=18446744073709551616", "RATE=1.50", "FAST=1"]);
    }
}
