//! Runs the unchanged design, and explains a failure.

use anyhow::Result;

use crate::campaign::Activity;
use crate::campaign::exec::attempt::{Attempt, Expectation, RunRequest};
use crate::campaign::exec::executor::{Executor, Slot};
use crate::campaign::sandbox::Footprint;
use crate::error::KnownError;
use crate::mutant::Verdict;
use crate::pool::Lease;
use crate::store::logs;
use crate::store::logs::LogOwner;
use crate::tools::profiles::Message;
use crate::tools::text;

impl Executor {
    /// Runs the unchanged design. Anything but a pass is an error that starts with `problem` and carries the log.
    pub async fn baseline(
        &self,
        lease: &Lease,
        expected: &[Expectation],
        problem: &str,
    ) -> Result<(Attempt, Footprint)> {
        let mut workspace = self.workspace(lease, Slot::Plain).await?;
        let task = if expected.is_empty() { Activity::Baseline } else { Activity::Check };
        let work = async {
            let attempt = self.attempt(&mut workspace, RunRequest::afresh(task, &[], expected)).await?;
            if expected.is_empty() || attempt.finding.is_some() {
                logs::write(&self.project.results.path, LogOwner::Baseline, &attempt.logs)?;
            }
            anyhow::Ok(attempt)
        };
        let attempt = self.events.announced(lease, task, work).await?;
        let Some((_, finding)) = &attempt.finding else { return Ok((attempt, workspace.sandbox.footprint())) };
        let log = text::plain(&attempt.logs.joined());
        let lacks_a_file = Message::MissingFile.is_in(&log);
        let remedy = match finding.verdict {
            _ if !expected.is_empty() => {
                "Make the tests repeatable: give them a fixed seed, and no state outside the project."
            }
            Verdict::Killed | Verdict::Invalid if lacks_a_file => {
                "The commands run in a copy of the design root, less `exclude` and build folders; if they need files outside it, set `design_root_path` higher."
            }
            Verdict::Killed if finding.reason.contains(" printed `") => {
                if self.project.config.patterns.fail.is_some() {
                    "Fix the test, or check `fail_pattern`, which is a regular expression."
                } else {
                    "Fix the test. If that line is no failure, say with `pass_pattern` what a pass prints; `ignore_pattern` hides a line from mutants too."
                }
            }
            Verdict::Error => "`bitmoth doctor` shows which tools are missing.",
            Verdict::Timeout => "Make the test end by itself, or raise `timeout`.",
            _ => "The tests have to pass on the unchanged design first.",
        };
        Err(KnownError::Baseline { message: format!("{problem}: {}\n{remedy}", finding.reason), log }.into())
    }
}
