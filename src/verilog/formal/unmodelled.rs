//! Lists the code that matters to a simulator and that the model ignores. A mutant that changes it gets no proof.

use super::hardware::{self, Unit};
use super::header;
use super::index::Index;
use super::setting::Setting;
use crate::verilog::tree::{Kind, Node};

/// Each piece of code comes after the words that describe it.
#[derive(Debug, Clone, Default)]
pub struct Unmodelled(Vec<(String, String)>);

pub fn has_unknown(literal: Node<'_>) -> bool {
    let text = literal.spelling();
    !text.starts_with('"') && text.rsplit_once('\'').is_some_and(|(_, digits)| digits.contains(['x', 'X', 'z', 'Z']))
}

/// Returns the expressions that a `unique` or `priority` statement makes a promise about, which a simulator checks.
pub fn promised(statement: Node<'_>) -> Vec<Node<'_>> {
    if !matches!(statement.word(0), "unique" | "unique0" | "priority") || !statement.kind().is_statement() {
        return Vec::new();
    }
    let chain = std::iter::successors(Some(statement), |link| link.find(Kind::Else)?.find(Kind::If));
    let labels = statement.all(Kind::Arm).flat_map(Node::children).filter(|label| !label.kind().is_statement());
    chain.filter_map(|link| link.child(0)).chain(labels).collect()
}

impl Unmodelled {
    pub fn add(&mut self, description: impl Into<String>, code: impl Into<String>) {
        self.0.push((description.into(), code.into()));
    }

    pub fn add_unit<'t>(&mut self, index: &Index<'t>, unit: &Unit<'t>) {
        for (node, reason) in &unit.dropped {
            let blocks = node.upwards().filter(|above| matches!(above.kind(), Kind::Generate | Kind::Else)).count();
            let code = format!("{blocks} {}", index.code_behind(*node));
            self.add(format!("the code at {}, which {reason}", node.place()), code);
        }
        for report in &unit.reports {
            self.add(format!("what the design prints or checks at {}", report.place()), index.code_behind(*report));
        }
        self.add_structure(index, unit.node);
        let mut racing = Vec::new();
        for node in unit.kept() {
            let (is_clocked, is_initial) = (|| hardware::edge_count(node) > 0, || hardware::is_initial(node));
            let description = match node.kind() {
                Kind::Timing => "a clock edge, a trigger or a delay",
                Kind::Literal if has_unknown(node) => "an x or a z",
                Kind::Binary if matches!(node.operator(), "===" | "!==" | "==?" | "!=?") => "a test for an x",
                Kind::Binary if node.is_assignment() && node.operator() != "<=" && is_clocked() => {
                    racing.extend(node.child(0).map(Node::variables).unwrap_or_default());
                    continue;
                }
                Kind::Binary if node.is_assignment() && node.operator() == "<=" && !is_clocked() && !is_initial() => {
                    self.add("whether an assignment blocks", node.child(0).map_or("", Node::spelling));
                    continue;
                }
                Kind::If | Kind::Case if !promised(node).is_empty() => {
                    let arms = node.all(Kind::Arm).map(|arm| arm.word(0)).chain([node.word(0)]);
                    let code = promised(node).into_iter().map(|part| index.code_behind(part));
                    let description = format!("what `{}` promises at {}", node.word(0), node.place());
                    self.add(description, code.chain(arms.map(str::to_owned)).collect::<String>());
                    continue;
                }
                Kind::Case if node.word(0) != "case" => {
                    self.add("how a `case` matches an x or a z", node.word(0));
                    continue;
                }
                _ => continue,
            };
            self.add(description, index.code_behind(node));
        }
        racing.sort_unstable();
        racing.dedup();
        self.add("which variables a clocked process assigns at once, which is a race", racing.join(" "));
    }

    /// Adds the code that decides which instances, blocks and variables there are, and what their parameters and types
    /// are. All that the model leaves out means the same only as long as that stays as it is.
    fn add_structure<'t>(&mut self, index: &Index<'t>, unit: Node<'t>) {
        let is_value = |node: &Node<'t>| node.parent().is(Kind::Declarator) && node.word_before() == "=";
        for node in unit.subtree() {
            let parts: Vec<_> = match node.kind() {
                Kind::Parameter if node.word(0) == "defparam" => vec![node],
                Kind::Instance => node
                    .parent()
                    .all(Kind::DataType)
                    .chain(node.children())
                    .filter(|part| !part.is(Kind::Arguments))
                    .collect(),
                Kind::Generate => {
                    node.children().filter(|part| !hardware::is_item(*part) && !part.is(Kind::Else)).collect()
                }
                Kind::Port | Kind::Declaration => {
                    let declarators = node.all(Kind::Declarator).flat_map(Node::children);
                    node.all(Kind::DataType).chain(declarators).filter(|part| !is_value(part)).collect()
                }
                _ => continue,
            };
            let depth = node.upwards().filter(|above| matches!(above.kind(), Kind::Generate | Kind::Else)).count();
            let keywords = node.words().take(node.child(0).map_or(0, |first| first.position_in(node)) as usize);
            let code = keywords.map(str::to_owned).chain(parts.into_iter().map(|part| index.code_behind(part)));
            let description = match node.kind() {
                Kind::Port | Kind::Declaration => "a port, or the type of a variable",
                _ => "which instances and blocks there are, or their parameters",
            };
            self.add(description, format!("{depth} {}", String::from_iter(code)));
        }
    }

    /// Adds what the `setting` takes for granted of the `module` under test.
    pub fn add_header<'t>(&mut self, index: &Index<'t>, module: Node<'t>, setting: &Setting) {
        // The model is given these values, and so would miss a change to how their defaults are worked out.
        for parameter in header::parameters(module) {
            if parameter.is_open && setting.parameters.iter().any(|(name, _)| name == parameter.name) {
                self.add("a parameter", index.code_behind(parameter.node));
            }
        }
    }

    /// Returns why a proof about the model of the `mutated` design might not hold in a simulator.
    pub fn doubt(&self, mutated: &Self) -> Option<String> {
        let (ours, theirs) = (&self.0, &mutated.0);
        let code = |list: &[(String, String)], at| list.get(at).map(|(_, code): &(String, String)| code.clone());
        let differing = (0..ours.len().max(theirs.len())).find(|&at| code(ours, at) != code(theirs, at))?;
        let longer = if ours.len() >= theirs.len() { ours } else { theirs };
        Some(format!("the mutant changes {}", longer[differing].0))
    }
}
