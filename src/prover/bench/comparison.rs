//! Compares a mutant with the original inside a formal task, with its assumptions and without them.

use anyhow::Result;
use indexmap::IndexMap;
use tokio::task::block_in_place;

use super::hierarchy::BenchInstance;
use super::machine::{Graph, Machine};
use super::model::{Bench, Modules};
use crate::mutant::{Mutant, Wave, Waves};
use crate::prover::Prover;
use crate::prover::aig::{FALSE, Literal};
use crate::prover::solver::{self, Answer, Method};

/// The waves have at most this many steps and signals.
const MOST_STEPS: usize = 128;
const MOST_SIGNALS: usize = 32;
const LONGEST_SEARCH: usize = 2000;

/// The original's side of the comparisons in one task.
pub struct BenchModel {
    gates: Modules,
    /// The outputs of these instances are the design's.
    pub tops: Vec<BenchInstance>,
}

/// A run at whose end an output differs.
pub struct BenchDifference {
    /// The step counts from 0, as in SymbiYosys.
    pub step: usize,
    /// The first of the waves is that output, and the last column that step.
    pub waves: Waves,
}

pub enum BenchFinding {
    /// The run is the shortest that was found, and satisfies the assumptions.
    Differs(BenchDifference),
    /// Outputs differ only in runs that break an assumption. Without the ones at these files and lines, there is this.
    Forbidden(Vec<(String, u32)>, BenchDifference),
    /// Outputs differ only in the first step, in which registers may hold anything.
    OnlyAtStart,
    /// No output differs in any step, whatever the inputs of the task's top.
    Same,
    Undecided(String),
}

/// The values of all inputs in each step.
type Run = Vec<Vec<bool>>;

enum Search {
    Found(Run),
    Never,
    Undecided,
}

/// Both models in one graph.
struct Miter {
    graph: Graph,
    /// Each port has its name, whether it is an output, and its bits in both models.
    ports: Vec<(String, bool, [Vec<Literal>; 2])>,
    /// An assumption holds while the literal at its place is 1.
    assumptions: IndexMap<(String, u32), Literal>,
    differs: Literal,
}

impl Miter {
    fn new(original: &BenchModel, mutated: &Modules, mutant: &Mutant) -> Result<Self, String> {
        let (mut graph, mut assumptions) = (Graph::new(), IndexMap::<_, Literal>::new());
        let mut ports = Vec::new();
        for BenchInstance { path, inputs, outputs, .. } in &original.tops {
            let own = outputs.iter().map(|name| (name, true)).chain(inputs.iter().map(|name| (name, false)));
            ports.extend(own.map(|(name, is_output)| (format!("{path}{name}"), is_output, [Vec::new(), Vec::new()])));
        }
        for (side, modules) in [&original.gates, mutated].into_iter().enumerate() {
            let mut machine = Machine::new(modules)?;
            // The inputs come first, so that no other signal takes their place for having a name in common.
            for (name, _, bits) in ports.iter_mut().rev() {
                let wire = machine.module.netnames.get(name).ok_or(format!("the model has lost the port `{name}`"))?;
                bits[side] = wire.bits.iter().map(|bit| machine.literal(&mut graph, bit)).collect::<Result<_, _>>()?;
            }
            for ((file, line), holds) in machine.assumptions(&mut graph)? {
                let line = if side == 0 { line } else { mutant.original_line(file, line) };
                let known = assumptions.entry((file.to_owned(), line)).or_insert(holds);
                *known = graph.aig.and(*known, holds);
            }
        }
        assumptions.sort_keys();
        let outputs = ports.iter().filter(|(_, is_output, _)| *is_output);
        let differs =
            outputs.flat_map(|(_, _, [ours, theirs])| ours.iter().zip(theirs)).fold(FALSE, |any, (our, their)| {
                let differs = graph.aig.xor(*our, *their);
                graph.aig.or(any, differs)
            });
        Ok(Self { graph, ports, assumptions, differs })
    }

    /// Looks for the shortest run that ends with `goal`, and satisfies the assumptions at these positions.
    async fn search(&mut self, goal: Literal, assumed: &[usize], depth: usize, prover: &Prover<'_>) -> Result<Search> {
        let is_legal = self.graph.always(assumed.iter().map(|&at| self.assumptions[at]));
        let wanted = self.graph.aig.and(goal, is_legal);
        let question = block_in_place(|| self.graph.question(wanted));
        let ask = |method, share| solver::ask(&question, method, prover.limit / share, prover.cancel);
        // Each method settles most of what it ever will at once, so all get a short turn before any gets a long one.
        let turns = [
            (Method::Bounded(4), 10),
            (Method::Equivalence, 10),
            (Method::Bounded(depth), 4),
            (Method::Equivalence, 2),
            (Method::Unbounded, 2),
            (Method::Bounded(LONGEST_SEARCH), 4),
        ];
        for (method, share) in turns {
            match ask(method, share).await? {
                Answer::Never => return Ok(Search::Never),
                Answer::Sometimes(Some(run)) if matches!(method, Method::Unbounded) => {
                    let shorter = ask(Method::Bounded(run.len()), 4).await?;
                    return Ok(Search::Found(if let Answer::Sometimes(Some(shorter)) = shorter {
                        shorter
                    } else {
                        run
                    }));
                }
                Answer::Sometimes(Some(run)) => return Ok(Search::Found(run)),
                Answer::Sometimes(None) | Answer::Undecided => {}
            }
        }
        Ok(Search::Undecided)
    }

    /// Takes a `run` to the `goal` that ignores the assumptions, and puts back each that still leaves such a run.
    /// Returns the last run, and the places of the assumptions that stand in its way.
    async fn lift_fewest(
        &mut self,
        goal: Literal,
        mut run: Run,
        depth: usize,
        prover: &Prover<'_>,
    ) -> Result<(Run, Vec<(String, u32)>)> {
        let (mut assumed, mut lifted) = (Vec::new(), Vec::new());
        for (at, (place, holds)) in self.assumptions.clone().into_iter().enumerate() {
            assumed.push(at);
            if self.graph.aig.simulate(&run).iter().all(|values| holds.value_in(values)) {
                continue;
            }
            match self.search(goal, &assumed, depth, prover).await? {
                Search::Found(other) => run = other,
                Search::Never | Search::Undecided => lifted.extend(assumed.pop().map(|_| place)),
            }
        }
        Ok((run, lifted))
    }

    /// Returns `None` unless the `run` does end with a difference.
    fn difference(&self, run: &[Vec<bool>], instance: &str) -> Option<BenchDifference> {
        let steps = self.graph.aig.simulate(run);
        let (step, skipped) = (steps.len() - 1, steps.len().saturating_sub(MOST_STEPS));
        let values = |bits: &[Literal]| {
            let digits = |values: &Vec<bool>| {
                bits.iter().rev().map(|bit| if bit.value_in(values) { '1' } else { '0' }).collect()
            };
            Vec::<String>::from_iter(steps[skipped..].iter().map(digits))
        };
        let mut signals = Vec::from_iter(self.ports.iter().map(|(name, is_output, [ours, theirs])| {
            let (original, mutant) = (values(ours), values(theirs));
            let rank = (!*is_output || original.last() == mutant.last(), *is_output);
            (rank, Wave { name: name.clone(), mutant: if mutant == original { Vec::new() } else { mutant }, original })
        }));
        signals.sort_by_key(|(rank, _)| *rank);
        signals.first().filter(|((is_same, _), _)| !is_same)?;
        let signals = signals.into_iter().map(|(_, wave)| wave).take(MOST_SIGNALS).collect();
        Some(BenchDifference { step, waves: Waves::of_steps(instance, skipped..step + 1, signals) })
    }
}

impl Bench {
    pub async fn model(&self, tops: Vec<BenchInstance>, prover: &Prover<'_>) -> Result<Result<BenchModel, String>> {
        Ok(self.gates(None, prover).await?.map(|gates| BenchModel { gates, tops }))
    }

    /// Compares the `original` with this task's model of the `mutant`. The `builder` limits Yosys.
    pub async fn compare(
        &self,
        original: &BenchModel,
        mutant: &Mutant,
        (builder, prover): (&Prover<'_>, &Prover<'_>),
    ) -> Result<BenchFinding> {
        if self.settings.has_constraint_file {
            return Ok(BenchFinding::Undecided(format!("bitmoth does not read the `smtc` file of `{}`", self.task)));
        }
        let gates = self.gates(Some(mutant), builder).await?;
        let mut miter = match gates.and_then(|gates| block_in_place(|| Miter::new(original, &gates, mutant))) {
            Ok(miter) => miter,
            Err(cause) => return Ok(BenchFinding::Undecided(cause)),
        };
        let (depth, all) = (self.settings.depth as usize, Vec::from_iter(0..miter.assumptions.len()));
        let undecided =
            || BenchFinding::Undecided(format!("the prover has not decided within {} s", prover.limit.as_secs_f64()));
        // Before a reset has had its step, registers hold what no property is expected to speak of.
        let counts = if miter.graph.has_free_start { !miter.graph.is_first_step } else { !FALSE };
        let goal = miter.graph.aig.and(miter.differs, counts);
        let (run, lifted) = match miter.search(goal, &all, depth, prover).await? {
            Search::Found(run) => (run, Vec::new()),
            Search::Undecided => return Ok(undecided()),
            Search::Never => {
                match if all.is_empty() { Search::Never } else { miter.search(goal, &[], depth, prover).await? } {
                    Search::Found(run) => miter.lift_fewest(goal, run, depth, prover).await?,
                    Search::Undecided => return Ok(undecided()),
                    Search::Never => {
                        let at_start = miter.graph.aig.and(miter.differs, !counts);
                        let found = matches!(miter.search(at_start, &[], 1, prover).await?, Search::Found(_));
                        return Ok(if found { BenchFinding::OnlyAtStart } else { BenchFinding::Same });
                    }
                }
            }
        };
        Ok(match miter.difference(&run, &self.task) {
            Some(difference) if lifted.is_empty() => BenchFinding::Differs(difference),
            Some(difference) => BenchFinding::Forbidden(lifted, difference),
            None => BenchFinding::Undecided("the solver's run shows no difference".to_owned()),
        })
    }
}
