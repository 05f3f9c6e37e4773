//! The page that shows what each test is worth.

use std::sync::Arc;

use crate::campaign::Worth;
use crate::engine::Loaded;
use crate::report::worth;
use crate::tui::campaign::State;
use crate::tui::tab::Tab;
use crate::tui::text::{self, Lines};
use crate::tui::ui::layout::Pane;
use crate::tui::ui::log::Log;

/// The columns after a test's name take about this many characters, with the start of a remark.
const FIGURES_WIDTH: usize = 42;

#[derive(Debug, Default)]
pub struct RegressionPage {
    /// The results have been worked through since they were last loaded, or that is under way.
    pub is_asked_for: bool,
    worth: Option<Worth>,
    /// The table is laid out for a pane of this width.
    table: Option<(usize, Log)>,
}

impl RegressionPage {
    pub fn log(&self) -> Option<&Log> {
        self.table.as_ref().map(|(_, log)| log)
    }
}

impl State {
    pub(in crate::tui::campaign) fn refresh_regression(&mut self) {
        let (width, page) = (self.ui.width(Pane::Logs), &mut self.logs.regression);
        if let Some(tests) = page.worth.as_ref().filter(|_| page.table.as_ref().is_none_or(|(laid, _)| *laid != width))
        {
            let mut table = Vec::new();
            // Writing to memory cannot fail.
            let _ = worth::write_table(tests, width.saturating_sub(FIGURES_WIDTH).max(16), &mut table);
            let lines = String::from_utf8_lossy(&table);
            // The sentences below the table are wrapped, and its rows and the commands scroll sideways.
            let (rows, below) = lines.split_at(lines.find("\n\n").unwrap_or(lines.len()));
            let wrapped = |line: &str| match line.starts_with(' ') || line.is_empty() {
                true => vec![line.to_owned()],
                false => Vec::from_iter(
                    text::wrap(line, width.saturating_sub(2), Default::default()).iter().map(ToString::to_string),
                ),
            };
            let below = Vec::from_iter(below.lines().flat_map(wrapped)).join("\n");
            page.table = Some((width, Log::of(format!("{rows}{below}").as_bytes())));
        }
        let Some(Loaded { project, status, .. }) = self.loaded.as_ref().filter(|_| !page.is_asked_for) else { return };
        let (project, status) = (Arc::clone(project), Arc::clone(status));
        page.is_asked_for = true;
        let shown = Arc::as_ptr(&status) as usize;
        self.compute(
            move || Worth::of(&project, &status),
            move |state, worth| {
                if state.loaded.as_ref().is_some_and(|loaded| Arc::as_ptr(&loaded.status) as usize == shown) {
                    (state.logs.regression.worth, state.logs.regression.table) = (Some(worth), None);
                }
            },
        );
    }
}

pub fn heading(state: &State, width: usize) -> Lines {
    let theme = &state.ui.theme;
    match &state.logs.regression.worth {
        None => text::wrap("» working out what each test catches", width, theme.accent),
        Some(_) if state.run.is_some() => {
            text::wrap("» this is from before the run, and follows at its end", width, theme.accent)
        }
        Some(tests) => {
            let notes = worth::notes(tests, "M finds them").into_iter().enumerate();
            notes
                .flat_map(|(at, note)| text::wrap(&note, width, if at == 0 { theme.title } else { theme.warning }))
                .collect()
        }
    }
}
