//! Takes verdicts from another results folder into this project's, if they rest on what this project has.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use crate::campaign::Project;
use crate::campaign::inputs::{Inputs, ProjectFiles};
use crate::campaign::results::status::Status;
use crate::error::bad_input;
use crate::mutant::{Digest, Judgement, MutantId, Verdict};
use crate::store::logs::LogOwner;
use crate::store::{Database, StoredJudgement, logs};

/// Copying logs mostly waits for the file system.
const COPIERS: usize = 4;

/// A verdict that holds for this project.
pub struct Delivered {
    pub id: MutantId,
    pub judgement: Judgement,
    /// The results folder that has its logs.
    pub folder: Arc<Path>,
    /// Its place in [`Intake::accepted`].
    basis: usize,
}

/// What a results folder holds.
#[derive(Default)]
pub struct Delivery {
    pub verdicts: Vec<Delivered>,
    /// Verdicts on other sources, settings or seeds.
    pub stale: usize,
    /// How the newest of those differ.
    pub difference: Option<String>,
    /// Verdicts on mutants that this project does not have.
    pub unknown: usize,
}

pub struct Intake<'p> {
    project: &'p Project,
    present: ProjectFiles<'p>,
    patches: HashMap<MutantId, Digest>,
    /// Those that the project's own verdicts rest on.
    own: Vec<Inputs>,
    /// Each with the folder that first had it.
    accepted: Vec<(Inputs, Arc<Path>)>,
    /// Files outside the design that some test read, and that this machine lacks.
    pub unchecked: BTreeSet<String>,
}

impl<'p> Intake<'p> {
    pub fn new(project: &'p Project, status: &Status, database: &Database) -> Result<Self> {
        let has_verdicts = status.entries.iter().any(|entry| !entry.verdict().is_open());
        let current = if has_verdicts { Inputs::current(project, database)? } else { Vec::new() };
        let own = database.bases()?.into_iter().filter(|(id, _)| current.contains(id)).map(|(_, basis)| basis);
        Ok(Self {
            project,
            present: ProjectFiles::of(project),
            patches: status.entries.iter().map(|entry| (entry.mutant.id, entry.mutant.patch.digest())).collect(),
            own: own.collect(),
            accepted: Vec::new(),
            unchecked: BTreeSet::new(),
        })
    }

    /// Sorts the verdicts in the `database` of `folder`. Those of another simulator than the rest are an error.
    pub fn read(&mut self, folder: &Path, database: &Database) -> Result<Delivery> {
        let (folder, mut delivery) = (Arc::<Path>::from(folder), Delivery::default());
        // A run stores its basis before its verdicts, so in this order none is read without the other.
        let (records, bases) = (database.records()?, database.bases::<Inputs>()?);
        let mut places = HashMap::new();
        for (id, mut basis) in bases.into_iter().filter(|(id, _)| records.values().any(|record| record.basis == *id)) {
            let unchecked = basis.forget_files_not_here();
            match self.present.difference(&basis).or_else(|| basis.other_seed_than(self.project)) {
                Some(difference) => _ = delivery.difference.get_or_insert(difference),
                None => {
                    places.insert(id, self.accept(basis, &folder)?);
                    self.unchecked.extend(unchecked);
                }
            }
        }
        for (id, StoredJudgement { basis, patch, judgement }) in records {
            match places.get(&basis) {
                None => delivery.stale += 1,
                Some(_) if self.patches.get(&id) != Some(&patch) => delivery.unknown += 1,
                Some(_) if judgement.verdict == Verdict::Pending => {}
                Some(&basis) => delivery.verdicts.push(Delivered { id, judgement, folder: Arc::clone(&folder), basis }),
            }
        }
        Ok(delivery)
    }

    fn accept(&mut self, basis: Inputs, folder: &Arc<Path>) -> Result<usize> {
        if let Some(place) = self.accepted.iter().position(|(known, _)| *known == basis) {
            return Ok(place);
        }
        let own = self.own.iter().map(|known| (known, self.project.results.path.as_path()));
        for (known, origin) in own.chain(self.accepted.iter().map(|(known, origin)| (known, &**origin))) {
            if let Some((theirs, ours)) = basis.other_conditions_than(known) {
                return Err(bad_input!(
                    "{} was run with {theirs}, and {} with {ours}, so their verdicts may disagree; \
                     move the older results away, and judge those mutants again",
                    folder.display(),
                    origin.display()
                ));
            }
        }
        self.accepted.push((basis, Arc::clone(folder)));
        Ok(self.accepted.len() - 1)
    }

    /// Stores all of `verdicts` or none, after their logs.
    pub fn store(&self, database: &Database, verdicts: &[Delivered]) -> Result<()> {
        let Some(first) = verdicts.first() else { return Ok(()) };
        let results = &self.project.results.path;
        let ours = results.canonicalize()?;
        let copy_one = |from: &Path, subject| if from == ours { Ok(()) } else { logs::copy(from, results, subject) };
        copy_one(&first.folder, LogOwner::Baseline)?;
        let copy = |part: &[Delivered]| part.iter().try_for_each(|new| copy_one(&new.folder, LogOwner::Mutant(new.id)));
        std::thread::scope(|scope| {
            let parts = verdicts.chunks(verdicts.len().div_ceil(COPIERS));
            let copiers: Vec<_> = parts.map(|part| scope.spawn(|| copy(part))).collect();
            copiers
                .into_iter()
                .try_for_each(|copier| copier.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })?;
        let used: BTreeSet<_> = verdicts.iter().map(|verdict| verdict.basis).collect();
        let stored = used.into_iter().map(|place| Ok((place, database.find_or_add_basis(&self.accepted[place].0)?)));
        let stored: HashMap<_, _> = stored.collect::<Result<_>>()?;
        let record = |Delivered { id, judgement, basis, .. }: &Delivered| {
            (*id, StoredJudgement { basis: stored[basis], patch: self.patches[id], judgement: judgement.clone() })
        };
        database.put(&verdicts.iter().map(record).collect::<Vec<_>>())
    }
}
