//! What takes the keys for a while: a question, a choice of files, or the help.

use std::path::PathBuf;
use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Clear, Widget};
use ratatui_textarea::{CursorMove, TextArea};

use super::board::Mark;
use super::keys::{GROUPS, Place};
use super::layout::Scroll;
use super::state::State;
use super::text::{self, Pen};
use crate::mutant::{MutantId, Source};

pub enum Overlay {
    /// With the first row that shows.
    Help(usize),
    Prompt(Question, Box<TextArea<'static>>),
    Testbenches(Vec<PathBuf>, Scroll),
}

#[derive(Debug, Clone)]
pub enum Question {
    /// With the filter to go back to.
    Filter(String),
    Search,
    Line,
    Reason(MutantId),
    OwnMutant(Arc<Source>, u32),
    TestCommand,
    Targets,
    Count,
}

impl Question {
    fn label(&self) -> String {
        match self {
            Self::Filter(_) => "filter".to_owned(),
            Self::Search => "search".to_owned(),
            Self::Line => "go to line".to_owned(),
            Self::Reason(_) => "why does it need no test?".to_owned(),
            Self::OwnMutant(_, line) => format!("mutate line {line}"),
            Self::TestCommand => "test command".to_owned(),
            Self::Targets => "files to mutate".to_owned(),
            Self::Count => "how many mutants?".to_owned(),
        }
    }

    pub fn hint(&self) -> &'static str {
        match self {
            Self::Filter(_) => "any text, or type:reset  file:fifo  module:uart  verdict:survived",
            Self::OwnMutant(..) => "would your tests catch this? Your file is not changed",
            Self::Targets => "names or globs, with spaces between",
            Self::Count => "empty for all",
            _ => "",
        }
    }
}

impl Overlay {
    pub fn prompt(question: Question, start: &str) -> Self {
        let mut field = TextArea::from([crate::tools::text::plain(start.as_bytes()).replace(['\t', '\n'], " ")]);
        field.set_cursor_line_style(Style::new());
        field.move_cursor(CursorMove::End);
        Self::Prompt(question, Box::new(field))
    }
}

const HELP_COLUMN: u16 = 48;

/// The help's area, and its lines in columns.
pub fn help(state: &State) -> (Rect, Vec<Vec<Line<'static>>>) {
    let (theme, body) = (state.theme(), state.areas.body);
    let row = |keys: Span<'static>, help: &'static str| Line::from(vec![keys, Span::raw(help)]);
    let is_offered = |place: Place| place == Place::Anywhere || (place == Place::Setup) == state.setup.is_some();
    let mut groups: Vec<Vec<_>> = Vec::new();
    for (title, bindings) in GROUPS {
        let rows = bindings
            .iter()
            .filter(|binding| is_offered(binding.place))
            .map(|binding| row(Span::styled(format!("{:>8}  ", binding.keys), theme.accent), binding.help));
        groups.push([Line::styled(*title, theme.title)].into_iter().chain(rows).collect());
    }
    let marks = Mark::ALL.into_iter().map(|mark| (mark.sign(), mark.style(theme), mark.word()));
    let signs = marks.chain([("»", theme.accent, "running"), ("?", theme.faint, "judged before the last change")]);
    let signs = signs
        .filter(|_| state.setup.is_none())
        .map(|(sign, style, word)| row(Span::styled(format!("{sign:>8}  "), style), word));
    groups.push([Line::styled("Signs", theme.title)].into_iter().chain(signs).collect());
    groups.retain(|group| group.len() > 1);

    let count = usize::from((body.width.saturating_sub(4) / HELP_COLUMN).clamp(1, 3));
    let mut columns = vec![Vec::new(); count];
    for group in groups {
        if let Some(shortest) = columns.iter_mut().min_by_key(|column| column.len()) {
            shortest.extend((!shortest.is_empty()).then(Line::default));
            shortest.extend(group);
        }
    }
    let height = columns.iter().map(Vec::len).max().unwrap_or(0) as u16;
    (body.centered(Constraint::Length(count as u16 * HELP_COLUMN + 4), Constraint::Length(height + 2)), columns)
}

fn window(state: &State, title: &str, area: Rect, buffer: &mut Buffer) -> Rect {
    let theme = state.theme();
    Clear.render(area, buffer);
    Block::bordered()
        .border_type(BorderType::Thick)
        .style(theme.text)
        .border_style(theme.focus)
        .title(format!(" {title} "))
        .render(area, buffer);
    area.inner(Margin::new(2, 1))
}

pub fn draw(state: &State, overlay: &Overlay, buffer: &mut Buffer) {
    let theme = state.theme();
    match overlay {
        Overlay::Help(top) => {
            let (area, columns) = help(state);
            let is_cut = columns.iter().any(|column| column.len() + 2 > top + usize::from(area.height));
            let area = window(state, if is_cut { "Keys · ↓ for more" } else { "Keys" }, area, buffer);
            for (number, column) in columns.iter().enumerate() {
                let column_area = Rect { x: area.x + number as u16 * HELP_COLUMN, width: HELP_COLUMN, ..area };
                text::put_lines(buffer, column_area.intersection(area), column.iter().skip(*top));
            }
        }
        Overlay::Prompt(question, field) => {
            let (label, row) = (format!(" {} › ", question.label()), state.areas.status);
            Pen::new(buffer, row, 0).write(&label, theme.accent);
            let used = (label.chars().count() as u16).min(row.width);
            Some(Rect { x: row.x + used, width: row.width - used, ..row })
                .filter(|area| !area.is_empty())
                .into_iter()
                .for_each(|area| field.render(area, buffer));
        }
        Overlay::Testbenches(files, scroll) => {
            let area = window(
                state,
                "Which testbench?",
                state.areas.body.centered(Constraint::Length(70), Constraint::Length(files.len().min(999) as u16 + 2)),
                buffer,
            );
            let root = state.loaded.as_ref().map(|loaded| loaded.project.config.root.as_path());
            for (index, file) in files.iter().skip(scroll.top).take(area.height.into()).enumerate() {
                let name = root.and_then(|root| file.strip_prefix(root).ok()).unwrap_or(file).to_string_lossy();
                let style = if scroll.top + index == scroll.cursor { theme.selection } else { Style::new() };
                Pen::new(buffer, area, index).write(&text::ending(&name, area.width.into()), Style::new()).tint(style);
            }
        }
    }
}
