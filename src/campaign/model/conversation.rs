//! A campaign's dealings with a model: it says what is sent where, shows each wait, and counts the tokens.

use anyhow::Result;
use serde_json::{Value, json};

use crate::campaign::results::Status;
use crate::campaign::{Event, Events, Project};
use crate::config::MutationEngine;
use crate::llm::{Completion, Model, Prompt, Usage};
use crate::mutant::Origin;

/// Hidden, since scripts written for Firefly take every visible folder in the results for a mutant's.
const CACHE_FOLDER: &str = ".answers";

pub struct Conversation<'c> {
    model: Model,
    events: &'c Events,
    /// What is said before the first request.
    notice: Option<String>,
    usage: Usage,
}

/// Whether the user has chosen a model for this project, in its config or by asking one for mutants. A key alone is no choice.
pub fn is_chosen(project: &Project, status: &Status) -> bool {
    let config = &project.config;
    config.llm.is_some()
        || config.engine.is_some_and(|engine| engine != MutationEngine::Operators)
        || status.entries.iter().any(|entry| entry.mutant.origin == Origin::Model)
}

/// Which `files` go to which host. An error if the project's model could not be asked.
pub fn notice(project: &Project, files: &[String]) -> Result<String> {
    let model = Model::new(&project.config.llm.clone().unwrap_or_default(), None)?;
    model.require_key()?;
    Ok(format_notice(files, &model))
}

fn format_notice(files: &[String], model: &Model) -> String {
    format!("sending {} to {}", files.join(", "), model.describe())
}

impl<'c> Conversation<'c> {
    /// `files` are those that the questions will quote.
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
                self.model.require_key()?;
                if let Some(notice) = self.notice.take() {
                    self.events.send(Event::Note(notice)).await;
                }
                self.model.ask(question, &|seconds, cause| self.events.count_down(seconds, cause)).await?
            }
        };
        self.usage += answer.usage;
        self.events.send(Event::Tokens(self.usage)).await;
        Ok(answer)
    }

    /// Says what the questions have cost.
    pub async fn finish(self) {
        if self.usage != Usage::default() {
            self.events.send(Event::Note(format!("used {}", self.usage))).await;
        }
    }
}

/// `code` under a `title`, in a fence that nothing in it can close.
pub fn fenced(title: &str, code: &str) -> String {
    let fence = (4..).map(|length| "~".repeat(length)).find(|fence| !code.contains(fence)).unwrap_or_default();
    format!("{title}:\n{fence}\n{}\n{fence}\n\n", code.replace("\r\n", "\n").trim_end())
}

/// The schema of an object that has all of these `properties` and no others.
pub fn object_schema(properties: Value) -> Value {
    let required: Vec<_> =
        properties.as_object().into_iter().flat_map(|properties| properties.keys().cloned()).collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}
