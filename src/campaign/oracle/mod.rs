//! Decides what a command's run means, by its exit status and against the baseline's.

mod counts;
mod junit;
mod lines;
mod reading;
mod transcript;

pub use junit::Cases;
use nix::sys::signal::Signal;
use reading::Lines;
pub use reading::Reading;
pub use transcript::Transcript;

use super::exec::steps::Step;
use crate::config::Patterns;
use crate::mutant::Verdict;
use crate::tools::process::{End, Limits};
use crate::tools::profiles::Message;

/// The status with which `timeout` reports one.
const TIMED_OUT: i32 = 124;
const KILLED: i32 = 128 + Signal::SIGKILL as i32;
const TERMINATED: i32 = 128 + Signal::SIGTERM as i32;
const HUNG_UP: i32 = 128 + Signal::SIGHUP as i32;
const PIPE_CLOSED: i32 = 128 + Signal::SIGPIPE as i32;
const FILE_TOO_LARGE: i32 = 128 + Signal::SIGXFSZ as i32;

/// Whether a line of a log, taken alone, reports a failure.
pub fn reports_failure(line: &str) -> bool {
    lines::NOTABLE.is_match(line)
        && !lines::is_noise(line)
        && (lines::is_build_error(line)
            || Message::MachineFault.is_in(line)
            || lines::complaint(line, true).is_some_and(|complaint| complaint.plain))
}

/// Why a run is not a pass.
#[derive(Debug, Clone)]
pub struct Finding {
    pub verdict: Verdict,
    pub reason: String,
}

/// One command's run.
#[derive(Debug, Clone)]
pub struct Evidence {
    pub end: End,
    pub limits: Limits,
    /// The largest file that it wrote.
    pub largest_file: u64,
    pub reading: Reading,
    /// Kept only for the `output` oracle.
    pub transcript: Option<Transcript>,
}

/// The first of `lines` that the baseline does not print, or that is plain failure and comes more often.
fn first_new<'l>(lines: &'l Lines, baseline: &Lines) -> Option<&'l str> {
    let new = || {
        lines.iter().filter(|(key, seen)| baseline.get(*key).is_none_or(|known| seen.plain && seen.count > known.count))
    };
    new().find(|(_, seen)| seen.plain).or_else(|| new().next()).map(|(_, seen)| seen.line.as_str())
}

impl Evidence {
    /// Judges a mutant's run of `step`. `None` is a pass.
    pub fn against(&self, baseline: &Self, step: &Step, patterns: &Patterns) -> Option<Finding> {
        let (reading, known) = (&self.reading, &baseline.reading);
        let finding = self.failure(known, step, patterns).or_else(|| self.shortfall(baseline, step, patterns));
        // A licence that came after a wait has spoilt nothing, but the user's own pattern always counts.
        let service = first_new(&reading.service_faults, &known.service_faults)
            .filter(|_| finding.is_some() || patterns.error.is_some());
        match first_new(&reading.machine_faults, &known.machine_faults).or(service) {
            Some(line) => Some(Finding { verdict: Verdict::Error, reason: format!("the machine failed: {line}") }),
            None => finding,
        }
    }

    /// Judges a run of the unchanged design, which has nothing to be compared with.
    pub fn alone(&self, step: &Step, patterns: &Patterns) -> Option<Finding> {
        // What is not plain failure is the baseline's to print, and a matching `pass_pattern` vouches for the rest.
        let mut harmless = self.clone();
        let vouched = self.reading.matches_pass_pattern;
        harmless.reading.complaints.retain(|key, seen| key != "pattern" && (vouched || !seen.plain));
        harmless.reading.build_errors.retain(|_, seen| vouched || Message::Unsupported.is_in(&seen.line));
        harmless.reading.machine_faults.retain(|_, _| self.end == End::Exited(0));
        harmless.reading.service_faults.retain(|_, seen| !seen.plain && self.end == End::Exited(0));
        let no_cases =
            self.reading.cases.as_ref().is_some_and(|cases| cases.passed.is_empty() && cases.failed.is_empty());
        let no_tests = match (&self.reading.says_no_tests, &self.reading.cases) {
            (_, Some(_)) => no_cases.then(|| "its results file lists no test that ran".to_owned()),
            (line, None) => line.clone(),
        };
        let no_tests =
            no_tests.map(|cause| Finding { verdict: Verdict::Killed, reason: format!("no test ran: {cause}") });
        no_tests.or_else(|| self.against(&harmless, step, patterns))
    }

    /// What the run itself shows to have gone wrong.
    fn failure(&self, known: &Reading, step: &Step, patterns: &Patterns) -> Option<Finding> {
        let (reading, subject) = (&self.reading, step.subject());
        let found = |verdict, reason| Some(Finding { verdict, reason });
        if let Some(line) = first_new(&reading.build_errors, &known.build_errors) {
            return found(Verdict::Invalid, format!("it does not build: {line}"));
        }
        match self.end {
            End::Exited(status @ (126 | 127)) => {
                return found(Verdict::Error, format!("{subject} could not start a program (exit status {status})"));
            }
            End::Exited(KILLED) => {
                return found(Verdict::Error, format!("{subject} was killed from outside, perhaps for its memory"));
            }
            End::Exited(TERMINATED | HUNG_UP) => {
                return found(Verdict::Error, format!("{subject} was ended from outside"));
            }
            End::Exited(PIPE_CLOSED) => {
                let cause = "wrote to a closed pipe, as a program may before `| head` under `pipefail`";
                return found(Verdict::Error, format!("{subject} {cause}"));
            }
            End::Starved => {
                return found(Verdict::Error, format!("{subject} got too little of the machine to finish"));
            }
            End::BuiltTooLong => {
                return found(Verdict::Invalid, format!("it does not build within {:.0?}", self.limits.building));
            }
            End::Exited(0) if step.builds => return None,
            End::Exited(status) if step.builds => {
                return found(Verdict::Invalid, format!("it does not build: exit status {status}"));
            }
            _ if step.builds => return found(Verdict::Invalid, "the build does not end".to_owned()),
            _ => {}
        }
        if let Some((case, message)) = reading.cases.as_ref().and_then(|cases| cases.failed.first()) {
            return found(
                Verdict::Killed,
                format!("{case} failed: {}", crate::tools::text::excerpt(message))
                    .trim_end_matches([':', ' '])
                    .to_owned(),
            );
        }
        let overflowed = self.end == End::Exited(FILE_TOO_LARGE) || self.largest_file >= self.limits.file_size;
        let hang = match self.end {
            _ if overflowed => Some(format!("wrote a file of more than {} MB", self.limits.file_size >> 20)),
            End::RanTooLong => Some(format!("was still running after {:.1} s", self.limits.running.as_secs_f64())),
            End::TickedTooLong | End::Cancelled => {
                Some("ran for too many more clock cycles than the baseline".to_owned())
            }
            End::PrintedTooMuch => Some(format!("printed more than {} MB", self.limits.output >> 20)),
            End::AllocatedTooMuch => Some(format!("took more than {} MB of memory", self.limits.memory >> 20)),
            End::Exited(TIMED_OUT) => Some("was ended by its own `timeout` command".to_owned()),
            _ => None,
        };
        // `make` calls the end of a hang an error too.
        // And a testbench that closes by counting no errors has not taken a doubtful line for one.
        let counts_none = known
            .signs
            .iter()
            .any(|sign| lines::counts_none(&sign.line) && reading.approvals.get(&sign.key) >= Some(&sign.count));
        let is_plain = |line: &str| reading.complaints.values().any(|seen| seen.plain && seen.line == line);
        let complaint = first_new(&reading.complaints, &known.complaints)
            .filter(|line| (hang.is_none() || !Message::Launcher.is_in(line)) && (!counts_none || is_plain(line)));
        match (complaint, hang, self.end) {
            (Some(line), ..) => found(Verdict::Killed, format!("{subject} printed `{line}`")),
            (None, Some(hang), _) => found(Verdict::Timeout, format!("{subject} {hang}")),
            (None, None, End::Exited(status @ 1..)) => {
                found(Verdict::Killed, format!("{subject} exited with status {status}"))
            }
            _ if patterns.pass.is_some() && !reading.matches_pass_pattern => {
                found(Verdict::Killed, format!("{subject} printed nothing that matches `pass_pattern`"))
            }
            _ => None,
        }
    }

    /// What the baseline showed of a pass, and this run does not.
    fn shortfall(&self, baseline: &Self, step: &Step, patterns: &Patterns) -> Option<Finding> {
        if step.builds {
            return None;
        }
        let (reading, known, subject) = (&self.reading, &baseline.reading, step.subject());
        let missing = if let Some(cases) = &known.cases {
            let passed = |case: &&String| reading.cases.as_ref().is_some_and(|cases| cases.passed.contains(*case));
            cases
                .passed
                .iter()
                .find(|case| !passed(case))
                .map(|case| format!("{case} passes in the baseline, and did not here"))
        } else {
            let mut signs = known.signs.iter().filter(|_| patterns.pass.is_none());
            let absent = signs.find(|sign| reading.approvals.get(&sign.key).is_none_or(|&count| count < sign.count));
            absent.map(|sign| format!("{subject} ended without the baseline's `{}`", sign.line))
        };
        let differs = || baseline.transcript.as_ref()?.difference(self.transcript.as_ref()?);
        missing.or_else(differs).map(|reason| Finding { verdict: Verdict::Killed, reason })
    }
}

#[cfg(test)]
mod tests;
