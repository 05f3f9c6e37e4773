//! Proposes configs in which bitmoth compiles and runs the Verilog testbenches itself.

use std::path::Path;

use indexmap::IndexSet;

use super::Answers;
use super::file_lists::FileList;
use super::scan::{self, Scan, file_names};
use crate::config::{self, NamedTest, Settings};
use crate::tools::{Compilation, Simulator};
use crate::verilog::Outline;

/// Returns a config for `simulator`. Each testbench is compiled with the list that names it, or else with the first.
pub fn settings(
    scan: &Scan,
    lists: &[FileList],
    simulator: Simulator,
    (answers, wants_commands): (&Answers, bool),
    base: &Settings,
) -> Option<Settings> {
    let mut tops = scan.tops();
    let is_named = |file: &Outline| {
        answers.testbenches.iter().any(|name| config::normalise(Path::new(name)) == Path::new(file.source.path()))
    };
    tops.retain(|(file, top)| {
        answers.top.as_ref().is_none_or(|wanted| wanted == top) && (answers.testbenches.is_empty() || is_named(file))
    });
    let list_naming = |file: &Outline| lists.iter().find(|list| list.arguments.files.contains(&scan.path_of(file)));
    if tops.iter().any(|(file, _)| list_naming(file).is_some()) {
        tops.retain(|(file, _)| list_naming(file).is_some());
    }
    let list_of = |file: &Outline| list_naming(file).or(lists.first());
    let needs: Vec<_> = tops.iter().map(|(file, _)| file.with_dependencies(&scan.files)).collect();
    let used = file_names(needs.iter().flatten().copied().filter(|file| !scan::is_testbench(file)));
    let target_files = if answers.targets.is_empty() && !used.is_empty() { used } else { base.target_files.clone() };
    let list = tops.first().map_or(lists.first(), |(file, _)| list_of(file));
    let mut settings =
        Settings { target_files: target_files.clone(), filelist: list.map(|list| list.name.clone()), ..base.clone() };
    match tops.as_slice() {
        [] if answers.testbenches.is_empty() => return None,
        [] | [_] if !wants_commands => {
            let needed =
                file_names(needs.iter().flatten().copied()).into_iter().filter(|name| !target_files.contains(name));
            settings.testbench_files =
                needed.chain(answers.testbenches.iter().cloned()).collect::<IndexSet<_>>().into_iter().collect();
            settings.simulator = Some(simulator);
            settings.top = tops.first().map(|(_, top)| (*top).to_owned()).or(answers.top.clone());
        }
        _ => {
            for ((file, top), needed) in tops.iter().zip(&needs) {
                let compilation =
                    Compilation { top: Some((*top).to_owned()), ..scan.compilation(list_of(file), needed) };
                let (build, run) = (simulator.commands)(&compilation);
                let is_unique = tops.iter().filter(|(_, other)| other == top).count() == 1;
                let name = if is_unique { top } else { file.source.path() }.to_owned();
                settings.tests.push(NamedTest { name, command: format!("{build} && {run}") });
            }
        }
    }
    Some(settings)
}
