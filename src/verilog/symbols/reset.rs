//! Tells a clock from a reset, and the reset branch of an `if` from the other.

use std::sync::LazyLock;

use regex::Regex;

use crate::verilog::number::Number;
use crate::verilog::tree::{Kind, Node};

fn edges(timing: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    timing.all(Kind::Event).filter(|event| matches!(event.word(0), "posedge" | "negedge"))
}

/// Returns the clock edges in `timing`. Of several edges, one whose signal the process tests is an asynchronous reset.
pub fn clocks<'t>(timing: Node<'t>, process: Node<'t>) -> Vec<Node<'t>> {
    let is_tested = |signal: &str| {
        let choices = process.subtree().filter(|node| matches!(node.kind(), Kind::If | Kind::Ternary));
        choices.filter_map(|node| node.child(0)).flat_map(Node::subtree).any(|node| node.spelling() == signal)
    };
    let alone = edges(timing).count() == 1;
    edges(timing).filter(|edge| alone || edge.child(0).is_some_and(|signal| !is_tested(signal.spelling()))).collect()
}

/// Returns the value that `condition` surely has during reset, if a reset signal decides it.
pub fn branch_taken_in_reset(condition: Node<'_>, timing: Node<'_>) -> Option<bool> {
    let condition = condition.without_parens();
    let part = |position| branch_taken_in_reset(condition.child(position)?, timing);
    match (condition.kind(), condition.operator()) {
        (Kind::Prefix, "!" | "~") => part(0).map(|taken| !taken),
        (Kind::Binary, "||" | "|") => [part(0), part(1)].contains(&Some(true)).then_some(true),
        (Kind::Binary, operator @ ("==" | "===" | "!=" | "!==")) => {
            let level = Number::of(condition.child(1)?)?.value != 0;
            Some((part(0)? == level) == operator.starts_with('='))
        }
        (Kind::Identifier | Kind::Member, _) => level_in_reset(condition, timing),
        _ => None,
    }
}

fn level_in_reset(signal: Node<'_>, timing: Node<'_>) -> Option<bool> {
    let asynchronous =
        edges(timing).find(|edge| edge.child(0).is_some_and(|edge| edge.spelling() == signal.spelling()));
    if let Some(edge) = asynchronous.filter(|_| edges(timing).count() > 1) {
        return Some(edge.word(0) == "posedge");
    }
    level_by_name(signal.last_word())
}

/// Returns the active level of a signal that is named like a reset.
pub fn level_by_name(name: &str) -> Option<bool> {
    static RESET: LazyLock<Regex> =
        crate::pattern!(r"(?i)^(?:\w*_)?(n_?)?[ahsp]?(?:rst|reset)(_?(?:n|ni|b|l|bar))?(?:_(?:i|in|sync|[qr]))?$");
    let name = RESET.captures(name)?;
    Some(name.get(1).is_none() && name.get(2).is_none())
}
