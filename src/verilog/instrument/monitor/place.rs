//! What the source code alone says about a mutant and the code around it.

use super::dataflow::{Code, Point, SEEN, SHARED};
use super::needs::{Conditions, Need, distinct_names};
use super::signals::Signal;
use super::tracing::Tracer;
use crate::mutant::{Edit, Mutant, Origin, Span};
use crate::tools::text::excerpt;
use crate::verilog::operators::next_branch;
use crate::verilog::symbols::reset;
use crate::verilog::tree::{Kind, Node, Tree, identifiers, targets};

#[derive(Debug, Clone, Default)]
pub struct MutantPlace {
    /// A position among the monitored modules. A mutant in a package, or across several modules, has none.
    pub module: Option<usize>,
    /// The bytes that really change.
    pub spans: Vec<Span>,
    /// This has the code of each span, if all of them lie in one module or in shared code.
    pub code: Vec<Code>,
    /// The mutant affects these directly.
    pub starts: Vec<Point>,
    /// The mutant lies in this subroutine, which nothing calls.
    pub uncalled: Option<String>,
    /// Whether the mutant only turns `<=` into `=`.
    pub is_race: bool,
    /// Whether the mutant delays a value by a cycle.
    pub is_late: bool,
    /// Whether the mutated code runs only during a reset.
    pub is_in_reset: bool,
    /// Whether the mutant drops a statement of a reset, or a reset from a condition.
    pub drops_reset: bool,
    /// The original and the mutated code, with enough around them to be understood.
    pub change: (String, String),
    /// The variables that the mutated statement assigns.
    pub targets: Vec<String>,
    /// All names in the mutated statement.
    pub names: Vec<String>,
    /// The signals in the changed code. Those that the mutant drops come first.
    pub operands: Vec<usize>,
    /// The parameters that decide whether the mutant changes anything.
    pub parameters: Vec<String>,
    /// The only names that the mutant drops are those of parameters.
    pub only_drops_parameters: bool,
}

/// Returns the spans of `mutant`'s edits, without the bytes at either end that an edit leaves as they were.
fn changed_spans(mutant: &Mutant) -> Vec<Span> {
    let narrowed = |edit: &Edit| {
        let old = &mutant.source.bytes()[edit.span.range()];
        let head = old.iter().zip(&edit.text).take_while(|(old, new)| old == new).count();
        let tail =
            old[head..].iter().rev().zip(edit.text[head..].iter().rev()).take_while(|(old, new)| old == new).count();
        Span { start: edit.span.start + head as u32, end: edit.span.end - tail as u32 }
    };
    let is_exact = mutant.origin == Origin::Operator;
    // What an operator only inserts has no effect by itself.
    let edits = mutant.patch.edits().iter().filter(|edit| !is_exact || !edit.span.range().is_empty());
    edits.map(|edit| if is_exact { edit.span } else { narrowed(edit) }).collect()
}

/// Returns the innermost node of `tree` that holds `span`, or one for each copy if that is in a macro's argument.
fn nodes_at(tree: &Tree, span: Span) -> Vec<Node<'_>> {
    let holds = |node: &Node<'_>| node.extent().is_some_and(|own| own.contains(span) && span.start < own.end);
    let node =
        std::iter::successors(Some(tree.root()), |node| node.children().find(holds)).last().unwrap_or(tree.root());
    let copies = Vec::from_iter(node.copies_holding(span).into_iter().map(|copy| copy.in_arguments(false)));
    if copies.is_empty() { vec![node] } else { copies }
}

fn words_in(code: &str) -> Vec<&str> {
    code.split(|letter: char| !letter.is_alphanumeric() && !"_$".contains(letter))
        .filter(|word| !word.is_empty())
        .collect()
}

/// Returns the subroutine around `node`, if no other code mentions it.
fn uncalled<'t>(trees: &'t [Tree], node: Node<'t>) -> Option<&'t str> {
    let subroutine = node.subroutine()?;
    let (name, module) = (subroutine.name()?, subroutine.enclosing(Kind::Module));
    let uses = |code: Node<'t>| code.words().filter(|word| *word == name).count();
    let by_path =
        || trees.iter().flat_map(|tree| tree.root().descendants(Kind::Member)).any(|path| path.last_word() == name);
    let count = module.map_or_else(|| trees.iter().map(|tree| uses(tree.root())).sum(), uses);
    (count == uses(subroutine) && !by_path()).then_some(name)
}

/// Returns the change of `mutant` at `node`. A bare number or index gets the expression around it.
fn described(mutant: &Mutant, node: Node<'_>) -> (String, String) {
    let text = |node: Node<'_>| Some(excerpt(&mutant.source.text(node.child(0)?.extent()?)));
    if mutant.kind == "priority"
        && let Some((first, second)) = text(node).zip(next_branch(node).and_then(text))
    {
        return (first.clone(), format!("({first}) && !({second})"));
    }
    let is_index = node.parent().is(Kind::Select) && node.parent().child(0) != Some(node);
    let is_operand = matches!(node.parent().kind(), Kind::Binary | Kind::Ternary | Kind::Concat);
    let outer = node.parent().extent().filter(|_| is_index || node.is(Kind::Literal) && is_operand);
    match (outer, mutant.patch.edits()) {
        (Some(outer), [edit]) if outer.contains(edit.span) && !mutant.source.text(outer).contains('\n') => {
            let text = |start, end| mutant.source.text(Span { start, end });
            let (before, after) = (text(outer.start, edit.span.start), text(edit.span.end, outer.end));
            (
                excerpt(&text(outer.start, outer.end)),
                excerpt(&format!("{before}{}{after}", mutant.source.decode(&edit.text))),
            )
        }
        _ => mutant.change(),
    }
}

/// Returns the parameters that decide whether a change of `node` changes anything, and those whose effect no switch can
/// tell. The mutant has the names `kept`.
fn deciding_parameters<'t>(conditions: &Conditions<'t>, node: Node<'t>, span: Span, kept: &[&str]) -> Vec<String> {
    let is_truth = |node: Node<'t>| {
        let parent = node.parent();
        matches!(parent.operator(), "&&" | "||" | "!")
            || parent.child(0) == Some(node)
                && matches!(parent.kind(), Kind::If | Kind::Ternary | Kind::Case | Kind::Generate)
    };
    let overlaps = |node: &Node<'t>| node.extent().is_some_and(|own| own.start < span.end && span.start < own.end);
    let is_lost = |node: Node<'t>| node.is(Kind::Identifier) && !kept.contains(&node.spelling());
    let path = || node.upwards().take_while(|above| !above.is(Kind::Module));
    let expressions = path().chain(node.subtree().filter(overlaps)).filter(|node| !node.kind().is_statement());
    let (conditions_on, lost): (Vec<_>, Vec<_>) =
        expressions.filter(|&node| is_truth(node) || is_lost(node)).partition(|node| is_truth(*node));
    // A condition decides more than a width or a value that the mutant drops with it.
    let has_condition = conditions_on.iter().any(|node| conditions.parameters_of(*node).is_some());
    let touched = if has_condition { conditions_on } else { lost }.into_iter();
    // No switch stands for a `default`, for the arms of a generate `case`, or for a condition on a loop's variable.
    let has_no_switch = |node: &Node<'t>| match (node.kind(), node.word(0)) {
        (Kind::Generate, "case") => true,
        (Kind::Generate, "if") => node.child(0).is_some_and(|condition| conditions.parameters_of(condition).is_none()),
        _ => false,
    };
    let unswitched = path().filter(has_no_switch).filter_map(|node| node.child(0)).flat_map(identifiers);
    let defaults = path().filter(|node| node.is(Kind::Arm) && node.word(0) == "default");
    let deciding = touched.chain(unswitched).chain(defaults.filter_map(|arm| arm.parent().child(0)));
    distinct_names(deciding.filter_map(|node| conditions.parameters_of(node)).flatten())
}

impl MutantPlace {
    /// The `modules` are those with monitors, each with its signals.
    pub(super) fn of<'t>(
        mutant: &Mutant,
        trees: &'t [Tree],
        modules: &[(Node<'t>, &[Signal])],
        tracer: &mut Tracer<'t>,
    ) -> Self {
        let (spans, change) = (changed_spans(mutant), mutant.change());
        let mut place =
            Self { spans, change, is_race: mutant.is_race(), is_late: mutant.kind == "late", ..Self::default() };
        let tree = trees.iter().find(|tree| tree.source.path() == mutant.source.path());
        let with_nodes = |span: &Span| {
            Vec::from_iter(tree.into_iter().flat_map(|tree| nodes_at(tree, *span)).map(|node| (*span, node)))
        };
        let (spans, nodes): (Vec<_>, Vec<_>) = place.spans.iter().flat_map(with_nodes).unzip();
        let Some(&node) = nodes.first() else { return place };
        place.spans = spans;
        let owner = node.enclosing(Kind::Module);
        place.module = modules.iter().position(|(module, _)| owner == Some(*module));
        let is_apart = |other: &Node<'t>| other.is(Kind::File) || other.enclosing(Kind::Module) != owner;
        if nodes.iter().any(is_apart) || owner.is_some() && place.module.is_none() {
            return Self { module: None, ..place };
        }
        let replacement = if place.is_late { place.change.0.clone().into() } else { mutant.mutated_code() };
        let module = place.module.unwrap_or(SHARED);
        let kept = words_in(&replacement);
        for &node in &nodes {
            place.code.push(tracer.code(module, node));
            place.starts.extend(tracer.affected_by(module, node).iter());
        }
        // Where a mutant changes more than a value, any name that it brings in may be one that it writes.
        let is_value = |node: &Node<'t>| {
            let mut inner = node.upwards().take_while(|above| !above.kind().is_statement());
            inner.any(|part| matches!(part.word_before(), "=" | "<=") || part.parent().is(Kind::If))
        };
        if mutant.origin != Origin::Operator && !nodes.iter().all(is_value) {
            let new = kept.iter().filter(|word| !nodes.iter().any(|node| node.words().any(|old| old == **word)));
            place.starts.extend(
                new.filter_map(|word| tracer.dataflow.point(module, word).or(word.starts_with('$').then_some(SEEN))),
            );
        }

        let is_statement = |node: &Node<'t>| {
            node.kind().is_statement()
                || matches!(node.kind(), Kind::ContinuousAssign | Kind::Declarator | Kind::Arm)
                || node.is(Kind::Argument) && node.parent().parent().is(Kind::Instance)
        };
        let statement = node.upwards().find(is_statement).unwrap_or(node);
        place.targets = distinct_names(targets(statement));
        place.names = distinct_names(identifiers(statement).map(Node::spelling));
        place.uncalled = uncalled(trees, node).filter(|_| nodes.len() == 1).map(str::to_owned);
        place.change = described(mutant, node);
        if let Some((conditions, (_, signals))) = tracer.conditions.get(module).zip(modules.get(module)) {
            place.read_conditions(conditions, signals, &nodes, &kept);
        }
        place
    }

    fn read_conditions<'t>(
        &mut self,
        conditions: &Conditions<'t>,
        signals: &[Signal],
        nodes: &[Node<'t>],
        kept: &[&str],
    ) {
        let changed = nodes.iter().zip(&self.spans);
        self.parameters =
            changed.flat_map(|(node, span)| deciding_parameters(conditions, *node, *span, kept)).collect();
        let (lost, others): (Vec<_>, Vec<_>) = identifiers(nodes[0]).partition(|name| !kept.contains(&name.spelling()));
        self.only_drops_parameters =
            !lost.is_empty() && lost.iter().all(|name| conditions.parameters_of(*name).is_some());
        self.is_in_reset = self.code.iter().flat_map(|code| &code.needs).any(|need| {
            matches!(need, Need::Level(level) if reset::level_by_name(&signals[level.signal].name) == Some(level.is_true))
        });
        // A mutant that keeps the design in reset is no such one.
        let is_lost_reset =
            |name: &Node<'t>| reset::level_by_name(name.spelling()).is_some() && self.change.1 != "1'b1";
        self.drops_reset =
            self.is_in_reset && self.change.1.is_empty() || matches!(&lost[..], [only] if is_lost_reset(only));
        self.operands = lost.into_iter().rev().chain(others).filter_map(|name| conditions.signal(name)).collect();
    }
}
