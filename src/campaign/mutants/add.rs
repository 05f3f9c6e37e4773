//! Adds mutants that an engineer or a model has written to `mutations.json`.

use std::sync::Arc;

use anyhow::Result;

use super::generate::{Generation, file_key};
use super::snippet;
use crate::campaign::Project;
use crate::error::bad_input;
use crate::mutant::{Digest, Edit, Mutant, MutantId, Origin, Patch, Source, Span};
use crate::store::mutations::{EntriesByFile, EntryId, EntryToWrite, MutationsFile};
use crate::store::{atomic, mutations};

/// Adds to `mutations.json` a mutant in which `line` of `source` reads `text`, keeping its indentation.
pub fn add_mutant(project: &Project, source: &Arc<Source>, line: u32, text: &str) -> Result<MutantId> {
    if project.source(source.path())?.digest() != source.digest() {
        return Err(bad_input!("{} has changed meanwhile; try again", source.path()));
    }
    let whole = source.line_span(line);
    let bytes = &source.bytes()[whole.range()];
    let start = whole.start as usize + bytes.len() - bytes.trim_ascii_start().len();
    let span = Span::new(start, start + bytes.trim_ascii().len());
    let (original, text) = (source.text(span), text.trim());
    if original.is_empty() || original == text {
        let state = if original.is_empty() { "empty" } else { "unchanged" };
        return Err(bad_input!("the line is {state}, so there is no mutant"));
    }
    let between = snippet::neighbours(source, span);
    let id = Digest::of(source.path()).and(&*original).and(text).and(&between.0).and(&between.1).into();
    let patch = Patch::new(vec![Edit::new(span, source.encode(text))], source.bytes().len()).unwrap_or_default();
    add_mutants(project, &[Mutant::new(id, source, Origin::User, "custom", "your own mutant", patch)])?;
    Ok(id)
}

/// Adds the `mutants` that `mutations.json` lacks. No operator made them, so after an edit their text must find them.
pub fn add_mutants(project: &Project, mutants: &[Mutant]) -> Result<()> {
    let path = project.mutations_path();
    let _lock = atomic::lock(&path);
    let (document, mut lists, mut new) = (MutationsFile::read(&path)?, EntriesByFile::new(), Vec::from_iter(mutants));
    document.each(|file, raw, other| {
        new.retain(|mutant| other.id != Some(EntryId::Ours(mutant.id)));
        lists.entry(file.to_owned()).or_default().push(EntryToWrite::Raw(raw));
    })?;
    let written = new.iter().map(|mutant| {
        let mut entry = mutations::MutationEntry::pinned(mutant);
        entry.between = mutant.span().map(|span| snippet::neighbours(&mutant.source, span));
        Ok((file_key(project, mutant.source.path()), serde_json::value::to_raw_value(&entry)?))
    });
    let written = written.collect::<Result<Vec<_>>>()?;
    if written.is_empty() {
        return Ok(());
    }
    let database = project.database(&mut Vec::new())?;
    let generation = Generation::of(&document, &database)?;
    written.iter().for_each(|(file, entry)| lists.entry(file.clone()).or_default().push(EntryToWrite::Raw(entry)));
    let document = mutations::write(&path, &lists)?;
    generation.map_or(Ok(()), |generation| Generation { document, ..generation }.store(&database))
}
