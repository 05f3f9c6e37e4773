//! Records a design's signals from within, whatever runs it: each module gets a monitor that writes them to a file.

mod conditions;
mod dataflow;
mod render;
mod signals;
mod switches;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

pub use signals::{Signal, SignalDirection};
pub use switches::{ParameterGate, Switch};

use crate::mutant::{Edit, Mutant, MutantId, Origin, Source, Span};
use crate::tools::Simulator;
use crate::verilog::formal::terms::Terms;
use crate::verilog::outline::ModuleOutline;
use crate::verilog::tree::{Kind, MacroAssumption, Node, Tree};

#[derive(Debug, Clone)]
pub struct MonitoredModule {
    pub name: String,
    source: Arc<Source>,
    /// The offset of `endmodule`.
    end: u32,
    /// The monitor samples at each edge of these clocks or, if there are none, whenever an input has changed.
    pub clocks: Vec<String>,
    /// The module's processes take only the falling edge of these.
    falling_clocks: Vec<String>,
    pub signals: Vec<Signal>,
    /// These are empty unless the module is the design's top.
    pub terms: Terms,
    /// Each of these outputs looks as if it counted only while this other one is high.
    pub guessed_flags: BTreeMap<String, String>,
    /// No other monitored module instantiates it.
    is_outermost: bool,
    /// The outputs that a monitor cannot read, such as interfaces.
    pub unreadable_ports: Vec<String>,
    /// The parameters that an instance can set, of those that are declared as vectors or without a type.
    pub parameters: Vec<String>,
    pub switches: Vec<Switch>,
    /// The parameters that the module's logic reads, as against those that only give widths or are passed on.
    pub logic_parameters: Vec<String>,
    /// The monitor checks that the simulator gives these macros the meaning that the parser gave them.
    assumptions: Vec<MacroAssumption>,
}

/// What the source code alone says about a mutant and the code around it.
#[derive(Debug, Clone, Default)]
pub struct MutantPlace {
    /// A position in [`Monitors::modules`]. A mutant in a package, or across several modules, has none.
    pub module: Option<usize>,
    /// The bytes that really change.
    pub spans: Vec<Span>,
    /// Whether the mutant may change what an instance is given, which shows only inside that instance.
    pub is_connection: bool,
    /// Whether the mutant only turns `<=` into `=`.
    pub is_race: bool,
    /// The variables that the mutated statement assigns.
    pub targets: Vec<String>,
    /// All names in the mutated statement.
    pub names: Vec<String>,
    /// Parameters put the mutant out of use if they disable its own code, every instance of its module, or every reader
    /// of its targets.
    pub own_gate: ParameterGate,
    pub instances_gate: ParameterGate,
    pub readers_gate: ParameterGate,
    /// The parameters that decide whether the mutant changes anything.
    pub parameters: Vec<String>,
    /// The parameters that are read between the targets and the module's ports or instances.
    pub downstream_parameters: Vec<String>,
    /// Whether the value of a target reaches an instance.
    pub enters_instance: bool,
}

#[derive(Debug, Clone)]
pub struct Monitors {
    pub modules: Vec<MonitoredModule>,
    pub places: HashMap<MutantId, MutantPlace>,
    simulator: Simulator,
    /// These are the names of all parameters and values of enumerations.
    constants: HashSet<String>,
}

/// Returns the spans of `mutant`'s edits, without the bytes at either end that an edit leaves as they were.
fn changed_spans(mutant: &Mutant) -> Vec<Span> {
    let narrowed = |edit: &Edit| {
        let old = &mutant.source.bytes()[edit.span.range()];
        let head = old.iter().zip(&edit.text).take_while(|(old, new)| old == new).count();
        let tail =
            old[head..].iter().rev().zip(edit.text[head..].iter().rev()).take_while(|(old, new)| old == new).count();
        Span { start: edit.span.start + head as u32, end: edit.span.end - tail as u32 }
    };
    let is_exact = mutant.origin == Origin::Operator;
    mutant.patch.edits().iter().map(|edit| if is_exact { edit.span } else { narrowed(edit) }).collect()
}

/// Returns what the parser assumed in packages, in headers and in the modules below the `monitored` ones, about macros
/// that only a command line could define.
fn assumed_elsewhere<'t>(trees: &'t [Tree], monitored: &[Node<'t>]) -> Vec<MacroAssumption> {
    let all = trees.iter().flat_map(|tree| &tree.assumptions);
    let from_files: HashSet<_> = all.filter(|known| known.is_from_file).map(|known| &known.name).collect();
    let (mut below, mut done) = (monitored.to_vec(), 0);
    while let Some(&module) = below.get(done) {
        let instantiated: HashSet<_> = module.descendants(Kind::Instantiation).map(|node| node.word(0)).collect();
        let is_known = |name: &str| below.iter().any(|known| known.name() == Some(name));
        let is_new = |other: &Node<'_>| other.name().is_some_and(|name| instantiated.contains(name) && !is_known(name));
        below.extend(Vec::from_iter(trees.iter().flat_map(|tree| tree.root().all(Kind::Module)).filter(is_new)));
        done += 1;
    }
    let others = trees.iter().filter(|tree| tree.root().find(Kind::Module).is_none());
    let others = others.chain(below[monitored.len()..].iter().map(|module| module.tree));
    let mut seen = HashSet::new();
    let assumed = others.flat_map(|tree| &tree.assumptions);
    assumed.filter(|known| !from_files.contains(&known.name) && seen.insert(&known.name)).cloned().collect()
}

impl Monitors {
    /// Monitors the modules in the files that `is_target` accepts, and the modules above them that are no testbench and
    /// whose files bitmoth `may_change`.
    pub fn of(
        trees: &[Tree],
        is_target: &dyn Fn(&str) -> bool,
        may_change: &dyn Fn(&str) -> bool,
        mutants: &[Arc<Mutant>],
        simulator: Simulator,
    ) -> Self {
        let all = trees.iter().flat_map(|tree| tree.root().all(Kind::Module)).filter(|node| node.word(0) == "module");
        let outlined = |node| Some((node, ModuleOutline::of(node).filter(|outline| outline.end.is_some())?));
        let mut others: Vec<_> = all.filter_map(outlined).collect();
        let mut chosen: Vec<_> = others.extract_if(.., |(node, _)| is_target(node.tree.source.path())).collect();
        others.retain(|(node, outline)| {
            outline.has_ports && !outline.has_stimulus && may_change(node.tree.source.path())
        });
        loop {
            let names: HashSet<_> = chosen.iter().map(|(_, outline)| outline.name.clone()).collect();
            let holds_one =
                |node: Node<'_>| node.descendants(Kind::Instantiation).any(|item| names.contains(item.word(0)));
            let before = chosen.len();
            chosen.extend(others.extract_if(.., |(node, _)| holds_one(*node)));
            if chosen.len() == before {
                break;
            }
        }

        let (packed, nodes) = (signals::packed_types(trees), chosen.iter().map(|(node, _)| *node).collect::<Vec<_>>());
        let mut analyser = switches::PlaceAnalyser::new(&nodes);
        let place = |mutant: &Arc<Mutant>| {
            let spans = changed_spans(mutant);
            let holds = |(node, outline): &(Node<'_>, ModuleOutline)| {
                node.tree.source.path() == mutant.source.path() && spans.iter().all(|span| outline.span.contains(*span))
            };
            let module = chosen.iter().position(holds);
            let place = MutantPlace { module, spans, is_race: mutant.is_race(), ..MutantPlace::default() };
            (mutant.id, analyser.complete(place, mutant))
        };
        let places = mutants.iter().map(place).collect();
        let elsewhere = assumed_elsewhere(trees, &nodes);
        let instantiations = nodes.iter().flat_map(|node| node.descendants(Kind::Instantiation));
        let instantiated: HashSet<_> = instantiations.map(|made| made.word(0)).collect();
        let named_from_outside = signals::named_from_outside(trees);
        let modules =
            chosen.into_iter().zip(analyser.into_switches()).map(|((node, outline), (switches, logic_parameters))| {
                let own = node.tree.assumptions.iter().filter(|known| Some(known.since) < outline.end);
                let (mut signals, unreadable_ports) = signals::of(node, &packed);
                let is_outermost = !instantiated.contains(outline.name.as_str());
                for signal in
                    signals.iter_mut().filter(|signal| is_outermost && signal.direction == SignalDirection::Internal)
                {
                    if named_from_outside.contains(&(outline.name.as_str(), signal.name.as_str())) {
                        signal.direction = SignalDirection::Output;
                    }
                }
                let has_edge = |edge: &str, clock: &str| {
                    node.descendants(Kind::Event).any(|event| (event.word(0), event.word(1)) == (edge, clock))
                };
                let clocks = signals::clocks(node, &signals);
                MonitoredModule {
                    name: outline.name,
                    source: Arc::clone(&node.tree.source),
                    end: outline.end.unwrap_or_default(),
                    falling_clocks: clocks
                        .iter()
                        .filter(|clock| has_edge("negedge", clock) && !has_edge("posedge", clock))
                        .cloned()
                        .collect(),
                    clocks,
                    terms: Terms::default(),
                    guessed_flags: conditions::guessed(&signals),
                    is_outermost,
                    signals,
                    unreadable_ports,
                    parameters: signals::parameters(node, &packed),
                    switches,
                    logic_parameters,
                    assumptions: own.chain(&elsewhere).cloned().collect(),
                }
            });
        let declarators = trees.iter().flat_map(|tree| tree.root().descendants(Kind::Declarator));
        let constants = declarators.filter(|node| matches!(node.parent().kind(), Kind::Parameter | Kind::DataType));
        let constants = constants.filter_map(Node::name).map(str::to_owned).collect();
        Self { modules: modules.collect(), places, simulator, constants }
    }
}
