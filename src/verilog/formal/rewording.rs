//! Rewords the hardware so that Yosys reads it as a simulator does, and not as a synthesiser would like to.

use indexmap::IndexSet;

use super::hardware::{self, Unit};
use super::header::initial_value;
use super::text::{Edits, identifier, tokens};
use super::unmodelled::{has_unknown, promised};
use crate::verilog::tree::{Kind, Node};

/// Each assigned `x` becomes a wire whose name starts with this. Nothing drives it, so the prover may set it freely,
/// but gives it the same value in the original and in the mutant.
const X_WIRE_PREFIX: &str = "_bitmoth_x";
/// An `'x` without a size is taken to have at most this many bits.
const WIDEST_X: u32 = 1024;
/// What stands for a statement that prints or checks is alone on a line that ends with this and its number.
pub const REPORT_TAG: &str = "// bitmoth report ";

/// Leaves out all that is no hardware. That is all the rewording that a simulator gets.
pub fn drop_others(unit: &Unit<'_>) -> Edits {
    let mut edits = Edits::default();
    for &(node, _) in &unit.dropped {
        let range = tokens(node);
        match initial_value(node).filter(|_| node.is(Kind::Declarator)) {
            Some(value) => edits.replace(tokens(value).start - 1..range.end, ""),
            None if node != unit.node && hardware::stands_alone(node) => {
                let has_label = node.is(Kind::Inert) && node.word_before() == ":" && node.parent().word(0) != "case";
                edits.replace(range.start - 2 * u32::from(has_label)..range.end, "begin end");
            }
            None => edits.replace(range.start - 2 * u32::from(node.word_before() == ":")..range.end, ""),
        }
    }
    unit.reports.iter().for_each(|report| edits.replace(tokens(*report), "begin end"));
    // Yosys takes such a promise as leave to do anything where it is broken.
    for statement in unit.kept().filter(|node| !promised(*node).is_empty()) {
        edits.replace(tokens(statement).start..tokens(statement).start + 1, "");
    }
    edits
}

/// Returns the variables that `code` reads, of those that are declared around it and are no arrays.
fn vectors_in<'t>(code: Node<'t>) -> impl Iterator<Item = String> {
    let is_vector = move |name: &&str| {
        let declares = |item: Node<'t>| {
            let list = if item.is(Kind::Header) { item.find(Kind::Ports) } else { Some(item) };
            let parts = list.into_iter().flat_map(|list| list.all(Kind::Port).chain([list]));
            let declarations = parts.filter(|part| matches!(part.kind(), Kind::Port | Kind::Declaration));
            declarations.flat_map(|part| part.all(Kind::Declarator)).find(|declarator| declarator.name() == Some(name))
        };
        let declarator = code.upwards().skip(1).find_map(|scope| scope.children().find_map(declares));
        declarator.is_some_and(|node| {
            node.find(Kind::Dimension).is_none() && !node.parent().words().any(|word| word == "string")
        })
    };
    let names = code.descendants(Kind::Identifier).filter(|name| name.word_after() != ".").map(Node::spelling);
    names.collect::<IndexSet<_>>().into_iter().filter(is_vector).map(identifier)
}

/// Adds to the `edits` what only Yosys gets. The `reports` count those that have been numbered so far.
pub fn for_yosys(unit: &Unit<'_>, has_slang: bool, reports: &mut usize, edits: &mut Edits) {
    // Yosys keeps a `$display` as a cell, which tells when it runs and what its variables hold at that point.
    let mut display = |parts: &[Node<'_>]| {
        let names: IndexSet<_> = parts.iter().copied().flat_map(vectors_in).collect();
        let (formats, arguments): (String, String) = names.iter().map(|name| ("%b", format!(", {name}"))).unzip();
        *reports += 1;
        format!("\n$display(\"{formats}\"{arguments}); {REPORT_TAG}{reports}\n")
    };
    unit.reports.iter().for_each(|&report| edits.replace(tokens(report), display(&[report])));
    let mut wires = String::new();
    for node in unit.kept() {
        if has_slang && !promised(node).is_empty() {
            edits.wrap(node, &format!("begin {}", display(&promised(node))), "end");
        }
        if node.is_assignment() && node.operator() == "<=" && hardware::is_initial(node) {
            let operator = node.child(0).map_or(0, |target| tokens(target).end);
            edits.replace(operator..operator + 1, "=");
        }
        if let Some(width) = assigned_x(node).filter(|_| unit.node.is(Kind::Module)) {
            let name = format!("{X_WIRE_PREFIX}{}", wires.matches(';').count());
            wires += &format!("wire [{}:0] {name}; ", width.saturating_sub(1));
            edits.replace(tokens(node), name);
        }
    }
    if let Some(header) = unit.node.find(Kind::Header).filter(|_| !wires.is_empty()) {
        edits.wrap(header, "", &wires);
    }
}

/// Returns the width of `node`, if it is a literal of nothing but `x` that a process or an `assign` assigns.
fn assigned_x(node: Node<'_>) -> Option<u32> {
    let (size, digits) = node.spelling().split_once('\'').filter(|_| node.is(Kind::Literal) && has_unknown(node))?;
    let is_value =
        node.parent().is_assignment() || node.parent().is(Kind::Ternary) && node.parent().parent().is_assignment();
    let is_whole =
        digits.trim_start_matches(['b', 'h', 'd', 'o']).chars().all(|digit| matches!(digit, 'x' | 'X' | '_'));
    let is_in_logic = node.enclosing(Kind::Function).is_none() && !hardware::is_initial(node);
    (is_value && is_whole && is_in_logic).then(|| size.parse().unwrap_or(WIDEST_X))
}
