//! The tasks on offer: the bundled ones, and those in the user's folders.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use include_dir::{Dir, include_dir};

use super::folder::{DEFAULT_FOLDER, SPEC_FILE, TaskFolder};
use super::{Split, Task};
use crate::error::bad_input;
use crate::mutant::Digest;

static BUNDLED: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/tasks");

/// Where tasks are taken from.
#[derive(Debug, Clone, Default, clap::Args)]
pub struct TaskSources {
    /// A folder of tasks, or one task's folder; may be repeated [default: bitmoth-tasks, if it is there]
    #[arg(long = "tasks", value_name = "DIR", global = true)]
    pub folders: Vec<PathBuf>,
    /// Leave out the tasks that come with bitmoth
    #[arg(long, global = true)]
    pub no_bundled: bool,
    /// Only the tasks on this side of the split. No design is on both
    #[arg(long, value_enum, global = true)]
    pub split: Option<Split>,
}

impl TaskSources {
    pub fn only(folders: Vec<PathBuf>) -> Self {
        Self { folders, no_bundled: true, split: None }
    }
}

#[derive(Debug, Default)]
pub struct TaskLibrary {
    /// The tasks are sorted by difficulty, then by name.
    pub tasks: Vec<Arc<Task>>,
    /// A message for each folder that was skipped, with the reason.
    pub problems: Vec<String>,
}

/// Returns the folders that hold a task, among `tasks_folder` and its children.
fn task_folders(tasks_folder: &Path) -> Result<Vec<PathBuf>> {
    let unreadable = |error| bad_input!("cannot read the tasks in {}: {error}", tasks_folder.display());
    let entries = std::fs::read_dir(tasks_folder).map_err(unreadable)?.flatten().map(|entry| entry.path());
    let mut folders: Vec<_> =
        entries.chain([std::path::absolute(tasks_folder)?]).filter(|folder| folder.join(SPEC_FILE).is_file()).collect();
    folders.sort();
    Ok(folders)
}

impl TaskLibrary {
    /// A task from a folder replaces a bundled task of the same name. If two folders use one name, the later wins, and
    /// the earlier is listed in `problems`.
    pub fn load(task_sources: &TaskSources) -> Result<Self> {
        let (mut by_name, mut problems) = (BTreeMap::new(), Vec::new());

        let mut folders = Vec::new();
        for tasks_folder in &task_sources.folders {
            let found = task_folders(tasks_folder)?;
            if found.is_empty() {
                return Err(bad_input!(
                    "neither {} nor a folder in it has a {SPEC_FILE}; name the folder that holds the tasks",
                    tasks_folder.display()
                ));
            }
            folders.extend(found);
        }
        if task_sources.folders.is_empty() {
            folders = task_folders(Path::new(DEFAULT_FOLDER)).unwrap_or_default();
        }
        let (mut seen, mut folder_by_name) = (HashSet::new(), HashMap::new());
        folders.retain(|folder| seen.insert(folder.canonicalize().unwrap_or_else(|_| folder.clone())));
        let bundled = BUNDLED
            .dirs()
            .filter(|_| !task_sources.no_bundled)
            .map(|folder| (TaskFolder::Bundled(folder).read(), None));
        let own = folders.iter().map(|folder| (TaskFolder::OnDisk(folder).read(), Some(folder)));
        for (task, folder) in bundled.chain(own) {
            match task {
                Ok(task) => {
                    let name = task.name().to_owned();
                    if let Some(folder) = folder
                        && let Some(hidden) = folder_by_name.insert(name.clone(), folder)
                    {
                        let (hidden, folder) = (hidden.display(), folder.display());
                        problems.push(format!("{hidden} is passed over, since {folder} is called `{name}` too; change the `name` in one {SPEC_FILE}"));
                    }
                    by_name.insert(name, Arc::new(task));
                }
                Err(error) => problems.push(format!("{error:#}")),
            }
        }
        let mut tasks: Vec<_> = by_name.into_values().collect();
        let has_any = !tasks.is_empty();
        tasks.retain(|task| task_sources.split.is_none_or(|split| task.split() == split));
        if tasks.is_empty() && has_any {
            return Err(bad_input!(
                "every design is on the other side of the split; add tasks of more designs, or leave out --split"
            ));
        } else if tasks.is_empty() {
            let cause = problems.first().map_or("name a folder of them with --tasks", String::as_str);
            return Err(bad_input!("there are no tasks; {cause}"));
        }
        tasks.sort_by_key(|task| {
            ["easy", "medium", "hard"].iter().take_while(|level| **level != task.spec.difficulty).count()
        });
        Ok(Self { tasks, problems })
    }

    pub fn find(&self, name: &str) -> Result<Arc<Task>> {
        if let Some(task) = self.tasks.iter().find(|task| task.name() == name) {
            return Ok(Arc::clone(task));
        }
        let names = self.tasks.iter().map(|task| task.name());
        let nearest = names.min_by_key(|known| (!known.contains(name), strsim::levenshtein(known, name)));
        let (name, nearest) = (crate::tools::text::excerpt(name), nearest.unwrap_or_default());
        Err(bad_input!("no task is called `{name}`; the nearest is `{nearest}`, and `bitmoth tasks list` has them all"))
    }

    /// Picks a task at random. The same `seed` picks the same task from the same library.
    pub fn draw(&self, seed: u64) -> Result<Arc<Task>> {
        let drawn = self.tasks.iter().min_by_key(|task| Digest::of(task.name()).and_number(seed));
        drawn.cloned().ok_or_else(|| bad_input!("there are no tasks"))
    }
}
