//! The pane on the left: the tasks to choose from, or the one that is being played.

use ratatui::buffer::Buffer;
use ratatui::layout::Margin;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::State;
use crate::play::{Task, points};
use crate::tui::panes::list::ListPane;
use crate::tui::panes::{self};
use crate::tui::text::{self, Lines};
use crate::tui::ui::layout::Pane;

pub fn brief(state: &State, task: &Task, width: usize) -> Lines {
    let (theme, spec) = (&state.ui.theme, &task.spec);
    let mut lines = Vec::new();
    if state.shows_hint && state.playing().is_some() {
        let hint = if spec.hint.is_empty() { "this task has none." } else { &spec.hint };
        lines.extend(text::wrap(&format!("Hint: {hint}\n "), width, theme.warning));
    }
    lines.extend(text::wrap(&task.description(), width, Style::new()));
    lines
}

pub fn draw(state: &State, buffer: &mut Buffer) {
    let (ui, theme, width) = (&state.ui, &state.ui.theme, state.ui.width(Pane::Mutants));
    if let Some(episode) = state.playing() {
        let lines = brief(state, &episode.task, width.saturating_sub(2));
        let note = if lines.len() > state.brief_top + ui.height(Pane::Mutants) { "more ↓" } else { "" };
        let title = text::elide_start(episode.task.name(), width.saturating_sub(note.len() + 4));
        let area = panes::frame(ui, Pane::Mutants, &Line::styled(title, theme.title), note, buffer);
        return text::put_lines(buffer, area.inner(Margin::new(1, 0)), lines.iter().skip(state.brief_top));
    }
    let hint = state.failure.as_deref().unwrap_or("Reading the tasks…");
    let title = Line::from(vec![Span::styled("Tasks", theme.title), Span::styled("  difficulty, best", theme.faint)]);
    let pane = ListPane { title, rows: &state.library.tasks, scroll: state.scroll, hint };
    pane.draw(ui, buffer, |pen, task, is_selected| {
        let (name, level) = (task.name(), task.spec.difficulty.as_str());
        let sign = match () {
            () if state.scores.is_unfinished(task) => Span::styled("»", theme.accent),
            () if state.scores.has_solved(name) => Span::styled("✓", theme.caught),
            () => Span::raw(" "),
        };
        // The name's usual prefix only repeats what the title and the difficulty column say.
        let short = name.strip_prefix("task_").unwrap_or(name);
        let (short, room) = (short.strip_prefix(&format!("{level}_")).unwrap_or(short), width.saturating_sub(16));
        let short = if short.chars().count() > room {
            format!("{short:.0$}…", room.saturating_sub(1))
        } else {
            short.to_owned()
        };
        pen.write(if is_selected { "▌" } else { " " }, theme.accent).write(&sign.content, sign.style);
        pen.write(&format!(" {short:room$.room$} "), Style::new()).write(&format!("{level:6.6} "), theme.faint);
        pen.write(&state.scores.best(name).map(points).unwrap_or_default(), theme.number);
    });
}
