//! Puts many mutants into one file, each behind a guard that is chosen when the simulation starts.
//!
//! A guard repeats a whole statement, a whole condition or a whole continuous value, and never a part
//! of an expression, so no width or sign can leak between the original and a mutant. Guards only
//! insert text, on the lines that are there. What takes no guard exactly is left to be built alone.

mod branch;
mod placement;
mod render;

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;
use std::sync::Arc;

use placement::{GuardPlacer, Placement};
pub use render::GuardMode;

use super::monitor::Monitors;
use crate::mutant::{Mutant, MutantId, Source, Span};
use crate::tools::Simulator;
use crate::verilog::outline::ModuleOutline;
use crate::verilog::symbols::{Globals, Scope};
use crate::verilog::tree::{Kind, Node, Tree};
use crate::verilog::walk::edge_sources;

#[derive(Debug, Clone, PartialEq, Eq)]
enum SiteKind {
    Statement,
    /// The condition of an `if`, of which only the truth counts.
    Condition,
    /// The value of a continuous assignment to this target, or of an assignment that a macro writes.
    Driver(String),
    /// What an input of an instance is connected to. With a name, the connection is `.name` alone.
    Connection(Option<String>),
}

/// Code that a mutant needs away from its site.
#[derive(Debug, Clone)]
enum Companion {
    /// These items of a module go in at an offset, whichever mutant is chosen.
    Items { at: u32, text: String },
    /// The mutant also replaces the value in this span.
    Value { span: Span, code: String },
}

/// One piece of code, and the mutants that stand in for it.
#[derive(Debug, Clone)]
pub struct GuardSite {
    pub source: Arc<Source>,
    pub members: Vec<GuardedMutant>,
    /// A position in [`Guards::modules`], and the number under which that module reports that it is simulated.
    pub module: usize,
    span: Span,
    /// Where the site's probe goes: around the site, or for a condition around its `if`.
    probed: Option<Span>,
    kind: SiteKind,
    /// Whether the signals that the code reads decide when it runs, as in `always @*`.
    is_sensitive: bool,
}

#[derive(Debug, Clone)]
pub struct GuardedMutant {
    pub id: MutantId,
    /// The number that selects this mutant in a simulation. Numbers start at 1, and are consecutive within a site.
    pub number: u32,
    /// The code that stands in for the site's. The probe of a [`Branch`] has none.
    code: Option<String>,
    /// An expression that is true whenever the mutant would give another value, if comparing values can tell that.
    differs: Option<String>,
    companion: Option<Companion>,
}

impl GuardedMutant {
    /// Whether this member stands for no mutant, and only tells whether a branch has run.
    pub fn is_branch(&self) -> bool {
        self.code.is_none()
    }

    /// Whether the probe tells that the mutant gave another value, and not only that it ran.
    pub fn compares_values(&self) -> bool {
        self.differs.is_some()
    }
}

/// An arm of an `if` or a `case`.
#[derive(Debug, Clone)]
pub struct Branch {
    /// The id of the [`GuardedMutant`] that probes the branch.
    pub id: MutantId,
    pub file: String,
    pub line: u32,
    pub span: Span,
    /// The condition that chooses the branch. The arm of a `case` has none.
    pub condition: Option<Span>,
    /// What it means if the branch never runs, such as "`a` is never true".
    pub never: String,
}

impl GuardSite {
    pub fn lines(&self) -> RangeInclusive<u32> {
        self.source.line_of(self.span.start)..=self.source.line_of(self.span.end)
    }

    /// Whether a probe can tell that its mutants never matter, beyond that their module is not simulated.
    pub fn is_probed(&self) -> bool {
        self.probed.is_some()
    }
}

#[derive(Debug, Clone)]
struct GuardedModule {
    source: Arc<Source>,
    /// The span between the header and `endmodule`.
    body: Span,
    /// An event such as `posedge clk`.
    clock: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Guards {
    pub sites: Vec<GuardSite>,
    pub branches: Vec<Branch>,
    modules: Vec<GuardedModule>,
    monitors: Option<Arc<Monitors>>,
    simulator: Simulator,
}

impl Guards {
    pub fn of<'t>(
        trees: &'t [Tree],
        globals: &'t Globals<'t>,
        mutants: &[Arc<Mutant>],
        simulator: Simulator,
        with_branches: bool,
    ) -> Self {
        let mut guards =
            Self { sites: Vec::new(), branches: Vec::new(), modules: Vec::new(), monitors: None, simulator };
        let events = trees.iter().flat_map(|tree| tree.root().descendants(Kind::Event));
        let edges = events.filter(|event| event.word(0).ends_with("edge"));
        let clocks = edges.flat_map(|edge| edge.descendants(Kind::Identifier)).map(Node::spelling).collect();
        let mut edge_sources = if simulator.is_event_driven { HashMap::new() } else { edge_sources::of(trees) };
        for tree in trees {
            let is_own =
                |source: &Source| source.path() == tree.source.path() && source.digest() == tree.source.digest();
            let mut own: Vec<_> = mutants.iter().filter(|mutant| is_own(&mutant.source)).collect();
            own.sort_by_key(|mutant| mutant.span());
            let first_from =
                |offset| own.partition_point(|mutant| mutant.span().is_none_or(|span| span.start < offset));
            for node in tree.root().all(Kind::Module).filter(|_| !own.is_empty()) {
                let Some(module) = GuardedModule::of(node) else { continue };
                let edge_sources = node.name().and_then(|name| edge_sources.remove(name)).unwrap_or_default();
                let placer = GuardPlacer::new(node, Scope::of(node, globals), simulator, &clocks, edge_sources);
                let mutants = own[first_from(module.body.start)..first_from(module.body.end)].iter();
                let mut placed: Vec<_> =
                    mutants.filter_map(|mutant| Some((mutant.id, placer.place(mutant)?))).collect();
                for (branch, probe) in if with_branches { placer.branches() } else { Vec::new() } {
                    placed.push((branch.id, probe));
                    guards.branches.push(branch);
                }
                guards.add_module(module, placed);
            }
        }
        guards
    }

    /// Adds `module` with one site for each span in `placed`, and numbers the mutants in the order of their sites.
    fn add_module(&mut self, module: GuardedModule, mut placed: Vec<(MutantId, Placement)>) {
        let last_number = self.sites.last().and_then(|site| site.members.last()).map_or(0, |member| member.number);
        let mut sites = BTreeMap::new();
        placed.sort_by_key(|(_, placement)| placement.span);
        for ((id, placement), number) in placed.into_iter().zip(last_number + 1..) {
            let Placement { span, probed, kind, code, differs, is_sensitive, companion } = placement;
            let (source, members) = (Arc::clone(&module.source), Vec::new());
            let site = GuardSite { source, members, module: self.modules.len(), span, probed, kind, is_sensitive };
            sites.entry(span).or_insert(site).members.push(GuardedMutant { id, number, code, differs, companion });
        }
        self.sites.extend(sites.into_values());
        self.modules.push(module);
    }

    pub fn has_monitors(&self) -> bool {
        self.monitors.is_some()
    }

    pub fn members(&self) -> impl Iterator<Item = (&GuardSite, &GuardedMutant)> {
        self.sites.iter().flat_map(|site| site.members.iter().map(move |member| (site, member)))
    }

    pub fn find(&self, id: MutantId) -> Option<(&GuardSite, &GuardedMutant)> {
        self.members().find(|(_, member)| member.id == id)
    }

    /// Returns the same guards, with only the `wanted` mutants. The others' numbers must not be chosen.
    pub fn only(&self, wanted: impl Fn(&GuardedMutant) -> bool) -> Self {
        let sites = self.sites.iter().filter(|site| site.members.iter().any(&wanted));
        let mut sites: Vec<_> = sites.cloned().collect();
        sites.iter_mut().for_each(|site| site.members.retain(&wanted));
        self.with(&sites)
    }

    /// Returns the same guards, with only these sites.
    pub fn with(&self, sites: &[GuardSite]) -> Self {
        Self {
            sites: sites.to_vec(),
            branches: Vec::new(),
            modules: self.modules.clone(),
            monitors: self.monitors.clone(),
            simulator: self.simulator,
        }
    }

    /// Returns the same guards, with these monitors in the design too.
    pub fn with_monitors(self, monitors: Arc<Monitors>) -> Self {
        Self { monitors: Some(monitors), ..self }
    }
}

impl GuardedModule {
    fn of(node: Node<'_>) -> Option<Self> {
        // A `timeunit` has to stay the first item.
        let has_time_unit = ["timeunit", "timeprecision"].iter().any(|word| node.spelling().contains(word));
        if node.word(0) != "module" || has_time_unit {
            return None;
        }
        let header = node.find(Kind::Header).filter(|header| header.last_word() == ";")?;
        let outline = ModuleOutline::of(node)?;
        Some(Self {
            source: Arc::clone(&node.tree.source),
            body: Span { start: header.word_span(header.word_count() - 1)?.end, end: outline.end? },
            clock: outline.clock,
        })
    }
}
