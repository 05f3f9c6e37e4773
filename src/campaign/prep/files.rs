//! Finds, names and reads the files of a project that has no config yet.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use walkdir::{DirEntry, WalkDir};

use crate::config::git_top;
use crate::encoding;
use crate::store::MARK;

/// Larger files are netlists or memories.
const MAX_FILE_BYTES: u64 = 16 << 20;

pub fn relative_name(folder: &Path, path: &Path) -> String {
    pathdiff::diff_paths(path, folder).unwrap_or_default().to_string_lossy().into_owned()
}

/// Returns the file's text, which is empty if the file cannot be read.
pub fn read_text(path: &Path) -> String {
    encoding::decode(std::fs::read(path).unwrap_or_default())
}

/// Returns the files under `folder`, apart from hidden, generated and installed ones.
pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let is_wanted = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_generated = || {
            ["obj_dir", "sim_build", "build", "node_modules"].contains(&&*name)
                || [MARK, "pyvenv.cfg", "CACHEDIR.TAG"].iter().any(|mark| entry.path().join(mark).exists())
                || crate::tools::profiles::sby::is_task_folder(entry.path())
        };
        entry.depth() == 0 || !(name.starts_with('.') || entry.file_type().is_dir() && is_generated())
    };
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_wanted).flatten();
    let is_small_file =
        |path: &PathBuf| path.metadata().is_ok_and(|file| file.is_file() && file.len() < MAX_FILE_BYTES);
    entries.map(DirEntry::into_path).filter(is_small_file).collect()
}

/// Whether `path` is in the project of `folder`, which is its git repository, or else the folder two levels up.
pub fn is_in_project(folder: &Path, path: &Path) -> bool {
    let above = || folder.ancestors().take(3).filter(|above| above.components().count() > 2).last();
    path.starts_with(git_top(folder).or_else(above).unwrap_or(folder))
}

pub fn is_test_path(name: &str) -> bool {
    static TEST_PATH: LazyLock<Regex> = crate::pattern!(
        r"(?i)(?:^|/)(?:tbs?|tests?|testbench(?:es)?|bench|verif|verification|dv|sim|formal)/|(?:^|/)(?:tb|testbench)[_.]|_(?:tb|testbench|test|bfm)\.\w+$"
    );
    TEST_PATH.is_match(name)
}
