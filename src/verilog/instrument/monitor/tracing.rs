//! Reads the [`Dataflow`] out of the syntax trees.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::dataflow::{Code, Dataflow, Flow, Point, SEEN, SHARED};
use super::needs::{Conditions, Level, Need};
use super::types::Types;
use crate::verilog::formal::hardware::blocking_target;
use crate::verilog::formal::header::{self, Direction, Port, initial_value};
use crate::verilog::number::Number;
use crate::verilog::sanitise;
use crate::verilog::tree::{Kind, Node, Tree, identifiers, top_level};

pub struct Tracer<'t> {
    pub dataflow: Dataflow,
    /// The monitored modules come first. Only they have `conditions`.
    modules: Vec<Node<'t>>,
    pub conditions: Vec<Conditions<'t>>,
    ports: Vec<IndexMap<&'t str, Port<'t>>>,
    numbers: HashMap<&'t str, usize>,
    /// This has what each construct writes. The key is its module, its first token and its length.
    written: HashMap<(usize, *const Tree, u32, u32), Arc<[Point]>>,
}

/// One port of an instance, and the code that is connected to it.
struct Connection<'t> {
    port: &'t str,
    direction: Direction,
    argument: Node<'t>,
    /// A port that is connected by its name alone has no value.
    value: Option<Node<'t>>,
}

fn target_of(node: Node<'_>) -> Option<Node<'_>> {
    blocking_target(node).or(node.child(0).filter(|_| node.is_assignment()))
}

/// Whether the identifier `name` is the variable that is written where it stands, within the left side `target`.
fn is_written_in<'t>(name: Node<'t>, target: Node<'t>) -> bool {
    let is_base = |part: Node<'t>| part.parent().is(Kind::Concat) || part.parent().child(0) == Some(part);
    name.upwards().any(|above| above == target) && name.upwards().take_while(|part| *part != target).all(is_base)
}

fn is_logic(name: Node<'_>) -> bool {
    !name.upwards().any(|node| {
        matches!(node.kind(), Kind::Dimension | Kind::DataType | Kind::Parameter)
            || node.parent().is(Kind::Select) && node.parent().child(0) != Some(node)
            || node.parent().is(Kind::Loop) && !node.kind().is_statement()
            || node.word_before() == "#"
            || node.word(0) == "#"
    })
}

impl<'t> Tracer<'t> {
    pub fn new(trees: &'t [Tree], types: &Types<'t>, modules: &[Node<'t>], conditions: Vec<Conditions<'t>>) -> Self {
        let numbers = modules.iter().enumerate().filter_map(|(at, module)| Some((module.name()?, at))).collect();
        let ports = modules.iter().map(|module| header::ports(*module, |name| types.interface(name).is_some()));
        let (ports, modules, written) = (ports.collect(), modules.to_vec(), HashMap::new());
        let mut tracer = Self { dataflow: Dataflow::new(), modules, conditions, ports, numbers, written };
        for item in top_level(trees).filter(|item| !matches!(item.kind(), Kind::Module | Kind::TestCode)) {
            tracer.add_code(SHARED, item);
        }
        for (number, module) in tracer.modules.clone().into_iter().enumerate() {
            tracer.add_code(number, module);
        }
        tracer.add_shared_names();
        tracer.add_outside_view(trees);
        tracer
    }

    pub fn code(&mut self, module: usize, node: Node<'t>) -> Code {
        let needs = self.conditions.get_mut(module).map(|conditions| conditions.around(node)).unwrap_or_default();
        Code { module, span: node.extent(), needs }
    }

    fn connect(&mut self, from: Point, to: Arc<[Point]>, module: usize, node: Node<'t>) {
        let code = self.code(module, node);
        self.dataflow.add_flow(Flow { from, to, code, is_logic: is_logic(node) });
    }

    fn points(&mut self, module: usize, names: impl IntoIterator<Item = &'t str>) -> Vec<Point> {
        names.into_iter().map(|name| self.dataflow.add_point(module, name)).collect()
    }

    /// Returns the number of the module of `instance`, and its connections, if the module is known.
    fn connections(&self, instance: Node<'t>) -> Option<(usize, Vec<Connection<'t>>)> {
        let (child, list) = (*self.numbers.get(instance.parent().word(0))?, instance.find(Kind::Arguments)?);
        let connection = |(at, (port, declared)): (usize, (&&'t str, &Port<'t>))| {
            let given = header::argument(list, port, Some(at));
            let is_implied =
                given.map_or(list.spelling().contains(".*"), |given| given.word_count() == 2 && given.word(0) == ".");
            let (argument, value) =
                (given.unwrap_or(list), given.and_then(|given| given.child(0)).filter(|_| !is_implied));
            (is_implied || value.is_some()).then_some(Connection {
                port,
                direction: declared.direction,
                argument,
                value,
            })
        };
        Some((child, self.ports[child].iter().enumerate().filter_map(connection).collect()))
    }

    /// Returns the points that get a value through a connection between `module` and its `child`.
    fn given(&mut self, module: usize, child: usize, connection: &Connection<'t>) -> Vec<Point> {
        let outer =
            connection.value.map_or(vec![connection.port], |value| identifiers(value).map(Node::spelling).collect());
        let inner = Some(connection.port).filter(|_| connection.direction != Direction::Output);
        let outer = outer.into_iter().filter(|_| connection.direction != Direction::Input);
        [self.points(child, inner), self.points(module, outer)].concat()
    }

    /// Returns the points that `node` itself gives a value.
    fn written_by(&mut self, module: usize, node: Node<'t>) -> Vec<Point> {
        match node.kind() {
            _ if target_of(node).is_some() => {
                let names = target_of(node).map(Node::variables).unwrap_or_default();
                if names.is_empty() { vec![SEEN] } else { self.points(module, names) }
            }
            Kind::Declarator | Kind::Function | Kind::Task => self.points(module, node.name()),
            Kind::Return => self.points(module, node.subroutine().and_then(Node::name)),
            Kind::Instance => match self.connections(node) {
                Some((child, all)) => all.iter().flat_map(|one| self.given(module, child, one)).collect(),
                None => vec![SEEN],
            },
            Kind::Identifier if node.word(0).starts_with('$') && !sanitise::is_pure(node.word(0)) => vec![SEEN],
            // A task may write its arguments, and one that is reached by a path may do anything.
            Kind::Simple if node.child(0).is_some_and(|call| target_of(call).is_none()) => {
                let mut points = self.points(module, identifiers(node).map(Node::spelling));
                points.extend(matches!(node.word(1), "." | "::").then_some(SEEN));
                points
            }
            Kind::Inert if node.word_count() > 1 => vec![SEEN],
            Kind::OtherStatement | Kind::Typedef => vec![SEEN],
            _ => Vec::new(),
        }
    }

    fn written_within(&mut self, module: usize, code: Node<'t>) -> Arc<[Point]> {
        let key = (module, std::ptr::from_ref(code.tree), code.position_in(code.tree.root()), code.word_count());
        if let Some(known) = self.written.get(&key) {
            return Arc::clone(known);
        }
        let points: IndexSet<_> = code.subtree().flat_map(|node| self.written_by(module, node)).collect();
        Arc::clone(self.written.entry(key).or_insert(points.into_iter().collect()))
    }

    /// Returns the points that the value of `node`, or whether it runs, affects directly.
    pub fn affected_by(&mut self, module: usize, node: Node<'t>) -> Arc<[Point]> {
        for above in node.upwards() {
            let owner = match above.kind() {
                Kind::Argument if above.parent().parent().is(Kind::Instance) => {
                    let Some((child, all)) = self.connections(above.parent().parent()) else { break };
                    let own = all.iter().filter(|connection| connection.argument == above);
                    return own.flat_map(|connection| self.given(module, child, connection)).collect();
                }
                // What a process waits for, or how often it goes round, decides all that it does.
                Kind::Timing => above.enclosing(Kind::Process).unwrap_or(above.parent()),
                Kind::Binary | Kind::Prefix | Kind::Postfix if target_of(above).is_some() => above,
                Kind::Arm => above.parent(),
                Kind::Declarator if above.parent().is(Kind::DataType) => break,
                Kind::Declarator | Kind::Declaration | Kind::Port | Kind::Parameter if above.word(0) != "defparam" => {
                    above
                }
                Kind::Process | Kind::Generate | Kind::ContinuousAssign | Kind::Function | Kind::Task => above,
                Kind::Instantiation => above,
                kind if kind.is_statement() => above,
                _ => continue,
            };
            return self.written_within(module, owner);
        }
        Arc::new([SEEN])
    }

    fn add_code(&mut self, module: usize, code: Node<'t>) {
        for node in code.subtree() {
            match node.kind() {
                Kind::Identifier | Kind::Scoped if !node.word(0).starts_with('$') => self.add_read(module, node),
                Kind::Instance => self.add_instance(module, node),
                Kind::If | Kind::Else | Kind::Arm => {
                    let Some(arm) = node.children().find(|child| child.kind().is_statement()) else { continue };
                    let code = self.code(module, arm);
                    // Arms that end together lie within each other, and the outer one comes first.
                    code.span
                        .into_iter()
                        .for_each(|span| _ = self.dataflow.arms.entry((module, span.end)).or_insert(code.clone()));
                }
                // Calling a subroutine does all that it does, and what it hands back comes by way of its name.
                Kind::Function | Kind::Task => {
                    let Some(own) = node.name().map(|name| self.dataflow.add_point(module, name)) else { continue };
                    let locals: HashSet<_> = node.descendants(Kind::Declarator).filter_map(Node::name).collect();
                    let has_outputs = node.writes_arguments();
                    for local in self.points(module, locals.iter().copied().filter(|_| has_outputs)) {
                        self.connect(local, Arc::new([own]), module, node);
                    }
                    let written = self.written_within(module, node);
                    let outer = written
                        .iter()
                        .copied()
                        .filter(|point| !locals.contains(self.dataflow.points[*point].1.as_str()));
                    let outer = outer.collect();
                    self.connect(own, outer, module, node);
                }
                Kind::Declarator if node.parent().is(Kind::Parameter) || node.parent().is(Kind::Declaration) => {
                    self.add_value(module, node, node.name(), initial_value(node));
                }
                Kind::Binary if node.is_assignment() => {
                    for name in node.child(0).map(Node::variables).unwrap_or_default() {
                        let is_whole = matches!(node.operator(), "=" | "<=")
                            && node.child(0).is_some_and(|target| !target.is(Kind::Concat));
                        let value = node.child(1).filter(|_| is_whole).unwrap_or(node);
                        self.add_value(module, node, Some(name), Some(value.without_delay()));
                    }
                }
                _ => {}
            }
        }
    }

    fn add_read(&mut self, module: usize, name: Node<'t>) {
        let is_plain = |above: &Node<'t>| matches!(above.operator(), "=" | "<=");
        if name.upwards().filter(is_plain).filter_map(target_of).any(|target| is_written_in(name, target)) {
            return;
        }
        let (from, to) = (self.dataflow.add_point(module, name.last_word()), self.affected_by(module, name));
        self.connect(from, to, module, name);
    }

    /// Notes that `code` in `module` gives a `value` to the variable or the constant `name`.
    fn add_value(&mut self, module: usize, code: Node<'t>, name: Option<&'t str>, value: Option<Node<'t>>) {
        let Some((conditions, name)) = self.conditions.get(module).zip(name) else { return };
        let is_net = code.parent().is(Kind::ContinuousAssign) || code.parent().word(0) == "wire";
        let parameters = match code.parent().kind() {
            Kind::Parameter => conditions.parameters_behind(name),
            _ => value.filter(|_| is_net).and_then(|value| conditions.parameters_of(value)),
        };
        if let Some((signal, value)) = conditions.signal_named(name).zip(value) {
            self.add_driver((module, signal), module, code, value);
        }
        let point = self.dataflow.add_point(module, name);
        self.dataflow.constants.extend(parameters.map(|parameters| (point, parameters)));
    }

    /// Notes that `code`, which lies in the module `within`, gives a `value` to a signal.
    fn add_driver(&mut self, (module, signal): (usize, usize), within: usize, code: Node<'t>, value: Node<'t>) {
        for is_true in [false, true] {
            let is_other = Number::of(value).is_none_or(|number| (number.value != 0) != is_true);
            if !(value.is(Kind::Literal) && is_other && value.spelling() != "'1") {
                let mut code = self.code(within, code);
                code.needs
                    .extend(self.conditions.get_mut(within).into_iter().flat_map(|own| own.for_value(value, is_true)));
                self.dataflow.drivers.entry(Level { module, signal, is_true }).or_default().push(code);
            }
        }
    }

    /// Notes that one signal takes the value of another through a port. The `code` of that lies in the first's module.
    fn add_copy(&mut self, (module, name): (usize, &str), (other, source): (usize, &str), code: &Code) {
        let signal_in = |module: usize, name| self.conditions.get(module)?.signal_named(name);
        let (Some(signal), source) = (signal_in(module, name), signal_in(other, source)) else { return };
        for is_true in [false, true] {
            let copied = source.map(|signal| Need::Level(Level { module: other, signal, is_true }));
            let code = Code { needs: code.needs.iter().cloned().chain(copied).collect(), ..code.clone() };
            self.dataflow.drivers.entry(Level { module, signal, is_true }).or_default().push(code);
        }
    }

    fn add_instance(&mut self, module: usize, instance: Node<'t>) {
        let Some((child, connections)) = self.connections(instance) else { return };
        let code = self.code(module, instance);
        for Connection { port, direction, value, .. } in connections {
            let (inner, names) = (self.dataflow.add_point(child, port), value.map_or(vec![port], Node::variables));
            if direction != Direction::Input {
                let outer = self.points(module, names.iter().copied());
                self.connect(inner, if outer.is_empty() { vec![SEEN] } else { outer }.into(), module, instance);
                names.iter().for_each(|name| self.add_copy((module, name), (child, port), &code));
            }
            match (direction, value, self.conditions.get(child).and_then(|own| own.signal_named(port))) {
                (Direction::Output, ..) | (_, Some(_), None) => {}
                (_, Some(value), Some(signal)) => self.add_driver((child, signal), module, instance, value),
                (_, None, _) => {
                    let outer = self.dataflow.add_point(module, port);
                    self.connect(outer, Arc::new([inner]), module, instance);
                    self.add_copy((child, port), (module, port), &code);
                }
            }
        }
        self.dataflow.instantiations.entry(child).or_default().push(code);
    }

    fn join(&mut self, from: Point, to: Point) {
        let code = Code { module: SHARED, span: None, needs: Vec::new() };
        self.dataflow.add_flow(Flow { from, to: Arc::new([to]), code, is_logic: false });
    }

    /// A name in a module may mean what a package or a header declares.
    fn add_shared_names(&mut self) {
        for (own, (module, name)) in self.dataflow.points.clone().into_iter().enumerate().skip(1) {
            if let Some(shared) = self.dataflow.point(SHARED, &name).filter(|_| module != SHARED) {
                self.join(shared, own);
            }
        }
    }

    /// A test may see whatever a hierarchical name or a `bind` could mean, and whatever is written to an interface.
    fn add_outside_view(&mut self, trees: &'t [Tree]) {
        let (mut names, mut roots) = (HashSet::new(), Vec::new());
        for item in top_level(trees) {
            let module = self.modules.iter().position(|module| *module == item);
            let is_interface = |name: &&str| {
                module
                    .and_then(|own| self.ports[own].get(name))
                    .is_some_and(|port| port.direction == Direction::Interface)
            };
            let declared = item.descendants(Kind::Declarator).filter_map(Node::name).filter(|name| !is_interface(name));
            let declared: HashSet<_> = declared.collect();
            for member in
                item.descendants(Kind::Member).filter(|node| !declared.contains(node.word(0)) && !node.is_dumped())
            {
                names.insert(member.last_word());
                roots.extend(module.map(|module| (module, member.word(0))));
            }
            for bind in item.descendants(Kind::Other).filter(|node| node.word(0) == "bind") {
                let bound = top_level(trees).filter(|other| bind.words().any(|word| other.name() == Some(word)));
                names.extend(
                    bound.filter(|other| !self.modules.contains(other)).flat_map(Node::words).chain(bind.words()),
                );
            }
        }
        let named = self.dataflow.points.iter().enumerate().filter(|(_, (_, name))| names.contains(name.as_str()));
        let mut seen: IndexSet<_> = named.map(|(point, _)| point).collect();
        seen.extend(roots.into_iter().map(|(module, name)| self.dataflow.add_point(module, name)));
        seen.into_iter().for_each(|point| self.join(point, SEEN));
    }
}
