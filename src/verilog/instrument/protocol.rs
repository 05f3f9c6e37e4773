//! The files through which a guarded simulation is told what to run, and tells what it did.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

/// Tells the next simulation to run mutant `number`, or with 0 none.
pub fn choose(scratch: &Path, number: u32) -> io::Result<()> {
    std::fs::write(scratch.join("choice"), format!("{number}\n"))
}

/// Tells the next simulation how many clock edges it may have, or with `None` to record them.
pub fn allow(scratch: &Path, edges: Option<u64>) -> io::Result<()> {
    std::fs::write(scratch.join("edges"), format!("{}\n", edges.unwrap_or(0)))
}

/// An instance of a module that has a monitor.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Instance {
    pub module: usize,
    pub path: String,
    /// Of its switches, and then of its parameters.
    pub values: Vec<String>,
}

impl Instance {
    /// Whether `path` is its own, or that of one below it.
    pub fn holds(&self, path: &str) -> bool {
        path.strip_prefix(&self.path).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    }
}

/// What the simulations of one command have recorded.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Recording {
    /// The modules that were simulated.
    pub modules: BTreeSet<usize>,
    /// The mutants that they ran.
    pub numbers: BTreeSet<u32>,
    /// The mutants that would have made a difference.
    pub hits: BTreeSet<u32>,
    /// No clock had more edges.
    pub edges: u64,
    pub hung: bool,
    pub instances: BTreeSet<Instance>,
    /// Those that were not what the parser took them for.
    pub macros: BTreeSet<String>,
    /// Some line made no sense, so others may be missing.
    pub damaged: bool,
}

impl Recording {
    /// Reads and removes the record.
    pub fn take(scratch: &Path) -> Self {
        let path = scratch.join("record");
        let mut record = Self::default();
        if let Ok(text) = std::fs::read_to_string(&path) {
            let is_whole = text.lines().all(|line| record.add(line).is_some());
            record.damaged = std::fs::remove_file(&path).is_err() || !is_whole || !text.ends_with('\n');
        }
        record
    }

    fn add(&mut self, line: &str) -> Option<()> {
        match line.split(' ').collect::<Vec<_>>().as_slice() {
            ["ran", module, number] => {
                _ = (self.modules.insert(module.parse().ok()?), self.numbers.insert(number.parse().ok()?))
            }
            ["hit", number] => _ = self.hits.insert(number.parse().ok()?),
            ["edges", count] => self.edges = self.edges.max(count.parse().ok()?),
            ["instance", module, path, values @ ..] => {
                let values = values.iter().map(|value| (*value).to_owned()).collect();
                self.instances.insert(Instance { module: module.parse().ok()?, path: (*path).to_owned(), values });
            }
            ["macro", name] => _ = self.macros.insert((*name).to_owned()),
            ["hung"] => self.hung = true,
            _ => return None,
        }
        Some(())
    }

    /// Whether something was simulated, and all of it ran mutant `number`.
    pub fn shows(&self, number: u32) -> bool {
        !self.damaged && self.numbers.iter().eq([&number])
    }
}
