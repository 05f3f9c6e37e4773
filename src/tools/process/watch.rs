//! Runs a command under `strace`, which writes down what the command does.

use std::path::Path;
use std::sync::LazyLock;

use super::secrets;
use super::trace::Trace;
use crate::mutant::Exit;

pub const TRACER: &str = "strace";

/// How much of a command is watched. Each depth costs more time than the one before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// Which programs start, with which arguments, and how each ends.
    Programs,
    /// Also the variables of the environment that each program starts with.
    Variables,
    /// Also each file and folder that the programs use or look for.
    Files,
}

#[derive(Debug, Clone, Copy)]
pub struct Watch<'w> {
    pub depth: Depth,
    /// The tracer writes to this file, which is removed once it has been read.
    pub file: &'w Path,
}

impl Watch<'_> {
    /// Returns the tracer's arguments, after which the command follows.
    pub(super) fn arguments(&self) -> Vec<String> {
        // The tracer stops a new process or thread at every call until it makes one that is traced. So the list has
        // `set_robust_list`, which is the first call of each.
        let programs = "trace=execve,clone,?clone3,?fork,?vfork,kill,chdir,fchdir,set_robust_list";
        let calls = match self.depth {
            Depth::Programs => format!("-e {programs}"),
            Depth::Variables => format!("-e {programs} -e abbrev=!execve"),
            Depth::Files => format!("-e {programs},%file -e abbrev=!execve"),
        };
        // Each call is written in one piece when it returns, and each string as hexadecimal escapes, so that no file's
        // name can be taken for syntax.
        let form =
            "-q -y -xx -s 131072 -e status=successful,failed -e signal=!SIGCHLD -e verbose=execve,?clone3,?openat2";
        // With `-DD` the command stays our own child, and ends without waiting for what it leaves in the background.
        let words = format!("-DD -f --seccomp-bpf {calls} {form} -o");
        words.split(' ').map(str::to_owned).chain([self.file.to_string_lossy().into_owned()]).collect()
    }
}

/// Returns why no command can be watched on this machine, if that is so.
pub fn obstacle() -> Option<&'static str> {
    static OBSTACLE: LazyLock<Option<String>> = LazyLock::new(|| try_watching().err());
    OBSTACLE.as_deref()
}

fn try_watching() -> Result<(), String> {
    which::which(TRACER).map_err(|_| "`strace` is not on the PATH")?;
    let folder = super::leftovers::scratch().map_err(|error| error.to_string())?;
    let watch = Watch { depth: Depth::Files, file: &folder.path().join("trace") };
    let ran = secrets::command(TRACER).args(watch.arguments()).args(["sh", "-c", "exit 7"]).output();
    let complaint = crate::tools::text::plain(&ran.map_err(|error| error.to_string())?.stderr);
    // Without its filter in the kernel, the tracer works but complains, and makes a simulation many times slower.
    match (
        Trace::take(watch.file, u64::MAX, folder.path()).and_then(|trace| trace.exit()),
        complaint.lines().next_back(),
    ) {
        (Some(Exit::Status(7)), None) => {
            // Each tracer is an orphan, and in a container there may be nobody else to wait for it.
            #[cfg(target_os = "linux")]
            let _ = nix::sys::prctl::set_child_subreaper(true);
            Ok(())
        }
        (_, Some(line)) => Err(format!("`strace` says `{line}`")),
        (_, None) => Err("`strace` records nothing".to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use tokio_util::sync::CancellationToken;

    use super::super::{End, Invocation, Limits, Oversight, Process, run_overseen};
    use super::*;

    async fn watched(command: &str) -> (End, Trace, tempfile::TempDir) {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("a \"b\" = <c>"), "").unwrap();
        let limits = Limits::flat(Duration::from_secs(60));
        let invocation = Invocation { command, folder: folder.path(), environment: &[], limits };
        let watch = Some(Watch { depth: Depth::Files, file: &folder.path().join(".trace") });
        let oversight = Oversight { watch, ..Oversight::default() };
        let ran = run_overseen(invocation, oversight, &CancellationToken::new(), |_| {}).await.unwrap();
        (ran.end, ran.trace.unwrap(), folder)
    }

    fn exit_of(trace: &Trace, name: &str) -> Exit {
        let runs_it = |process: &&Process| process.programs.iter().any(|program| program.name() == name);
        trace.processes.iter().find(runs_it).unwrap().exit.clone()
    }

    #[tokio::test]
    async fn files_are_found_from_each_program_s_own_folder() {
        let (end, trace, folder) =
            watched("cat a*; mkdir d; (cd d; echo > new; cat new gone); test -f no; exit 3").await;
        let used = |name: &str| trace.files[&folder.path().join(name)];
        assert_eq!(end, End::Exited(3));
        assert!(used("a \"b\" = <c>").is_read() && used("d/gone").read_in_vain && used("no").examined_in_vain);
        assert!(used("d/new").written && !used("d/new").is_read() && used("d").is_changed() && used("").is_read());
        assert_eq!(trace.programs().find(|program| program.name() == "cat").unwrap().arguments, ["a \"b\" = <c>"]);
    }

    #[tokio::test]
    async fn a_signal_from_the_command_itself_is_told_from_any_other() {
        let (_, trace, _) = watched("timeout -s KILL 0.5 sleep 100; true").await;
        assert_eq!(exit_of(&trace, "sleep"), Exit::Stopped("SIGKILL".into()));
        let (_, trace, _) = watched("sh -c 'trap true TERM; kill $$; exit 0'; true").await;
        assert_eq!(exit_of(&trace, "sh"), Exit::Outside("SIGTERM".into()));
    }

    #[tokio::test]
    async fn a_child_left_in_the_background_does_not_hold_the_command_up() {
        let (end, trace, _) = watched("sleep 1000 & exit 5").await;
        assert_eq!((end, exit_of(&trace, "sleep")), (End::Exited(5), Exit::Unfinished));
    }
}
