//! The list of mutants: grouped by file, survivors first.

use std::collections::HashSet;

use ratatui::buffer::Buffer;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::State;
use super::query::Query;
use super::table::{Mark, MutantTable};
use crate::mutant::{DiagnosisKind, MutantId, Origin};
use crate::tui::panes::list;
use crate::tui::text;
use crate::tui::ui::layout::{Pane, Scroll};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ListRow {
    /// A position in [`MutantTable::files`], with the numbers of its survivors and mutants that pass the filter.
    File { number: u32, missed: u32, shown: u32 },
    /// A position in the table's entries.
    Mutant(u32),
}

/// A file or a mutant, identified by name so that the selection stays put while rows move.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ListItem {
    File(String),
    Mutant(MutantId),
}

#[derive(Debug, Default)]
pub struct MutantList {
    pub rows: Vec<ListRow>,
    pub scroll: Scroll,
    pub item: Option<ListItem>,
    pub query: Query,
    pub folded: HashSet<String>,
    shown: usize,
}

impl MutantList {
    pub fn selected(&self) -> Option<MutantId> {
        match self.item {
            Some(ListItem::Mutant(id)) => Some(id),
            _ => None,
        }
    }

    /// Rebuilds the rows. The selection keeps its place on the screen. With `keep`, the selected mutant stays listed
    /// even if the filter excludes its new verdict.
    pub fn rebuild(&mut self, table: &MutantTable, keep: bool) {
        let selected = self.selected().and_then(|id| table.position(id));
        let kept = selected.filter(|&position| keep && self.query.matches_text(position));
        self.rows.clear();
        self.shown = 0;
        let mut groups: [Vec<ListRow>; Mark::ALL.len()] = Default::default();
        for (number, file) in table.files.iter().enumerate() {
            let is_shown =
                |&position: &usize| Some(position) == kept || self.query.accepts(position, table.facts[position]);
            for position in file.range.clone().filter(is_shown) {
                groups[table.facts[position].mark as usize].push(ListRow::Mutant(position as u32));
            }
            let count = groups.iter().map(Vec::len).sum::<usize>();
            self.shown += count;
            self.rows.extend((count > 0).then_some(ListRow::File {
                number: number as u32,
                missed: groups[Mark::Survived as usize].len() as u32,
                shown: count as u32,
            }));
            let is_open = !self.folded.contains(file.source.path());
            groups.iter_mut().for_each(|group| self.rows.extend(group.drain(..).filter(|_| is_open)));
        }
        let is_chosen = |row: &ListRow| match (*row, &self.item) {
            (ListRow::File { number, .. }, Some(ListItem::File(path))) => {
                table.files[number as usize].source.path() == path
            }
            (ListRow::Mutant(position), _) => Some(position as usize) == selected,
            _ => false,
        };
        let on_screen = self.scroll.cursor.saturating_sub(self.scroll.top);
        let may_jump = !keep || self.item.is_none();
        let first_mutant = || self.rows.iter().position(|row| matches!(row, ListRow::Mutant(_))).filter(|_| may_jump);
        let cursor = self.rows.iter().position(is_chosen).or_else(first_mutant).unwrap_or(self.scroll.cursor);
        self.scroll.cursor = cursor.min(self.rows.len().saturating_sub(1));
        self.scroll.top = self.scroll.cursor.saturating_sub(on_screen);
        self.select_at_cursor(table);
    }

    pub fn select_at_cursor(&mut self, table: &MutantTable) {
        self.item = self.rows.get(self.scroll.cursor).map(|row| match *row {
            ListRow::File { number, .. } => ListItem::File(table.files[number as usize].source.path().to_owned()),
            ListRow::Mutant(position) => ListItem::Mutant(table.status.entries[position as usize].mutant.id),
        });
    }

    /// Selects the entry at `position`, unfolding its file and lifting a filter that hides it.
    pub fn select(&mut self, position: usize, table: &MutantTable, height: usize) {
        self.folded.remove(table.files[table.file_of(position)].source.path());
        if !self.query.matches_text(position) {
            self.query = Query::new("", table);
        }
        let top = self.scroll.top;
        self.item = Some(ListItem::Mutant(table.status.entries[position].mutant.id));
        self.rebuild(table, true);
        self.scroll.top = top;
        self.scroll.jump(self.scroll.cursor, height);
    }

    /// Returns the position of the file that the cursor is in.
    pub fn file(&self, table: &MutantTable) -> Option<usize> {
        self.rows.get(self.scroll.cursor).map(|row| match *row {
            ListRow::File { number, .. } => number as usize,
            ListRow::Mutant(position) => table.file_of(position as usize),
        })
    }

    /// Folds or unfolds the cursor's file. `None` toggles it.
    pub fn fold(&mut self, table: &MutantTable, folded: Option<bool>) {
        let Some(path) = self.file(table).map(|file| table.files[file].source.path().to_owned()) else { return };
        if folded.unwrap_or(!self.folded.contains(&path)) {
            self.folded.insert(path.clone());
            self.item = Some(ListItem::File(path));
        } else {
            self.folded.remove(&path);
        }
        self.rebuild(table, true);
    }
}

pub fn draw(state: &State, buffer: &mut Buffer) {
    let (theme, table, list) = (&state.ui.theme, &state.table, &state.list);
    let survivors = table.facts.iter().filter(|facts| facts.mark == Mark::Survived);
    let count = match list.query.text.trim() {
        "" => Span::styled(format!("  survivors {}/{}", survivors.count(), table.tally.total), theme.faint),
        text => Span::styled(format!("  {}/{} {text}", list.shown, table.tally.total), theme.warning),
    };
    let hint = match (&state.loaded, table.facts.is_empty()) {
        (None, _) => "Reading the project…",
        (_, true) => "No mutants yet. Press s to make and run them, or m only to make them.",
        (_, false) => "No mutant matches. Press esc to clear the filter.",
    };
    let (title, area) =
        (Line::from(vec![Span::styled("Mutants", theme.title), count]), state.ui.areas.inner(Pane::Mutants));
    let is_wide = area.width >= 44;
    let pane = list::ListPane { title, rows: &list.rows, scroll: list.scroll, hint };
    pane.draw(&state.ui, buffer, |pen, row, is_selected| match *row {
        ListRow::File { number, missed, shown } => {
            let file = &table.files[number as usize];
            let counts = format!(" {}{missed}", Mark::Survived.sign());
            let total = format!("/{shown}");
            let room = usize::from(area.width).saturating_sub(3 + counts.chars().count() + total.len());
            pen.write(if list.folded.contains(file.source.path()) { "▸ " } else { "▾ " }, theme.faint);
            pen.write(&format!("{:room$}", text::elide_start(file.source.path(), room)), theme.title);
            pen.write(&counts, if missed > 0 { theme.missed } else { theme.faint }).write(&total, theme.faint);
        }
        ListRow::Mutant(position) => {
            let (facts, mutant) = (table.facts[position as usize], &table.status.entries[position as usize].mutant);
            let digits = mutant.source.line_count().max(1).ilog10() as usize + 1;
            let (activity, style) = match (state.is_running(mutant.id), facts.stale) {
                (true, _) => ("»", theme.accent),
                (false, true) => ("?", theme.faint),
                (false, false) => (" ", theme.faint),
            };
            pen.write(if is_selected { "▌" } else { " " }, theme.accent);
            pen.write(facts.mark.sign(), if facts.stale { theme.faint } else { facts.mark.style(theme) })
                .write(activity, style);
            let line = facts.line.map(|line| line.to_string()).unwrap_or_default();
            pen.write(&format!("{line:>digits$} "), theme.faint);
            let style = if facts.mark <= Mark::Error { Style::new() } else { theme.faint };
            let finding = table.status.entries[position as usize].diagnosis().map(|diagnosis| diagnosis.finding);
            let tag = finding.filter(|_| facts.mark == Mark::Survived).map_or("", tag);
            let tag = if table.status.entries[position as usize].is_waiver_outgrown() { "outgrown " } else { tag };
            let tag = if facts.is_inconclusive { "inconclusive " } else { tag };
            // For a model's mutant, its description says more than its category and its many changed lines.
            if mutant.origin == Origin::Model {
                pen.write(tag, theme.warning).write(&mutant.description, style);
            } else {
                pen.write(&format!("{:1$} ", mutant.kind, if is_wide { 10 } else { 0 }), theme.data_type);
                pen.write(tag, theme.warning).write(&mutant.summary(), style);
            }
        }
    });
}

/// Returns the short label of a diagnosis in a row of the list.
fn tag(finding: DiagnosisKind) -> &'static str {
    match finding {
        DiagnosisKind::NotDetected => "not checked ",
        DiagnosisKind::NotActivated => "not reached ",
        DiagnosisKind::NotPropagated => "stays inside ",
        DiagnosisKind::Unknown | DiagnosisKind::Equivalent => "",
    }
}
