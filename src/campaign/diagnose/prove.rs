//! Asks the prover about a survivor, under each set of parameters that the tests use: first at the ports of the
//! mutant's own module, and then at those of the design.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use indexmap::IndexSet;
use tokio::sync::OnceCell;
use tokio::task::block_in_place;

use super::hierarchy::ParameterValues;
use super::monitored_design::MonitoredDesign;
use super::no_difference;
use super::simulator_check::SimulatorCheck;
use crate::mutant::{Diagnosis, DiagnosisKind, Digest, Mutant, Source};
use crate::pool::{Lease, lock};
use crate::prover::rehearsal::{Outputs, Rehearsal};
use crate::prover::{Circuit, CircuitPair, Comparison, Prover};
use crate::store::attachments::ProverTest;
use crate::tools::{Inspector, Simulator, version_of};
use crate::verilog::instrument::protocol::Instance;
use crate::verilog::{Design, Outline, ParseContext};

/// What is computed once for one unchanged module under one set of parameters. An error says why a part is missing.
#[derive(Default)]
pub struct OriginalModule {
    circuit: OnceCell<Result<Circuit, String>>,
    rehearsed: OnceCell<Result<Outputs, String>>,
}

pub struct ProofSearch<'p> {
    pub monitored: &'p MonitoredDesign<'p>,
    pub design: &'p Design,
    pub sources: &'p [Arc<Source>],
    pub context: &'p ParseContext,
    pub outlines: Vec<Outline>,
    pub simulator: Simulator,
    pub time_limit: Duration,
    pub writes_tests: bool,
    /// The key is a digest of the module's name and of the text that the prover reads.
    pub originals: Mutex<HashMap<Digest, Arc<OriginalModule>>>,
}

/// What the prover has found for one module under one set of parameters.
enum ModuleResult {
    Same {
        /// The clause that says what the proof assumes of registers and resets. It is empty without a clock.
        assumption: String,
        /// No variable that the mutated statement assigns reaches an output.
        is_dead: bool,
    },
    Different(Option<ProverTest>),
    /// The text says why there is no answer.
    Undecided(String),
}

/// Returns a clause such as ` with W = 8; and with W = 16`, which is empty if there are no parameters.
fn with_parameters(sets: &[ParameterValues]) -> String {
    let set = |set: &ParameterValues| {
        set.iter().map(|(name, value)| format!("{name} = {value}")).collect::<Vec<_>>().join(", ")
    };
    if sets.iter().all(Vec::is_empty) {
        String::new()
    } else {
        format!(" with {}", sets.iter().map(set).collect::<Vec<_>>().join("; and with "))
    }
}

/// Returns the diagnosis for a proof. A proof that may hold only under the tests' `settings` is no equivalence.
async fn proved(claim: &str, settings: Option<String>) -> Diagnosis {
    if let Some(settings) = settings {
        let proof = Some(format!("Under the tests' parameters, {claim}"));
        return Diagnosis { proof, ..no_difference::untested_configuration(&settings) };
    }
    let equivalent = Diagnosis::new(DiagnosisKind::Equivalent, "proved equivalent", format!("Proved: {claim}"));
    Diagnosis { prover: version_of(Inspector::Synthesis.tool()).await, ..equivalent.with_nothing_to_prove() }
}

impl ProofSearch<'_> {
    /// Returns the modules at whose ports `mutant` can be proved, the inner first, each with its sets of parameters.
    fn levels(&self, mutant: &Mutant) -> Result<Vec<(usize, Vec<ParameterValues>)>, String> {
        let MonitoredDesign { monitors, hierarchy, mismatched_macro, .. } = self.monitored;
        if let Some(name) = mismatched_macro.get() {
            return Err(format!(
                "the prover can have one meaning of the macro `{name}`, and some test has another; if all tests agree on it, add it to `defines`"
            ));
        }
        let own = monitors.places.get(&mutant.id).and_then(|place| place.module);
        let holds_mutant =
            |top: &&Instance| own.is_none_or(|own| hierarchy.instances_of(own).any(|inner| top.holds(&inner.path)));
        let tops: IndexSet<_> = hierarchy.tops().filter(holds_mutant).map(|top| top.module).collect();
        // A proof for one of several tops would say nothing of the others.
        let only_top = tops.first().copied().filter(|_| tops.len() == 1);
        let level = |module: usize| {
            let sets = hierarchy.instances_of(module).map(|instance| hierarchy.parameters_of(instance));
            let sets: IndexSet<_> = sets.collect::<Option<_>>()?;
            (!sets.is_empty()).then(|| (module, Vec::from_iter(sets)))
        };
        let modules: IndexSet<_> = own.into_iter().chain(only_top).collect();
        let levels: Vec<_> = modules.into_iter().filter_map(level).collect();
        if levels.is_empty() {
            return Err("its module or the values of its parameters cannot be told".to_owned());
        }
        Ok(levels)
    }

    /// Adds to `diagnosis` what the prover finds, and returns the test that it has made, if any.
    pub async fn prove(
        &self,
        lease: &Lease,
        mutant: &Mutant,
        mut diagnosis: Diagnosis,
    ) -> Result<(Diagnosis, Option<ProverTest>)> {
        let with_mutant = |source: &Arc<Source>| {
            if source.path() == mutant.source.path() {
                Arc::new(Source::new(source.path(), mutant.apply()))
            } else {
                Arc::clone(source)
            }
        };
        let mutated =
            block_in_place(|| Design::parse(&self.sources.iter().map(with_mutant).collect::<Vec<_>>(), self.context));
        // Once the simulator has seen an output differ, no proof can count.
        let may_prove = diagnosis.finding != DiagnosisKind::NotDetected;
        let (mut test, mut remark) = (None, None);
        let levels = self
            .levels(mutant)
            .inspect_err(|cause| remark = Some(format!("No proof was tried: {cause}.")))
            .unwrap_or_default();
        for (module, sets) in levels {
            let (name, mut result) = (&self.monitored.monitors.modules[module].name, None);
            for parameters in &sets {
                result = Some(self.compare(lease, mutant, &mutated, (name, parameters), may_prove).await?);
                if !matches!(result, Some(ModuleResult::Same { .. })) {
                    break;
                }
            }
            match result {
                Some(ModuleResult::Same { assumption, is_dead }) => {
                    let claim = format!(
                        "no input makes an output of {name} differ{}{assumption}. The proof is two-valued, and is of the ports alone.",
                        with_parameters(&sets)
                    );
                    let place = self.monitored.monitors.places.get(&mutant.id);
                    let masking =
                        || no_difference::masking_settings(&self.monitored.hierarchy, place?, module, is_dead);
                    return Ok((proved(&claim, diagnosis.configuration.or_else(masking)).await, None));
                }
                Some(ModuleResult::Different(Some(found))) => {
                    remark =
                        Some(format!("Some inputs of {name} make an output differ, and a checked testbench has them."));
                    test = Some(found);
                }
                Some(ModuleResult::Different(None)) if test.is_none() => {
                    remark = Some(format!(
                        "There is no proof: the prover sees {name} differ, perhaps only by what registers start with, and has no test for it."
                    ));
                }
                Some(ModuleResult::Undecided(cause)) => {
                    _ = remark.get_or_insert(format!("There is no proof: {cause}."))
                }
                Some(ModuleResult::Different(None)) | None => {}
            }
        }
        (diagnosis.proof, diagnosis.has_test) = (remark, test.is_some());
        Ok((diagnosis, test))
    }

    /// Compares one module with and without the mutant, and has the simulator confirm the answer.
    async fn compare(
        &self,
        lease: &Lease,
        mutant: &Mutant,
        mutated: &Design,
        (module, parameters): (&str, &ParameterValues),
        may_prove: bool,
    ) -> Result<ModuleResult> {
        let texts = block_in_place(|| (self.design.formal(module, parameters), mutated.formal(module, parameters)));
        let (original, changed) = match texts {
            (Ok(original), Ok(changed)) if original.text == changed.text && original.doubt(&changed).is_none() => {
                return Ok(ModuleResult::Undecided("the prover would see no change".to_owned()));
            }
            (Ok(original), Ok(changed)) => (original, changed),
            (Err(cause), _) | (_, Err(cause)) => return Ok(ModuleResult::Undecided(cause)),
        };
        let (executor, simulator) = (self.monitored.executor, self.simulator);
        let prover = Prover { limit: self.time_limit, searches_unbounded: self.writes_tests, cancel: &executor.cancel };
        let cached = Arc::clone(lock(&self.originals).entry(Digest::of(&original.text).and(module)).or_default());
        let ours = match cached.circuit.get_or_try_init(|| prover.circuit(&original.text, module)).await? {
            Ok(circuit) => circuit,
            Err(cause) => return Ok(ModuleResult::Undecided(cause.clone())),
        };
        let theirs = prover.circuit(&changed.text, module).await?;
        let theirs = theirs.as_ref().map_err(|cause| format!("with the mutant, {cause}"));
        let pair = match theirs.and_then(|theirs| CircuitPair::new(ours, theirs, &original.resets)) {
            Ok(pair) => pair,
            Err(cause) => return Ok(ModuleResult::Undecided(cause)),
        };
        let place = self.monitored.monitors.places.get(&mutant.id);
        let is_shared = place.is_none_or(|place| place.module.is_none());
        let unproved_module = original.unproved_module.as_ref().filter(|_| is_shared);
        let used_outside =
            unproved_module.map(|other| format!("{other}, which lies outside {module}, may use the mutated code too"));
        let doubt = original.doubt(&changed).or(pair.doubt().map(str::to_owned)).or(used_outside);
        let check = SimulatorCheck { executor, simulator, outlines: &self.outlines, lease, mutant, module, parameters };
        let result = match prover.compare(&pair, may_prove && doubt.is_none()).await? {
            Comparison::Same => {
                let rehearsal = Rehearsal::of(ours, &original.resets);
                if let Some(cause) = check.objection(&rehearsal, &cached.rehearsed).await? {
                    return Ok(ModuleResult::Undecided(cause));
                }
                let resets: Vec<_> =
                    pair.resets.iter().map(|(name, level)| format!("`{name}` = {}", u8::from(*level))).collect();
                let reset = (!resets.is_empty()).then(|| format!(", after one cycle with {}", resets.join(" and ")));
                let assumption = match ours.clock {
                    Some(_) => format!(", whatever its registers start with{}", reset.unwrap_or_default()),
                    None => String::new(),
                };
                let is_dead = !place.iter().flat_map(|place| &place.targets).any(|name| ours.uses(name));
                ModuleResult::Same { assumption, is_dead }
            }
            Comparison::Different(Some(stimulus)) if self.writes_tests => {
                ModuleResult::Different(check.test(&pair, stimulus).await?)
            }
            Comparison::Different(_) => ModuleResult::Different(None),
            Comparison::Undecided => {
                let seconds = self.time_limit.as_secs_f64();
                ModuleResult::Undecided(format!("the prover has not decided within {seconds} s"))
            }
        };
        // Where the model is in doubt, only what the simulator has confirmed is worth saying.
        Ok(doubt
            .filter(|_| !matches!(result, ModuleResult::Different(Some(_))))
            .map_or(result, ModuleResult::Undecided))
    }
}
