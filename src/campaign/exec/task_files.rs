//! Picks from the folder of a formal task the files that are judged or shown.

use std::path::{Path, PathBuf};

use crate::mutant::LogKind;
use crate::store::counterexample;
use crate::store::logs::TASK_FILES;
use crate::tools::profiles::sby::{self, Task, TaskStatus};
use crate::verilog::has_extension;

pub struct TaskFiles<'f> {
    pub name: String,
    junit: &'f Path,
    folder: &'f Path,
    counterexample: Option<PathBuf>,
    read: &'f dyn Fn(&Path) -> String,
}

impl<'f> TaskFiles<'f> {
    /// Returns `None` unless `junit` is the JUnit file of a task.
    pub fn of(junit: &'f Path, read: &'f dyn Fn(&Path) -> String) -> Option<Self> {
        let folder = junit.parent().filter(|folder| has_extension(junit, &["xml"]) && sby::is_task_folder(folder))?;
        let Task { name, counterexample, .. } = Task::from_junit(&read(junit))?;
        let counterexample = counterexample.filter(|file| has_extension(file, &["vcd"]));
        Some(Self { name, junit, folder, counterexample, read })
    }

    /// Returns each file with the name to store it under, in a folder of this `name`. The task's log is among them
    /// unless it `is_printed` too.
    pub fn to_keep(&self, name: &Path, is_printed: bool) -> impl Iterator<Item = (PathBuf, LogKind, String)> {
        let hidden = Path::new(TASK_FILES).join(name);
        let files = [
            (name.join(sby::LOG_FILE), LogKind::Listed, (!is_printed).then_some(sby::LOG_FILE.as_ref())),
            (hidden.join("results.xml"), LogKind::Task, Some(self.junit)),
            (hidden.join(sby::SETTINGS_FILE), LogKind::TaskSettings, Some(sby::SETTINGS_FILE.as_ref())),
            (hidden.join(counterexample::FILE), LogKind::Counterexample, self.counterexample.as_deref()),
        ];
        files.into_iter().filter_map(|(name, kind, file)| Some((name, kind, (self.read)(&self.folder.join(file?)))))
    }

    /// Adds to `task` what only the baseline needs, and so is not stored.
    pub fn complete(&self, task: &mut Task) {
        task.folder = Some(self.folder.to_owned());
        if task.held.is_none() && task.status == TaskStatus::Pass {
            task.take_properties_from(&(self.read)(&self.folder.join(sby::CELLS_FILE)));
        }
    }
}
