//! The Boogie dashboard: the share of mutants that change, by operator and by procedure, and what each proof costs.

use ratatui::text::{Line, Span};

use super::list::sign;
use super::{State, View};
use crate::report::robustness::wording;
use crate::robustness::{ChangeRate, ProcedureFigures, Study, StudyVerdict};
use crate::tui::panes::dashboard::{self, bar};
use crate::tui::text::{self, Lines};

/// The dashboard lists at most this many procedures, the most affected first.
const MAX_PROCEDURES: usize = 50;

fn summary(state: &State, study: &Study, width: usize) -> Lines {
    let (theme, share) = (&state.ui.theme, state.figures.overall);
    let mut rate = vec![Span::raw("changed "), Span::styled(format!("{} ", share.percent()), theme.title)];
    rate.extend(state.failure.is_some().then(|| Span::styled("stale ", theme.warning)).filter(|_| share.mutants > 0));
    let used = rate.iter().map(Span::width).sum();
    rate.extend(bar(&state.ui, share.fraction(), width.saturating_sub(used), theme.missed));

    let counts = StudyVerdict::ALL.into_iter().map(|verdict| (verdict, study.count(verdict)));
    let counts =
        counts.filter(|&(verdict, count)| count > 0 || matches!(verdict, StudyVerdict::Changed | StudyVerdict::Same));
    let counts = counts.map(|(verdict, count)| (sign(verdict, theme), format!("{count} {}", verdict.word())));
    [vec![Line::from(rate)], dashboard::counts(counts, width), activity(state, width)].concat()
}

fn activity(state: &State, width: usize) -> Lines {
    let (theme, open) = (&state.ui.theme, state.open_count());
    let (activity, style) = match &state.run {
        Some(_) if state.study.is_none() && open > 0 => (format!("{open} to go"), theme.accent),
        Some((_, throughput)) if throughput.remaining > 0 => {
            (format!("{} to go · {}", throughput.remaining, throughput.describe()), theme.accent)
        }
        Some((phase, _)) => (phase.describe().to_owned(), theme.accent),
        None if !state.urgent.is_empty() => ("verifying".to_owned(), theme.accent),
        None if state.failure.is_some() => ("stopped by an error".to_owned(), theme.missed),
        None if open > 0 => (format!("{open} to go; s starts"), theme.warning),
        None if matches!(state.view(), View::Folder(_)) => {
            ("idle · s verifies what has changed".to_owned(), theme.faint)
        }
        None => ("idle · watching for saves".to_owned(), theme.faint),
    };
    text::wrap(&activity, width, style)
}

fn brittle_proofs(state: &State, study: &Study, width: usize) -> Lines {
    let (theme, mut lines) = (&state.ui.theme, Lines::new());
    for brittle in state.figures.brittle.iter().take(MAX_PROCEDURES) {
        lines.extend(text::wrap(&brittle.proof.to_string(), width, theme.missed));
        let remarks = wording::remarks(study, brittle)
            .into_iter()
            .filter(|(label, _)| label.starts_with("Fails") || *label == "Sensitive to");
        lines.extend(remarks.flat_map(|(label, remark)| text::wrap(&format!("{label} {remark}"), width, theme.faint)));
    }
    lines
}

/// Returns a row with `name`, and then the share as a number and as a gauge.
fn row(state: &State, name: &str, share: ChangeRate, verdict: StudyVerdict, width: usize) -> Line<'static> {
    let (gauge, style) = ((width / 6).min(16), sign(verdict, &state.ui.theme).style);
    let count = format!(" {:>7}", format!("{}/{}", share.changed, share.mutants));
    let room = width.saturating_sub(gauge + 8 + count.len());
    let [changed, rest] = bar(&state.ui, share.fraction(), gauge, style);
    let text = Span::raw(format!("{:room$} {:>6} ", text::elide_start(name, room), share.percent()));
    Line::from(vec![text, changed, rest, Span::styled(count, state.ui.theme.faint)])
}

fn procedures(state: &State, width: usize) -> Lines {
    let theme = &state.ui.theme;
    let mut all: Vec<_> = state.figures.procedures.iter().collect();
    let interest = |tested: &ProcedureFigures| {
        (tested.share.changed, tested.varies, (1e6 * tested.of_limit.unwrap_or(0.0)) as u64)
    };
    all.sort_by_key(|tested| std::cmp::Reverse(interest(tested)));
    let lines = |tested: &ProcedureFigures| {
        let used = tested.of_limit.filter(|_| tested.is_close_to_its_limit());
        let warnings = used.map(|used| format!("takes up to {:.0}% of its limit", 100.0 * used)).into_iter();
        let warnings = warnings.chain(tested.varies.then(|| "the original varies by itself".to_owned()));
        let own = [
            row(state, &tested.name, tested.share, StudyVerdict::Changed, width),
            Line::styled(format!("  {} · {}", tested.original, tested.cost()), theme.faint),
        ];
        own.into_iter().chain(warnings.map(|warning| Line::styled(format!("  {warning}"), theme.warning)))
    };
    all.into_iter().take(MAX_PROCEDURES).flat_map(lines).collect()
}

pub fn columns(state: &State) -> Vec<Lines> {
    let (ui, width) = (&state.ui, dashboard::column_width(&state.ui));
    let study = match state.view() {
        View::Nothing => return Vec::new(),
        View::Faults(view) => return view.columns(ui, activity(state, width)),
        View::Folder(view) => return view.columns(ui, activity(state, width)),
        View::Rewrites(study) => study,
    };
    let operators = |apart: bool, verdict| {
        let rows = state.figures.operators.iter().filter(|(operator, ..)| operator.drops_trigger == apart);
        rows.map(|(operator, share, _)| row(state, operator.name, *share, verdict, width)).collect()
    };
    let is_busy = state.workers.iter().any(|worker| !worker.programs.is_empty());
    let activities = state.workers.iter().filter(|_| is_busy).map(|worker| {
        Some(match (study.position(*worker.programs.first()?), worker.programs.len()) {
            (_, count @ 2..) => format!("{count} programs in one process"),
            (Some(0), _) => "the original".to_owned(),
            (Some(position), _) => format!("mutant {}", position + 1),
            (None, _) => "a part of a chain".to_owned(),
        })
    });
    let recipe = format!("seed {} · {}", state.recipe.seed, super::actions::weights_text(&state.recipe));
    let notes = state.notes.iter().flat_map(|note| text::wrap(note, width, ui.theme.warning));
    let sections = [
        ("Brittle proofs", brittle_proofs(state, study, width), 0),
        ("Procedures · least / median / most", procedures(state, width), 0),
        ("Operators", operators(false, StudyVerdict::Changed), 1),
        ("Counted apart: a lost trigger", operators(true, StudyVerdict::Trigger), 1),
        ("Workers", dashboard::workers(ui, activities), 0),
        ("Weights", text::wrap(&recipe, width, ui.theme.faint).into_iter().chain(notes).collect(), 0),
    ];
    dashboard::columns(ui, summary(state, study, width), sections)
}
