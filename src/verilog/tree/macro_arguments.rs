//! Leads from the code that a macro expands to back to the arguments as they are written.

use super::{Kind, Node, Tree};
use crate::mutant::Span;

/// Where a token was written that a macro has copied from its arguments.
#[derive(Debug, Clone, Copy)]
pub struct ArgumentToken {
    pub span: Span,
    /// Tokens that follow each other in the file have consecutive numbers.
    pub number: u32,
    /// The macro has left its text as it is.
    pub is_intact: bool,
}

impl Tree {
    /// Returns the span of tokens `first..end`, if they are written side by side in an argument of a macro.
    pub(super) fn span_in_argument(&self, first: u32, end: u32) -> Option<Span> {
        let head = self.arguments.get(&first)?;
        let token = |at: u32| {
            self.arguments.get(&at).filter(|token| token.is_intact && token.number == head.number + (at - first))
        };
        (first..end).try_fold(None, |_, at| Some(Some(head.span.to(token(at)?.span))))?
    }
}

impl Node<'_> {
    /// Returns this node with another view of where code is written: with `true`, it and the nodes that are reached
    /// from it have spans only within the arguments of macros. A macro may copy an argument, so several share a span.
    pub fn in_arguments(self, sees_arguments: bool) -> Self {
        Self { sees_arguments, ..self }
    }

    pub fn has_macro_argument(self) -> bool {
        !self.tree.arguments.is_empty() && self.token_range().any(|at| self.tree.arguments.contains_key(&at))
    }

    /// Returns the innermost node that holds `span` in each copy of a macro's argument below this node.
    pub fn copies_holding(self, span: Span) -> Vec<Self> {
        if self.tree.arguments.is_empty() {
            return Vec::new();
        }
        let holds = |node: Self| node.span().is_some_and(|own| own.contains(span));
        self.in_arguments(true).subtree().filter(|&node| holds(node) && !node.children().any(holds)).collect()
    }

    /// Returns the argument within the parentheses that a macro has put around it, and any other node as it is.
    pub fn without_macro_parens(self) -> Self {
        match (self.kind(), self.child(0)) {
            (Kind::Paren, Some(inner)) if self.sees_arguments && self.span().is_none() => inner.without_macro_parens(),
            _ => self,
        }
    }
}
