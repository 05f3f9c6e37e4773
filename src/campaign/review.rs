//! What an engineer adds to a campaign: waivers, and mutants of their own.

use std::borrow::Cow;
use std::sync::Arc;

use anyhow::Result;

use super::mutate::{Recipe, key_of};
use super::{Entry, Project, snippet};
use crate::fault::bad_input;
use crate::mutant::{Digest, Edit, Mutant, MutantId, Origin, Patch, Source, Span, Verdict, Waiver};
use crate::store::mutations::{self, Document, Item, Lists};
use crate::store::waivers;

/// Records that `entry` needs no test, and returns all waivers.
pub fn waive(project: &Project, entry: &Entry, reason: &str) -> Result<Vec<Waiver>> {
    let id = entry.mutant.id;
    if reason.trim().is_empty() {
        return Err(bad_input!("a waiver needs a reason; say why {id} needs no test"));
    }
    if !matches!(entry.verdict(), Verdict::Survived | Verdict::Pending | Verdict::Error) {
        return Err(bad_input!("the verdict on {id} is `{}`, and only a survivor can be waived", entry.verdict()));
    }
    waivers::update(&project.waivers_path(), |waivers| match waivers.iter_mut().find(|waiver| waiver.id == id) {
        Some(waiver) => reason.trim().clone_into(&mut waiver.reason),
        None => waivers.push(Waiver::new(&entry.mutant, reason)),
    })
}

/// Removes a waiver, whether or not its mutant still exists, and returns all that remain.
pub fn unwaive(project: &Project, id: MutantId) -> Result<Vec<Waiver>> {
    waivers::update(&project.waivers_path(), |waivers| waivers.retain(|waiver| waiver.id != id))
}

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
        return Err(bad_input!(
            "the line is {}, so there is no mutant",
            if original.is_empty() { "empty" } else { "unchanged" }
        ));
    }
    let between = snippet::neighbours(source, span);
    let mutant = Mutant {
        id: Digest::of(source.path()).and(&*original).and(text).and(&between.0).and(&between.1).into(),
        source: Arc::clone(source),
        module: None,
        kind: Cow::Borrowed("custom"),
        description: Cow::Borrowed("your own mutant"),
        origin: Origin::User,
        patch: Patch::new(vec![Edit::new(span, source.encode(text))], source.bytes().len()).unwrap_or_default(),
        written: None,
    };
    let mut entry = mutations::Entry::pinned(&mutant);
    entry.between = Some(between);
    let written = serde_json::value::to_raw_value(&entry)?;

    let path = project.mutations_path();
    let document = Document::read(&path)?;
    let (mut lists, mut is_known) = (Lists::new(), false);
    document.each(|file, raw, other| {
        is_known |= other.id == entry.id;
        lists.entry(file.to_owned()).or_default().push(Item::Written(raw));
    })?;
    if !is_known {
        let database = project.database(&mut Vec::new())?;
        let recipe = Recipe::of(&document, &database)?;
        lists.entry(key_of(project, source.path())).or_default().push(Item::Written(&written));
        let document = mutations::write(&path, &lists)?;
        recipe.map(|recipe| Recipe { document, ..recipe }.store(&database)).transpose()?;
    }
    Ok(mutant.id)
}
