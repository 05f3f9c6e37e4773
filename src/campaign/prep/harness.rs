//! Recognises C++ programs that drive a Verilated design.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use indexmap::IndexSet;
use regex::Regex;

use super::file_lists::FileList;
use super::files::{read_text, relative_name};
use super::scan::Scan;
use super::suite::{Suite, SuiteKind, Way};
use crate::config::{Settings, normalise};
use crate::tools::{Compilation, Harness};
use crate::verilog::has_extension;

const CPP: [&str; 3] = ["cpp", "cc", "cxx"];

/// Returns a suite for each harness among `paths`.
pub fn suites(scan: &Scan, list: Option<&FileList>, paths: &[PathBuf], base: &Settings) -> Vec<Suite> {
    let base = Settings { filelist: list.map(|list| list.name.clone()), ..base.clone() };
    let suite = |path: &PathBuf| {
        let ((build, run), name) = (commands(scan, list, path)?, relative_name(&scan.folder, path));
        let way = Way::of_two_steps(build, run, &base);
        // Two harnesses of one module would otherwise share their build products.
        let way = Way { command: format!("rm -rf obj_dir && {}", way.command), ..way };
        Some(Suite { label: name.clone(), ..Suite::new(name, SuiteKind::Testbench, path, vec![way]) })
    };
    paths.iter().filter(|path| has_extension(path, &CPP)).filter_map(suite).collect()
}

/// Returns the commands that build and run `main`, if it is a harness.
fn commands(scan: &Scan, list: Option<&FileList>, main: &Path) -> Option<(String, String)> {
    static MAIN: LazyLock<Regex> = crate::pattern!(r"\bint\s+main\s*\(");
    static INCLUDE: LazyLock<Regex> = crate::pattern!(r#"(?m)^\s*#\s*include\s*["<]([^">]+)[">]"#);
    if !MAIN.is_match(&read_text(main)) {
        return None;
    }
    // This loop collects the harness's own headers, and the sources that go with them.
    let (mut files, mut included, mut next) = (IndexSet::from([main.to_owned()]), IndexSet::new(), 0);
    while let Some(file) = files.get_index(next).cloned() {
        for found in INCLUDE.captures_iter(&read_text(&file)) {
            let header = normalise(&file.with_file_name(&found[1]));
            if header.is_file() && !has_extension(&header, &CPP) {
                let sources = CPP.map(|extension| header.with_extension(extension));
                files.extend(sources.into_iter().filter(|path| path.is_file()));
                files.insert(header);
            }
            included.insert(found[1].rsplit('/').next().unwrap_or_default().to_owned());
        }
        next += 1;
    }
    let modules = scan.files.iter().flat_map(|file| file.modules.iter().map(move |module| (file, &module.name)));
    let (file, top) = modules.into_iter().find(|(_, name)| included.contains(&format!("V{name}.h")))?;
    let sources = files.iter().filter(|path| has_extension(path, &CPP)).map(|path| relative_name(&scan.folder, path));
    let compilation =
        Compilation { top: Some(top.clone()), ..scan.compilation(list, &file.with_dependencies(&scan.files)) };
    Some(Harness { sources: sources.collect(), headers: included.into_iter().collect() }.commands(&compilation))
}
