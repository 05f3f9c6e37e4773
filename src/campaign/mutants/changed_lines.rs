//! Reads which lines a diff touches, and checks the diff against the files as they are now.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use diffy::patch_set::{FileOperation, ParseOptions, PatchSet};
use diffy::{Hunk, Line};
use indexmap::IndexMap;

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

type Hunks<'h> = &'h [Hunk<'h, [u8]>];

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
        let (resolver, mut change, is_series) = (PathResolver::new(config), Self::default(), has("From "));
        if diff.trim_ascii().is_empty() {
            return Ok(change);
        }
        let patches = without_submodules(&lines, &resolver)?.join(&b'\n');
        // A series of commits may change one file several times. Each file has its patches, the oldest first.
        let mut files = IndexMap::<Vec<u8>, Vec<_>>::new();
        change.file_count = lines.iter().filter(|line| submodule_in(line).is_some()).count();
        let has_patches = change.file_count == 0 || has("diff --git ");
        for file in has_patches.then(|| PatchSet::parse_bytes(&patches, options)).into_iter().flatten() {
            let file = file.map_err(|error| bad_input!("{error}; give it what `git diff --no-color` prints"))?;
            let (old, new) = match file.operation() {
                FileOperation::Delete(name) => (name, None),
                FileOperation::Create(name) | FileOperation::Modify { modified: name, .. } => (name, Some(name)),
                FileOperation::Rename { from, to } => (from, Some(to)),
                FileOperation::Copy { to, .. } => (to, Some(to)),
            };
            // A rename's names have no prefix, and a deleted file's has that of the old side.
            let bare = |name: &'_ [u8]| {
                [&b"a/"[..], b"b/"].iter().find_map(|side| name.strip_prefix(*side)).map(<[u8]>::to_vec)
            };
            let is_same = |known: &[u8]| {
                known == &**old
                    || bare(known).is_some_and(|known| known == **old || Some(known) == bare(old))
                    || bare(old).as_deref() == Some(known)
            };
            let earlier = files.keys().position(|known| is_same(known)).filter(|_| is_series);
            let mut patches =
                earlier.and_then(|at| files.shift_remove_index(at)).map(|(_, patches)| patches).unwrap_or_default();
            change.file_count += usize::from(earlier.is_none());
            if let Some(name) = new.map(|name| name.to_vec()) {
                patches.push(file);
                files.entry(name).or_default().extend(patches);
            }
        }
        for (name, patches) in &files {
            let hunks: Option<Vec<_>> = patches.iter().map(|file| Some(file.patch().as_text()?.hunks())).collect();
            change.add(&resolver, Path::new(OsStr::from_bytes(name)), hunks.as_deref())?;
        }
        Ok(change)
    }

    /// Adds the changes to the file that the diff names as `written`: the `hunks` of each of its patches, unless it is
    /// a binary file.
    fn add(&mut self, resolver: &PathResolver<'_>, written: &Path, hunks: Option<&[Hunks<'_>]>) -> Result<()> {
        if hunks.is_some_and(|patches| patches.iter().all(|hunks| hunks.is_empty())) {
            return Ok(());
        }
        let config = resolver.config;
        let mut mismatch = None;
        for path in resolver.candidates(written) {
            resolver.refuse_submodule(&path)?;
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

/// Returns the folder in a line with which `--submodule=log` and `--submodule=diff` announce a changed submodule.
fn submodule_in(line: &[u8]) -> Option<&[u8]> {
    static HEADING: LazyLock<regex::Regex> =
        crate::pattern!(r" (?:[0-9a-f]{7,}\.\.\.?[0-9a-f]{7,}(?: \(.*\))?:?|contains modified content)$");
    let rest = line.strip_prefix(b"Submodule ")?;
    let tail = HEADING.find(&String::from_utf8_lossy(rest))?.len();
    rest.get(..rest.len().checked_sub(tail)?)
}

/// Returns the `lines` without those that only speak of submodules. Fails if a submodule that holds targets has changed,
/// and the diff does not show how.
fn without_submodules<'l>(lines: &[&'l [u8]], resolver: &PathResolver<'_>) -> Result<Vec<&'l [u8]>> {
    let (mut kept, mut is_in_log) = (Vec::new(), false);
    for (at, &line) in lines.iter().enumerate() {
        if let Some(name) = submodule_in(line) {
            let next = lines[at..].iter().find(|next| submodule_in(next).is_none()).copied().unwrap_or_default();
            let is_shown =
                next.starts_with(b"diff --git ") && memchr::memmem::find(next, &[name, b"/"].concat()).is_some();
            let folders =
                resolver.folders.iter().filter_map(|folder| folder.join(OsStr::from_bytes(name)).canonicalize().ok());
            folders.filter(|_| !is_shown).try_for_each(|folder| resolver.refuse_submodule(&folder))?;
        }
        let is_commit = is_in_log && (line.starts_with(b"  > ") || line.starts_with(b"  < "));
        is_in_log = is_commit || line.starts_with(b"Submodule ");
        kept.extend((!is_in_log).then_some(line));
    }
    Ok(kept)
}

/// Returns the places that the `patches` touch, or the first line at which `content` is not their result. Each patch is
/// undone in turn, from the last, so that the one before it meets the file as it left it.
fn places(patches: &[Hunks<'_>], content: &[u8]) -> Result<Vec<(u32, LineChange)>, usize> {
    // `git diff -w`, and a checkout that converts line ends, both leave white space that differs.
    let without_space = |text: &[u8]| Vec::from_iter(text.iter().copied().filter(|byte| !byte.is_ascii_whitespace()));
    // Each line has its number in today's file, or that of the line before which it was removed.
    let numbered = content.split(|&byte| byte == b'\n').zip(1..);
    let mut lines = Vec::from_iter(numbered.map(|(text, number)| (text, (number, LineChange::Inserted))));
    let (end, mut places) = (lines.len() as u32 + 1, Vec::new());
    for hunks in patches.iter().rev() {
        let (mut earlier, mut next) = (Vec::new(), 0);
        for hunk in *hunks {
            // An empty range names the line before it.
            let first = hunk.new_range().start().saturating_add(usize::from(hunk.new_range().is_empty()));
            earlier.extend(first.checked_sub(1).and_then(|start| lines.get(next..start)).ok_or(first)?);
            next = first - 1;
            for line in hunk.lines() {
                let (found, number) = (lines.get(next), lines.get(next).map_or(end, |(_, (number, _))| *number));
                match (line, found) {
                    (Line::Delete(text), _) => {
                        places.push((number, LineChange::RemovedBefore));
                        earlier.push((*text, (number, LineChange::RemovedBefore)));
                        continue;
                    }
                    (Line::Context(text), Some(found)) if without_space(found.0) == without_space(text) => {
                        earlier.push(*found)
                    }
                    (Line::Insert(text), Some(found)) if without_space(found.0) == without_space(text) => {
                        places.push(found.1)
                    }
                    _ => return Err(number as usize),
                }
                next += 1;
            }
        }
        earlier.extend(&lines[next..]);
        lines = earlier;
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

    /// Fails if the diff has named `path` as a whole, and that is a folder with targets in it.
    fn refuse_submodule(&self, path: &Path) -> Result<()> {
        if path.is_dir() && self.targets.keys().any(|target| target.starts_with(path)) {
            return Err(bad_input!("it moves the submodule {}; add --submodule=diff to `git diff`", path.display()));
        }
        Ok(())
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
