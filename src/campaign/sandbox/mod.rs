//! A sandbox is a worker's private copy of the design.
//!
//! Before every run the copy is put back as the snapshot has it, and all that commands made in it
//! is removed. No build, result file or stamp can then carry over from one mutant to the next,
//! whatever the user's Makefile knows about its dependencies.

mod copy_plan;
mod folder_kinds;
mod footprint;
mod git;
mod redirect;
mod snapshot;
pub mod unwatched;

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

pub use copy_plan::{CopyPlan, ItemKind, PlannedItem};
pub use footprint::{Footprint, Places};
pub use redirect::Redirect;
pub use snapshot::{Snapshot, script_at};
use walkdir::WalkDir;

use crate::config::{Config, git_top};
use crate::{encoding, verilog};

/// A file's stamp changes whenever the file is written or replaced.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Stamp {
    Folder,
    Other { inode: u64, length: u64, modified: (i64, i64), changed: (i64, i64) },
}

impl Stamp {
    fn of(metadata: &fs::Metadata) -> Self {
        if metadata.is_dir() {
            return Self::Folder;
        }
        let modified = (metadata.mtime(), metadata.mtime_nsec());
        let changed = (metadata.ctime(), metadata.ctime_nsec());
        Self::Other { inode: metadata.ino(), length: metadata.len(), modified, changed }
    }
}

pub struct Sandbox {
    /// This folder holds `root`, so that a command which writes to `..` still stays in its own sandbox.
    home: PathBuf,
    /// This is the copy of the design root.
    pub root: PathBuf,
    design_root: PathBuf,
    /// Another one takes effect with the next reset.
    pub snapshot: Arc<Snapshot>,
    /// These are the files and folders that `restore` leaves alone.
    placed: HashMap<PathBuf, Stamp>,
    /// Commands have written these since the last `restore`. Each has the stamp that it was last seen with.
    seen: HashMap<PathBuf, Stamp>,
    /// A build has made this part of `placed`.
    kept: HashSet<PathBuf>,
    /// The last command has left exactly what is `placed`, so the next walk over all files can be skipped.
    is_untouched: bool,
}

impl Sandbox {
    /// Returns where a sandbox at `home` has its copy of the design root: as deep as the root lies in its repository.
    pub fn root_in(config: &Config, home: &Path) -> PathBuf {
        let top = git_top(&config.root).unwrap_or(&config.root);
        home.join(config.root.strip_prefix(top.parent().unwrap_or(top)).unwrap_or(Path::new("design")))
    }

    /// Makes the folder; [`Self::reset`] fills it.
    pub fn create(config: &Config, snapshot: Arc<Snapshot>, home: PathBuf) -> io::Result<Self> {
        let root = Self::root_in(config, &home);
        fs::create_dir_all(&root)?;
        if let Some(top) = git_top(&config.root) {
            git::init_like(top, &home.join(top.file_name().unwrap_or_default()))?;
        }
        let placed = root.ancestors().map(|folder| (folder.to_owned(), Stamp::Folder)).collect();
        Ok(Self {
            home,
            root,
            design_root: config.root.clone(),
            snapshot,
            placed,
            seen: HashMap::new(),
            kept: HashSet::new(),
            is_untouched: false,
        })
    }

    /// Walks everything in the sandbox but its git repository, parents first.
    fn walk(&self) -> walkdir::FilterEntry<impl FnMut(&walkdir::DirEntry) -> bool + use<>> {
        let walk = WalkDir::new(&self.home).min_depth(1).into_iter();
        walk.filter_entry(|entry| entry.depth() != 2 || entry.file_name() != ".git")
    }

    /// Puts everything back as the snapshot has it.
    pub fn reset(&mut self) -> io::Result<()> {
        self.kept.drain().for_each(|path| _ = self.placed.remove(&path));
        self.is_untouched = false;
        self.restore()
    }

    /// Makes all that was written since the last reset a part of what [`Self::restore`] leaves.
    pub fn keep(&mut self) {
        self.kept.extend(self.seen.keys().cloned());
        self.placed.extend(self.seen.drain());
    }

    /// Stops keeping the files that have been written again since [`Self::keep`].
    pub fn release_rewritten(&mut self) {
        let changed: Vec<_> = self.kept.iter().filter(|path| !self.is_as_placed(path)).cloned().collect();
        for path in changed {
            self.kept.remove(&path);
            self.placed.remove(&path);
        }
    }

    pub fn is_kept_whole(&self) -> bool {
        self.is_untouched || self.kept.iter().all(|path| self.is_as_placed(path))
    }

    fn is_as_placed(&self, path: &Path) -> bool {
        path.symlink_metadata().is_ok_and(|metadata| self.placed.get(path) == Some(&Stamp::of(&metadata)))
    }

    /// Puts everything back as the snapshot has it, apart from what is kept.
    pub fn restore(&mut self) -> io::Result<()> {
        if std::mem::take(&mut self.is_untouched) && !self.kept.is_empty() {
            return Ok(());
        }
        let mut intact = HashSet::with_capacity(self.placed.len());
        let mut entries = self.walk();
        while let Some(entry) = entries.next() {
            let entry = entry?;
            if self.placed.get(entry.path()) == Some(&Stamp::of(&entry.path().symlink_metadata()?)) {
                intact.insert(entry.into_path());
            } else if entry.file_type().is_dir() {
                entries.skip_current_dir();
                remove_tree(entry.path())?;
            } else {
                fs::remove_file(entry.path())?;
            }
        }
        self.seen.clear();
        fs::create_dir_all(&self.root)?;
        let snapshot = Arc::clone(&self.snapshot);
        let now = SystemTime::now();
        for item in &snapshot.plan.items {
            let path = self.root.join(&item.path);
            // Sources are newer than any product that came with the design or that is kept elsewhere,
            // and targets are newer than sources that are generated from them.
            let is_target = snapshot.targets.contains(&item.path);
            let touched =
                (self.kept.is_empty() && item.kind == ItemKind::File && (is_target || verilog::is_source(&item.path)))
                    .then(|| now - Duration::from_millis(if is_target { 1 } else { 2 }));
            if !intact.contains(&path) {
                self.place(item, &path)?;
            } else if touched.is_none() {
                continue;
            }
            if item.kind == ItemKind::File {
                let modified = touched.map_or_else(|| snapshot.folder.join(&item.path).metadata()?.modified(), Ok)?;
                File::open(&path)?.set_modified(modified)?;
            }
            let stamp = Stamp::of(&path.symlink_metadata()?);
            self.placed.insert(path, stamp);
        }
        Ok(())
    }

    /// Writes `content` with its paths redirected here. Verilog loses its byte-order mark, which simulators reject.
    fn write_adapted(&self, path: &Path, content: &[u8]) -> io::Result<()> {
        let content = if verilog::is_source(path) { encoding::without_bom(content) } else { content.into() };
        fs::write(path, self.snapshot.redirect.apply(&content, &self.root))
    }

    fn place(&self, item: &PlannedItem, path: &Path) -> io::Result<()> {
        let from = self.snapshot.folder.join(&item.path);
        match &item.kind {
            ItemKind::Folder => fs::create_dir(path),
            ItemKind::Link(text) => symlink(text, path),
            ItemKind::Shared { .. } => symlink(self.design_root.join(&item.path), path),
            ItemKind::File if self.snapshot.adapted.contains(&item.path) => {
                self.write_adapted(path, &fs::read(&from)?)?;
                fs::set_permissions(path, from.metadata()?.permissions())
            }
            ItemKind::File => reflink_copy::reflink_or_copy(&from, path).map(drop),
        }
    }

    /// Replaces a target, named from the design root, until the next reset.
    pub fn write(&mut self, name: &str, content: &[u8]) -> io::Result<()> {
        let path = self.root.join(name);
        let nearest = path.ancestors().skip(1).find_map(|folder| folder.canonicalize().ok()).unwrap_or_default();
        if !nearest.starts_with(self.home.canonicalize()?) {
            return Err(io::Error::other("a link leads from there to your own files; take its folder out of `link`"));
        }
        fs::create_dir_all(path.parent().unwrap_or(&path))?;
        // The copy may be read-only, as the original is.
        fs::remove_file(&path)
            .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })?;
        self.write_adapted(&path, content)?;
        // The kernel's own stamp may be a tick behind the one that `reset` gave the other sources.
        File::open(&path)?.set_modified(SystemTime::now())?;
        self.seen.insert(path.clone(), Stamp::of(&path.metadata()?));
        Ok(())
    }

    /// Returns the absolute paths and the sizes of the files that commands have written since the last call.
    pub fn newly_written(&mut self) -> Vec<(PathBuf, u64)> {
        let (mut written, mut intact, mut is_changed) = (Vec::new(), 0, false);
        for entry in self.walk().flatten() {
            let Ok(metadata) = entry.path().symlink_metadata() else { continue };
            let stamp = Stamp::of(&metadata);
            if self.placed.get(entry.path()) == Some(&stamp) {
                intact += 1;
                continue;
            }
            is_changed = true;
            if self.seen.insert(entry.path().to_owned(), stamp) != Some(stamp) && metadata.is_file() {
                written.push((entry.into_path(), metadata.len()));
            }
        }
        // `placed` also has the home and the folders above it, which the walk leaves out.
        self.is_untouched =
            !is_changed && self.seen.is_empty() && intact + self.home.ancestors().count() == self.placed.len();
        written.sort();
        written
    }

    /// Redirects to this sandbox the paths in `command` that lead into the design.
    pub fn command(&self, command: &str) -> String {
        self.snapshot.redirect.command(command, &self.root)
    }

    /// Returns the changes to our environment that keep commands in this sandbox.
    pub fn environment(&self) -> Vec<(OsString, Option<OsString>)> {
        let redirected =
            self.snapshot.redirect.variables(&self.root).into_iter().map(|(name, value)| (name, Some(value)));
        // A `make` that started bitmoth must not pass its flags and job server on to the user's.
        let is_under_make = std::env::var_os("MAKELEVEL").is_some();
        let of_make = ["MAKEFLAGS", "MFLAGS", "MAKELEVEL"].into_iter().filter(|_| is_under_make);
        let removed = git::VARIABLES.into_iter().chain(of_make);
        let ceiling = ("GIT_CEILING_DIRECTORIES".into(), Some(self.home.clone().into()));
        redirected.chain(removed.map(|name| (name.into(), None))).chain([ceiling]).collect()
    }
}

/// Removes a folder, even if a tool has made parts of it read-only.
pub fn remove_tree(folder: &Path) -> io::Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            for entry in WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_dir()) {
                fs::set_permissions(entry.path(), fs::Permissions::from_mode(0o700))?;
            }
            fs::remove_dir_all(folder)
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result,
    }
}
