//! Reads what `strace` has written down: the processes of one command, and what they did with files.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsString;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use crate::mutant::Exit;

/// These signals ask a program to stop. The others come from its own work, as when it crashes or a pipe closes.
const STOP_SIGNALS: [&str; 4] = ["SIGTERM", "SIGHUP", "SIGINT", "SIGQUIT"];

#[derive(Debug, Clone, Default)]
pub struct Trace {
    /// The command's own shell comes first, and each process comes after its parent.
    pub processes: Vec<Process>,
    /// The paths are absolute, and otherwise as the programs spelt them.
    pub files: BTreeMap<PathBuf, FileUse>,
}

#[derive(Debug, Clone)]
pub struct Process {
    pub id: u32,
    /// This is a position in [`Trace::processes`].
    pub parent: Option<usize>,
    /// A process runs no program of its own, or one, or a wrapper and then the program that it wraps.
    pub programs: Vec<Program>,
    pub exit: Exit,
    /// This many programs of the command had started by the time that its own last one did.
    pub turn: usize,
    /// It opened these files for reading, each in the call with this number.
    pub opened: Vec<(PathBuf, u64)>,
    folder: PathBuf,
}

#[derive(Debug, Clone)]
pub struct Program {
    pub path: PathBuf,
    /// The program's own name is left out.
    pub arguments: Vec<String>,
    /// Each is `NAME=VALUE`. They are not known at `Depth::Programs`.
    pub variables: Vec<String>,
    /// The program started in this folder.
    pub folder: PathBuf,
}

impl Program {
    pub fn name(&self) -> &str {
        self.path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
    }
}

/// What the command did with one path.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct FileUse {
    /// It first opened the file or the folder for reading, or ran it, in the call with this number.
    read_at: Option<u64>,
    /// It first made, wrote or removed the file or the folder, or tried to remove it, in the call with this number.
    changed_at: Option<u64>,
    /// It last did so in the call with this number.
    last_changed_at: Option<u64>,
    /// It asked for the file's kind, size or time, or entered the folder.
    pub examined: bool,
    /// It wrote the file's content.
    pub written: bool,
    /// It made the file or the folder as `mktemp` does, under a name that no other run has.
    pub is_temporary: bool,
    pub read_in_vain: bool,
    pub examined_in_vain: bool,
    /// It could not write the file, since the folder for it is missing.
    pub written_in_vain: bool,
}

impl FileUse {
    pub const READ: Self = Self { read_at: Some(0), ..Self::NONE };
    pub const WRITTEN: Self = Self { changed_at: Some(1), written: true, ..Self::NONE };
    const NONE: Self = Self {
        read_at: None,
        changed_at: None,
        last_changed_at: None,
        examined: false,
        written: false,
        is_temporary: false,
        read_in_vain: false,
        examined_in_vain: false,
        written_in_vain: false,
    };

    /// Whether the command read what was there before it started.
    pub fn is_read(&self) -> bool {
        self.read_at.is_some_and(|read| self.changed_at.is_none_or(|changed| read <= changed))
    }

    pub fn is_changed(&self) -> bool {
        self.changed_at.is_some()
    }

    pub fn is_changed_after(&self, call: u64) -> bool {
        self.last_changed_at > Some(call)
    }

    /// Adds what was done with the same file under another name, or in a later step.
    pub fn add(&mut self, other: Self) {
        self.read_at = self.read_at.into_iter().chain(other.read_at).min();
        self.changed_at = self.changed_at.into_iter().chain(other.changed_at).min();
        self.last_changed_at = self.last_changed_at.max(other.last_changed_at);
        self.examined |= other.examined;
        self.written |= other.written;
        self.is_temporary |= other.is_temporary;
        self.read_in_vain |= other.read_in_vain;
        self.examined_in_vain |= other.examined_in_vain;
        self.written_in_vain |= other.written_in_vain;
    }
}

impl Trace {
    /// Reads the first `length` bytes of the tracer's `file`, and removes it. The command started in `folder`.
    pub fn take(file: &Path, length: u64, folder: &Path) -> Option<Self> {
        let lines = BufReader::new(std::fs::File::open(file).ok()?.take(length)).lines().map_while(Result::ok);
        std::fs::remove_file(file).ok()?;
        Some(Self::of(lines, folder)).filter(|trace| !trace.processes.is_empty())
    }

    fn of(mut lines: impl Iterator<Item = String>, folder: &Path) -> Self {
        let mut reader = Reader::default();
        while let Some(mut line) = lines.next() {
            // If another process ends during a call, the tracer breaks that call's line in two.
            while let Some((start, rest)) =
                line.strip_suffix(" <unfinished ...>").and_then(|start| Some((start, lines.next()?)))
            {
                line = format!("{start}{rest}");
            }
            let Some((Ok(id), event)) = line.split_once(' ').map(|(id, event)| (id.parse(), event)) else { continue };
            if reader.trace.processes.is_empty() {
                reader.add_process(id, None, folder.to_owned());
            }
            reader.read(id, event.trim_start());
        }
        reader.finish()
    }

    /// Returns how the command's own shell ended.
    pub fn exit(&self) -> Option<Exit> {
        Some(self.processes.first()?.exit.clone())
    }

    pub fn programs(&self) -> impl Iterator<Item = &Program> {
        self.processes.iter().flat_map(|process| &process.programs)
    }
}

#[derive(Default)]
struct Reader {
    trace: Trace,
    /// Each living process and thread has the position of its process.
    living: HashMap<u32, usize>,
    /// A child may act before its parent's `fork` has returned. Its events wait here until then.
    early: HashMap<u32, Vec<String>>,
    /// The process at each position got this signal to stop, from this sender.
    stop_signals: Vec<(usize, String, Option<u32>)>,
    /// One of the processes has sent SIGKILL to another. The receiver of that signal never learns who sent it.
    has_killed: bool,
    programs_started: usize,
}

/// Decodes a string of escapes such as `\x2f`.
fn decoded(escapes: &str) -> OsString {
    let bytes = escapes.split(r"\x").filter_map(|digits| u8::from_str_radix(digits.get(..2)?, 16).ok());
    OsString::from_vec(bytes.collect())
}

fn strings(list: &str) -> Vec<String> {
    list.split('"').skip(1).step_by(2).map(|string| decoded(string).to_string_lossy().into_owned()).collect()
}

/// Returns the path behind a file descriptor, as in `3<\x2f>`.
fn descriptor_path(text: &str) -> Option<PathBuf> {
    Some(decoded(text.rsplit_once('<')?.1.split_once('>')?.0).into())
}

/// Returns the paths among a call's `arguments`. Each starts at the descriptor before it, or else at `folder`.
fn paths(arguments: &str, folder: &Path) -> Vec<PathBuf> {
    let parts: Vec<_> = arguments.split('"').collect();
    let named = parts.chunks_exact(2).filter(|pair| !pair[1].is_empty());
    named.map(|pair| descriptor_path(pair[0]).as_deref().unwrap_or(folder).join(decoded(pair[1]))).collect()
}

impl Reader {
    fn add_process(&mut self, id: u32, parent: Option<usize>, folder: PathBuf) {
        self.living.insert(id, self.trace.processes.len());
        let (programs, turn) = (Vec::new(), self.programs_started);
        self.trace.processes.push(Process {
            id,
            parent,
            programs,
            exit: Exit::Unfinished,
            turn,
            opened: Vec::new(),
            folder,
        });
    }

    fn read(&mut self, id: u32, event: &str) -> Option<()> {
        let Some(&position) = self.living.get(&id) else {
            self.early.entry(id).or_default().push(event.to_owned());
            return None;
        };
        match event.splitn(5, ' ').collect::<Vec<_>>()[..] {
            ["+++", "exited", _, status, _] => self.end(id, Exit::Status(status.parse().ok()?)),
            ["+++", "killed", _, signal, _] => self.end(id, Exit::Signal(signal.to_owned())),
            ["---", signal, ..] if STOP_SIGNALS.contains(&signal) => {
                let sender = event.split_once("si_pid=").and_then(|(_, rest)| rest.split(',').next()?.parse().ok());
                self.stop_signals.push((position, signal.to_owned(), sender));
                Some(())
            }
            _ => {
                let (call, result) = event.rsplit_once(" = ")?;
                let (name, arguments) = call.split_once('(')?;
                self.call(position, name, arguments, result)
            }
        }
    }

    fn end(&mut self, id: u32, exit: Exit) -> Option<()> {
        let process = &mut self.trace.processes[self.living.remove(&id)?];
        (process.id == id).then(|| process.exit = exit)
    }

    fn call(&mut self, position: usize, name: &str, arguments: &str, result: &str) -> Option<()> {
        let (process, succeeded) = (&mut self.trace.processes[position], !result.starts_with('-'));
        match name {
            "clone" | "clone3" | "fork" | "vfork" if succeeded => {
                let (child, folder) = (result.parse().ok()?, process.folder.clone());
                if arguments.contains("CLONE_THREAD") {
                    self.living.insert(child, position);
                } else {
                    self.add_process(child, Some(position), folder);
                }
                self.early.remove(&child)?.iter().for_each(|event| _ = self.read(child, event));
            }
            "kill" => {
                let is_own = arguments.starts_with(&format!("{},", process.id));
                self.has_killed |= succeeded && !is_own && arguments.contains("SIGKILL");
            }
            "fchdir" if succeeded => process.folder = descriptor_path(arguments)?,
            _ => {
                let (arguments, lists) = arguments.split_once('[').unwrap_or((arguments, ""));
                let mut paths = paths(arguments, &process.folder);
                if succeeded && name == "execve" {
                    let (words, variables) = lists.split_once(']')?;
                    let (path, folder) = (paths.first()?.clone(), process.folder.clone());
                    let arguments = strings(words).into_iter().skip(1).collect();
                    process.programs.push(Program { path, arguments, variables: strings(variables), folder });
                    self.programs_started += 1;
                    process.turn = self.programs_started;
                } else if succeeded && name == "chdir" {
                    process.folder.clone_from(paths.first()?);
                }
                // To say whether a tree is clean, git looks at all of it. No test depends on that.
                if name != "execve" && process.programs.last().is_some_and(|program| program.name() == "git") {
                    paths.clear();
                }
                let is_missing = result.starts_with("-1 ENOENT");
                if succeeded || is_missing {
                    self.use_files(position, name, arguments, paths, succeeded);
                }
            }
        }
        Some(())
    }

    /// Notes a call that has `succeeded`, or has failed because a path is missing.
    fn use_files(&mut self, process: usize, call: &str, arguments: &str, paths: Vec<PathBuf>, succeeded: bool) {
        // Calls are numbered across traces, since those of one run's steps are read in turn and then joined.
        static CALLS: AtomicU64 = AtomicU64::new(0);
        let (now, has) = (CALLS.fetch_add(1, Ordering::Relaxed), |flag: &str| arguments.contains(flag));
        for (position, path) in paths.into_iter().enumerate() {
            let (reads, examines, writes, changes) = match (call, position) {
                ("open" | "openat" | "openat2", _) if has("O_PATH") || has("O_TMPFILE") => (false, true, false, false),
                ("open" | "openat" | "openat2", _) => {
                    (!has("O_WRONLY") && !has("O_TRUNC") && !has("O_EXCL"), false, !has("O_RDONLY"), false)
                }
                ("execve", _) | ("link" | "linkat", 0) => (true, false, false, false),
                ("rename" | "renameat" | "renameat2", 0) => (true, false, false, true),
                ("creat" | "rename" | "renameat" | "renameat2", _)
                | ("link" | "linkat" | "symlink" | "symlinkat", 1) => (false, false, true, false),
                ("mkdir" | "mkdirat" | "rmdir" | "unlink" | "unlinkat", _) => (false, false, false, true),
                _ => (false, call.contains("stat") || call.contains("access") || call == "chdir", false, false),
            };
            let is_removal = call.starts_with("unlink") || call == "rmdir";
            let is_private = has("O_EXCL") && has(", 0600)") || call.starts_with("mkdir") && has(", 0700)");
            if succeeded && reads && call.starts_with("open") {
                self.trace.processes[process].opened.push((path.clone(), now));
            }
            let changed_at = (succeeded && (writes || changes) || is_removal).then_some(now);
            self.trace.files.entry(path).or_default().add(FileUse {
                read_at: (succeeded && reads).then_some(now),
                changed_at,
                last_changed_at: changed_at,
                examined: succeeded && examines,
                written: succeeded && writes,
                is_temporary: succeeded && is_private,
                read_in_vain: !succeeded && reads,
                examined_in_vain: !succeeded && examines,
                written_in_vain: !succeeded && (writes && !reads || call.starts_with("mkdir")),
            });
        }
    }

    /// Works out who stopped each process that did not end by itself.
    fn finish(mut self) -> Trace {
        let ids: HashSet<_> = self.trace.processes.iter().map(|process| process.id).collect();
        let stop = |signal: String, by_command| if by_command { Exit::Stopped(signal) } else { Exit::Outside(signal) };
        for process in self.trace.processes.iter_mut().filter(|process| process.exit == Exit::Signal("SIGKILL".into()))
        {
            process.exit = stop("SIGKILL".to_owned(), self.has_killed);
        }
        // The first signal to each process decides.
        for (position, signal, sender) in self.stop_signals.into_iter().rev() {
            let process = &mut self.trace.processes[position];
            process.exit = stop(signal, sender.is_some_and(|sender| sender != process.id && ids.contains(&sender)));
        }
        self.trace
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzzed_traces_are_read() {
        let sample = "7 execve(\"\\x61\", [\"\\x61\"], 0x1 /* 1 var */) = 0\n8 chdir(\"\\x2f\") = 0\n7 vfork() = 8\n\
            8 openat(3<\\x2f>, \"\\x62\", O_RDONLY) = -1 ENOENT (No)\n8 --- SIGTERM {si_pid=7, si_uid=0} ---\n8 +++ exited with 1 +++\n";
        crate::fuzz::run(&[sample], |bytes| {
            Trace::of(String::from_utf8_lossy(bytes).lines().map(str::to_owned), Path::new("/"));
        });
    }

    #[test]
    fn a_call_whose_line_is_broken_in_two_is_not_lost() {
        let lines = [
            "1 clone(child_stack=NULL, flags=SIGCHLD <unfinished ...>",
            ", child_tidptr=0x7f) = 2",
            r#"2 openat(AT_FDCWD, "\x61", O_RDONLY <unfinished ...>"#,
            ")      = 3",
        ];
        let trace = Trace::of(lines.map(str::to_owned).into_iter(), Path::new("/design"));
        assert!(trace.files[Path::new("/design/a")].is_read());
    }
}
