//! Works out why each survivor survived: first from simulations, which are quick, and then with the prover.

mod difference;
mod elaborated;
mod first_difference;
mod first_run;
mod formal;
mod hierarchy;
mod monitored_design;
mod no_difference;
mod observe;
mod proof;
mod queue;
mod structure;
mod trace;
mod waves;

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::Result;
use formal::{FormalSearch, Setup};
use futures_util::future::try_join_all;
use monitored_design::MonitoredDesign;
use proof::{Models, ProofSearch, builds};
pub use queue::Audit;
use queue::DiagnosisQueue;
use tokio::sync::watch;
use tokio::task::block_in_place;

use crate::campaign::baseline::Baseline;
use crate::campaign::exec::{Executor, JobContext};
use crate::campaign::inputs::design_files;
use crate::campaign::results::{MutantStatus, Regression, sources_of};
use crate::campaign::schedule::CachedBaseline;
use crate::campaign::{Event, Events, Phase};
use crate::mutant::{Diagnosis, Mutant, MutantId, Verdict};
use crate::prover::{self, yosys};
use crate::tools::ICARUS;
use crate::tools::case_hook::Runner;
use crate::tools::text::counted;
use crate::verilog::Design;

/// Whether `entry` is a survivor that has no diagnosis yet or, if the job `proves`, still waits for the prover.
pub fn is_due(entry: &MutantStatus, proves: bool) -> bool {
    let is_finished = |diagnosis: &Diagnosis| !proves || diagnosis.proof.is_some() && !diagnosis.is_outdated();
    entry.verdict() == Verdict::Survived && !entry.diagnosis().is_some_and(is_finished)
}

/// Returns the diagnosis of `entry` that the prover can go on from, if it has one.
pub fn unfinished(entry: &MutantStatus) -> Option<Diagnosis> {
    entry.diagnosis().filter(|diagnosis| diagnosis.proof.is_none() && !diagnosis.is_outdated()).cloned()
}

/// Whether a job with this time for each search would prove anything on this machine.
pub fn can_prove(proof_time: Duration) -> bool {
    !proof_time.is_zero() && prover::missing_tools().is_none()
}

pub struct DiagnosisJob {
    pub context: JobContext,
    /// Each mutant comes with the diagnosis that it has so far.
    pub mutants: Vec<(Arc<Mutant>, Option<Diagnosis>)>,
    /// The time limit for each search of the prover. With zero, nothing is proved.
    pub proof_time: Duration,
    /// The time limit for the rest of the prover's work on one mutant.
    pub model_time: Duration,
    /// The mutant that the user is looking at, which goes first.
    pub focus: watch::Receiver<Option<MutantId>>,
    /// The job uses this baseline if its inputs are still current.
    pub cached_baseline: Option<CachedBaseline>,
}

impl DiagnosisJob {
    pub async fn run(self) -> Result<()> {
        self.diagnose_all(None).await
    }

    /// Tests the prover on mutants that a test has caught. Nothing is stored, since only survivors have diagnoses.
    pub async fn audit(mut self) -> Result<Audit> {
        let audit = Mutex::new(Audit::default());
        self.mutants.iter_mut().for_each(|(_, known)| *known = Some(Diagnosis::unknown("it was caught")));
        self.diagnose_all(Some(&audit)).await?;
        let audit = audit.into_inner().unwrap_or_else(PoisonError::into_inner);
        anyhow::ensure!(
            audit.tried > 0,
            "the prover could not be given any killed mutant; `bitmoth diagnose` says why"
        );
        Ok(audit)
    }

    async fn diagnose_all(self, audit: Option<&Mutex<Audit>>) -> Result<()> {
        let Self { context, mutants, proof_time, model_time, focus, cached_baseline } = self;
        let (project, events) = (Arc::clone(&context.project), context.events.clone());
        let survivors: Vec<_> = mutants.iter().map(|(mutant, _)| Arc::clone(mutant)).collect();
        let mut sources = sources_of(survivors.iter().map(Arc::as_ref));
        let database = project.database(&mut Vec::new())?;
        // The probe that tells which simulator runs the design has to go in a module.
        if !sources.iter().any(|source| memchr::memmem::find(source.bytes(), b"endmodule").is_some()) {
            let others =
                project.config.targets.iter().filter(|name| !sources.iter().any(|source| source.path() == *name));
            sources.extend(others.map(|name| project.source(name)).collect::<Result<Vec<_>>>()?);
        }
        events.send(Event::Undiagnosed(mutants.len())).await;
        let executor = block_in_place(|| Executor::open(context, "diagnose", &sources))?;
        let regression = block_in_place(|| Regression::of(&project, Some(&database)))?;
        let baseline = match cached_baseline.filter(|known| known.holds(&regression)) {
            Some(known) => known.baseline,
            None => Arc::new(Baseline::measure(&executor, &sources).await?),
        };
        baseline.apply_to(&executor)?;

        events.send(Event::Phase(Phase::AddingMonitors)).await;
        let simulator = baseline.simulator().unwrap_or(ICARUS);
        let project = project.having_seen(&baseline.observed);
        let mut context = project.config.parser_context();
        context.defines.push(simulator.own_macro.to_owned());
        let files = block_in_place(|| project.sources(&design_files(&project)?))?;
        let design = block_in_place(|| Design::parse(&files, &context));
        let monitored = MonitoredDesign::build(&executor, &baseline, &design, &survivors).await?;
        let has_formal_test = baseline.has_formal_test();
        let can_use_prover = monitored.is_ok() || has_formal_test;
        let yosys = if proof_time.is_zero() || !can_use_prover { None } else { find_yosys(&events).await };
        let proofs = monitored.as_ref().ok().zip(yosys).map(|(monitored, yosys)| {
            let builds =
                block_in_place(|| builds::parse(baseline.compiled.clone(), &monitored.design, &files, &context))?;
            let models = Models {
                elaborated: &monitored.design,
                builds,
                yosys,
                time_limit: model_time,
                settings: Mutex::default(),
            };
            let (outlines, writes_tests) = (design.outlines(), audit.is_none());
            let cocotb =
                baseline.tests.iter().filter_map(|test| test.facts.runner).find(|runner| *runner != Runner::Pytest);
            anyhow::Ok(ProofSearch { models, outlines, simulator, time_limit: proof_time, writes_tests, cocotb })
        });
        let proofs = proofs.transpose()?;
        let (yosys, only_proves) =
            (yosys.filter(|_| has_formal_test), baseline.tests.iter().all(|test| baseline.proves(test.position)));
        let setups = match yosys {
            Some(_) => {
                Setup::all(&executor, &baseline, &survivors, (model_time, only_proves || monitored.is_ok())).await?
            }
            None => Vec::new(),
        };
        let formal = yosys
            .map(|yosys| FormalSearch::new(&executor, &baseline, &setups, yosys, (proof_time, model_time)))
            .transpose()?;

        events.send(Event::Phase(Phase::Diagnosing)).await;
        let run_count = || monitored.as_ref().map_or(0, MonitoredDesign::run_count);
        let runs_before = run_count();
        let queue = DiagnosisQueue {
            executor: &executor,
            monitored: monitored.as_ref(),
            proofs,
            formal,
            baseline: &baseline,
            versions: regression.versions,
            waiting: Mutex::new(mutants),
            focus,
            database: Mutex::new(database),
            current_inputs: regression.current,
            audit,
        };
        try_join_all((0..executor.pool.size()).map(|_| queue.work_until_empty())).await?;
        let (survivors, runs) = (counted(survivors.len(), "survivor"), counted(run_count() - runs_before, "run"));
        events.send(Event::Spent(format!("{survivors} took {runs} of the tests"))).await;
        Ok(())
    }
}

/// Returns the Yosys to prove with, and tells the user what a better one would add.
async fn find_yosys(events: &Events) -> Option<&'static yosys::Yosys> {
    events.send(Event::Phase(Phase::StartingYosys)).await;
    let missing = prover::missing_tools();
    let found = if missing.is_none() { yosys::Yosys::find().await } else { None };
    match found {
        None => {
            events.warn(format!("nothing is proved: {}", missing.as_deref().unwrap_or("Yosys does not start"))).await
        }
        Some(old) if !old.has_slang => {
            let (version, how, adds) = (&old.version, yosys::HOW_TO_GET_SLANG, yosys::WHAT_SLANG_ADDS);
            events.note(format!("{version} has no slang; {adds}. {how}; then run `bitmoth diagnose --again`")).await;
        }
        Some(_) => {}
    }
    found
}
