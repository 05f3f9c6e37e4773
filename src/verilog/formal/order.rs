//! Finds what depends on the order of statements within a process, which gates do not have.

use indexmap::IndexSet;

use super::hardware::{self, Sorter, Unit, blocking_target, blocking_targets};
use crate::verilog::tree::{Kind, Node};

/// A combinational process that may read a variable, and assign it afterwards. It would then see the value of its
/// last pass, where gates hand it the value of this one.
pub struct EarlyRead<'t> {
    pub name: &'t str,
    pub read: Node<'t>,
    /// This is the first statement of the process that can see the variable.
    pub first_statement: Node<'t>,
    pub is_array: bool,
}

/// Whether every way through `statement` assigns all of the variable `name`.
fn surely_assigns(statement: Node<'_>, name: &str) -> bool {
    let last_assigns = |part: Node<'_>| part.children().last().is_some_and(|last| surely_assigns(last, name));
    match statement.kind() {
        Kind::Simple => (statement.word(0), statement.word(1)) == (name, "="),
        Kind::Loop => is_counter_of(statement, name),
        Kind::Block => statement.children().any(|inner| surely_assigns(inner, name)),
        Kind::If => {
            statement.child(1).is_some_and(|arm| surely_assigns(arm, name))
                && statement.find(Kind::Else).is_some_and(last_assigns)
        }
        Kind::Case => {
            statement.all(Kind::Arm).all(last_assigns) && statement.all(Kind::Arm).any(|arm| arm.word(0) == "default")
        }
        _ => false,
    }
}

fn is_counter_of(statement: Node<'_>, name: &str) -> bool {
    let mut start = statement.words().take_while(|word| *word != ";").zip(statement.words().skip(1));
    statement.is(Kind::Loop) && statement.word(0) == "for" && start.any(|pair| pair == (name, "="))
}

/// Whether the variable `name` has been assigned on every way to `node` within its process.
fn is_assigned_before(node: Node<'_>, name: &str) -> bool {
    node.upwards().take_while(|above| !above.is(Kind::Process)).any(|inner| {
        let mut earlier = inner.parent().children().take_while(|other| *other != inner);
        let is_fresh = |item: Node<'_>| {
            item.word(0) == "automatic" && item.all(Kind::Declarator).any(|declarator| declarator.name() == Some(name))
        };
        is_counter_of(inner, name)
            || inner.parent().is(Kind::Block) && earlier.any(|other| surely_assigns(other, name) || is_fresh(other))
    })
}

fn early_reads_in<'t>(sorter: &Sorter<'_, 't>, process: Node<'t>) -> Vec<EarlyRead<'t>> {
    // A call reads and writes whatever the subroutine does, and may write its arguments.
    let (mut reads, mut writes) = (Vec::new(), Vec::new());
    for node in process.subtree().filter(|node| node.enclosing(Kind::Timing).is_none()) {
        let is_plain_target = |above: Node<'t>| {
            above.parent().operator() == "="
                && above.parent().child(0) == Some(above)
                && above.variables().contains(&node.spelling())
        };
        if let Some(target) = blocking_target(node) {
            writes.extend(target.variables().into_iter().map(|name| (name, node)));
        } else if node.is(Kind::Identifier) && !node.upwards().any(is_plain_target) {
            reads.push((node.spelling(), node));
            let call = Some(node.parent()).filter(|parent| parent.is(Kind::Call)).unwrap_or(node);
            for callee in sorter.with_callees(node).into_iter().skip(1) {
                let own: Vec<_> = callee.descendants(Kind::Declarator).chain([callee]).filter_map(Node::name).collect();
                let names = callee.descendants(Kind::Identifier).map(Node::spelling);
                reads.extend(names.filter(|name| !own.contains(name)).map(|name| (name, node)));
                writes.extend(blocking_targets(callee).filter(|name| !own.contains(name)).map(|name| (name, call)));
                let has_outputs = callee.writes_arguments();
                let arguments = call.descendants(Kind::Argument).filter_map(|argument| argument.child(0));
                writes.extend(arguments.filter(|_| has_outputs).flat_map(Node::variables).map(|name| (name, call)));
            }
        }
    }
    let may_follow = |write: Node<'t>, read: Node<'t>| {
        let shares_loop = write
            .upwards()
            .any(|above| above.is(Kind::Loop) && above.token_range().contains(&read.token_range().start));
        // One bit that is worked out from its own variable is another bit's successor, or else a loop.
        let is_one_bit = write.child(0).is_some_and(|target| target.is(Kind::Select) && target.children().count() == 2);
        let is_own_source = is_one_bit && write.token_range().contains(&read.token_range().start);
        shares_loop || write.token_range().end > read.token_range().start && !is_own_source
    };
    let (mut found, mut seen) = (Vec::new(), IndexSet::new());
    for (name, read) in reads {
        let is_overtaken = writes.iter().any(|&(written, write)| written == name && may_follow(write, read));
        if !is_overtaken || is_assigned_before(read, name) {
            continue;
        }
        let declarator = hardware::declarator_of(read, name);
        let is_in_block = |node: &Node<'t>| node.parent().parent().is(Kind::Block);
        let scope = declarator.filter(is_in_block).map(|node| node.parent().parent());
        let scope =
            scope.or(process.find(Kind::Timed).filter(|_| hardware::trigger(process).is_some())).unwrap_or(process);
        let Some(first_statement) = scope.children().find(|node| node.kind().is_statement()) else { continue };
        let is_array = declarator.is_some_and(|node| node.find(Kind::Dimension).is_some());
        found.extend(seen.insert((name, scope.token_range().start)).then_some(EarlyRead {
            name,
            read,
            first_statement,
            is_array,
        }));
    }
    found
}

pub fn early_reads<'t>(sorter: &Sorter<'_, 't>, unit: &Unit<'t>) -> Vec<EarlyRead<'t>> {
    let processes = unit.kept().filter(|node| node.is(Kind::Process) && node.is_combinational());
    processes.flat_map(|process| early_reads_in(sorter, process)).collect()
}

/// Returns the assignments of `unit` to those of the `edge_sources` that one process assigns in several places.
/// Such a variable may pulse for no time at all, and still wake whoever waits for its edge.
pub fn pulsing<'t>(unit: &Unit<'t>, edge_sources: impl Fn(&str) -> bool) -> Vec<Node<'t>> {
    let written = |statement: &Node<'t>| {
        let assignment = statement.child(0).filter(|node| statement.is(Kind::Simple) && node.is_assignment());
        assignment.and_then(|node| node.child(0)).map(Node::variables).unwrap_or_default()
    };
    let is_candidate = |node: &Node<'t>| written(node).into_iter().any(&edge_sources) && !hardware::is_initial(*node);
    let all: Vec<_> = unit.kept().filter(is_candidate).collect();
    let can_both_run = |one: Node<'t>, other: Node<'t>| {
        let common = one.upwards().find(|above| above.token_range().contains(&other.token_range().start));
        one != other && common.is_some_and(|node| node.is(Kind::Block)) || one.enclosing(Kind::Loop).is_some()
    };
    let has_rival = |one: &&Node<'t>| {
        all.iter()
            .any(|other| written(one).iter().any(|name| written(other).contains(name)) && can_both_run(**one, *other))
    };
    all.iter().filter(has_rival).copied().collect()
}
