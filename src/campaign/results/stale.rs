//! Decides which stored inputs are stale, by comparing them with the project as it is now.

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::campaign::Project;
use crate::campaign::inputs::{self, Disk, Doubt, Inputs, Seeds, digest_of_input, is_inside};
use crate::campaign::sandbox::CopyPlan;
use crate::config::TestFlow;
use crate::mutant::{Digest, InputsId};
use crate::store::Database;
use crate::tools::version_of;

/// This note has the ids of the inputs that differed from the last run's machine or environment.
const EXPIRED: &str = "expired inputs";

/// One way in which the project differs from stored inputs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Change {
    Config,
    /// The test with this name has another command, or is gone.
    Test(String),
    /// A test that the one with this name needs has another command, has moved or is gone.
    NeededTest(String),
    File(String),
    FileGone(String),
    FileAdded(String),
    /// The link no longer leads to this place.
    Link(String, String),
    /// This file is new or changed where the test looks, and may matter.
    Doubt(PathBuf),
    Conditions,
}

impl fmt::Display for Change {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Config => write!(out, "the config changed in a setting such as `sim_seed`"),
            Self::Test(name) => write!(out, "the test `{name}` changed or is gone"),
            Self::NeededTest(name) => write!(out, "a test that `{name}` builds on changed"),
            Self::File(name) => write!(out, "{name} changed"),
            Self::FileGone(name) => write!(out, "the tests read {name}, which is not here"),
            Self::FileAdded(name) => write!(out, "{name} is new"),
            Self::Link(link, place) => write!(out, "{link} no longer leads to {place}"),
            Self::Doubt(path) => write!(out, "{} is new or changed", path.display()),
            Self::Conditions => write!(out, "the simulator, a seed, a variable or bitmoth changed"),
        }
    }
}

fn expired(database: &Database) -> Result<BTreeSet<u32>> {
    Ok(database.note(EXPIRED)?.unwrap_or_default())
}

/// Returns the stored inputs that have not expired, the newest first.
pub fn unexpired_inputs(database: &Database) -> Result<Vec<(InputsId, Inputs)>> {
    let expired = expired(database)?;
    Ok(database.inputs()?.into_iter().filter(|(id, _)| !expired.contains(&id.0)).collect())
}

/// Returns the stored inputs from which the project differs at most in doubts, each with one of those if it does.
fn open_inputs(project: &Project, database: &Database) -> Result<Vec<(InputsId, Inputs, Option<Doubt>)>> {
    let mut now = ProjectFiles::of(project);
    let open = |(id, inputs): (InputsId, Inputs)| {
        (inputs.has_config_of(project) && now.certain_change(&inputs).is_none()).then_some(())?;
        let doubt = now.doubts(&inputs).pop();
        (doubt.is_none() || !inputs.surroundings.has_mattered).then_some((id, inputs, doubt))
    };
    Ok(unexpired_inputs(database)?.into_iter().filter_map(open).collect())
}

/// Returns a file that casts doubt on stored verdicts, if there is one.
pub fn first_doubt(project: &Project) -> Result<Option<PathBuf>> {
    let Some(database) = Database::existing(&project.results.path)? else { return Ok(None) };
    Ok(open_inputs(project, &database)?.into_iter().rev().find_map(|(.., doubt)| Some(doubt?.path)))
}

/// The inputs of a new baseline, once they are stored.
pub struct Settled {
    /// Each test has its id, which is an old one wherever the test is still the same.
    pub ids: Vec<InputsId>,
    /// The baseline has shown some stored outcomes to hold after all, or not to hold.
    pub has_changed_verdicts: bool,
}

/// Stores the `fresh` inputs of each test, and settles by them whatever the files alone could not tell of the old ones.
pub fn settle(project: &Project, database: &Database, fresh: &[&Inputs]) -> Result<Settled> {
    let numbers: HashMap<_, _> = fresh.iter().enumerate().map(|(number, inputs)| (inputs.key(), number)).collect();
    let (mut ids, mut updated, mut refuted) = (vec![None; fresh.len()], Vec::new(), Vec::new());
    let mut has_changed_verdicts = false;
    for (id, mut old, doubt) in open_inputs(project, database)? {
        let Some(&number) = numbers.get(&old.key()) else { continue };
        has_changed_verdicts |= doubt.is_some();
        if doubt.is_some() && !old.has_same_run_as(fresh[number], project) {
            old.surroundings.has_mattered = true;
        } else if !old.reads_the_same_as(fresh[number]) {
            // Another test now leaves a file for this one, or no longer does.
            refuted.push(id);
            continue;
        } else if ids[number].is_none() && old.is_same_version_as(fresh[number]) {
            ids[number] = Some(id);
            continue;
        } else {
            old.surroundings = fresh[number].surroundings.clone();
        }
        updated.push((id, old));
    }
    database.forget_inputs(refuted.iter().copied())?;
    database.store_inputs(updated.iter().map(|(id, inputs)| (Some(*id), 0, inputs)))?;
    let ids = database.store_inputs(ids.into_iter().zip(fresh).map(|(id, &new)| (id, new.cases().len(), new)))?;
    Ok(Settled { ids, has_changed_verdicts: has_changed_verdicts || !refuted.is_empty() })
}

/// The project's tests and files as they are now. Each file is read only when it is first asked about.
pub struct ProjectFiles<'p> {
    project: &'p Project,
    /// The key of each test has its place in the order of running.
    places: HashMap<Digest, usize>,
    digests: HashMap<String, Option<Digest>>,
    disk: Option<Disk<'p>>,
}

impl<'p> ProjectFiles<'p> {
    pub fn of(project: &'p Project) -> Self {
        let places = project.tests().iter().enumerate().map(|(place, test)| (test.key, place)).collect();
        Self { project, places, digests: HashMap::new(), disk: None }
    }

    /// Returns all the inputs in `database`, the newest first, each with the reason if it is stale.
    pub fn compare_stored(&mut self, database: &Database) -> Result<Vec<(InputsId, Inputs, Option<Change>)>> {
        let expired = expired(database)?;
        let compared = database.inputs()?.into_iter().map(|(id, inputs)| {
            let change = self.difference(&inputs).or(expired.contains(&id.0).then_some(Change::Conditions));
            (id, inputs, change)
        });
        Ok(compared.collect())
    }

    /// Finds one way in which the project differs from `inputs`, if there is any.
    fn difference(&mut self, inputs: &Inputs) -> Option<Change> {
        if !inputs.has_config_of(self.project) {
            return Some(Change::Config);
        }
        self.certain_change(inputs)
            .or_else(|| Some(Change::Doubt(self.doubts(inputs).into_iter().find(|doubt| doubt.is_likely)?.path)))
    }

    /// Finds a change in the test, or in a file that it reads.
    pub fn certain_change(&mut self, inputs: &Inputs) -> Option<Change> {
        let (project, config) = (self.project, &self.project.config);
        if let Some(test) = &inputs.test {
            let Some(own) = self.places.get(&test.key) else { return Some(Change::Test(test.name.clone())) };
            let places: Option<Vec<_>> = test.needs.iter().map(|key| self.places.get(key)).chain([Some(own)]).collect();
            if !places.is_some_and(|places| places.is_sorted()) {
                return Some(Change::NeededTest(test.name.clone()));
            }
        }
        for (name, then) in &inputs.files {
            if !self.digests.contains_key(name) {
                self.digests.insert(name.clone(), digest_of_input(&config.root, Path::new(name)));
            }
            match self.digests[name] {
                Some(now) if now == *then => {}
                Some(_) => return Some(Change::File(name.clone())),
                None if is_inside(Path::new(name)) => return Some(Change::FileGone(name.clone())),
                // It may be another machine's file. Only a run takes its lack for a change.
                None => {}
            }
        }
        for (link, then) in &inputs.links {
            if inputs::link_target(project, Path::new(link)).as_ref() != Some(then) {
                return Some(Change::Link(link.clone(), then.clone()));
            }
        }
        // Where bitmoth writes the commands, a glob in the config may have come to match another file.
        let has_list = matches!(config.flow, TestFlow::Simulator { .. }) && !inputs.has_older_rules();
        let new = has_list.then(|| config.compile_order().into_iter().find(|name| !inputs.files.contains_key(name)));
        new?.map(Change::FileAdded)
    }

    fn doubts(&mut self, inputs: &Inputs) -> Vec<Doubt> {
        let project = self.project;
        inputs.surroundings.doubts(self.disk.get_or_insert_with(|| Disk::of(project, &CopyPlan::of(project, &[]))))
    }
}

/// This machine and its environment. Each simulator is asked for its version only once.
#[derive(Default)]
pub struct Machine(HashMap<&'static str, Option<String>>);

impl Machine {
    /// Describes a way in which the machine differs from that of `inputs`.
    pub async fn changed_condition(&mut self, project: &Project, inputs: &Inputs) -> Option<String> {
        for (simulator, then) in &inputs.simulators {
            if !self.0.contains_key(simulator.name) {
                self.0.insert(simulator.name, version_of(&simulator.tool).await);
            }
            // A missing simulator is for the baseline to report; the verdicts are still its own.
            if let Some(now) = self.0[simulator.name].as_ref().filter(|now| Some(*now) != then.as_ref()) {
                return Some(format!("the simulator is now {now}"));
            }
        }
        let running_digest = inputs.patterns.as_ref().map(|(digest, _)| *digest);
        if inputs.has_older_rules() {
            // They have no record of the rest.
            None
        } else if running_digest == Some(project.config.running_digest) && inputs.seeds != Seeds::of(project) {
            Some("the seed has changed".to_owned())
        } else {
            let missing = inputs.files_not_here().next().map(|name| Change::FileGone(name.clone()).to_string());
            missing.or_else(|| Some(format!("the variable {} has changed", inputs.changed_variable(project)?)))
        }
    }
}

/// Makes stale the outcomes that were had under other conditions, and lets those hold again whose conditions are back.
/// Returns a note if verdicts that held are pending now.
///
/// Only a run does this, so that a report shows what is stored wherever it is read.
pub async fn expire_on_new_conditions(project: &Project) -> Result<Option<String>> {
    let Some(database) = Database::existing(&project.results.path)? else { return Ok(None) };
    let (mut machine, mut ids, mut note) = (Machine::default(), BTreeSet::new(), None);
    for (id, inputs, stale) in ProjectFiles::of(project).compare_stored(&database)? {
        let older = inputs.has_older_rules().then(|| "this release judges by better rules".to_owned());
        if let Some(change) = machine.changed_condition(project, &inputs).await.or(older) {
            ids.insert(id.0);
            note = note.or(stale.is_none().then(|| format!("{change}, so earlier verdicts are pending again")));
        }
    }
    if ids != expired(&database)? {
        Database::open(&project.results.path)?.set_note(EXPIRED, &ids)?;
    }
    Ok(note)
}

/// Makes stale, for good, all outcomes of the test with this `key`.
pub fn void_test(database: &Database, key: Digest) -> Result<()> {
    let stored = database.inputs::<Inputs>()?.into_iter();
    database.forget_inputs(stored.filter(|(_, inputs)| inputs.key() == Some(key)).map(|(id, _)| id))
}
