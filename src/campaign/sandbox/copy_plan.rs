//! Decides, for everything under the design root, whether a sandbox copies it, links to it or leaves it out.
//!
//! Build folders, the last run's results and the far parts of a large repository stay out until the tests ask for them.
//! What is left out is not linked to either, since a clean command would reach the user's files through a link.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::folder_kinds::{is_bookkeeping, is_build_folder, is_cache, is_environment, is_small};
use crate::campaign::Project;
use crate::config::Config;
use crate::store::{FolderKind, MARK, atomic};

/// Everything that bitmoth keeps in its work folder has a name that starts with one of these.
const OWN_FILE_PREFIXES: &[&str] = &[MARK, ".gitignore", "FUSESOC_IGNORE"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ItemKind {
    Folder,
    File,
    /// The sandbox has a symbolic link with this target, which stays within the sandbox.
    Link(PathBuf),
    /// The sandbox links to the original, which is `tracked` if it may hold a part of the design or of the tests.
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
    /// These folders stay empty. A test that looks through one thereby shows that it needs what the original holds.
    pub hollow: HashSet<PathBuf>,
}

impl CopyPlan {
    /// The targets, the files in `mutated` and the folder that commands run in are copied, whatever the config says.
    pub fn of(project: &Project, mutated: &[&str]) -> Self {
        let config = &project.config;
        let targets = config.targets.iter().map(String::as_str).chain(mutated.iter().copied());
        let forced = targets.map(Path::new).chain([config.run_dir.as_path()]).flat_map(Path::ancestors).collect();
        let needs = &project.observed.needs;
        let named = config.arguments.files.iter().chain(&config.arguments.include_dirs).chain(&config.arguments.lists);
        let named = named.chain(&config.copy).chain([&config.path]).filter_map(|path| config.name_of(path));
        let named: Vec<_> = named.chain(config.testbenches.iter().cloned()).map(PathBuf::from).collect();
        let asked_for = needs.paths.iter().chain(&needs.listed).flat_map(|path| path.ancestors()).collect();
        let named = named.iter().flat_map(|path| path.ancestors()).collect();
        let mut walk = PlanningWalk { project, forced, named, asked_for, entered: Vec::new(), plan: Self::default() };
        let is_whole = needs.everything || is_small(&config.root);
        walk.folder(Path::new(""), if is_whole { Share::All } else { Share::Files });
        walk.plan
    }

    /// Returns the path of everything that is not a folder.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.items.iter().filter(|item| item.kind != ItemKind::Folder).map(|item| &*item.path)
    }
}

/// How much of a folder a sandbox takes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Share {
    All,
    /// It takes the files, and of the folders those that the config or the tests lead into.
    Files,
    /// It takes only what the tests have asked for.
    Asked,
}

/// Each set of paths has the folders above them too.
struct PlanningWalk<'p> {
    project: &'p Project,
    /// These are copied, whatever else the config says.
    forced: HashSet<&'p Path>,
    /// The config names these.
    named: HashSet<&'p Path>,
    asked_for: HashSet<&'p Path>,
    /// The walk is inside links that lead to these canonical paths.
    entered: Vec<PathBuf>,
    plan: CopyPlan,
}

impl PlanningWalk<'_> {
    fn folder(&mut self, folder: &Path, share: Share) {
        let real = self.project.config.root.join(folder);
        let mut entries: Vec<_> = fs::read_dir(&real).into_iter().flatten().flatten().collect();
        entries.sort_by_cached_key(fs::DirEntry::file_name);
        if entries.iter().any(|entry| entry.file_name() == MARK) && FolderKind::of(&real) == Some(FolderKind::Work) {
            entries.retain(|entry| {
                !OWN_FILE_PREFIXES.iter().any(|ours| entry.file_name().as_encoded_bytes().starts_with(ours.as_bytes()))
            });
            if entries.is_empty() {
                self.plan.items.pop();
            }
        }
        for entry in entries {
            let path = folder.join(entry.file_name());
            let Some(kind) = entry.file_type().ok().and_then(|found| self.kind_of(&path, found, share)) else {
                continue;
            };
            self.plan.items.push(PlannedItem { path: path.clone(), kind: kind.clone() });
            if kind == ItemKind::Folder {
                let depth = self.entered.len();
                self.entered.extend(entry.path().is_symlink().then(|| entry.path().canonicalize().ok()).flatten());
                let inner = self.share_of(&path, share);
                if inner == Share::Asked {
                    self.plan.hollow.insert(path.clone());
                }
                self.folder(&path, inner);
                self.entered.truncate(depth);
            }
        }
    }

    /// Returns how much to take of `folder`, given how much is taken of the one that holds it.
    fn share_of(&self, folder: &Path, outer: Share) -> Share {
        let (config, is_listed) = (&self.project.config, self.project.observed.needs.listed.contains(folder));
        let (real, is_forced) = (config.root.join(folder), self.forced.contains(folder));
        let is_products =
            outer == Share::Asked || is_build_folder(folder.file_name().unwrap_or_default()) || is_cache(&real);
        let is_wanted = is_forced || self.named.contains(folder) || self.asked_for.contains(folder);
        match outer {
            _ if config.copy.contains(&real) => Share::All,
            _ if is_products && !is_listed && !is_forced => Share::Asked,
            Share::All => Share::All,
            _ if !is_wanted => Share::Asked,
            _ if is_small(&real) => Share::All,
            _ => Share::Files,
        }
    }

    /// Returns `None` for what a sandbox leaves out.
    fn kind_of(&self, path: &Path, found: fs::FileType, share: Share) -> Option<ItemKind> {
        let config = &self.project.config;
        let (real, name) = (config.root.join(path), path.file_name()?);
        if self.forced.contains(path) {
            return Some(if real.is_dir() { ItemKind::Folder } else { ItemKind::File });
        }
        let is_ours = name.as_encoded_bytes().starts_with(atomic::DRAFT_PREFIX.as_bytes())
            || real.parent() == Some(&config.folder)
                && (real == self.project.mutations_path() || real == self.project.waivers_path())
            || found.is_dir() && FolderKind::of(&real) == Some(FolderKind::Results);
        let is_product = share == Share::Asked
            || is_build_folder(name)
            || is_result(config, path)
            || found.is_dir() && is_cache(&real);
        let is_asked_for = self.asked_for.contains(path) || config.copy.iter().any(|kept| kept.starts_with(&real));
        if is_ours || is_bookkeeping(name) || config.exclude.is_match(path) || is_product && !is_asked_for {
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
        Some(if is_environment(&real) { ItemKind::Shared { tracked: false } } else { ItemKind::Folder })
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
                let is_copied = !is_loop && (config.copy.iter().any(|kept| kept == real) || is_small(&end));
                Some(if is_copied { ItemKind::Folder } else { ItemKind::Shared { tracked: true } })
            }
            Ok(end) => Some(if end.is_file() { ItemKind::File } else { ItemKind::Shared { tracked: false } }),
            // A dangling link may lead to something that the build makes.
            Err(_) => within(config.name_of(&real.parent()?.join(fs::read_link(real).ok()?))?),
        }
    }
}

/// Recognises the results of the user's last test run, which must not pass for a mutant's.
pub fn is_result(config: &Config, path: &Path) -> bool {
    let is_log = path.extension().is_some_and(|extension| extension == "log")
        && path.strip_prefix(&config.result_dir).is_ok_and(|rest| config.logs.is_match(rest));
    is_log || path.ends_with("results.xml") || config.output_file.as_deref() == Some(path)
}
