//! Serves Play over OpenEnv: episodes on WebSockets, and the HTTP routes beside them.

mod access;
mod journal;
mod routes;
mod session;
mod socket;

use std::sync::Arc;

use anyhow::{Context, Result};
use axum::serve::ListenerExt;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

pub use access::Access;
pub use journal::Journal;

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
        // Every message is small and awaited, so none may wait for the next.
        let listener = listener.tap_io(|stream| _ = stream.set_nodelay(true));
        axum::serve(listener, routes::router(shared)).await.context("the server has stopped")
    }
}
