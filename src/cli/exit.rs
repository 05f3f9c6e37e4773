//! The exit statuses, which scripts depend on.

use super::say;
use crate::error::KnownError;
use crate::tools::text;

/// How much of a failed baseline's log is shown.
const LOG_LINES: usize = 40;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    /// The command succeeded. Survivors and invalid mutants do not count as a failure.
    Done = 0,
    /// A tool or the machine failed, or some mutant has the verdict `error`.
    Failed = 1,
    /// The arguments, the config or an input file are invalid.
    BadInput = 2,
    /// The kill rate is under `--fail-under`, an audit disagrees, or a proof is brittle.
    Finding = 3,
    /// The baseline fails, is flaky or runs no test.
    Baseline = 4,
    /// A signal stopped the command. The next run resumes its work.
    Interrupted = 130,
}

impl Exit {
    /// Prints `error`, and returns the exit status for it.
    pub fn from_error(error: &anyhow::Error) -> Self {
        let status = match error.downcast_ref() {
            Some(KnownError::Interrupted) => {
                say("interrupted; the next run resumes");
                return Self::Interrupted;
            }
            Some(KnownError::Baseline { log, .. }) => {
                let tail = text::tail(log, LOG_LINES).replace('\n', "\n  | ");
                say(format_args!("The baseline's log ends with:\n  | {tail}"));
                Self::Baseline
            }
            Some(KnownError::Input(_)) => Self::BadInput,
            None => Self::Failed,
        };
        say(format_args!("error: {error:#}"));
        status
    }
}
