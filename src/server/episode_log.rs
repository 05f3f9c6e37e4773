//! Logs episodes for training: one line of JSON for each reset and each step.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result};
use serde::Serialize;

use super::Server;
use crate::error::bad_input;
use crate::play::{Action, RewardRule, StepResponse, Toolset};
use crate::pool::lock;

const FORMAT: u32 = 1;

pub struct EpisodeLog {
    file: Mutex<File>,
    path: PathBuf,
}

impl EpisodeLog {
    /// Opens the log for appending.
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::options().create(true).append(true).open(path);
        let file = file.map_err(|error| bad_input!("cannot write the log {}: {error}", path.display()))?;
        Ok(Self { file: Mutex::new(file), path: path.to_owned() })
    }

    /// A reset has no `action`, and names the tools.
    pub fn add(&self, server: &Server, episode_id: &str, action: Option<&Action>, step: &StepResponse) -> Result<()> {
        #[derive(Serialize)]
        struct LogRecord<'l> {
            format: u32,
            episode_id: &'l str,
            action: Option<&'l Action>,
            reward_rule: RewardRule,
            #[serde(skip_serializing_if = "Option::is_none")]
            tools: Option<&'l Toolset>,
            #[serde(flatten)]
            step: &'l StepResponse,
        }
        let (reward_rule, tools) = (server.reward_rule, action.is_none().then_some(&server.tools));
        let mut line = serde_json::to_vec(&LogRecord { format: FORMAT, episode_id, action, reward_rule, tools, step })?;
        line.push(b'\n');
        let mut file = lock(&self.file);
        let length = file.metadata().map(|metadata| metadata.len());
        // A partly written line would corrupt the next one too, so it is cut off again.
        let written = file.write_all(&line).inspect_err(|_| _ = length.and_then(|length| file.set_len(length)));
        written.with_context(|| format!("cannot write the log {}", self.path.display()))
    }
}
