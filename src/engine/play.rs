//! The engine behind the Play tab: it holds one episode, takes its steps in order, and stores each.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::sync::mpsc;
use tokio::task::{JoinSet, block_in_place};
use tokio_util::sync::CancellationToken;

use super::handle::Handle;
use super::message::Failure;
use crate::error::KnownError;
use crate::play::scores::{Draft, Scores};
use crate::play::{Action, Episode, Lab, Library, Shelves, Task, Tool, check};

/// What is being typed is stored once the keys have rested this long.
const PAUSE: Duration = Duration::from_millis(500);

#[derive(Debug, Clone)]
pub enum Command {
    /// Reads the tasks and the scores.
    Open,
    /// Goes on with the task's unfinished episode, if it has one.
    Resume(Arc<Task>),
    Restart(Arc<Task>),
    Step(Action),
    Draft(Option<Draft>),
    /// Stops the step that is running, which then costs nothing.
    Cancel,
}

#[derive(Debug, Clone)]
pub enum Event {
    Opened(Result<Arc<Library>, Failure>),
    Scores(Arc<Scores>),
    Started(Box<Episode>, Option<Draft>),
    /// Pieces may be lost; the episode's log is whole.
    Output(Tool, String),
    /// Each step ends in one of these, with a sentence on it.
    Stepped(Result<(Box<Episode>, String), Failure>),
    Warning(String),
}

pub fn start(lab: Lab, shelves: Shelves) -> Handle<Command, Event> {
    Handle::spawn(|inbox, outbox, quit| {
        let engine = Engine {
            lab,
            shelves,
            inbox,
            outbox,
            quit,
            waiting: VecDeque::new(),
            episode: None,
            draft: None,
            is_stored: true,
            warming: JoinSet::new(),
        };
        engine.serve()
    })
}

struct Engine {
    lab: Lab,
    shelves: Shelves,
    inbox: mpsc::UnboundedReceiver<Command>,
    outbox: mpsc::Sender<Event>,
    quit: CancellationToken,
    /// Commands that came while a tool ran.
    waiting: VecDeque<Command>,
    episode: Option<Episode>,
    draft: Option<Draft>,
    is_stored: bool,
    warming: JoinSet<()>,
}

impl Engine {
    async fn serve(mut self) {
        while let Some(command) = self.next().await {
            self.obey(command).await;
        }
        // What was typed before the end is kept. No tool starts any more.
        while let Some(command) = self.waiting.pop_front().or_else(|| self.inbox.try_recv().ok()) {
            self.obey(command).await;
        }
        self.store().await;
        self.warming.shutdown().await;
    }

    async fn next(&mut self) -> Option<Command> {
        loop {
            if let Some(command) = self.waiting.pop_front() {
                return Some(command);
            }
            tokio::select! {
                () = self.quit.cancelled() => return None,
                command = self.inbox.recv() => return command,
                () = tokio::time::sleep(PAUSE), if !self.is_stored => self.store().await,
            }
        }
    }

    async fn emit(&self, event: Event) {
        let _ = self.outbox.send(event).await;
    }

    async fn obey(&mut self, command: Command) {
        match command {
            Command::Open => {
                self.tell(Scores::read()).await;
                self.emit(Event::Opened(
                    block_in_place(|| Library::load(&self.shelves)).map(Arc::new).map_err(Arc::new),
                ))
                .await;
            }
            Command::Resume(task) => {
                self.store().await;
                let left = Scores::read().ok().and_then(|scores| scores.unfinished(&task));
                self.begin(left.unwrap_or_else(|| (Episode::start(task), None))).await;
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

    async fn begin(&mut self, (episode, draft): (Episode, Option<Draft>)) {
        if self.warming.is_empty() {
            let (lab, task) = (self.lab.clone(), Arc::clone(&episode.task));
            // A fault here shows again, with its message, in the first step that runs a tool.
            self.warming.spawn(async move { _ = check::warm(&lab, &task).await });
        }
        self.emit(Event::Started(Box::new(episode.clone()), draft.clone())).await;
        (self.episode, self.draft, self.is_stored) = (Some(episode), draft, false);
        self.store().await;
    }

    async fn step(&mut self, action: &Action) -> Result<(Box<Episode>, String)> {
        let Self { lab, outbox, inbox, quit, waiting, episode, .. } = self;
        let episode = episode.as_mut().context("no task is open")?;
        let listener = |tool, text: &str| _ = outbox.try_send(Event::Output(tool, text.to_owned()));
        let cancelled = async {
            while let Some(command) = inbox.recv().await.filter(|command| !matches!(command, Command::Cancel)) {
                waiting.push_back(command);
            }
        };
        let step = tokio::select! {
            biased;
            step = episode.step(action, lab, &listener) => step?,
            () = quit.cancelled() => return Err(KnownError::Interrupted.into()),
            () = cancelled => return Err(KnownError::Interrupted.into()),
        };
        let stepped = (Box::new(episode.clone()), step.observation.action_result);
        (self.draft, self.is_stored) = (None, false);
        Ok(stepped)
    }

    async fn store(&mut self) {
        if let Some(episode) = self.episode.as_ref().filter(|_| !self.is_stored) {
            self.tell(block_in_place(|| Scores::record(episode, self.draft.clone()))).await;
        }
        self.is_stored = true;
    }

    async fn tell(&self, scores: Result<Scores>) {
        let warning = |error| Event::Warning(format!("scores are not being kept: {error:#}"));
        self.emit(scores.map_or_else(warning, |scores| Event::Scores(Arc::new(scores)))).await;
    }
}
