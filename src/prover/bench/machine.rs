//! Puts the models of a formal task into one graph, in which they get the same inputs and the same start.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use serde_json::Value;

use super::model::{Bench, Modules, lines, top_of};
use crate::mutant::Mutant;
use crate::prover::Prover;
use crate::prover::aig::{Aig, FALSE, Literal, TRUE};
use crate::prover::encoding::Question;
use crate::prover::solver::{self, Answer, Method};
use crate::tools::profiles::sby::Mode;
use crate::tools::profiles::yosys::{YosysCell, YosysModule, source_of};

const TO_GATES: &str = "flatten; memory_map -formal; setundef -undriven -anyseq; opt -fast -keepdc; techmap; \
    opt -fast -keepdc; formalff -clk2ff -ff2anyinit; simplemap; dffunmap; aigmap; opt_clean";

/// An assumption's file and line, and the literal that is 1 in a step in which it holds.
type Assumption<'m> = ((&'m str, u32), Literal);

pub(super) struct Graph {
    pub aig: Aig,
    pub inputs: Vec<Literal>,
    pub is_first_step: Literal,
    /// Each bit that the solver chooses is here under all its names, for the next model to share.
    chosen: HashMap<(String, usize), Literal>,
    /// Some register may start with any value.
    pub has_free_start: bool,
}

/// One model within the graph. Its logic is added as it is asked for.
pub(super) struct Machine<'m> {
    pub module: &'m YosysModule,
    drivers: HashMap<u64, (&'m YosysCell, &'m str, usize)>,
    initial: HashMap<u64, bool>,
    names: HashMap<u64, Vec<(String, usize)>>,
    nets: HashMap<u64, Literal>,
    /// Two free bits of one model are never the same.
    taken: HashSet<Literal>,
    /// A free bit without a name, such as an x, could not be told again in another model. So it is 0, unless this is set.
    frees_nameless: bool,
}

impl Graph {
    pub fn new() -> Self {
        let mut aig = Aig::new();
        let (is_first_step, inputs) = (aig.latch(true), vec![aig.input()]);
        aig.drive(is_first_step, FALSE);
        Self { aig, inputs, is_first_step, chosen: HashMap::new(), has_free_start: false }
    }

    /// Returns the literal that is 1 as long as all the `conditions` have always been.
    pub fn always(&mut self, conditions: impl IntoIterator<Item = Literal>) -> Literal {
        let before = self.aig.latch(true);
        let now = conditions.into_iter().fold(before, |all, condition| self.aig.and(all, condition));
        self.aig.drive(before, now);
        now
    }

    pub fn question(&self, wanted: Literal) -> Question {
        Question::plain(&self.aig, wanted, &self.inputs, self.is_first_step)
    }
}

impl<'m> Machine<'m> {
    pub fn new(modules: &'m Modules) -> Result<Self, String> {
        let module = top_of(modules).ok_or("the model has no top module")?;
        let mut names = HashMap::<_, Vec<_>>::new();
        for (name, wire) in
            module.netnames.iter().filter(|(name, _)| !name.contains('$') && !name.contains("_witness_"))
        {
            let bits = wire.bits.iter().enumerate().filter_map(|(at, bit)| Some((bit.as_u64()?, at)));
            bits.for_each(|(net, at)| names.entry(net).or_default().push((name.clone(), at)));
        }
        let (nets, taken, frees_nameless) = Default::default();
        Ok(Self {
            module,
            drivers: module.drivers(),
            initial: module.initial_values(),
            names,
            nets,
            taken,
            frees_nameless,
        })
    }

    /// Returns the input that gives a free `net` its value.
    fn choice(&mut self, graph: &mut Graph, net: u64) -> Literal {
        let Some(names) = self.names.get(&net).map(Vec::as_slice).or(self.frees_nameless.then_some(&[])) else {
            return FALSE;
        };
        let known = Vec::from_iter(
            names.iter().filter_map(|name| graph.chosen.get(name).copied()).filter(|known| !self.taken.contains(known)),
        );
        let likeliest = known.iter().copied().max_by_key(|one| known.iter().filter(|other| *other == one).count());
        let input = likeliest.unwrap_or_else(|| {
            graph.inputs.push(graph.aig.input());
            graph.inputs[graph.inputs.len() - 1]
        });
        names.iter().for_each(|name| _ = graph.chosen.entry(name.clone()).or_insert(input));
        self.taken.insert(input);
        input
    }

    fn known(&self, bit: &Value) -> Option<Literal> {
        bit.as_u64().map_or(Some(Literal::of(bit == "1")), |net| self.nets.get(&net).copied())
    }

    /// Returns the literal of `bit`. The error names what cannot be modelled.
    pub fn literal(&mut self, graph: &mut Graph, bit: &'m Value) -> Result<Literal, String> {
        let (mut stack, mut registers, mut open) = (vec![bit], Vec::new(), HashSet::new());
        while let Some(&next) = stack.last() {
            let Some(net) = next.as_u64().filter(|net| !self.nets.contains_key(net)) else {
                stack.pop();
                continue;
            };
            let Some(&(cell, _, at)) = self.drivers.get(&net) else {
                let input = self.choice(graph, net);
                self.nets.insert(net, input);
                continue;
            };
            let operand = |port: &str| cell.connections.get(port).and_then(|bits| bits.get(at));
            let literal = match cell.r#type.as_str() {
                kind @ ("$_AND_" | "$_NOT_" | "$_BUF_" | "$buf") => {
                    let operands = Vec::from_iter(["A", "B"].into_iter().filter_map(operand));
                    let Some(known) = operands.iter().map(|bit| self.known(bit)).collect::<Option<Vec<_>>>() else {
                        if !open.insert(net) {
                            return Err("the model has a loop of logic".to_owned());
                        }
                        stack.extend(operands);
                        continue;
                    };
                    let all = known.into_iter().fold(TRUE, |all, one| graph.aig.and(all, one));
                    if kind == "$_NOT_" { !all } else { all }
                }
                "$initstate" => graph.is_first_step,
                "$anyseq" => self.choice(graph, net),
                "$_FF_" | "$ff" | "$anyinit" | "$anyconst" => {
                    let latch = graph.aig.latch(self.initial.get(&net) == Some(&true));
                    registers.push((latch, operand("D").unwrap_or(next)));
                    stack.splice(..0, operand("D"));
                    let start = if self.initial.contains_key(&net) { latch } else { self.choice(graph, net) };
                    graph.has_free_start |= start != latch && start != FALSE && cell.r#type != "$anyconst";
                    graph.aig.mux(graph.is_first_step, latch, start)
                }
                other => return Err(format!("bitmoth cannot follow a cell of the type `{other}`")),
            };
            self.nets.insert(net, literal);
        }
        registers.into_iter().for_each(|(latch, next)| graph.aig.drive(latch, self.known(next).unwrap_or(FALSE)));
        Ok(self.known(bit).unwrap_or(FALSE))
    }

    pub fn assumptions(&mut self, graph: &mut Graph) -> Result<Vec<Assumption<'m>>, String> {
        let mut found = Vec::new();
        for cell in self.module.cells.values().filter(|cell| cell.r#type == "$assume") {
            let mut port = |name: &str| {
                cell.connections
                    .get(name)
                    .and_then(|bits| bits.first())
                    .map_or(Ok(TRUE), |bit| self.literal(graph, bit))
            };
            let (holds, is_enabled) = (port("A")?, port("EN")?);
            found.push((source_of(&cell.attributes).unwrap_or_default(), graph.aig.or(holds, !is_enabled)));
        }
        Ok(found)
    }
}

impl Bench {
    /// Returns the commands that read the design as the task does, but leave each module a module.
    pub(super) fn reading_unflattened(&self) -> Vec<String> {
        let commands = self.reading.iter().flat_map(|line| line.split(';')).map(str::trim);
        let is_kept = |command: &&str| !command.starts_with("flatten") && *command != "rename -witness";
        commands.filter(is_kept).map(|command| command.replace(" -flatten", "")).collect()
    }

    /// Builds the task's model from single gates. The ports of every module keep their names.
    pub(super) async fn gates(&self, mutant: Option<&Mutant>, prover: &Prover<'_>) -> Result<Result<Modules, String>> {
        let preparing = self.preparing.iter().filter(|line| *line != "rename -witness").cloned().collect();
        let commands = [self.reading_unflattened(), lines("setattr -set keep 1 x:*"), preparing, lines(TO_GATES)];
        self.build(mutant, &commands.concat(), prover).await
    }

    /// Whether it is certain that no run satisfies the task's assumptions.
    pub async fn has_contradiction(&self, mutant: Option<&Mutant>, prover: &Prover<'_>) -> Result<bool> {
        if self.files.iter().all(|file| memchr::memmem::find(file.source.bytes(), b"assume").is_none()) {
            return Ok(false);
        }
        let Ok(modules) = self.gates(mutant, prover).await? else { return Ok(false) };
        let mut graph = Graph::new();
        let machine = Machine::new(&modules).map(|machine| Machine { frees_nameless: true, ..machine });
        let Ok(assumptions) = machine.and_then(|mut machine| machine.assumptions(&mut graph)) else { return Ok(false) };
        let is_legal = graph.always(assumptions.into_iter().map(|(_, holds)| holds));
        // A proof for all time has no depth, and may well assume that a run is short.
        let steps = if self.settings.mode == Mode::Bounded { self.settings.depth } else { 2 };
        let is_last_step = (1..steps).fold(TRUE, |before, _| {
            let after = graph.aig.latch(false);
            graph.aig.drive(after, before);
            after
        });
        let wanted = graph.aig.and(is_legal, is_last_step);
        Ok(matches!(
            solver::ask(&graph.question(wanted), Method::Unbounded, prover.limit, prover.cancel).await?,
            Answer::Never
        ))
    }
}
