//! Reads which lines a diff touches, and checks the diff against the files as they are now.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use diffy::patch_set::{FileOperation, ParseOptions, PatchSet};
use diffy::{Hunk, Line};

use crate::config::{self, Config};
use crate::error::bad_input;
use crate::mutant::Mutant;
use crate::{encoding, verilog};

/// With a line number before them, the variants sort in file order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum LineChange {
    RemovedBefore,
    Inserted,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ChangedLines {
    /// The changed lines of each file are listed under its path from the design root.
    places: BTreeMap<String, BTreeSet<(u32, LineChange)>>,
    /// The diff has this many files, of any kind.
    pub file_count: usize,
    /// These Verilog files of the diff are neither targets nor known testbenches.
    pub non_targets: Vec<String>,
}

impl ChangedLines {
    pub fn read(diff: &[u8], config: &Config) -> Result<Self> {
        let diff = encoding::without_bom(diff);
        let lines = diff.split(|&byte| byte == b'\n');
        let lines: Vec<_> = lines.map(|line| line.strip_suffix(b"\r").unwrap_or(line)).collect();
        let has = |start: &str| lines.iter().any(|line| line.starts_with(start.as_bytes()));
        if has("diff --cc ") || has("diff --combined ") {
            return Err(bad_input!("it is a merge's combined diff; compare with one parent, as `git diff HEAD^` does"));
        }
        let options = if has("diff --git ") { ParseOptions::gitdiff() } else { ParseOptions::unidiff() };
        let (text, resolver, mut change) = (lines.join(&b'\n'), PathResolver::new(config), Self::default());
        if text.trim_ascii().is_empty() {
            return Ok(change);
        }
        for file in PatchSet::parse_bytes(&text, options) {
            let file = file.map_err(|error| bad_input!("{error}; give it what `git diff --no-color` prints"))?;
            change.file_count += 1;
            let name = match file.operation() {
                FileOperation::Delete(_) => continue,
                FileOperation::Create(name) | FileOperation::Modify { modified: name, .. } => name,
                FileOperation::Rename { to, .. } | FileOperation::Copy { to, .. } => to,
            };
            let hunks = file.patch().as_text().map(|patch| patch.hunks());
            change.add(&resolver, Path::new(OsStr::from_bytes(name)), hunks)?;
        }
        Ok(change)
    }

    /// Adds the changes to the file that the diff names as `written`. A binary file has no `hunks`.
    fn add(&mut self, resolver: &PathResolver<'_>, written: &Path, hunks: Option<&[Hunk<'_, [u8]>]>) -> Result<()> {
        if hunks.is_some_and(<[_]>::is_empty) {
            return Ok(());
        }
        let config = resolver.config;
        let mut mismatch = None;
        for path in resolver.candidates(written) {
            if path.is_dir() && resolver.targets.keys().any(|target| target.starts_with(&path)) {
                let submodule = path.display();
                return Err(bad_input!("it moves the submodule {submodule}; add --submodule=diff to `git diff`"));
            }
            let Some(content) = path.is_file().then(|| std::fs::read(&path).ok()).flatten() else { continue };
            let target = resolver.targets.get(&path);
            // A match in a folder outside the design, named like git's prefix, does not cancel a target's mismatch.
            let keeps_prefix = (written.starts_with("a") || written.starts_with("b")) && path.ends_with(written);
            if mismatch.is_some() && keeps_prefix && config.name_of(&path).is_none() {
                continue;
            }
            let cause = match (hunks.map(|hunks| places(hunks, &content)), target) {
                (Some(Ok(places)), _) => {
                    let name = target.map(|&name| name.clone()).or_else(|| config.name_of(&path));
                    let is_known =
                        target.is_some() || name.as_ref().is_some_and(|name| config.testbenches.contains(name));
                    if !is_known && verilog::is_source(&path) {
                        self.non_targets.push(name.clone().unwrap_or_else(|| path.display().to_string()));
                    }
                    name.into_iter().for_each(|name| self.places.entry(name).or_default().extend(&places));
                    return Ok(());
                }
                (Some(Err(line)), Some(name)) => {
                    format!("{name}:{line} is not as the diff has it; make the diff from the files as they are now")
                }
                (None, Some(name)) => format!("it takes {name} for a binary file; add --text to `git diff`"),
                (_, None) => continue,
            };
            mismatch.get_or_insert(cause);
        }
        let has_same_name = |target: &PathBuf| target.file_name() == written.file_name();
        if resolver.candidates(written).next().is_none() && resolver.targets.keys().any(has_same_name) {
            mismatch = Some(format!("there is no file {}; make the diff in this checkout", written.display()));
        }
        mismatch.map_or(Ok(()), |cause| Err(bad_input!("{cause}")))
    }

    /// Whether some edit of `mutant` is on a changed line, or spans the place of removed ones.
    pub fn touches(&self, mutant: &Mutant) -> bool {
        let Some(places) = self.places.get(mutant.source.path()) else { return false };
        mutant.patch.edits().iter().any(|edit| {
            let first = mutant.source.line_of(edit.span.start);
            let last = mutant.source.line_of(edit.span.end.saturating_sub(1).max(edit.span.start));
            places.range((first, LineChange::Inserted)..=(last, LineChange::Inserted)).next().is_some()
        })
    }

    pub fn has_file(&self, name: &str) -> bool {
        self.places.contains_key(name)
    }

    /// Returns how many lines the diff adds or changes in the files with these `names`.
    pub fn line_count(&self, names: &[String]) -> usize {
        let places = names.iter().filter_map(|name| self.places.get(name)).flatten();
        places.filter(|(_, change)| *change == LineChange::Inserted).count()
    }
}

/// Returns the places that the `hunks` touch, or the first line at which `content` is not their result.
fn places(hunks: &[Hunk<'_, [u8]>], content: &[u8]) -> Result<Vec<(u32, LineChange)>, usize> {
    // `git diff -w`, and a checkout that converts line ends, both leave white space that differs.
    let without_space = |text: &[u8]| Vec::from_iter(text.iter().copied().filter(|byte| !byte.is_ascii_whitespace()));
    let (lines, mut places): (Vec<_>, _) = (content.split(|&byte| byte == b'\n').collect(), Vec::new());
    for hunk in hunks {
        // An empty range names the line before it.
        let mut number = hunk.new_range().start().saturating_add(usize::from(hunk.new_range().is_empty()));
        if number == 0 || number > lines.len() + 1 {
            return Err(number);
        }
        for line in hunk.lines() {
            let (Line::Context(text) | Line::Insert(text)) = line else {
                places.push((number as u32, LineChange::RemovedBefore));
                continue;
            };
            if lines.get(number - 1).is_none_or(|found| without_space(found) != without_space(text)) {
                return Err(number);
            }
            places.extend(matches!(line, Line::Insert(_)).then_some((number as u32, LineChange::Inserted)));
            number += 1;
        }
    }
    Ok(places)
}

/// A diff does not say which folder its names start in, nor whether they have a prefix such as `b/`.
struct PathResolver<'c> {
    config: &'c Config,
    /// The names may start in any of these folders. The likeliest comes first.
    folders: Vec<PathBuf>,
    /// The targets' names are listed by canonical path.
    targets: HashMap<PathBuf, &'c String>,
}

impl<'c> PathResolver<'c> {
    fn new(config: &'c Config) -> Self {
        let here = std::env::current_dir().ok();
        let likely = config::git_top(&config.root).into_iter().chain(here.as_deref()).chain([&*config.folder]);
        let real = |name: &'c String| Some((config.root.join(name).canonicalize().ok()?, name));
        Self {
            config,
            folders: likely.chain(config.root.ancestors()).map(Path::to_owned).collect(),
            targets: config.targets.iter().filter_map(real).collect(),
        }
    }

    /// Returns the existing paths that `written` may stand for.
    fn candidates(&self, written: &Path) -> impl Iterator<Item = PathBuf> {
        let bare: PathBuf = written.components().skip(1).collect();
        let paths = self.folders.iter().flat_map(move |folder| {
            [(!bare.as_os_str().is_empty()).then(|| folder.join(&bare)), Some(folder.join(written))]
        });
        paths.flatten().filter_map(|path| path.canonicalize().ok())
    }
}
