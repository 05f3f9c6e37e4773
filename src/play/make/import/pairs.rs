//! Buggy designs beside their correct twins and a testbench, as in CirFix. A file is buggy if its name has `bug` in it.

use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{Problem, read};
use crate::play::make::{ONE_BUG, describe_unknown_bug, difficulty_of, without_translate_comments};
use crate::play::task::{TaskCode, TaskSpec, join_files};
use crate::verilog::sanitise::Sanitised;

/// At most this many testbenches are tried for one design.
const MOST_TESTBENCHES: usize = 4;

struct File {
    name: String,
    text: String,
    code: Sanitised,
}

fn is_buggy(name: &str) -> bool {
    name.to_lowercase().replace("debug", "").contains("bug")
}

/// Puts each header in the place of its `` `include ``. An included module is left out, since it is found by its name.
/// An include within a header stays, and is then refused by name.
fn with_headers(folder: &Path, text: &str) -> String {
    static INCLUDE: LazyLock<Regex> = crate::pattern!(r#"(?m)^[ \t]*`include[ \t]+"([\w.-]+)""#);
    static MODULE: LazyLock<Regex> = crate::pattern!(r"(?m)^\s*endmodule\b");
    let mut budget = crate::play::task::MAX_FILE_BYTES;
    let header = |found: &Captures<'_>| match read(&folder.join(&found[1])) {
        Ok(text) if MODULE.is_match(&text) => String::new(),
        Ok(text) if text.len() < budget => {
            budget -= text.len();
            text
        }
        _ => found[0].to_owned(),
    };
    INCLUDE.replace_all(text, header).into_owned()
}

/// Makes a testbench print what it would write to a file.
fn printing(text: &str) -> String {
    static OUTPUT: LazyLock<Regex> = crate::pattern!(r"\$f(write|display|monitor|strobe)\s*\(\s*\w+\s*,");
    static HANDLE: LazyLock<Regex> = crate::pattern!(r"\$f(?:(open)|close|flush)\s*\([^()]*\)");
    let handle = |found: &Captures<'_>| if found.get(1).is_some() { "1" } else { "" };
    HANDLE.replace_all(&OUTPUT.replace_all(text, "$$${1}("), handle).into_owned()
}

impl File {
    fn read(folder: &Path, name: &str) -> Result<Self, String> {
        let text = printing(&without_translate_comments(with_headers(folder, &read(&folder.join(name))?)));
        let code = Sanitised::of(&text).map_err(|breach| format!("{name}: {}", breach.message))?;
        Ok(Self { name: name.to_owned(), text, code })
    }

    fn declares(&self, module: &str) -> bool {
        self.code.modules().any(|(_, name)| name == module)
    }

    /// A testbench's top module has no ports.
    fn is_testbench(&self) -> bool {
        let is_top = |name| self.code.top() == Some(name);
        self.code
            .modules()
            .any(|(at, name)| is_top(name) && (self.code.word(at + 1) == ";" || self.code.word(at + 2) == ")"))
    }
}

/// The correct files of a folder, of which `twin` is the one that has a buggy version.
struct Correct<'c> {
    files: &'c [File],
    twin: &'c File,
}

impl<'c> Correct<'c> {
    /// Returns the files of the modules that `user` instantiates. Of several, the one named after the module counts.
    fn used_by(&self, user: &File) -> Vec<&'c File> {
        let modules = self.files.iter().flat_map(|file| file.code.modules()).map(|(_, module)| module);
        let modules = indexmap::IndexSet::<_>::from_iter(modules)
            .into_iter()
            .filter(|module| !user.declares(module) && user.code.uses(module));
        let provider = |module: &str| {
            let rank = |file: &&File| {
                (file.name != self.twin.name, file.name.split('.').next() != Some(module), file.name.len())
            };
            self.files.iter().filter(|file| file.declares(module)).min_by_key(rank)
        };
        modules.filter_map(provider).collect()
    }

    /// Returns `first` and every file that it needs.
    fn needed_by(&self, first: &'c File) -> Vec<&'c File> {
        let (mut found, mut done) = (vec![first], 0);
        while let Some(&file) = found.get(done) {
            for next in self.used_by(file) {
                found.extend((!has(&found, next)).then_some(next));
            }
            done += 1;
        }
        found
    }

    /// The design is that part of what `testbench` needs which has the twin in it.
    fn task_code(&self, testbench: &'c File, buggy: &File) -> Option<TaskCode> {
        let design =
            self.used_by(testbench).into_iter().map(|file| self.needed_by(file)).find(|files| has(files, self.twin))?;
        let others = Vec::from_iter(self.needed_by(testbench).into_iter().filter(|file| !has(&design, file)));
        let joined = |files: &[&File], twin_text: &String| {
            let text = |file: &File| if file.name == self.twin.name { twin_text } else { &file.text }.clone();
            join_files(&Vec::from_iter(files.iter().map(|file| (file.name.clone(), text(file)))))
        };
        let (golden, testbench) = (joined(&design, &self.twin.text), joined(&others, &self.twin.text));
        Some(TaskCode { buggy: joined(&design, &buggy.text), golden, testbench, ..TaskCode::default() })
    }
}

fn has(files: &[&File], file: &File) -> bool {
    files.iter().any(|other| other.name == file.name)
}

fn attempts(folder: &Path, name: &str, files: &[File], spec: &mut TaskSpec) -> Result<Vec<TaskCode>, String> {
    let buggy = File::read(folder, name)?;
    let (_, module) = buggy.code.modules().next().ok_or("it has no module")?;
    let likeness = |file: &&File| {
        (
            file.name.bytes().zip(name.bytes()).take_while(|(ours, theirs)| ours == theirs).count(),
            std::cmp::Reverse(file.name.len()),
        )
    };
    let twin = files.iter().filter(|file| file.declares(module)).max_by_key(likeness);
    let correct = Correct {
        files,
        twin: twin.ok_or(format!("no correct file that can be used beside it has the module `{module}`"))?,
    };
    let mut testbenches = Vec::from_iter(files.iter().filter(|file| file.is_testbench()));
    // The testbench that needs the least is the closest to the bug.
    testbenches.sort_by_cached_key(|file| (correct.needed_by(file).len(), file.name.len()));
    let found = Vec::from_iter(
        testbenches.into_iter().filter_map(|file| correct.task_code(file, &buggy)).take(MOST_TESTBENCHES),
    );
    spec.description = describe_unknown_bug("the design");
    spec.difficulty = found.first().map(|code| difficulty_of(&code.golden)).unwrap_or_default();
    spec.hint = format!("Look in {module}.");
    Ok(found)
}

pub fn problems(folder: &Path, names: &[String]) -> Vec<Problem> {
    let (buggy, others): (Vec<_>, Vec<_>) = names.iter().partition(|name| is_buggy(name));
    let files = Vec::from_iter(
        others.into_iter().filter(|_| !buggy.is_empty()).filter_map(|name| File::read(folder, name).ok()),
    );
    // The designs of one folder share their parts, so they count as one.
    let design =
        std::path::absolute(folder).ok().and_then(|path| Some(path.file_name()?.to_string_lossy().into_owned()));
    let problem = |file: &String| {
        let name = file.rsplit_once('.').map_or(file.as_str(), |(stem, _)| stem).to_owned();
        let (symptom, bug_type) = (ONE_BUG.to_owned(), "imported".to_owned());
        let mut spec = TaskSpec { name, design: design.clone(), symptom, bug_type, ..TaskSpec::default() };
        Problem { path: folder.join(file), attempts: attempts(folder, file, &files, &mut spec), spec }
    };
    buggy.into_iter().map(problem).collect()
}
