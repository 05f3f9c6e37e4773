//! Finds what a model's edit adds to a cocotb test that could start a command or touch a file.
//!
//! Python has many ways to do either, so this check allows little, and reads strings and comments as code too.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;

const FORBIDDEN_BUILTINS: &str = "open exec eval compile getattr setattr delattr globals locals vars breakpoint input \
    help memoryview type super classmethod exit quit license";
/// An edit may use these attributes, besides the design's own names.
const ALLOWED_ATTRIBUTES: &str = "value integer signed_integer binstr is_resolvable to_unsigned to_signed test \
    start_soon start kill cancel _log info debug warning error append extend pop popleft clear get items keys values \
    randint randrange choice getrandbits shuffle bit_length count index join format triggers clock";
/// These attributes stay forbidden even if the design has such a name.
const FORBIDDEN_ATTRIBUTES: &[&str] = &[
    "os", "sys", "system", "open", "path", "read", "write", "run", "load", "save", "remove", "config", "log", "utils",
];

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_')
}

/// Counts how often `text` has each name or character that an edit may not add.
fn count_risks(text: &str, allowed: &HashSet<&str>) -> HashMap<String, usize> {
    static HARMLESS_IMPORT: LazyLock<Regex> = crate::pattern!(
        r"^\s*(?:import (?:cocotb|random)|from collections import deque|from (?:typing|cocotb\.(?:triggers|clock|types)) import [A-Z]\w*(?:, *[A-Z]\w*)*)\s*$"
    );
    static NAME: LazyLock<Regex> = crate::pattern!(r"(\.[\s\\]*)?\b([A-Za-z_]\w*)|[^\x00-\x7f]");
    let imports = text.lines().filter(|line| line.contains("import") && !HARMLESS_IMPORT.is_match(line));
    let imported: HashSet<_> =
        imports.flat_map(words).filter(|word| !["from", "as", "cocotb"].contains(word)).collect();
    let is_listed = |list: &str, name: &str| list.split_whitespace().any(|listed| listed == name);
    let mut found = HashMap::new();
    let code = text.lines().filter(|line| !HARMLESS_IMPORT.is_match(line)).collect::<Vec<_>>().join("\n");
    for name in NAME.captures_iter(&code) {
        let is_attribute = name.get(1).is_some();
        let is_risky = match name.get(2).map(|word| word.as_str()) {
            // Python reads some letters outside ASCII as plain ones.
            None => true,
            Some(word) if word.starts_with("__") => true,
            Some(word) if is_attribute => !is_listed(ALLOWED_ATTRIBUTES, word) && !allowed.contains(word),
            Some(word) => word == "import" || is_listed(FORBIDDEN_BUILTINS, word) || imported.contains(word),
        };
        *found.entry(format!("`{}`", name[0].trim())).or_default() += usize::from(is_risky);
    }
    found
}

/// Returns something forbidden that `after` has more of than `before`. The test may name the signals of `design`.
pub fn forbidden_addition(before: &str, after: &str, design: &str) -> Option<String> {
    // A signal may have a forbidden name such as `write`, which is then allowed only as in `dut.write.value`.
    let drop_signal = |text: String, name: &&str| text.replace(&format!("dut.{name}.value"), "dut.value");
    let without_signals = |text: &str| FORBIDDEN_ATTRIBUTES.iter().fold(text.to_owned(), drop_signal);
    let allowed = words(design).filter(|word| !FORBIDDEN_ATTRIBUTES.contains(word)).collect();
    let [old, new] = [before, after].map(|text| count_risks(&without_signals(text), &allowed));
    new.into_iter().filter(|(risk, count)| *count > old.get(risk).copied().unwrap_or(0)).map(|(risk, _)| risk).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_test_code_may_be_added() {
        let before =
            "import os\nfrom typing import Any\nimport cocotb\nfrom pathlib import Path as P\nos.getenv('A')\n";
        let added = |code: &str| {
            forbidden_addition(before, &format!("{before}{code}\n"), "module m (input write, output same);")
        };
        let harmless = "from cocotb.triggers import Timer\n@cocotb.test()\nasync def t(dut: Any):\n    dut.write.value = 1\n    assert dut.same.value == 1, '{}'.format(1)";
        assert_eq!(added(harmless), None);
        let harmful = [
            "os.system('id')",
            "P('x')",
            "import socket",
            "open('x')",
            "cocotb.os",
            "t.__globals__",
            "f'{eval(x)}'",
            "ｏpen('x')",
            "x. \\\n write(1)",
        ];
        harmful.iter().for_each(|code| assert!(added(code).is_some(), "{code}"));
    }
}
