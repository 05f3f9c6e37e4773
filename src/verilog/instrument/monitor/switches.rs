//! Finds the conditions on parameters that can put a mutant's code out of use. The simulation then tells their values.

use std::cell::OnceCell;
use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};

use super::dataflow::Dataflow;
use super::{MutantPlace, signals};
use crate::mutant::{Mutant, Span};
use crate::verilog::tree::{Kind, Node, identifiers, targets};

/// A constant condition, whose value each instance reports.
#[derive(Debug, Clone)]
pub struct Switch {
    pub code: String,
    /// The parameters that the condition depends on, and that an instance can set.
    pub parameters: Vec<String>,
}

/// A piece of code that is in use only in those instances of `module` in which each of these switches has this value.
#[derive(Debug, Clone)]
pub struct GatedCode {
    pub module: usize,
    pub switches: Vec<(usize, bool)>,
}

/// Pieces of code, of which at least one has to be in use for a mutant to matter.
pub type ParameterGate = Vec<GatedCode>;

struct ModuleAnalysis<'t> {
    node: Node<'t>,
    /// This maps each constant to the overridable parameters that it depends on.
    constants: HashMap<&'t str, Vec<&'t str>>,
    switches: IndexMap<String, Vec<String>>,
    dataflow: OnceCell<Dataflow<'t>>,
}

pub struct PlaceAnalyser<'t>(Vec<ModuleAnalysis<'t>>);

fn distinct_names<S: ToString>(names: impl IntoIterator<Item = S>) -> Vec<String> {
    Vec::from_iter(names.into_iter().map(|name| name.to_string()).collect::<IndexSet<_>>())
}

/// Returns the nodes that hold `span`, from `module` inwards.
fn path_to(module: Node<'_>, span: Span) -> Vec<Node<'_>> {
    let holds = |node: &Node<'_>| node.extent().is_some_and(|own| own.contains(span) && span.start < own.end);
    std::iter::successors(Some(module), |node| node.children().find(holds)).collect()
}

impl<'t> ModuleAnalysis<'t> {
    fn of(node: Node<'t>) -> Self {
        let mut constants = HashMap::<_, Vec<_>>::new();
        for (declarator, is_overridable) in signals::parameter_declarators(node) {
            let name = declarator.name().unwrap_or_default();
            let rests_on = if is_overridable {
                vec![name]
            } else {
                identifiers(declarator).filter_map(|used| constants.get(used.spelling())).flatten().copied().collect()
            };
            constants.insert(name, rests_on);
        }
        Self { node, constants, switches: IndexMap::new(), dataflow: OnceCell::new() }
    }

    /// Returns the parameters that `expression` depends on, if it is constant and there are any.
    fn parameters_of(&self, expression: Node<'t>) -> Option<Vec<String>> {
        let lists =
            identifiers(expression).map(|name| self.constants.get(name.spelling())).collect::<Option<Vec<_>>>()?;
        Some(distinct_names(lists.into_iter().flatten())).filter(|names| !names.is_empty())
    }

    fn logic_parameters(&self) -> Vec<String> {
        let is_logic = |name: &Node<'t>| {
            !name.upwards().any(|node| {
                matches!(node.kind(), Kind::Dimension | Kind::DataType | Kind::Parameter)
                    || node.parent().is(Kind::Select) && node.parent().child(0) != Some(node)
                    || node.word_before() == "#"
                    || node.word(0) == "#"
            })
        };
        let lists = identifiers(self.node).filter_map(|name| Some((name, self.constants.get(name.spelling())?)));
        distinct_names(lists.filter(|(name, _)| is_logic(name)).flat_map(|(_, list)| list))
    }

    /// Adds the switches that `condition` needs in order to be `wanted`.
    fn require(&mut self, condition: Node<'t>, wanted: bool, needs: &mut Vec<(usize, bool)>) {
        let condition = condition.without_parens();
        match (self.parameters_of(condition), condition.kind(), condition.operator(), wanted) {
            (Some(parameters), ..) => needs.push((self.switches.insert_full(condition.spaced(), parameters).0, wanted)),
            (None, Kind::Prefix, "!", _) => condition.children().for_each(|inner| self.require(inner, !wanted, needs)),
            (None, Kind::Binary, "&&" | "&", true) | (None, Kind::Binary, "||" | "|", false) => {
                condition.children().for_each(|part| self.require(part, wanted, needs))
            }
            _ => {}
        }
    }

    /// Adds what the `case` on `selector` needs in order to take `arm`.
    fn require_arm(&mut self, selector: Node<'t>, arm: Node<'t>, needs: &mut Vec<(usize, bool)>) {
        let labels: Vec<_> = arm.children().filter(|label| !label.kind().is_statement()).collect();
        let mut names = labels.iter().copied().flat_map(identifiers);
        let is_constant =
            arm.parent().word(0) == "case" && names.all(|name| self.constants.contains_key(name.spelling()));
        match (self.parameters_of(selector).filter(|_| is_constant), &labels[..]) {
            (Some(parameters), _) => {
                let tests = labels.iter().map(|label| format!("({}) == ({})", selector.spaced(), label.spaced()));
                needs.push((self.switches.insert_full(Vec::from_iter(tests).join(" || "), parameters).0, true));
            }
            (None, [only]) if matches!(selector.spelling(), "1" | "1'b1") => self.require(*only, true, needs),
            _ => {}
        }
    }

    /// Returns the switches, each with the value that it must have for the code at `span` to matter.
    fn needs(&mut self, span: Span) -> Vec<(usize, bool)> {
        let mut needs = Vec::new();
        for pair in path_to(self.node, span).windows(2) {
            let (outer, inner) = (pair[0], pair[1]);
            let Some(first) = outer.child(0) else { continue };
            let is_if =
                matches!(outer.kind(), Kind::If | Kind::Ternary) || outer.is(Kind::Generate) && outer.word(0) == "if";
            match (outer.kind(), outer.operator()) {
                _ if is_if && inner != first => self.require(first, outer.child(1) == Some(inner), &mut needs),
                (Kind::Binary, operator @ ("&&" | "||")) => outer
                    .children()
                    .filter(|part| *part != inner)
                    .for_each(|other| self.require(other, operator == "&&", &mut needs)),
                (Kind::Case, _) if inner.is(Kind::Arm) && inner.word(0) != "default" => {
                    self.require_arm(first, inner, &mut needs)
                }
                _ => {}
            }
        }
        needs
    }

    /// Returns the parameters that decide whether a change of `span` to `replacement` changes anything, and those whose
    /// effect no switch can tell.
    fn deciding_parameters(&self, span: Span, replacement: &str) -> Vec<String> {
        let path = path_to(self.node, span);
        let is_truth = |node: Node<'t>| {
            let parent = node.parent();
            matches!(parent.operator(), "&&" | "||" | "!")
                || parent.child(0) == Some(node)
                    && matches!(parent.kind(), Kind::If | Kind::Ternary | Kind::Case | Kind::Generate)
        };
        let overlaps = |node: &Node<'t>| node.extent().is_some_and(|own| own.start < span.end && span.start < own.end);
        let inside = path.last().into_iter().flat_map(|node| node.subtree()).filter(overlaps);
        let kept: Vec<_> =
            replacement.split(|letter: char| !letter.is_alphanumeric() && !"_$".contains(letter)).collect();
        let is_lost = |node: Node<'t>| node.is(Kind::Identifier) && !kept.contains(&node.spelling());
        let expressions = path.iter().copied().chain(inside).filter(|node| !node.kind().is_statement());
        let touched = expressions.filter(|&node| is_truth(node) || is_lost(node));
        // No switch stands for a `default`, for the arms of a generate `case`, or for a condition on a loop's variable.
        let has_no_switch = |node: &&Node<'t>| match (node.kind(), node.word(0)) {
            (Kind::Generate, "case") => true,
            (Kind::Generate, "if") => node.child(0).is_some_and(|condition| self.parameters_of(condition).is_none()),
            _ => false,
        };
        let unswitched = path.iter().filter(has_no_switch).filter_map(|node| node.child(0)).flat_map(identifiers);
        let defaults = path.iter().filter(|node| node.is(Kind::Arm) && node.word(0) == "default");
        let deciding = touched.chain(unswitched).chain(defaults.filter_map(|arm| arm.parent().child(0)));
        distinct_names(deciding.filter_map(|node| self.parameters_of(node)).flatten())
    }
}

impl<'t> PlaceAnalyser<'t> {
    pub fn new(modules: &[Node<'t>]) -> Self {
        Self(modules.iter().copied().map(ModuleAnalysis::of).collect())
    }

    /// Returns each module's switches, as far as the completed places refer to them, and the parameters that its
    /// logic reads.
    pub fn into_switches(self) -> impl Iterator<Item = (Vec<Switch>, Vec<String>)> {
        self.0.into_iter().map(|analysis| {
            let read = analysis.logic_parameters();
            (analysis.switches.into_iter().map(|(code, parameters)| Switch { code, parameters }).collect(), read)
        })
    }

    /// Returns the gate for these pieces of code, each given as a module and a span in it.
    fn gate(&mut self, pieces: impl IntoIterator<Item = (usize, Span)>) -> ParameterGate {
        pieces.into_iter().map(|(module, span)| GatedCode { module, switches: self.0[module].needs(span) }).collect()
    }

    /// Returns the module and the span of each instantiation of `module`.
    fn instantiations_of(&self, module: Node<'t>) -> Vec<(usize, Span)> {
        let name = module.find(Kind::Header).and_then(Node::name).or(module.name());
        let parents = self.0.iter().enumerate();
        let all =
            parents.flat_map(|(at, parent)| parent.node.descendants(Kind::Instantiation).map(move |item| (at, item)));
        all.filter(|(_, item)| Some(item.word(0)) == name).filter_map(|(at, item)| Some((at, item.extent()?))).collect()
    }

    /// Fills in what the syntax tree says of `place`.
    pub fn complete(&mut self, place: MutantPlace, mutant: &Mutant) -> MutantPlace {
        let Some((module, &first)) = place.module.zip(place.spans.first()) else { return place };
        let (node, replacement) = (self.0[module].node, mutant.mutated_code());
        let path = path_to(node, first);
        let is_statement = |node: &Node<'t>| {
            node.kind().is_statement()
                || matches!(node.kind(), Kind::ContinuousAssign | Kind::Declarator | Kind::Argument | Kind::Arm)
        };
        let statement = path.iter().copied().rfind(is_statement).unwrap_or(node);
        let written = targets(statement);

        let own_gate = self.gate(place.spans.iter().map(|&span| (module, span)));
        let is_port =
            |name: &&str| node.find(Kind::Header).is_some_and(|header| header.words().any(|word| word == *name));
        let feeds_itself = |read: &Node<'t>| {
            read.upwards()
                .any(|above| above.is_assignment() && targets(above).iter().all(|name| written.contains(name)))
        };
        let reads = identifiers(node)
            .filter(|read| !written.iter().any(is_port) && written.contains(&read.spelling()) && !feeds_itself(read));
        let readers_gate = self.gate(reads.filter_map(|read| Some((module, read.extent()?))));
        let instances_gate = self.gate(self.instantiations_of(node));
        let analysis = &self.0[module];
        let downstream = analysis.dataflow.get_or_init(|| Dataflow::of(node)).downstream(&written);
        let constants_read = downstream.read.iter().filter_map(|name| analysis.constants.get(name));
        MutantPlace {
            downstream_parameters: distinct_names(constants_read.flatten()),
            enters_instance: downstream.enters_instance,
            is_connection: path.iter().any(|node| node.is(Kind::Instantiation)) || path.len() == 1,
            targets: written.into_iter().map(str::to_owned).collect(),
            names: distinct_names(identifiers(statement).map(Node::spelling)),
            own_gate,
            instances_gate,
            readers_gate,
            parameters: place.spans.iter().flat_map(|&span| analysis.deciding_parameters(span, &replacement)).collect(),
            ..place
        }
    }
}
