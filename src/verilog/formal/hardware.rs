//! Tells a module's hardware from the code that only a simulator can run.
//!
//! The latter is left out of the model, and treated like a testbench: what it reads is an output, and what it writes is
//! an input. So it stands in the way of no proof but those of its own mutants.

use std::collections::HashSet;

use super::header::initial_value;
use super::index::Index;
use crate::verilog::sanitise;
use crate::verilog::tree::{Kind, Node};

/// One module, interface or shared declaration, sorted.
pub struct Unit<'t> {
    pub node: Node<'t>,
    /// These items are left out, each for this reason. Of a declarator, only the value is.
    pub dropped: Vec<(Node<'t>, String)>,
    /// These statements within the hardware only print, check or stop.
    pub reports: Vec<Node<'t>>,
}

impl<'t> Unit<'t> {
    /// Returns the nodes that are hardware, each before those below it.
    pub fn kept(&self) -> impl Iterator<Item = Node<'t>> {
        let others = self.dropped.iter().map(|(node, _)| *node).chain(self.reports.iter().copied());
        let skipped: HashSet<_> = others.flat_map(Node::token_range).collect();
        self.node.subtree().filter(move |node| !skipped.contains(&node.token_range().start))
    }
}

pub fn is_report_task(name: &str) -> bool {
    let families = ["display", "write", "strobe", "monitor", "fdisplay", "fwrite", "fstrobe", "fmonitor", "dump"];
    let others = ["info", "warning", "error", "fatal", "finish", "stop", "fflush", "timeformat", "printtimescale"];
    name.strip_prefix('$')
        .is_some_and(|name| families.iter().any(|family| name.starts_with(family)) || others.contains(&name))
}

fn changes_variable(node: Node<'_>) -> bool {
    node.is_assignment() || matches!(node.operator(), "++" | "--")
}

/// Returns the left side of `node`, if it assigns at once. That may be in the head of a loop too.
pub fn blocking_target(node: Node<'_>) -> Option<Node<'_>> {
    let is_blocking = matches!(node.operator(), "=" | "++" | "--") || node.is_assignment() && node.operator() != "<=";
    node.child(0).filter(|_| is_blocking)
}

/// Returns the variables that `code` assigns at once.
pub fn blocking_targets(code: Node<'_>) -> impl Iterator<Item = &str> {
    code.subtree().filter_map(blocking_target).flat_map(Node::variables)
}

/// Whether the identifier `name` is the variable that a `<=` assigns.
fn is_late_target(name: Node<'_>) -> bool {
    let is_target = |above: Node<'_>| above.word_after() == "<=" && above.parent().is_assignment();
    name.upwards().any(|above| is_target(above) && above.variables().contains(&name.spelling()))
}

fn is_report(node: Node<'_>) -> bool {
    let is_assertion = node.is(Kind::Inert) && node.word_count() > 1;
    (is_assertion || node.is(Kind::Simple) && is_report_task(node.word(0))) && !node.subtree().any(changes_variable)
}

/// Whether `node` is an item of a module, directly or within generate blocks.
pub fn is_item(node: Node<'_>) -> bool {
    let parent = if node.parent().is(Kind::Else) { node.parent().parent() } else { node.parent() };
    let is_whole = node.last_word() == ";" || node.last_word().starts_with("end") || node.find(Kind::Label).is_some();
    matches!(parent.kind(), Kind::Module | Kind::Generate)
        && !matches!(node.kind(), Kind::Header | Kind::Else | Kind::Name | Kind::Label)
        && (is_whole || matches!(node.kind(), Kind::Process | Kind::Generate))
}

/// Whether an item is the whole body of a generate `if`, `case` or `for`, and so cannot have another beside it.
pub fn stands_alone(item: Node<'_>) -> bool {
    !item.parent().is(Kind::Module) && matches!(item.parent().word(0), "if" | "else" | "case" | "for")
}

/// Returns the event control at the head of the process that holds `node`.
pub fn trigger(node: Node<'_>) -> Option<Node<'_>> {
    node.enclosing(Kind::Process)?.find(Kind::Timed)?.find(Kind::Timing).filter(|timing| timing.word(0) == "@")
}

pub fn edge_count(node: Node<'_>) -> usize {
    trigger(node).map_or(0, |timing| timing.words().filter(|word| matches!(*word, "posedge" | "negedge")).count())
}

pub fn is_initial(node: Node<'_>) -> bool {
    node.enclosing(Kind::Process).is_some_and(|process| process.word(0) == "initial")
}

/// Returns the declaration of the variable or the port that `name` means at `code`.
pub fn declarator_of<'t>(code: Node<'t>, name: &str) -> Option<Node<'t>> {
    let declares = |item: Node<'t>| {
        let list = if item.is(Kind::Header) { item.find(Kind::Ports) } else { Some(item) };
        let parts = list.into_iter().flat_map(|list| list.all(Kind::Port).chain([list]));
        let declarations = parts.filter(|part| matches!(part.kind(), Kind::Port | Kind::Declaration));
        declarations.flat_map(|part| part.all(Kind::Declarator)).find(|declarator| declarator.name() == Some(name))
    };
    code.upwards().skip(1).find_map(|scope| scope.children().find_map(declares))
}

/// Returns the variables that `code` reads, of those that are declared around it and are no arrays.
pub fn vectors_in(code: Node<'_>) -> impl Iterator<Item = &str> {
    let is_vector = move |name: &&str| {
        declarator_of(code, name).is_some_and(|node| {
            node.find(Kind::Dimension).is_none() && !node.parent().words().any(|word| word == "string")
        })
    };
    code.descendants(Kind::Identifier).filter(|name| name.word_after() != ".").map(Node::spelling).filter(is_vector)
}

pub struct Sorter<'s, 't> {
    pub index: &'s Index<'t>,
    pub has_slang: bool,
}

impl<'t> Sorter<'_, 't> {
    pub fn sort(&self, unit: Node<'t>) -> Unit<'t> {
        let mut dropped = Vec::new();
        for item in unit.subtree().filter(|node| is_item(*node) || *node == unit) {
            let reason = match (item.kind(), item.word(0)) {
                (Kind::Declaration, _) => {
                    let values = item.all(Kind::Declarator).filter(|declarator| initial_value(*declarator).is_some());
                    dropped.extend(values.filter_map(|declarator| Some((declarator, self.obstacle(declarator)?))));
                    None
                }
                (Kind::Process, _)
                    if item.subtree().any(is_report) && item.descendants(Kind::Simple).all(is_report) =>
                {
                    Some("only checks or prints".to_owned())
                }
                (Kind::Process | Kind::ContinuousAssign | Kind::Function | Kind::Task, _) => self.obstacle(item),
                (Kind::Inert, _) if item.word_count() > 1 => Some("is an assertion".to_owned()),
                (Kind::TestCode, _)
                | (Kind::Other, "property" | "sequence" | "covergroup" | "clocking" | "default" | "bind" | "specify")
                | (Kind::Other, "timeunit" | "timeprecision" | "global" | "checker" | "export") => {
                    Some("is no hardware".to_owned())
                }
                (Kind::Other, word) if is_report_task(word) || item.word(1).starts_with('"') => {
                    Some("is no hardware".to_owned())
                }
                _ => None,
            };
            dropped.extend(reason.map(|reason| (item, reason)));
        }
        let mut sorted = Unit { node: unit, dropped, reports: Vec::new() };
        let is_outermost = |node: &Node<'t>| is_report(*node) && !node.parent().upwards().any(is_report);
        sorted.reports = sorted.kept().filter(is_outermost).collect();
        sorted
    }

    /// Returns `node`, and the subroutines that it may call.
    pub fn with_callees(&self, node: Node<'t>) -> Vec<Node<'t>> {
        let mut needed = self.index.needed_by(node.words(), node.enclosing(Kind::Module));
        needed.retain(|other| matches!(other.kind(), Kind::Function | Kind::Task) && *other != node);
        [vec![node], needed].concat()
    }

    /// Returns why `item` is no hardware, as the end of a sentence about it.
    fn obstacle(&self, item: Node<'t>) -> Option<String> {
        let is_excused = |node: Node<'t>| self.has_slang && node.upwards().any(is_report);
        let code = self.with_callees(item);
        let assigned: HashSet<_> = code.iter().copied().flat_map(blocking_targets).collect();
        code.iter().flat_map(|part| part.subtree()).find_map(|node| {
            let reason = self.own_obstacle(node).filter(|_| !is_excused(node));
            Some(format!("{} at {}", reason.or_else(|| self.unseen_value(node, &assigned))?, node.place()))
        })
    }

    /// Returns the obstacle in a statement that prints or checks one of the variables that its process has `assigned`.
    /// The model has what such a variable holds halfway only if it is a vector, and the statement names it.
    fn unseen_value(&self, report: Node<'t>, assigned: &HashSet<&str>) -> Option<String> {
        let code = is_report(report).then(|| self.with_callees(report))?;
        let (seen, own) = (Vec::from_iter(vectors_in(report)), code[1..].iter().flat_map(|callee| callee.subtree()));
        let own: HashSet<_> = own.filter_map(Node::name).collect();
        let mut names = code.iter().flat_map(|part| part.descendants(Kind::Identifier)).map(Node::spelling);
        let is_counter = |name: &str| report.upwards().any(|above| above.is(Kind::Loop) && above.word(3) == name);
        let name = names
            .find(|name| assigned.contains(name) && !seen.contains(name) && !own.contains(name) && !is_counter(name))?;
        Some(format!("prints or checks `{name}` while it assigns it,"))
    }

    /// Whether `node` names a variable of a package, or one at the top of a file. Any module may write those.
    fn is_shared_variable(&self, node: Node<'t>) -> bool {
        let is_variable = |found: Node<'t>| found.is(Kind::Declaration) && found.word(0) != "const";
        let is_named = |found: Node<'t>| found.all(Kind::Declarator).any(|own| own.name() == Some(node.last_word()));
        let is_own = || {
            declarator_of(node, node.spelling())
                .is_some_and(|own| own.enclosing(Kind::Module).is_some() || own.enclosing(Kind::Function).is_some())
        };
        self.index.meanings(node.last_word(), None).any(|found| is_variable(found) && is_named(found)) && !is_own()
    }

    fn own_obstacle(&self, node: Node<'t>) -> Option<String> {
        let (first, module) = (node.word(0), || node.enclosing(Kind::Module));
        let is_callee = || node.parent().is(Kind::Call) && node.parent().child(0) == Some(node);
        let is_called = || is_callee() || node.parent().is(Kind::Simple);
        Some(match node.kind() {
            _ if is_report(node) => "prints or checks, which only a Yosys with slang can follow,".to_owned(),
            Kind::Identifier if first.starts_with('$') && first != "$unit" && !sanitise::is_pure(first) => {
                format!("uses `{first}`")
            }
            Kind::Identifier | Kind::Member | Kind::Scoped if !first.starts_with('$') && is_called() => {
                let is_known =
                    !node.is(Kind::Member) && self.index.meanings(node.last_word(), module()).next().is_some();
                (!is_known).then(|| format!("calls `{}`", node.spelling()))?
            }
            Kind::Identifier | Kind::Scoped if self.is_shared_variable(node) => {
                format!("uses the shared variable `{}`", node.last_word())
            }
            // Such a process does not wake for its own variables.
            Kind::Binary if node.is_assignment() && node.operator() == "<=" => {
                let process = node
                    .enclosing(Kind::Process)
                    .filter(|own| matches!(own.word(0), "always_comb" | "always_latch"))?;
                let written = node.child(0)?.variables();
                let read = process
                    .descendants(Kind::Identifier)
                    .find(|name| written.contains(&name.spelling()) && !is_late_target(*name))?;
                format!("reads `{}`, which it assigns with `<=`", read.spelling())
            }
            Kind::Member if self.leaves_module(node) => format!("reaches `{}`", node.spelling()),
            Kind::Inert if node.word_count() > 1 => "has an assertion that changes a variable".to_owned(),
            Kind::OtherStatement if !matches!(first, "break" | "continue") => format!("uses `{first}`"),
            Kind::Block | Kind::Process if matches!(first, "fork" | "final") => format!("uses `{first}`"),
            Kind::Process if first == "always" && trigger(node).is_none() => "has no trigger".to_owned(),
            Kind::Timing if trigger(node) == Some(node) && !is_initial(node) => {
                (!self.is_complete(node)).then(|| "has an incomplete sensitivity list".to_owned())?
            }
            Kind::Timing if node.parent().is(Kind::Timed) => "waits".to_owned(),
            Kind::Delayed if node.parent().operator() != "<=" || node.word(0) != "#" => "waits".to_owned(),
            _ => return None,
        })
    }

    /// Whether a name such as `a.b` is more than a part of one of the module's own variables or blocks.
    fn leaves_module(&self, member: Node<'t>) -> bool {
        let (root, module) = (member.word(0), member.enclosing(Kind::Module));
        let declares = |node: Node<'t>| match node.kind() {
            Kind::Declarator => node.name() == Some(root),
            Kind::Label => node.last_word() == root,
            // Without slang, Yosys makes a new wire for a name that leads into an instance.
            Kind::Instance => self.has_slang && node.name() == Some(root),
            Kind::Function => node.name() == Some(root),
            _ => false,
        };
        let is_shared = member.word(1) == "::" || self.index.meanings(root, module).next().is_some();
        !is_shared && !member.upwards().any(|scope| !scope.is(Kind::File) && scope.subtree().any(declares))
    }

    /// Whether the process with the trigger `timing` runs whenever the hardware that it stands for would change.
    fn is_complete(&self, timing: Node<'t>) -> bool {
        let Some(process) = timing.enclosing(Kind::Process) else { return true };
        let events: Vec<_> = timing.all(Kind::Event).collect();
        if edge_count(timing) > 0 {
            return edge_count(timing) == events.len();
        }
        let module = process.enclosing(Kind::Module);
        let is_constant = |name: &str| {
            let is_genvar = |node: Node<'t>| node.is(Kind::Generate) && (2..4).any(|at| node.word(at) == name);
            name.starts_with('$')
                || self.index.meanings(name, module).next().is_some()
                || process.upwards().any(is_genvar)
        };
        let read_by = |code: Node<'t>| {
            let own: HashSet<_> =
                blocking_targets(code).chain(code.descendants(Kind::Declarator).filter_map(Node::name)).collect();
            let names = code
                .descendants(Kind::Identifier)
                .filter(move |name| name.word_after() != "::" && !is_late_target(*name));
            names.map(Node::spelling).filter(move |name| !own.contains(name) && !is_constant(name))
        };
        // `@*` does not wake for what a function reads by itself.
        let listed: HashSet<_> = match timing.spelling().contains('*') {
            true => process.words().collect(),
            false => events.iter().filter(|event| event.word_count() == 1).map(|event| event.spelling()).collect(),
        };
        self.with_callees(process).into_iter().flat_map(read_by).all(|name| listed.contains(name))
    }
}
