//! Cuts a design into batches, each of which one prompt shows, and divides the wanted mutants among the batches.

use std::sync::{Arc, LazyLock};

use anyhow::Result;
use regex::Regex;

use super::MutantsRequest;
use crate::campaign::Project;
use crate::error::bad_input;
use crate::mutant::{Mutant, Source, Span};
use crate::verilog::{Outline, is_source};

/// A larger file is sent module by module, and smaller pieces share a batch up to this size.
const BATCH_BYTES: usize = 24 << 10;
/// A larger module is sent in parts. This is also the limit for a batch's context.
const MAX_PIECE_BYTES: usize = 96 << 10;
/// A batch asks for at least this many mutants, unless fewer are wanted in all.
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
        self.source.path() == source.path() && self.span.contains(span)
    }

    fn contains_mutant(&self, mutant: &Mutant) -> bool {
        mutant.span().is_some_and(|span| self.covers(&mutant.source, Span { end: span.start, ..span }))
    }
}

fn total_len(pieces: &[Piece]) -> usize {
    pieces.iter().map(Piece::len).sum()
}

#[derive(Debug, Default)]
pub struct Batch {
    /// The code to mutate.
    pub pieces: Vec<Piece>,
    /// The code that `pieces` refer to.
    pub context: Vec<Piece>,
    pub survivors: Vec<Arc<Mutant>>,
    /// How many mutants to ask for.
    pub count: usize,
    /// The batch's share of the mutants is in proportion to this.
    weight: f64,
}

impl Batch {
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.pieces.iter().chain(&self.context).map(|piece| piece.source.path())
    }

    pub fn contains_mutant(&self, mutant: &Mutant) -> bool {
        self.pieces.iter().any(|piece| piece.contains_mutant(mutant))
    }
}

/// Splits a file into the pieces that can be sent separately. If `modules` are named, only those are kept.
fn split_file(outline: &Outline, modules: &[String]) -> Vec<Piece> {
    let whole = Piece::whole(&outline.source);
    if modules.is_empty() && (whole.len() <= BATCH_BYTES || outline.modules.is_empty()) {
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

/// Returns the block around `line`, or else the nearest block in the file.
fn block_at(outline: &Outline, line: u32) -> Piece {
    let line = outline.source.line_span(line);
    let blocks = outline.modules.iter().flat_map(|module| &module.blocks);
    let nearest =
        blocks.min_by_key(|block| block.start.saturating_sub(line.end - 1).max(line.start.saturating_sub(block.end)));
    let whole = Piece::whole(&outline.source);
    Piece { span: nearest.copied().unwrap_or(whole.span), ..whole }
}

/// Returns the headers within the design that `source` includes.
fn included_headers(project: &Project, source: &Source) -> Vec<Piece> {
    static INCLUDE: LazyLock<Regex> = crate::pattern!(r#"(?m)^\s*`include\s*"([^"]+)""#);
    let (config, folders) = (&project.config, project.config.parser_context().include_dirs);
    let find = |name: &str| folders.iter().map(|folder| folder.join(name)).find(|path| path.is_file());
    let text = source.decode(source.bytes());
    let names = INCLUDE.captures_iter(&text).filter_map(|found| config.name_of(&find(&found[1])?));
    let headers = names.filter(|name| is_source(name)).filter_map(|name| project.source(&name).ok());
    headers.map(|header| Piece::whole(&header)).collect()
}

/// Returns what a reader of `piece` needs: the file's preamble, the rest of its module, the ports of the modules that
/// it instantiates, and the packages and headers that it uses.
fn context(project: &Project, piece: &Piece, outline: &Outline, all: &[Outline]) -> Vec<Piece> {
    let text = piece.source.text(piece.span);
    let of = |outline: &Outline, span| Piece { source: Arc::clone(&outline.source), span };
    let mut module_spans = outline.modules.iter().map(|module| module.span);
    let own_module = module_spans.find(|span| span.contains(piece.span));
    let around = own_module.map(|span| Span { end: span.end.min(span.start + MAX_PIECE_BYTES as u32 / 2), ..span });
    let preamble = outline.modules.first().map(|first| Span { start: 0, end: first.span.start });
    let own_file = preamble.into_iter().chain(around).map(|span| of(outline, span));
    let packages = all.iter().filter(|other| other.packages.iter().any(|name| outline.uses.contains(name)));
    let packages = packages.map(|other| Piece::whole(&other.source));
    let modules = all.iter().flat_map(|other| other.modules.iter().map(move |module| (other, module)));
    let instantiated = modules.filter(|(_, module)| outline.uses.contains(&module.name) && text.contains(&module.name));
    let ports = instantiated.map(|(other, module)| of(other, module.header));
    own_file.chain(ports).chain(packages).chain(included_headers(project, &piece.source)).collect()
}

/// Divides `count` by the `weights`, into whole numbers that add up to it.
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
    let (outlines, is_wanted) = (design.outlines(), request.filter.compile_files(Some(config))?);
    let is_target = |path: &str| match &request.block {
        Some((file, _)) => file == path,
        None => config.targets.iter().any(|target| target == path) && is_wanted(path),
    };
    if let Some(problem) = design.problems.iter().find(|problem| problem.is_fatal && is_target(&problem.compiling)) {
        return Err(bad_input!("{problem}; correct it, or leave it out with --file"));
    }
    let mut batches = Vec::<Batch>::new();
    for outline in outlines.iter().filter(|outline| is_target(outline.source.path())) {
        let pieces = match &request.block {
            Some((_, line)) => vec![block_at(outline, *line)],
            None => split_file(outline, &request.filter.modules),
        };
        let total = total_len(&pieces).max(1);
        for piece in pieces {
            let is_near = |mutant: &&Arc<Mutant>| request.is_targeted() && piece.contains_mutant(mutant);
            let near: Vec<_> = survivors.iter().filter(is_near).cloned().collect();
            // All files weigh the same, as in Firefly, and within a file the larger pieces weigh more.
            let weight = if request.aim { near.len() as f64 } else { piece.len() as f64 / total as f64 };
            if weight == 0.0 {
                continue;
            }
            if batches.last().is_none_or(|batch| total_len(&batch.pieces) + piece.len() > BATCH_BYTES) {
                batches.push(Batch::default());
            }
            let Some(batch) = batches.last_mut() else { continue };
            batch.context.extend(context(project, &piece, outline, &outlines));
            batch.pieces.push(piece);
            batch.survivors.extend(near);
            batch.weight += weight;
        }
    }
    if batches.is_empty() {
        return Err(bad_input!("no code is left to ask about; check --file and --module"));
    }
    let weights: Vec<_> = batches.iter().map(|batch| batch.weight).collect();
    let groups = apportion((count / MIN_MUTANTS_PER_BATCH).max(1), &weights);
    let groups: Vec<_> = groups.into_iter().map(|groups| groups as f64).collect();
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
