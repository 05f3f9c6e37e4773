//! What the tests looked at without reading it: the folders that they listed, and the files that they asked about.
//!
//! A change there may matter or not. A new file in a listed folder may be another test, or a note. So such a change is
//! only a *doubt*, which the next run settles by watching the baseline again.

use std::collections::{BTreeMap, BTreeSet, HashMap};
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

/// Looks at files and folders as a sandbox would have them. Many tests ask about the same ones, so it remembers.
pub struct Disk<'p> {
    project: &'p Project,
    /// These are the files that a sandbox gets.
    files: BTreeSet<PathBuf>,
    names: HashMap<PathBuf, BTreeSet<String>>,
    fingerprints: HashMap<PathBuf, Option<Digest>>,
}

impl<'p> Disk<'p> {
    pub fn of(project: &'p Project, plan: &CopyPlan) -> Self {
        let mut names = HashMap::from([(PathBuf::new(), BTreeSet::new())]);
        for item in &plan.items {
            names.extend((item.kind == ItemKind::Folder).then(|| (item.path.clone(), BTreeSet::new())));
            if let Some(names) = item.path.parent().and_then(|folder| names.get_mut(folder)) {
                names.extend(item.path.file_name().map(text));
            }
        }
        Self { project, files: plan.files().map(Path::to_owned).collect(), names, fingerprints: HashMap::new() }
    }

    fn names_in(&mut self, folder: &Path) -> &BTreeSet<String> {
        let on_disk = || fs::read_dir(self.project.config.root.join(folder)).into_iter().flatten().flatten();
        self.names.entry(folder.to_owned()).or_insert_with(|| on_disk().map(|entry| text(entry.file_name())).collect())
    }

    fn fingerprint(&mut self, path: PathBuf) -> Option<Digest> {
        *self.fingerprints.entry(path).or_insert_with_key(|path| fingerprint(path))
    }
}

impl Surroundings {
    /// `footprint` is that of one test, and `whole` that of all of them.
    pub fn of(disk: &mut Disk<'_>, snapshot: &Snapshot, footprint: &Footprint, whole: &Footprint) -> Self {
        let (project, mut found) = (disk.project, Self::default());
        let root = &project.config.root;
        let listing = |disk: &mut Disk<'_>, folder: &Path| {
            let is_below = |(name, _): &(&PathBuf, _)| name.starts_with(folder);
            let [own, all] = [footprint, whole].map(|of| of.files.range(folder.to_owned()..).take_while(is_below));
            let made = all.filter(|(name, used)| used.is_changed() && name.parent() == Some(folder));
            let read = own.filter(|(name, used)| used.is_read() && name.is_absolute() == folder.is_absolute());
            Listing {
                names: disk.names_in(folder).clone(),
                products: made.filter_map(|(name, _)| name.file_name()).map(text).collect(),
                extensions: read.filter_map(|(name, _)| name.extension()).map(text).collect(),
            }
        };
        for (name, used) in footprint.files.iter().filter(|(name, _)| !whole.is_product(name)) {
            let path = root.join(name);
            if used.is_read() && path.is_dir() {
                found.listed.insert(text(name), listing(disk, name));
            } else if used.examined && !used.is_read() && path != project.config.path {
                let digest = disk.fingerprint(snapshot.folder.join(name)).or_else(|| disk.fingerprint(path));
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

    /// Returns what has changed since. `disk` has the plan of a sandbox made now.
    pub fn doubts(&self, disk: &mut Disk<'_>) -> Vec<Doubt> {
        let (root, mut doubts) = (&disk.project.config.root, Vec::new());
        let mut add = |path: PathBuf, is_likely| doubts.push(Doubt { path, is_likely: is_likely || self.has_mattered });
        for (folder, Listing { names, products, extensions }) in &self.listed {
            let is_likely = |file: &Path| {
                is_code(file)
                    || !may_be_report(file) && file.extension().is_some_and(|found| extensions.contains(&text(found)))
            };
            let changed = disk.names_in(Path::new(folder)).symmetric_difference(names);
            for name in Vec::from_iter(changed.filter(|name| !products.contains(*name)).cloned()) {
                let path = Path::new(folder).join(&name);
                let within = disk.files.range(path.clone()..).take_while(|file| file.starts_with(&path));
                within.filter(|file| is_likely(file)).for_each(|file| add(file.clone(), true));
                add(path.clone(), !names.contains(&name) && is_likely(&path));
            }
        }
        // Another machine has other files outside the design, so only a run asks about those.
        let is_likely = |name: &Path| name.is_relative() && is_code(name);
        let changed = self.examined.iter().filter(|(name, then)| disk.fingerprint(root.join(name)) != Some(**then));
        let appeared = self.absent.iter().filter(|name| root.join(name).exists());
        changed.map(|(name, _)| name).chain(appeared).for_each(|name| add(name.into(), is_likely(Path::new(name))));
        doubts
    }
}
