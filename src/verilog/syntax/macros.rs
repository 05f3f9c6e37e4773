//! Records what the parser has taken each macro to be, so that a simulation can report being compiled otherwise.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use regex::Regex;
use sv_preprocessor::{CondKind, Origin, Output, Preprocessor};

use crate::verilog::tree::{MacroAssumption, MacroValue};

/// The meaning of each macro so far, and whether a source file has defined it.
pub struct Macros(HashMap<String, (MacroValue, bool)>);

fn meaning(body: &str) -> MacroValue {
    static NUMBER: LazyLock<Regex> =
        crate::pattern!(r"^\(*(?:(?:\d[\d_]*|\d*'[sS]?[bodhBODH][\da-fA-F_]+)\)*(?:(?:[-+*/]|<<|>>)\(*|$))+$");
    let is_number = NUMBER.is_match(body) && body.ends_with(|last: char| last == ')' || last.is_ascii_hexdigit());
    if is_number { MacroValue::Number(body.to_owned()) } else { MacroValue::Defined }
}

/// Returns the word at `origin` and the next word, without their backticks.
fn words_at(output: &Output, origin: Origin) -> impl Iterator<Item = &str> {
    let text = output.sources.get(origin.file as usize).and_then(|text| text.get(origin.offset as usize..));
    let is_apart = |letter: char| !letter.is_ascii_alphanumeric() && !"_$".contains(letter);
    text.unwrap_or_default().split(is_apart).filter(|word| !word.is_empty()).take(2)
}

impl Macros {
    pub fn given(defines: &[String]) -> Self {
        let mut bodies = HashMap::<_, BTreeSet<_>>::new();
        for (name, body) in defines.iter().map(|define| define.split_once('=').unwrap_or((define, ""))) {
            bodies.entry(name).or_default().insert(body);
        }
        let only = |bodies: BTreeSet<&str>| match Vec::from_iter(bodies)[..] {
            [body] => meaning(body),
            ["", "1"] => MacroValue::Defined,
            _ => MacroValue::Several,
        };
        Self(bodies.into_iter().map(|(name, bodies)| (name.to_owned(), (only(bodies), false))).collect())
    }

    /// Records the macros that the file `main` has defined, and returns the macros that its code depends on.
    pub fn after(&mut self, output: &Output, main: u32, preprocessor: &Preprocessor) -> Vec<MacroAssumption> {
        let last_include = output.sources[main as usize].rfind("`include").unwrap_or(0) as u32;
        let mut defined_at = HashMap::new();
        for definition in &output.macro_defs {
            let body: String = definition.body.iter().map(|(_, text, _)| &**text).collect();
            let meaning = if definition.params.is_none() { meaning(&body) } else { MacroValue::Defined };
            self.0.insert(definition.name.to_string(), (meaning, true));
            let origin = definition.origin;
            defined_at.insert(&*definition.name, if origin.file == main { origin.offset } else { last_include });
        }
        let asked = output.conditionals.iter().filter(|event| !matches!(event.kind, CondKind::Else | CondKind::Endif));
        let asked = asked.filter_map(|event| words_at(output, event.origin).nth(1));
        let unknown = output.diagnostics.iter().filter(|diagnostic| diagnostic.message.starts_with("unknown macro"));
        let unknown = unknown.filter_map(|diagnostic| words_at(output, diagnostic.origin).next());
        let used = output.macro_uses.iter().map(|used| &*used.name).filter(|name| self.0.contains_key(*name));
        let removals = output.sources.iter().flat_map(|text| text.split("`undef").skip(1));
        let removed: BTreeSet<_> = removals.filter_map(|rest| rest.split_whitespace().next()).collect();
        let names: BTreeSet<_> = asked.chain(unknown).chain(used).filter(|name| !removed.contains(name)).collect();
        let assumption = |name: &str| {
            let known = self.0.get(name).filter(|_| preprocessor.is_defined(name));
            let (meaning, is_from_file) = known.cloned().unwrap_or((MacroValue::Undefined, false));
            let since = defined_at.get(name).copied().unwrap_or(0);
            MacroAssumption { name: name.to_owned(), meaning, is_from_file, since }
        };
        let is_name = |name: &&str| name.starts_with(|first: char| first == '_' || first.is_ascii_alphabetic());
        names.into_iter().filter(is_name).map(assumption).collect()
    }
}
