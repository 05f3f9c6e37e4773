//! The data for the page's script. `assets/report/report.js` declares the same types.

use std::collections::HashMap;
use std::ops::Range;

use serde::Serialize;

use crate::campaign::{MutantStatus, SurvivorGroup};
use crate::mutant::{DiagnosisKind, Mutant, MutantId, Source};
use crate::report::highlight::{BLOCK_LINES, SyntaxClass};
use crate::report::{Report, highlight, inline_diff, mutant_text, wave};
use crate::store::attachments;
use crate::tools::text::{into_plain, plain};

/// A diff leaves out the middle of any unchanged text that is longer than this.
const MAX_UNCHANGED_BYTES: usize = 240;
const WAVE_WIDTH: usize = 100;
/// The page shows only the first signals, where those that differ are. All signals would make up most of the page.
const MAX_SIGNALS: usize = 8;

/// A line as a repeating sequence of three strings: plain text, a CSS class, and the text that has this class.
type StyledLine = Vec<String>;

#[derive(Serialize)]
pub struct PageFile {
    path: String,
    lines: Vec<StyledLine>,
    mutants: Vec<PageMutant>,
}

#[derive(Serialize)]
pub struct PageMutant {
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
    /// The parts of each remark are plain text and code in turns.
    remarks: Vec<(&'static str, Vec<String>)>,
    /// Each line of the diff comes with its line number. The script takes the number 0 for an added line.
    diff: Vec<(u32, StyledLine)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    waves: Option<String>,
}

pub fn files(report: &Report<'_>, groups: &[SurvivorGroup<'_>]) -> Vec<PageFile> {
    let members =
        groups.iter().enumerate().flat_map(|(at, group)| group.entries.iter().map(move |entry| (entry.mutant.id, at)));
    let group_of: HashMap<_, _> = members.collect();
    let mutant = |entry: &MutantStatus| mutant(report, entry, group_of.get(&entry.mutant.id).copied());
    report
        .files()
        .map(|entries| PageFile::new(&entries[0].mutant.source, entries.iter().map(mutant).collect()))
        .collect()
}

impl PageFile {
    pub fn new(source: &Source, mutants: Vec<PageMutant>) -> Self {
        Self { path: plain(source.path().as_bytes()), lines: highlighted_lines(source), mutants }
    }
}

impl PageMutant {
    /// The page lists `mutant` at `line`, under a `status` that also names its style. The `remarks` are plain text.
    pub fn new(
        mutant: &Mutant,
        line: u32,
        status: String,
        summary: String,
        remarks: Vec<(&'static str, String)>,
    ) -> Self {
        let mut diff = Vec::new();
        for hunk in mutant.hunks() {
            let (removed, added) = inline_diff::marked(&mutant.source, &hunk);
            for (number, marked) in hunk.removed.zip(removed).chain(std::iter::repeat(0).zip(added)) {
                let mut line = styled_line(&marked.text, marked.changed.into_iter().map(|range| (range, "changed")));
                line.iter_mut().step_by(3).for_each(shorten);
                diff.push((number, line));
            }
        }
        Self {
            id: mutant.id,
            line,
            module: plain(mutant.module.as_deref().unwrap_or_default().as_bytes()),
            kind: plain(mutant.kind.as_bytes()),
            status,
            summary: into_plain(summary),
            diagnosis: None,
            group: None,
            remarks: remarks.into_iter().map(|(label, text)| (label, vec![into_plain(text)])).collect(),
            diff,
            waves: None,
        }
    }
}

fn mutant(report: &Report<'_>, entry: &MutantStatus, group: Option<usize>) -> PageMutant {
    let mutant = &entry.mutant;
    let description = Some(mutant.description.to_string()).filter(|text| !text.is_empty()).map(|text| ("Change", text));
    let remarks = description.into_iter().chain(mutant_text::remarks(entry));
    let remarks = remarks.map(|(label, text)| (label, parts_of(entry, label, &into_plain(text))));
    // The waveforms only illustrate the diagnosis, which stands without them.
    let evidence = entry.diagnosis().and_then(|_| attachments::read(&report.project()?.results.path, mutant.id).ok());
    let mut waves = evidence.and_then(|evidence| evidence.waves);
    waves.iter_mut().for_each(|waves| waves.signals.truncate(MAX_SIGNALS));
    PageMutant {
        diagnosis: entry.diagnosis().map(|diagnosis| diagnosis.finding),
        group,
        remarks: remarks.collect(),
        waves: waves.map(|waves| into_plain(wave::text(&waves, wave::WaveView::fitting(&waves), WAVE_WIDTH))),
        ..PageMutant::new(
            mutant,
            mutant.line().unwrap_or(0),
            mutant_text::verdict_label(entry),
            mutant.summary(),
            Vec::new(),
        )
    }
}

/// Splits a remark into plain text and code. The backticks of a user, or of a line that a test has printed, stay.
fn parts_of(entry: &MutantStatus, label: &str, text: &str) -> Vec<String> {
    let names_test = entry.judgement().is_some_and(|judgement| judgement.test().is_some());
    let own_backticks = match label {
        "Why" | "Prover" | "Test" | "Ran" => usize::MAX,
        "Verdict" if names_test => 4,
        "Verdict" | "Printed" => 2,
        _ => 0,
    };
    if text.matches('`').count() > own_backticks {
        return vec![text.to_owned()];
    }
    mutant_text::prose_parts(text).into_iter().map(|(part, _)| part.to_owned()).collect()
}

fn shorten(text: &mut String) {
    let half = MAX_UNCHANGED_BYTES / 2;
    if text.len() > MAX_UNCHANGED_BYTES {
        text.replace_range(text.floor_char_boundary(half)..text.ceil_char_boundary(text.len() - half), " … ");
    }
}

fn highlighted_lines(source: &Source) -> Vec<StyledLine> {
    let name = |class| match class {
        SyntaxClass::Keyword => "keyword",
        SyntaxClass::Type => "type",
        SyntaxClass::Number => "number",
        SyntaxClass::String => "string",
        SyntaxClass::Comment => "comment",
        SyntaxClass::Function => "function",
    };
    let blocks = 0..(source.line_count() as usize).div_ceil(BLOCK_LINES);
    let mut colours = blocks.flat_map(|block| highlight::block(source, block));
    let lines = (1..=source.line_count()).map(|number| {
        let classes = colours.next().into_iter().flatten().map(|(range, class)| (range, name(class)));
        styled_line(&source.text(source.line_span(number)), classes)
    });
    lines.collect()
}

fn styled_line(text: &str, classes: impl Iterator<Item = (Range<usize>, &'static str)>) -> StyledLine {
    let stretch = |range: Range<usize>| plain(text.get(range).unwrap_or_default().trim_end_matches('\n').as_bytes());
    let (mut line, mut from) = (StyledLine::new(), 0);
    for (range, class) in classes {
        line.extend([stretch(from..range.start), class.to_owned(), stretch(range.clone())]);
        from = range.end;
    }
    line.push(stretch(from..text.len()));
    line
}
