//! Runs Slurm's commands: `sbatch`, `squeue` and `scancel`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use regex::Regex;
use tokio_util::sync::CancellationToken;

use super::process::{End, Invocation, Limits};
use super::shell::command;
use super::{process, text};
use crate::error::{KnownError, bad_input};

/// Slurm's own commands give up on a silent controller well before this.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(180);

/// These options would change which jobs there are, or keep `sbatch` from returning.
const RESERVED: &[&str] = &["--array", "-a", "--wrap", "--wait", "-W", "--test-only"];

/// Holds the user's own options for `sbatch`.
#[derive(Debug, Clone, Default)]
pub struct SbatchOptions(Vec<String>);

impl std::str::FromStr for SbatchOptions {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let words = shlex::split(text).ok_or("a quote is not closed")?;
        if let Some(word) = words.first().filter(|word| !word.starts_with('-')) {
            return Err(format!("`{word}` is no option; give sbatch's options, as in '--partition=long --time=60'"));
        }
        let is_given = |option: &&&str| {
            let is_short = |word: &String| option.len() == 2 && word.starts_with(**option);
            words.iter().any(|word| word.split('=').next() == Some(**option) || is_short(word))
        };
        match RESERVED.iter().find(is_given) {
            Some(option) => Err(format!("bitmoth submits and follows the job array itself; leave out {option}")),
            None => Ok(Self(words)),
        }
    }
}

/// Describes one job of an array that has not ended.
#[derive(Debug, Clone)]
pub struct QueuedJob {
    /// The name joins the array's id and the job's index, as in `1234_7`.
    pub name: String,
    /// This is Slurm's reason why the job is not running, if it is not.
    pub waits_for: Option<String>,
    pub script: PathBuf,
}

/// Manages the user's jobs, on the clusters that have been submitted to.
#[derive(Debug, Default)]
pub struct Queue {
    clusters: Vec<String>,
}

impl Queue {
    pub fn require() -> Result<()> {
        for program in ["sbatch", "squeue", "scancel"] {
            ensure!(
                which::which(program).is_ok(),
                "`{program}` is not on the PATH; use --slurm on a machine that can submit jobs, or --shard with another scheduler"
            );
        }
        Ok(())
    }

    /// Submits `script` as an array of the jobs 1 to `tasks`, and returns its id. `options` override the `defaults`.
    pub async fn submit(
        &mut self,
        script: &Path,
        tasks: usize,
        (defaults, options): (Vec<String>, &SbatchOptions),
        folder: &Path,
    ) -> Result<String> {
        static SUBMITTED: LazyLock<Regex> = crate::pattern!(r"(?m)^(\d+)(?:;(\S+))?$");
        let ours = ["--parsable".to_owned(), format!("--array=1-{tasks}"), script.to_string_lossy().into_owned()];
        let words = defaults.into_iter().chain(options.0.iter().cloned()).chain(ours);
        // `sbatch` is never interrupted, since a job can only be cancelled once its id is known.
        let printed = call("sbatch", words, folder, &CancellationToken::new()).await.map_err(|error| {
            let is_usage_error =
                ["nvalid", "unrecognized", "Unable to open"].iter().any(|phrase| error.to_string().contains(phrase));
            if is_usage_error { bad_input!("{error}\nCheck --slurm and --sbatch-args.") } else { error }
        })?;
        let found = SUBMITTED.captures(&printed).ok_or_else(|| anyhow!("sbatch gave no job id: {}", printed.trim()))?;
        let cluster = found.get(2).map(|name| name.as_str().to_owned());
        self.clusters.extend(cluster.filter(|name| !self.clusters.contains(name)));
        Ok(found[1].to_owned())
    }

    pub async fn list(&self, cancel: &CancellationToken) -> Result<Vec<QueuedJob>> {
        let fixed = ["--noheader", "--all", "--array", "--format=%i|%T|%r|%o"].map(str::to_owned);
        let words = fixed.into_iter().chain([format!("--user={}", nix::unistd::getuid())]).chain(self.clusters_flag());
        let listed = |line: &str| {
            let [name, state, reason, script] = line.trim().splitn(4, '|').collect::<Vec<_>>().try_into().ok()?;
            let waits_for = (!matches!(state, "RUNNING" | "COMPLETING")).then(|| reason.to_owned());
            Some(QueuedJob { name: name.to_owned(), waits_for, script: script.into() })
        };
        Ok(call("squeue", words, Path::new("/"), cancel).await?.lines().filter_map(listed).collect())
    }

    /// Cancels whole arrays, by their ids.
    pub async fn cancel(&self, arrays: impl IntoIterator<Item = String>) -> Result<()> {
        let words = ["--quiet".to_owned()].into_iter().chain(self.clusters_flag()).chain(arrays);
        call("scancel", words, Path::new("/"), &CancellationToken::new()).await.map(drop)
    }

    fn clusters_flag(&self) -> Option<String> {
        (!self.clusters.is_empty()).then(|| format!("--clusters={}", self.clusters.join(",")))
    }
}

/// Returns the id of the array that the job `name` belongs to.
pub fn array_of(name: &str) -> String {
    name.split('_').next().unwrap_or(name).to_owned()
}

async fn call(
    program: &str,
    words: impl Iterator<Item = String>,
    folder: &Path,
    cancel: &CancellationToken,
) -> Result<String> {
    // These variables would hide some jobs from `squeue` and `scancel`.
    let filters = std::env::vars_os().map(|(name, _)| name).filter(|name| {
        ["SQUEUE_", "SCANCEL_"].iter().any(|prefix| name.as_encoded_bytes().starts_with(prefix.as_bytes()))
    });
    let environment: Vec<(OsString, _)> = filters.map(|name| (name, None)).collect();
    // Jobs inherit the variables and the limits of `sbatch`, so it gets the user's own.
    let (command, limits) =
        (process::with_own_environment(&command(program, words)), Limits::for_dotnet(COMMAND_TIMEOUT));
    let invocation = Invocation { command: &command, folder, environment: &environment, limits };
    let ran = process::run(invocation, cancel, |_| {}).await?;
    let printed = text::plain(&ran.output);
    match ran.end {
        End::Exited(0) => Ok(printed),
        End::Exited(_) => bail!("{program} failed: {}", text::tail(&printed, 5)),
        End::Cancelled => Err(KnownError::Interrupted.into()),
        _ => bail!("{program} does not answer"),
    }
}
