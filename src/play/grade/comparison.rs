//! Compares a design with the reference beyond the rows that the player sees: with the prover if it can read both,
//! and otherwise in the simulator, on random inputs.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::task::block_in_place;
use tokio_util::sync::CancellationToken;

use super::model::Model;
use super::runner::ToolRunner;
use super::trace::{self, Traced};
use crate::mutant::{Digest, Waves, hexadecimal};
use crate::play::Task;
use crate::pool::Priority;
use crate::prover::yosys::Yosys;
use crate::prover::{Circuit, Comparison, Prover};
use crate::tools::Simulator;
use crate::verilog::formal::terms::Terms;
use crate::verilog::formal::{Harness, Subject};
use crate::verilog::sanitise::Sanitised;

const MODEL_TIME: Duration = Duration::from_secs(30);
/// Each of the prover's methods gets this long, unless the designs are known to differ.
const PROOF_TIME: Duration = Duration::from_secs(2);
/// A design that reads what it has never set is tried with all such bits 0, all 1, and at random.
const POWER_UPS: u64 = 3;

#[derive(Debug)]
pub enum Likeness {
    /// No legal inputs tell the two apart.
    Proved,
    /// None of the inputs that were tried does.
    Tested,
    /// Neither the prover nor the probe can read the reference.
    Unchecked,
    /// The `waves` end where the design is wrong. That `is_certain` unless it depends on how the design powers up.
    Differs { summary: String, waves: Option<Waves>, is_certain: bool },
}

fn differs_in(waves: Waves, is_certain: bool) -> Likeness {
    let remark = if is_certain { "" } else { ", for some values of what it never sets" };
    let values =
        waves.signals.iter().filter_map(|wave| Some((wave, &wave.original[waves.mark], wave.mutant.get(waves.mark)?)));
    let wrong = values.filter(|(_, expected, actual)| !trace::fits(expected, actual));
    let wrong = wrong.map(|(wave, expected, actual)| {
        format!("{} is {}, expected {}", wave.name, hexadecimal(actual), hexadecimal(expected))
    });
    let summary = format!("the design is wrong on other inputs{remark}: {}", Vec::from_iter(wrong).join("; "));
    Likeness::Differs { summary, waves: Some(waves.around_mark(usize::MAX, 0)), is_certain }
}

impl ToolRunner {
    /// Returns the prover's model of `design`, if it can make one.
    async fn model(&self, task: &Task, design: &Sanitised, terms: &Terms) -> Result<Arc<Option<Model>>> {
        let (Some(boundary), yosys) = (task.boundary(), Yosys::required().await?) else { return Ok(Arc::new(None)) };
        let (setting, harness) = (&boundary.setting, &Harness::default());
        let make = async {
            let _lease = self.pool.lease(Priority::Queued).await;
            let subject = Subject { setting, harness, terms, left_out: &[], has_slang: yosys.has_slang };
            let Ok(formal) = block_in_place(|| design.parsed().formal(&subject)) else { return Ok(None) };
            let circuit = yosys.circuit(&formal, &formal.for_yosys, MODEL_TIME, &CancellationToken::new()).await?;
            Ok(circuit.ok().map(|circuit| Model { circuit, resets: formal.resets }))
        };
        // A refusal may come from a busy machine, so it is not remembered.
        self.models.get(Digest::of(design.text()).and(format!("{setting:?} {terms:?}")), make, Option::is_some).await
    }

    pub async fn reference_model(&self, task: &Task) -> Result<Arc<Option<Model>>> {
        self.model(task, &task.reference, &task.terms).await
    }

    pub async fn compare(&self, task: &Task, design: &Sanitised) -> Result<Likeness> {
        let no_terms = Terms::default();
        let (reference, own) = tokio::try_join!(self.reference_model(task), self.model(task, design, &no_terms))?;
        match (&*reference, &*own) {
            (Some(reference), Some(own)) if reference.circuit.has_pins_of(&own.circuit) => {
                self.prove(task, reference, &own.circuit).await
            }
            _ => self.compare_by_simulation(task, self.simulator_for(task), design).await,
        }
    }

    async fn prove(&self, task: &Task, reference: &Model, design: &Circuit) -> Result<Likeness> {
        let _lease = self.pool.lease(Priority::Queued).await;
        let (prover, pair) = (Prover { limit: PROOF_TIME, cancel: &CancellationToken::new() }, reference.with(design));
        match prover.compare_ports(&pair).await? {
            Comparison::Same => return Ok(Likeness::Proved),
            Comparison::Undecided(_) => return Ok(Likeness::Tested),
            Comparison::Different(Some(found)) if found.is_definite => {
                return Ok(differs_in(pair.waves(&task.top, &found), true));
            }
            // An `x` spreads further in a model than in hardware, so it counts only if some real value is wrong.
            Comparison::Different(_) => {}
        }
        for seed in 0..POWER_UPS {
            let design = design.powered_up(seed);
            let pair = reference.with(&design);
            if let Comparison::Different(Some(found)) = prover.compare_ports(&pair).await? {
                return Ok(differs_in(pair.waves(&task.top, &found), false));
            }
        }
        Ok(Likeness::Tested)
    }

    pub async fn compare_by_simulation(
        &self,
        task: &Task,
        simulator: Simulator,
        design: &Sanitised,
    ) -> Result<Likeness> {
        let Some(testbench) = trace::random_testbench(task) else { return Ok(Likeness::Unchecked) };
        Ok(match self.trace(task, simulator, design, &testbench).await? {
            Traced::Impossible => Likeness::Unchecked,
            Traced::Waves { waves, .. } if waves.differ() => differs_in(waves, true),
            Traced::Waves { ends_early: false, .. } => Likeness::Tested,
            Traced::Waves { .. } | Traced::DesignFails => {
                let summary = "on other inputs the design hangs or stops the simulation, or it lacks the task's ports or parameters";
                Likeness::Differs { summary: summary.to_owned(), waves: None, is_certain: false }
            }
        })
    }
}
