//! Assumes a footprint for commands that cannot be watched. Wherever it is in doubt, it takes a file to be read.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use regex::{Captures, Regex};
use walkdir::WalkDir;

use super::folder_kinds::is_small;
use super::footprint::{Footprint, Ownership, Places};
use super::{ItemKind, Sandbox};
use crate::tools::process::FileUse;
use crate::verilog::{self, has_extension};

/// These are logs, waves and documents.
const NEVER_READ: &[&str] = &["log", "vcd", "fst", "md", "rst", "pdf", "png", "html", "swp", "patch", "diff"];

/// Returns the footprint of a run in `sandbox`, which `started` then. Its `log` has its commands too.
pub fn footprint(sandbox: &Sandbox, places: &Places<'_>, log: &str, started: SystemTime) -> Footprint {
    let (config, mut footprint) = (&places.project.config, Footprint::default());
    let items = sandbox.snapshot.plan.items.iter().filter(|item| item.kind != ItemKind::Shared { tracked: false });
    let names = items.map(|item| item.path.clone()).chain([PathBuf::new()]);
    let names = names.filter(|name| !has_extension(name, NEVER_READ) && config.root.join(name) != config.path);
    footprint.files.extend(names.map(|name| (name, FileUse::READ)));
    let written = sandbox.seen.keys().filter_map(|path| path.strip_prefix(&sandbox.root).ok());
    footprint
        .files
        .extend(written.filter(|name| !verilog::is_source(name)).map(|name| (name.into(), FileUse::WRITTEN)));

    let (texts, mut ownership) = ([footprint.scripts(config), vec![log.to_owned()]].concat(), Ownership::of(config));
    let named = texts.iter().flat_map(|text| absolute_paths(&expanded(text))).filter_map(|path| places.name_of(&path));
    for path in named.filter(|name| name.is_absolute() && !ownership.is_machines(name)).collect::<Vec<_>>() {
        // The kernel stamps files by a clock that lags a little.
        let is_new = |path: &Path| {
            path.metadata()
                .and_then(|file| file.modified())
                .is_ok_and(|time| time + Duration::from_millis(10) >= started)
        };
        // A file that has come and gone has changed the time of its folder.
        let changed = if path.exists() { Some(path.as_path()) } else { path.parent() };
        if changed.is_some_and(|changed| is_new(changed) && (path.is_file() || !path.exists())) {
            footprint.shared_file.get_or_insert(path);
        } else if !config.root.starts_with(&path) && is_small(&path) {
            let within = WalkDir::new(&path).into_iter().flatten().map(walkdir::DirEntry::into_path);
            let within =
                within.filter(|path| !has_extension(path, NEVER_READ) && !is_new(path) && !ownership.is_machines(path));
            footprint.files.extend(within.map(|path| (path, FileUse::READ)));
        }
    }
    footprint
}

/// Returns `text` with `~` and the variables of our environment filled in, apart from those that a sandbox sets anew.
fn expanded(text: &str) -> Cow<'_, str> {
    static VARIABLE: LazyLock<Regex> = crate::pattern!(r"\$[({]?([A-Za-z_]\w*)[)}]?|\B~/");
    VARIABLE.replace_all(text, |found: &Captures<'_>| {
        let (name, slash) = found.get(1).map_or(("HOME", "/"), |name| (name.as_str(), ""));
        let value = std::env::var(name).ok().filter(|_| !["PWD", "OLDPWD", "TMPDIR", "PATH"].contains(&name));
        value.filter(|value| value.starts_with('/')).map_or_else(|| found[0].to_owned(), |value| value + slash)
    })
}

fn absolute_paths(text: &str) -> Vec<PathBuf> {
    static PATH: LazyLock<Regex> = crate::pattern!(r#"(?:^|[\s"'=>+]|-[A-Za-z])(/[\w.+-]+/[\w./+-]+)"#);
    PATH.captures_iter(text).map(|path| PathBuf::from(&path[1])).collect()
}
