//! Finds the logic that has no mutant, so that a kill rate cannot seem to cover it.

use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;

use super::{constant_functions, properties, units};
use crate::mutant::Span;
use crate::verilog::tree::{Kind, Node, Place, Provenance, Tree};

/// Why some logic has no mutant.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Macro,
    Include,
    InactiveBranch,
    SwitchedOff,
    Gate,
    NoOperator,
}

impl std::fmt::Display for Reason {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(match self {
            Self::Macro => "a macro writes it, and no argument can be changed alone",
            Self::Include => "it is included, and its file is not in `target_files`",
            Self::InactiveBranch => "it is under an `ifdef that no build takes",
            Self::SwitchedOff => "a `translate_off` or `bitmoth: off` comment switches it off",
            Self::Gate => "no operator changes a primitive gate",
            Self::NoOperator => "no operator applies to it",
        })
    }
}

/// A piece of logic, and why it has no mutant if it should turn out to have none.
pub struct Logic {
    pub place: Place,
    /// A mutant of it would lie in this span of the tree's file. Included logic has none.
    pub span: Option<Span>,
    pub reason: Reason,
}

/// Returns each assignment and gate of the hardware in `tree`, and each inactive branch that seems to have some.
pub fn logic(tree: &Tree) -> Vec<Logic> {
    static ASSIGNS: LazyLock<Regex> = crate::pattern!(r"(?m)^[^/\n]*(?:<=|\bassign\b|\balways)");
    static FOR_PROOFS: LazyLock<Regex> = crate::pattern!(r"^`\w+\s+\w*FORMAL");
    let mut found = Vec::new();
    for unit in units(tree) {
        let (constants, helpers) = (constant_functions(unit), properties::helper_code(unit));
        let is_no_hardware = |node: Node<'_>| match node.kind() {
            Kind::Function => node.name().is_some_and(|name| constants.contains(name)),
            Kind::Process => node.word(0) == "final",
            Kind::Module | Kind::Package => node != unit,
            kind => matches!(kind, Kind::TestCode | Kind::Inert | Kind::Other),
        };
        let all = unit.subtree().filter(|node| node.is_assignment() || node.is(Kind::Gate));
        let hardware = all.filter(|node| !node.upwards().any(is_no_hardware));
        let is_helper = |logic: &Logic| logic.span.is_some_and(|span| helpers.iter().any(|code| code.contains(span)));
        found.extend(hardware.filter_map(piece).filter(|logic| !is_helper(logic)));

        let branches = tree.inactive.iter().filter(|&&branch| unit.span().is_some_and(|span| span.contains(branch)));
        let has_logic = |branch: &&Span| {
            let text = tree.source.text(**branch);
            ASSIGNS.is_match(&text) && !FOR_PROOFS.is_match(&text)
        };
        found.extend(branches.filter(has_logic).map(|&branch| Logic {
            place: Place { file: tree.source.path().into(), line: tree.source.line_of(branch.start) },
            span: Some(branch),
            reason: Reason::InactiveBranch,
        }));
    }
    found
}

fn piece(node: Node<'_>) -> Option<Logic> {
    let tree = node.tree;
    // A dropped assignment starts at its `assign`.
    let range = if node.parent().is(Kind::ContinuousAssign) { node.parent() } else { node }.token_range();
    let (first, last) = (tree.tokens.get(range.start as usize)?, tree.tokens.get(range.end.checked_sub(1)? as usize)?);
    let span = Some(first.span.to(last.span))
        .filter(|_| ![first, last].iter().any(|token| token.provenance == Provenance::Include));
    let reason = match span {
        None => Reason::Include,
        Some(span) if tree.switched_off.iter().any(|region| region.contains(span)) => Reason::SwitchedOff,
        _ if node.is(Kind::Gate) => Reason::Gate,
        _ if first.provenance == Provenance::Macro => Reason::Macro,
        _ => Reason::NoOperator,
    };
    Some(Logic { place: node.place(), span, reason })
}
