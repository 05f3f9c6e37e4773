//! The rate limit, which all requests of this process share.
//!
//! Services count the requests of the last minute, so this does too. A token bucket would let twice the limit through in the first.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use tokio::time::Instant;

pub const PER_MINUTE: u32 = 10;
const MINUTE: Duration = Duration::from_secs(60);

fn book(booked: &mut VecDeque<Instant>, per_minute: usize, now: Instant) -> Instant {
    booked.drain(..booked.len().saturating_sub(per_minute));
    let turn = booked.front().filter(|_| booked.len() == per_minute).map_or(now, |oldest| now.max(*oldest + MINUTE));
    booked.push_back(turn);
    turn
}

/// Books a request, and says when it may go.
pub fn turn(per_minute: u32) -> Instant {
    static BOOKED: Mutex<VecDeque<Instant>> = Mutex::new(VecDeque::new());
    book(&mut BOOKED.lock().unwrap_or_else(PoisonError::into_inner), per_minute as usize, Instant::now())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_minute_has_more_than_its_share() {
        let (mut booked, start) = (VecDeque::new(), Instant::now());
        let asked = [0, 1, 2, 3, 4, 200].map(|second| start + Duration::from_secs(second));
        assert_eq!(asked.map(|now| (book(&mut booked, 2, now) - start).as_secs()), [0, 1, 60, 61, 120, 200]);
    }
}
