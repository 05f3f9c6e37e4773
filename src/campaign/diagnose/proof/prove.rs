//! Asks the prover about a survivor, under each setting that the tests use: at the ports of the mutant's own module,
//! and at those of the design.

use std::sync::Arc;

use anyhow::Result;
use indexmap::IndexSet;

use super::comparison::{ModuleResult, MutantWork, ProofSearch};
use super::models::Instantiated;
use crate::campaign::diagnose::elaborated::Elaborated;
use crate::campaign::diagnose::no_difference;
use crate::mutant::{Diagnosis, DiagnosisKind, Mutant};
use crate::pool::Lease;
use crate::prover::Start;
use crate::store::attachments::ProverTest;
use crate::verilog::Place;
use crate::verilog::instrument::protocol::Instance;

/// Returns a clause such as ` with W = 8; and with W = 16`, which is empty if there are no parameters.
fn with_parameters(subjects: &[Arc<Instantiated>]) -> String {
    let set = |subject: &Arc<Instantiated>| {
        let all = subject.setting.parameters.iter().chain(&subject.setting.inner_parameters);
        Vec::from_iter(all.map(|(name, value)| format!("{name} = {value}"))).join(", ")
    };
    let sets: IndexSet<_> = subjects.iter().map(set).filter(|set| !set.is_empty()).collect();
    Vec::from_iter(sets.iter().map(|set| format!(" with {set}"))).join("; and")
}

/// Returns the clause that says what a proof assumes of registers and resets.
fn assuming(start: &Start) -> String {
    let resets: Vec<_> = start.resets.iter().map(|(name, level)| format!("`{name}` = {}", u8::from(*level))).collect();
    let reset = (!resets.is_empty()).then(|| format!(", after one cycle with {}", resets.join(" and ")));
    format!(", whatever its registers start with{}", reset.unwrap_or_default())
}

/// Joins the results of two settings. A proof needs both, and one setting that has the code is enough to test it.
fn joined(earlier: ModuleResult, later: ModuleResult) -> ModuleResult {
    use ModuleResult::{Same, Untouched};
    match (earlier, later) {
        (Same { start, is_dead, switched_off }, Same { start: other, is_dead: also_dead, switched_off: also_off }) => {
            Same { start: start.or(other), is_dead: is_dead && also_dead, switched_off: switched_off.and(also_off) }
        }
        (earlier, Untouched) => earlier,
        (_, later) => later,
    }
}

impl ProofSearch<'_> {
    /// Returns the modules at whose ports `mutant` can be proved, the inner first.
    fn levels(&self, mutant: &Mutant) -> Vec<usize> {
        let Elaborated { monitors, hierarchy, .. } = self.models.elaborated;
        let own = monitors.places.get(&mutant.id).and_then(|place| place.module);
        let holds_mutant =
            |top: &&Instance| own.is_none_or(|own| hierarchy.instances_of(own).any(|inner| top.holds(&inner.path)));
        let tops: IndexSet<_> = hierarchy.tops().filter(holds_mutant).map(|top| top.module).collect();
        // A proof for one of several tops would say nothing of the others.
        let only_top = tops.first().copied().filter(|_| tops.len() == 1);
        let modules: IndexSet<_> = own.into_iter().chain(only_top).collect();
        modules.into_iter().filter(|&module| hierarchy.is_instantiated(module)).collect()
    }

    /// Adds to `diagnosis` what the prover finds, and returns the test that it has made, if any.
    pub async fn prove(
        &self,
        lease: &Lease,
        mutant: &Mutant,
        mut diagnosis: Diagnosis,
    ) -> Result<(Diagnosis, Option<ProverTest>)> {
        let Elaborated { monitors, executor, .. } = self.models.elaborated;
        // Once the simulator has seen an output differ, no proof can count, and a test of the whole design is best.
        let may_prove = diagnosis.finding != DiagnosisKind::NotDetected;
        let mut levels = self.levels(mutant);
        if !may_prove {
            levels.reverse();
        }
        let (mut work, mut test, mut remark) = (MutantWork::new(self, lease, mutant), None, None);
        for module in levels {
            let (name, terms) = (&monitors.modules[module].name, &monitors.modules[module].terms);
            // A test of any other module would know nothing of the terms.
            let wants_test = self.writes_tests && *terms == executor.project.config.terms;
            if !may_prove && test.is_some() {
                continue;
            }
            let (subjects, mut result) = match self.models.settings_of(module) {
                Ok(subjects) => (subjects, ModuleResult::Untouched),
                Err(cause) => (Vec::new(), ModuleResult::Undecided(cause)),
            };
            for subject in &subjects {
                result = joined(result, work.compare(subject, may_prove, wants_test).await?);
                if !matches!(result, ModuleResult::Same { .. } | ModuleResult::Untouched) {
                    break;
                }
            }
            match result {
                ModuleResult::Same { start, is_dead, switched_off } => {
                    let (parameters, start) =
                        (with_parameters(&subjects), start.as_ref().map(assuming).unwrap_or_default());
                    let legal = if terms.assume.is_empty() { "" } else { " that `assume` allows" };
                    let counted = if terms.compare_when.is_empty() { "" } else { " while `compare_when` has it count" };
                    let claim = format!(
                        "no input{legal} makes an output of {name} differ{counted}{parameters}{start}. \
                         The proof is two-valued, and covers the ports and what the tests reach inside."
                    );
                    return Ok((self.proved(mutant, module, &claim, diagnosis, (is_dead, switched_off)), None));
                }
                ModuleResult::Different(Some(found)) => {
                    remark = Some(format!(
                        "Some inputs of {name} make an output differ, or an inner signal that is read from outside. \
                         A checked testbench has them."
                    ));
                    test = Some(found);
                }
                ModuleResult::Different(None) if !may_prove => {
                    remark = Some(format!("The prover has found no test of its own for {name}."));
                }
                ModuleResult::Different(None) if test.is_none() => {
                    remark = Some(format!(
                        "There is no proof: the prover sees {name} differ, perhaps only by what registers start with \
                         or in what is read from its inside, and has no test for it."
                    ));
                }
                ModuleResult::Undecided(cause) => _ = remark.get_or_insert(format!("There is no proof: {cause}.")),
                ModuleResult::Untouched => {
                    remark
                        .get_or_insert(format!("There is no proof: no test builds {} into {name}.", mutant.location()));
                }
                ModuleResult::Different(None) => {}
            }
        }
        let untried = || format!("No proof was tried: the tests have no one top module above {}.", mutant.location());
        (diagnosis.proof, diagnosis.has_test) = (Some(remark.unwrap_or_else(untried)), test.is_some());
        Ok((diagnosis, test))
    }

    /// Returns the diagnosis for a proof of the `claim` at the ports of `module`. A proof that may hold only in the
    /// tests' configuration is no equivalence.
    fn proved(
        &self,
        mutant: &Mutant,
        module: usize,
        claim: &str,
        before: Diagnosis,
        (is_dead, switched_off): (bool, Option<Place>),
    ) -> Diagnosis {
        let Elaborated { monitors, hierarchy, .. } = self.models.elaborated;
        let place = monitors.places.get(&mutant.id);
        let masking =
            || Some(no_difference::masking_settings(hierarchy, place?, module, is_dead)).filter(|all| !all.is_empty());
        let untested = match (before.configuration.map(|settings| vec![settings]).or_else(masking), switched_off) {
            (Some(settings), _) => no_difference::untested_configuration(&settings),
            (None, Some(code)) => {
                no_difference::never_elaborated(hierarchy, place.and_then(|place| place.module), &code)
            }
            (None, None) => {
                let equivalent =
                    Diagnosis::new(DiagnosisKind::Equivalent, "proved equivalent", format!("Proved: {claim}"));
                return Diagnosis {
                    prover: Some(self.models.yosys.version.clone()),
                    ..equivalent.with_nothing_to_prove()
                };
            }
        };
        Diagnosis { proof: Some(format!("Under the tests' parameters, {claim}")), ..untested }
    }
}
