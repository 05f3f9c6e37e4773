//! `bitmoth serve`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use tokio::net::TcpListener;

use super::exit::Exit;
use super::tasks::{RunnerArguments, find_tools, open_library};
use super::{say, warn};
use crate::error::bad_input;
use crate::play::{RewardRule, TaskSources};
use crate::server::{Access, Editor, EpisodeLog, Server};
use crate::tools::process::secrets::SERVER_TOKEN;
use crate::tools::process::signals::StopSignals;
use crate::tools::text::counted;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// The address to listen on; 0.0.0.0 is every one
    #[arg(long, default_value = "127.0.0.1")]
    host: String,
    /// 0 takes a free one
    #[arg(long, default_value_t = 8000)]
    port: u16,
    /// Require this token. The variable BITMOTH_TOKEN keeps it out of the list of processes
    #[arg(long)]
    token: Option<String>,
    /// Let the web pages of this origin connect; may be repeated
    #[arg(long, value_name = "URL")]
    allow_origin: Vec<String>,
    /// How many episodes may be open at once
    #[arg(long, value_name = "N", default_value = "256")]
    max_sessions: NonZeroUsize,
    /// Add every reset and step to this file, as a line of JSON
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
    /// What an episode pays
    #[arg(long, value_enum, default_value_t)]
    reward: RewardRule,
    /// The folder of CodeMirror 5, for the editor on /web; `npm install codemirror@5` has one [default: that of Debian's libjs-codemirror]
    #[arg(long, value_name = "DIR")]
    codemirror: Option<PathBuf>,
    #[command(flatten)]
    task_sources: TaskSources,
    #[command(flatten)]
    runner: RunnerArguments,
}

pub async fn main(arguments: Arguments) -> Result<Exit> {
    let Arguments { host, port, token, allow_origin, max_sessions, log, reward, codemirror, task_sources, runner } =
        arguments;
    let (library, runner, mut signals) = (open_library(&task_sources)?, runner.runner(), StopSignals::listen()?);
    let (tools, editor) = (find_tools(&runner, &library).await?, Editor::find(codemirror.as_deref())?);
    if token.as_ref().is_some_and(String::is_empty) {
        return Err(bad_input!("--token is empty; give a secret, or leave the flag out"));
    }
    let token = token.or_else(|| std::env::var(SERVER_TOKEN).ok().filter(|token| !token.is_empty()));
    let log = log.as_deref().map(EpisodeLog::open).transpose()?;
    let listener = TcpListener::bind((host.as_str(), port))
        .await
        .map_err(|error| bad_input!("cannot listen on {host}:{port}: {error}; choose another --host or --port"))?;
    let address = listener.local_addr()?;
    if !address.ip().is_loopback() && token.is_none() {
        warn(format_args!(
            "anyone who can reach {address} may run simulations on this machine; set {SERVER_TOKEN} to require a token"
        ));
    }
    say(format_args!("serving {} on http://{address}", counted(library.tasks.len(), "task")));
    say(format_args!("judged by {tools}\na person can play at http://{address}/web"));

    // The first build compiles Verilator's runtime, which no player should have to wait for.
    let (first, warm_up_runner) = (library.draw(0)?, runner.clone());
    let warm_up = async {
        let _ = warm_up_runner.simulate_reference(&first).await;
        std::future::pending().await
    };
    let access = Access { token, origins: allow_origin };
    let server = Server {
        library,
        runner,
        tools,
        reward_rule: reward,
        editor,
        access,
        log,
        max_sessions: max_sessions.get().min(1 << 20),
    };
    tokio::select! {
        result = server.serve(listener) => result.map(|()| Exit::Done),
        never = warm_up => never,
        () = signals.next() => Ok(Exit::Done),
    }
}
