//! Takes verdicts from another results folder into this project's, if they rest on what this project has.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use crate::campaign::Project;
use crate::campaign::inputs::{Inputs, Seeds};
use crate::campaign::results::stale::ProjectFiles;
use crate::campaign::results::{Status, stale};
use crate::error::bad_input;
use crate::mutant::{Digest, Judgement, MutantId, Verdict};
use crate::store::logs::LogOwner;
use crate::store::{Database, logs};

/// Copying logs mostly waits for the file system.
const COPY_THREADS: usize = 4;

/// A verdict that holds for this project.
pub struct ImportedJudgement {
    pub id: MutantId,
    pub judgement: Judgement,
    /// The results folder that has its logs.
    pub folder: Arc<Path>,
    /// For each outcome, this has the place of its inputs in [`Importer::accepted`].
    input_indices: Vec<usize>,
}

/// What a results folder holds.
#[derive(Default)]
pub struct FolderContents {
    pub judgements: Vec<ImportedJudgement>,
    /// Verdicts on other sources, settings or seeds.
    pub stale: usize,
    /// How the newest of those differ.
    pub difference: Option<String>,
    /// Verdicts on mutants that this project does not have.
    pub unknown: usize,
}

pub struct Importer<'p> {
    project: &'p Project,
    files: ProjectFiles<'p>,
    patches: HashMap<MutantId, Digest>,
    /// Those that the project's own verdicts rest on.
    local_inputs: Vec<Inputs>,
    /// Each with the folder that first had it.
    accepted: Vec<(Inputs, Arc<Path>)>,
    /// Files outside the design that some test read, and that this machine lacks.
    pub unchecked: BTreeSet<String>,
}

impl<'p> Importer<'p> {
    pub fn new(project: &'p Project, status: &Status, database: &Database) -> Result<Self> {
        let has_verdicts = status.entries.iter().any(|entry| !entry.verdict().is_open());
        let current = if has_verdicts { stale::current_inputs(project, database)? } else { Vec::new() };
        let local_inputs =
            database.inputs()?.into_iter().filter(|(id, _)| current.contains(id)).map(|(_, inputs)| inputs);
        Ok(Self {
            project,
            files: ProjectFiles::of(project),
            patches: status.entries.iter().map(|entry| (entry.mutant.id, entry.mutant.patch.digest())).collect(),
            local_inputs: local_inputs.collect(),
            accepted: Vec::new(),
            unchecked: BTreeSet::new(),
        })
    }

    /// Sorts the verdicts in the `database` of `folder`. Those of another simulator than the rest are an error.
    pub fn read(&mut self, folder: &Path, database: &Database) -> Result<FolderContents> {
        let (folder, mut contents) = (Arc::<Path>::from(folder), FolderContents::default());
        // A run stores its inputs before its outcomes, so in this order none is read without the other.
        let (judgements, stored) = (database.judgements()?, database.inputs::<Inputs>()?);
        let used: HashSet<_> = judgements.values().flat_map(|found| &found.outcomes).map(|step| step.inputs).collect();
        let (mut input_indices, seeds) = (HashMap::new(), Seeds::of(&self.project.config));
        for (id, mut inputs) in stored.into_iter().filter(|(id, _)| used.contains(id)) {
            let (unchecked, other_seed) = (inputs.forget_files_not_here(), inputs.seeds.difference(&seeds));
            let other_seed =
                other_seed.map(|(theirs, ours)| format!("it has {theirs}, and a run here would have {ours}"));
            match self.files.difference(&inputs).or(other_seed) {
                Some(difference) => _ = contents.difference.get_or_insert(difference),
                None => {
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

    /// Stores all of `verdicts` or none, after their logs.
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
            let copiers: Vec<_> = parts.map(|part| scope.spawn(|| copy(part))).collect();
            copiers
                .into_iter()
                .try_for_each(|copier| copier.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })?;
        let used: BTreeSet<_> = judgements.iter().flat_map(|verdict| &verdict.input_indices).copied().collect();
        let stored = used.into_iter().map(|index| Ok((index, database.find_or_add_inputs(&self.accepted[index].0)?)));
        let stored: HashMap<_, _> = stored.collect::<Result<_>>()?;
        let with_our_ids = |ImportedJudgement { id, judgement, input_indices, .. }: &ImportedJudgement| {
            let mut judgement = judgement.clone();
            judgement.outcomes.iter_mut().zip(input_indices).for_each(|(step, index)| step.inputs = stored[index]);
            (*id, judgement)
        };
        database.store_judgements(&judgements.iter().map(with_our_ids).collect::<Vec<_>>())
    }
}
