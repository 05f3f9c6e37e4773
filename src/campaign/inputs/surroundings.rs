//! What the tests looked at without reading it: the folders that they listed, and the files that they asked about.
//!
//! A change there may matter or not. A new file in a listed folder may be another test, or a note. So such a change is
//! only a *doubt*, which the next run settles by watching the baseline again.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::file_kinds::{is_code, may_be_report};
use crate::campaign::Project;
use crate::campaign::sandbox::{CopyPlan, Footprint, ItemKind, Snapshot};
use crate::mutant::Digest;

/// Paths inside the design root start there, and others are absolute.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Surroundings {
    listed: BTreeMap<String, Listing>,
    /// The tests asked for the size or the time of these, as `make` does for the sources of what is up to date.
    examined: BTreeMap<String, Digest>,
    /// The tests looked for these in vain.
    absent: BTreeSet<String>,
    /// A run has shown that a change here made the tests do something else, so any doubt counts until it is undone.
    pub has_mattered: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Listing {
    names: BTreeSet<String>,
    /// The tests make these, so it does not matter whether the user's own run has left them.
    products: BTreeSet<String>,
    /// The tests read files with these extensions, in the folder or below it.
    extensions: BTreeSet<String>,
}

pub struct Doubt {
    pub path: PathBuf,
    /// The file is of a kind that tests use, so verdicts count as pending until a run has settled the doubt.
    pub is_likely: bool,
}

fn text(part: impl AsRef<Path>) -> String {
    part.as_ref().to_string_lossy().into_owned()
}

/// Returns a digest of a file's content, or of its size and time if it is too large to be read for every report.
pub fn fingerprint(path: &Path) -> Option<Digest> {
    match path.metadata().ok().filter(fs::Metadata::is_file)? {
        file if file.len() >= 64 << 20 => {
            Some(Digest::default().and_number(file.len()).and_number(file.mtime() as u64))
        }
        _ => fs::read(path).ok().map(Digest::of),
    }
}

/// Lists folders as a sandbox would have them.
struct Folders<'p> {
    root: &'p Path,
    planned: BTreeMap<&'p Path, BTreeSet<String>>,
}

impl<'p> Folders<'p> {
    fn of(project: &'p Project, plan: &'p CopyPlan) -> Self {
        let mut planned = BTreeMap::from([(Path::new(""), BTreeSet::new())]);
        for item in &plan.items {
            planned.extend((item.kind == ItemKind::Folder).then(|| (item.path.as_path(), BTreeSet::new())));
            if let Some(names) = item.path.parent().and_then(|folder| planned.get_mut(folder)) {
                names.extend(item.path.file_name().map(text));
            }
        }
        Self { root: &project.config.root, planned }
    }

    fn names_in(&self, folder: &Path) -> BTreeSet<String> {
        let on_disk = || fs::read_dir(self.root.join(folder)).into_iter().flatten().flatten();
        self.planned.get(folder).cloned().unwrap_or_else(|| on_disk().map(|entry| text(entry.file_name())).collect())
    }
}

impl Surroundings {
    /// `own_folder` is one that bitmoth itself looks through for tests.
    pub fn of(project: &Project, snapshot: &Snapshot, footprint: &Footprint, own_folder: &Path) -> Self {
        let (root, folders) = (&project.config.root, Folders::of(project, &snapshot.plan));
        let mut found = Self::default();
        let listing = |folder: &Path| {
            let below = || footprint.files.range(folder.to_owned()..).take_while(|(name, _)| name.starts_with(folder));
            let made = below().filter(|(name, used)| used.is_changed() && name.parent() == Some(folder));
            let read = below().filter(|(name, used)| used.is_read() && name.is_absolute() == folder.is_absolute());
            Listing {
                names: folders.names_in(folder),
                products: made.filter_map(|(name, _)| name.file_name()).map(text).collect(),
                extensions: read.filter_map(|(name, _)| name.extension()).map(text).collect(),
            }
        };
        found.listed.insert(text(own_folder), listing(own_folder));
        for (name, used) in footprint.files.iter().filter(|(name, _)| !footprint.is_product(name)) {
            let path = root.join(name);
            if used.is_read() && path.is_dir() {
                found.listed.insert(text(name), listing(name));
            } else if used.examined && !used.is_read() && path != project.config.path {
                let digest = fingerprint(&snapshot.folder.join(name)).or_else(|| fingerprint(&path));
                found.examined.extend(digest.map(|digest| (text(name), digest)));
            } else if (used.read_in_vain || used.examined_in_vain) && !used.is_read() && !path.exists() {
                found.absent.insert(text(name));
            }
        }
        found
    }

    /// Returns the files that the tests have asked about and found.
    pub fn examined(&self) -> impl Iterator<Item = &String> {
        self.examined.keys()
    }

    /// Whether a file that the tests ask for by name has come or gone. `fresh` shows what they ask for now.
    pub fn has_other_answer_than(&self, fresh: &Self, root: &Path) -> bool {
        self.absent.iter().any(|name| root.join(name).exists())
            || self.examined.keys().any(|name| fresh.absent.contains(name))
    }

    /// Returns what has changed since. `plan` is that of a sandbox made now.
    pub fn doubts(&self, project: &Project, plan: &CopyPlan) -> Vec<Doubt> {
        let (root, folders, mut doubts) = (&project.config.root, Folders::of(project, plan), Vec::new());
        let mut add = |path: PathBuf, is_likely| doubts.push(Doubt { path, is_likely: is_likely || self.has_mattered });
        for (folder, Listing { names, products, extensions }) in &self.listed {
            let is_likely = |file: &Path| {
                is_code(file)
                    || !may_be_report(file) && file.extension().is_some_and(|found| extensions.contains(&text(found)))
            };
            let now = folders.names_in(Path::new(folder));
            for name in now.symmetric_difference(names).filter(|name| !products.contains(*name)) {
                let path = Path::new(folder).join(name);
                let within = plan.files().filter(|file| file.starts_with(&path) && is_likely(file));
                within.for_each(|file| add(file.to_owned(), true));
                add(path.clone(), now.contains(name) && is_likely(&path));
            }
        }
        // Another machine has other files outside the design, so only a run asks about those.
        let is_likely = |name: &Path| name.is_relative() && is_code(name);
        let changed = self.examined.iter().filter(|(name, then)| fingerprint(&root.join(name)) != Some(**then));
        let appeared = self.absent.iter().filter(|name| root.join(name).exists());
        changed.map(|(name, _)| name).chain(appeared).for_each(|name| add(name.into(), is_likely(Path::new(name))));
        doubts
    }
}
