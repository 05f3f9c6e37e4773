//! Walks the synthesisable code of a file, and offers each site in it to the operators.

pub(super) mod edge_sources;
mod non_hardware;
pub mod properties;
mod registers;
pub mod unmutated;

use std::collections::HashSet;

use super::mutant_ids::Surroundings;
use super::operators;
use super::proposals::{Copies, Proposals};
use super::site::{Assignment, Role, Site};
use super::symbols::{Globals, Scope, Shape, reset};
use super::tree::{Kind, Node, Tree};
use crate::mutant::{Digest, Edit, Mutant, OperatorSet};

/// Returns the modules and packages of `tree`, each of which is mutated by itself.
pub fn units(tree: &Tree) -> impl Iterator<Item = Node<'_>> {
    use Kind::*;
    let root = tree.root();
    let units = root.children().filter(|node| matches!(node.kind(), Module | Package));
    // A header file may hold items of the module that includes it. The whole file is then a unit too.
    let module_items = [Function, Task, Process, ContinuousAssign, Generate, Instantiation, Declaration];
    let has_loose_items = root.children().any(|node| module_items.contains(&node.kind()));
    has_loose_items.then_some(root).into_iter().chain(units)
}

pub fn mutate<'t>(unit: Node<'t>, library: &'t Globals<'t>) -> Vec<Mutant> {
    let (scope, mut proposals) = (Scope::of(unit, library), Proposals::new(unit));
    let mut walk = Walk {
        scope: &scope,
        proposals: &mut proposals,
        inert: non_hardware::Inert::of(unit),
        constant_functions: constant_functions(unit),
        statement: (unit, Digest::default()),
        nonblocking: Vec::new(),
        since: OperatorSet::FIRST,
    };
    walk.items(unit, CodePlace::default());
    walk.registers();
    if unit.has_macro_argument() {
        (walk.since, walk.proposals.copies) = (OperatorSet::THIRD, Some(Copies::of(unit)));
        walk.items(unit.in_arguments(true), CodePlace::default());
    }
    let (mut mutants, helper_code) = (proposals.finish(), properties::helper_code(unit));
    let is_helper = |edit: &Edit| helper_code.iter().any(|code| code.contains(edit.span));
    mutants.retain_mut(|mutant| {
        let mut changes = mutant.patch.edits().iter().filter(|edit| !edit.span.range().is_empty());
        if changes.all(is_helper) {
            mutant.sets = *mutant.sets.start()..=OperatorSet::FIRST;
        }
        !mutant.sets.is_empty()
    });
    mutants
}

/// Returns the functions that only parameters and declared widths call.
fn constant_functions(unit: Node<'_>) -> HashSet<&str> {
    let (mut constant, mut live) = (HashSet::new(), HashSet::new());
    for call in unit.descendants(Kind::Call) {
        let mut around = call.upwards();
        let fixed = around.any(|node| matches!(node.kind(), Kind::Parameter | Kind::Dimension | Kind::DataType));
        if fixed { &mut constant } else { &mut live }.insert(call.word(0));
    }
    &constant - &live
}

/// What the walk knows about the code around it.
#[derive(Clone, Copy, Default)]
struct CodePlace<'t> {
    around: Surroundings,
    /// The event control of the enclosing clocked process.
    clocked_by: Option<Node<'t>>,
    /// Whether the code runs at reset or at power-up.
    resets: bool,
}

impl CodePlace<'_> {
    fn under_label(self, label: Digest) -> Self {
        Self { around: self.around.under_label(label), ..self }
    }

    fn named(self, name: Option<&str>) -> Self {
        name.map_or(self, |name| self.under_label(Digest::of(name)))
    }
}

struct Walk<'w, 't> {
    scope: &'w Scope<'t>,
    proposals: &'w mut Proposals<'t>,
    inert: non_hardware::Inert<'t>,
    constant_functions: HashSet<&'t str>,
    /// The statement or condition that ids are tied to, with its digest.
    statement: (Node<'t>, Digest),
    nonblocking: Vec<Node<'t>>,
    /// This is the first set of operators that mutates the code that is being walked.
    since: OperatorSet,
}

impl<'t> Walk<'_, 't> {
    fn tie_to(&mut self, statement: Node<'t>) {
        self.statement = (statement, statement.digest());
    }

    fn offer(&mut self, node: Node<'t>, role: Role<'_, 't>, place: CodePlace<'t>) {
        let (statement, digest) = self.statement;
        self.proposals.anchor(node, digest.and_number(node.position_in(statement).into()), place.around);
        operators::apply(&Site { node, role, scope: self.scope }, self.proposals, self.since);
    }

    /// Visits the children of `parent`, giving each a digest of how its two neighbours start.
    fn each(&mut self, parent: Node<'t>, mut place: CodePlace<'t>, visit: fn(&mut Self, Node<'t>, CodePlace<'t>)) {
        let opening = |node: Option<Node<'t>>| {
            node.map_or(&[][..], |node| &node.spelling().as_bytes()[..node.spelling().len().min(80)])
        };
        let outer = place.around.neighbours;
        let mut previous = None;
        let mut children = parent.children().peekable();
        while let Some(child) = children.next() {
            let next = children.peek().copied();
            let alone = previous.is_none() && next.is_none();
            place.around.neighbours = if alone { outer } else { Digest::of(opening(previous)).and(opening(next)) };
            visit(self, child, place);
            previous = Some(child);
        }
    }

    fn items(&mut self, parent: Node<'t>, place: CodePlace<'t>) {
        self.each(parent, place, Self::item);
    }

    fn item(&mut self, item: Node<'t>, place: CodePlace<'t>) {
        match item.kind() {
            Kind::Generate | Kind::Else => self.items(item, place.named(item.find(Kind::Label).map(Node::last_word))),
            Kind::Function if item.name().is_some_and(|name| self.constant_functions.contains(name)) => {}
            Kind::Function | Kind::Task => self.each(item, place.named(item.name()), Self::statement),
            Kind::Process if item.word(0) != "final" => {
                self.each(item, CodePlace { resets: item.word(0) == "initial", ..place }, Self::statement)
            }
            Kind::ContinuousAssign => {
                let alone = item.all(Kind::Binary).count() == 1;
                item.all(Kind::Binary).for_each(|assignment| self.assignment(assignment, alone.then_some(item), place));
            }
            Kind::Declaration => item.all(Kind::Declarator).for_each(|declarator| self.initialiser(declarator, place)),
            Kind::Header => {
                let ports = item.all(Kind::Ports).flat_map(|list| list.all(Kind::Port));
                let driven = ports.filter(|port| port.word(0) != "input").flat_map(|port| port.all(Kind::Declarator));
                driven.for_each(|declarator| self.initialiser(declarator, place));
            }
            Kind::Instantiation => {
                item.all(Kind::Instance).for_each(|instance| self.instance(item.word(0), instance, place))
            }
            _ => {}
        }
    }

    /// Visits a declaration's value: `wire w = a & b` is a continuous assignment, and `reg r = 0` a value at power-up.
    fn initialiser(&mut self, declarator: Node<'t>, place: CodePlace<'t>) {
        let (Some(name), Some(value)) = (declarator.find(Kind::Name), declarator.children().last()) else { return };
        if value.word_before() != "=" || declarator.parent().word(0) == "const" {
            return;
        }
        let declaration = declarator.parent();
        let is_net =
            (0..2).any(|position| matches!(declaration.word(position), "wire" | "tri" | "wand" | "wor" | "uwire"));
        self.tie_to(declarator);
        self.assigned(declarator, (name, "=", value), None, CodePlace { resets: !is_net, ..place });
    }

    fn instance(&mut self, module: &'t str, instance: Node<'t>, place: CodePlace<'t>) {
        let place = place.named(instance.name());
        let connections = instance.all(Kind::Arguments).flat_map(|list| list.all(Kind::Argument));
        for (position, connection) in connections.enumerate() {
            let port = (connection.word(0) == ".").then(|| connection.word(1));
            let value = connection.child(0).map(Node::without_macro_parens);
            self.tie_to(connection);
            self.offer(connection, Role::Port { position }, place);
            let connected = value.is_some() || connection.word_count() == 2;
            if connected && self.scope.drives_input(module, port, position, value) {
                self.offer(connection, Role::Connection { value }, place);
                self.values(value, false, place);
            }
        }
    }

    fn statement(&mut self, statement: Node<'t>, place: CodePlace<'t>) {
        if !statement.kind().is_statement() || self.inert.is_inert(statement) {
            return;
        }
        match statement.kind() {
            Kind::Block => self.each(statement, place, Self::statement),
            Kind::Timed => self.timed(statement, place),
            Kind::If => self.branch(statement, place),
            Kind::Case => self.case(statement, place),
            Kind::Loop => {
                let is_bound = |part: &Node<'t>| part.word_before() == ";" && part.word_after() == ";";
                if let Some(bound) = statement.all(Kind::Binary).find(is_bound) {
                    self.tie_to(bound);
                    self.value(bound, true, place);
                }
                self.each(statement, place, Self::statement);
            }
            Kind::Return => {
                self.tie_to(statement);
                self.values(statement.children(), false, place);
            }
            Kind::Simple => match statement.child(0) {
                Some(assignment) if assignment.is_assignment() => self.assignment(assignment, Some(statement), place),
                Some(step) if matches!(step.operator(), "++" | "--") => {
                    self.tie_to(statement);
                    self.offer(step, Role::Step, place);
                }
                _ => {}
            },
            _ => {}
        }
    }

    fn timed(&mut self, statement: Node<'t>, mut place: CodePlace<'t>) {
        if let Some(timing) = statement.find(Kind::Timing).filter(|_| statement.parent().is(Kind::Process)) {
            for clock in reset::clocks(timing, statement) {
                place.clocked_by = Some(timing);
                // The first variable that the process writes tells it from others on the same clock.
                let first =
                    statement.subtree().find(|node| node.is_assignment()).and_then(|assignment| assignment.child(0));
                self.tie_to(clock);
                self.offer(clock, Role::Clock, place.named(first.and_then(Node::variable)));
            }
        }
        self.each(statement, place, Self::statement);
    }

    fn branch(&mut self, statement: Node<'t>, place: CodePlace<'t>) {
        let Some(condition) = statement.child(0) else { return };
        self.tie_to(condition);
        self.condition(condition, place);
        self.offer(statement, Role::Branch, place);
        let resetting = place.clocked_by.and_then(|timing| reset::branch_taken_in_reset(condition, timing));
        let otherwise = statement.find(Kind::Else).and_then(|clause| clause.child(0));
        for (taken, body) in [(true, statement.child(1)), (false, otherwise)] {
            let around = place.around.in_branch(condition.digest(), taken);
            let resets = place.resets || resetting == Some(taken);
            body.into_iter().for_each(|body| self.statement(body, CodePlace { around, resets, ..place }));
        }
    }

    fn case(&mut self, statement: Node<'t>, place: CodePlace<'t>) {
        let Some(selector) = statement.child(0).filter(|first| !first.is(Kind::Arm)) else { return };
        self.tie_to(selector);
        // The `1'b1` of `case (1'b1)` is an idiom, not a value.
        if !selector.is(Kind::Literal) {
            self.value(selector, false, place);
        }
        for arm in statement.all(Kind::Arm) {
            let labels = || arm.children().filter(|part| !part.kind().is_statement());
            let label = labels().fold(selector.digest(), |digest, label| digest.and_digest(label.digest()));
            let place = place.under_label(label);
            let body = arm.children().find(|part| part.kind().is_statement());
            if let Some(body) = body.filter(|&body| !self.inert.is_inert(body)) {
                self.statement = (arm, label);
                self.offer(arm, Role::Arm, place);
                self.values(labels().filter(|label| !label.is(Kind::Literal)), selector.is(Kind::Literal), place);
                self.statement(body, place);
            }
        }
    }

    fn assignment(&mut self, assignment: Node<'t>, statement: Option<Node<'t>>, place: CodePlace<'t>) {
        let (Some(target), Some(value)) = (assignment.child(0), assignment.child(1)) else { return };
        let (operator, value) = (assignment.operator(), value.without_delay().without_macro_parens());
        if operator == "<=" {
            self.nonblocking.push(assignment);
        }
        self.tie_to(assignment);
        // Moving what a continuous assignment drives would give some bit two drivers.
        if assignment.parent().is(Kind::Simple) {
            self.target(target, place);
        }
        self.assigned(assignment, (target, operator, value), statement, place);
    }

    fn assigned(
        &mut self,
        node: Node<'t>,
        (target, operator, value): (Node<'t>, &'t str, Node<'t>),
        statement: Option<Node<'t>>,
        place: CodePlace<'t>,
    ) {
        let shape = if self.scope.shape(value) == Shape::Opaque { Shape::Opaque } else { self.scope.shape(target) };
        let is_state = self.scope.states_with(value.spelling()).is_some_and(|states| states.len() > 1);
        let assignment = Assignment { value, operator, shape, statement, resets: place.resets, is_state };
        self.offer(node, Role::Assignment(assignment), place);
        if !(assignment.resets && assignment.value.is(Kind::Literal)) {
            self.value(assignment.value, assignment.shape == Shape::Bit, place);
        }
    }

    fn target(&mut self, target: Node<'t>, place: CodePlace<'t>) {
        match target.kind() {
            Kind::Select | Kind::Member => self.value(target, false, place),
            Kind::Concat => target.children().for_each(|part| self.target(part, place)),
            _ => {}
        }
    }

    fn condition(&mut self, condition: Node<'t>, place: CodePlace<'t>) {
        self.offer(condition.without_macro_parens(), Role::Condition, place);
        self.value(condition, true, place);
    }

    fn values(&mut self, nodes: impl IntoIterator<Item = Node<'t>>, boolean: bool, place: CodePlace<'t>) {
        nodes.into_iter().for_each(|node| self.value(node, boolean, place));
    }

    fn value(&mut self, node: Node<'t>, boolean: bool, place: CodePlace<'t>) {
        self.offer(node, Role::Value { boolean }, place);
        let mut parts = node.children();
        match node.kind() {
            Kind::Paren => self.values(parts, boolean, place),
            Kind::Binary | Kind::Prefix => {
                let boolean = match (node.kind(), node.operator()) {
                    (_, "&&" | "||" | "!") => true,
                    (Kind::Binary, "&" | "|") | (Kind::Prefix, "~") => boolean,
                    _ => false,
                };
                self.values(parts, boolean, place);
            }
            Kind::Ternary => {
                parts.next().into_iter().for_each(|condition| self.condition(condition, place));
                self.values(parts, boolean, place);
            }
            Kind::Select => {
                // The index in `block[2].signal` may name a generated scope, which has to exist.
                let names_scope = node.parent().is(Kind::Member) && self.scope.shape(node) != Shape::Opaque;
                if !names_scope {
                    self.offer(node, Role::Selection, place);
                }
                self.values(parts.next(), false, place);
                // The bounds and the width of a part-select are constants, like a declared width.
                let index = parts.next().filter(|index| index.word_after() != ":" && !index.is(Kind::Literal));
                self.values(index.filter(|_| !names_scope), false, place);
            }
            // A replication count, a slice size and a cast's type are widths.
            Kind::Concat => self.values(parts.filter(|part| part.word_after() != "{"), false, place),
            Kind::Cast => self.values(parts.filter(|part| part.word_after() != "'"), false, place),
            Kind::Pattern => self.values(parts.filter(|part| !matches!(part.word_after(), ":" | "{")), false, place),
            Kind::Member | Kind::Inside => self.values(parts.next(), false, place),
            Kind::Call
                if !node.word(0).starts_with('$') || matches!(node.word(0), "$signed" | "$unsigned" | "$countones") =>
            {
                let arguments = node.all(Kind::Arguments).flat_map(Node::children).flat_map(Node::children);
                self.values(arguments, false, place);
            }
            _ => {}
        }
    }

    fn registers(&mut self) {
        for (name, assignments) in registers::group(std::mem::take(&mut self.nonblocking)) {
            self.statement = (assignments[0], Digest::of(name));
            self.offer(assignments[0], Role::Register { assignments: &assignments }, CodePlace::default());
        }
    }
}
