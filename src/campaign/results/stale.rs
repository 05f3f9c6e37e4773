//! Decides which stored outcomes are stale, by comparing their inputs with the project as it is now.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::campaign::Project;
use crate::campaign::inputs::{self, Doubt, Inputs, Seeds, digest_of_input, is_inside};
use crate::campaign::sandbox::CopyPlan;
use crate::config::TestFlow;
use crate::mutant::{Digest, InputsId, Judgement, Mutant};
use crate::store::Database;
use crate::tools::version_of;

/// This note has the ids of the inputs that differed from the last run's machine or environment.
const EXPIRED: &str = "expired inputs";

fn expired(database: &Database) -> Result<BTreeSet<i64>> {
    Ok(database.note(EXPIRED)?.unwrap_or_default())
}

/// Returns the stored inputs that have not expired, the newest first.
pub fn unexpired_inputs(database: &Database) -> Result<Vec<(InputsId, Inputs)>> {
    let expired = expired(database)?;
    Ok(database.inputs()?.into_iter().filter(|(id, _)| !expired.contains(&id.0)).collect())
}

/// Lets these inputs hold again until the next run, since outcomes that have them were just brought in.
pub fn unexpire(database: &Database, ids: impl Iterator<Item = InputsId>) -> Result<()> {
    database.set_note(EXPIRED, &(&expired(database)? - &ids.map(|id| id.0).collect()))
}

/// Returns the stored inputs that match the project. An outcome that has any others is stale.
pub fn current_inputs(project: &Project, database: &Database) -> Result<Vec<InputsId>> {
    let (mut now, stored) = (ProjectFiles::of(project), unexpired_inputs(database)?);
    Ok(stored.into_iter().filter(|(_, inputs)| now.difference(inputs).is_none()).map(|(id, _)| id).collect())
}

/// Returns the stored inputs from which the project differs only in doubts, each with one of those.
pub fn doubted_inputs(project: &Project, database: &Database) -> Result<Vec<(InputsId, Inputs, Doubt)>> {
    let mut now = ProjectFiles::of(project);
    let doubted = |(id, inputs): (InputsId, Inputs)| {
        let is_open = inputs.config == project.config.digest && !inputs.surroundings.has_mattered;
        let doubt = (is_open && now.changed_file(&inputs).is_none()).then(|| now.doubts(&inputs).pop())??;
        Some((id, inputs, doubt))
    };
    Ok(unexpired_inputs(database)?.into_iter().filter_map(doubted).collect())
}

/// Returns a file that casts doubt on stored verdicts, if there is one.
pub fn first_doubt(project: &Project) -> Result<Option<PathBuf>> {
    let Some(database) = Database::existing(&project.results.path)? else { return Ok(None) };
    Ok(doubted_inputs(project, &database)?.pop().map(|(.., doubt)| doubt.path))
}

/// Settles the doubts about stored inputs, given the `fresh` ones of a new baseline. Returns whether there were any.
pub fn settle_doubts(project: &Project, database: &Database, fresh: &Inputs) -> Result<bool> {
    let doubted = doubted_inputs(project, database)?;
    let has_doubts = !doubted.is_empty();
    for (id, mut inputs, _) in doubted {
        if inputs.has_same_run_as(fresh, project) {
            inputs.surroundings = fresh.surroundings.clone();
        } else {
            inputs.surroundings.has_mattered = true;
        }
        database.replace_inputs(id, &inputs)?;
    }
    Ok(has_doubts)
}

/// Whether the mutant's patch, or the inputs of any of its outcomes, have changed since it was judged.
pub fn is_stale(judgement: &Judgement, mutant: &Mutant, current: &[InputsId]) -> bool {
    judgement.patch != mutant.patch.digest() || judgement.outcomes.iter().any(|step| !current.contains(&step.inputs))
}

/// The project's files as they are now. Each is read only when it is first asked about.
pub struct ProjectFiles<'p> {
    project: &'p Project,
    digests: HashMap<String, Option<Digest>>,
    plan: Option<CopyPlan>,
}

impl<'p> ProjectFiles<'p> {
    pub fn of(project: &'p Project) -> Self {
        Self { project, digests: HashMap::new(), plan: None }
    }

    /// Describes one way in which the project differs from `inputs`, if there is any.
    pub fn difference(&mut self, inputs: &Inputs) -> Option<String> {
        if inputs.config != self.project.config.digest {
            return Some("the config differs in a setting that can change a verdict, such as `sim_seed`".to_owned());
        }
        self.changed_file(inputs).or_else(|| {
            let doubt = self.doubts(inputs).into_iter().find(|doubt| doubt.is_likely)?;
            Some(format!("{} is only here, or differs", doubt.path.display()))
        })
    }

    /// Describes a file that the tests read, and that is no longer the same.
    pub fn changed_file(&mut self, inputs: &Inputs) -> Option<String> {
        let (project, config) = (self.project, &self.project.config);
        for (name, then) in &inputs.files {
            match *self.digests.entry(name.clone()).or_insert_with(|| digest_of_input(&config.root, Path::new(name))) {
                Some(now) if now == *then => {}
                Some(_) => return Some(format!("{name} differs")),
                None if is_inside(Path::new(name)) => return Some(format!("the tests read {name}, which is not here")),
                // It may be another machine's file. Only a run takes its lack for a change.
                None => {}
            }
        }
        for (link, then) in &inputs.links {
            if inputs::link_target(project, Path::new(link)).as_ref() != Some(then) {
                return Some(format!("{link} no longer leads to {then}"));
            }
        }
        // Where bitmoth writes the commands, a glob in the config may have come to match another file.
        let has_list = matches!(config.flow, TestFlow::Simulator { .. }) && !inputs.has_older_rules();
        let new =
            has_list.then(|| config.compile_order().into_iter().find(|name| !inputs.files.contains_key(name)))??;
        Some(format!("{new} is only here"))
    }

    fn doubts(&mut self, inputs: &Inputs) -> Vec<Doubt> {
        inputs.surroundings.doubts(self.project, self.plan.get_or_insert_with(|| CopyPlan::of(self.project, &[])))
    }
}

/// Describes a way in which this machine or its environment differs from that of `inputs`.
pub async fn changed_condition(project: &Project, inputs: &Inputs) -> Option<String> {
    for (simulator, then) in &inputs.simulators {
        // A missing simulator is for the baseline to report; the verdicts are still its own.
        if let Some(now) = version_of(&simulator.tool).await.filter(|now| Some(now) != then.as_ref()) {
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
        let missing = inputs.files_not_here().next().map(|name| format!("the tests read {name}, which is not here"));
        missing.or_else(|| Some(format!("the variable {} has changed", inputs.changed_variable(project)?)))
    }
}

/// Makes stale the outcomes that were had under other conditions, and lets those hold again whose conditions are back.
/// Returns a note if verdicts that held are pending now.
///
/// Only a run does this, so that a report shows what is stored wherever it is read.
pub async fn expire_on_new_conditions(project: &Project) -> Result<Option<String>> {
    let Some(database) = Database::existing(&project.results.path)? else { return Ok(None) };
    let (current, mut ids, mut note) = (current_inputs(project, &database)?, BTreeSet::new(), None);
    for (id, inputs) in database.inputs::<Inputs>()? {
        let older = inputs.has_older_rules().then(|| "this release judges by better rules".to_owned());
        if let Some(change) = changed_condition(project, &inputs).await.or(older) {
            ids.insert(id.0);
            note = note.or(current.contains(&id).then(|| format!("{change}, so earlier verdicts are pending again")));
        }
    }
    if ids != expired(&database)? {
        Database::open(&project.results.path)?.set_note(EXPIRED, &ids)?;
    }
    Ok(note)
}
