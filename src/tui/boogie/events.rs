//! What the engine's events do to the state.

use std::path::PathBuf;
use std::time::Instant;

use super::faults::FaultView;
use super::folder::FolderView;
use super::{Dialog, State, Worker};
use crate::campaign::Throughput;
use crate::engine::SharedError;
use crate::engine::robustness::Event;
use crate::error::is_interruption;
use crate::robustness::{self, StudyPhase, StudyVerdict, example};
use crate::tools::text::counted;
use crate::tui::ui::MessageKind;
use crate::tui::ui::overlay::file_item;

/// How much is kept of each worker's output.
const OUTPUT_BYTES: usize = 1 << 20;

impl State {
    pub(super) fn handle_event(&mut self, event: Event, now: Instant) {
        match event {
            Event::Found(files) => {
                let others = [
                    format!("the example, written to {}", example::NAME),
                    "every program under this folder".to_owned(),
                    "another file or folder…".to_owned(),
                ];
                self.ui.menu("Which Boogie program?", files.iter().map(|file| file_item(file)).chain(others).collect());
                self.dialog = Some(Dialog::Program(files));
            }
            Event::Opened { file, recipe, study, notes } => {
                let is_saved = self.file.as_ref() == Some(&file) && self.recipe == recipe && self.study.is_some();
                self.ui.message = match notes.last().filter(|note| !self.notes.contains(note)) {
                    _ if is_saved => Some((MessageKind::Info, "saved; verifying it again".to_owned())),
                    note => note.map(|note| (MessageKind::Warning, note.clone())),
                };
                self.begin(file, false, notes);
                (self.recipe, self.study) = (recipe, Some(*study));
            }
            Event::OpenedFaults { file, study, notes } => {
                let earlier = self.faults.take().filter(|_| self.file.as_ref() == Some(&file));
                self.ui.message =
                    earlier.as_ref().map(|_| (MessageKind::Info, "saved; verifying the survivors first".to_owned()));
                let auto_select = earlier.is_none() || self.ui.auto_select;
                self.begin(file, true, notes);
                (self.faults, self.ui.auto_select) = (Some(FaultView::new(*study, earlier)), auto_select);
            }
            Event::Listed { folder, files, recipe, faults } => {
                let view = FolderView::new(folder.clone(), files, self.folder.take());
                self.begin(folder, faults, Vec::new());
                (self.recipe, self.folder, self.ui.message) = (recipe, Some(view), None);
            }
            Event::Summed(summary) => {
                if let Some(view) = &mut self.folder {
                    view.record(*summary);
                }
            }
            Event::Waivers(Ok(waivers)) => {
                self.faults.iter_mut().for_each(|view| view.waivers = waivers.clone());
                self.has_changed = true;
            }
            Event::Waivers(Err(error)) => self.ui.error(format!("{error:#}")),
            Event::Verifier(version) => self.version = Some(version),
            Event::Unreadable(failure) => self.fail(&failure),
            Event::Started => (self.run, self.failure) = (Some((StudyPhase::Original, Throughput::default())), None),
            Event::Work(event) => self.follow(&event, now),
            Event::Finished(result) => {
                self.run = None;
                match (result, &self.study) {
                    (Err(failure), _) => self.fail(&failure),
                    (Ok(()), Some(study)) if self.urgent.is_empty() => {
                        let (changed, all) =
                            (study.count(StudyVerdict::Changed), counted(study.mutants().len(), "mutant"));
                        self.ui.info(format!("done: {changed} of {all} changed an outcome"));
                    }
                    (Ok(()), Some(_)) => {}
                    (Ok(()), None) => match (&mut self.faults, &self.folder) {
                        (Some(view), _) => {
                            view.rebuild(&self.list.filter, &mut self.ui);
                            self.ui.message = Some(view.result());
                        }
                        (None, folder) => self.ui.info(folder.as_ref().map(FolderView::result).unwrap_or_default()),
                    },
                }
            }
            Event::Added { variant, from } => {
                let Some(study) = &mut self.study else { return };
                let is_wanted = from.is_none_or(|from| study.position(from) == Some(self.list.selected));
                let rewrites = counted(variant.chain.len(), "rewrite");
                self.urgent.insert(variant.id);
                let position = study.add(variant);
                self.has_changed = true;
                if is_wanted {
                    self.select(position);
                    self.logs.of_original = false;
                }
                if let Some(from) = from.and_then(|from| self.study.as_ref()?.position(from)) {
                    self.ui.info(format!("mutant {} shrinks to mutant {}, with {rewrites}", from + 1, position + 1));
                }
            }
            Event::Done(id, result) => {
                self.urgent.remove(&id);
                result.unwrap_or_else(|failure| self.fail(&failure));
            }
        }
        if self.run.is_none() && self.urgent.is_empty() {
            self.workers.fill(Worker::default());
        }
    }

    /// Forgets what was open, and turns to `file`.
    fn begin(&mut self, file: PathBuf, has_faults: bool, notes: Vec<String>) {
        // A menu of places in the old text means nothing now.
        let is_about_text = |dialog: &mut Dialog| matches!(dialog, Dialog::Operator(..) | Dialog::Partner(..));
        if self.dialog.take_if(is_about_text).is_some() {
            self.ui.overlay = None;
        }
        if self.has_faults != has_faults {
            self.list.filter.clear();
        }
        self.folder.take_if(|folder| !folder.has(&file));
        (self.file, self.has_faults, self.notes) = (Some(file), has_faults, notes);
        (self.study, self.faults, self.run, self.failure, self.logs.stored) = (None, None, None, None, None);
        (self.list.selected, self.list.rows, self.ui.auto_select, self.has_changed) = (0, vec![0], true, true);
        self.workers.fill(Worker::default());
        self.urgent.clear();
    }

    fn fail(&mut self, failure: &SharedError) {
        if !is_interruption(failure) {
            let text = format!("{failure:#}");
            self.ui.error(text.lines().next().unwrap_or_default());
            self.failure = Some(text);
        }
    }

    fn follow(&mut self, event: &robustness::Event, now: Instant) {
        match (event, &mut self.run) {
            (robustness::Event::Warning(warning), _) => {
                self.ui.warn(warning);
                self.notes.push(warning.clone());
            }
            (robustness::Event::Phase(phase), run) => {
                let (_, throughput) = run.insert((*phase, Throughput::default()));
                throughput.start(now);
                self.study.iter_mut().for_each(|study| study.apply(event));
            }
            (robustness::Event::Remaining(remaining), Some((_, throughput))) => throughput.reach(*remaining, now),
            (robustness::Event::Worker { worker, programs }, _) => {
                if let Some(worker) = self.workers.get_mut(*worker) {
                    *worker = Worker { programs: programs.clone(), ..Worker::default() };
                }
            }
            (robustness::Event::Output { worker, lines }, _) => {
                if let Some(worker) = self.workers.get_mut(*worker) {
                    worker.log.append(lines.as_bytes(), OUTPUT_BYTES);
                }
            }
            _ => {
                self.study.iter_mut().for_each(|study| study.apply(event));
                self.faults.iter_mut().for_each(|view| view.study.apply(event));
                self.has_changed = true;
            }
        }
    }
}
