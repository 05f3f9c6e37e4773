//! Handles legal code that Yosys misreads. Such code is rewritten where that is possible, and refused otherwise.

use super::Wrapping;
use crate::verilog::tree::{Kind, Node};

/// Describes `node` if Yosys misreads it and it cannot be rewritten.
pub fn refusal(node: Node<'_>) -> Option<&'static str> {
    let has = |wanted: &str| node.words().any(|word| word == wanted);
    match node.kind() {
        Kind::Task | Kind::Function if has("inout") || has("ref") => Some("an `inout` argument, which Yosys misreads"),
        Kind::Literal if node.spelling() == "'1" => {
            let owner = node.upwards().find(|above| matches!(above.kind(), Kind::Instance | Kind::Instantiation))?;
            owner.is(Kind::Instantiation).then_some("`'1` as a parameter's value, which Yosys misreads")
        }
        _ => None,
    }
}

pub fn workarounds(node: Node<'_>) -> Vec<Wrapping<'_>> {
    if node.is(Kind::Call) && matches!(node.word(0), "$countones" | "$countbits") {
        return vec![(node, "$signed (".to_owned(), ")".to_owned())];
    }
    let (Some(target), Some(value)) = (node.child(0), node.child(1)) else { return Vec::new() };
    let (Some(base), Some(width)) = (target.child(1), target.child(2)) else { return Vec::new() };
    let is_part = target.is(Kind::Select) && matches!(base.word_after(), "+:" | "-:");
    if !(is_part && node.is_assignment() && matches!(node.operator(), "=" | "<=")) {
        return Vec::new();
    }
    // Yosys drops the sign of a value written to a `+:` or `-:` part, so the value is first extended to the width.
    let (value, width) = (value.without_delay(), width.spaced());
    let mut found = vec![(value, "{ (".to_owned(), format!(") | $signed ( {{ ( {width} ) {{ 1'b0 }} }} ) }}"))];
    // Yosys writes nothing at all to a part that starts below bit 0.
    if base.word_after() == "-:" {
        found.push(super::indices::range_check(base, &format!("( {width} ) - 1 , 2147483647")));
    }
    found
}
