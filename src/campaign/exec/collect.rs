//! Collects what a step has printed, written and recorded, as evidence for the oracle and as logs.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::attempt::StepRecord;
use super::cases::SeenCases;
use super::ending;
use super::task_files::TaskFiles;
use super::workspace::Workspace;
use crate::campaign::Project;
use crate::campaign::oracle::{self, Evidence, JunitCases, ParsedOutput};
use crate::config::{Config, Oracle, Patterns};
use crate::mutant::{Digest, Ending, Hang, LogKind, LogParts, Step, StepEnd, StepKind, StoredStep};
use crate::store::logs::{Logs, shortened};
use crate::tools::process::{End, Limits, ProcessResult};
use crate::tools::profiles::Message;
use crate::tools::profiles::sby::{Task, TaskSettings};
use crate::tools::text;
use crate::verilog;
use crate::verilog::instrument::protocol::{HUNG, Recording};

/// Only the start and the end of a log that is larger than this are judged.
const LARGEST_LOG: u64 = 64 << 20;

/// What one step has printed and logged, as it is judged.
pub struct StepTexts {
    ending: Ending,
    /// The console's text comes first, and the unlisted logs come last.
    texts: Vec<String>,
    unlisted_count: usize,
    cases: Option<JunitCases>,
    tasks: Vec<Task>,
    digest: Digest,
}

impl StepTexts {
    fn new(ending: Ending, console: String) -> Self {
        let (texts, unlisted_count, cases, tasks, digest) = Default::default();
        let mut step = Self { ending, texts, unlisted_count, cases, tasks, digest };
        step.add(LogKind::Listed, console);
        step
    }

    fn add(&mut self, kind: LogKind, content: String) {
        self.digest = self.digest.and(&content);
        match kind {
            LogKind::Junit => _ = self.cases.get_or_insert_default().add(&content),
            LogKind::Task => self.tasks.extend(Task::from_junit(&content)),
            LogKind::TaskSettings => {
                self.tasks.last_mut().into_iter().for_each(|task| task.settings = Some(TaskSettings::of(&content)))
            }
            LogKind::Counterexample => {}
            LogKind::Listed | LogKind::Unlisted => self.add_text(kind, content),
        }
    }

    fn add_text(&mut self, kind: LogKind, content: String) {
        let mut text = text::into_plain(content);
        // What a testbench prints after we have stopped it as hung does not count.
        if self.ending.step == StepEnd::Hung(Hang::ClockEdges) {
            text.truncate(text.find(HUNG).unwrap_or(text.len()));
        }
        self.unlisted_count += usize::from(kind == LogKind::Unlisted);
        self.texts.insert(self.texts.len() - if kind == LogKind::Listed { self.unlisted_count } else { 0 }, text);
    }

    /// Takes the step's parts from stored `logs`. Returns `None` unless they are whole.
    pub fn stored(StoredStep { ending, logs: parts, .. }: &StoredStep, logs: &Logs) -> Option<Self> {
        let mut step = Self::new(ending.clone(), text::owned(logs.console.get(parts.console.clone())?.to_vec()));
        for (name, kind) in &parts.files {
            step.add(*kind, text::owned(logs.files.iter().find(|(found, _)| found == name)?.1.clone()));
        }
        Some(step).filter(|step| step.digest == parts.digest)
    }

    /// Whether a baseline with this output gives reason to read the logs that the config does not list.
    pub fn calls_for_unlisted_logs(&self, config: &Config, patterns: &Patterns) -> bool {
        let lists_no_log = config.output_file.is_none() && config.logs.is_empty();
        lists_no_log
            && self.tasks.is_empty()
            && !ParsedOutput::of(&self.texts[..1], self.cases.clone(), patterns).says_passed()
    }

    pub fn evidence(&self, kind: StepKind, with_unlisted_logs: bool, patterns: &Patterns, oracle: Oracle) -> Evidence {
        let texts = &self.texts[..self.texts.len() - if with_unlisted_logs { 0 } else { self.unlisted_count }];
        let mut evidence = Evidence::of((kind, self.ending.clone()), (texts, self.cases.clone()), patterns, oracle);
        evidence.parsed.add_tasks(self.tasks.clone());
        evidence
    }
}

/// Returns the line with which the step's log starts.
pub fn header(step: &Step) -> String {
    format!("$ {}\n", step.command)
}

/// Returns the record of a step that has just ended, and adds its output and its files to `logs`.
pub fn collect(
    project: &Project,
    workspace: &mut Workspace,
    (position, step): (usize, &Step),
    (result, limits): (ProcessResult, Limits),
    baseline: Option<&StepRecord>,
    logs: &mut Logs,
) -> StepRecord {
    let (written, mut recording) = (workspace.sandbox.newly_written(), Recording::take(&workspace.protocol_folder));
    let (config, ProcessResult { end, mut output, bytes_before_stop, usage, elapsed, trace }) =
        (&project.config, result);
    let relocated = |bytes: Vec<u8>| workspace.relocate(config, text::owned(bytes));
    let (largest_file, output_length) = (written.iter().map(|(_, size)| *size).max().unwrap_or(0), output.len());
    let ending = Ending {
        step: if recording.hung { StepEnd::Hung(Hang::ClockEdges) } else { ending::of_step(end, limits, largest_file) },
        programs: trace
            .as_ref()
            .map(|trace| ending::of_programs(trace, &workspace.places(project)))
            .unwrap_or_default(),
    };

    let block_start = logs.console.len();
    logs.console.extend(header(step).bytes());
    let start = logs.console.len();
    logs.console.extend(relocated(shortened(&output).into_owned()).bytes());
    // SIGTERM brings out buffered output, but cocotb and pytest also answer it by failing the test.
    if bytes_before_stop < output.len()
        && Message::Interrupted.is_in(&String::from_utf8_lossy(&output[bytes_before_stop..]))
    {
        output.truncate(bytes_before_stop);
    }
    let console = relocated(output);
    let (block, printed) = (block_start..logs.console.len(), start..start + console.len());
    let mut parts = LogParts { block, console: printed, files: Vec::new(), digest: Digest::default() };
    let mut texts = StepTexts::new(ending, console);

    let is_odd = |letter: char| !letter.is_alphanumeric() && letter != '-';
    let log_folder = PathBuf::from(step.name.as_deref().unwrap_or_default().replace(is_odd, "_"));
    let mut keep = |texts: &mut StepTexts, name: &Path, kind, content: String| {
        let name = log_folder.join(name);
        logs.files.push((name.clone(), shortened(content.as_bytes()).into_owned()));
        parts.files.push((name, kind));
        texts.add(kind, content);
    };
    let (mut taken, read_text) = (Vec::new(), |path: &Path| relocated(read_log(path)));
    for (path, _) in &written {
        if let Some(task) = TaskFiles::of(path, &read_text) {
            let name = unused_name(Path::new(&task.name), &mut taken);
            let is_printed = texts.texts[0].contains(&format!("{}] DONE (", task.name));
            task.to_keep(&name, is_printed).for_each(|(name, kind, content)| keep(&mut texts, &name, kind, content));
            texts.tasks.last_mut().into_iter().for_each(|own| task.complete(own));
            continue;
        }
        let relative = path.strip_prefix(&workspace.sandbox.root).unwrap_or(path);
        let (listed, own_name) = (listed_name(config, relative), Path::new(path.file_name().unwrap_or_default()));
        let has_ended = matches!(end, End::Exited(_)) && !recording.hung;
        let xml = (has_ended && verilog::has_extension(path, &["xml"])).then(|| relocated(read_log(path)));
        match (xml.filter(|xml| JunitCases::default().add(xml)), listed) {
            (Some(xml), Some(name)) => keep(&mut texts, &name, LogKind::Junit, xml),
            (Some(xml), None) => keep(&mut texts, &unused_name(own_name, &mut taken), LogKind::Junit, xml),
            (None, Some(name)) => keep(&mut texts, &name, LogKind::Listed, relocated(read_log(path))),
            (None, None) => {}
        }
    }
    let reads_unlisted_logs = baseline.map_or_else(
        || texts.calls_for_unlisted_logs(config, &config.patterns),
        |baseline| baseline.reads_unlisted_logs,
    );
    let is_inside = |path: &Path| path.starts_with(&workspace.sandbox.root);
    let log_files: Vec<_> =
        written.iter().map(|(path, _)| path).filter(|path| is_inside(path) && looks_like_log(path)).collect();
    for path in log_files.iter().filter(|_| reads_unlisted_logs) {
        let name = unused_name(Path::new(path.file_name().unwrap_or_default()), &mut taken);
        keep(&mut texts, &name, LogKind::Unlisted, relocated(read_log(path)));
    }
    texts.texts.iter().for_each(|text| recording.add_printed(text));

    let evidence = texts.evidence(step.kind, true, &config.patterns, config.oracle);
    let outcome = match baseline {
        Some(baseline) => oracle::judge(&evidence, &baseline.evidence, &config.patterns),
        None => oracle::judge_baseline(&evidence, &config.patterns),
    };
    StepRecord {
        position,
        step: step.clone(),
        outcome,
        cases: SeenCases::of(std::mem::take(&mut recording.moments), evidence.parsed.cases.as_ref())
            .with_properties(&evidence.parsed.tasks, elapsed),
        evidence,
        recording,
        elapsed,
        usage,
        output_length,
        largest_file,
        logs: LogParts { digest: texts.digest, ..parts },
        trace: trace.map(Arc::new),
        reads_unlisted_logs,
        has_unread_logs: !reads_unlisted_logs && !log_files.is_empty(),
        has_written_only_results: written
            .iter()
            .all(|(path, _)| verilog::has_extension(path, &["xml", "vcd", "fst", "pyc"])),
    }
}

/// Returns `name`, in a numbered folder if it is `taken` already, as when each of many tests writes a `results.xml`.
fn unused_name(name: &Path, taken: &mut Vec<PathBuf>) -> PathBuf {
    taken.push(name.to_owned());
    match taken.iter().filter(|other| *other == name).count() {
        1 => name.to_owned(),
        number => Path::new(&number.to_string()).join(name),
    }
}

/// Returns the name under which a file is stored, if `output_file` or `log_glob` asks for it.
fn listed_name(config: &Config, path: &Path) -> Option<PathBuf> {
    if config.output_file.as_deref() == Some(path) {
        return path.file_name().map(PathBuf::from);
    }
    path.strip_prefix(&config.result_dir).ok().filter(|rest| config.logs.is_match(rest)).map(Path::to_owned)
}

fn looks_like_log(path: &Path) -> bool {
    path.ends_with("transcript")
        || path
            .extension()
            .is_some_and(|extension| ["log", "txt", "rpt", "out"].iter().any(|known| extension == *known))
            && !path.ends_with("a.out")
}

/// Returns a text file's content, or its two ends. A compiled simulation or other binary file counts as empty.
fn read_log(path: &Path) -> Vec<u8> {
    let read = || {
        let (mut file, mut content) = (File::open(path)?, Vec::new());
        if file.metadata()?.len() > LARGEST_LOG {
            (&mut file).take(LARGEST_LOG / 2).read_to_end(&mut content)?;
            file.seek(SeekFrom::End(-(LARGEST_LOG as i64) / 2))?;
        }
        file.take(LARGEST_LOG).read_to_end(&mut content).map(|_| content)
    };
    read().ok().filter(|content| !content.starts_with(b"#!") && !content.starts_with(b"\x7fELF")).unwrap_or_default()
}
