//! Asks the prover about a survivor, under each set of parameters that the tests use: first at its own module's ports, and then at the design's.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::Result;
use tokio::sync::OnceCell;
use tokio::task::block_in_place;

use super::monitored_design::MonitoredDesign;
use super::no_difference;
use super::simulator_check::SimulatorCheck;
use crate::mutant::{Diagnosis, DiagnosisKind, Digest, Mutant, Source};
use crate::pool::Lease;
use crate::prover::rehearsal::{Outputs, Rehearsal};
use crate::prover::{Circuit, CircuitPair, Comparison, Prover};
use crate::store::attachments::ProverTest;
use crate::tools::{Inspector, Simulator, version_of};
use crate::verilog::{Design, Outline, ParseContext};

type Parameters = Vec<(String, String)>;

/// What is worked out once for one module of the original, under one set of parameters. An error says why it is lacking.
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
    /// By their texts.
    pub originals: Mutex<HashMap<Digest, Arc<OriginalModule>>>,
}

/// What has come of one module under one set of parameters.
enum ModuleResult {
    Same {
        assumption: String,
        /// No variable that the mutated statement assigns reaches an output.
        is_dead: bool,
    },
    Different(Option<ProverTest>),
    /// Why there is no answer.
    Undecided(String),
}

fn with_parameters(sets: &[Parameters]) -> String {
    let set =
        |set: &Parameters| set.iter().map(|(name, value)| format!("{name} = {value}")).collect::<Vec<_>>().join(", ");
    if sets.iter().all(Vec::is_empty) {
        String::new()
    } else {
        format!(" with {}", sets.iter().map(set).collect::<Vec<_>>().join("; and with "))
    }
}

impl ProofSearch<'_> {
    /// The modules at whose ports `mutant` can be proved, the nearer first, each with its sets of parameters.
    fn levels(&self, mutant: &Mutant) -> Result<Vec<(usize, Vec<Parameters>)>, String> {
        let monitored = self.monitored;
        if let Some(name) = monitored.mismatched_macro.get() {
            return Err(format!(
                "the prover can have one meaning of the macro `{name}`, and some test has another; if all tests agree on it, add it to `defines`"
            ));
        }
        let own = monitored.monitors.places.get(&mutant.id).and_then(|place| place.module);
        let tops: Vec<_> =
            monitored.instances.iter().filter(|instance| monitored.is_top(instance.module, &instance.path)).collect();
        let above = tops
            .iter()
            .filter(|top| own.is_none_or(|own| monitored.instances_of(own).any(|inner| top.holds(&inner.path))));
        let above: indexmap::IndexSet<_> = above.map(|top| top.module).collect();
        // A proof for one of several tops would say nothing of the others.
        let modules: indexmap::IndexSet<_> =
            own.into_iter().chain(above.first().copied().filter(|_| above.len() == 1)).collect();
        let level = |module: usize| {
            let sets = monitored
                .instances_of(module)
                .map(|instance| monitored.parameters_of(instance))
                .collect::<Option<indexmap::IndexSet<_>>>();
            Some((module, sets.filter(|sets| !sets.is_empty())?.into_iter().collect()))
        };
        Some(modules.into_iter().filter_map(level).collect::<Vec<_>>())
            .filter(|levels| !levels.is_empty())
            .ok_or_else(|| "its module or the values of its parameters cannot be told".to_owned())
    }

    /// Adds to `diagnosis` what the prover finds, and gives the test that it has made.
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
        // The simulator has seen these two differ, whatever a model of them says.
        let may_prove = diagnosis.finding != DiagnosisKind::NotDetected;
        let (mut test, mut remark) = (None, None);
        let levels = self
            .levels(mutant)
            .inspect_err(|cause| remark = Some(format!("No proof was tried: {cause}.")))
            .unwrap_or_default();
        for (module, sets) in levels {
            let (name, mut result) =
                (&self.monitored.monitors.modules[module].name, ModuleResult::Undecided(String::new()));
            for parameters in &sets {
                result = self.compare(lease, mutant, &mutated, (name, parameters), may_prove).await?;
                if !matches!(result, ModuleResult::Same { .. }) {
                    break;
                }
            }
            match result {
                ModuleResult::Same { assumption, is_dead } => {
                    let claim = format!(
                        "no input makes an output of {name} differ{}{assumption}. The proof is two-valued, and is of the ports alone.",
                        with_parameters(&sets)
                    );
                    let settings = diagnosis.configuration.or_else(|| {
                        no_difference::masking_settings(
                            self.monitored,
                            self.monitored.monitors.places.get(&mutant.id)?,
                            module,
                            is_dead,
                        )
                    });
                    let proved = match &settings {
                        Some(settings) => Diagnosis {
                            proof: Some(format!("Under the tests' parameters, {claim}")),
                            ..no_difference::untested_configuration(settings)
                        },
                        None => Diagnosis {
                            proof: Some(String::new()),
                            prover: version_of(Inspector::Synthesis.tool()).await,
                            ..Diagnosis::new(DiagnosisKind::Equivalent, "proved equivalent", format!("Proved: {claim}"))
                        },
                    };
                    return Ok((proved, None));
                }
                ModuleResult::Different(found) if found.is_some() || test.is_none() => {
                    remark = Some(match found {
                        Some(_) => {
                            format!("Some inputs of {name} make an output differ, and a checked testbench has them.")
                        }
                        None => format!(
                            "There is no proof: the prover sees {name} differ, perhaps only by what registers start with, and has no test for it."
                        ),
                    });
                    test = found;
                }
                ModuleResult::Different(_) => {}
                ModuleResult::Undecided(cause) => _ = remark.get_or_insert(format!("There is no proof: {cause}.")),
            }
        }
        (diagnosis.proof, diagnosis.has_test) = (remark, test.is_some());
        Ok((diagnosis, test))
    }

    async fn compare(
        &self,
        lease: &Lease,
        mutant: &Mutant,
        mutated: &Design,
        (module, parameters): (&str, &Parameters),
        may_prove: bool,
    ) -> Result<ModuleResult> {
        let (original, changed) =
            match block_in_place(|| (self.design.formal(module, parameters), mutated.formal(module, parameters))) {
                (Ok(original), Ok(changed)) if original.text == changed.text && original.doubt(&changed).is_none() => {
                    return Ok(ModuleResult::Undecided("the prover would see no change".to_owned()));
                }
                (Ok(original), Ok(changed)) => (original, changed),
                (Err(cause), _) | (_, Err(cause)) => return Ok(ModuleResult::Undecided(cause)),
            };
        let prover = Prover {
            limit: self.time_limit,
            searches_unbounded: self.writes_tests,
            cancel: &self.monitored.executor.cancel,
        };
        let cached = Arc::clone(
            self.originals
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .entry(Digest::of(&original.text).and(module))
                .or_default(),
        );
        let ours = match cached.circuit.get_or_try_init(|| prover.circuit(&original.text, module)).await? {
            Ok(circuit) => circuit,
            Err(cause) => return Ok(ModuleResult::Undecided(cause.clone())),
        };
        let theirs = prover.circuit(&changed.text, module).await?;
        let pair = match theirs
            .as_ref()
            .map_err(|cause| format!("with the mutant, {cause}"))
            .and_then(|theirs| CircuitPair::new(ours, theirs, &original.resets))
        {
            Ok(pair) => pair,
            Err(cause) => return Ok(ModuleResult::Undecided(cause)),
        };
        let place = self.monitored.monitors.places.get(&mutant.id);
        let is_shared = place.is_none_or(|place| place.module.is_none());
        let unproved_module = original.unproved_module.as_ref().filter(|_| is_shared);
        let doubt =
            original.doubt(&changed).or(pair.doubt().map(str::to_owned)).or(unproved_module
                .map(|other| format!("{other}, which lies outside {module}, may use the mutated code too")));
        let check = SimulatorCheck { proofs: self, lease, mutant, module, parameters };
        let result = match prover.compare(&pair, may_prove && doubt.is_none()).await? {
            Comparison::Same => {
                let rehearsal = Rehearsal::of(ours, &original.resets);
                if let Some(cause) = check.objection(&rehearsal, &cached.rehearsed).await? {
                    return Ok(ModuleResult::Undecided(cause));
                }
                let resets: Vec<_> =
                    pair.resets.iter().map(|(name, level)| format!("`{name}` = {}", u8::from(*level))).collect();
                let reset = if resets.is_empty() {
                    String::new()
                } else {
                    format!(", after one cycle with {}", resets.join(" and "))
                };
                let assumption = ours.clock.as_ref().map(|_| format!(", whatever its registers start with{reset}"));
                let mut targets = place.into_iter().flat_map(|place| &place.targets);
                ModuleResult::Same {
                    assumption: assumption.unwrap_or_default(),
                    is_dead: !targets.any(|name| ours.uses(name)),
                }
            }
            Comparison::Different(Some(stimulus)) if self.writes_tests => {
                ModuleResult::Different(check.test(&pair, stimulus).await?)
            }
            Comparison::Different(_) => ModuleResult::Different(None),
            Comparison::Undecided => ModuleResult::Undecided(format!(
                "the prover has not decided within {} s",
                self.time_limit.as_secs_f64()
            )),
        };
        // Where the model is in doubt, only what the simulator has confirmed is worth saying.
        Ok(doubt
            .filter(|_| !matches!(result, ModuleResult::Different(Some(_))))
            .map_or(result, ModuleResult::Undecided))
    }
}
