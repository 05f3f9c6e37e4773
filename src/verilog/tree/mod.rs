//! Our own syntax tree, which keeps the parser library out of every file but those in `syntax`.

mod kind;
mod macro_arguments;
mod node;
mod queries;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

pub use kind::Kind;
pub use macro_arguments::ArgumentToken;
pub use node::Node;
pub use queries::{identifiers, targets, top_level};

use crate::mutant::{Source, Span};

/// Where a token was written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Provenance {
    File,
    /// The token comes from a macro, and its span is that of the whole macro use.
    Macro,
    /// The token comes from an included file, and has no span in this one.
    Include,
}

#[derive(Debug, Clone, Copy)]
pub struct TreeToken {
    pub span: Span,
    /// The token's text in [`Tree::spelling`].
    pub text: Span,
    pub provenance: Provenance,
}

/// What the tree stores for one node. Nodes are stored in pre-order, so a subtree is a range of indices.
#[derive(Debug, Clone, Copy)]
pub struct NodeData {
    pub kind: Kind,
    pub parent: u32,
    pub subtree_end: u32,
    pub first_token: u32,
    pub token_end: u32,
}

/// Whether a macro is defined, and as what.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum MacroValue {
    Undefined,
    Defined,
    /// The macro is defined as this constant.
    Number(String),
    /// The defines give the macro more than one value.
    Several,
}

/// What the parser has taken a macro to be.
#[derive(Debug, Clone)]
pub struct MacroAssumption {
    pub name: String,
    pub meaning: MacroValue,
    /// Whether a source file defines the macro, rather than a command line.
    pub is_from_file: bool,
    /// The offset in the file from which the macro has this meaning.
    pub since: u32,
}

pub struct Tree {
    pub source: Arc<Source>,
    pub nodes: Vec<NodeData>,
    pub tokens: Vec<TreeToken>,
    /// The text of every token after preprocessing, with nothing between them.
    pub spelling: String,
    /// The spans that no edit may overlap: directives, inactive branches, regions that are switched off, and overlong
    /// expressions. The spans are sorted, and do not touch.
    pub barriers: Vec<Span>,
    /// Whether the file parses only with the keywords of Verilog-2005.
    pub needs_2005: bool,
    /// These names in the file are keywords in SystemVerilog.
    pub keyword_names: Vec<String>,
    /// The tokens that come from the arguments of a macro use, by their positions.
    pub arguments: HashMap<u32, ArgumentToken>,
    /// The regions that a comment switches off.
    pub switched_off: Vec<Span>,
    /// The branches of `ifdef`s that are not taken.
    pub inactive: Vec<Span>,
    /// The names that the file's `ifdef`s ask about.
    pub conditions: Vec<String>,
    /// The macros that the file and its includes test or use.
    pub assumptions: Vec<MacroAssumption>,
    pub defines_macros: bool,
    /// Each line of an included file that has tokens here has the position of its first one.
    pub included_lines: Vec<(u32, Place)>,
    /// These are all the files that it includes, as they were found.
    pub headers: Vec<PathBuf>,
}

/// A line of a source file.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Place {
    pub file: Arc<str>,
    pub line: u32,
}

impl std::fmt::Display for Place {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}:{}", self.file, self.line)
    }
}

impl Tree {
    pub fn root(&self) -> Node<'_> {
        Node { tree: self, index: 0, sees_arguments: false }
    }

    pub fn is_barred(&self, span: Span) -> bool {
        let next = self.barriers.partition_point(|barrier| barrier.end <= span.start);
        self.barriers.get(next).is_some_and(|barrier| barrier.start < span.end)
    }

    fn word(&self, token: u32) -> &str {
        self.tokens.get(token as usize).map_or("", |token| &self.spelling[token.text.range()])
    }

    /// Returns the span of tokens `first..end`, unless it would cut a macro use or lie wholly inside one.
    fn span_of(&self, first: u32, end: u32) -> Option<Span> {
        let tokens = self.tokens.get(first as usize..end as usize)?;
        let (head, tail) = (tokens.first()?, tokens.last()?);
        let shares_macro = |token: &TreeToken, neighbour: Option<u32>| {
            token.provenance == Provenance::Macro
                && neighbour.and_then(|at| self.tokens.get(at as usize)).is_some_and(|other| other.span == token.span)
        };
        let cut = shares_macro(head, first.checked_sub(1)) || shares_macro(tail, Some(end));
        let foreign = head.provenance == Provenance::Include || tail.provenance == Provenance::Include;
        let one_macro = head.provenance == Provenance::Macro && head.span == tail.span;
        (!cut && !foreign && !one_macro && head.span.start < tail.span.end).then(|| head.span.to(tail.span))
    }
}
