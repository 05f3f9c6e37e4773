//! Finds the project's `.f` file lists.

use std::path::{Path, PathBuf};

use super::files::{is_test_path, relative_name};
use crate::config::normalise;
use crate::verilog::filelist::SimulatorArguments;
use crate::verilog::has_extension;

/// A file list that no other list includes.
#[derive(Debug, Clone)]
pub struct FileList {
    /// The list's path, relative to the config's folder.
    pub name: String,
    pub arguments: SimulatorArguments,
}

/// Returns the lists among `paths`: first those with a testbench, and otherwise the longest first.
/// Adds a warning for each list that cannot be used.
pub fn find(folder: &Path, paths: &[PathBuf], warnings: &mut Vec<String>) -> Vec<FileList> {
    let read = |path: &PathBuf| {
        let mut arguments = SimulatorArguments::default();
        let problem = arguments.read_list(path, folder).and_then(|()| arguments.require_files()).err();
        let SimulatorArguments { files, include_dirs, libraries, lists, .. } = &mut arguments;
        [files, include_dirs, libraries, lists].into_iter().flatten().for_each(|path| *path = normalise(path));
        (path.clone(), arguments, problem)
    };
    let found: Vec<_> = paths.iter().filter(|path| has_extension(path, &["f", "flist", "vc"])).map(read).collect();
    let is_nested =
        |path: &PathBuf| found.iter().any(|(other, arguments, _)| other != path && arguments.lists.contains(path));
    let mut lists = Vec::new();
    for (path, arguments, problem) in found.iter().filter(|(path, ..)| !is_nested(path)) {
        match problem {
            Some(problem) => warnings.push(format!("{} is not used: {problem}", relative_name(folder, path))),
            // A file that names no source may be Fortran, which has the same extension.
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
