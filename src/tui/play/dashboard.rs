//! The steps left, the statuses, the reward's parts, and past episodes.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::State;
use crate::play::{CheckStatus, Criterion, Episode, GradingTool, MAX_STEPS, Reward, points};
use crate::tools::text::counted;
use crate::tui::panes::dashboard::{self, bar};
use crate::tui::text::Lines;

const CHART_ROWS: usize = 3;

fn reward(state: &State, episode: &Episode, width: usize) -> Lines {
    let (theme, progress) = (&state.ui.theme, &episode.progress);
    let so_far = || Reward::of(episode.task.spec.kind, &progress.checks, progress.steps);
    let reward = progress.reward.clone().unwrap_or_else(so_far);
    let row = |name: &str, status: Span<'static>, amount: Span<'static>| {
        let gap = width.min(32).saturating_sub(11 + status.width() + amount.width());
        Line::from(vec![Span::raw(format!("{name:11}")), status, Span::raw(" ".repeat(gap)), amount])
    };
    let mut lines = vec![match progress.reward {
        Some(_) => Line::styled(
            format!("reward {} in {}", points(reward.net()), counted(progress.steps as usize, "step")),
            theme.caught.bold(),
        ),
        None => {
            let left = MAX_STEPS - progress.steps;
            let label = format!("{} left ", counted(left as usize, "step"));
            let style = if left <= 3 { theme.missed } else { theme.accent };
            let gauge =
                bar(&state.ui, Some(f64::from(left) / f64::from(MAX_STEPS)), width.min(34).saturating_sub(14), style);
            [Span::styled(format!("{label:14}"), theme.title)].into_iter().chain(gauge).collect()
        }
    }];
    let status = |tool: GradingTool| match progress.checks[tool as usize].status {
        _ if state.is_running(tool) => Span::styled("» running", theme.accent),
        status @ CheckStatus::NotRun => Span::styled(tool.word_for(status), theme.faint),
        status @ CheckStatus::Pass => Span::styled(format!("✓ {}", tool.word_for(status)), theme.caught),
        status => Span::styled(format!("✗ {}", tool.word_for(status)), theme.missed),
    };
    for part in &reward.parts {
        let (name, status) = match part.name {
            Criterion::Compiles => ("compiles", Span::styled(if part.is_earned { "✓" } else { "" }, theme.caught)),
            Criterion::Lint => ("lint", status(GradingTool::Lint)),
            Criterion::Synthesis => ("synthesis", status(GradingTool::Synthesis)),
            Criterion::Simulation | Criterion::CatchesTheBug => ("simulation", status(GradingTool::Simulation)),
        };
        let amount = if part.paid() > 0 {
            Span::raw(format!("+{}", points(part.paid())))
        } else {
            Span::styled(format!("({})", points(part.worth)), theme.faint)
        };
        lines.push(row(name, status, amount));
    }
    lines.push(row("steps", Span::raw(progress.steps.to_string()), Span::raw(format!("-{}", points(progress.steps)))));
    lines
}

/// Draws a bar for each of the last episodes.
fn chart(state: &State, width: usize) -> Lines {
    let (scores, theme) = (&state.scores.scores, &state.ui.theme);
    let shown = &scores[scores.len().saturating_sub(width.saturating_sub(2) / 2)..];
    let row = |row: usize| {
        let bars = shown.iter().map(|score| {
            let style = if score.reward.earned() == 100 { theme.caught } else { theme.warning };
            Span::styled(format!("{} ", dashboard::bar_cell(score.reward.total(), CHART_ROWS, row)), style)
        });
        let axis = match row {
            0 => "0 ",
            _ if row == CHART_ROWS - 1 => "1 ",
            _ => "  ",
        };
        [Span::styled(axis, theme.faint)].into_iter().chain(bars).collect()
    };
    if shown.is_empty() { Vec::new() } else { (0..CHART_ROWS).rev().map(row).collect() }
}

pub fn columns(state: &State) -> Vec<Lines> {
    let width = dashboard::column_width(&state.ui);
    let summary = match state.playing() {
        Some(episode) => reward(state, episode, width),
        None => {
            let solved = state.library.tasks.iter().filter(|task| state.scores.has_solved(task.name())).count();
            let played = counted(state.scores.scores.len(), "episode");
            vec![
                Line::styled(format!("{solved} of {} solved", state.library.tasks.len()), state.ui.theme.title),
                Line::styled(format!("{played} played"), Style::new()),
            ]
        }
    };
    dashboard::columns(&state.ui, summary, [("Past episodes", chart(state, width), 1)])
}
