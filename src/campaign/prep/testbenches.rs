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
        let list = lists.iter().find(names_file).or(lists.first());
        let testbench = Testbench::new(scan, file, top, answers, base);
        let lists = list.map(Some).into_iter().chain([None]);
        let mut ways = Vec::new();
        for list in lists {
            ways.extend(simulators.iter().map(|&simulator| testbench.way(list, simulator)));
        }
        if let Some(home) = file.and_then(|file| testbench.home(file)) {
            ways.extend(simulators.iter().map(|&simulator| testbench.way_in(home, list, simulator)));
        }
        ways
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

/// One testbench, with all that it needs.
struct Testbench<'s> {
    scan: &'s Scan,
    needed: Vec<&'s Outline>,
    /// It includes a module's file, and not only headers.
    includes_design: bool,
    /// These have its targets, its own files and its top module.
    settings: Settings,
}

impl<'s> Testbench<'s> {
    fn new(scan: &'s Scan, file: Option<&'s Outline>, top: Option<&str>, answers: &Answers, base: &Settings) -> Self {
        let needed = file.map(|file| file.with_dependencies(&scan.files)).unwrap_or_default();
        let included = scan.included_by(&needed);
        let includes_design = included.iter().any(|file| !verilog::is_header(file.source.path()));
        let used = file_names(needed.iter().copied().filter(|file| !scan::is_testbench(file)).chain(included));
        let target_files =
            if answers.targets.is_empty() && !used.is_empty() { used } else { base.target_files.clone() };
        let others = file_names(needed.iter().copied()).into_iter().filter(|name| !target_files.contains(name));
        let testbench_files = Vec::from_iter(others.chain(answers.testbenches.clone()).collect::<IndexSet<_>>());
        let settings = Settings { target_files, testbench_files, top: top.map(str::to_owned), ..base.clone() };
        Self { scan, needed, includes_design, settings }
    }

    fn compilation(&self, list: Option<&FileList>) -> Compilation {
        Compilation { top: self.settings.top.clone(), ..self.scan.compilation(list, &self.needed) }
    }

    /// Returns the settings for commands that name the testbench themselves.
    fn settings_for_commands(&self, filelist: Option<String>) -> Settings {
        Settings { filelist, testbench_files: Vec::new(), top: None, ..self.settings.clone() }
    }

    fn way(&self, list: Option<&FileList>, simulator: Simulator) -> Way {
        let (build, run) = (simulator.commands)(&self.compilation(list));
        let filelist = list.map(|list| list.name.clone());
        // With `simulator`, every target is given to the compiler, which would then meet an included one twice.
        if self.includes_design {
            return Way::of_two_steps(build, run, &self.settings_for_commands(filelist));
        }
        let alone = Settings { simulator: Some(simulator), filelist, ..self.settings.clone() };
        Way { alone, command: format!("{build} && {run}") }
    }

    /// Returns the folder of `file` if the testbench opens data files, since it may do so by their bare names.
    fn home<'f>(&self, file: &'f Outline) -> Option<&'f Path> {
        let opens_files = |file: &&Outline| {
            ["$readmem", "$fopen"].iter().any(|task| memmem::find(file.source.bytes(), task.as_bytes()).is_some())
        };
        let home = Path::new(file.source.path()).parent()?;
        (!home.as_os_str().is_empty() && !home.starts_with("..") && self.needed.iter().any(opens_files)).then_some(home)
    }

    /// Returns the way that builds and runs the testbench in the folder `home`.
    fn way_in(&self, home: &Path, list: Option<&FileList>, simulator: Simulator) -> Way {
        let (root, mut compilation) = (&self.scan.folder, self.compilation(list));
        let names = compilation.files.iter_mut().chain(&mut compilation.include_dirs);
        for name in names.filter(|name| !name.starts_with('/')) {
            let from_home = relative_name(&root.join(home), &config::normalise(&root.join(&name)));
            *name = if from_home.is_empty() { ".".to_owned() } else { from_home };
        }
        compilation.include_dirs.push(relative_name(&root.join(home), root));
        let (build, run) = (simulator.commands)(&compilation);
        let command = format!("cd {} && {build} && {run}", quote(&home.to_string_lossy()));
        Way::of_command(command, &self.settings_for_commands(self.settings.filelist.clone()))
    }
}
