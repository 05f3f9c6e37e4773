//! Finds the folders in which bitmoth keeps what belongs to the user and not to a project.

use std::path::PathBuf;

fn folder(variable: &str, usual: &str) -> Option<PathBuf> {
    let named = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(named(variable).or_else(|| Some(named("HOME")?.join(usual)))?.join("bitmoth"))
}

/// Returns the folder for what can be made again.
pub fn cache() -> Option<PathBuf> {
    folder("XDG_CACHE_HOME", ".cache")
}

/// Returns the folder for what cannot be made again.
pub fn data() -> Option<PathBuf> {
    folder("XDG_DATA_HOME", ".local/share")
}

pub fn settings() -> Option<PathBuf> {
    folder("XDG_CONFIG_HOME", ".config")
}
