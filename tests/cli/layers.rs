//! Imports point only down the rows of `docs/architecture.md`, or along one where no cycle results.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::support::files_under;

const ROWS: [&str; 5] = [
    "mutant error pattern fuzz",
    "verilog boogie llm tools prover pool store config",
    "campaign robustness play",
    "engine report",
    "cli tui server",
];

#[test]
fn imports_point_down() {
    let row = |module: &str| {
        ROWS.iter()
            .position(|row| row.split(' ').any(|name| name == module))
            .unwrap_or_else(|| panic!("{module} has no row"))
    };
    let (path, mut uses) = (regex::Regex::new(r"\bcrate::(\w+)").unwrap(), BTreeMap::<_, BTreeSet<_>>::new());
    for (file, text) in files_under(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src")) {
        let module = file.split(['/', '.']).next().unwrap().to_owned();
        for found in path.captures_iter(&String::from_utf8_lossy(&text)).filter(|found| found[1] != module) {
            assert!(row(&found[1]) <= row(&module), "{file} imports {}", &found[1]);
            uses.entry(module.clone()).or_default().insert(found[1].to_owned());
        }
    }
    while let Some(leaf) = uses
        .iter()
        .find(|(_, used)| used.iter().all(|other| !uses.contains_key(other)))
        .map(|(module, _)| module.clone())
    {
        uses.remove(&leaf);
    }
    assert!(uses.is_empty(), "a cycle among {uses:?}");
}
