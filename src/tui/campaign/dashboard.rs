//! The campaign's dashboard: the kill rate, the workers, the weak spots and the history.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::logs::why::DiagnosisProgress;
use super::table::Mark;
use super::{State, describe_phase};
use crate::campaign::{Activity, Phase};
use crate::mutant::Tally;
use crate::report;
use crate::tools::Inspector;
use crate::tools::text::counted;
use crate::tui::panes::dashboard::{self, bar};
use crate::tui::text::{self, Lines};
use crate::tui::ui::Ui;
use crate::tui::ui::layout::Pane;

/// Returns the lines at the top of the dashboard, which always show.
fn summary(state: &State, width: usize) -> Lines {
    let (theme, table) = (&state.ui.theme, &state.table);
    let tally = table.settled.filter(|_| table.stale > 0).unwrap_or(table.tally);
    let mut rate = vec![Span::raw("kill rate "), Span::styled(format!("{} ", tally.percent()), theme.title)];
    let is_stale = table.stale > 0 || state.failure.is_some() && tally.kill_rate().is_some();
    rate.extend(is_stale.then(|| Span::styled("stale ", theme.warning)));
    let used = rate.iter().map(Span::width).sum();
    rate.extend(bar(&state.ui, tally.kill_rate(), width.saturating_sub(used), theme.caught));

    let mut lines = vec![Line::from(rate)];
    lines.extend(text::wrap(&tally.left_out_text(), width, theme.faint));
    let counts = [(Mark::Killed, tally.killed), (Mark::Survived, tally.missed()), (Mark::Timeout, tally.timeout)]
        .map(|(mark, count)| (Span::styled(mark.sign(), mark.style(theme)), format!("{count} {}", mark.word())));
    lines.extend(dashboard::counts(counts, width));
    lines.extend(
        (tally.inconclusive > 0).then(|| Line::styled(format!("{} inconclusive", tally.inconclusive), theme.warning)),
    );
    let (activity, style) = match &state.run {
        Some(run) if state.paused => (format!("paused · {} to go", run.throughput.remaining), theme.warning),
        Some(run) if run.phase == Phase::Judging => {
            (format!("{} to go · {}", run.throughput.remaining, run.throughput.describe()), theme.accent)
        }
        Some(run) => (describe_phase(run.phase, run.started), theme.accent),
        None if state.explaining.is_some() => (state.explaining.iter().map(activity).collect(), theme.accent),
        None if state.failure.is_some() => ("stopped by an error; b shows it".to_owned(), theme.missed),
        None if state.loaded.is_none() => ("reading the project".to_owned(), theme.accent),
        None if table.tally.pending + table.tally.error > 0 => {
            (format!("{} to go; s starts", table.tally.pending + table.tally.error), theme.warning)
        }
        None => ("idle · watching for saves".to_owned(), theme.faint),
    };
    lines.extend(text::wrap(&activity, width, style));
    if table.outgrown > 0 {
        let note = format!("{} outgrown; /outgrown lists them", counted(table.outgrown, "waiver"));
        lines.extend(text::wrap(&note, width, theme.warning));
    }
    let jobs = state.run.as_ref().and(state.jobs.as_ref());
    lines.extend(jobs.into_iter().flat_map(|jobs| text::wrap(jobs, width, style)));
    if let Some((part, interval)) = state.measurement.sample.zip(report::interval(&state.measurement, &tally)) {
        let population = part.population;
        lines.extend(text::wrap(&format!("of all {population}: {interval}, with 95% confidence"), width, theme.faint));
    }
    let gaps = state.loaded.as_ref().and_then(|loaded| state.measurement.not_covered(&loaded.project.config.left_out));
    lines.extend(
        gaps.into_iter().flat_map(|gaps| text::wrap(&format!("not in the rate: {gaps}"), width, theme.warning)),
    );
    lines.extend(super::model::summary(state, width));
    lines
}

fn workers(state: &State) -> Lines {
    let place = |id| match state.table.entry(id) {
        Some(entry) => format!("{} {}", entry.mutant.location(), entry.mutant.kind),
        None => String::new(),
    };
    let describe = |activity: Activity| match activity {
        Activity::Baseline => "the baseline".to_owned(),
        Activity::Check => "checking the set-up".to_owned(),
        Activity::Mutant(id) => place(id),
        Activity::Diagnosis(id) => format!("explaining {}", place(id)),
        Activity::Proof(id, step) => format!("proving {}: {step}", place(id)),
        Activity::Inspection(Inspector::Lint, id) => format!("lint {}", place(id)),
        Activity::Inspection(Inspector::Synthesis, id) => format!("synthesis {}", place(id)),
    };
    let is_busy = state.run.is_some() && state.jobs.is_none() || state.workers.iter().any(Option::is_some);
    dashboard::workers(&state.ui, state.workers.iter().filter(|_| is_busy).map(|activity| activity.map(describe)))
}

/// Lists the files or types with the lowest kill rate, among those that have a survivor.
fn weakest<'t>(tallies: impl Iterator<Item = (&'t str, &'t Tally)>, limit: usize, width: usize, ui: &Ui) -> Lines {
    let theme = &ui.theme;
    let mut weak: Vec<_> = tallies.filter(|(_, tally)| tally.missed() > 0).collect();
    weak.sort_by(|(_, left), (_, right)| left.kill_rate().unwrap_or(0.0).total_cmp(&right.kill_rate().unwrap_or(0.0)));
    let gauge = (width / 6).min(16);
    let names = width.saturating_sub(gauge + 13);
    let line = |(name, tally): (&str, &Tally)| {
        let [caught, rest] = bar(ui, tally.kill_rate(), gauge, theme.caught);
        let missed = Span::styled(format!(" {}{}", Mark::Survived.sign(), tally.missed()), theme.missed);
        let label = Span::raw(format!("{:names$} {:>5} ", text::elide_start(name, names), tally.percent()));
        Line::from(vec![label, caught, rest, missed])
    };
    weak.into_iter().take(limit).map(line).collect()
}

/// Draws a bar for each finished run, on an axis that starts just under the lowest kill rate.
fn history(state: &State, width: usize, height: usize) -> Lines {
    let (theme, runs) = (&state.ui.theme, &state.table.status.past_runs);
    let recent = &runs[runs.len().saturating_sub(width.saturating_sub(6) / 3)..];
    let rates: Vec<_> = recent.iter().filter_map(|run| run.tally.kill_rate()).map(|rate| 100.0 * rate).collect();
    let Some(lowest) = rates.iter().copied().reduce(f64::min) else { return Vec::new() };
    let floor = (((lowest - 1.0) / 10.0).floor() * 10.0).max(0.0);
    let row = |level: usize| {
        let label = match level {
            _ if level == height - 1 => "100% ┤".to_owned(),
            0 => format!("{floor:>3}% ┤"),
            _ => "     │".to_owned(),
        };
        let cell = |rate: &f64| dashboard::bar_cell((rate - floor) / (100.0 - floor), height, level);
        let bars: String = rates.iter().map(|rate| cell(rate).repeat(2) + " ").collect();
        Line::from(vec![Span::styled(label, theme.faint), Span::styled(bars, theme.caught)])
    };
    (0..height).rev().map(row).collect()
}

/// Returns the pane's content, in as many columns as fit.
pub fn columns(state: &State) -> Vec<Lines> {
    let (theme, table, ui) = (&state.ui.theme, &state.table, &state.ui);
    let (area, width) = (ui.areas.inner(Pane::Dashboard), dashboard::column_width(ui));
    let (limit, chart) = if area.height > 30 { (12, 10) } else { (4, 4) };
    let orphans =
        table.status.orphans.iter().map(|waiver| {
            format!("the waiver {} has no mutant any more: {} in {}", waiver.id, waiver.change, waiver.file)
        });
    let warnings = orphans.chain(state.warnings.iter().cloned()).take(100);
    let notes = warnings.flat_map(|note| text::wrap(&note, width, theme.warning));
    let [files, kinds] =
        table.settled_parts.each_ref().map(|parts| parts.iter().map(|(name, tally)| (name.as_str(), tally)));
    let groups =
        if state.explaining.is_some() { "Best groups so far; o opens one" } else { "Best groups; o opens one" };
    let mut sections = [
        ("Workers", workers(state), 0),
        (groups, best_groups(state, limit.min(6), width), 0),
        ("Weakest files", weakest(files, limit, width, ui), 1),
        ("Weakest types", weakest(kinds, limit, width, ui), 1),
        ("Kill rate over past runs", history(state, width, chart), 0),
        ("Warnings", notes.collect(), 1),
    ];
    // A long list of workers would push all else out of sight.
    if state.workers.len() > 4 {
        sections[..5].rotate_left(1);
    }
    dashboard::columns(ui, summary(state, width), sections)
}

fn best_groups(state: &State, limit: usize, width: usize) -> Lines {
    let lines =
        state.table.causes.iter().take(limit).map(|(cause, count)| format!("{}{count} {cause}", Mark::Survived.sign()));
    lines.flat_map(|line| text::wrap(&line, width, Style::new())).collect()
}

fn activity(progress: &DiagnosisProgress) -> String {
    match progress.phase {
        Phase::Diagnosing => format!("explaining {}", counted(progress.left, "survivor")),
        phase => describe_phase(phase, progress.started),
    }
}
