//! The rate of a run and the time that it has left.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// The rate is measured over this many of the latest verdicts.
const WINDOW: usize = 200;
/// A cluster's verdicts come in bursts, so the window is never shorter than this.
const SHORTEST_WINDOW: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Default)]
pub struct Throughput {
    pub done: usize,
    pub remaining: usize,
    /// The first time is the start of the window, and each of the others is that of a verdict in it.
    times: VecDeque<Instant>,
}

impl Throughput {
    /// Measures from `now`, so that set-up and pauses do not count.
    pub fn start(&mut self, now: Instant) {
        self.times = VecDeque::from([now]);
    }

    pub fn count(&mut self, now: Instant) {
        self.done += 1;
        self.times.push_back(now);
        while self.times.len() > WINDOW && now - self.times[1] > SHORTEST_WINDOW {
            self.times.pop_front();
        }
    }

    /// Counts as done whatever no longer remains.
    pub fn reach(&mut self, remaining: usize, now: Instant) {
        (remaining..std::mem::replace(&mut self.remaining, remaining)).for_each(|_| self.count(now));
    }

    /// Returns a text such as `61/s · 1 s left`.
    pub fn describe(&self) -> String {
        let seconds =
            self.times.front().zip(self.times.back()).map_or(0.0, |(first, last)| (*last - *first).as_secs_f64());
        if seconds == 0.0 {
            return "measuring".to_owned();
        }
        let rate = (self.times.len() - 1) as f64 / seconds;
        let left = match (self.remaining as f64 / rate).ceil() as u64 {
            seconds @ ..100 => format!("{seconds} s"),
            seconds @ ..6000 => format!("{} min", seconds.div_ceil(60)),
            seconds => format!("{:.1} h", seconds as f64 / 3600.0),
        };
        let rate = match rate {
            10.0.. => format!("{rate:.0}/s"),
            1.0.. => format!("{rate:.1}/s"),
            _ => format!("{:.1}/min", 60.0 * rate),
        };
        format!("{rate} · {left} left")
    }
}
