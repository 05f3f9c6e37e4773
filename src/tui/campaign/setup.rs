//! The screen for a folder that has no config: `prep`, step by step, or the demo.

use std::path::PathBuf;

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Widget};

use super::State;
use crate::campaign::prep::{Answers, Proposal, demo};
use crate::tui::panes::logs;
use crate::tui::text;
use crate::tui::ui::log::Log;

#[derive(Debug, Default)]
pub struct Setup {
    pub folder: PathBuf,
    pub answers: Answers,
    pub proposal: Option<Proposal>,
    /// While a proposal for the latest answers is awaited, what to do when it arrives.
    pub awaited: Option<OnProposal>,
    /// The output of the last trial.
    pub log: Log,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OnProposal {
    Show,
    Accept,
}

fn lines(state: &State, setup: &Setup, width: usize) -> Vec<Line<'static>> {
    let theme = &state.ui.theme;
    let offer = |key: &'static str, text: String| {
        Line::from(vec![Span::styled(format!("{key:>5}  "), theme.accent), Span::raw(text)])
    };
    let mut lines = text::wrap(&format!("{} has no bitmoth config yet.", setup.folder.display()), width, theme.title);
    lines.push(Line::default());
    if let Some(proposal) = &setup.proposal {
        let count = setup.answers.count.map_or("all".to_owned(), |count| count.to_string());
        let design = proposal.design.join(" ");
        let benches = if proposal.testbenches.is_empty() { "none in Verilog" } else { &proposal.testbenches.join(" ") };
        let test = proposal.describe_tests().unwrap_or("none found; press c to give the command".to_owned());
        lines.extend([
            offer("f", format!("design     {design}")),
            offer("", format!("testbench  {benches}")),
            offer("c", format!("test       {test}")),
            offer("n", format!("mutants    {count}")),
            Line::default(),
            offer("enter", "try the tests in a sandbox, write the config, and start".to_owned()),
        ]);
    } else if state.failure.is_some() {
        lines.push(offer("f", "name the files to mutate".to_owned()));
    }
    lines.extend([offer("d", format!("unpack the demo into {}/ and run it", demo::FOLDER)), Line::default()]);
    lines.extend(match (&state.run, &state.failure) {
        (Some(run), _) => text::wrap(
            &format!("» {}; esc cancels", super::describe_phase(run.phase, run.started)),
            width,
            theme.accent,
        ),
        (None, Some(failure)) => text::wrap(failure, width, theme.warning),
        (None, None) if setup.proposal.is_none() => text::wrap("Looking for Verilog…", width, Style::new()),
        (None, None) => Vec::new(),
    });
    lines
}

/// Returns the text's area and its lines, and the area left for the log.
pub fn layout(state: &State, setup: &Setup) -> (Rect, Vec<Line<'static>>, Rect) {
    let area = state.ui.areas.body.inner(Margin::new(2, 1));
    let lines = lines(state, setup, area.width.into());
    let used = (lines.len() as u16).min(area.height);
    (area, lines, Rect { y: area.y + used, height: area.height - used, ..area })
}

pub fn draw(state: &State, setup: &Setup, buffer: &mut Buffer) {
    Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(state.ui.theme.focus)
        .title(" Set up ")
        .render(state.ui.areas.body, buffer);
    let (area, lines, rest) = layout(state, setup);
    text::put_lines(buffer, area, &lines);
    logs::draw_log(&state.ui, &setup.log, false, rest, buffer);
}
