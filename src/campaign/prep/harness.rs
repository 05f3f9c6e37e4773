//! Recognises C++ programs that drive a Verilated design.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use indexmap::IndexSet;
use regex::Regex;

use super::file_lists::FileList;
use super::files::{read_text, relative_name};
use super::scan::Scan;
use crate::config::{NamedTest, Settings, normalise};
use crate::tools::{Compilation, Harness};
use crate::verilog::has_extension;

const CPP: [&str; 3] = ["cpp", "cc", "cxx"];

/// Returns a config that builds and runs each harness among `paths`.
pub fn settings(scan: &Scan, list: Option<&FileList>, paths: &[PathBuf], base: &Settings) -> Option<Settings> {
    let found = paths.iter().filter(|path| has_extension(path, &CPP));
    let found: Vec<_> = found.filter_map(|path| Some((path, commands(scan, list, path)?))).collect();
    let base = Settings { filelist: list.map(|list| list.name.clone()), ..base.clone() };
    match found.as_slice() {
        [] => None,
        [(_, (build, run))] => {
            Some(Settings { build_command: Some(build.clone()), sim_command: Some(run.clone()), ..base })
        }
        several => {
            let tests = several.iter().map(|(path, (build, run))| NamedTest {
                name: relative_name(&scan.folder, path),
                // Two harnesses of one module would otherwise share their build products.
                command: format!("rm -rf obj_dir && {build} && {run}"),
            });
            Some(Settings { tests: tests.collect(), ..base })
        }
    }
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
