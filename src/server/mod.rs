//! Serves Play over OpenEnv: episodes on WebSockets, and the HTTP routes beside them.

mod access;
mod journal;
mod routes;
mod session;
mod socket;

use std::sync::Arc;
use std::time::Duration;

pub use access::Access;
use anyhow::{Context, Result};
use axum::serve::ListenerExt;
pub use journal::Journal;
use socket2::{SockRef, TcpKeepalive};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use crate::play::{Lab, Library};

/// A larger message gets an error, and its episode goes on.
const LARGEST_MESSAGE: usize = 4 << 20;

pub struct Server {
    pub library: Library,
    pub lab: Lab,
    pub access: Access,
    pub journal: Option<Journal>,
    pub max_sessions: usize,
}

struct Shared {
    server: Server,
    sessions: Semaphore,
}

impl Server {
    /// Runs until the future is dropped.
    pub async fn serve(self, listener: TcpListener) -> Result<()> {
        let shared = Arc::new(Shared { sessions: Semaphore::new(self.max_sessions), server: self });
        let listener = listener.tap_io(|stream| {
            // Every message is small and awaited, so none may wait for the next.
            let _ = stream.set_nodelay(true);
            // A client that vanishes without a word has to give up its session.
            let probes = TcpKeepalive::new().with_time(Duration::from_secs(60)).with_interval(Duration::from_secs(15));
            let _ = SockRef::from(&*stream).set_tcp_keepalive(&probes);
        });
        axum::serve(listener, routes::router(shared)).await.context("the server has stopped")
    }
}
