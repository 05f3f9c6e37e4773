//! Judges one mutant.

use std::time::Instant;

use anyhow::Result;

use super::shared_build::SharedBuilds;
use crate::campaign::baseline::Baseline;
use crate::campaign::exec::attempt::{Attempt, Expectation, RunRequest};
use crate::campaign::exec::executor::{Executor, Slot, Workspace};
use crate::campaign::oracle::Finding;
use crate::campaign::{Activity, baseline};
use crate::error::is_interruption;
use crate::mutant::{Judgement, Mutant, Strategy, Verdict};
use crate::pool::Lease;
use crate::store::logs;
use crate::store::logs::{LogOwner, Logs};

impl Executor {
    /// Gives `mutant` its verdict and stores its logs. The only errors are an interruption and logs that cannot be stored.
    pub async fn judge(
        &self,
        lease: &Lease,
        calibration: &Baseline,
        once: Option<&SharedBuilds>,
        mutant: &Mutant,
    ) -> Result<Judgement> {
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
        logs::write(&self.project.results.path, LogOwner::Mutant(mutant.id), &attempt.logs)?;
        let config = &self.project.config;
        let passed =
            if strategy == Strategy::Inferred { "no test makes it give another value" } else { "every test passed" };
        Ok(Judgement {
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

    async fn simulate(&self, lease: &Lease, calibration: &Baseline, mutant: &Mutant) -> Result<Attempt> {
        let mut workspace = self.workspace(lease, Slot::Plain).await?;
        let (changes, probe) =
            calibration.proof.changes_for(mutant, workspace.scratch.path(), calibration.bounds_edges_of(mutant));
        let setup = |expected| RunRequest::afresh(Activity::Mutant(mutant.id), &changes, expected);
        let mut attempt = self.attempt(&mut workspace, setup(&calibration.expected)).await?;
        let relaxed;
        if attempt.timed_out_asleep() {
            relaxed = self.limits_now(&mut workspace, &calibration.expected).await?;
            attempt = self.attempt(&mut workspace, setup(&relaxed)).await?;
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
    async fn limits_now(&self, workspace: &mut Workspace, expected: &[Expectation]) -> Result<Vec<Expectation>> {
        let config = &self.project.config;
        if config.timeout.is_some() {
            return Ok(expected.to_vec());
        }
        let mut relaxed = expected.to_vec();
        relaxed.iter_mut().for_each(|step| step.limits.running *= 20);
        let now = self.attempt(workspace, RunRequest::afresh(Activity::Check, &[], &relaxed)).await?;
        for ((step, run), planned) in relaxed.iter_mut().zip(&now.steps).zip(&self.steps) {
            step.limits = baseline::limits(config, planned.builds, [run, &step.baseline].into_iter());
        }
        Ok(relaxed)
    }
}
