//! Makes new tasks from the reference, the testbench and the description of a task that exists.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use futures_util::{Stream, StreamExt, stream};

use super::{
    HIDDEN_BUGS, Made, ONE_BUG, can_be_caught, difficulty_of, hidden_test_task, mutants_of, new_task, simulated,
    text_of,
};
use crate::mutant::{Mutant, MutantId};
use crate::play::task::{TaskCode, TaskSpec};
use crate::play::{CheckStatus, Task, TaskKind, ToolRunner};

/// What has come of a mutant. There is no task if the folder has it already.
pub type Derived = (MutantId, Option<Made>);

async fn repair_task(runner: &ToolRunner, source: &Task, mutant: &Mutant, name: String) -> Result<Made> {
    let buggy = text_of(mutant);
    if simulated(runner, source, &buggy).await? != CheckStatus::Fail {
        return Ok(Err("it does not compile, or the testbench misses it".to_owned()));
    }
    let spec = TaskSpec {
        name,
        design: Some(source.design_name().to_owned()),
        symptom: ONE_BUG.to_owned(),
        difficulty: difficulty_of(&buggy),
        bug_type: mutant.kind.to_string(),
        hint: format!("Look where {}.", mutant.description),
        ..source.spec.clone()
    };
    Ok(new_task(spec, TaskCode { buggy, ..source.code.clone() }))
}

fn empty_testbench(source: &Task) -> String {
    let instance = source.boundary().map_or(source.top.clone(), |boundary| boundary.instantiation());
    format!(
        "module testbench;\n    // Connect the ports, drive the inputs, and check the outputs.\n    {instance} dut ();\n\n    initial $finish;\nendmodule\n"
    )
}

async fn test_task(runner: &ToolRunner, source: &Task, mutants: &[Mutant], name: String) -> Result<Made> {
    let mut bugs = Vec::new();
    for design in mutants.iter().map(text_of) {
        if can_be_caught(runner, source, &design).await? {
            bugs.push(design);
        }
    }
    if bugs.is_empty() {
        return Ok(Err("no difference was found at the ports".to_owned()));
    }
    hidden_test_task(runner, source, name, bugs, empty_testbench(source)).await
}

/// Makes tasks of this `kind` from `source` for the `folder`, several at a time and always in the same order.
pub fn tasks<'d>(
    runner: &'d ToolRunner,
    source: &'d Arc<Task>,
    kind: TaskKind,
    folder: &'d Path,
) -> impl Stream<Item = Result<Derived>> + 'd {
    let (size, prefix) = if kind == TaskKind::Repair { (1, "find") } else { (HIDDEN_BUGS, "test") };
    let make = move |mutants: Vec<Mutant>| async move {
        let (first, name) = (&mutants[0], format!("{prefix}_{}", mutants[0].id));
        let made = match kind {
            _ if Task::is_in(folder, &name) => None,
            TaskKind::Repair => Some(repair_task(runner, source, first, name).await?),
            TaskKind::WriteTest => Some(test_task(runner, source, &mutants, name).await?),
        };
        Ok((first.id, made))
    };
    stream::iter(mutants_of(source)).chunks(size).map(make).buffered(runner.pool.size())
}
