//! Watches the unchanged design run, again and again if need be, until it has all that it asks for.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use anyhow::Result;
use tokio::task::block_in_place;

use super::benches::check_assumptions;
use super::programs::SeenPrograms;
use super::run::{failure_of, flaky, store_logs};
use crate::campaign::Activity;
use crate::campaign::exec::{Attempt, Executor, RunRequest, SandboxState, Slot};
use crate::campaign::project::Observed;
use crate::campaign::sandbox::{Footprint, unwatched};
use crate::mutant::{Hang, Outcome};
use crate::pool::Lease;
use crate::tools::process::{Depth, Program, watch};
use crate::tools::profiles::cocotb;
use crate::tools::text;

/// A run of the unchanged design, and what it has shown.
pub struct FirstRun {
    pub attempt: Attempt,
    pub footprint: Footprint,
    /// Each step has its own footprint, which means something only if the whole was observed.
    pub footprints: Vec<Footprint>,
    pub programs: SeenPrograms,
    pub observed: Observed,
    /// This has the run's log, and each script that it read.
    pub texts: Vec<String>,
    /// This says why the footprint had to be assumed.
    pub why_unwatched: Option<String>,
}

struct Watcher<'w> {
    executor: &'w Executor,
    lease: &'w Lease,
    observed: Observed,
}

impl FirstRun {
    pub async fn make(executor: &Executor, lease: &Lease) -> Result<Self> {
        let mut run = Self::watch(executor, lease).await?;
        store_logs(executor, &run.attempt)?;
        if let Some(error) = failure_of(executor, &run.attempt) {
            return Err(error);
        }
        executor.adopt(&run.observed)?;
        run.footprint.trim_needs(&mut run.observed.needs);
        Ok(run)
    }

    /// Returns the last run, whether or not it has passed.
    pub async fn watch(executor: &Executor, lease: &Lease) -> Result<Self> {
        let mut watcher = Watcher { executor, lease, observed: executor.project.observed.clone() };
        watcher.observed.needs.everything |= !executor.is_watching();
        executor.adopt(&watcher.observed)?;
        let mut run = watcher.until_provided_for().await?;
        let own_seeds = watcher.own_seeds(&run).await?;
        watcher.observed.own_seeds = own_seeds;
        if run.observed.own_seeds != watcher.observed.own_seeds {
            executor.adopt(&watcher.observed)?;
            run = watcher.until_provided_for().await?;
        }
        if executor.is_watching() && !run.attempt.has_passed() {
            run = watcher.without_watching(run).await?;
        }
        for step in &mut run.attempt.steps {
            check_assumptions(executor, &run.programs.benches, None, step).await?;
        }
        Ok(run)
    }
}

impl Watcher<'_> {
    async fn run(&self, activity: Activity, depth: Depth) -> Result<FirstRun> {
        let (Self { executor, lease, .. }, project, started) = (self, &*self.executor.project, SystemTime::now());
        let mut workspace = executor.workspaces.get(lease, Slot::Plain).await?;
        let request = RunRequest::new(activity, SandboxState::Fresh(&[]), &[]);
        let work = executor.run(&mut workspace, RunRequest { depth, exhaustive: depth == Depth::Variables, ..request });
        let attempt = executor.events.announced(lease, activity, work).await?;
        Ok(block_in_place(|| {
            let (places, log) = (workspace.places(project), text::plain(&attempt.logs.console));
            let footprints = Footprint::of_steps(attempt.steps.iter().map(|run| run.trace.as_deref()), &places);
            let mut footprint = Footprint::joined(footprints.iter());
            let mut why_unwatched = watch::obstacle().map(str::to_owned);
            let reads_targets = workspace.sandbox.snapshot.targets.iter().any(|target| footprint.has_read(target));
            if !executor.is_watching() || attempt.has_passed() && !reads_targets {
                footprint = unwatched::footprint(&workspace.sandbox, &places, &log, started);
                let elsewhere = "another machine or a container seems to run them";
                why_unwatched
                    .get_or_insert(if executor.is_watching() { elsewhere } else { "they fail under `strace`" }.into());
            }
            let programs = SeenPrograms::of(project, &workspace, &attempt, &footprint);
            let observed = Observed {
                builds: programs.builds.clone(),
                assertions: programs.assertions(),
                ..self.observed.clone()
            };
            let texts = [footprint.scripts(&project.config), vec![log]].concat();
            FirstRun { attempt, footprint, footprints, programs, observed, texts, why_unwatched }
        }))
    }

    /// Runs the tests until they miss nothing that the user's own tree has.
    async fn until_provided_for(&mut self) -> Result<FirstRun> {
        loop {
            let run = self.run(Activity::Baseline, Depth::Files).await?;
            let (config, needs) = (&self.executor.project.config, &mut self.observed.needs);
            let snapshot = self.executor.workspaces.snapshot();
            run.footprint.add_needs(needs, config, &snapshot, run.attempt.has_passed());
            // A compiler stops at the first file that it misses, but its arguments name them all.
            let named = run.programs.builds.iter().flat_map(|build| &build.arguments.files);
            needs
                .paths
                .extend(named.filter(|name| name.is_relative() && !snapshot.folder.join(name).exists()).cloned());
            needs.everything |= !run.footprint.is_observed;
            if !self.executor.adopt(&self.observed)? {
                return Ok(run);
            }
        }
    }

    /// Finds the commands that seed cocotb themselves. That shows only in a run without our own seeds, which is made
    /// if a script speaks of seeds at all.
    async fn own_seeds(&self, run: &FirstRun) -> Result<BTreeMap<String, BTreeSet<String>>> {
        let commands = || self.executor.steps.iter().map(|step| step.command.clone());
        let mentions = |texts: &[String], word| texts.iter().any(|text| text.to_ascii_lowercase().contains(word));
        // The log is left out, since cocotb always prints its seed.
        let scripts: Vec<_> = run.texts.iter().rev().skip(1).cloned().chain(commands()).collect();
        if !mentions(&run.texts, "cocotb") || !mentions(&scripts, "seed") {
            return Ok(BTreeMap::new());
        }
        let owned = |names: &[&str]| names.iter().copied().map(str::to_owned).collect::<BTreeSet<_>>();
        let for_all = |names| commands().map(|command| (command, owned(names))).collect();
        if !run.footprint.is_observed {
            // With only the older variable set, a test without a seed still gets ours, and most others keep theirs.
            return Ok(for_all(&cocotb::SEED_VARIABLES[..1]));
        }
        self.executor.adopt(&Observed { own_seeds: for_all(&cocotb::SEED_VARIABLES), ..self.observed.clone() })?;
        let unseeded = self.run(Activity::Check, Depth::Variables).await?.attempt.steps;
        let own = unseeded.into_iter().filter_map(|run| {
            let outvoting = |program: &Program| cocotb::seeds_outvoting(&program.arguments, &program.variables);
            let names = run.trace?.programs().map(outvoting).max_by_key(|names| names.len())?;
            (!names.is_empty()).then(|| (run.step.command, owned(names)))
        });
        Ok(own.collect())
    }

    /// Returns an unwatched run in place of the `failed` one, if it is the watching that makes the tests fail.
    /// A debugger or a leak checker cannot work under a tracer, for one.
    async fn without_watching(&mut self, failed: FirstRun) -> Result<FirstRun> {
        let outcome = failed.attempt.failure().map(|run| &run.outcome);
        if !matches!(outcome, Some(Outcome::Failed(_) | Outcome::Invalid(_) | Outcome::Hung(Hang::OwnTimeout))) {
            return Ok(failed);
        }
        let snapshot = self.executor.workspaces.snapshot();
        // What tests in a container miss cannot be seen.
        self.observed.needs.everything |= !snapshot.targets.iter().any(|target| failed.footprint.has_read(target));
        let has_grown = self.executor.adopt(&self.observed)?;
        self.executor.set_watching(false);
        if !self.run(Activity::Check, Depth::Programs).await?.attempt.has_passed() {
            return Ok(failed);
        }
        self.executor.set_watching(true);
        let again = self.run(Activity::Baseline, Depth::Files).await?;
        if again.attempt.has_passed() {
            // Unless they lacked a file, the tests are flaky.
            return if has_grown {
                Ok(again)
            } else {
                Err(flaky(self.executor, &again.attempt, &failed.attempt, None))
            };
        }
        self.executor.set_watching(false);
        self.until_provided_for().await
    }
}
