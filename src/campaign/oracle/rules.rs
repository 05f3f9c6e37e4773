//! The rules that turn evidence into an outcome. The first that applies decides.

use nix::sys::signal::Signal;

use super::evidence::Evidence;
use super::parsed_output::{FROM_PATTERN, LinesByKey, ParsedOutput};
use super::{hang, line_patterns};
use crate::config::Patterns;
use crate::mutant::{ErrorCause, Failure, InvalidCause, Outcome, StepKind};
use crate::tools::process::End;
use crate::tools::profiles::Message;
use crate::tools::text::excerpt;

const KILLED: i32 = 128 + Signal::SIGKILL as i32;
const TERMINATED: i32 = 128 + Signal::SIGTERM as i32;
const HUNG_UP: i32 = 128 + Signal::SIGHUP as i32;
const PIPE_CLOSED: i32 = 128 + Signal::SIGPIPE as i32;

/// Returns the outcome of a step, given the evidence from the same step of the `baseline`.
pub fn judge(run: &Evidence, baseline: &Evidence, patterns: &Patterns) -> Outcome {
    let (parsed, known) = (&run.parsed, &baseline.parsed);
    let outcome = first_new(&parsed.build_errors, &known.build_errors)
        .map(|line| Outcome::Invalid(InvalidCause::CompilerError(line.to_owned())))
        .or_else(|| outside_cause(run.end).map(Outcome::Error))
        .or_else(|| failed_build(run).map(Outcome::Invalid))
        .or_else(|| failed_test(run, baseline, patterns));
    // A message about licences is ignored if the step passed anyway, but the user's own `error_pattern` always counts.
    let service_fault = first_new(&parsed.service_faults, &known.service_faults)
        .filter(|_| outcome.is_some() || patterns.error.is_some());
    match first_new(&parsed.machine_faults, &known.machine_faults).or(service_fault) {
        Some(line) => Outcome::Error(ErrorCause::Machine(line.to_owned())),
        None => outcome.unwrap_or(Outcome::Passed),
    }
}

/// Returns the outcome of a step of the unchanged design, which has no earlier run to be compared with.
pub fn judge_baseline(run: &Evidence, patterns: &Patterns) -> Outcome {
    match (&run.parsed.cases, &run.parsed.says_no_tests) {
        (Some(cases), _) if cases.passed.is_empty() && cases.failed.is_empty() => {
            return Outcome::Failed(Failure::NoCaseInResults);
        }
        (None, Some(line)) => return Outcome::Failed(Failure::NoTestRan(line.clone())),
        _ => {}
    }
    // The run is compared with a copy of itself that keeps only the lines which a passing run may print.
    // A `pass_pattern` that matches vouches even for lines that are certain failures.
    let (mut harmless, vouched, succeeded) = (run.clone(), run.parsed.matches_pass_pattern, run.end == End::Exited(0));
    let parsed = &mut harmless.parsed;
    parsed.failure_lines.retain(|key, seen| key != FROM_PATTERN && (vouched || !seen.is_certain));
    parsed.build_errors.retain(|_, seen| vouched || Message::Unsupported.is_in(&seen.line));
    parsed.machine_faults.retain(|_, _| succeeded);
    parsed.service_faults.retain(|_, seen| !seen.is_certain && succeeded);
    judge(run, &harmless, patterns)
}

/// Returns the first of `lines` that the baseline does not print, or that is a certain failure and comes more often.
/// Certain failures go before doubtful lines.
fn first_new<'l>(lines: &'l LinesByKey, baseline: &LinesByKey) -> Option<&'l str> {
    let new = || {
        lines
            .iter()
            .filter(|(key, seen)| baseline.get(*key).is_none_or(|known| seen.is_certain && seen.count > known.count))
    };
    new().find(|(_, seen)| seen.is_certain).or_else(|| new().next()).map(|(_, seen)| seen.line.as_str())
}

/// Recognises the ways of ending that no design can cause.
fn outside_cause(end: End) -> Option<ErrorCause> {
    match end {
        End::Exited(status @ (126 | 127)) => Some(ErrorCause::CannotStart(status)),
        End::Exited(KILLED) => Some(ErrorCause::KilledFromOutside),
        End::Exited(TERMINATED | HUNG_UP) => Some(ErrorCause::EndedFromOutside),
        End::Exited(PIPE_CLOSED) => Some(ErrorCause::ClosedPipe),
        End::Starved => Some(ErrorCause::Starved),
        _ => None,
    }
}

fn failed_build(run: &Evidence) -> Option<InvalidCause> {
    match (run.kind, run.end) {
        (_, End::BuiltTooLong) => Some(InvalidCause::BuildTooSlow(run.limits.building)),
        (StepKind::Simulate, _) | (StepKind::Build, End::Exited(0)) => None,
        (StepKind::Build, End::Exited(status)) => Some(InvalidCause::BuildExitStatus(status)),
        (StepKind::Build, _) => Some(InvalidCause::BuildDoesNotEnd),
    }
}

/// A reported failure goes before a hang, and a hang before the exit status and what a pass would have printed.
fn failed_test(run: &Evidence, baseline: &Evidence, patterns: &Patterns) -> Option<Outcome> {
    if run.kind == StepKind::Build {
        return None;
    }
    let hang = hang::detect(run);
    let reported = reported_failure(&run.parsed, &baseline.parsed, hang.is_some());
    reported.map(Outcome::Failed).or(hang.map(Outcome::Hung)).or_else(|| {
        let failure = match run.end {
            End::Exited(status @ 1..) => Some(Failure::ExitStatus(status)),
            _ if patterns.pass.is_some() && !run.parsed.matches_pass_pattern => Some(Failure::PassPatternMissing),
            _ => missing_pass_line(&run.parsed, &baseline.parsed, patterns),
        };
        failure.or_else(|| baseline.transcript.as_ref()?.difference(run.transcript.as_ref()?)).map(Outcome::Failed)
    })
}

/// Finds a failed case in the results file, or else a new line that speaks of failure.
fn reported_failure(parsed: &ParsedOutput, baseline: &ParsedOutput, has_hung: bool) -> Option<Failure> {
    if let Some((case, message)) = parsed.cases.as_ref().and_then(|cases| cases.failed.first()) {
        return Some(Failure::CaseFailed { case: case.clone(), message: excerpt(message) });
    }
    let line = first_new(&parsed.failure_lines, &baseline.failure_lines)?;
    // `make` reports an error when we stop a hang, which is not the test's own failure.
    let is_about_hang = has_hung && Message::Launcher.is_in(line);
    // A line that only may mean failure is ignored if the testbench ends with a line such as `errors: 0`.
    let is_certain = parsed.failure_lines.values().any(|seen| seen.is_certain && seen.line == line);
    let mut closing_lines = baseline.pass_lines.iter().filter(|pass_line| parsed.has_pass_line(pass_line));
    let is_harmless = !is_certain && closing_lines.any(|pass_line| line_patterns::counts_no_errors(&pass_line.line));
    (!is_about_hang && !is_harmless).then(|| Failure::Printed(line.to_owned()))
}

/// Finds a case or a line with which the baseline passes, and which this run lacks.
fn missing_pass_line(parsed: &ParsedOutput, baseline: &ParsedOutput, patterns: &Patterns) -> Option<Failure> {
    if let Some(cases) = &baseline.cases {
        let has_passed = |case: &String| parsed.cases.as_ref().is_some_and(|cases| cases.passed.contains(case));
        return cases.passed.iter().find(|case| !has_passed(case)).cloned().map(Failure::CaseMissing);
    }
    let missing =
        baseline.pass_lines.iter().find(|pass_line| patterns.pass.is_none() && !parsed.has_pass_line(pass_line))?;
    Some(Failure::LineMissing(missing.line.clone()))
}
