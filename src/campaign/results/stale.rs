//! Decides which stored outcomes are stale, by comparing their inputs with the project as it is now.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;

use crate::campaign::Project;
use crate::campaign::inputs::{self, Inputs, Seeds, digest_of};
use crate::campaign::sandbox::CopyPlan;
use crate::mutant::{Digest, InputsId, Judgement, Mutant};
use crate::store::Database;
use crate::tools::version_of;

/// Returns the stored inputs that match the project. An outcome that has any others is stale.
pub fn current_inputs(project: &Project, database: &Database) -> Result<Vec<InputsId>> {
    let (mut now, stored) = (ProjectFiles::of(project), database.inputs::<Inputs>()?);
    Ok(stored.into_iter().filter(|(_, inputs)| now.difference(inputs).is_none()).map(|(id, _)| id).collect())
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
        let project = self.project;
        if inputs.config != project.config.digest {
            return Some("the config differs in a setting that can change a verdict, such as `sim_seed`".to_owned());
        }
        for (path, then) in &inputs.files {
            match *self.digests.entry(path.clone()).or_insert_with(|| digest_of(&project.config.root.join(path))) {
                Some(now) if now == *then => {}
                Some(_) => return Some(format!("{path} differs")),
                None => return Some(format!("the tests read {path}, which is not here")),
            }
        }
        for (link, then) in &inputs.links {
            if inputs::link_target(project, Path::new(link)).as_ref() != Some(then) {
                return Some(format!("{link} no longer leads to {then}"));
            }
        }
        let new = inputs.new_files(project, self.plan.get_or_insert_with(|| CopyPlan::of(project, &[]))).next()?;
        Some(format!("{} is only here", new.display()))
    }
}

/// Makes stale the outcomes that another version of the simulator, or another seed, gave. Returns a note if it does.
///
/// Only a run does this, so that a report shows what is stored wherever it is read.
pub async fn expire_on_new_seed_or_simulator(project: &Project) -> Result<Option<String>> {
    let Some(database) = Database::existing(&project.results.path)? else { return Ok(None) };
    let mut note = None;
    for (id, inputs) in database.inputs::<Inputs>()? {
        let has_other_seed = inputs.config == project.config.digest && inputs.seeds != Seeds::of(&project.config);
        let mut change = has_other_seed.then(|| "the seed has changed".to_owned());
        for (simulator, then) in inputs.simulators {
            // A missing simulator is for the baseline to report; the verdicts are still its own.
            if let Some(now) = version_of(&simulator.tool).await.filter(|now| Some(now) != then.as_ref()) {
                change = Some(format!("the simulator is now {now}"));
            }
        }
        if let Some(change) = change {
            Database::open(&project.results.path)?.forget_inputs(id)?;
            note = Some(format!("{change}, so earlier verdicts are pending again"));
        }
    }
    Ok(note)
}
