//! Makes the work and results folders. bitmoth marks them, and never writes to one without its mark.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::atomic::DRAFT_PREFIX;
use crate::error::bad_input;
use crate::tools::process::leftovers;

/// A file of this name marks a folder as ours. It holds the folder's kind.
pub const MARK: &str = ".bitmoth";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FolderKind {
    Work,
    Results,
}

#[derive(Debug, Clone)]
pub struct Folder {
    pub path: PathBuf,
    kind: FolderKind,
    /// The usual folder has this name, and could not be used because it is the user's own.
    displaced_from: Option<&'static str>,
}

impl Folder {
    /// Picks the folder without making it: the `given` one, or the usual name in `parent`, or else our own name.
    pub fn choose(parent: &Path, given: Option<&Path>, kind: FolderKind) -> Result<Self> {
        let (usual, key) = (if kind == FolderKind::Work { "sim" } else { "results" }, kind.key());
        let own = parent.join(format!("bitmoth-{usual}"));
        let is_free = |path: &Path| is_marked(path) || path.symlink_metadata().is_err();
        let (path, displaced_from) = match given {
            Some(given) => (given.to_owned(), None),
            None if is_free(&parent.join(usual)) && !is_marked(&own) => (parent.join(usual), None),
            None => (own, Some(usual)),
        };
        if !is_free(&path) && !fs::read_dir(&path).is_ok_and(|mut entries| entries.next().is_none()) {
            let path = path.display();
            return Err(bad_input!("{path} has files that bitmoth did not make; set `{key}` to a new folder"));
        }
        Ok(Self { path, kind, displaced_from })
    }

    /// Makes the folder if it is missing. Returns a note if it has just been made under our own name.
    pub fn create(&self) -> Result<Option<String>> {
        if is_marked(&self.path) {
            return Ok(None);
        }
        // The user may later keep files of their own in `sim/`, so its `.gitignore` hides only ours.
        let (kind, ignored) = match self.kind {
            FolderKind::Work => ("work\n", "/.bitmoth*\n/.gitignore\n/FUSESOC_IGNORE\n"),
            FolderKind::Results => ("results\n", "*\n"),
        };
        let fill = |folder: &Path| {
            fs::create_dir_all(folder)?;
            [(".gitignore", ignored), ("FUSESOC_IGNORE", ""), (MARK, kind)]
                .iter()
                .try_for_each(|(name, text)| fs::write(folder.join(name), text))
        };
        // A half-made folder would pass for the user's own, so it is filled under another name and then renamed.
        let make = || {
            let draft = self.path.with_file_name(format!("{DRAFT_PREFIX}{}{}", leftovers::owner_tag(), kind.trim()));
            leftovers::remove_from(draft.parent().unwrap_or(&draft), DRAFT_PREFIX);
            if self.path.exists() {
                return fill(&self.path);
            }
            let made = fill(&draft).and_then(|()| fs::rename(&draft, &self.path));
            let _ = fs::remove_dir_all(&draft);
            made.or_else(|error| if is_marked(&self.path) { Ok(()) } else { Err(error) })
        };
        make().with_context(|| {
            format!("cannot make {} (`{}` can name another folder)", self.path.display(), self.kind.key())
        })?;
        let note = |usual| format!("{usual}/ is not bitmoth's and stays untouched; using bitmoth-{usual}/ instead");
        Ok(self.displaced_from.map(note))
    }
}

pub(super) fn is_marked(path: &Path) -> bool {
    path.join(MARK).is_file()
}

impl FolderKind {
    /// Returns the config's key for the folder.
    fn key(self) -> &'static str {
        if self == Self::Work { "work_dir" } else { "results_dir" }
    }

    /// Returns the kind of the folder at `path`, if bitmoth made it.
    pub fn of(path: &Path) -> Option<Self> {
        let mark = fs::read_to_string(path.join(MARK)).ok()?;
        Some(if mark.trim() == "work" { Self::Work } else { Self::Results })
    }
}
