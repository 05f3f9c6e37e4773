//! Serves Play over OpenEnv and MCP, and as a web page.

mod access;
mod episode_log;
mod mcp;
mod routes;
mod session;
mod socket;
mod web;

use std::sync::Arc;
use std::time::Duration;

pub use access::Access;
use anyhow::{Context, Result};
use axum::serve::ListenerExt;
pub use episode_log::EpisodeLog;
use serde_json::{Value, json};
use socket2::{SockRef, TcpKeepalive};
use tokio::net::TcpListener;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
pub use web::Editor;

use crate::play::{RewardRule, Task, TaskLibrary, ToolRunner, Toolset};

/// A larger message gets an error, and its episode goes on.
const MAX_MESSAGE_BYTES: usize = 4 << 20;

pub struct Server {
    pub library: TaskLibrary,
    pub runner: ToolRunner,
    pub tools: Toolset,
    pub reward_rule: RewardRule,
    pub editor: Editor,
    pub access: Access,
    pub log: Option<EpisodeLog>,
    pub max_sessions: usize,
}

struct ServerState {
    server: Server,
    sessions: Arc<Semaphore>,
    episodes: mcp::OpenEpisodes,
}

impl ServerState {
    /// Returns the place of one more session, unless the server is full.
    fn take_place(&self) -> Option<OwnedSemaphorePermit> {
        if self.sessions.available_permits() == 0 {
            self.episodes.make_room();
        }
        Arc::clone(&self.sessions).try_acquire_owned().ok()
    }

    fn why_full(&self) -> String {
        format!("the server has {} sessions already; wait, or raise --max-sessions", self.server.max_sessions)
    }
}

impl Server {
    fn task_list(&self) -> Value {
        let entry = |task: &Arc<Task>| json!({"name": task.name(), "kind": task.spec.kind, "difficulty": task.spec.difficulty, "description": task.description(), "split": task.split()});
        self.library.tasks.iter().map(entry).collect()
    }

    /// Runs until the future is dropped.
    pub async fn serve(self, listener: TcpListener) -> Result<()> {
        let shared = Arc::new(ServerState {
            sessions: Arc::new(Semaphore::new(self.max_sessions)),
            episodes: Default::default(),
            server: self,
        });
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
