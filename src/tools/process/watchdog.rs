//! Measures the time that a command has really had, so that a busy machine causes no timeout.
//!
//! A command is charged for the processor time that it gets and for the time that it sleeps, but
//! not while it waits for a processor or a disk, or is stopped. Time with a compiler at work goes to
//! an account of its own: a build that misses its cache says nothing about a hang.

use std::time::Duration;

use tokio::time::Instant;

use super::session::Member;
use super::{End, Limits};
use crate::tools::profiles::PROFILES;

const TICK: Duration = Duration::from_millis(10);
const MIN_PERIOD: Duration = Duration::from_millis(50);
const MAX_PERIOD: Duration = Duration::from_millis(500);
/// After this many times its limits on the wall clock, a command is given up without a verdict.
const STARVATION_FACTOR: u32 = 100;

#[derive(Debug, Clone, Copy, Default)]
pub struct ResourceUsage {
    pub running: Duration,
    pub building: Duration,
    /// Every process slept for this part of `running`.
    pub asleep: Duration,
    /// The processes held at most this many bytes at once, compilers aside.
    pub memory: u64,
}

pub struct Watchdog {
    limits: Limits,
    started: Instant,
    sampled: Instant,
    period: Duration,
    ticks: u64,
    usage: ResourceUsage,
}

impl Watchdog {
    pub fn start(limits: Limits) -> Self {
        let now = Instant::now();
        Self { limits, started: now, sampled: now, period: MIN_PERIOD, ticks: 0, usage: ResourceUsage::default() }
    }

    pub fn next_sample(&self) -> Instant {
        self.sampled + self.period
    }

    /// Returns the time that has been charged with no compiler at work.
    pub fn running(&self) -> Duration {
        self.usage.running
    }

    /// Returns the time since the last sample. It is capped, since a long gap means that we were stopped ourselves.
    fn interval(&mut self) -> Duration {
        let before = std::mem::replace(&mut self.sampled, Instant::now());
        (self.sampled - before).min(2 * self.period)
    }

    /// Charges the time since the last sample, and says if a limit is passed.
    pub fn sample(&mut self, members: &[Member]) -> Option<End> {
        let interval = self.interval();
        let ticks = members.iter().map(|member| member.processor_time).sum::<u64>();
        let computed = TICK * ticks.saturating_sub(std::mem::replace(&mut self.ticks, ticks)) as u32;
        let asleep = members.iter().all(|member| member.state == 'S');
        let charge = if asleep { interval } else { computed.min(interval) };
        let is_compiler =
            |member: &Member| PROFILES.iter().any(|profile| profile.compilers.contains(&member.name.as_str()));
        let memory = members.iter().filter(|member| !is_compiler(member)).map(|member| member.memory).sum();
        self.usage.memory = self.usage.memory.max(memory);
        if members.iter().any(is_compiler) {
            self.usage.building += charge;
        } else {
            self.usage.running += charge;
            self.usage.asleep += charge.saturating_sub(computed);
        }
        let elapsed = self.sampled - self.started;
        self.period = (elapsed / 40).clamp(MIN_PERIOD, MAX_PERIOD);
        if self.usage.running > self.limits.running {
            Some(End::RanTooLong)
        } else if memory > self.limits.memory {
            Some(End::AllocatedTooMuch)
        } else if self.usage.building > self.limits.building {
            Some(End::BuiltTooLong)
        } else {
            (elapsed / STARVATION_FACTOR > self.limits.running.saturating_add(self.usage.building))
                .then_some(End::Starved)
        }
    }

    /// Returns what was charged, and the time on the wall clock.
    pub fn finish(mut self) -> (ResourceUsage, Duration) {
        let rest = self.interval();
        (ResourceUsage { running: self.usage.running + rest, ..self.usage }, self.sampled - self.started)
    }
}
