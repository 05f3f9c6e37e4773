//! Draws the whole screen: the header, a tab's panes, the status line, the key bar and an overlay.

pub mod overlay;

use crossterm::event::{Event, MouseButton, MouseEventKind};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use unicode_width::UnicodeWidthStr;

use super::keys::{self, KeyAction};
use super::tab::Tab;
use super::text::Pen;
use super::ui::MessageKind;
use super::ui::overlay::Overlay;

const TITLE: &str = " bitmoth ";

/// Draws a frame. `names` lists all tabs, for the header.
pub fn screen<T: Tab>(tab: &T, names: &[&str], buffer: &mut Buffer) {
    let (ui, area) = (tab.ui(), buffer.area);
    buffer.set_style(area, ui.theme.text);
    // The terminal can shrink before we are told.
    if area.width < ui.size.width || area.height < ui.size.height {
        return;
    }
    header(tab, names, buffer);
    tab.draw(buffer);
    if !matches!(ui.overlay, Some(Overlay::Prompt(..))) {
        status(tab, buffer);
    }
    key_bar(tab, buffer);
    ui.overlay.iter().for_each(|overlay| overlay::draw(tab, overlay, buffer));
}

fn labels(names: &[&str]) -> Vec<String> {
    names.iter().zip(1..).map(|(name, number)| format!(" {number} {name} ")).collect()
}

/// If `event` is a click on a tab's name, returns that tab's position.
pub fn tab_clicked(names: &[&str], event: &Event) -> Option<usize> {
    let click = event.as_mouse_event().filter(|mouse| mouse.kind == MouseEventKind::Down(MouseButton::Left))?;
    let mut rest = usize::from(click.column).checked_sub(TITLE.len()).filter(|_| click.row == 0)?;
    labels(names).iter().position(|label| rest.checked_sub(label.len()).map(|less| rest = less).is_none())
}

fn header<T: Tab>(tab: &T, names: &[&str], buffer: &mut Buffer) {
    let (theme, area, labels) = (&tab.ui().theme, tab.ui().areas.header, labels(names));
    let mut pen = Pen::new(buffer, area, 0);
    pen.write(TITLE, theme.accent);
    for (label, name) in labels.iter().zip(names) {
        pen.write(label, if *name == T::NAME { theme.title.patch(theme.selection) } else { theme.faint });
    }
    let (about, used) = (tab.header_info(), TITLE.len() + labels.concat().len() + 1);
    let width = (about.width() as u16).min(area.width.saturating_sub(used as u16));
    Pen::new(buffer, Rect { x: area.right() - width, width, ..area }, 0).line(&about);
}

fn status<T: Tab>(tab: &T, buffer: &mut Buffer) {
    let (ui, theme) = (tab.ui(), &tab.ui().theme);
    let (text, style) = match &ui.message {
        Some((MessageKind::Info | MessageKind::Retest { any_died: false }, text)) => (text.clone(), Style::new()),
        Some((MessageKind::Success | MessageKind::Retest { .. }, text)) => (text.clone(), theme.caught.bold()),
        Some((MessageKind::Warning, text)) => (format!("warning: {text}"), theme.warning),
        Some((MessageKind::Error, text)) => (text.clone(), theme.missed),
        None => (tab.status().unwrap_or_default(), theme.faint),
    };
    Pen::new(buffer, ui.areas.status, 0).write(" ", style).write(&text, style);
}

/// Draws the keys that matter most here, as many as fit. Help and quit are always kept.
fn key_bar<T: Tab>(tab: &T, buffer: &mut Buffer) {
    let (ui, here) = (tab.ui(), tab.scope());
    let (theme, area) = (&ui.theme, ui.areas.keys);
    let offered = keys::groups(T::KEYS).flat_map(|(_, bindings)| bindings).filter_map(|binding| {
        let ((rank, label), key) = (binding.bar?, binding.keys.split(' ').next()?);
        let label = if let KeyAction::Own(action) = binding.action { tab.label(action, label)? } else { label };
        (binding.scope.covers(here) && keys::action_for(T::KEYS, key, here) == Some(binding.action))
            .then_some((rank, key, label))
    });
    let (mut shown, hint): (Vec<_>, _) = match &ui.overlay {
        Some(Overlay::Prompt(prompt)) => (vec![(0, "enter", "accept"), (1, "esc", "cancel")], prompt.hint),
        Some(Overlay::Menu(menu)) if menu.yes().is_some() => {
            (vec![(0, "y", "yes"), (1, "n", "no"), (2, "enter", "choose")], "")
        }
        Some(Overlay::Menu(_)) => (vec![(0, "enter", "choose"), (1, "esc", "cancel")], ""),
        Some(Overlay::Help(_)) => (vec![(0, "↓↑", "scroll"), (1, "esc", "close")], ""),
        None => (offered.collect(), ""),
    };
    shown.sort_unstable();
    let width = |(_, key, label): &(u8, &str, &str)| key.width() + label.width() + 3;
    while shown.len() > 2 && shown.iter().map(width).sum::<usize>() > area.width.into() {
        shown.remove(shown.len() - 3);
    }
    let mut pen = Pen::new(buffer, area, 0);
    for (_, key, label) in shown {
        pen.write(" ", Style::new()).write(key, theme.accent).write(&format!(" {label} "), Style::new());
    }
    pen.write(if hint.is_empty() { "" } else { " " }, theme.faint).write(hint, theme.faint);
}
