//! Runs the unchanged design once, and explains a failure.

use anyhow::Result;

use crate::campaign::Activity;
use crate::campaign::exec::{Attempt, Executor, Expectation, RunRequest, SandboxState, Slot};
use crate::campaign::sandbox::Footprint;
use crate::error::KnownError;
use crate::mutant::{Failure, Outcome};
use crate::pool::Lease;
use crate::store::logs::{self, LogOwner};
use crate::tools::profiles::Message;

/// Runs the unchanged design. Anything but a pass is an error that starts with `problem` and carries the log.
pub async fn run_unchanged(
    executor: &Executor,
    lease: &Lease,
    expected: &[Expectation],
    problem: &str,
) -> Result<(Attempt, Footprint)> {
    let (mut workspace, is_first) = (executor.workspaces.get(lease, Slot::Plain).await?, expected.is_empty());
    let activity = if is_first { Activity::Baseline } else { Activity::Check };
    let work = async {
        let attempt =
            executor.run(&mut workspace, RunRequest::new(activity, SandboxState::Fresh(&[]), expected)).await?;
        if is_first || !attempt.has_passed() {
            logs::write(&executor.project.results.path, LogOwner::Baseline, &attempt.logs)?;
        }
        anyhow::Ok(attempt)
    };
    let attempt = executor.events.announced(lease, activity, work).await?;
    let Some(failure) = attempt.failure() else { return Ok((attempt, workspace.sandbox.footprint())) };
    let log = attempt.log();
    let remedy = match failure.outcome {
        _ if !is_first => "Make the tests repeatable: give them a fixed seed, and no state outside the project.",
        Outcome::Failed(_) | Outcome::Invalid(_) if Message::MissingFile.is_in(&log) => {
            "The commands run in a copy of the design root, less `exclude` and build folders; \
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
    Err(KnownError::Baseline { message: format!("{problem}: {}\n{remedy}", failure.reason()), log }.into())
}
