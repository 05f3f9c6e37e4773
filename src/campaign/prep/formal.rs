//! Finds the tasks of a project's `.sby` files, and makes a test of each.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use super::files::{read_text, relative_name};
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

/// Returns a test for each task. SymbiYosys is asked for them, since a file may make its tasks with Python.
pub fn tests(folder: &Path, paths: &[PathBuf], warnings: &mut Vec<String>) -> Vec<NamedTest> {
    let mut tests = Vec::new();
    for path in sby_files(paths) {
        let (name, home) = (relative_name(folder, path), path.with_file_name(""));
        let Some(command) = sby::command() else {
            warnings.push(format!("{name} needs SymbiYosys, which is not on the PATH; {}", sby::TOOL.how_to_install()));
            break;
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
                continue;
            }
        };
        let within = Some(relative_name(folder, &home))
            .filter(|name| !name.is_empty())
            .map(|name| format!("cd {} && ", quote(&name)));
        let whole = format!("{}{command} -f {file}", within.unwrap_or_default());
        match Vec::from_iter(tasks.split_whitespace())[..] {
            [] => tests.push(NamedTest { name: stem.to_owned(), command: whole }),
            ref tasks => {
                tests.extend(tasks.iter().map(|task| NamedTest {
                    name: format!("{stem}:{task}"),
                    command: format!("{whole} {}", quote(task)),
                }))
            }
        }
    }
    tests
}

/// Returns `settings` with the `formal` tests after its own. The `design` has all the files that those may check.
pub fn added_to(mut settings: Settings, formal: &[NamedTest], design: &[String]) -> Settings {
    if !formal.is_empty() {
        let own = settings.sim_command.take().map(|command| NamedTest { name: "simulation".to_owned(), command });
        settings.tests.extend(own.into_iter().chain(formal.iter().cloned()));
        settings.target_files = design.to_vec();
    }
    settings
}
