//! Runs the unchanged design once more, and explains a failure of any such run.

use anyhow::{Error, Result};

use super::Baseline;
use super::cases::{facts_of, failed_cases};
use crate::campaign::Activity;
use crate::campaign::exec::{Attempt, Executor, Expectation, RunRequest, SandboxState, Slot, Slowdown, limits};
use crate::campaign::results::flaky::FlakyTest;
use crate::error::KnownError;
use crate::mutant::{Digest, Failure, Outcome};
use crate::pool::Lease;
use crate::store::logs::{self, LogOwner};
use crate::tools::profiles::Message;

const MAKE_IT_REPEAT: &str = "Make the tests repeatable: give them a fixed seed and no state outside the project, \
    and match what varies in their output with `ignore_pattern`.";
/// After a failure, the tests get this many more runs in which to show that it was not the machine that broke.
const TRIES_AFTER_FAILURE: usize = 2;

/// Runs these `steps` of the unchanged design again, in this order. The attempt has them in the user's.
pub(super) async fn run_unchanged(
    executor: &Executor,
    lease: &Lease,
    expected: &[Expectation],
    steps: &[usize],
) -> Result<Attempt> {
    let mut workspace = executor.workspaces.get(lease, Slot::Plain).await?;
    let request = RunRequest::new(Activity::Check, SandboxState::Fresh(&[]), expected).only(steps);
    executor
        .events
        .announced(lease, Activity::Check, executor.run(&mut workspace, request))
        .await
        .map(Attempt::in_order)
}

impl Baseline {
    /// Runs the unchanged design through the tests with these `numbers` again, and fails unless it passes.
    pub async fn recheck(
        &self,
        executor: &Executor,
        lease: &Lease,
        numbers: impl Iterator<Item = usize>,
    ) -> Result<()> {
        let (steps, expected) = (self.steps_for(numbers), limits::relaxed(&self.expected, Slowdown::Recheck));
        let failed = run_unchanged(executor, lease, &expected, &steps).await?;
        let Some(failure) = failed.failure() else { return Ok(()) };
        store_logs(executor, &failed)?;
        if let Some(number) = self.number_at(failure.position).filter(|_| failure.outcome.verdict().is_caught()) {
            for _ in 0..TRIES_AFTER_FAILURE {
                let passed = run_unchanged(executor, lease, &expected, &self.steps_for([number].into_iter())).await?;
                if passed.has_passed() {
                    return Err(flaky(executor, &passed, &failed, Some(self.tests[number].inputs.work())));
                }
            }
        }
        let message = format!("the baseline no longer passes: {}\n{MAKE_IT_REPEAT}", failure.reason());
        Err(KnownError::Baseline { message, log: failed.log() }.into())
    }
}

/// Returns the error for a test that has both `passed` and `failed` on the unchanged design, and voids its outcomes.
/// If the digest of its `work` is known, later runs suspect it for as long as that stays the same.
pub(super) fn flaky(executor: &Executor, passed: &Attempt, failed: &Attempt, work: Option<Digest>) -> Error {
    let project = &executor.project;
    let advice = || -> Result<Option<String>> {
        store_logs(executor, failed)?;
        let Some((bad, good)) = failed.failure().and_then(|bad| Some((bad, passed.step(bad.position)?))) else {
            return Ok(None);
        };
        let number = executor.tests().iter().position(|&position| position == bad.position);
        let Some((number, listed)) = number
            .filter(|_| bad.outcome.verdict().is_caught())
            .and_then(|number| Some((number, project.tests().get(number)?.clone())))
        else {
            return Ok(None);
        };
        let facts = facts_of(&listed, number, good);
        let case = failed_cases(&facts, bad).first().map(|&case| facts.case_name(case));
        let way_out = match (&case, &bad.step.name) {
            (Some(_), _) => " Or have its runner skip that case.",
            (None, Some(_)) => " Or take it out of `tests`.",
            (None, None) => "",
        };
        let logs = [&passed.logs.of_step(&good.logs), &failed.logs.of_step(&bad.logs)];
        let test = FlakyTest { work, ..FlakyTest::with_logs(project, listed.key, case.unwrap_or(listed.name), logs)? };
        let advice = format!("{test}. None of its kills counts.\n{MAKE_IT_REPEAT}{way_out}");
        test.store(&project.database(&mut Vec::new())?).map(|()| Some(advice))
    };
    let reason = failed.failure().map(|run| run.reason()).unwrap_or_default();
    advice().map_or_else(
        |error| error,
        |advice| {
            let advice = advice.unwrap_or(MAKE_IT_REPEAT.to_owned());
            let message = format!("the baseline is flaky; it passes in one run, and in another {reason}\n{advice}");
            KnownError::Baseline { message, log: failed.log() }.into()
        },
    )
}

pub(super) fn store_logs(executor: &Executor, attempt: &Attempt) -> Result<()> {
    logs::write(&executor.project.results.path, LogOwner::Baseline, &attempt.logs)
}

/// Returns the error for a first `attempt` that has not passed.
pub(super) fn failure_of(executor: &Executor, attempt: &Attempt) -> Option<Error> {
    let inconclusive = attempt.steps.iter().find(|run| matches!(run.outcome, Outcome::Inconclusive(_)));
    let (failure, log) = (attempt.failure().or(inconclusive)?, attempt.log());
    let remedy = match failure.outcome {
        Outcome::Inconclusive(_) => {
            "The proof has to succeed on the unchanged design. Raise its `depth` or its `timeout`, or use `mode bmc`."
        }
        Outcome::Failed(Failure::NoProperty) => {
            "It could catch nothing. Check that its script reads the properties with `-formal`, or leave the task out."
        }
        Outcome::Failed(Failure::Contradiction(_)) => {
            "No run satisfies them, so every assertion would hold. Loosen an assumption."
        }
        Outcome::Invalid(_) if failure.evidence.is_formal() => {
            "Yosys has to read the unchanged design, and has to be about as new as SymbiYosys."
        }
        Outcome::Failed(_) | Outcome::Invalid(_) if Message::MissingFile.is_in(&log) => {
            "A file or a folder is missing. The commands run in a copy of the design root, less `exclude`; \
             if they need files outside it, set `design_root_path` higher."
        }
        Outcome::Failed(Failure::Printed(_)) if executor.project.config.patterns.fail.is_some() => {
            "Fix the test, or check `fail_pattern`, which is a regular expression."
        }
        Outcome::Failed(Failure::Printed(_)) => {
            "Fix the test. If that line is no failure, say with `pass_pattern` what a pass prints; \
             `ignore_pattern` hides a line from mutants too."
        }
        Outcome::Error(_) => "`bitmoth doctor` shows which tools are missing.",
        Outcome::Hung(_) => "Make the test end by itself, or raise `timeout`.",
        _ => "The tests have to pass on the unchanged design first.",
    };
    let message = format!("the baseline fails: {}\n{remedy}", failure.reason());
    Some(KnownError::Baseline { message, log }.into())
}
