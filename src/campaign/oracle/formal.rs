//! The rules for a step that runs formal tasks. Only a counterexample catches a mutant, and never a slow solver.

use super::evidence::Evidence;
use crate::mutant::{Doubt, ErrorCause, Exit, Failure, Hang, InvalidCause, Outcome, Role};
use crate::tools::profiles::Message;
use crate::tools::profiles::sby::{Mode, Task, TaskStatus};
use crate::tools::text::excerpt;

/// Returns the outcome of a `task` that has not simply passed.
fn of_task(task: &Task) -> Option<Outcome> {
    Some(match &task.status {
        TaskStatus::Pass | TaskStatus::Fail if task.is_expected => return None,
        TaskStatus::Pass | TaskStatus::Fail => Outcome::Failed(match task.failed.first() {
            Some(property) => Failure::Property(property.clone(), task.failing_step),
            None => Failure::Task(task.name.clone()),
        }),
        TaskStatus::Contradiction => Outcome::Failed(Failure::Contradiction(task.name.clone())),
        TaskStatus::Unknown => Outcome::Inconclusive(Doubt::Unproved(None)),
        TaskStatus::InductionFailed => {
            Outcome::Inconclusive(Doubt::Unproved(task.settings.map(|settings| settings.depth)))
        }
        TaskStatus::Timeout => Outcome::Inconclusive(Doubt::OutOfTime),
        TaskStatus::Refused(line) => Outcome::Invalid(InvalidCause::CompilerError(excerpt(line))),
        TaskStatus::Broken(line) => Outcome::Error(ErrorCause::Prover(excerpt(line))),
    })
}

/// Returns the outcome of a `run`, to which the rules for a simulation would give the `plain` outcome. They still
/// count where the step does more than prove.
pub fn judge(run: &Evidence, baseline: &Evidence, plain: Outcome) -> Outcome {
    let (tasks, programs) = (&run.parsed.tasks, &run.ending.programs);
    let simulators = || programs.iter().filter(|program| program.role == Role::Simulator);
    let may_have_simulated =
        simulators().next().is_some() || programs.is_empty() && !baseline.parsed.pass_lines.is_empty();
    let is_of_simulation = match &plain {
        Outcome::Failed(Failure::Printed(line)) => may_have_simulated && !Message::Launcher.is_in(line),
        Outcome::Failed(Failure::CaseFailed { .. }) => may_have_simulated && tasks.is_empty(),
        Outcome::Failed(_) => simulators().any(|simulator| simulator.exit.is_failure()),
        Outcome::Hung(_) => simulators().any(|simulator| matches!(simulator.exit, Exit::Unfinished | Exit::Stopped(_))),
        _ => false,
    };
    let worst = tasks.iter().filter_map(of_task).min_by_key(|outcome| match outcome {
        Outcome::Failed(_) => 0,
        Outcome::Error(_) => 1,
        Outcome::Invalid(_) => 2,
        _ => 3,
    });
    let is_whole = tasks.len() >= baseline.parsed.tasks.len();
    let bounded = tasks.iter().filter_map(|task| task.settings).filter(|settings| settings.mode == Mode::Bounded);
    match (worst, plain) {
        (Some(caught @ Outcome::Failed(_)), _) => caught,
        (_, plain) if is_of_simulation => plain,
        (Some(outcome), _) => outcome,
        // Yosys unrolls a loop that never ends until it meets a limit.
        (None, Outcome::Hung(Hang::Time(_) | Hang::Memory(_))) if run.parsed.is_elaborating => {
            Outcome::Invalid(InvalidCause::BuildDoesNotEnd)
        }
        (None, Outcome::Hung(Hang::Time(_) | Hang::OwnTimeout)) => Outcome::Inconclusive(Doubt::OutOfTime),
        (None, Outcome::Hung(_)) => Outcome::Inconclusive(Doubt::OutOfSpace),
        (None, plain @ (Outcome::Error(_) | Outcome::Invalid(_))) => plain,
        (None, plain @ Outcome::Failed(_)) if !is_whole && may_have_simulated => plain,
        (None, _) if !is_whole => Outcome::Error(ErrorCause::TaskMissing),
        // The config's `pass_pattern` is for its simulations.
        (None, Outcome::Failed(failure))
            if failure != Failure::PassPatternMissing || baseline.parsed.matches_pass_pattern =>
        {
            Outcome::Failed(failure)
        }
        (None, _) => Outcome::Held(bounded.map(|settings| settings.depth).min()),
    }
}

/// Whether the `tasks` are known to check nothing.
pub fn lack_properties(tasks: &[Task]) -> bool {
    tasks.iter().all(|task| task.status == TaskStatus::Pass && task.held.as_ref().is_some_and(Vec::is_empty))
}
