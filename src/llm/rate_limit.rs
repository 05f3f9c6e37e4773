//! The rate limit, which all requests of this process share.
//!
//! Services count the requests of the last minute, so this limit uses a sliding window too. A token bucket would let
//! twice the limit through in the first minute.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::Duration;

use tokio::time::Instant;

use crate::pool::lock;

pub const DEFAULT_PER_MINUTE: u32 = 10;
const MINUTE: Duration = Duration::from_secs(60);

fn reserve_in(reserved: &mut VecDeque<Instant>, per_minute: usize, now: Instant) -> Instant {
    reserved.drain(..reserved.len().saturating_sub(per_minute));
    let send_at =
        reserved.front().filter(|_| reserved.len() == per_minute).map_or(now, |oldest| now.max(*oldest + MINUTE));
    reserved.push_back(send_at);
    send_at
}

/// Reserves a place for one request, and returns when the request may be sent.
pub fn reserve(per_minute: u32) -> Instant {
    static RESERVED: Mutex<VecDeque<Instant>> = Mutex::new(VecDeque::new());
    reserve_in(&mut lock(&RESERVED), per_minute as usize, Instant::now())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_minute_has_more_than_its_share() {
        let (mut reserved, start) = (VecDeque::new(), Instant::now());
        let asked = [0, 1, 2, 3, 4, 200].map(|second| start + Duration::from_secs(second));
        assert_eq!(asked.map(|now| (reserve_in(&mut reserved, 2, now) - start).as_secs()), [0, 1, 60, 61, 120, 200]);
    }
}
