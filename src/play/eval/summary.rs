//! The figures of an evaluation.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use super::{Setup, Transcript};
use crate::mutant::Interval;
use crate::play::Task;

/// A task with its finished episodes.
type Played = (Arc<Task>, Vec<Transcript>);

#[derive(Debug, Serialize)]
pub struct PassRate {
    pub k: usize,
    /// Only the tasks with at least `k` finished episodes count.
    pub tasks: usize,
    pub rate: f64,
    pub confidence_interval: Interval,
}

/// The last four figures are means over the episodes.
#[derive(Debug, Serialize)]
pub struct Figures {
    pub tasks: usize,
    pub episodes: usize,
    pub solved: usize,
    pub pass_at: Vec<PassRate>,
    pub reward: f64,
    pub steps: f64,
    pub prompt_tokens: f64,
    pub answer_tokens: f64,
}

#[derive(Debug, Serialize)]
pub struct Summary {
    #[serde(flatten)]
    pub setup: Setup,
    /// A fault of the service or the machine has left this many episodes unfinished. They are in no figure.
    pub unfinished: usize,
    pub overall: Figures,
    pub by_difficulty: BTreeMap<String, Figures>,
    pub by_bug_type: BTreeMap<String, Figures>,
    pub by_task: BTreeMap<String, Figures>,
}

/// Returns the chance that `k` episodes, drawn from these, have a solved one among them.
fn pass_at(k: usize, episodes: usize, solved: usize) -> f64 {
    1.0 - (0..k)
        .map(|drawn| (episodes - solved).saturating_sub(drawn) as f64 / (episodes - drawn) as f64)
        .product::<f64>()
}

impl Figures {
    fn of(played: &[&Played], episodes_each: usize) -> Self {
        let solved = |episodes: &[Transcript]| episodes.iter().filter(|episode| episode.progress.is_solved).count();
        let rate = |k: usize| {
            let enough = played.iter().filter(|(_, episodes)| episodes.len() >= k);
            let chances = Vec::from_iter(enough.map(|(_, episodes)| pass_at(k, episodes.len(), solved(episodes))));
            let (tasks, rate) = (chances.len(), chances.iter().sum::<f64>() / chances.len() as f64);
            // Episodes of one task are alike, so the interval counts tasks.
            (tasks > 0).then(|| PassRate { k, tasks, rate, confidence_interval: Interval::wilson(rate, tasks as f64) })
        };
        let all = Vec::from_iter(played.iter().flat_map(|(_, episodes)| episodes));
        let mean = |value: fn(&Transcript) -> f64| {
            all.iter().fold(0.0, |sum, episode| sum + value(episode)) / all.len().max(1) as f64
        };
        Self {
            tasks: played.len(),
            episodes: all.len(),
            solved: played.iter().map(|(_, episodes)| solved(episodes)).sum(),
            pass_at: (1..=episodes_each)
                .filter(|k| [1, 5, 10, 100, episodes_each].contains(k))
                .filter_map(rate)
                .collect(),
            reward: mean(|episode| episode.progress.reward.as_ref().map_or(0.0, |reward| reward.total())),
            steps: mean(|episode| episode.progress.steps.into()),
            prompt_tokens: mean(|episode| episode.turns.iter().map(|turn| turn.prompt_tokens).sum::<u64>() as f64),
            answer_tokens: mean(|episode| episode.turns.iter().map(|turn| turn.answer_tokens).sum::<u64>() as f64),
        }
    }
}

impl Summary {
    pub fn of(setup: Setup, played: &[Played], episodes_each: usize) -> Self {
        let unfinished = played.iter().map(|(_, episodes)| episodes_each - episodes.len()).sum();
        let played = Vec::from_iter(played.iter().filter(|(_, episodes)| !episodes.is_empty()));
        let by = |label: fn(&Task) -> &str| {
            let mut groups = BTreeMap::<_, Vec<_>>::new();
            played.iter().for_each(|&one| groups.entry(label(&one.0).to_owned()).or_default().push(one));
            groups.into_iter().map(|(label, group)| (label, Figures::of(&group, episodes_each))).collect()
        };
        Self {
            setup,
            unfinished,
            overall: Figures::of(&played, episodes_each),
            by_difficulty: by(|task| &task.spec.difficulty),
            by_bug_type: by(|task| &task.spec.bug_type),
            by_task: by(Task::name),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn pass_at_k_is_the_share_of_draws_with_a_solved_episode() {
        // Of the ten pairs from five episodes, three have neither of the two solved ones.
        for (k, solved, chance) in [(2, 2, 0.7), (1, 2, 0.4), (4, 2, 1.0), (5, 0, 0.0)] {
            assert!((super::pass_at(k, 5, solved) - chance).abs() < 1e-12, "{k}");
        }
    }
}
