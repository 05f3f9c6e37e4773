//! Cuts a design into what one request shows the model, and shares the mutants out among the requests.

use std::sync::{Arc, LazyLock};

use anyhow::Result;
use regex::Regex;

use super::MutantsRequest;
use crate::campaign::Project;
use crate::error::bad_input;
use crate::mutant::{Mutant, Source, Span};
use crate::verilog::Outline;

/// A larger file goes module by module, and smaller pieces share a request up to this size.
const BATCH_BYTES: usize = 24 << 10;
/// A larger module goes in parts, and no more context than this goes with it.
const MAX_PIECE_BYTES: usize = 96 << 10;
/// A request is not spent on fewer mutants, if more are wanted.
const MIN_MUTANTS_PER_BATCH: usize = 4;

#[derive(Debug, Clone)]
pub struct Piece {
    pub source: Arc<Source>,
    pub span: Span,
}

impl Piece {
    fn whole(source: &Arc<Source>) -> Self {
        Self { source: Arc::clone(source), span: Span::new(0, source.bytes().len()) }
    }

    fn len(&self) -> usize {
        self.span.range().len()
    }

    fn covers(&self, source: &Source, span: Span) -> bool {
        self.source.path() == source.path() && self.span.start <= span.start && span.end <= self.span.end
    }

    fn contains_mutant(&self, mutant: &Mutant) -> bool {
        mutant.span().is_some_and(|span| self.covers(&mutant.source, Span { end: span.start, ..span }))
    }
}

#[derive(Debug, Default)]
pub struct Batch {
    /// The code to mutate.
    pub pieces: Vec<Piece>,
    /// What that refers to.
    pub context: Vec<Piece>,
    pub survivors: Vec<Arc<Mutant>>,
    pub count: usize,
}

impl Batch {
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.pieces.iter().chain(&self.context).map(|piece| piece.source.path())
    }

    pub fn contains_mutant(&self, mutant: &Mutant) -> bool {
        self.pieces.iter().any(|piece| piece.contains_mutant(mutant))
    }
}

/// The parts of a file that are sent apart.
fn split_file(outline: &Outline, modules: &[String]) -> Vec<Piece> {
    let whole = Piece::whole(&outline.source);
    if whole.len() <= BATCH_BYTES && modules.is_empty() || outline.modules.is_empty() && modules.is_empty() {
        return vec![whole];
    }
    let mut spans = Vec::new();
    for module in outline.modules.iter().filter(|module| modules.is_empty() || modules.contains(&module.name)) {
        let mut part = Span { end: module.span.start, ..module.span };
        for block in &module.blocks {
            if (block.end - part.start) as usize > MAX_PIECE_BYTES && part.end > part.start {
                spans.push(part);
                part.start = part.end;
            }
            part.end = block.end;
        }
        spans.push(Span { end: module.span.end, ..part });
    }
    spans.into_iter().map(|span| Piece { span, ..whole.clone() }).collect()
}

/// The block around `line`, or else the nearest one in its file.
fn block_at(outline: &Outline, line: u32) -> Piece {
    let line = outline.source.line_span(line);
    let blocks = outline.modules.iter().flat_map(|module| &module.blocks);
    let nearest =
        blocks.min_by_key(|block| block.start.saturating_sub(line.end - 1).max(line.start.saturating_sub(block.end)));
    let whole = Piece::whole(&outline.source);
    Piece { span: nearest.copied().unwrap_or(whole.span), ..whole }
}

/// The headers that `source` includes, of those within the design.
fn included_headers(project: &Project, source: &Source) -> Vec<Piece> {
    static INCLUDE: LazyLock<Regex> = crate::pattern!(r#"(?m)^\s*`include\s*"([^"]+)""#);
    let (config, folders) = (&project.config, project.config.parser_context().include_dirs);
    let find = |name: &str| folders.iter().map(|folder| folder.join(name)).find(|path| path.is_file());
    let text = source.decode(source.bytes());
    let names = INCLUDE
        .captures_iter(&text)
        .filter_map(|found| config.name_of(&find(&found[1])?))
        .filter(|name| crate::verilog::is_source(name));
    names.filter_map(|name| project.source(&name).ok()).map(|header| Piece::whole(&header)).collect()
}

/// What a reader of `piece` needs: the rest of its module, the file's preamble, packages, headers and the ports of what it instantiates.
fn context(project: &Project, piece: &Piece, outline: &Outline, all: &[Outline]) -> Vec<Piece> {
    let text = piece.source.text(piece.span);
    let of = |outline: &Outline, span| Piece { source: Arc::clone(&outline.source), span };
    let own = outline
        .modules
        .iter()
        .find(|module| module.span.start <= piece.span.start && piece.span.end <= module.span.end);
    let around = own
        .map(|module| Span { end: module.span.end.min(module.span.start + MAX_PIECE_BYTES as u32 / 2), ..module.span });
    let preamble = outline.modules.first().map(|first| Span { start: 0, end: first.span.start });
    let packages = all
        .iter()
        .filter(|other| other.packages.iter().any(|name| outline.uses.contains(name)))
        .map(|other| Piece::whole(&other.source));
    let modules = all.iter().flat_map(|other| other.modules.iter().map(move |module| (other, module)));
    let ports = modules
        .filter(|(_, module)| outline.uses.contains(&module.name) && text.contains(&module.name))
        .map(|(other, module)| of(other, module.header));
    preamble
        .into_iter()
        .chain(around)
        .map(|span| of(outline, span))
        .chain(ports)
        .chain(packages)
        .chain(included_headers(project, &piece.source))
        .collect()
}

/// Shares `count` out by the `weights`, in whole numbers that add up.
fn apportion(count: usize, weights: &[f64]) -> Vec<usize> {
    let (total, mut reached, mut given) = (weights.iter().sum::<f64>(), 0.0, 0);
    let share = |weight: &f64| {
        reached += weight;
        let due = (count as f64 * reached / total).round() as usize;
        due - std::mem::replace(&mut given, due)
    };
    weights.iter().map(share).collect()
}

pub fn batches(
    project: &Project,
    request: &MutantsRequest,
    survivors: &[Arc<Mutant>],
    count: usize,
) -> Result<Vec<Batch>> {
    let config = &project.config;
    let design = project.parse(&config.compile_order())?;
    let (outlines, is_wanted) = (design.outlines(), request.filter.compile_files(config)?);
    let is_target = |path: &str| match &request.block {
        Some((file, _)) => file == path,
        None => config.targets.iter().any(|target| target == path) && is_wanted(path),
    };
    if let Some(problem) = design.problems.iter().find(|problem| problem.is_fatal && is_target(&problem.compiling)) {
        return Err(bad_input!("{problem}; correct it, or leave it out with --file"));
    }
    let (mut batches, mut weights) = (Vec::<Batch>::new(), Vec::new());
    for outline in outlines.iter().filter(|outline| is_target(outline.source.path())) {
        let pieces = request
            .block
            .as_ref()
            .map_or_else(|| split_file(outline, &request.filter.modules), |(_, line)| vec![block_at(outline, *line)]);
        let total = pieces.iter().map(Piece::len).sum::<usize>().max(1);
        for piece in pieces {
            let near: Vec<_> = survivors
                .iter()
                .filter(|mutant| (request.aim || request.block.is_some()) && piece.contains_mutant(mutant))
                .cloned()
                .collect();
            // Files count alike, as in Firefly, and within one the larger parts count more.
            let weight = if request.aim { near.len() as f64 } else { piece.len() as f64 / total as f64 };
            if weight == 0.0 {
                continue;
            }
            if batches
                .last()
                .is_none_or(|batch| batch.pieces.iter().map(Piece::len).sum::<usize>() + piece.len() > BATCH_BYTES)
            {
                batches.push(Batch::default());
                weights.push(0.0);
            }
            let (Some(batch), Some(sum)) = (batches.last_mut(), weights.last_mut()) else { continue };
            batch.context.extend(context(project, &piece, outline, &outlines));
            batch.pieces.push(piece);
            batch.survivors.extend(near);
            *sum += weight;
        }
    }
    if batches.is_empty() {
        return Err(bad_input!("no code is left to ask about; check --file and --module"));
    }
    let groups = apportion((count / MIN_MUTANTS_PER_BATCH).max(1), &weights)
        .into_iter()
        .map(|groups| groups as f64)
        .collect::<Vec<_>>();
    for (batch, count) in batches.iter_mut().zip(apportion(count, &groups)) {
        let (mut kept, mut room) = (Vec::<Piece>::new(), MAX_PIECE_BYTES);
        for piece in std::mem::take(&mut batch.context) {
            let is_shown = batch.pieces.iter().chain(&kept).any(|shown| shown.covers(&piece.source, piece.span));
            if !is_shown && piece.len() <= room && !piece.source.text(piece.span).trim().is_empty() {
                room -= piece.len();
                kept.push(piece);
            }
        }
        (batch.context, batch.count) = (kept, count);
    }
    batches.retain(|batch| batch.count > 0);
    Ok(batches)
}
