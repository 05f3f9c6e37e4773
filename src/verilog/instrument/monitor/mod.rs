//! Records a design's signals from within, whatever runs it: each module gets a monitor that writes them to a file.

mod conditions;
mod dataflow;
mod inline_cpp;
mod needs;
mod place;
mod render;
mod signals;
mod tracing;
mod types;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

pub use dataflow::{Code, Dataflow, Flow, Point, SEEN};
use indexmap::{IndexMap, IndexSet};
use needs::Conditions;
use needs::Switch;
pub use needs::{Level, Need};
pub use place::MutantPlace;
pub use signals::SignalDirection;
use signals::{Clock, Signal, Signals};
use tracing::Tracer;
use types::Types;

use crate::mutant::{Mutant, MutantId, Source};
use crate::tools::Simulator;
use crate::verilog::formal::header;
use crate::verilog::formal::terms::Terms;
use crate::verilog::outline::ModuleOutline;
use crate::verilog::tree::{Kind, MacroAssumption, Node, Tree};

/// At most this many of the signals that a mutant feeds are watched throughout a simulation.
const MOST_FIRST_SIGNALS: usize = 48;

#[derive(Debug, Clone)]
pub struct MonitoredModule {
    pub name: String,
    source: Arc<Source>,
    /// The monitor's variables are declared at this offset.
    start: u32,
    /// The offset of `endmodule`.
    end: u32,
    pub clocks: Vec<Clock>,
    pub signals: Vec<Signal>,
    /// These are empty unless the module is the design's top.
    pub terms: Terms,
    /// Each output of `compare_when` counts only while the signal at this position is 1.
    pub conditions: BTreeMap<String, usize>,
    /// Each of these outputs looks as if it counted only while the one at this position is high.
    pub guessed_flags: BTreeMap<String, usize>,
    /// No other monitored module instantiates it.
    is_outermost: bool,
    /// The outputs that a monitor cannot read, such as arrays of interfaces.
    pub unreadable_ports: Vec<String>,
    /// The parameters that an instance can set, of those that a monitor can print as bits.
    pub parameters: Vec<MonitoredParameter>,
    pub switches: Vec<Switch>,
    /// The monitor checks that the simulator gives these macros the meaning that the parser gave them.
    assumptions: Vec<MacroAssumption>,
}

#[derive(Debug, Clone)]
pub struct MonitoredParameter {
    pub name: String,
    /// Its default is a string.
    pub is_text: bool,
}

#[derive(Debug, Clone)]
pub struct Monitors {
    pub modules: Vec<MonitoredModule>,
    pub places: HashMap<MutantId, MutantPlace>,
    pub dataflow: Dataflow,
    simulator: Simulator,
    /// These are the names of all parameters and values of enumerations.
    constants: HashSet<String>,
}

/// Returns the `monitored` modules, and after them all the modules below.
fn with_those_below<'t>(trees: &'t [Tree], monitored: &[Node<'t>]) -> Vec<Node<'t>> {
    let (mut below, mut done) = (monitored.to_vec(), 0);
    while let Some(&module) = below.get(done) {
        let instantiated: HashSet<_> = module.descendants(Kind::Instantiation).map(|node| node.word(0)).collect();
        let is_known = |name: &str| below.iter().any(|known| known.name() == Some(name));
        let is_new = |other: &Node<'_>| other.name().is_some_and(|name| instantiated.contains(name) && !is_known(name));
        below.extend(Vec::from_iter(trees.iter().flat_map(|tree| tree.root().all(Kind::Module)).filter(is_new)));
        done += 1;
    }
    below
}

/// Returns what the parser assumed in packages, in headers and in the `unmonitored` modules, about macros that only a
/// command line could define.
fn assumed_elsewhere<'t>(trees: &'t [Tree], unmonitored: &[Node<'t>]) -> Vec<MacroAssumption> {
    let all = trees.iter().flat_map(|tree| &tree.assumptions);
    let from_files: HashSet<_> = all.filter(|known| known.is_from_file).map(|known| &known.name).collect();
    let others = trees.iter().filter(|tree| tree.root().find(Kind::Module).is_none());
    let mut seen = HashSet::new();
    let assumed = others.chain(unmonitored.iter().map(|module| module.tree)).flat_map(|tree| &tree.assumptions);
    assumed.filter(|known| !from_files.contains(&known.name) && seen.insert(&known.name)).cloned().collect()
}

/// Returns each module and name that a hierarchical name such as `dut.count` reads, other than to dump it.
fn named_from_outside(trees: &[Tree]) -> HashSet<(&str, &str)> {
    let mut found = HashSet::new();
    for module in trees.iter().flat_map(|tree| tree.root().all(Kind::Module)) {
        let instances = module.descendants(Kind::Instance);
        let modules: IndexMap<_, _> = instances.map(|node| (node.word(0), node.parent().word(0))).collect();
        let is_read = |member: &Node<'_>| {
            let is_target = |node: Node<'_>| node.parent().child(0) == Some(node) && node.parent().is_assignment();
            let is_set_or_dumped = |node: Node<'_>| {
                node.word(0).starts_with("$dump")
                    || node.word(0).starts_with("$readmem")
                    || matches!(node.word(0), "force" | "release")
            };
            member.word_count() == 3 && !member.upwards().any(|node| is_target(node) || is_set_or_dumped(node))
        };
        let members = module.descendants(Kind::Member).filter(is_read);
        found.extend(members.filter_map(|member| Some((*modules.get(member.word(0))?, member.word(2)))));
    }
    found
}

/// Returns the modules in the files that `is_target` accepts, and the modules above them that are no testbench and
/// whose files bitmoth `may_change`.
fn choose<'t>(
    trees: &'t [Tree],
    is_target: &dyn Fn(&str) -> bool,
    may_change: &dyn Fn(&str) -> bool,
) -> Vec<(Node<'t>, ModuleOutline)> {
    let all = trees.iter().flat_map(|tree| tree.root().all(Kind::Module)).filter(|node| node.word(0) == "module");
    let outlined = |node| Some((node, ModuleOutline::of(node).filter(|outline| outline.end.is_some())?));
    let mut others: Vec<_> = all.filter_map(outlined).collect();
    let mut chosen: Vec<_> = others.extract_if(.., |(node, _)| is_target(node.tree.source.path())).collect();
    others.retain(|(node, outline)| outline.has_ports && !outline.has_stimulus && may_change(node.tree.source.path()));
    loop {
        let names: HashSet<_> = chosen.iter().map(|(_, outline)| outline.name.clone()).collect();
        let holds_one = |node: Node<'_>| node.descendants(Kind::Instantiation).any(|item| names.contains(item.word(0)));
        let before = chosen.len();
        chosen.extend(others.extract_if(.., |(node, _)| holds_one(*node)));
        if chosen.len() == before {
            return chosen;
        }
    }
}

impl MonitoredModule {
    fn of(node: Node<'_>, outline: ModuleOutline, types: &Types<'_>, elsewhere: &[MacroAssumption]) -> Self {
        let (mut signals, end) = (Signals::of(node, types), outline.end.unwrap_or_default());
        // A `timeunit` has to stay the first item.
        let header =
            node.find(Kind::Header).filter(|_| !node.words().any(|word| matches!(word, "timeunit" | "timeprecision")));
        let start = header.and_then(|header| header.word_span(header.word_count() - 1)).map_or(end, |span| span.end);
        signals.all.retain(|signal| signal.block.is_none() || start < end);
        let is_printable = |parameter: &header::Parameter<'_>| {
            let is_pattern = parameter.default.is_some_and(|value| value.is(Kind::Pattern));
            let is_bits = parameter.data_type.map_or(!is_pattern, |data_type| types.is_packed(data_type));
            parameter.is_open && !parameter.is_type && parameter.dimensions.is_empty() && is_bits
        };
        let parameters =
            header::parameters(node).into_iter().filter(is_printable).map(|parameter| MonitoredParameter {
                name: parameter.name.to_owned(),
                is_text: parameter.default.is_some_and(|value| value.spelling().starts_with('"')),
            });
        let own = node.tree.assumptions.iter().filter(|known| known.since < end);
        Self {
            name: outline.name,
            source: Arc::clone(&node.tree.source),
            start,
            end,
            clocks: signals.add_clocks(node),
            terms: Terms::default(),
            conditions: BTreeMap::new(),
            guessed_flags: conditions::guessed(&signals.all),
            is_outermost: false,
            signals: signals.all,
            unreadable_ports: signals.unreadable_ports,
            parameters: parameters.collect(),
            switches: Vec::new(),
            assumptions: own.chain(elsewhere).cloned().collect(),
        }
    }

    /// Returns the positions of the signals that have this `direction`.
    pub fn signals_with(&self, direction: SignalDirection) -> impl Iterator<Item = usize> {
        (0..self.signals.len()).filter(move |&at| self.signals[at].direction == direction)
    }

    pub fn has_guessed_flag(&self, signal: usize) -> bool {
        self.guessed_flags.contains_key(&self.signals[signal].name)
    }

    pub fn file(&self) -> &str {
        self.source.path()
    }
}

impl Monitors {
    /// Returns the first signals that keep what a mutant does, each after its module. An array may be too large to
    /// watch, so what reads it counts too.
    pub fn first_signals(&self, place: &MutantPlace) -> IndexSet<(usize, usize)> {
        let signals = |point: Point| {
            let (module, name) = &self.dataflow.points[point];
            let all = self.modules.get(*module).into_iter().flat_map(|own| own.signals.iter().enumerate());
            all.filter(move |(_, signal)| signal.variable == *name).map(move |(at, signal)| (*module, at, signal))
        };
        let is_hidden =
            |flow: usize| signals(self.dataflow.flows[flow].from).all(|(.., signal)| signal.bounds.is_some());
        let points = self.dataflow.downstream(&place.starts, is_hidden);
        points.into_iter().flat_map(signals).map(|(module, at, _)| (module, at)).take(MOST_FIRST_SIGNALS).collect()
    }

    /// Monitors the modules in the files that `is_target` accepts, and those above them in files that it `may_change`.
    pub fn of(
        trees: &[Tree],
        is_target: &dyn Fn(&str) -> bool,
        may_change: &dyn Fn(&str) -> bool,
        mutants: &[Arc<Mutant>],
        simulator: Simulator,
    ) -> Self {
        let (chosen, types) = (choose(trees, is_target, may_change), Types::of(trees));
        let nodes: Vec<_> = chosen.iter().map(|(node, _)| *node).collect();
        let all = with_those_below(trees, &nodes);
        let elsewhere = assumed_elsewhere(trees, &all[nodes.len()..]);
        let mut modules: Vec<_> =
            chosen.into_iter().map(|(node, outline)| MonitoredModule::of(node, outline, &types, &elsewhere)).collect();

        let instantiations = nodes.iter().flat_map(|node| node.descendants(Kind::Instantiation));
        let instantiated: HashSet<_> = instantiations.map(|made| made.word(0)).collect();
        let named = named_from_outside(trees);
        for module in modules.iter_mut().filter(|module| !instantiated.contains(module.name.as_str())) {
            module.is_outermost = true;
            for signal in module.signals.iter_mut().filter(|signal| signal.direction == SignalDirection::Internal) {
                if signal.block.is_none() && named.contains(&(module.name.as_str(), signal.variable.as_str())) {
                    signal.direction = SignalDirection::Output;
                }
            }
        }

        let with_signals: Vec<_> =
            nodes.iter().zip(&modules).map(|(node, module)| (*node, &module.signals[..])).collect();
        let conditions =
            with_signals.iter().enumerate().map(|(at, (node, signals))| Conditions::of(*node, at, signals));
        let mut tracer = Tracer::new(trees, &types, &all, conditions.collect());
        let places =
            mutants.iter().map(|mutant| (mutant.id, MutantPlace::of(mutant, trees, &with_signals, &mut tracer)));
        let places = places.collect();
        for (module, conditions) in modules.iter_mut().zip(tracer.conditions) {
            module.switches = conditions.into_switches();
        }
        let declarators = trees.iter().flat_map(|tree| tree.root().descendants(Kind::Declarator));
        let constants = declarators.filter(|node| matches!(node.parent().kind(), Kind::Parameter | Kind::DataType));
        let constants = constants.filter_map(Node::name).map(str::to_owned).collect();
        Self { modules, places, dataflow: tracer.dataflow, simulator, constants }
    }
}
