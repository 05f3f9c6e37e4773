//! Connects a tab to its engine and its background jobs, behind a trait that lets one list hold all tabs.

use std::task::{Context, Poll};
use std::time::Instant;

use anyhow::{Context as _, Result};
use crossterm::event::Event;
use futures_util::future::LocalBoxFuture;
use ratatui::buffer::Buffer;
use tokio::task::JoinSet;

use super::tab::{JobResult, Outbox, Tab};
use super::ui::{Effect, Ui};
use super::{draw, update};
use crate::engine::Handle;

pub trait AnyTab {
    fn name(&self) -> &'static str;
    fn ui(&mut self) -> &mut Ui;
    /// Tells the tab that it has become the current one.
    fn show(&mut self);
    fn input(&mut self, event: Event);
    /// Passes the tab the next event from its engine, or the next result of a job.
    fn poll(&mut self, context: &mut Context<'_>) -> Poll<Result<()>>;
    /// Draws the whole screen. `names` lists all tabs, for the header.
    fn draw(&mut self, names: &[&str], buffer: &mut Buffer);
    /// Whether the screen has to be drawn again each second.
    fn shows_a_clock(&self) -> bool;
    /// Sends the tab's commands and starts its jobs. Returns the effects, which the caller carries out.
    fn flush(&mut self) -> Vec<Effect>;
    fn stop(self: Box<Self>) -> LocalBoxFuture<'static, ()>;
}

struct TabHost<T: Tab> {
    tab: T,
    engine: Handle<T::Command, T::Event>,
    jobs: JoinSet<JobResult<T>>,
    has_started: bool,
}

pub fn attach<T: Tab>(tab: T, engine: Handle<T::Command, T::Event>) -> Box<dyn AnyTab> {
    Box::new(TabHost { tab, engine, jobs: JoinSet::new(), has_started: false })
}

impl<T: Tab> AnyTab for TabHost<T> {
    fn name(&self) -> &'static str {
        T::NAME
    }

    fn ui(&mut self) -> &mut Ui {
        self.tab.ui_mut()
    }

    fn show(&mut self) {
        if !std::mem::replace(&mut self.has_started, true) {
            self.tab.start();
        }
    }

    fn input(&mut self, event: Event) {
        update::input(&mut self.tab, event, Instant::now());
    }

    fn poll(&mut self, context: &mut Context<'_>) -> Poll<Result<()>> {
        if let Poll::Ready(Some(done)) = self.jobs.poll_join_next(context) {
            return Poll::Ready(done.map(|done| done(&mut self.tab)).map_err(Into::into));
        }
        let event = self.engine.events.poll_recv(context);
        event.map(|event| event.map(|event| self.tab.on_event(event, Instant::now())).context("the engine has stopped"))
    }

    fn draw(&mut self, names: &[&str], buffer: &mut Buffer) {
        update::refresh(&mut self.tab);
        draw::screen(&self.tab, names, buffer);
    }

    fn shows_a_clock(&self) -> bool {
        self.tab.shows_a_clock()
    }

    fn flush(&mut self) -> Vec<Effect> {
        let Outbox { commands, jobs } = std::mem::take(self.tab.outbox());
        commands.into_iter().for_each(|command| self.engine.send(command));
        jobs.into_iter().for_each(|job| _ = self.jobs.spawn_blocking(job));
        std::mem::take(&mut self.ui().effects)
    }

    fn stop(self: Box<Self>) -> LocalBoxFuture<'static, ()> {
        Box::pin(self.engine.stop())
    }
}
