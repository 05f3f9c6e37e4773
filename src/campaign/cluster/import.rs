//! Imports the judgements in another results folder, if their inputs are the same as this project's.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use crate::campaign::Project;
use crate::campaign::baseline::StoredBaseline;
use crate::campaign::inputs::{Inputs, Seeds};
use crate::campaign::results::stale::{self, Change, ProjectFiles};
use crate::campaign::results::{Regression, Status};
use crate::error::bad_input;
use crate::mutant::{Digest, FullJudgement, InputsId, Judgement, MutantId, Verdict};
use crate::pool::join;
use crate::store::logs::LogOwner;
use crate::store::{Database, logs};

/// Logs are copied on several threads, since copying mostly waits for the file system.
const COPY_THREADS: usize = 4;

/// A judgement from another results folder that is valid for this project.
pub struct ImportedJudgement {
    pub id: MutantId,
    pub judgement: FullJudgement,
    /// The results folder that has the mutant's logs.
    pub folder: Arc<Path>,
    /// Each id of that folder's inputs has their index in [`Importer::accepted`].
    input_indices: Arc<HashMap<InputsId, usize>>,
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
    local_inputs: Vec<&'p Inputs>,
    /// The valid inputs that have been read so far, each with the first folder that had them.
    accepted: Vec<(Inputs, Arc<Path>)>,
    /// The files outside the design that some test read, and that this machine lacks.
    pub unchecked: BTreeSet<String>,
    /// This is the baseline of the first valid inputs that came with one.
    baseline: Option<StoredBaseline>,
}

impl<'p> Importer<'p> {
    pub fn new(project: &'p Project, status: &'p Status) -> Self {
        Self {
            project,
            files: ProjectFiles::of(project),
            patches: status.entries.iter().map(|entry| (entry.mutant.id, entry.mutant.patch.digest())).collect(),
            local_inputs: status.inputs_in_use(),
            accepted: Vec::new(),
            unchecked: BTreeSet::new(),
            baseline: None,
        }
    }

    /// Reads and classifies the judgements in the `database` of `folder`.
    /// Fails if they come from another simulator version or seed than the judgements that are known already.
    pub fn read(&mut self, folder: &Path, database: &Database) -> Result<FolderContents> {
        let (folder, mut contents) = (Arc::<Path>::from(folder), FolderContents::default());
        // A run stores its inputs before its outcomes, so in this order no outcome is read without its inputs.
        let ids = database.judged_mutants()?;
        let (mut compared, seeds) = (self.files.compare_stored(database)?, Seeds::of(self.project));
        let mut other_seed = None;
        for (_, inputs, change) in compared.iter_mut().filter(|(.., change)| change.is_none()) {
            if let Some((theirs, ours)) = inputs.seeds.difference(&seeds) {
                other_seed = Some(format!("it has {theirs}, and a run here would have {ours}"));
                *change = Some(Change::Conditions);
            }
        }
        let (regression, mut judgements) = (Regression::with(self.project, compared), Vec::new());
        for id in ids {
            match database.outcomes(id, &regression.current)? {
                Some((judgement, _)) if !judgement.holds(&regression.current) => {
                    contents.stale += 1;
                    contents
                        .difference
                        .get_or_insert_with(|| other_seed.clone().unwrap_or_else(|| regression.why_stale(&judgement)));
                }
                Some((judgement, _)) if self.patches.get(&id) != Some(&judgement.patch) => contents.unknown += 1,
                Some((judgement, outcomes)) if judgement.verdict() != Verdict::Pending => {
                    anyhow::ensure!(!outcomes.is_empty(), "a judgement has no outcome");
                    // An explanation may have rested on a test that this project does not have.
                    let diagnosis =
                        judgement.diagnosis.clone().filter(|_| !judgement.row.has_stale(&regression.current));
                    judgements.push((id, FullJudgement::of(Judgement { diagnosis, ..judgement }, outcomes)));
                }
                Some(_) | None => {}
            }
        }
        let mut input_indices = HashMap::new();
        for (id, inputs) in regression.inputs.into_iter().filter(|_| !judgements.is_empty()) {
            if self.baseline.is_none() && input_indices.is_empty() {
                self.baseline = StoredBaseline::last(database)?.filter(|stored| stored.belongs_to(&inputs));
            }
            self.unchecked.extend(inputs.files_not_here().cloned());
            input_indices.insert(id, self.accept(inputs, &folder)?);
        }
        let input_indices = Arc::new(input_indices);
        contents.judgements.extend(judgements.into_iter().map(|(id, judgement)| ImportedJudgement {
            id,
            judgement,
            folder: Arc::clone(&folder),
            input_indices: Arc::clone(&input_indices),
        }));
        Ok(contents)
    }

    /// Returns the index of `inputs` in `accepted`, and adds them there if they are new.
    fn accept(&mut self, inputs: Inputs, folder: &Arc<Path>) -> Result<usize> {
        if let Some(index) = self.accepted.iter().position(|(known, _)| known.is_same_version_as(&inputs)) {
            return Ok(index);
        }
        let local_inputs = self.local_inputs.iter().map(|known| (*known, self.project.results.path.as_path()));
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
        let known = stale::unexpired_inputs(database)?;
        let id_of = |new: &Inputs| known.iter().find(|(_, known)| known.is_same_version_as(new)).map(|(id, _)| *id);
        let new = self.accepted.iter().map(|(inputs, _)| inputs).filter(|inputs| id_of(inputs).is_none());
        let mut added = database.store_inputs(new.map(|inputs| (None, inputs.cases().len(), inputs)))?.into_iter();
        let stored: Vec<_> =
            self.accepted.iter().filter_map(|(inputs, _)| id_of(inputs).or_else(|| added.next())).collect();
        self.baseline.iter().try_for_each(|baseline| baseline.store_in(database))?;
        let with_our_ids = |ImportedJudgement { id, judgement, input_indices, .. }: &ImportedJudgement| {
            let mut outcomes = judgement.outcomes().to_vec();
            outcomes.iter_mut().for_each(|step| step.inputs = stored[input_indices[&step.inputs]]);
            (*id, FullJudgement::of(judgement.summary.clone(), outcomes))
        };
        database.store_judgements(&judgements.iter().map(with_our_ids).collect::<Vec<_>>())
    }
}
