//! Puts together the texts that Yosys and the simulator are given for one setting of a module.

use std::collections::HashSet;

use super::hardware::{self, Sorter, Unit};
use super::header::{Direction, initial_value};
use super::index::Index;
use super::markers::{self, Change, Marker};
use super::terms::{self, Terms};
use super::text::{Edits, Text};
use super::unmodelled::Unmodelled;
use super::view::{Access, View, Watches};
use super::wiring::{self, Wiring};
use super::{Harness, Refusal, Setting, TOP, modules_below, old_reader, order, rewording};
use crate::mutant::Digest;
use crate::verilog::symbols::reset;
use crate::verilog::tree::{Kind, Node, Place, top_level};
use crate::verilog::walk::edge_sources;

#[derive(Clone, Copy)]
pub struct Subject<'s> {
    pub setting: &'s Setting,
    pub harness: &'s Harness,
    /// These are empty unless they speak of this module.
    pub terms: &'s Terms,
    /// Of these modules below it the model has only the ports. Their inputs are compared, and their outputs are free.
    pub left_out: &'s [String],
    pub has_slang: bool,
}

/// A design as the prover is to read it.
#[derive(Debug, Clone, Default)]
pub struct FormalDesign {
    pub for_yosys: Text,
    /// This is the same with the `markers` in it.
    pub marked: Text,
    /// This has the same modules without Yosys's rewording, for a testbench to instantiate.
    pub for_simulator: String,
    pub markers: Vec<Marker>,
    pub wiring: Wiring,
    pub watches: Watches,
    /// Each of these holds if the gates read the wire that is numbered like it; see [`super::EARLY_READ_PREFIX`].
    pub early_reads: Vec<Refusal>,
    /// The inputs that are named like resets, each with its active level.
    pub resets: Vec<(String, bool)>,
    /// The module is declared here.
    pub place: Place,
    /// These are the tokens that the model is made of.
    extent: Vec<Change>,
    unmodelled: Unmodelled,
}

/// Returns `module` with nothing but its ports, and with what their types need.
fn shell(module: Node<'_>) -> Unit<'_> {
    let ports = super::header::ports(module, |_| false);
    let has_port =
        |item: Node<'_>| item.all(Kind::Declarator).filter_map(Node::name).any(|name| ports.contains_key(name));
    let is_needed = |item: &Node<'_>| match item.kind() {
        Kind::Parameter => item.word(0) != "defparam",
        Kind::Typedef | Kind::Function => true,
        Kind::Declaration => has_port(*item),
        _ => item.word(0) == "import" && item.word(2) == "::",
    };
    let items = module.children().filter(|item| hardware::is_item(*item) && !is_needed(item));
    let kept = module.ports().into_iter().chain(module.all(Kind::Declaration).filter(is_needed));
    let values = kept.flat_map(|item| item.descendants(Kind::Declarator)).filter(|node| initial_value(*node).is_some());
    Unit {
        node: module,
        dropped: items.chain(values).map(|node| (node, "is left out".to_owned())).collect(),
        reports: Vec::new(),
    }
}

/// Returns the variables that get their values late. The model has no time, so it lets them hold anything.
/// The registers of a design may all have one delay, which then only stands for the time that a register takes.
fn delayed<'t>(unit: &Unit<'t>, usual: Option<&str>) -> Vec<(&'t str, Place)> {
    let mut found = Vec::new();
    for timing in unit.kept().filter(|node| node.is(Kind::Timing) && node.word(0) == "#") {
        let owner = timing.parent();
        let names: Vec<_> = match owner.kind() {
            Kind::Delayed if hardware::edge_count(owner) > 0 && usual.is_some() => continue,
            Kind::Delayed => owner.parent().child(0).map(Node::variables).unwrap_or_default(),
            Kind::ContinuousAssign => {
                owner.all(Kind::Binary).filter_map(|each| each.child(0)).flat_map(Node::variables).collect()
            }
            Kind::Declaration => owner.all(Kind::Declarator).filter_map(Node::name).collect(),
            _ => owner.descendants(Kind::Identifier).map(Node::spelling).collect(),
        };
        found.extend(names.into_iter().map(|name| (name, timing.place())));
    }
    found
}

/// Returns the delay that every clocked assignment of the `units` has, if they all have the same.
fn usual_delay<'t>(units: &[Unit<'t>]) -> Option<&'t str> {
    let clocked = units.iter().flat_map(Unit::kept).filter(|node| node.is_assignment() && node.operator() == "<=");
    let delays: HashSet<_> =
        clocked.map(|node| Some(node.find(Kind::Delayed)?.find(Kind::Timing)?.spelling())).collect();
    delays.iter().next().copied().flatten().filter(|_| delays.len() == 1)
}

/// Returns the items of packages and of the files' top levels that the `words` need, in the compiler's order.
fn shared_items<'t>(index: &Index<'t>, words: &HashSet<&str>) -> Vec<Node<'t>> {
    let is_import =
        |item: &Node<'t>| item.is(Kind::Other) && matches!(item.word(0), "import" | "export") && item.word(2) == "::";
    let all = top_level(index.trees)
        .flat_map(|item| if item.is(Kind::Package) { item.children().collect() } else { vec![item] });
    let all: Vec<_> = all.collect();
    let imported =
        all.iter().filter(|item| is_import(item) && item.parent().is(Kind::Package)).flat_map(|item| item.words());
    let needed = index.needed_by(words.iter().copied().chain(imported), None);
    let mut packages: HashSet<_> = needed.iter().filter_map(|item| item.enclosing(Kind::Package)?.name()).collect();
    packages.extend(
        top_level(index.trees)
            .filter(|item| item.is(Kind::Package))
            .filter_map(Node::name)
            .filter(|name| words.contains(name)),
    );
    let is_wanted = |item: &Node<'t>| {
        let is_in_use = item.enclosing(Kind::Package).and_then(Node::name).is_none_or(|name| packages.contains(name));
        let is_known = |at: u32| {
            item.word(at) != "::"
                || item.word(at + 1) == "*"
                || needed.iter().any(|other| other.words().any(|word| word == item.word(at + 1)))
        };
        let imports_known =
            || item.scope_names().all(|name| packages.contains(name)) && (0..item.word_count()).all(is_known);
        needed.contains(item) || is_in_use && (item.is(Kind::Header) || is_import(item) && imports_known())
    };
    // A header that several files include gives each of them its items.
    let mut seen = HashSet::new();
    all.into_iter().filter(is_wanted).filter(|item| seen.insert((item.parent().name(), item.spelling()))).collect()
}

impl FormalDesign {
    pub(super) fn of<'t>(index: &Index<'t>, subject: &Subject<'_>) -> Result<Self, Refusal> {
        let Subject { setting, left_out, has_slang, .. } = *subject;
        let names = [&setting.module].into_iter().chain(setting.interfaces.iter().map(|port| &port.interface));
        let tops: Vec<_> =
            names.collect::<indexmap::IndexSet<_>>().into_iter().filter_map(|name| index.module(name)).collect();
        let top = *tops.first().ok_or_else(|| Refusal::at(Place::default(), format!("{} is gone", setting.module)))?;
        let sorter = Sorter { index, has_slang };
        let mut modules = Vec::new();
        for module in modules_below(index, &tops, left_out) {
            let name = module.name().unwrap_or_default();
            if let Some(other) = index.modules(name).iter().find(|other| other.spelling() != module.spelling()) {
                return Err(Refusal::at(other.place(), format!("`{name}` is declared twice")));
            }
            let mut unit = if left_out.iter().any(|other| other == name) { shell(module) } else { sorter.sort(module) };
            if tops[1..].contains(&module) {
                // What the testbench drives in an interface at a port is an input, whatever it starts with.
                let variables = module.all(Kind::Declaration).filter(|item| item.word(0) != "wire");
                let values =
                    variables.flat_map(|item| item.all(Kind::Declarator)).filter(|node| initial_value(*node).is_some());
                let starts = module.all(Kind::Process).filter(|process| process.word(0) == "initial").chain(values);
                unit.dropped.extend(starts.map(|node| (node, "only gives a first value".to_owned())));
            }
            modules.push(unit);
        }
        let wiring = Wiring::of(index, top, setting)?;
        let is_name = |letter: char| letter.is_alphanumeric() || "_$".contains(letter);
        let words =
            modules.iter().flat_map(|unit| unit.node.words()).chain(wiring.open.split(|letter| !is_name(letter)));
        let shared: Vec<_> = shared_items(index, &words.collect()).into_iter().map(|item| sorter.sort(item)).collect();

        let ports = index.ports(top).into_iter().filter(|(_, port)| port.direction == Direction::Input);
        let resets = ports.filter_map(|(name, _)| Some((name.to_owned(), reset::level_by_name(name)?))).collect();
        let mut formal = Self { wiring: wiring.clone(), resets, place: top.place(), ..Self::default() };
        formal.unmodelled.add_header(index, top, setting);
        shared.iter().chain(&modules).for_each(|unit| formal.unmodelled.add_unit(index, unit));
        formal.look_from_outside(&sorter, &modules, subject)?;
        formal.write(&sorter, &shared, &modules, subject)?;
        Ok(formal)
    }

    fn look_from_outside<'t>(
        &mut self,
        sorter: &Sorter<'_, 't>,
        modules: &[Unit<'t>],
        subject: &Subject<'_>,
    ) -> Result<(), Refusal> {
        let (index, usual) = (sorter.index, usual_delay(modules));
        let mut view = View::new(sorter, modules);
        for (at, unit) in modules.iter().enumerate() {
            if subject.left_out.iter().any(|name| unit.node.name() == Some(name)) {
                for (name, port) in index.ports(unit.node) {
                    if !matches!(port.direction, Direction::Input | Direction::Output) {
                        let cause = format!("the port `{name}` goes both ways");
                        return Err(Refusal::at(port.declarator.place(), cause));
                    }
                    view.touch(at, name, Access::Read, &port.declarator.place())?;
                }
                view.add_paths(unit.node, Access::Read)?;
                continue;
            }
            // A subroutine or a property does nothing until some code uses it.
            let is_idle =
                |node: &Node<'t>| matches!(node.word(0), "function" | "task" | "property" | "sequence" | "specify");
            let others = unit.dropped.iter().map(|(node, _)| *node).filter(|node| !is_idle(node));
            others.chain(unit.reports.iter().copied()).try_for_each(|code| view.add_inner_code(at, code))?;
            delayed(unit, usual).iter().try_for_each(|(name, place)| view.touch(at, name, Access::Written, place))?;
        }
        for item in top_level(index.trees)
            .filter(|item| !modules.iter().any(|unit| unit.node.name().is_some() && unit.node == *item))
        {
            view.add_paths(item, Access::Checked)?;
        }
        view.add_harness(subject.harness, subject.setting.is_top)?;
        view.add_forced_outputs(subject.harness)?;
        // A value that is written from outside lasts until the process that assigns the variable wakes again.
        let is_written = |name: &str| view.watches.iter().any(|((_, own), watch)| own == name && watch.is_written);
        let processes = modules.iter().flat_map(Unit::kept).filter(|node| node.is(Kind::Process));
        for process in processes.filter(|node| node.is_combinational()) {
            if hardware::blocking_targets(process).any(is_written) {
                self.unmodelled.add("a process whose variable is written from outside", process.spelling());
            }
        }
        view.used.sort_by_key(|(node, _)| (node.tree.source.path(), node.token_range().start));
        for (declaration, place) in &view.used {
            self.unmodelled.add(format!("what the test uses at {place}"), index.code_behind(*declaration));
        }
        self.watches = view.watches;
        Ok(())
    }

    fn write<'t>(
        &mut self,
        sorter: &Sorter<'_, 't>,
        shared: &[Unit<'t>],
        modules: &[Unit<'t>],
        subject: &Subject<'_>,
    ) -> Result<(), Refusal> {
        let (index, edge_sources) = (sorter.index, edge_sources::of(sorter.index.trees));
        let units: Vec<_> = shared.iter().chain(modules).collect();
        let constant = markers::constant_functions(index, &units);
        let ([mut for_simulator, mut for_yosys, mut marked], mut reports) = (<[Text; 3]>::default(), 0);
        if !subject.has_slang {
            [&mut for_yosys, &mut marked].into_iter().for_each(|text| text.push(old_reader::CHECK_FUNCTION));
        }
        for (at, unit) in units.iter().enumerate() {
            let node = unit.node;
            let tree = index.trees.iter().position(|tree| std::ptr::eq(tree, node.tree)).unwrap_or_default();
            let plain = rewording::drop_others(unit);
            let mut reworded = plain.clone();
            let early_reads = order::early_reads(sorter, unit);
            self.early_reads.extend(rewording::mark_early_reads(
                unit,
                &early_reads,
                self.early_reads.len(),
                &mut reworded,
            ));
            let sources = node.name().and_then(|name| edge_sources.get(name));
            let pulsing = order::pulsing(unit, |name| sources.is_some_and(|names| names.contains(name)));
            for &statement in &pulsing {
                if !subject.has_slang {
                    return Err(Refusal::of(statement, "only a Yosys with slang can tell when this signal pulses"));
                }
                self.unmodelled.add("when a signal pulses whose edge is waited for", index.code_behind(statement));
            }
            rewording::for_yosys(unit, subject.has_slang, &pulsing, &mut reports, &mut reworded);
            if !subject.has_slang {
                old_reader::reword(index, unit, &mut reworded)?;
            }
            if at == shared.len() {
                wiring::tell_bounds(index, node, &mut reworded);
                reworded.append(node, &terms::wires(subject.terms));
            }
            let mut with_markers = reworded.clone();
            if !subject.left_out.iter().any(|name| node.name() == Some(name)) {
                markers::mark(unit, tree, &constant, &mut self.markers, &mut with_markers);
                self.extent.push((tree, node.token_range()));
            }
            let package = node.enclosing(Kind::Package);
            let ends_package =
                package.is_some() && units.get(at + 1).is_none_or(|next| next.node.enclosing(Kind::Package) != package);
            let texts: [(&mut Text, &Edits); 3] =
                [(&mut for_simulator, &plain), (&mut for_yosys, &reworded), (&mut marked, &with_markers)];
            for (text, edits) in texts {
                if let Some(name) = package.and_then(Node::name).filter(|_| node.is(Kind::Header)) {
                    text.push(&format!("package {name} "));
                }
                text.write(node, edits);
                text.push(if ends_package { "endpackage\n" } else { "" });
            }
        }
        for text in [&mut for_yosys, &mut marked] {
            text.move_to(self.place.clone(), None);
            text.push(&format!("module {TOP};\n{}endmodule\n", self.wiring.open));
        }
        (self.for_simulator, self.for_yosys, self.marked) = (for_simulator.code, for_yosys, marked);
        Ok(())
    }

    /// Two designs with the same digest have the same model, and the same can be seen of them.
    pub fn digest(&self) -> Digest {
        Digest::of(&self.for_yosys.code).and(format!("{:?} {:?}", self.watches, self.unmodelled))
    }

    /// Whether the model is made of some of the tokens that these `changes` replace.
    pub fn has_any(&self, changes: &[Change]) -> bool {
        let overlaps = |(tree, ours): &Change, (other, theirs): &Change| {
            tree == other && ours.start < theirs.end && theirs.start < ours.end
        };
        self.extent.iter().any(|own| changes.iter().any(|change| overlaps(own, change)))
    }

    /// Returns why a proof that `mutated` equals this design might not hold in a simulator, if there is a reason.
    pub fn doubt(&self, mutated: &Self) -> Option<String> {
        let is_seen_alike = self.watches == mutated.watches && self.wiring.terminals == mutated.wiring.terminals;
        let view = (!is_seen_alike).then(|| "the mutant changes what can be seen of the design".to_owned());
        self.unmodelled.doubt(&mutated.unmodelled).or(view)
    }
}
