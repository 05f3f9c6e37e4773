//! Reads from the traces of the baseline which compilers and simulators ran, and with which arguments.

use std::collections::{BTreeSet, HashSet};

use super::benches::TestBench;
use super::compiled::CompiledSources;
use crate::campaign::Project;
use crate::campaign::exec::{Attempt, Workspace, ending, steps};
use crate::campaign::inputs::variables;
use crate::campaign::sandbox::{Footprint, Places};
use crate::config::Build;
use crate::mutant::{Digest, Property, Role};
use crate::tools::process::Program;
use crate::tools::profiles::sby;
use crate::tools::{Simulator, profiles};
use crate::verilog::Compiled;
use crate::verilog::filelist::SimulatorArguments;

#[derive(Default)]
pub struct SeenPrograms {
    /// These are the builds of the config's own commands, each once.
    pub builds: Vec<Build>,
    /// These compiled the design, of the simulators that bitmoth can drive.
    pub simulators: Vec<Simulator>,
    /// Each simulation has the position of its step, and its name and arguments on one line.
    pub simulations: Vec<(usize, String)>,
    /// Each start of a compiler or a simulation has a digest of its folder, its arguments and its variables.
    pub starts: HashSet<Digest>,
    /// These compilers were started past their launcher, so that a lint warning stops them.
    pub strict_compilers: Vec<String>,
    pub compiled: Vec<Compiled>,
    pub benches: Vec<TestBench>,
}

impl SeenPrograms {
    /// Returns the assertions in the user's own files that were compiled for a simulation, each with its last line.
    pub fn assertions(&self) -> Vec<(Property, u32)> {
        let with_any = self.compiled.iter().filter(|compiled| compiled.first_mention("assert").is_some());
        let mut all = Vec::from_iter(
            with_any.filter_map(|compiled| compiled.parse(None).ok()).flat_map(|design| design.assertions()),
        );
        all.sort_by(|(one, _), (other, _)| (&one.file, one.line).cmp(&(&other.file, other.line)));
        all.dedup();
        all
    }

    /// The `workspace` has to be as `attempt` has left it, since a compiler's list of files is read there.
    pub fn of(project: &Project, workspace: &Workspace, attempt: &Attempt, footprint: &Footprint) -> Self {
        let (mut seen, places) = (Self::default(), workspace.places(project));
        let (configured, root) =
            (steps::configured(project).unwrap_or_default(), project.config.root.to_string_lossy());
        let portable = |text: String| workspace.relocate(&project.config, text).replace(&*root, ".");
        let mut compiled = CompiledSources::new(&places, footprint);
        for (run, trace) in attempt.steps.iter().filter_map(|run| Some((run, run.trace.as_deref()?))) {
            let processes = trace.processes.iter().enumerate();
            for (process, program) in
                processes.flat_map(|(at, process)| process.programs.iter().map(move |one| (at, one)))
            {
                if ending::role_of(program, &places) == Role::Simulator {
                    let line = format!("{} {}", program.name(), program.arguments.join(" "));
                    seen.simulations.push((run.position, portable(line)));
                    seen.starts.insert(start_of(program, portable));
                }
                let profile = profiles::of_front_end(program.name());
                let Some(profile) = profile.filter(|profile| profile.builds_with(&program.arguments)) else { continue };
                seen.starts.insert(start_of(program, portable));
                seen.simulators.extend(profile.simulator);
                profile.simulator.inspect(|simulator| compiled.add(trace, process, program, simulator));
                let Some(mut arguments) = arguments_of(program, &places, footprint) else { continue };
                if profile.simulator.is_some_and(|simulator| is_strict(program, simulator)) {
                    seen.strict_compilers.push(program.name().to_owned());
                }
                let words = arguments.defines.iter_mut().chain(&mut arguments.parameters);
                words.for_each(|word| *word = portable(std::mem::take(word)));
                // A launcher passes its arguments on to the compiler proper.
                let is_known =
                    seen.builds.iter().any(|build| build.test == run.step.name && build.arguments == arguments);
                if !is_known && configured.contains(&run.step) {
                    seen.builds.push(Build {
                        test: run.step.name.clone(),
                        compiler: program.name().to_owned(),
                        arguments,
                    });
                }
            }
        }
        seen.benches = TestBench::all(attempt, &places, footprint);
        for TestBench { position, bench, .. } in &seen.benches {
            let build = Build {
                test: attempt.steps[*position].step.name.clone(),
                compiler: sby::TOOL.program.to_owned(),
                arguments: bench.arguments(),
            };
            seen.builds.extend((!seen.builds.contains(&build)).then_some(build));
        }
        // Tests that run side by side start in any order.
        seen.builds.sort_by_cached_key(|build| serde_json::to_string(build).unwrap_or_default());
        Self { compiled: if footprint.is_observed { compiled.finish() } else { Vec::new() }, ..seen }
    }
}

/// Whether `compiler` was started without the flag that its launcher would have added to make lint lenient.
fn is_strict(compiler: &Program, simulator: Simulator) -> bool {
    let lacks = |(_, flag): (&str, &str)| !compiler.arguments.iter().any(|word| word == flag);
    compiler.name() != simulator.tool.program && simulator.lenient_lint.is_some_and(lacks)
}

/// Returns a digest of all that `program` was started with. `portable` takes the sandbox's place out of a text.
fn start_of(program: &Program, portable: impl Fn(String) -> String) -> Digest {
    let may_matter = |variable: &&String| variables::may_matter(variable.split('=').next().unwrap_or_default());
    let variables = BTreeSet::from_iter(program.variables.iter().filter(may_matter));
    let places = [program.name().to_owned(), program.folder.to_string_lossy().into_owned()];
    let words = places.iter().chain(&program.arguments).chain(variables);
    words.map(|word| portable(word.clone())).fold(Digest::default(), Digest::and)
}

/// Returns what a compiler was given, if that has any source. Of the files, only those of the user's own tree are kept.
fn arguments_of(compiler: &Program, places: &Places<'_>, footprint: &Footprint) -> Option<SimulatorArguments> {
    let mut arguments = SimulatorArguments::default();
    arguments.read_arguments(compiler.arguments.clone(), &compiler.folder);
    arguments.files.first()?;
    let SimulatorArguments { files, include_dirs, libraries, lists, .. } = &mut arguments;
    for paths in [files, include_dirs, libraries, lists] {
        *paths =
            paths.iter().filter_map(|path| places.name_of(path)).filter(|name| !footprint.is_product(name)).collect();
    }
    Some(arguments)
}
