//! Runs the Boogie verifier, in its 2.x and 3.x forms.

mod errors;
mod trace;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
pub use trace::{BoogieError, BoogieOutcome, ProcedureResult};

use super::process::{End, Invocation, Limits, ProcessResult};
use super::programs::{BOOGIE, Z3};
use super::shell::command;
use super::{process, text};
use crate::boogie::Body;
use crate::error::{KnownError, bad_input};
use crate::mutant::Digest;

/// The time limit for each procedure, in seconds.
const DEFAULT_TIME_LIMIT: u64 = 20;
/// Boogie may be silent for twice the time limit plus this long, which covers its work before it starts to prove.
const STARTUP_SECONDS: u64 = 15;
/// Boogie would stop at five errors in a procedure, and the assertions after those could not be compared.
const ERROR_LIMIT: u64 = 1000;
/// This duration is used where there is no time limit.
const FOREVER: Duration = Duration::from_secs(30 * 24 * 3600);

pub struct Verifier {
    /// The user's command with the flags that bear on the outcome. Files go after it.
    pub command: String,
    pub version: String,
    /// The digest of the command, the versions of Boogie and z3, and the files that the command names.
    pub identity: Digest,
    pub time_limit: Option<u64>,
    pub resource_limit: Option<u64>,
    /// Boogie reports no more errors than this for a procedure.
    error_limit: u64,
    /// The command names a program of its own, which `/verifySeparately` would keep apart from ours.
    pub has_prelude: bool,
    /// The command may name a file that we cannot find, so that [`Self::identity`] misses a change to it.
    pub hides_files: bool,
    /// One unit of a resource limit is this many of the units in which the trace counts.
    resource_unit: u64,
    folder: PathBuf,
}

pub struct BoogieInput {
    /// Each file's path comes with its text.
    pub files: Vec<(String, Vec<u8>)>,
    pub bodies: Vec<Body>,
}

/// Boogie's results for one [`BoogieInput`].
pub struct BoogieOutput {
    pub proofs: Result<Vec<ProcedureResult>, BoogieError>,
    /// The prover overran its limit, and the procedures after that one have no result.
    pub was_stopped: bool,
    pub log: String,
}

/// Returns the value of the last `/name:value` or `-name:value`.
fn flag<'w>(words: &'w [String], name: &str) -> Option<&'w str> {
    words.iter().rev().find_map(|word| word.strip_prefix(['/', '-'])?.strip_prefix(name)?.strip_prefix(':'))
}

/// Before 3.0.6, Boogie took a resource limit in thousands.
fn resource_unit(version: &str) -> u64 {
    let numbers = version.split('.').map_while(|number| number.parse::<u32>().ok());
    if numbers.lt([3, 0, 6]) { 1000 } else { 1 }
}

/// Returns the words into which bash expands `line`, or `None` if `line` is more than a list of words.
async fn expand(line: &str, folder: &Path, cancel: &CancellationToken) -> Result<Option<Vec<String>>> {
    // Within an array, a `;` or a `|` is a syntax error, and so starts nothing.
    let list = super::quote(&format!("words=({line}\n)"));
    let command = format!(r#"eval {list} 2>&- && for word in "${{words[@]}}"; do printf '%s\0' "$word"; done"#);
    let job = Invocation { command: &command, folder, environment: &[], limits: Limits::flat(Duration::from_secs(60)) };
    let ran = job.run(cancel, |_| {}).await?;
    let words = String::from_utf8_lossy(&ran.output).split_terminator('\0').map(str::to_owned).collect();
    Ok((ran.end == End::Exited(0)).then_some(words))
}

impl Verifier {
    /// `given` is a shell command that starts Boogie, or only flags for `boogie`. Boogie reads the `preludes` first.
    pub async fn find(
        given: &str,
        preludes: &[String],
        timeout: Option<u64>,
        cancel: &CancellationToken,
    ) -> Result<Self> {
        let written = shlex::split(given).ok_or_else(|| bad_input!("a quote in --boogie is not closed"))?;
        let folder = std::env::current_dir().context("cannot read the current folder")?;
        let expanded = match given.contains(['~', '$', '`', '*', '?', '[', '{']) {
            true => expand(given, &folder, cancel).await?,
            false => Some(written.clone()),
        };
        let (is_opaque, mut words) = (expanded.is_none(), expanded.unwrap_or(written));
        let is_flag = |word: &String| {
            let name = word.split(':').next().unwrap_or_default();
            name.starts_with('-') || name.rfind('/') == Some(0) && !Path::new(word).is_file()
        };
        let mut line = given.trim().to_owned();
        if words.first().is_none_or(is_flag) {
            BOOGIE.require()?;
            line = format!("{} {line}", BOOGIE.program).trim_end().to_owned();
        }
        let ask = async |question: &str| {
            let (command, limits) = (format!("{line} {question}"), Limits::for_dotnet(Duration::from_secs(60)));
            let job = Invocation { command: &command, folder: &folder, environment: &[], limits };
            let ran = process::run(job, cancel, |_| {}).await?;
            anyhow::ensure!(ran.end != End::Cancelled, KnownError::Interrupted);
            Ok((ran.end, text::plain(&ran.output)))
        };
        let (banner, help, prover) = tokio::join!(ask("/version"), ask("/help"), super::version_of(&Z3));
        let ((end, banner), (_, help)) = (banner?, help?);
        if matches!(end, End::Exited(126 | 127)) {
            let cause = text::excerpt(&banner);
            bail!("cannot start `{line}`: {cause}; correct --boogie, or {}", BOOGIE.how_to_install());
        }
        let version = banner.split_once("verifier version ").and_then(|(_, rest)| rest.split(',').next());

        words.extend_from_slice(preludes);
        let number = |name| flag(&words, name).and_then(|value| value.parse::<u64>().ok());
        let time_limit = timeout.or(number("timeLimit")).unwrap_or(DEFAULT_TIME_LIMIT);
        let is_recent = help.contains("/normalizeDeclarationOrder");
        let mut flags = vec!["/trace".to_owned()];
        flags.extend((number("timeLimit") != Some(time_limit)).then(|| format!("/timeLimit:{time_limit}")));
        // Boogie 3 would otherwise sort the declarations, and so undo S1 and S6.
        if is_recent && flag(&words, "normalizeDeclarationOrder").is_none() {
            flags.push("/normalizeDeclarationOrder:0".to_owned());
        }
        let plain = command(&line, flags.into_iter().chain(preludes.iter().cloned()));
        // The limit on errors changes no outcome, and so is no part of the identity under which runs are stored.
        let error_limit = number("errorLimit");
        let command = command(&plain, error_limit.is_none().then(|| format!("/errorLimit:{ERROR_LIMIT}")));
        let named = words.iter().filter_map(|word| word.rsplit([':', '=']).next()).map(Path::new);
        let hides_files = is_opaque || named.clone().any(|path| crate::boogie::is_source(path) && !path.is_file());
        let contents = named.filter(|path| path.is_file()).filter_map(|path| std::fs::read(path).ok());
        let identity =
            Digest::of(&plain).and(words.join("\0")).and(version.unwrap_or_default()).and(prover.unwrap_or_default());
        Ok(Self {
            identity: contents.fold(identity, Digest::and),
            version: version.unwrap_or("of an unknown version").to_owned(),
            time_limit: Some(time_limit).filter(|&limit| limit > 0),
            resource_limit: number("rlimit").filter(|&limit| limit > 0),
            error_limit: match error_limit {
                Some(0) if is_recent => u64::MAX,
                limit => limit.unwrap_or(ERROR_LIMIT),
            },
            has_prelude: hides_files || words.iter().any(crate::boogie::is_source),
            hides_files,
            resource_unit: resource_unit(version.unwrap_or_default()),
            command,
            folder,
        })
    }

    /// Returns the shell command that verifies one program.
    pub fn command_for(&self, flags: &[String], files: &[String]) -> String {
        command(&self.command, flags.iter().chain(files).cloned())
    }

    /// Returns the flags that give z3 another seed. Boogie 3's `/randomSeed` would also rename and reorder.
    pub fn seed_flags(seed: u32) -> Vec<String> {
        ["smt", "sat"].map(|solver| format!("/proverOpt:O:{solver}.random_seed={seed}")).into()
    }

    /// Returns the time limit and the resource limit that hold for `body`.
    pub fn limits(&self, body: Option<&Body>) -> (Option<u64>, Option<u64>) {
        let (time, resources) = body.map_or((None, None), |body| (body.time_limit, body.resource_limit));
        let in_force = |own: Option<u64>, general| own.or(general).filter(|&limit| limit > 0);
        (in_force(time, self.time_limit), in_force(resources, self.resource_limit))
    }

    /// Verifies `inputs` in one process. Each input of a batch must be one file. `usual` is how long the original took.
    pub async fn run(
        &self,
        inputs: &[BoogieInput],
        flags: &[String],
        usual: Duration,
        cancel: &CancellationToken,
        mut stream: impl FnMut(String),
    ) -> Result<Vec<BoogieOutput>> {
        let mut words = Vec::from_iter((inputs.len() > 1).then(|| "/verifySeparately".to_owned()));
        words.extend_from_slice(flags);
        words.extend(inputs.iter().flat_map(|input| &input.files).map(|(path, _)| path.clone()));
        let command = command(&self.command, words);

        // z3 can overrun its limits, and Boogie 3 waits for ever for a prover that has died.
        let mut each = inputs.iter().flat_map(|input| &input.bodies).map(|body| self.limits(Some(body)).0);
        let longest = each.try_fold(0, |longest: u64, limit| Some(longest.max(limit?)));
        let allowed = |limit: u64| Duration::from_secs(limit.min(FOREVER.as_secs()) * 2 + STARTUP_SECONDS) + 3 * usual;
        let max_silence = longest.map_or(FOREVER, allowed);
        let (stop, new_output, mut unfinished) = (cancel.child_token(), Notify::new(), Vec::new());
        let limits = Limits::for_dotnet(FOREVER);
        let job = Invocation { command: &command, folder: &self.folder, environment: &[], limits };
        let running = process::run(job, &stop, |bytes| {
            new_output.notify_one();
            unfinished.extend_from_slice(bytes);
            let whole = memchr::memrchr(b'\n', &unfinished).map_or(0, |at| at + 1);
            let lines = trace::without_noise(&text::plain(unfinished.drain(..whole).as_slice()));
            // Boogie may hang after it has said this.
            if trace::reports_crash(&lines) {
                stop.cancel();
            }
            stream(lines);
        });
        let (mut running, mut has_stalled) = (std::pin::pin!(running), false);
        let ran = tokio::select! {
            ran = &mut running => ran,
            () = wait_for_silence(&new_output, max_silence) => {
                has_stalled = true;
                stop.cancel();
                running.await
            }
        };
        let ProcessResult { end, output, usage, .. } = ran.context("cannot start Boogie")?;
        anyhow::ensure!(!cancel.is_cancelled(), KnownError::Interrupted);
        let ending = match end {
            _ if has_stalled && usage.asleep < max_silence / 2 => trace::BoogieExit::Overran(max_silence),
            _ if has_stalled => trace::BoogieExit::Stalled(max_silence),
            End::Exited(status) => trace::BoogieExit::Exited(status),
            _ => trace::BoogieExit::Stopped,
        };
        Ok(trace::read(self, inputs, &trace::without_noise(&text::plain(&output)), ending))
    }
}

/// Returns after `max_silence` without output. It counts in ticks, so a suspension of bitmoth counts as one tick.
async fn wait_for_silence(new_output: &Notify, max_silence: Duration) {
    const TICK: Duration = Duration::from_millis(250);
    let mut quiet = Duration::ZERO;
    while quiet < max_silence {
        quiet = tokio::time::timeout(TICK, new_output.notified()).await.map_or(quiet + TICK, |()| Duration::ZERO);
    }
}

#[cfg(test)]
mod tests;
