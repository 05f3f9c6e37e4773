//! Recognises the folders that hold no part of a design: those of tools, of caches and of the system.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::store::{FolderKind, MARK};
use crate::tools::profiles::{PROFILES, sby};

/// A folder within both of these limits is copied whole.
const MAX_SMALL_FILES: usize = 4000;
const MAX_SMALL_BYTES: u64 = 128 << 20;

/// Whether a folder of this `name` only ever holds version control's data, or Python's caches.
pub fn is_bookkeeping(name: &OsStr) -> bool {
    [".git", ".hg", ".svn", "__pycache__", ".pytest_cache"].iter().any(|known| name == *known)
}

/// Whether some tool builds in folders of this `name`.
pub fn is_build_folder(name: &OsStr) -> bool {
    PROFILES.iter().flat_map(|profile| profile.build_folders).any(|known| name == *known)
}

pub fn is_environment(folder: &Path) -> bool {
    folder.ends_with("node_modules") || ["pyvenv.cfg", "conda-meta"].iter().any(|name| folder.join(name).exists())
}

pub fn is_cache(folder: &Path) -> bool {
    folder.join("CACHEDIR.TAG").exists() || sby::is_task_folder(folder)
}

/// Whether all in `folder` is installed software or some tool's records, wherever the folder lies.
pub fn holds_tools(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default();
    is_bookkeeping(name)
        || name == "site-packages"
        || name == "dist-packages"
        || is_environment(folder)
        || FolderKind::of(folder) == Some(FolderKind::Results)
}

/// Whether the absolute `path` belongs to the system, or is one of the user's hidden settings or caches.
pub fn belongs_to_machine(path: &Path) -> bool {
    static FOLDERS: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
        let system =
            "/bin /dev /etc /lib /lib32 /lib64 /nix /proc /run /sbin /snap /sys /usr /var/cache /var/lib /var/run";
        let caches = ["XDG_CACHE_HOME", "CCACHE_DIR"].into_iter().filter_map(std::env::var_os).map(PathBuf::from);
        system.split(' ').map(PathBuf::from).chain(caches.filter(|folder| folder.is_absolute())).collect()
    });
    let in_home = std::env::home_dir().and_then(|home| Some(path.strip_prefix(home).ok()?.to_owned()));
    FOLDERS.iter().any(|folder| path.starts_with(folder)) && !path.starts_with("/dev/shm")
        || in_home.is_some_and(|rest| rest.as_os_str().as_encoded_bytes().starts_with(b"."))
}

/// Whether `folder` can be copied whole. The walk stops at the limits, however much there is.
pub fn is_small(folder: &Path) -> bool {
    let is_copied = |entry: &walkdir::DirEntry| {
        let name = entry.file_name();
        let is_ours = name.as_encoded_bytes().starts_with(MARK.as_bytes());
        !entry.file_type().is_dir()
            || !(is_ours || is_build_folder(name) || holds_tools(entry.path()) || is_cache(entry.path()))
    };
    let mut bytes = 0;
    walkdir::WalkDir::new(folder).min_depth(1).into_iter().filter_entry(is_copied).flatten().enumerate().all(
        |(count, entry)| {
            bytes += entry.metadata().map_or(0, |metadata| metadata.len());
            count < MAX_SMALL_FILES && bytes <= MAX_SMALL_BYTES
        },
    )
}
