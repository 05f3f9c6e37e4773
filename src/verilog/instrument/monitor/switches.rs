//! Finds the conditions on parameters that can put a mutant's code out of use. The simulation then tells their values.

use std::cell::OnceCell;
use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};

use super::dataflow::{Dataflow, identifiers, targets};
use super::{MutantPlace, signals};
use crate::mutant::{Mutant, Span};
use crate::verilog::tree::{Kind, Node};

/// A constant condition.
#[derive(Debug, Clone)]
pub struct Switch {
    pub code: String,
    /// The ones that an instance can set, and that it rests on.
    pub parameters: Vec<String>,
}

/// Code in one module. It is in use if, at one of its places, each of these switches has this value.
#[derive(Debug, Clone)]
pub struct GatedCode {
    pub module: usize,
    pub switches: Vec<(usize, bool)>,
}

/// The places of which at least one has to be in use.
pub type ParameterGate = Vec<GatedCode>;

struct ModuleAnalysis<'t> {
    node: Node<'t>,
    /// For each constant, the parameters that it rests on.
    constants: HashMap<&'t str, Vec<&'t str>>,
    switches: IndexMap<String, Vec<String>>,
    dataflow: OnceCell<Dataflow<'t>>,
}

pub struct PlaceAnalyser<'t>(Vec<ModuleAnalysis<'t>>);

fn path_to(module: Node<'_>, span: Span) -> Vec<Node<'_>> {
    let holds = |node: &Node<'_>| {
        node.extent().is_some_and(|own| own.start <= span.start && span.end <= own.end && span.start < own.end)
    };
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

    /// The parameters that `expression` rests on, if it is constant and there are any.
    fn parameters_of(&self, expression: Node<'t>) -> Option<Vec<String>> {
        let lists =
            identifiers(expression).map(|name| self.constants.get(name.spelling())).collect::<Option<Vec<_>>>()?;
        let names: IndexSet<_> = lists.into_iter().flatten().map(|name| (*name).to_owned()).collect();
        (!names.is_empty()).then(|| names.into_iter().collect())
    }

    fn logic_parameters(&self) -> Vec<String> {
        let is_logic = |name: &Node<'t>| {
            let mut above = name.upwards();
            !above.any(|node| {
                matches!(node.kind(), Kind::Dimension | Kind::DataType | Kind::Parameter)
                    || node.parent().is(Kind::Select) && node.parent().child(0) != Some(node)
                    || node.word_before() == "#"
                    || node.word(0) == "#"
            })
        };
        let lists = identifiers(self.node).filter_map(|name| Some((name, self.constants.get(name.spelling())?)));
        let names: IndexSet<_> = lists.filter(|(name, _)| is_logic(name)).flat_map(|(_, list)| list).collect();
        names.into_iter().map(|name| (*name).to_owned()).collect()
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

    /// What has to hold for the code at `span` to matter.
    fn needs(&mut self, span: Span) -> Vec<(usize, bool)> {
        let mut needs = Vec::new();
        for pair in path_to(self.node, span).windows(2) {
            let (outer, inner) = (pair[0], pair[1]);
            let Some(first) = outer.child(0) else { continue };
            match (outer.kind(), outer.operator()) {
                (Kind::If | Kind::Ternary, _) if inner != first => {
                    self.require(first, outer.child(1) == Some(inner), &mut needs)
                }
                (Kind::Generate, _) if outer.word(0) == "if" && inner != first => {
                    self.require(first, outer.child(1) == Some(inner), &mut needs)
                }
                (Kind::Binary, operator @ ("&&" | "||")) => outer
                    .children()
                    .filter(|part| *part != inner)
                    .for_each(|other| self.require(other, operator == "&&", &mut needs)),
                (Kind::Case, _) if inner.is(Kind::Arm) && inner.word(0) != "default" => {
                    let labels: Vec<_> = inner.children().filter(|label| !label.kind().is_statement()).collect();
                    let is_fixed =
                        |label: &Node<'t>| identifiers(*label).all(|name| self.constants.contains_key(name.spelling()));
                    match (
                        self.parameters_of(first).filter(|_| outer.word(0) == "case" && labels.iter().all(is_fixed)),
                        &labels[..],
                    ) {
                        (Some(parameters), _) => {
                            let code = labels
                                .iter()
                                .map(|label| format!("({}) == ({})", first.spaced(), label.spaced()))
                                .collect::<Vec<_>>()
                                .join(" || ");
                            needs.push((self.switches.insert_full(code, parameters).0, true));
                        }
                        (None, [only]) if matches!(first.spelling(), "1" | "1'b1") => {
                            self.require(*only, true, &mut needs)
                        }
                        _ => {}
                    }
                }
                _ => {}
            }
        }
        needs
    }

    /// The parameters that decide whether a change of `span` to `replacement` changes anything, or whose effect cannot be told.
    fn deciding_parameters(&self, span: Span, replacement: &str) -> Vec<String> {
        let path = path_to(self.node, span);
        let is_truth = |node: Node<'t>| {
            let parent = node.parent();
            matches!(parent.operator(), "&&" | "||" | "!")
                || parent.child(0) == Some(node)
                    && matches!(parent.kind(), Kind::If | Kind::Ternary | Kind::Case | Kind::Generate)
        };
        let inside = path
            .last()
            .into_iter()
            .flat_map(|node| node.subtree())
            .filter(|node| node.extent().is_some_and(|own| own.start < span.end && span.start < own.end));
        let is_lost = |node: Node<'t>| node.is(Kind::Identifier) && !replacement.contains(node.spelling());
        let touched = path
            .iter()
            .copied()
            .chain(inside)
            .filter(|&node| !node.kind().is_statement() && (is_truth(node) || is_lost(node)));
        // No switch stands for a `default`, for the arms of a generate `case`, or for a condition on a loop's variable.
        let has_no_switch = |node: &&Node<'t>| {
            node.is(Kind::Generate)
                && (node.word(0) == "case"
                    || node.word(0) == "if"
                        && node.child(0).is_some_and(|condition| self.parameters_of(condition).is_none()))
        };
        let obscure = path.iter().filter(has_no_switch).filter_map(|node| node.child(0)).flat_map(identifiers);
        let defaults = path
            .iter()
            .filter(|node| node.is(Kind::Arm) && node.word(0) == "default")
            .filter_map(|arm| arm.parent().child(0));
        touched
            .chain(obscure)
            .chain(defaults)
            .filter_map(|node| self.parameters_of(node))
            .flatten()
            .collect::<IndexSet<_>>()
            .into_iter()
            .collect()
    }
}

impl<'t> PlaceAnalyser<'t> {
    pub fn new(modules: &[Node<'t>]) -> Self {
        Self(modules.iter().copied().map(ModuleAnalysis::of).collect())
    }

    /// For each module, the switches that the places so far refer to, and the parameters that its logic reads.
    pub fn into_switches(self) -> impl Iterator<Item = (Vec<Switch>, Vec<String>)> {
        self.0.into_iter().map(|analysis| {
            let read = analysis.logic_parameters();
            (analysis.switches.into_iter().map(|(code, parameters)| Switch { code, parameters }).collect(), read)
        })
    }

    /// Fills in what the tree says of `place`.
    pub fn complete(&mut self, place: MutantPlace, mutant: &Mutant) -> MutantPlace {
        let Some((module, &first)) = place.module.zip(place.spans.first()) else { return place };
        let (node, replacement) = (self.0[module].node, mutant.mutated_code());
        let path = path_to(node, first);
        let statement = path
            .iter()
            .rfind(|node| {
                node.kind().is_statement()
                    || matches!(node.kind(), Kind::ContinuousAssign | Kind::Declarator | Kind::Argument | Kind::Arm)
            })
            .copied()
            .unwrap_or(node);
        let written = targets(statement);

        // Its own places, the instances of its module, and the readers of what it writes.
        let mut gate = |places: Vec<(usize, Span)>| -> ParameterGate {
            places
                .into_iter()
                .map(|(module, span)| GatedCode { module, switches: self.0[module].needs(span) })
                .collect()
        };
        let own = gate(place.spans.iter().map(|&span| (module, span)).collect());
        let is_port =
            |name: &&str| node.find(Kind::Header).is_some_and(|header| header.words().any(|word| word == *name));
        let feeds_itself = |read: &Node<'t>| {
            read.upwards()
                .any(|above| above.is_assignment() && targets(above).iter().all(|name| written.contains(name)))
        };
        let reads = identifiers(node)
            .filter(|read| !written.iter().any(is_port) && written.contains(&read.spelling()) && !feeds_itself(read));
        let readers = gate(reads.filter_map(|read| Some((module, read.extent()?))).collect());
        let name = node.find(Kind::Header).and_then(Node::name).or(node.name());
        let made = self.0.iter().enumerate().flat_map(|(at, analysis)| {
            analysis
                .node
                .subtree()
                .filter(|item| item.is(Kind::Instantiation) && Some(item.word(0)) == name)
                .filter_map(move |item| Some((at, item.extent()?)))
        });
        let instances = made
            .collect::<Vec<_>>()
            .into_iter()
            .map(|(module, span)| GatedCode { module, switches: self.0[module].needs(span) })
            .collect();
        let analysis = &self.0[module];
        let downstream = analysis.dataflow.get_or_init(|| Dataflow::of(node)).downstream(&written);
        let downstream_parameters: IndexSet<_> =
            downstream.read.iter().filter_map(|name| analysis.constants.get(name)).flatten().collect();
        MutantPlace {
            downstream_parameters: downstream_parameters.into_iter().map(|name| (*name).to_owned()).collect(),
            enters_instance: downstream.enters_instance,
            is_connection: path.iter().any(|node| node.is(Kind::Instantiation)) || path.len() == 1,
            targets: written.into_iter().map(str::to_owned).collect(),
            names: identifiers(statement)
                .map(|name| name.spelling().to_owned())
                .collect::<IndexSet<_>>()
                .into_iter()
                .collect(),
            gates: vec![own, instances, readers],
            parameters: place
                .spans
                .iter()
                .flat_map(|&span| self.0[module].deciding_parameters(span, &replacement))
                .collect(),
            ..place
        }
    }
}
