//! Judges the faults of several programs, and joins their verdicts with the waivers.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use super::{Fault, FaultStudy, LeftOut, from_here, judgement_of};
use crate::campaign::{Filter, Sample, Status};
use crate::error::bad_input;
use crate::mutant::{Diagnosis, Digest, MutantId, Outcome};
use crate::pool::lock;
use crate::robustness::event::Event;
use crate::robustness::job::StudyJob;
use crate::robustness::programs::{self, SkippedProgram};
use crate::robustness::session::{BoogieSession, existing_database};
use crate::store::waivers;

/// `bitmoth waive` starts no Boogie, and so reads the verdicts from the note of this name.
const NOTE: &str = "fault verdicts";

/// For each file, this has the digest of its text and the verdicts that its faults had then.
type StoredVerdicts = BTreeMap<String, (Digest, HashMap<MutantId, (Outcome, Option<Box<Diagnosis>>)>)>;

#[derive(Debug, Default)]
pub struct FaultResults {
    pub studies: Vec<FaultStudy>,
    pub skipped: Vec<SkippedProgram>,
    pub sample: Option<Sample>,
    /// These are all the faults of the programs, also those that a filter, a sample or a failing procedure leaves out.
    possible: HashSet<MutantId>,
    pub boogie_version: String,
    pub boogie_command: String,
}

impl FaultResults {
    pub fn new(studies: Vec<FaultStudy>, skipped: Vec<SkippedProgram>) -> Self {
        let possible = studies.iter().flat_map(|study| &study.faults).map(|fault| fault.mutant.id).collect();
        Self { studies, skipped, possible, ..Self::default() }
    }

    /// Reads the `files` of a folder, and skips those that cannot be read.
    pub fn of_files(files: &[PathBuf]) -> Result<Self> {
        let (mut studies, mut skipped) = (Vec::new(), Vec::new());
        for path in files.iter().map(|path| from_here(path)) {
            match programs::read_member(&path, &[]) {
                Ok(program) => studies.push(FaultStudy::of(program)),
                Err(error) => skipped.push(SkippedProgram::of(&path, error)?),
            }
        }
        Ok(Self::new(studies, skipped))
    }

    pub fn faults(&self) -> impl Iterator<Item = &Fault> {
        self.studies.iter().flat_map(|study| &study.faults)
    }

    pub fn left_out(&self) -> impl Iterator<Item = &LeftOut> {
        self.studies.iter().flat_map(|study| &study.left_out)
    }

    /// Keeps the faults that `filter` accepts, and of those a uniform sample of `count`.
    pub fn choose(&mut self, filter: &Filter, count: Option<usize>, seed: u64) -> Result<()> {
        let is_wanted = filter.compile(None)?;
        let wanted = self.faults().filter(|fault| is_wanted(&fault.mutant));
        let mut ranks: Vec<_> = wanted.map(|fault| fault.mutant.id.rank(seed)).collect();
        if ranks.is_empty() && !filter.is_empty() {
            return Err(bad_input!("no fault matches the filter; check --file, --module and --type"));
        }
        ranks.sort_unstable();
        let first_out = count.and_then(|count| ranks.get(count));
        self.sample = first_out.and(count).map(|size| Sample { size, population: ranks.len(), seed: Some(seed) });
        let is_drawn = |fault: &Fault| first_out.is_none_or(|out| fault.mutant.id.rank(seed) < *out);
        self.studies
            .iter_mut()
            .for_each(|study| study.faults.retain(|fault| is_wanted(&fault.mutant) && is_drawn(fault)));
        if self.sample.is_some() || !filter.is_empty() {
            self.studies.retain(|study| !study.faults.is_empty());
        }
        Ok(())
    }

    /// Gives every fault its verdict. If the programs `are_members` of a folder, one that fails is skipped. `show` sees
    /// each event before its study records it, and `done` each study that has ended.
    pub async fn judge(
        &mut self,
        session: &Arc<BoogieSession>,
        are_members: bool,
        cancel: &CancellationToken,
        show: impl Fn(&FaultStudy, &Event),
        done: impl Fn(&Result<FaultStudy, SkippedProgram>),
    ) -> Result<()> {
        (self.boogie_version, self.boogie_command) =
            (session.verifier.version.clone(), session.verifier.command.clone());
        let (show, done) = (&show, &done);
        let judge_one = |mut study: FaultStudy| async move {
            let (program, faults) = ((Arc::clone(&study.source), Arc::clone(&study.original)), study.faults.clone());
            let work = |job: StudyJob| async move { job.judge_faults(&faults, &HashSet::new()).await };
            let follow = |event| {
                show(&study, &event);
                study.apply(&event);
            };
            let result = match programs::with_job(session, program, cancel, work, follow).await {
                Ok(()) => Ok(study),
                Err(error) if are_members => Err(SkippedProgram::of(Path::new(study.source.path()), error)?),
                Err(error) => return Err(error),
            };
            done(&result);
            Ok(result)
        };
        for result in programs::for_each(session, std::mem::take(&mut self.studies), judge_one).await? {
            result.map_or_else(|skipped| self.skipped.push(skipped), |study| self.studies.push(study));
        }
        self.store(session)
    }

    fn store(&self, session: &BoogieSession) -> Result<()> {
        let database = lock(&session.database);
        let mut stored: StoredVerdicts = database.note(NOTE)?.unwrap_or_default();
        for study in &self.studies {
            let (digest, verdicts) = stored.entry(study.source.path().to_owned()).or_default();
            if std::mem::replace(digest, study.source.digest()) != *digest {
                verdicts.clear();
            }
            verdicts.extend(study.faults.iter().filter_map(|fault| {
                let judgement = fault.judgement.as_ref()?;
                Some((fault.mutant.id, (judgement.deciding.as_ref()?.outcome.clone(), judgement.diagnosis.clone())))
            }));
        }
        database.set_note(NOTE, &stored)
    }

    /// Returns the faults as a campaign's mutants, with the waivers of the current folder.
    pub fn status(&self) -> Result<Status> {
        let mut status = Status { entries: self.faults().map(Fault::status).collect(), ..Status::default() };
        status.set_waivers(None, waivers::read(Path::new(waivers::FILE_NAME))?)?;
        let was_read = |file: &str| self.studies.iter().any(|study| study.source.path() == file);
        let unlisted =
            status.orphans.extract_if(.., |waiver| self.possible.contains(&waiver.id) || !was_read(&waiver.file));
        status.unlisted_waivers = unlisted.collect();
        Ok(status)
    }
}

/// Returns the faults of the programs that have been judged in the current folder, if there are any. Those of a program
/// that has changed since are pending.
pub fn last_status() -> Result<Option<Status>> {
    let stored = existing_database()?.map(|database| database.note::<StoredVerdicts>(NOTE)).transpose()?;
    let Some(stored) = stored.flatten() else { return Ok(None) };
    let studies = stored.into_iter().filter_map(|(file, (digest, mut verdicts))| {
        let mut study = FaultStudy::read(Path::new(&file)).ok()?;
        for fault in study.faults.iter_mut().filter(|_| study.source.digest() == digest) {
            fault.judgement = verdicts.remove(&fault.mutant.id).map(|(outcome, diagnosis)| {
                Arc::new(crate::mutant::Judgement { diagnosis, ..judgement_of(&fault.mutant, outcome, 0.0) })
            });
        }
        Some(study)
    });
    FaultResults::new(studies.collect(), Vec::new()).status().map(Some)
}
