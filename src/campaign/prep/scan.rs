//! Finds the Verilog in a folder, and tells design from testbench.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use indexmap::IndexSet;
use regex::Regex;

use crate::mutant::Source;
use crate::store::MARK;
use crate::verilog::{self, Context, Design, Outline};

/// Larger files are netlists or memories.
const LARGEST: u64 = 16 << 20;

pub struct Scan {
    /// Paths are from the folder that the config will be in.
    pub files: Vec<Outline>,
    pub include_dirs: Vec<String>,
    pub warnings: Vec<String>,
}

/// The Verilog files under `folder`, apart from hidden, generated and installed ones.
pub fn sources_under(folder: &Path) -> Vec<PathBuf> {
    let is_wanted = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_generated = || {
            ["obj_dir", "sim_build", "build", "node_modules"].contains(&&*name)
                || [MARK, "pyvenv.cfg", "CACHEDIR.TAG"].iter().any(|mark| entry.path().join(mark).exists())
        };
        entry.depth() == 0 || !(name.starts_with('.') || entry.file_type().is_dir() && is_generated())
    };
    let entries = walkdir::WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_wanted)
        .flatten()
        .map(walkdir::DirEntry::into_path);
    entries
        .filter(|path| {
            verilog::is_source(path)
                && path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() < LARGEST)
        })
        .collect()
}

impl Scan {
    pub fn of(folder: &Path, paths: &[PathBuf]) -> Self {
        let name = |path: &Path| pathdiff::diff_paths(path, folder).unwrap_or_default().to_string_lossy().into_owned();
        let mut sources: Vec<_> = paths
            .iter()
            .filter_map(|path| Some(Arc::new(Source::new(name(path), std::fs::read(path).ok()?))))
            .collect();
        // Files of macros alone come first, as a build would list them.
        sources.sort_by_key(|source| memchr::memmem::find(source.bytes(), b"endmodule").is_some());
        let folders = |headers_only: bool| -> IndexSet<_> {
            paths
                .iter()
                .filter(|path| !headers_only || verilog::is_header(path))
                .filter_map(|path| path.parent())
                .collect()
        };
        let context = Context {
            root: folder.to_owned(),
            defines: Vec::new(),
            include_dirs: folders(false).into_iter().map(Path::to_owned).collect(),
        };
        let design = Design::parse(&sources, &context);
        Self {
            files: design.outlines().into_iter().filter(|file| !verilog::is_header(file.source.path())).collect(),
            include_dirs: folders(true).into_iter().map(name).filter(|name| !name.is_empty()).collect(),
            warnings: design.problems.iter().filter(|problem| problem.is_fatal).map(ToString::to_string).collect(),
        }
    }

    pub fn design(&self) -> impl Iterator<Item = &Outline> {
        self.files.iter().filter(|file| !is_testbench(file))
    }

    /// Each module that drives a simulation by itself, with its file.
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
    static TEST_PATH: LazyLock<Regex> = crate::pattern!(
        r"(?i)(?:^|/)(?:tbs?|tests?|testbench(?:es)?|bench|verif|verification|dv|sim)/|(?:^|/)(?:tb|testbench)[_.]|_(?:tb|testbench|test|bfm)\.\w+$"
    );
    file.has_test_code || file.modules.iter().any(|module| !module.has_ports) || TEST_PATH.is_match(file.source.path())
}
