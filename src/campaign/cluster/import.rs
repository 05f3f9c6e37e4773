//! Imports the judgements in another results folder, if their inputs are the same as this project's.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use crate::campaign::Project;
use crate::campaign::baseline::StoredBaseline;
use crate::campaign::inputs::{Inputs, Seeds};
use crate::campaign::results::stale::ProjectFiles;
use crate::campaign::results::{Status, stale};
use crate::error::bad_input;
use crate::mutant::{Digest, Judgement, MutantId, Verdict};
use crate::pool::join;
use crate::store::logs::LogOwner;
use crate::store::{Database, logs};

/// Logs are copied on several threads, since copying mostly waits for the file system.
const COPY_THREADS: usize = 4;

/// A judgement from another results folder that is valid for this project.
pub struct ImportedJudgement {
    pub id: MutantId,
    pub judgement: Judgement,
    /// The results folder that has the mutant's logs.
    pub folder: Arc<Path>,
    /// For each outcome, this has the index of its inputs in [`Importer::accepted`].
    input_indices: Vec<usize>,
}

#[derive(Default)]
pub struct FolderContents {
    pub judgements: Vec<ImportedJudgement>,
    /// How many judgements were made with other sources, settings or seeds.
    pub stale: usize,
    /// How the newest of the stale inputs differ from this project's.
    pub difference: Option<String>,
    /// How many judgements are of mutants that this project does not have.
    pub unknown: usize,
}

pub struct Importer<'p> {
    project: &'p Project,
    files: ProjectFiles<'p>,
    patches: HashMap<MutantId, Digest>,
    /// The inputs of the project's own current verdicts.
    local_inputs: Vec<Inputs>,
    /// The valid inputs that have been read so far, each with the first folder that had them.
    accepted: Vec<(Inputs, Arc<Path>)>,
    /// The files outside the design that some test read, and that this machine lacks.
    pub unchecked: BTreeSet<String>,
    /// This is the baseline of the first valid inputs that came with one.
    baseline: Option<StoredBaseline>,
}

impl<'p> Importer<'p> {
    pub fn new(project: &'p Project, status: &Status, database: &Database) -> Result<Self> {
        let has_verdicts = status.entries.iter().any(|entry| !entry.verdict().is_open());
        let current = if has_verdicts { stale::current_inputs(project, database)? } else { Vec::new() };
        let stored = database.inputs()?.into_iter();
        let local_inputs = stored.filter(|(id, _)| current.contains(id)).map(|(_, inputs)| inputs).collect();
        Ok(Self {
            project,
            files: ProjectFiles::of(project),
            patches: status.entries.iter().map(|entry| (entry.mutant.id, entry.mutant.patch.digest())).collect(),
            local_inputs,
            accepted: Vec::new(),
            unchecked: BTreeSet::new(),
            baseline: None,
        })
    }

    /// Reads and classifies the judgements in the `database` of `folder`.
    /// Fails if they come from another simulator version or seed than the judgements that are known already.
    pub fn read(&mut self, folder: &Path, database: &Database) -> Result<FolderContents> {
        let (folder, mut contents) = (Arc::<Path>::from(folder), FolderContents::default());
        // A run stores its inputs before its outcomes, so in this order no outcome is read without its inputs.
        let (judgements, stored) = (database.judgements()?, stale::unexpired_inputs(database)?);
        let used: HashSet<_> = judgements.values().flat_map(|found| &found.outcomes).map(|step| step.inputs).collect();
        let (mut input_indices, seeds) = (HashMap::new(), Seeds::of(self.project));
        for (id, inputs) in stored.into_iter().filter(|(id, _)| used.contains(id)) {
            let (unchecked, other_seed) =
                (Vec::from_iter(inputs.files_not_here().cloned()), inputs.seeds.difference(&seeds));
            let other_seed =
                other_seed.map(|(theirs, ours)| format!("it has {theirs}, and a run here would have {ours}"));
            match self.files.difference(&inputs).or(other_seed) {
                Some(difference) => _ = contents.difference.get_or_insert(difference),
                None => {
                    if self.baseline.is_none() {
                        self.baseline = StoredBaseline::last(database)?.filter(|stored| stored.belongs_to(&inputs));
                    }
                    input_indices.insert(id, self.accept(inputs, &folder)?);
                    self.unchecked.extend(unchecked);
                }
            }
        }
        for (id, judgement) in judgements {
            match judgement.outcomes.iter().map(|step| input_indices.get(&step.inputs).copied()).collect() {
                None => contents.stale += 1,
                Some(_) if self.patches.get(&id) != Some(&judgement.patch) => contents.unknown += 1,
                Some(_) if judgement.verdict() == Verdict::Pending => {}
                Some(input_indices) => contents.judgements.push(ImportedJudgement {
                    id,
                    judgement,
                    folder: Arc::clone(&folder),
                    input_indices,
                }),
            }
        }
        Ok(contents)
    }

    /// Returns the index of `inputs` in `accepted`, and adds them there if they are new.
    fn accept(&mut self, inputs: Inputs, folder: &Arc<Path>) -> Result<usize> {
        if let Some(index) = self.accepted.iter().position(|(known, _)| *known == inputs) {
            return Ok(index);
        }
        let local_inputs = self.local_inputs.iter().map(|known| (known, self.project.results.path.as_path()));
        for (known, origin) in local_inputs.chain(self.accepted.iter().map(|(known, origin)| (known, &**origin))) {
            if let Some((theirs, ours)) = inputs.other_conditions_than(known) {
                return Err(bad_input!(
                    "{} was run with {theirs}, and {} with {ours}, so their verdicts may disagree; \
                     move the older results away, and judge those mutants again",
                    folder.display(),
                    origin.display()
                ));
            }
        }
        self.accepted.push((inputs, Arc::clone(folder)));
        Ok(self.accepted.len() - 1)
    }

    /// Copies the logs of the `judgements`, and then stores all of the judgements or none.
    pub fn store(&self, database: &Database, judgements: &[ImportedJudgement]) -> Result<()> {
        let Some(first) = judgements.first() else { return Ok(()) };
        let results = &self.project.results.path;
        let ours = results.canonicalize()?;
        let copy_one = |from: &Path, subject| if from == ours { Ok(()) } else { logs::copy(from, results, subject) };
        copy_one(&first.folder, LogOwner::Baseline)?;
        let copy = |part: &[ImportedJudgement]| {
            part.iter().try_for_each(|new| copy_one(&new.folder, LogOwner::Mutant(new.id)))
        };
        std::thread::scope(|scope| {
            let parts = judgements.chunks(judgements.len().div_ceil(COPY_THREADS));
            let threads: Vec<_> = parts.map(|part| scope.spawn(|| copy(part))).collect();
            threads.into_iter().try_for_each(join)
        })?;
        let used: BTreeSet<_> = judgements.iter().flat_map(|new| &new.input_indices).copied().collect();
        let stored = used.into_iter().map(|index| Ok((index, database.find_or_add_inputs(&self.accepted[index].0)?)));
        let stored: HashMap<_, _> = stored.collect::<Result<_>>()?;
        self.baseline.iter().try_for_each(|baseline| baseline.store_in(database))?;
        stale::unexpire(database, stored.values().copied())?;
        let with_our_ids = |ImportedJudgement { id, judgement, input_indices, .. }: &ImportedJudgement| {
            let mut judgement = judgement.clone();
            judgement.outcomes.iter_mut().zip(input_indices).for_each(|(step, index)| step.inputs = stored[index]);
            (*id, judgement)
        };
        database.store_judgements(&judgements.iter().map(with_our_ids).collect::<Vec<_>>())
    }
}
