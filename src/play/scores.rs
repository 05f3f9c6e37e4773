//! A person's scores and unfinished episodes, kept in their home folder.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::action::Target;
use super::episode::{Episode, EpisodeProgress};
use super::reward::Reward;
use super::task::Task;
use crate::store::{atomic, json};
use crate::tools::home;

const FORMAT: u32 = 1;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Score {
    pub task: String,
    /// When the episode ended, in seconds since 1970.
    pub finished: u64,
    pub reward: Reward,
}

/// Text that was being typed, and has not yet cost a step.
pub type DraftEdit = (Target, String);

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Unfinished {
    progress: EpisodeProgress,
    draft: Option<DraftEdit>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Scores {
    format: u32,
    /// The scores of finished episodes, oldest first.
    pub scores: Vec<Score>,
    /// The unfinished episodes, by [`episode_key`].
    unfinished: BTreeMap<String, Unfinished>,
    /// The task that was played last.
    pub current: Option<String>,
}

fn path() -> Result<PathBuf> {
    Ok(home::data().context("there is nowhere to keep scores; set HOME or XDG_DATA_HOME")?.join("play.json"))
}

/// The key has the task's digest, so that a changed task, or another of the same name, gets its own episode.
fn episode_key(task: &Task) -> String {
    format!("{} {}", task.name(), task.digest())
}

impl Scores {
    pub fn read() -> Result<Self> {
        Ok(json::read_versioned(&path()?, FORMAT)?.unwrap_or_default())
    }

    /// Saves the progress of `episode`, or its score if it is over. Keeps what other processes have saved meanwhile.
    pub fn record(episode: &Episode, draft: Option<DraftEdit>) -> Result<Self> {
        let path = path()?;
        let folder = path.parent().unwrap_or(&path);
        std::fs::create_dir_all(folder).with_context(|| format!("cannot write {}", path.display()))?;
        let _lock = atomic::lock(&path);
        let mut scores = Self { format: FORMAT, ..Self::read()? };
        scores.update(episode, draft);
        atomic::write(&path, |out| Ok(serde_json::to_writer_pretty(out, &scores)?))?;
        Ok(scores)
    }

    fn update(&mut self, Episode { task, progress, .. }: &Episode, draft: Option<DraftEdit>) {
        self.unfinished.remove(&episode_key(task));
        match &progress.reward {
            Some(reward) => {
                let finished = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs());
                self.scores.push(Score { task: task.name().to_owned(), finished, reward: reward.clone() });
            }
            None if progress.steps == 0 && draft.is_none() => {}
            None => _ = self.unfinished.insert(episode_key(task), Unfinished { progress: progress.clone(), draft }),
        }
        self.current = Some(task.name().to_owned());
    }

    /// Returns the best net reward for `task`, in hundredths.
    pub fn best(&self, task: &str) -> Option<u32> {
        self.scores.iter().filter(|score| score.task == task).map(|score| score.reward.net()).max()
    }

    pub fn has_solved(&self, task: &str) -> bool {
        self.scores.iter().any(|score| score.task == task && score.reward.earned() == 100)
    }

    pub fn is_unfinished(&self, task: &Task) -> bool {
        self.unfinished.contains_key(&episode_key(task))
    }

    /// Returns the unfinished episode of `task`, unless the task has changed since.
    pub fn unfinished(&self, task: &Arc<Task>) -> Option<(Episode, Option<DraftEdit>)> {
        let saved = self.unfinished.get(&episode_key(task))?;
        Some((Episode { progress: saved.progress.clone(), ..Episode::start(Arc::clone(task)) }, saved.draft.clone()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_task_of_the_same_name_leaves_an_episode_alone() {
        let [first, second] = ["module m; endmodule", "module m; wire w; endmodule"]
            .map(|design| Episode::start(Arc::new(Task::of_texts(design, "module tb; m dut (); endmodule"))));
        let mut scores = Scores::default();
        scores.update(&first, Some((Target::Design, "typed".into())));
        scores.update(&second, None);
        assert!(scores.unfinished(&first.task).is_some() && !scores.is_unfinished(&second.task));
    }
}
