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

/// Returns the commands that build and run the testbench `own`, with those of the design's files that it needs.
pub fn commands(
    project: &Project,
    outlines: &[Outline],
    simulator: Simulator,
    own: &Outline,
) -> Option<(String, String)> {
    let needed = own.with_dependencies(outlines);
    needed.iter().rev().skip(1).find(|outline| !outline.modules.is_empty())?;
    let files: Vec<_> = needed.iter().map(|outline| outline.source.path().to_owned()).collect();
    let (top, needs_2005) = (Some(own.modules.first()?.name.clone()), needed.iter().any(|outline| outline.needs_2005));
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
        let top = own.modules.first().ok_or_else(unfit)?;
        let text = own.source.decode(own.source.bytes());
        let named = simulators().iter().find(|simulator| text.contains(&format!("{SIMULATOR}{}", simulator.name)));
        let simulator = named.copied().unwrap_or(ICARUS);
        let (build, run) = commands(project, &outlines, simulator, &own).ok_or_else(unfit)?;
        Ok([Step::build(build), Step::test(Some(top.name.clone()), run)])
    };
    Ok(paths.iter().map(|path| steps(path)).collect::<Result<Vec<_>>>()?.concat())
}
