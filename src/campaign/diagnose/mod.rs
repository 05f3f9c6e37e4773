//! Works out why each survivor survived: first from simulations, which are quick, and then with the prover.

mod confirm;
mod idle;
mod observe;
mod prove;
mod sighting;
mod stage;
mod trace;
mod waves;

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::Result;
use futures_util::future::try_join_all;
use tokio::sync::watch;
use tokio::task::block_in_place;

use super::lab::{Lab, Premises};
use super::standing::sources_of;
use super::{Calibrated, Calibration, Entry, Event, Phase, Task};
use crate::mutant::{Diagnosis, Finding, Mutant, MutantId, Verdict};
use crate::pool::{Lease, Priority};
use crate::prover;
use crate::store::{BasisId, Database, evidence};
use crate::tools::Simulator;
use crate::tools::text::counted;
use crate::verilog::Design;
use prove::Proofs;
use stage::Stage;

/// Whether `entry` is a survivor on which there is still work to do.
pub fn is_due(entry: &Entry, proves: bool) -> bool {
    entry.verdict() == Verdict::Survived
        && entry.diagnosis().is_none_or(|diagnosis| proves && diagnosis.proof.is_none())
}

pub struct Job {
    pub premises: Premises,
    /// Each with its diagnosis so far.
    pub mutants: Vec<(Arc<Mutant>, Option<Diagnosis>)>,
    /// For each search of the prover; with zero, nothing is proved.
    pub proof_time: Duration,
    /// The mutant that the user is looking at, which goes first.
    pub focus: watch::Receiver<Option<MutantId>>,
    /// Used if it still holds.
    pub calibrated: Option<Calibrated>,
}

/// What the prover has made of mutants that are known to differ.
#[derive(Debug, Default)]
pub struct Audit {
    tried: usize,
    /// Those that it calls equivalent, with their places.
    pub proved: Vec<String>,
}

impl std::fmt::Display for Audit {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.proved.iter().try_for_each(|line| writeln!(out, "called equivalent: {line}"))?;
        writeln!(out, "{}: {} called equivalent", counted(self.tried, "caught mutant"), self.proved.len())
    }
}

/// What the workers share.
struct Work<'w> {
    lab: &'w Lab,
    stage: Result<&'w Stage<'w>, &'w String>,
    proofs: Option<Proofs<'w>>,
    waiting: Mutex<Vec<(Arc<Mutant>, Option<Diagnosis>)>>,
    focus: watch::Receiver<Option<MutantId>>,
    database: Mutex<Database>,
    /// Those that hold for the design in the lab.
    bases: Vec<BasisId>,
    audit: Option<&'w Mutex<Audit>>,
}

impl Job {
    pub async fn carry_out(self) -> Result<()> {
        self.conduct(None).await
    }

    /// Gives the prover mutants that a test has caught, and stores nothing.
    pub async fn audit(mut self) -> Result<Audit> {
        let audit = Mutex::new(Audit::default());
        self.mutants.iter_mut().for_each(|(_, known)| *known = Some(Diagnosis::unknown("it was caught")));
        self.conduct(Some(&audit)).await?;
        let audit = audit.into_inner().unwrap_or_else(PoisonError::into_inner);
        anyhow::ensure!(
            audit.tried > 0,
            "the prover could not be given any killed mutant; `bitmoth diagnose` says why"
        );
        Ok(audit)
    }

    async fn conduct(self, audit: Option<&Mutex<Audit>>) -> Result<()> {
        let Self { premises, mutants, proof_time, focus, calibrated } = self;
        let (project, survivors) =
            (Arc::clone(&premises.project), mutants.iter().map(|(mutant, _)| Arc::clone(mutant)).collect::<Vec<_>>());
        let (mut sources, database) =
            (sources_of(survivors.iter().map(Arc::as_ref)), project.database(&mut Vec::new())?);
        // Only a module can tell which simulator runs it.
        if !sources.iter().any(|source| memchr::memmem::find(source.bytes(), b"endmodule").is_some()) {
            let others =
                project.config.targets.iter().filter(|name| !sources.iter().any(|source| source.path() == *name));
            sources.extend(others.map(|name| project.source(name)).collect::<Result<Vec<_>>>()?);
        }
        premises.events.send(Event::Undiagnosed(mutants.len())).await;
        let lab = block_in_place(|| Lab::open(premises, "diagnose", &sources))?;
        let current = block_in_place(|| super::Basis::current(&project, &database))?;
        let calibration = match calibrated.filter(|(basis, _)| current.contains(basis)) {
            Some((_, calibration)) => calibration,
            None => Arc::new(Calibration::of(&lab, &sources).await?),
        };
        calibration.apply_to(&lab)?;

        lab.events.send(Event::Phase(Phase::Watching)).await;
        let simulator = calibration.simulator().unwrap_or(Simulator::Icarus);
        let mut context = project.config.parser_context();
        context
            .defines
            .extend(calibration.seen_arguments.defines.iter().cloned().chain([simulator.own_macro().to_owned()]));
        context.include_dirs.extend(calibration.seen_arguments.include_dirs.iter().cloned());
        let files = block_in_place(|| {
            project.design_files()?.iter().map(|name| project.source(name)).collect::<Result<Vec<_>>>()
        })?;
        let design = block_in_place(|| Design::parse(&files, &context));
        let stage = Stage::set(&lab, &calibration, &design, &survivors).await?;
        let lack = prover::lack().filter(|_| !proof_time.is_zero());
        if let Some(lack) = &lack {
            lab.events.send(Event::Warning(format!("nothing is proved: {lack}"))).await;
        }
        let proofs = stage.as_ref().ok().filter(|_| !proof_time.is_zero() && lack.is_none()).map(|stage| Proofs {
            stage,
            design: &design,
            sources: &files,
            context: &context,
            outlines: design.outlines(),
            simulator,
            limit: proof_time,
            makes_tests: audit.is_none(),
            originals: Mutex::default(),
        });

        lab.events.send(Event::Phase(Phase::Diagnosing)).await;
        let before = stage.as_ref().map_or(0, |stage| stage.simulations.load(Ordering::Relaxed));
        let work = Work {
            lab: &lab,
            stage: stage.as_ref(),
            proofs,
            waiting: Mutex::new(mutants),
            focus,
            database: Mutex::new(database),
            bases: current,
            audit,
        };
        try_join_all((0..lab.pool.size()).map(|_| work.until_done())).await?;
        let simulations = stage.as_ref().map_or(0, |stage| stage.simulations.load(Ordering::Relaxed)) - before;
        lab.events
            .send(Event::Spent(format!(
                "{} took {} of the tests",
                counted(survivors.len(), "survivor"),
                counted(simulations, "run")
            )))
            .await;
        Ok(())
    }
}

impl Work<'_> {
    /// The mutant in focus, or else one that has no diagnosis yet, or else one that waits for the prover.
    fn take(&self) -> Option<(Arc<Mutant>, Option<Diagnosis>)> {
        let (mut waiting, focus) = (self.waiting.lock().unwrap_or_else(PoisonError::into_inner), *self.focus.borrow());
        waiting.retain(|(_, diagnosis)| diagnosis.is_none() || self.proofs.is_some());
        let next = (0..waiting.len()).min_by_key(|&at| (Some(waiting[at].0.id) != focus, waiting[at].1.is_some()))?;
        Some(waiting.remove(next))
    }

    async fn until_done(&self) -> Result<()> {
        loop {
            let lease = self.lab.pool.lease(Priority::Queued).await;
            let Some((mutant, known)) = self.take() else { return Ok(()) };
            let diagnosis = self
                .lab
                .events
                .announced(&lease, Task::Diagnosis(mutant.id), self.advance(&lease, &mutant, known))
                .await?;
            block_in_place(|| {
                self.database.lock().unwrap_or_else(PoisonError::into_inner).diagnose(
                    mutant.id,
                    mutant.patch.digest(),
                    &self.bases,
                    &diagnosis,
                )
            })?;
            let left = {
                let mut waiting = self.waiting.lock().unwrap_or_else(PoisonError::into_inner);
                waiting.extend(
                    (diagnosis.proof.is_none() && self.proofs.is_some())
                        .then(|| (Arc::clone(&mutant), Some(diagnosis.clone()))),
                );
                waiting.len()
            };
            self.lab.events.send(Event::Diagnosed { id: mutant.id, diagnosis }).await;
            self.lab.events.send(Event::Undiagnosed(left)).await;
        }
    }

    async fn advance(&self, lease: &Lease, mutant: &Mutant, known: Option<Diagnosis>) -> Result<Diagnosis> {
        let results = &self.lab.project.results.path;
        match (self.stage, known.zip(self.proofs.as_ref())) {
            (Err(cause), _) => Ok(Diagnosis { proof: Some(String::new()), ..Diagnosis::unknown(cause) }),
            (Ok(stage), None) => {
                let (diagnosis, waves) = stage.observe(lease, mutant).await?;
                block_in_place(|| {
                    evidence::update(results, mutant.id, |evidence| (evidence.waves, evidence.test) = (waves, None))
                })?;
                Ok(diagnosis)
            }
            (Ok(_), Some((diagnosis, proofs))) => {
                let (diagnosis, test) = proofs.prove(lease, mutant, diagnosis).await?;
                match self.audit.map(|audit| audit.lock().unwrap_or_else(PoisonError::into_inner)) {
                    Some(mut audit) => {
                        audit.tried += 1;
                        let is_proved = diagnosis.finding == Finding::Equivalent;
                        audit.proved.extend(
                            is_proved.then(|| format!("{}  {}  {}", mutant.location(), mutant.id, mutant.summary())),
                        );
                    }
                    None => block_in_place(|| evidence::update(results, mutant.id, |evidence| evidence.test = test))?,
                }
                Ok(diagnosis)
            }
        }
    }
}
