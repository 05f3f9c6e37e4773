//! Checks that the user's commands build and simulate the sandbox's copy of each file.
//!
//! Otherwise every mutant would survive. One run puts a *probe* in every module: an `initial` block that reports when
//! it is simulated. A file whose probes stay silent, such as a package, gets a syntax error, which must stop the tests.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use futures_util::future::try_join_all;
use tokio::task::block_in_place;

use crate::campaign::exec::{Attempt, Executor, Expectation, Replacement, RunRequest, SandboxState, Slot, StepRecord};
use crate::campaign::sandbox::Footprint;
use crate::campaign::{Activity, Project};
use crate::mutant::{Edit, Mutant, Patch, Source, Span, Verdict};
use crate::pool::{Lease, Priority};
use crate::tools::Simulator;
use crate::tools::profiles::SimulatorProfile;
use crate::verilog::instrument::{file_probe, hang_counter};
use crate::verilog::{Design, Outline};

const SYNTAX_ERROR: &[u8] = b"bitmoth checks that this file is built ) ;\n";

/// Why a file's mutants cannot be judged.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Gap {
    NotBuilt,
    /// The file is built, but no module of any target is ever simulated.
    NotSimulated,
}

/// A target file. Its probes report its position in [`SandboxCheck::files`].
#[derive(Debug)]
struct CheckedFile {
    source: Arc<Source>,
    modules: Vec<CheckedModule>,
}

#[derive(Debug)]
struct CheckedModule {
    /// This is the offset of `endmodule`.
    end: u32,
    clock: Option<String>,
    /// These are its inputs of one bit, if no target instantiates it.
    outer_inputs: Vec<String>,
}

/// Which edges the code that is added to a file counts.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Counting {
    Nothing,
    Clocks,
    ClocksAndInputs,
}

impl CheckedFile {
    fn new(source: &Arc<Source>, outlines: &[Outline]) -> Self {
        let outline = outlines.iter().find(|outline| outline.source.path() == source.path());
        let modules = outline.into_iter().flat_map(|outline| &outline.modules).filter_map(|module| {
            let is_outermost = !outlines.iter().any(|outline| outline.uses.contains(&module.name));
            let outer_inputs = if is_outermost { module.input_bits.clone() } else { Vec::new() };
            Some(CheckedModule { end: module.end?, clock: module.clock.clone(), outer_inputs })
        });
        Self { source: Arc::clone(source), modules: modules.collect() }
    }

    /// Returns the file with `edits`, and in each module the `probe` and any counters. Lines keep their numbers.
    fn with(&self, edits: &[Edit], probe: Option<String>, counting: Counting, folder: &Path) -> Option<Replacement> {
        let added = self.modules.iter().filter_map(|CheckedModule { end, clock, outer_inputs }| {
            let clock = clock.as_ref().filter(|_| counting != Counting::Nothing);
            let counter = clock.map(|clock| hang_counter::counter(clock, folder));
            let inputs =
                (counting == Counting::ClocksAndInputs).then(|| hang_counter::input_counters(outer_inputs, folder));
            let text: String = probe.iter().chain(&counter).chain(&inputs).map(String::as_str).collect();
            let place = Span { start: *end, end: *end };
            (!text.is_empty())
                .then(|| Edit::new(place, format!(" `ifndef SYNTHESIS `ifndef YOSYS {text} `endif `endif ")))
        });
        let mut edits: Vec<_> = added.chain(edits.iter().cloned()).collect();
        edits.sort_by_key(|edit| edit.span);
        Some((self.source.path().to_owned(), Patch::new(edits, self.source.bytes().len())?.apply(self.source.bytes())))
    }
}

#[derive(Debug)]
pub struct SandboxCheck {
    files: Vec<CheckedFile>,
    pub gaps: HashMap<String, Gap>,
    /// No probe reported in the tests at these positions, though some did in others.
    pub idle_tests: Vec<usize>,
    /// `build_command` runs a simulation too.
    pub build_simulates: bool,
    /// Some test both simulates and proves.
    pub has_mixed_test: bool,
    /// All the simulations use this simulator.
    pub simulator: Option<Simulator>,
    /// For each step, this has the files that it simulates. It is empty unless the commands hide a failed build.
    /// Each mutant then carries a probe, to show that it was simulated at all.
    simulated_by_step: Vec<BTreeSet<usize>>,
}

impl SandboxCheck {
    /// Runs the checks, the first of them in the sandbox of `warm`, which has been built in before. Also returns the
    /// run with probes, which no compiler's cache can have shortened, and in which clock edges may have been counted.
    pub async fn run(
        executor: &Executor,
        warm: Lease,
        (sources, project): (&[Arc<Source>], &Project),
        (footprint, proved_files): (&Footprint, &HashSet<&str>),
        expected: &[Expectation],
        counts_edges: bool,
    ) -> Result<(Self, Attempt)> {
        let outlines = block_in_place(|| Design::parse(sources, &project.config.parser_context()).outlines());
        let files: Vec<_> = sources.iter().map(|source| CheckedFile::new(source, &outlines)).collect();
        let runner = CheckRunner { executor, files: &files, expected };
        let mut probed = runner.with_probes(warm, false, counts_edges).await?;
        // A line of ours may fail a test that reads its own output, so printing is the last resort.
        let has_modules = files.iter().any(|file| !file.modules.is_empty());
        let only_proves = probed.steps.iter().all(|run| run.step.is_build() || run.evidence.is_formal());
        if has_modules && !only_proves && probed.steps.iter().all(|step| step.recording.simulated_files.is_empty()) {
            probed = runner.with_probes(executor.pool.lease(Priority::Queued).await, true, counts_edges).await?;
        }
        let reported = |run: &StepRecord| &run.recording.simulated_files | &run.recording.printed_files;
        let all_reported: BTreeSet<_> = probed.steps.iter().flat_map(reported).collect();
        let (simulated, silent): (Vec<_>, Vec<_>) = (0..files.len()).partition(|file| all_reported.contains(file));

        // A run that passes takes long, so the files that the baseline did not read are broken together first.
        let is_read = |file: &usize| footprint.is_observed && footprint.has_read(files[*file].source.path());
        let (alone, together): (Vec<_>, Vec<_>) = silent.iter().partition(|file| is_read(file));
        // One file that is known to be built shows what a failed build looks like.
        let groups = alone.chunks(1).chain([&together[..]]).chain(simulated.chunks(1).take(1));
        let broken = try_join_all(groups.map(|group| runner.with_syntax_errors(group))).await?;
        let broken: HashMap<_, _> = broken.into_iter().flatten().collect();

        // No probe can report from a proof.
        let is_proved = |name: &str| only_proves || proved_files.contains(name);
        let mut gaps = HashMap::new();
        for (file, &verdict) in silent.iter().filter_map(|file| Some((&files[*file], broken.get(file)?))) {
            let (name, is_unused) = (file.source.path(), !file.modules.is_empty() && probed.has_passed());
            if verdict == Verdict::Survived {
                gaps.insert(name.to_owned(), Gap::NotBuilt);
            } else if is_proved(name) {
                continue;
            } else if is_unused && simulated.is_empty() {
                gaps.insert(name.to_owned(), Gap::NotSimulated);
            } else if is_unused {
                let warning =
                    format!("{name} is built, but no test instantiates a module of it, so its mutants will survive");
                executor.events.warn(warning).await;
            }
        }
        let hides_errors = broken.iter().any(|(file, &verdict)| {
            verdict != Verdict::Invalid && (verdict != Verdict::Survived || simulated.contains(file))
        });
        let (steps, is_idle) = (|| probed.steps.iter(), |run: &StepRecord| reported(run).is_empty());
        let idle_tests = steps()
            .filter(|run| !simulated.is_empty() && !run.step.is_build() && !run.evidence.is_formal() && is_idle(run));
        let names: BTreeSet<_> = steps().flat_map(|run| &run.recording.simulators).collect();
        let by_step = steps().map(|run| run.recording.simulated_files.clone());
        let check = Self {
            files,
            gaps,
            idle_tests: idle_tests.map(|run| run.position).collect(),
            build_simulates: steps().any(|run| run.step.is_build() && !is_idle(run)),
            has_mixed_test: steps().any(|run| run.evidence.is_formal() && !is_idle(run)),
            simulator: names.first().filter(|_| names.len() == 1).and_then(|name| SimulatorProfile::named(name)),
            simulated_by_step: by_step.filter(|_| hides_errors).collect(),
        };
        Ok((check, probed))
    }

    /// Whether `source`, as it is now, was among the files that were checked.
    pub fn covers(&self, source: &Source) -> bool {
        self.files.iter().any(|file| file.source.path() == source.path() && file.source.digest() == source.digest())
    }

    /// Returns the files to write for `mutant`, and the number of the probe that has to report, if there is one.
    pub fn files_for(&self, mutant: &Mutant, folder: &Path, counts_edges: bool) -> (Vec<Replacement>, Option<usize>) {
        let counting = if counts_edges { Counting::Clocks } else { Counting::Nothing };
        let is_own = |number: usize| self.files[number].source.path() == mutant.source.path();
        let simulated = || self.simulated_by_step.iter().flatten().copied();
        let wanted_probe = simulated().find(|&number| is_own(number)).or(simulated().next());
        // A later entry for the mutant's file, which has added code too, replaces this first one.
        let (mut replacements, mut placed_probe) = (vec![(mutant.source.path().to_owned(), mutant.apply())], None);
        for (number, file) in self.files.iter().enumerate() {
            let probe = wanted_probe.filter(|&wanted| wanted == number);
            let edits = if is_own(number) { mutant.patch.edits() } else { &[] };
            if (probe.is_some() || counts_edges)
                && let Some(replacement) =
                    file.with(edits, probe.map(|number| file_probe::item(number, false, folder)), counting, folder)
            {
                replacements.push(replacement);
                placed_probe = placed_probe.or(probe);
            }
        }
        (replacements, placed_probe)
    }

    /// Whether the step of `run` should have simulated `probe`, and did not.
    pub fn misses(&self, run: &StepRecord, probe: usize) -> bool {
        self.simulated_by_step.get(run.position).is_some_and(|wanted| wanted.contains(&probe))
            && !run.recording.simulated_files.contains(&probe)
    }
}

/// Runs the tests with changes to the checked files.
struct CheckRunner<'r> {
    executor: &'r Executor,
    files: &'r [CheckedFile],
    expected: &'r [Expectation],
}

impl CheckRunner<'_> {
    async fn with_probes(&self, lease: Lease, prints: bool, counts_edges: bool) -> Result<Attempt> {
        let has_clock = self.files.iter().flat_map(|file| &file.modules).any(|module| module.clock.is_some());
        let counting = if counts_edges && has_clock { Counting::ClocksAndInputs } else { Counting::Nothing };
        let files = |folder: &Path| {
            let probed = |(number, file): (usize, &CheckedFile)| {
                file.with(&[], Some(file_probe::item(number, prints, folder)), counting, folder)
            };
            self.files.iter().enumerate().filter_map(probed).collect()
        };
        self.run(lease, true, files).await
    }

    /// Returns the verdict on a syntax error in each file of `group`. If the tests still pass, none of them is built.
    async fn with_syntax_errors(&self, group: &[usize]) -> Result<Vec<(usize, Verdict)>> {
        if group.is_empty() {
            return Ok(Vec::new());
        }
        let sources = group.iter().map(|&number| &self.files[number].source);
        let files = sources.map(|source| (source.path().to_owned(), [SYNTAX_ERROR, source.bytes()].concat())).collect();
        let verdict = self.run(self.executor.pool.lease(Priority::Queued).await, false, |_| files).await?.verdict();
        if verdict == Verdict::Survived || group.len() == 1 {
            return Ok(group.iter().map(|&number| (number, verdict)).collect());
        }
        let halves = group.chunks(group.len().div_ceil(2)).map(|half| Box::pin(self.with_syntax_errors(half)));
        Ok(try_join_all(halves).await?.concat())
    }

    /// Runs the tests with the `files` that are made for the workspace's protocol folder.
    async fn run(
        &self,
        lease: Lease,
        exhaustive: bool,
        files: impl FnOnce(&Path) -> Vec<Replacement>,
    ) -> Result<Attempt> {
        let mut workspace = self.executor.workspaces.get(&lease, Slot::Plain).await?;
        let files = files(&workspace.protocol_folder);
        let request = RunRequest::new(Activity::Check, SandboxState::Fresh(&files), self.expected);
        let work = self.executor.run(&mut workspace, RunRequest { exhaustive, ..request });
        self.executor.events.announced(&lease, Activity::Check, work).await
    }
}
