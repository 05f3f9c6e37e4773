//! The source pane, with the tab's marks in the gutter and the selected mutant as an inline diff.

use std::collections::HashMap;

use ratatui::buffer::Buffer;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::report::highlight::{BLOCK_LINES, Colours, SyntaxClass};
use crate::report::inline_diff::MarkedLine;
use crate::report::{highlight, inline_diff};
use crate::tui::text::{self, Pen};
use crate::tui::theme::Theme;
use crate::tui::ui::Ui;
use crate::tui::ui::layout::Pane;
use crate::tui::ui::source::SourceRow;

/// Draws the pane. `gutter` returns a line's mark, in up to three columns.
pub fn draw(ui: &Ui, note: &str, buffer: &mut Buffer, gutter: impl Fn(u32) -> Option<(String, Style)>) {
    let (theme, view) = (&ui.theme, &ui.source);
    let Some(source) = &view.source else {
        super::frame(ui, Pane::Source, &Line::styled("Source", theme.title), "", buffer);
        return;
    };
    let room = usize::from(ui.areas.inner(Pane::Source).width).saturating_sub(10);
    let title = Line::from(vec![
        Span::styled(text::elide_start(source.path(), room), theme.title),
        Span::styled(format!(":{}", view.line()), theme.faint),
    ]);
    let area = super::frame(ui, Pane::Source, &title, note, buffer);

    let mut diffs: HashMap<usize, (Vec<MarkedLine>, Vec<MarkedLine>)> = HashMap::new();
    // A caret can stand on trailing space, or on the line's end, which is drawn as a space.
    let shown: fn(&str) -> &str = if view.caret.is_some() { |text| text } else { str::trim_end };
    let (digits, uncoloured) = (view.digits(), Colours::new());
    // Each kind of row has a sign, a background, and a style for the words that changed.
    let added = (Span::styled("+", theme.caught), theme.added, theme.added_word);
    let removed = (Span::styled("-", theme.missed), theme.removed, theme.removed_word);
    let unchanged = (Span::raw(" "), Style::new(), Style::new());
    for (index, row) in (view.scroll.top..view.rows()).take(area.height.into()).enumerate() {
        let mut diff =
            |hunk: usize| diffs.entry(hunk).or_insert_with(|| inline_diff::marked(source, &view.hunks[hunk])).clone();
        let (line, marked, &(ref sign, tint, word)) = match view.row(row) {
            SourceRow::Added(hunk, within) => (None, diff(hunk).1.swap_remove(within), &added),
            SourceRow::Line(line) => match view.hunks.iter().position(|hunk| hunk.removed.contains(&line)) {
                Some(hunk) => {
                    let marked = diff(hunk).0.swap_remove((line - view.hunks[hunk].removed.start) as usize);
                    (Some(line), marked, &removed)
                }
                None => {
                    let whole = source.line_span(line);
                    let end = whole.end.min(whole.start + 4 * (view.scroll.left as u32 + u32::from(area.width)));
                    let text = shown(&source.text(crate::mutant::Span { end, ..whole })).to_owned();
                    (Some(line), MarkedLine { text, changed: Vec::new() }, &unchanged)
                }
            },
        };
        let has_cursor = row == view.scroll.cursor;
        let mut pen = Pen::new(buffer, area, index);
        pen.tint(if has_cursor && ui.focus == Pane::Source { theme.cursor.patch(tint) } else { tint });
        let (verdicts, style) = line.and_then(&gutter).unwrap_or_default();
        pen.write(if has_cursor && ui.focus == Pane::Source { "▌" } else { " " }, theme.accent);
        let number = line.map(|line| line.to_string()).unwrap_or_default();
        pen.write(&format!("{number:>digits$} "), if has_cursor { theme.accent } else { theme.faint });
        pen.write(&format!("{verdicts:3}"), style)
            .write(&sign.content, sign.style)
            .write(if view.scroll.left > 0 { "‹" } else { " " }, theme.faint);

        let colours = line.map(|line| line as usize - 1).and_then(|at| {
            [&view.colours, &view.outdated]
                .into_iter()
                .find_map(|blocks| blocks.get(&(at / BLOCK_LINES))?.get(at % BLOCK_LINES))
        });
        let (colours, start) = (colours.unwrap_or(&uncoloured), line.map_or(0, |line| source.line_span(line).start));
        let under_caret = |offset: usize| match (view.caret?, start + offset as u32) {
            ((caret, _), offset) if offset == caret => Some(Style::new().reversed()),
            ((caret, anchor), offset) => {
                (caret.min(anchor)..caret.max(anchor)).contains(&offset).then_some(theme.found)
            }
        };
        let found = text::matches(view.search.as_ref(), &marked.text);
        pen.rest(view.scroll.left).write_styled(&marked.text, |offset| {
            match (text::covers(&found, offset), text::covers(&marked.changed, offset)) {
                (true, _) if view.caret.is_none() => theme.found,
                (_, true) => word,
                (_, false) => under_caret(offset).unwrap_or_else(|| style_at(colours, offset, theme)),
            }
        });
    }
}

fn style_at(colours: &Colours, offset: usize, theme: &Theme) -> Style {
    match highlight::class_at(colours, offset) {
        Some(SyntaxClass::Keyword) => theme.keyword,
        Some(SyntaxClass::Type) => theme.data_type,
        Some(SyntaxClass::Number) => theme.number,
        Some(SyntaxClass::String) => theme.string,
        Some(SyntaxClass::Comment) => theme.comment,
        Some(SyntaxClass::Function) => theme.function,
        None => Style::new(),
    }
}
