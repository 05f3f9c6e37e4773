//! The jobs that ask a model for mutants or a test. Only one runs at a time, beside any campaign.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use tokio::task::block_in_place;

use super::Engine;
use super::message::{Command, Event};
use crate::campaign::model::mutants::{MutantsPlan, MutantsRequest};
use crate::campaign::model::{conversation, test_request};
use crate::campaign::{JobContext, Project};
use crate::error::{KnownError, bad_input};
use crate::mutant::MutantId;

/// The pairs of a file and a host to which the user has agreed to send it.
pub type Consents = HashSet<(String, String)>;

impl Engine {
    /// Returns whether `command` may send `files` to the model. If not, it asks the front end for the user's consent.
    async fn may_send(
        &mut self,
        project: &Project,
        files: &[String],
        command: Command,
        is_approved: bool,
    ) -> Result<bool> {
        if self.side_jobs.has_model_job() {
            return Err(bad_input!("the model is still at work; c cancels that"));
        }
        let notice = conversation::notice(project, files)?;
        let host = conversation::notice(project, &[])?;
        let wanted = files.iter().map(|file| (file.clone(), host.clone()));
        if is_approved {
            self.consents.extend(wanted);
        } else if wanted.into_iter().any(|consent| !self.consents.contains(&consent)) {
            self.emit(Event::Consent { notice, command: Box::new(Command::Approved(Box::new(command))) }).await;
            return Ok(false);
        }
        Ok(true)
    }

    pub(super) async fn ask(&mut self, request: MutantsRequest, is_approved: bool) -> Result<()> {
        let project = self.loaded()?.project;
        let plan = block_in_place(|| MutantsPlan::new(&project, request.clone()))?;
        if self.may_send(&project, &plan.files, Command::Ask(request), is_approved).await? {
            self.request_mutants(project, plan, None).await;
        }
        Ok(())
    }

    /// Asks the model for mutants in the background. When they arrive, runs `then`, or by default judges them.
    pub(super) async fn request_mutants(&mut self, project: Arc<Project>, plan: MutantsPlan, then: Option<Command>) {
        let follow_ups = self.follow_ups.clone();
        self.emit(Event::ModelJobStarted).await;
        self.side_jobs.start_model_job(async move |events, cancel| {
            let work = plan.run(&project, &events);
            let asked = cancel.run_until_cancelled(work).await.unwrap_or(Err(KnownError::Interrupted.into()));
            let is_awaited = then.is_some();
            if let Ok(asked) = &asked {
                let _ = follow_ups.send(then.unwrap_or(Command::JudgeNew(asked.accepted.clone())));
            }
            match asked.map_err(Arc::new) {
                Err(failure) if is_awaited => vec![Event::Asked(Err(Arc::clone(&failure))), Event::Failed(failure)],
                asked => vec![Event::Asked(asked)],
            }
        });
    }

    pub(super) async fn suggest(&mut self, id: MutantId, is_approved: bool) -> Result<()> {
        let (project, entry) = self.entry(id)?;
        // A new seed for each request keeps the cache from returning the same failed attempts.
        let seed = self.test_requests.get(&id).copied().unwrap_or(0);
        let plan = block_in_place(|| test_request::TestPlan::new(&project, &entry, seed))?;
        if self.may_send(&project, &plan.files(), Command::Suggest(id), is_approved).await? {
            self.test_requests.insert(id, seed + 1);
            let pool = self.pool.clone();
            self.emit(Event::ModelJobStarted).await;
            self.side_jobs.start_model_job(async move |events, cancel| {
                let work = plan.run(JobContext { project, pool, events, cancel: cancel.clone() });
                let result = cancel.run_until_cancelled(work).await.unwrap_or(Err(KnownError::Interrupted.into()));
                vec![Event::Suggested { id, result: result.map(Arc::new).map_err(Arc::new) }]
            });
        }
        Ok(())
    }
}
