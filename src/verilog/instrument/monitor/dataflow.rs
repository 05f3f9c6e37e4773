//! Which variable can affect which, throughout the design, and under what conditions.
//!
//! It goes by names, and errs on the side of a path too many. So where it has no path, there is none.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexSet;

use super::needs::{Level, Need};
use crate::mutant::Span;

/// A variable, a constant or a subroutine of some module.
pub type Point = usize;

/// This point stands for all that a test may notice apart from the ports, such as what the design prints.
pub const SEEN: Point = 0;
/// What packages and the top levels of files declare lies in a module of this number.
pub const SHARED: usize = usize::MAX;

/// A piece of code. The monitored modules have their own numbers here, and the modules below them come after.
#[derive(Debug, Clone)]
pub struct Code {
    pub module: usize,
    pub span: Option<Span>,
    pub needs: Vec<Need>,
}

/// Some `code` reads the point `from`, and that affects the points `to`.
#[derive(Debug, Clone)]
pub struct Flow {
    pub from: Point,
    pub to: Arc<[Point]>,
    pub code: Code,
    /// It is read as a value, and not as a width, an index or a delay.
    pub is_logic: bool,
}

#[derive(Debug, Clone, Default)]
pub struct Dataflow {
    /// Each point has the number of its module, and its name.
    pub points: IndexSet<(usize, String)>,
    pub flows: Vec<Flow>,
    /// This has the positions of the flows that start at each point.
    readers: HashMap<Point, Vec<usize>>,
    /// This has the positions of the flows that end at each point.
    writers: HashMap<Point, Vec<usize>>,
    /// These are all the pieces of code that could give a signal this level.
    pub drivers: HashMap<Level, Vec<Code>>,
    /// Each module is instantiated by these pieces of code.
    pub instantiations: HashMap<usize, Vec<Code>>,
    /// This has the statement of each arm of an `if` or a `case`. The key is its module, and the offset of its end.
    pub arms: HashMap<(usize, u32), Code>,
    /// The value of each of these points follows from these parameters of its module alone.
    pub constants: HashMap<Point, Vec<String>>,
}

impl Dataflow {
    pub fn new() -> Self {
        Self { points: IndexSet::from([(SHARED, String::new())]), ..Self::default() }
    }

    pub fn add_point(&mut self, module: usize, name: &str) -> Point {
        self.points.insert_full((module, name.to_owned())).0
    }

    pub fn point(&self, module: usize, name: &str) -> Option<Point> {
        self.points.get_index_of(&(module, name.to_owned()))
    }

    pub fn add_flow(&mut self, flow: Flow) {
        self.readers.entry(flow.from).or_default().push(self.flows.len());
        flow.to.iter().for_each(|to| self.writers.entry(*to).or_default().push(self.flows.len()));
        self.flows.push(flow);
    }

    pub fn flows_from(&self, point: Point) -> impl Iterator<Item = usize> {
        self.readers.get(&point).into_iter().flatten().copied()
    }

    pub fn flows_into(&self, point: Point) -> impl Iterator<Item = usize> {
        self.writers.get(&point).into_iter().flatten().copied()
    }

    /// Returns the `starts` and all that they affect by flows that are open, the nearest first.
    pub fn downstream(&self, starts: &[Point], is_open: impl Fn(usize) -> bool) -> IndexSet<Point> {
        closure(starts, |point| {
            self.flows_from(point)
                .filter(|flow| is_open(*flow))
                .flat_map(|flow| self.flows[flow].to.iter().copied())
                .collect()
        })
    }

    /// Returns the `ends` and all that affects them by flows that are open.
    pub fn upstream(&self, ends: &[Point], is_open: impl Fn(usize) -> bool) -> IndexSet<Point> {
        closure(ends, |point| {
            self.flows_into(point).filter(|flow| is_open(*flow)).map(|flow| self.flows[flow].from).collect()
        })
    }
}

fn closure(first: &[Point], next: impl Fn(Point) -> Vec<Point>) -> IndexSet<Point> {
    let (mut found, mut done) = (IndexSet::from_iter(first.iter().copied()), 0);
    while let Some(&point) = found.get_index(done) {
        found.extend(next(point));
        done += 1;
    }
    found
}
