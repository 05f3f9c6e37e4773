//! Proves that the user's commands build and simulate the sandbox's copy of each file.
//!
//! Otherwise every mutant would survive. One run puts a *probe* in every module: an `initial` block
//! that reports when it is simulated. A file whose probes stay silent, such as a package, gets a
//! syntax error instead, which must stop the tests.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use futures_util::future::try_join_all;

use crate::campaign::exec::attempt::{Attempt, Expectation, Replacement, RunRequest, StepRecord};
use crate::campaign::exec::executor::{Executor, Slot};
use crate::campaign::{Activity, Event};
use crate::mutant::{Edit, Mutant, Patch, Source, Span, Verdict};
use crate::pool::{Lease, Priority};
use crate::tools::{ICARUS, Simulator, VERILATOR};
use crate::verilog::Design;
use crate::verilog::instrument::hang_counter;

const SYNTAX_ERROR: &[u8] = b"bitmoth checks that this file is built ) ;\n";
const PRINTED: &str = "bitmoth probe ";

/// Why a file's mutants cannot be judged.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Gap {
    NotBuilt,
    /// It is built, but no module of any target is ever simulated.
    NotSimulated,
}

/// A file, and for each of its modules the offset of `endmodule` and the clock.
#[derive(Debug, Clone)]
struct Probed {
    source: Arc<Source>,
    ends: Vec<(u32, Option<String>)>,
}

#[derive(Debug, Default)]
pub struct SandboxCheck {
    files: Vec<Probed>,
    pub gaps: HashMap<String, Gap>,
    /// The positions of the tests in which no probe reported, though some did in others.
    pub idle_tests: Vec<usize>,
    /// `build_command` runs a simulation too.
    pub build_simulates: bool,
    /// The simulator that all the tests use, if it is one that takes guards.
    pub simulator: Option<Simulator>,
    /// For each step, the files that it simulates. Kept only where a failed build cannot be told
    /// from the output; each mutant then carries a probe, to show that it was simulated at all.
    witnesses: Option<Vec<BTreeSet<usize>>>,
}

/// What to put into each module of a file.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
struct Additions {
    probe: Option<usize>,
    /// The probe also prints: a simulator in a container cannot reach our file.
    prints: bool,
    counts_edges: bool,
}

impl Probed {
    /// The file with the `additions` and the `other` edits. Lines keep their numbers.
    fn with(&self, additions: Additions, scratch: &Path, other: &[Edit]) -> Option<Replacement> {
        let probe = additions.probe.map(|number| {
            let path = hang_counter::quoted(&scratch.join(format!("probe-{number}")));
            let print = if additions.prints { format!("$display(\"{PRINTED}{number}\");") } else { String::new() };
            format!(
                "initial begin : bitmoth_probe integer bitmoth_file; {print} bitmoth_file = $fopen({path}, \"a\"); \
                 if (bitmoth_file != 0) begin $fwrite(bitmoth_file, `ifdef VERILATOR \"V\" `elsif __ICARUS__ \"I\" `else \"?\" `endif ); \
                 $fclose(bitmoth_file); end end"
            )
        });
        let added = self.ends.iter().filter_map(|(end, clock)| {
            let counter =
                clock.as_ref().filter(|_| additions.counts_edges).map(|clock| hang_counter::counter(clock, scratch));
            let text: String = probe.iter().chain(&counter).map(String::as_str).collect();
            (!text.is_empty())
                .then(|| Edit::new(Span { start: *end, end: *end }, format!(" `ifndef SYNTHESIS {text} `endif ")))
        });
        let mut edits: Vec<_> = added.chain(other.iter().cloned()).collect();
        edits.sort_by_key(|edit| edit.span);
        Some((self.source.path().to_owned(), Patch::new(edits, self.source.bytes().len())?.apply(self.source.bytes())))
    }
}

/// The numbers of the probes that reported during one command, in either way.
#[derive(Debug, Clone, Default)]
pub struct Sightings {
    written: BTreeSet<usize>,
    printed: BTreeSet<usize>,
    /// A letter for each kind of simulator that wrote.
    simulators: BTreeSet<u8>,
}

/// The probes that have reported since the last call.
pub fn take_sightings(scratch: &Path, texts: &[String]) -> Sightings {
    let mut simulators = BTreeSet::new();
    let files = std::fs::read_dir(scratch).into_iter().flatten().flatten().filter_map(|entry| {
        let number = entry.file_name().to_str()?.strip_prefix("probe-")?.parse().ok()?;
        simulators.extend(std::fs::read(entry.path()).ok()?);
        std::fs::remove_file(entry.path()).ok().map(|()| number)
    });
    let printed = texts
        .iter()
        .flat_map(|text| text.split(PRINTED).skip(1))
        .filter_map(|rest| rest.lines().next()?.trim().parse::<usize>().ok());
    Sightings { written: files.collect(), printed: printed.collect(), simulators }
}

impl SandboxCheck {
    /// Runs the checks; the first in the sandbox of `warm`, which has been built in before.
    /// Also returns the run with probes, which no compiler's cache can have shortened, and which `counts_edges`.
    pub async fn of(
        executor: &Executor,
        warm: Lease,
        sources: &[Arc<Source>],
        read: Option<&HashSet<PathBuf>>,
        expected: &[Expectation],
        counts_edges: bool,
    ) -> Result<(Self, Attempt)> {
        let outlines = tokio::task::block_in_place(|| {
            Design::parse(sources, &executor.project.config.parser_context()).outlines()
        });
        let ends_of = |source: &Source| {
            let outline = outlines.iter().find(|outline| outline.source.path() == source.path());
            outline
                .iter()
                .flat_map(|outline| &outline.modules)
                .filter_map(|module| Some((module.end?, module.clock.clone())))
                .collect()
        };
        let files: Vec<_> =
            sources.iter().map(|source| Probed { source: Arc::clone(source), ends: ends_of(source) }).collect();
        let with_probes = |lease, prints| {
            let (files, additions) = (&files, move |number| Additions { probe: Some(number), prints, counts_edges });
            check(executor, lease, expected, true, move |scratch| {
                files
                    .iter()
                    .enumerate()
                    .filter_map(|(number, file)| file.with(additions(number), scratch, &[]))
                    .collect()
            })
        };
        let mut probed = with_probes(warm, false).await?;
        // A line of ours may fail a test that reads its own output, so it is the last resort.
        if probed.steps.iter().all(|step| step.probes.written.is_empty())
            && files.iter().any(|file| !file.ends.is_empty())
        {
            probed = with_probes(executor.pool.lease(Priority::Queued).await, true).await?;
        }
        let is_simulated = |number: usize| {
            probed
                .steps
                .iter()
                .any(|step| step.probes.written.contains(&number) || step.probes.printed.contains(&number))
        };

        // One file that is known to be built shows what a failed build looks like.
        let (simulated, silent): (Vec<_>, Vec<_>) = (0..files.len()).partition(|&number| is_simulated(number));
        // A run that passes takes long, so the files that the baseline did not read are broken together first.
        let is_read = |number: &usize| read.is_some_and(|read| read.contains(Path::new(files[*number].source.path())));
        let (alone, together): (Vec<_>, Vec<_>) = silent.iter().partition(|number| is_read(number));
        let groups = alone.chunks(1).chain([&together[..]]).chain(simulated.chunks(1).take(1));
        let broken = try_join_all(groups.map(|group| with_errors(executor, &files, group, expected))).await?;
        let broken: HashMap<_, _> = broken.into_iter().flatten().collect();

        let mut gaps = HashMap::new();
        for (file, &verdict) in silent.iter().filter_map(|number| Some((&files[*number], broken.get(number)?))) {
            let (name, is_unused) = (file.source.path(), !file.ends.is_empty() && probed.finding.is_none());
            if verdict == Verdict::Survived {
                gaps.insert(name.to_owned(), Gap::NotBuilt);
            } else if is_unused && simulated.is_empty() {
                gaps.insert(name.to_owned(), Gap::NotSimulated);
            } else if is_unused {
                executor
                    .events
                    .send(Event::Warning(format!(
                        "{name} is built, but no test instantiates a module of it, so its mutants will survive"
                    )))
                    .await;
            }
        }
        let hides_errors = broken.iter().any(|(&number, &verdict)| {
            verdict != Verdict::Invalid && (verdict != Verdict::Survived || is_simulated(number))
        });
        let is_idle = |run: &&StepRecord| run.probes.written.is_empty() && run.probes.printed.is_empty();
        let idle_tests =
            probed.steps.iter().filter(|run| !simulated.is_empty() && !executor.steps[run.position].builds);
        let idle_tests = idle_tests.filter(is_idle).map(|run| run.position).collect();
        let build_simulates = probed.steps.iter().any(|run| executor.steps[run.position].builds && !is_idle(&run));
        let witnesses = hides_errors.then(|| probed.steps.iter().map(|step| step.probes.written.clone()).collect());
        let simulators: BTreeSet<_> = probed.steps.iter().flat_map(|step| &step.probes.simulators).collect();
        let simulator = match Vec::from_iter(simulators).as_slice() {
            [b'I'] => Some(ICARUS),
            [b'V'] => Some(VERILATOR),
            _ => None,
        };
        Ok((Self { files, gaps, idle_tests, build_simulates, simulator, witnesses }, probed))
    }

    pub fn covers(&self, source: &Source) -> bool {
        self.files.iter().any(|file| file.source.path() == source.path() && file.source.digest() == source.digest())
    }

    /// The files to write for `mutant`, and the number of the probe that has to report, if any.
    pub fn changes_for(
        &self,
        mutant: &Mutant,
        scratch: &Path,
        counts_edges: bool,
    ) -> (Vec<Replacement>, Option<usize>) {
        let is_own = |number: usize| self.files[number].source.path() == mutant.source.path();
        let witnessed = || self.witnesses.iter().flatten().flatten().copied();
        let witness = witnessed().find(|&number| is_own(number)).or(witnessed().next());
        // Where both name the mutant's file, the later one stands.
        let (mut changes, mut probed) = (vec![(mutant.source.path().to_owned(), mutant.apply())], None);
        for (number, file) in self.files.iter().enumerate() {
            let additions =
                Additions { probe: witness.filter(|&witness| witness == number), prints: false, counts_edges };
            let edits = if is_own(number) { mutant.patch.edits() } else { &[] };
            if additions != Additions::default()
                && let Some(change) = file.with(additions, scratch, edits)
            {
                changes.push(change);
                probed = probed.or(additions.probe);
            }
        }
        (changes, probed)
    }

    /// Whether a step of `attempt` that should have simulated `probe` did not.
    pub fn misses(&self, attempt: &Attempt, probe: usize) -> bool {
        self.witnesses
            .iter()
            .flatten()
            .zip(&attempt.steps)
            .any(|(wanted, step)| wanted.contains(&probe) && !step.probes.written.contains(&probe))
    }
}

/// For each of the `files` in `group`, the verdict on a syntax error in it. One pass speaks for them all.
async fn with_errors(
    executor: &Executor,
    files: &[Probed],
    group: &[usize],
    expected: &[Expectation],
) -> Result<Vec<(usize, Verdict)>> {
    if group.is_empty() {
        return Ok(Vec::new());
    }
    let sources = group.iter().map(|&number| &files[number].source);
    let changes = sources.map(|source| (source.path().to_owned(), [SYNTAX_ERROR, source.bytes()].concat())).collect();
    let verdict =
        check(executor, executor.pool.lease(Priority::Queued).await, expected, false, |_| changes).await?.verdict();
    if verdict == Verdict::Survived || group.len() == 1 {
        return Ok(group.iter().map(|&number| (number, verdict)).collect());
    }
    let halves =
        group.chunks(group.len().div_ceil(2)).map(|half| Box::pin(with_errors(executor, files, half, expected)));
    Ok(try_join_all(halves).await?.concat())
}

async fn check(
    executor: &Executor,
    lease: Lease,
    expected: &[Expectation],
    exhaustive: bool,
    changes: impl FnOnce(&Path) -> Vec<Replacement>,
) -> Result<Attempt> {
    let mut workspace = executor.workspace(&lease, Slot::Plain).await?;
    let changes = changes(workspace.scratch.path());
    executor
        .events
        .announced(
            &lease,
            Activity::Check,
            executor.attempt(
                &mut workspace,
                RunRequest { exhaustive, ..RunRequest::afresh(Activity::Check, &changes, expected) },
            ),
        )
        .await
}
