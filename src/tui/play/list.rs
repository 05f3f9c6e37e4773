//! The pane on the left: the tasks to choose from, or the one that is being played.

use ratatui::buffer::Buffer;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::State;
use crate::play::{Task, points};
use crate::tui::layout::Pane;
use crate::tui::panes::list::List;
use crate::tui::panes::{self};
use crate::tui::text::{self, Lines};

pub fn brief(state: &State, task: &Task, width: usize) -> Lines {
    let (theme, spec) = (&state.desk.theme, &task.spec);
    let mut lines = Vec::new();
    if state.shows_hint && state.playing().is_some() {
        let hint = if spec.hint.is_empty() { "this task has none." } else { &spec.hint };
        lines.extend(text::wrap(&format!("Hint: {hint}\n "), width, theme.warning));
    }
    lines.extend(text::wrap(&spec.description, width, Style::new()));
    lines
}

pub fn draw(state: &State, buffer: &mut Buffer) {
    let (desk, theme, width) = (&state.desk, &state.desk.theme, state.desk.width(Pane::Mutants));
    if let Some(episode) = state.playing() {
        let lines = brief(state, &episode.task, width.saturating_sub(2));
        let note = if lines.len() > state.brief_top + desk.height(Pane::Mutants) { "more ↓" } else { "" };
        let title = text::ending(episode.task.name(), width.saturating_sub(note.len() + 4));
        let area = panes::frame(desk, Pane::Mutants, &Line::styled(title, theme.title), note, buffer);
        return text::put_lines(
            buffer,
            area.inner(ratatui::layout::Margin::new(1, 0)),
            lines.iter().skip(state.brief_top),
        );
    }
    let hint = state.failure.as_deref().unwrap_or("Reading the tasks…");
    let title = Line::from(vec![Span::styled("Tasks", theme.title), Span::styled("  difficulty, best", theme.faint)]);
    List { title, rows: &state.library.tasks, scroll: state.scroll, hint }.draw(
        desk,
        buffer,
        |pen, task, is_selected| {
            let (name, level) = (task.name(), task.spec.difficulty.as_str());
            let sign = match () {
                () if state.scores.is_unfinished(task) => Span::styled("»", theme.accent),
                () if state.scores.has_solved(name) => Span::styled("✓", theme.caught),
                () => Span::raw(" "),
            };
            // The columns beside it say what the start of a name would.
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
        },
    );
}
