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
use tokio::sync::watch;
use tokio::task::block_in_place;

use crate::campaign::baseline::Baseline;
use crate::campaign::exec::{Executor, JobContext};
use crate::campaign::inputs::design_files;
use crate::campaign::results::{MutantStatus, Regression, sources_of};
use crate::campaign::schedule::CachedBaseline;
use crate::campaign::{Activity, Event, Events, Phase};
use crate::mutant::{CurrentInputs, Diagnosis, DiagnosisKind, InputsId, Mutant, MutantId, Outcome, Verdict};
use crate::pool::{Lease, Priority, lock};
use crate::prover::{self, yosys};
use crate::store::Database;
use crate::store::attachments::{self, Attachments};
use crate::tools::ICARUS;
use crate::tools::case_hook::Runner;
use crate::tools::text::counted;
use crate::verilog::Design;

const ONLY_BY_PROVER: &str =
    "only the prover can explain a survivor of formal tests, and it needs a `proof_time` and Yosys";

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

/// What the prover has made of mutants that are known to differ.
#[derive(Debug, Default)]
pub struct Audit {
    tried: usize,
    /// One line for each mutant that the prover wrongly calls equivalent.
    pub proved: Vec<String>,
}

impl std::fmt::Display for Audit {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.proved.iter().try_for_each(|line| writeln!(out, "called equivalent: {line}"))?;
        writeln!(out, "{}: {} called equivalent", counted(self.tried, "caught mutant"), self.proved.len())
    }
}

/// The survivors that wait, and all that the workers need to diagnose them.
struct DiagnosisQueue<'w> {
    executor: &'w Executor,
    /// The error says why the design cannot be monitored.
    monitored: Result<&'w MonitoredDesign<'w>, &'w String>,
    proofs: Option<ProofSearch<'w>>,
    formal: Option<FormalSearch<'w>>,
    baseline: &'w Baseline,
    /// The inputs of each test are stored under one of its ids here.
    versions: Vec<Vec<InputsId>>,
    waiting: Mutex<Vec<(Arc<Mutant>, Option<Diagnosis>)>>,
    focus: watch::Receiver<Option<MutantId>>,
    database: Mutex<Database>,
    current_inputs: CurrentInputs,
    audit: Option<&'w Mutex<Audit>>,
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
        let has_formal_test = (0..executor.steps.len()).any(|at| baseline.proves(at));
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
            versions: regression.versions.iter().map(|ids| ids.to_vec()).collect(),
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

impl DiagnosisQueue<'_> {
    /// Takes the mutant in focus, or else one that has no diagnosis yet, or else one that waits for the prover.
    fn take(&self) -> Option<(Arc<Mutant>, Option<Diagnosis>)> {
        let (mut waiting, focus) = (lock(&self.waiting), *self.focus.borrow());
        waiting.retain(|(_, diagnosis)| diagnosis.is_none() || self.proves());
        let next = (0..waiting.len()).min_by_key(|&at| (Some(waiting[at].0.id) != focus, waiting[at].1.is_some()))?;
        Some(waiting.remove(next))
    }

    async fn work_until_empty(&self) -> Result<()> {
        let Executor { pool, events, .. } = self.executor;
        loop {
            let lease = pool.lease(Priority::Queued).await;
            let Some((mutant, known)) = self.take() else { return Ok(()) };
            let work = self.advance(&lease, &mutant, known);
            let diagnosis = events.announced(&lease, Activity::Diagnosis(mutant.id), work).await?;
            let diagnosis =
                Diagnosis { rules: Diagnosis::RULES, terms: self.executor.project.config.terms_digest(), ..diagnosis };
            block_in_place(|| lock(&self.database).store_diagnosis(&mutant, &self.current_inputs, &diagnosis))?;
            if diagnosis.proof.is_none() && self.proves() {
                lock(&self.waiting).push((Arc::clone(&mutant), Some(diagnosis.clone())));
            }
            let left = lock(&self.waiting).len();
            events.send(Event::Diagnosed { id: mutant.id, diagnosis }).await;
            events.send(Event::Undiagnosed(left)).await;
        }
    }

    fn proves(&self) -> bool {
        self.proofs.is_some() || self.formal.is_some()
    }

    /// Simulates a mutant that has no diagnosis yet, and gives one that has a diagnosis to the prover.
    async fn advance(&self, lease: &Lease, mutant: &Mutant, known: Option<Diagnosis>) -> Result<Diagnosis> {
        let results = &self.executor.project.results.path;
        let attach = |change: &mut dyn FnMut(&mut Attachments)| match self.audit {
            Some(_) => Ok(()),
            None => block_in_place(|| attachments::update(results, mutant.id, change)),
        };
        let has_formal_test = self.baseline.tests.iter().any(|test| self.baseline.proves(test.position));
        let mut diagnosis = match (self.monitored, known) {
            (_, Some(known)) if self.proves() => known,
            (Ok(monitored), _) => {
                let (mut diagnosis, mut waves) = observe::diagnose(monitored, lease, mutant).await?;
                attach(&mut |evidence| (evidence.waves, evidence.test) = (waves.take(), None))?;
                // A formal task may have what no simulation has.
                diagnosis.proof.take_if(|_| has_formal_test);
                return Ok(diagnosis);
            }
            (Err(_), _) if has_formal_test && !self.proves() => return Ok(Diagnosis::unknown(ONLY_BY_PROVER)),
            (Err(_), _) if has_formal_test => Diagnosis::unknown(ONLY_BY_PROVER),
            (Err(cause), _) => return Ok(Diagnosis::unknown(cause).with_nothing_to_prove()),
        };
        let is_simulated = self.monitored.is_ok_and(|monitored| observe::is_simulated(monitored, mutant));
        if let Some(proofs) = self.proofs.as_ref().filter(|_| is_simulated || !has_formal_test) {
            let (proved, mut test) = proofs.prove(lease, mutant, diagnosis).await?;
            attach(&mut |evidence| evidence.test = test.take())?;
            diagnosis = proved;
        }
        if let Some(formal) = self.formal.as_ref().filter(|_| diagnosis.finding != DiagnosisKind::NotDetected) {
            let mut found = formal.explain(lease, mutant, &self.inconclusive_tests(mutant)?).await?;
            // A proof that rests on the simulations does not stand against a run that a formal task allows.
            let is_refuted = found.differs_legally && found.diagnosis.finding != DiagnosisKind::Equivalent;
            if self.monitored.is_err()
                || is_refuted
                || found.differs && diagnosis.finding != DiagnosisKind::Equivalent
                || !is_simulated && found.is_modelled
            {
                attach(&mut |evidence| evidence.waves = found.waves.take())?;
                diagnosis = Diagnosis { has_test: diagnosis.has_test, ..found.diagnosis };
            }
        }
        if let Some(mut audit) = self.audit.map(lock) {
            audit.tried += 1;
            if diagnosis.finding == DiagnosisKind::Equivalent {
                audit.proved.push(format!("{}  {}  {}", mutant.location(), mutant.id, mutant.summary()));
            }
        }
        diagnosis.proof.get_or_insert_default();
        Ok(diagnosis)
    }

    /// Returns the positions of the formal tests that have ended with no answer for `mutant`.
    fn inconclusive_tests(&self, mutant: &Mutant) -> Result<Vec<usize>> {
        let stored = block_in_place(|| lock(&self.database).outcomes(mutant.id, &self.current_inputs))?;
        let outcomes = stored.iter().flat_map(|(_, outcomes)| outcomes);
        let inconclusive = outcomes.filter(|step| matches!(step.outcome, Outcome::Inconclusive(_)));
        let numbers = inconclusive.filter_map(|step| self.versions.iter().position(|ids| ids.contains(&step.inputs)));
        Ok(numbers.filter_map(|number| Some(self.baseline.tests.get(number)?.position)).collect())
    }
}
