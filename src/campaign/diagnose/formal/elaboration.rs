//! Has a simulator elaborate the design as the formal tasks have it.
//!
//! The prover needs the parameters of every instance, and a simulator to bear its model out. A top module of our own
//! therefore holds the design once for each set of parameters. It drives nothing.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use indexmap::IndexSet;
use tokio::task::block_in_place;

use crate::campaign::diagnose::elaborated::Elaborated;
use crate::campaign::diagnose::hierarchy::Hierarchy;
use crate::campaign::diagnose::structure::Structure;
use crate::campaign::exec::{Executor, Slot, limits};
use crate::mutant::{Mutant, Source};
use crate::pool::Priority;
use crate::prover::bench::{Bench, BenchInstance};
use crate::tools::profiles::sby;
use crate::tools::{Compilation, Simulator, simulators, text};
use crate::verilog::instrument::guard::GuardMode;
use crate::verilog::instrument::protocol::{Instance, Recording};
use crate::verilog::{Compiled, CompiledFile, Design};

const TOP: &str = "bitmoth_top";

/// The design without its properties, as one task reads it.
pub struct PlainDesign<'p> {
    pub design: Elaborated<'p>,
    pub compiled: Compiled,
    pub simulator: Simulator,
}

/// Returns the project's files that the task reads, without the macro that gives them their properties.
pub fn compiled(bench: &Bench, root: &Path) -> Compiled {
    let arguments = bench.arguments();
    let place = |name: &str| arguments.files.iter().position(|listed| listed == Path::new(name));
    let file = |source: &Arc<Source>| CompiledFile {
        location: root.join(source.path()),
        source: Arc::clone(source),
        is_listed: place(source.path()).is_some(),
    };
    let mut files = Vec::from_iter(
        bench
            .files
            .iter()
            .filter(|own| own.is_copy && crate::verilog::is_source(&own.path))
            .map(|own| file(&own.source)),
    );
    files.sort_by_key(|file| place(file.source.path()).unwrap_or(usize::MAX));
    Compiled {
        files,
        defines: arguments.defines.iter().filter(|define| !sby::is_macro(define)).cloned().collect(),
        include_dirs: arguments.include_dirs.iter().map(|folder| root.join(folder)).collect(),
        parameters: vec![Vec::new()],
        doubt: None,
    }
}

/// Returns a parameter's value, which Yosys gives as its bits or as a string, as those bits.
fn bits_of(value: &str) -> String {
    match value.bytes().all(|digit| b"01xz".contains(&digit)) {
        true => value.to_owned(),
        // Yosys ends a string with a space if it would otherwise read as bits.
        false => value
            .strip_suffix(' ')
            .filter(|rest| rest.bytes().all(|digit| b"01xz ".contains(&digit)))
            .unwrap_or(value)
            .bytes()
            .map(|byte| format!("{byte:08b}"))
            .collect(),
    }
}

/// Returns the parameters that the `wanted` instance has and the `seen` one does not, as a list for an instantiation.
fn overrides(hierarchy: &Hierarchy, wanted: &BenchInstance, seen: &Instance) -> Vec<String> {
    let differing = hierarchy.reported(seen).filter_map(|(parameter, reported)| {
        let (bits, (sign, seen)) = (bits_of(wanted.parameters.get(&parameter.name)?), reported.split_once(':')?);
        let sign = if sign == "1" && bits.len() == seen.len() { "s" } else { "" };
        (bits.trim_start_matches('0') != seen.trim_start_matches('0'))
            .then(|| format!(".{}({}'{sign}b{bits})", parameter.name, bits.len()))
    });
    differing.collect()
}

/// Runs the `design` with monitors, under a top with this text. Returns what they report, or the simulator's complaint.
async fn run(
    elaborated: &Elaborated<'_>,
    (design, compiled): (&Design, &Compiled),
    top: &str,
    simulator: Simulator,
) -> Result<Result<Recording, String>> {
    let (executor, root) = (elaborated.executor, &elaborated.executor.project.config.root);
    let lease = executor.pool.lease(Priority::Queued).await;
    let mut workspace = executor.workspaces.get(&lease, Slot::Plain).await?;
    let monitors = design.probes(&[], simulator).with(&[]).with_monitors(Arc::clone(&elaborated.monitors));
    let mut files =
        block_in_place(|| monitors.render(GuardMode::Guard { counts_edges: false }, &workspace.protocol_folder));
    files.push((format!("{TOP}.v"), top.as_bytes().to_vec()));
    let up: PathBuf = executor.project.config.run_dir.iter().map(|_| "..").chain(["."]).collect();
    let own = |path: &Path| up.join(path.strip_prefix(root).unwrap_or(path)).to_string_lossy().into_owned();
    let listed = compiled.files.iter().filter(|file| file.is_listed).map(|file| own(&file.location));
    let (build, simulate) = (simulator.commands)(&Compilation {
        files: listed.chain([own(format!("{TOP}.v").as_ref())]).collect(),
        include_dirs: compiled.include_dirs.iter().map(|folder| own(folder)).collect(),
        defines: compiled.defines.clone(),
        top: Some(TOP.to_owned()),
        needs_2005: design.outlines().iter().any(|outline| outline.needs_2005),
        product: None,
    });
    let printed = executor
        .run_own_testbench(&mut workspace, &files, &format!("{build} && {simulate}"), limits::FOR_FORMAL_MODEL)
        .await?;
    let recording = Recording::take(&workspace.protocol_folder);
    let complaint = || {
        text::excerpt(
            &workspace.relocate(&executor.project.config, printed.lines().next().unwrap_or_default().to_owned()),
        )
    };
    Ok(if recording.instances.is_empty() || recording.damaged { Err(complaint()) } else { Ok(recording) })
}

/// Elaborates the `tops` of a task that reads `compiled`. The inner error says why no simulator can.
pub async fn elaborate<'e>(
    executor: &'e Executor,
    mut compiled: Compiled,
    tops: &[BenchInstance],
    survivors: &[Arc<Mutant>],
) -> Result<Result<PlainDesign<'e>, String>> {
    // A file of properties alone may be more than a simulator can read.
    let outlines = block_in_place(|| compiled.parse(None))?.outlines();
    let mut needed: IndexSet<_> = tops.iter().map(|top| &top.module).collect();
    let defines_one = |outline: &crate::verilog::Outline, names: &IndexSet<&String>| {
        outline.modules.iter().any(|module| names.contains(&module.name))
    };
    for _ in &outlines {
        let used = Vec::from_iter(
            outlines.iter().filter(|outline| defines_one(outline, &needed)).flat_map(|outline| &outline.uses),
        );
        needed.extend(used);
    }
    let is_unused = |name: &str| {
        outlines.iter().any(|own| own.source.path() == name && !own.modules.is_empty() && !defines_one(own, &needed))
    };
    compiled.files.retain(|file| !is_unused(file.source.path()));
    let design = block_in_place(|| compiled.parse(None))?;

    let mut cause = "a proof is checked against Icarus or Verilator, and neither is installed".to_owned();
    'simulators: for &simulator in simulators().iter().filter(|simulator| simulator.tool.path().is_some()) {
        let (mut elaborated, mut lists) =
            (Elaborated::new(executor, &design, survivors, simulator)?, vec![Vec::new(); tops.len()]);
        // The first run shows the defaults, so that only the parameters that the task has set are set.
        for _ in 0..4 {
            let instance = |(at, (top, list)): (usize, (&BenchInstance, &Vec<String>))| match list.is_empty() {
                true => format!("  {} top{at} ();\n", top.module),
                false => format!("  {} #({}) top{at} ();\n", top.module, list.join(", ")),
            };
            let instances = String::from_iter(tops.iter().zip(&lists).enumerate().map(instance));
            let text = format!("module {TOP};\n{instances}  initial #1 $finish;\nendmodule\n");
            let recording = match run(&elaborated, (&design, &compiled), &text, simulator).await? {
                Ok(recording) => recording,
                Err(line) => {
                    cause = format!("{} cannot elaborate the design, to check a proof: {line}", simulator.tool.program);
                    continue 'simulators;
                }
            };
            elaborated.hierarchy = Hierarchy::of(Arc::clone(&elaborated.monitors), vec![recording.instances], None);
            let mut is_right = true;
            for (at, (top, list)) in tops.iter().zip(&mut lists).enumerate() {
                let seen =
                    elaborated.hierarchy.instances.iter().find(|seen| seen.path.ends_with(&format!("{TOP}.top{at}")));
                let more = seen.map(|seen| overrides(&elaborated.hierarchy, top, seen));
                is_right &= more.as_ref().is_some_and(Vec::is_empty);
                list.extend(more.into_iter().flatten());
            }
            if is_right {
                elaborated.mismatched_macros = recording.macros;
                elaborated.structure =
                    block_in_place(|| Structure::of(&elaborated.hierarchy, &elaborated.harness, &[], Vec::new()));
                let source = Arc::new(Source::new(format!("{TOP}.v"), text.into_bytes()));
                compiled.files.push(CompiledFile {
                    location: executor.project.config.root.join(source.path()),
                    source,
                    is_listed: true,
                });
                return Ok(Ok(PlainDesign { design: elaborated, compiled, simulator }));
            }
        }
        cause = format!("{} does not give the design the parameters that the task does", simulator.tool.program);
    }
    Ok(Err(cause))
}
