//! Reads the status of a campaign: each mutant with its verdict and its waiver.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;

use super::stale;
use crate::campaign::Project;
use crate::campaign::mutants::load::{self, LoadedMutants};
use crate::error::bad_input;
use crate::mutant::{Diagnosis, DiagnosisKind, Exemption, Judgement, Mutant, Source, Tally, Verdict, Waiver};
use crate::store::{Database, PastRun, waivers};

#[derive(Debug, Clone)]
pub struct MutantStatus {
    pub mutant: Arc<Mutant>,
    /// The last judgement is kept even when it is stale.
    pub last: Option<Arc<Judgement>>,
    /// The design, the tests or the config have changed since `last`.
    pub stale: bool,
    pub waiver: Option<Arc<Waiver>>,
}

impl MutantStatus {
    /// Returns the last judgement, unless it is stale.
    pub fn judgement(&self) -> Option<&Judgement> {
        self.last.as_deref().filter(|_| !self.stale)
    }

    pub fn verdict(&self) -> Verdict {
        self.judgement().map_or(Verdict::Pending, |judgement| judgement.verdict())
    }

    /// Returns the last verdict, even if it is stale.
    pub fn last_verdict(&self) -> Verdict {
        self.last.as_ref().map_or(Verdict::Pending, |judgement| judgement.verdict())
    }

    pub fn diagnosis(&self) -> Option<&Diagnosis> {
        self.judgement()?.diagnosis.as_deref()
    }

    /// Returns why the mutant does not count as missed if it survives. A stale proof counts, as in `last_verdict`.
    pub fn exemption(&self) -> Option<Exemption> {
        let diagnosis = self.last.as_ref().and_then(|last| last.diagnosis.as_ref());
        let is_proved = diagnosis.is_some_and(|diagnosis| diagnosis.finding == DiagnosisKind::Equivalent);
        self.waiver.as_ref().map(|_| Exemption::Waived).or(is_proved.then_some(Exemption::Equivalent))
    }

    /// Whether the mutant has survived, and is neither waived nor proved equivalent.
    pub fn is_missed(&self) -> bool {
        self.verdict() == Verdict::Survived && self.exemption().is_none()
    }
}

/// Holds the missed survivors that share a cause.
#[derive(Debug, Clone)]
pub struct SurvivorGroup<'s> {
    pub finding: DiagnosisKind,
    pub cause: &'s str,
    pub advice: &'s str,
    pub entries: Vec<&'s MutantStatus>,
}

#[derive(Debug, Clone, Default)]
pub struct Status {
    /// The entries are sorted by file, and then by position.
    pub entries: Vec<MutantStatus>,
    /// These waivers match no mutant.
    pub orphans: Vec<Waiver>,
    pub past_runs: Vec<PastRun>,
    pub warnings: Vec<String>,
    /// A file that had mutants before it was edited now has this syntax error.
    pub syntax_error: Option<String>,
}

impl Status {
    /// Reads the status, and writes nothing.
    pub fn read(project: &Project) -> Result<Self> {
        Self::load(project, false)
    }

    /// Reads the status, and brings `mutations.json` up to date with the design.
    pub fn refresh(project: &Project) -> Result<Self> {
        Self::load(project, true)
    }

    fn load(project: &Project, persist: bool) -> Result<Self> {
        let database = Database::existing(&project.results.path)?;
        let LoadedMutants { mutants, warnings, syntax_error } = load::load(project, database.as_ref(), persist)?;
        let (mut judgements, current, past_runs) = match &database {
            Some(database) => {
                (database.judgements()?, stale::current_inputs(project, database)?, database.past_runs()?)
            }
            None => Default::default(),
        };
        let terms = project.config.terms_digest();
        let entries = mutants.into_iter().map(|mutant| {
            let mut last = judgements.remove(&mutant.id);
            last.iter_mut().for_each(|last| _ = last.diagnosis.take_if(|diagnosis| !diagnosis.holds_under(terms)));
            let last = last.map(Arc::new);
            let stale = last.as_ref().is_some_and(|last| stale::is_stale(last, &mutant, &current));
            MutantStatus { mutant: Arc::new(mutant), last, stale, waiver: None }
        });
        let mut status = Self { entries: entries.collect(), orphans: Vec::new(), past_runs, warnings, syntax_error };
        status.set_waivers(waivers::read(&project.waivers_path())?);
        Ok(status)
    }

    pub fn set_waivers(&mut self, waivers: Vec<Waiver>) {
        let mut by_id: HashMap<_, _> = waivers.iter().map(|waiver| (waiver.id, waiver)).collect();
        for entry in &mut self.entries {
            entry.waiver = by_id.remove(&entry.mutant.id).cloned().map(Arc::new);
        }
        self.orphans = waivers.iter().filter(|waiver| by_id.contains_key(&waiver.id)).cloned().collect();
    }

    pub fn mutants(&self) -> impl Iterator<Item = &Mutant> {
        self.entries.iter().map(|entry| &*entry.mutant)
    }

    pub fn tally(&self) -> Tally {
        self.entries.iter().map(|entry| (entry.verdict(), entry.exemption())).collect()
    }

    /// Groups the missed survivors by cause. The largest group comes first, and unknown causes come last.
    pub fn groups(&self) -> Vec<SurvivorGroup<'_>> {
        let mut groups = indexmap::IndexMap::new();
        for entry in self.entries.iter().filter(|entry| entry.is_missed()) {
            let Some(diagnosis) = entry.diagnosis() else { continue };
            let (finding, cause, advice) = (diagnosis.finding, diagnosis.cause.as_str(), diagnosis.advice());
            let empty = SurvivorGroup { finding, cause, advice, entries: Vec::new() };
            groups.entry((finding, cause, advice)).or_insert(empty).entries.push(entry);
        }
        let mut groups: Vec<_> = groups.into_values().collect();
        groups.sort_by_key(|group| {
            (group.finding == DiagnosisKind::Unknown, std::cmp::Reverse(group.entries.len()), group.finding as u8)
        });
        groups
    }

    /// Finds the one mutant whose id starts with `prefix`.
    pub fn find(&self, prefix: &str) -> Result<&MutantStatus> {
        let prefix = prefix.to_ascii_lowercase();
        let mut found = self.entries.iter().filter(|entry| entry.mutant.id.to_string().starts_with(&prefix));
        match (found.next(), found.next()) {
            (Some(entry), None) => Ok(entry),
            (Some(_), Some(_)) => {
                Err(bad_input!("several mutants have an id that starts with `{prefix}`; give more of it"))
            }
            (None, _) => Err(bad_input!("no mutant has the id `{prefix}`; `bitmoth report` lists the ids")),
        }
    }
}

/// Returns the files that `mutants` change, each once.
pub fn sources_of<'m>(mutants: impl Iterator<Item = &'m Mutant>) -> Vec<Arc<Source>> {
    let mut seen = HashSet::new();
    let first_of_file = mutants.filter(|mutant| mutant.problem().is_none() && seen.insert(mutant.source.path()));
    first_of_file.map(|mutant| Arc::clone(&mutant.source)).collect()
}
