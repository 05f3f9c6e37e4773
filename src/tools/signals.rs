//! The signals that ask bitmoth to end. Its children have sessions of their own and get none of them.

use std::io;

use tokio::signal::unix::{Signal, SignalKind, signal};

pub struct Endings([Signal; 4]);

impl Endings {
    pub fn listen() -> io::Result<Self> {
        Ok(Self([
            signal(SignalKind::interrupt())?,
            signal(SignalKind::terminate())?,
            signal(SignalKind::hangup())?,
            signal(SignalKind::quit())?,
        ]))
    }

    /// Waits for any of them.
    pub async fn next(&mut self) {
        futures_util::future::select_all(self.0.iter_mut().map(|signal| Box::pin(signal.recv()))).await;
    }

    /// Waits for one that no key sends: while an editor has the terminal, Ctrl-C is meant for it.
    pub async fn next_from_outside(&mut self) {
        let [interrupt, terminate, hangup, quit] = &mut self.0;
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
