//! Works out what has to hold for a piece of code to matter. The simulation then tells whether it ever does.

use std::collections::{HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};

use super::signals::Signal;
use crate::verilog::formal::hardware::blocking_targets;
use crate::verilog::formal::header;
use crate::verilog::tree::{Kind, Node, identifiers};

/// A constant condition, whose value each instance reports.
#[derive(Debug, Clone)]
pub struct Switch {
    pub code: String,
    /// The parameters that the condition depends on, and that an instance can set.
    pub parameters: Vec<String>,
}

/// A signal of a module is true, which means other than 0, or else false.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Level {
    pub module: usize,
    pub signal: usize,
    pub is_true: bool,
}

#[derive(Debug, Clone)]
pub enum Need {
    /// The module's switch at this position has this value.
    Switch(usize, bool),
    Level(Level),
    /// All the needs of one of these lists are met.
    AnyOf(Vec<Vec<Need>>),
}

/// Reads the conditions of one module.
pub struct Conditions<'t> {
    module: usize,
    /// This maps each constant to the overridable parameters that it depends on.
    constants: HashMap<&'t str, Vec<&'t str>>,
    /// These constants are plain numbers.
    numbers: HashSet<&'t str>,
    /// This has the position of each vector whose name means nothing else in the module, and whether it is one bit.
    signals: HashMap<String, (usize, bool)>,
    /// A process may give these values that it takes back before a monitor sees them. The key is its first token.
    fleeting: HashMap<u32, HashSet<&'t str>>,
    switches: IndexMap<String, Vec<String>>,
}

pub fn distinct_names<S: ToString>(names: impl IntoIterator<Item = S>) -> Vec<String> {
    Vec::from_iter(names.into_iter().map(|name| name.to_string()).collect::<IndexSet<_>>())
}

fn position(node: Node<'_>) -> u32 {
    node.position_in(node.tree.root())
}

impl<'t> Conditions<'t> {
    pub fn of(node: Node<'t>, module: usize, all_signals: &[Signal]) -> Self {
        let (mut constants, mut numbers) = (HashMap::<_, Vec<_>>::new(), HashSet::new());
        let is_outermost = |own: Node<'t>| own.parent() == node || own.enclosing(Kind::Header).is_some();
        for parameter in header::parameters(node).into_iter().filter(|own| !own.is_type && is_outermost(own.node)) {
            let used = parameter.default.into_iter().flat_map(identifiers);
            let rests_on = match parameter.is_open {
                true => vec![parameter.name],
                false => used.filter_map(|used| constants.get(used.spelling())).flatten().copied().collect(),
            };
            constants.insert(parameter.name, rests_on);
            numbers.extend(parameter.takes_literal().then_some(parameter.name));
        }
        let is_local = |own: &Node<'t>| {
            own.upwards().any(|above| matches!(above.kind(), Kind::Process | Kind::Function | Kind::Task))
        };
        let mut unclear: HashSet<_> =
            node.descendants(Kind::Declarator).filter(is_local).filter_map(Node::name).collect();
        let mut signals = HashMap::new();
        for (at, signal) in all_signals.iter().enumerate().filter(|(_, signal)| signal.bounds.is_none()) {
            unclear.extend(signals.insert(signal.name.clone(), (at, signal.is_bit)).map(|_| signal.name.as_str()));
        }
        signals.retain(|name, _| !unclear.contains(name.as_str()));
        let processes = node.descendants(Kind::Process);
        let fleeting = processes.map(|process| (position(process), blocking_targets(process).collect())).collect();
        Self { module, constants, numbers, signals, fleeting, switches: IndexMap::new() }
    }

    /// Returns the switches that the needs so far refer to.
    pub fn into_switches(self) -> Vec<Switch> {
        self.switches.into_iter().map(|(code, parameters)| Switch { code, parameters }).collect()
    }

    /// Returns the parameters that `expression` depends on, if it is constant and there are any.
    pub fn parameters_of(&self, expression: Node<'t>) -> Option<Vec<String>> {
        let lists =
            identifiers(expression).map(|name| self.constants.get(name.spelling())).collect::<Option<Vec<_>>>()?;
        Some(distinct_names(lists.into_iter().flatten())).filter(|names| !names.is_empty())
    }

    /// Returns the parameters that the constant `name` depends on, if there are any.
    pub fn parameters_behind(&self, name: &str) -> Option<Vec<String>> {
        self.constants.get(name).filter(|names| !names.is_empty()).map(distinct_names)
    }

    /// Returns the position of the signal with this `name`.
    pub fn signal_named(&self, name: &str) -> Option<usize> {
        self.signals.get(name).map(|&(signal, _)| signal)
    }

    /// Returns the signal that `node` names, if what a monitor sees of it is what the code reads there.
    pub fn signal(&self, node: Node<'t>) -> Option<usize> {
        let fleeting = node.enclosing(Kind::Process).and_then(|process| self.fleeting.get(&position(process)));
        let is_in_subroutine = node.subroutine().is_some();
        let is_settled = !is_in_subroutine && fleeting.is_none_or(|names| !names.contains(node.word(0)));
        self.signal_named(node.spelling()).filter(|_| is_settled)
    }

    fn is_bit(&self, node: Node<'t>) -> bool {
        self.signals.get(node.without_parens().spelling()).is_some_and(|&(_, is_bit)| is_bit)
    }

    /// Whether a monitor may ask if the constant `expression` is true. An array, a pattern or an empty replication is
    /// legal only where it stands.
    fn has_truth(&self, expression: Node<'t>) -> bool {
        let whole = expression.upwards().find(|node| !node.parent().is(Kind::Paren)).unwrap_or(expression);
        let is_condition = matches!(whole.parent().operator(), "&&" | "||" | "!")
            || matches!(whole.parent().kind(), Kind::If | Kind::Ternary | Kind::Generate)
                && whole.parent().child(0) == Some(whole);
        is_condition
            || expression.subtree().all(|node| match node.kind() {
                Kind::Identifier => self.numbers.contains(node.spelling()),
                kind => matches!(kind, Kind::Literal | Kind::Binary | Kind::Prefix | Kind::Paren | Kind::Ternary),
            })
    }

    /// Returns what `expression` needs in order to be true, or else false.
    pub fn for_value(&mut self, expression: Node<'t>, is_true: bool) -> Vec<Need> {
        let expression = expression.without_parens();
        // Each parameter of a longer condition gets a switch of its own, so that the one to blame can be named.
        let is_joined = matches!(expression.operator(), "&&" | "||");
        let is_split = is_joined && expression.children().all(|part| self.parameters_of(part).is_some());
        if let Some(parameters) = self.parameters_of(expression).filter(|_| !is_split && self.has_truth(expression)) {
            return vec![Need::Switch(self.switches.insert_full(expression.spaced(), parameters).0, is_true)];
        }
        if let Some(signal) = self.signal(expression) {
            return vec![Need::Level(Level { module: self.module, signal, is_true })];
        }
        let is_bit = expression.child(0).is_some_and(|operand| self.is_bit(operand));
        let mut parts = |is_true| Vec::from_iter(expression.children().map(|part| self.for_value(part, is_true)));
        match (expression.kind(), expression.operator(), is_true) {
            (Kind::Prefix, "!", _) => parts(!is_true).concat(),
            (Kind::Prefix, "~", _) if is_bit => parts(!is_true).concat(),
            (Kind::Prefix, "|", _) | (Kind::Binary, "&&" | "&", true) | (Kind::Binary, "||" | "|", false) => {
                parts(is_true).concat()
            }
            (Kind::Binary, "||" | "|", true) | (Kind::Binary, "&&", false) | (Kind::Concat, _, true) => {
                vec![Need::AnyOf(parts(is_true))]
            }
            (Kind::Select, _, true) => expression.child(0).map(|whole| self.for_value(whole, true)).unwrap_or_default(),
            _ => Vec::new(),
        }
    }

    /// Returns what the `case` on `selector` needs in order to take `arm`.
    fn for_arm(&mut self, selector: Node<'t>, arm: Node<'t>) -> Vec<Need> {
        let labels: Vec<_> = arm.children().filter(|label| !label.kind().is_statement()).collect();
        let mut names = labels.iter().copied().flat_map(identifiers);
        let is_constant =
            arm.parent().word(0) == "case" && names.all(|name| self.constants.contains_key(name.spelling()));
        match self.parameters_of(selector).filter(|_| is_constant) {
            Some(parameters) => {
                let tests = labels.iter().map(|label| format!("({}) == ({})", selector.spaced(), label.spaced()));
                vec![Need::Switch(self.switches.insert_full(Vec::from_iter(tests).join(" || "), parameters).0, true)]
            }
            None if matches!(selector.spelling(), "1" | "1'b1") => match labels[..] {
                [only] => self.for_value(only, true),
                _ => vec![Need::AnyOf(labels.iter().map(|label| self.for_value(*label, true)).collect())],
            },
            None => Vec::new(),
        }
    }

    /// Returns what has to hold for the value of `node`, or its running, to matter. The outermost need comes first.
    pub fn around(&mut self, node: Node<'t>) -> Vec<Need> {
        let mut lists = Vec::new();
        for inner in node.upwards().take_while(|inner| !inner.is(Kind::Module) && !inner.is(Kind::File)) {
            let outer = inner.parent();
            let Some(first) = outer.child(0) else { continue };
            let is_if =
                matches!(outer.kind(), Kind::If | Kind::Ternary) || outer.is(Kind::Generate) && outer.word(0) == "if";
            let other = outer.children().find(|part| *part != inner);
            lists.push(match (outer.kind(), outer.operator(), other) {
                _ if is_if && inner != first => self.for_value(first, outer.child(1) == Some(inner)),
                (Kind::Binary, operator @ ("&&" | "&" | "||"), Some(other)) => self.for_value(other, operator != "||"),
                (Kind::Case, ..) if inner.is(Kind::Arm) && inner.word(0) != "default" => {
                    // A label decides whether its arm is taken, and so matters when it is not.
                    let is_in_label = node.upwards().any(|part| part.parent() == inner && !part.kind().is_statement());
                    if is_in_label || node == inner { Vec::new() } else { self.for_arm(first, inner) }
                }
                _ => Vec::new(),
            });
        }
        lists.into_iter().rev().flatten().collect()
    }
}
