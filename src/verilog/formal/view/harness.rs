//! Finds the names by which a test in Python or C++ may reach into the design.
//!
//! Such a test names a signal only as it runs, so this goes by its text, and counts every name that could be one.

use std::sync::{Arc, LazyLock};

use regex::Regex;

use crate::mutant::Source;
use crate::verilog::has_extension;
use crate::verilog::tree::Place;

/// What the text shows of how a name is used.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Usage {
    /// A member is taken of it, or its value is read.
    Read,
    /// It is handed on, so anything may become of it.
    Passed,
    Written,
}

#[derive(Debug, Default)]
pub struct Harness {
    names: std::collections::HashMap<String, (Usage, Place)>,
    /// Each of these stands for the names that a string with placeholders may give.
    patterns: Vec<(Regex, Place)>,
    /// A name is worked out here in a way that cannot be followed.
    pub computed: Option<Place>,
    /// In cocotb, the top module's signals are members of the test's argument. C++ has to name the module first.
    pub starts_in_top: bool,
}

impl Harness {
    pub fn may_be_one(name: &std::path::Path) -> bool {
        has_extension(name, &["py", "c", "cc", "cpp", "cxx", "h", "hh", "hpp"])
    }

    /// The `sources` are all that the tests have read, of those that [`Self::may_be_one`].
    pub fn of(sources: &[Arc<Source>]) -> Self {
        let mut harness = Self::default();
        let has = |source: &Source, word: &str| memchr::memmem::find(source.bytes(), word.as_bytes()).is_some();
        let (python, others): (Vec<_>, Vec<_>) = sources.iter().partition(|source| source.path().ends_with(".py"));
        if python.iter().any(|source| has(source, "cocotb")) {
            harness.starts_in_top = true;
            python.iter().for_each(|source| harness.read_python(source));
        }
        others.iter().for_each(|source| harness.read_cpp(source));
        harness
    }

    /// Returns the most that the tests may do with a signal or an instance of this name, and where.
    pub fn usage(&self, name: &str) -> Option<(Usage, &Place)> {
        let named = self.names.get(name).map(|(usage, place)| (*usage, place));
        let matching = self.patterns.iter().filter(|(pattern, _)| pattern.is_match(name));
        named.into_iter().chain(matching.map(|(_, place)| (Usage::Passed, place))).max_by_key(|(usage, _)| *usage)
    }

    fn add(&mut self, name: &str, usage: Usage, place: Place) {
        let known = self.names.entry(name.to_owned()).or_insert((usage, place.clone()));
        if usage > known.0 {
            *known = (usage, place);
        }
    }

    fn read_python(&mut self, source: &Source) {
        static MEMBER: LazyLock<Regex> = crate::pattern!(r"\.\s*([A-Za-z_]\w*)");
        static INDICES: LazyLock<Regex> = crate::pattern!(r"^(?:\[(?:[^\[\]]|\[[^\[\]]*\])*\])*");
        static WRITE: LazyLock<Regex> = crate::pattern!(
            r"^(?:\.\w+(?:\[[^\n]*?\])*)*?(?:\s*(?:[-+|&^<]|<<|>>)?=[^=]|\.set\w*\(|\.value\s*,[^\n(]*=)"
        );
        static LOOKUP: LazyLock<Regex> = crate::pattern!(concat!(
            r#"(?:\b(?:get|set|has)attr\(\s*[\w.\[\]]+\s*,|\._(?:id|get)\(|\b(?:dut|top)\[)\s*"#,
            r#"(?:[fr]*["']([^"'\n]*)["']\s*[,)\]])?"#,
        ));
        static PREFIX: LazyLock<Regex> = crate::pattern!(
            r#"(?:\(\s*[\w.]*(?:dut|top)[\w.\[\]]*\s*,|(?:dut|top)[\w.]*\[)\s*[fr]*["']([^"'\n]*)["']"#
        );
        static BROWSING: LazyLock<Regex> = crate::pattern!(
            r"\b(?:in|dir\(|list\()\s*(?:self\.)?dut\s*[:)\]]|\._(?:discover_all|sub_handles|keys|items|values)\b|\b(?:eval|exec|attrgetter)\(|\b[gs]etattr\s*[,)]|\b[gs]etattr\([^,\n]*\("
        );
        static PLACEHOLDER: LazyLock<Regex> = crate::pattern!(r"\{[^}]*\}|%\w+");
        let text = String::from_utf8_lossy(source.bytes());
        let place = |offset: usize| place_in(source, offset);
        for found in MEMBER.captures_iter(&text) {
            let whole = found.get_match();
            let usage = match &text[whole.end() + INDICES.find(&text[whole.end()..]).map_or(0, |found| found.len())..] {
                _ if text[..whole.start()].ends_with("self") => continue,
                rest if WRITE.is_match(rest) => Usage::Written,
                rest if rest.starts_with('.') => Usage::Read,
                _ => Usage::Passed,
            };
            self.add(&found[1], usage, place(whole.start()));
        }
        let lookups = LOOKUP.captures_iter(&text).map(|found| (found, ""));
        // A driver for a bus is given the start of its signals' names.
        for (found, ending) in lookups.chain(PREFIX.captures_iter(&text).map(|found| (found, "(?:_.*)?"))) {
            let place = place(found.get_match().start());
            let Some(written) = found.get(1) else {
                self.computed.get_or_insert(place);
                continue;
            };
            for name in written.as_str().split(['.', '[']) {
                let pattern = Vec::from_iter(PLACEHOLDER.split(name).map(regex::escape)).join(".*");
                self.patterns.extend(Regex::new(&format!("^{pattern}{ending}$")).map(|regex| (regex, place.clone())));
            }
        }
        self.computed = self.computed.take().or(BROWSING.find(&text).map(|found| place(found.start())));
    }

    fn read_cpp(&mut self, source: &Source) {
        static WORD: LazyLock<Regex> = crate::pattern!(r"((?:->|\.)\s*)?([A-Za-z_]\w*)");
        static JOINT: LazyLock<Regex> = crate::pattern!(r"__(?:DOT|PVT|BRA)__?");
        static BROWSING: LazyLock<Regex> = crate::pattern!(r"\b(?:vpi_handle_by_name|vpi_iterate|varFind|varsp)\b");
        let text = String::from_utf8_lossy(source.bytes());
        // A macro may paste any word to the end of a path.
        let pastes = text.contains("##") && JOINT.is_match(&text);
        for found in WORD.captures_iter(&text) {
            if pastes || found.get(1).is_some() || JOINT.is_match(&found[2]) {
                for name in JOINT.split(&found[2]).flat_map(|name| [name, name.trim_start_matches('_')]) {
                    self.add(name, Usage::Passed, place_in(source, found.get_match().start()));
                }
            }
        }
        self.starts_in_top |= text.contains("v__DOT_");
        self.computed = self.computed.take().or(BROWSING.find(&text).map(|found| place_in(source, found.start())));
    }
}

fn place_in(source: &Source, offset: usize) -> Place {
    Place { file: source.path().into(), line: source.line_of(offset.min(source.bytes().len()) as u32) }
}
