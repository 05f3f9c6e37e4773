//! Moves about in the tree, and finds a node's tokens and where they are written.

use super::{Kind, NodeData, Place, Provenance, Tree};
use crate::mutant::{Digest, Span};

#[derive(Clone, Copy)]
pub struct Node<'t> {
    pub tree: &'t Tree,
    pub(super) index: u32,
    /// See [`Self::in_arguments`].
    pub(super) sees_arguments: bool,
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
}
