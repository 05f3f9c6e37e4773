//! The filter of the list of mutants.

use std::path::Path;

use super::table::{Facts, Mark, MutantTable};
use crate::campaign::MutantStatus;
use crate::mutant::Span;
use crate::tui::text::search_regex;

/// Words that a mutant must all match: `verdict:`, `type:`, `file:` or `module:` with a value, or any text.
/// `FILE:LINE` finds a line's mutants, and `outgrown` those waivers. All that follows `why:` is a diagnosis or a cause.
#[derive(Debug, Default)]
pub struct Query {
    pub text: String,
    /// For each entry, whether it matches the words other than verdicts. Verdicts change as results stream in.
    fixed: Vec<bool>,
    marks: Vec<Mark>,
}

/// Reads `word` as a line of one of the files, in the way that reports and logs write it. The result has the end of the
/// file's path.
fn place_in<'p>(word: &'p str, table: &'p MutantTable) -> Option<(&'p str, u32)> {
    let mut parts = word.split(':');
    let (name, line) = (parts.next()?.trim_start_matches("./"), parts.next()?.parse().ok()?);
    let mut paths = table.files.iter().map(|file| file.source.path());
    let end = paths
        .find_map(|path| [(path, name), (name, path)].into_iter().find(|(whole, end)| Path::new(whole).ends_with(end)));
    Some((end.filter(|_| !name.is_empty())?.1, line))
}

impl Query {
    pub fn new(text: &str, table: &MutantTable) -> Self {
        let mut query = Self { text: text.to_owned(), fixed: vec![true; table.facts.len()], marks: Mark::ALL.to_vec() };
        let (text, why) = text.split_once("why:").unwrap_or((text, ""));
        query.narrow_by_cause(why.trim(), table);
        for word in text.split_whitespace() {
            let named = word.split_once(':').filter(|(field, _)| ["verdict", "type", "file", "module"].contains(field));
            let (field, value) = named.map_or((None, word), |(field, value)| (Some(field), value));
            let is_verdict = Mark::ALL.iter().any(|mark| mark.word() == value && *mark != Mark::Error);
            if field.map_or(is_verdict, |field| field == "verdict") {
                query.marks.retain(|mark| value.split(',').any(|wanted| mark.word().starts_with(wanted)));
            } else if word == "inconclusive" {
                query.keep(table, MutantStatus::is_inconclusive);
            } else if word == "outgrown" {
                query.keep(table, MutantStatus::is_waiver_outgrown);
            } else if let Some((file, line)) = place_in(word, table) {
                let is_on = |entry: &MutantStatus, span: Span| {
                    (entry.mutant.source.line_of(span.start)..=entry.mutant.source.line_of(span.end)).contains(&line)
                };
                query.keep(table, |entry| {
                    Path::new(entry.mutant.source.path()).ends_with(file)
                        && entry.mutant.span().is_some_and(|span| is_on(entry, span))
                });
            } else {
                query.narrow(field, value, table);
            }
        }
        query
    }

    fn keep(&mut self, table: &MutantTable, is_wanted: impl Fn(&MutantStatus) -> bool) {
        self.fixed.iter_mut().zip(&table.status.entries).for_each(|(fits, entry)| *fits = *fits && is_wanted(entry));
    }

    fn narrow_by_cause(&mut self, wanted: &str, table: &MutantTable) {
        let Some(needle) = search_regex(wanted) else { return };
        let is_whole = table.explained.values().any(|(_, cause)| cause == wanted);
        for (fits, entry) in self.fixed.iter_mut().zip(&table.status.entries) {
            *fits = table.explained.get(&entry.mutant.id).is_some_and(|(finding, cause)| {
                cause == wanted || !is_whole && needle.is_match(format!("{finding} {cause}").as_bytes())
            });
        }
    }

    fn narrow(&mut self, field: Option<&str>, value: &str, table: &MutantTable) {
        let Some(needle) = search_regex(value) else { return };
        let asks = |name: &str| field.is_none_or(|field| field == name);
        let has = |text: &str| needle.is_match(text.as_bytes());
        let may_be_id = field.is_none() && value.len() >= 4 && value.bytes().all(|digit| digit.is_ascii_hexdigit());
        let kinds: Vec<_> = table.kinds.iter().map(|(kind, _)| asks("type") && has(kind)).collect();
        for file in table.files.iter().filter(|file| !(asks("file") && has(file.source.path()))) {
            // Many mutants share a line, and it is searched once.
            let (mut last_line, mut line_matches) = (None, false);
            for position in file.range.clone() {
                let (facts, mutant) = (table.facts[position], &table.status.entries[position].mutant);
                if field.is_none() && last_line != facts.line {
                    let text = facts.line.map(|line| &file.source.bytes()[file.source.line_span(line).range()]);
                    (last_line, line_matches) = (facts.line, text.is_some_and(|text| needle.is_match(text)));
                }
                let in_mutant = || {
                    mutant.patch.edits().first().is_some_and(|edit| needle.is_match(&edit.text))
                        || mutant.authored.is_some() && has(&mutant.description)
                        || may_be_id && mutant.id.to_string().starts_with(value)
                };
                self.fixed[position] = self.fixed[position]
                    && (kinds[facts.kind as usize]
                        || line_matches
                        || field.is_none() && in_mutant()
                        || field == Some("module") && mutant.module.as_deref().is_some_and(has));
            }
        }
    }

    pub fn accepts(&self, position: usize, facts: Facts) -> bool {
        self.matches_text(position)
            && (self.marks.contains(&facts.mark) || facts.stale && self.marks.contains(&Mark::Pending))
    }

    /// Returns whether the entry matches, whatever its verdict.
    pub fn matches_text(&self, position: usize) -> bool {
        self.fixed.get(position) != Some(&false)
    }

    /// Returns the text with its `verdict:` word set to the next verdict that occurs, or removed after the last.
    pub fn with_next_verdict(&self, table: &MutantTable) -> String {
        let (verdicts, mut words): (Vec<_>, Vec<_>) =
            self.text.split_whitespace().partition(|word| word.starts_with("verdict:"));
        let after = self.marks.first().filter(|_| !verdicts.is_empty());
        let next =
            Mark::ALL.iter().find(|&mark| Some(mark) > after && table.facts.iter().any(|facts| facts.mark == *mark));
        let word = next.map(|mark| format!("verdict:{}", mark.word()));
        words.splice(..0, word.as_deref());
        words.join(" ")
    }
}
