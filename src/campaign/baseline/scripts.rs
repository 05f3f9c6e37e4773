//! Guesses facts about the user's build from the text of their commands and scripts.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use indexmap::IndexSet;
use regex::{Captures, Regex};

use crate::campaign::Project;
use crate::campaign::sandbox::{Footprint, Snapshot};
use crate::config::Config;
use crate::tools::process::leftovers;
use crate::tools::simulators;

/// Returns the baseline's `log`, which has its commands too, and the small text files that it read.
pub fn with_log(snapshot: &Snapshot, log: &str, footprint: &Footprint) -> Vec<String> {
    let scripts = footprint.read.iter().flatten().map(|path| snapshot.folder.join(path));
    let scripts = scripts.filter(|path| path.metadata().is_ok_and(|metadata| metadata.len() < 1 << 17));
    scripts.filter_map(|path| std::fs::read_to_string(path).ok()).chain([log.to_owned()]).collect()
}

/// Returns why no guard could be trusted with these commands, if there is a reason.
pub fn unsafe_with_guards(texts: &[String]) -> Option<&'static str> {
    let mut obstacles = simulators().iter().flat_map(|simulator| simulator.unsafe_with_guards);
    let found = obstacles.find(|(signs, _)| texts.iter().any(|text| signs.iter().any(|sign| text.contains(sign))));
    found.map(|(_, cause)| *cause)
}

/// Returns `text` with `~` and the variables of our environment filled in, apart from those that a sandbox sets anew.
fn expanded(text: &str) -> Cow<'_, str> {
    static VARIABLE: LazyLock<Regex> = crate::pattern!(r"\$[({]?([A-Za-z_]\w*)[)}]?|\B~/");
    VARIABLE.replace_all(text, |found: &Captures<'_>| {
        let (name, slash) = found.get(1).map_or(("HOME", "/"), |name| (name.as_str(), ""));
        let value = std::env::var(name).ok().filter(|_| !["PWD", "OLDPWD", "TMPDIR"].contains(&name));
        value.filter(|value| value.starts_with('/')).map_or_else(|| found[0].to_owned(), |value| value + slash)
    })
}

fn paths_in<'t>(pattern: &'t Regex, text: &'t str) -> impl Iterator<Item = PathBuf> + 't {
    pattern.captures_iter(text).map(|path| PathBuf::from(&path[1]))
}

fn is_outside(config: &Config, path: &Path) -> bool {
    let is_system = ["/dev", "/proc", "/sys"].iter().any(|system| path.starts_with(system));
    config.name_of(path).is_none() && (!is_system || path.starts_with("/dev/shm/"))
}

/// Returns the files outside the design root that `texts` name, and the folders that they spell out.
pub fn paths_outside(config: &Config, texts: &[String]) -> Vec<PathBuf> {
    static PATH: LazyLock<Regex> = crate::pattern!(r#"(?:^|[\s"'=>+]|-[A-Za-z])(/[\w.+-]+/[\w./+-]+)"#);
    let mut found: IndexSet<_> = texts.iter().flat_map(|text| paths_in(&PATH, text)).collect();
    for text in texts {
        found.extend(paths_in(&PATH, &expanded(text)).filter(|path| path.is_file()));
    }
    let is_installed = |path: &Path| {
        ["/usr/bin", "/usr/include", "/usr/lib", "/usr/local", "/usr/share"]
            .iter()
            .any(|system| path.starts_with(system))
    };
    found.retain(|path| is_outside(config, path) && !is_installed(path) && path.exists());
    found.into_iter().filter(|path| *path != std::env::temp_dir()).collect()
}

/// Finds a file outside the design root that the commands in `log` have written, and removed again.
pub fn written_and_gone(project: &Project, log: &str) -> Option<PathBuf> {
    static OUTPUT: LazyLock<Regex> =
        crate::pattern!(r#"(?:\s>>?\s*|\s-o\s*|\btee\s+(?:-a\s+)?)["']?(/[\w.+-]+/[\w./+-]+)"#);
    let is_gone = |path: &PathBuf| !path.exists() && path.parent().is_some_and(Path::is_dir);
    let is_ours = |path: &Path| path.starts_with(&project.work.path) || leftovers::is_scratch(path);
    paths_in(&OUTPUT, &expanded(log)).find(|path| is_outside(&project.config, path) && is_gone(path) && !is_ours(path))
}
