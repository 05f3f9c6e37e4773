//! The rules that turn evidence into an outcome. The first that applies decides.

use nix::sys::signal::Signal;

use super::evidence::Evidence;
use super::parsed_output::{FROM_PATTERN, LinesByKey, ParsedOutput};
use super::programs::Programs;
use super::{formal, line_patterns};
use crate::config::Patterns;
use crate::mutant::{ErrorCause, Exit, Failure, Hang, InvalidCause, Outcome, Role, StepEnd, StepKind};
use crate::tools::profiles::Message;
use crate::tools::text::excerpt;

const KILLED: i32 = 128 + Signal::SIGKILL as i32;
const TERMINATED: i32 = 128 + Signal::SIGTERM as i32;
const HUNG_UP: i32 = 128 + Signal::SIGHUP as i32;
const PIPE_CLOSED: i32 = 128 + Signal::SIGPIPE as i32;
/// The `timeout` command ends with this status when it has stopped its program.
const TIMED_OUT: i32 = 124;

/// Returns the outcome of a step, given the evidence from the same step of the `baseline`.
pub fn judge(run: &Evidence, baseline: &Evidence, patterns: &Patterns) -> Outcome {
    let (parsed, known, programs) = (&run.parsed, &baseline.parsed, programs(run, baseline));
    if let Some(program) = programs.signalled_from_outside() {
        return Outcome::Error(ErrorCause::Signalled(program.to_string()));
    }
    let outcome = refused_design(run, baseline)
        .map(Outcome::Invalid)
        .or_else(|| outside_cause(&run.ending.step, programs).map(Outcome::Error))
        .or_else(|| failed_build(run).map(Outcome::Invalid))
        .or_else(|| failed_test(run, baseline, patterns));
    let machine_fault =
        first_new(&parsed.machine_faults, &known.machine_faults).filter(|_| !programs.only_simulators_complain());
    // The user's own `error_pattern` always counts. A word about licences does only if it can explain a failure.
    let service_fault = first_new(&parsed.service_faults, &known.service_faults)
        .filter(|_| patterns.error.is_some() || outcome.is_some() && !programs.needed_no_licence());
    let plain = match machine_fault.or(service_fault) {
        Some(line) => Outcome::Error(ErrorCause::Machine(line.to_owned())),
        None => outcome.unwrap_or(Outcome::Passed),
    };
    if baseline.is_formal() { formal::judge(run, baseline, plain) } else { plain }
}

fn programs<'e>(run: &'e Evidence, baseline: &'e Evidence) -> Programs<'e> {
    Programs { run: &run.ending.programs, baseline: &baseline.ending.programs }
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
    if run.is_formal() && formal::lack_properties(&run.parsed.tasks) {
        return Outcome::Failed(Failure::NoProperty);
    }
    // The run is compared with a copy of itself that keeps only the lines which a passing run may print.
    // A `pass_pattern` that matches vouches even for lines that are certain failures.
    let (mut harmless, vouched, succeeded) =
        (run.clone(), run.parsed.matches_pass_pattern, run.ending.step == StepEnd::Exited(0));
    let parsed = &mut harmless.parsed;
    parsed.failure_lines.retain(|key, seen| key != FROM_PATTERN && (vouched || !seen.is_certain));
    parsed.build_errors.retain(|_, seen| vouched || Message::Unsupported.is_in(&seen.line));
    parsed.refusals.retain(|_, _| vouched);
    parsed.machine_faults.retain(|_, _| succeeded);
    parsed.service_faults.retain(|_, seen| !seen.is_certain && succeeded);
    // In a run that fails, no program's failure is harmless.
    harmless.ending.programs.retain(|program| succeeded || program.exit == Exit::Status(0));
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

/// Finds out whether a compiler has refused the design: from how it ended, or else from what was printed.
fn refused_design(run: &Evidence, baseline: &Evidence) -> Option<InvalidCause> {
    let (parsed, known, programs) = (&run.parsed, &baseline.parsed, programs(run, baseline));
    let line = first_new(&parsed.build_errors, &known.build_errors).map(str::to_owned);
    let refusal = first_new(&parsed.refusals, &known.refusals).map(str::to_owned);
    let cause = match programs.failed_build() {
        Some(program) if programs.are_known() => Some(line.or(refusal).unwrap_or_else(|| program.to_string())),
        None if programs.are_known() && run.kind != StepKind::Build => refusal,
        _ => line.or(refusal),
    };
    cause.map(InvalidCause::CompilerError)
}

/// Recognises the ways of ending that no design can cause.
fn outside_cause(end: &StepEnd, programs: Programs<'_>) -> Option<ErrorCause> {
    match *end {
        StepEnd::Exited(status) if programs.simulator_exited_with(status) || programs.has_own_timeout() => None,
        StepEnd::Exited(status @ (126 | 127)) => Some(ErrorCause::CannotStart(status)),
        StepEnd::Exited(KILLED) => Some(ErrorCause::KilledFromOutside),
        StepEnd::Exited(TERMINATED | HUNG_UP) => Some(ErrorCause::EndedFromOutside),
        StepEnd::Exited(PIPE_CLOSED) => Some(ErrorCause::ClosedPipe),
        StepEnd::Starved => Some(ErrorCause::Starved),
        _ => None,
    }
}

fn failed_build(run: &Evidence) -> Option<InvalidCause> {
    match (run.kind, &run.ending.step) {
        (_, &StepEnd::BuiltTooLong(limit)) => Some(InvalidCause::BuildTooSlow(limit)),
        (StepKind::Simulate, _) | (StepKind::Build, StepEnd::Exited(0)) => None,
        (StepKind::Build, &StepEnd::Exited(status)) => Some(InvalidCause::BuildExitStatus(status)),
        (StepKind::Build, _) => Some(InvalidCause::BuildDoesNotEnd),
    }
}

fn hang(end: &StepEnd, programs: Programs<'_>) -> Option<Hang> {
    match end {
        StepEnd::Hung(hang) => Some(hang.clone()),
        // With no failure in its output, such a test was stopped because it had reported its own hang.
        StepEnd::StoppedEarly => Some(Hang::ClockEdges),
        StepEnd::Exited(TIMED_OUT) if !programs.simulator_exited_with(TIMED_OUT) => Some(Hang::OwnTimeout),
        StepEnd::Exited(1..) if programs.has_own_timeout() => Some(Hang::OwnTimeout),
        _ => None,
    }
}

/// A reported failure goes before a hang, and a hang before the exit status and what a pass would have printed.
fn failed_test(run: &Evidence, baseline: &Evidence, patterns: &Patterns) -> Option<Outcome> {
    if run.kind == StepKind::Build {
        return None;
    }
    let programs = programs(run, baseline);
    let hang = hang(&run.ending.step, programs);
    let reported = reported_failure(&run.parsed, &baseline.parsed, hang.is_some()).or_else(|| {
        // No compiler has failed, so it is the testbench that words its complaint as a compiler would.
        let line = first_new(&run.parsed.build_errors, &baseline.parsed.build_errors)?;
        let counts = patterns.fail.is_none()
            && [Role::BuildTool, Role::Linter].map(|role| programs.newly_failed(role)) == [None; 2];
        (counts && !Message::Unsupported.is_in(line)).then(|| Failure::Printed(line.to_owned()))
    });
    reported.map(Outcome::Failed).or(hang.map(Outcome::Hung)).or_else(|| {
        let failure = match (&run.ending.step, programs.newly_failed(Role::Simulator)) {
            (&StepEnd::Exited(status @ 1..), _) => Some(Failure::ExitStatus(status)),
            (_, Some(simulator)) => Some(Failure::SimulatorFailed(simulator.to_string())),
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
        let has_passed = |case: &String| parsed.cases.as_ref().is_some_and(|cases| cases.passed.contains_key(case));
        return cases.passed.keys().find(|case| !has_passed(case)).cloned().map(Failure::CaseMissing);
    }
    let missing =
        baseline.pass_lines.iter().find(|pass_line| patterns.pass.is_none() && !parsed.has_pass_line(pass_line))?;
    Some(Failure::LineMissing(missing.line.clone()))
}
