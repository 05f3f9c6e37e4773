//! What the engine's events do to the state.

use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;

use super::keys::Action;
use super::logs::{Inspected, Mode, Page, Stored};
use super::prompts::Question;
use super::query::Query;
use super::setup::Setup;
use super::why::Progress;
use super::{Run, State};
use crate::campaign;
use crate::campaign::prep::Answers;
use crate::campaign::{Activity, Filter, Phase, Throughput};
use crate::engine::{Command, Event, Failure, Loaded};
use crate::error::{KnownError, is_interruption};
use crate::store::logs::LogOwner;
use crate::tools::text::counted;
use crate::tui::desk::Tone;
use crate::tui::log::Log;
use crate::tui::tab::Tab;

/// Bytes kept of the output that shows, and of each other worker's.
const FOLLOWED_OUTPUT: usize = 4 << 20;
const OTHER_OUTPUT: usize = 256 << 10;
/// Lint and synthesis results that are kept.
const INSPECTIONS: usize = 16;

const RETESTED: &str = "after the save";

impl State {
    pub(super) fn take_in(&mut self, event: Event, now: Instant) {
        self.unconfirmed.take_if(|(question, _)| {
            matches!(
                (&*question, &event),
                (Question::Reason(_), Event::Waivers(_))
                    | (Question::OwnMutant(..), Event::Added(_))
                    | (Question::Wish(..), Event::Asked(Ok(_)))
            )
        });
        match event {
            Event::Loaded(loaded) => self.load(loaded),
            Event::Unconfigured(folder) => {
                self.setup = Some(Setup { folder, ..Setup::default() });
                self.send(Command::Propose(Answers::default()));
            }
            Event::Proposed(proposal) => {
                proposal.warnings.iter().for_each(|warning| self.warn(warning));
                self.failure = None;
                self.setup.iter_mut().for_each(|setup| setup.proposal = Some((*proposal).clone()));
                if self.setup.as_mut().and_then(|setup| setup.awaited.take()) == Some(true) {
                    self.act_in_setup(Action::Accept);
                }
            }
            Event::Note(note) => self.desk.say(note),
            Event::Refused(failure) => {
                self.forget_unsent();
                self.desk.complain(format!("{failure:#}"));
            }
            Event::Failed(failure) => self.finish(Err(failure)),
            Event::Started => {
                self.recover();
                self.desk.message.take_if(|(_, text)| text.starts_with(RETESTED));
                self.run = Some(Run { phase: Phase::Copying, throughput: Throughput::default() });
            }
            Event::Campaign(event) => self.follow(event, now),
            Event::Retested { died, of } => {
                let warning = self.desk.message.take().filter(|(tone, _)| *tone == Tone::Warning);
                let warning = warning.map(|(_, text)| format!("; {text}")).unwrap_or_default();
                let text = format!("{RETESTED}, {died} of {} died{warning}", counted(of, "survivor"));
                self.desk.message = Some((if died > 0 { Tone::Good } else { Tone::Plain }, text));
            }
            Event::Finished(result) => self.finish(result),
            Event::Measured(measurement) => self.measurement = *measurement,
            Event::DiagnosisFinished(result) => self.finish_explaining(result),
            Event::Evidence { id, waves, test } => self.logs.why.take_evidence(id, waves, test),
            Event::Waivers(waivers) => self.board.set_waivers(waivers),
            Event::Added(id) => {
                self.board.position(id).into_iter().for_each(|position| self.select(position));
                (self.logs.page, self.logs.mode) = (Page::Simulation, Mode::Mutant);
            }
            Event::Accepted(test) => {
                self.logs.tests.remove(&test.mutant);
                self.logs.page = Page::Simulation;
                self.desk.say(format!("wrote {}", test.source.path()));
            }
            Event::Consent { notice, command } => self.seek_consent(&notice, command),
            Event::ModelJobStarted => self.model.begin(),
            Event::Asked(asked) => self.take_mutants(asked),
            Event::Suggested { id, result } => self.take_test(id, result),
            Event::Inspected { inspector, id, result } => {
                let inspections = &mut self.logs.inspections;
                match result {
                    Ok(found) => {
                        _ = inspections
                            .insert((inspector, id), Inspected::Done(Arc::clone(&found), Log::of(&found.log)))
                    }
                    Err(failure) if is_interruption(&failure) => _ = inspections.shift_remove(&(inspector, id)),
                    Err(failure) => _ = inspections.insert((inspector, id), Inspected::Failed(format!("{failure:#}"))),
                }
                inspections.drain(..inspections.len().saturating_sub(INSPECTIONS));
            }
            Event::Logs { subject, logs } => {
                if let Some(stored) = self.logs.stored.get_mut(&subject) {
                    *stored = Stored { log: logs.as_deref().map(super::logs::log_of).unwrap_or_default(), logs };
                    self.logs.comparison = None;
                }
            }
            Event::Source { source, line } => {
                if self.desk.source.source.as_ref().is_none_or(|shown| shown.digest() != source.digest()) {
                    self.desk.source.open(&source);
                }
                self.desk.go_to(line);
            }
            Event::Replay(script) => self.desk.copy(script, "the commands that reproduce it"),
        }
    }

    fn load(&mut self, loaded: Loaded) {
        if self.setup.take().is_some() {
            self.recover();
            self.warnings.clear();
        }
        let digests = |state: &Self| state.board.files.iter().map(|file| file.source.digest()).collect::<Vec<_>>();
        let (before, selected) = (digests(self), self.selected().map(|entry| Arc::clone(&entry.mutant)));
        if let Some(waiver) = loaded.status.orphans.iter().find(|waiver| !self.board.status.orphans.contains(waiver)) {
            self.desk.message = Some((Tone::Warning, format!("a waiver has no mutant any more: {}", waiver.change)));
        }
        self.board.load((*loaded.status).clone());
        if digests(self) != before {
            self.logs.inspections.clear();
            // The parser's warnings were about the files as they were.
            self.warnings
                .retain(|warning| !self.board.files.iter().any(|file| warning.starts_with(file.source.path())));
        }
        self.list.query = Query::new(&self.list.query.text, &self.board);
        self.list.rebuild(&self.board, true);
        // An edit has taken the selected mutant away, so its line's first one stands in.
        if let Some(gone) = selected.filter(|mutant| self.board.position(mutant.id).is_none()) {
            let mut on_line = self.board.on_line(gone.source.path(), gone.line().unwrap_or(0));
            on_line
                .find(|&position| self.list.query.matches_text(position))
                .into_iter()
                .for_each(|position| self.select(position));
        }
        loaded.project.config.warnings.iter().chain(&loaded.status.warnings).for_each(|warning| self.warn(warning));
        self.workers.resize(loaded.workers, None);
        self.outbox.commands.extend(self.logs.stored.keys().copied().map(Command::ReadLogs));
        if self.loaded.replace(loaded).is_none() {
            self.start_review();
        }
        if std::mem::take(&mut self.run_on_load) {
            self.start_run();
        }
    }

    /// The run counts as going on from now, since making its mutants can take a while.
    pub(super) fn start_run(&mut self) {
        (self.run, self.paused) = (Some(Run { phase: Phase::Copying, throughput: Throughput::default() }), false);
        self.send(Command::Run(Filter::default()));
    }

    pub(super) fn warn(&mut self, warning: &str) {
        if self.warnings.insert(warning.to_owned()) {
            self.desk.message = Some((Tone::Warning, warning.to_owned()));
        }
    }

    /// Shows why the work has stopped, above the baseline's log.
    fn fail(&mut self, failure: &Failure) {
        let text = format!("{failure:#}");
        if let (Some(setup), Some(KnownError::Baseline { log, .. })) = (&mut self.setup, failure.downcast_ref()) {
            setup.log = Log::of(log.as_bytes());
        }
        self.setup.iter_mut().for_each(|setup| setup.awaited = None);
        // An older log would only mislead.
        if !matches!(failure.downcast_ref(), Some(KnownError::Baseline { .. })) {
            self.logs.stored.insert(LogOwner::Baseline, Stored::default());
        }
        if self.setup.is_none() {
            self.desk.complain(text.lines().next().unwrap_or_default());
        }
        (self.failure, self.logs.page, self.logs.mode) = (Some(text), Page::Simulation, Mode::Baseline);
    }

    fn recover(&mut self) {
        if self.failure.take().is_some() {
            (self.logs.mode, self.desk.message) = (Mode::Mutant, None);
        }
    }

    fn finish(&mut self, result: Result<(), Failure>) {
        result.iter().for_each(|()| self.recover());
        let judged = self.run.take().map_or(0, |run| run.throughput.done);
        match result {
            Err(failure) if is_interruption(&failure) => {}
            Err(failure) => self.fail(&failure),
            Ok(()) if self.setup.is_some() => {
                self.run_on_load = true;
                self.send(Command::Watch);
            }
            Ok(()) if !self.model.fresh.is_empty() => self.sum_up_fresh(),
            // What a save has killed is better news than that the rest is done.
            Ok(()) if judged > 1 && self.desk.message.is_none() => {
                self.desk.say(format!("done: judged {}", counted(judged, "mutant")))
            }
            Ok(()) => {}
        }
    }

    fn follow(&mut self, event: campaign::Event, now: Instant) {
        match event {
            campaign::Event::Note(note) => self.desk.say(note),
            campaign::Event::Warning(warning) => self.warn(&warning),
            campaign::Event::Waiting { seconds: 0, .. } => self.desk.say("asking the model"),
            campaign::Event::Waiting { seconds, cause } => {
                self.desk.say(format!("the model has to wait {seconds} s: {cause}"))
            }
            campaign::Event::Tokens(usage) => self.model.current = usage,
            campaign::Event::Undiagnosed(left) => {
                self.explaining.get_or_insert(Progress { phase: Phase::Watching, left }).left = left
            }
            campaign::Event::Diagnosed { id, diagnosis } => self.board.diagnose(id, diagnosis),
            campaign::Event::Spent(_) => {}
            campaign::Event::Jobs(jobs) => self.jobs = Some(jobs),
            campaign::Event::Phase(phase) if self.run.is_none() => {
                self.explaining.iter_mut().for_each(|progress| progress.phase = phase)
            }
            campaign::Event::Phase(phase) => self.run.iter_mut().for_each(|run| {
                run.phase = phase;
                run.throughput.start(now);
            }),
            campaign::Event::Remaining(remaining) => {
                self.run.iter_mut().for_each(|run| run.throughput.remaining = remaining)
            }
            campaign::Event::Worker { worker, task } => {
                self.workers.resize(self.workers.len().max(worker + 1), None);
                let ended = std::mem::replace(&mut self.workers[worker], task);
                let output = ended.and_then(|ended| self.logs.live.remove(&ended));
                let subject = match ended {
                    Some(Activity::Mutant(id)) => LogOwner::Mutant(id),
                    Some(Activity::Baseline | Activity::Check) => LogOwner::Baseline,
                    Some(Activity::Inspection(..) | Activity::Diagnosis(_)) | None => return,
                };
                if let Some(stored) = self.logs.stored.get_mut(&subject) {
                    // The live output stays up until the stored log has come.
                    stored.log = output.unwrap_or_else(|| std::mem::take(&mut stored.log));
                    self.send(Command::ReadLogs(subject));
                }
            }
            campaign::Event::Output { task: Activity::Check, .. } => {}
            campaign::Event::Output { task, bytes } => {
                let capacity = if task == Activity::Baseline || task == self.logs.followed(self.list.selected()) {
                    FOLLOWED_OUTPUT
                } else {
                    OTHER_OUTPUT
                };
                match &mut self.setup {
                    Some(setup) => setup.log.append(&bytes, capacity),
                    None => self.logs.live.entry(task).or_default().append(&bytes, capacity),
                }
            }
            campaign::Event::Judged { id, judgement } => {
                self.run.iter_mut().for_each(|run| run.throughput.count(now));
                self.board.judge(id, judgement);
            }
        }
    }
}
