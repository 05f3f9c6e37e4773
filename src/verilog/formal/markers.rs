//! Puts a `cover` at each statement, arm and condition, so that the model shows which inputs reach it, and whether
//! the tests' configuration has it at all.

use std::collections::HashSet;
use std::ops::Range;

use super::hardware::{self, Unit};
use super::index::Index;
use super::text::{Edits, one_line};
use crate::verilog::tree::{Kind, Node, Place};

/// A marker's `cover` is alone on a line that ends with this and the marker's number.
pub const MARKER_TAG: &str = "// bitmoth marker ";
/// Of a long chain of `?:`, only this many conditions guard a marker.
const LONGEST_GUARD: usize = 12;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum MarkerKind {
    /// This stands for a module's item too.
    Statement,
    /// This is an arm that is no statement: one of a `?:`, or an `else` that is left out.
    Arm,
    /// This is one value of a comparison, or of an operand of `&&` or `||`.
    Term,
}

#[derive(Debug, Clone)]
pub struct Marker {
    pub place: Place,
    kind: MarkerKind,
    /// This is the position of its tree among the design's.
    tree: usize,
    tokens: Range<u32>,
    /// It is an arm of this `if`, `case`, loop or `?:`.
    decision: Range<u32>,
    /// It is an arm or a term of this statement.
    statement: Range<u32>,
    /// It lies in a `default`, which a `case` that lists every value never takes in any configuration.
    is_default: bool,
}

/// The tokens of one tree that a mutant replaces.
pub type Change = (usize, Range<u32>);

/// The numbers of the markers that concern one mutant.
#[derive(Debug, Default)]
pub struct MutantMarkers {
    /// These are the mutated statement and its arms.
    pub required: Vec<usize>,
    pub terms: Vec<usize>,
    /// If the model never has one of these, the mutant may matter in another configuration.
    pub affected: Vec<usize>,
}

fn holds(outer: &Range<u32>, inner: &Range<u32>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

impl MutantMarkers {
    pub fn of(markers: &[Marker], changes: &[Change]) -> Self {
        let mut found = Self::default();
        for (tree, change) in changes {
            let own = || markers.iter().enumerate().filter(|(_, marker)| marker.tree == *tree);
            let of_kind = |kinds: &'static [MarkerKind]| own().filter(move |(_, marker)| kinds.contains(&marker.kind));
            let arms = || of_kind(&[MarkerKind::Statement, MarkerKind::Arm]);
            let innermost = |ranges: Vec<&Range<u32>>| {
                ranges.into_iter().filter(|range| holds(range, change)).min_by_key(|range| range.len()).cloned()
            };
            let statement = innermost(of_kind(&[MarkerKind::Statement]).map(|(_, marker)| &marker.tokens).collect());
            let is_part = |marker: &Marker| match &statement {
                Some(statement) => marker.tokens == *statement || marker.statement == *statement,
                None => holds(change, &marker.tokens),
            };
            found.required.extend(arms().filter(|(_, marker)| is_part(marker)).map(|(at, _)| at));
            // The conditions on the way to the statement count as well.
            let is_near = |marker: &Marker| is_part(marker) || holds(&marker.statement, change);
            found.terms.extend(of_kind(&[MarkerKind::Term]).filter(|(_, marker)| is_near(marker)).map(|(at, _)| at));

            // A change to a condition affects all the arms that it chooses between.
            let decision = innermost(arms().map(|(_, marker)| &marker.decision).collect());
            let is_in_arm = |decision: &Range<u32>| {
                arms().any(|(_, marker)| marker.decision == *decision && holds(&marker.tokens, change))
            };
            let region = decision.filter(|decision| !is_in_arm(decision)).unwrap_or(change.clone());
            let is_affected = |marker: &Marker| holds(&marker.tokens, change) || holds(&region, &marker.tokens);
            found
                .affected
                .extend(arms().filter(|(_, marker)| !marker.is_default && is_affected(marker)).map(|(at, _)| at));
        }
        found
    }
}

fn is_decision(node: Node<'_>) -> bool {
    matches!(node.kind(), Kind::If | Kind::Case | Kind::Loop)
        || node.is(Kind::Generate) && matches!(node.word(0), "if" | "case" | "for")
}

struct Marking<'m> {
    markers: &'m mut Vec<Marker>,
    tree: usize,
    /// These are the covers for the statement at hand.
    covers: String,
}

impl Marking<'_> {
    fn add(&mut self, kind: MarkerKind, node: Node<'_>, owners: [Option<Node<'_>>; 2], conditions: &[String]) {
        let guard =
            conditions[conditions.len().saturating_sub(LONGEST_GUARD)..].iter().map(|code| format!(" && {code}"));
        self.covers +=
            &format!("\nbegin cover (1'b1{}); end {MARKER_TAG}{}\n", String::from_iter(guard), self.markers.len());
        let [decision, statement] = owners.map(|owner| owner.map(Node::token_range).unwrap_or_default());
        let is_default = node.upwards().any(|above| above.is(Kind::Arm) && above.word(0) == "default");
        // An `else` that is left out has no tokens.
        let own = if kind == MarkerKind::Arm && node.is(Kind::If) {
            node.token_range().end..node.token_range().end
        } else {
            node.token_range()
        };
        self.markers.push(Marker {
            place: node.place(),
            kind,
            tree: self.tree,
            tokens: own,
            decision,
            statement,
            is_default,
        });
    }

    /// Marks the arms and terms of `expression`, which `statement` works out only while the `guard` holds.
    fn add_expression(&mut self, statement: Node<'_>, expression: Node<'_>, guard: &mut Vec<String>) {
        let both_values = |node| {
            let code = one_line(node, &Edits::default());
            [format!("({code})"), format!("!({code})")]
        };
        let is_logical = |node: Node<'_>| matches!(node.operator(), "&&" | "||");
        let compares =
            matches!(expression.operator(), "==" | "!=" | "<" | ">" | "<=" | ">=") && !expression.is_assignment();
        if compares || is_logical(expression.parent()) && !is_logical(expression) {
            for value in both_values(expression) {
                self.add(MarkerKind::Term, expression, [None, Some(statement)], &[&guard[..], &[value]].concat());
            }
        }
        let parts: Vec<_> = expression.children().collect();
        match (expression.kind(), &parts[..]) {
            (Kind::Ternary, &[condition, chosen, other]) => {
                self.add_expression(statement, condition, guard);
                for (arm, value) in [chosen, other].into_iter().zip(both_values(condition)) {
                    guard.push(value);
                    self.add(MarkerKind::Arm, arm, [Some(expression), Some(statement)], guard);
                    self.add_expression(statement, arm, guard);
                    guard.pop();
                }
            }
            // These hold only constants.
            (Kind::DataType | Kind::Dimension | Kind::Timing, _) => {}
            (Kind::Select, &[base, first, _]) if first.word_after() == ":" => {
                self.add_expression(statement, base, guard)
            }
            _ => parts.into_iter().for_each(|part| self.add_expression(statement, part, guard)),
        }
    }
}

/// Marks the hardware of `unit`, whose tree has this position. The `constant` subroutines are left as they are.
pub fn mark(unit: &Unit<'_>, tree: usize, constant: &HashSet<&str>, markers: &mut Vec<Marker>, edits: &mut Edits) {
    let mut marking = Marking { markers, tree, covers: String::new() };
    let kept: Vec<_> = unit.kept().collect();
    for &node in &kept {
        let is_marked = match node.kind() {
            Kind::Process | Kind::ContinuousAssign | Kind::Instantiation | Kind::Parameter => hardware::is_item(node),
            Kind::Declaration => hardware::is_item(node) && !matches!(node.word(0), "input" | "output"),
            Kind::Generate => is_decision(node) && !hardware::stands_alone(node),
            Kind::If | Kind::Case | Kind::Loop | Kind::Simple | Kind::Return | Kind::OtherStatement => {
                let subroutine = node.subroutine();
                // Yosys knows an asynchronous reset only if the process begins with its `if`.
                let begins = || {
                    node.parent()
                        .upwards()
                        .find(|above| !above.is(Kind::Block))
                        .is_some_and(|above| above.is(Kind::Timed))
                };
                !(hardware::is_initial(node)
                    || subroutine.and_then(Node::name).is_some_and(|name| constant.contains(name))
                    || hardware::edge_count(node) > 1 && begins())
            }
            _ => false,
        };
        if !is_marked {
            continue;
        }
        let is_boundary = |above: &Node<'_>| {
            is_decision(*above) || matches!(above.kind(), Kind::Process | Kind::Function | Kind::Task)
        };
        let decision = node.parent().upwards().find(is_boundary).filter(|above| is_decision(*above));
        marking.add(MarkerKind::Statement, node, [decision, decision], &[]);
        let expressions: Vec<_> = match node.kind() {
            Kind::If | Kind::Case => node.child(0).into_iter().collect(),
            Kind::Declaration if node.word(0) != "wire" => Vec::new(),
            Kind::Declaration => node.all(Kind::Declarator).filter(|declarator| kept.contains(declarator)).collect(),
            Kind::ContinuousAssign | Kind::Instantiation | Kind::Simple | Kind::Return => node.children().collect(),
            _ => Vec::new(),
        };
        expressions.iter().for_each(|expression| marking.add_expression(node, *expression, &mut Vec::new()));
        if let (Kind::If, None, Some(condition)) = (node.kind(), node.find(Kind::Else), node.child(0)) {
            let untaken = format!("!({})", one_line(condition, &Edits::default()));
            marking.add(MarkerKind::Arm, node, [Some(node), Some(node)], &[untaken]);
        }
        match (std::mem::take(&mut marking.covers), hardware::is_item(node)) {
            (covers, false) => edits.wrap(node, &format!("begin {covers}"), "end"),
            (covers, true) if hardware::stands_alone(node) => {
                edits.wrap(node, "begin", &format!("always @* begin {covers} end end"))
            }
            (covers, true) => edits.wrap(node, "", &format!("always @* begin {covers} end")),
        }
    }
}

/// Returns the names of the functions that `units` may call while they are elaborated. Those leave no gates.
pub fn constant_functions<'t>(index: &Index<'t>, units: &[&Unit<'t>]) -> HashSet<&'t str> {
    let mut found = HashSet::new();
    for unit in units {
        let is_constant = |node: &Node<'t>| {
            matches!(node.kind(), Kind::Parameter | Kind::DataType | Kind::Dimension)
                || node.is(Kind::Process) && node.word(0) == "initial"
                || node.parent().is(Kind::Generate) && !hardware::is_item(*node) && !node.is(Kind::Else)
        };
        let words = unit.node.subtree().filter(is_constant).flat_map(Node::words);
        found.extend(index.needed_by(words, unit.node.enclosing(Kind::Module)).into_iter().filter_map(Node::name));
    }
    found
}
