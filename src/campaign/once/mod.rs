//! Judges many mutants with one build. Whatever is in doubt here is left to a build of its own.

mod build;
mod reach;
pub mod record;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::Result;
use tokio::task::block_in_place;

use super::attempt::{Attempt, Expected, Setup, Start};
use super::lab::{Lab, Use};
use super::{Calibration, Event, Phase, Task, calibration};
use crate::mutant::{Mutant, MutantId, Strategy, Verdict};
use crate::pool::{Lease, Priority};
use crate::store::logs::Logs;
use crate::tools::text::counted;
use crate::verilog::guard::{Dialect, Guards, Purpose};
use build::Builder;
use reach::Reach;

/// A short test's own watchdog gets this many clock edges to speak first.
const FEWEST_EDGES: f64 = 200_000.0;

/// How the user wants mutants built.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Preference {
    /// Measure the build and the tests, and choose
    #[default]
    Auto,
    /// Build each mutant alone
    Rebuild,
    /// Build many mutants together, and choose one when the simulation starts
    Once,
}

pub struct Once {
    guards: Guards,
    /// Each mutant's site, and its place there.
    places: HashMap<MutantId, (usize, usize)>,
    /// What the guarded design shows with no mutant.
    expected: Vec<Expected>,
    reach: Reach,
    /// Each test passes alone, so tests may be left out and reordered.
    independent: bool,
    /// How many mutants of each module each test has caught.
    kills: Mutex<HashMap<(usize, usize), usize>>,
}

/// Whether the builds that `count` guards save outweigh the guarded builds and the slower simulations.
fn pays(calibration: &Calibration, dialect: Dialect, count: usize, workers: usize) -> bool {
    let (build, tests) = (calibration.build_time.as_secs_f64(), calibration.test_time.as_secs_f64());
    // The extra time of a guarded simulation, in units of a plain one. In Icarus each guard is a function call.
    let slowdown = if dialect == Dialect::Icarus { 8.0 } else { 3.0 };
    let preparation = (workers + 1) as f64 * (1.0 + count as f64 / 200.0) * build + 6.0 * tests;
    count as f64 * (build - slowdown * tests) > 1.5 * preparation
}

impl Once {
    /// Builds the guarded design, unless `preference`, the project or the measurements speak against it.
    pub async fn prepare(
        lab: &Lab,
        calibration: &Calibration,
        mutants: &[Arc<Mutant>],
        preference: Preference,
    ) -> Result<Option<Self>> {
        let explain = async |cause: &str| {
            if preference == Preference::Once
                || calibration.build_time * mutants.len() as u32 > Duration::from_secs(300)
            {
                lab.events.send(Event::Warning(format!("each mutant is built alone: {cause}"))).await;
            }
            Ok(None)
        };
        let dialect = match (preference, calibration.guard_dialect()) {
            (Preference::Rebuild, _) => return Ok(None),
            (_, Err(cause)) => return explain(cause).await,
            (_, Ok(dialect)) => dialect,
        };
        let is_wanted =
            |count| count > 0 && (preference == Preference::Once || pays(calibration, dialect, count, lab.pool.size()));
        if !is_wanted(mutants.len()) {
            return Ok(None);
        }
        let guards = block_in_place(|| {
            anyhow::Ok(lab.project.parse(&lab.project.config.compile_order())?.guards(mutants, dialect))
        })?;
        let count = guards.members().count();
        if !is_wanted(count) {
            return Ok(None);
        }

        lab.events.send(Event::Phase(Phase::Guarding)).await;
        let guarded = async {
            let (lease, builder) =
                (lab.pool.lease(Priority::Queued).await, Builder { lab, calibration, purpose: Purpose::Guard });
            let mut bench = lab.bench(&lease, Use::Guarded).await?;
            let work = async {
                let Some((guards, neutral)) = builder.salvage(&mut bench, &guards, (count / 8).clamp(24, 60)).await?
                else {
                    return anyhow::Ok(None);
                };
                let (tests, mut independent) = (lab.tests(), true);
                for &test in tests.iter().skip(1) {
                    independent =
                        independent && builder.run(&mut bench, Start::Built, &[test]).await?.finding.is_none();
                }
                bench.is_built = true;
                Ok(Some((guards, neutral, independent)))
            };
            lab.events.announced(&lease, Task::Check, work).await
        };
        let reach = async {
            let (lease, builder) =
                (lab.pool.lease(Priority::Queued).await, Builder { lab, calibration, purpose: Purpose::Probe });
            let mut bench = lab.bench(&lease, Use::Plain).await?;
            lab.events.announced(&lease, Task::Check, Reach::learn(&builder, &mut bench, &guards)).await
        };
        let (guarded, reach) = tokio::join!(guarded, reach);
        let (Some((guards, neutral, independent)), reach) = (guarded?, reach?) else {
            return explain("the design with guards does not build, or does not behave as the baseline").await;
        };

        let guarded_time: Duration = neutral.steps.iter().map(|step| step.elapsed).sum();
        let gains = guarded_time < (calibration.build_time + calibration.test_time).mul_f64(0.8);
        if !gains && !lab.steps[0].builds && calibration.build_time > calibration.test_time {
            let advice = "the test command builds the design every time; put the build in `build_command`, and most mutants share one build";
            lab.events.send(Event::Warning(advice.to_owned())).await;
        }
        if !gains && preference == Preference::Auto {
            return Ok(None);
        }
        let mut expected = calibration.expected.clone();
        for step in neutral.steps {
            let slot = &mut expected[step.position];
            let mut limits = calibration::limits(&lab.project.config, false, [&step, &slot.baseline].into_iter());
            limits.running = limits.running.max(slot.limits.running);
            let mut baseline = step;
            baseline
                .evidence
                .transcript
                .iter_mut()
                .zip(&slot.baseline.evidence.transcript)
                .for_each(|(ours, known)| ours.tolerate_as(known));
            *slot = Expected { baseline, limits };
        }
        let places = guards.sites.iter().enumerate().flat_map(|(at, site)| {
            site.members.iter().enumerate().map(move |(within, member)| (member.id, (at, within)))
        });
        let places: HashMap<_, _> = places.collect();
        lab.events
            .send(Event::Note(format!("one build holds {} of {}", places.len(), counted(mutants.len(), "mutant"))))
            .await;
        Ok(Some(Self { guards, places, expected, reach, independent, kills: Mutex::default() }))
    }

    /// Whether the worker's guarded build passes with no mutant.
    pub async fn still_passes(&self, lab: &Lab, lease: &Lease, calibration: &Calibration) -> Result<bool> {
        let mut bench = lab.bench(lease, Use::Guarded).await?;
        let builder = Builder { lab, calibration, purpose: Purpose::Guard };
        Ok(bench.is_built && builder.run(&mut bench, Start::Built, &lab.tests()).await?.finding.is_none())
    }

    /// Judges `mutant` without a build of its own. `None` leaves it to one.
    pub async fn judge(
        &self,
        lab: &Lab,
        lease: &Lease,
        calibration: &Calibration,
        mutant: &Mutant,
    ) -> Result<Option<(Attempt, Strategy)>> {
        let Some(&(site, member)) = self.places.get(&mutant.id) else { return Ok(None) };
        let (site, member) = (&self.guards.sites[site], &self.guards.sites[site].members[member]);
        let kills = || self.kills.lock().unwrap_or_else(PoisonError::into_inner);
        let mut tests = lab.tests();
        if !tests.iter().any(|&test| self.reach.may_matter(test, site, member)) {
            let logs = Logs {
                console: b"Not run: with probes in the design, no test made this code give another value.\n".to_vec(),
                files: Vec::new(),
            };
            return Ok(Some((Attempt { logs, ..Attempt::default() }, Strategy::Inferred)));
        }
        if self.independent {
            tests.retain(|&test| self.reach.may_matter(test, site, member));
            tests.sort_by_key(|&test| std::cmp::Reverse(kills().get(&(site.module(), test)).copied()));
        }

        let mut bench = lab.bench(lease, Use::Guarded).await?;
        if !bench.is_built || !block_in_place(|| bench.sandbox.is_kept_whole()) {
            bench.is_built =
                Builder { lab, calibration, purpose: Purpose::Guard }.build(&mut bench, &self.guards).await?.is_ok();
        }
        if !bench.is_built {
            return Ok(None);
        }
        let edges =
            self.reach.edges(&tests).map(|edges| (f64::from(edges) * lab.project.config.hang_factor).max(FEWEST_EDGES));
        record::choose(
            bench.scratch.path(),
            member.number,
            edges.filter(|&edges| edges < 1e9).map_or(0, |edges| edges as u32),
        )?;
        let setup = Setup {
            task: Task::Mutant(mutant.id),
            start: Start::Built,
            steps: Some(&tests),
            expected: &self.expected,
            exhaustive: false,
        };
        let attempt = lab.attempt(&mut bench, setup).await?;

        // Each simulation has to show that it ran this mutant, and a pass that all of them did.
        let is_shown = attempt.steps.iter().all(|step| {
            let modules = &self.expected[step.position].baseline.record.modules;
            modules.is_empty()
                || step.record.shows(member.number) && (attempt.finding.is_some() || step.record.modules == *modules)
        });
        if !is_shown || attempt.verdict() == Verdict::Invalid || attempt.timed_out_asleep() {
            return Ok(None);
        }
        attempt.finding.iter().for_each(|(test, _)| *kills().entry((site.module(), *test)).or_default() += 1);
        Ok(Some((attempt, Strategy::Once)))
    }
}
