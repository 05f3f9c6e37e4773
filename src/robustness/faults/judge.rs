//! Verifies a program's faults, and asks Boogie of each survivor whether it changes anything.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;

use super::{Fault, judgement_of};
use crate::boogie::faults::{self, Comparison};
use crate::boogie::{Body, Place, Program};
use crate::mutant::{BoogieAnswer, Diagnosis, DiagnosisKind, ErrorCause, Mutant, MutantId, Outcome};
use crate::robustness::compare::BoogieRun;
use crate::robustness::event::{Event, LeftOutReason, StudyPhase};
use crate::robustness::job::StudyJob;
use crate::robustness::programs::read_program;
use crate::robustness::runner::{FailedRun, Verifiable};
use crate::tools::boogie::{BoogieError, BoogieOutcome, ProcedureResult};

/// If the other procedures take longer than this, Boogie is told to verify only those that a fault can break.
const MAX_SECONDS_FOR_OTHERS: f64 = 1.0;
/// One error is enough for a verdict.
const FIRST_ERROR_ONLY: &str = "/errorLimit:1";

/// A text that is not the original, and how Boogie is to verify it.
struct Query<'q> {
    id: MutantId,
    text: Vec<u8>,
    flags: &'q [String],
    bodies: &'q [Body],
}

impl Verifiable for Query<'_> {
    fn id(&self) -> MutantId {
        self.id
    }

    fn files(&self) -> Vec<Vec<u8>> {
        vec![self.text.clone()]
    }

    fn flags(&self) -> Vec<String> {
        self.flags.to_vec()
    }

    fn bodies(&self) -> Vec<Body> {
        self.bodies.to_vec()
    }
}

/// How the faults of one body are judged.
struct Trial {
    body: Body,
    /// These procedures verify as written, and a fault in the body takes part in their proofs.
    procedures: Vec<String>,
    flags: Vec<String>,
    /// Boogie verifies these bodies when it has the flags.
    verified: Vec<Body>,
}

type QueryResult = Result<Arc<BoogieRun>, FailedRun>;

fn results_for<'r>(body: &Body, run: &'r BoogieRun) -> Vec<&'r ProcedureResult> {
    run.proofs.iter().filter(|proof| body.is_named(&proof.procedure)).collect()
}

fn verifies(body: &Body, run: &BoogieRun) -> bool {
    let results = results_for(body, run);
    !results.is_empty() && results.iter().all(|proof| proof.outcome == BoogieOutcome::Verified)
}

/// Returns why `body` cannot judge a fault, given the runs of the original and of the program with false assertions.
fn obstacle(body: &Body, original: &BoogieRun, with_false: &BoogieRun) -> Option<LeftOutReason> {
    let outcomes: Vec<_> = results_for(body, original).iter().map(|proof| proof.outcome).collect();
    match () {
        () if outcomes.is_empty() => Some(LeftOutReason::NotVerified),
        () if outcomes.contains(&BoogieOutcome::Failed) => Some(LeftOutReason::Fails),
        () if outcomes.contains(&BoogieOutcome::OutOfTime) => Some(LeftOutReason::OutOfTime),
        () => verifies(body, with_false).then_some(LeftOutReason::Contradictory),
    }
}

impl StudyJob {
    /// Gives each of the `faults` its verdict. The `urgent` ones come first.
    pub async fn judge_faults(&self, faults: &[Fault], urgent: &HashSet<MutantId>) -> Result<()> {
        self.runner.emit(Event::Phase(StudyPhase::Original)).await;
        let (original, program) = (self.original_runs().await?, &self.runner.original.program);
        let (bodies, flags) = (program.bodies(), [FIRST_ERROR_ONLY.to_owned()]);
        let query = Query {
            id: self.runner.original.id,
            text: faults::with_false_assertions(program),
            flags: &flags,
            bodies: &bodies,
        };
        let with_false = self.run_queries(&[query], &original).await?.remove(0)?;

        let mut trials = Vec::new();
        for body in &bodies {
            let obstacle = |body: &Body| obstacle(body, &original[0], &with_false);
            let has_faults = faults.iter().any(|fault| fault.slot == body.slot);
            let mut judges = faults::verified_with(program, &bodies, body);
            let first_obstacle = judges.first().map_or(Some(LeftOutReason::NotVerified), |judge| obstacle(judge));
            judges.retain(|judge| obstacle(judge).is_none());
            match first_obstacle.filter(|_| judges.is_empty()) {
                Some(LeftOutReason::NotVerified) if !has_faults => {}
                Some(reason) => {
                    let reason = if body.is_checked { reason } else { LeftOutReason::NotVerified };
                    self.runner.emit(Event::LeftOut { slot: body.slot, reason }).await;
                }
                None if has_faults => trials.push(self.plan(body, &judges, &bodies, &original).await?),
                None => {}
            }
        }

        let preludes = self.runner.session.options.all_preludes();
        let preludes: Vec<_> = preludes.iter().filter_map(|path| read_program(path, &[]).ok()).collect();
        let programs: Vec<_> =
            [program].into_iter().chain(preludes.iter().map(|(_, prelude)| &prelude.program)).collect();
        let mut groups = Vec::new();
        for is_urgent in [true, false] {
            for trial in &trials {
                let own = faults.iter().filter(|fault| fault.slot == trial.body.slot);
                let own: Vec<_> = own.filter(|fault| urgent.contains(&fault.mutant.id) == is_urgent).collect();
                let size = self.batch_size(&original[0]).min(own.len().div_ceil(self.runner.session.pool.size()));
                groups.extend(own.chunks(size.max(1)).map(|group| (trial, group.to_vec())));
            }
        }
        let judge = async |(trial, group): (&Trial, Vec<&Fault>)| {
            self.judge_group(trial, &group, &programs, &original).await.map(|()| Vec::<()>::new())
        };
        self.run_phase(StudyPhase::Faults, groups, 1, async |_| Ok(()), judge).await.map(drop)
    }

    async fn plan(&self, body: &Body, judges: &[&Body], all: &[Body], original: &[Arc<BoogieRun>]) -> Result<Trial> {
        let (own, others): (Vec<_>, Vec<_>) =
            original[0].proofs.iter().partition(|proof| judges.iter().any(|judge| judge.is_named(&proof.procedure)));
        let procedures = own.iter().map(|proof| proof.procedure.clone()).collect();
        let whole =
            Trial { body: body.clone(), procedures, flags: vec![FIRST_ERROR_ONLY.to_owned()], verified: all.to_vec() };
        if others.iter().map(|proof| proof.seconds).sum::<f64>() <= MAX_SECONDS_FOR_OTHERS {
            return Ok(whole);
        }
        let names = judges.iter().flat_map(|judge| &judge.names).map(|name| format!("/proc:{name}"));
        let (flags, verified): (Vec<_>, Vec<_>) =
            (whole.flags.iter().cloned().chain(names).collect(), judges.iter().copied().cloned().collect());
        // Boogie 2 words its question differently then, so the original has to verify that way too.
        let query = Query {
            id: self.runner.original.id,
            text: self.runner.source.bytes().to_vec(),
            flags: &flags,
            bodies: &verified,
        };
        let run = self.run_queries(&[query], original).await?.remove(0);
        let holds = run.is_ok_and(|run| judges.iter().all(|judge| verifies(judge, &run)));
        Ok(if holds { Trial { flags, verified, ..whole } } else { whole })
    }

    /// Returns a run for each of the `queries`, which share their flags. Those without a stored run share a process,
    /// and one that gives no clear answer there gets another to itself.
    async fn run_queries(&self, queries: &[Query<'_>], original: &[Arc<BoogieRun>]) -> Result<Vec<QueryResult>> {
        let mut new = Vec::new();
        for query in queries {
            new.extend(self.runner.lock_runs(query).await?.is_empty().then_some(query));
        }
        if new.len() > 1 {
            let is_clear = |run: &BoogieRun| run.proofs.iter().all(|proof| proof.outcome != BoogieOutcome::OutOfTime);
            let runs = new.iter().copied().zip(self.run_boogie(&new, original).await?);
            self.runner
                .add_first(runs.filter_map(|(query, run)| Some((query, run.ok().filter(is_clear)?))).collect())
                .await?;
        }
        let mut results = Vec::new();
        for query in queries {
            let mut stored = self.runner.lock_runs(query).await?;
            if stored.is_empty() {
                match self.run_boogie(&[query], original).await?.remove(0) {
                    Ok(run) => self.runner.add(query, &mut stored, run)?,
                    Err(failure) => results.push(Err(failure)),
                }
            }
            results.extend(stored.first().cloned().map(Ok));
        }
        Ok(results)
    }

    /// `programs` are the original and its preludes.
    async fn judge_group(
        &self,
        trial: &Trial,
        group: &[&Fault],
        programs: &[&Program],
        original: &[Arc<BoogieRun>],
    ) -> Result<()> {
        let query = |fault: &&Fault| Query {
            id: fault.mutant.id,
            text: fault.mutant.apply(),
            flags: &trial.flags,
            bodies: &trial.verified,
        };
        let runs = self.run_queries(&Vec::from_iter(group.iter().map(query)), original).await?;
        let mut undecided = Vec::new();
        for (Fault { mutant, .. }, run) in group.iter().zip(runs) {
            let (outcome, seconds, log) = match run {
                Ok(run) => {
                    let own = run.proofs.iter().filter(|proof| trial.procedures.contains(&proof.procedure));
                    (self.outcome(mutant, trial, &run), own.map(|proof| proof.seconds).sum(), run.log.clone())
                }
                Err(FailedRun { error: BoogieError::Rejected(error), log }) => (
                    Outcome::Boogie(BoogieAnswer::Rejected(error.lines().next().unwrap_or_default().to_owned())),
                    0.0,
                    log,
                ),
                Err(FailedRun { error, log }) => (Outcome::Error(ErrorCause::Internal(error.to_string())), 0.0, log),
            };
            let has_verified = outcome == Outcome::Boogie(BoogieAnswer::Verified);
            let mut judgement = judgement_of(mutant, outcome, seconds);
            match has_verified.then(|| Comparison::of(mutant, &trial.body, programs)) {
                Some(Ok(comparison)) => {
                    undecided.push((mutant, comparison, judgement, log));
                    continue;
                }
                Some(Err(obstacle)) => judgement.diagnosis = Some(Box::new(not_compared(mutant, &obstacle))),
                None => {}
            }
            self.runner.emit(Event::Judged { id: mutant.id, judgement: Arc::new(judgement), log }).await;
        }

        let flags = [format!("/proc:{}", Comparison::PROCEDURE)];
        let bodies = [Body { names: vec![Comparison::PROCEDURE.to_owned()], is_checked: true, ..trial.body.clone() }];
        let queries = undecided.iter().map(|(mutant, comparison, ..)| Query {
            id: mutant.id,
            text: comparison.added_to(&mutant.source),
            flags: &flags,
            bodies: &bodies,
        });
        let runs = self.run_queries(&Vec::from_iter(queries), original).await?;
        for ((mutant, comparison, mut judgement, log), run) in undecided.into_iter().zip(runs) {
            judgement.diagnosis = Some(Box::new(self.diagnosis(mutant, &comparison, &run)));
            self.runner.emit(Event::Judged { id: mutant.id, judgement: Arc::new(judgement), log }).await;
        }
        Ok(())
    }

    fn outcome(&self, fault: &Mutant, trial: &Trial, run: &BoogieRun) -> Outcome {
        let results: Vec<_> = trial.procedures.iter().map(|name| run.proof(name, 0)).collect();
        let with = |outcome| results.iter().flatten().find(|proof| proof.outcome == outcome);
        Outcome::Boogie(if let Some(failed) = with(BoogieOutcome::Failed) {
            let error = failed.errors.iter().flat_map(|errors| &errors.unproved).next();
            let (original, source) = (&self.runner.original, &self.runner.source);
            let assertions =
                error.and_then(|error| original.assertions_of(&faults::in_original(error, fault), original, source));
            let assertion = assertions.into_iter().flatten().next().map(|assertion| assertion.name);
            BoogieAnswer::Unproved { procedure: failed.procedure.clone(), assertion }
        } else if let Some(slow) =
            with(BoogieOutcome::OutOfTime).copied().or(run.cut_short_at().filter(|_| results.contains(&None)))
        {
            BoogieAnswer::OutOfTime { procedure: slow.procedure.clone() }
        } else if results.contains(&None) {
            return Outcome::Error(ErrorCause::Internal(format!(
                "Boogie gave no result for {}",
                trial.procedures.join(", ")
            )));
        } else {
            BoogieAnswer::Verified
        })
    }

    /// Explains a survivor from the `run` of its `comparison`.
    fn diagnosis(&self, fault: &Mutant, comparison: &Comparison, run: &QueryResult) -> Diagnosis {
        let procedure = fault.module.as_deref().unwrap_or_default();
        let proof = match run.as_ref().map(|run| run.proof(Comparison::PROCEDURE, 0)) {
            Ok(Some(proof)) => proof,
            Ok(None) => return not_compared(fault, "Boogie gave no result for the comparison"),
            Err(failure) => return not_compared(fault, &format!("Boogie failed on the comparison: {failure}")),
        };
        let errors = proof.errors.iter().flat_map(|errors| &errors.unproved);
        let offsets = errors.filter_map(|error| match error.condition {
            Place::Own(offset) => offset.checked_sub(fault.source.bytes().len() as u32),
            Place::Other { .. } => None,
        });
        let offsets: Vec<_> = offsets.collect();
        let changed =
            comparison.results.iter().filter(|(span, _)| offsets.iter().any(|at| (span.start..span.end).contains(at)));
        let changed: Vec<_> = changed.map(|(_, name)| format!("`{name}`")).collect();
        match (proof.outcome, changed.first()) {
            (BoogieOutcome::Verified, _) => {
                let explanation = "Boogie has proved that under the preconditions it changes no result and no global.";
                let prover = Some(format!("Boogie {}", self.runner.session.verifier.version));
                Diagnosis {
                    prover,
                    rules: Diagnosis::RULES,
                    ..Diagnosis::new(DiagnosisKind::Equivalent, "it changes nothing", explanation)
                }
            }
            (BoogieOutcome::Failed, Some(first)) => {
                let cause = format!("the contract of `{procedure}` says too little about {first}");
                let explanation =
                    format!("The fault may change {}, and the contract allows that.", changed.join(" and "));
                Diagnosis::new(DiagnosisKind::NotDetected, cause, explanation).advising("strengthen the postconditions")
            }
            (BoogieOutcome::Failed, None) => {
                not_compared(fault, "the body's own assertions did not verify in the comparison")
            }
            (BoogieOutcome::OutOfTime, _) => not_compared(fault, "the comparison ran out of time"),
        }
    }
}

fn not_compared(fault: &Mutant, obstacle: &str) -> Diagnosis {
    let cause = format!("the contract of `{}` lets faults through", fault.module.as_deref().unwrap_or_default());
    let explanation = format!("It is not known whether the fault changes a result, since {obstacle}.");
    let diagnosis = Diagnosis::new(DiagnosisKind::Unknown, cause, explanation);
    diagnosis.advising("strengthen the postconditions, or waive a fault that changes nothing or never returns")
}
