//! Our own syntax tree, which keeps the parser library out of every file but those in `syntax`.

mod macro_arguments;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexSet;
pub use macro_arguments::ArgumentToken;

use crate::mutant::{Digest, Source, Span};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    File,
    /// A module or an interface.
    Module,
    Package,
    /// A program or a class.
    TestCode,
    Header,
    Ports,
    Port,
    Name,
    Label,
    Function,
    Task,
    /// `always`, `initial` or `final`.
    Process,
    /// A generate region, block, loop, `if` or `case`.
    Generate,
    ContinuousAssign,
    Parameter,
    Declaration,
    Typedef,
    DataType,
    Declarator,
    Dimension,
    Instantiation,
    /// Instances of a primitive such as `nand`.
    Gate,
    Instance,
    Arguments,
    Argument,

    Block,
    If,
    Else,
    Case,
    /// The labels and the statement of one case item.
    Arm,
    Loop,
    /// A statement behind a delay or an event control.
    Timed,
    Timing,
    Event,
    /// An expression used as a statement.
    Simple,
    Return,
    /// An empty statement or an assertion: neither changes the design's state.
    Inert,
    OtherStatement,

    Binary,
    Prefix,
    Postfix,
    Ternary,
    Inside,
    Paren,
    Literal,
    Identifier,
    Scoped,
    Member,
    Select,
    Call,
    Concat,
    Pattern,
    Cast,
    /// The right side of `q <= #1 d`.
    Delayed,
    Other,
}

impl Kind {
    pub fn is_statement(self) -> bool {
        use Kind::*;
        matches!(self, Block | If | Case | Loop | Timed | Simple | Return | Inert | OtherStatement)
    }
}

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

/// Returns the modules, packages and other items at the top level of all `trees`.
pub fn top_level(trees: &[Tree]) -> impl Iterator<Item = Node<'_>> {
    trees.iter().flat_map(|tree| tree.root().children())
}

/// Returns the names in `node`, but for those of system functions.
pub fn identifiers(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    node.descendants(Kind::Identifier).filter(|node| !node.spelling().starts_with('$'))
}

/// Returns the variables that the assignments in `node` write.
pub fn targets(node: Node<'_>) -> Vec<&str> {
    let assignments = node.subtree().filter(|node| node.is_assignment());
    let assigned = assignments.filter_map(|assignment| assignment.child(0)).flat_map(Node::variables);
    let declared = node.is(Kind::Declarator).then(|| node.name()).flatten();
    assigned.chain(declared).collect::<IndexSet<_>>().into_iter().collect()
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

#[derive(Clone, Copy)]
pub struct Node<'t> {
    pub tree: &'t Tree,
    index: u32,
    /// See [`Self::in_arguments`].
    sees_arguments: bool,
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index && std::ptr::eq(self.tree, other.tree)
    }
}

impl<'t> Node<'t> {
    fn data(self) -> &'t NodeData {
        &self.tree.nodes[self.index as usize]
    }

    fn at(self, index: u32) -> Self {
        Self { index, ..self }
    }

    /// Returns the positions of the node's tokens in the tree.
    pub fn token_range(self) -> std::ops::Range<u32> {
        self.data().first_token..self.data().token_end
    }

    pub fn kind(self) -> Kind {
        self.data().kind
    }

    pub fn is(self, kind: Kind) -> bool {
        self.kind() == kind
    }

    /// Returns the node's parent. The root is its own parent.
    pub fn parent(self) -> Self {
        self.at(self.data().parent)
    }

    /// Returns the node, its parent, and so on up to the root.
    pub fn upwards(self) -> impl Iterator<Item = Node<'t>> {
        std::iter::successors(Some(self), |node| (node.index != 0).then(|| node.parent()))
    }

    pub fn children(self) -> impl Iterator<Item = Node<'t>> {
        let end = self.data().subtree_end;
        let inside = move |index: u32| (index < end).then(|| self.at(index));
        std::iter::successors(inside(self.index + 1), move |child| inside(child.data().subtree_end))
    }

    pub fn child(self, position: usize) -> Option<Self> {
        self.children().nth(position)
    }

    pub fn find(self, kind: Kind) -> Option<Self> {
        self.children().find(|child| child.is(kind))
    }

    pub fn all(self, kind: Kind) -> impl Iterator<Item = Node<'t>> {
        self.children().filter(move |child| child.is(kind))
    }

    /// Returns this node and all nodes below it, in source order.
    pub fn subtree(self) -> impl Iterator<Item = Node<'t>> {
        (self.index..self.data().subtree_end).map(move |index| self.at(index))
    }

    /// Returns the nodes of `kind` in this node's subtree, which includes the node itself.
    pub fn descendants(self, kind: Kind) -> impl Iterator<Item = Node<'t>> {
        self.subtree().filter(move |node| node.is(kind))
    }

    /// Returns the nearest node of `kind` around this one, which may be the node itself.
    pub fn enclosing(self, kind: Kind) -> Option<Self> {
        self.upwards().find(|node| node.is(kind))
    }

    /// Returns the text of the node's tokens after preprocessing, with nothing between them.
    pub fn spelling(self) -> &'t str {
        let NodeData { first_token, token_end, .. } = *self.data();
        match &self.tree.tokens[first_token as usize..token_end as usize] {
            [] => "",
            [only] => &self.tree.spelling[only.text.range()],
            [head, .., tail] => &self.tree.spelling[head.text.to(tail.text).range()],
        }
    }

    /// Returns the text of the node's tokens after preprocessing, with a space between them.
    pub fn spaced(self) -> String {
        self.words().collect::<Vec<_>>().join(" ")
    }

    pub fn words(self) -> impl Iterator<Item = &'t str> {
        (0..self.word_count()).map(move |position| self.word(position))
    }

    /// Returns a digest of the code that ignores white space and comments.
    pub fn digest(self) -> Digest {
        Digest::of(self.spelling())
    }

    /// Returns the text of the node's token at `position`, which is empty beyond the node's end.
    pub fn word(self, position: u32) -> &'t str {
        let token = self.data().first_token + position;
        if token < self.data().token_end { self.tree.word(token) } else { "" }
    }

    pub fn last_word(self) -> &'t str {
        self.word(self.word_count().saturating_sub(1))
    }

    pub fn word_count(self) -> u32 {
        self.data().token_end - self.data().first_token
    }

    pub fn word_before(self) -> &'t str {
        self.data().first_token.checked_sub(1).map_or("", |token| self.tree.word(token))
    }

    pub fn word_after(self) -> &'t str {
        self.tree.word(self.data().token_end)
    }

    /// Returns how many tokens of `outer` come before this node.
    pub fn position_in(self, outer: Self) -> u32 {
        self.data().first_token.saturating_sub(outer.data().first_token)
    }

    /// Returns the span of the node's token at `position`, if that token is written in the file itself.
    pub fn word_span(self, position: u32) -> Option<Span> {
        let at = self.data().first_token + position;
        if self.sees_arguments {
            return self.tree.span_in_argument(at, at + 1);
        }
        let token = self.tree.tokens.get(at as usize)?;
        (token.provenance == Provenance::File).then_some(token.span)
    }

    /// Returns where the node's token at `position` is written or, for a macro's token, where the macro is used.
    pub fn word_place(self, position: u32) -> Place {
        let (Tree { source, tokens, included_lines, .. }, at) = (self.tree, self.data().first_token + position);
        let token = tokens.get(at as usize);
        let included = included_lines[..included_lines.partition_point(|(first, _)| *first <= at)].last();
        match included.filter(|_| token.is_some_and(|token| token.provenance == Provenance::Include)) {
            Some((_, place)) => place.clone(),
            None => {
                Place { file: source.path().into(), line: token.map_or(1, |token| source.line_of(token.span.start)) }
            }
        }
    }

    pub fn place(self) -> Place {
        self.word_place(0)
    }

    /// Returns the function or the task that the node is, or lies in.
    pub fn subroutine(self) -> Option<Self> {
        self.upwards().find(|above| matches!(above.kind(), Kind::Function | Kind::Task))
    }

    /// Whether this function or task may write to its arguments.
    pub fn writes_arguments(self) -> bool {
        self.words().any(|word| matches!(word, "output" | "inout" | "ref"))
    }

    /// Whether the node lies in a call such as `$dumpvars`, which names signals and does not check them.
    pub fn is_dumped(self) -> bool {
        self.upwards().any(|above| above.is(Kind::Call) && above.word(0).starts_with("$dump"))
    }

    /// Returns the node's span, if the node can be replaced as a whole.
    pub fn span(self) -> Option<Span> {
        let NodeData { first_token, token_end, .. } = *self.data();
        match self.sees_arguments {
            true => self.tree.span_in_argument(first_token, token_end),
            false => self.tree.span_of(first_token, token_end),
        }
    }

    /// Returns the node's span, if it can be moved as a whole. Unlike [`Self::span`], this accepts a lone macro use.
    pub fn extent(self) -> Option<Span> {
        self.span().or_else(|| {
            let NodeData { first_token, token_end, .. } = *self.data();
            let token = self.tree.tokens.get(first_token as usize)?;
            let shares = |at: Option<u32>| {
                at.and_then(|at| self.tree.tokens.get(at as usize)).is_some_and(|other| other.span == token.span)
            };
            let whole =
                shares(token_end.checked_sub(1)) && !shares(first_token.checked_sub(1)) && !shares(Some(token_end));
            (token.provenance == Provenance::Macro && whole && !self.sees_arguments).then_some(token.span)
        })
    }

    /// Returns the operator of a binary, prefix or postfix expression, and an empty string for any other node.
    pub fn operator(self) -> &'t str {
        self.operator_position().map_or("", |position| self.word(position))
    }

    pub fn operator_span(self) -> Option<Span> {
        self.word_span(self.operator_position()?)
    }

    fn operator_position(self) -> Option<u32> {
        match self.kind() {
            Kind::Prefix => Some(0),
            Kind::Binary | Kind::Postfix => Some(self.child(0)?.word_count()),
            _ => None,
        }
    }

    pub fn without_parens(self) -> Self {
        match (self.kind(), self.child(0)) {
            (Kind::Paren, Some(inner)) => inner.without_parens(),
            _ => self,
        }
    }

    /// Returns the `d` of `q <= #1 d`, and any other node as it is.
    pub fn without_delay(self) -> Self {
        if self.is(Kind::Delayed) { self.children().last().unwrap_or(self) } else { self }
    }

    /// Returns a module's port list, unless it has no ports.
    pub fn ports(self) -> Option<Self> {
        self.find(Kind::Header)?.find(Kind::Ports).filter(|ports| ports.word_count() > 2)
    }

    /// Returns each name that stands before a `::` in this node.
    pub fn scope_names(self) -> impl Iterator<Item = &'t str> {
        (1..self.word_count()).filter(move |&at| self.word(at) == "::").map(move |at| self.word(at - 1))
    }

    /// Returns the name that a declaration, a design unit or an instance declares.
    pub fn name(self) -> Option<&'t str> {
        self.find(Kind::Name).map(Node::spelling)
    }

    /// Returns the variable that `a`, `a[i]` or `a.b` is a part of.
    pub fn variable(self) -> Option<&'t str> {
        match self.kind() {
            Kind::Identifier => Some(self.spelling()),
            Kind::Select | Kind::Member => self.child(0)?.variable(),
            _ => None,
        }
    }

    /// Returns the variables that this node writes as the left side of an assignment.
    pub fn variables(self) -> Vec<&'t str> {
        match self.kind() {
            Kind::Concat => self.children().flat_map(Node::variables).collect(),
            _ => self.variable().into_iter().collect(),
        }
    }

    /// Whether this name, or a part of it, is the left side of an assignment.
    pub fn is_written(self) -> bool {
        let mut wholes = std::iter::successors(Some(self), |node| {
            let parent = node.parent();
            let is_base = matches!(parent.kind(), Kind::Select | Kind::Member) && parent.child(0) == Some(*node);
            (is_base || parent.is(Kind::Concat)).then_some(parent)
        });
        wholes.any(|node| node.parent().is_assignment() && node.parent().child(0) == Some(node))
    }

    /// Whether this process waits for no edge.
    pub fn is_combinational(self) -> bool {
        self.word(0).starts_with("always")
            && !self.descendants(Kind::Event).any(|event| event.word(0).ends_with("edge"))
    }

    /// Whether evaluating this expression once more changes nothing.
    pub fn is_pure(self) -> bool {
        self.subtree().all(|part| match part.kind() {
            Kind::Call | Kind::Identifier if part.word(0).starts_with('$') => {
                matches!(part.word(0), "$signed" | "$unsigned" | "$countones" | "$clog2" | "$bits")
            }
            Kind::Call | Kind::Postfix | Kind::Delayed | Kind::Other => false,
            Kind::Prefix | Kind::Binary => {
                !matches!(part.operator(), "++" | "--" | "=" | "+=" | "-=" | "|=" | "&=" | "^=")
            }
            _ => true,
        })
    }

    /// Whether this is `a = b`, `a <= b` or `a += b` used as a statement or a continuous assignment.
    pub fn is_assignment(self) -> bool {
        let operator = self.operator();
        self.is(Kind::Binary)
            && matches!(self.parent().kind(), Kind::Simple | Kind::ContinuousAssign)
            && operator.ends_with('=')
            && !matches!(operator, "==" | "!=" | "===" | "!==" | ">=")
    }
}
