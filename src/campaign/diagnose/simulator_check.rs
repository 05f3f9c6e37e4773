//! Has the project's simulator confirm what the prover says, whether that is a difference or a proof.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::task::block_in_place;

use super::models::Model;
use crate::campaign::exec::{Executor, Slot, saved_tests};
use crate::campaign::oracle::reports_failure;
use crate::mutant::{Digest, Mutant, Source};
use crate::pool::{Lease, lock};
use crate::prover::rehearsal::{self, Outputs, Rehearsal, first_disagreement};
use crate::prover::{Circuit, CircuitPair, Difference, testbench};
use crate::store::attachments::ProverTest;
use crate::tools::{Compilation, Simulator, text};
use crate::verilog::formal::FormalDesign;
use crate::verilog::{Design, Outline, ParseContext};

/// Simulates one module on its own, with and without a mutant.
pub struct SimulatorCheck<'t> {
    pub executor: &'t Executor,
    pub simulator: Simulator,
    pub outlines: &'t [Outline],
    pub lease: &'t Lease,
    pub mutant: &'t Mutant,
    pub module: &'t str,
    /// Each build and its runs may take this long.
    pub limit: Duration,
}

impl SimulatorCheck<'_> {
    async fn run(&self, files: &[(String, Vec<u8>)], command: &str) -> Result<String> {
        let mut workspace = self.executor.workspaces.get(self.lease, Slot::Plain).await?;
        self.executor.run_own_testbench(&mut workspace, files, command, self.limit).await
    }

    /// Simulates the `formal` design on the stimuli of the `rehearsal`, and requires its `circuit` to do the same.
    async fn rehearse(
        &self,
        rehearsal: &Rehearsal,
        formal: &FormalDesign,
        circuit: &Circuit,
    ) -> Result<Result<Outputs, String>> {
        let sources = [
            ("bitmoth_design.sv", formal.for_simulator.clone()),
            ("bitmoth_bench.sv", rehearsal.testbench(circuit, &formal.wiring)),
        ];
        let (files, top) =
            (sources.iter().map(|(name, _)| (*name).to_owned()).collect(), Some(rehearsal::NAME.to_owned()));
        let (build, run) = (self.simulator.commands)(&Compilation { files, top, ..Compilation::default() });
        let stimuli =
            rehearsal.files(circuit).enumerate().map(|(at, text)| (format!("bitmoth_stimulus_{at:06}"), text));
        let folder = &self.executor.project.config.run_dir;
        let files = sources.into_iter().map(|(name, text)| (name.to_owned(), text)).chain(stimuli);
        let files: Vec<_> =
            files.map(|(name, text)| (folder.join(name).to_string_lossy().into_owned(), text.into_bytes())).collect();
        let each = format!("mv $file {} && {run} || exit", rehearsal::STIMULUS_FILE);
        let printed = self.run(&files, &format!("{build} && for file in bitmoth_stimulus_*; do {each}; done")).await?;
        let (module, place) = (self.module, &formal.place);
        let Some(seen) = rehearsal.seen(&printed) else {
            let error = printed.lines().find(|line| ["rror", "sorry"].iter().any(|word| line.contains(word)));
            let cause = error.map_or(" within `model_time`".to_owned(), |line| format!(": {}", text::excerpt(line)));
            return Ok(Err(format!(
                "the simulator cannot run {module} alone, to check the prover's model{cause} ({place})"
            )));
        };
        let (expected, _) = block_in_place(|| rehearsal.expected(circuit));
        Ok(match first_disagreement(circuit, [&expected, &seen], |_, value, seen| seen == Some(!value)) {
            Some(output) => {
                Err(format!("the simulator gives `{output}` of {module} another value than Yosys's gates do ({place})"))
            }
            None => Ok(seen),
        })
    }

    /// Checks a proof against the simulator, and returns the reason not to believe it, if there is one.
    pub async fn objection(
        &self,
        rehearsal: &Rehearsal,
        model: &Model,
        mutated: (&FormalDesign, &Circuit),
    ) -> Result<Option<String>> {
        let digest = rehearsal.files(&model.circuit).fold(Digest::of(""), Digest::and);
        let cached = Arc::clone(lock(&model.rehearsed).entry(digest).or_default());
        let ours = match cached.get_or_try_init(|| self.rehearse(rehearsal, &model.formal, &model.circuit)).await? {
            Ok(seen) => seen,
            Err(cause) => return Ok(Some(cause.clone())),
        };
        let theirs = match self.rehearse(rehearsal, mutated.0, mutated.1).await? {
            Ok(seen) => seen,
            Err(cause) => return Ok(Some(format!("with the mutant, {cause}"))),
        };
        // The gates know less than the simulator does, so the two simulations are compared as well.
        let (_, counts) = block_in_place(|| rehearsal.expected(&model.circuit));
        let differs = |[run, cycle, bit]: [usize; 3], value, other| counts[run][cycle][bit] && other != Some(value);
        Ok(first_disagreement(&model.circuit, [ours, &theirs], differs).map(|output| {
            format!(
                "the simulator sees `{output}` of {} differ where the prover does not ({})",
                self.module, model.formal.place
            )
        }))
    }

    /// Returns a testbench that shows the `difference`, if it passes the original and fails the mutant.
    pub async fn test(
        &self,
        pair: &CircuitPair<'_>,
        formal: &FormalDesign,
        difference: &Difference,
    ) -> Result<Option<ProverTest>> {
        let Self { executor, simulator, mutant, module, outlines, .. } = *self;
        let name = format!("catch_{}", mutant.id);
        let heading = format!(
            "Fails if {module} has this bug, at {}:\n  {}\n{}{}.",
            mutant.location(),
            text::plain(mutant.summary().as_bytes()),
            saved_tests::SIMULATOR,
            simulator.name
        );
        let text = testbench::write(&name, &heading, pair, &formal.wiring, difference);
        let source = Arc::new(Source::new(format!("{name}.v"), text.clone().into_bytes()));
        let own = block_in_place(|| Design::parse(&[Arc::clone(&source)], &ParseContext::default())).outlines().pop();
        let Some((build, run)) =
            own.and_then(|own| saved_tests::commands(&executor.project, outlines, simulator, &own))
        else {
            return Ok(None);
        };
        let (mut files, command) =
            (vec![(source.path().to_owned(), source.bytes().to_vec())], format!("{build} && {run}"));
        let passed = self.run(&files, &command).await?;
        if !passed.lines().any(|line| line == "PASS") || passed.lines().any(reports_failure) {
            return Ok(None);
        }
        files.push((mutant.source.path().to_owned(), mutant.apply()));
        let failed = self.run(&files, &command).await?;
        Ok(failed.lines().find(|line| line.starts_with("FAIL")).map(|failure| ProverTest {
            name,
            text,
            module: module.to_owned(),
            failure: failure.to_owned(),
        }))
    }
}
