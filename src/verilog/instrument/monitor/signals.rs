//! Lists the signals of a module that a monitor can read, and the clocks among them.

use std::collections::HashMap;
use std::sync::LazyLock;

use indexmap::{IndexMap, IndexSet};
use regex::Regex;

use super::types::{Part, Types};
use crate::verilog::formal::header::{self, Direction};
use crate::verilog::symbols::reset;
use crate::verilog::tree::{Kind, Node, targets};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum SignalDirection {
    Input,
    /// An `inout` counts as an output.
    Output,
    Internal,
    /// The monitor has added the signal itself.
    #[default]
    Added,
}

#[derive(Debug, Clone, Default)]
pub struct Signal {
    /// This is how the code beside its declaration refers to it, as in `count` or `bus.data`.
    pub name: String,
    /// The signal is this variable, or a member of it.
    pub variable: String,
    pub direction: SignalDirection,
    /// An array has two bounds, which are kept as Verilog expressions.
    pub bounds: Option<(String, String)>,
    pub is_bit: bool,
    /// It lies in a structure that is not packed.
    pub is_member: bool,
    pub block: Option<GenerateBlock>,
}

#[derive(Debug, Clone)]
pub struct GenerateBlock {
    /// The offset of the block's `end`.
    pub end: u32,
    /// This has the label and the loop's counter of each block down to this one, as far as they have them.
    pub path: Vec<(Option<String>, Option<String>)>,
}

#[derive(Debug, Clone)]
pub struct Clock {
    /// This is a position among the module's signals.
    pub signal: usize,
    /// This added signal counts the clock's active edges.
    pub counter: usize,
    pub is_rising: bool,
    /// Processes on this clock assign these variables.
    pub registers: Vec<String>,
}

impl Signal {
    pub fn added(name: String) -> Self {
        Self { name, ..Self::default() }
    }

    /// Returns the name, from the module, of the copy and the word that these `indices` stand for.
    pub fn name_at<'i>(&self, mut indices: impl Iterator<Item = &'i str>) -> String {
        let mut name = String::new();
        for (label, counter) in self.block.iter().flat_map(|block| &block.path) {
            let index = counter.as_ref().and_then(|_| indices.next()).map(|index| format!("[{index}]"));
            name.extend(label.iter().map(|label| format!("{label}{}.", index.as_deref().unwrap_or_default())));
        }
        name + self.name.trim_end() + &String::from_iter(indices.map(|index| format!("[{index}]")))
    }
}

/// Returns the generate block that holds `item`. The outer `None` means that no code can be added to it.
fn block_of(item: Node<'_>) -> Option<Option<GenerateBlock>> {
    let is_block = |node: &Node<'_>| node.is(Kind::Generate) && (node.word(0) == "begin" || node.word(2) == "begin");
    let own = item.parent();
    if own.is(Kind::Module) || own.word(0) == "generate" {
        return Some(None);
    }
    let end = own.word_count().checked_sub(if own.last_word() == "end" { 1 } else { 3 }).filter(|_| is_block(&own))?;
    let mut path = Vec::new();
    for above in own.upwards().filter(|above| above.is(Kind::Generate)) {
        if is_block(&above) && above.word(0) != "generate" {
            path.push((above.find(Kind::Label).map(|label| label.last_word().to_owned()), None));
        } else if above.word(0) == "for" {
            let counter = Some(above.word(if above.word(2) == "genvar" { 3 } else { 2 }).to_owned());
            match path.last_mut().filter(|(_, known)| known.is_none() && above.children().any(|body| is_block(&body))) {
                Some((_, known)) => *known = counter,
                None => path.push((None, counter)),
            }
        }
    }
    path.reverse();
    Some(Some(GenerateBlock { end: own.word_span(end)?.start, path }))
}

/// Returns the direction that `modport` gives each member of `interface`.
fn modport_directions<'t>(interface: Node<'t>, modport: &str) -> HashMap<&'t str, SignalDirection> {
    let (mut found, mut direction) = (HashMap::new(), SignalDirection::Output);
    let words = interface.children().filter(|item| item.word(0) == "modport").flat_map(Node::words);
    for word in words.skip_while(|word| *word != modport).skip(2).take_while(|word| *word != ")") {
        match word {
            "input" => direction = SignalDirection::Input,
            "output" | "inout" | "ref" => direction = SignalDirection::Output,
            _ => _ = found.insert(word, direction),
        }
    }
    found
}

/// Returns each name that `scope` declares, with its declarator and its type. A port may be declared twice.
fn variables(scope: Node<'_>) -> IndexMap<&str, (Node<'_>, Option<Node<'_>>)> {
    let (mut found, mut typed) = (IndexMap::new(), None);
    let ports = scope.ports().into_iter().flat_map(|ports| ports.all(Kind::Port));
    for item in ports.chain(scope.all(Kind::Declaration)) {
        // A port that is only a name takes the type of the one before it.
        if item.find(Kind::Declarator).is_some_and(|declarator| declarator.position_in(item) > 0) {
            typed = Some(item);
        }
        let Some(typed) = typed.filter(|typed| !matches!(typed.word(0), "genvar" | "event" | "const")) else {
            continue;
        };
        let data_type = typed.find(Kind::DataType).or((typed.word(1) == ".").then_some(typed));
        found.extend(item.all(Kind::Declarator).filter_map(|node| Some((node.name()?, (node, data_type)))));
    }
    found
}

#[derive(Default)]
pub struct Signals {
    /// The ports come first.
    pub all: Vec<Signal>,
    /// These are the outputs that a monitor cannot read, or only in part.
    pub unreadable_ports: Vec<String>,
}

impl Signals {
    pub fn of(module: Node<'_>, types: &Types<'_>) -> Self {
        let (mut signals, ports) = (Self::default(), header::ports(module, |name| types.interface(name).is_some()));
        for scope in module.subtree().filter(|node| matches!(node.kind(), Kind::Module | Kind::Generate)) {
            for (name, (declarator, data_type)) in variables(scope) {
                let direction = match ports.get(name).filter(|_| scope == module).map(|port| port.direction) {
                    Some(Direction::Input) => SignalDirection::Input,
                    Some(_) => SignalDirection::Output,
                    None => SignalDirection::Internal,
                };
                let block = if scope == module { Some(None) } else { block_of(declarator.parent()) };
                let Some(block) = block else { continue };
                let signal = Signal { variable: name.to_owned(), direction, block, ..Signal::default() };
                match data_type.and_then(|node| types.interface(node.word(0))) {
                    Some(interface) if declarator.find(Kind::Dimension).is_none() => {
                        let port = data_type.map(Node::parent).filter(|node| node.is(Kind::Port)).or(data_type);
                        let modport = port.filter(|port| port.word(1) == ".").map(|port| port.word(2));
                        signals.add_interface(types, interface, modport, &signal);
                    }
                    _ => signals.add(types.parts("", declarator, data_type), &signal),
                }
            }
            for made in scope.all(Kind::Instantiation) {
                let Some((interface, block)) = types.interface(made.word(0)).zip(block_of(made)) else { continue };
                for instance in made.all(Kind::Instance).filter(|instance| instance.find(Kind::Dimension).is_none()) {
                    let (variable, direction) = (instance.word(0).to_owned(), SignalDirection::Internal);
                    let signal = Signal { variable, direction, block: block.clone(), ..Signal::default() };
                    signals.add_interface(types, interface, None, &signal);
                }
            }
        }
        signals
    }

    fn add(&mut self, parts: Option<Vec<Part>>, whole: &Signal) {
        if parts.is_none() && whole.direction == SignalDirection::Output {
            self.unreadable_ports.push(whole.variable.clone());
        }
        let signal =
            |Part { name, bounds, is_bit, is_member }| Signal { name, bounds, is_bit, is_member, ..whole.clone() };
        self.all.extend(parts.into_iter().flatten().map(signal));
    }

    /// Without a `modport`, each member of an interface at a port counts as an output. One that the testbench drives
    /// cannot be the first to differ.
    fn add_interface(&mut self, types: &Types<'_>, interface: Node<'_>, modport: Option<&str>, whole: &Signal) {
        let directions = modport.map(|modport| modport_directions(interface, modport));
        for (member, (declarator, data_type)) in variables(interface) {
            let direction = directions.as_ref().map_or(Some(whole.direction), |known| known.get(member).copied());
            let Some(direction) = direction else { continue };
            let parts = types.parts(&format!("{}.", whole.variable), declarator, data_type);
            // The bounds of an array are written in the interface's own parameters.
            let parts = parts.filter(|parts| parts.iter().all(|part| part.bounds.is_none()));
            self.add(parts, &Signal { direction, ..whole.clone() });
        }
    }

    /// Returns the signals that clock the module's processes, and the inputs that are named like a clock. The names
    /// are all there is to go by in a module that only connects others. Each gets a signal that counts its edges.
    pub fn add_clocks(&mut self, module: Node<'_>) -> Vec<Clock> {
        static CLOCK: LazyLock<Regex> = crate::pattern!(r"(?i)^(?:[\w.]*[_.]|[a-z])?(?:clk|clock)(?:_?(?:i|in|\d+))?$");
        let mut edges = HashMap::<_, (bool, IndexSet<_>)>::new();
        for process in module.descendants(Kind::Process) {
            let timing = process.find(Kind::Timed).and_then(|timed| timed.find(Kind::Timing));
            for edge in timing.into_iter().flat_map(|timing| reset::clocks(timing, process)) {
                let known = edges.entry(edge.child(0).map_or("", Node::spelling)).or_default();
                known.0 |= edge.word(0) == "posedge";
                known.1.extend(targets(process).into_iter().map(str::to_owned));
            }
        }
        let mut clocks = Vec::new();
        for (at, signal) in self.all.iter().enumerate().filter(|(_, own)| own.bounds.is_none() && own.block.is_none()) {
            let is_named = signal.direction == SignalDirection::Input && CLOCK.is_match(&signal.name);
            let used = edges.remove(signal.name.trim_end()).or(is_named.then(|| (true, IndexSet::new())));
            let Some((is_rising, registers)) = used else { continue };
            let counter = self.all.len() + clocks.len();
            clocks.push(Clock { signal: at, counter, is_rising, registers: Vec::from_iter(registers) });
        }
        self.all.extend((0..clocks.len()).map(|at| Signal::added(format!("_bitmoth_edges{at}"))));
        clocks
    }
}
