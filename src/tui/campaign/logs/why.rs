//! The Why page, which explains a survivor with a sentence, the waveforms and the prover's test. This file also opens
//! the groups of survivors that share a cause.

use std::sync::Arc;

use anyhow::Result;
use ratatui::style::Style;
use ratatui::text::Line;

use super::Page;
use crate::campaign::review::suggestion::Suggestion;
use crate::campaign::{Activity, MutantStatus, Phase};
use crate::engine::{Command, SharedError};
use crate::error::is_interruption;
use crate::mutant::{Diagnosis, DiagnosisKind, Failure, MutantId, Outcome, Verdict, Waves};
use crate::report::wave::{self, WaveView};
use crate::tui::campaign::State;
use crate::tui::campaign::dialogs::Dialog;
use crate::tui::text::{self, Lines};
use crate::tui::ui::layout::{Direction, Pane};
use crate::tui::ui::log::Log;

/// The most columns that one moment can take.
const MAX_ZOOM: usize = 16;

#[derive(Debug, Default)]
pub struct WhyPage {
    /// The waveforms and the test belong to this mutant and diagnosis. A mutant that an assertion has caught has none.
    subject: Option<(MutantId, Option<Diagnosis>)>,
    waves: Option<Arc<Waves>>,
    pub test: Option<Arc<Suggestion>>,
    view: WaveView,
    /// The user has chosen the zoom, which otherwise fits each mutant's values.
    is_zoom_chosen: bool,
    /// The prover has yet to have its say.
    may_change: bool,
    /// The page's text below the sentence, with the width that it was laid out for.
    drawn: Option<(usize, Log)>,
}

/// The progress of the background job that explains survivors.
#[derive(Debug)]
pub struct DiagnosisProgress {
    pub phase: Phase,
    pub left: usize,
    pub started: std::time::Instant,
}

impl WhyPage {
    pub fn log(&self) -> Option<&Log> {
        self.drawn.as_ref().map(|(_, log)| log)
    }

    pub fn has_waves(&self) -> bool {
        self.waves.is_some()
    }

    pub fn receive_evidence(&mut self, id: MutantId, waves: Option<Arc<Waves>>, test: Option<Arc<Suggestion>>) {
        if let Some((_, diagnosis)) = self.subject.as_ref().filter(|(subject, _)| *subject == id) {
            if let Some(waves) = waves.as_ref().filter(|_| !self.is_zoom_chosen && self.waves.is_none()) {
                self.view = WaveView::fitting(waves);
            }
            (self.waves, self.test, self.drawn) =
                (waves, test.filter(|_| diagnosis.as_ref().is_some_and(|own| own.has_test)), None);
        }
    }

    fn draw(&self, width: usize) -> Log {
        let wrapped = |words: &str| {
            text::wrap(words, width, Style::new()).iter().map(|line| format!("{line}\n")).collect::<String>()
        };
        let advice = self.subject.as_ref().and_then(|(_, diagnosis)| diagnosis.as_ref()).map(|diagnosis| {
            let (advice, proof) = (diagnosis.advice(), diagnosis.proof.as_deref().unwrap_or_default());
            match self.may_change {
                true => {
                    format!("What to do, so far: {advice}. That may change, since the prover has yet to look at it.")
                }
                false => format!("What to do: {advice}. {proof}"),
            }
        });
        let test = self.test.iter().flat_map(|test| {
            let (evidence, path) = (&test.evidence, test.source.path());
            let offer = format!("It passes the design, and with the mutant {evidence}. A saves it as {path}.");
            [wrapped(&offer), String::from_utf8_lossy(&test.text()).into_owned()]
        });
        let waves = self.waves.as_ref().map(|waves| wave::text(waves, self.view, width));
        let parts: Vec<_> = advice.as_deref().map(wrapped).into_iter().chain(waves).chain(test).collect();
        Log::of(parts.join("\n").as_bytes())
    }
}

impl State {
    pub fn refresh_why(&mut self) {
        let has_evidence = |entry: &&MutantStatus| {
            let deciding = entry.judgement().and_then(|last| last.deciding.as_ref());
            entry.diagnosis().is_some()
                || deciding.is_some_and(|step| matches!(step.outcome, Outcome::Failed(Failure::Property(..))))
        };
        let wanted = self.selected().filter(has_evidence).map(|entry| (entry.mutant.id, entry.diagnosis()));
        if wanted != self.logs.why.subject.as_ref().map(|(id, diagnosis)| (*id, diagnosis.as_ref())) {
            let (subject, why) = (wanted.map(|(id, diagnosis)| (id, diagnosis.cloned())), &mut self.logs.why);
            let id = subject.as_ref().map(|(id, _)| *id);
            // When a proof comes in, the waveforms stay as the user has them.
            if why.subject.as_ref().map(|(id, _)| *id) != id {
                *why = WhyPage {
                    view: WaveView { shift: 0, ..why.view },
                    is_zoom_chosen: why.is_zoom_chosen,
                    ..WhyPage::default()
                };
            }
            why.subject = subject;
            self.outbox.commands.extend(id.map(Command::ReadEvidence));
        }
        let (width, why) = (self.ui.width(Pane::Logs).saturating_sub(1), &mut self.logs.why);
        let is_open = |(_, diagnosis): &(_, Option<Diagnosis>)| {
            diagnosis.as_ref().is_some_and(|own| own.proof.is_none() && own.finding != DiagnosisKind::NotDetected)
        };
        let may_change = self.explaining.is_some() && why.subject.as_ref().is_some_and(is_open);
        why.drawn.take_if(|_| why.may_change != may_change);
        why.may_change = may_change;
        if self.logs.page == Page::Why && why.drawn.as_ref().is_none_or(|(drawn, _)| *drawn != width) {
            why.drawn = Some((width, why.draw(width)));
        }
    }

    fn change_view(&mut self, change: impl FnOnce(&mut WaveView, usize)) {
        let (width, why) = (self.ui.width(Pane::Logs).saturating_sub(1), &mut self.logs.why);
        (self.logs.page, self.ui.auto_select) = (Page::Why, false);
        let Some(waves) = &why.waves else { return self.ui.info("this mutant has no waveforms") };
        change(&mut why.view, width);
        (why.view, why.drawn) = (why.view.kept_within(waves, width), None);
    }

    pub fn scroll_waves(&mut self, direction: Direction) {
        let sign = if direction == Direction::Forward { 1 } else { -1 };
        self.change_view(|view, width| view.shift += sign * (width / 4 / view.zoom).max(1) as isize);
    }

    pub fn zoom_waves(&mut self, direction: Direction) {
        self.logs.why.is_zoom_chosen = true;
        self.change_view(|view, _| {
            view.zoom = if direction == Direction::Forward { view.zoom * 2 } else { view.zoom / 2 }.clamp(1, MAX_ZOOM)
        });
    }

    pub fn offer_groups(&mut self) {
        let groups = self.table.status.groups();
        let items =
            groups.iter().map(|group| format!("{:>4}  {}", group.entries.len(), group.cause)).collect::<Vec<_>>();
        if items.is_empty() {
            return self.ui.info("no survivor has been explained yet");
        }
        self.dialog = Some(Dialog::Group(groups.iter().map(|group| group.cause.to_owned()).collect()));
        let so_far = if self.explaining.is_some() { " so far" } else { "" };
        self.ui.menu(format!("Survivors that share a cause{so_far}, the best to start with first"), items);
    }

    pub fn open_group(&mut self, cause: &str) {
        self.filter(&format!("why:{cause}"));
        self.select_best_of(Some(cause));
    }

    /// Selects a survivor of the group with this `cause`, or else of the best group. One with a test is preferred.
    fn select_best_of(&mut self, cause: Option<&str>) {
        let group = self.table.status.groups().into_iter().find(|group| cause.is_none_or(|cause| cause == group.cause));
        let best = group.and_then(|group| {
            group.entries.into_iter().min_by_key(|entry| !entry.diagnosis().is_some_and(|diagnosis| diagnosis.has_test))
        });
        if let Some(position) = best.and_then(|entry| self.table.position(entry.mutant.id)) {
            self.select(position);
            self.logs.page = Page::Why;
        }
    }

    /// Selects the group that is most worth a new test, unless the user has begun a review.
    pub fn start_review(&mut self) {
        if self.ui.auto_select && self.ui.overlay.is_none() && self.failure.is_none() {
            self.select_best_of(None);
            self.ui.auto_select = true;
        }
    }

    pub fn finish_explaining(&mut self, result: Result<(), SharedError>) {
        self.explaining = None;
        match result {
            Ok(()) => self.start_review(),
            Err(failure) if is_interruption(&failure) => {}
            Err(failure) => self.ui.warn(format!("the survivors could not be explained: {failure:#}")),
        }
    }
}

pub fn heading(state: &State, width: usize) -> Lines {
    let theme = &state.ui.theme;
    let faint = |words: &str| text::wrap(words, width, theme.faint);
    let Some(entry) = state.selected() else { return faint("Select a survivor; o lists them by cause.") };
    match entry.diagnosis() {
        _ if entry.decision().is_some() => super::verdict_lines(state, entry, width),
        Some(diagnosis) => {
            let outgrown =
                entry.outgrown_waiver().map(|note| text::wrap(&format!("{note}. w renews it."), width, theme.warning));
            let doubt = entry.is_inconclusive().then(|| super::verdict_lines(state, entry, width));
            [
                outgrown.unwrap_or_default(),
                doubt.unwrap_or_default(),
                text::wrap(&diagnosis.explanation, width, Style::new()),
            ]
            .concat()
        }
        None if entry.verdict() != Verdict::Survived => super::verdict_lines(state, entry, width),
        None if state.workers.contains(&Some(Activity::Diagnosis(entry.mutant.id))) => {
            vec![Line::styled("» following it through the simulation", theme.accent)]
        }
        None if state.explaining.is_some() => faint("It survived, and is the next to be explained."),
        None if state.run.is_some() => faint("It survived, and is explained after the run. D does that now."),
        None => faint("It survived. D works out why."),
    }
}
