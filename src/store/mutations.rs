//! Reads and writes `mutations.json`, which has Firefly's format plus fields that pin a mutant to its place.

use std::borrow::Cow;
use std::cell::Cell;
use std::io::{self, Write};
use std::path::Path;

use anyhow::Result;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use xxhash_rust::xxh3::Xxh3;

use super::{atomic, json};
use crate::error::bad_input;
use crate::mutant::{Digest, Edit, Mutant, MutantId, OperatorSet, Origin};
use crate::pool::join;

pub const FILE_NAME: &str = "mutations.json";
/// An entry without a `format` has this one.
const FORMAT: u32 = 1;

/// An entry from another tool may have an id of any form, which is ignored.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum EntryId {
    Ours(MutantId),
    Other(serde_json::Value),
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct MutationEntry<'t> {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<EntryId>,
    #[serde(default, borrow)]
    pub mutation_type: Cow<'t, str>,
    #[serde(borrow)]
    pub original_code: Cow<'t, str>,
    #[serde(borrow)]
    pub mutated_code: Cow<'t, str>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bug_description: Option<Cow<'t, str>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fix_comment: Option<Cow<'t, str>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    /// Each entry gives the format, since Firefly's file has no header that could.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    format: Option<u32>,
    /// This set of operators made the entry. The first set wrote no number.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub operator_set: Option<OperatorSet>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub module: Option<Cow<'t, str>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub start: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub end: Option<u32>,
    /// A patch of several edits lists the start, the end and the text of each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub edits: Vec<(u32, u32, String)>,
    /// The offsets belong to the file with this digest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Digest>,
    /// The lines before and after a user's or a model's mutant tell it from other occurrences of the same code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub between: Option<(String, String)>,
}

impl<'t> MutationEntry<'t> {
    /// Returns an entry with only Firefly's five fields.
    pub fn firefly(mutant: &'t Mutant) -> Self {
        let fix_comment = mutant.authored.as_ref().and_then(|authored| authored.fix_comment.as_deref());
        Self {
            mutation_type: Cow::Borrowed(&mutant.kind),
            original_code: mutant.original_code(),
            mutated_code: mutant.mutated_code(),
            bug_description: Some(Cow::Borrowed(&*mutant.description)).filter(|text| !text.is_empty()),
            fix_comment: fix_comment.map(Cow::Borrowed),
            ..Self::default()
        }
    }

    pub fn pinned(mutant: &'t Mutant) -> Self {
        let edits = Some(mutant.patch.edits()).filter(|edits| edits.len() > 1).unwrap_or_default();
        let listed = |edit: &Edit| (edit.span.start, edit.span.end, mutant.source.decode(&edit.text).into_owned());
        Self {
            id: Some(EntryId::Ours(mutant.id)),
            origin: Some(mutant.origin),
            format: Some(FORMAT),
            module: mutant.module.as_deref().map(Cow::Borrowed),
            line: mutant.line(),
            start: mutant.span().map(|span| span.start),
            end: mutant.span().map(|span| span.end),
            edits: edits.iter().map(listed).collect(),
            source: Some(mutant.source.digest()),
            ..Self::firefly(mutant)
        }
    }
}

/// Holds the file's text. Entries are kept as written, so that rewriting the file loses no field.
pub struct MutationsFile<'p> {
    path: &'p Path,
    text: String,
}

/// The keys are the files' names as `mutations.json` has them.
pub type EntriesByFile<'t> = IndexMap<String, Vec<EntryToWrite<'t>>>;

#[derive(Clone, Copy)]
pub enum EntryToWrite<'t> {
    Raw(&'t RawValue),
    Generated(&'t Mutant, OperatorSet),
}

impl<'p> MutationsFile<'p> {
    /// A missing file has no entries.
    pub fn read(path: &'p Path) -> Result<Self> {
        Ok(Self { path, text: if path.exists() { json::read_text(path)? } else { "{}".to_owned() } })
    }

    pub fn digest(&self) -> u64 {
        xxhash_rust::xxh3::xxh3_64(self.text.as_bytes())
    }

    /// Returns the entries that no operator made, as written, each with its file.
    pub fn non_operator_entries(&self) -> Result<Vec<(String, Box<RawValue>)>> {
        // Within a string these quotes would be escaped, so there is no need to parse an entry that has them.
        let ours = memchr::memmem::Finder::new(r#","origin":"operator","format":1,"#);
        let mut kept = Vec::new();
        self.each_matching(
            |raw| ours.find(raw.get().as_bytes()).is_none(),
            |file, raw, entry| {
                kept.extend((entry.origin != Some(Origin::Operator)).then(|| (file.to_owned(), raw.to_owned())));
            },
        )?;
        Ok(kept)
    }

    /// Returns the set of operators that made the entries, unless no operator made any.
    pub fn operator_set(&self) -> Result<Option<OperatorSet>> {
        let found = Cell::new(None);
        self.each_matching(
            |_| found.get().is_none(),
            |_, _, entry| {
                let set = entry.operator_set.unwrap_or(OperatorSet::FIRST);
                found.set((entry.origin == Some(Origin::Operator)).then_some(set));
            },
        )?;
        Ok(found.get())
    }

    /// Calls `visit` with each entry's file, its text and its fields.
    pub fn each<'t>(&'t self, visit: impl FnMut(&str, &'t RawValue, MutationEntry<'t>)) -> Result<()> {
        self.each_matching(|_| true, visit)
    }

    fn each_matching<'t>(
        &'t self,
        wanted: impl Fn(&RawValue) -> bool,
        mut visit: impl FnMut(&str, &'t RawValue, MutationEntry<'t>),
    ) -> Result<()> {
        let files: IndexMap<String, Vec<&RawValue>> = json::parse(self.path, &self.text)?;
        for (file, entries) in files {
            for (position, raw) in entries.into_iter().enumerate().filter(|(_, raw)| wanted(raw)) {
                let entry: MutationEntry<'_> = serde_json::from_str(raw.get()).map_err(|error| {
                    if let Err(newer) = json::check_format(self.path, json::format_of(raw.get()), FORMAT) {
                        return newer;
                    }
                    let cause = error.to_string();
                    let cause = cause.split(" at line").next().unwrap_or_default();
                    let (path, number) = (self.path.display(), position + 1);
                    bad_input!("{path}: mutation {number} of {file}: {cause}; correct or remove it")
                })?;
                json::check_format(self.path, entry.format, FORMAT)?;
                visit(&file, raw, entry);
            }
        }
        Ok(())
    }
}

/// Writes one entry to a line, and returns the digest that [`MutationsFile::digest`] will give.
pub fn write(path: &Path, lists: &EntriesByFile<'_>) -> Result<u64> {
    let mut digest = Xxh3::new();
    atomic::write(path, |out| {
        // A large design has a hundred megabytes of entries, so one thread writes while another serialises.
        let (sender, chunks) = std::sync::mpsc::sync_channel(4);
        std::thread::scope(|scope| {
            let serializer = scope.spawn(move || serialize(lists, |chunk| _ = sender.send(chunk)));
            for chunk in chunks {
                digest.update(&chunk);
                out.write_all(&chunk)?;
            }
            join(serializer)
        })
    })?;
    Ok(digest.digest())
}

/// Gives the file's text to `put`, a chunk at a time.
fn serialize(lists: &EntriesByFile<'_>, put: impl Fn(Vec<u8>)) -> io::Result<()> {
    const CHUNK_BYTES: usize = 1 << 20;
    let mut text = b"{".to_vec();
    for (position, (file, items)) in lists.iter().enumerate() {
        write!(text, "{}\n  {}: [", if position == 0 { "" } else { "," }, serde_json::to_string(file)?)?;
        for (position, item) in items.iter().enumerate() {
            text.extend_from_slice(if position == 0 { b"\n    " } else { b",\n    " });
            match item {
                EntryToWrite::Raw(raw) => text.extend_from_slice(raw.get().as_bytes()),
                EntryToWrite::Generated(mutant, set) => {
                    let entry = MutationEntry { operator_set: Some(*set), ..MutationEntry::pinned(mutant) };
                    serde_json::to_writer(&mut text, &entry)?;
                }
            }
            if text.len() >= CHUNK_BYTES {
                put(std::mem::replace(&mut text, Vec::with_capacity(2 * CHUNK_BYTES)));
            }
        }
        text.extend_from_slice(b"\n  ]");
    }
    text.extend_from_slice(b"\n}\n");
    put(text);
    Ok(())
}
