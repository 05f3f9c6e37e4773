//! Feeds our own parsers damaged copies of good input. None may panic or hang.
//!
//! `FUZZ_CASES` sets the number of inputs, and `FUZZ_SEED` picks other ones. `make fuzz` does a long run.

use std::panic::{AssertUnwindSafe, catch_unwind};

/// Text that is likely to upset a parser: brackets, quotes and comments, separators, numbers, and keywords.
#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    "(", ")", "[", "]", "{", "}",
    "\"", "'", "`", "\\", "/*", "*/", "//", "(*",
    "\n", "\r", "\0", ";", ":", ",", "=", "$", "${", "#", "@", "é", "\u{feff}",
    "-", "+", "0", "99999999999999999999", "'h", "<", ">",
    "end", "begin", "`define ", "`ifdef ", "`endif",
];

fn damaged(random: &mut fastrand::Rng, samples: &[&str]) -> Vec<u8> {
    let mut bytes = samples[random.usize(..samples.len())].as_bytes().to_vec();
    for _ in 0..1 << random.u32(..4) {
        let start = random.usize(..=bytes.len());
        let end = bytes.len().min(start + random.usize(..24));
        let other = samples[random.usize(..samples.len())].as_bytes();
        let from = random.usize(..other.len());
        match random.u8(..12) {
            0 => bytes.truncate(start),
            1 => bytes.insert(start, random.u8(..)),
            2 => drop(bytes.splice(start..start, bytes[start..end].repeat(random.usize(..200)))),
            3..6 => drop(bytes.drain(start..end)),
            6..9 => drop(bytes.splice(start..end, other[from..].iter().take(random.usize(..40)).copied())),
            _ => drop(bytes.splice(start..start, FRAGMENTS[random.usize(..FRAGMENTS.len())].bytes())),
        }
    }
    bytes
}

/// Calls `read` with each of the `samples`, and then with damaged copies. After a panic, it prints the input.
#[track_caller]
pub fn run(samples: &[&str], read: impl Fn(&[u8])) {
    let setting = |name, usual| std::env::var(name).ok().and_then(|value| value.parse().ok()).unwrap_or(usual);
    let mut random = fastrand::Rng::with_seed(setting("FUZZ_SEED", 1));
    let inputs = (0..setting("FUZZ_CASES", 200)).map(|_| damaged(&mut random, samples));
    for input in samples.iter().map(|sample| sample.as_bytes().to_vec()).chain(inputs) {
        assert!(catch_unwind(AssertUnwindSafe(|| read(&input))).is_ok(), "on b\"{}\"", input.escape_ascii());
    }
}
