//! VerilogEval's layout. A problem is `NAME_prompt.txt`, `NAME_ref.sv` with the module `RefModule`, and `NAME_test.sv`,
//! which runs that beside the player's `TopModule`.

use std::path::Path;

use super::{Problem, read};
use crate::play::make::difficulty_of;
use crate::play::task::{TaskCode, TaskSpec};
use crate::verilog::sanitise::Sanitised;

const TOP: &str = "TopModule";

fn code_of(folder: &Path, name: &str, spec: &mut TaskSpec) -> Result<TaskCode, String> {
    let file = |ending: &str| read(&folder.join(format!("{name}_{ending}")));
    let (reference, testbench) = (file("ref.sv")?, file("test.sv")?);
    let golden = reference.replace("RefModule", TOP);
    let sanitised = Sanitised::of(&golden).map_err(|breach| format!("line {}: {}", breach.line, breach.message))?;
    let boundary = sanitised.boundary(TOP, None).ok_or("it has no module `RefModule` that can be parsed")?;
    (spec.description, spec.difficulty) = (file("prompt.txt")?.trim().to_owned(), difficulty_of(&golden));
    Ok(TaskCode {
        buggy: boundary.header + "\nendmodule\n",
        golden,
        testbench,
        hidden: Some(reference),
        ..TaskCode::default()
    })
}

pub fn problems(folder: &Path, names: &[String]) -> Vec<Problem> {
    let problem = |name: &str| {
        let (design, bug_type) = (Some(name.to_owned()), "empty_module".to_owned());
        let mut spec =
            TaskSpec { name: name.to_owned(), design, bug_type, hide_reference: true, ..TaskSpec::default() };
        let attempts = code_of(folder, name, &mut spec).map(|code| vec![code]);
        Problem { path: folder.join(format!("{name}_ref.sv")), spec, attempts }
    };
    names.iter().filter_map(|name| name.strip_suffix("_ref.sv")).map(problem).collect()
}
