//! The engine behind the Play tab: it holds one episode, takes its steps in order, and stores each.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::sync::mpsc;
use tokio::task::{JoinSet, block_in_place};
use tokio_util::sync::CancellationToken;

use super::handle::Handle;
use super::message::SharedError;
use crate::error::KnownError;
use crate::play::scores::{DraftEdit, Scores};
use crate::play::{Action, Episode, GradingTool, Task, TaskLibrary, TaskSources, ToolRunner};

/// A draft is saved once the player has stopped typing for this long.
const DRAFT_SAVE_DELAY: Duration = Duration::from_millis(500);

#[derive(Debug, Clone)]
pub enum Command {
    /// Reads the tasks and the scores.
    Open,
    /// Continues the task's unfinished episode, or else starts a new one.
    Resume(Arc<Task>),
    Restart(Arc<Task>),
    Step(Action),
    Draft(Option<DraftEdit>),
    /// Stops the step that is running, which then costs nothing.
    Cancel,
}

#[derive(Debug, Clone)]
pub enum Event {
    Opened(Result<Arc<TaskLibrary>, SharedError>),
    Scores(Arc<Scores>),
    Started(Box<Episode>, Option<DraftEdit>),
    /// A piece of a running tool's output. Pieces may be dropped, but the episode's log is complete.
    Output(GradingTool, String),
    /// Every step ends with this event, which holds the updated episode and a message for the player.
    Stepped(Result<(Box<Episode>, String), SharedError>),
    Warning(String),
}

pub fn start(runner: ToolRunner, task_sources: TaskSources) -> Handle<Command, Event> {
    Handle::spawn(|inbox, outbox, quit| {
        let engine = Engine {
            runner,
            task_sources,
            inbox,
            outbox,
            quit,
            queued: VecDeque::new(),
            episode: None,
            draft: None,
            is_stored: true,
            warm_up: JoinSet::new(),
        };
        engine.serve()
    })
}

struct Engine {
    runner: ToolRunner,
    task_sources: TaskSources,
    inbox: mpsc::UnboundedReceiver<Command>,
    outbox: mpsc::Sender<Event>,
    quit: CancellationToken,
    /// Commands that came while a tool ran.
    queued: VecDeque<Command>,
    episode: Option<Episode>,
    draft: Option<DraftEdit>,
    is_stored: bool,
    warm_up: JoinSet<()>,
}

impl Engine {
    async fn serve(mut self) {
        while let Some(command) = self.next().await {
            self.handle(command).await;
        }
        // Drain the remaining commands, so that the last draft is saved. No tool starts any more.
        while let Some(command) = self.queued.pop_front().or_else(|| self.inbox.try_recv().ok()) {
            self.handle(command).await;
        }
        self.store().await;
        self.warm_up.shutdown().await;
    }

    async fn next(&mut self) -> Option<Command> {
        loop {
            if let Some(command) = self.queued.pop_front() {
                return Some(command);
            }
            tokio::select! {
                () = self.quit.cancelled() => return None,
                command = self.inbox.recv() => return command,
                () = tokio::time::sleep(DRAFT_SAVE_DELAY), if !self.is_stored => self.store().await,
            }
        }
    }

    async fn emit(&self, event: Event) {
        let _ = self.outbox.send(event).await;
    }

    async fn handle(&mut self, command: Command) {
        match command {
            Command::Open => {
                self.emit_scores(Scores::read()).await;
                let library = block_in_place(|| TaskLibrary::load(&self.task_sources));
                self.emit(Event::Opened(library.map(Arc::new).map_err(Arc::new))).await;
            }
            Command::Resume(task) => {
                self.store().await;
                let saved = Scores::read().ok().and_then(|scores| scores.unfinished(&task));
                self.begin(saved.unwrap_or_else(|| (Episode::start(task), None))).await;
            }
            Command::Restart(task) => self.begin((Episode::start(task), None)).await,
            Command::Step(action) => {
                let stepped = self.step(&action).await;
                self.store().await;
                self.emit(Event::Stepped(stepped.map_err(Arc::new))).await;
            }
            Command::Draft(draft) if self.episode.as_ref().is_some_and(|episode| episode.progress.reward.is_none()) => {
                (self.draft, self.is_stored) = (draft, false)
            }
            Command::Draft(_) | Command::Cancel => {}
        }
    }

    async fn begin(&mut self, (episode, draft): (Episode, Option<DraftEdit>)) {
        if self.warm_up.is_empty() {
            let (runner, task) = (self.runner.clone(), Arc::clone(&episode.task));
            // An error here shows again, with its message, in the first step that runs a tool.
            self.warm_up.spawn(async move { _ = runner.simulate_reference(&task).await });
        }
        self.emit(Event::Started(Box::new(episode.clone()), draft.clone())).await;
        (self.episode, self.draft, self.is_stored) = (Some(episode), draft, false);
        self.store().await;
    }

    async fn step(&mut self, action: &Action) -> Result<(Box<Episode>, String)> {
        let Self { runner, outbox, inbox, quit, queued, episode, .. } = self;
        let episode = episode.as_mut().context("no task is open")?;
        let on_output = |tool, text: &str| _ = outbox.try_send(Event::Output(tool, text.to_owned()));
        let cancelled = async {
            while let Some(command) = inbox.recv().await.filter(|command| !matches!(command, Command::Cancel)) {
                queued.push_back(command);
            }
        };
        let message = tokio::select! {
            biased;
            message = episode.step(action, runner, &on_output) => message?,
            () = quit.cancelled() => return Err(KnownError::Interrupted.into()),
            () = cancelled => return Err(KnownError::Interrupted.into()),
        };
        let stepped = (Box::new(episode.clone()), message);
        (self.draft, self.is_stored) = (None, false);
        Ok(stepped)
    }

    async fn store(&mut self) {
        if let Some(episode) = self.episode.as_ref().filter(|_| !self.is_stored) {
            self.emit_scores(block_in_place(|| Scores::record(episode, self.draft.clone()))).await;
        }
        self.is_stored = true;
    }

    async fn emit_scores(&self, scores: Result<Scores>) {
        let warning = |error| Event::Warning(format!("scores are not being kept: {error:#}"));
        self.emit(scores.map_or_else(warning, |scores| Event::Scores(Arc::new(scores)))).await;
    }
}
