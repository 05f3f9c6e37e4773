//! Writes tokens out as Verilog again, with edits, and remembers where each line has come from.

use std::collections::HashMap;
use std::ops::Range;

use crate::verilog::tree::{Kind, Node, Place};

/// Returns `name` as it has to be written in SystemVerilog, with the space that ends an escaped name.
pub fn identifier(name: &str) -> String {
    match name {
        _ if name.starts_with('\\') => format!("{name} "),
        _ if sv_lexer::is_keyword(name) => format!("\\{name} "),
        _ => name.to_owned(),
    }
}

/// Changes to the tokens of one tree.
#[derive(Debug, Clone, Default)]
pub struct Edits {
    /// This maps the first token of a range to the range's end, and to the text that takes its place.
    replaced: HashMap<u32, (u32, String)>,
    /// Each text comes after the number of tokens that it goes around. Those around more come first.
    before: HashMap<u32, Vec<(u32, String)>>,
    /// The key is the position after the token. The texts around more tokens come last.
    after: HashMap<u32, Vec<(u32, String)>>,
}

impl Edits {
    pub fn replace(&mut self, range: Range<u32>, text: impl Into<String>) {
        self.replaced.insert(range.start, (range.end, text.into()));
    }

    /// Puts text around `node`, inside any that is around it already, and outside any that is around a part of it.
    pub fn wrap(&mut self, node: Node<'_>, before: &str, after: &str) {
        let (range, size) = (node.token_range(), node.word_count());
        let texts = self.before.entry(range.start).or_default();
        texts.insert(texts.partition_point(|(other, _)| *other >= size), (size, format!(" {before} ")));
        let texts = self.after.entry(range.end).or_default();
        texts.insert(texts.partition_point(|(other, _)| *other < size), (size, format!(" {after} ")));
    }

    /// Puts `items` at the end of a module.
    pub fn append(&mut self, module: Node<'_>, items: &str) {
        let label = module.find(Kind::Label).map_or(0, Node::word_count);
        self.before.entry(module.token_range().end.saturating_sub(label + 1)).or_default().push((0, items.to_owned()));
    }
}

/// Verilog that bitmoth has put together.
#[derive(Debug, Clone, Default)]
pub struct Text {
    pub code: String,
    /// For each finished line, this has the source's line and the name of its module.
    origins: Vec<(Place, Option<String>)>,
    origin: (Place, Option<String>),
}

impl Text {
    pub fn push(&mut self, text: &str) {
        self.code += text;
        self.origins.extend(text.matches('\n').map(|_| self.origin.clone()));
    }

    /// The lines from here on stand for `place`.
    pub fn move_to(&mut self, place: Place, module: Option<&str>) {
        if (&place, module) != (&self.origin.0, self.origin.1.as_deref()) {
            self.push("\n");
            self.origin = (place, module.map(str::to_owned));
        }
    }

    /// Returns the place and the module that the line with this `number` has come from.
    pub fn origin(&self, number: usize) -> Option<&(Place, Option<String>)> {
        self.origins.get(number.checked_sub(1)?)
    }

    /// Writes `node` with the `edits`, and without its attributes.
    pub fn write(&mut self, node: Node<'_>, edits: &Edits) {
        let (root, range) = (node.tree.root(), node.token_range());
        let module = node.enclosing(Kind::Module).and_then(Node::name);
        let literals: HashMap<_, _> =
            node.descendants(Kind::Literal).map(|part| (part.token_range().start, part)).collect();
        let mut at = range.start;
        while at < range.end {
            self.move_to(root.word_place(at), module);
            let (word, next) = (root.word(at), root.word(at + 1));
            let opens_attribute = word == "(*" && next != ")" || (word, next) == ("(", "*") && root.word(at + 2) != ")";
            let closes = |&end: &u32| root.word(end) == "*)" || (root.word(end - 1), root.word(end)) == ("*", ")");
            let (end, text) = match (edits.replaced.get(&at), literals.get(&at)) {
                (Some(replacement), _) => replacement.clone(),
                (None, Some(literal)) => (literal.token_range().end, literal.spelling().to_owned()),
                _ if opens_attribute => ((at + 2..range.end).find(closes).map_or(at, |end| end) + 1, String::new()),
                _ if node.tree.keyword_names.iter().any(|name| name == word) => (at + 1, identifier(word)),
                _ => (at + 1, word.to_owned()),
            };
            edits.before.get(&at).into_iter().flatten().for_each(|(_, text)| self.push(text));
            self.push(&text);
            self.push(if text == "." { "" } else { " " });
            at = end.max(at + 1);
            edits.after.get(&at).into_iter().flatten().for_each(|(_, text)| self.push(text));
        }
        self.push("\n");
    }
}

/// Returns `node` with the `edits` on one line, spaced as a person would write it.
pub fn one_line(node: Node<'_>, edits: &Edits) -> String {
    let mut text = Text::default();
    text.write(node, edits);
    let (mut line, mut last) = (String::new(), "");
    for word in text.code.lines().flat_map(|line| line.trim().split(' ')) {
        let is_tight =
            matches!(last, "" | "(" | "[" | "::" | "'") || matches!(word, ")" | "]" | "," | ";" | "::" | "'");
        // Within a string or after an escaped name, a space has a meaning.
        let is_kept = last.contains('\\') || line.matches('"').count() % 2 == 1;
        line += if is_tight && !is_kept { "" } else { " " };
        line += word;
        last = word;
    }
    if last.contains('\\') { line + " " } else { line }
}
