//! Parses Verilog and SystemVerilog, and makes mutants, instrumented copies and the prover's input from the trees.

pub mod filelist;
pub mod formal;
pub mod instrument;
mod mutant_ids;
mod number;
mod operators;
mod outline;
mod proposals;
pub mod sanitise;
mod site;
mod symbols;
mod syntax;
mod tree;
mod walk;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use instrument::guard::Guards;
use instrument::monitor::Monitors;
pub use mutant_ids::code_digest;
pub use operators::{first_set_with, type_names};
pub use outline::{Boundary, Outline, PortRole};
use symbols::Globals;
pub use syntax::compiled::{Compiled, CompiledFile};
pub use tree::Place;
use tree::Tree;
pub use walk::unmutated::{Logic, Reason};

use crate::mutant::{Mutant, Source};
use crate::pool::join;
use crate::tools::Simulator;

/// The defines and folders that the simulator is given, so that the parser sees the same code.
#[derive(Debug, Clone, Default)]
pub struct ParseContext {
    /// The folder that the sources' paths start from.
    pub root: PathBuf,
    /// Each define is `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    pub include_dirs: Vec<PathBuf>,
}

/// A warning or an error from parsing a file.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{file}:{line}: {message}")]
pub struct ParseProblem {
    pub file: String,
    pub line: u32,
    pub message: String,
    /// The file that was being compiled, which may have included `file`.
    pub compiling: String,
    /// Whether the file `compiling` fails to parse, and so has no mutants.
    pub is_fatal: bool,
    /// Whether the trees lack some code that a simulator may have.
    pub hides_code: bool,
}

/// Files parsed in order as one compilation, so that each sees the macros of those before it.
pub struct Design {
    trees: Vec<Tree>,
    pub problems: Vec<ParseProblem>,
}

impl Design {
    /// Returns each assertion or assumption that could fire in a simulation, with its last line.
    pub fn assertions(&self) -> Vec<(crate::mutant::Property, u32)> {
        walk::properties::assertions(&self.trees)
    }

    pub fn parse(sources: &[Arc<Source>], context: &ParseContext) -> Self {
        with_deep_stack(|| {
            let mut parser = syntax::Parser::new(context);
            parser.rereads_included = true;
            let mut problems = Vec::new();
            let parse = |source: &Arc<Source>| parser.parse(source, &context.root.join(source.path()), &mut problems);
            let trees = sources.iter().filter_map(parse).collect();
            Self { trees, problems }
        })
    }

    /// Returns every mutant of the files that `wanted` accepts, in file order.
    pub fn mutants(&self, wanted: impl Fn(&Source) -> bool) -> Vec<Mutant> {
        let library = with_deep_stack(|| Globals::of(&self.trees));
        let units: Vec<_> = self.trees.iter().filter(|tree| wanted(&tree.source)).flat_map(walk::units).collect();
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(4);
        let mutate = |share: &[_]| {
            with_deep_stack(|| share.iter().map(|&unit| walk::mutate(unit, &library)).collect::<Vec<_>>())
        };
        std::thread::scope(|scope| {
            let shares: Vec<_> =
                units.chunks(units.len().div_ceil(threads).max(1)).map(|share| scope.spawn(|| mutate(share))).collect();
            shares.into_iter().flat_map(join).flatten().collect()
        })
    }

    /// Returns each piece of logic in the files that `wanted` accepts, with the file's name.
    pub fn logic(&self, wanted: impl Fn(&Source) -> bool) -> Vec<(&str, Vec<Logic>)> {
        let trees = Vec::from_iter(self.trees.iter().filter(|tree| wanted(&tree.source)));
        with_deep_stack(|| trees.iter().map(|tree| (tree.source.path(), walk::unmutated::logic(tree))).collect())
    }

    /// Returns the guards that switch mutants on at run time, for the `mutants` that can take one.
    pub fn guards(&self, mutants: &[Arc<Mutant>], simulator: Simulator) -> Guards {
        with_deep_stack(|| Guards::of(&self.trees, &Globals::of(&self.trees), mutants, simulator, false))
    }

    /// Returns what [`Self::guards`] does, and a probe in each branch of the mutants' files too.
    pub fn probes(&self, mutants: &[Arc<Mutant>], simulator: Simulator) -> Guards {
        with_deep_stack(|| Guards::of(&self.trees, &Globals::of(&self.trees), mutants, simulator, true))
    }

    /// Returns monitors for the modules in the files that `is_target` accepts. The modules that instantiate them get
    /// monitors too, if `is_open` accepts their files.
    pub fn monitors(
        &self,
        is_target: &(dyn Fn(&str) -> bool + Sync),
        is_open: &(dyn Fn(&str) -> bool + Sync),
        mutants: &[Arc<Mutant>],
        simulator: Simulator,
    ) -> Monitors {
        with_deep_stack(|| Monitors::of(&self.trees, is_target, is_open, mutants, simulator))
    }

    /// Returns the code of the file at `path` after preprocessing, without any white space.
    pub fn spelling(&self, path: &str) -> Option<&str> {
        self.trees.iter().find(|tree| tree.source.path() == path).map(|tree| tree.spelling.as_str())
    }

    /// Returns an outline of each file that parses.
    pub fn outlines(&self) -> Vec<Outline> {
        self.trees.iter().map(Outline::of).collect()
    }
}

/// Runs `work` on a large stack. The parser and the walk recurse once for each level of nesting, and a long `else if`
/// chain is deep.
fn with_deep_stack<T: Send>(work: impl Fn() -> T + Sync) -> T {
    std::thread::scope(|scope| match std::thread::Builder::new().stack_size(1 << 30).spawn_scoped(scope, &work) {
        Ok(thread) => join(thread),
        Err(_) => work(),
    })
}

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| extensions.iter().any(|wanted| found.eq_ignore_ascii_case(wanted)))
}

/// Whether the name is that of a Verilog or SystemVerilog file, headers included.
pub fn is_source(path: impl AsRef<Path>) -> bool {
    has_extension(path.as_ref(), &["v", "sv", "vh", "svh", "vlog", "svi"])
}

/// Whether the name is that of a file which others include.
pub fn is_header(path: impl AsRef<Path>) -> bool {
    has_extension(path.as_ref(), &["vh", "svh", "svi"])
}

pub fn is_system_verilog(path: impl AsRef<Path>) -> bool {
    has_extension(path.as_ref(), &["sv", "svh", "svi"])
}

#[cfg(test)]
mod tests;
