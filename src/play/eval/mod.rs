//! Has a model play tasks, and keeps each episode in a folder, from which a run can resume.

mod conversation;
mod summary;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
pub use summary::{Figures, Summary};

use super::episode::EpisodeProgress;
use super::{ActionType, Episode, RewardRule, StepResponse, Task, ToolRunner, Toolset};
use crate::error::{KnownError, bad_input};
use crate::llm::Model;
use crate::mutant::Digest;
use crate::store::{MARK, atomic, json};

const FORMAT: u32 = 1;
const SETUP_FILE: &str = "setup.json";

/// What all episodes of one folder have in common.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    pub format: u32,
    pub model: String,
    pub max_tokens: Option<u32>,
    pub reward_rule: RewardRule,
    pub tools: Toolset,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Turn {
    /// The model's answer, as it came.
    answer: String,
    /// What the model was told of its step.
    result: String,
    prompt_tokens: u64,
    answer_tokens: u64,
}

/// One episode, which is stored after each step.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Transcript {
    format: u32,
    task: String,
    /// The model's first message.
    briefing: String,
    turns: Vec<Turn>,
    pub progress: EpisodeProgress,
}

pub struct Evaluation<'e> {
    pub setup: Setup,
    folder: &'e Path,
    model: &'e Model,
    runner: &'e ToolRunner,
    _lock: std::fs::File,
}

impl<'e> Evaluation<'e> {
    /// Refuses a `folder` whose episodes were played in another way, since their rewards would not be comparable.
    pub fn open(
        folder: &'e Path,
        model: &'e Model,
        runner: &'e ToolRunner,
        reward_rule: RewardRule,
        tools: Toolset,
    ) -> Result<Self> {
        let (name, max_tokens) = model.identity();
        let (setup, path) =
            (Setup { format: FORMAT, model: name, max_tokens, reward_rule, tools }, folder.join(SETUP_FILE));
        match json::read_versioned::<Setup>(&path, FORMAT)? {
            Some(stored) if stored != setup => {
                let Setup { model, reward_rule, tools, .. } = stored;
                return Err(bad_input!(
                    "{} has episodes with other settings: {model}, the reward `{reward_rule}`, {tools}; name another --output",
                    folder.display()
                ));
            }
            None if folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) => {
                return Err(bad_input!("{} has other files; name a new folder with --output", folder.display()));
            }
            _ => {}
        }
        let attempt = || {
            std::fs::create_dir_all(folder)?;
            atomic::write_text(&path, &serde_json::to_string_pretty(&setup)?)?;
            std::fs::create_dir_all(folder.join("episodes"))?;
            let mark = std::fs::File::create(folder.join(MARK))?;
            mark.try_lock()
                .map_err(|_| bad_input!("another `bitmoth eval` is using it; wait, or name another --output"))?;
            anyhow::Ok(mark)
        };
        let _lock = attempt().with_context(|| format!("cannot write to {}", folder.display()))?;
        Ok(Self { setup, folder, model, runner, _lock })
    }

    /// The name has a digest of the whole task, so that a changed task is played anew.
    fn path_of(&self, task: &Task, number: usize) -> Result<PathBuf> {
        let name = String::from_iter(
            task.name().chars().take(60).map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '_' }),
        );
        let others = task.code.mutants.iter().chain(&task.code.alternatives).chain(&task.code.hidden);
        let digest = others.fold(task.digest(), Digest::and).and(serde_json::to_vec(&task.spec)?);
        Ok(self.folder.join(format!("episodes/{name}.{digest}.{number}.json")))
    }

    /// Returns the stored transcript of an episode that has ended.
    pub fn finished(&self, task: &Task, number: usize) -> Result<Option<Transcript>> {
        let stored: Option<Transcript> = json::read_versioned(&self.path_of(task, number)?, FORMAT)?;
        Ok(stored.filter(|transcript| transcript.progress.reward.is_some()))
    }

    /// Plays an episode to its end, from where it was left. An error is the service's or the machine's, and leaves the
    /// episode unfinished. An answer that is no action is the model's fault, and costs it a step.
    pub async fn play(&self, task: &Arc<Task>, number: usize) -> Result<Transcript> {
        let path = self.path_of(task, number)?;
        let mut episode = Episode { rule: self.setup.reward_rule, ..Episode::start(Arc::clone(task)) };
        let (briefing, progress) = (conversation::briefing(task), episode.progress.clone());
        let fresh = Transcript { format: FORMAT, task: task.name().to_owned(), briefing, turns: Vec::new(), progress };
        let mut transcript = json::read_versioned(&path, FORMAT)?.unwrap_or(fresh);
        episode.progress = transcript.progress.clone();
        while episode.progress.reward.is_none() {
            let answer = self.model.ask(&conversation::prompt(&transcript, task), &|_, _| {}).await?;
            if answer.text.trim().is_empty() && answer.usage.answer_tokens == 0 {
                anyhow::bail!(
                    "the service gave no answer: {}",
                    answer.interruption.as_deref().unwrap_or("its reply was empty")
                );
            }
            let stepped = match conversation::action_in(&answer) {
                Ok(action) => {
                    episode.step(&action, self.runner, &|_, _| {}).await.map(|message| (action.action_type, message))
                }
                Err(error) => Err(error),
            };
            let (kind, message) = match stepped {
                Err(error) if matches!(error.downcast_ref(), Some(KnownError::Input(_))) => {
                    episode.step(&ActionType::ViewDesign.into(), self.runner, &|_, _| {}).await?;
                    (ActionType::ViewDesign, format!("That step was lost: {error}."))
                }
                other => other?,
            };
            let result = conversation::result(StepResponse::after(&episode, Some(kind), &message).observation);
            let (prompt_tokens, answer_tokens) = (answer.usage.prompt_tokens, answer.usage.answer_tokens);
            transcript.turns.push(Turn { answer: answer.text, result, prompt_tokens, answer_tokens });
            transcript.progress = episode.progress.clone();
            atomic::write_text(&path, &serde_json::to_string_pretty(&transcript)?)?;
        }
        Ok(transcript)
    }
}
