//! What the engine's events do to the state.

use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;

use super::dialogs::Dialog;
use super::keys::Action;
use super::logs::why::DiagnosisProgress;
use super::logs::{InspectionState, Mode, Page, StoredLog};
use super::query::Query;
use super::setup::{OnProposal, Setup};
use super::{RunProgress, State};
use crate::campaign::prep::Answers;
use crate::campaign::{self, Activity, Filter, Phase};
use crate::engine::{Command, Event, Loaded, SharedError};
use crate::error::{KnownError, is_interruption};
use crate::store::logs::LogOwner;
use crate::tools::text::counted;
use crate::tui::tab::Tab;
use crate::tui::ui::MessageKind;
use crate::tui::ui::log::Log;

/// How much is kept of the output that shows, and of each other worker's output.
const SHOWN_OUTPUT_BYTES: usize = 4 << 20;
const OTHER_OUTPUT_BYTES: usize = 256 << 10;
/// How many lint and synthesis results are kept.
const MAX_INSPECTIONS: usize = 16;

impl State {
    pub(super) fn handle_event(&mut self, event: Event, now: Instant) {
        self.unconfirmed.take_if(|(dialog, _)| {
            matches!(
                (&*dialog, &event),
                (Dialog::Reason(_), Event::Waivers(_))
                    | (Dialog::OwnMutant(..), Event::Added(_))
                    | (Dialog::Wish(..), Event::Asked(Ok(_)))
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
                if self.setup.as_mut().and_then(|setup| setup.awaited.take()) == Some(OnProposal::Accept) {
                    self.act_in_setup(Action::Accept);
                }
            }
            Event::Note(note) => self.ui.info(note),
            Event::Refused(failure) => {
                self.forget_unsent();
                self.ui.error(format!("{failure:#}"));
            }
            Event::Failed(failure) => self.finish(Err(failure)),
            Event::Started => {
                self.recover();
                self.ui.message.take_if(|(kind, _)| matches!(kind, MessageKind::Retest { .. }));
                self.run = Some(RunProgress::new());
            }
            Event::Campaign(event) => self.follow(event, now),
            Event::Retested { caught, of } => {
                let warning = self.ui.message.take().filter(|(kind, _)| *kind == MessageKind::Warning);
                let warning = warning.map(|(_, text)| format!("; {text}")).unwrap_or_default();
                let text = format!("after the save, {caught} of {} died{warning}", counted(of, "survivor"));
                self.ui.message = Some((MessageKind::Retest { any_died: caught > 0 }, text));
            }
            Event::Finished(result) => self.finish(result),
            Event::Audited(report) => match report.disagreements.first() {
                Some(first) => {
                    self.table.position(first.mutant.id).into_iter().for_each(|position| self.select(position));
                    self.warn(&report.summary());
                }
                None => self.ui.info(report.summary()),
            },
            Event::Measured(measurement) => self.measurement = *measurement,
            Event::DiagnosisFinished(result) => self.finish_explaining(result),
            Event::Evidence { id, waves, test } => self.logs.why.receive_evidence(id, waves, test),
            Event::Waivers(waivers) => {
                let config = self.loaded.as_ref().map(|loaded| &loaded.project.config);
                if let Some(Err(failure)) = config.map(|config| self.table.set_waivers(config, waivers)) {
                    self.ui.error(format!("{failure:#}"));
                }
            }
            Event::Added(id) => {
                self.table.position(id).into_iter().for_each(|position| self.select(position));
                (self.logs.page, self.logs.mode) = (Page::Simulation, Mode::Mutant);
            }
            Event::Accepted(test) => {
                self.logs.tests.remove(&test.mutant);
                self.logs.page = Page::Simulation;
                self.ui.info(format!("wrote {}", test.source.path()));
            }
            Event::Consent { notice, command } => self.ask_consent(&notice, command),
            Event::ModelJobStarted => self.model.begin(),
            Event::Asked(asked) => self.receive_mutants(asked),
            Event::Suggested { id, result } => self.receive_test(id, result),
            Event::Inspected { inspector, id, result } => {
                let inspections = &mut self.logs.inspections;
                let key = (inspector, id);
                match result {
                    Ok(found) => {
                        inspections.insert(key, InspectionState::Done(Arc::clone(&found), Log::of(&found.log)))
                    }
                    Err(failure) if is_interruption(&failure) => inspections.shift_remove(&key),
                    Err(failure) => inspections.insert(key, InspectionState::Failed(format!("{failure:#}"))),
                };
                inspections.drain(..inspections.len().saturating_sub(MAX_INSPECTIONS));
            }
            Event::Logs { subject, logs } => {
                if let Some(stored) = self.logs.stored.get_mut(&subject) {
                    *stored = StoredLog { log: logs.as_deref().map(super::logs::log_of).unwrap_or_default(), logs };
                    self.logs.comparison = None;
                }
            }
            Event::Source { source, line } => {
                if self.ui.source.source.as_ref().is_none_or(|shown| shown.digest() != source.digest()) {
                    self.ui.source.open(&source);
                }
                self.ui.go_to(line);
            }
            Event::Replay(script) => self.ui.copy(script, "the commands that reproduce it"),
        }
    }

    fn load(&mut self, loaded: Loaded) {
        if self.setup.take().is_some() {
            self.recover();
            self.warnings.clear();
        }
        let digests = |state: &Self| state.table.files.iter().map(|file| file.source.digest()).collect::<Vec<_>>();
        let (before, selected) = (digests(self), self.selected().map(|entry| Arc::clone(&entry.mutant)));
        if let Some(waiver) = loaded.status.orphans.iter().find(|waiver| !self.table.status.orphans.contains(waiver)) {
            self.ui.warn(format!("a waiver has no mutant any more: {}", waiver.change));
        }
        self.table.load((*loaded.status).clone());
        self.logs.regression.is_asked_for = false;
        if digests(self) != before {
            self.logs.inspections.clear();
            // A warning that starts with a file's path, such as the parser's, was about the files before the edit.
            self.warnings
                .retain(|warning| !self.table.files.iter().any(|file| warning.starts_with(file.source.path())));
        }
        self.list.query = Query::new(&self.list.query.text, &self.table);
        self.list.rebuild(&self.table, true);
        // An edit has removed the selected mutant, so the first mutant on its line is selected instead.
        if let Some(gone) = selected.filter(|mutant| self.table.position(mutant.id).is_none()) {
            let mut on_line = self.table.on_line(gone.source.path(), gone.line());
            if let Some(position) = on_line.find(|&position| self.list.query.matches_text(position)) {
                self.select(position);
            }
        }
        loaded.project.config.warnings.iter().chain(&loaded.status.warnings).for_each(|warning| self.warn(warning));
        self.workers.resize(loaded.workers, None);
        self.outbox.commands.extend(self.logs.stored.keys().copied().map(Command::ReadLogs));
        if self.loaded.replace(loaded).is_none() {
            self.start_review();
        }
        if std::mem::take(&mut self.run_on_load) {
            self.start_run(Command::Run);
        }
    }

    /// Starts a run, and shows it as running at once, since making its mutants can take a while.
    pub(super) fn start_run(&mut self, command: fn(Filter) -> Command) {
        (self.run, self.paused) = (Some(RunProgress::new()), false);
        self.send(command(Filter::default()));
    }

    pub(super) fn warn(&mut self, warning: &str) {
        if self.warnings.insert(warning.to_owned()) {
            self.ui.warn(warning);
        }
    }

    /// Shows why the work has stopped, above the baseline's log.
    fn fail(&mut self, failure: &SharedError) {
        let text = format!("{failure:#}");
        if let (Some(setup), Some(KnownError::Baseline { log, .. })) = (&mut self.setup, failure.downcast_ref()) {
            setup.log = Log::of(log.as_bytes());
        }
        self.setup.iter_mut().for_each(|setup| setup.awaited = None);
        // An older log would only mislead.
        if !matches!(failure.downcast_ref(), Some(KnownError::Baseline { .. })) {
            self.logs.stored.insert(LogOwner::Baseline, StoredLog::default());
        }
        if self.setup.is_none() {
            self.ui.error(text.lines().next().unwrap_or_default());
        }
        (self.failure, self.logs.page, self.logs.mode) = (Some(text), Page::Simulation, Mode::Baseline);
    }

    fn recover(&mut self) {
        if self.failure.take().is_some() {
            (self.logs.mode, self.ui.message) = (Mode::Mutant, None);
        }
    }

    fn finish(&mut self, result: Result<(), SharedError>) {
        result.iter().for_each(|()| self.recover());
        let judged = self.run.take().map_or(0, |run| run.throughput.done);
        match result {
            Err(failure) if is_interruption(&failure) => {}
            Err(failure) => self.fail(&failure),
            Ok(()) if self.setup.is_some() => {
                self.run_on_load = true;
                self.send(Command::Watch);
            }
            Ok(()) if !self.model.new_mutants.is_empty() => self.report_new_mutants(),
            // A message about the survivors that a save has killed matters more, so it is not replaced.
            Ok(()) if judged > 1 && self.ui.message.is_none() => {
                self.ui.info(format!("done: judged {}", counted(judged, "mutant")))
            }
            Ok(()) => {}
        }
    }

    fn follow(&mut self, event: campaign::Event, now: Instant) {
        match event {
            campaign::Event::Note(note) => self.ui.info(note),
            campaign::Event::Warning(warning) => self.warn(&warning),
            campaign::Event::AskingModel => self.ui.info("asking the model"),
            campaign::Event::Waiting { seconds, cause } => {
                self.ui.info(format!("the model has to wait {seconds} s: {cause}"))
            }
            campaign::Event::Tokens(usage) => self.model.current = usage,
            campaign::Event::Undiagnosed(left) => {
                self.explaining
                    .get_or_insert(DiagnosisProgress { phase: Phase::AddingMonitors, left, started: now })
                    .left = left
            }
            campaign::Event::Audited => {
                for RunProgress { throughput, .. } in self.run.iter_mut() {
                    throughput.count(now);
                    throughput.remaining = throughput.remaining.saturating_sub(1);
                }
            }
            campaign::Event::Diagnosed { id, diagnosis } => self.table.diagnose(id, diagnosis),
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
            campaign::Event::Worker { worker, activity } => {
                self.workers.resize(self.workers.len().max(worker + 1), None);
                let ended = std::mem::replace(&mut self.workers[worker], activity);
                let output = ended.and_then(|ended| self.logs.live.remove(&ended));
                let subject = match ended {
                    Some(Activity::Mutant(id)) => LogOwner::Mutant(id),
                    Some(Activity::Baseline | Activity::Check) => LogOwner::Baseline,
                    Some(Activity::Inspection(..) | Activity::Diagnosis(_) | Activity::Proof(..)) | None => return,
                };
                if let Some(stored) = self.logs.stored.get_mut(&subject) {
                    // The live output stays up until the stored log has come.
                    stored.log = output.unwrap_or_else(|| std::mem::take(&mut stored.log));
                    self.send(Command::ReadLogs(subject));
                }
            }
            campaign::Event::Output { activity: Activity::Check, .. } => {}
            campaign::Event::Output { activity, bytes } => {
                let is_shown = activity == Activity::Baseline || activity == self.logs.followed(self.list.selected());
                let capacity = if is_shown { SHOWN_OUTPUT_BYTES } else { OTHER_OUTPUT_BYTES };
                match &mut self.setup {
                    Some(setup) => setup.log.append(&bytes, capacity),
                    None => self.logs.live.entry(activity).or_default().append(&bytes, capacity),
                }
            }
            campaign::Event::Judged { id, judgement } => {
                self.run.iter_mut().for_each(|run| run.throughput.count(now));
                self.table.judge(id, judgement);
            }
        }
    }
}
