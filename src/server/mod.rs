//! Serves Play over OpenEnv: episodes on WebSockets, and the HTTP routes beside them.

mod access;
mod episode_log;
mod routes;
mod session;
mod socket;

use std::sync::Arc;
use std::time::Duration;

pub use access::Access;
use anyhow::{Context, Result};
use axum::serve::ListenerExt;
pub use episode_log::EpisodeLog;
use socket2::{SockRef, TcpKeepalive};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use crate::play::{TaskLibrary, ToolRunner};

/// A larger message gets an error, and its episode goes on.
const MAX_MESSAGE_BYTES: usize = 4 << 20;

pub struct Server {
    pub library: TaskLibrary,
    pub runner: ToolRunner,
    pub access: Access,
    pub log: Option<EpisodeLog>,
    pub max_sessions: usize,
}

struct ServerState {
    server: Server,
    sessions: Semaphore,
}

impl Server {
    /// Runs until the future is dropped.
    pub async fn serve(self, listener: TcpListener) -> Result<()> {
        let shared = Arc::new(ServerState { sessions: Semaphore::new(self.max_sessions), server: self });
        let listener = listener.tap_io(|stream| {
            // Messages are small and the client waits for each, so Nagle's algorithm would only delay them.
            let _ = stream.set_nodelay(true);
            // Keepalive probes free the session of a client that vanishes without closing its connection.
            let probes = TcpKeepalive::new().with_time(Duration::from_secs(60)).with_interval(Duration::from_secs(15));
            let _ = SockRef::from(&*stream).set_tcp_keepalive(&probes);
        });
        axum::serve(listener, routes::router(shared)).await.context("the server has stopped")
    }
}
