//! Picks the folders of a large repository that a sandbox needs: those that the config or the needed files name.
//!
//! What is left out is not linked to either, since a clean command would reach the user's files through a link.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::skipped_folders::is_never_copied;
use crate::config::{Config, TestFlow};
use crate::verilog::{self, has_extension};

/// A folder within both of these limits is copied whole.
const MAX_SMALL_FILES: usize = 4000;
const MAX_SMALL_BYTES: u64 = 128 << 20;
/// Larger files are data, and are not searched for paths.
pub const MAX_SCRIPT_BYTES: u64 = 1 << 20;
const DOCUMENTS: &[&str] = &["md", "rst", "html", "svg", "log", "lock"];

fn contents(folder: &Path) -> impl Iterator<Item = walkdir::DirEntry> {
    let walk = walkdir::WalkDir::new(folder).min_depth(1).into_iter();
    walk.filter_entry(|entry| !entry.file_type().is_dir() || !is_never_copied(entry.path())).flatten()
}

/// Whether `folder` can be copied whole. The walk stops at the limits, however much there is.
pub fn is_small(folder: &Path) -> bool {
    let mut bytes = 0;
    contents(folder).enumerate().all(|(count, entry)| {
        bytes += entry.metadata().map_or(0, |metadata| metadata.len());
        count < MAX_SMALL_FILES && bytes <= MAX_SMALL_BYTES
    })
}

/// Collects words that may name folders. A word is `true` if it ever ends a path, and so may stand for all below it.
#[derive(Default)]
struct Mentions(HashMap<String, bool>);

impl Mentions {
    fn add(&mut self, text: &str) {
        static PATH: LazyLock<Regex> = crate::pattern!(r"[\w.+-]+(?:/[\w.+-]+)*([*$%?{\[])?");
        for path in PATH.captures_iter(text) {
            let mut words: Vec<_> = path[0].split('/').map(|word| word.strip_prefix("-I").unwrap_or(word)).collect();
            // Of `ip/uart_*`, only `ip` is known.
            words.pop_if(|_| path.get(1).is_some());
            for (at, word) in words.iter().enumerate() {
                *self.0.entry((*word).to_owned()).or_default() |= at + 1 == words.len();
            }
        }
    }

    fn read(&mut self, file: &Path) {
        if let Ok(text) = fs::read_link(file) {
            self.add(&text.to_string_lossy());
        }
        let is_short = file.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() <= MAX_SCRIPT_BYTES);
        let is_hidden = file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        let is_script = is_short && !is_hidden && !has_extension(file, DOCUMENTS) && !file.ends_with("mutations.json");
        let Some(bytes) = is_script.then(|| fs::read(file).ok()).flatten().filter(|bytes| !bytes.contains(&0)) else {
            return;
        };
        let is_code = verilog::is_source(file) || has_extension(file, &["c", "cc", "cpp", "h", "hpp", "rs"]);
        let may_name =
            |line: &&str| if is_code { line.contains('"') && line.contains('/') } else { !line.starts_with('#') };
        String::from_utf8_lossy(&bytes).lines().map(str::trim_start).filter(may_name).for_each(|line| self.add(line));
    }
}

/// Returns the folders to leave out, from the design root. `needed` has the targets and the folders above them.
pub fn left_out(config: &Config, needed: &HashSet<&Path>) -> Vec<PathBuf> {
    if is_small(&config.root) {
        return Vec::new();
    }
    let given = config.arguments.files.iter().chain(&config.arguments.lists).chain([&config.path]);
    let files =
        given.cloned().chain(config.targets.iter().chain(&config.testbenches).map(|name| config.root.join(name)));
    let mut near: HashSet<_> = files.filter_map(|file| Some(file.parent()?.to_owned())).collect();
    near.extend(config.arguments.include_dirs.iter().cloned().chain([config.root.join(&config.run_dir)]));

    let mut mentions = Mentions::default();
    if let TestFlow::Commands { build, tests } = &config.flow {
        build.iter().chain(tests.iter().map(|test| &test.command)).for_each(|command| mentions.add(command));
    }
    let root = config.root.to_string_lossy();
    let variables = std::env::vars_os().filter(|(name, _)| name != "PWD" && name != "OLDPWD" && name != "_");
    let values = variables.filter_map(|(_, value)| value.into_string().ok());
    values.filter(|value| value.contains(&*root)).for_each(|value| mentions.add(&value));

    let (mut open, mut waiting) = (vec![config.root.clone()], Vec::new());
    while let Some(folder) = open.pop() {
        for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                mentions.read(&entry.path());
            } else if !is_never_copied(&entry.path()) {
                waiting.push(entry.path());
            }
        }
        // Each folder that is taken in may name more.
        let mut is_growing = true;
        while std::mem::take(&mut is_growing) {
            waiting.retain(|folder| {
                let path = folder.strip_prefix(&config.root).unwrap_or(folder);
                if !needed.contains(path) && (config.exclude.is_match(path) || config.link.is_match(path)) {
                    return false;
                }
                let mention = folder.file_name().and_then(|name| mentions.0.get(&*name.to_string_lossy())).copied();
                let is_above = || {
                    needed.contains(path)
                        || near.iter().any(|near| near.starts_with(folder))
                        || config.copy.iter().any(|kept| kept.starts_with(folder))
                };
                let is_named = near.contains(folder) || config.copy.contains(folder) || mention == Some(true);
                if !is_named && mention.is_none() && !is_above() {
                    return true;
                }
                if is_named || is_small(folder) {
                    contents(folder).for_each(|entry| mentions.read(entry.path()));
                    is_growing = true;
                } else {
                    open.push(folder.clone());
                }
                false
            });
        }
    }
    let mut paths: Vec<_> =
        waiting.iter().filter_map(|folder| folder.strip_prefix(&config.root).ok()).map(Path::to_owned).collect();
    paths.sort();
    paths
}
