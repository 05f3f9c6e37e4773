//! What the text of the user's commands and scripts gives away about their build.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use indexmap::IndexSet;
use regex::{Captures, Regex};

use crate::campaign::exec::executor::Executor;
use crate::campaign::sandbox::Footprint;
use crate::tools::simulators;

/// The baseline's commands and output, and the small text files that it read.
pub fn scripts_and_log(executor: &Executor, log: &str, footprint: &Footprint) -> Vec<String> {
    let scripts = footprint.read.iter().flatten().map(|path| executor.snapshot.folder.join(path));
    let scripts = scripts.filter(|path| path.metadata().is_ok_and(|metadata| metadata.len() < 1 << 17));
    scripts.filter_map(|path| std::fs::read_to_string(path).ok()).chain([log.to_owned()]).collect()
}

/// Why no guard could be trusted with these commands, if there is a reason.
pub fn bar_to_guards(texts: &[String]) -> Option<&'static str> {
    let mut bars = simulators().iter().flat_map(|simulator| simulator.unsafe_with_guards);
    let bar = bars.find(|(signs, _)| texts.iter().any(|text| signs.iter().any(|sign| text.contains(sign))));
    bar.map(|(_, cause)| *cause)
}

/// `text` with `~` and the variables of our environment filled in, apart from those that a sandbox sets anew.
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

fn is_outside(executor: &Executor, path: &Path) -> bool {
    let is_system = ["/dev", "/proc", "/sys"].iter().any(|system| path.starts_with(system));
    executor.project.config.name_of(path).is_none() && (!is_system || path.starts_with("/dev/shm/"))
}

/// The files outside the design root that `texts` name, and the folders that they spell out.
pub fn named_outside(executor: &Executor, texts: &[String]) -> Vec<PathBuf> {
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
    found.retain(|path| is_outside(executor, path) && !is_installed(path) && path.exists());
    found.into_iter().filter(|path| *path != std::env::temp_dir()).collect()
}

/// A file outside the design root that the commands in `log` have written, and removed again.
pub fn written_and_gone(executor: &Executor, log: &str) -> Option<PathBuf> {
    static OUTPUT: LazyLock<Regex> =
        crate::pattern!(r#"(?:\s>>?\s*|\s-o\s*|\btee\s+(?:-a\s+)?)["']?(/[\w.+-]+/[\w./+-]+)"#);
    let is_gone = |path: &PathBuf| !path.exists() && path.parent().is_some_and(Path::is_dir);
    let is_ours = |path: &Path| {
        path.starts_with(&executor.project.work.path) || crate::tools::process::leftovers::is_scratch(path)
    };
    paths_in(&OUTPUT, &expanded(log)).find(|path| is_outside(executor, path) && is_gone(path) && !is_ours(path))
}
