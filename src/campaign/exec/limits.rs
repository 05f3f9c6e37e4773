//! The one policy for how long a step may run, and how much it may print, write and allocate, before it counts as hung.

use std::time::Duration;

use super::attempt::{Expectation, StepRecord};
use crate::config::Config;
use crate::mutant::Role;
use crate::tools::process::Limits;
use crate::tools::profiles;

/// Without a `timeout` in the config, a step that has never run may take this long.
const UNMEASURED_TIME: Duration = Duration::from_secs(3600);
/// A mutant may take this much beyond its multiple of the baseline's time.
const SPARE_TIME: Duration = Duration::from_secs(2);
/// A solver's time varies much more than a simulator's, and a proof that is cut short decides nothing.
const SPARE_TIME_FOR_PROOFS: Duration = Duration::from_secs(30);
/// A mutant may take this much beyond four times the baseline's memory.
const SPARE_MEMORY: u64 = 1 << 30;
/// The limit on clock edges is never lower than this, so that a short test's own timeout fires before ours.
const MIN_EDGE_LIMIT: f64 = 200_000.0;
/// Yosys may take this long to build the model of a formal task for bitmoth's own checks, and so may each search in it.
pub const FOR_FORMAL_MODEL: Duration = Duration::from_secs(60);
/// The traces that monitors write for one instance may take this much of the disk.
const LARGEST_TRACE: u64 = 8 << 30;

/// Returns the limits for the baseline's first run.
pub fn unmeasured(config: &Config) -> Limits {
    Limits { running: config.timeout.unwrap_or(UNMEASURED_TIME), ..Limits::flat(UNMEASURED_TIME) }
}

pub fn for_cleaning() -> Limits {
    Limits::flat(UNMEASURED_TIME)
}

/// Returns the limits for a small testbench that bitmoth has written, whose build may take this `time`.
pub fn for_own_testbench(time: Duration) -> Limits {
    Limits { running: time.min(Duration::from_secs(30)), memory: 4 * SPARE_MEMORY, ..Limits::flat(time) }
}

/// Returns how long Yosys may take to show that a formal test need not run. The `baseline` has built the same model.
pub fn for_sparing_proof(baseline: &StepRecord) -> Duration {
    baseline.usage.running + SPARE_TIME
}

/// Returns the limits for lint and synthesis.
pub fn for_inspection() -> Limits {
    Limits::flat(UNMEASURED_TIME / 2)
}

/// Returns generous limits for the runs that check the set-up, when only the baseline's `first` run is known.
pub fn provisional(config: &Config, first: &StepRecord) -> Limits {
    let running = config.timeout.unwrap_or(20 * first.usage.running + Duration::from_secs(60));
    Limits { running, ..unmeasured(config) }
}

/// Returns the limits for mutants, from passing `runs` of one step.
pub fn measured(config: &Config, runs: &[&StepRecord]) -> Limits {
    let longest = |time: fn(&StepRecord) -> Duration| runs.iter().map(|run| time(run)).max().unwrap_or_default();
    let largest = |size: fn(&StepRecord) -> u64| runs.iter().map(|run| size(run)).max().unwrap_or_default();
    let building = 10 * longest(|run| run.usage.building) + Duration::from_secs(300);
    let spare = if runs.iter().any(|run| run.evidence.is_formal()) { SPARE_TIME_FOR_PROOFS } else { SPARE_TIME };
    let running = config.timeout.unwrap_or(longest(|run| run.usage.running).mul_f64(config.hang_factor) + spare);
    Limits {
        running: if runs.iter().any(|run| run.step.is_build()) { building + running } else { running },
        building,
        memory: SPARE_MEMORY + 4 * largest(|run| run.usage.memory),
        output: (16 << 20) + 10 * largest(|run| run.output_length as u64) as usize,
        file_size: (256 << 20) + 10 * largest(|run| run.largest_file).next_multiple_of(1024),
    }
}

/// Returns how many clock edges a mutant may have, where the baseline has `counted` edges.
pub fn clock_edges(config: &Config, counted: u64) -> u64 {
    (counted as f64 * config.hang_factor).max(MIN_EDGE_LIMIT) as u64
}

/// A test whose failure is already certain is stopped once it has been running for this long.
///
/// A test may yet have to say that a build, a case or a licence has failed, or something that `error_pattern` matches.
/// Such a test is stopped late, and only since it may never end.
pub fn after_certain_failure(config: &Config, baseline: &StepRecord) -> Duration {
    let programs = |role| baseline.evidence.ending.programs.iter().filter(move |program| program.role == role);
    let only_simulates = baseline.cases.list.is_empty()
        && !baseline.evidence.is_formal()
        && config.patterns.error.is_none()
        && programs(Role::Compiler).next().is_none()
        && programs(Role::Simulator).next().is_some()
        && programs(Role::Simulator).all(|simulator| !profiles::needs_licence(&simulator.name));
    if only_simulates { Duration::ZERO } else { 2 * baseline.usage.running + SPARE_TIME / 10 }
}

/// Why a run may be slower than a mutant without having hung.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Slowdown {
    /// The baseline runs again to show that it still passes, and a slow pass is still a pass.
    Recheck,
    /// The baseline runs again to measure a machine that may have slowed down.
    BusyMachine,
    Guards,
    Monitors,
    ChangedTestbench,
}

/// Returns the `expected` steps with room for a `slowdown`.
pub fn relaxed(expected: &[Expectation], slowdown: Slowdown) -> Vec<Expectation> {
    // Where the design or its testbench has changed, the `output` oracle would take other lines for a failure.
    let (factor, prints_the_same) = match slowdown {
        Slowdown::Recheck => (10, true),
        Slowdown::BusyMachine => (20, true),
        Slowdown::Guards | Slowdown::ChangedTestbench => (10, false),
        Slowdown::Monitors => (50, false),
    };
    let mut relaxed = expected.to_vec();
    for Expectation { baseline, limits, .. } in &mut relaxed {
        limits.running *= factor;
        baseline.evidence.transcript.take_if(|_| !prints_the_same);
        if slowdown == Slowdown::Monitors {
            limits.file_size = limits.file_size.max(LARGEST_TRACE);
        }
    }
    relaxed
}
