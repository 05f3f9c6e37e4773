//! Makes tasks from a campaign, from other tasks and from other people's sets, and checks them with the real tools.

pub mod campaign;
pub mod derived;
pub mod import;
mod rebuilt;
mod validate;

use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
pub use validate::{try_mutants, validate};

use super::check::{CheckStatus, GradingTool};
use super::grade::{Likeness, Submission, ToolRunner, rules};
use super::rows::rows;
use super::task::{Task, TaskCode, TaskKind, TaskSpec};
use crate::mutant::{Mutant, OperatorSet, Source};
use crate::tools::text;
use crate::verilog::sanitise::{self, Sanitised};
use crate::verilog::{Design, ParseContext};

/// A new `write_test` task hides up to this many bugs.
pub const HIDDEN_BUGS: usize = 5;

/// A task, or why none could be made. An error around it is the machine's fault.
pub type Made = Result<Arc<Task>, String>;

fn new_task(spec: TaskSpec, code: TaskCode) -> Made {
    Task::new(spec, code).map(Arc::new).map_err(|error| error.to_string())
}

/// Keeps a task that was `made` only if it is valid.
async fn validated(runner: &ToolRunner, made: Made) -> Result<Made> {
    match made {
        Ok(task) => Ok(validate(runner, &task).await?.map(|_| task)),
        refused => Ok(refused),
    }
}

/// Removes comments such as `translate_off`, which a task's design may not have.
fn without_translate_comments(mut text: String) -> String {
    sanitise::translate_comments(&text).into_iter().rev().for_each(|(comment, _)| text.replace_range(comment, ""));
    text
}

/// Runs the reference within the `timeout` of the `spec`, and returns the task with the rows that it prints and a time limit to match.
async fn calibrate(runner: &ToolRunner, spec: TaskSpec, code: TaskCode) -> Result<Made> {
    let spec = TaskSpec { allow_reference_warnings: true, ..spec };
    let task = match new_task(spec, code) {
        Ok(task) => task,
        refused => return Ok(refused),
    };
    if let Some(breach) = rules::in_design(&task.reference, &task) {
        let line = task.code.golden.lines().nth(breach.line as usize - 1).unwrap_or_default();
        return Ok(Err(format!("{} (`{}`)", breach.message, text::excerpt(line))));
    }
    let started = Instant::now();
    let run = runner.simulate_reference(&task).await?;
    if let Some(failure) = run.failure() {
        return Ok(Err(format!("the reference does not pass: {failure}")));
    }
    let expected_sim_output = rows(run.simulation_output());
    if expected_sim_output.is_empty() {
        return Ok(Err("its testbench prints nothing when it passes".to_owned()));
    }
    let timeout = Some((4.0 * started.elapsed().as_secs_f64()).ceil().max(5.0));
    Ok(new_task(TaskSpec { expected_sim_output, timeout, ..task.spec.clone() }, task.code.clone()))
}

fn difficulty_of(design: &str) -> String {
    ["easy", "medium", "hard"][[40, 400].into_iter().filter(|&most| design.lines().count() > most).count()].to_owned()
}

fn describe_unknown_bug(top: &str) -> String {
    format!("The testbench shows what {top} should do.")
}

const ONE_BUG: &str = "The design passed its testbench until a bug was put into it. Find the bug, and repair it.";

/// Returns the mutants of the task's reference. Their order is unrelated to the design, so the first few are a fair sample.
fn mutants_of(task: &Task) -> Vec<Mutant> {
    let source = Arc::new(Source::new(format!("{}.sv", task.design_name()), task.code.golden.clone().into_bytes()));
    let mut mutants = Design::parse(&[source], &ParseContext::default()).mutants(|_| true);
    // A seed has to give the same tasks in every release.
    mutants.retain(|mutant| mutant.sets.contains(&OperatorSet::SECOND));
    mutants.sort_by_key(|mutant| mutant.id);
    mutants
}

fn text_of(mutant: &Mutant) -> String {
    text::owned(mutant.apply())
}

/// Returns what the task's own testbench makes of `design`.
async fn simulated(runner: &ToolRunner, task: &Task, design: &str) -> Result<CheckStatus> {
    let submission = Submission { runner, task, design, testbench: &task.code.testbench };
    Ok(submission.check(GradingTool::Simulation, &|_| {}).await?.status)
}

/// Whether a testbench that looks only at the ports can tell `design` from the reference.
async fn can_be_caught(runner: &ToolRunner, task: &Task, design: &str) -> Result<bool> {
    let Ok(design) = Sanitised::of(design) else { return Ok(false) };
    Ok(matches!(runner.compare(task, &design).await?, Likeness::Differs { is_certain: true, .. }))
}

/// Makes a task whose player sees only the ports of `source`, and has to catch the `bugs`, starting from `testbench`.
async fn hidden_test_task(
    runner: &ToolRunner,
    source: &Task,
    name: String,
    mut bugs: Vec<String>,
    testbench: String,
) -> Result<Made> {
    let count = bugs.len();
    let (mut alternatives, own) = (Vec::new(), &source.spec);
    // The gates count as a correct design only if the source's testbench agrees.
    if let Some(gates) = rebuilt::of(runner, source).await?
        && simulated(runner, source, &gates).await? == CheckStatus::Pass
    {
        alternatives.push(gates);
    }
    let free = own.compare_when.iter().map(|(output, when)| format!(" {output} matters only while `{when}`."));
    let terms = String::from_iter(free.chain(own.assume.iter().map(|rule| format!(" Keep `{rule}` true."))));
    let symptom = format!(
        "The design is correct, and hidden but for its ports. Write a testbench that passes it, and every other correct design. \
         It has to print FAIL or call $fatal on {} that you do not see. Keep the parameters that the testbench gives it.{terms}",
        text::counted(count, "buggy design")
    );
    let spec = TaskSpec {
        name,
        kind: TaskKind::WriteTest,
        hide_reference: true,
        design: Some(source.design_name().to_owned()),
        symptom,
        difficulty: "hard".to_owned(),
        bug_type: "several".to_owned(),
        hint: "Check every output in every cycle, and drive each input to its extremes.".to_owned(),
        expected_sim_output: Vec::new(),
        ..own.clone()
    };
    let (golden, buggy) = (source.code.golden.clone(), bugs.remove(0));
    validated(
        runner,
        new_task(spec, TaskCode { buggy, golden, testbench, mutants: bugs, alternatives, ..TaskCode::default() }),
    )
    .await
}
