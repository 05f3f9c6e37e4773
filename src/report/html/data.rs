//! What the page's script is given. `assets/report/report.js` declares the same types.

use std::collections::HashMap;
use std::ops::Range;

use serde::Serialize;

use crate::campaign::{MutantStatus, SurvivorGroup};
use crate::mutant::{DiagnosisKind, MutantId, Source};
use crate::report::highlight::{self, BLOCK, Class};
use crate::report::{Report, inline_diff, told, wave};
use crate::store::attachments;
use crate::tools::text::{into_plain, plain};

/// A diff leaves out the middle of a longer stretch that has not changed.
const LONGEST_STRETCH: usize = 240;
const WAVE_WIDTH: usize = 100;
/// The signals that differ come first, and all of them would make up most of the page.
const MOST_SIGNALS: usize = 8;

/// Stretches of text in turns: one without a class, the class of the next, and the next.
type Line = Vec<String>;

#[derive(Serialize)]
pub struct File {
    path: String,
    lines: Vec<Line>,
    mutants: Vec<Mutant>,
}

#[derive(Serialize)]
struct Mutant {
    id: MutantId,
    line: u32,
    module: String,
    #[serde(rename = "type")]
    kind: String,
    status: String,
    summary: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    diagnosis: Option<DiagnosisKind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    group: Option<usize>,
    remarks: Vec<(&'static str, String)>,
    /// Each line with its number, or 0 if it is added.
    diff: Vec<(u32, Line)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    waves: Option<String>,
}

pub fn of(report: &Report<'_>, groups: &[SurvivorGroup<'_>]) -> Vec<File> {
    let members =
        groups.iter().enumerate().flat_map(|(at, group)| group.entries.iter().map(move |entry| (entry.mutant.id, at)));
    let group_of: HashMap<_, _> = members.collect();
    let files = report.files().map(|entries| File {
        path: plain(entries[0].mutant.source.path().as_bytes()),
        lines: coloured(&entries[0].mutant.source),
        mutants: entries.iter().map(|entry| mutant(report, entry, group_of.get(&entry.mutant.id).copied())).collect(),
    });
    files.collect()
}

fn mutant(report: &Report<'_>, entry: &MutantStatus, group: Option<usize>) -> Mutant {
    let mutant = &entry.mutant;
    let description = Some(mutant.description.to_string()).filter(|text| !text.is_empty()).map(|text| ("Change", text));
    let remarks = description.into_iter().chain(told::remarks(entry)).map(|(label, text)| (label, into_plain(text)));
    let mut diff = Vec::new();
    for hunk in mutant.hunks() {
        let (removed, added) = inline_diff::marked(&mutant.source, &hunk);
        for (number, marked) in hunk.removed.zip(removed).chain(std::iter::repeat(0).zip(added)) {
            let mut line = line(&marked.text, marked.changed.into_iter().map(|range| (range, "changed")));
            line.iter_mut().step_by(3).for_each(shorten);
            diff.push((number, line));
        }
    }
    // The waveforms only illustrate the diagnosis, which stands without them.
    let evidence = entry.diagnosis().and_then(|_| attachments::read(&report.project.results.path, mutant.id).ok());
    let mut waves = evidence.and_then(|evidence| evidence.waves);
    waves.iter_mut().for_each(|waves| waves.signals.truncate(MOST_SIGNALS));
    Mutant {
        id: mutant.id,
        line: mutant.line().unwrap_or(0),
        module: plain(mutant.module.as_deref().unwrap_or_default().as_bytes()),
        kind: plain(mutant.kind.as_bytes()),
        status: told::status(entry),
        summary: into_plain(mutant.summary()),
        diagnosis: entry.diagnosis().map(|diagnosis| diagnosis.finding),
        group,
        remarks: remarks.collect(),
        diff,
        waves: waves.map(|waves| into_plain(wave::text(&waves, wave::View::default(), WAVE_WIDTH))),
    }
}

fn shorten(text: &mut String) {
    let half = LONGEST_STRETCH / 2;
    if text.len() > LONGEST_STRETCH {
        text.replace_range(text.floor_char_boundary(half)..text.ceil_char_boundary(text.len() - half), " … ");
    }
}

fn coloured(source: &Source) -> Vec<Line> {
    let name = |class| match class {
        Class::Keyword => "keyword",
        Class::Type => "type",
        Class::Number => "number",
        Class::String => "string",
        Class::Comment => "comment",
        Class::Function => "function",
    };
    let blocks = 0..(source.line_count() as usize).div_ceil(BLOCK);
    let mut colours = blocks.flat_map(|block| highlight::block(source, block));
    let lines = (1..=source.line_count()).map(|number| {
        let classes = colours.next().into_iter().flatten().map(|(range, class)| (range, name(class)));
        line(&source.text(source.line_span(number)), classes)
    });
    lines.collect()
}

fn line(text: &str, classes: impl Iterator<Item = (Range<usize>, &'static str)>) -> Line {
    let stretch = |range: Range<usize>| plain(text.get(range).unwrap_or_default().trim_end_matches('\n').as_bytes());
    let (mut line, mut from) = (Line::new(), 0);
    for (range, class) in classes {
        line.extend([stretch(from..range.start), class.to_owned(), stretch(range.clone())]);
        from = range.end;
    }
    line.push(stretch(from..text.len()));
    line
}
