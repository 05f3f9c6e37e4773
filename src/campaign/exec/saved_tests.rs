//! The standalone testbenches in `bitmoth-tests/`, which run after the project's own tests.

use std::path::Path;

use anyhow::Result;

use crate::campaign::{Project, inputs};
use crate::error::bad_input;
use crate::mutant::Step;
use crate::tools::{Compilation, ICARUS, Simulator, simulators};
use crate::verilog::{self, Outline};

/// The folder lies beside the config.
pub const FOLDER: &str = "bitmoth-tests";
/// A testbench names its simulator in a comment that starts with these words.
pub const SIMULATOR: &str = "bitmoth runs this in ";

/// Returns the commands that build and run the testbench `top` in `file`, which tests the design's `module`.
pub fn commands(
    project: &Project,
    outlines: &[Outline],
    simulator: Simulator,
    (file, top): (&str, &str),
    module: &str,
) -> Option<(String, String)> {
    let declares_module = |outline: &&Outline| outline.modules.iter().any(|declared| declared.name == module);
    let needed = outlines.iter().find(declares_module)?.with_dependencies(outlines);
    let files: Vec<_> =
        needed.iter().map(|outline| outline.source.path().to_owned()).chain([file.to_owned()]).collect();
    let (top, needs_2005) = (Some(top.to_owned()), needed.iter().any(|outline| outline.needs_2005));
    let compilation = project.compilation(&files, &project.config.run_dir);
    Some((simulator.commands)(&Compilation { product: top.clone(), top, needs_2005, ..compilation }))
}

/// Returns, for each saved testbench, the step that builds it and the one that runs it.
pub fn steps(project: &Project) -> Result<Vec<Step>> {
    let config = &project.config;
    let entries = std::fs::read_dir(config.folder.join(FOLDER)).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.retain(|path| verilog::is_source(path) && !verilog::is_header(path));
    paths.sort();
    if paths.is_empty() {
        return Ok(Vec::new());
    }
    let outlines = project.parse(&inputs::design_files(project)?)?.outlines();
    let steps = |path: &Path| {
        let name = config.name_or_path(path);
        let unfit = || {
            bad_input!(
                "{name} has to be one module that instantiates a module of the design; correct it, or move it out of {FOLDER}/"
            )
        };
        let own = project.parse(std::slice::from_ref(&name))?.outlines().pop().ok_or_else(unfit)?;
        let (top, module) = own.modules.first().zip(own.uses.first()).ok_or_else(unfit)?;
        let text = own.source.decode(own.source.bytes());
        let named = simulators().iter().find(|simulator| text.contains(&format!("{SIMULATOR}{}", simulator.name)));
        let simulator = named.copied().unwrap_or(ICARUS);
        let (build, run) = commands(project, &outlines, simulator, (&name, &top.name), module).ok_or_else(unfit)?;
        Ok([Step::build(build), Step::test(Some(top.name.clone()), run)])
    };
    Ok(paths.iter().map(|path| steps(path)).collect::<Result<Vec<_>>>()?.concat())
}
