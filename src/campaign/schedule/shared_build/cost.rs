//! Weighs the builds that guards save against the time that they add to every simulation.

use std::time::Duration;

/// What one mutant costs when it is built alone.
#[derive(Debug, Clone, Copy)]
pub struct Costs {
    pub build: Duration,
    /// All the tests take this long, and the average mutant has yet to meet this `share` of them.
    pub tests: Duration,
    pub share: f64,
    pub workers: usize,
}

/// Most mutants are caught early, so the average one runs for about this share of the tests' time.
const AVERAGE_RUN: f64 = 0.6;
/// Probes spare about this share of a test's time, which goes to mutants that need no run.
const INFERRED: f64 = 0.05;
/// They spare about this share where there are several tests or cases, each of which misses some mutants.
const UNREACHED: f64 = 0.15;

impl Costs {
    /// Returns the seconds that `count` mutants take beyond their plain simulations, if they are spread over that many
    /// `builds`, and all their guards together add `extra` to a run. One build with all of them is made anyway.
    fn overhead(&self, count: usize, extra: Duration, builds: usize) -> f64 {
        let checked_build = (self.build.mul_f64(1.5) + 2 * self.tests).as_secs_f64();
        let building = if builds > 1 { (builds * self.workers) as f64 * checked_build } else { 0.0 };
        building + count as f64 * self.share * AVERAGE_RUN * extra.as_secs_f64() / builds as f64
    }

    /// Chooses over how many builds to spread `count` mutants. Fewer guards make each simulation faster.
    pub fn builds(&self, count: usize, extra: Duration) -> usize {
        let overhead = |builds: &usize| self.overhead(count, extra, *builds);
        (1..=count).min_by(|left, right| overhead(left).total_cmp(&overhead(right))).unwrap_or(1)
    }

    /// Returns the seconds that guards save on `count` mutants. The number is negative if they lose time.
    pub fn saving(&self, count: usize, extra: Duration) -> f64 {
        count as f64 * self.build.as_secs_f64() - self.overhead(count, extra, self.builds(count, extra))
    }

    /// Whether it is worth making the builds with guards and with probes, which is how `extra` gets measured.
    /// Guards are expected to add `slowdown` times the tests' own time.
    pub fn are_guards_worth_trying(&self, count: usize, slowdown: u32) -> bool {
        let builds = (self.workers + 1) as f64 * (1.0 + count as f64 / 400.0);
        let preparation = self.build.mul_f64(builds) + 5 * (1 + slowdown) * self.tests;
        self.saving(count, slowdown * self.tests) > preparation.as_secs_f64()
    }

    /// Whether probes are likely to spare more runs than they take, even if each mutant is then built alone.
    /// A run of the tests with probes is expected to take as long as `probed`.
    pub fn are_probes_worth_trying(&self, count: usize, probed: Duration, has_several_tests: bool) -> bool {
        let spared_runs = count as f64 * if has_several_tests { UNREACHED } else { INFERRED };
        (self.build + self.tests.mul_f64(self.share)).mul_f64(spared_runs) > 3 * (self.build + probed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tools::{ICARUS, VERILATOR};

    fn costs(build: u64, tests: u64) -> Costs {
        Costs { build: Duration::from_millis(build), tests: Duration::from_millis(tests), share: 1.0, workers: 1 }
    }

    #[test]
    fn guards_are_spread_only_where_they_slow_the_tests() {
        assert_eq!(costs(2000, 150).builds(1000, Duration::from_millis(5)), 1);
        assert!((15..40).contains(&costs(2000, 150).builds(6000, Duration::from_millis(500))));
    }

    #[test]
    fn a_few_mutants_or_a_cheap_build_are_not_worth_it() {
        assert!(costs(2000, 150).are_guards_worth_trying(20, VERILATOR.guard_slowdown));
        assert!(!costs(2000, 150).are_guards_worth_trying(2, VERILATOR.guard_slowdown));
        assert!(!costs(30, 20_000).are_guards_worth_trying(200, ICARUS.guard_slowdown));
    }
}
