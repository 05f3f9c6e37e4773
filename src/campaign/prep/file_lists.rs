//! Finds the project's `.f` file lists.

use std::path::{Path, PathBuf};

use super::files::{is_test_path, relative_name};
use crate::config::normalise;
use crate::verilog::filelist::SimulatorArguments;
use crate::verilog::has_extension;

/// A list that no other one includes.
#[derive(Debug, Clone)]
pub struct FileList {
    /// From the config's folder.
    pub name: String,
    pub arguments: SimulatorArguments,
}

/// The lists among `paths`, those with a testbench first and then the longest. `warnings` learns of the unusable ones.
pub fn find(folder: &Path, paths: &[PathBuf], warnings: &mut Vec<String>) -> Vec<FileList> {
    let read = |path: &PathBuf| {
        let mut arguments = SimulatorArguments::default();
        let problem = arguments.read_list(path, folder).and_then(|()| arguments.require_files()).err();
        for paths in [&mut arguments.files, &mut arguments.include_dirs, &mut arguments.libraries, &mut arguments.lists]
        {
            paths.iter_mut().for_each(|path| *path = normalise(path));
        }
        (path.clone(), arguments, problem)
    };
    let found: Vec<_> = paths.iter().filter(|path| has_extension(path, &["f", "flist", "vc"])).map(read).collect();
    let is_nested =
        |path: &PathBuf| found.iter().any(|(other, arguments, _)| other != path && arguments.lists.contains(path));
    let mut lists = Vec::new();
    for (path, arguments, problem) in found.iter().filter(|(path, ..)| !is_nested(path)) {
        match problem {
            Some(problem) => warnings.push(format!("{} is not used: {problem}", relative_name(folder, path))),
            // Fortran has the same extension.
            None if arguments.files.is_empty() => {}
            None => lists.push(FileList { name: relative_name(folder, path), arguments: arguments.clone() }),
        }
    }
    lists.sort_by_cached_key(|FileList { arguments, .. }| {
        let has_testbench = arguments.files.iter().any(|file| is_test_path(&relative_name(folder, file)));
        std::cmp::Reverse((has_testbench, arguments.files.len()))
    });
    lists
}
