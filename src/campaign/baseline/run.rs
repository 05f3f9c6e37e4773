//! Runs the unchanged design once more, and explains a failure of any such run.

use anyhow::{Error, Result};

use crate::campaign::Activity;
use crate::campaign::exec::{Attempt, Executor, Expectation, RunRequest, SandboxState, Slot};
use crate::error::KnownError;
use crate::mutant::{Failure, Outcome};
use crate::pool::Lease;
use crate::store::logs::{self, LogOwner};
use crate::tools::profiles::Message;

/// Runs the unchanged design again. Anything but a pass is an error that starts with `problem` and carries the log.
pub async fn run_unchanged(
    executor: &Executor,
    lease: &Lease,
    expected: &[Expectation],
    problem: &str,
) -> Result<Attempt> {
    let mut workspace = executor.workspaces.get(lease, Slot::Plain).await?;
    let work = executor.run(&mut workspace, RunRequest::new(Activity::Check, SandboxState::Fresh(&[]), expected));
    let attempt = executor.events.announced(lease, Activity::Check, work).await?;
    match failure_of(executor, &attempt, Some(problem)) {
        Some(error) => store_logs(executor, &attempt).and(Err(error)),
        None => Ok(attempt),
    }
}

pub(super) fn store_logs(executor: &Executor, attempt: &Attempt) -> Result<()> {
    logs::write(&executor.project.results.path, LogOwner::Baseline, &attempt.logs)
}

/// Returns the error for an `attempt` that has not passed. Any run but the first has a `problem` to start it with.
pub(super) fn failure_of(executor: &Executor, attempt: &Attempt, problem: Option<&str>) -> Option<Error> {
    let (failure, log) = (attempt.failure()?, attempt.log());
    let remedy = match failure.outcome {
        _ if problem.is_some() => {
            "Make the tests repeatable: give them a fixed seed, and no state outside the project."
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
    let message = format!("{}: {}\n{remedy}", problem.unwrap_or("the baseline fails"), failure.reason());
    Some(KnownError::Baseline { message, log }.into())
}
