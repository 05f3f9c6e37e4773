//! Turns `mutations.json` into mutants of the design as it is now.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;

use super::generate::Generation;
use super::{generate, snippet};
use crate::campaign::Project;
use crate::mutant::{AuthoredText, Digest, Edit, Mutant, OperatorSet, Origin, Patch, Source, Span};
use crate::store::mutations::{EntryId, MutationEntry, MutationsFile};
use crate::store::{Database, atomic};
use crate::tools::text::counted;

pub struct LoadedMutants {
    pub mutants: Vec<Mutant>,
    /// This is `None` if no operator has made any of them.
    pub operator_set: Option<OperatorSet>,
    pub warnings: Vec<String>,
    /// A file that had mutants before it was edited now has this syntax error.
    pub syntax_error: Option<String>,
}

/// Reads the mutants. If the design has changed since we wrote them, they are made anew, and with
/// `persist` the file is brought up to date.
pub fn load(project: &Project, database: Option<&Database>, persist: bool) -> Result<LoadedMutants> {
    let path = project.mutations_path();
    let _lock = persist.then(|| atomic::lock(&path));
    let document = MutationsFile::read(&path)?;
    let design_digest = generate::design_digest(project)?;
    let generation = database.map(|database| Generation::of(&document, database)).transpose()?.flatten();
    let outdated = generation.filter(|generation| generation.design_digest != design_digest);

    let mut reader = EntryReader { project, sources: HashMap::new(), modules: HashMap::new() };
    let (mut mutants, mut warnings) = (Vec::new(), Vec::new());
    let mut operator_set = None;
    document.each(|file, _, entry| {
        if entry.origin == Some(Origin::Operator) {
            operator_set.get_or_insert(entry.operator_set.unwrap_or(OperatorSet::FIRST));
        }
        if outdated.is_none() || entry.origin != Some(Origin::Operator) {
            mutants.push(reader.mutant(file, entry));
        } else {
            reader.source(file);
        }
    })?;

    let mut syntax_error = None;
    if let Some((generation, database)) = outdated.zip(database) {
        let generated = generate::generate(project, &generation.selection)?;
        warnings.extend(generated.problems.iter().map(ToString::to_string));
        let had_mutants = |name: &str| reader.sources.values().any(|(source, _)| source.path() == name);
        let fatal = generated.problems.iter().find(|problem| problem.is_fatal && had_mutants(&problem.compiling));
        syntax_error = fatal.map(ToString::to_string);
        if persist && syntax_error.is_none() {
            let document = generate::rewrite(
                project,
                &document.non_operator_entries()?,
                &generated.mutants,
                &generation.selection,
            )?;
            Generation { design_digest, document, ..generation }.store(database)?;
        }
        mutants.extend(generated.mutants);
    } else {
        relocate(project, &mut mutants, &mut warnings)?;
    }

    let mut taken = HashSet::with_capacity(mutants.len());
    for mutant in &mut mutants {
        while !taken.insert(mutant.id) {
            mutant.id = mutant.id.successor();
        }
    }
    let start = |mutant: &Mutant| mutant.span().map(|span| span.start);
    mutants.sort_by(|left, right| (left.source.path(), start(left)).cmp(&(right.source.path(), start(right))));
    Ok(LoadedMutants { mutants, operator_set, warnings, syntax_error })
}

/// Finds, by their ids, the operators' mutants whose file has changed under them.
fn relocate(project: &Project, mutants: &mut [Mutant], warnings: &mut Vec<String>) -> Result<()> {
    let mut lost: Vec<_> =
        mutants.iter_mut().filter(|mutant| mutant.origin == Origin::Operator && mutant.problem().is_some()).collect();
    if lost.is_empty() {
        return Ok(());
    }
    let mut current: HashMap<_, _> =
        generate::all_mutants(project)?.mutants.into_iter().map(|mutant| (mutant.id, mutant)).collect();
    lost.retain_mut(|mutant| current.remove(&mutant.id).map(|found| **mutant = found).is_none());
    let gone = counted(lost.len(), "mutant");
    warnings.push(format!(
        "the design has changed since mutations.json was made ({gone} gone); `bitmoth mutate` covers new code"
    ));
    Ok(())
}

struct EntryReader<'p> {
    project: &'p Project,
    /// For each file's key, this has the source and any reason why it cannot be mutated.
    sources: HashMap<String, (Arc<Source>, Option<String>)>,
    /// All mutants of a module share one copy of its name.
    modules: HashMap<String, Arc<str>>,
}

impl EntryReader<'_> {
    fn source(&mut self, key: &str) -> (Arc<Source>, Option<String>) {
        if let Some(known) = self.sources.get(key) {
            return known.clone();
        }
        let config = &self.project.config;
        let path = Some(config.folder.join(key)).filter(|path| path.exists()).unwrap_or_else(|| config.root.join(key));
        let unreadable = |name: &str, cause: String| (Arc::new(Source::new(name, Vec::new())), Some(cause));
        let found = match config.name_of(&path) {
            Some(name) => match self.project.source(&name) {
                Ok(source) => (source, None),
                Err(error) => unreadable(&name, error.to_string()),
            },
            None => unreadable(key, format!("{key} lies outside the design root")),
        };
        self.sources.entry(key.to_owned()).or_insert(found).clone()
    }

    fn mutant(&mut self, key: &str, entry: MutationEntry<'_>) -> Mutant {
        let (source, unreadable) = self.source(key);
        let origin = entry.origin.unwrap_or(Origin::Import);
        let pinned = (entry.source == Some(source.digest())).then(|| pinned(&source, &entry)).flatten();
        let placed = match (unreadable, origin, pinned) {
            (Some(cause), ..) => Err(cause),
            (None, Origin::Import, _) => snippet::replace_all(&source, &entry.original_code, &entry.mutated_code),
            (None, _, Some(patch)) => Ok(patch),
            (None, Origin::User | Origin::Model, None) => {
                snippet::replace_unique(&source, &entry.original_code, &entry.mutated_code, entry.between.as_ref())
            }
            (None, Origin::Operator, None) => Err(format!("its code is no longer in {}", source.path())),
        };
        let unix = |code: &str| code.replace("\r\n", "\n");
        let id = match entry.id {
            Some(EntryId::Ours(id)) if origin != Origin::Import => id,
            _ => Digest::of(source.path())
                .and(unix(&entry.original_code))
                .and(unix(&entry.mutated_code))
                .and(&*entry.mutation_type)
                .into(),
        };
        let module =
            entry.module.map(|name| Arc::clone(self.modules.entry(name.to_string()).or_insert_with(|| name.into())));
        let authored = (matches!(origin, Origin::Import | Origin::Model) || placed.is_err()).then(|| AuthoredText {
            original: entry.original_code.into_owned(),
            mutated: entry.mutated_code.into_owned(),
            fix_comment: entry.fix_comment.map(Cow::into_owned),
            problem: placed.clone().err(),
        });
        let (kind, description) = (entry.mutation_type.into_owned(), entry.bug_description.unwrap_or_default());
        let mutant = Mutant::new(id, &source, origin, kind, description.into_owned(), placed.unwrap_or_default());
        Mutant { module, authored: authored.map(Box::new), ..mutant }
    }
}

/// Returns the patch at the entry's offsets, if its original code is there. Its `mutated_code` overrides its `edits`.
fn pinned(source: &Source, entry: &MutationEntry<'_>) -> Option<Patch> {
    let span = Span { start: entry.start?, end: entry.end? };
    if source.text(span) != entry.original_code {
        return None;
    }
    let mutated = source.encode(&entry.mutated_code);
    let edits =
        entry.edits.iter().map(|(start, end, text)| Edit::new(Span { start: *start, end: *end }, source.encode(text)));
    let listed = Patch::new(edits.collect(), source.bytes().len())
        .filter(|patch| patch.span() == Some(span) && patch.replacement(source.bytes()) == mutated);
    listed.or_else(|| Patch::new(vec![Edit::new(span, mutated)], source.bytes().len()))
}
