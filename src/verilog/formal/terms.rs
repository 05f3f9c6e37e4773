//! What the user knows of the design's ports: when an output counts, and which inputs are legal.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexSet;

use crate::mutant::{Digest, Source};
use crate::verilog::tree::{Kind, Node};
use crate::verilog::{Design, ParseContext, sanitise};

/// In the prover's model, each condition is a wire with this before the name of its output.
pub const CONDITION_PREFIX: &str = "_bitmoth_when_";
/// Each assumption is one with this before its number.
pub const ASSUMPTION_PREFIX: &str = "_bitmoth_assume_";

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Terms {
    /// Each of these outputs counts only while its condition is true in the original.
    pub compare_when: BTreeMap<String, Condition>,
    /// These hold in every cycle.
    pub assume: Vec<Condition>,
}

/// One expression from the config.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Condition {
    /// This is how the user has written it.
    pub text: String,
    /// This is one bit of Verilog, made of the tokens of the `text`.
    pub code: String,
    /// These are the signals and constants that it reads.
    pub names: Vec<String>,
}

impl Condition {
    /// The error says what is wrong with the `text`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let not_one = || format!("`{text}` is not one Verilog expression; write one such as `valid && !last`");
        if text.contains('`') {
            return Err(format!("`{text}` uses a macro; write out its value"));
        }
        let source = Source::new("condition.sv", format!("module m; wire w = ({text}\n); endmodule").into_bytes());
        let design = Design::parse(&[Arc::new(source)], &ParseContext::default());
        let root = design.trees.first().ok_or_else(not_one)?.root();
        let whole = root.descendants(Kind::Paren).next().filter(|whole| whole.word_count() + 8 == root.word_count());
        let whole = whole.ok_or_else(not_one)?;
        let acts = |node: &Node<'_>| match node.kind() {
            Kind::Call => !sanitise::is_pure(node.word(0)),
            Kind::Identifier => node.word(0).starts_with('$') && !sanitise::is_pure(node.word(0)),
            _ => {
                let operator = node.operator();
                let compares =
                    operator.starts_with("==") || operator.starts_with("!=") || matches!(operator, "<=" | ">=");
                operator.ends_with('=') && !compares || matches!(operator, "++" | "--")
            }
        };
        if let Some(node) = whole.subtree().find(acts) {
            return Err(format!("`{text}` has `{}`, and may only read ports in the cycle at hand", node.spelling()));
        }
        let is_name = |name: &Node<'_>| !name.word(0).starts_with('$') && name.enclosing(Kind::Scoped).is_none();
        let names: IndexSet<_> = whole.descendants(Kind::Identifier).filter(is_name).map(Node::spelling).collect();
        let code = format!("(|{})", whole.spaced());
        Ok(Self { text: text.to_owned(), code, names: names.into_iter().map(str::to_owned).collect() })
    }
}

impl Terms {
    /// The error says which of the texts is wrong, and why.
    pub fn parse<'t>(
        compare_when: impl IntoIterator<Item = (&'t String, &'t String)>,
        assume: &[String],
    ) -> Result<Self, String> {
        let parse = |key: &str, text: &String| Condition::parse(text).map_err(|problem| format!("`{key}`: {problem}"));
        let conditions =
            compare_when.into_iter().map(|(output, text)| Ok((output.clone(), parse("compare_when", text)?)));
        Ok(Self {
            compare_when: conditions.collect::<Result<_, String>>()?,
            assume: assume.iter().map(|text| parse("assume", text)).collect::<Result<_, _>>()?,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.compare_when.is_empty() && self.assume.is_empty()
    }

    /// Returns `None` if there are no terms. They speak of the module `top`, if the config names one.
    pub fn digest(&self, top: Option<&str>) -> Option<Digest> {
        (!self.is_empty()).then(|| Digest::of(wires(self)).and(top.unwrap_or_default()))
    }
}

/// Returns the declarations of the wires that give the prover the `terms`.
pub(super) fn wires(terms: &Terms) -> String {
    let conditions = terms.compare_when.iter().map(|(output, when)| (format!("{CONDITION_PREFIX}{output}"), when));
    let assumptions = terms.assume.iter().enumerate().map(|(at, rule)| (format!("{ASSUMPTION_PREFIX}{at}"), rule));
    conditions.chain(assumptions).map(|(name, condition)| format!(" wire {name} = {}; ", condition.code)).collect()
}
