//! Lays what the tests did over the design's dataflow, to tell what keeps a mutant from running or from being seen.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;

use super::hierarchy::Hierarchy;
use crate::mutant::Span;
use crate::verilog::formal::Harness;
use crate::verilog::instrument::guard::Branch;
use crate::verilog::instrument::monitor::{Code, Level, Need, Point, SEEN, SignalDirection};

/// A signal that never changes is followed back through at most this many others.
const LONGEST_CHAIN: usize = 12;

/// What the tests would have to change. Each holds the words for what is so today.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Root {
    /// An input of the design never has some level.
    Input(String),
    /// Something within the design never happens.
    Stimulus(String),
    /// An input of an inner module is connected to a constant.
    TiedOff(String),
    /// Parameters have these values. A change of the first may do.
    Parameters(Vec<String>),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Obstacle {
    /// This is what stands in the way at the very place. It is `None` if parameters switch the code off there.
    pub never: Option<String>,
    pub root: Root,
}

#[derive(Default)]
pub struct Structure {
    /// This has each level that its signal never has in any instance.
    stuck: HashMap<Level, Obstacle>,
    /// For each file, this has the outermost branches that never run, in their order.
    untaken: HashMap<String, Vec<Branch>>,
    /// This has what closes each flow, if anything does.
    obstacles: Vec<Option<Obstacle>>,
    /// These points can be seen: in some configuration, in a tested one, and as the tests run.
    seen: [IndexSet<Point>; 3],
}

impl Obstacle {
    fn is_certain(&self) -> bool {
        self.never.is_none()
    }
}

impl Structure {
    /// The signals never have the `missing` levels, and the `untaken` branches never run.
    pub fn of(hierarchy: &Hierarchy, harness: &Harness, missing: &[Level], mut untaken: Vec<Branch>) -> Self {
        let (mut structure, dataflow) = (Self::default(), &hierarchy.monitors.dataflow);
        untaken.sort_by_key(|branch| branch.span.start);
        for branch in untaken {
            let known = structure.untaken.entry(branch.file.clone()).or_default();
            known.extend(known.last().is_none_or(|last| last.span.end <= branch.span.start).then_some(branch));
        }
        let all = HashSet::from_iter(missing.iter().copied());
        missing.iter().for_each(|&level| structure.find_root(hierarchy, &all, level, &mut Vec::new()));
        structure.obstacles = dataflow.flows.iter().map(|flow| structure.obstacle(hierarchy, &flow.code)).collect();

        let mut ends = vec![SEEN];
        for module in hierarchy.tops().map(|top| top.module).collect::<IndexSet<_>>() {
            let top = &hierarchy.monitors.modules[module];
            let outputs = top.signals_with(SignalDirection::Output).map(|at| &top.signals[at].variable);
            ends.extend(outputs.chain(&top.unreadable_ports).filter_map(|name| dataflow.point(module, name)));
        }
        let is_named = |name: &str| harness.computed.is_some() || harness.usage(name).is_some();
        ends.extend((0..dataflow.points.len()).filter(|&point| is_named(&dataflow.points[point].1)));
        structure.seen = [0, 1, 2].map(|stage| dataflow.upstream(&ends, |flow| structure.is_open(flow, stage)));
        structure
    }

    fn is_open(&self, flow: usize, stage: usize) -> bool {
        self.obstacles[flow].as_ref().is_none_or(|obstacle| stage == 0 || stage == 1 && !obstacle.is_certain())
    }

    /// Works out why a signal never has this `level`. It is asked on behalf of the levels in `chain`.
    fn find_root(&mut self, hierarchy: &Hierarchy, missing: &HashSet<Level>, level: Level, chain: &mut Vec<Level>) {
        if self.stuck.contains_key(&level) {
            return;
        }
        let module = &hierarchy.monitors.modules[level.module];
        let signal = &module.signals[level.signal];
        let never = match (signal.is_bit, level.is_true) {
            (true, true) => "is never true",
            (true, false) => "is never false",
            (false, true) => "is always 0",
            (false, false) => "is never 0",
        };
        let never = format!("`{}` {never}", signal.name.trim_end());
        let (here, is_input) = (format!("{never} in {}", module.name), signal.direction == SignalDirection::Input);
        let all = hierarchy.monitors.dataflow.drivers.get(&level).into_iter().flatten();
        let drivers: Vec<_> = all.filter(|code| !hierarchy.is_absent(code.module)).collect();

        chain.push(level);
        let mut roots = Vec::new();
        for code in &drivers {
            for other in levels_in(&code.needs) {
                if missing.contains(&other) && chain.len() < LONGEST_CHAIN && !chain.contains(&other) {
                    self.find_root(hierarchy, missing, other, chain);
                }
            }
            // What needs the level in order to give it is no way to get there.
            let is_circular = code.needs.iter().any(|need| matches!(need, Need::Level(other) if *other == level));
            roots.extend((!is_circular).then(|| self.obstacle(hierarchy, code).map(|obstacle| obstacle.root)));
        }
        chain.pop();
        let root = match roots.into_iter().collect::<Option<Vec<_>>>().and_then(|roots| roots.into_iter().min()) {
            _ if is_input && hierarchy.tops().any(|top| top.module == level.module) => Root::Input(here),
            Some(root) => root,
            None if is_input && drivers.is_empty() => {
                Root::TiedOff(format!("the input `{}` of {} is tied off", signal.name.trim_end(), module.name))
            }
            None => Root::Stimulus(here),
        };
        self.stuck.insert(level, Obstacle { never: Some(never), root });
    }

    /// Returns what keeps the `needs` of some code in `module` from being met, if the tests never meet them.
    fn unmet(&self, hierarchy: &Hierarchy, module: usize, needs: &[Need]) -> Option<Obstacle> {
        if let Some(settings) = hierarchy.disabling_settings(module, needs) {
            return Some(Obstacle { never: None, root: Root::Parameters(settings) });
        }
        let obstacles = needs.iter().filter_map(|need| match need {
            Need::Switch(..) => None,
            Need::Level(level) => self.stuck.get(level).cloned(),
            Need::AnyOf(ways) => {
                let closed = ways.iter().map(|way| self.unmet(hierarchy, module, way)).collect::<Option<Vec<_>>>()?;
                closed.into_iter().min_by_key(|obstacle| (obstacle.is_certain(), obstacle.root.clone()))
            }
        });
        // All of them have to change, and no stimulus can make up for a parameter.
        obstacles.min_by_key(|obstacle| (!obstacle.is_certain(), !matches!(obstacle.root, Root::Parameters(_))))
    }

    /// Returns the outermost branch around `span` that never runs.
    pub fn untaken_around(&self, file: &str, span: Span) -> Option<&Branch> {
        let branches = self.untaken.get(file)?;
        let last = branches[..branches.partition_point(|branch| branch.span.start <= span.start)].last()?;
        (last.span.contains(span) && span.start < last.span.end).then_some(last)
    }

    /// Returns the first branch that never runs, of those whose condition holds `span`.
    pub fn untaken_by(&self, file: &str, span: Span) -> Option<&Branch> {
        self.untaken.get(file)?.iter().find(|branch| branch.condition.is_some_and(|own| own.contains(span)))
    }

    /// Returns the obstacle that an untaken `branch` of `module` is, with what keeps it from running as its root.
    pub fn blame(&self, hierarchy: &Hierarchy, module: usize, branch: &Branch) -> Obstacle {
        let never = format!("{} at {}:{}", branch.never, branch.file, branch.line);
        let arm = hierarchy.monitors.dataflow.arms.get(&(module, branch.span.end));
        let root = arm.and_then(|code| self.unmet(hierarchy, module, &code.needs)).map(|obstacle| obstacle.root);
        Obstacle { root: root.unwrap_or(Root::Stimulus(never.clone())), never: Some(never) }
    }

    /// Returns what keeps `code` from ever mattering in the tests.
    pub fn obstacle(&self, hierarchy: &Hierarchy, code: &Code) -> Option<Obstacle> {
        let file = hierarchy.monitors.modules.get(code.module)?.file();
        self.unmet(hierarchy, code.module, &code.needs)
            .or_else(|| Some(self.blame(hierarchy, code.module, self.untaken_around(file, code.span?)?)))
    }

    /// Returns why `signal` of `module` keeps one value, if it does.
    pub fn constant(&self, hierarchy: &Hierarchy, module: usize, signal: usize) -> Option<&Obstacle> {
        let is_bit = hierarchy.monitors.modules[module].signals[signal].is_bit;
        let stuck = |is_true| self.stuck.get(&Level { module, signal, is_true });
        stuck(true).or(stuck(false).filter(|_| is_bit))
    }

    /// Whether the `starts` have a path to an output or a check, in any configuration.
    pub fn can_be_seen(&self, starts: &[Point]) -> bool {
        starts.iter().any(|point| self.seen[0].contains(point))
    }

    /// Returns the obstacles that close every path from the `starts` to an output or a check, the best to remove
    /// first. With `only_parameters`, it is asked whether those do so by themselves.
    pub fn barrier(&self, hierarchy: &Hierarchy, starts: &[Point], only_parameters: bool) -> Vec<&Obstacle> {
        let (dataflow, stage) = (&hierarchy.monitors.dataflow, if only_parameters { 1 } else { 2 });
        if starts.iter().any(|point| self.seen[stage].contains(point)) {
            return Vec::new();
        }
        let leads_on =
            |flow: usize, stage: usize| dataflow.flows[flow].to.iter().any(|to| self.seen[stage].contains(to));
        let reached = dataflow.downstream(starts, |flow| self.is_open(flow, stage));
        let flows = reached.into_iter().flat_map(|point| dataflow.flows_from(point));
        let mut closed: Vec<_> = flows.filter(|&flow| !self.is_open(flow, stage) && leads_on(flow, 0)).collect();
        closed.sort_by_key(|&flow| (!self.is_open(flow, stage - 1), !leads_on(flow, stage)));
        closed.into_iter().filter_map(|flow| self.obstacles[flow].as_ref()).collect()
    }
}

fn levels_in(needs: &[Need]) -> Vec<Level> {
    let levels = |need: &Need| match need {
        Need::Switch(..) => Vec::new(),
        Need::Level(level) => vec![*level],
        Need::AnyOf(ways) => ways.iter().flat_map(|way| levels_in(way)).collect(),
    };
    needs.iter().flat_map(levels).collect()
}
