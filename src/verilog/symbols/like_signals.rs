//! Finds the signals that a person could take for each other, and those that could not be read without a loop.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use indexmap::{IndexMap, IndexSet};
use regex::Regex;

use super::bits::Bits;
use super::{Declarations, ModulePorts, Scope, reset};
use crate::verilog::tree::{Kind, Node, targets};

/// A search for a loop that follows more connections than this takes it that there is one.
const LONGEST_SEARCH: usize = 300;

/// Has, for each name, the names of the same type that differ from it in one word, such as `rd_ptr` and `wr_ptr`, or
/// `count` and `count_q`. Names of one word are like those that are declared next to them. The closest come first.
pub type Likes<'t> = HashMap<&'t str, Vec<&'t str>>;

pub fn is_clock_or_reset(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    lower.contains("clk") || lower.contains("clock") || reset::level_by_name(name).is_some()
}

/// Each of the `signals` has its type, and whether it is an input. They stand in the order of their declarations.
pub fn likes<'t, 'b>(signals: impl Iterator<Item = (&'t str, &'b Bits, bool)>) -> Likes<'t> {
    static WORD: LazyLock<Regex> = crate::pattern!(r"[A-Z]?[a-z]+|[A-Z]+|[0-9]+");
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for (name, bits, is_input) in signals.filter(|(name, ..)| !is_clock_or_reset(name) && !name.starts_with('\\')) {
        let words = Vec::from_iter(WORD.find_iter(name).map(|word| word.as_str()));
        // The last round leaves out no word.
        for left_out in 0..=words.len() {
            let rest =
                Vec::from_iter(words.iter().enumerate().filter(|(at, _)| *at != left_out).map(|(_, word)| *word));
            let is_input = rest.is_empty() && is_input;
            let group = groups.entry((bits, rest, is_input)).or_default();
            group.extend((group.last() != Some(&name)).then_some(name));
        }
    }
    groups.retain(|_, group| group.len() > 1);
    groups.sort_by_cached_key(|(_, shared, _), group| (std::cmp::Reverse(shared.len()), group.len()));
    let mut likes = Likes::new();
    for group in groups.values() {
        group.windows(2).for_each(|pair| likes.entry(pair[0]).or_default().push(pair[1]));
        group.windows(2).for_each(|pair| likes.entry(pair[1]).or_default().push(pair[0]));
    }
    likes
}

/// The combinational logic of one module. An instance counts as logic from all of its connections to its outputs.
pub struct Logic<'t> {
    /// Each process, assignment or instance has the names that it reads, by their positions in `drivers`.
    items: Vec<(Node<'t>, Vec<usize>)>,
    /// These items drive each name.
    drivers: IndexMap<&'t str, Vec<usize>>,
    /// Each name has the number of the last search that has reached it. The number of searches comes last.
    reached: Vec<Cell<usize>>,
}

/// Whether `node` is a piece of a module that reads and writes signals by itself.
fn is_item(node: Node<'_>) -> bool {
    match node.kind() {
        Kind::Declarator => node.children().last().is_some_and(|value| value.word_before() == "="),
        kind => matches!(kind, Kind::Process | Kind::ContinuousAssign | Kind::Instance | Kind::Gate),
    }
}

impl<'t> Logic<'t> {
    /// No instance drives a name for which `has_own_driver` holds.
    fn of(module: Node<'t>, has_own_driver: impl Fn(&str) -> bool) -> Self {
        let is_logic = |&node: &Node<'t>| is_item(node) && (!node.is(Kind::Process) || node.is_combinational());
        let (items, mut drivers) = (Vec::from_iter(module.subtree().filter(is_logic)), IndexMap::<_, Vec<_>>::new());
        let is_instance = |item: Node<'t>| matches!(item.kind(), Kind::Instance | Kind::Gate);
        for (at, &item) in items.iter().enumerate() {
            let outputs = || item.words().filter(|name| !has_own_driver(name)).collect();
            let written = if is_instance(item) { outputs() } else { targets(item) };
            written.into_iter().for_each(|name| drivers.entry(name).or_default().push(at));
        }
        let with_reads = |item: Node<'t>| {
            let names = item
                .words()
                .filter(|word| word.starts_with(|first: char| !first.is_ascii_punctuation() || "_\\".contains(first)));
            (item, Vec::from_iter(names.filter_map(|name| drivers.get_index_of(name)).collect::<IndexSet<_>>()))
        };
        Self {
            items: items.into_iter().map(with_reads).collect(),
            reached: vec![Cell::new(0); drivers.len() + 1],
            drivers,
        }
    }

    fn drives(&self, name: &str) -> bool {
        self.drivers.contains_key(name)
    }

    /// Whether a continuous assignment gives one of the two names the value of the other.
    fn are_one_net(&self, one: &str, other: &str) -> bool {
        let is_copy = |name: &str, of: &str| {
            let mut items = self.drivers.get(name).into_iter().flatten().take(1).map(|&item| self.items[item].0);
            items.any(|item| {
                !item.is(Kind::Process) && item.spelling().trim_end_matches(';').ends_with(&format!("={of}"))
            })
        };
        is_copy(one, other) || is_copy(other, one)
    }

    /// Whether the signal `name` may follow from what `item` computes, within one cycle.
    fn may_depend_on(&self, name: &str, item: Node<'t>) -> bool {
        let searches = &self.reached[self.drivers.len()];
        searches.set(searches.get() + 1);
        let (mut open, mut steps) = (Vec::from_iter(self.drivers.get_index_of(name)), 0);
        while let Some(next) = open.pop() {
            for (driver, reads) in self.drivers[next].iter().map(|&driver| &self.items[driver]) {
                steps += 1 + reads.len();
                if *driver == item || steps > LONGEST_SEARCH {
                    return true;
                }
                open.extend(reads.iter().filter(|&&read| self.reached[read].replace(searches.get()) != searches.get()));
            }
        }
        false
    }
}

impl<'t> Scope<'t> {
    /// Returns the signal that is most easily written in place of the `name`, and that makes no combinational loop.
    pub fn like_signal(&self, name: Node<'t>) -> Option<&'t str> {
        let has_own_driver = |name: &str| self.is_input(name) || self.written.contains(name);
        let (likes, logic) = self.likes.get_or_init(|| {
            let logic = Logic::of(self.unit, has_own_driver);
            let edges = self.unit.descendants(Kind::Event).filter(|event| event.word(0).ends_with("edge"));
            let clocks = HashSet::<_>::from_iter(edges.map(Node::last_word));
            (self.names.likes(|name| (has_own_driver(name) || logic.drives(name)) && !clocks.contains(name)), logic)
        });
        let (others, item) = (likes.get(name.spelling())?, name.upwards().find(|&node| is_item(node))?);
        let assigned = name.upwards().find(|above| above.is_assignment()).and_then(|node| node.child(0)?.variable());
        others.iter().copied().find(|&other| {
            self.names.variables[other].declared_at < item.token_range().start
                && assigned != Some(other)
                && !logic.are_one_net(other, name.spelling())
                && (item.is(Kind::Process) && !item.is_combinational() || !logic.may_depend_on(other, item))
        })
    }

    /// Returns a later port of `module` that is like the given one and has its direction, with its position.
    /// `port` is given for a connection by name.
    pub fn like_port(&self, module: &str, port: Option<&str>, position: usize) -> Option<(&'t str, usize)> {
        let ModulePorts { module, ports, likes } = self.library.modules.get(module)?;
        let position_of = |port: &str| ports.iter().position(|(name, _)| *name == port);
        let position = port.map_or(Some(position), position_of)?;
        let likes = likes.get_or_init(|| {
            let mut names = Declarations::default();
            names.add(*module);
            let ports = HashSet::<_>::from_iter(ports.iter().map(|(name, _)| *name));
            names.likes(|name| ports.contains(name))
        });
        let (name, is_input) = *ports.get(position)?;
        let mut others = likes.get(name)?.iter().filter_map(|&other| Some((other, position_of(other)?)));
        others.find(|&(_, other)| other > position && ports[other].1 == is_input)
    }
}
