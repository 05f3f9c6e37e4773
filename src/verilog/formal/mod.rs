//! Writes a module and all below it for the prover, or says why the prover's model would differ from the simulator's.
//!
//! The text is made of the tokens after preprocessing, so no macro, pragma or attribute can show Yosys other code.

mod defaults;
mod escapes;
mod indices;
mod yosys_quirks;

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;

use super::instrument::monitor;
use super::sanitise;
use super::tree::{Kind, Node, Tree, top_level};
use super::walk::reset;

/// Each assigned `x` becomes a wire whose name starts with this. The prover may set such a wire freely, but gives it
/// the same value in the original and in the mutant.
pub const X_WIRE_PREFIX: &str = "_bitmoth_x";

/// An expression, with the text that goes before and after it.
type Wrapping<'t> = (Node<'t>, String, String);

/// A design as the prover is to read it.
#[derive(Debug, Clone, Default)]
pub struct FormalDesign {
    pub text: String,
    /// The names in the top module's header that look like resets, each with its active level.
    pub resets: Vec<(String, bool)>,
    /// A module in use that the text leaves out.
    pub unproved_module: Option<String>,
    /// The code that matters to a simulator and that the prover ignores, each piece after a description of its kind.
    unmodelled: Vec<(&'static str, String)>,
}

impl FormalDesign {
    /// Returns why a proof that `mutated` equals this design might not hold in a simulator, if there is a reason.
    pub fn doubt(&self, mutated: &Self) -> Option<String> {
        let (ours, theirs) = (&self.unmodelled, &mutated.unmodelled);
        let differing = (0..ours.len().max(theirs.len())).find(|&at| ours.get(at) != theirs.get(at));
        let longer = if ours.len() > theirs.len() { ours } else { theirs };
        let (old, new): (HashSet<_>, HashSet<_>) = (self.text.lines().collect(), mutated.text.lines().collect());
        let has_x =
            |line: &&str| [X_WIRE_PREFIX, "===", "!==", "==?", "!=?", "casex"].iter().any(|sign| line.contains(sign));
        let changes_x = || old.symmetric_difference(&new).any(has_x);
        let changed = differing.map(|at| format!("the mutant changes {}", longer[at].0));
        changed.or_else(|| changes_x().then(|| "the mutant adds, removes or tests an x".to_owned()))
    }
}

fn has_unknown(literal: Node<'_>) -> bool {
    let text = literal.spelling();
    !text.starts_with('"') && text.rsplit_once('\'').is_some_and(|(_, digits)| digits.contains(['x', 'X', 'z', 'Z']))
}

/// Whether the sensitivity list `timing` has every signal that the combinational `process` reads.
fn lists_all_reads(process: Node<'_>, timing: Node<'_>, constants: &HashSet<&str>) -> bool {
    let listed = timing.all(Kind::Event).filter(|event| event.word_count() == 1).map(Node::spelling);
    let is_write = |node: &Node<'_>| node.operator() == "=" || node.operator() == "<=" && node.is_assignment();
    let targets = process.descendants(Kind::Binary).filter(is_write).filter_map(|assignment| assignment.child(0));
    let local = process.descendants(Kind::Declarator).filter_map(Node::name);
    let known: HashSet<_> = listed.chain(targets.flat_map(Node::variables)).chain(local).collect();
    let is_callee = |node: Node<'_>| node.parent().is(Kind::Call) && node.parent().child(0) == Some(node);
    let mut read = process.descendants(Kind::Identifier).filter(|&node| !is_callee(node));
    read.all(|name| known.contains(name.spelling()) || constants.contains(name.spelling()))
}

/// Whether `node` is an `initial` block that only prints or stops, as a check of parameters does, and so is no logic.
fn only_reports(node: Node<'_>) -> bool {
    let reports = ["$display", "$write", "$info", "$warning", "$error", "$fatal", "$finish", "$stop"];
    let acts = |part: Node<'_>| match part.kind() {
        Kind::Simple => !reports.contains(&part.word(0)),
        Kind::Call => !reports.contains(&part.word(0)) && !sanitise::is_pure(part.word(0)),
        kind => matches!(kind, Kind::Timing | Kind::OtherStatement | Kind::Postfix) || part.is_assignment(),
    };
    node.is(Kind::Process) && node.word(0) == "initial" && !node.subtree().any(acts)
}

struct FormalWriter<'t> {
    trees: &'t [Tree],
    formal: FormalDesign,
    constants: HashSet<&'t str>,
}

impl<'t> FormalWriter<'t> {
    /// Records `node` if only a simulator gives it a meaning. Fails if the design cannot be modelled at all.
    fn examine(&mut self, node: Node<'t>) -> Result<(), String> {
        if let Some(code) = yosys_quirks::refusal(node) {
            return Err(format!("the design has {code}"));
        }
        let process = || node.enclosing(Kind::Process);
        let timing = || process()?.find(Kind::Timed)?.find(Kind::Timing);
        let is_clocked = || timing().is_some_and(|timing| timing.spelling().contains("edge"));
        let is_initial = || process().is_some_and(|process| process.word(0) == "initial");
        let kind = match node.kind() {
            Kind::Identifier if node.spelling().starts_with('$') && !sanitise::is_pure(node.spelling()) => {
                return Err(format!("the design uses {}", node.spelling()));
            }
            Kind::Inert if node.word_count() > 1 => {
                return Err("the design has assertions, which a mutant could fire".to_owned());
            }
            Kind::OtherStatement if matches!(node.word(0), "force" | "release" | "wait") => {
                return Err(format!("the design uses `{}`", node.word(0)));
            }
            Kind::Timing
                if timing() == Some(node)
                    && !is_clocked()
                    && !node.spelling().contains('*')
                    && node.word(0) == "@"
                    && !process().is_some_and(|process| lists_all_reads(process, node, &self.constants)) =>
            {
                return Err("the design has an incomplete sensitivity list".to_owned());
            }
            Kind::Timing if timing() != Some(node) && !node.parent().is(Kind::Delayed) && process().is_some() => {
                return Err("a process waits in its middle".to_owned());
            }
            Kind::Timing => "a clock edge, a trigger or a delay",
            Kind::Literal if has_unknown(node) => "an x or a z",
            Kind::Binary if node.is_assignment() && node.operator() != "<=" && is_clocked() && !is_initial() => {
                let kind = "which variables a clocked process assigns at once, which is a race";
                let variables = node.child(0).map(Node::variables).unwrap_or_default();
                let entries = variables.into_iter().map(|name| (kind, name.to_owned()));
                let new: Vec<_> = entries.filter(|entry| !self.formal.unmodelled.contains(entry)).collect();
                self.formal.unmodelled.extend(new);
                return Ok(());
            }
            Kind::Binary if node.is_assignment() && node.operator() == "<=" && !is_clocked() && !is_initial() => {
                "a non-blocking assignment in combinational logic"
            }
            _ => return Ok(()),
        };
        self.formal.unmodelled.push((kind, node.spelling().to_owned()));
        Ok(())
    }

    fn unit(&mut self, unit: Node<'t>, parameters: &[(String, String)]) -> Result<(), String> {
        // `replaced` maps the position of a node's first token to the node's end and the text that replaces the node.
        let (mut replaced, mut wires) = (HashMap::new(), String::new());
        let mut replace = |node: Node<'t>, text: String| {
            replaced.insert(node.position_in(unit), (node.position_in(unit) + node.word_count(), text))
        };
        for node in unit.subtree() {
            if only_reports(node) {
                self.formal.unmodelled.push(("what the design prints", node.spelling().to_owned()));
                replace(node, "initial begin end".to_owned());
            } else if !node.enclosing(Kind::Process).is_some_and(only_reports) {
                self.examine(node)?;
            }
            if node.is(Kind::Literal) {
                let (size, digits) = node.spelling().split_once('\'').unwrap_or_default();
                let is_value = node.parent().is_assignment()
                    || node.parent().is(Kind::Ternary) && node.parent().parent().is_assignment();
                let is_free = is_value
                    && unit.is(Kind::Module)
                    && node.enclosing(Kind::Function).is_none()
                    && node.enclosing(Kind::Process).is_none_or(|process| process.word(0) != "initial");
                let digits = digits.trim_start_matches(['b', 'h', 'd', 'o']);
                let is_unknown = has_unknown(node) && digits.chars().all(|digit| matches!(digit, 'x' | 'X' | '_'));
                let name = format!("{X_WIRE_PREFIX}{}", wires.matches(';').count());
                if is_free && is_unknown {
                    wires += &format!(" wire [{}:0] {name};", size.parse().unwrap_or(64u32).saturating_sub(1));
                }
                replace(node, if is_free && is_unknown { name } else { node.spelling().to_owned() });
            }
        }
        for (declarator, _) in
            monitor::parameter_declarators(unit).filter(|(_, is_open)| *is_open && !parameters.is_empty())
        {
            self.formal.unmodelled.push(("a parameter", defaults::dependencies(self.trees, declarator)));
            for (name, value) in parameters.iter().filter(|(name, _)| declarator.name() == Some(name)) {
                replace(declarator, format!("{name} = {value}"));
            }
        }
        // This maps a token's position to the text that goes before the token.
        let mut inserted = HashMap::<_, String>::new();
        let mut wrappings = indices::range_checks(unit, &self.constants)?;
        wrappings.extend(unit.subtree().flat_map(yosys_quirks::workarounds));
        wrappings.sort_by_key(|(node, ..)| Reverse(node.word_count()));
        for (node, before, after) in wrappings {
            inserted.entry(node.position_in(unit)).or_default().push_str(&before);
            inserted.entry(node.position_in(unit) + node.word_count()).or_default().insert_str(0, &after);
        }
        let header_end = unit.find(Kind::Header).map(|header| header.position_in(unit) + header.word_count());
        let mut at = 0;
        while at < unit.word_count() {
            let (word, next) = (unit.word(at), unit.word(at + 1));
            let opens_attribute = word == "(*" && next != ")" || (word, next) == ("(", "*") && unit.word(at + 2) != ")";
            let closes = |&end: &u32| unit.word(end) == "*)" || (unit.word(end - 1), unit.word(end)) == ("*", ")");
            let (end, text) = match replaced.remove(&at) {
                Some(replacement) => replacement,
                None if opens_attribute => {
                    ((at + 2..unit.word_count()).find(closes).map_or(at + 1, |end| end + 1), String::new())
                }
                // Yosys takes these keywords as a promise that no two arms match, and that one does.
                None if matches!(word, "unique" | "unique0" | "priority") => (at + 1, String::new()),
                None if word == "defparam" => return Err("the design uses `defparam`".to_owned()),
                None => (at + 1, word.to_owned()),
            };
            self.formal.text += &inserted.remove(&at).unwrap_or_default();
            self.formal.text += &text;
            self.formal.text.push(if text == ";" { '\n' } else { ' ' });
            at = end.max(at + 1);
            if Some(at) == header_end {
                self.formal.text += &format!("{wires}\n");
            }
        }
        self.formal.text.push('\n');
        Ok(())
    }
}

/// Writes the module `top` with these values for its `parameters`, after the packages and modules that it needs.
pub(super) fn of(trees: &[Tree], top: &str, parameters: &[(String, String)]) -> Result<FormalDesign, String> {
    let items = || top_level(trees);
    let shared = || items().filter(|item| matches!(item.kind(), Kind::Typedef | Kind::Parameter | Kind::Function));
    let (mut names, mut units) = (IndexSet::from([top]), Vec::new());
    while let Some(&name) = names.get_index(units.len()) {
        let mut declared =
            items().filter(|item| matches!(item.kind(), Kind::Module | Kind::Package) && item.name() == Some(name));
        let unit = declared.next().ok_or_else(|| format!("the source of `{name}` is not known"))?;
        if declared.any(|other| other.spelling() != unit.spelling()) {
            return Err(format!("`{name}` is declared twice"));
        }
        let instantiated = unit.descendants(Kind::Instantiation).map(|node| node.word(0));
        names.extend(instantiated.filter(|name| !sv_lexer::is_keyword(name)).chain(unit.scope_names()));
        units.push(unit);
    }
    if let Some(name) = escapes::hierarchical_name(trees, &names) {
        return Err(format!("the design reaches past its ports with `{name}`"));
    }
    let unproved_module = escapes::unproved_module(trees, &names).map(str::to_owned);
    let declarators = items().flat_map(|item| item.descendants(Kind::Declarator)).filter(|node| {
        matches!(node.parent().kind(), Kind::Parameter | Kind::DataType) || node.parent().word(0) == "genvar"
    });
    let mut writer = FormalWriter {
        trees,
        formal: FormalDesign { text: indices::CHECK_FUNCTION.to_owned(), unproved_module, ..FormalDesign::default() },
        constants: declarators.filter_map(Node::name).collect(),
    };
    let (packages, modules): (Vec<Node<'_>>, Vec<_>) = units.iter().rev().partition(|unit| unit.is(Kind::Package));
    for unit in packages.into_iter().chain(shared()).chain(modules) {
        writer.unit(unit, if unit == units[0] && std::ptr::eq(unit.tree, units[0].tree) { parameters } else { &[] })?;
    }
    let ports = units[0].find(Kind::Header).into_iter().flat_map(Node::words);
    writer.formal.resets = ports.filter_map(|name| Some((name.to_owned(), reset::level_by_name(name)?))).collect();
    Ok(writer.formal)
}
