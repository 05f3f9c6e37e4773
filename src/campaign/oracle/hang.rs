//! Decides whether a test hung.
//!
//! `exec/limits.rs` sets the limits. `tools/process/watchdog.rs` stops a test that passes one, and
//! `verilog/instrument/hang_counter.rs` makes a simulation stop itself after too many clock edges.

use nix::sys::signal::Signal;

use super::evidence::Evidence;
use crate::mutant::Hang;
use crate::tools::process::End;

/// The `timeout` command ends with this status when it has stopped its program.
const TIMED_OUT: i32 = 124;
const FILE_TOO_LARGE: i32 = 128 + Signal::SIGXFSZ as i32;

/// Returns the limit that the step ran into, if there is one.
pub fn detect(&Evidence { end, limits, largest_file, .. }: &Evidence) -> Option<Hang> {
    match end {
        _ if end == End::Exited(FILE_TOO_LARGE) || largest_file >= limits.file_size => {
            Some(Hang::FileSize(limits.file_size))
        }
        End::RanTooLong => Some(Hang::Time(limits.running)),
        // The executor cancels a test that has reported its hang, or a failure, and has not ended.
        End::TickedTooLong | End::Cancelled => Some(Hang::ClockEdges),
        End::PrintedTooMuch => Some(Hang::OutputSize(limits.output as u64)),
        End::AllocatedTooMuch => Some(Hang::Memory(limits.memory)),
        End::Exited(TIMED_OUT) => Some(Hang::OwnTimeout),
        End::Exited(_) | End::BuiltTooLong | End::Starved => None,
    }
}
