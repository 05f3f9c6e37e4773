//! One client's episode, whether its requests come over HTTP or a WebSocket.

use std::sync::Arc;

use anyhow::Result;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use uuid::Uuid;

use super::ServerState;
use crate::error::KnownError;
use crate::play::{Action, Episode, StepResponse};
use crate::tools::text::excerpt;

/// OpenEnv's names for what can go wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ErrorCode {
    InvalidJson,
    UnknownType,
    ValidationError,
    ExecutionError,
    CapacityReached,
}

#[derive(Debug, Serialize)]
pub struct RequestError {
    pub message: String,
    pub code: ErrorCode,
}

impl RequestError {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { message: message.into(), code }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::ValidationError, message)
    }
}

impl From<anyhow::Error> for RequestError {
    fn from(error: anyhow::Error) -> Self {
        let is_client_error = matches!(error.downcast_ref(), Some(KnownError::Input(_)));
        Self::new(
            if is_client_error { ErrorCode::ValidationError } else { ErrorCode::ExecutionError },
            format!("{error:#}"),
        )
    }
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
pub struct Reset {
    /// With none, a task is drawn.
    task_name: Option<String>,
    /// The same seed draws the same task.
    seed: Option<u64>,
    episode_id: Option<String>,
}

#[derive(Debug, Default, Serialize, JsonSchema)]
#[schemars(rename = "State")]
pub struct SessionState {
    episode_id: Option<String>,
    step_count: u32,
}

/// Deserialises `data`. `subject` names the data in an error.
fn parse<T: DeserializeOwned>(subject: &str, data: Value) -> Result<T, RequestError> {
    let data = if data.is_null() { Value::Object(Default::default()) } else { data };
    serde_path_to_error::deserialize(data).map_err(|error| {
        // The message may quote the client's text, of any length, and ends with what was expected.
        let message = error.to_string();
        let (found, expected) = message.rsplit_once(", expected").unwrap_or((&message, ""));
        let expected = if expected.is_empty() { String::new() } else { format!(", expected{expected}") };
        RequestError::invalid(format!("bad {subject}: {}{expected}", excerpt(found)))
    })
}

/// Returns a sentence that lists the unknown keys of a reset, or an empty string. Clients may send keys of their own,
/// so unknown keys are not an error.
pub fn unknown_keys_note(data: &Value) -> String {
    const KNOWN: [&str; 6] = ["task_name", "seed", "episode_id", "action", "request_id", "timeout_s"];
    let keys = data.as_object().into_iter().flat_map(|data| data.keys()).map(String::as_str);
    let unknown: Vec<_> = keys.filter(|key| !KNOWN.contains(key)).collect();
    if unknown.is_empty() {
        return String::new();
    }
    format!(" Ignored `{}`: a task is chosen by `task_name` or `seed`.", excerpt(&unknown.join("`, `")))
}

pub struct ClientSession {
    shared: Arc<ServerState>,
    /// The current episode's id, and the episode.
    episode: Option<(String, Episode)>,
}

impl ClientSession {
    pub(super) fn new(shared: &Arc<ServerState>) -> Self {
        Self { shared: Arc::clone(shared), episode: None }
    }

    pub fn episode(&self) -> Option<&Episode> {
        self.episode.as_ref().map(|(_, episode)| episode)
    }

    pub fn reset(&mut self, data: Value) -> Result<StepResponse, RequestError> {
        let note = unknown_keys_note(&data);
        let Reset { task_name, seed, episode_id } = parse("reset", data)?;
        if [&task_name, &episode_id].into_iter().flatten().any(|text| text.len() > 255) {
            return Err(RequestError::invalid("`task_name` and `episode_id` may have at most 255 bytes"));
        }
        let task = match task_name.filter(|name| !name.is_empty()) {
            Some(name) => self.shared.server.library.find(&name)?,
            None => self.shared.server.library.draw(seed.unwrap_or_else(|| Uuid::new_v4().as_u64_pair().0))?,
        };
        let (id, episode) = (
            episode_id.unwrap_or_else(|| Uuid::new_v4().to_string()),
            Episode { rule: self.shared.server.reward_rule, ..Episode::start(task) },
        );
        let message = format!("Started {}.{note}", episode.task.name());
        self.commit(id, episode, None, &message)
    }

    pub async fn step(&mut self, data: Value) -> Result<StepResponse, RequestError> {
        let action: Action = parse("action", data)?;
        let no_episode =
            || RequestError::new(ErrorCode::ExecutionError, "there is no episode yet; start one with `reset`");
        let (id, mut episode) = self.episode.clone().ok_or_else(no_episode)?;
        let message = episode.step(&action, &self.shared.server.runner, &|_, _| {}).await?;
        self.commit(id, episode, Some(&action), &message)
    }

    /// Logs a reset or a step, and only then keeps its `episode`, so that the log misses nothing.
    fn commit(
        &mut self,
        id: String,
        episode: Episode,
        action: Option<&Action>,
        message: &str,
    ) -> Result<StepResponse, RequestError> {
        let step = StepResponse::after(&episode, action.map(|action| action.action_type), message);
        self.shared.server.log.iter().try_for_each(|log| log.add(&self.shared.server, &id, action, &step))?;
        self.episode = Some((id, episode));
        Ok(step)
    }

    pub fn state(&self) -> SessionState {
        let Some((id, episode)) = &self.episode else { return SessionState::default() };
        SessionState { episode_id: Some(id.clone()), step_count: episode.progress.steps }
    }
}
