//! Rewords the hardware so that Yosys reads it as a simulator does, and not as a synthesiser would like to.

use indexmap::IndexSet;

use super::Refusal;
use super::hardware::{self, Unit};
use super::header::initial_value;
use super::order::EarlyRead;
use super::text::{Edits, identifier};
use super::unmodelled::{has_unknown, promised};
use crate::verilog::tree::{Kind, Node};

/// Each assigned `x` becomes a wire whose name starts with this. Nothing drives it, so the prover may set it freely,
/// but gives it the same value in the original and in the mutant.
const X_WIRE_PREFIX: &str = "_bitmoth_x";
/// A wire whose name starts with this stands for what a variable held before its process began.
pub const EARLY_READ_PREFIX: &str = "_bitmoth_early";
/// An `'x` without a size is taken to have at most this many bits.
const WIDEST_X: u32 = 1024;
/// What stands for a statement that prints or checks is alone on a line that ends with this and its number.
pub const REPORT_TAG: &str = "// bitmoth report ";

/// Leaves out all that is no hardware. That is all the rewording that a simulator gets.
pub fn drop_others(unit: &Unit<'_>) -> Edits {
    let mut edits = Edits::default();
    for &(node, _) in &unit.dropped {
        let range = node.token_range();
        match initial_value(node).filter(|_| node.is(Kind::Declarator)) {
            Some(value) => edits.replace(value.token_range().start - 1..range.end, ""),
            None if node != unit.node && hardware::stands_alone(node) => {
                let has_label = node.is(Kind::Inert) && node.word_before() == ":" && node.parent().word(0) != "case";
                edits.replace(range.start - 2 * u32::from(has_label)..range.end, "begin end");
            }
            None => edits.replace(range.start - 2 * u32::from(node.word_before() == ":")..range.end, ""),
        }
    }
    unit.reports.iter().for_each(|report| edits.replace(report.token_range(), "begin end"));
    // Yosys takes such a promise as leave to do anything where it is broken.
    for statement in unit.kept().filter(|node| !promised(*node).is_empty()) {
        edits.replace(statement.token_range().start..statement.token_range().start + 1, "");
    }
    edits
}

/// Has each variable that is read early start with the value of a wire, and returns what to say if the wire is read.
/// The `earlier` wires have been numbered already.
pub fn mark_early_reads(unit: &Unit<'_>, reads: &[EarlyRead<'_>], earlier: usize, edits: &mut Edits) -> Vec<Refusal> {
    let mark = |(at, EarlyRead { name, read, first_statement, is_array }): (usize, &EarlyRead<'_>)| {
        let wire = format!("{EARLY_READ_PREFIX}{}", earlier + at);
        let value = if *is_array { format!("'{{default: {wire}}}") } else { wire.clone() };
        unit.node
            .find(Kind::Header)
            .into_iter()
            .for_each(|header| edits.wrap(header, "", &format!("wire signed {wire};")));
        edits.wrap(*first_statement, &format!("begin {} = {value};", identifier(name)), "end");
        Refusal::of(*read, format!("a combinational process may read `{name}` before it assigns it"))
    };
    reads.iter().enumerate().map(mark).collect()
}

/// Adds to the `edits` what only Yosys gets. The `reports` count those that have been numbered so far. The model has
/// to tell when each of the `pulsing` assignments runs.
pub fn for_yosys(unit: &Unit<'_>, has_slang: bool, pulsing: &[Node<'_>], reports: &mut usize, edits: &mut Edits) {
    // Yosys keeps a `$display` as a cell, which tells when it runs and what its variables hold at that point.
    let mut display = |parts: &[Node<'_>]| {
        let names: IndexSet<_> = parts.iter().copied().flat_map(hardware::vectors_in).map(identifier).collect();
        let (formats, arguments): (String, String) = names.iter().map(|name| ("%b", format!(", {name}"))).unzip();
        *reports += 1;
        format!("\n$display(\"{formats}\"{arguments}); {REPORT_TAG}{reports}\n")
    };
    unit.reports.iter().for_each(|&report| edits.replace(report.token_range(), display(&[report])));
    for &statement in pulsing {
        edits.wrap(statement, &format!("begin {}", display(&[statement])), "end");
    }
    let mut wires = String::new();
    for node in unit.kept() {
        if has_slang && !promised(node).is_empty() {
            edits.wrap(node, &format!("begin {}", display(&promised(node))), "end");
        }
        if node.is_assignment() && node.operator() == "<=" && hardware::is_initial(node) {
            let operator = node.child(0).map_or(0, |target| target.token_range().end);
            edits.replace(operator..operator + 1, "=");
        }
        if let Some(width) = assigned_x(node).filter(|_| unit.node.is(Kind::Module)) {
            let name = format!("{X_WIRE_PREFIX}{}", wires.matches(';').count());
            wires += &format!("wire [{}:0] {name}; ", width.saturating_sub(1));
            edits.replace(node.token_range(), name);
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
