//! `bitmoth eval`.

use std::io::{self, Write};
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use futures_util::{StreamExt, stream};

use super::exit::Exit;
use super::tasks::{RunnerArguments, find_tools, open_library};
use super::worth::Format;
use super::{configured_model, print, say, warn};
use crate::config::{ModelSettings, Provider};
use crate::error::KnownError;
use crate::llm::Model;
use crate::play::eval::{Evaluation, Figures, Summary};
use crate::play::{RewardRule, Task, TaskSources, points};
use crate::tools::process::signals::StopSignals;
use crate::tools::text::{counted, into_plain};

/// The run ends once this many episodes in a row have met a fault.
const MOST_FAULTS: usize = 5;

/// Each flag outranks the key of its name under `llm` in the config, if there is one.
#[derive(Debug, clap::Args)]
struct ModelArguments {
    /// The protocol of the model's service [default: gemini]
    #[arg(long, value_enum)]
    provider: Option<Provider>,
    /// The model's name
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Where the service is
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// The limit for all episodes together [default: 10]
    #[arg(long, value_name = "N")]
    requests_per_minute: Option<NonZeroU32>,
    /// The longest answer
    #[arg(long, value_name = "N")]
    max_tokens: Option<NonZeroU32>,
    /// How often a request is repeated after a passing fault [default: 10]
    #[arg(long, value_name = "N")]
    retries: Option<u32>,
}

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Only the tasks with these names
    #[arg(value_name = "TASK")]
    names: Vec<String>,
    /// How often each task is played, which is the largest k of pass@k
    #[arg(long, value_name = "N", default_value = "1")]
    episodes: NonZeroUsize,
    /// How many episodes are played at once
    #[arg(long, value_name = "N", default_value = "4")]
    parallel: NonZeroUsize,
    /// What an episode pays
    #[arg(long, value_enum, default_value_t)]
    reward: RewardRule,
    /// The folder for the transcripts. A run resumes from those that it has
    #[arg(long, short, value_name = "DIR", default_value = "bitmoth-eval")]
    output: PathBuf,
    /// What kind of report
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    model: ModelArguments,
    #[command(flatten)]
    task_sources: TaskSources,
    #[command(flatten)]
    runner: RunnerArguments,
}

impl ModelArguments {
    fn over(self, configured: ModelSettings) -> ModelSettings {
        ModelSettings {
            provider: self.provider.unwrap_or(configured.provider),
            model: self.model.or(configured.model),
            base_url: self.base_url.or(configured.base_url),
            requests_per_minute: self.requests_per_minute.or(configured.requests_per_minute),
            max_tokens: self.max_tokens.or(configured.max_tokens),
            retries: self.retries.or(configured.retries),
            timeout: configured.timeout,
        }
    }
}

fn write_text(summary: &Summary, out: &mut impl Write) -> io::Result<()> {
    let Summary { setup, overall, by_difficulty, by_bug_type, .. } = summary;
    writeln!(out, "{}, with the reward `{}`\n{}\n", into_plain(setup.model.clone()), setup.reward_rule, setup.tools)?;
    let width =
        by_difficulty.keys().chain(by_bug_type.keys()).map(|label| label.chars().count() + 2).fold(13, usize::max);
    let rates = String::from_iter(
        overall.pass_at.iter().map(|rate| format!("  {:26}", format!("pass@{} (95% interval)", rate.k))),
    );
    writeln!(out, "{:width$} tasks episodes{rates} reward steps tokens in tokens out", "")?;
    let row = |label: &str, figures: &Figures| {
        let rate = |at: usize| {
            figures.pass_at.get(at).map(|rate| format!("{:5.1}% ({})", 100.0 * rate.rate, rate.confidence_interval))
        };
        let rates =
            String::from_iter((0..overall.pass_at.len()).map(|at| format!("  {:26}", rate(at).unwrap_or_default())));
        let Figures { tasks, episodes, reward, steps, prompt_tokens, answer_tokens, .. } = figures;
        into_plain(format!(
            "{label:width$} {tasks:5} {episodes:8}{rates} {reward:6.2} {steps:5.1} {prompt_tokens:9.0} {answer_tokens:10.0}"
        ))
    };
    writeln!(out, "{}", row("All", overall))?;
    for (title, groups) in [("By difficulty", by_difficulty), ("By bug type", by_bug_type)] {
        writeln!(out, "{title}")?;
        groups.iter().try_for_each(|(label, figures)| writeln!(out, "{}", row(&format!("  {label}"), figures)))?;
    }
    writeln!(out, "\nReward, steps and tokens are means over the episodes.")
}

/// Plays every task once before it plays any again, so that a run that is stopped is still a fair sample.
async fn play_all(evaluation: &Evaluation<'_>, tasks: &[Arc<Task>], episodes: usize, parallel: usize) -> Result<()> {
    let mut open = Vec::new();
    for (task, number) in (1..=episodes).flat_map(|number| tasks.iter().map(move |task| (task, number))) {
        open.extend(evaluation.finished(task, number)?.is_none().then_some((task, number)));
    }
    say(format_args!("{} to play, of {}", counted(open.len(), "episode"), episodes * tasks.len()));
    let play = |(task, number)| async move { (task, number, evaluation.play(task, number).await) };
    let (mut results, mut faults) = (stream::iter(open).map(play).buffer_unordered(parallel), 0);
    while let Some((task, number, result)) = results.next().await.filter(|_| faults < MOST_FAULTS) {
        faults = if result.is_ok() { 0 } else { faults + 1 };
        let outcome = result.map_or_else(
            |error| format!("not counted: {error:#}"),
            |transcript| {
                let (progress, paid) =
                    (&transcript.progress, transcript.progress.reward.as_ref().map_or(0, |reward| reward.net()));
                format!(
                    "{}, {} in {}",
                    if progress.is_solved { "solved" } else { "not solved" },
                    points(paid),
                    counted(progress.steps as usize, "step")
                )
            },
        );
        say(into_plain(format!("{} #{number}: {outcome}", task.name())));
    }
    Ok(())
}

pub async fn main(arguments: Arguments, project_path: &Path) -> Result<Exit> {
    let Arguments { names, episodes, parallel, reward, output, format, model, task_sources, runner } = arguments;
    let (mut library, runner, mut signals) = (open_library(&task_sources)?, runner.runner(), StopSignals::listen()?);
    let named = names.iter().map(|name| library.find(name)).collect::<Result<Vec<_>>>()?;
    library.tasks.retain(|task| named.is_empty() || named.iter().any(|other| Arc::ptr_eq(task, other)));
    let model = Model::new(&model.over(configured_model(project_path)?), None)?;
    model.endpoint.require_key()?;
    let evaluation = Evaluation::open(&output, &model, &runner, reward, find_tools(&runner, &library).await?)?;
    say(format_args!("playing with {}\njudged by {}", model.endpoint.describe(), evaluation.setup.tools));
    tokio::select! {
        played = play_all(&evaluation, &library.tasks, episodes.get(), parallel.get()) => played?,
        () = signals.next() => return Err(KnownError::Interrupted.into()),
    }
    let mut played = Vec::new();
    for task in library.tasks {
        let finished = (1..=episodes.get()).filter_map(|number| evaluation.finished(&task, number).transpose());
        let finished = finished.collect::<Result<_>>()?;
        played.push((task, finished));
    }
    let summary = Summary::of(evaluation.setup.clone(), &played, episodes.get());
    print(|out| match format {
        Format::Text => write_text(&summary, out),
        Format::Json => writeln!(out, "{}", serde_json::to_string_pretty(&summary)?),
    })?;
    if summary.unfinished > 0 {
        warn(format_args!(
            "faults have left {} unfinished, and out of the figures; run the same command again",
            counted(summary.unfinished, "episode")
        ));
    }
    Ok(if summary.unfinished > 0 { Exit::Failed } else { Exit::Done })
}
