//! What the text of the user's commands and scripts gives away about their build.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::lab::Lab;
use super::sandbox::Footprint;

/// The baseline's commands and output, and the small text files that it read.
pub fn scripts_and_log(lab: &Lab, log: &str, footprint: &Footprint) -> Vec<String> {
    let scripts = footprint.read.iter().flatten().map(|path| lab.snapshot.folder.join(path));
    let scripts = scripts.filter(|path| path.metadata().is_ok_and(|metadata| metadata.len() < 1 << 17));
    scripts.filter_map(|path| std::fs::read_to_string(path).ok()).chain([log.to_owned()]).collect()
}

/// Why no guard could be trusted with these commands, if there is a reason.
pub fn bar_to_guards(texts: &[String]) -> Option<&'static str> {
    let bars = [
        (
            &["-Werror-", "verilator_bin"][..],
            "a lint warning may stop the build, and a guard would hide a mutant's own",
        ),
        (
            &["+verilator+rand+reset", "randReset", "--x-assign unique", "--x-initial-edge"][..],
            "the design starts in a random state, which a guard's variables would change",
        ),
    ];
    let bar = bars.into_iter().find(|(signs, _)| texts.iter().any(|text| signs.iter().any(|sign| text.contains(sign))));
    bar.map(|(_, cause)| cause)
}

/// The files outside the design root that `texts` name.
pub fn named_outside(lab: &Lab, texts: &[String]) -> Vec<PathBuf> {
    static PATH: LazyLock<Regex> = crate::pattern!(r#"(?:^|[\s"'=>+]|-[A-Za-z])(/[\w.+-]+/[\w./+-]+)"#);
    let found: indexmap::IndexSet<_> =
        texts.iter().flat_map(|text| PATH.captures_iter(text)).map(|path| PathBuf::from(&path[1])).collect();
    let is_ours = |path: &Path| {
        lab.project.config.name_of(path).is_some()
            || ["/dev", "/proc", "/sys", "/usr"].iter().any(|system| path.starts_with(system))
    };
    found.into_iter().filter(|path| !is_ours(path) && path.exists() && *path != std::env::temp_dir()).collect()
}
