//! Recognises the folders that a sandbox never copies.

use std::ffi::OsStr;
use std::path::Path;

use crate::store::{FolderKind, MARK};
use crate::tools::profiles::PROFILES;

/// Whether `folder` is left out, or used where it is, whatever the config says.
pub fn is_never_copied(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default();
    is_disposable(name)
        || name.as_encoded_bytes().starts_with(MARK.as_bytes())
        || is_environment(folder)
        || is_cache(folder)
}

/// Whether a folder of this `name` only ever holds version control's data, or what a build makes again.
pub fn is_disposable(name: &OsStr) -> bool {
    let built = PROFILES.iter().flat_map(|profile| profile.build_folders);
    [".git", ".hg", ".svn"].iter().chain(built).any(|disposable| name == *disposable)
}

pub fn is_environment(folder: &Path) -> bool {
    folder.ends_with("node_modules") || ["pyvenv.cfg", "conda-meta"].iter().any(|name| folder.join(name).exists())
}

pub fn is_cache(folder: &Path) -> bool {
    folder.join("CACHEDIR.TAG").exists() || FolderKind::of(folder) == Some(FolderKind::Results)
}
