//! Finds the arms of each `if` and `case`, for probes that tell which of them never run.

use super::placement::{GuardPlacer, Placement};
use super::{Branch, SiteKind};
use crate::mutant::Digest;
use crate::tools::text::excerpt;
use crate::verilog::tree::{Kind, Node};

impl<'t> GuardPlacer<'_, 't> {
    pub fn branches(&self) -> Vec<(Branch, Placement)> {
        let runs = |owner: &Node<'t>| {
            matches!(owner.kind(), Kind::Process | Kind::Function | Kind::Task)
                && !owner.name().is_some_and(|name| self.constant_functions.contains(name))
        };
        let choices = self
            .module
            .subtree()
            .filter(runs)
            .flat_map(Node::subtree)
            .filter(|node| matches!(node.kind(), Kind::If | Kind::Else | Kind::Arm));
        choices.filter_map(|choice| self.branch(choice)).collect()
    }

    fn branch(&self, choice: Node<'t>) -> Option<(Branch, Placement)> {
        let source = &choice.tree.source;
        let quoted = |node: Node<'t>| Some(format!("`{}`", excerpt(&source.text(node.extent()?))));
        // A block around one `if` of a `unique if` chain would end the chain.
        let is_chained = |statement: &Node<'t>| {
            statement.is(Kind::If)
                && choice.is(Kind::Else)
                && ["uniqueif", "priorityif"].iter().any(|word| self.module.spelling().contains(word))
        };
        let statement =
            choice.children().find(|child| child.kind().is_statement()).filter(|statement| !is_chained(statement))?;
        let (probed, head) = (
            statement.span().filter(|&span| self.has_balanced_ifdefs(span))?,
            if choice.is(Kind::If) { choice } else { choice.parent() }.child(0)?,
        );
        let (span, never) = match choice.kind() {
            Kind::If => (probed, format!("{} is never true", quoted(head)?)),
            Kind::Else => (probed, format!("{} is never false", quoted(head)?)),
            _ if choice.word(0) == "default" => {
                (choice.span()?, format!("the `case` on {} never takes its default", quoted(head)?))
            }
            _ if head.is(Kind::Literal) => {
                (choice.span()?, format!("the arm {} is never taken", quoted(choice.child(0)?)?))
            }
            _ => (choice.span()?, format!("{} is never {}", quoted(head)?, quoted(choice.child(0)?)?)),
        };
        let (id, condition) = (
            Digest::of(source.path()).and_number(probed.start.into()).into(),
            head.extent().filter(|_| !choice.is(Kind::Arm)),
        );
        let branch = Branch {
            id,
            file: source.path().to_owned(),
            line: source.line_of(condition.unwrap_or(span).start),
            span,
            condition,
            never,
        };
        Some((
            branch,
            Placement {
                span: probed,
                probed: Some(probed),
                kind: SiteKind::Statement,
                code: String::new(),
                differs: None,
                is_sensitive: true,
            },
        ))
    }
}
