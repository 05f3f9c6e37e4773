//! Finds the tasks of a project's `.sby` files, and makes a test of each.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use super::files::{read_text, relative_name};
use super::suite::{self, Suite, SuiteKind, Way};
use crate::config::{NamedTest, Settings, normalise};
use crate::tools::process::secrets;
use crate::tools::profiles::sby;
use crate::tools::{quote, text};
use crate::verilog::has_extension;

fn sby_files(paths: &[PathBuf]) -> impl Iterator<Item = &PathBuf> {
    paths.iter().filter(|path| has_extension(path, &["sby"]))
}

/// Returns the folders of the files that the `.sby` files among `paths` list.
pub fn source_folders(paths: &[PathBuf]) -> Vec<PathBuf> {
    let of_file = |path: &PathBuf| {
        let text = read_text(path);
        let listed = sby::sections(&text)
            .filter(|(section, _)| *section == "files")
            .filter_map(|(_, line)| line.split_whitespace().last());
        let listed = listed.map(|name| normalise(&path.with_file_name("").join(name))).filter(|path| path.is_file());
        Vec::from_iter(listed.filter_map(|path| path.parent().map(Path::to_owned)))
    };
    sby_files(paths).flat_map(of_file).collect()
}

/// Returns a suite for each task. SymbiYosys is asked for them, since a file may make its tasks with Python.
pub fn suites(folder: &Path, paths: &[PathBuf], base: &Settings, warnings: &mut Vec<String>) -> Vec<Suite> {
    let mut suites = Vec::new();
    for path in sby_files(paths) {
        let (name, home) = (relative_name(folder, path), path.with_file_name(""));
        let untried =
            |why| Suite { objection: Some(why), ..Suite::new(name.clone(), SuiteKind::Formal, path, Vec::new()) };
        let Some(command) = sby::command() else {
            let warning = format!("{name} needs SymbiYosys, which is not on the PATH; {}", sby::TOOL.how_to_install());
            warnings.extend(suites.is_empty().then_some(warning));
            suites.push(untried("SymbiYosys is not on the PATH"));
            continue;
        };
        let (stem, file) =
            (name.trim_end_matches(".sby"), quote(&path.file_name().unwrap_or_default().to_string_lossy()));
        let question = format!("timeout 60 env {command} --dumptasks {file}");
        let asked = secrets::command("bash").args(["-c", &question]).current_dir(&home).stdin(Stdio::null()).output();
        let tasks = match asked {
            Ok(asked) if asked.status.success() => text::owned(asked.stdout),
            asked => {
                let said = asked.map_or_else(
                    |error| error.to_string(),
                    |asked| text::plain(&[asked.stdout, asked.stderr].concat()),
                );
                warnings
                    .push(format!("left out {name}, which SymbiYosys cannot read: {}", text::tail(&said, 1).trim()));
                suites.push(untried("SymbiYosys cannot read it"));
                continue;
            }
        };
        let whole = suite::beside(folder, path, &format!("{command} -f {file}"));
        let suite = |name: String, command: String| {
            let tests = vec![NamedTest { name: name.clone(), command: command.clone() }];
            let way = Way { alone: Settings { tests, ..base.clone() }, command };
            Suite { label: name.clone(), ..Suite::new(name, SuiteKind::Formal, path, vec![way]) }
        };
        match Vec::from_iter(tasks.split_whitespace())[..] {
            [] => suites.push(suite(stem.to_owned(), whole)),
            ref tasks => suites
                .extend(tasks.iter().map(|task| suite(format!("{stem}:{task}"), format!("{whole} {}", quote(task))))),
        }
    }
    suites
}
