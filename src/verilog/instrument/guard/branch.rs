//! Finds the arms of each `if` and `case`, for probes that tell which of them never run.

use super::placement::{GuardPlacer, Placement, is_procedure};
use super::{Branch, SiteKind};
use crate::mutant::Digest;
use crate::tools::text::excerpt;
use crate::verilog::tree::{Kind, Node};

impl<'t> GuardPlacer<'_, 't> {
    pub fn branches(&self) -> Vec<(Branch, Placement)> {
        let procedures = self.module.subtree().filter(|&node| is_procedure(node) && !self.is_constant_function(node));
        let is_choice = |node: &Node<'t>| matches!(node.kind(), Kind::If | Kind::Else | Kind::Arm);
        procedures.flat_map(Node::subtree).filter(is_choice).filter_map(|choice| self.branch(choice)).collect()
    }

    fn branch(&self, choice: Node<'t>) -> Option<(Branch, Placement)> {
        let source = &choice.tree.source;
        let quoted = |node: Node<'t>| Some(format!("`{}`", excerpt(&source.text(node.extent()?))));
        let statement = choice.children().find(|child| child.kind().is_statement())?;
        if choice.is(Kind::Else) && statement.is(Kind::If) && self.has_unique_if() {
            return None;
        }
        let probed = statement.span().filter(|&span| self.has_balanced_ifdefs(span))?;
        let head = if choice.is(Kind::If) { choice } else { choice.parent() }.child(0)?;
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
        let id = Digest::of(source.path()).and_number(probed.start.into()).into();
        let condition = head.extent().filter(|_| !choice.is(Kind::Arm));
        let (file, line) = (source.path().to_owned(), source.line_of(condition.unwrap_or(span).start));
        let kind = SiteKind::Statement;
        let probe = Placement {
            span: probed,
            probed: Some(probed),
            kind,
            code: None,
            differs: None,
            is_sensitive: true,
            companion: None,
        };
        Some((Branch { id, file, line, span, condition, never }, probe))
    }
}
