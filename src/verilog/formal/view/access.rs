//! Tells from the code around a name whether it may be written there, and whose variable it is.

use std::collections::HashSet;

use crate::verilog::formal::hardware::{Sorter, Unit, is_initial, is_report_task};
use crate::verilog::formal::header::{self, Direction};
use crate::verilog::formal::index::Index;
use crate::verilog::sanitise;
use crate::verilog::tree::{Kind, Node};

/// Whether the code around the name `node` can only read it.
pub fn is_only_read<'t>(index: &Index<'t>, node: Node<'t>) -> bool {
    let is_part_of_parent = |node: &Node<'t>| match node.parent().kind() {
        Kind::Select | Kind::Member => node.parent().child(0) == Some(*node),
        Kind::Concat | Kind::Pattern | Kind::Paren => true,
        Kind::Other => node.parent().word(0) == "{",
        _ => false,
    };
    let whole = node.upwards().find(|node| !is_part_of_parent(node)).unwrap_or(node);
    let (parent, operator) = (whole.parent(), whole.parent().operator());
    let is_statement = matches!(parent.parent().kind(), Kind::Simple | Kind::OtherStatement);
    match parent.kind() {
        Kind::Binary if parent.child(0) == Some(whole) => match operator {
            "<=" => !is_statement,
            _ => {
                !operator.ends_with('=')
                    || operator.starts_with(['!'])
                    || operator.starts_with("==")
                    || operator == ">="
            }
        },
        Kind::Prefix | Kind::Postfix => !matches!(operator, "++" | "--"),
        Kind::OtherStatement => parent.word(0) == "wait",
        Kind::Argument => is_input(index, parent),
        _ => true,
    }
}

fn is_input<'t>(index: &Index<'t>, argument: Node<'t>) -> bool {
    let list = argument.parent();
    let owner = list.parent();
    if owner.is(Kind::Instance) {
        let module = owner.parent().find(Kind::DataType).and_then(|name| index.module(name.word(0)));
        let ports = module.map(|module| index.ports(module)).unwrap_or_default().into_iter().enumerate();
        let mut ports = ports.filter(|(at, (name, _))| header::argument(list, name, Some(*at)) == Some(argument));
        return ports.next().is_some_and(|(_, (_, port))| port.direction == Direction::Input);
    }
    match owner.child(0).filter(|_| owner.is(Kind::Call)).map(Node::last_word) {
        Some(task) if task.starts_with('$') => {
            let samples = ["$past", "$rose", "$fell", "$stable", "$changed", "$sampled", "$isunknown", "$sformatf"];
            is_report_task(task) || sanitise::is_pure(task) || samples.contains(&task)
        }
        Some(name) => {
            let mut words = index.subroutines(name).flat_map(Node::words).peekable();
            words.peek().is_some() && words.all(|word| !matches!(word, "output" | "inout" | "ref"))
        }
        None => true,
    }
}

/// Returns the words of `code`, but for those that name a variable which only `code` can see.
pub fn outer_words<'t>(code: Node<'t>) -> HashSet<&'t str> {
    let is_scope = |node: &Node<'t>| matches!(node.kind(), Kind::Block | Kind::Loop | Kind::Function | Kind::Task);
    let local = |declarator: Node<'t>| {
        let scope = declarator.upwards().take_while(|above| *above != code.parent()).find(is_scope)?;
        Some((declarator.name()?, declarator.token_range().start..scope.token_range().end))
    };
    let locals: Vec<_> = code.descendants(Kind::Declarator).filter_map(local).collect();
    let is_local = |at: u32, word: &str| locals.iter().any(|(name, scope)| *name == word && scope.contains(&at));
    code.token_range().zip(code.words()).filter(|(at, word)| !is_local(*at, word)).map(|(_, word)| word).collect()
}

/// Whether `module` uses `name` only within loops that start by setting it. Processes may share such a variable.
pub fn is_loop_counter(module: Node<'_>, name: &str) -> bool {
    let counts = |above: Node<'_>| above.is(Kind::Loop) && [0, 2, 3].map(|at| above.word(at)) == ["for", name, "="];
    let mut uses = module.descendants(Kind::Identifier).filter(|node| node.spelling() == name).peekable();
    let is_port = module.ports().is_some_and(|ports| ports.words().any(|word| word == name));
    !is_port && uses.peek().is_some() && uses.all(|node| node.upwards().any(counts))
}

/// Returns a process that assigns `name` at once and reads it too. The model hands the value on within the process,
/// and so would miss one that is forced on the variable.
pub fn read_back<'t>(sorter: &Sorter<'_, 't>, unit: &Unit<'t>, name: &str) -> Option<Node<'t>> {
    let is_write = |node: &Node<'t>| {
        node.is_assignment()
            && node.operator() == "="
            && node.child(0).is_some_and(|target| target.variables().contains(&name))
    };
    let reads_back = |process: &Node<'t>| {
        let mut code = sorter.with_callees(*process);
        code.retain(|part| outer_words(*part).contains(name));
        let uses =
            || code.iter().flat_map(|part| part.descendants(Kind::Identifier)).filter(|node| node.spelling() == name);
        let is_late = |node: Node<'t>| node.upwards().any(|above| above.is_assignment() && above.operator() == "<=");
        let writes = code.iter().flat_map(|part| part.subtree()).filter(is_write).count();
        uses().count() > writes && uses().any(|node| !is_only_read(sorter.index, node) && !is_late(node))
    };
    unit.kept().filter(|node| node.is(Kind::Process) && !is_initial(*node)).find(reads_back)
}
