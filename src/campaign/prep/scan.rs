//! Finds the Verilog in a folder, and tells design from testbench.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexSet;

use super::file_lists::FileList;
use super::files::{is_in_project, is_test_path, relative_name};
use crate::config::normalise;
use crate::mutant::Source;
use crate::tools::Compilation;
use crate::verilog::{self, Design, Outline, ParseContext};

pub struct Scan {
    /// The config will be in this folder, and the other paths are relative to it.
    pub folder: PathBuf,
    pub files: Vec<Outline>,
    pub include_dirs: Vec<String>,
    pub warnings: Vec<String>,
    /// These files do not parse, and are not where tests usually are.
    pub unreadable: Vec<String>,
}

pub fn file_names<'o>(files: impl IntoIterator<Item = &'o Outline>) -> Vec<String> {
    files.into_iter().map(|file| file.source.path().to_owned()).collect::<IndexSet<_>>().into_iter().collect()
}

impl Scan {
    /// Parses the Verilog among `paths`, with the defines and the include folders of a `list`.
    pub fn new(folder: &Path, paths: &[PathBuf], list: Option<&FileList>) -> Self {
        let name = |path: &Path| relative_name(folder, path);
        let paths: Vec<_> = paths.iter().filter(|path| verilog::is_source(path)).collect();
        let listed = list.map(|list| list.arguments.clone()).unwrap_or_default();
        let read = |path: &&PathBuf| Some(Arc::new(Source::new(name(path), std::fs::read(path).ok()?)));
        let mut sources: Vec<_> = paths.iter().filter_map(read).collect();
        // Files without a module, which hold the macros, come first, as a build would list them.
        sources.sort_by_key(|source| memchr::memmem::find(source.bytes(), b"endmodule").is_some());
        let source_folders: IndexSet<_> = paths.iter().filter_map(|path| path.parent()).collect();
        let headers = paths.iter().filter(|path| verilog::is_header(path));
        let header_folders: IndexSet<_> = headers.filter_map(|path| path.parent()).collect();
        let mut include_dirs = listed.include_dirs;
        include_dirs.extend(source_folders.into_iter().map(Path::to_owned));
        let context = ParseContext { root: folder.to_owned(), defines: listed.defines, include_dirs };
        let design = Design::parse(&sources, &context);
        // A header is a part of the design if it has logic, such as functions, and a module of the design includes it.
        let (logic, outlines) = (design.logic(|source| verilog::is_header(source.path())), design.outlines());
        let of_design = outlines.iter().filter(|file| !is_testbench(file) && !verilog::is_header(file.source.path()));
        let included =
            HashSet::<_>::from_iter(of_design.flat_map(|file| &file.includes).map(|path| name(&normalise(path))));
        let is_design_header = |file: &Outline| {
            let has_logic = |(header, pieces): &(&str, Vec<_>)| *header == file.source.path() && !pieces.is_empty();
            file.modules.is_empty() && included.contains(file.source.path()) && logic.iter().any(has_logic)
        };
        let fatal = || design.problems.iter().filter(|problem| problem.is_fatal);
        let is_design = |name: &String| !is_test_path(name) && !verilog::is_header(name);
        Self {
            folder: folder.to_owned(),
            files: outlines
                .into_iter()
                .filter(|file| !verilog::is_header(file.source.path()) || is_design_header(file))
                .collect(),
            include_dirs: header_folders.into_iter().map(name).filter(|name| !name.is_empty()).collect(),
            warnings: fatal().map(ToString::to_string).collect(),
            unreadable: fatal().map(|problem| problem.compiling.clone()).filter(is_design).collect(),
        }
    }

    pub fn path_of(&self, file: &Outline) -> PathBuf {
        normalise(&self.folder.join(file.source.path()))
    }

    /// Returns a compilation of all that `list` gives, followed by the `needed` files that it lacks.
    pub fn compilation(&self, list: Option<&FileList>, needed: &[&Outline]) -> Compilation {
        let listed = list.map(|list| list.arguments.clone()).unwrap_or_default();
        // A library elsewhere on the machine is in no sandbox, so no relative path leads to it.
        let name = |path: &PathBuf| match relative_name(&self.folder, path) {
            _ if !is_in_project(&self.folder, path) => path.to_string_lossy().into_owned(),
            name if name.is_empty() => ".".to_owned(),
            name => name,
        };
        let joined = |paths: &[PathBuf], more: Vec<String>| {
            paths.iter().map(name).chain(more).collect::<IndexSet<_>>().into_iter().collect()
        };
        let included = needed.iter().flat_map(|file| &file.includes).map(|path| normalise(path).with_file_name(""));
        let folders = included
            .map(|folder| normalise(&folder))
            .filter(|folder| *folder != self.folder)
            .map(|folder| name(&folder));
        let is_included = |file: &&Outline| {
            needed.iter().flat_map(|other| &other.includes).any(|path| normalise(path) == self.path_of(file))
        };
        Compilation {
            files: joined(&listed.files, file_names(needed.iter().copied().filter(|file| !is_included(file)))),
            include_dirs: joined(&listed.include_dirs, self.include_dirs.iter().cloned().chain(folders).collect()),
            defines: listed.defines,
            needs_2005: needed.iter().any(|file| file.needs_2005),
            ..Compilation::default()
        }
    }

    /// Returns the design files that the `files` include, directly or not.
    pub fn included_by(&self, files: &[&Outline]) -> Vec<&Outline> {
        let mut paths =
            IndexSet::<_>::from_iter(files.iter().flat_map(|file| &file.includes).map(|path| normalise(path)));
        let (mut found, mut next) = (Vec::new(), 0);
        // A guard may have hidden from the `files` what an included file includes in turn.
        while let Some(path) = paths.get_index(next) {
            let file = self.design().find(|file| self.path_of(file) == *path);
            paths.extend(file.iter().flat_map(|file| &file.includes).map(|path| normalise(path)));
            found.extend(file);
            next += 1;
        }
        found
    }

    pub fn design(&self) -> impl Iterator<Item = &Outline> {
        self.files.iter().filter(|file| !is_testbench(file))
    }

    /// Returns each module that drives a simulation by itself, with its file.
    pub fn tops(&self) -> Vec<(&Outline, &str)> {
        let used: HashSet<_> = self.files.iter().flat_map(|file| &file.uses).collect();
        let modules = self.files.iter().flat_map(|file| file.modules.iter().map(move |module| (file, module)));
        let tops = modules.filter(|(file, module)| {
            !module.has_ports && module.has_stimulus && !file.uses.is_empty() && !used.contains(&module.name)
        });
        tops.map(|(file, module)| (file, module.name.as_str())).collect()
    }
}

pub fn is_testbench(file: &Outline) -> bool {
    file.has_test_code
        || file.modules.iter().any(|module| !module.has_ports)
        || !file.modules.is_empty() && file.modules.iter().all(|module| module.is_checker)
        || is_test_path(file.source.path())
}
