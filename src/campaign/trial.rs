//! Judges one mutant.

use std::time::Instant;

use anyhow::Result;

use super::Task;
use super::attempt::{Attempt, Expected, Setup};
use super::calibration::{self, Calibration};
use super::judge::Finding;
use super::lab::{Bench, Lab, Use};
use super::once::Once;
use crate::fault::is_interruption;
use crate::mutant::{Mutant, Outcome, Strategy, Verdict};
use crate::pool::Lease;
use crate::store::logs::{self, Logs, Subject};

impl Lab {
    /// Gives `mutant` its verdict and stores its logs. The only errors are an interruption and logs that cannot be stored.
    pub(super) async fn judge(
        &self,
        lease: &Lease,
        calibration: &Calibration,
        once: Option<&Once>,
        mutant: &Mutant,
    ) -> Result<Outcome> {
        let started = Instant::now();
        let without_run = |verdict, reason: String| {
            let logs = Logs { console: format!("{reason}\n").into_bytes(), files: Vec::new() };
            (
                Attempt { steps: Vec::new(), finding: Some((usize::MAX, Finding { verdict, reason })), logs },
                Strategy::Rebuild,
            )
        };
        let run = async {
            if let Some(once) = once
                && let Some(judged) = once.judge(self, lease, calibration, mutant).await?
            {
                return anyhow::Ok(judged);
            }
            Ok((self.simulate(lease, calibration, mutant).await?, Strategy::Rebuild))
        };
        let (attempt, strategy) = match mutant.problem() {
            Some(problem) => without_run(Verdict::Invalid, format!("the patch does not apply: {problem}")),
            None => match run.await {
                Ok(judged) => judged,
                Err(error) if is_interruption(&error) => return Err(error),
                Err(error) => without_run(Verdict::Error, format!("{error:#}")),
            },
        };
        logs::write(&self.project.results.path, Subject::Mutant(mutant.id), &attempt.logs)?;
        let config = &self.project.config;
        let passed =
            if strategy == Strategy::Inferred { "no test makes it give another value" } else { "every test passed" };
        Ok(Outcome {
            verdict: attempt.verdict(),
            test: attempt.finding.as_ref().and_then(|(position, _)| self.steps.get(*position)?.name.clone()),
            new_output: (attempt.finding.is_none() && strategy != Strategy::Inferred)
                .then(|| calibration.news_in(config, &attempt))
                .flatten(),
            reason: attempt.finding.map_or_else(|| passed.to_owned(), |(_, finding)| finding.reason),
            strategy,
            diagnosis: None,
            seed: self.seed,
            millis: started.elapsed().as_millis() as u64,
        })
    }

    async fn simulate(&self, lease: &Lease, calibration: &Calibration, mutant: &Mutant) -> Result<Attempt> {
        let mut bench = self.bench(lease, Use::Plain).await?;
        let (changes, probe) =
            calibration.proof.changes_for(mutant, bench.scratch.path(), calibration.bounds_edges_of(mutant));
        let setup = |expected| Setup::afresh(Task::Mutant(mutant.id), &changes, expected);
        let mut attempt = self.attempt(&mut bench, setup(&calibration.expected)).await?;
        let relaxed;
        if attempt.timed_out_asleep() {
            relaxed = self.limits_now(&mut bench, &calibration.expected).await?;
            attempt = self.attempt(&mut bench, setup(&relaxed)).await?;
        }
        // A build that fails unseen may leave no program to start, which is not the machine's fault.
        let may_be_unbuilt = attempt.finding.as_ref().is_none_or(|(_, finding)| {
            finding.verdict == Verdict::Killed || finding.reason.contains("could not start")
        });
        if may_be_unbuilt && probe.is_some_and(|probe| calibration.proof.misses(&attempt, probe)) {
            attempt.finding = Some((
                usize::MAX,
                Finding {
                    verdict: Verdict::Invalid,
                    reason: "it does not build: no simulation of it started".to_owned(),
                },
            ));
        }
        Ok(attempt)
    }

    /// The limits for a second try, which are wider if the baseline has slowed down too.
    async fn limits_now(&self, bench: &mut Bench, expected: &[Expected]) -> Result<Vec<Expected>> {
        let config = &self.project.config;
        if config.timeout.is_some() {
            return Ok(expected.to_vec());
        }
        let mut relaxed = expected.to_vec();
        relaxed.iter_mut().for_each(|step| step.limits.running *= 20);
        let now = self.attempt(bench, Setup::afresh(Task::Check, &[], &relaxed)).await?;
        for ((step, run), planned) in relaxed.iter_mut().zip(&now.steps).zip(&self.steps) {
            step.limits = calibration::limits(config, planned.builds, [run, &step.baseline].into_iter());
        }
        Ok(relaxed)
    }
}
