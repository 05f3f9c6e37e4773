//! The list: the original, and then the mutants with their chains, findings first.

use ratatui::buffer::Buffer;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::State;
use crate::robustness::{Study, StudyVerdict, VariantTrial};
use crate::tools::boogie::BoogieOutcome;
use crate::tui::panes::list;
use crate::tui::theme::Theme;
use crate::tui::ui::layout::Scroll;

#[derive(Debug, Default)]
pub struct ProgramList {
    /// Each row is a position in the study's trials. The first row is the original program.
    pub rows: Vec<usize>,
    pub selected: usize,
    pub scroll: Scroll,
    /// Words that a mutant must all match.
    pub filter: String,
}

/// Each verdict has a sign of its own, so none depends on colour.
pub fn sign(verdict: StudyVerdict, theme: &Theme) -> Span<'static> {
    let style = match verdict {
        StudyVerdict::Changed => theme.missed,
        StudyVerdict::Error | StudyVerdict::Trigger | StudyVerdict::OriginalVaries => theme.warning,
        StudyVerdict::Unconfirmed | StudyVerdict::Pending => theme.faint,
        StudyVerdict::Same => theme.caught,
    };
    Span::styled(["✗", "!", "†", "~", "?", "·", "✓"][verdict as usize], style)
}

/// Summarises the last run, as in `9 verified, 1 failed`.
pub fn outcomes(trial: &VariantTrial) -> String {
    let proofs = trial.runs.last().map_or(&[][..], |run| &run.proofs);
    let counts = [BoogieOutcome::Verified, BoogieOutcome::Failed, BoogieOutcome::OutOfTime]
        .map(|outcome| (proofs.iter().filter(|proof| proof.outcome == outcome).count(), outcome));
    let parts: Vec<_> =
        counts.iter().filter(|(count, _)| *count > 0).map(|(count, outcome)| format!("{count} {outcome}")).collect();
    parts.join(", ")
}

impl ProgramList {
    pub fn matches(&self, trial: &VariantTrial) -> bool {
        let text = || {
            let procedures = trial.differences.iter().map(|difference| difference.proof.procedure.as_str());
            let words: Vec<_> =
                trial.variant.operators().into_iter().chain([trial.verdict().word()]).chain(procedures).collect();
            words.join(" ").to_lowercase()
        };
        self.filter.to_lowercase().split_whitespace().all(|word| text().contains(word))
    }

    /// Rebuilds the rows. The selection keeps its place on the screen, and stays listed even if the filter excludes it.
    pub fn rebuild(&mut self, study: &Study) {
        let is_shown =
            |&position: &usize| position == 0 || position == self.selected || self.matches(&study.trials[position]);
        self.rows = (0..study.trials.len()).filter(is_shown).collect();
        self.rows[1..].sort_by_cached_key(|&position| study.trials[position].verdict());
        let on_screen = self.scroll.cursor.saturating_sub(self.scroll.top);
        self.scroll.cursor = self.rows.iter().position(|&position| position == self.selected).unwrap_or(0);
        // A list that is scrolled to the top stays there, since findings arrive at the top.
        self.scroll.top = if self.scroll.top == 0 { 0 } else { self.scroll.cursor.saturating_sub(on_screen) };
    }
}

pub fn draw(state: &State, buffer: &mut Buffer) {
    let (theme, rows) = (&state.ui.theme, &state.list.rows);
    let count = state.study.as_ref().map(|study| {
        let total = study.mutants().len();
        match state.list.filter.trim() {
            "" => Span::styled(format!("  changed {}/{total}", study.count(StudyVerdict::Changed)), theme.faint),
            text => Span::styled(format!("  {}/{total} {text}", rows.len().saturating_sub(1)), theme.warning),
        }
    });
    let title = [Span::styled("Mutants", theme.title)].into_iter().chain(count).collect::<Line<'_>>();
    let hint = match (&state.file, &state.failure) {
        (Some(_), None) => "Reading the program…",
        _ => "No program is open. Press o to choose one, or the example.",
    };
    let pane = list::ListPane { title, rows, scroll: state.list.scroll, hint };
    pane.draw(&state.ui, buffer, |pen, &position, is_selected| {
        let Some(study) = &state.study else { return };
        let (trial, digits) = (&study.trials[position], study.trials.len().ilog10() as usize + 1);
        let is_running = state.worker_on(trial.variant.id).is_some() || state.urgent.contains(&trial.variant.id);
        let sign = if position == 0 { Span::raw(" ") } else { sign(trial.verdict(), theme) };
        pen.write(if is_selected { "▌" } else { " " }, theme.accent).write(&sign.content, sign.style);
        pen.write(if is_running { "»" } else { " " }, theme.accent)
            .write(&format!("{:>digits$} ", position + 1), theme.faint);
        if position == 0 {
            pen.write("original ", theme.title).write(&outcomes(trial), theme.faint);
            return;
        }
        pen.write(&trial.variant.operators().join(","), theme.data_type);
        pen.write(&trial.variant.solver_seed().map(|seed| format!(" {seed}")).unwrap_or_default(), theme.data_type);
        pen.write(if state.cure_in(trial).is_some() { " cure" } else { "" }, theme.caught);
        if let Some(witness) = trial.witnesses.first() {
            if witness.variant.id != trial.variant.id {
                pen.write(" ⇒ ", theme.faint).write(&witness.variant.operators().join(","), theme.data_type);
            }
            pen.write(&format!(" {}", witness.difference), Style::new());
        }
    });
}
