//! Decides, for everything under the design root, whether a sandbox copies it, links to it or leaves it out.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use super::large_repository;
use super::skipped_folders::{is_cache, is_disposable, is_environment};
use crate::campaign::Project;
use crate::store::{FolderKind, MARK, atomic};
use crate::tools::text::counted;

/// Everything that bitmoth keeps in its work folder has a name that starts with one of these.
const OWN_FILE_PREFIXES: &[&str] = &[MARK, ".gitignore", "FUSESOC_IGNORE"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ItemKind {
    Folder,
    File,
    /// The sandbox has a symbolic link with this target, which stays within the sandbox.
    Link(PathBuf),
    /// The sandbox links to the original. If that is `tracked`, a change to it makes verdicts pending.
    Shared {
        tracked: bool,
    },
}

#[derive(Debug, Clone)]
pub struct PlannedItem {
    /// The path is relative to the design root.
    pub path: PathBuf,
    pub kind: ItemKind,
}

/// Each folder comes before what it holds.
#[derive(Debug, Default)]
pub struct CopyPlan {
    pub items: Vec<PlannedItem>,
    /// These folders of a large repository are named by no command or script.
    pub left_out: Vec<PathBuf>,
}

impl CopyPlan {
    /// The targets, the files in `mutated` and the folder that commands run in are copied, whatever the config says.
    pub fn of(project: &Project, mutated: &[&str]) -> Self {
        let config = &project.config;
        let targets = config.targets.iter().map(String::as_str).chain(mutated.iter().copied());
        let needed = targets.map(Path::new).chain([config.run_dir.as_path()]).flat_map(Path::ancestors).collect();
        let left_out = large_repository::left_out(config, &needed);
        let mut walk = PlanningWalk { project, needed, left_out: &left_out, entered: Vec::new(), items: Vec::new() };
        walk.folder(Path::new(""));
        Self { items: walk.items, left_out }
    }

    /// Returns the path of everything that is not a folder.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.items.iter().filter(|item| item.kind != ItemKind::Folder).map(|item| &*item.path)
    }

    /// Returns a warning about the folders that are `left_out`, if there are any.
    pub fn warning(&self) -> Option<String> {
        let first: Vec<_> = self.left_out.iter().take(4).map(|folder| folder.to_string_lossy()).collect();
        let count = counted(self.left_out.len(), "folder");
        let more = if self.left_out.len() > first.len() { ", …" } else { "" };
        (!first.is_empty()).then(|| format!("the design root is large, so sandboxes leave out {count} that no command or script names ({}{more}); list under `copy` any that the tests need", first.join(", ")))
    }
}

struct PlanningWalk<'p> {
    project: &'p Project,
    needed: HashSet<&'p Path>,
    /// The folders are sorted, for a binary search.
    left_out: &'p [PathBuf],
    /// The walk is inside links that lead to these canonical paths.
    entered: Vec<PathBuf>,
    items: Vec<PlannedItem>,
}

impl PlanningWalk<'_> {
    fn folder(&mut self, folder: &Path) {
        let real = self.project.config.root.join(folder);
        let mut entries: Vec<_> = fs::read_dir(&real).into_iter().flatten().flatten().collect();
        entries.sort_by_cached_key(fs::DirEntry::file_name);
        if entries.iter().any(|entry| entry.file_name() == MARK) && FolderKind::of(&real) == Some(FolderKind::Work) {
            entries.retain(|entry| {
                !OWN_FILE_PREFIXES.iter().any(|ours| entry.file_name().as_encoded_bytes().starts_with(ours.as_bytes()))
            });
            if entries.is_empty() {
                self.items.pop();
            }
        }
        for entry in entries {
            let path = folder.join(entry.file_name());
            let Some(kind) = entry.file_type().ok().and_then(|found| self.kind_of(&path, found)) else { continue };
            self.items.push(PlannedItem { path: path.clone(), kind: kind.clone() });
            if kind == ItemKind::Folder {
                let depth = self.entered.len();
                self.entered.extend(entry.path().is_symlink().then(|| entry.path().canonicalize().ok()).flatten());
                self.folder(&path);
                self.entered.truncate(depth);
            }
        }
    }

    /// Returns `None` for what a sandbox leaves out.
    fn kind_of(&self, path: &Path, found: fs::FileType) -> Option<ItemKind> {
        let config = &self.project.config;
        let real = config.root.join(path);
        let name = path.file_name()?;
        if self.needed.contains(path) {
            return Some(if real.is_dir() { ItemKind::Folder } else { ItemKind::File });
        }
        if is_disposable(name)
            || self.left_out.binary_search_by(|folder| folder.as_path().cmp(path)).is_ok()
            || config.exclude.is_match(path)
            || self.is_output(path, &real, name)
        {
            return None;
        }
        if config.link.is_match(path) {
            return Some(ItemKind::Shared { tracked: true });
        }
        if found.is_symlink() {
            return self.link(path, &real);
        }
        if !found.is_dir() {
            return found.is_file().then_some(ItemKind::File);
        }
        if is_environment(&real) {
            Some(ItemKind::Shared { tracked: false })
        } else {
            (!is_cache(&real)).then_some(ItemKind::Folder)
        }
    }

    /// Recognises our own files, and results of the user's last test run, which must not pass for a mutant's.
    fn is_output(&self, path: &Path, real: &Path, name: &OsStr) -> bool {
        let config = &self.project.config;
        let is_log = path.extension().is_some_and(|extension| extension == "log")
            && path.strip_prefix(&config.result_dir).is_ok_and(|rest| config.logs.is_match(rest));
        is_log
            || name == "results.xml"
            || config.output_file.as_deref() == Some(path)
            || name.as_encoded_bytes().starts_with(atomic::DRAFT_PREFIX.as_bytes())
            || real.parent() == Some(&config.folder)
                && (real == self.project.mutations_path() || real == self.project.waivers_path())
    }

    fn link(&self, path: &Path, real: &Path) -> Option<ItemKind> {
        let config = &self.project.config;
        let folder = path.parent()?;
        let within =
            |name: String| pathdiff::diff_paths(name, folder).map(|text| ItemKind::Link(Path::new(".").join(text)));
        match real.canonicalize() {
            Ok(end) if end.starts_with(&config.root) => within(config.name_of(&end)?),
            Ok(end) if config.root.starts_with(&end) || is_environment(&end) => {
                Some(ItemKind::Shared { tracked: false })
            }
            // A linked folder is copied if possible, since commands could write to the original through a link.
            Ok(end) if end.is_dir() => {
                let is_loop = self.entered.iter().any(|entered| entered.starts_with(&end));
                let is_copied =
                    !is_loop && (config.copy.iter().any(|kept| kept == real) || large_repository::is_small(&end));
                Some(if is_copied { ItemKind::Folder } else { ItemKind::Shared { tracked: true } })
            }
            Ok(end) => Some(if end.is_file() { ItemKind::File } else { ItemKind::Shared { tracked: false } }),
            // A dangling link may lead to something that the build makes.
            Err(_) => within(config.name_of(&real.parent()?.join(fs::read_link(real).ok()?))?),
        }
    }
}
