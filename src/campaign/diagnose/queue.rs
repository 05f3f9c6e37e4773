//! Hands the survivors to the workers, and takes each through the simulations, the prover and the formal tasks.

use std::sync::{Arc, Mutex};

use anyhow::Result;
use tokio::sync::watch;
use tokio::task::block_in_place;

use super::formal::FormalSearch;
use super::monitored_design::MonitoredDesign;
use super::observe;
use super::proof::ProofSearch;
use crate::campaign::baseline::Baseline;
use crate::campaign::exec::Executor;
use crate::campaign::{Activity, Event};
use crate::mutant::{CurrentInputs, Diagnosis, DiagnosisKind, Doubt, InputsId, Mutant, MutantId, Outcome, StepOutcome};
use crate::pool::{Lease, Priority, lock};
use crate::store::Database;
use crate::store::attachments::{self, Attachments};
use crate::tools::text::counted;

const ONLY_BY_PROVER: &str =
    "only the prover can explain a survivor of formal tests, and it needs a `proof_time` and Yosys";

/// What the prover has made of mutants that are known to differ.
#[derive(Debug, Default)]
pub struct Audit {
    pub(super) tried: usize,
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
pub(super) struct DiagnosisQueue<'w> {
    pub executor: &'w Executor,
    /// The error says why the design cannot be monitored.
    pub monitored: Result<&'w MonitoredDesign<'w>, &'w String>,
    pub proofs: Option<ProofSearch<'w>>,
    pub formal: Option<FormalSearch<'w>>,
    pub baseline: &'w Baseline,
    /// The inputs of each test are stored under one of its ids here.
    pub versions: Vec<Vec<InputsId>>,
    pub waiting: Mutex<Vec<(Arc<Mutant>, Option<Diagnosis>)>>,
    pub focus: watch::Receiver<Option<MutantId>>,
    pub database: Mutex<Database>,
    pub current_inputs: CurrentInputs,
    pub audit: Option<&'w Mutex<Audit>>,
}

impl DiagnosisQueue<'_> {
    /// Takes the mutant in focus, or else one that has no diagnosis yet, or else one that waits for the prover.
    fn take(&self) -> Option<(Arc<Mutant>, Option<Diagnosis>)> {
        let (mut waiting, focus) = (lock(&self.waiting), *self.focus.borrow());
        waiting.retain(|(_, diagnosis)| diagnosis.is_none() || self.proves());
        let next = (0..waiting.len()).min_by_key(|&at| (Some(waiting[at].0.id) != focus, waiting[at].1.is_some()))?;
        Some(waiting.remove(next))
    }

    pub async fn work_until_empty(&self) -> Result<()> {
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
        let has_formal_test = self.baseline.has_formal_test();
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
            let mut found = formal.explain(lease, mutant, &self.doubts(mutant)?).await?;
            // A proof that rests on the simulations does not stand against a difference in a formal task.
            let is_refuted = found.differs && found.diagnosis.finding != DiagnosisKind::Equivalent;
            if self.monitored.is_err() || is_refuted || !is_simulated && found.is_modelled {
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

    /// Returns the position of each formal test that has ended with no answer for `mutant`, and why it has.
    fn doubts(&self, mutant: &Mutant) -> Result<Vec<(usize, Doubt)>> {
        let stored = block_in_place(|| lock(&self.database).outcomes(mutant.id, &self.current_inputs))?;
        let doubt = |step: &StepOutcome| {
            let Outcome::Inconclusive(doubt) = step.outcome else { return None };
            let number = self.versions.iter().position(|ids| ids.contains(&step.inputs))?;
            Some((self.baseline.tests.get(number)?.position, doubt))
        };
        Ok(stored.iter().flat_map(|(_, outcomes)| outcomes).filter_map(doubt).collect())
    }
}
