//! The campaign's mutants as the screen needs them: each with its mark, and the counts that follow.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use ratatui::style::Style;

use crate::campaign::{MutantStatus, Status};
use crate::config::Config;
use crate::mutant::{Diagnosis, DiagnosisKind, Judgement, MutantId, Source, Tally, Verdict, Waivers};
pub use crate::tui::panes::mark::Mark;
use crate::tui::theme::Theme;

/// What lists and counts need of an entry, packed so that a pass over all entries is fast enough for one frame.
#[derive(Debug, Clone, Copy)]
pub struct Facts {
    pub mark: Mark,
    pub verdict: Verdict,
    pub stale: bool,
    pub is_inconclusive: bool,
    /// A mutant that does not apply has no line.
    pub line: Option<u32>,
    /// A position in [`MutantTable::kinds`].
    pub kind: u32,
}

#[derive(Debug, Clone)]
pub struct FileGroup {
    pub source: Arc<Source>,
    /// The positions of the file's entries.
    pub range: Range<usize>,
    pub tally: Tally,
}

#[derive(Debug, Default)]
pub struct MutantTable {
    pub status: Status,
    pub facts: Vec<Facts>,
    pub files: Vec<FileGroup>,
    pub kinds: Vec<(String, Tally)>,
    pub tally: Tally,
    pub stale: usize,
    /// The most recent tally in which no verdict was stale.
    pub settled: Option<Tally>,
    /// These are the tallies of each file and of each type at that time, so that all rates on the screen agree.
    pub settled_parts: [Vec<(String, Tally)>; 2],
    /// This many survivors have a waiver that is outgrown.
    pub outgrown: usize,
    /// Each mutant's last diagnosis and cause. They outlast the verdict, so a group stays listed while its mutants die.
    pub explained: HashMap<MutantId, (DiagnosisKind, String)>,
    /// The causes of the best groups of survivors, with the groups' sizes.
    pub causes: Vec<(String, usize)>,
    groups_outdated: bool,
    positions: HashMap<MutantId, usize>,
    /// Whether the facts have changed since the last count.
    changed: bool,
}

impl MutantTable {
    pub fn load(&mut self, status: Status) {
        let mut kinds = indexmap::IndexSet::new();
        let facts = status.entries.iter().map(|entry| {
            let (line, kind) = (entry.mutant.line(), kinds.insert_full(&*entry.mutant.kind).0 as u32);
            Facts {
                mark: Mark::of(entry),
                verdict: entry.verdict(),
                stale: entry.stale,
                is_inconclusive: entry.is_inconclusive(),
                line,
                kind,
            }
        });
        self.facts = facts.collect();
        self.kinds = kinds.into_iter().map(|kind| (kind.to_owned(), Tally::default())).collect();
        self.files.clear();
        for entries in status.entries.chunk_by(|left, right| left.mutant.source.path() == right.mutant.source.path()) {
            let start = self.files.last().map_or(0, |file| file.range.end);
            let source = Arc::clone(&entries[0].mutant.source);
            self.files.push(FileGroup { source, range: start..start + entries.len(), tally: Tally::default() });
        }
        self.positions =
            status.entries.iter().enumerate().map(|(position, entry)| (entry.mutant.id, position)).collect();
        self.settled = self.settled.or(status.past_runs.last().map(|run| run.tally));
        let diagnosed = status.entries.iter().filter_map(|entry| Some((entry.mutant.id, entry.diagnosis()?)));
        self.explained.extend(diagnosed.map(|(id, diagnosis)| (id, (diagnosis.finding, diagnosis.cause.clone()))));
        (self.status, self.changed, self.groups_outdated) = (status, true, true);
    }

    pub fn position(&self, id: MutantId) -> Option<usize> {
        self.positions.get(&id).copied()
    }

    pub fn entry(&self, id: MutantId) -> Option<&MutantStatus> {
        self.status.entries.get(self.position(id)?)
    }

    pub fn has_unexplained(&self) -> bool {
        let mut all = self.facts.iter().zip(&self.status.entries);
        all.any(|(facts, entry)| facts.mark == Mark::Survived && !facts.stale && entry.diagnosis().is_none())
    }

    pub fn file_of(&self, position: usize) -> usize {
        self.files.partition_point(|file| file.range.end <= position)
    }

    /// Returns the positions of the entries that start on `line` of the file at `path`.
    pub fn on_line(&self, path: &str, line: Option<u32>) -> Range<usize> {
        let Ok(file) = self.files.binary_search_by(|file| file.source.path().cmp(path)) else { return 0..0 };
        let range = &self.files[file].range;
        let facts = &self.facts[range.clone()];
        let start = range.start + facts.partition_point(|facts| facts.line < line);
        start..range.start + facts.partition_point(|facts| facts.line <= line)
    }

    /// Returns the sign of the worst verdict on a line, with the number of mutants that have that verdict.
    pub fn gutter(&self, path: &str, line: u32, theme: &Theme) -> Option<(String, Style)> {
        let facts = &self.facts[self.on_line(path, Some(line))];
        let worst = facts.iter().map(|facts| facts.mark).min()?;
        let count = match facts.iter().filter(|facts| facts.mark == worst).count() {
            1 => String::new(),
            count => count.min(99).to_string(),
        };
        let is_stale = facts.iter().any(|facts| facts.stale && facts.mark == worst);
        Some((format!("{}{count}", worst.sign()), if is_stale { theme.faint } else { worst.style(theme) }))
    }

    pub fn judge(&mut self, id: MutantId, judgement: Judgement) {
        if let Some(position) = self.position(id) {
            let entry = &mut self.status.entries[position];
            self.groups_outdated |= entry.last.as_ref().is_some_and(|last| last.diagnosis.is_some());
            (entry.last, entry.stale) = (Some(Arc::new(judgement)), false);
            self.update_facts(position);
        }
    }

    pub fn diagnose(&mut self, id: MutantId, diagnosis: Diagnosis) {
        let Some(position) = self.position(id) else { return };
        if let Some(last) =
            self.status.entries[position].last.as_mut().filter(|last| last.verdict() == Verdict::Survived)
        {
            self.explained.insert(id, (diagnosis.finding, diagnosis.cause.clone()));
            (Arc::make_mut(last).diagnosis, self.groups_outdated) = (Some(diagnosis.into()), true);
            self.update_facts(position);
        }
    }

    pub fn set_waivers(&mut self, config: &Config, waivers: Waivers) -> anyhow::Result<()> {
        self.groups_outdated = true;
        self.status.set_waivers(Some(config), waivers)?;
        (0..self.facts.len()).for_each(|position| self.update_facts(position));
        Ok(())
    }

    fn update_facts(&mut self, position: usize) {
        let entry = &self.status.entries[position];
        self.facts[position] = Facts {
            mark: Mark::of(entry),
            verdict: entry.verdict(),
            stale: entry.stale,
            is_inconclusive: entry.is_inconclusive(),
            ..self.facts[position]
        };
        self.changed = true;
    }

    /// Brings the counts up to date, and returns whether anything had changed.
    pub fn recount(&mut self) -> bool {
        if !std::mem::take(&mut self.changed) {
            return false;
        }
        (self.tally, self.stale) = Default::default();
        self.kinds.iter_mut().for_each(|(_, tally)| *tally = Tally::default());
        for file in &mut self.files {
            file.tally = Tally::default();
            for facts in &self.facts[file.range.clone()] {
                for tally in [&mut self.tally, &mut file.tally, &mut self.kinds[facts.kind as usize].1] {
                    tally.add(facts.verdict, facts.mark.exemption());
                    tally.inconclusive += usize::from(facts.is_inconclusive);
                }
                self.stale += usize::from(facts.stale);
            }
        }
        if std::mem::take(&mut self.groups_outdated) {
            self.outgrown = self.status.entries.iter().filter(|entry| entry.is_waiver_outgrown()).count();
            let best = self.status.groups().into_iter().take(12);
            self.causes = best.map(|group| (group.cause.to_owned(), group.entries.len())).collect();
        }
        if self.stale == 0 {
            let files = self.files.iter().map(|file| (file.source.path().to_owned(), file.tally)).collect();
            (self.settled, self.settled_parts) = (Some(self.tally), [files, self.kinds.clone()]);
        }
        true
    }
}
