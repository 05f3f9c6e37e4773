//! Looks up what the declarations say about a name: just enough to propose mutants that compile.

pub mod bits;
pub mod like_signals;
pub mod reset;

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use bits::Bits;
use like_signals::{Likes, Logic};

use super::number::Number;
use super::tree::{Kind, Node, Tree, top_level};

/// The type of an expression, as far as it decides which values can replace the expression.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Bit,
    Vector,
    /// An enum, a struct, an array or a real, which cannot take plain bits.
    Opaque,
}

#[derive(Debug, Clone, Default)]
struct Symbol {
    opaque: bool,
    real: bool,
    /// The bounds of each dimension where they are literal, unpacked ones first.
    dimensions: Vec<Option<(i64, i64)>>,
    /// How many of the `dimensions` are unpacked.
    unpacked: usize,
    input: bool,
    /// The type of the signal, or of an array's elements, if it is a plain vector wherever the name is declared.
    bits: Option<Bits>,
    /// A block or a subroutine declares the name, so not all of the module can see it.
    is_local: bool,
    /// The position of the token that first declares it.
    declared_at: u32,
}

impl Symbol {
    fn is_plain_bits(&self) -> bool {
        !self.opaque && self.unpacked == 0
    }
}

/// The names declared in one module, or in all the packages together.
#[derive(Default)]
struct Declarations<'t> {
    variables: HashMap<&'t str, Symbol>,
    /// The fields of all structs, by the field's name alone.
    fields: HashMap<&'t str, Symbol>,
    parameters: HashSet<&'t str>,
    /// Maps an enum member, or a parameter that labels a case arm, to all members of that enum or case, in order.
    states: HashMap<&'t str, Arc<[&'t str]>>,
    enum_members: HashSet<&'t str>,
}

impl<'t> Declarations<'t> {
    fn add(&mut self, unit: Node<'t>) {
        for node in unit.subtree() {
            match node.kind() {
                Kind::Parameter => self.parameters.extend(node.all(Kind::Declarator).filter_map(Node::name)),
                Kind::DataType if node.word(0) == "enum" => {
                    let members: Arc<[_]> = node.all(Kind::Declarator).filter_map(Node::name).collect();
                    self.enum_members.extend(members.iter());
                    self.states.extend(members.iter().map(|&member| (member, Arc::clone(&members))));
                }
                Kind::Declaration if node.parent().is(Kind::DataType) => self.fields.extend(declared(node, node)),
                Kind::Declaration => declared(node, node).for_each(|(name, symbol)| self.declare(name, symbol)),
                Kind::Ports => ports(node).into_iter().for_each(|(name, symbol)| self.declare(name, symbol)),
                _ => {}
            }
        }
    }

    /// Merges declarations such as `output q;` and `reg [3:0] q;`. Inner scopes are not told apart, so the first
    /// declaration that gives a type or a dimension wins.
    fn declare(&mut self, name: &'t str, symbol: Symbol) {
        let known = self.variables.entry(name).or_insert_with(|| symbol.clone());
        let is_local = known.is_local || symbol.is_local;
        let bits = match (&known.bits, &symbol.bits) {
            (first, second) if is_local => first.clone().filter(|_| first == second),
            (Some(first), Some(second)) => {
                let wider = if first.is_one_bit() { second } else { first };
                Some(Bits { is_signed: first.is_signed || second.is_signed, ..wider.clone() })
            }
            _ => None,
        };
        if known.dimensions.is_empty() && !known.opaque {
            *known = Symbol { input: known.input, declared_at: known.declared_at, ..symbol };
        }
        (known.bits, known.is_local) = (bits, is_local);
    }

    /// Returns the names that are alike, among the plain vectors that the whole module sees and `is_wanted` accepts.
    fn likes(&self, is_wanted: impl Fn(&str) -> bool) -> Likes<'t> {
        let wanted = self.variables.iter().filter(|(name, one)| one.unpacked == 0 && !one.is_local && is_wanted(name));
        let mut signals = Vec::from_iter(wanted);
        signals.sort_by_key(|(_, symbol)| symbol.declared_at);
        like_signals::likes(signals.into_iter().filter_map(|(name, one)| Some((*name, one.bits.as_ref()?, one.input))))
    }
}

/// Returns the inputs of `module` that are single bits, in the order of the alphabet.
pub fn input_bits(module: Node<'_>) -> Vec<String> {
    let mut declarations = Declarations::default();
    declarations.add(module);
    let ports: HashSet<_> = module.ports().into_iter().flat_map(Node::words).collect();
    let bits = declarations.variables.into_iter().filter(|(name, symbol)| {
        symbol.input && !symbol.opaque && symbol.dimensions.is_empty() && ports.contains(name)
    });
    Vec::from_iter(bits.map(|(name, _)| name.to_owned()).collect::<std::collections::BTreeSet<_>>())
}

/// Returns the names that `declaration` declares, with the type that `typed` gives.
fn declared<'t>(declaration: Node<'t>, typed: Node<'t>) -> impl Iterator<Item = (&'t str, Symbol)> {
    let data_type = typed.find(Kind::DataType);
    let (opaque, integer) = match data_type.map(|data_type| data_type.word(0)) {
        // A port such as `bus_if.slave bus` has a name where its direction would be.
        None => (typed.word(1) == ".", false),
        Some("[" | "logic" | "reg" | "bit" | "signed" | "unsigned") => (false, false),
        Some("integer" | "int" | "byte" | "shortint" | "longint" | "time") => (false, true),
        Some(_) => (true, false),
    };
    let real = data_type.is_some_and(|data_type| data_type.word(0).contains("real"));
    let bits = Bits::declared(data_type).filter(|_| !opaque && !integer);
    let owner = declaration.upwards().skip(1).find(|above| !matches!(above.kind(), Kind::Ports | Kind::Header));
    let is_local = owner.is_none_or(|owner| !owner.is(Kind::Module));
    declaration.all(Kind::Declarator).filter_map(move |declarator| {
        let mut dimensions: Vec<_> = declarator.all(Kind::Dimension).map(bounds).collect();
        let unpacked = dimensions.len();
        dimensions.extend(data_type.iter().flat_map(|data_type| data_type.all(Kind::Dimension)).map(bounds));
        dimensions.extend(integer.then_some(None));
        let (input, bits, declared_at) = (typed.word(0) == "input", bits.clone(), declarator.token_range().start);
        Some((declarator.name()?, Symbol { opaque, real, dimensions, unpacked, input, bits, is_local, declared_at }))
    })
}

/// Returns the ports in `list`. A port that is only a name takes the type and direction of the port before it.
fn ports(list: Node<'_>) -> Vec<(&str, Symbol)> {
    let mut found = Vec::new();
    let (mut typed, mut input) = (None, false);
    for port in list.all(Kind::Port) {
        if port.find(Kind::Declarator).is_some_and(|declarator| declarator.position_in(port) > 0) {
            typed = Some(port);
        }
        if matches!(port.word(0), "input" | "output" | "inout" | "ref") {
            input = port.word(0) == "input";
        }
        let symbols = typed.into_iter().flat_map(|typed| declared(port, typed));
        found.extend(symbols.map(|(name, symbol)| (name, Symbol { input, ..symbol })));
    }
    found
}

fn bounds(dimension: Node<'_>) -> Option<(i64, i64)> {
    let value = |position| i64::try_from(Number::of(dimension.child(position)?)?.value).ok();
    let (left, right) = (value(0)?, value(1)?);
    Some((left.min(right), left.max(right)))
}

/// What every file can see: packages, and the ports of modules.
pub struct Globals<'t> {
    packages: Declarations<'t>,
    modules: HashMap<&'t str, ModulePorts<'t>>,
}

struct ModulePorts<'t> {
    module: Node<'t>,
    /// The ports stand in order, each with whether it is an input of plain bits.
    ports: Vec<(&'t str, bool)>,
    likes: OnceLock<Likes<'t>>,
}

impl<'t> Globals<'t> {
    pub fn of(trees: &'t [Tree]) -> Self {
        let mut library = Self { packages: Declarations::default(), modules: HashMap::new() };
        for unit in top_level(trees) {
            match (unit.kind(), unit.name()) {
                (Kind::Module, Some(name)) => {
                    let ports = ModulePorts { module: unit, ports: module_ports(unit), likes: OnceLock::new() };
                    library.modules.insert(name, ports);
                }
                (Kind::Package | Kind::Typedef | Kind::Parameter, _) => library.packages.add(unit),
                _ => {}
            }
        }
        library
    }
}

fn module_ports(module: Node<'_>) -> Vec<(&str, bool)> {
    let Some(list) = module.find(Kind::Header).and_then(|header| header.find(Kind::Ports)) else { return Vec::new() };
    let in_body =
        module.all(Kind::Declaration).filter(|node| node.word(0) == "input").flat_map(|node| declared(node, node));
    let symbols: HashMap<_, Symbol> = in_body.chain(ports(list)).collect();
    let name = |port| Node::find(port, Kind::Declarator).and_then(Node::name).unwrap_or(port.last_word());
    let takes_bits = |name| symbols.get(name).is_some_and(|symbol| symbol.input && symbol.is_plain_bits());
    list.all(Kind::Port).map(name).map(|name| (name, takes_bits(name))).collect()
}

/// The names that one module or package can see.
pub struct Scope<'t> {
    library: &'t Globals<'t>,
    names: Declarations<'t>,
    /// The variables that an assignment in this module writes.
    written: HashSet<&'t str>,
    pub system_verilog: bool,
    unit: Node<'t>,
    likes: OnceCell<(Likes<'t>, Logic<'t>)>,
    clock: OnceCell<Option<Node<'t>>>,
}

impl<'t> Scope<'t> {
    pub fn of(unit: Node<'t>, library: &'t Globals<'t>) -> Self {
        let mut names = Declarations::default();
        names.add(unit);
        let assignments = unit.subtree().filter(|node| node.is_assignment());
        let written = assignments.filter_map(|assignment| assignment.child(0)).flat_map(Node::variables).collect();
        let system_verilog = super::is_system_verilog(unit.tree.source.path());
        let mut scope =
            Self { library, names, written, system_verilog, unit, likes: OnceCell::new(), clock: OnceCell::new() };
        unit.descendants(Kind::Case).for_each(|case| scope.learn_states(case));
        scope
    }

    /// Records the parameters that label the arms of a case over a variable as the states of a state machine.
    fn learn_states(&mut self, case: Node<'t>) {
        if case.child(0).and_then(Node::variable).is_none_or(|selector| self.is_parameter(selector)) {
            return;
        }
        let labels = case.all(Kind::Arm).flat_map(|arm| arm.all(Kind::Identifier)).map(Node::spelling);
        let states: Arc<[_]> = labels.filter(|label| self.is_parameter(label)).collect();
        for &state in states.iter() {
            if self.names.states.get(state).is_none_or(|known| known.len() < states.len()) {
                self.names.states.insert(state, Arc::clone(&states));
            }
        }
    }

    fn visible(&self) -> impl Iterator<Item = &Declarations<'t>> {
        [&self.names, &self.library.packages].into_iter()
    }

    fn is_parameter(&self, name: &str) -> bool {
        self.visible().any(|names| names.parameters.contains(name))
    }

    pub fn is_constant(&self, name: &str) -> bool {
        self.visible().any(|names| names.parameters.contains(name) || names.enum_members.contains(name))
    }

    pub fn is_real(&self, expression: Node<'t>) -> bool {
        self.resolve(expression).is_some_and(|(symbol, _)| symbol.real)
    }

    /// Whether each part of an assignment's `target` is declared here, and so is no implicit net.
    pub fn declares_all(&self, target: Node<'t>) -> bool {
        if target.is(Kind::Concat) {
            target.children().all(|part| self.declares_all(part))
        } else {
            self.resolve(target).is_some()
        }
    }

    /// Returns all states of the state machine that has the state `name`.
    pub fn states_with(&self, name: &str) -> Option<&[&'t str]> {
        self.visible().find_map(|names| names.states.get(name)).map(|states| &**states)
    }

    /// Returns the declaration behind `a`, `a[i]` or `a.b[i]`, and how many of its dimensions are indexed.
    fn resolve(&self, expression: Node<'t>) -> Option<(&Symbol, usize)> {
        match expression.kind() {
            Kind::Identifier | Kind::Name => Some((self.names.variables.get(expression.spelling())?, 0)),
            Kind::Member => Some((self.visible().find_map(|names| names.fields.get(expression.last_word()))?, 0)),
            Kind::Select => {
                let (symbol, indexed) = self.resolve(expression.child(0)?)?;
                Some((symbol, indexed + usize::from(expression.children().count() == 2)))
            }
            _ => None,
        }
    }

    pub fn shape(&self, expression: Node<'t>) -> Shape {
        let expression = expression.without_parens();
        let any_opaque = |skip| expression.children().skip(skip).any(|part| self.shape(part) == Shape::Opaque);
        let is_enum_member = || self.visible().any(|names| names.enum_members.contains(expression.last_word()));
        match (expression.kind(), self.resolve(expression)) {
            (_, Some((symbol, indexed))) if symbol.opaque || indexed < symbol.unpacked => Shape::Opaque,
            (_, Some((symbol, indexed))) if indexed >= symbol.dimensions.len() => Shape::Bit,
            (Kind::Pattern, _) => Shape::Opaque,
            (Kind::Literal, _) if expression.spelling().starts_with('"') => Shape::Opaque,
            (Kind::Ternary, _) if any_opaque(1) => Shape::Opaque,
            (Kind::Identifier | Kind::Scoped, None) if is_enum_member() => Shape::Opaque,
            _ => Shape::Vector,
        }
    }

    pub fn is_variable(&self, name: &str) -> bool {
        self.names.variables.contains_key(name)
    }

    pub fn is_input(&self, name: &str) -> bool {
        self.names.variables.get(name).is_some_and(|symbol| symbol.input && !symbol.is_local)
    }

    /// Returns the edge on which all of the module's registers are clocked, if that is an input's.
    pub fn only_clock(&self) -> Option<Node<'t>> {
        *self.clock.get_or_init(|| {
            let processes = self.unit.descendants(Kind::Process).filter_map(|process| process.find(Kind::Timed));
            let mut clocks =
                processes.filter_map(|timed| Some(reset::clocks(timed.find(Kind::Timing)?, timed))).flatten();
            let first = clocks.next().filter(|edge| edge.word_count() == 2 && self.is_input(edge.last_word()))?;
            clocks.all(|other| other.spelling() == first.spelling()).then_some(first)
        })
    }

    /// Whether `expression` reads no signal.
    pub fn is_fixed(&self, expression: Node<'t>) -> bool {
        expression.descendants(Kind::Identifier).all(|name| !self.is_variable(name.spelling()))
    }

    /// Returns the lowest and highest index that `array` takes, where its declaration spells them out.
    pub fn bounds(&self, array: Node<'t>) -> Option<(i64, i64)> {
        let (symbol, indexed) = self.resolve(array)?;
        *symbol.dimensions.get(indexed)?
    }

    /// Whether a connection surely drives an input that takes plain bits. `port` is given for a connection by name.
    pub fn drives_input(&self, module: &str, port: Option<&str>, position: usize, value: Option<Node<'t>>) -> bool {
        if let Some(ModulePorts { ports, .. }) = self.library.modules.get(module) {
            let found = match port {
                Some(port) => ports.iter().find(|(name, _)| *name == port),
                None => ports.get(position),
            };
            return found.is_some_and(|&(_, takes_bits)| takes_bits);
        }
        // Without the module's source, only a value that has another driver is known to be an input.
        let driven = |name: &str| {
            let symbol = self.names.variables.get(name);
            symbol.is_some_and(|symbol| symbol.is_plain_bits() && (symbol.input || self.written.contains(name)))
        };
        match value {
            Some(value) if value.is(Kind::Identifier) => driven(value.spelling()),
            Some(value) => matches!(value.kind(), Kind::Binary | Kind::Prefix | Kind::Literal),
            None => port.is_some_and(driven),
        }
    }
}
