//! Makes a suite of each Verilog testbench, which bitmoth compiles and runs itself.

use std::path::Path;

use indexmap::IndexSet;
use memchr::memmem;

use super::Answers;
use super::file_lists::FileList;
use super::files::relative_name;
use super::scan::{self, Scan, file_names};
use super::suite::{Suite, SuiteKind, Way};
use crate::config::{self, Settings};
use crate::tools::{Compilation, Simulator, quote};
use crate::verilog::{self, Outline};

/// Each testbench is tried on each of the `simulators`: with the list that names it or else the first, and with none.
pub fn suites(
    scan: &Scan,
    lists: &[FileList],
    simulators: &[Simulator],
    answers: &Answers,
    base: &Settings,
) -> Vec<Suite> {
    let mut tops = scan.tops();
    let is_named = |file: &Outline| {
        answers.testbenches.iter().any(|name| config::normalise(Path::new(name)) == Path::new(file.source.path()))
    };
    tops.retain(|(file, top)| {
        answers.top.as_ref().is_none_or(|wanted| wanted == top) && (answers.testbenches.is_empty() || is_named(file))
    });
    let ways = |file: Option<&Outline>, top: Option<&str>| {
        let names_file = |list: &&FileList| file.is_some_and(|file| list.arguments.files.contains(&scan.path_of(file)));
        let own_list = lists.iter().find(names_file).or(lists.first());
        let needed = file.map(|file| file.with_dependencies(&scan.files)).unwrap_or_default();
        let included = scan.included_by(&needed);
        let used = file_names(needed.iter().copied().filter(|file| !scan::is_testbench(file)).chain(included.clone()));
        let target_files =
            if answers.targets.is_empty() && !used.is_empty() { used } else { base.target_files.clone() };
        let others = file_names(needed.iter().copied()).into_iter().filter(|name| !target_files.contains(name));
        let testbench_files = Vec::from_iter(others.chain(answers.testbenches.clone()).collect::<IndexSet<_>>());
        let base = Settings { target_files, testbench_files, top: top.map(str::to_owned), ..base.clone() };
        let way = |list: Option<&FileList>, simulator: Simulator| {
            let (build, run) =
                (simulator.commands)(&Compilation { top: base.top.clone(), ..scan.compilation(list, &needed) });
            let filelist = list.map(|list| list.name.clone());
            // With `simulator`, every target is given to the compiler, which would then meet an included one twice.
            if included.iter().any(|file| !verilog::is_header(file.source.path())) {
                return Way::of_two_steps(
                    build,
                    run,
                    &Settings { filelist, testbench_files: Vec::new(), top: None, ..base.clone() },
                );
            }
            Way {
                alone: Settings { simulator: Some(simulator), filelist, ..base.clone() },
                command: format!("{build} && {run}"),
            }
        };
        let lists = own_list.map(Some).into_iter().chain([None]);
        let choices = lists.flat_map(|list| simulators.iter().map(move |&simulator| (list, simulator)));
        // A testbench may open its data files by their bare names, and so have to run in its own folder.
        let opens_files = |file: &&Outline| {
            ["$readmem", "$fopen"].iter().any(|task| memmem::find(file.source.bytes(), task.as_bytes()).is_some())
        };
        let home = file.and_then(|file| Path::new(file.source.path()).parent());
        let home = home
            .filter(|home| !home.as_os_str().is_empty() && !home.starts_with("..") && needed.iter().any(opens_files));
        let at_home = home.into_iter().flat_map(|home| simulators.iter().map(move |simulator| (home, simulator)));
        let at_home = at_home.map(|(home, simulator)| {
            let mut compilation = Compilation { top: base.top.clone(), ..scan.compilation(own_list, &needed) };
            for name in
                compilation.files.iter_mut().chain(&mut compilation.include_dirs).filter(|name| !name.starts_with('/'))
            {
                *name = Some(relative_name(&scan.folder.join(home), &config::normalise(&scan.folder.join(&name))))
                    .filter(|name| !name.is_empty())
                    .unwrap_or(".".to_owned());
            }
            compilation.include_dirs.push(relative_name(&scan.folder.join(home), &scan.folder));
            let (build, run) = (simulator.commands)(&compilation);
            let command = format!("cd {} && {build} && {run}", quote(&home.to_string_lossy()));
            Way::of_command(command, &Settings { testbench_files: Vec::new(), top: None, ..base.clone() })
        });
        Vec::from_iter(choices.map(|(list, simulator)| way(list, simulator)).chain(at_home))
    };
    let suite = |name: &str, label: &str, ways| Suite {
        label: label.to_owned(),
        ..Suite::new(name.to_owned(), SuiteKind::Testbench, &config::normalise(&scan.folder.join(label)), ways)
    };
    match (&tops[..], answers.testbenches.first()) {
        // The user knows of a testbench that does not look like one.
        ([], Some(name)) => vec![suite(name, name, ways(None, answers.top.as_deref()))],
        _ => tops.iter().map(|(file, top)| suite(top, file.source.path(), ways(Some(file), Some(top)))).collect(),
    }
}
