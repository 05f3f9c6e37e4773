//! Adds the results folders of shards to this project's: all of them, or none.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use indexmap::{IndexMap, IndexSet};

use super::import::{Delivered, Delivery, Intake};
use super::shard::{self, Manifest, Shard};
use crate::campaign::Project;
use crate::campaign::mutants::generate::{Generation, mutate};
use crate::campaign::results::{Status, history};
use crate::error::bad_input;
use crate::mutant::{ErrorCause, Judgement, MutantId, Outcome, Verdict};
use crate::store::mutations::MutationsFile;
use crate::store::{Database, logs};
use crate::tools::text::counted;

pub struct Merged {
    pub status: Status,
    /// How many verdicts were new.
    pub added: usize,
    pub warnings: Vec<String>,
}

pub fn merge(project: &Project, places: &[PathBuf]) -> Result<Merged> {
    let folders: IndexSet<_> = places.iter().map(|place| results_in(place)).collect::<Result<_>>()?;
    let path = project.mutations_path();
    let is_new = !path.exists();
    let mut generations = Vec::new();
    for folder in &folders {
        generations.extend(read(folder, |database| database.note::<Generation>(Generation::NOTE))?);
    }
    if is_new {
        let lack = || bad_input!("there is no {}; copy the one that the shards had", path.display());
        mutate(project, &generations.first().ok_or_else(lack)?.selection)?;
    }
    // Mutants drawn as a refused shard drew them would stand in the way of the next try.
    add(project, &folders, generations).inspect_err(|_| _ = is_new.then(|| std::fs::remove_file(&path)))
}

/// The results folder that `place` is, or has.
fn results_in(place: &Path) -> Result<PathBuf> {
    let found = [place.to_owned(), place.join("bitmoth-results"), place.join("results")];
    let found = found.into_iter().find(|folder| Database::is_in(folder)).and_then(|folder| folder.canonicalize().ok());
    found.ok_or_else(|| bad_input!("{} has no bitmoth.db; name the results folder of a shard", place.display()))
}

/// Whatever is wrong with a shard is bad input.
fn read<T>(folder: &Path, work: impl FnOnce(&Database) -> Result<T>) -> Result<T> {
    Database::untrusted(folder).and_then(|database| work(&database)).map_err(|error| {
        match error.is::<crate::error::KnownError>() {
            true => error,
            false => bad_input!(
                "{error:#}\nNothing is merged. Copy that folder again, or run its shard again, which resumes."
            ),
        }
    })
}

fn add(project: &Project, folders: &IndexSet<PathBuf>, generations: Vec<Generation>) -> Result<Merged> {
    let before = Status::refresh(project)?;
    let mut warnings = before.warnings.clone();
    let database = project.database(&mut warnings)?;
    let (mut intake, mutants) = (Intake::new(project, &before, &database)?, shard::digest_of(&before));
    let known: HashMap<_, _> =
        before.entries.iter().filter_map(|entry| Some((entry.mutant.id, entry.judgement()?))).collect();
    let (mut taken, mut manifests) = (BTreeMap::new(), Vec::new());
    let mut disputed = HashSet::new();
    for folder in folders {
        let (manifest, delivery) =
            read(folder, |shard| Ok((shard.note::<Manifest>(Manifest::NOTE)?, intake.read(folder, shard)?)))?;
        let has_other_mutants = manifest.as_ref().map_or(delivery.unknown > 0, |manifest| manifest.mutants != mutants);
        warnings.extend(admit(folder, &delivery, has_other_mutants)?);
        manifests.extend(manifest);
        for mut new in delivery.verdicts.into_iter() {
            let id = new.id;
            match taken.get(&id).map(|old: &Delivered| &old.judgement).or(known.get(&id).copied()) {
                _ if disputed.contains(&id) => continue,
                Some(old) if contradict(old, &new.judgement) => {
                    let cause = ErrorCause::RunsDisagree(old.verdict(), new.judgement.verdict());
                    new.judgement.overrule(Outcome::Error(cause));
                    disputed.insert(id);
                }
                Some(old) if worth(&new.judgement) <= worth(old) => continue,
                _ => {}
            }
            taken.insert(id, new);
        }
    }
    if !disputed.is_empty() {
        warnings.push(format!(
            "runs disagree on {}, now `error`; the tests may be flaky",
            counted(disputed.len(), "mutant")
        ));
    }
    if let Some(first) = intake.unchecked.first() {
        let files = counted(intake.unchecked.len(), "file");
        warnings
            .push(format!("not compared, since this machine lacks them: {files} outside the design, such as {first}"));
    }
    let taken: Vec<_> = taken.into_values().collect();
    intake.store(&database, &taken)?;

    // With its `Generation`, the mutants follow the design as they would after a run here.
    let path = project.mutations_path();
    let document = MutationsFile::read(&path)?;
    if Generation::of(&document, &database)?.is_none() {
        let digest = document.digest();
        let of_document = generations.iter().find(|generation| generation.document == digest);
        of_document.map(|generation| generation.store(&database)).transpose()?;
    }
    let status = history::record(project, &database)?;
    logs::write_index(&project.results.path, status.mutants())?;
    warnings.extend(gaps(&status, manifests));
    Ok(Merged { status, added: taken.len(), warnings })
}

/// Refuses a folder of another campaign. One that only has leftovers of another gets a warning.
fn admit(folder: &Path, delivery: &Delivery, has_other_mutants: bool) -> Result<Option<String>> {
    let (name, difference) = (folder.display(), delivery.difference.as_deref());
    if delivery.stale > 0 && delivery.verdicts.is_empty() && delivery.unknown == 0 {
        return Err(bad_input!(
            "{name} holds results of other sources or seeds: {}\nNothing is merged. Run every shard on the files and the settings that are here.",
            difference.unwrap_or("its simulator or its seed has changed since")
        ));
    }
    if has_other_mutants {
        return Err(bad_input!(
            "{name} holds results of other mutants than mutations.json has\nNothing is merged. \
             Give every shard this mutations.json, or make each with the same --count, --seed and filters."
        ));
    }
    Ok(difference
        .map(|cause| format!("{name} also has {}, left out: {cause}", counted(delivery.stale, "older verdict"))))
}

/// A test that fails and one that hangs both catch the mutant.
fn contradict(one: &Judgement, other: &Judgement) -> bool {
    let [one, other] = [one.verdict(), other.verdict()];
    !(one.is_open() || other.is_open() || one == other || one.is_caught() && other.is_caught())
}

/// Of two outcomes that agree, the one that says more is kept.
fn worth(judgement: &Judgement) -> impl Ord {
    let diagnosis = judgement.diagnosis.as_ref().map(|diagnosis| diagnosis.proof.is_some());
    (!judgement.verdict().is_open(), judgement.verdict() == Verdict::Killed, diagnosis)
}

/// Names the shards that still have pending mutants, for each way in which the campaign was split.
fn gaps(status: &Status, manifests: Vec<Manifest>) -> Vec<String> {
    let ids = || status.entries.iter().map(|entry| entry.mutant.id);
    let pending = status.entries.iter().filter(|entry| entry.verdict() == Verdict::Pending);
    let pending: HashSet<_> = pending.map(|entry| entry.mutant.id).collect();
    let mut splits = IndexMap::<(usize, Option<Vec<MutantId>>), HashSet<usize>>::new();
    for Manifest { shard, scope, .. } in manifests {
        splits.entry((shard.count, scope)).or_default().insert(shard.number);
    }
    let mut gaps = Vec::new();
    for ((count, scope), given) in splits {
        let (mut missing, mut unfinished) = (Vec::new(), Vec::new());
        for (number, own) in (1..).zip(shard::deal(scope.unwrap_or_else(|| ids().collect()), count)) {
            let (shard, left) = (Shard { number, count }, own.iter().filter(|id| pending.contains(id)).count());
            match left {
                0 => {}
                _ if left == own.len() && !given.contains(&number) => missing.push(shard.to_string()),
                _ => unfinished.push(format!("{shard} ({left} pending)")),
            }
        }
        for (what, shards) in [("missing", missing), ("unfinished", unfinished)] {
            let noun = if shards.len() == 1 { "shard" } else { "shards" };
            gaps.extend((!shards.is_empty()).then(|| format!("{what} {noun}: {}", shards.join(", "))));
        }
    }
    gaps
}
