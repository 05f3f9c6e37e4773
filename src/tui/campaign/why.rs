//! Why the selected mutant survived: a sentence, the waveforms and the prover's test. And the groups that share a cause.

use std::sync::Arc;

use anyhow::Result;
use ratatui::style::Style;
use ratatui::text::Line;

use super::State;
use super::board::Mark;
use super::logs::Page;
use super::prompts::Question;
use crate::campaign::review::suggestion::Suggestion;
use crate::campaign::{Activity, Phase};
use crate::engine::{Command, Failure};
use crate::error::is_interruption;
use crate::mutant::{Diagnosis, DiagnosisKind, MutantId, Verdict, Waves};
use crate::report::wave;
use crate::report::wave::WaveView;
use crate::tools::text::counted;
use crate::tui::desk::Tone;
use crate::tui::keys::Way;
use crate::tui::layout::Pane;
use crate::tui::log::Log;
use crate::tui::text::{self, Lines};

/// Letters for each half of a cycle, at the most.
const LARGEST_ZOOM: usize = 16;

#[derive(Debug, Default)]
pub struct Why {
    /// Whose evidence this is, and of which diagnosis.
    subject: Option<(MutantId, Diagnosis)>,
    waves: Option<Arc<Waves>>,
    pub test: Option<Arc<Suggestion>>,
    view: WaveView,
    /// What is below the sentence, for a pane of this width.
    drawn: Option<(usize, Log)>,
}

/// The background job that explains survivors.
#[derive(Debug)]
pub struct Progress {
    pub phase: Phase,
    pub left: usize,
}

impl Why {
    pub fn log(&self) -> Option<&Log> {
        self.drawn.as_ref().map(|(_, log)| log)
    }

    pub fn has_waves(&self) -> bool {
        self.waves.is_some()
    }

    pub fn take_evidence(&mut self, id: MutantId, waves: Option<Arc<Waves>>, test: Option<Arc<Suggestion>>) {
        if let Some((_, diagnosis)) = self.subject.as_ref().filter(|(subject, _)| *subject == id) {
            (self.waves, self.test, self.drawn) = (waves, test.filter(|_| diagnosis.has_test), None);
        }
    }

    fn draw(&self, width: usize) -> Log {
        let wrapped = |words: &str| {
            text::wrap(words, width, Style::new()).iter().map(|line| format!("{line}\n")).collect::<String>()
        };
        let advice = self.subject.as_ref().map(|(_, diagnosis)| {
            format!("What to do: {}. {}", diagnosis.advice(), diagnosis.proof.as_deref().unwrap_or_default())
        });
        let test = self.test.iter().flat_map(|test| {
            let offer = format!(
                "It passes the design, and with the mutant {}. A saves it as {}.",
                test.evidence,
                test.source.path()
            );
            [wrapped(&offer), String::from_utf8_lossy(&test.text()).into_owned()]
        });
        let waves = self.waves.as_ref().map(|waves| wave::text(waves, self.view, width));
        Log::of(
            waves
                .into_iter()
                .chain(advice.as_deref().map(wrapped))
                .chain(test)
                .collect::<Vec<_>>()
                .join("\n")
                .as_bytes(),
        )
    }
}

/// For a row of the list.
pub fn tag(finding: DiagnosisKind) -> &'static str {
    match finding {
        DiagnosisKind::NotDetected => "not checked ",
        DiagnosisKind::NotActivated => "not reached ",
        DiagnosisKind::NotPropagated => "stays inside ",
        DiagnosisKind::Unknown | DiagnosisKind::Equivalent => "",
    }
}

impl State {
    pub(super) fn settle_why(&mut self) {
        let wanted = self.selected().and_then(|entry| Some((entry.mutant.id, entry.diagnosis()?)));
        if wanted != self.logs.why.subject.as_ref().map(|(id, diagnosis)| (*id, diagnosis)) {
            let (subject, why) = (wanted.map(|(id, diagnosis)| (id, diagnosis.clone())), &mut self.logs.why);
            let id = subject.as_ref().map(|(id, _)| *id);
            // When a proof comes in, the waveforms stay as the user has them.
            if why.subject.as_ref().map(|(id, _)| *id) != id {
                *why = Why { view: WaveView { shift: 0, ..why.view }, ..Why::default() };
            }
            why.subject = subject;
            self.outbox.commands.extend(id.map(Command::ReadEvidence));
        }
        let (width, why) = (self.desk.width(Pane::Logs).saturating_sub(1), &mut self.logs.why);
        if self.logs.page == Page::Why && why.drawn.as_ref().is_none_or(|(drawn, _)| *drawn != width) {
            why.drawn = Some((width, why.draw(width)));
        }
    }

    fn change_view(&mut self, change: impl FnOnce(&mut WaveView, usize)) {
        let (width, why) = (self.desk.width(Pane::Logs).saturating_sub(1), &mut self.logs.why);
        (self.logs.page, self.desk.untouched) = (Page::Why, false);
        let Some(waves) = &why.waves else { return self.desk.say("this mutant has no waveforms") };
        change(&mut why.view, width);
        (why.view, why.drawn) = (why.view.kept_within(waves, width), None);
    }

    pub(super) fn scroll_waves(&mut self, way: Way) {
        let sign = if way == Way::Forward { 1 } else { -1 };
        self.change_view(|view, width| view.shift += sign * (width / 4 / view.zoom).max(1) as isize);
    }

    pub(super) fn zoom_waves(&mut self, way: Way) {
        self.change_view(|view, _| {
            view.zoom = if way == Way::Forward { view.zoom * 2 } else { view.zoom / 2 }.clamp(1, LARGEST_ZOOM)
        });
    }

    pub(super) fn offer_groups(&mut self) {
        let groups = self.board.status.groups();
        let items =
            groups.iter().map(|group| format!("{:>4}  {}", group.entries.len(), group.cause)).collect::<Vec<_>>();
        if items.is_empty() {
            return self.desk.say("no survivor has been explained yet");
        }
        self.question = Some(Question::Group(groups.iter().map(|group| group.cause.to_owned()).collect()));
        self.desk.offer("Survivors that share a cause", items);
    }

    pub(super) fn open_group(&mut self, cause: &str) {
        self.filter(&format!("why:{cause}"));
        self.select_best_of(Some(cause));
    }

    /// In the group with this `cause`, or else in the largest: a survivor with a test, if there is one.
    fn select_best_of(&mut self, cause: Option<&str>) {
        let group = self.board.status.groups().into_iter().find(|group| cause.is_none_or(|cause| cause == group.cause));
        let best = group.and_then(|group| {
            group.entries.into_iter().min_by_key(|entry| !entry.diagnosis().is_some_and(|diagnosis| diagnosis.has_test))
        });
        if let Some(position) = best.and_then(|entry| self.board.position(entry.mutant.id)) {
            self.select(position);
            self.logs.page = Page::Why;
        }
    }

    /// The review starts where one change kills the most, unless the user has begun theirs.
    pub(super) fn start_review(&mut self) {
        if self.desk.untouched && self.desk.overlay.is_none() && self.failure.is_none() {
            self.select_best_of(None);
            self.desk.untouched = true;
        }
    }

    pub(super) fn finish_explaining(&mut self, result: Result<(), Failure>) {
        self.explaining = None;
        match result {
            Ok(()) => self.start_review(),
            Err(failure) if is_interruption(&failure) => {}
            Err(failure) => {
                self.desk.message = Some((Tone::Warning, format!("the survivors could not be explained: {failure:#}")))
            }
        }
    }
}

pub fn heading(state: &State, width: usize) -> Lines {
    let theme = state.theme();
    let faint = |words: &str| text::wrap(words, width, theme.faint);
    let Some(entry) = state.selected() else { return faint("Select a survivor; o lists them by cause.") };
    match entry.diagnosis() {
        _ if entry.waiver.is_some() => super::logs::verdict_lines(state, entry, width),
        Some(diagnosis) => text::wrap(&diagnosis.explanation, width, Style::new()),
        None if entry.verdict() != Verdict::Survived => super::logs::verdict_lines(state, entry, width),
        None if state.workers.contains(&Some(Activity::Diagnosis(entry.mutant.id))) => {
            vec![Line::styled("» following it through the simulation", theme.accent)]
        }
        None if state.explaining.is_some() => faint("It survived, and is the next to be explained."),
        None if state.run.is_some() => faint("It survived, and is explained after the run. D does that now."),
        None => faint("It survived. D works out why."),
    }
}

/// For the dashboard: the `most` largest groups.
pub fn largest(state: &State, most: usize, width: usize) -> Lines {
    let lines =
        state.board.causes.iter().take(most).map(|(cause, count)| format!("{}{count} {cause}", Mark::Survived.sign()));
    lines.flat_map(|line| text::wrap(&line, width, Style::new())).collect()
}

/// For the dashboard.
pub fn activity(progress: &Progress) -> String {
    match progress.phase {
        Phase::Diagnosing => format!("explaining {}", counted(progress.left, "survivor")),
        phase => phase.describe().to_owned(),
    }
}
