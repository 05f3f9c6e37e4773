//! Merges the results of shards into this project's results. Either all of the shards are merged, or none.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use indexmap::{IndexMap, IndexSet};

use super::import::{FolderContents, ImportedJudgement, Importer};
use super::shard::{self, Manifest, Shard};
use crate::campaign::Project;
use crate::campaign::mutants::generate::{Generation, mutate};
use crate::campaign::results::{Status, history};
use crate::error::{KnownError, bad_input};
use crate::mutant::{Cell, ErrorCause, Judgement, MutantId, Outcome, Verdict};
use crate::store::mutations::MutationsFile;
use crate::store::{Database, logs};
use crate::tools::text::counted;

pub struct Merged {
    pub status: Status,
    /// How many verdicts were new.
    pub added: usize,
    pub warnings: Vec<String>,
}

pub fn merge(project: &Project, paths: &[PathBuf]) -> Result<Merged> {
    let folders: IndexSet<_> = paths.iter().map(|path| find_results_folder(path)).collect::<Result<_>>()?;
    let path = project.mutations_path();
    let is_new = !path.exists();
    let mut generations = Vec::new();
    for folder in &folders {
        generations.extend(read_shard(folder, |database| database.note::<Generation>(Generation::NOTE))?);
    }
    if is_new {
        let missing = || bad_input!("there is no {}; copy the one that the shards had", path.display());
        mutate(project, &generations.first().ok_or_else(missing)?.selection)?;
    }
    // A mutations.json that was generated from a refused shard's recipe would stand in the way of the next try.
    import_folders(project, &folders, generations).inspect_err(|_| _ = is_new.then(|| std::fs::remove_file(&path)))
}

/// Returns the results folder that `path` is or contains.
fn find_results_folder(path: &Path) -> Result<PathBuf> {
    let found = [path.to_owned(), path.join("bitmoth-results"), path.join("results")];
    let found = found.into_iter().find(|folder| Database::is_in(folder)).and_then(|folder| folder.canonicalize().ok());
    found.ok_or_else(|| bad_input!("{} has no bitmoth.db; name the results folder of a shard", path.display()))
}

/// Does `work` on a shard's database. Any error that is not yet classified counts as bad input.
fn read_shard<T>(folder: &Path, work: impl FnOnce(&Database) -> Result<T>) -> Result<T> {
    let remedy = "Copy that folder again, or run its shard again, which resumes.";
    let as_bad_input = |error| bad_input!("{error:#}\nNothing is merged. {remedy}");
    let result = Database::untrusted(folder).and_then(|database| work(&database));
    result.map_err(|error| if error.is::<KnownError>() { error } else { as_bad_input(error) })
}

fn import_folders(project: &Project, folders: &IndexSet<PathBuf>, generations: Vec<Generation>) -> Result<Merged> {
    let before = Status::refresh(project)?;
    let mut warnings = before.warnings.clone();
    let database = project.database(&mut warnings)?;
    let (mut importer, mutants) = (Importer::new(project, &before), shard::mutants_digest(&before));
    let known: HashMap<_, _> =
        before.entries.iter().filter_map(|entry| Some((entry.mutant.id, entry.judgement()?))).collect();
    let (mut imported, mut manifests) = (BTreeMap::new(), Vec::new());
    let mut disputed = HashSet::new();
    for folder in folders {
        let (manifest, contents) =
            read_shard(folder, |shard| Ok((shard.note::<Manifest>(Manifest::NOTE)?, importer.read(folder, shard)?)))?;
        let has_other_mutants = manifest.as_ref().map_or(contents.unknown > 0, |manifest| manifest.mutants != mutants);
        warnings.extend(check_campaign(folder, &contents, has_other_mutants)?);
        manifests.extend(manifest);
        for mut new in contents.judgements {
            let id = new.id;
            match imported.get(&id).map(|old: &ImportedJudgement| &old.judgement.summary).or(known.get(&id).copied()) {
                _ if disputed.contains(&id) => continue,
                Some(old) if contradict(old, &new.judgement.summary) => {
                    let cause = ErrorCause::RunsDisagree(old.verdict(), new.judgement.summary.verdict());
                    new.judgement.overrule(Outcome::Error(cause));
                    disputed.insert(id);
                }
                Some(old) if informativeness(&new.judgement.summary) <= informativeness(old) => continue,
                _ => {}
            }
            imported.insert(id, new);
        }
    }
    if !disputed.is_empty() {
        let mutants = counted(disputed.len(), "mutant");
        warnings.push(format!("runs disagree on {mutants}, now `error`; the tests may be flaky"));
    }
    if let Some(first) = importer.unchecked.first() {
        let files = counted(importer.unchecked.len(), "file");
        warnings
            .push(format!("not compared, since this machine lacks them: {files} outside the design, such as {first}"));
    }
    let imported: Vec<_> = imported.into_values().collect();
    importer.store(&database, &imported)?;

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
    warnings.extend(incomplete_shard_warnings(&status, manifests));
    Ok(Merged { status, added: imported.len(), warnings })
}

/// Refuses a folder of another campaign. Returns a warning for a folder that only has leftovers of another.
fn check_campaign(folder: &Path, contents: &FolderContents, has_other_mutants: bool) -> Result<Option<String>> {
    let (name, difference) = (folder.display(), contents.difference.as_deref());
    if contents.stale > 0 && contents.judgements.is_empty() && contents.unknown == 0 {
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
        .map(|cause| format!("{name} also has {}, left out: {cause}", counted(contents.stale, "older verdict"))))
}

/// Whether two runs disagree on a mutant. A test that fails and one that hangs agree, since both catch the mutant.
fn contradict(one: &Judgement, other: &Judgement) -> bool {
    let [one, other] = [one.verdict(), other.verdict()];
    !(one.is_open() || other.is_open() || one == other || one.is_caught() && other.is_caught())
}

/// Ranks a judgement by how much it says. Of two judgements that agree, the higher is kept.
fn informativeness(judgement: &Judgement) -> impl Ord {
    let diagnosis = judgement.diagnosis.as_ref().map(|diagnosis| diagnosis.proof.is_some());
    let count = |cells| judgement.row.sets(cells).map(|ids| ids.len() as i64).sum::<i64>();
    let kills = count(&[Cell::Killed, Cell::Timeout, Cell::FailedCase]) - count(&[Cell::Partial]);
    let tests = if judgement.verdict().is_caught() { kills + count(&[Cell::Passed, Cell::NotReached]) } else { 0 };
    (!judgement.verdict().is_open(), tests, judgement.verdict() == Verdict::Killed, diagnosis)
}

/// Names the shards that still have pending mutants, for each way in which the campaign was split.
fn incomplete_shard_warnings(status: &Status, manifests: Vec<Manifest>) -> Vec<String> {
    let ids = || status.entries.iter().map(|entry| entry.mutant.id);
    let pending = status.entries.iter().filter(|entry| entry.verdict() == Verdict::Pending);
    let pending: HashSet<_> = pending.map(|entry| entry.mutant.id).collect();
    let mut splits = IndexMap::<(usize, Option<Vec<MutantId>>), HashSet<usize>>::new();
    for Manifest { shard, scope, .. } in manifests {
        splits.entry((shard.count, scope)).or_default().insert(shard.number);
    }
    let mut warnings = Vec::new();
    for ((count, scope), given) in splits {
        let (mut missing, mut unfinished) = (Vec::new(), Vec::new());
        for (number, assigned) in (1..).zip(shard::split_evenly(scope.unwrap_or_else(|| ids().collect()), count)) {
            let (shard, left) = (Shard { number, count }, assigned.iter().filter(|id| pending.contains(id)).count());
            match left {
                0 => {}
                _ if left == assigned.len() && !given.contains(&number) => missing.push(shard.to_string()),
                _ => unfinished.push(format!("{shard} ({left} pending)")),
            }
        }
        for (what, shards) in [("missing", missing), ("unfinished", unfinished)] {
            let noun = if shards.len() == 1 { "shard" } else { "shards" };
            warnings.extend((!shards.is_empty()).then(|| format!("{what} {noun}: {}", shards.join(", "))));
        }
    }
    warnings
}
