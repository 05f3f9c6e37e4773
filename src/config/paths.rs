//! Finds the design root, and places the config's paths inside it.

use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use walkdir::{DirEntry, WalkDir};

use crate::error::bad_input;

pub(super) struct Root {
    pub path: PathBuf,
    pub aliases: Vec<PathBuf>,
}

impl Root {
    pub fn given(written: &Path) -> Result<Self> {
        let path = written.canonicalize().ok().filter(|path| path.is_dir());
        let path =
            path.ok_or_else(|| bad_input!("`design_root_path` names {}, which is not a folder", written.display()))?;
        Self::checked(path, vec![normalise(written)])
    }

    /// Infers the root. It is the enclosing git repository, widened to hold the `targets`. Outside a repository, it is
    /// `folder`, widened to hold the `targets` and the nearby paths in `named`.
    pub fn around(folder: &Path, targets: &[PathBuf], named: impl Iterator<Item = PathBuf>) -> Result<Self> {
        let real = |path: &Path| {
            let path = normalise(path);
            if path.starts_with(folder) { path } else { path.canonicalize().unwrap_or(path) }
        };
        let widen = |root: PathBuf, path: PathBuf| common_ancestor(&root, &path);
        let root = targets.iter().map(|target| real(target)).fold(git_top(folder).unwrap_or(folder).to_owned(), widen);
        if git_top(folder).is_some() {
            return Self::checked(root, Vec::new());
        }
        // A library elsewhere on the machine is used where it is, rather than copied with all around it.
        let is_near = |path: &PathBuf| {
            let shared = common_ancestor(folder, &real(path)).components().count();
            path.exists() && shared > if path.starts_with(folder) { 1 } else { 2 }
        };
        Self::checked(named.filter(is_near).map(|path| real(&path)).fold(root, widen), Vec::new())
    }

    fn checked(path: PathBuf, mut aliases: Vec<PathBuf>) -> Result<Self> {
        if path.parent().is_none() {
            return Err(bad_input!(
                "the design root would be the whole file system; set `design_root_path` to the design's folder"
            ));
        }
        // The shell's name for the current folder shows how the user reaches the root.
        let shell = std::env::var_os("PWD").map(PathBuf::from).unwrap_or_default();
        let alias = shell.ancestors().find(|name| name.canonicalize().is_ok_and(|real| real == path));
        aliases.extend(alias.map(Path::to_owned));
        aliases.retain(|alias| *alias != path && alias.is_absolute());
        aliases.dedup();
        Ok(Self { path, aliases })
    }

    /// Returns `path` relative to the root, if it lies inside. A link to a file within the root is resolved.
    pub fn locate(&self, path: &Path) -> Option<PathBuf> {
        let roots = || std::iter::once(&self.path).chain(&self.aliases);
        let inside = |path: &Path| roots().find_map(|root| path.strip_prefix(root).ok()).map(Path::to_owned);
        path.canonicalize().ok().and_then(|real| inside(&real)).or_else(|| inside(&normalise(path)))
    }

    /// Like [`Self::locate`], but a path outside the root is an error that names the config's `key`.
    pub fn relative(&self, key: &str, path: &Path) -> Result<PathBuf> {
        self.locate(path).ok_or_else(|| {
            let (path, root) = (path.display(), self.path.display());
            bad_input!(
                "`{key}` names {path}, outside the design root {root}; set `design_root_path` to a folder that holds it"
            )
        })
    }

    pub fn names(&self, key: &str, paths: &[PathBuf]) -> Result<Vec<String>> {
        let names = paths.iter().map(|path| Ok(self.relative(key, path)?.to_string_lossy().into_owned()));
        Ok(names.collect::<Result<indexmap::IndexSet<_>>>()?.into_iter().collect())
    }

    /// Makes a `log_glob`, which may be absolute, relative to the folder `within`, which is relative to the root.
    pub fn strip_from_glob(&self, glob: &str, within: &Path) -> String {
        let inside = Path::new(glob).is_absolute().then(|| self.locate(Path::new(glob))).flatten();
        let relative = inside.as_deref().and_then(|path| path.strip_prefix(within).ok()).unwrap_or(Path::new(glob));
        normalise(relative).to_string_lossy().into_owned()
    }

    /// Rewrites `glob` as globs from the root. It may start at the config's `folder` or at the root, and a bare name
    /// matches anywhere.
    pub fn globs_from(&self, glob: &str, folder: &Path) -> Vec<String> {
        let glob = glob.trim_end_matches('/');
        let from_folder =
            normalise(&folder.join(glob)).strip_prefix(&self.path).ok().map(|path| path.to_string_lossy().into_owned());
        let from_root = if glob.contains('/') { glob.to_owned() } else { format!("**/{glob}") };
        // `docs/**` means the folder too.
        let whole = |glob: String| [glob.strip_suffix("/**").map(str::to_owned), Some(glob)];
        from_folder.into_iter().chain([from_root]).flat_map(whole).flatten().collect()
    }
}

/// Returns the files that `names` match. Each name is a path or a glob, relative to `folder`.
pub fn expand(key: &str, names: &[String], folder: &Path) -> Result<Vec<PathBuf>> {
    let is_glob = |text: &str| text.contains(['*', '?', '[', '{']);
    let mut files = Vec::new();
    for name in names {
        let path = folder.join(name.trim());
        let before = files.len();
        if path.is_file() {
            files.push(path);
        } else if is_glob(name) {
            let fixed: PathBuf =
                Path::new(name).components().take_while(|part| !is_glob(&part.as_os_str().to_string_lossy())).collect();
            let (start, rest) = (folder.join(&fixed), Path::new(name).strip_prefix(&fixed)?);
            let glob = super::globs(key, [rest.to_string_lossy().into_owned()])?;
            let is_hidden = |entry: &DirEntry| entry.file_name().as_encoded_bytes().starts_with(b".");
            let walk = WalkDir::new(&start).sort_by_file_name().into_iter();
            let visible = walk.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry)).flatten();
            let is_match = |path: &Path| path.strip_prefix(&start).is_ok_and(|rest| glob.is_match(rest));
            files.extend(visible.map(DirEntry::into_path).filter(|path| path.is_file() && is_match(path)));
        }
        if files.len() == before {
            let base = folder.display();
            return Err(bad_input!("`{key}` names {name}, but there is no such file; relative paths start at {base}"));
        }
    }
    Ok(files)
}

/// Returns the paths in `commands` that start with `../`, each cut back to the part that exists.
pub(super) fn parent_paths_in(commands: &[&str], folder: &Path) -> Vec<PathBuf> {
    let is_separator = |letter: char| letter.is_whitespace() || "'\"=;+".contains(letter);
    let words = commands.iter().flat_map(|command| command.split(is_separator));
    let existing = |word: &str| folder.join(word).ancestors().find(|path| path.exists()).map(Path::to_owned);
    words.filter(|word| word.starts_with("../")).filter_map(existing).collect()
}

/// Removes `.` and `..` from `path`, without looking at the file system.
pub fn normalise(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if result.file_name().is_some() => _ = result.pop(),
            Component::ParentDir if result.has_root() => {}
            part => result.push(part),
        }
    }
    result
}

fn common_ancestor(first: &Path, second: &Path) -> PathBuf {
    let pairs = first.components().zip(second.components());
    pairs.take_while(|(left, right)| left == right).map(|(part, _)| part).collect()
}

/// Returns the top folder of the git repository that `folder` lies in.
pub fn git_top(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|above| above.join(".git").exists())
}
