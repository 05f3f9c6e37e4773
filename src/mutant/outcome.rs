//! How one step ended for one mutant, with the cause as data. The sentence that a user reads is made from it here.
//!
//! Outcomes are stored as JSON, so the names of their variants and fields are part of the database's format.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::verdict::Verdict;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Passed,
    /// The test was not run, since probes showed that the mutant cannot change what it sees.
    NotReached,
    /// The formal properties hold. They were checked to this depth, or with `None` for all time.
    Held(Option<u32>),
    /// A formal test has ended with neither a proof nor a counterexample, and so has caught nothing.
    Inconclusive(Doubt),
    Failed(Failure),
    Hung(Hang),
    Invalid(InvalidCause),
    Error(ErrorCause),
    /// The mutant is a fault in a Boogie program.
    Boogie(BoogieAnswer),
    /// Format 1 of the database kept only a mutant's verdict and a sentence.
    VerdictOnly {
        verdict: Verdict,
        reason: String,
    },
}

/// What Boogie has said of a program with a fault.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BoogieAnswer {
    Verified,
    /// The procedure fails, at the assertion with this name if that is known.
    Unproved {
        procedure: String,
        assertion: Option<String>,
    },
    OutOfTime {
        procedure: String,
    },
    Rejected(String),
}

impl BoogieAnswer {
    fn describe(&self) -> String {
        match self {
            Self::Verified => "it still verifies".to_owned(),
            Self::Unproved { procedure, assertion: Some(name) } => {
                format!("in `{procedure}`, Boogie cannot prove {name}")
            }
            Self::Unproved { procedure, assertion: None } => format!("`{procedure}` no longer verifies"),
            Self::OutOfTime { procedure } => {
                format!("inconclusive: the proof of `{procedure}` ran out of time or resources")
            }
            Self::Rejected(error) => format!("Boogie rejects it: {error}"),
        }
    }
}

/// Why a formal test has no answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Doubt {
    /// No assertion fails within this depth, if that is known, but they cannot be proved either.
    Unproved(Option<u32>),
    OutOfTime,
    OutOfSpace,
}

/// An assertion or a cover.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Property {
    pub is_cover: bool,
    pub label: Option<String>,
    pub file: String,
    pub line: u32,
}

impl Property {
    pub fn name(&self) -> String {
        self.label.clone().unwrap_or_else(|| format!("{}:{}", self.file, self.line))
    }
}

/// How a test showed that it had failed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Failure {
    CaseFailed {
        case: String,
        message: String,
    },
    /// A case that passes in the baseline is not among those that passed.
    CaseMissing(String),
    Printed(String),
    /// The baseline prints this line as a sign of its pass.
    LineMissing(String),
    ExitStatus(i32),
    /// The command hid this end of its simulator.
    SimulatorFailed(String),
    PassPatternMissing,
    /// The `output` oracle found a difference. `None` stands for the end of the output.
    OutputDiffers {
        number: usize,
        line: Option<String>,
        baseline: Option<String>,
    },
    /// The runner printed this line to say that it ran no test.
    NoTestRan(String),
    NoCaseInResults,
    /// An assertion fails, in this step if that is known, or a cover is not reached.
    Property(Property, Option<u32>),
    /// The formal task with this name has another answer than it expects, and names no property.
    Task(String),
    /// No run satisfies the assumptions of the formal task with this name.
    Contradiction(String),
    NoProperty,
}

/// Which limit a test ran into. Sizes are in bytes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Hang {
    Time(Duration),
    ClockEdges,
    OutputSize(u64),
    FileSize(u64),
    Memory(u64),
    /// The user's own command, such as `timeout`, ended the test.
    OwnTimeout,
}

/// Why no test could be run on a mutant.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum InvalidCause {
    PatchDoesNotApply(String),
    CompilerError(String),
    BuildExitStatus(i32),
    BuildTooSlow(Duration),
    BuildDoesNotEnd,
    /// The commands hide the compiler's errors, and the mutant's probe never reported.
    NeverSimulated,
}

/// Why a run says nothing about the mutant.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorCause {
    /// This line of the output reports a fault of the machine or of a licence server.
    Machine(String),
    /// The shell ended with this status, since it could not start a program.
    CannotStart(i32),
    /// This program of the step was told to stop from outside.
    Signalled(String),
    KilledFromOutside,
    EndedFromOutside,
    ClosedPipe,
    Starved,
    /// SymbiYosys or a solver has failed, of which this line tells.
    Prover(String),
    /// Some formal task of the baseline has not come to an end.
    TaskMissing,
    /// bitmoth itself could not run the step.
    Internal(String),
    BaselineFailedLater {
        verdict: Verdict,
        reason: String,
    },
    /// Two runs whose results were merged gave these verdicts.
    RunsDisagree(Verdict, Verdict),
    /// An audit replayed the mutant twice, and got these verdicts.
    ReplaysDisagree(Verdict, Verdict),
}

impl Outcome {
    pub fn is_pass(&self) -> bool {
        matches!(self, Self::Passed | Self::NotReached | Self::Held(_) | Self::Inconclusive(_))
    }

    /// Returns the verdict of a mutant for which this is the deciding outcome.
    pub fn verdict(&self) -> Verdict {
        match self {
            Self::Passed | Self::NotReached | Self::Held(_) | Self::Inconclusive(_) => Verdict::Survived,
            Self::Boogie(BoogieAnswer::Verified | BoogieAnswer::OutOfTime { .. }) => Verdict::Survived,
            Self::Failed(_) | Self::Boogie(BoogieAnswer::Unproved { .. }) => Verdict::Killed,
            Self::Hung(_) => Verdict::Timeout,
            Self::Invalid(_) | Self::Boogie(BoogieAnswer::Rejected(_)) => Verdict::Invalid,
            Self::Error(_) => Verdict::Error,
            Self::VerdictOnly { verdict, .. } => *verdict,
        }
    }

    /// Words the outcome of a `step`, which is a subject such as "the test `reset`".
    pub fn describe(&self, step: &str) -> String {
        match self {
            Self::Held(Some(depth)) => format!("every test passed, with the properties checked to depth {depth}"),
            Self::Inconclusive(doubt) => format!("inconclusive: {}", doubt.describe(step)),
            Self::Passed | Self::Held(None) => "every test passed".to_owned(),
            Self::NotReached => "no test makes it give another value".to_owned(),
            Self::Failed(failure) => failure.describe(step),
            Self::Hung(hang) => hang.describe(step),
            Self::Invalid(cause) => cause.describe(),
            Self::Error(cause) => cause.describe(step),
            Self::Boogie(answer) => answer.describe(),
            Self::VerdictOnly { reason, .. } => reason.clone(),
        }
    }
}

impl Doubt {
    fn describe(self, step: &str) -> String {
        match self {
            Self::Unproved(Some(depth)) => {
                format!("{step} found no failure within depth {depth}, and could not prove the assertions either")
            }
            Self::Unproved(None) => format!("{step} found neither a proof nor a counterexample"),
            Self::OutOfTime => format!("{step} ran out of time"),
            Self::OutOfSpace => format!("{step} ran out of memory or of room for its files"),
        }
    }
}

impl Failure {
    fn describe(&self, step: &str) -> String {
        let shown = |line: &Option<String>| line.as_ref().map_or("nothing".to_owned(), |line| format!("`{line}`"));
        match self {
            Self::CaseFailed { case, message } => {
                format!("{case} failed: {message}").trim_end_matches([':', ' ']).into()
            }
            Self::CaseMissing(case) => format!("{case} passes in the baseline, and did not here"),
            Self::Printed(line) => format!("{step} printed `{line}`"),
            Self::LineMissing(line) => format!("{step} ended without the baseline's `{line}`"),
            Self::ExitStatus(status) => format!("{step} exited with status {status}"),
            Self::SimulatorFailed(end) => format!("in {step}, {end}"),
            Self::PassPatternMissing => format!("{step} printed nothing that matches `pass_pattern`"),
            Self::OutputDiffers { number, line, baseline } => {
                format!("line {number} of the output is {}, where the baseline has {}", shown(line), shown(baseline))
            }
            Self::NoTestRan(line) => format!("no test ran: {line}"),
            Self::NoCaseInResults => "no test ran: its results file lists no test that ran".to_owned(),
            Self::Property(Property { is_cover, label, file, line }, failing_step) => {
                let label = label.as_ref().map(|label| format!(" `{label}`")).unwrap_or_default();
                let when = failing_step.map(|number| format!(" in step {number}")).unwrap_or_default();
                match is_cover {
                    true => format!("the cover{label} at {file}:{line} is not reached"),
                    false => format!("the assertion{label} at {file}:{line} fails{when}"),
                }
            }
            Self::Task(task) => format!("the formal task `{task}` does not end as it expects"),
            Self::Contradiction(task) => format!("the assumptions of the formal task `{task}` contradict each other"),
            Self::NoProperty => format!("{step} checks no assertion and no cover"),
        }
    }
}

impl Hang {
    fn describe(&self, step: &str) -> String {
        match self {
            Self::Time(limit) => format!("{step} was still running after {:.1} s", limit.as_secs_f64()),
            Self::ClockEdges => format!("{step} ran for too many more clock cycles than the baseline"),
            Self::OutputSize(limit) => format!("{step} printed more than {} MB", limit >> 20),
            Self::FileSize(limit) => format!("{step} wrote a file of more than {} MB", limit >> 20),
            Self::Memory(limit) => format!("{step} took more than {} MB of memory", limit >> 20),
            Self::OwnTimeout => format!("{step} was ended by its own time limit"),
        }
    }
}

impl InvalidCause {
    fn describe(&self) -> String {
        match self {
            Self::PatchDoesNotApply(problem) => format!("the patch does not apply: {problem}"),
            Self::CompilerError(line) => format!("it does not build: {line}"),
            Self::BuildExitStatus(status) => format!("it does not build: exit status {status}"),
            Self::BuildTooSlow(limit) => format!("it does not build within {limit:.0?}"),
            Self::BuildDoesNotEnd => "the build does not end".to_owned(),
            Self::NeverSimulated => "it does not build: no simulation of it started".to_owned(),
        }
    }
}

impl ErrorCause {
    fn describe(&self, step: &str) -> String {
        match self {
            Self::Machine(line) => format!("the machine failed: {line}"),
            Self::CannotStart(status) => format!("{step} could not start a program (exit status {status})"),
            Self::Signalled(end) => format!("in {step}, {end}"),
            Self::KilledFromOutside => format!("{step} was killed from outside, perhaps for its memory"),
            Self::EndedFromOutside => format!("{step} was ended from outside"),
            Self::ClosedPipe => {
                format!("{step} wrote to a closed pipe, as a program may before `| head` under `pipefail`")
            }
            Self::Starved => format!("{step} got too little of the machine to finish"),
            Self::Prover(line) => format!("in {step}, SymbiYosys or its solver failed: {line}"),
            Self::TaskMissing => format!("{step} ended before its formal tasks did"),
            Self::Internal(message) => message.clone(),
            Self::BaselineFailedLater { verdict, reason } => {
                format!("the baseline failed afterwards, so `{verdict}` cannot be trusted ({reason})")
            }
            Self::ReplaysDisagree(one, other) => format!("one plain replay says `{one}` and another `{other}`"),
            Self::RunsDisagree(one, other) => format!("one run says `{one}` and another `{other}`"),
        }
    }
}
