//! Reads and writes the folder that holds a task.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use include_dir::Dir;

use super::spec::{FORMAT, TaskKind, TaskSpec};
use super::{Task, TaskCode, normalise_lines};
use crate::error::bad_input;
use crate::store::{MARK, atomic, json};
use crate::verilog;

/// Tasks are written to this folder and read from it, unless the user names another.
pub const DEFAULT_FOLDER: &str = "bitmoth-tasks";
pub const SPEC_FILE: &str = "task.json";
// Each of these parts is a file with `.v` after its name, or a folder of files.
const BUGGY: &str = "design_buggy";
pub const GOLDEN: &str = "design_golden";
pub const TESTBENCH: &str = "testbench";
const SOLUTION: &str = "testbench_golden";
const HIDDEN: &str = "testbench_hidden";
// Each file in these folders is a whole design.
const MUTANTS: &str = "mutants";
const ALTERNATIVES: &str = "alternatives";

pub enum TaskFolder<'f> {
    OnDisk(&'f Path),
    Bundled(&'f Dir<'f>),
}

/// Makes one text of several files, each given by its name and its text.
pub fn join_files(files: &[(String, String)]) -> String {
    match files {
        [(_, text)] => text.clone(),
        _ => Vec::from_iter(files.iter().map(|(name, text)| format!("// ---- {} ----\n{text}", name.escape_debug())))
            .join("\n"),
    }
}

impl TaskFolder<'_> {
    fn path(&self) -> &Path {
        match self {
            Self::OnDisk(path) => path,
            Self::Bundled(folder) => folder.path(),
        }
    }

    fn file(&self, name: &str) -> Result<Option<String>> {
        let path = self.path().join(name);
        let text = match self {
            Self::OnDisk(_) => path.is_file().then(|| json::read_text(&path)).transpose()?,
            Self::Bundled(folder) => folder.get_file(path).and_then(|file| file.contents_utf8()).map(str::to_owned),
        };
        Ok(text.as_deref().map(normalise_lines))
    }

    /// Returns the name and the text of each Verilog file in the folder `inner`, in the order of their names.
    fn files_in(&self, inner: &str) -> Result<Vec<(String, String)>> {
        let Self::OnDisk(path) = self else { return Ok(Vec::new()) };
        let entries = fs::read_dir(path.join(inner)).into_iter().flatten().flatten();
        let mut names = Vec::from_iter(entries.map(|entry| entry.file_name().to_string_lossy().into_owned()));
        names.retain(|name| verilog::is_source(name) && !name.starts_with('.'));
        names.sort();
        names
            .into_iter()
            .map(|name| Ok((name.clone(), self.file(&format!("{inner}/{name}"))?.unwrap_or_default())))
            .collect()
    }

    fn part(&self, name: &str) -> Result<Option<String>> {
        match self.file(&format!("{name}.v"))? {
            None => Ok(Some(join_files(&self.files_in(name)?)).filter(|text| !text.is_empty())),
            text => Ok(text),
        }
    }

    pub fn read(&self) -> Result<Task> {
        let (folder, path) = (self.path(), self.path().join(SPEC_FILE));
        let mut spec: TaskSpec = json::parse_versioned(&path, &self.file(SPEC_FILE)?.unwrap_or_default(), FORMAT)?;
        if spec.name.is_empty() {
            spec.name = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        }
        let required = |name: &str| {
            let all = format!("{SPEC_FILE}, {BUGGY}.v, {GOLDEN}.v and {TESTBENCH}.v");
            self.part(name)?.ok_or_else(|| bad_input!("{} has no {name}.v; a task needs {all}", folder.display()))
        };
        let designs = |inner| anyhow::Ok(self.files_in(inner)?.into_iter().map(|(_, text)| text).collect());
        let code = TaskCode {
            buggy: required(BUGGY)?,
            golden: required(GOLDEN)?,
            testbench: required(TESTBENCH)?,
            solution: self.part(SOLUTION)?,
            hidden: self.part(HIDDEN)?,
            mutants: designs(MUTANTS)?,
            alternatives: designs(ALTERNATIVES)?,
        };
        let task = Task::new(spec, code).map_err(|error| bad_input!("{}: {error}", folder.display()))?;
        if task.spec.kind == TaskKind::Repair && task.spec.expected_sim_output.is_empty() && !task.spec.self_checking {
            return Err(bad_input!(
                "{} has no `expected_sim_output`; give the lines that {GOLDEN}.v makes the testbench print, or set `self_checking`",
                path.display()
            ));
        }
        Ok(task)
    }
}

impl Task {
    pub fn is_in(tasks_folder: &Path, name: &str) -> bool {
        tasks_folder.join(name).join(SPEC_FILE).exists()
    }

    /// Writes the task into a new folder in `tasks_folder`, whole or not at all.
    pub fn write(&self, tasks_folder: &Path) -> Result<PathBuf> {
        let (folder, code) = (tasks_folder.join(self.name()), &self.code);
        let attempt = || {
            if !tasks_folder.exists() {
                fs::create_dir_all(tasks_folder)?;
                // The mark keeps these copies of the design out of campaigns.
                fs::write(tasks_folder.join(MARK), "tasks\n")?;
                fs::write(tasks_folder.join("FUSESOC_IGNORE"), "")?;
            }
            let mut files = vec![
                (BUGGY.to_owned(), &code.buggy),
                (GOLDEN.to_owned(), &code.golden),
                (TESTBENCH.to_owned(), &code.testbench),
            ];
            files.extend(code.hidden.iter().map(|text| (HIDDEN.to_owned(), text)));
            for (inner, designs) in [(MUTANTS, &code.mutants), (ALTERNATIVES, &code.alternatives)] {
                files.extend(designs.iter().zip(1..).map(|(text, number)| (format!("{inner}/{number}"), text)));
            }
            for (name, text) in files {
                let path = folder.join(name + ".v");
                fs::create_dir_all(path.parent().unwrap_or(&folder))?;
                fs::write(path, text)?;
            }
            // This file comes last, because a folder counts as a task as soon as the file exists.
            let spec = TaskSpec { format: FORMAT, ..self.spec.clone() };
            atomic::write_text(&folder.join(SPEC_FILE), &(serde_json::to_string_pretty(&spec)? + "\n"))
        };
        attempt().with_context(|| format!("cannot write the task {}", folder.display()))?;
        Ok(folder)
    }
}
