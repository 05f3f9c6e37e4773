//! The standalone testbenches and cocotb tests in `bitmoth-tests/`, which run after the project's own tests.

use std::path::Path;

use anyhow::Result;

use crate::campaign::project::SAVED_TESTS;
use crate::campaign::{Project, inputs};
use crate::error::bad_input;
use crate::mutant::Step;
use crate::tools::{Compilation, ICARUS, quote, simulators};
use crate::verilog::{self, Outline};

/// A testbench names its simulator in a comment that starts with these words.
pub const SIMULATOR: &str = "bitmoth runs this in ";

/// Returns the testbench `own` with those of the design's files that it needs, as they are named from the folder `from`.
pub fn compilation(project: &Project, outlines: &[Outline], own: &Outline, from: &Path) -> Option<Compilation> {
    let needed = own.with_dependencies(outlines);
    needed.iter().rev().skip(1).find(|outline| !outline.modules.is_empty())?;
    let files: Vec<_> = needed.iter().map(|outline| outline.source.path().to_owned()).collect();
    let (top, needs_2005) = (Some(own.modules.first()?.name.clone()), needed.iter().any(|outline| outline.needs_2005));
    Some(Compilation { product: top.clone(), top, needs_2005, ..project.compilation(&files, from) })
}

/// Returns the command that runs the saved cocotb test at `path`, which builds the design by itself.
pub fn cocotb_command(project: &Project, path: &Path) -> String {
    let config = &project.config;
    let relative = pathdiff::diff_paths(path, config.root.join(&config.run_dir)).unwrap_or(path.to_owned());
    format!("\"$(cocotb-config --python-bin)\" {}", quote(&relative.to_string_lossy()))
}

/// Returns, for each saved test, the step that builds it if it needs one, and the one that runs it.
pub fn steps(project: &Project) -> Result<Vec<Step>> {
    let (config, paths) = (&project.config, project.saved_tests());
    if paths.is_empty() {
        return Ok(Vec::new());
    }
    let outlines = project.parse(&inputs::design_files(project)?)?.outlines();
    let steps = |path: &Path| {
        let name = config.name_or_path(path);
        if !verilog::is_source(path) {
            let stem = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            return Ok(vec![Step::test(Some(stem), cocotb_command(project, path))]);
        }
        let unfit = || {
            bad_input!(
                "{name} has to be one module that instantiates a module of the design; correct it, or move it out of {SAVED_TESTS}/"
            )
        };
        let own = project.parse(std::slice::from_ref(&name))?.outlines().pop().ok_or_else(unfit)?;
        let top = own.modules.first().ok_or_else(unfit)?;
        let text = own.source.decode(own.source.bytes());
        let named = simulators().iter().find(|simulator| text.contains(&format!("{SIMULATOR}{}", simulator.name)));
        let simulator = named.copied().unwrap_or(ICARUS);
        let (build, run) =
            (simulator.commands)(&compilation(project, &outlines, &own, &config.run_dir).ok_or_else(unfit)?);
        Ok(vec![Step::build(build), Step::test(Some(top.name.clone()), run)])
    };
    Ok(paths.iter().map(|path| steps(path)).collect::<Result<Vec<_>>>()?.concat())
}
