//! Draws the whole screen from the state.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use unicode_width::UnicodeWidthStr;

use super::keys::{self, Action};
use super::layout::Pane;
use super::overlay::{self, Overlay};
use super::panes::{dashboard, logs, mutants, source};
use super::setup;
use super::state::{State, Tone};
use super::text::Pen;
use crate::config::Flow;
use crate::tools::text::counted;

pub fn screen(state: &State, area: Rect, buffer: &mut Buffer) {
    buffer.set_style(area, state.theme().text);
    // The terminal can shrink before we are told.
    if area.width < state.size.width || area.height < state.size.height {
        return;
    }
    header(state, buffer);
    if let Some(setup) = &state.setup {
        setup::draw(state, setup, buffer);
    }
    for pane in Pane::ALL.into_iter().filter(|&pane| state.setup.is_none() && !state.areas.pane(pane).is_empty()) {
        match pane {
            Pane::Mutants => mutants::draw(state, buffer),
            Pane::Source => source::draw(state, buffer),
            Pane::Logs => logs::draw(state, buffer),
            Pane::Dashboard => dashboard::draw(state, buffer),
        }
    }
    if !matches!(state.overlay, Some(Overlay::Prompt(..))) {
        status(state, buffer);
    }
    key_bar(state, buffer);
    state.overlay.iter().for_each(|overlay| overlay::draw(state, overlay, buffer));
}

fn header(state: &State, buffer: &mut Buffer) {
    let (theme, area) = (state.theme(), state.areas.header);
    Pen::new(buffer, area, 0)
        .write(" bitmoth ", theme.accent)
        .write(if state.setup.is_some() { "" } else { " Campaign" }, theme.title);
    let Some(loaded) = &state.loaded else { return };
    let config = &loaded.project.config;
    let name = config
        .design_top
        .clone()
        .unwrap_or_else(|| config.folder.file_name().unwrap_or_default().to_string_lossy().into_owned());
    let tests = match &config.flow {
        Flow::Simulator { simulator, .. } => simulator.name().to_owned(),
        Flow::Commands { tests, .. } => counted(tests.len(), "test"),
    };
    let warnings = state.warnings.len() + state.board.standing.orphans.len();
    let warnings = if warnings > 0 { format!("{} · ", counted(warnings, "warning")) } else { String::new() };
    let about = format!("{name} · {tests} · {} ", counted(loaded.workers, "worker"));
    let width = ((warnings.width() + about.width()) as u16).min(area.width.saturating_sub(20));
    Pen::new(buffer, Rect { x: area.right() - width, width, ..area }, 0)
        .write(&warnings, theme.warning)
        .write(&about, theme.faint);
}

fn status(state: &State, buffer: &mut Buffer) {
    let theme = state.theme();
    let (text, style) = match (&state.message, state.selected()) {
        (Some((Tone::Plain, text)), _) => (text.clone(), Style::new()),
        (Some((Tone::Good, text)), _) => (text.clone(), theme.caught.bold()),
        (Some((Tone::Warning, text)), _) => (format!("warning: {text}"), theme.warning),
        (Some((Tone::Bad, text)), _) => (text.clone(), theme.missed),
        (None, Some(entry)) => {
            (format!("{}  {}  {}", entry.mutant.id, entry.mutant.kind, entry.mutant.description), theme.faint)
        }
        (None, None) => return,
    };
    Pen::new(buffer, state.areas.status, 0).write(" ", style).write(&text, style);
}

/// The keys that matter most here, as many as fit. Help and quit always do.
fn key_bar(state: &State, buffer: &mut Buffer) {
    let (theme, area, here) = (state.theme(), state.areas.keys, state.place());
    let has_work = state.board.facts.is_empty() || state.board.tally.pending + state.board.tally.error > 0;
    let applies = |action| match action {
        Action::Start => state.run.is_none() && has_work,
        Action::Pause | Action::Cancel => state.run.is_some(),
        Action::Accept => state.setup.as_ref().is_some_and(|setup| setup.proposal.is_some()),
        _ => true,
    };
    let offered = keys::bindings().filter_map(|binding| {
        let ((rank, label), key) = (binding.bar?, binding.keys.split(' ').next()?);
        let label = if binding.action == Action::Pause && state.paused { "resume" } else { label };
        (binding.place.covers(here) && keys::action(key, here) == Some(binding.action) && applies(binding.action))
            .then_some((rank, key, label))
    });
    let (mut shown, hint): (Vec<_>, _) = match &state.overlay {
        Some(Overlay::Prompt(question, _)) => (vec![(0, "enter", "accept"), (1, "esc", "cancel")], question.hint()),
        Some(Overlay::Testbenches(..)) => (vec![(0, "enter", "open"), (1, "esc", "cancel")], ""),
        Some(Overlay::Help(_)) => (vec![(0, "↓↑", "scroll"), (1, "esc", "close")], ""),
        None => (offered.collect(), ""),
    };
    shown.sort_unstable();
    while shown.len() > 2
        && shown.iter().map(|(_, key, label)| key.width() + label.width() + 3).sum::<usize>() > area.width.into()
    {
        shown.remove(shown.len() - 3);
    }
    let mut pen = Pen::new(buffer, area, 0);
    for (_, key, label) in shown {
        pen.write(" ", Style::new()).write(key, theme.accent).write(&format!(" {label} "), Style::new());
    }
    pen.write(if hint.is_empty() { "" } else { " " }, theme.faint).write(hint, theme.faint);
}
