//! Compares one model with and without a mutant. A proof counts only once the simulator has borne the model out.

use std::time::{Duration, Instant};

use anyhow::Result;
use tokio::task::block_in_place;

use super::models::{Instantiated, Model, Models};
use super::simulator_check::SimulatorCheck;
use crate::campaign::{Activity, Event};
use crate::mutant::Mutant;
use crate::pool::Lease;
use crate::prover::rehearsal::Rehearsal;
use crate::prover::{Circuit, CircuitPair, Comparison, Driving, Prover, Start};
use crate::store::attachments::ProverTest;
use crate::tools::Simulator;
use crate::tools::case_hook::Runner;
use crate::verilog::formal::{Change, FormalDesign, MutantMarkers, Refusal};
use crate::verilog::instrument::monitor::SEEN;
use crate::verilog::{Design, Outline, Place};

/// All that the work on every mutant shares.
pub struct ProofSearch<'p> {
    pub models: Models<'p>,
    pub outlines: Vec<Outline>,
    pub simulator: Simulator,
    /// This limits each search of the solver.
    pub time_limit: Duration,
    pub writes_tests: bool,
    /// The project's tests use this version of cocotb, and so should ours.
    pub cocotb: Option<Runner>,
}

/// What the prover has found for one module under one setting.
pub enum ModuleResult {
    Same {
        /// The proof assumes this of how the module starts. It is `None` for a module without registers.
        start: Option<Start>,
        /// Nothing that the mutant affects directly reaches an output.
        is_dead: bool,
        /// The mutant concerns this code, which the setting does not have or has switched off.
        switched_off: Option<Place>,
    },
    /// The setting has none of the code that the mutant changes.
    Untouched,
    Different(Option<ProverTest>),
    /// The text says why there is no answer.
    Undecided(String),
}

/// The prover's work on one mutant.
pub struct MutantWork<'w> {
    search: &'w ProofSearch<'w>,
    lease: &'w Lease,
    mutant: &'w Mutant,
    /// Each build is parsed with the mutant when it is first needed.
    mutated: Vec<Option<Design>>,
    /// The limit on all that is no search counts from here.
    started: Instant,
}

/// Ends a comparison with the reason in `result`, if that is an error.
macro_rules! or_undecided {
    ($result:expr) => {
        match $result {
            Ok(value) => value,
            Err(cause) => return Ok(ModuleResult::Undecided(cause.to_string())),
        }
    };
}

impl<'w> MutantWork<'w> {
    pub fn new(search: &'w ProofSearch<'w>, lease: &'w Lease, mutant: &'w Mutant) -> Self {
        let mutated = search.models.builds.iter().map(|_| None).collect();
        Self { search, lease, mutant, mutated, started: Instant::now() }
    }

    /// Says what the work is at, and returns the time that is left for it.
    async fn begin(&self, step: &'static str) -> Result<Duration, String> {
        let (models, location) = (&self.search.models, self.mutant.location());
        let activity = Some(Activity::Proof(self.mutant.id, step));
        models.elaborated.executor.events.send(Event::Worker { worker: self.lease.worker, activity }).await;
        let left = models.time_limit.checked_sub(self.started.elapsed());
        left.ok_or_else(|| {
            format!(
                "the work on it takes over {} s; `model_time` allows more ({location})",
                models.time_limit.as_secs()
            )
        })
    }

    /// Awaits `work` that has a limit of its own, and so is not counted.
    async fn uncounted<T>(&mut self, work: impl Future<Output = T>) -> T {
        let (before, result) = (Instant::now(), work.await);
        self.started += before.elapsed();
        result
    }

    fn check<'c>(&'c self, subject: &'c Instantiated, limit: Duration) -> SimulatorCheck<'c> {
        let ProofSearch { simulator, outlines, models, .. } = self.search;
        let (executor, module) = (models.elaborated.executor, &subject.setting.module);
        SimulatorCheck { executor, simulator, outlines, lease: self.lease, mutant: self.mutant, module, limit }
    }

    fn prover(&self) -> Prover<'w> {
        Prover { limit: self.search.time_limit, cancel: &self.search.models.elaborated.executor.cancel }
    }

    fn unset(&self) -> Option<bool> {
        (!self.search.simulator.is_four_state).then_some(false)
    }

    pub async fn compare(&mut self, subject: &Instantiated, may_prove: bool, wants_test: bool) -> Result<ModuleResult> {
        let (models, mutant, name) = (&self.search.models, self.mutant, &subject.setting.module);
        let build = &models.builds[subject.build];
        if !build.compiled.has_file(mutant.source.path()) {
            return Ok(ModuleResult::Undecided(format!(
                "no compiler was seen to read {} as it is",
                mutant.source.path()
            )));
        }
        or_undecided!(self.begin("Yosys reads the design").await);
        let model = or_undecided!(self.uncounted(models.model(subject)).await?);
        let mutated = match &mut self.mutated[subject.build] {
            Some(design) => design,
            empty => empty.insert(block_in_place(|| build.compiled.parse(Some(mutant)))?),
        };
        if let Some(problem) = mutated.problems.iter().find(|problem| problem.hides_code) {
            return Ok(ModuleResult::Undecided(format!(
                "bitmoth cannot read the mutant ({}:{})",
                problem.file, problem.line
            )));
        }
        let changes = block_in_place(|| build.design.changes(mutated));
        let place = models.elaborated.monitors.places.get(&mutant.id);
        let is_shared = place.is_none_or(|place| place.module.is_none()) || changes.len() > 1;
        let used_outside = is_shared.then(|| block_in_place(|| build.design.changed_outside(mutated, name))).flatten();
        let used_outside = used_outside.map(|place| format!("code outside {name} uses the mutated code too ({place})"));
        if !model.formal.has_any(&changes) {
            let left_out = model.refusals.first().map(Refusal::to_string).filter(|_| !changes.is_empty());
            return Ok(left_out.or(used_outside).map_or(ModuleResult::Untouched, ModuleResult::Undecided));
        }
        let with_mutant = |refusal: Refusal| format!("with the mutant, {refusal}");
        let changed = or_undecided!(models.formal_like(mutated, subject, model).map_err(with_mutant));
        let at_mutant = |cause: String| format!("{cause} ({})", mutant.location());
        let doubt = model.formal.doubt(&changed).map(at_mutant).or(used_outside);

        let (prover, left) = (self.prover(), or_undecided!(self.begin("Yosys reads the mutant").await));
        let circuit = or_undecided!(
            models.yosys.circuit(&changed, &changed.for_yosys, left, prover.cancel).await?.map_err(with_mutant)
        );
        let pair = or_undecided!(
            CircuitPair::new(&model.circuit, &circuit, &model.formal.resets, self.unset()).map_err(at_mutant)
        );
        let start = pair.assumed(&models.start(subject.module, &model.formal));
        or_undecided!(self.begin("the solver searches").await);
        let comparison = prover.compare(&pair, Some(&start).filter(|_| may_prove && doubt.is_none()), wants_test);
        let result = match self.uncounted(comparison).await? {
            Comparison::Same => {
                let switched_off = or_undecided!(self.confirm(subject, model, &changes, (&changed, &circuit)).await?);
                let points = &models.elaborated.monitors.dataflow.points;
                let is_used = |&point: &usize| point == SEEN || model.circuit.uses(&points[point].1);
                let is_dead = !place.iter().flat_map(|place| &place.starts).any(is_used);
                ModuleResult::Same {
                    start: Some(start).filter(|_| !model.circuit.registers.is_empty()),
                    is_dead,
                    switched_off,
                }
            }
            Comparison::Different(Some(difference)) if wants_test => {
                let left = or_undecided!(self.begin("the simulator checks a test").await);
                let check = self.check(subject, left);
                ModuleResult::Different(
                    check.test((&pair, &difference), (&model.formal, &subject.setting), self.search.cocotb).await?,
                )
            }
            Comparison::Different(_) => ModuleResult::Different(None),
            Comparison::Undecided(_) if !may_prove => ModuleResult::Different(None),
            Comparison::Undecided(cause) => ModuleResult::Undecided(cause.map_or_else(
                || format!("the prover has not decided within {} s", prover.limit.as_secs_f64()),
                at_mutant,
            )),
        };
        // Where the model is in doubt, only what the simulator has confirmed is worth saying.
        Ok(doubt
            .filter(|_| !matches!(result, ModuleResult::Different(Some(_))))
            .map_or(result, ModuleResult::Undecided))
    }

    /// Returns the circuit of `model` with its markers, and the stimuli that serve all of its mutants.
    async fn marked<'m>(&self, model: &'m Model) -> Result<&'m Result<(Circuit, Rehearsal), Refusal>> {
        let (models, prover, formal) = (&self.search.models, self.prover(), &model.formal);
        let make = async || {
            let marked = match models.yosys.circuit(formal, &formal.marked, models.time_limit, prover.cancel).await? {
                Ok(marked) => marked,
                Err(refusal) => return Ok(Err(refusal)),
            };
            let driving = Driving::of(&[&model.circuit, &marked], &formal.resets, self.unset());
            let mut rehearsal = block_in_place(|| Rehearsal::random(&marked, driving));
            // The old reader may have gone wrong anywhere between the mutant and an output.
            if !models.yosys.has_slang {
                rehearsal.reach(&prover, &marked, &Vec::from_iter(marked.markers.keys().copied())).await?;
            }
            Ok(Ok((marked, rehearsal)))
        };
        model.marked.get_or_try_init(make).await
    }

    /// Checks the model behind a proof where the `changes` are. Returns the code there that is switched off, if any.
    /// The error says why the proof does not count.
    async fn confirm(
        &mut self,
        subject: &Instantiated,
        model: &Model,
        changes: &[Change],
        mutated: (&FormalDesign, &Circuit),
    ) -> Result<Result<Option<Place>, String>> {
        if let Err(cause) = self.begin("the solver looks for inputs that reach it").await {
            return Ok(Err(cause));
        }
        let before = Instant::now();
        let (marked, mut rehearsal) = match self.marked(model).await? {
            Ok((marked, rehearsal)) => (marked, rehearsal.clone()),
            Err(refusal) => return Ok(Err(refusal.to_string())),
        };
        let (markers, prover) = (&model.formal.markers, self.prover());
        let MutantMarkers { required, terms, affected } = MutantMarkers::of(markers, changes);
        if let Some(&off) = affected.iter().find(|&&number| !marked.has_marker(number)) {
            return Ok(Ok(Some(markers[off].place.clone())));
        }
        rehearsal.reach(&prover, marked, &required).await?;
        for &number in required.iter().filter(|number| !rehearsal.reached.contains(number)) {
            let is_unreachable = rehearsal.unreachable.contains(&number) || !marked.has_marker(number);
            let cause = match (is_unreachable, self.search.models.yosys.has_slang) {
                (true, true) => continue,
                (true, false) => {
                    "no input reaches this code in the gates, which only a Yosys with slang is trusted to tell"
                        .to_owned()
                }
                (false, _) => format!(
                    "within {} s the solver has found no input that reaches this code, to check its model there",
                    prover.limit.as_secs_f64()
                ),
            };
            return Ok(Err(Refusal::at(markers[number].place.clone(), cause).to_string()));
        }
        rehearsal.reach(&Prover { limit: prover.limit / 4, ..prover }, marked, &terms).await?;
        self.started += before.elapsed();
        Ok(match self.begin("the simulator checks the proof").await {
            Ok(left) => self.check(subject, left).objection(&rehearsal, model, mutated).await?.map_or(Ok(None), Err),
            Err(cause) => Err(cause),
        })
    }
}
