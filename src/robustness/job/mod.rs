//! Verifies the original and its mutants, and confirms each difference.

mod cure;
mod shrink;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Result, anyhow};
pub use cure::CURE_SEEDS;
use futures_util::future::{join_all, try_join_all};
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio_util::sync::CancellationToken;

use super::compare::{Baseline, BoogieRun, Confirmation, Difference, Minimality, ORIGINAL_RUNS, Witness};
use super::event::{Event, StudyPhase};
use super::runner::{BoogieRunner, FailedRun, RunResult, Verifiable};
use crate::boogie::Variant;
use crate::error::{KnownError, bad_input};
use crate::pool::Priority;
use crate::tools::boogie::{BoogieError, BoogieOutcome};

/// In a batch of this size, Boogie's start-up is already a small part of the time.
const MAX_BATCH_SIZE: usize = 25;
/// A program that takes longer than this gains little from sharing a process.
const MAX_BATCHED_SECONDS: f64 = 1.0;
/// This is roughly how fast Boogie parses and type-checks a program.
const PARSED_BYTES_PER_SECOND: f64 = 300e3;

/// What is done about the findings once every mutant has its verdict. Either can take longer than finding them.
#[derive(Debug, Clone, Copy, Default)]
pub struct FollowUp {
    pub shrink: bool,
    pub find_cures: bool,
}

/// One piece of work on a study. Jobs share a runner, but each has its own priority and can be cancelled alone.
#[derive(Clone)]
pub struct StudyJob {
    pub runner: Arc<BoogieRunner>,
    pub priority: Priority,
    pub cancel: CancellationToken,
}

impl StudyJob {
    /// Gives each of the `mutants` its verdict.
    pub async fn verify(&self, mutants: &[Arc<Variant>], follow_up: FollowUp) -> Result<()> {
        self.runner.emit(Event::Phase(StudyPhase::Original)).await;
        let original = self.run_original(1).await?;
        if let Some(last) = original[0].cut_short_at() {
            let name = &last.procedure;
            let warning =
                format!("the prover overran its limit on {name} and was stopped; the procedures after it are left out");
            self.runner.emit(Event::Warning(warning)).await;
        }
        // Mutants with stored runs come first, so that a resumed study shows their results at once.
        let (mut known, mut new) = (Vec::new(), Vec::new());
        for mutant in mutants {
            let group = if self.runner.lock_runs(&**mutant).await?.is_empty() { &mut new } else { &mut known };
            group.push(Arc::clone(mutant));
        }
        // A seed of the solver holds for a whole process.
        let reseeded: Vec<_> = new.extract_if(.., |mutant| mutant.solver_seed().is_some()).collect();
        let size = self.batch_size(&original[0]).min(new.len().div_ceil(self.runner.session.pool.size())).max(1);
        let settle = async |mutant: Arc<Variant>| {
            let witnesses = self.settle(&mutant, false).await?;
            Ok(witnesses.into_iter().map(|witness| (Arc::clone(&mutant), witness)).collect())
        };
        let mut found = self.run_phase(StudyPhase::Stored, known, 1, async |_| Ok(()), &settle).await?;
        let run_batch = async |group: Vec<Arc<Variant>>| self.run_batch(&group).await;
        found.extend(self.run_phase(StudyPhase::Mutants, new, size, run_batch, &settle).await?);
        found.extend(self.run_phase(StudyPhase::Mutants, reseeded, 1, async |_| Ok(()), &settle).await?);
        let mut candidates: Vec<_> = found.iter().map(|(_, witness)| Arc::clone(&witness.variant)).collect();
        if follow_up.shrink {
            // A short chain is often a part of the longer ones, which then need few runs of their own.
            found.sort_by_key(|(_, witness)| witness.variant.chain.len());
            let shrink = async |(mutant, witness): (Arc<Variant>, Witness)| {
                self.shrink(&mutant, &witness).await.map(Vec::from_iter)
            };
            candidates.extend(self.run_phase(StudyPhase::Shrinking, found, 1, async |_| Ok(()), shrink).await?);
        }
        if follow_up.find_cures { self.find_cures([&candidates, mutants].concat()).await } else { Ok(()) }
    }

    /// Processes `items` in groups of `size`, with as many groups at a time as there are workers. Calls `prepare` for
    /// each group, and then `work` for each of its items. An error drops the other groups, which ends their processes.
    pub(super) async fn run_phase<T: Clone, U, P, W>(
        &self,
        phase: StudyPhase,
        items: Vec<T>,
        size: usize,
        prepare: impl Fn(Vec<T>) -> P,
        work: impl Fn(T) -> W,
    ) -> Result<Vec<U>>
    where
        P: Future<Output = Result<()>>,
        W: Future<Output = Result<Vec<U>>>,
    {
        if items.is_empty() {
            return Ok(Vec::new());
        }
        let (remaining, prepare, work) = (&AtomicUsize::new(items.len()), &prepare, &work);
        self.runner.emit(Event::Phase(phase)).await;
        self.runner.emit(Event::Remaining(items.len())).await;
        let one = |item| async move {
            let done = work(item).await?;
            self.runner.emit(Event::Remaining(remaining.fetch_sub(1, Ordering::Relaxed) - 1)).await;
            anyhow::Ok(done)
        };
        let groups: Vec<_> = items.chunks(size).map(<[_]>::to_vec).collect();
        let groups = stream::iter(groups).map(|group| async move {
            anyhow::ensure!(!self.cancel.is_cancelled(), KnownError::Interrupted);
            prepare(group.clone()).await?;
            try_join_all(group.into_iter().map(one)).await
        });
        Ok(groups.buffer_unordered(self.runner.session.pool.size()).try_concat().await?.into_iter().flatten().collect())
    }

    /// Runs one Boogie process on `variants`. The first of the `original` runs tells how long one usually takes.
    pub(super) async fn run_boogie(
        &self,
        variants: &[&impl Verifiable],
        original: &[Arc<BoogieRun>],
    ) -> Result<Vec<RunResult>> {
        let usual = original.first().map_or(Duration::ZERO, |run| Duration::from_secs_f64(run.seconds));
        self.runner.verify(variants, usual, self.priority, &self.cancel).await
    }

    /// Verifies the original until it has `wanted` runs, and returns all of its runs.
    async fn run_original(&self, wanted: usize) -> Result<Vec<Arc<BoogieRun>>> {
        let (runner, original, path) = (&self.runner, &*self.runner.original, self.runner.source.path());
        let (mut stored, programs) = (runner.lock_runs(original).await?, [original]);
        let results = join_all((stored.len()..wanted).map(|_| self.run_boogie(&programs, &stored))).await;
        for result in results {
            match result?.remove(0) {
                Ok(run) if run.proofs.is_empty() => {
                    let advice = "it needs one with a body, and flags that leave it in";
                    return Err(bad_input!("Boogie verified no procedure of {path}; {advice}"));
                }
                Ok(run) => runner.add(original, &mut stored, run)?,
                Err(FailedRun { error, log }) => {
                    runner.emit(Event::Failed { id: original.id, cause: error.to_string(), log }).await;
                    return Err(match error {
                        BoogieError::Rejected(_) => bad_input!("Boogie rejects {path} as it is:\n{error}"),
                        BoogieError::Broken(_) => {
                            anyhow!("{error}\n`bitmoth doctor` shows which Boogie and z3 were found")
                        }
                    });
                }
            }
        }
        runner.emit(Event::Ran { id: original.id, runs: stored.clone() }).await;
        Ok(stored.clone())
    }

    /// Returns the original's runs. If it already has some, no event is sent.
    pub(super) async fn original_runs(&self) -> Result<Vec<Arc<BoogieRun>>> {
        let runs = self.runner.lock_runs(&*self.runner.original).await?.clone();
        if runs.is_empty() { self.run_original(1).await } else { Ok(runs) }
    }

    pub(super) fn baseline<'b>(&'b self, runs: &'b [Arc<BoogieRun>]) -> Baseline<'b> {
        Baseline { source: &self.runner.source, original: &self.runner.original, runs }
    }

    /// Returns how many programs share a process. Sharing shifts the resource counts a little, so a program with a
    /// resource limit, a timeout or much work has its own process, unless `--batch` says otherwise.
    pub(super) fn batch_size(&self, original: &BoogieRun) -> usize {
        let work = original.proofs.iter().map(|proof| proof.seconds).sum::<f64>()
            + self.runner.source.bytes().len() as f64 / PARSED_BYTES_PER_SECOND;
        let mut proofs = original.proofs.iter();
        let is_limited = proofs.any(|one| one.resource_limit.is_some() || one.outcome == BoogieOutcome::OutOfTime);
        match self.runner.session.options.batch {
            _ if self.runner.session.verifier.has_prelude => 1,
            Some(size) => size,
            None if is_limited || work > MAX_BATCHED_SECONDS => 1,
            None => MAX_BATCH_SIZE,
        }
    }

    /// Verifies, in one process, the `variants` that have no run yet. A run with an incomplete result is discarded.
    pub(super) async fn run_batch(&self, variants: &[Arc<Variant>]) -> Result<()> {
        let mut new = Vec::new();
        for variant in variants {
            new.extend(self.runner.lock_runs(&**variant).await?.is_empty().then_some(&**variant));
        }
        if new.len() < 2 {
            return Ok(());
        }
        let original = self.original_runs().await?;
        let runs = self.run_boogie(&new, &original).await?;
        let whole = |run: &BoogieRun| missing_procedure(&original[0], run).is_none();
        let runs = new.into_iter().zip(runs).filter_map(|(variant, run)| Some((variant, run.ok().filter(whole)?)));
        self.runner.add_first(runs.collect()).await
    }

    /// Verifies `variant` alone until no difference that `matters` is still suspected. With `again`, it runs at least
    /// once. The inner error is Boogie's failure on this one program.
    pub(super) async fn run_until_decided(
        &self,
        variant: &Variant,
        mut again: bool,
        matters: impl Fn(&Difference) -> bool,
    ) -> Result<Result<(Vec<Arc<BoogieRun>>, Vec<Difference>), FailedRun>> {
        loop {
            let original = self.original_runs().await?;
            let mut stored = self.runner.lock_runs(variant).await?;
            let differences = self.baseline(&original).differences(variant, &stored);
            let is_suspected =
                differences.iter().any(|found| found.confirmation == Confirmation::Suspected && matters(found));
            if is_suspected && original.len() < ORIGINAL_RUNS {
                drop(stored);
                self.run_original(ORIGINAL_RUNS).await?;
            } else if is_suspected || stored.is_empty() || again {
                again = false;
                let run = match self.run_boogie(&[variant], &original).await?.remove(0) {
                    Ok(run) => run,
                    Err(failure) => return Ok(Err(failure)),
                };
                if let Some(procedure) = missing_procedure(&original[0], &run) {
                    let error = BoogieError::Broken(format!("Boogie gave no result for {procedure}"));
                    return Ok(Err(FailedRun { error, log: run.log }));
                }
                self.runner.add(variant, &mut stored, run)?;
            } else {
                return Ok(Ok((stored.clone(), differences)));
            }
        }
    }

    /// Gives one mutant its verdict, and returns its confirmed changes. With `again`, Boogie runs at least once more.
    pub async fn settle(&self, mutant: &Arc<Variant>, again: bool) -> Result<Vec<Witness>> {
        let id = mutant.id;
        if id == self.runner.original.id {
            let runs = self.original_runs().await?.len() + usize::from(again);
            return self.run_original(runs).await.map(|_| Vec::new());
        }
        let (runs, differences) = match self.run_until_decided(mutant, again, |_| true).await? {
            Ok(decided) => decided,
            Err(failure) => return self.fail(mutant, failure).await.map(|()| Vec::new()),
        };
        self.runner.emit(Event::Ran { id, runs }).await;
        let mut witnesses = Vec::new();
        for difference in differences.into_iter().filter(Difference::is_confirmed) {
            let (variant, difference) = match self.with_triggers_kept(mutant, &difference).await {
                Ok(simpler) => simpler.unwrap_or((Arc::clone(mutant), difference)),
                Err(error) => return self.fail(mutant, error.downcast()?).await.map(|()| witnesses),
            };
            let minimality = if variant.chain.len() == 1 { Minimality::Fewest } else { Minimality::NotShrunk };
            let witness = Witness { difference, minimality, command: self.runner.save_program(&variant)?, variant };
            self.runner.emit(Event::Witnessed { id, witness: witness.clone() }).await;
            witnesses.push(witness);
        }
        self.runner.emit(Event::Settled(id)).await;
        Ok(witnesses)
    }

    pub(super) async fn fail(&self, mutant: &Variant, FailedRun { error, log }: FailedRun) -> Result<()> {
        let cause = match error {
            BoogieError::Rejected(_) => format!("Boogie accepts the original and rejects this rewrite of it: {error}"),
            BoogieError::Broken(cause) => cause,
        };
        self.runner.emit(Event::Failed { id: mutant.id, cause, log }).await;
        Ok(())
    }
}

/// Returns a procedure of the original for which `run` has no result. A run that was cut short may lack results only if
/// its overrun is itself a change, since it would otherwise pass for the same as the original.
fn missing_procedure<'r>(original: &'r BoogieRun, run: &BoogieRun) -> Option<&'r str> {
    let before = run.cut_short_at().and_then(|last| original.proof(&last.procedure, 0));
    let is_cut_short = before.is_some_and(|proof| proof.outcome != BoogieOutcome::OutOfTime);
    let mut names = original.proofs.iter().map(|proof| proof.procedure.as_str()).enumerate();
    names.find(|&(position, name)| run.proof(name, position).is_none() && !is_cut_short).map(|(_, name)| name)
}
