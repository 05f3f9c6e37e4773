//! Has the project's simulator confirm what the prover says, whether that is a difference or a proof.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::task::block_in_place;

use super::models::Model;
use crate::campaign::exec::{Executor, Slot, saved_tests};
use crate::campaign::oracle::reports_failure;
use crate::campaign::project::SAVED_TESTS;
use crate::mutant::{Digest, Mutant, Source};
use crate::pool::{Lease, lock};
use crate::prover::rehearsal::{self, Outputs, Rehearsal, first_disagreement};
use crate::prover::testbench::{self, Script, cocotb};
use crate::prover::{Circuit, CircuitPair, Difference};
use crate::store::attachments::ProverTest;
use crate::tools::case_hook::Runner;
use crate::tools::{Compilation, Simulator, text};
use crate::verilog::formal::{FormalDesign, Setting};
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

    /// Returns a test that shows the `difference` under the `setting`, if it passes the original and fails the mutant.
    /// It is for cocotb if the project uses that `runner`, and if cocotb can drive the module.
    pub async fn test(
        &self,
        (pair, difference): (&CircuitPair<'_>, &Difference),
        (formal, setting): (&FormalDesign, &Setting),
        runner: Option<Runner>,
    ) -> Result<Option<ProverTest>> {
        let Self { executor, simulator, mutant, module, outlines, .. } = *self;
        let (project, name, script) =
            (&*executor.project, format!("catch_{}", mutant.id), Script::of(pair, difference));
        let bug = text::plain(mutant.summary().as_bytes());
        let heading = format!("Fails if {module} has this bug, at {}:\n  {bug}", mutant.location());
        let with_simulator = format!("{heading}\n{}{}.", saved_tests::SIMULATOR, simulator.name);
        let text = testbench::verilog::write(&name, &with_simulator, pair, &formal.wiring, &script);
        let source = Arc::new(Source::new(format!("{name}.v"), text.clone().into_bytes()));
        let own = block_in_place(|| Design::parse(&[Arc::clone(&source)], &ParseContext::default())).outlines().pop();
        let compilation = |from: &Path| saved_tests::compilation(project, outlines, own.as_ref()?, from);
        let found = |text, is_cocotb, failure| ProverTest {
            name: name.clone(),
            text,
            module: module.to_owned(),
            failure,
            is_cocotb,
        };

        let path = project.config.folder.join(SAVED_TESTS).join(format!("{name}.py"));
        let file = project
            .config
            .name_of(&path)
            .filter(|_| setting.interfaces.is_empty() && setting.inner_parameters.is_empty());
        if let Some((runner, file)) = runner.zip(file)
            && let Some(mut compilation) = Path::new(&file).parent().and_then(compilation)
        {
            // The last file is the Verilog testbench, which served only to find the others.
            compilation.files.pop();
            compilation.top = Some(module.to_owned());
            let parameters = setting.parameters.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
            let text =
                cocotb::write(&name, &heading, &script, &cocotb::Build { compilation, parameters, simulator, runner });
            let command = saved_tests::cocotb_command(project, &path);
            if let Some(failure) =
                self.failure_of((file, &text), &command, ["TESTS=1 PASS=1", "AssertionError: "]).await?
            {
                return Ok(Some(found(text, true, failure)));
            }
        }
        let Some((build, run)) =
            compilation(&project.config.run_dir).map(|compilation| (simulator.commands)(&compilation))
        else {
            return Ok(None);
        };
        let failure =
            self.failure_of((source.path().to_owned(), &text), &format!("{build} && {run}"), ["PASS", "FAIL"]).await?;
        Ok(failure.map(|failure| found(text, false, failure)))
    }

    /// Runs the test in a file with this name and text. If it prints the word for a pass with the original, and that for
    /// a failure with the mutant, this returns the line from there on.
    async fn failure_of(
        &self,
        (name, text): (String, &str),
        command: &str,
        [pass, failure]: [&str; 2],
    ) -> Result<Option<String>> {
        let from = |printed: &str, word: &str| {
            let mut lines = printed.lines().map(|line| line.trim_start_matches([' ', '*']));
            lines.find(|line| line.starts_with(word)).map(str::to_owned)
        };
        let mut files = vec![(name, text.as_bytes().to_vec())];
        let passed = self.run(&files, command).await?;
        if from(&passed, pass).is_none() || passed.lines().any(reports_failure) {
            return Ok(None);
        }
        files.push((self.mutant.source.path().to_owned(), self.mutant.apply()));
        Ok(from(&self.run(&files, command).await?, failure))
    }
}
