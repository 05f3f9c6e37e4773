//! Boogie's output, with the verdict and its grounds above it.

use ratatui::text::Line;

use super::State;
use super::list::{outcomes, sign};
use crate::mutant::MutantId;
use crate::report::robustness::wording;
use crate::robustness::{Confirmation, Minimality, StudyVerdict, VariantTrial};
use crate::tools::text::counted;
use crate::tui::panes::logs;
use crate::tui::text::{self, Lines};
use crate::tui::ui::log::Log;

pub const NAMES: [&str; 2] = ["Boogie", "Original"];

#[derive(Debug, Default)]
pub struct LogPages {
    /// Whether the pane shows the original's log, whatever is selected.
    pub of_original: bool,
    /// The log of a finished run. Its key is the program's id, its number of runs, and whether the last run failed.
    pub stored: Option<((MutantId, usize, bool), Log)>,
}

impl State {
    /// Returns the program whose log shows.
    pub(super) fn followed(&self) -> Option<&VariantTrial> {
        if self.logs.of_original { Some(self.study.as_ref()?.original()) } else { self.selected() }
    }

    /// Returns the output of the worker that is verifying the followed program. Until the program has run, any busy
    /// worker's output is all there is to watch.
    pub(super) fn live_log(&self) -> Option<&Log> {
        let busy =
            || self.workers.iter().find(|worker| !worker.programs.is_empty()).filter(|_| self.logs.stored.is_none());
        self.worker_on(self.followed()?.variant.id).or_else(busy).map(|worker| &worker.log)
    }

    pub(super) fn refresh_log(&mut self) {
        let wanted = self.followed().and_then(|trial| {
            let text = trial.failure.as_ref().map(|(_, log)| log).or(trial.runs.last().map(|run| &run.log))?;
            Some(((trial.variant.id, trial.runs.len(), trial.failure.is_some()), text))
        });
        if wanted.map(|(key, _)| key) != self.logs.stored.as_ref().map(|(key, _)| *key) {
            self.logs.stored = wanted.map(|(key, text)| (key, Log::of(text.as_bytes())));
        }
        logs::refresh(self, self.followed().map(|trial| trial.variant.id), false);
    }
}

pub fn heading(state: &State, width: usize) -> Lines {
    let theme = &state.ui.theme;
    let mut lines = Lines::new();
    let Some(trial) = state.followed() else { return lines };
    let mut add = |text: &str, style| lines.extend(text::wrap(text, width, style));
    let (id, verdict) = (trial.variant.id, trial.verdict());
    let mark = sign(verdict, theme);
    let says = |words: &str| format!("{} {}: {words}", mark.content, verdict.word());
    match (verdict, &trial.failure) {
        _ if state.worker_on(id).is_some() => add("» running", theme.accent),
        _ if trial.variant.chain.is_empty() && trial.runs.is_empty() => add("The original", theme.faint),
        _ if trial.variant.chain.is_empty() => {
            add(&format!("The original: {}, after {}", outcomes(trial), counted(trial.runs.len(), "run")), theme.faint)
        }
        (_, Some((cause, _))) => add(&format!("! error: {cause}"), theme.warning),
        (StudyVerdict::Pending, _) if !trial.differences.is_empty() => {
            add(&says("it differs, which is being confirmed"), mark.style)
        }
        (StudyVerdict::Pending, _) if state.urgent.contains(&id) => add(&says("it is next"), mark.style),
        (StudyVerdict::Pending, _) if state.live_log().is_some() => {
            add(&says("this is another program's output"), mark.style)
        }
        (StudyVerdict::Pending, _) => add(&says("r verifies it now"), mark.style),
        (StudyVerdict::Same, _) => add(&says(&format!("{}, as in the original", outcomes(trial))), mark.style),
        _ => {}
    }
    for witness in &trial.witnesses {
        let verdict = if witness.variant.drops_trigger() { StudyVerdict::Trigger } else { StudyVerdict::Changed };
        let (mark, rewrites) = (sign(verdict, theme), counted(witness.variant.chain.len(), "rewrite"));
        let minimality = match witness.minimality {
            Minimality::NotShrunk if state.urgent.contains(&id) => "shrinking…".to_owned(),
            Minimality::NotShrunk => format!("{rewrites}; x shrinks it"),
            Minimality::Fewest | Minimality::Irreducible => format!("shrunk to {rewrites}"),
        };
        add(&format!("{} {}: {} ({minimality})", mark.content, verdict.word(), witness.difference), mark.style);
    }
    if let Some(cure) = state.cure_in(trial) {
        add(&format!("A cure. {} Y copies the command that applies it.", wording::gain(cure)), theme.caught);
    }
    for difference in &trial.differences {
        match difference.confirmation {
            Confirmation::OriginalVaries => {
                add(&format!("~ {difference}, but the original varies by itself"), theme.warning)
            }
            Confirmation::Unconfirmed => add(&format!("? {difference}, but not when it ran again"), theme.faint),
            Confirmation::Suspected | Confirmation::Confirmed => {}
        }
    }
    let own = trial.witnesses.iter().find(|witness| witness.variant.id == id);
    lines.extend(own.map(|witness| Line::styled(format!("$ {}", witness.command), theme.faint)));
    lines
}
