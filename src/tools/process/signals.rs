//! Handles the signals that ask bitmoth to end. Its children have sessions of their own and get none of them.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::signal::unix::{Signal, SignalKind, signal};

static TERMINATED: AtomicBool = AtomicBool::new(false);

/// Whether a SIGTERM has come. A shutdown or a cluster sends that to the simulators too, which then seem to fail.
pub fn was_terminated() -> bool {
    TERMINATED.load(Ordering::Relaxed)
}

/// Whether we were started under `nohup`, which a handler of our own would undo.
fn ignores_hangups() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.is_some_and(|mask| mask >> (nix::libc::SIGHUP - 1) & 1 == 1)
}

pub struct StopSignals {
    interrupt: Signal,
    terminate: Signal,
    hangup: Signal,
    quit: Signal,
}

impl StopSignals {
    pub fn listen() -> io::Result<Self> {
        Self::with(if ignores_hangups() { SignalKind::quit() } else { SignalKind::hangup() })
    }

    /// Listens for a hangup even under `nohup`, since the reader of keys would spin for ever on a closed terminal.
    pub fn listen_at_terminal() -> io::Result<Self> {
        Self::with(SignalKind::hangup())
    }

    fn with(hangup: SignalKind) -> io::Result<Self> {
        Ok(Self {
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
            hangup: signal(hangup)?,
            quit: signal(SignalKind::quit())?,
        })
    }

    /// Waits for any of the signals.
    pub async fn next(&mut self) {
        tokio::select! {
            biased;
            _ = self.interrupt.recv() => {}
            _ = self.terminate.recv() => TERMINATED.store(true, Ordering::Relaxed),
            _ = self.hangup.recv() => {}
            _ = self.quit.recv() => {}
        }
    }

    /// Waits for a signal that no key sends: while an editor has the terminal, Ctrl-C is meant for the editor.
    pub async fn next_from_outside(&mut self) {
        let Self { interrupt, terminate, hangup, quit } = self;
        loop {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = quit.recv() => {}
                _ = terminate.recv() => return,
                _ = hangup.recv() => return,
            }
        }
    }
}
