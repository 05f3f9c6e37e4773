//! Rewrites that operators share, each of which keeps the expression's grouping.

use crate::mutant::Span;
use crate::verilog::proposals::Proposals;
use crate::verilog::site::{Role, Site};
use crate::verilog::tree::{Kind, Node};

/// An operator, the one to put in its place, and the description of that change.
pub type Swap = (&'static str, &'static str, &'static str);

/// Builds a table of [`Swap`]s.
macro_rules! swaps {
    ($($from:literal => $to:literal),* $(,)?) => {
        &[$(($from, $to, concat!("`", $from, "` becomes `", $to, "`"))),*]
    };
}
pub(super) use swaps;

/// Returns how tightly a binary operator binds. A higher number binds tighter.
pub fn precedence(operator: &str) -> u8 {
    match operator {
        "**" => 12,
        "*" | "/" | "%" => 11,
        "+" | "-" => 10,
        "<<" | ">>" | "<<<" | ">>>" => 9,
        "<" | "<=" | ">" | ">=" => 8,
        "==" | "!=" | "===" | "!==" | "==?" | "!=?" => 7,
        "&" => 6,
        "^" | "~^" | "^~" => 5,
        "|" => 4,
        "&&" => 3,
        "||" => 2,
        _ => 0,
    }
}

/// Returns the precedence of the operator that joins the operands of `node`, if there is such an operator.
pub fn binding(node: Node<'_>) -> Option<u8> {
    match node.kind() {
        Kind::Binary if !node.is_assignment() => Some(precedence(node.operator())),
        Kind::Inside => Some(precedence("<")),
        Kind::Ternary => Some(1),
        _ => None,
    }
}

pub fn parens(needed: bool) -> (&'static [u8], &'static [u8]) {
    if needed { (b"(", b")") } else { (b"", b"") }
}

/// Applies the swaps that match the site's binary operator.
pub fn swap_binary<'t>(site: &Site<'_, 't>, proposals: &mut Proposals<'t>, swaps: &[Swap]) -> Option<()> {
    let node = site.node;
    if !matches!(site.role, Role::Value { .. }) || !node.is(Kind::Binary) {
        return None;
    }
    let current = node.operator();
    for &(_, to, description) in swaps.iter().filter(|(from, ..)| *from == current) {
        let (left, right, operator) = (node.child(0)?, node.child(1)?, node.operator_span()?);
        let (Some(left_span), Some(right_span)) = (left.extent(), right.extent()) else {
            // A macro's text reaches into the operands, so only the operator itself can change.
            proposals.replace_span(operator, &[to.as_bytes()], description);
            continue;
        };
        let (strength, parent) = (precedence(to), node.parent());
        let is_left = parent.child(0) == Some(node);
        let whole = parens(binding(parent).is_some_and(|outer| strength < outer || strength == outer && !is_left));
        let first = parens(binding(left).is_some_and(|inner| inner < strength));
        let second = parens(binding(right).is_some_and(|inner| inner <= strength));
        let before = proposals.bytes(Span { start: left_span.end, end: operator.start });
        let after = proposals.bytes(Span { start: operator.end, end: right_span.start });
        let (left, right) = (proposals.bytes(left_span), proposals.bytes(right_span));
        let parts = [whole.0, first.0, left, first.1, before, to.as_bytes(), after, second.0, right, second.1, whole.1];
        if proposals.replace(node, &parts, description).is_none()
            && whole.0.is_empty()
            && node.span().is_some_and(|span| node.tree.is_barred(span))
        {
            proposals.replace_span(operator, &[to.as_bytes()], description);
        }
    }
    Some(())
}

/// Applies the swaps that match the operator of `node`. It adds no parentheses, so the swaps must keep the precedence.
pub fn swap<'t>(node: Node<'t>, proposals: &mut Proposals<'t>, swaps: &[Swap]) -> Option<()> {
    for &(_, to, description) in swaps.iter().filter(|(from, ..)| *from == node.operator()) {
        let (span, operator) = (node.span()?, node.operator_span()?);
        let before = proposals.bytes(Span { start: span.start, end: operator.start });
        let after = proposals.bytes(Span { start: operator.end, end: span.end });
        proposals.replace(node, &[before, to.as_bytes(), after], description);
    }
    Some(())
}

/// Puts `!` or `~` before `node`.
pub fn invert<'t>(node: Node<'t>, sign: &str, proposals: &mut Proposals<'t>, description: &'static str) -> Option<()> {
    let (open, close) = parens(binding(node).is_some() || node.is(Kind::Prefix));
    proposals.replace(node, &[sign.as_bytes(), open, proposals.code(node)?, close], description)
}

/// Adds one to `node`, which is an index.
pub fn increment<'t>(node: Node<'t>, proposals: &mut Proposals<'t>, description: &'static str) -> Option<()> {
    let (open, close) = parens(binding(node).is_some_and(|inner| inner < precedence("+")));
    proposals.replace(node, &[open, proposals.code(node)?, close, b" + 1"], description)
}

/// Removes a statement or a continuous assignment.
pub fn drop_statement<'t>(statement: Node<'t>, proposals: &mut Proposals<'t>, description: &'static str) -> Option<()> {
    // A statement wholly from a macro has no span, and one whose `;` comes from a macro belongs to the macro.
    statement.word_span(statement.word_count().checked_sub(1)?)?;
    let parent = statement.parent();
    let stand_in: &[u8] = match statement.kind() {
        // A process, and a function without `begin`, must have a statement.
        Kind::Simple if parent.is(Kind::Process) || parent.parent().is(Kind::Function) => b"begin end",
        Kind::Simple => b";",
        // The only item of a generate branch needs something in its place.
        _ if parent.is(Kind::Else) || parent.is(Kind::Generate) && matches!(parent.word(0), "if" | "for" | "case") => {
            b"begin end"
        }
        _ => b"",
    };
    proposals.replace(statement, &[stand_in], description)
}

/// Whether `node` is `!a` or `~a`, whose inverse the negation operator makes.
pub fn is_negated(node: Node<'_>) -> bool {
    let node = node.without_parens();
    node.is(Kind::Prefix) && matches!(node.operator(), "!" | "~")
}

/// Whether `node` is a comparison, whose inverse the relational operator makes.
pub fn is_comparison(node: Node<'_>) -> bool {
    let node = node.without_parens();
    node.is(Kind::Binary) && [precedence("=="), precedence("<")].contains(&precedence(node.operator()))
}

/// Returns the code of `node`, in parentheses unless it binds tighter than `operator`.
pub fn operand<'t>(node: Node<'t>, operator: &str, proposals: &Proposals<'t>) -> Option<Vec<u8>> {
    let (open, close) = parens(binding(node).is_some_and(|inner| inner <= precedence(operator)));
    Some([open, proposals.code(node)?, close].concat())
}

/// Returns the code of `whole`, with each of the `parts` replaced. The parts stand in source order.
pub fn spliced<'t>(whole: Span, parts: &[(Node<'t>, &[u8])], proposals: &Proposals<'t>) -> Option<Vec<u8>> {
    let (mut code, mut from) = (Vec::new(), whole.start);
    for (node, replacement) in parts {
        let span = node.extent().filter(|span| from <= span.start && span.end <= whole.end)?;
        code.extend([proposals.bytes(Span { start: from, end: span.start }), replacement].concat());
        from = span.end;
    }
    code.extend(proposals.bytes(Span { start: from, end: whole.end }));
    Some(code)
}
