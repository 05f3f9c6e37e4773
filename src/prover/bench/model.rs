//! Has Yosys build the model of a formal task again, by the task's own scripts, with or without a mutant.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use indexmap::IndexSet;
use tokio::sync::OnceCell;

use crate::mutant::{Digest, Mutant, Source};
use crate::prover::{Prover, yosys};
use crate::tools::process::End;
use crate::tools::profiles::sby::TaskSettings;
use crate::tools::profiles::yosys::{YosysModule, modules_in};
use crate::tools::text;
use crate::verilog::filelist::SimulatorArguments;

/// A file among those that the task has given to Yosys.
pub struct BenchFile {
    /// The task's script knows it by this path.
    pub path: PathBuf,
    /// A copy of a file of the project has that file's name.
    pub source: Arc<Source>,
    pub is_copy: bool,
}

/// One formal task, as SymbiYosys has set it up.
pub struct Bench {
    pub task: String,
    pub settings: TaskSettings,
    pub files: Vec<BenchFile>,
    /// This command starts the task's own Yosys.
    yosys: String,
    /// These commands are the user's, and read the design.
    pub(super) reading: Vec<String>,
    /// These turn it into a machine that takes one step at a time.
    pub(super) preparing: Vec<String>,
    /// Each of these lists writes that machine for some engine.
    pub(super) writing: Vec<Vec<String>>,
    pub(super) original_cone: OnceCell<Option<Digest>>,
}

pub(super) type Modules = HashMap<String, YosysModule>;

/// Returns the commands of one of a task's scripts, without those that only hand the design from one to the next.
fn commands(script: &str) -> Vec<String> {
    let hands_on = |line: &&str| {
        let words = ["read_rtlil design", "write_rtlil ../model/", "write_jny "];
        words.iter().any(|start| line.starts_with(start))
    };
    script.lines().filter(|line| !hands_on(line) && !line.starts_with('#')).map(str::to_owned).collect()
}

impl Bench {
    /// The `scripts` are those of the task's folder `model`, by their names without an ending.
    pub fn new(
        task: String,
        settings: TaskSettings,
        yosys: String,
        mut scripts: BTreeMap<String, String>,
        files: Vec<BenchFile>,
    ) -> Option<Self> {
        let (reading, preparing) = (commands(&scripts.remove("design")?), commands(&scripts.remove("design_prep")?));
        let writing = scripts.values().map(|script| commands(script)).collect();
        Some(Self { task, settings, files, yosys, reading, preparing, writing, original_cone: OnceCell::new() })
    }

    pub fn with_yosys_of(self, other: &Self) -> Self {
        Self { yosys: other.yosys.clone(), ..self }
    }

    /// Returns the names of the project's files of which the task has copies.
    pub fn originals(&self) -> impl Iterator<Item = &str> {
        self.files.iter().filter(|file| file.is_copy).map(|file| file.source.path())
    }

    /// Returns the file that Yosys knows by this `path`.
    pub fn file(&self, path: &str) -> Option<&BenchFile> {
        self.files.iter().find(|file| file.path == Path::new(path.trim_start_matches("./")))
    }

    /// Tasks with the same digest have the same model, but for the kinds of property that they check.
    pub fn digest(&self) -> Digest {
        let commands = self.reading.iter().chain(&self.preparing).filter(|line| !line.ends_with("-remove"));
        let start = commands.fold(Digest::of([u8::from(self.settings.has_constraint_file)]), Digest::and);
        self.files.iter().fold(start, |digest, file| digest.and_digest(file.source.digest()))
    }

    /// Returns the project's files that the script names, and the macros that it defines.
    pub fn arguments(&self) -> SimulatorArguments {
        let (mut files, mut defines) = (IndexSet::new(), IndexSet::new());
        let commands = self.reading.iter().flat_map(|line| line.split(" #").next().unwrap_or_default().split(';'));
        for command in commands
            .filter(|command| ["read", "verific", "verilog_de"].iter().any(|start| command.trim().starts_with(start)))
        {
            let (mut words, defines_all) = (command.split_whitespace().skip(1), command.contains("-define"));
            while let Some(word) = words.next() {
                match word.strip_prefix("-D") {
                    Some("") => defines.extend(words.next()),
                    Some(define) => defines.extend([define]),
                    None if defines_all && !word.starts_with(['-', '+']) => defines.extend([word]),
                    None => files.extend(
                        self.file(word.trim_matches('"')).filter(|file| file.is_copy).map(|file| file.source.path()),
                    ),
                }
            }
        }
        // Yosys defines this macro by itself.
        let has_own_macro = self.files.iter().any(|file| memchr::memmem::find(file.source.bytes(), b"YOSYS").is_some());
        defines.extend(has_own_macro.then_some("YOSYS"));
        let folders: IndexSet<_> = self.originals().filter_map(|name| Path::new(name).parent()).collect();
        SimulatorArguments {
            files: files.into_iter().map(PathBuf::from).collect(),
            defines: defines.into_iter().map(str::to_owned).collect(),
            include_dirs: folders.into_iter().map(Path::to_owned).collect(),
            ..SimulatorArguments::default()
        }
    }

    /// Runs the `commands` on the task's files, with the `mutant` in them. Returns the design, or why there is none.
    pub(super) async fn build(
        &self,
        mutant: Option<&Mutant>,
        commands: &[String],
        prover: &Prover<'_>,
    ) -> Result<Result<Modules, String>> {
        let scratch = crate::tools::scratch()?;
        let folder = scratch.path().join("src");
        std::fs::create_dir(scratch.path().join("model"))?;
        for BenchFile { path, source, is_copy } in &self.files {
            let (path, mutated) =
                (folder.join(path), mutant.filter(|mutant| *is_copy && mutant.source.path() == source.path()));
            std::fs::create_dir_all(path.parent().unwrap_or(&folder))?;
            std::fs::write(path, mutated.map_or_else(|| source.bytes().to_vec(), Mutant::apply))?;
        }
        std::fs::create_dir_all(&folder)?;
        std::fs::write(
            scratch.path().join("model/script.ys"),
            commands.join("\n") + "\nwrite_json ../model/design.json\n",
        )?;
        let command = format!("cd src && {} -q ../model/script.ys", self.yosys);
        Ok(match yosys::run(&command, scratch.path(), prover.limit, prover.cancel).await? {
            (End::Exited(0), _) => {
                let json = std::fs::read(scratch.path().join("model/design.json"))?;
                tokio::task::block_in_place(|| modules_in(&json)).map_err(|_| "Yosys's model cannot be read".to_owned())
            }
            (End::Exited(_), log) => Err(format!(
                "Yosys cannot build the model of `{}` again: {}",
                self.task,
                text::excerpt(text::tail(&log, 1))
            )),
            _ => Err(format!("Yosys needs too much time or memory for the model of `{}`", self.task)),
        })
    }
}

pub(super) fn top_of(modules: &Modules) -> Option<&YosysModule> {
    modules.values().find(|module| module.attributes.contains_key("top"))
}

pub(super) fn lines(script: &str) -> Vec<String> {
    script.split("; ").map(str::to_owned).collect()
}
