//! Sends a campaign's questions to a model. It says what is sent where, reports each wait, and counts the tokens.

use anyhow::Result;

use crate::campaign::results::Status;
use crate::campaign::{Event, Events, Project};
use crate::config::MutationEngine;
use crate::llm::{Completion, Model, Prompt, Usage};
use crate::mutant::Origin;

/// This folder is hidden, since scripts written for Firefly take every visible folder in the results for a mutant's.
const CACHE_FOLDER: &str = ".answers";

pub struct Conversation<'c> {
    model: Model,
    events: &'c Events,
    /// The note that the user gets before the first request. It is `None` once it has been sent.
    notice: Option<String>,
    usage: Usage,
}

/// Whether the user has chosen a model for this project, in the config or by asking a model for mutants.
/// Having an API key does not count as a choice.
pub fn is_chosen(project: &Project, status: &Status) -> bool {
    let config = &project.config;
    config.llm.is_some()
        || config.engine.is_some_and(|engine| engine != MutationEngine::Operators)
        || status.entries.iter().any(|entry| entry.mutant.origin == Origin::Model)
}

/// Returns a sentence that says which `files` go to which host. Fails if the project's model cannot be asked.
pub fn notice(project: &Project, files: &[String]) -> Result<String> {
    let model = Model::new(&project.config.llm.clone().unwrap_or_default(), None)?;
    model.endpoint.require_key()?;
    Ok(format_notice(files, &model))
}

fn format_notice(files: &[String], model: &Model) -> String {
    format!("sending {} to {}", files.join(", "), model.endpoint.describe())
}

impl<'c> Conversation<'c> {
    /// Prepares for questions that will quote `files`.
    pub fn new(project: &Project, files: &[String], events: &'c Events) -> Result<Self> {
        project.results.create()?;
        let model =
            Model::new(&project.config.llm.clone().unwrap_or_default(), Some(project.results.path.join(CACHE_FOLDER)))?;
        Ok(Self { notice: Some(format_notice(files, &model)), model, events, usage: Usage::default() })
    }

    pub async fn ask(&mut self, question: &Prompt) -> Result<Completion> {
        let answer = match self.model.recall(question)? {
            Some(answer) => answer,
            None => {
                self.model.endpoint.require_key()?;
                if let Some(notice) = self.notice.take() {
                    self.events.note(notice).await;
                }
                self.model.ask(question, &|seconds, cause| self.events.count_down(seconds, cause)).await?
            }
        };
        self.usage += answer.usage;
        self.events.send(Event::Tokens(self.usage)).await;
        Ok(answer)
    }

    /// Reports what the questions have cost.
    pub async fn finish(self) {
        if self.usage != Usage::default() {
            self.events.note(format!("used {}", self.usage)).await;
        }
    }
}

/// Returns `code` under a `title`, in a fence that nothing in the code can close.
pub fn fenced(title: &str, code: &str) -> String {
    let fence = (4..).map(|length| "~".repeat(length)).find(|fence| !code.contains(fence)).unwrap_or_default();
    format!("{title}:\n{fence}\n{}\n{fence}\n\n", code.replace("\r\n", "\n").trim_end())
}
