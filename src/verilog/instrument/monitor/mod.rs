//! Watches a design from within, whatever runs it: each module gets a monitor that writes its signals to a file.

mod dataflow;
mod render;
mod signals;
mod switches;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

pub use signals::{Signal, SignalDirection, parameter_declarators};
pub use switches::{ParameterGate, Switch};

use crate::mutant::{Mutant, MutantId, Source, Span};
use crate::tools::Simulator;
use crate::verilog::outline;
use crate::verilog::tree::{Kind, MacroAssumption, Node, Tree};

#[derive(Debug, Clone)]
pub struct MonitoredModule {
    pub name: String,
    source: Arc<Source>,
    /// The offset of `endmodule`.
    end: u32,
    /// It is sampled at each of their edges; with none, whenever its inputs have changed.
    pub clocks: Vec<String>,
    pub signals: Vec<Signal>,
    /// Ports that a monitor cannot read, such as interfaces.
    pub unreadable_ports: Vec<String>,
    /// Those that an instance can set. `None` if one is a type, a real or a string.
    pub parameters: Option<Vec<String>>,
    pub switches: Vec<Switch>,
    /// The parameters that its logic reads, as against those that only give widths or are passed on.
    pub logic_parameters: Vec<String>,
    /// What its monitor checks of the simulator's macros.
    assumptions: Vec<MacroAssumption>,
}

/// What the text says about a mutant's place.
#[derive(Debug, Clone, Default)]
pub struct MutantPlace {
    /// A position in [`Monitors::modules`]; `None` in a package, or across modules.
    pub module: Option<usize>,
    /// The bytes that really change.
    pub spans: Vec<Span>,
    /// It changes what an instance is given, which shows only inside that.
    pub is_connection: bool,
    /// It only turns `<=` into `=`.
    pub is_race: bool,
    /// The variables that its statement assigns, and all names in that.
    pub targets: Vec<String>,
    pub names: Vec<String>,
    /// Each would put it out of use.
    pub gates: Vec<ParameterGate>,
    /// Parameters that decide whether it changes anything.
    pub parameters: Vec<String>,
    /// Parameters that are read between its variables and the module's ports or instances.
    pub downstream_parameters: Vec<String>,
    pub enters_instance: bool,
}

#[derive(Debug, Clone)]
pub struct Monitors {
    pub modules: Vec<MonitoredModule>,
    pub places: HashMap<MutantId, MutantPlace>,
    simulator: Simulator,
}

/// The spans of `mutant`'s edits, without what each leaves as it was at either end.
fn changed_spans(mutant: &Mutant) -> Vec<Span> {
    let narrowed = |edit: &crate::mutant::Edit| {
        let old = &mutant.source.bytes()[edit.span.range()];
        let head = old.iter().zip(&edit.text).take_while(|(old, new)| old == new).count();
        let tail =
            old[head..].iter().rev().zip(edit.text[head..].iter().rev()).take_while(|(old, new)| old == new).count();
        Span { start: edit.span.start + head as u32, end: edit.span.end - tail as u32 }
    };
    let is_exact = mutant.origin == crate::mutant::Origin::Operator;
    mutant.patch.edits().iter().map(|edit| if is_exact { edit.span } else { narrowed(edit) }).collect()
}

/// What packages, headers and the modules below the `watched` assume of macros that only the commands could define.
fn assumed_elsewhere<'t>(trees: &'t [Tree], monitored: &[Node<'t>]) -> Vec<MacroAssumption> {
    let all = trees.iter().flat_map(|tree| &tree.assumptions);
    let from_files: HashSet<_> = all.filter(|known| known.is_from_file).map(|known| &known.name).collect();
    let (mut below, mut done) = (monitored.to_vec(), 0);
    while let Some(&module) = below.get(done) {
        let made: HashSet<_> =
            module.subtree().filter(|node| node.is(Kind::Instantiation)).map(|node| node.word(0)).collect();
        let is_new = |other: &Node<'_>| {
            other
                .name()
                .is_some_and(|name| made.contains(name) && !below.iter().any(|known| known.name() == Some(name)))
        };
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
    /// Watches the modules in the files that `is_target` accepts, and those above them that are no testbench.
    pub fn of(
        trees: &[Tree],
        is_target: &dyn Fn(&str) -> bool,
        may_change: &dyn Fn(&str) -> bool,
        mutants: &[Arc<Mutant>],
        simulator: Simulator,
    ) -> Self {
        let all = trees.iter().flat_map(|tree| tree.root().all(Kind::Module)).filter(|node| node.word(0) == "module");
        let mut others: Vec<_> = all
            .filter_map(|node| Some((node, outline::ModuleOutline::of(node).filter(|outline| outline.end.is_some())?)))
            .collect();
        let mut chosen: Vec<_> = others.extract_if(.., |(node, _)| is_target(node.tree.source.path())).collect();
        others.retain(|(node, outline)| {
            outline.has_ports && !outline.has_stimulus && may_change(node.tree.source.path())
        });
        loop {
            let names: HashSet<_> = chosen.iter().map(|(_, outline)| outline.name.clone()).collect();
            let holds_one = |node: Node<'_>| {
                node.subtree().any(|item| item.is(Kind::Instantiation) && names.contains(item.word(0)))
            };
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
            let holds = |(node, outline): &(Node<'_>, outline::ModuleOutline)| {
                node.tree.source.path() == mutant.source.path()
                    && spans.iter().all(|span| outline.span.start <= span.start && span.end <= outline.span.end)
            };
            let place = MutantPlace {
                module: chosen.iter().position(holds),
                spans,
                is_race: mutant.is_race(),
                ..MutantPlace::default()
            };
            (mutant.id, analyser.complete(place, mutant))
        };
        let places = mutants.iter().map(place).collect();
        let elsewhere = assumed_elsewhere(trees, &nodes);
        let modules =
            chosen.into_iter().zip(analyser.into_switches()).map(|((node, outline), (switches, logic_parameters))| {
                let own = node.tree.assumptions.iter().filter(|known| Some(known.since) < outline.end);
                let (signals, unreadable_ports) = signals::of(node, &packed);
                MonitoredModule {
                    name: outline.name,
                    source: Arc::clone(&node.tree.source),
                    end: outline.end.unwrap_or_default(),
                    clocks: signals::clocks(node, &signals),
                    signals,
                    unreadable_ports,
                    parameters: signals::parameters(node),
                    switches,
                    logic_parameters,
                    assumptions: own.chain(&elsewhere).cloned().collect(),
                }
            });
        Self { modules: modules.collect(), places, simulator }
    }
}
