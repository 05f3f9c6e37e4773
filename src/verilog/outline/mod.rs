//! Sums up what a file declares and uses, for telling design from testbench and for placing probes.

mod boundary;

pub use boundary::{Boundary, PortRole};

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use super::tree::{Kind, Node, Tree};
use crate::mutant::{Source, Span};

#[derive(Debug, Clone)]
pub struct Outline {
    pub source: Arc<Source>,
    pub modules: Vec<ModuleOutline>,
    pub packages: Vec<String>,
    /// The modules that the file instantiates, and the packages that it names.
    pub uses: BTreeSet<String>,
    /// The files that it includes, as they were found. Their modules are among its own.
    pub includes: Vec<std::path::PathBuf>,
    /// The names that the file's `ifdef`s ask about.
    pub conditions: Vec<String>,
    pub defines_macros: bool,
    /// Whether the file has classes or programs.
    pub has_test_code: bool,
    /// Whether the file parses only with the keywords of Verilog-2005.
    pub needs_2005: bool,
}

#[derive(Debug, Clone)]
pub struct ModuleOutline {
    pub name: String,
    pub span: Span,
    /// The span of the module's name, parameters and ports.
    pub header: Span,
    /// The spans of the module's processes, functions, instances and runs of continuous assignments.
    pub blocks: Vec<Span>,
    pub has_ports: bool,
    /// Whether the module has an `initial` block, or a process that runs on delays alone.
    pub has_stimulus: bool,
    /// Whether the module has properties and no output, as the wrapper of a formal test has.
    pub is_checker: bool,
    /// The offset of `endmodule`, unless a macro or an included file writes it.
    pub end: Option<u32>,
    /// The first edge that a process waits for, such as `posedge clk`.
    pub clock: Option<String>,
    pub input_bits: Vec<String>,
}

impl Outline {
    pub(super) fn of(tree: &Tree) -> Self {
        let root = tree.root();
        let uses = root.descendants(Kind::Instantiation).map(|node| node.word(0));

        Self {
            source: Arc::clone(&tree.source),
            modules: root.all(Kind::Module).filter_map(ModuleOutline::of).collect(),
            packages: root.all(Kind::Package).filter_map(Node::name).map(str::to_owned).collect(),
            uses: uses.chain(root.scope_names()).map(str::to_owned).collect(),
            includes: tree.headers.clone(),
            conditions: tree.conditions.clone(),
            defines_macros: tree.defines_macros,
            has_test_code: root.subtree().any(|node| node.is(Kind::TestCode)),
            needs_2005: tree.needs_2005,
        }
    }

    /// Returns this file and the `files` that it depends on, each after its own dependencies.
    /// Files that only define macros come first.
    pub fn with_dependencies<'o>(&'o self, files: &'o [Self]) -> Vec<&'o Self> {
        let mut needed: Vec<_> = files
            .iter()
            .filter(|file| {
                file.defines_macros && file.units().next().is_none() && !super::is_header(file.source.path())
            })
            .collect();
        self.add_dependencies(files, &mut HashSet::new(), &mut needed);
        needed
    }

    fn add_dependencies<'o>(&'o self, files: &'o [Self], declared: &mut HashSet<&'o str>, needed: &mut Vec<&'o Self>) {
        declared.extend(self.units());
        // Of two files that declare a name, the nearer one is meant, and not one that only includes the declaration.
        let nearness = |other: &&Self| {
            let parts = self.source.path().split('/').zip(other.source.path().split('/'));
            let folders_down = other.source.path().matches('/').count();
            (parts.take_while(|(ours, theirs)| ours == theirs).count(), Reverse(folders_down))
        };
        for name in &self.uses {
            let only_includes =
                |other: &Self| other.modules.iter().any(|module| module.name == *name && module.end.is_none());
            let declaring = files.iter().rev().filter(|other| other.units().any(|unit| unit == name));
            let found = declaring.max_by_key(|other| (!only_includes(other), nearness(other)));
            if let Some(other) = found.filter(|_| !declared.contains(name.as_str())) {
                other.add_dependencies(files, declared, needed);
            }
        }
        needed.push(self);
    }

    fn units(&self) -> impl Iterator<Item = &str> {
        self.modules.iter().map(|module| &module.name).chain(&self.packages).map(String::as_str)
    }
}

impl ModuleOutline {
    pub(super) fn of(module: Node<'_>) -> Option<Self> {
        let mut last_words = (0..module.word_count()).rev().take(3);
        let closing = last_words.find(|&at| matches!(module.word(at), "endmodule" | "endinterface"));
        let span = module.span().unwrap_or_default();
        let is_driver = |item: &Node<'_>| {
            item.is(Kind::ContinuousAssign)
                || item.is(Kind::Declaration) && item.word(0) == "wire" && item.spelling().contains('=')
        };
        let block_kinds = [Kind::Process, Kind::Function, Kind::Task, Kind::Generate, Kind::Instantiation];
        let is_block = |item: &Node<'_>| is_driver(item) || block_kinds.contains(&item.kind());
        let items: Vec<_> = module.children().filter(is_block).collect();
        let runs = items.chunk_by(|earlier, later| is_driver(earlier) && is_driver(later));
        let blocks = runs.filter_map(|run| Some(run.first()?.span()?.to(run.last()?.span()?))).collect();
        let header = module.find(Kind::Header).and_then(Node::span);
        let is_stimulus = |process: Node<'_>| process.word(0) == "initial" || process.word(1) == "#";
        Some(Self {
            name: module.name()?.to_owned(),
            span,
            header: header.map_or(Span { end: span.start, ..span }, |header| span.to(header)),
            blocks,
            has_ports: module.ports().is_some(),
            has_stimulus: module.all(Kind::Process).any(is_stimulus),
            is_checker: super::walk::properties::is_checker(module),
            end: closing.and_then(|position| module.word_span(position)).map(|span| span.start),
            clock: clock_of(module),
            input_bits: super::symbols::input_bits(module),
        })
    }
}

/// Returns the first edge that a process of `module` waits for, such as `posedge clk`.
fn clock_of(module: Node<'_>) -> Option<String> {
    let timings = module.all(Kind::Process).filter_map(|process| process.find(Kind::Timed)?.find(Kind::Timing));
    let mut events = timings.flat_map(|timing| timing.all(Kind::Event));
    let clock = events.find(|event| event.word_count() == 2 && matches!(event.word(0), "posedge" | "negedge"))?;
    Some(format!("{} {} ", clock.word(0), clock.word(1)))
}
