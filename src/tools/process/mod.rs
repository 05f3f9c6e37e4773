//! The one way to run a tool: in a session of its own, within limits, with nothing left behind.

pub mod leftovers;
pub mod secrets;
mod session;
pub mod signals;
mod trace;
pub mod watch;
mod watchdog;

use std::ffi::OsString;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Context;
use nix::sys::signal::Signal;
use session::Session;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::signal::unix;
use tokio::time::{Instant, sleep_until, timeout};
use tokio_util::sync::CancellationToken;
pub use trace::{FileUse, Process, Program, Trace};
pub use watch::{Depth, Watch};
pub use watchdog::ResourceUsage;
use watchdog::Watchdog;

use crate::error::KnownError;

/// A process has this long to flush its output after SIGTERM.
const FLUSH_TIMEOUT: Duration = Duration::from_millis(500);
/// New output is passed on this often while the tool runs.
const STREAM_PERIOD: Duration = Duration::from_millis(40);
/// This much is reserved at once for output that turns out to be long.
const LONG_OUTPUT_BYTES: usize = 64 << 20;

pub struct Invocation<'a> {
    /// bash runs this command.
    pub command: &'a str,
    pub folder: &'a Path,
    /// These are changes to our own environment. `None` removes a variable.
    pub environment: &'a [(OsString, Option<OsString>)],
    pub limits: Limits,
}

impl Invocation<'_> {
    /// Runs the command as [`run`] does, but fails if it is cancelled.
    pub async fn run(self, cancel: &CancellationToken, stream: impl FnMut(&[u8])) -> anyhow::Result<ProcessResult> {
        let ran = run(self, cancel, stream).await.context("cannot start bash")?;
        anyhow::ensure!(ran.end != End::Cancelled, KnownError::Interrupted);
        Ok(ran)
    }
}

/// How a test is followed more closely than other tools are.
#[derive(Default)]
pub struct Oversight<'o> {
    pub watch: Option<Watch<'o>>,
    /// Once the token is cancelled, the command is cancelled too as soon as it has been running for this long.
    pub early_stop: Option<(&'o CancellationToken, Duration)>,
}

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// Limits the time with no compiler at work. Time spent waiting for a processor does not count.
    pub running: Duration,
    /// Limits the time with a compiler at work.
    pub building: Duration,
    /// Limits the bytes of output.
    pub output: usize,
    /// Limits the bytes in any one file.
    pub file_size: u64,
    /// Limits the resident bytes of all processes but compilers.
    pub memory: u64,
}

impl Limits {
    /// Returns generous limits for a command that has not been measured.
    pub fn flat(time: Duration) -> Self {
        Self { running: time, building: time, output: 512 << 20, file_size: 64 << 30, memory: u64::MAX }
    }

    /// As it starts, .NET makes a sparse file of terabytes in memory, which the usual limit on files would forbid.
    pub fn for_dotnet(time: Duration) -> Self {
        Self { file_size: 1 << 60, ..Self::flat(time) }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum End {
    /// The command ended with this status. For a signal that is 128 plus its number, as in the shell.
    Exited(i32),
    RanTooLong,
    BuiltTooLong,
    PrintedTooMuch,
    AllocatedTooMuch,
    /// The machine gave the command too little processor time for a verdict.
    Starved,
    Cancelled,
}

#[derive(Debug)]
pub struct ProcessResult {
    pub end: End,
    /// Holds standard output and standard error, as they were interleaved.
    pub output: Vec<u8>,
    /// This much of the output came before we told the tool to stop.
    pub bytes_before_stop: usize,
    pub usage: ResourceUsage,
    pub elapsed: Duration,
    /// This is what the command did, if it was watched.
    pub trace: Option<Trace>,
}

/// Runs a command to its end or its limit. `stream` gets the output as it comes.
pub async fn run(
    invocation: Invocation<'_>,
    cancel: &CancellationToken,
    stream: impl FnMut(&[u8]),
) -> io::Result<ProcessResult> {
    run_overseen(invocation, Oversight::default(), cancel, stream).await
}

/// Does what [`run`] does, under this oversight.
pub async fn run_overseen(
    invocation: Invocation<'_>,
    Oversight { watch, early_stop }: Oversight<'_>,
    cancel: &CancellationToken,
    mut stream: impl FnMut(&[u8]),
) -> io::Result<ProcessResult> {
    let mut child_signals = unix::signal(unix::SignalKind::child())?;
    let (mut child, mut pipe) = spawn(&invocation, watch)?;
    let session = Session::led_by(child.id());
    let mut watchdog = Watchdog::start(invocation.limits);
    let mut output = Vec::with_capacity(1 << 14);
    let (mut streamed, mut next_stream, mut open) = (0, Instant::now() + STREAM_PERIOD, true);
    let end = loop {
        tokio::select! {
            biased;
            () = cancel.cancelled() => break End::Cancelled,
            status = end_of(&mut child, &mut child_signals) => {
                let status = status?;
                break End::Exited(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1));
            }
            () = sleep_until(watchdog.next_sample()) => {
                let mut members = session.members().unwrap_or_default();
                members.retain(|member| watch.is_none() || member.name != watch::TRACER);
                if let Some(end) = watchdog.sample(&members) {
                    break end;
                }
                if early_stop.is_some_and(|(token, time)| token.is_cancelled() && watchdog.running() > time) {
                    break End::Cancelled;
                }
            }
            () = sleep_until(next_stream), if streamed < output.len() => {
                stream(&output[streamed..]);
                (streamed, next_stream) = (output.len(), Instant::now() + STREAM_PERIOD);
            }
            read = pipe.read_buf(&mut output), if open => {
                open = read? > 0;
                // Capacity that is never filled costs no memory, whereas each step of growing leaves a copy behind.
                if output.len() > 1 << 20 {
                    _ = output.try_reserve(LONG_OUTPUT_BYTES.saturating_sub(output.len()));
                }
                if output.len() > invocation.limits.output {
                    break End::PrintedTooMuch;
                }
            }
        }
    };
    let (usage, elapsed) = watchdog.finish();
    let exited = matches!(end, End::Exited(_));
    let room = invocation.limits.output.saturating_sub(output.len()) as u64 + (1 << 20);
    let mut rest = (&mut pipe).take(room);
    // A `tee` in the background, or the tracer, may still be writing after the shell has ended.
    let closed = exited && timeout(FLUSH_TIMEOUT, rest.read_to_end(&mut output)).await.is_ok();
    let bytes_before_stop = output.len();
    // Once we have told the command to stop, how its programs end says nothing more.
    let traced =
        watch.filter(|_| !closed).and_then(|watch| watch.file.metadata().ok()).map_or(u64::MAX, |file| file.len());
    if !closed {
        session.signal(Signal::SIGTERM);
        let _ =
            timeout(FLUSH_TIMEOUT, async { tokio::join!(rest.read_to_end(&mut output), session.wait_until_empty()) })
                .await;
    }
    // A child that has only just started may not lead its session yet.
    child.kill().await?;
    drop(session);
    stream(&output[streamed..]);
    let trace = watch.and_then(|watch| Trace::take(watch.file, traced, invocation.folder));
    Ok(ProcessResult { end, output, bytes_before_stop, usage, elapsed, trace })
}

/// A traced child that has ended cannot be waited for until its tracer lets it go, and `Child::wait` spins meanwhile.
async fn end_of(child: &mut tokio::process::Child, child_signals: &mut unix::Signal) -> io::Result<ExitStatus> {
    loop {
        match child.try_wait()? {
            Some(status) => return Ok(status),
            None => child_signals.recv().await,
        };
    }
}

/// Returns the variables with which `stdbuf -oL` makes a program write each line at once. That keeps the
/// failure that a test prints before it hangs, and lets output stream.
fn line_buffering() -> &'static [(String, String)] {
    static VARIABLES: LazyLock<Vec<(String, String)>> = LazyLock::new(|| {
        let asked = secrets::command("stdbuf").args(["-oL", "printenv", "LD_PRELOAD"]).stdin(Stdio::null()).output();
        let Some(library) = asked.ok().filter(|asked| asked.status.success()) else { return Vec::new() };
        // AddressSanitizer refuses to start behind another library.
        let sanitizer = format!("verify_asan_link_order=0:{}", std::env::var("ASAN_OPTIONS").unwrap_or_default());
        let library = String::from_utf8_lossy(&library.stdout).trim_end().to_owned();
        [("LD_PRELOAD", library), ("_STDBUF_O", "L".to_owned()), ("ASAN_OPTIONS", sanitizer)]
            .map(|(name, value)| (name.to_owned(), value))
            .into()
    });
    &VARIABLES
}

/// Makes a simple `command` run without the variables that we add, in case it passes them on to another machine.
pub fn with_own_environment(command: &str) -> String {
    let restore = |(name, _): &(String, String)| match std::env::var(name) {
        Ok(value) => format!("export {name}={}; ", super::quote(&value)),
        Err(_) => format!("unset {name}; "),
    };
    let restored: String = line_buffering().iter().map(restore).collect();
    format!("unset {}; {restored}{command}", leftovers::OWNER_VARIABLE)
}

/// The session and the limits are set by the child's own programs. Setting them ourselves would take
/// a `fork`, which copies our page tables and is slow once a large campaign is in memory.
fn spawn(invocation: &Invocation<'_>, watch: Option<Watch<'_>>) -> io::Result<(tokio::process::Child, pipe::Receiver)> {
    static PROGRAMS: LazyLock<[Option<PathBuf>; 3]> =
        LazyLock::new(|| ["setsid", watch::TRACER, "bash"].map(|name| which::which(name).ok()));
    let [setsid, tracer, Some(bash)] = &*PROGRAMS else { return Err(io::Error::other("bash is not on the PATH")) };
    let mut words: Vec<OsString> = setsid.iter().map(Into::into).collect();
    if let Some((tracer, watch)) = tracer.as_ref().zip(watch) {
        words.extend([tracer.into()].into_iter().chain(watch.arguments().into_iter().map(Into::into)));
    }
    words.push(bash.into());
    let mut command = tokio::process::Command::from(secrets::command(&words[0]));
    command.args(&words[1..]);
    if setsid.is_none() {
        command.process_group(0);
    }
    // A lower limit that the user has set cannot be raised, and stands.
    let script = format!("ulimit -c 0 -f {} 2>/dev/null; {}", invocation.limits.file_size >> 10, invocation.command);
    command.args(["-c", &script]).current_dir(invocation.folder);
    command.env("PWD", invocation.folder).env("PYTHONUNBUFFERED", "1").env_remove("POSIXLY_CORRECT");
    for (name, value) in invocation.environment {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    leftovers::clear();
    let (reader, writer) = io::pipe()?;
    command
        .env(leftovers::OWNER_VARIABLE, leftovers::owner_tag())
        .envs(line_buffering().iter().cloned())
        .stdin(Stdio::null())
        .stdout(writer.try_clone()?)
        .stderr(writer)
        .kill_on_drop(true);
    Ok((command.spawn()?, pipe::Receiver::from_owned_fd(reader.into())?))
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn run_for(command: &str, limits: Limits) -> (ProcessResult, tempfile::TempDir) {
        let folder = tempfile::tempdir().unwrap();
        let invocation = Invocation { command, folder: folder.path(), environment: &[], limits };
        (run(invocation, &CancellationToken::new(), |_| {}).await.unwrap(), folder)
    }

    fn is_alive(folder: &Path) -> bool {
        let id = std::fs::read_to_string(folder.join("pid")).unwrap();
        std::fs::read_to_string(format!("/proc/{}/stat", id.trim())).is_ok_and(|stat| !stat.contains(") Z "))
    }

    #[tokio::test]
    async fn both_streams_arrive_in_order_with_the_status() {
        let (ran, _) =
            run_for("echo one; echo two >&2; echo three; exit 3", Limits::flat(Duration::from_secs(60))).await;
        assert_eq!((ran.end, ran.output.as_slice()), (End::Exited(3), &b"one\ntwo\nthree\n"[..]));
    }

    #[tokio::test]
    async fn a_timeout_ends_children_that_ignore_it_or_left_the_group() {
        for wrapper in ["", "timeout 100", "setsid"] {
            let command =
                format!("{wrapper} bash -c 'trap \"\" TERM; echo $$ > pid; while :; do sleep 1; done' & wait");
            let (ran, folder) = run_for(&command, Limits::flat(Duration::from_millis(400))).await;
            assert_eq!(ran.end, End::RanTooLong);
            assert!(!is_alive(folder.path()), "under `{wrapper}`");
        }
    }

    #[tokio::test]
    async fn a_child_left_in_the_background_is_ended() {
        let (ran, folder) =
            run_for("sleep 100 >/dev/null 2>&1 & echo $! > pid", Limits::flat(Duration::from_secs(60))).await;
        assert_eq!(ran.end, End::Exited(0));
        assert!(!is_alive(folder.path()));
    }

    #[tokio::test]
    async fn output_and_files_are_bounded() {
        let limits = Limits { output: 1 << 20, file_size: 1 << 20, ..Limits::flat(Duration::from_secs(60)) };
        let (ran, _) = run_for("yes", limits).await;
        assert_eq!(ran.end, End::PrintedTooMuch);
        assert!(ran.output.len() < 4 << 20);
        let (ran, folder) = run_for("yes > big", limits).await;
        assert_eq!(ran.end, End::Exited(128 + Signal::SIGXFSZ as i32));
        assert_eq!(folder.path().join("big").metadata().unwrap().len(), 1 << 20);
    }

    #[tokio::test]
    async fn time_without_a_processor_does_not_count() {
        let command = "bash -c \"sleep 1.5; kill -CONT $$\" & kill -STOP $$; echo finished";
        let (ran, _) = run_for(command, Limits::flat(Duration::from_millis(500))).await;
        assert_eq!((ran.end, ran.output.as_slice()), (End::Exited(0), &b"finished\n"[..]));
    }
}
